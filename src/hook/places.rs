//! Which paths are temporary, so that a command may delete and move them as it likes.

use std::path::{Path, PathBuf};

use super::word::{ANY_WORDS, Word};
use crate::path::{WORKING_PREFIX, tidied};

#[derive(Default)]
pub(crate) struct Places {
    pub(crate) home: PathBuf,
    /// Real paths. The first is where `mktemp` makes its files.
    pub(crate) temporary: Vec<PathBuf>,
    /// Real paths that are not temporary wherever they lie: the project, home and fsgate's own folders.
    pub(crate) lasting: Vec<PathBuf>,
}

impl Places {
    /// Whether all that `path` can name lies inside a temporary folder, once the links on its way are followed.
    pub(super) fn is_temporary(&self, path: &Word) -> bool {
        let start = path.known_start();
        let open_part = &path.text[start.len()..];
        let may_lead_anywhere = open_part.contains(ANY_WORDS) || open_part.split('/').any(|name| name == "..");
        if !start.starts_with('/') || may_lead_anywhere || path.text.contains(WORKING_PREFIX) {
            return false;
        }
        let (folder, name) = start.rsplit_once('/').unwrap_or_default();
        let folder = real(Path::new(&format!("{folder}/")));
        let is_exact = open_part.is_empty();
        let entry = if is_exact { tidied(&folder.join(name)) } else { folder };
        let may_hold = |lasting: &Path| match lasting.strip_prefix(&entry) {
            Ok(rest) => is_exact || rest.to_string_lossy().starts_with(name),
            Err(_) => false,
        };
        self.temporary.iter().any(|temporary| {
            // A temporary folder may itself lie in home or in the project.
            let mut lasting = self.lasting.iter().filter(|lasting| lasting.starts_with(temporary));
            entry.starts_with(temporary)
                && !(is_exact && entry == *temporary)
                && !lasting.any(|lasting| entry.starts_with(lasting) || may_hold(lasting))
        })
    }
}

/// The real path of as much of `path` as exists, and then the rest.
pub(super) fn real(path: &Path) -> PathBuf {
    let found =
        path.ancestors().find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    tidied(found.as_deref().unwrap_or(path))
}
