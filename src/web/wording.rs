//! Plain words for what the log and the gate give as codes.

use crate::{Channel, Code, Decider, Error, Hint, LoggedCall, OperationKind, Outcome, tool::ActionClass};

/// An error as sentences. Hints for agents are left out.
pub(super) fn with_hint(error: &Error) -> String {
    let hint = if let Some(Hint::Text(text)) = &error.hint { text.replace('`', "") } else { String::new() };
    format!("{} {hint}", sentence(&plain(&error.message))).trim_end().into()
}

pub(super) fn sentence(phrase: &str) -> String {
    let mut letters = phrase.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// The gate's messages name actions as the policy does, each before the path that it is about.
pub(super) fn plain(message: &str) -> String {
    let words = [(ActionClass::Delete, "deleting"), (ActionClass::Write, "moving or writing")];
    words.into_iter().fold(message.into(), |text: String, (class, verb)| {
        text.replacen(&format!("{class} on "), &format!("{verb} "), 1).replacen(
            &format!("{class} in /"),
            &format!("{verb} in /"),
            1,
        )
    })
}

/// How a call ended: its class in the style sheet, a word, and who decided if that adds anything.
pub(super) fn outcome(call: &LoggedCall, is_under_way: bool) -> (&'static str, &'static str, String) {
    let (decider, channel) = call.decided_by();
    let by = |verb: &str| match decider {
        Decider::Person => format!("{verb}by you{}", place(channel)),
        Decider::Approver => format!("{verb}by the approver program"),
        Decider::Policy => format!("{verb}by the policy"),
        Decider::Gate | Decider::Nobody => String::new(),
    };
    match call.outcome() {
        Outcome::Ok if call.is_dry_run() => ("quiet", "dry run", String::new()),
        Outcome::Ok if call.kind() == Some(OperationKind::Answer) => ("quiet", "withdrawn", by("")),
        Outcome::Ok if call.kind() == Some(OperationKind::Expire) => ("quiet", "expired", String::new()),
        Outcome::Ok => ("good", "done", by(if decider == Decider::Policy { "allowed " } else { "approved " })),
        Outcome::Approved => ("wary", "approved", by("")),
        Outcome::Interrupted if is_under_way => ("wary", "in progress", String::new()),
        Outcome::Interrupted => ("bad", "interrupted", String::new()),
        Outcome::Failed(Code::ApprovalPending) => ("quiet", "asked", "and got no answer in time".into()),
        Outcome::Failed(Code::Denied) if decider == Decider::Nobody => ("quiet", "not answered", String::new()),
        Outcome::Failed(Code::Denied) => ("bad", "denied", by("")),
        Outcome::Failed(Code::Forbidden | Code::InvalidParams) => ("bad", "refused", String::new()),
        Outcome::Failed(_) if channel.is_some() => ("bad", "failed", by("though approved ")),
        Outcome::Failed(_) => ("bad", "failed", String::new()),
    }
}

fn place(channel: Option<Channel>) -> &'static str {
    match channel {
        Some(Channel::Web) => " on this page",
        Some(Channel::Host) => " in the agent's window",
        Some(Channel::Terminal | Channel::Review) => " in a terminal",
        Some(Channel::Remembered) => " earlier",
        Some(Channel::Library | Channel::Program) | None => "",
    }
}
