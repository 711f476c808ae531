//! The tools' contract: their calls, results and manifests.

mod call;
mod manifest;
mod output;
mod parse;

pub use call::{Batch, Call, Change};
pub use output::{Applied, Effect, Output, Summary};
pub(crate) use parse::{MAX_MESSAGE_BYTES, Malformed, oversized};
use serde::{Deserialize, Serialize};

crate::text::display_as_word!(ActionClass, Effect, OperationKind, Risk);

/// The most steps that one batch may have.
pub(crate) const MAX_STEPS: usize = 100_000;

/// How many steps are listed where a batch is shown in short.
pub(crate) const STEPS_SHOWN: usize = 100;

/// A tool that agents can call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    MoveFile,
    DeleteFile,
    ApplyChanges,
}

impl Tool {
    pub(crate) const ALL: [Self; 3] = [Self::MoveFile, Self::DeleteFile, Self::ApplyChanges];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::MoveFile => "move_file",
            Self::DeleteFile => "delete_file",
            Self::ApplyChanges => "apply_changes",
        }
    }
}

/// What a request or a line of the log is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OperationKind {
    /// The tool `move_file`.
    MoveFile,
    /// The tool `delete_file`.
    DeleteFile,
    /// The tool `apply_changes`.
    ApplyChanges,
    /// An undo.
    Undo,
    /// The dropping of kept data.
    Purge,
    /// Only in the log: a person's answer to a request.
    Answer,
}

impl OperationKind {
    /// The class, where the kind alone tells it.
    pub(crate) fn class(self) -> Option<ActionClass> {
        match self {
            Self::MoveFile => Some(ActionClass::Write),
            Self::DeleteFile => Some(ActionClass::Delete),
            _ => None,
        }
    }
}

impl From<Tool> for OperationKind {
    fn from(tool: Tool) -> Self {
        match tool {
            Tool::MoveFile => Self::MoveFile,
            Tool::DeleteFile => Self::DeleteFile,
            Tool::ApplyChanges => Self::ApplyChanges,
        }
    }
}

/// The kind of action that a rule or an approval covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum ActionClass {
    /// Moving something, or making a folder.
    #[serde(rename = "filesystem.write")]
    Write,
    /// Deleting something.
    #[serde(rename = "filesystem.delete")]
    Delete,
}

/// How much a call could cost if it is a mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// Things move, and nothing is lost.
    Medium,
    /// Something is deleted or replaced.
    High,
}
