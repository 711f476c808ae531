//! Tells from the bytes of an index's line that a search cannot find its item, which spares parsing most lines.

use std::path::Path;

use memchr::memmem::Finder;

use crate::text::folded;

const LINE_START: &[u8] = br#"{"version":1,"name":""#;

#[derive(Clone)]
pub(super) struct Sieve {
    /// A part of the word without a slash, so that it lies within one name of any path that has the word.
    piece: Finder<'static>,
    /// It ends the paths of a file's line. A folder's has none, and is searched inside.
    end_of_paths: Finder<'static>,
    lowered: Vec<u8>,
}

impl Sieve {
    /// `None` if the word may match in `base`, which the lines leave out of their paths.
    pub(super) fn new(word: &str, base: &Path) -> Option<Self> {
        let base = folded(base);
        let piece = word.split('/').filter(|piece| !base.contains(piece)).max_by_key(|piece| piece.len())?;
        let end_of_paths = Finder::new(br#","kind":"file","#);
        Some(Self { piece: Finder::new(piece).into_owned(), end_of_paths, lowered: Vec::new() })
    }

    /// The name of the line's item, if that is a file whose paths do not hold the word.
    pub(super) fn rules_out<'a>(&mut self, line: &'a [u8]) -> Option<&'a [u8]> {
        let fields = line.strip_prefix(LINE_START)?;
        let fields = &fields[..self.end_of_paths.find(fields)?];
        let (name, paths) = fields.split_at(memchr::memchr(b'"', fields)?);
        // Escapes, lists of bytes and letters outside ASCII are left to the full comparison.
        if !paths.is_ascii() || memchr::memchr2(b'\\', b'[', paths).is_some() {
            return None;
        }
        paths.clone_into(&mut self.lowered);
        self.lowered.make_ascii_lowercase();
        self.piece.find(&self.lowered).is_none().then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::{super::format::Description, *};
    use crate::{stored, sys::Kind, text::StoredPath};

    fn is_ruled_out(word: &str, path: &str, kind: Kind) -> bool {
        let (path, time) = (StoredPath(path.into()), Timestamp::UNIX_EPOCH);
        let (version, name, lost_at, entries, bytes, overwritten) = (1, "call-0", None, 1, 0, false);
        let line =
            stored::encode(&Description { version, name, path, lost_at, kind, entries, bytes, time, overwritten });
        Sieve::new(&folded(word), "/Drive".as_ref()).is_some_and(|mut sieve| sieve.rules_out(&line) == Some(b"call-0"))
    }

    #[test]
    fn only_a_file_that_cannot_match_is_ruled_out() {
        assert!(is_ruled_out("notes", "src/main.rs", Kind::File));
        assert!(!is_ruled_out("notes", "src", Kind::Directory));
        for path in ["src/Main.rs", "a/Straße", "say \"so\"", "tab\there", "cafe\u{301}"] {
            let whole: Vec<char> = format!("/Drive/{path}").chars().collect();
            for (start, end) in (0..whole.len()).flat_map(|start| (start..whole.len()).map(move |end| (start, end))) {
                let word: String = whole[start..=end].iter().collect();
                assert!(!is_ruled_out(&word, path, Kind::File), "{word} in {path}");
            }
        }
    }
}
