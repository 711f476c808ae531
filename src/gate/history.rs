//! The log as the interfaces and embedders read it.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use serde::Serialize;

use super::{Gate, kept_data::KeptData};
use crate::{
    audit::{Bookmark, Channel, Decider, LogEntry, LogReader, LoggedStep, Outcome, Record},
    error::{OrCannot, Result},
    path::View,
    plan::{Action, Verb},
    text::{json, printable, shown, word},
    time,
    tool::{OperationKind, STEPS_SHOWN},
};

/// The calls in the log, newest first. Reading the latest costs the same however long the log is.
pub struct History {
    reader: LogReader,
    /// Set by [`History::oldest_first`]: the calls that are left, the next one last.
    ahead: Option<Vec<Bookmark>>,
    path: Option<PathBuf>,
    age: Option<Duration>,
}

/// A call in the log, or an answer that no call has used. Its `Display` is a line on the step that matters most.
#[derive(Clone, Debug)]
pub struct LoggedCall {
    entry: LogEntry,
    touching: Vec<usize>,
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
        Ok(History { reader: self.log.reader()?, ahead: None, path: None, age: None })
    }

    /// The call with this id, if the log has it.
    pub fn logged_call(&self, id: &str) -> Result<Option<LoggedCall>> {
        Ok(self.log.reader()?.find(id)?.map(|entry| LoggedCall { entry, touching: Vec::new() }))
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

    /// Leaves only the calls that are at most this old.
    #[must_use]
    pub fn since(self, age: Duration) -> Self {
        Self { age: Some(age), ..self }
    }

    /// Turns the order round, for the latest `count` calls. It counts those that the methods before it have left.
    pub fn oldest_first(mut self, count: usize) -> Result<Self> {
        let bookmarks = std::iter::from_fn(|| self.previous_bookmark().transpose()).take(count);
        Ok(Self { ahead: Some(bookmarks.collect::<Result<_>>()?), ..self })
    }

    fn previous_bookmark(&mut self) -> Result<Option<Bookmark>> {
        if self.path.is_none() && self.age.is_none() {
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
            if self.path.is_none() || !call.touching.is_empty() {
                return Ok(Some((bookmark, call)));
            }
        }
        Ok(None)
    }

    fn load(&mut self, bookmark: Bookmark) -> Result<Option<LoggedCall>> {
        let Some(entry) = self.reader.load(bookmark)? else { return Ok(None) };
        let steps = &entry.record.changes;
        let touching = self.path.iter().flat_map(|path| (0..steps.len()).filter(|&step| steps[step].touches(path)));
        Ok(Some(LoggedCall { touching: touching.collect(), entry }))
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

impl LoggedCall {
    /// The id by which it can be undone.
    pub fn id(&self) -> &str {
        &self.entry.record.id
    }

    /// When it was decided.
    pub fn time(&self) -> Timestamp {
        self.entry.record.time
    }

    /// `None` if the call was too malformed to tell.
    pub fn kind(&self) -> Option<OperationKind> {
        self.entry.record.tool
    }

    /// Who made it.
    pub fn requester(&self) -> &str {
        &self.entry.record.requester
    }

    /// Who decided on it, and by which channel their answer came.
    pub fn decided_by(&self) -> (Decider, Option<Channel>) {
        (self.entry.record.decided_by, self.entry.record.channel)
    }

    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.entry.record.outcome.unwrap_or(Outcome::Interrupted)
    }

    /// Why it failed, or what else there is to know of its end. It is fit to show.
    pub fn message(&self) -> Option<String> {
        self.entry.record.message.as_deref().map(printable)
    }

    /// Whether it was only a dry run.
    pub fn is_dry_run(&self) -> bool {
        self.entry.record.dry_run
    }

    /// Its steps. A purge, or a call that did not act, lists at most 100.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = &Action> {
        self.entry.record.changes.iter().map(|step| &step.action)
    }

    /// Whether [`LoggedCall::steps`] is known to list them all.
    pub fn lists_every_step(&self) -> bool {
        self.step_count() == Some(self.steps().len())
    }

    /// How many steps it had, listed or not, if the log tells.
    pub fn step_count(&self) -> Option<usize> {
        let (record, listed) = (&self.entry.record, self.steps().len());
        let set_out = record.ended.is_some() || record.has_acted() || self.outcome() == Outcome::Interrupted;
        let is_cut = self.kind().is_some_and(OperationKind::drops_kept_data) && listed >= STEPS_SHOWN;
        record.step_count.or((set_out && !is_cut).then_some(listed))
    }

    /// The places in [`LoggedCall::steps`] of those that touched the path given to [`History::touching`].
    pub fn touching_steps(&self) -> &[usize] {
        &self.touching
    }

    /// The step that matters most: a loss under a name that the file did not have, else the largest, else the first.
    /// After [`History::touching`], it is one of those that touched the path.
    pub fn leading_step(&self) -> Option<LeadingStep<'_>> {
        let size = |step: &LoggedStep| {
            Some(step.holds.filter(|_| step.replaces.is_none()).map_or(step.loss()?.1.bytes(), |holds| holds.bytes))
        };
        let is_restore = matches!(self.kind(), Some(OperationKind::Restore | OperationKind::RestoreFile));
        let steps = self.entry.record.changes.iter().enumerate().rev();
        let steps =
            steps.filter(|(position, _)| self.touching.is_empty() || self.touching.binary_search(position).is_ok());
        steps
            .max_by_key(|(_, step)| {
                (is_restore && step.action.verb() == Verb::Restore, !step.origins.is_empty(), size(step))
            })
            .map(LeadingStep::of)
    }

    /// Like [`LoggedCall::steps`], with what each step overwrote or lost.
    pub fn detailed_steps(&self) -> impl ExactSizeIterator<Item = LeadingStep<'_>> {
        self.entry.record.changes.iter().enumerate().map(LeadingStep::of)
    }

    /// The call as `fsgate log --json` prints it.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Listed<'a> {
            #[serde(flatten)]
            record: &'a Record,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            touching: &'a [usize],
        }
        printable(&json(&Listed { record: &self.entry.record, touching: &self.touching }))
    }

    /// "policy", or "person (web)".
    pub(crate) fn decision(&self) -> String {
        let (who, channel) = self.decided_by();
        word(&who) + &channel.map_or(String::new(), |channel| format!(" ({})", word(&channel)))
    }
}

