//! What fsgate adds to a host's settings, whatever their syntax.

use std::path::PathBuf;

use serde_json::Value;

pub(super) struct Settings {
    pub(super) path: PathBuf,
    pub(super) edits: Vec<Edit>,
}

/// Each has the keys that lead to its place.
#[derive(Clone)]
pub(super) enum Edit {
    /// A table that is fsgate's own. What the user has added to it stays until the whole is removed.
    Table(Vec<String>, Value),
    /// An item of a list that others use too.
    Item(Vec<String>, Value),
    /// A value that the file must have. It is added if it is missing, and never removed.
    Required(Vec<String>, Value),
    /// Items of a list that an earlier version asked for. They are taken out if all are there.
    Outdated(Vec<String>, Value),
    /// Gives the entry another last key.
    Rename(Vec<String>, String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Add,
    Remove,
}

impl Edit {
    /// The keys of the tables on the way, and the last key.
    pub(super) fn place(&self) -> (&[String], &str) {
        let (Self::Table(keys, _)
        | Self::Item(keys, _)
        | Self::Required(keys, _)
        | Self::Outdated(keys, _)
        | Self::Rename(keys, _)) = self;
        let (last, way) = keys.split_last().expect("an edit has a key");
        (way, last)
    }
}

pub(super) fn keys(dotted: &str) -> Vec<String> {
    dotted.split('.').map(Into::into).collect()
}

/// Whether a hook's entry starts `fsgate hook`, from wherever fsgate was installed then.
pub(super) fn is_own_hook(entry: &Value, own_command: &str) -> bool {
    let Some(command) = entry["command"].as_str() else { return false };
    let is_fsgate = |program: &str| program.rsplit('/').next() == Some("fsgate");
    command == own_command
        || matches!(shlex::split(command).as_deref(), Some([program, verb, _]) if is_fsgate(program) && verb == "hook")
}
