//! What the agent is told on a command's standard error.

use std::path::Path;

use super::{
    Source, Surroundings,
    changes::Change,
    refusal::PutBack,
    verdict::{Act, Ban, Reason},
};
use crate::{
    error::{Code, Error},
    plan::Action,
    policy::Basis,
    text::{counted, shell_word, shown},
};

/// A path as the command would name it.
pub(super) fn near<'a>(path: &'a Path, folder: &Path) -> &'a Path {
    crate::sys::below(path, folder).filter(|part| !part.as_os_str().is_empty()).unwrap_or(path)
}

/// "deleting notes.md".
pub(super) fn deed(change: &Change, source: &Source) -> String {
    let verb = match (&change.step().action, change.act) {
        (Action::Move { .. }, _) => "moving",
        (Action::Delete { .. }, _) => "deleting",
        (_, Act::Overwrite) => "overwriting",
        _ => "writing to",
    };
    format!("{verb} {}", shown(near(change.path(), &source.folder)))
}

/// Why a person is asked, as a clause. `setback` is why the loss cannot be kept.
pub(super) fn why(reason: Reason, change: &Change, around: &Surroundings, setback: Option<&Error>) -> String {
    match reason {
        Reason::Rule(_) => {
            let concerns = around.rules.judge.verdict(&change.plan, &[]).concerns;
            concerns
                .iter()
                .find(|(basis, _)| matches!(basis, Basis::Rule { .. }))
                .map(|(rule, _)| rule.to_string())
                .unwrap_or_default()
        }
        Reason::UnsavedWork => "git cannot bring it back, and it is from before the run".into(),
        Reason::OutsideProject => "it is outside the project".into(),
        Reason::Permanent => setback.map_or("it cannot be kept".into(), |error| format!("it cannot be kept: {error}")),
    }
}

pub(super) fn banned(ban: Ban, change: &Change, around: &Surroundings) -> Error {
    match ban {
        Ban::Own => Code::Forbidden.error("it is one of fsgate's own files, or holds one"),
        Ban::Protected => Code::Forbidden.error("it is a protected path, or holds one"),
        Ban::Rule(_) => Code::Denied
            .error(format!("the policy denies it, as {}", around.rules.judge.verdict(&change.plan, &[]).basis)),
    }
}

pub(super) fn unanswered(why: &str) -> Error {
    Code::ApprovalPending.error(format!("it needs the user's approval, as {why}"))
}

pub(super) fn refusal(message: &str, code: Code, PutBack { back, left }: PutBack) -> String {
    let mut line = format!("fsgate: {message}.");
    if back > 0 {
        line += &format!(
            " The {} that it had just deleted {} back.",
            counted(back, "item", "items"),
            if back == 1 { "is" } else { "are" }
        );
    }
    if left > 0 {
        line += &format!(" {} could not be put back; see `fsgate trash`.", counted(left, "item", "items"));
    }
    line + match code {
        Code::ApprovalPending => {
            " Ask the user to answer with `fsgate review`, then run the same command again. Do not try another way."
        }
        Code::Denied | Code::Forbidden => " Leave it as it is, and tell the user if it matters.",
        _ => " Tell the user.",
    }
}

/// For the first unsaved work that a command loses.
pub(super) fn loss(change: &Change, source: &Source, id: &str) -> String {
    let path = near(change.step().origin().map_or(change.path(), |origin| &origin.path), &source.folder);
    // A name that starts with a dash would be taken for an option.
    let word = shell_word(if path.as_os_str().as_encoded_bytes().starts_with(b"-") {
        Path::new(".").join(path)
    } else {
        path.into()
    });
    let (what, options) = match change.act {
        Act::Delete => ("deleted", String::new()),
        _ => ("overwritten", format!("--overwrite --from {id} ")),
    };
    let rest = format!("`fsgate log {id}` lists all that this command changed, once it has ended");
    if change.step().loses_for_good() {
        return format!("fsgate: {} held work that git does not have, and is {what} for good. {rest}.", shown(path));
    }
    format!(
        "fsgate: {} held work that git does not have, and is {what}. `fsgate restore {options}{word}` brings it back. {rest}.",
        shown(path)
    )
}
