//! A call, as every interface hands it to the gate.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::Tool;
use crate::text::{lossless, shown};

/// A call of one of the tools.
///
/// A relative path starts at the gate's base folder, and `~/` at its home. Nothing else in a path expands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Call {
    /// `move_file`: moves or renames one regular file, overwriting the destination.
    MoveFile {
        /// The file.
        from: PathBuf,
        /// Its new path, name included.
        to: PathBuf,
    },
    /// `delete_file`: removes one file, link or empty folder.
    DeleteFile {
        /// What to remove.
        path: PathBuf,
    },
    /// `apply_changes`: many changes under one approval, all or nothing.
    ApplyChanges {
        /// The steps.
        batch: Batch,
        /// Only report what would happen.
        dry_run: bool,
    },
    /// `restore_file`: brings the newest kept version of a file or folder back. It never overwrites.
    RestoreFile {
        /// The path that it had.
        path: PathBuf,
        /// Where to put it, if not there.
        to: Option<PathBuf>,
    },
}

/// Where the steps of a batch come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Batch {
    /// The steps, in order.
    Changes(Vec<Change>),
    /// The id of a pending request, whose stored steps are meant.
    Resume(String),
}

/// One step of a batch. It sees the effects of the steps before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// Makes a folder and its missing parents. An existing folder is accepted.
    MakeDir {
        /// The folder.
        #[serde(with = "lossless")]
        path: PathBuf,
    },
    /// Moves a file, link or folder.
    Move {
        /// What to move.
        #[serde(with = "lossless")]
        from: PathBuf,
        /// Its new path, name included.
        #[serde(with = "lossless")]
        to: PathBuf,
        /// Whether a file at `to` may be replaced. A folder never is.
        overwrite: bool,
    },
    /// Deletes a file, link or folder.
    Delete {
        /// What to delete.
        #[serde(with = "lossless")]
        path: PathBuf,
        /// Whether a folder may go with all it holds.
        recursive: bool,
    },
    /// A move with `parents`: it first makes the folders that its destination lacks.
    MoveMakingParents {
        /// What to move.
        #[serde(with = "lossless")]
        from: PathBuf,
        /// Its new path, name included.
        #[serde(with = "lossless")]
        to: PathBuf,
        /// Whether a file at `to` may be replaced.
        overwrite: bool,
    },
    /// A delete with `missing_ok`: it does nothing if nothing is there.
    DeleteIfPresent {
        /// What to delete.
        #[serde(with = "lossless")]
        path: PathBuf,
        /// Whether a folder may go with all it holds.
        recursive: bool,
    },
    /// Moves all that a glob matches into one folder. Each entry keeps its name.
    MoveMatching {
        /// A pattern as a policy has them, from the folder where relative paths start.
        glob: String,
        /// The folder.
        #[serde(with = "lossless")]
        into: PathBuf,
        /// Whether a file there may be replaced. One match never replaces another.
        overwrite: bool,
        /// Whether to make the folder if it is missing.
        parents: bool,
        /// Whether it is fine that nothing matches.
        missing_ok: bool,
    },
    /// Deletes all that a glob matches.
    DeleteMatching {
        /// A pattern as a policy has them, from the folder where relative paths start.
        glob: String,
        /// Whether a folder may go with all it holds.
        recursive: bool,
        /// Whether it is fine that nothing matches.
        missing_ok: bool,
    },
}

impl Call {
    pub(crate) fn tool(&self) -> Tool {
        match self {
            Self::MoveFile { .. } => Tool::MoveFile,
            Self::DeleteFile { .. } => Tool::DeleteFile,
            Self::ApplyChanges { .. } => Tool::ApplyChanges,
            Self::RestoreFile { .. } => Tool::RestoreFile,
        }
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        matches!(self, Self::ApplyChanges { dry_run: true, .. })
    }
}

impl Change {
    pub(crate) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let (first, second) = match self {
            Self::MakeDir { path } | Self::Delete { path, .. } | Self::DeleteIfPresent { path, .. } => {
                (Some(path), None)
            }
            Self::Move { from, to, .. } | Self::MoveMakingParents { from, to, .. } => (Some(from), Some(to)),
            Self::MoveMatching { into, .. } => (None, Some(into)),
            Self::DeleteMatching { .. } => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// Whether it is one change whatever the files are. The others stand for any number of these.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self, Self::MakeDir { .. } | Self::Move { .. } | Self::Delete { .. })
    }
}

/// "move a to b", with the names escaped for showing.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let onto = |overwrite: &bool| if *overwrite { "over" } else { "to" };
        let extent = |recursive: &bool| if *recursive { " with all it holds" } else { "" };
        match self {
            Self::MakeDir { path } => write!(f, "make folder {}", shown(path)),
            Self::Move { from, to, overwrite } | Self::MoveMakingParents { from, to, overwrite } => {
                write!(f, "move {} {} {}", shown(from), onto(overwrite), shown(to))
            }
            Self::MoveMatching { glob, into, .. } => {
                write!(f, "move what matches {} into {}", shown(glob), shown(into))
            }
            Self::Delete { path, recursive } | Self::DeleteIfPresent { path, recursive } => {
                write!(f, "delete {}{}", shown(path), extent(recursive))
            }
            Self::DeleteMatching { glob, recursive, .. } => {
                write!(f, "delete what matches {}{}", shown(glob), extent(recursive))
            }
        }
    }
}
