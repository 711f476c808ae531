//! Real paths, roots and protection.

mod bounds;
pub(crate) mod glob;
mod lookups;
mod resolve;
mod spelling;
mod twins;
mod view;

use std::path::{Component, Path, PathBuf};

pub(crate) use bounds::{Bounds, Protector, Root, STORE_PREFIX, WORKING_PREFIX, is_store_name, is_working_name};
pub(crate) use resolve::{Found, ResolvedPath};
pub(crate) use twins::near_twins;
pub(crate) use view::{NodeId, View};

pub(crate) use crate::sys::paths::MAX_LINKS;
use crate::{
    error::{Code, Error, Result},
    sys::paths::name_from_bytes,
};

/// The most folder levels in a path below its root, and inside a folder that is moved or deleted.
pub(crate) const MAX_LEVELS: usize = 1024;

pub(crate) fn too_deep(what: &str) -> Error {
    Code::InvalidParams.error(format!("{what} is deeper than the limit of 1,024 folder levels"))
}

/// Where relative paths and `~/` start.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathBases {
    pub(crate) base: Option<PathBuf>,
    pub(crate) home: Option<PathBuf>,
}

impl PathBases {
    /// Makes a caller's path absolute, without looking at the file system.
    pub(crate) fn absolute(&self, given: &Path) -> Result<PathBuf> {
        let invalid = |message: &str| Code::InvalidParams.error(message);
        let bytes = given.as_os_str().as_encoded_bytes();
        match bytes {
            [] => Err(invalid("a path is empty")),
            b"~" => Err(invalid("a bare ~ could mean the home directory, or an entry named ~")
                .hint("For an entry named ~, write ./~")),
            _ if bytes.contains(&0) => Err(invalid("a path holds a NUL byte")),
            _ if bytes.len() > 257 * MAX_LEVELS => Err(invalid("a path is longer than 1,024 folder levels can be")),
            _ if given.is_absolute() => Ok(given.to_owned()),
            [b'~', rest @ ..] if rest.starts_with(b"/") => {
                let mut home =
                    self.home.clone().ok_or_else(|| invalid("~/ has no meaning, as there is no home directory"))?;
                home.as_mut_os_string().push(name_from_bytes(rest.into()));
                Ok(home)
            }
            _ => Ok(self
                .base
                .as_ref()
                .ok_or_else(|| invalid("a relative path has no folder to start from"))?
                .join(given)),
        }
    }
}

/// Drops `.`, `..` and spare slashes by their spelling alone.
pub(crate) fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy
}

/// The folder that holds a real path. `/` holds itself.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
