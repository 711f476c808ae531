//! Recognises patterns in another tool's syntax, which would be valid here and match nothing that was meant.

use crate::text::{ZERO_WIDTH, plain};

/// What to write instead. Only sure signs count, since `Screenshot *.png` and `app/(auth)` are real names.
pub(crate) fn foreign_syntax(text: &str) -> Option<&'static str> {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"./_-*?".contains(&byte)) {
        return None;
    }
    let (bare, brackets) = split_groups(&plain(text), '[', ']');
    let (outside, braces) = split_groups(&bare, '{', '}');
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    let is_range = |inner: &String| {
        inner.contains("..") || inner.split_once('-').is_some_and(|(a, b)| is_number(a) && is_number(b))
    };
    let first_name = bare.split('/').next().unwrap_or("");
    Some(
        if brackets.iter().any(|inner| inner.trim_start_matches(['!', '^']).starts_with(':') || inner.contains("[:"))
            && text.contains(":]")
        {
            "there are no named classes; write the characters out, as in [0-9] or [a-z]"
        } else if braces.iter().any(is_range) {
            "braces hold no ranges; write [1-3], or the choices as {8,9,10}"
        } else if bare.starts_with('^') || bare.ends_with('$') || [".+", "]+"].iter().any(|sign| bare.contains(sign)) {
            "a pattern is no regular expression; write * for any text, as in *.pem, and [^], [$] or [+] for those characters"
        } else if ["|", "@(", "!(", "+(", "?("].iter().any(|sign| bare.contains(sign))
            || brackets.iter().any(|inner| inner.len() > 3 && inner.contains(','))
        {
            "write choices as {pem,key}, and [|] or [(] for those characters"
        } else if is_list(&outside) {
            "it looks like several patterns; write each as a string of its own, and [ ] or [,] for those characters"
        } else if bare.contains("${") || bare.split('/').any(is_variable) {
            "variables are not expanded; write the path out, with ~/ for the home directory"
        } else if bare.contains('/')
            && (first_name.ends_with(':') || (first_name.starts_with('~') && first_name != "~"))
        {
            "an absolute pattern starts with / or ~/; write ./ before a name that only looks like such a start"
        } else if ['"', '\'', '`'].iter().any(|&quote| bare.starts_with(quote) && bare.ends_with(quote)) {
            "it has a second pair of quotes around it; take that out"
        } else if bare.contains(ZERO_WIDTH) {
            "it holds an invisible character; take that out, or put it in brackets if it is meant"
        } else {
            return None;
        },
    )
}

/// Endings that mark a kind of file, and are not the name of a hidden one, as `.env` and `.cache` are.
const EXTENSIONS: &str = "7z bak cer crt csv db der doc docx dump gpg gz jks jpeg jpg json kdbx key keystore log md \
                          mov mp3 mp4 p12 pdf pem pfx png ppk pub sql sqlite sqlite3 tar tfstate tfvars toml txt xls \
                          xlsx yaml yml zip";

/// `*.pem` for `.pem`, and for the regular expression `.*.pem`.
pub(crate) fn as_extension(text: &str) -> Option<String> {
    let (folder, name) = text.split_at(text.rfind('/').map_or(0, |slash| slash + 1));
    let ending = name.strip_prefix(".*.").or(name.strip_prefix('.'))?;
    EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(ending)).then(|| format!("{folder}*.{ending}"))
}

/// The text with what its groups hold left out, and what each holds.
fn split_groups(text: &str, open: char, close: char) -> (String, Vec<String>) {
    let (mut rest, mut outside, mut groups) = (text, String::new(), Vec::new());
    while let Some((before, (inner, after))) = rest.split_once(open).and_then(|(a, b)| Some((a, b.split_once(close)?)))
    {
        outside += &format!("{before}{open}{close}");
        groups.push(inner.to_owned());
        rest = after;
    }
    (outside + rest, groups)
}

fn is_list(text: &str) -> bool {
    let is_pattern = |item: &str| {
        let name = item.trim().trim_start_matches("**/");
        name.ends_with('/') || (!name.contains('/') && (name.starts_with("*.") || name.starts_with('.')))
    };
    let starts_list = text.split_once([' ', ',', ';']).is_some_and(|(first, _)| is_pattern(first));
    starts_list || text.split([',', ';']).skip(1).any(is_pattern) || text.contains(char::is_control)
}

/// `$RECYCLE.BIN` and `$id` are plain names.
fn is_variable(name: &str) -> bool {
    let inner = name.strip_prefix('$').or_else(|| name.strip_prefix('%')?.strip_suffix('%'));
    inner.is_some_and(|inner| !inner.is_empty() && inner.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
}
