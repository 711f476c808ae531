//! Escapes names so that they are safe to show, and reads those escapes back.

use std::{
    ffi::{OsStr, OsString},
    fmt::Write,
};

use unicode_general_category::{GeneralCategory as Category, get_general_category};

/// A name with everything escaped that could hide, reorder text or drive a terminal.
/// The escapes are JSON's, so that a model can send the name back. For other bytes, see [`with_raw_bytes`].
pub(crate) fn shown(name: impl AsRef<OsStr>) -> String {
    escape(name.as_ref(), |c| c == '\\' || is_deceptive(c))
}

/// Like [`shown`], but with look-alikes made visible too: nothing outside ASCII remains.
pub(crate) fn spelled_out(name: impl AsRef<OsStr>) -> String {
    escape(name.as_ref(), |c| c == '\\' || c == '"' || !c.is_ascii() || c.is_ascii_control())
}

/// Escapes as [`shown`] does, but leaves backslashes, so JSON stays the same JSON.
pub(crate) fn printable(text: &str) -> String {
    escape(text.as_ref(), is_deceptive)
}

/// A name as one word for a shell, which is safe both to show and to paste.
#[cfg(feature = "cli")]
pub(crate) fn shell_word(name: impl AsRef<OsStr>) -> String {
    let name = name.as_ref();
    let is_bare = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "/._-+,:@%".contains(c);
    match name.to_str().filter(|text| !text.contains(is_deceptive)) {
        Some(text) if text.chars().all(is_bare) => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => {
            let escaped = name.as_encoded_bytes().iter().map(|&byte| match byte {
                b' '..=b'~' | b'\n' | b'\t' if byte != b'!' => byte.escape_ascii().to_string(),
                _ => format!("\\{byte:03o}"),
            });
            format!("$'{}'", escaped.collect::<String>())
        }
    }
}

/// Prose from outside, such as a reviewer's reason, as one harmless line of bounded length.
pub(crate) fn one_line(text: &str) -> String {
    const MAX_BYTES: usize = 2_000;
    let text = text.trim();
    match text.char_indices().find(|&(at, _)| at >= MAX_BYTES) {
        Some((cut, _)) => printable(&text[..cut]) + "…",
        None => printable(text),
    }
}

fn escape(text: &OsStr, needs_escape: impl Fn(char) -> bool) -> String {
    spell_bytes(text, r"\ufffd", |out, c| match c {
        _ if !needs_escape(c) => out.push(c),
        '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
        _ => {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(out, "\\u{unit:04x}");
            }
        }
    })
}

/// Writes each character with `push`, and each byte that is not UTF-8 as `mark` and its value in braces.
fn spell_bytes(text: &OsStr, mark: &str, push: impl Fn(&mut String, char)) -> String {
    let mut out = String::with_capacity(text.len());
    for chunk in text.as_encoded_bytes().utf8_chunks() {
        chunk.valid().chars().for_each(|c| push(&mut out, c));
        for byte in chunk.invalid() {
            let _ = write!(out, "{mark}{{{byte:02x}}}");
        }
    }
    out
}

/// A path as a call in JSON has to spell it, even where it is not UTF-8.
pub(crate) fn sendable(path: &impl AsRef<OsStr>) -> String {
    spell_bytes(path.as_ref(), "\u{fffd}", |out, c| out.push(c))
}

/// The name that is not UTF-8 for which `given` stands, if any. Such a byte is spelled as U+FFFD and `{e9}`.
/// The escape `\ufffd` counts as text too, since a model or a shell may pass it on as it was shown.
pub(crate) fn with_raw_bytes(given: &OsStr) -> Option<OsString> {
    let text = given.to_str().filter(|text| text.contains('{'))?.replace("\\ufffd{", "\u{fffd}{");
    let mut pieces = text.split('\u{fffd}');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let spelled = piece.strip_prefix('{').and_then(|rest| rest.split_once('}')).filter(|(hex, _)| hex.len() == 2);
        // An ASCII byte could be a slash or a NUL.
        match spelled.and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte @ 0x80.., rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            _ => bytes.extend("\u{fffd}".bytes().chain(piece.bytes())),
        }
    }
    str::from_utf8(&bytes).is_err().then(|| crate::sys::paths::name_from_bytes(bytes))
}

fn is_deceptive(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    // These draw as nothing, though Unicode files them under letters, marks and symbols.
    let blank = matches!(c, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}'
        | '\u{e0100}'..='\u{e01ef}');
    blank
        || matches!(
            get_general_category(c),
            Category::Control
                | Category::Format
                | Category::LineSeparator
                | Category::ParagraphSeparator
                | Category::SpaceSeparator
                | Category::PrivateUse
                | Category::Unassigned
        )
}