/// A step of a logged call, such as the one by which the call is shown in short.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LeadingStep<'a> {
    /// Its place in [`LoggedCall::steps`].
    pub position: usize,
    /// What it did.
    pub action: &'a Action,
    /// Whether it is a move that replaced a file.
    pub overwrites: bool,
    /// Where something that it lost had been before, if that is not the path in `action`.
    pub lost_from: Option<&'a Path>,
}

impl<'a> LeadingStep<'a> {
    fn of((position, step): (usize, &'a LoggedStep)) -> Self {
        let lost_from = step.origins.iter().min_by_key(|origin| origin.is_inside).map(|origin| &*origin.path);
        Self { position, action: &step.action, overwrites: step.replaces.is_some(), lost_from }
    }
}

impl fmt::Display for LoggedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(LeadingStep { position, action, overwrites, lost_from }) = self.leading_step() else {
            return f.write_str(&self.kind().map_or("a call".into(), |kind| kind.to_string()));
        };
        match (self.kind(), lost_from) {
            (Some(kind), Some(path)) if kind.drops_kept_data() => write!(f, "{kind} {}", shown(path)),
            (Some(OperationKind::Undo), _) => write!(f, "undo: {action}"),
            (_, Some(path)) => write!(f, "lose {}: {action}", shown(path)),
            (_, None) => action.fmt(f),
        }?;
        f.write_str(if overwrites { ", overwriting it" } else { "" })?;
        let count = self.step_count();
        match (count.unwrap_or(self.steps().len()) - 1, self.touching.len()) {
            (0, _) => Ok(()),
            (more, 0) if count.is_some() => write!(f, ", and {more} more"),
            (_, 0) => f.write_str(", and more"),
            (_, touching) => {
                let of = count.map_or(String::new(), |count| format!(" of {count}"));
                let others = if touching > 1 { format!(", and {} more here", touching - 1) } else { String::new() };
                write!(f, " (step {}{of}{others})", position + 1)
            }
        }
    }
}
