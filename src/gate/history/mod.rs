//! The log as the interfaces and embedders read it.

mod call;
mod wording;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub use call::LoggedCall;
pub use wording::LeadingStep;

use super::{Gate, Role, Start, change, kept_data::KeptData};
use crate::{
    audit::{Bookmark, LogReader, LoggedStep},
    error::{OrCannot, Result},
    path::{View, parent},
    text::folded,
    time,
};

/// A call has no journal for a moment at its start and its end, and a single move or delete never has one.
const WITHOUT_JOURNAL: Duration = Duration::from_secs(2);

/// The calls in the log, newest first. Reading the latest costs the same however long the log is.
pub struct History {
    reader: LogReader,
    /// Set by [`History::oldest_first`]: the calls that are left, the next one last.
    ahead: Option<Vec<Bookmark>>,
    path: Option<PathBuf>,
    /// Folded.
    word: Option<String>,
    age: Option<Duration>,
    shows_program_state: bool,
}

/// Whether a call can be undone, as far as the log and the kept data tell. The undo itself checks the files.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reversibility {
    /// The call changed nothing.
    NothingToUndo,
    /// All that it deleted or replaced is kept.
    Reversible,
    /// The undo with this id has reversed it.
    Undone(String),
    /// Undos have reversed some of its steps, and this is the id of the latest. Another undo takes up the rest.
    PartlyUndone(String),
    /// Something that it deleted or replaced is gone for good.
    Permanent,
}

impl Gate {
    /// Opens the log, which all gates with this state folder share.
    pub fn history(&self) -> Result<History> {
        Ok(History {
            reader: self.log.reader()?,
            ahead: None,
            path: None,
            word: None,
            age: None,
            shows_program_state: true,
        })
    }

    /// The call with this id, if the log has it.
    pub fn logged_call(&self, id: &str) -> Result<Option<LoggedCall>> {
        Ok(self.log.reader()?.find(id)?.map(|entry| LoggedCall { entry, touching: Vec::new() }))
    }

    /// The calls of the run with this id, newest first. Empty if the log has no such run.
    pub fn logged_run(&self, id: &str) -> Result<Vec<LoggedCall>> {
        Ok(self.entries_of_run(id)?.into_iter().map(|entry| LoggedCall { entry, touching: Vec::new() }).collect())
    }

    /// Whether a call can be undone.
    pub fn reversibility(&self, LoggedCall { entry, .. }: &LoggedCall) -> Result<Reversibility> {
        let (call, kept) = (&entry.record, || KeptData::of(self, std::slice::from_ref(&entry.record)));
        Ok(match &entry.undone {
            _ if !call.has_acted() => Reversibility::NothingToUndo,
            Some(undone) if undone.is_whole => Reversibility::Undone(undone.by.clone()),
            Some(undone) => Reversibility::PartlyUndone(undone.by.clone()),
            None if kept()?.has_all_of(call) => Reversibility::Reversible,
            None => Reversibility::Permanent,
        })
    }

    /// Whether a call without an outcome is still at work, and was not interrupted.
    pub fn is_under_way(&self, call: &LoggedCall) -> bool {
        call.entry.record.has_unknown_end()
            && (time::since(call.time()) < WITHOUT_JOURNAL || change::is_under_way(&self.state, call.id()))
    }

    /// The project that a real path belongs to: its git work tree, or else its root, or else its folder.
    pub fn project_of(&self, path: &Path) -> PathBuf {
        let (folder, rules) = (parent(path), self.rules.current().ok());
        let work_tree = Start::new(Some(folder.into()), self.rules.config().home.as_deref()).project(Role::Command);
        let roots = rules.iter().flat_map(|rules| &rules.bounds.roots).map(|root| &root.real);
        let root = roots.filter(|root| path.starts_with(root)).max_by_key(|root| root.as_os_str().len());
        work_tree.or(root.cloned()).unwrap_or_else(|| folder.into())
    }

