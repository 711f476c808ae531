//! A call, as every interface hands it to the gate.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::Tool;
use crate::text::{lossless, shown};

/// A call of one of the tools.
///
/// A relative path starts at the gate's base folder, and `~/` at its home. Nothing else expands.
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
            Self::MakeDir { path } | Self::Delete { path, .. } => (path, None),
            Self::Move { from, to, .. } => (from, Some(to)),
        };
        std::iter::once(first).chain(second)
    }
}

/// "move a to b", with the names escaped for showing.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MakeDir { path } => write!(f, "make folder {}", shown(path)),
            Self::Move { from, to, overwrite: false } => write!(f, "move {} to {}", shown(from), shown(to)),
            Self::Move { from, to, overwrite: true } => write!(f, "move {} over {}", shown(from), shown(to)),
            Self::Delete { path, recursive: false } => write!(f, "delete {}", shown(path)),
            Self::Delete { path, recursive: true } => write!(f, "delete {} with all it holds", shown(path)),
        }
    }
}
