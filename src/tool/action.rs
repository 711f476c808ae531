//! What one step does, and where.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    text::{lossless, shown, word},
    tool::ActionClass,
};

/// One change, with real paths. Its JSON is that of the log's `changes`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Makes one folder.
    MakeDir {
        /// The folder.
        #[serde(with = "lossless")]
        path: PathBuf,
    },
    /// Moves a file, link or folder.
    Move {
        /// Where it was.
        #[serde(with = "lossless")]
        from: PathBuf,
        /// Where it goes.
        #[serde(with = "lossless")]
        to: PathBuf,
    },
    /// Deletes a file, link or folder.
    Delete {
        /// What goes.
        #[serde(with = "lossless")]
        path: PathBuf,
    },
    /// Empties a file, writes into it or puts a new one in its place. Only a command under `fsgate run` does this.
    Overwrite {
        /// The file.
        #[serde(with = "lossless")]
        path: PathBuf,
    },
    /// Brings kept data back.
    Restore {
        /// Where it was kept.
        #[serde(with = "lossless")]
        from: PathBuf,
        /// Where it goes.
        #[serde(with = "lossless")]
        to: PathBuf,
    },
}

/// The word for a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verb {
    /// A folder is made.
    Make,
    /// An entry moves.
    Move,
    /// An entry is deleted.
    Delete,
    /// An entry is replaced by another, or its content is.
    Overwrite,
    /// Kept data comes back.
    Restore,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&word(self))
    }
}

impl Action {
    /// The word for it.
    pub fn verb(&self) -> Verb {
        match self {
            Self::MakeDir { .. } => Verb::Make,
            Self::Move { .. } => Verb::Move,
            Self::Delete { .. } => Verb::Delete,
            Self::Overwrite { .. } => Verb::Overwrite,
            Self::Restore { .. } => Verb::Restore,
        }
    }

    /// Of the entry that the action takes and the one that it replaces, the one that is destroyed, with its path.
    pub(crate) fn loss<T>(&self, entry: Option<T>, replaced: Option<T>) -> Option<(&Path, T)> {
        match self {
            Self::Delete { path } => Some((path, entry?)),
            _ => self.destination().zip(replaced),
        }
    }

    pub(crate) fn class(&self) -> ActionClass {
        if matches!(self, Self::Delete { .. }) { ActionClass::Delete } else { ActionClass::Write }
    }

    /// The user's path that the action vacates.
    pub(crate) fn source(&self) -> Option<&Path> {
        match self {
            Self::Move { from: path, .. } | Self::Delete { path } => Some(path),
            Self::MakeDir { .. } | Self::Overwrite { .. } | Self::Restore { .. } => None,
        }
    }

    /// The user's path that the action fills.
    pub(crate) fn destination(&self) -> Option<&Path> {
        match self {
            Self::MakeDir { path } | Self::Move { to: path, .. } | Self::Restore { to: path, .. } => Some(path),
            Self::Overwrite { path } => Some(path),
            Self::Delete { .. } => None,
        }
    }

    /// The paths that it names among the user's files: one, or for a move the old and the new.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.source().into_iter().chain(self.destination())
    }
}

/// "move /a to /b", with the names escaped for showing.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (paths, what): (Vec<String>, _) = (self.paths().map(shown).collect(), self.verb());
        write!(f, "{what}{} {}", if what == Verb::Make { " folder" } else { "" }, paths.join(" to "))
    }
}
