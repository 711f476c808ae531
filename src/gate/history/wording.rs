//! A logged call in short: the step that matters most, and the line that tells of it.

use std::{collections::HashMap, fmt, path::Path};

use super::LoggedCall;
use crate::{
    audit::LoggedStep,
    path::parent,
    plan::{Action, Verb},
    text::shown,
    tool::OperationKind,
};

impl LoggedCall {
    /// The step that matters most: a loss under a name that the file did not have, else the largest, else the first.
    /// After [`History::touching`](super::History::touching), it is one of those that touched the path.
    pub fn leading_step(&self) -> Option<LeadingStep<'_>> {
        let is_restore = matches!(self.kind(), Some(OperationKind::Restore | OperationKind::RestoreFile));
        let steps = self.entry.record.changes.iter().enumerate().rev();
        let steps =
            steps.filter(|(position, _)| self.touching.is_empty() || self.touching.binary_search(position).is_ok());
        let lost = self.losses_with_folders_whole();
        let (position, step) = steps.max_by_key(|(position, step)| {
            (
                is_restore && step.action.verb() == Verb::Restore,
                !step.is_program_state,
                !step.origins.is_empty(),
                lost[*position].map(|(entries, bytes)| (bytes, entries)),
            )
        })?;
        Some(LeadingStep { lost: lost[position], ..LeadingStep::of((position, step)) })
    }

    /// What each step lost. A command empties a folder before it deletes it, and that step stands for all of it.
    fn losses_with_folders_whole(&self) -> Vec<Option<(u64, u64)>> {
        let (is_command, mut emptied) = (self.kind() == Some(OperationKind::Run), HashMap::<&Path, (u64, u64)>::new());
        let add = |one: (u64, u64), other: (u64, u64)| (one.0 + other.0, one.1.saturating_add(other.1));
        let mut all = Vec::new();
        for step in &self.entry.record.changes {
            let mut lost = step.lost_extent();
            if let (true, Action::Delete { path }, Some(lost)) = (is_command, &step.action, &mut lost) {
                *lost = add(*lost, emptied.remove(&**path).unwrap_or_default());
                let of_parent = emptied.entry(parent(path)).or_default();
                *of_parent = add(*of_parent, *lost);
            }
            all.push(lost);
        }
        all
    }

    /// Like [`LoggedCall::steps`], with what each step overwrote or lost.
    pub fn detailed_steps(&self) -> impl ExactSizeIterator<Item = LeadingStep<'_>> {
        self.entry.record.changes.iter().enumerate().map(LeadingStep::of)
    }

    /// "policy", or "person (web)".
    pub(crate) fn decision(&self) -> String {
        let (who, channel) = self.decided_by();
        channel.map_or_else(|| who.to_string(), |channel| format!("{who} ({channel})"))
    }
}

impl LoggedStep {
    /// The entries and bytes that it lost, if any.
    pub(super) fn lost_extent(&self) -> Option<(u64, u64)> {
        let (_, lost) = self.loss()?;
        let holds = self.holds.filter(|_| self.replaces.is_none());
        Some(holds.map_or((1, lost.bytes()), |holds| (holds.entries + 1, holds.bytes)))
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
    /// Whether what it deleted or replaced is a folder.
    pub loses_folder: bool,
    /// Where something that it lost had been before, if that is not the path in `action`.
    pub lost_from: Option<&'a Path>,
    /// How many entries it deleted or overwrote, and their bytes, if it lost any.
    pub lost: Option<(u64, u64)>,
}

impl<'a> LeadingStep<'a> {
    fn of((position, step): (usize, &'a LoggedStep)) -> Self {
        let lost_from = step.origins.iter().min_by_key(|origin| origin.is_inside).map(|origin| &*origin.path);
        Self {
            position,
            action: &step.action,
            overwrites: step.replaces.is_some() && step.action.verb() != Verb::Overwrite,
            loses_folder: step.loss().is_some_and(|(_, lost)| lost.is_dir()),
            lost_from,
            lost: step.lost_extent(),
        }
    }
}

impl fmt::Display for LoggedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(LeadingStep { position, action, overwrites, lost_from, .. }) = self.leading_step() else {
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
        match (count.unwrap_or(self.steps().len()).saturating_sub(1), self.touching.len()) {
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
