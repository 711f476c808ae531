//! The five things that git can say of a file.

use std::fmt;

use serde::Serialize;

/// Whether git could bring a file back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// Git tracks it, but its content is not known to be that of the last commit.
    Modified,
    /// It is in a work tree, and git neither tracks nor ignores it.
    Untracked,
    /// It is in no work tree, or its repository is lost with it or cannot be read.
    None,
    /// Git ignores it, and so has no copy.
    Ignored,
    /// The last commit has exactly these bytes at this path.
    Committed,
}

impl State {
    /// Whether it is unsaved work: modified, untracked, or in no repository.
    pub(crate) fn is_unsaved(self) -> bool {
        matches!(self, Self::Modified | Self::Untracked | Self::None)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
