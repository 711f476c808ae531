//! The next step after a failure. Where that depends on the interface, the hint holds facts and not words.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Serialize, Serializer};

use crate::{
    Change,
    text::{json, printable, sendable},
};

/// The next step after an [`Error`](crate::Error). Its `Display` words it for an agent that has all the tools.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint {
    /// Advice that is the same for everybody.
    Text(String),
    /// Somebody has to answer the request. If it is for a batch, this is the id that resumes it.
    Review(Option<String>),
    /// A rule or a person said no, so the files are to stay as they are.
    LeaveFiles,
    /// Only a batch deletes this folder with all it holds.
    DeleteRecursively(PathBuf),
    /// Only a batch moves this entry, from the first path to the second.
    MoveInBatch(Box<[PathBuf; 2]>),
    /// This move, from the first path to the second, needs its folder made first.
    MakeFolderAndMove(Box<[PathBuf; 2]>),
    /// The moves of a batch need these folders made first.
    MakeFolders(Vec<PathBuf>),
    /// Wildcards do not expand in a path, so it takes a glob, or each file has to be named.
    NameEachFile,
    /// The path to restore to is taken.
    RestoreElsewhere,
}

impl Hint {
    /// The steps that the hint proposes for a batch. Most hints propose none.
    pub fn changes(&self) -> Vec<Change> {
        let make = |path: &Path| Change::MakeDir { path: path.into() };
        let relocate = |[from, to]: &[PathBuf; 2]| Change::Move { from: from.into(), to: to.into(), overwrite: false };
        match self {
            Self::DeleteRecursively(path) => vec![Change::Delete { path: path.into(), recursive: true }],
            Self::MoveInBatch(paths) => vec![relocate(paths)],
            Self::MakeFolderAndMove(paths) => {
                paths[1].parent().map(make).into_iter().chain([relocate(paths)]).collect()
            }
            Self::MakeFolders(folders) => folders.iter().map(|folder| make(folder)).collect(),
            Self::Text(_) | Self::Review(_) | Self::LeaveFiles | Self::NameEachFile | Self::RestoreElsewhere => {
                Vec::new()
            }
        }
    }

    /// The same steps, as `apply_changes` takes them.
    pub(crate) fn changes_as_json(&self) -> String {
        // JSON leaves bidi and invisible characters raw, and stays valid when they are escaped.
        let quoted = |path: &PathBuf| printable(&json(&sendable(path)));
        let step = |change: &Change| match change {
            Change::MakeDir { path } => format!(r#"{{"op":"make_dir","path":{}}}"#, quoted(path)),
            Change::Move { from, to, .. } => format!(r#"{{"op":"move","from":{},"to":{}}}"#, quoted(from), quoted(to)),
            Change::Delete { path, .. } => format!(r#"{{"op":"delete","path":{},"recursive":true}}"#, quoted(path)),
            _ => unreachable!("a hint proposes only plain steps"),
        };
        format!("[{}]", self.changes().iter().map(step).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const REVIEW: &str = "Ask the user to run `fsgate review` in a terminal of their own. Once they have answered";
        let steps = self.changes_as_json();
        let call = format!(r#"call apply_changes with {{"changes":{steps}}}"#);
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Review(None) => write!(f, "{REVIEW}, repeat this call."),
            Self::Review(Some(id)) => write!(f, r#"{REVIEW}, call apply_changes with {{"resume": "{id}"}}."#),
            Self::LeaveFiles => f.write_str("Leave these files as they are, and tell the user if the task needs this."),
            Self::DeleteRecursively(_) => write!(f, "If all it holds is meant to go, {call}"),
            Self::MoveInBatch(..) => write!(f, "To move it anyway, {call}"),
            Self::MakeFolderAndMove(..) => write!(f, "If it is meant to be made, {call}"),
            // The batch is not repeated, since it can be long, and a part of it would pass for the whole.
            Self::MakeFolders(_) => write!(
                f,
                "If the folders are meant to be made, send all your steps again, and add each of these before the \
                 first step that needs it: {steps}"
            ),
            Self::RestoreElsewhere => f.write_str("Give a free path as `to`. restore_file never overwrites."),
            Self::NameEachFile => {
                f.write_str("Wildcards do not expand in a path. Give apply_changes a step with the pattern as `glob`.")
            }
        }
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
