//! Refuses a call: puts back what its process had just deleted, and notes the reason for the log and the agent.

use std::path::Path;

use super::{
    Actor, Command, Decision, Guard,
    changes::Change,
    command::Draft,
    keep::duplicate,
    verdict::{Ban, Reason, Verdict},
    wording,
};
use crate::{
    audit::{Decider, LoggedStep, Outcome},
    error::{Code, Error},
    sys::{Dirs, os, trap::Attempt},
};

/// How many entries came back after a refusal, and how many could not.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct PutBack {
    pub(super) back: u64,
    pub(super) left: u64,
}

impl Guard {
    /// Refuses a call that could not be read.
    pub(crate) fn refuse_unknown(&mut self, why: &str, actor: &Actor) -> Decision {
        let error = Code::FsError.error(format!("refused a change to a file, since {why}"));
        let draft = self.commands.get_mut(&actor.command).map(|command| &mut command.draft);
        Decision::Refuse(
            draft
                .and_then(|draft| draft.note_refusal(&error, None))
                .map(|()| wording::refusal(&error.message, error.code, PutBack::default())),
        )
    }

    pub(super) fn refuse(
        &mut self,
        change: Option<&Change>,
        error: Error,
        attempt: &Attempt,
        actor: &Actor,
    ) -> Decision {
        let put_back = self.put_back(actor);
        let Some(Command { source, draft, .. }) = self.commands.get_mut(&actor.command) else {
            return Decision::Refuse(None);
        };
        draft.burst(actor).is_refused |= matches!(attempt, Attempt::Delete(_));
        let deed = change.map_or("a change to a file".into(), |change| wording::deed(change, source));
        let error = Error { message: format!("refused {deed}: {error}"), ..error };
        let is_news = draft.note_refusal(&error, change).is_some() || put_back != PutBack::default();
        Decision::Refuse(is_news.then(|| wording::refusal(&error.message, error.code, put_back)))
    }

    /// Puts back what a process has deleted in its burst.
    fn put_back(&mut self, actor: &Actor) -> PutBack {
        let failed = self.in_flight.wait_for_command(actor.command);
        self.withdraw_failed(failed);
        let Some(Command { draft, .. }) = self.commands.get_mut(&actor.command) else { return PutBack::default() };
        let (mut dirs, mut back, mut left) = (Dirs::default(), Vec::new(), 0);
        for number in std::mem::take(&mut draft.burst(actor).steps).into_iter().rev() {
            let Some((path, _)) = draft.steps.get(&number).and_then(LoggedStep::loss) else { continue };
            match draft.item_of(number).map(|item| bring_back(&item, path, &mut dirs)) {
                Some(Ok(())) => back.push(number),
                _ => left += 1,
            }
        }
        self.around.forget_folders();
        let count = back.len() as u64;
        self.withdraw(actor.command, back);
        PutBack { back: count, left }
    }
}

/// It never replaces anything. After a copy, the item is still there.
fn bring_back(item: &Path, path: &Path, dirs: &mut Dirs) -> std::io::Result<()> {
    // A folder that the command had made itself went without a step.
    if dirs.entry(path).is_err_and(|cause| cause == os::NOT_FOUND) {
        std::fs::create_dir_all(crate::path::parent(path))?;
    }
    let (kept, place) = (dirs.entry(item)?, dirs.entry(path)?);
    match kept.rename_new(&place) {
        // Only a folder that can be written to can move to another folder.
        Err(os::OTHER_FILE_SYSTEM | os::NO_ACCESS) => {
            duplicate(&kept, &kept.stat()?.ok_or(os::NOT_FOUND)?, &place, false).map(drop)
        }
        renamed => Ok(renamed?),
    }
}

impl Draft {
    /// `None` if the entry tells of a refusal already.
    fn note_refusal(&mut self, error: &Error, change: Option<&Change>) -> Option<()> {
        self.touch();
        if std::mem::replace(&mut self.has_told_of_refusal, true) {
            return None;
        }
        let record = &mut self.record;
        (record.outcome, record.message) = (Some(Outcome::Failed(error.code)), Some(error.message.clone()));
        record.changes = change.map(|change| change.step().into()).into_iter().collect();
        match change.map(|change| change.verdict) {
            Some(Verdict::Refuse(Ban::Rule(line)) | Verdict::Ask(Reason::Rule(line))) => record.rule = Some(line),
            _ if record.request.is_none() && error.code != Code::Denied => record.decided_by = Decider::Gate,
            _ => {}
        }
        Some(())
    }
}
