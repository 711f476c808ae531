//! The log's lines, as they are stored. A change here is a change to a released format.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    error::Code,
    plan::{self, Action, Step},
    sys::{Kind, Snapshot, Stat},
    text::{StoredPath, lossless},
    tool::{ActionClass, OperationKind, Risk},
    trash::TrashItem,
};

pub(super) const VERSION: u32 = 1;

/// One call. A call that acts is written without an outcome, which follows in an [`OutcomeLine`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) version: u32,
    pub(crate) id: String,
    pub(crate) time: Timestamp,
    /// Null if a malformed call named none.
    pub(crate) tool: Option<OperationKind>,
    pub(crate) requester: String,
    /// The id of the run that it was part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<String>,
    /// For a command: its line, and the folder that it started in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) command: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<StoredPath>,
    pub(crate) action_class: Option<ActionClass>,
    pub(crate) risk: Option<Risk>,
    pub(crate) decided_by: Decider,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) channel: Option<Channel>,
    /// The line of the policy's rule that gave the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<usize>,
    /// The id of the approval request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<Outcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) dry_run: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) undoes: Vec<String>,
    /// The calls of which an undo reversed only some parts. They are not in `undoes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) undoes_in_part: Vec<PartialUndo>,
    /// How many steps the call had, where `changes` may not list them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) step_count: Option<usize>,
    /// Until when what the call deleted or replaced is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kept_until: Option<Timestamp>,
    /// When the outcome of a call that acted was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ended: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) folder_times: Vec<FolderTime>,
    /// All the steps of a call that acted, and the first few of any other.
    pub(crate) changes: Vec<LoggedStep>,
}

/// What one undo reversed of a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PartialUndo {
    pub(crate) call: String,
    /// Part `2n` is what step `n` put in place, and part `2n + 1` is what it deleted or replaced.
    pub(crate) parts: Vec<usize>,
    /// How many parts the call has.
    pub(crate) of: usize,
}

#[derive(Serialize)]
pub(super) struct OutcomeLine<'a> {
    pub(super) version: u32,
    pub(super) id: &'a str,
    pub(super) outcome: Outcome,
    pub(super) ended: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) message: Option<&'a str>,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It succeeded.
    Ok,
    /// Its process died, or is still at work.
    Interrupted,
    /// It is no call, but a person's yes.
    Approved,
    /// It failed, or it is a person's no.
    #[serde(untagged)]
    Failed(Code),
}

/// Who decided on a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decider {
    /// fsgate's own checks refused it.
    #[default]
    Gate,
    /// A rule.
    Policy,
    /// A person.
    Person,
    /// The approver program.
    Approver,
    /// Its request went unanswered.
    Nobody,
}

/// The way by which an answer came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Channel {
    /// The approver program.
    Program,
    /// An MCP host's form.
    Host,
    /// The prompt of the command that made the call.
    Terminal,
    /// `fsgate review`.
    Review,
    /// The review page.
    Web,
    /// An earlier "approve and remember".
    Remembered,
    /// A program that embeds the gate.
    Library,
}

/// An action, and what was found where it acted. The fields are those of a [`Step`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LoggedStep {
    #[serde(flatten)]
    pub(crate) action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) entry: Option<Entry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) holds: Option<Contents>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) replaces: Option<Entry>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) idle: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) origins: Vec<Origin>,
    /// The store that its loss went to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kept_in: Option<StoredPath>,
    /// Its loss was not kept.
    #[serde(default, rename = "permanent", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_permanent: bool,
    /// For a command's step: its number in the run, which names its item in place of its position, and when it was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) number: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) time: Option<Timestamp>,
    /// It changed an agent's own state, or the user's keys, which no undo puts back.
    #[serde(default, rename = "program_state", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_program_state: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    kind: Kind,
    inode: u64,
    born: i64,
    size: u64,
    modified: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) device: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contents {
    #[serde(deserialize_with = "crate::stored::entry_count")]
    pub(crate) entries: u64,
    pub(crate) bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    #[serde(with = "lossless")]
    pub(crate) path: PathBuf,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_inside: bool,
}

/// A folder that gained or lost an entry, and its modification time before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FolderTime {
    #[serde(with = "lossless")]
    pub(crate) path: PathBuf,
    pub(crate) modified: i64,
}

impl From<&Step> for LoggedStep {
    fn from(step: &Step) -> Self {
        let origin = |origin: &plan::Origin| Origin { path: origin.path.clone(), is_inside: origin.is_inside };
        Self {
            action: step.action.clone(),
            entry: step.entry.map(Into::into),
            holds: step.holds.map(|plan::Contents { entries, bytes }| Contents { entries, bytes }),
            replaces: step.replaces.map(Into::into),
            idle: step.idle,
            origins: step.origins.iter().map(origin).collect(),
            kept_in: step.store().map(|store| StoredPath(store.to_path_buf())),
            is_permanent: step.loses_for_good(),
            number: None,
            time: None,
            is_program_state: false,
        }
    }
}

impl From<&TrashItem> for LoggedStep {
    fn from(item: &TrashItem) -> Self {
        let origins = item.is_described().then(|| Origin { path: item.path.clone(), is_inside: false });
        Self {
            action: Action::Delete { path: item.data.clone() },
            entry: Some(Entry {
                kind: item.kind,
                inode: 0,
                born: 0,
                size: if item.entries > 1 { 0 } else { item.bytes },
                modified: 0,
                device: None,
            }),
            holds: (item.entries > 1).then(|| Contents { entries: item.entries - 1, bytes: item.bytes }),
            replaces: None,
            idle: false,
            origins: origins.into_iter().collect(),
            kept_in: None,
            is_permanent: true,
            number: None,
            time: None,
            is_program_state: false,
        }
    }
}

impl LoggedStep {
    /// The number in its item's name, if it stands at this position among its call's steps.
    pub(crate) fn item_number(&self, position: usize) -> usize {
        self.number.map_or(position, |number| number as usize)
    }

    /// The entry that the step destroyed, and its path.
    pub(crate) fn loss(&self) -> Option<(&Path, Snapshot)> {
        self.action.loss(self.entry, self.replaces).map(|(path, entry)| (path, entry.into()))
    }

    /// Whether the step names the path or something below it, or takes or brings a folder above it.
    pub(crate) fn touches(&self, path: &Path) -> bool {
        let is_folder = self.entry.is_some_and(|entry| entry.kind == Kind::Directory);
        let mut named = self.action.paths().chain(self.origins.iter().map(|origin| &*origin.path));
        named.any(|named| named.starts_with(path) || (is_folder && path.starts_with(named)))
    }
}

impl From<Stat> for Entry {
    fn from(stat: Stat) -> Self {
        let Snapshot { kind, inode, born, size, modified } = *stat;
        Self { kind, inode, born, size, modified, device: Some(stat.device) }
    }
}

impl From<Entry> for Snapshot {
    fn from(Entry { kind, inode, born, size, modified, .. }: Entry) -> Self {
        Self { kind, inode, born, size, modified }
    }
}
