//! What the agent is told on a command's standard error, and the person at the end of the run.

use std::{
    collections::HashSet,
    hash::BuildHasher,
    path::{Path, PathBuf},
};

use super::{
    Source, Surroundings,
    changes::{Change, Worth},
    command::Draft,
    verdict::{Act, Ban, Reason},
};
use crate::{
    audit::Outcome,
    error::{Code, Error},
    plan::Action,
    policy::Basis,
    text::{counted, shell_word, shown},
};

const NAMED: usize = 3;

/// A path as the command would name it.
fn near<'a>(path: &'a Path, folder: &Path) -> &'a Path {
    crate::sys::below(path, folder).filter(|part| !part.as_os_str().is_empty()).unwrap_or(path)
}

/// "deleting notes.md".
pub(super) fn deed(change: &Change, source: &Source) -> String {
    let verb = match (&change.step().action, change.act) {
        (Action::Move { .. }, _) => "moving",
        (_, Act::Delete) if change.lives_on && change.folder.is_none() => "moving",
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

/// `put_back` counts the entries that came back, and those that stay in the trash.
pub(super) fn refusal(message: &str, code: Code, (back, left): (u64, u64)) -> String {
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

/// What the person is told at the end.
#[derive(Default)]
pub(super) struct Summary {
    /// Hashes of the paths that were lost. One that is lost again counts once.
    lost: HashSet<u64>,
    unsaved: u64,
    for_good: u64,
    first_unsaved: Vec<PathBuf>,
    /// The message of each refusal, and its request if that waits for an answer.
    refusals: Vec<(String, Option<String>)>,
    pub(super) problems: Vec<String>,
}

impl Summary {
    pub(super) fn add(&mut self, draft: &Draft) {
        for (step, worth) in draft.losses.iter().filter_map(|(number, worth)| Some((draft.steps.get(number)?, *worth)))
        {
            let path = step.origins.first().map(|origin| &*origin.path).or(step.action.paths().next());
            self.for_good += u64::from(step.is_permanent);
            if !self.lost.insert(self.lost.hasher().hash_one(path)) {
                continue;
            }
            self.unsaved += u64::from(worth == Worth::Unsaved);
            let is_named = worth == Worth::Unsaved && self.first_unsaved.len() < NAMED;
            self.first_unsaved.extend(path.filter(|_| is_named).map(Into::into));
        }
        let record = &draft.record;
        // The command has come again, and this entry tells how its request stands now.
        self.refusals.retain(|(_, request)| request.is_none() || *request != record.request);
        if draft.has_told_of_refusal {
            let waiting =
                record.request.clone().filter(|_| record.outcome == Some(Outcome::Failed(Code::ApprovalPending)));
            self.refusals.extend(record.message.clone().map(|message| (message, waiting)));
        }
    }

    /// Empty if nothing of the person's was lost or refused.
    pub(super) fn lines(&self, run: &str, folder: &Path) -> Vec<String> {
        let mut lines = self.problems.clone();
        if let Some((first, _)) = self.refusals.first() {
            let others = self.refusals.len() as u64 - 1;
            let more = if others > 0 {
                format!(" {} refused too.", counted(others, "other command was", "other commands were"))
            } else {
                String::new()
            };
            let waits = self.refusals.iter().any(|(_, request)| request.is_some());
            let review = if waits { " `fsgate review` shows what waits for an answer." } else { "" };
            lines.push(format!("{first}.{more}{review}"));
        }
        if !self.lost.is_empty() {
            let mut names: Vec<String> = self.first_unsaved.iter().map(|path| shown(near(path, folder))).collect();
            names.extend((self.unsaved > NAMED as u64).then(|| format!("and {} more", self.unsaved - NAMED as u64)));
            let unsaved =
                if names.is_empty() { String::new() } else { format!(" Git cannot bring back {}.", names.join(", ")) };
            let kept = match self.for_good {
                0 => "All is kept".into(),
                count => format!("{} gone for good. The rest is kept", counted(count, "is", "are")),
            };
            lines.push(format!(
                "this run deleted or overwrote {} from before it.{unsaved}",
                counted(self.lost.len() as u64, "file", "files")
            ));
            lines.push(format!("{kept}: `fsgate trash` lists it, and `fsgate undo {run}` reverses the run."));
        }
        lines
    }
}
