//! Which other name a caller may have meant.

use std::ffi::{OsStr, OsString};

use crate::text::{ZERO_WIDTH, folded, plain};

/// The names that differ from `wanted` only in ways that are hard to see or to type, in order.
pub(crate) fn near_twins(wanted: &OsStr, mut names: Vec<OsString>) -> Vec<OsString> {
    let key = |name: &OsStr| plain(&folded(name)).replace(char::is_whitespace, " ").replace(ZERO_WIDTH, "");
    let (wanted_key, wanted_parts) = (key(wanted), ascii_parts(wanted));
    names.retain(
        |name| if name.to_str().is_some() { key(name) == wanted_key } else { ascii_parts(name) == wanted_parts },
    );
    names.sort_unstable();
    names
}

/// A name with one `?` for each stretch that is not ASCII. Programs show a byte that is not UTF-8 as
/// U+FFFD, as `?`, as `\xe9` or `\351`, or as the letter that it is in some other encoding.
fn ascii_parts(name: &OsStr) -> Vec<u8> {
    let (mut rest, mut parts) = (name.as_encoded_bytes(), Vec::new());
    while let [first, after @ ..] = rest {
        let byte;
        (byte, rest) = match rest {
            [b'\\', b'x' | b'2' | b'3', _, _, after @ ..] => (b'?', after),
            _ => (if first.is_ascii() { first.to_ascii_lowercase() } else { b'?' }, after),
        };
        if byte != b'?' || parts.last() != Some(&b'?') {
            parts.push(byte);
        }
    }
    parts
}
