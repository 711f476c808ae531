//! The audit log: a line for each decision before the act, and a line for its outcome.

mod lines;
mod read;
mod write;

use std::{
    borrow::Cow,
    hash::{BuildHasher, RandomState},
};

use jiff::Timestamp;
pub(crate) use read::History;
use serde::{Deserialize, Serialize};
pub(crate) use write::Log;

use crate::{
    error::{Code, Error},
    plan::{FolderTime, Plan, Step},
    state::FORMAT_VERSION,
    text::{shown, word},
    tool::{ActionClass, Risk, STEPS_SHOWN},
};

pub(crate) const OK: &str = "ok";
pub(crate) const INTERRUPTED: &str = "interrupted";
pub(crate) const APPROVED: &str = "approved";
pub(crate) const PURGE: &str = "purge";
/// In place of a tool's name, for a person's answer.
const ANSWER: &str = "answer";

/// Without look-alikes, since people type ids.
pub(crate) const ID_ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// One call. A call that acts is written without an outcome, which follows in a line of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record<'a> {
    pub(crate) version: u32,
    pub(crate) id: String,
    pub(crate) time: Timestamp,
    /// A tool's name, "undo" or "purge"; null if the call named none.
    pub(crate) tool: Option<Cow<'static, str>>,
    pub(crate) requester: String,
    pub(crate) action_class: Option<ActionClass>,
    pub(crate) risk: Option<Risk>,
    pub(crate) decided_by: Decider,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) channel: Option<Channel>,
    /// The line of the policy's rule that gave the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<usize>,
    /// The id of the approval request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) dry_run: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) undoes: Vec<String>,
    /// Until when what the call deleted or replaced is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kept_until: Option<Timestamp>,
    /// When the outcome of a call that acted was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ended: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) folder_times: Cow<'a, [FolderTime]>,
    /// All the steps of a call that acted, and the first few of any other.
    pub(crate) changes: Cow<'a, [Step]>,
    /// The undo that has reversed the call, and has not been reversed in its turn. [`History`] works it out.
    #[serde(skip)]
    pub(crate) undone_by: Option<String>,
    /// Whether the line is not as it was written, so that nothing in it can be relied on.
    #[serde(skip)]
    pub(crate) is_damaged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Decider {
    /// fsgate's own checks refused the call.
    Gate,
    Policy,
    Person,
    /// The approver program.
    Approver,
    /// The request is unanswered.
    Nobody,
}

/// The way by which an answer came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Channel {
    Program,
    Host,
    Terminal,
    Review,
    Web,
    Remembered,
    Library,
}

#[derive(Serialize)]
struct Outcome<'a> {
    version: u32,
    id: &'a str,
    outcome: &'a str,
    ended: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
}

impl Record<'_> {
    pub(crate) fn new(tool: Option<&'static str>, requester: &str) -> Self {
        Self {
            version: FORMAT_VERSION,
            id: new_id(),
            time: Timestamp::now(),
            tool: tool.map(Cow::Borrowed),
            requester: requester.to_owned(),
            action_class: None,
            risk: None,
            decided_by: Decider::Gate,
            channel: None,
            rule: None,
            request: None,
            outcome: None,
            message: None,
            dry_run: false,
            undoes: Vec::new(),
            kept_until: None,
            ended: None,
            folder_times: Cow::Borrowed(&[]),
            changes: Cow::Borrowed(&[]),
            undone_by: None,
            is_damaged: false,
        }
    }

    /// An answer to a request, logged when it is given.
    pub(crate) fn of_answer(requester: &str, is_yes: bool, gist: String) -> Self {
        let outcome = if is_yes { APPROVED } else { Code::Denied.as_str() };
        Self { outcome: Some(outcome.into()), message: Some(gist), ..Self::new(Some(ANSWER), requester) }
    }

    /// Takes the class and the risk from a plan that has any steps.
    pub(crate) fn classify(&mut self, plan: &Plan) {
        if let Some(class) = plan.steps.iter().map(|step| step.action.class()).max() {
            (self.action_class, self.risk) = (Some(class), Some(plan.risk()));
        }
    }

    pub(crate) fn acting_on(self, plan: &Plan, kept_until: Option<Timestamp>) -> Record<'_> {
        // A purge has to work on a full disk, and no undo needs its steps.
        let listed = if plan.is_purge { plan.steps.len().min(STEPS_SHOWN) } else { plan.steps.len() };
        let (changes, folder_times) = (Cow::Borrowed(&plan.steps[..listed]), Cow::Borrowed(&*plan.folder_times));
        Record { time: Timestamp::now(), kept_until, folder_times, changes, ..self }
    }

    pub(crate) fn fail(&mut self, error: &Error) {
        self.time = Timestamp::now();
        (self.outcome, self.message) = (Some(error.code.to_string()), Some(error.message.clone()));
    }

    pub(crate) fn outcome(&self) -> &str {
        self.outcome.as_deref().unwrap_or(INTERRUPTED)
    }

    /// Whether the call is known to have changed files.
    pub(crate) fn has_acted(&self) -> bool {
        self.outcome() == OK && !self.dry_run && self.changes.iter().any(|step| !step.idle)
    }

    /// Whether the call's process died, or is still at work, and no recovery has told what became of it.
    pub(crate) fn has_no_outcome(&self) -> bool {
        self.outcome() == INTERRUPTED && self.message.is_none()
    }

    pub(crate) fn is_purge(&self) -> bool {
        self.tool.as_deref() == Some(PURGE)
    }

    /// "policy", or "person (web)".
    pub(crate) fn decision(&self) -> String {
        let who = word(&self.decided_by);
        self.channel.map_or_else(|| who.to_string(), |channel| format!("{who} ({})", word(&channel)))
    }

    /// The step that matters most: a loss under a name that the file did not have, else the largest, else the first.
    pub(crate) fn leading_step(&self) -> Option<&Step> {
        self.changes
            .iter()
            .rev()
            .max_by_key(|step| (!step.origins.is_empty(), step.loss().is_some(), step.lost_bytes()))
    }

    /// The change that matters most, in words, and how many others there are.
    pub(crate) fn headline(&self) -> String {
        let Some(step) = self.leading_step() else {
            return self.tool.as_deref().unwrap_or("a call").to_owned();
        };
        let undo = if self.undoes.is_empty() { "" } else { "undo: " };
        let overwriting = if step.replaces.is_some() { ", overwriting it" } else { "" };
        let others = match self.changes.len() - 1 {
            0 => String::new(),
            // A call that did not act lists only some.
            _ if self.outcome() != OK || self.dry_run || self.is_purge() => ", and more".into(),
            more => format!(", and {more} more"),
        };
        if let Some(origin) = step.origin().filter(|_| self.is_purge()) {
            return format!("purge {}{others}", shown(&origin.path));
        }
        let lost = step.origins.iter().max_by_key(|origin| (!origin.is_inside, origin.entry.bytes()));
        let lost = lost.map_or(String::new(), |origin| format!("lose {}: ", shown(&origin.path)));
        format!("{undo}{lost}{}{overwriting}{others}", step.action)
    }
}

/// Sixty bits. `RandomState` is seeded by the system, so processes that start together still differ.
fn new_id() -> String {
    let bits = RandomState::new().hash_one(());
    (0..12).map(|place| char::from(ID_ALPHABET[(bits >> (5 * place)) as usize % 32])).collect()
}
