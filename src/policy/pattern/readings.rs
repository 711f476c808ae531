//! What a pattern may mean to someone who knows another tool's syntax. A guard must not miss that file.

use std::collections::BTreeSet;

use super::{
    choices::{expand_choices, split_outside_groups},
    plain_outside_brackets,
};
use crate::text::ZERO_WIDTH;

/// Each gives further readings of the text, and of the readings before it.
const REWRITES: [fn(&str) -> Vec<String>; 9] = [
    as_on_a_keyboard,
    without_comment,
    list_items,
    without_wrapping,
    variables,
    regex,
    expand_choices,
    posix_classes,
    other_starts,
];

pub(super) const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The readings other than those in `written`, each with its braces expanded.
pub(super) fn other_readings(text: &str, written: &[String]) -> BTreeSet<String> {
    let mut readings = BTreeSet::from([text.to_owned()]);
    for rewrite in REWRITES {
        let more: Vec<String> = readings.iter().flat_map(|reading| rewrite(reading)).collect();
        // A scrap such as the `*` of `*,v` would cover every file.
        readings.extend(more.into_iter().filter(|reading| has_name(reading) || reading.starts_with("~/")));
    }
    readings.retain(|reading| !written.contains(reading));
    readings
}

fn has_name(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

fn as_on_a_keyboard(text: &str) -> Vec<String> {
    vec![plain_outside_brackets(text).replace(ZERO_WIDTH, "")]
}

fn without_comment(text: &str) -> Vec<String> {
    text.split_once(" # ").map(|(pattern, _)| pattern.trim().to_owned()).into_iter().collect()
}

/// `*.pem, *.key`, and `*.pem *.key` but not `My Documents`.
fn list_items(text: &str) -> Vec<String> {
    let mut items = Vec::new();
    for item in split_outside_groups(text, |c| ",;|\n\r\t".contains(c)) {
        let words = split_outside_groups(item, |c| c == ' ');
        let ends_pattern =
            |word: &&str| word.rsplit('/').next().is_some_and(|name| name.is_empty() || name.contains(['*', '.']));
        let starts_pattern = |word: &&str| ["*.", "**/", ".", "/", "~/"].iter().any(|start| word.starts_with(start));
        let is_list = words.iter().all(|word| has_name(word))
            && words.windows(2).any(|pair| ends_pattern(&pair[0]) || starts_pattern(&pair[1]));
        items.push(item.to_owned());
        items.extend(words.into_iter().filter(|_| is_list).map(str::to_owned));
    }
    // In `*.pem,key` the later items are extensions too.
    if text.starts_with("*.") {
        let extensions = items.iter().filter(|item| item.chars().all(char::is_alphanumeric));
        items.extend(extensions.map(|extension| format!("*.{extension}")).collect::<Vec<_>>());
    }
    items
}

/// Quotes, a label of the syntax, or what makes a path a URL.
fn without_wrapping(text: &str) -> Vec<String> {
    let text = text.trim_matches(QUOTES);
    let bare = ["file://", "glob:", "regex:", "re:", "(?i)"].iter().find_map(|label| text.strip_prefix(label));
    vec![bare.unwrap_or(text).replace("%20", " ")]
}

/// A variable's value is not known here, so it stands for any name, or at the start for any folder.
fn variables(text: &str) -> Vec<String> {
    let (mut rest, mut read) = (text, String::new());
    while let Some(first) = rest.chars().next() {
        match variable(rest, read.is_empty() || read.ends_with('/')) {
            Some((name, after)) => {
                let is_start = read.is_empty() && (after.is_empty() || after.starts_with('/'));
                read += match name {
                    "HOME" | "USERPROFILE" if is_start => "~/",
                    _ if is_start => "/**",
                    _ if read.ends_with('*') || after.starts_with('*') => "",
                    _ => "*",
                };
                rest = after;
            }
            None => {
                read.push(first);
                rest = &rest[first.len_utf8()..];
            }
        }
    }
    vec![read]
}

/// The name of a variable at the start of `text`, and what follows it. `$RECYCLE.BIN` and `$id` are plain names.
pub(super) fn variable(text: &str, starts_name: bool) -> Option<(&str, &str)> {
    let (name, after) = if let Some(rest) = text.strip_prefix("${") {
        rest.split_once('}')?
    } else if let Some(rest) = text.strip_prefix('%') {
        rest.split_once('%').filter(|(name, _)| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_'))?
    } else {
        let rest = text.strip_prefix('$')?;
        let after = rest.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '_');
        let is_plain = after.starts_with(char::is_alphanumeric) || (starts_name && after.starts_with('.'));
        Some((&rest[..rest.len() - after.len()], after)).filter(|_| !is_plain)?
    };
    (!name.is_empty()).then_some((name, after))
}

/// Only with a sure sign, since `.*rc` and `secret.*` are ordinary patterns. The result may match a little more.
fn regex(text: &str) -> Vec<String> {
    let has_sign = [".+", "]+", "[.]", ".*.", ".*/", ".*(", "(^"].iter().any(|sign| text.contains(sign));
    let is_all_in_folder = text.ends_with("/.*") && text.starts_with(char::is_alphanumeric);
    if !(has_sign || is_all_in_folder || text.starts_with('^') || text.ends_with('$') || text.matches(".*").count() > 1)
    {
        return Vec::new();
    }
    let mut glob = match (text.strip_prefix('^'), text.strip_suffix('$')) {
        (Some(rest), None) => format!("{rest}.*"),
        (None, Some(rest)) => format!(".*{rest}"),
        _ => text.trim_start_matches('^').trim_end_matches('$').to_owned(),
    };
    let same_meaning =
        [("(?:", "("), ("(^|/)", ".*/"), (".+", ".*"), (".*.*", ".*"), ("/.*", "/\0/*"), (".*/", "*/\0/")];
    for (from, to) in same_meaning.into_iter().chain([(".*", "*"), ("[.]", "."), ("]+", "]*"), ("**", "*")]) {
        glob = glob.replace(from, to);
    }
    // `x?`, `(xy)?` and `[xy]?` become `?(x)` and the like, and `[xy]{3}` becomes `[xy]*`.
    let mut pieces = glob.split('?');
    let mut read = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        let start = match read.chars().last() {
            Some(')') => read.rfind('('),
            Some(']') => read.rfind('['),
            _ => read.char_indices().last().map(|(at, _)| at),
        };
        let optional = read.split_off(start.unwrap_or(0));
        read += &format!("?({}){piece}", optional.trim_start_matches('(').trim_end_matches(')'));
    }
    while let Some((before, after)) =
        read.split_once("]{").and_then(|(before, rest)| Some((before, rest.split_once('}')?.1)))
    {
        read = format!("{before}]*{}", after.trim_start_matches('*'));
    }
    vec![read.strip_prefix("*/\0/").map_or(read.clone(), |rest| format!("**/{rest}")).replace('\0', "**")]
}

