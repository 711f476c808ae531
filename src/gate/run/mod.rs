//! The gate's sequence for a system call that a guarded program has made: judge, ask, keep, record.
//!
//! The kernel then acts, so no permit is made here. The call goes on only after [`Decision::Proceed`].

mod ask;
mod changes;
mod command;
mod facts;
mod git_work;
mod in_flight;
mod journal;
mod keep;
mod places;
mod refusal;
mod replacers;
mod steps;
mod summary;
mod surroundings;
mod upkeep;
mod verdict;
mod versions;
mod wording;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use ask::{Answer, Question};
use changes::{Change, Worth};
use command::Command;
pub(crate) use command::Source;
use in_flight::InFlight;
use steps::Setback;
use surroundings::Surroundings;
use verdict::{Act, Reason, Verdict};
use versions::Versions;

use super::{EnclosingRun, Gate};
use crate::{
    audit::new_id,
    error::{Error, Result},
    sys::{
        os,
        trap::{Attempt, Pid, Process},
    },
    text::StoredPath,
};

/// The gate, as it guards one run.
pub(crate) struct Guard {
    gate: Gate,
    /// The run's id in the log.
    id: String,
    around: Surroundings,
    commands: HashMap<u64, Command>,
    in_flight: InFlight,
    versions: Versions,
    buckets_used: BTreeSet<PathBuf>,
    /// Steps are numbered through the whole run.
    next_number: u64,
    summary: summary::Summary,
}

/// Who makes a call.
pub(crate) struct Actor {
    /// The key under which the command was begun.
    pub(crate) command: u64,
    pub(crate) process: Pid,
    pub(crate) thread: Arc<Process>,
}

/// What becomes of a stopped call. A text is a line for the command's standard error.
#[must_use]
pub(crate) enum Decision {
    Proceed(Option<String>),
    Refuse(Option<String>),
    /// The kernel would give this error, so there is nothing to ask about.
    Fail(os::Error),
    /// A person is being asked. The call is to be read again once [`Guard::has_answers`].
    Wait,
    /// Another call has just changed its files, so it is to be read again at once.
    Again,
}

