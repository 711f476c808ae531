//! How a folder of build output is recognised.

use std::{
    ffi::OsStr,
    fs::Metadata,
    path::Path,
    time::{Duration, SystemTime},
};

use super::folder::read;

const NAMES: [&str; 2] = ["node_modules", "__pycache__"];
pub(crate) const TAG_FILE: &str = "CACHEDIR.TAG";
pub(crate) const ENVIRONMENT_FILE: &str = "pyvenv.cfg";
/// The Cache Directory Tagging Specification asks for these first bytes, so that the name alone marks nothing.
const CACHE_TAG: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";
/// What `venv`, `virtualenv`, `uv` and `pip` put at the top of an environment.
const IN_ENVIRONMENT: &str =
    ".gitignore .lock CACHEDIR.TAG Include Lib Scripts bin etc include lib lib64 man pyvenv.cfg share";

/// Some tools write `pyvenv.cfg` after the scripts.
const TIME_TO_MAKE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) enum Marker {
    /// All that the folder holds is build output.
    Whole,
    /// A Python environment. `python -m venv .` makes one of a folder that also holds a person's work. It has the
    /// time at which it was made, where that is known.
    Environment(Option<SystemTime>),
}

impl Marker {
    pub(super) fn is_named(folder: &Path) -> bool {
        NAMES.iter().any(|name| folder.ends_with(name))
    }

    pub(super) fn of(folder: &Path) -> Option<Self> {
        Self::of_copy(folder, folder)
    }

    /// Of the folder that was at `path`, and whose entries are now in `folder`.
    pub(super) fn of_copy(path: &Path, folder: &Path) -> Option<Self> {
        if Self::is_named(path) {
            Some(Self::Whole)
        } else if let Some(settings) = folder.join(ENVIRONMENT_FILE).metadata().ok().filter(Metadata::is_file) {
            Some(Self::Environment(settings.created().ok()))
        } else {
            is_cache_tag(&folder.join(TAG_FILE)).then_some(Self::Whole)
        }
    }

    /// Whether a file was there before the folder became an environment, such as a script in `bin`. Packages do not count,
    /// since installers link them from a cache.
    pub(super) fn is_younger_than(self, path: &Path) -> bool {
        let Self::Environment(Some(made)) = self else { return false };
        let born = || path.symlink_metadata().ok().filter(Metadata::is_file)?.created().ok();
        !path.iter().any(|name| name == "site-packages") && born().is_some_and(|born| born + TIME_TO_MAKE < made)
    }

    /// Whether the entry with this name in the marked folder is build output. With no name, the folder itself.
    pub(super) fn covers(self, name: Option<&OsStr>) -> bool {
        match (self, name) {
            (Self::Environment(_), Some(name)) => IN_ENVIRONMENT.split(' ').any(|known| name == known),
            _ => true,
        }
    }
}

pub(crate) fn is_cache_tag(file: &Path) -> bool {
    read(file).is_some_and(|tag| tag.starts_with(CACHE_TAG))
}
