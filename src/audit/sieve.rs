//! Tells from a line's bytes that it has nothing to do with a path, which is far quicker than parsing it.

use std::{collections::HashMap, path::Path};

use memchr::memmem::Finder;

use super::{ID_LENGTH, read::LINE_START};
use crate::text::json;

/// How the lines of this version start, up to the id. Lines that start otherwise pass.
const BEFORE_ID: &[u8] = br#"{"version":1,"id":""#;

pub(super) struct PathSieve {
    /// The path as it stands in JSON, without quotes or a last slash.
    spelled: Vec<u8>,
    path_start: Finder<'static>,
    /// What makes any line pass: a second line that is joined to it, and a path that is stored as bytes.
    unusual: [Finder<'static>; 2],
    /// An outcome names no path, so its line waits here until its call's line is reached.
    outcomes: HashMap<[u8; ID_LENGTH], Vec<u8>>,
}

impl PathSieve {
    pub(super) fn new(path: &Path) -> Self {
        let quoted = json(&path.to_string_lossy());
        Self {
            spelled: quoted[1..quoted.len() - 1].trim_end_matches('/').into(),
            path_start: Finder::new(br#"":"/"#),
            unusual: [Finder::new(LINE_START), Finder::new(b"[47,")],
            outcomes: HashMap::new(),
        }
    }

    /// Whether a line has to be parsed. They must come newest first.
    pub(super) fn passes(&mut self, line: &[u8]) -> bool {
        let Some((id, rest)) = line.strip_prefix(BEFORE_ID).and_then(<[u8]>::split_first_chunk) else { return true };
        if self.unusual.iter().any(|unusual| unusual.find(rest).is_some()) {
            return true;
        }
        if rest.starts_with(br#"","outcome":"#) {
            self.outcomes.entry(*id).or_insert_with(|| line.into());
            return false;
        }
        // Undos tell what has become of other calls. The tool follows the time.
        let is_undo = rest.splitn(4, |&byte| byte == b',').nth(2) == Some(br#""tool":"undo""#);
        let passes = is_undo || self.path_start.find_iter(rest).any(|start| self.is_related(&rest[start + 3..]));
        if !passes {
            self.outcomes.remove(id);
        }
        passes
    }

    /// The outcome's line of a call whose own line has passed.
    pub(super) fn take_outcome(&mut self, id: &str) -> Option<Vec<u8>> {
        self.outcomes.remove(id.as_bytes())
    }

    /// Whether the text starts with the path, one below it, or one above it.
    fn is_related(&self, text: &[u8]) -> bool {
        let shared = text.iter().zip(&self.spelled).take_while(|(one, other)| one == other).count();
        matches!((text.get(shared), self.spelled.get(shared)), (Some(b'"'), None | Some(b'/')) | (Some(b'/'), None))
    }
}
