//! The one error type, whose codes are part of the tools' contract.

use std::{fmt, io, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    hint::Hint,
    obstacle::{Obstacle, ObstacleKind},
    text::shown,
};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// The path names nothing.
    NotFound,
    /// `move_file` was given something other than a regular file.
    NotAFile,
    /// The folder holds entries.
    NotEmpty,
    /// Any other failure of the file system.
    FsError,
    /// The path is protected, or outside the roots.
    Forbidden,
    /// A rule or a person said no, or the call was cancelled.
    Denied,
    /// Nobody has answered yet. Repeat the call once somebody has.
    ApprovalPending,
    /// The files changed since they were judged, or something would be overwritten.
    Conflict,
    /// The call is malformed, or past a limit.
    InvalidParams,
    /// The policy cannot be used.
    ConfigError,
}

impl Code {
    /// The code as it is spelled in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotFound => "not-found",
            Self::NotAFile => "not-a-file",
            Self::NotEmpty => "not-empty",
            Self::FsError => "fs-error",
            Self::Forbidden => "forbidden",
            Self::Denied => "denied",
            Self::ApprovalPending => "approval-pending",
            Self::Conflict => "conflict",
            Self::InvalidParams => "invalid-params",
            Self::ConfigError => "config-error",
        }
    }

    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error {
            code: self,
            message: message.into(),
            hint: None,
            id: None,
            step: None,
            obstacles: None,
            cause: Cause::Other,
        }
    }
}

crate::text::display_as_word!(Code);

/// Why a call failed. Nothing has changed, unless the message says what has.
///
/// File names in the message and the hint have control and invisible characters escaped.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// The kind of failure.
    pub code: Code,
    /// The path and the cause.
    pub message: String,
    /// The next step to take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<Hint>,
    /// The request that waits for an answer, for [`Code::ApprovalPending`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The step of a batch that failed, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) obstacles: Option<Arc<Vec<Obstacle>>>,
    #[serde(skip)]
    pub(crate) cause: Cause,
}

/// The cause of an error, where code has to tell it without reading the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Every system's error numbers fit, and an [`Error`] is returned by value everywhere, so its size counts.
    Os(u16),
    Cancelled,
    Obstacle(ObstacleKind),
    Other,
}

impl Error {
    /// "cannot `verb` `path`: the operating system's reason".
    pub(crate) fn fs(verb: &str, path: &Path, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        let error = Code::FsError.error(format!("cannot {verb} {}: {cause}", shown(path)));
        Self {
            cause: cause.raw_os_error().and_then(|number| number.try_into().ok()).map_or(Cause::Other, Cause::Os),
            ..error
        }
    }

    /// The operating system's error, if a system call failed.
    pub fn os_error(&self) -> Option<io::Error> {
        if let Cause::Os(number) = self.cause { Some(io::Error::from_raw_os_error(number.into())) } else { None }
    }

    /// All that stopped an undo. The message names only the first few.
    pub fn obstacles(&self) -> &[Obstacle] {
        self.obstacles.as_deref().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn changed(path: &Path) -> Self {
        Code::Conflict
            .error(format!("{} changed after the call was judged", shown(path)))
            .hint("Look at the files again, and repeat the call if it is still right.")
    }

    pub(crate) fn cancelled() -> Self {
        Self { cause: Cause::Cancelled, ..Code::Denied.error("the call was cancelled") }
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        self.with(Hint::Text(hint.into()))
    }

    pub(crate) fn with(self, hint: Hint) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub(crate) fn at_step(self, step: usize) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Adds a clause to the message.
    pub(crate) fn and(self, more: impl fmt::Display) -> Self {
        Self { message: format!("{}; {more}", self.message), ..self }
    }

    /// The error as the tools report it: `{"error": {"code", "message", "hint"}}`.
    pub fn to_json(&self) -> String {
        format!(r#"{{"error":{}}}"#, crate::text::json(self))
    }
}

/// Turns a failed system call into an [`Error`] that names the path.
pub(crate) trait OrCannot<T> {
    fn or_cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> OrCannot<T> for Result<T, E> {
    fn or_cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::fs(verb, path, cause))
    }
}
