//! Gives one spelling to names that a person would take for the same.

use std::{borrow::Cow, ffi::OsStr};

use unicode_normalization::UnicodeNormalization;

/// Marks that come along unseen when text is copied.
pub(crate) const ZERO_WIDTH: [char; 6] = ['\u{ad}', '\u{200b}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}'];

/// Text with the spaces, quotes and dashes of a keyboard in place of their look-alikes.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || text.chars().all(|c| plain_char(c) == c) {
        return text.into();
    }
    text.chars().map(plain_char).collect()
}

pub(super) fn plain_char(c: char) -> char {
    match c {
        '\u{2018}'..='\u{201b}' | '\u{2032}' | '\u{2bc}' | '\u{b4}' | '\u{ff07}' => '\'',
        '\u{201c}'..='\u{201f}' | '\u{2033}' | '\u{ff02}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        _ if !c.is_ascii() && c.is_whitespace() => ' ',
        _ => c,
    }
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
