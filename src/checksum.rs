//! A checksum as the last field of a stored JSON object, so that damage shows even where the JSON stays valid.

use std::io::Write;

const KEY: &[u8] = br#","sum":""#;
const FIELD_BYTES: usize = KEY.len() + r#"01234567"}"#.len();

/// Adds the field to `object`, which must have at least one other.
pub(crate) fn add(object: &mut Vec<u8>) {
    object.pop();
    let sum = crc32fast::hash(object);
    object.extend(KEY);
    let _ = write!(object, "{sum:08x}\"}}");
}

/// False if the object has a checksum that does not match. Objects without one are taken as they are.
pub(crate) fn holds(object: &[u8]) -> bool {
    let object = object.trim_ascii();
    let (content, field) = object.split_at(object.len().saturating_sub(FIELD_BYTES));
    field.strip_prefix(KEY).is_none_or(|sum| sum == format!("{:08x}\"}}", crc32fast::hash(content)).as_bytes())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_change_to_any_byte_of_the_content_shows() {
        let mut object = br#"{"version":1,"path":"/a"}"#.to_vec();
        let content = object.len() - 1;
        assert!(super::holds(&object));
        super::add(&mut object);
        assert!(super::holds(&object) && serde_json::from_slice::<serde_json::Value>(&object).is_ok());
        for index in 0..content {
            let mut damaged = object.clone();
            damaged[index] ^= 1;
            assert!(!super::holds(&damaged), "{index}");
        }
    }
}