impl Guard {
    /// `temporary` has the real paths of the temporary and cache folders.
    pub(crate) fn new(gate: Gate, temporary: Vec<PathBuf>) -> Result<Self> {
        Ok(Self {
            around: Surroundings::new(&gate, temporary)?,
            gate,
            id: new_id(),
            commands: HashMap::new(),
            in_flight: InFlight::default(),
            versions: Versions::default(),
            buckets_used: BTreeSet::new(),
            next_number: 0,
            summary: summary::Summary::default(),
        })
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// What an fsgate inside the run has to know of it.
    pub(crate) fn run(&self) -> EnclosingRun {
        EnclosingRun { id: self.id.clone(), project: self.around.rules.project.clone().map(StoredPath) }
    }

    /// To be called for every call before it is read, since it shows that the thread's last call has ended.
    pub(crate) fn note_call(&mut self, thread: &Process) {
        let failed = self.in_flight.end_of(thread).into_iter().chain(self.in_flight.sweep(false));
        self.withdraw_failed(failed);
    }

    pub(crate) fn decide(&mut self, attempt: &Attempt, actor: &Actor) -> Decision {
        let mut failed = Vec::new();
        if self.in_flight.wait_for_rivals(attempt, &mut failed) {
            self.withdraw_failed(failed);
            return Decision::Again;
        }
        if let Attempt::WriteDeleted(stat) = attempt {
            return keep::unshare(&self.buckets_used, stat)
                .map_or_else(|error| self.refuse(None, error, attempt, actor), |()| Decision::Proceed(None));
        }
        let policy = if attempt.only_adds() { Ok(()) } else { self.around.update(&self.gate) };
        let Some(command) = self.commands.get_mut(&actor.command) else { return Decision::Refuse(None) };
        if command.is_barred(attempt, actor) && !changes::is_own_cleanup(attempt, actor, command, &mut self.around) {
            return Decision::Refuse(None);
        }
        match changes::of(attempt, actor, command, &mut self.around) {
            Ok(changes) if changes.is_empty() => self.proceed(attempt, actor, &[], Vec::new()),
            Ok(mut changes) => match policy {
                Ok(()) => self.pass_changes(&mut changes, attempt, actor),
                Err(error) => self.refuse(changes.first(), error, attempt, actor),
            },
            Err(error) => self.refuse(None, error, attempt, actor),
        }
    }

    fn pass_changes(&mut self, changes: &mut [Change], attempt: &Attempt, actor: &Actor) -> Decision {
        // A write that the kernel refuses may not show as refused afterwards.
        let needs_more =
            matches!(attempt, Attempt::Write(..)) || changes.iter().any(|change| change.verdict != Verdict::Keep);
        if needs_more && let Err(error) = attempt.check_possible() {
            return Decision::Fail(error);
        }
        for change in changes.iter() {
            if let Verdict::Refuse(ban) = change.verdict {
                return self.refuse(Some(change), wording::banned(ban, change, &self.around), attempt, actor);
            }
        }
        for change in changes.iter() {
            if let Verdict::Ask(reason) = change.verdict
                && let Err(decision) = self.get_consent(reason, change, None, attempt, actor)
            {
                return decision;
            }
        }
        let mut may_lose = BTreeSet::new();
        loop {
            match self.record(changes, attempt, actor, &may_lose) {
                Ok(steps) => return self.proceed(attempt, actor, changes, steps),
                Err(Setback::Unrecorded(error)) => return self.refuse(changes.first(), error, attempt, actor),
                Err(Setback::Unkeepable(position, error)) => {
                    let is_possible = attempt.check_possible().map_err(Decision::Fail);
                    let ask =
                        |()| self.get_consent(Reason::Permanent, &changes[position], Some(&error), attempt, actor);
                    if let Err(decision) = is_possible.and_then(ask) {
                        return decision;
                    }
                    let draft = self.commands.get(&actor.command).map(|command| &command.draft);
                    let is_covered = |at: &usize| draft.is_some_and(|draft| draft.may_lose(&changes[*at]));
                    may_lose.extend((0..changes.len()).filter(is_covered).chain([position]));
                }
            }
        }
    }

    /// Asks, unless the command has its answer for this reason. `setback` is why the loss cannot be kept.
    fn get_consent(
        &mut self,
        reason: Reason,
        change: &Change,
        setback: Option<&Error>,
        attempt: &Attempt,
        actor: &Actor,
    ) -> Result<(), Decision> {
        let command = self.commands.get_mut(&actor.command).ok_or(Decision::Refuse(None))?;
        let is_yes = matches!(command.draft.answers.get(&reason), Some(Answer::Yes));
        if is_yes && reason == Reason::Permanent && !command.draft.may_lose(change) {
            command.draft.answers.remove(&reason);
        }
        let known = command.draft.answers.get(&reason);
        if matches!(known, Some(Answer::Yes)) {
            return Ok(());
        }
        let why = &wording::why(reason, change, &self.around, setback);
        // A command that tries again may find that the answer has come.
        if matches!(known, None | Some(Answer::Missing { is_told: true })) {
            let question = Question { reason, why, change, actor, may_wait: known.is_none() };
            let answer = self.gate.ask_about(&question, command, &mut self.around);
            command.draft.answers.insert(reason, answer);
            command.draft.touch();
        }
        let error = match command.draft.answers.get_mut(&reason) {
            Some(Answer::Yes) => return Ok(()),
            Some(Answer::Awaited(_)) | None => return Err(Decision::Wait),
            Some(Answer::No(error)) => error.clone(),
            Some(Answer::Missing { is_told }) => {
                *is_told = true;
                wording::unanswered(why)
            }
        };
        Err(self.refuse(Some(change), error, attempt, actor))
    }

    fn proceed(&mut self, attempt: &Attempt, actor: &Actor, changes: &[Change], steps: Vec<u64>) -> Decision {
        self.around.note(attempt);
        for (key, command) in &mut self.commands {
            match attempt {
                _ if *key == actor.command => command.note(attempt, !steps.is_empty()),
                Attempt::Write(target, _) if target.stat.is_some() => {}
                _ => attempt.targets().for_each(|target| command.disown(target)),
            }
        }
        let Some(Command { source, draft, .. }) = self.commands.get_mut(&actor.command) else {
            return Decision::Refuse(None);
        };
        if matches!(attempt, Attempt::Delete(_)) && (!steps.is_empty() || draft.bursts.contains_key(&actor.process)) {
            draft.burst(actor).steps.extend(&steps);
        }
        self.in_flight.add(attempt, actor, steps);
        let lost = changes.iter().find(|change| change.worth == Worth::Unsaved && change.act != Act::WriteInPlace);
        let news = lost.filter(|_| !draft.has_told_of_loss && attempt.check_possible().is_ok());
        draft.has_told_of_loss |= news.is_some();
        Decision::Proceed(news.map(|change| wording::loss(change, source, &draft.record.id)))
    }
}
