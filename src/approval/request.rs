//! A request, as every channel shows it.
//!
//! Its JSON goes to approver programs and into the queue, so a new field needs a default for the requests stored before it.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{OperationKind, Risk, Summary, Verb};

/// In a preview, a detail that would run past this column goes on a line of its own.
const WIDTH: usize = 80;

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
    /// High if anything is deleted or overwritten.
    pub risk: Risk,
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
    /// What is deleted or overwritten: first what an earlier step moved there, then the largest.
    pub losses: Excerpt,
    /// What moves, grouped by folder.
    pub moves: Excerpt,
    /// The folders that are made.
    pub new_folders: Excerpt,
    /// Every step, in order.
    pub changes: Vec<Line>,
}

/// The first lines of a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// The lines to show.
    pub lines: Vec<Line>,
    /// How many steps they leave out.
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
}

impl Request {
    /// "The command line asks to delete 1 item (2.0 KiB)".
    pub fn title(&self) -> String {
        let place = if self.tool == OperationKind::Purge { " from the trash" } else { "" };
        format!("{} asks to {}{place}", self.requester, self.summary)
    }

    /// What is asked, in one line that names the first file.
    pub(super) fn gist(&self) -> String {
        let mut lines = [&self.losses, &self.moves, &self.new_folders].into_iter().flat_map(|excerpt| &excerpt.lines);
        match lines.next() {
            Some(line) if self.summary.steps > 1 => format!("{}, such as {}", self.summary, line.path),
            Some(line) => format!("{} {}", line.verb, line.path),
            None => self.summary.to_string(),
        }
    }

    /// The tool, the risk and the reason to ask, on two lines.
    pub fn footnote(&self) -> String {
        format!("Tool: {}. Risk: {}.\nAsking because {}.", self.tool, self.risk, self.why)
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
        self.summary.steps > 1 || self.new_folders.more > 0
    }
}

impl Line {
    fn paths(&self) -> String {
        let to = self.to.as_ref().map_or(String::new(), |to| format!("\n{:>9}  {to}", "to"));
        format!("{:>9}  {}{to}", self.verb, self.path)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  ({})", self.paths(), self.detail)
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in &self.lines {
            if line.to_string().lines().last().is_some_and(|last| last.chars().count() > WIDTH) {
                writeln!(f, "{}\n{:>9}  ({})", line.paths(), "", line.detail)?;
            } else {
                writeln!(f, "{line}")?;
            }
        }
        if self.more > 0 { writeln!(f, "{:>9}  and {} more", "", self.more) } else { Ok(()) }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n\n{}{}{}", self.title(), self.losses, self.moves, self.new_folders)?;
        write!(f, "{}\n{}", self.undo, self.footnote())
    }
}