fn posix_classes(text: &str) -> Vec<String> {
    const LETTERS: &str = "a-zA-Z\u{c0}-\u{10ffff}";
    let (mut rest, mut read) = (text, String::new());
    while let Some((before, (class, after))) =
        rest.split_once("[:").and_then(|(before, rest)| Some((before, rest.split_once(":]")?)))
    {
        let members = match class {
            "digit" => "0-9".into(),
            "xdigit" => "0-9a-fA-F".into(),
            "alpha" | "upper" | "lower" => LETTERS.into(),
            "alnum" => format!("0-9{LETTERS}"),
            "word" => format!("_0-9{LETTERS}"),
            "space" | "blank" => " \t-\r".into(),
            "punct" => ":-@!-._-`^{-~".into(),
            _ => "\u{1}-\u{10ffff}".into(),
        };
        read += before;
        let is_in_brackets = read.rfind('[') > read.rfind(']');
        read += &if is_in_brackets { members } else { format!("[{members}]") };
        rest = after;
    }
    vec![read + rest]
}

/// `/secrets` as in `.gitignore`, `~user/` and `C:/`.
fn other_starts(text: &str) -> Vec<String> {
    let (first, rest) = text.split_once('/').unwrap_or((text, ""));
    match first.as_bytes() {
        [] => vec![format!("./{rest}")],
        [b'~', user, ..] if user.is_ascii_alphabetic() && text.contains('/') => {
            ["~".to_owned(), format!("/{}", &first[1..]), format!("/*/{}", &first[1..])]
                .map(|home| format!("{home}/{rest}"))
                .into()
        }
        [drive, b':'] if drive.is_ascii_alphabetic() => {
            let in_home = rest.strip_prefix("Users/").and_then(|rest| Some(format!("~/{}", rest.split_once('/')?.1)));
            in_home.into_iter().chain([format!("/**/{rest}")]).collect()
        }
        _ => Vec::new(),
    }
}
