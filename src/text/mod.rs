//! Names and values as text.

mod escape;
mod fold;
pub(crate) mod typed;

#[cfg(feature = "cli")]
pub(crate) use escape::shell_word;
pub(crate) use escape::{one_line, printable, sendable, shown, spelled_out, with_raw_bytes};
pub(crate) use fold::{ZERO_WIDTH, folded, plain};
use serde::{Deserialize, Serialize};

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

/// Implements `Display` for enums by their [`word`], so that people and programs read the same names.
macro_rules! display_as_word {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&$crate::text::word(self))
            }
        }
    )+};
}
pub(crate) use display_as_word;

/// A path that is stored by [`lossless`], for use in lists and options.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StoredPath(#[serde(with = "lossless")] pub(crate) std::path::PathBuf);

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
