//! What all stored JSON objects share: a version as the first field, and a checksum as the last.

use std::{io::Write, path::Path};

use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    error::{Code, Result},
    text::shown,
};

const KEY: &[u8] = br#","sum":""#;
const FIELD_BYTES: usize = KEY.len() + r#"01234567"}"#.len();

/// The object with its checksum, which shows damage even where the JSON stays valid.
pub(crate) fn encode(object: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(1024);
    serde_json::to_writer(&mut json, object).expect("fsgate's types have string keys and no failing fields");
    json.pop();
    let ending = ending(&json);
    json.extend(KEY.iter().chain(&ending));
    json
}

/// `None` if the JSON is no such object. It is an error if its version is later than `known`.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8], known: u32, path: &Path) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    // Every format is at least at version 1, so this spares most lines a second parse.
    if !json.starts_with(br#"{"version":1,"#) {
        let Ok(Versioned { version }) = serde_json::from_slice(json) else { return Ok(None) };
        if version > known {
            let message = format!("{} holds format version {version}, from a newer fsgate", shown(path));
            return Err(Code::FsError.error(message).hint("Upgrade fsgate."));
        }
    }
    Ok(serde_json::from_slice(json).ok())
}

/// Like [`parse`], and `None` too if its checksum shows damage.
pub(crate) fn decode<'a, T: Deserialize<'a>>(json: &'a [u8], known: u32, path: &Path) -> Result<Option<T>> {
    if checksum_holds(json) { parse(json, known, path) } else { Ok(None) }
}

/// False if the object has a checksum that does not match. Objects without one are taken as they are.
pub(crate) fn checksum_holds(object: &[u8]) -> bool {
    checksum_matches(object).unwrap_or(true)
}

/// `None` if the object has no checksum.
pub(crate) fn checksum_matches(object: &[u8]) -> Option<bool> {
    let object = object.trim_ascii();
    let (content, field) = object.split_at(object.len().saturating_sub(FIELD_BYTES));
    field.strip_prefix(KEY).map(|found| *found == ending(content))
}

/// The checksum of what comes before its key, and the end of the object.
fn ending(content: &[u8]) -> [u8; FIELD_BYTES - KEY.len()] {
    let mut text = [0; _];
    let _ = write!(&mut text[..], "{:08x}\"}}", crc32fast::hash(content));
    text
}

/// Reads a count of entries. No call has more than a `u32` holds, so more is damage, and sums of these cannot overflow.
pub(crate) fn entry_count<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    u32::deserialize(from).map(u64::from)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parsed(json: &str, known: u32) -> Result<Option<Value>> {
        parse(json.as_bytes(), known, Path::new("/state/file"))
    }

    #[test]
    fn an_encoded_object_keeps_its_fields_and_ends_in_the_checksum() {
        let object = String::from_utf8(encode(&json!({"version": 1}))).unwrap();
        assert_eq!(object, format!(r#"{{"version":1,"sum":"{:08x}"}}"#, crc32fast::hash(br#"{"version":1"#)));
        assert_eq!(parsed(&object, 1).unwrap().unwrap()["version"], 1);
        assert!(checksum_holds(format!("{object}\n").as_bytes()));
    }

    #[test]
    fn a_change_to_any_byte_of_the_content_or_the_checksum_shows() {
        let object = encode(&json!({"path": "/a", "version": 1}));
        let content = object.len() - FIELD_BYTES;
        for index in (0..content).chain(content + KEY.len()..object.len()) {
            let mut damaged = object.clone();
            damaged[index] ^= 1;
            assert!(!checksum_holds(&damaged), "{index}");
        }
    }

    #[test]
    fn an_object_without_a_checksum_is_taken_as_it_is() {
        assert!(checksum_holds(b"{}") && checksum_holds(br#"{"version":1,"path":"/a/long/enough/path"}"#));
    }

    #[test]
    fn a_later_version_is_an_error_wherever_the_field_stands() {
        for object in [r#"{"version":2,"a":0}"#, r#"{"a":0,"version":2}"#, r#"{"version":12,"a":0}"#] {
            assert!(parsed(object, 1).unwrap_err().message.contains("from a newer fsgate"), "{object}");
            assert!(parsed(object, 12).unwrap().is_some(), "{object}");
        }
    }

    #[test]
    fn what_is_no_versioned_object_is_none() {
        for text in ["", "[]", r#"{"a":0}"#, r#"{"version":"1"}"#, r#"{"version":1,"a":"#] {
            assert!(parsed(text, 1).unwrap().is_none(), "{text}");
        }
    }
}
