//! File names as text: safe to show, comparable across spellings, and storable without loss.

pub(crate) mod typed;

use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    fmt::Write,
};

use serde::Serialize;
use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_normalization::UnicodeNormalization;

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

/// A path as a string that a tool takes for it, for a call that is offered in JSON.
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

/// Marks that come along unseen when text is copied.
pub(crate) const ZERO_WIDTH: [char; 6] = ['\u{ad}', '\u{200b}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}'];

/// Text with the spaces, quotes and dashes of a keyboard in place of their look-alikes.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || text.chars().all(|c| plain_char(c) == c) {
        return text.into();
    }
    text.chars().map(plain_char).collect()
}

fn plain_char(c: char) -> char {
    match c {
        '\u{2018}'..='\u{201b}' | '\u{2032}' | '\u{2bc}' | '\u{b4}' | '\u{ff07}' => '\'',
        '\u{201c}'..='\u{201f}' | '\u{2033}' | '\u{ff02}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        _ if !c.is_ascii() && c.is_whitespace() => ' ',
        _ => c,
    }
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

/// One spelling for all names that differ only in letter case or Unicode form.
pub(crate) fn folded(name: &(impl AsRef<OsStr> + ?Sized)) -> Cow<'_, str> {
    let name = name.as_ref().to_string_lossy();
    if !name.is_ascii() {
        // Going through upper case unites ß with ss, and the two lower-case sigmas.
        let letters = name.nfd().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
        Cow::Owned(letters.flat_map(char::to_lowercase).nfc().collect())
    } else if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(name.to_ascii_lowercase())
    } else {
        name
    }
}

/// "1 file", "2 files".
pub(crate) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// "1.5 MiB".
pub(crate) fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().iec().to_string()
}

/// One of this crate's own types as a line of JSON, without the newline.
pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("fsgate's types have string keys and no failing fields")
}

/// An enum's variant as it is spelled in JSON.
pub(crate) fn word(variant: &impl Serialize) -> String {
    json(variant).trim_matches('"').to_owned()
}

/// Stores a name as a JSON string, or as an array of bytes where it is not UTF-8.
pub(crate) mod lossless {
    use std::ffi::{OsStr, OsString};

    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(name: &impl AsRef<OsStr>, to: S) -> Result<S::Ok, S::Error> {
        match name.as_ref().to_str() {
            Some(text) => to.serialize_str(text),
            None => to.collect_seq(name.as_ref().as_encoded_bytes()),
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: From<OsString>>(from: D) -> Result<T, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(String),
            Bytes(Vec<u8>),
        }
        Ok(T::from(match Stored::deserialize(from)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => crate::sys::paths::name_from_bytes(bytes),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shown_escapes_what_hides_and_keeps_the_rest() {
        assert_eq!(shown("café 日本\n\u{1b}[2J\u{202e}\\"), r"café 日本\n\u001b[2J\u202e\\");
        assert_eq!(shown("\u{e0041}"), r"\udb40\udc41");
        assert_eq!(shown(crate::sys::paths::name_from_bytes(b"a\xffb".into())), r"a\ufffd{ff}b");
    }

    #[test]
    fn folding_unites_case_and_form() {
        assert_eq!(folded("CAFE\u{301}"), folded("caf\u{e9}"));
        assert_eq!(folded("STRASSE"), folded("straße"));
        assert_eq!(folded("\u{17f}ecret"), "secret");
    }
}
