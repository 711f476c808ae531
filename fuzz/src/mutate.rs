//! Changes one string or number at a time. Most of libFuzzer's own changes break JSON and TOML, and get no further.

use std::ops::Range;

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;

const NUMBERS: &str = "0 1 2 9 -1 255 999999999 4294967295 9223372036854775807 -9223372036854775808 \
                       18446744073709551615 1e400 null";
const STRINGS: &str = r#""" "/" "." ".." "/.." "é" "aéééééééé" "\u0000" "\u001b[2J" "\n" "~" "**" null [] {}
                         "9999-12-30T22:00:00Z" "-009999-01-02T02:00:00Z" "1970-01-01T00:00:00Z""#;

/// Changes the first `size` bytes, and returns their new number.
pub fn mutate(buffer: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    match with_other_value(&buffer[..size], &mut Rng::with_seed(seed.into())) {
        Some(changed) if changed.len() <= max_size => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        _ => fuzzer_mutate(buffer, size, max_size),
    }
}

fn with_other_value(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let all = values(text);
    let place = random.choice(&all)?.clone();
    let (old, is_string) = (&text[place.clone()], text[place.start] == b'"');
    let new = match random.u8(..5) {
        0 => return None,
        1 => text[random.choice(&all)?.clone()].to_vec(),
        2 if is_string => {
            let mut inside = [&old[1..old.len() - 1], &[0; 16]].concat();
            let room = inside.len();
            let size = fuzzer_mutate(&mut inside, old.len() - 2, room);
            serde_json::to_vec(&String::from_utf8_lossy(&inside[..size])).ok()?
        }
        _ => random.choice(if is_string { STRINGS } else { NUMBERS }.split_whitespace().collect::<Vec<_>>())?.into(),
    };
    Some([&text[..place.start], &new, &text[place.end..]].concat())
}

/// Where the numbers are, and the strings that are no keys.
fn values(text: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(first) = text.get(start) {
        let rest = &text[start..];
        let length = match first {
            b'"' => rest.windows(2).position(|pair| pair[0] != b'\\' && pair[1] == b'"').map(|at| at + 2),
            b'0'..=b'9' => rest.iter().position(|byte| !byte.is_ascii_digit()),
            _ => None,
        };
        found.extend(length.filter(|&length| rest.get(length) != Some(&b':')).map(|length| start..start + length));
        start += length.unwrap_or(1);
    }
    found
}
