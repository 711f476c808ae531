//! Lists of choices as shells and regular expressions write them: `{a, b}`, `{1..3}`, `@(a|b)` and `[a,b]`.

use super::{compile::MAX_ALTERNATIVES, readings::QUOTES};

/// Deeper groups are taken as plain text, which bounds the recursion.
const MAX_NESTING: usize = 8;

/// Every way to pick from the groups in `text`. A group that would give too many stands for any text.
pub(super) fn expand_choices(text: &str) -> Vec<String> {
    if text.contains(['{', '(', '[']) { expand(text, MAX_NESTING) } else { Vec::new() }
}

fn expand(mut rest: &str, nesting: usize) -> Vec<String> {
    let mut heads = vec![String::new()];
    while let Some(first) = rest.chars().next() {
        let (mut choices, after) =
            group(rest, nesting).unwrap_or_else(|| (vec![first.into()], &rest[first.len_utf8()..]));
        if heads.len() * choices.len() > MAX_ALTERNATIVES {
            choices = vec!["*".into()];
        }
        if let [only] = &choices[..] {
            heads.iter_mut().for_each(|head| head.push_str(only));
        } else {
            heads = heads
                .iter()
                .flat_map(|head| choices.iter().map(move |choice| [head, choice.as_str()].concat()))
                .collect();
        }
        rest = after;
    }
    // Wildcards that have come to stand side by side must not be taken for `**`.
    let single_stars = |name: &str| {
        let mut chars: Vec<char> = name.chars().collect();
        chars.dedup_by(|one, other| name != "**" && (*one, *other) == ('*', '*'));
        String::from_iter(chars)
    };
    heads.iter().map(|head| head.split('/').map(single_stars).collect::<Vec<_>>().join("/")).collect()
}

/// The choices of the group at the start of `text`, and what follows it.
fn group(text: &str, nesting: usize) -> Option<(Vec<String>, &str)> {
    let opening = ["{", "[", "(", "@(", "?(", "*(", "+(", "!("].into_iter().find(|start| text.starts_with(start))?;
    let nesting = nesting.checked_sub(1)?;
    let rest = &text[opening.len()..];
    let (end, _) = outside_groups(rest).find(|&(_, c)| "}])".contains(c))?;
    let (inner, after) = (&rest[..end], &rest[end + 1..]);
    let items = split_outside_groups(inner, |c| c == '|' || (c == ',' && !opening.ends_with('(')));
    let mut choices: Vec<String> = items.iter().flat_map(|item| expand(item.trim_matches(QUOTES), nesting)).collect();
    let is_list = items.len() > 1;
    match opening {
        // `{id}` may be a folder's very name.
        "{" if !is_list => choices.extend(range(inner).unwrap_or_else(|| vec![format!("{{{inner}}}")])),
        "[" if !is_list || items.iter().any(|item| item.is_empty()) => choices = vec![format!("[{inner}]")],
        "(" if !is_list => return None,
        "!(" => choices = vec!["*".into()],
        "+(" | "*(" => choices.extend(choices.clone().iter().map(|choice| format!("{choice}*"))),
        _ => {}
    }
    choices.extend(["?(", "*("].contains(&opening).then(String::new));
    Some((choices, after))
}

/// `1..3`, `08..10`, `a..c` or `1-3`. A step is ignored.
fn range(text: &str) -> Option<Vec<String>> {
    let mut ends = text.split(if text.contains("..") { ".." } else { "-" }).map(str::trim);
    let (first, last) = (ends.next()?, ends.next()?);
    if let (&[one], &[other]) = (first.as_bytes(), last.as_bytes()) {
        return Some(vec![format!("[{}-{}]", char::from(one.min(other)), char::from(one.max(other)))]);
    }
    let (one, other): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
    if one.abs_diff(other) >= MAX_ALTERNATIVES as u64 / 2 {
        return Some(vec!["[0-9]".into(), "[0-9]*[0-9]".into()]);
    }
    let width = [first, last].iter().filter(|end| end.starts_with('0')).map(|end| end.len()).max().unwrap_or(0);
    Some((one.min(other)..=one.max(other)).map(|number| format!("{number:0width$}")).collect())
}

/// The trimmed pieces between the separators that no brackets of any kind enclose.
pub(super) fn split_outside_groups(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, separator) in outside_groups(text).filter(|&(_, c)| is_separator(c)) {
        pieces.push(text[start..at].trim());
        start = at + separator.len_utf8();
    }
    pieces.push(text[start..].trim());
    pieces
}

fn outside_groups(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_usize;
    text.char_indices().filter(move |&(_, c)| {
        let is_outside = depth == 0;
        depth = (depth + usize::from("{[(".contains(c))).saturating_sub("}])".contains(c).into());
        is_outside
    })
}
