//! The tools' contract: their calls, results and manifests.

mod action;
mod call;
mod manifest;
mod output;
mod parse;
mod step;

pub use action::{Action, Verb};
pub use call::{Batch, Call, Change};
pub(crate) use manifest::{Manifest, Retention};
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
    RestoreFile,
}

impl Tool {
    pub(crate) const ALL: [Self; 4] = [Self::MoveFile, Self::DeleteFile, Self::ApplyChanges, Self::RestoreFile];

    /// Whether it is of any use under a policy that keeps deleted data so.
    pub(crate) fn is_useful(self, retention: Option<Retention>) -> bool {
        self != Self::RestoreFile || retention.is_some()
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::MoveFile => "move_file",
            Self::DeleteFile => "delete_file",
            Self::ApplyChanges => "apply_changes",
            Self::RestoreFile => "restore_file",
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
    /// The tool `restore_file`.
    RestoreFile,
    /// A command under `fsgate run`, or a burst of an agent's own edits there.
    Run,
    /// A restore by a person.
    Restore,
    /// An undo.
    Undo,
    /// The dropping of kept data.
    Purge,
    /// Only in the log: kept data was dropped because its time ran out, or to make room.
    Expire,
    /// Only in the log: a person's answer to a request.
    Answer,
}

impl OperationKind {
    pub(crate) fn drops_kept_data(self) -> bool {
        matches!(self, Self::Purge | Self::Expire)
    }

    /// The class, where the kind alone tells it.
    pub(crate) fn class(self) -> Option<ActionClass> {
        match self {
            Self::MoveFile | Self::RestoreFile => Some(ActionClass::Write),
            Self::DeleteFile | Self::Expire => Some(ActionClass::Delete),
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
            Tool::RestoreFile => Self::RestoreFile,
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
