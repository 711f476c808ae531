//! What the log says of one call.

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    audit::{Channel, Decider, LogEntry, Outcome, Record},
    plan::Action,
    text::{folded, json, printable},
    tool::{OperationKind, STEPS_SHOWN},
};

/// A call in the log, or an answer that no call has used. Its `Display` is a line on the step that matters most.
#[derive(Clone, Debug)]
pub struct LoggedCall {
    pub(super) entry: LogEntry,
    pub(super) touching: Vec<usize>,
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

    /// The id of the run that it was part of, by which the whole run can be undone.
    pub fn run(&self) -> Option<&str> {
        self.entry.record.run.as_deref()
    }

    /// The command line, if it is a command under `fsgate run`. It is fit to show.
    pub fn command(&self) -> Option<String> {
        self.entry.record.command.as_deref().map(crate::text::one_line)
    }

    /// Whether a folded word is in its command, its requester or one of its ids.
    pub(super) fn is_known_by(&self, word: &str) -> bool {
        let Record { id, requester, run, command, .. } = &self.entry.record;
        [id, requester].into_iter().chain(run).chain(command).any(|text| folded(text).contains(word))
    }

    /// How many entries it deleted or overwrote, with all that their folders held, and their bytes.
    pub fn losses(&self) -> (u64, u64) {
        let lost = self.entry.record.changes.iter().filter_map(|step| step.lost_extent());
        lost.fold((0, 0), |(entries, bytes), lost| (entries + lost.0, u64::saturating_add(bytes, lost.1)))
    }

    /// Whether it only tells of an agent rewriting its own state in home.
    pub fn is_program_state(&self) -> bool {
        let record = &self.entry.record;
        record.message.is_none()
            && !record.changes.is_empty()
            && record.changes.iter().all(|step| step.is_program_state)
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

    /// The places in [`LoggedCall::steps`] of those that [`History::touching`](super::History::touching) or
    /// [`History::containing`](super::History::containing) found.
    pub fn touching_steps(&self) -> &[usize] {
        &self.touching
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
}
