//! What is stored so that a reviewer can carry a call out. A change here is a change to a released format.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    approval::QueueFile,
    gate::{
        Gate, GateBuilder, Operation, Role, Start,
        rules::{Config, EnclosingRun},
    },
    text::StoredPath,
    tool::{Applied, Batch, Call, Output, Summary},
};

/// A request's call, and how the gate that received it was set up.
#[derive(Serialize, Deserialize)]
pub(super) struct CallFile {
    pub(super) call: StoredCall,
    pub(super) requester: String,
    /// A hash of the call as it was spelled, by which a repeat is known.
    pub(super) spelling: String,
    pub(super) setup: Setup,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "tool", rename_all = "snake_case")]
pub(super) enum StoredCall {
    MoveFile { from: StoredPath, to: StoredPath },
    DeleteFile { path: StoredPath },
    RestoreFile { path: StoredPath, to: Option<StoredPath> },
    // The request has its steps.
    ApplyChanges,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    roots: Vec<StoredPath>,
    started_in: Option<StoredPath>,
    #[serde(with = "StoredRole")]
    role: Role,
    temporary: Option<StoredPath>,
    policy: Option<StoredPath>,
    had_policy: bool,
    home: Option<StoredPath>,
    base: Option<StoredPath>,
    protected: Vec<StoredPath>,
    run: Option<String>,
    project_of_run: Option<StoredPath>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Role", rename_all = "snake_case")]
enum StoredRole {
    Command,
    Server,
    Run,
}

/// What came of a call that a reviewer had carried out.
#[derive(Serialize, Deserialize)]
pub(super) struct ResultFile {
    /// The id in the log.
    pub(super) call: String,
    pub(super) requester: String,
    pub(super) expires: Timestamp,
    pub(super) output: StoredOutput,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoredOutput {
    Moved { from: StoredPath, to: StoredPath },
    Deleted { path: StoredPath },
    Restored { path: StoredPath },
    Applied { id: String, summary: Summary, kept_until: Option<Timestamp>, note: Option<String> },
}

impl QueueFile for CallFile {
    const NAME: &str = "call.json";
}

impl QueueFile for ResultFile {
    const NAME: &str = "result.json";
}

impl StoredCall {
    /// `None` for what is no tool call.
    pub(super) fn of(operation: &Operation<'_>) -> Option<Self> {
        let stored = |path: &std::path::Path| StoredPath(path.into());
        Some(match operation {
            Operation::Move { from, to } => Self::MoveFile { from: stored(from), to: stored(to) },
            Operation::Delete { path } => Self::DeleteFile { path: stored(path) },
            Operation::Batch { .. } => Self::ApplyChanges,
            Operation::Restore(restore) if restore.is_tool() => Self::RestoreFile {
                path: stored(restore.what.paths.first()?),
                to: restore.what.to.as_deref().map(stored),
            },
            _ => return None,
        })
    }

    pub(super) fn into_call(self, request: &str) -> Call {
        match self {
            Self::MoveFile { from, to } => Call::MoveFile { from: from.0, to: to.0 },
            Self::DeleteFile { path } => Call::DeleteFile { path: path.0 },
            Self::RestoreFile { path, to } => Call::RestoreFile { path: path.0, to: to.map(|to| to.0) },
            Self::ApplyChanges => Call::ApplyChanges { batch: Batch::Resume(request.into()), dry_run: false },
        }
    }
}

impl Setup {
    pub(super) fn of(gate: &Gate, had_policy: bool) -> Self {
        // Every field is named, so that a new one cannot be forgotten here.
        let Config { roots, start, role, run, temporary, policy, home, base, own } = gate.rules.config();
        let stored = |path: &PathBuf| StoredPath(path.clone());
        Self {
            roots: roots.iter().map(stored).collect(),
            started_in: match start {
                Start::NoProject(path) | Start::Folder { path, .. } => Some(stored(path)),
                Start::Unknown => None,
            },
            role: *role,
            temporary: temporary.as_ref().map(stored),
            policy: policy.as_ref().map(|policy| stored(&policy.path)),
            had_policy,
            home: home.as_ref().map(stored),
            base: base.as_ref().map(stored),
            protected: own.iter().map(stored).collect(),
            run: run.as_ref().map(|run| run.id.clone()),
            project_of_run: run.as_ref().and_then(|run| run.project.clone()),
        }
    }

    pub(super) fn apply_to(self, builder: GateBuilder) -> GateBuilder {
        let path = |StoredPath(path)| path;
        let home = self.home.map(path);
        let start = Start::new(self.started_in.map(path), home.as_deref());
        let run = self.run.map(|id| EnclosingRun { id, project: self.project_of_run });
        let builder = builder.started_in(start, self.temporary.map(path)).role(self.role).inside_run(run);
        let builder = self.roots.into_iter().map(path).fold(builder, GateBuilder::root);
        let builder = self.protected.into_iter().map(path).fold(builder, GateBuilder::protect);
        let builder = self.base.into_iter().map(path).fold(builder, GateBuilder::base);
        let with_policy = if self.had_policy { GateBuilder::policy } else { GateBuilder::optional_policy };
        self.policy.into_iter().map(path).fold(home.into_iter().fold(builder, GateBuilder::home), with_policy)
    }
}

impl From<Output> for StoredOutput {
    fn from(output: Output) -> Self {
        match output {
            Output::Moved { from, to } => Self::Moved { from: StoredPath(from), to: StoredPath(to) },
            Output::Deleted { path } => Self::Deleted { path: StoredPath(path) },
            Output::Restored { path } => Self::Restored { path: StoredPath(path) },
            Output::Applied(Applied { id, summary, kept_until, note, .. }) => {
                Self::Applied { id, summary, kept_until, note }
            }
        }
    }
}

impl From<StoredOutput> for Output {
    fn from(output: StoredOutput) -> Self {
        match output {
            StoredOutput::Moved { from, to } => Self::Moved { from: from.0, to: to.0 },
            StoredOutput::Deleted { path } => Self::Deleted { path: path.0 },
            StoredOutput::Restored { path } => Self::Restored { path: path.0 },
            StoredOutput::Applied { id, summary, kept_until, note } => Self::Applied(Applied {
                id,
                applied: true,
                summary,
                kept_until,
                note,
                verdict: None,
                changes: None,
                git: None,
                actions: Vec::new(),
                skipped: Vec::new(),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_written_as_version_1_wrote_it() {
        let json = concat!(
            r#"{"call":{"tool":"move_file","from":"a","to":[255]},"requester":"A program","spelling":"00","setup":{"#,
            r#""roots":["/r"],"started_in":"/r","role":"server","temporary":"/tmp","policy":"/p","had_policy":true,"#,
            r#""home":"/h","base":null,"protected":["/s"],"run":null,"project_of_run":null}}"#
        );
        assert_eq!(serde_json::to_string(&serde_json::from_str::<CallFile>(json).unwrap()).unwrap(), json);
    }
}
