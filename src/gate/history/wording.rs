//! A logged call in short: the step that matters most, and the line that tells of it.

use std::{fmt, path::Path};

use super::LoggedCall;
use crate::{
    audit::LoggedStep,
    plan::{Action, Verb},
    text::shown,
    tool::OperationKind,
};

impl LoggedCall {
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
                (
                    is_restore && step.action.verb() == Verb::Restore,
                    !step.is_program_state,
                    !step.origins.is_empty(),
                    size(step),
                )
            })
            .map(LeadingStep::of)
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
        Self {
            position,
            action: &step.action,
            overwrites: step.replaces.is_some() && step.action.verb() != Verb::Overwrite,
            lost_from,
        }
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
