//! The audit log: a line for each decision before the act, and a line for its outcome.

mod format;
mod lines;
mod read;
mod sieve;
mod write;

use std::hash::{BuildHasher, RandomState};

pub use format::{Channel, Decider, Outcome};
pub(crate) use format::{LoggedStep, PartialUndo, Record};
use jiff::Timestamp;
pub(crate) use read::{Bookmark, LogEntry, LogReader};
pub(crate) use write::Log;

use crate::{
    error::Error,
    plan::Plan,
    tool::{ActionClass, OperationKind, Risk, STEPS_SHOWN},
    trash::TrashItem,
};

crate::text::display_as_word!(Channel, Decider, Outcome);

/// The characters of ids. Look-alikes are left out, since people type ids.
pub(crate) const ID_ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const ID_LENGTH: usize = 12;

impl Record {
    /// A record that says what can be known before any path is looked at.
    pub(crate) fn new(tool: Option<OperationKind>, requester: &str) -> Self {
        let action_class = tool.and_then(OperationKind::class);
        Self {
            version: format::VERSION,
            id: new_id(),
            time: Timestamp::now(),
            tool,
            requester: requester.to_owned(),
            action_class,
            risk: action_class.map(|class| if class == ActionClass::Delete { Risk::High } else { Risk::Medium }),
            ..Self::default()
        }
    }

    /// The record of kept items that are about to be dropped without a call.
    pub(crate) fn of_expiry(items: &[TrashItem], why: &str) -> Self {
        Self {
            decided_by: Decider::Policy,
            message: Some(why.into()),
            changes: items.iter().take(STEPS_SHOWN).map(Into::into).collect(),
            step_count: Some(items.len()),
            ..Self::new(Some(OperationKind::Expire), "fsgate")
        }
    }

    /// The record of a person taking back an answer or a grant.
    pub(crate) fn of_withdrawal(requester: &str, channel: Channel, what: &str) -> Self {
        Self {
            decided_by: Decider::Person,
            channel: Some(channel),
            outcome: Some(Outcome::Ok),
            message: Some(format!("withdrew {what}")),
            ..Self::new(Some(OperationKind::Answer), requester)
        }
    }

    /// Takes the class and the risk from a plan that has any steps.
    pub(crate) fn classify(&mut self, plan: &Plan) {
        if let Some(class) = plan.steps.iter().map(|step| step.action.class()).max() {
            (self.action_class, self.risk) = (Some(class), Some(plan.risk()));
        }
    }

    /// The same for a command, whose steps were never one plan.
    pub(crate) fn classify_by_changes(&mut self) {
        self.action_class = self.changes.iter().map(|step| step.action.class()).max();
        let risk = |step: &LoggedStep| if step.loss().is_some() { Risk::High } else { Risk::Medium };
        self.risk = self.changes.iter().map(risk).max();
    }

    pub(crate) fn list_first_steps(&mut self, plan: &Plan) {
        self.changes = plan.steps.iter().take(STEPS_SHOWN).map(Into::into).collect();
        self.step_count = Some(plan.steps.len().max(plan.requested)).filter(|&count| count > 1);
    }

    /// Adds all that an undo needs.
    pub(crate) fn acting_on(self, plan: &Plan, kept_until: Option<Timestamp>) -> Self {
        // A purge has to work on a full disk, and cannot be undone.
        let listed = if plan.is_purge { STEPS_SHOWN } else { usize::MAX };
        let folders = plan.folder_times.iter();
        Self {
            time: Timestamp::now(),
            kept_until,
            step_count: Some(plan.steps.len()).filter(|&count| count > listed),
            folder_times: folders
                .map(|folder| format::FolderTime { path: folder.path.clone(), modified: folder.modified })
                .collect(),
            changes: plan.steps.iter().take(listed).map(Into::into).collect(),
            ..self
        }
    }

    pub(crate) fn failing_with(self, error: &Error) -> Self {
        let (outcome, message) = (Some(Outcome::Failed(error.code)), Some(error.message.clone()));
        Self { time: Timestamp::now(), outcome, message, ..self }
    }

    /// Whether the call is known to have changed files.
    pub(crate) fn has_acted(&self) -> bool {
        self.outcome == Some(Outcome::Ok)
            && !self.dry_run
            && self.changes.iter().any(|step| !step.idle && !step.is_program_state)
    }

    /// Whether the call's process died, or is still at work, and no recovery has logged its outcome.
    pub(crate) fn has_unknown_end(&self) -> bool {
        self.outcome == Some(Outcome::Interrupted) && self.message.is_none()
    }
}

/// Whether a text has the form of a call's id.
pub(crate) fn is_id(text: &str) -> bool {
    text.len() == ID_LENGTH && text.bytes().all(|byte| ID_ALPHABET.contains(&byte))
}

/// Sixty bits. `RandomState` is seeded by the system, so processes that start together still differ.
pub(crate) fn new_id() -> String {
    let bits = RandomState::new().hash_one(());
    (0..ID_LENGTH).map(|place| char::from(ID_ALPHABET[(bits >> (5 * place)) as usize % 32])).collect()
}
