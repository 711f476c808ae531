//! A request, as every channel shows it.
//!
//! Its JSON goes to approver programs and into the queue, so a new field needs a default for the requests stored before it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::GitCounts;
use crate::{OperationKind, Risk, Summary, Verb};

/// A call that needs a person's answer. Its `Display` is a plain-text preview.
///
/// All its text is fit to show: control, bidi and invisible characters in names are escaped.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// The version of this format.
    pub version: u32,
    /// The same call on the same files has the same id.
    pub id: String,
    /// When the call was first made.
    pub time: Timestamp,
    /// The tool that was called, or an undo or a purge.
    pub tool: OperationKind,
    /// Who asks.
    pub requester: String,
    /// High if unsaved work or a repository is lost, or an ignored file for good, and for a purge.
    pub risk: Risk,
    /// For a command under `fsgate run`: its line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The folder that the command was started in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub working_folder: Option<String>,
    /// Why the policy asks.
    pub why: String,
    /// Whether `fsgate undo` could reverse all of it.
    pub reversible: bool,
    /// The same in a sentence.
    pub undo: String,
    /// What "approve and remember" would allow, where it is on offer.
    pub remember: Option<String>,
    /// Counts and bytes.
    pub summary: Summary,
    /// The deepest folder that holds every path, with its closing slash. Previews give paths from there.
    #[serde(default)]
    pub folder: String,
    /// What git knows of the files that are lost, if any are.
    #[serde(default)]
    pub git: Option<GitCounts>,
    /// The lost files that are unsaved work, inside folders too. A step that is all outside git is only in `losses`.
    #[serde(default)]
    pub unsaved: Excerpt,
    /// The repositories that are lost, with what no remote has.
    #[serde(default)]
    pub repositories: Excerpt,
    /// The lost files that git ignores, other than build output.
    #[serde(default)]
    pub ignored: Excerpt,
    /// The steps that delete or overwrite: first those that lose the most that cannot be brought back.
    pub losses: Excerpt,
    /// What moves, grouped by folder.
    pub moves: Excerpt,
    /// The folders that are made.
    pub new_folders: Excerpt,
    /// Every step, in order.
    pub changes: Vec<Line>,
}

/// The first lines of a list.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// The lines to show.
    pub lines: Vec<Line>,
    /// How many steps or files they leave out.
    pub more: usize,
}

/// One change, or a group of moves.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Line {
    /// What happens.
    pub verb: Verb,
    /// The real path. A folder's ends in `/`.
    pub path: String,
    /// Where it moves to.
    pub to: Option<String>,
    /// Kind, size and age.
    pub detail: String,
    /// Whether it is a move that replaces a file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overwrites: bool,
    /// In the list of every step: the first of the entries that a deleted folder holds, by their paths inside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inside: Option<FolderContents>,
}

/// Some of what a folder holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FolderContents {
    /// Paths inside the folder, sorted. A folder's ends in `/`.
    pub paths: Vec<String>,
    /// How many entries they leave out.
    pub more: u64,
}

impl Line {
    pub(crate) fn new(verb: Verb, path: String, to: Option<String>, detail: String) -> Self {
        Self { verb, path, to, detail, overwrites: false, inside: None }
    }
}

impl Request {
    /// "The command line asks to delete 1 item (2.0 KiB)".
    pub fn title(&self) -> String {
        let place = if self.tool == OperationKind::Purge { " from the trash" } else { "" };
        format!("{} asks to {}{place}", self.requester, self.summary)
    }

    /// What is asked, in one line that names the first file.
    pub(crate) fn gist(&self) -> String {
        let mut lines = [&self.losses, &self.moves, &self.new_folders].into_iter().flat_map(|excerpt| &excerpt.lines);
        match lines.next() {
            Some(line) if self.summary.steps > 1 => format!("{}, such as {}", self.summary, line.path),
            Some(Line { verb, path, to: Some(to), .. }) => format!("{verb} {path} to {to}"),
            Some(line) => format!("{} {}", line.verb, line.path),
            None => self.summary.to_string(),
        }
    }

    /// A copy that is small however long the batch is.
    pub(super) fn without_changes(&mut self) -> Self {
        let changes = std::mem::take(&mut self.changes);
        let copy = self.clone();
        self.changes = changes;
        copy
    }

    /// Whether the excerpts may leave steps out or group them, so that the full list is worth offering.
    pub fn is_abridged(&self) -> bool {
        self.summary.steps > 1 || self.summary.deleted > 1 || self.new_folders.more > 0
    }
}
