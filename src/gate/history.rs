//! The log as the interfaces and embedders read it.

use std::{fmt, path::Path};

use jiff::Timestamp;

use super::{Gate, kept_data::KeptData};
use crate::{
    audit::{Bookmark, Channel, Decider, LogEntry, LogReader, LoggedStep, Outcome},
    error::Result,
    plan::Action,
    text::{json, printable, shown, word},
    tool::OperationKind,
};

/// The calls in the log, newest first. Reading the latest costs the same however long the log is.
pub struct History {
    reader: LogReader,
    /// Set by [`History::oldest_first`]: the calls that are left, the next one last.
    ahead: Option<Vec<Bookmark>>,
}

/// A call in the log, or an answer that no call has used. Its `Display` is a line on the step that matters most.
#[derive(Clone, Debug)]
pub struct LoggedCall(LogEntry);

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
    /// Something that it deleted or replaced is gone for good.
    Permanent,
}

impl Gate {
    /// Opens the log, which all gates with this state folder share.
    pub fn history(&self) -> Result<History> {
        Ok(History { reader: self.log.reader()?, ahead: None })
    }

    /// Whether a call can be undone.
    pub fn reversibility(&self, LoggedCall(entry): &LoggedCall) -> Result<Reversibility> {
        let (call, kept) = (&entry.record, || KeptData::of(self, std::slice::from_ref(&entry.record)));
        Ok(match &entry.undone_by {
            _ if !call.has_acted() => Reversibility::NothingToUndo,
            Some(undo) => Reversibility::Undone(undo.clone()),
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
    /// Turns the order round, for the latest `count` calls.
    pub fn oldest_first(mut self, count: usize) -> Result<Self> {
        let bookmarks = std::iter::from_fn(|| self.reader.previous_bookmark().transpose()).take(count);
        Ok(Self { ahead: Some(bookmarks.collect::<Result<_>>()?), ..self })
    }

    /// Names the damaged lines that were met so far, if there were any. Their calls are missing, or may be wrong.
    pub fn damage(&self) -> Option<String> {
        self.reader.damage()
    }
}

impl Iterator for History {
    type Item = Result<LoggedCall>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = match &mut self.ahead {
            Some(ahead) => {
                std::iter::from_fn(|| ahead.pop()).find_map(|bookmark| self.reader.load(bookmark).transpose())
            }
            None => self.reader.previous().transpose(),
        };
        entry.map(|entry| entry.map(LoggedCall))
    }
}

impl LoggedCall {
    /// The id by which it can be undone.
    pub fn id(&self) -> &str {
        &self.0.record.id
    }

    /// When it was decided.
    pub fn time(&self) -> Timestamp {
        self.0.record.time
    }

    /// `None` if the call was too malformed to tell.
    pub fn kind(&self) -> Option<OperationKind> {
        self.0.record.tool
    }

    /// Who made it.
    pub fn requester(&self) -> &str {
        &self.0.record.requester
    }

    /// Who decided on it, and by which channel their answer came.
    pub fn decided_by(&self) -> (Decider, Option<Channel>) {
        (self.0.record.decided_by, self.0.record.channel)
    }

    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.0.record.outcome.unwrap_or(Outcome::Interrupted)
    }

    /// Why it failed, or what else there is to know of its end. It is fit to show.
    pub fn message(&self) -> Option<String> {
        self.0.record.message.as_deref().map(printable)
    }

    /// Whether it was only a dry run.
    pub fn is_dry_run(&self) -> bool {
        self.0.record.dry_run
    }

    /// Its steps. A purge, or a call that did not act, lists at most 100.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = &Action> {
        self.0.record.changes.iter().map(|step| &step.action)
    }

    /// Whether [`LoggedCall::steps`] is known to list them all.
    pub fn lists_every_step(&self) -> bool {
        self.0.record.has_acted() && self.kind() != Some(OperationKind::Purge)
    }

    /// The step that matters most: a loss under a name that the file did not have, else the largest, else the first.
    pub fn leading_step(&self) -> Option<LeadingStep<'_>> {
        let size = |step: &LoggedStep| {
            Some(step.holds.filter(|_| step.replaces.is_none()).map_or(step.loss()?.1.bytes(), |holds| holds.bytes))
        };
        let step = self.0.record.changes.iter().rev().max_by_key(|step| (!step.origins.is_empty(), size(step)))?;
        let lost_from = step.origins.iter().min_by_key(|origin| origin.is_inside).map(|origin| &*origin.path);
        Some(LeadingStep { action: &step.action, overwrites: step.replaces.is_some(), lost_from })
    }

    /// The call as `fsgate log --json` prints it.
    pub fn to_json(&self) -> String {
        printable(&json(&self.0.record))
    }

    /// "policy", or "person (web)".
    pub(crate) fn decision(&self) -> String {
        let (who, channel) = self.decided_by();
        word(&who) + &channel.map_or(String::new(), |channel| format!(" ({})", word(&channel)))
    }
}

/// The step by which a call is shown in short.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LeadingStep<'a> {
    /// What it did.
    pub action: &'a Action,
    /// Whether it is a move that replaced a file.
    pub overwrites: bool,
    /// Where something that it lost had been before, if that is not the path in `action`.
    pub lost_from: Option<&'a Path>,
}

impl fmt::Display for LoggedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(LeadingStep { action, overwrites, lost_from }) = self.leading_step() else {
            return f.write_str(&self.kind().map_or("a call".into(), |kind| kind.to_string()));
        };
        match (self.kind(), lost_from) {
            (Some(OperationKind::Purge), Some(path)) => write!(f, "purge {}", shown(path)),
            (Some(OperationKind::Undo), _) => write!(f, "undo: {action}"),
            (_, Some(path)) => write!(f, "lose {}: {action}", shown(path)),
            (_, None) => action.fmt(f),
        }?;
        f.write_str(if overwrites { ", overwriting it" } else { "" })?;
        match self.steps().len() - 1 {
            0 => Ok(()),
            more if self.lists_every_step() => write!(f, ", and {more} more"),
            _ => f.write_str(", and more"),
        }
    }
}