    /// A number that changes whenever the log does. No file is read for it.
    pub fn history_revision(&self) -> u64 {
        self.log.revision()
    }
}

impl History {
    /// Leaves only the calls that named this path or one below it, or that moved or deleted a folder above it.
    ///
    /// The path need not exist. If it is relative, it starts at the current directory.
    pub fn touching(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let absolute = std::path::absolute(&path).or_cannot("reach", path.as_ref())?;
        let real = View::new().resolve(&absolute, &[])?.real;
        self.reader.narrow_to(&real);
        Ok(Self { path: Some(real), ..self })
    }

    /// Leaves only the calls that have this text, in any letter case: in a path, or in their command, requester or ids.
    #[must_use]
    pub fn containing(self, word: &str) -> Self {
        Self { word: Some(folded(word).into_owned()), ..self }
    }

    /// Leaves only the calls that are at most this old.
    #[must_use]
    pub fn since(self, age: Duration) -> Self {
        Self { age: Some(age), ..self }
    }

    /// Leaves out the entries for which [`LoggedCall::is_program_state`] holds.
    #[must_use]
    pub fn without_program_state(self) -> Self {
        Self { shows_program_state: false, ..self }
    }

    /// Turns the order round, for the latest `count` calls. It counts those that the methods before it have left.
    pub fn oldest_first(mut self, count: usize) -> Result<Self> {
        let bookmarks = std::iter::from_fn(|| self.previous_bookmark().transpose()).take(count);
        Ok(Self { ahead: Some(bookmarks.collect::<Result<_>>()?), ..self })
    }

    fn previous_bookmark(&mut self) -> Result<Option<Bookmark>> {
        if self.path.is_none() && self.word.is_none() && self.age.is_none() && self.shows_program_state {
            return self.reader.previous_bookmark();
        }
        Ok(self.previous()?.map(|(bookmark, _)| bookmark))
    }

    fn previous(&mut self) -> Result<Option<(Bookmark, LoggedCall)>> {
        while let Some(bookmark) = self.reader.previous_bookmark()? {
            let Some(call) = self.load(bookmark.clone())? else { continue };
            if !call.entry.is_damaged && self.age.is_some_and(|age| time::since(call.time()) > age) {
                break;
            }
            let is_hidden = !self.shows_program_state && call.is_program_state();
            let needs_no_step = self.path.is_none() && self.word.as_ref().is_none_or(|word| call.is_known_by(word));
            if (needs_no_step || !call.touching.is_empty()) && !is_hidden {
                return Ok(Some((bookmark, call)));
            }
        }
        Ok(None)
    }

    fn load(&mut self, bookmark: Bookmark) -> Result<Option<LoggedCall>> {
        let Some(entry) = self.reader.load(bookmark)? else { return Ok(None) };
        let steps = &entry.record.changes;
        let is_wanted = |step: &LoggedStep| {
            let mut paths = step.action.paths().chain(step.origins.iter().map(|origin| &*origin.path));
            self.path.as_ref().is_none_or(|path| step.touches(path))
                && self.word.as_ref().is_none_or(|word| paths.any(|path| folded(path).contains(word)))
        };
        let searched = if self.path.is_some() || self.word.is_some() { steps.len() } else { 0 };
        let touching = (0..searched).filter(|&step| is_wanted(&steps[step])).collect();
        Ok(Some(LoggedCall { touching, entry }))
    }

    /// Names the damaged lines that were met so far, if there were any. Their calls are missing, or may be wrong.
    pub fn damage(&self) -> Option<String> {
        self.reader.damage()
    }
}

impl Iterator for History {
    type Item = Result<LoggedCall>;

    fn next(&mut self) -> Option<Self::Item> {
        while let Some(ahead) = &mut self.ahead {
            let bookmark = ahead.pop()?;
            if let Some(call) = self.load(bookmark).transpose() {
                return Some(call);
            }
        }
        self.previous().map(|found| found.map(|(_, call)| call)).transpose()
    }
}
