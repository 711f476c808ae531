//! Policies and batch files as people type and save them, and how to point at a fault in one.

use std::borrow::Cow;

use super::{ZERO_WIDTH, fold::plain_char, printable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Toml,
}

/// UTF-8, or what a byte-order mark says. The error has the number of the first line that is neither.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    // `encoding_rs` first probes the processor, which is slow in a virtual machine.
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains('\0')
    {
        return Ok(text.strip_prefix('\u{feff}').unwrap_or(text).into());
    }
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text),
        (text, ..) => {
            let at = text.find(['\u{fffd}', '\0']).unwrap_or(0);
            let line = line_number(&text, at);
            Err(format!("line {line} is not UTF-8 text; save the file as UTF-8. {}", quote_line(&text, at)))
        }
    }
}

/// The text with plain spaces and quotes around its strings, and without comments, Markdown fences or trailing commas.
/// Every line keeps its number, and what strings hold is left alone.
pub(crate) fn tidy(text: &str, syntax: Syntax) -> String {
    // A comment must end at a lone carriage return too, or it would swallow the lines after it.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut rest, mut out) = (text.as_str(), String::with_capacity(text.len()));
    // Where the latest comma is in `out`, while only blanks follow it.
    let mut comma = None;
    let is_json = syntax == Syntax::Json;
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        if first == '#' || rest.starts_with("```") || (is_json && rest.starts_with("//")) {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if is_json && let Some(inside) = rest.strip_prefix("/*") {
            // The parser refuses a comment that is not closed. Going on would search the rest again at each `/*`.
            let Some((comment, after)) = inside.split_once("*/") else { return out + rest };
            out.extend(comment.matches('\n').chain([" "]));
            rest = after;
        } else if let quote @ ('"' | '\'') = plain_char(first) {
            let length = string_length(after, first, quote);
            let (inside, mut tail) = (&after[..length], after[length..].chars());
            out.push(quote);
            out += inside;
            out.extend(tail.next().map(plain_char));
            (rest, comma) = (tail.as_str(), None);
        } else {
            let plain = if ZERO_WIDTH.contains(&first) { ' ' } else { plain_char(first) };
            if let (Some(at), ']' | '}') = (comma, plain) {
                out.replace_range(at..=at, " ");
            }
            comma = if plain == ',' { Some(out.len()) } else { comma.filter(|_| plain.is_whitespace()) };
            out.push(plain);
            rest = after;
        }
    }
    out
}

/// A curly quote may be part of a name, so it closes only a string that a curly quote opened.
fn string_length(text: &str, opening: char, quote: char) -> usize {
    let mut is_escaped = false;
    let end = text.find(|c| {
        let closes = !is_escaped && (c == quote || (opening != quote && plain_char(c) == quote));
        is_escaped = !is_escaped && c == '\\' && quote == '"';
        closes || c == '\n'
    });
    end.unwrap_or(text.len())
}

pub(crate) fn line_number(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}

/// The line around a byte offset, in two parts. Past the end of the text it is the last line with anything on it.
pub(crate) fn line_at(text: &str, offset: usize) -> (&str, &str) {
    let offset = (0..=offset.min(text.trim_end().len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let (before, after) = text.split_at(offset);
    (before.rsplit('\n').next().unwrap_or(""), after.split('\n').next().unwrap_or(""))
}

/// A sentence that shows the line around a byte offset, or the nearby part of a long one.
pub(crate) fn quote_line(text: &str, offset: usize) -> String {
    const CONTEXT: usize = 80;
    let (before, after) = line_at(text, offset);
    let before = before.char_indices().nth_back(CONTEXT).map_or(before.into(), |(at, _)| format!("…{}", &before[at..]));
    let after = after.char_indices().nth(CONTEXT).map_or(after.into(), |(at, _)| format!("{}…", &after[..at]));
    format!("The line is: {}", printable((before + &after).trim_ascii()))
}

/// Advice for a line that a parser refused, if it holds a character that is often the cause.
pub(crate) fn likely_slip(line: &str) -> Option<&'static str> {
    let has_lookalike = |plain: char| line.chars().any(|c| c != plain && plain_char(c) == plain);
    let has_bad_escape = line.replace(r"\\", "").split('\\').skip(1).any(|rest| !rest.starts_with(['"', 'u', '/']));
    if has_lookalike('"') {
        Some("write \" in place of a curly quote")
    } else if has_lookalike(' ') {
        Some("write a plain space in place of a no-break one")
    } else if has_bad_escape {
        Some(r"a backslash starts an escape, so write / between names, and \\ for a plain backslash")
    } else {
        None
    }
}
