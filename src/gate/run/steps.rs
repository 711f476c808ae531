//! Keeps and records the changes of a call that may go ahead, and takes steps back.

use std::{
    cell::LazyCell,
    collections::BTreeSet,
    path::PathBuf,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    Actor, Command, Guard,
    changes::{Change, MAX_IN_PLACE_BYTES, Worth},
    command::{Draft, Opened},
    in_flight::FailedCall,
    journal::Journal,
    keep::{discard, have_same_bytes},
    verdict::{Act, Place},
    versions::{Version, Versions},
};
use crate::{
    audit::LoggedStep,
    error::{Error, Result},
    plan::{Action, Keeping},
    sys::{
        Stat,
        trap::{Attempt, Target, Writing, inodes_in_use, true_clock},
    },
    trash::Store,
};

/// Every guarded call waits while a file is copied. From this long on, that counts.
const LONG_COPY: Duration = Duration::from_millis(20);

/// Why the changes of a call could not be recorded. None of them is.
pub(super) enum Setback {
    /// The change at this position cannot be kept.
    Unkeepable(usize, Error),
    /// No record, no act.
    Unrecorded(Error),
}

impl Guard {
    /// Returns the steps' numbers. A change at a position in `may_lose` that cannot be kept is recorded as lost for good.
    pub(super) fn record(
        &mut self,
        changes: &mut [Change],
        attempt: &Attempt,
        actor: &Actor,
        may_lose: &BTreeSet<usize>,
    ) -> Result<Vec<u64>, Setback> {
        let mut numbers = Vec::new();
        for (position, change) in changes.iter_mut().enumerate().filter(|(_, change)| !change.is_inside_move) {
            if self.commands.get_mut(&actor.command).is_some_and(|command| command.draft.reuse_copy(attempt, actor)) {
                continue;
            }
            let began = Instant::now();
            let recorded = self.record_one(change, position, actor, may_lose.contains(&position));
            let took = began.elapsed();
            if took > LONG_COPY {
                self.commands.values_mut().for_each(|command| command.draft.discount(took));
            }
            match recorded {
                Ok(number) => numbers.extend(number),
                Err(setback) => {
                    self.withdraw(actor.command, numbers);
                    return Err(setback);
                }
            }
        }
        Ok(numbers)
    }

    fn record_one(
        &mut self,
        change: &mut Change,
        position: usize,
        actor: &Actor,
        may_lose: bool,
    ) -> Result<Option<u64>, Setback> {
        let Some(Command { source, draft, .. }) = self.commands.get_mut(&actor.command) else { return Ok(None) };
        let lost = change.step().loss().map(|(_, stat)| *stat);
        let (number, is_settled) = (self.next_number, lost.is_some_and(|stat| stat.is_settled()));
        self.next_number += 1;
        let item = match (!change.is_unkept).then(|| self.gate.keep_loss(change, number, draft, &self.around)) {
            Some(Ok(None)) if lost.is_some() => return Ok(None),
            Some(Err(error)) if !may_lose => return Err(Setback::Unkeepable(position, error)),
            kept => kept.and_then(Result::ok).flatten(),
        };
        if item.is_none() {
            change.plan.steps[0].keeping = Keeping::No;
        }
        // Restoring an agent's database or its old sign-in would do harm, and `~/.ssh` takes no restore.
        let is_agent_state =
            source.state_prefix.is_some_and(|prefix| self.around.places.is_state_of(prefix, change.path()));
        let step = LoggedStep {
            number: Some(number),
            time: Some(Timestamp::now()),
            is_program_state: (is_agent_state && change.place == Place::HomeState) || change.place == Place::Keys,
            ..change.step().into()
        };
        let is_news = change.worth != Worth::Routine && !(is_agent_state && step.is_program_state);
        if let Err(error) = draft.add(step, &self.gate.state) {
            item.as_deref().inspect(|item| discard(item));
            return Err(Setback::Unrecorded(error));
        }
        if let Some(stat) = lost.filter(|_| change.act == Act::WriteInPlace) {
            draft.copies.insert(
                stat.identity(),
                Opened { number, path: change.path().into(), stat, is_settled, opener: actor.process },
            );
        }
        if is_news {
            draft.losses.insert(number, (change.act, change.worth));
        }
        self.count_version(change, actor.command, number, item);
        Ok(Some(number))
    }

    fn count_version(&mut self, change: &Change, command: u64, number: u64, item: Option<PathBuf>) {
        let step = change.step();
        if let Action::Move { from, to } = &step.action {
            self.around.last_move = true_clock();
            [from, to]
                .iter()
                .for_each(|path| self.versions.restart(path, step.entry.is_some_and(|stat| stat.is_dir())));
        }
        let Some(item) = item else { return };
        self.buckets_used.insert(crate::path::parent(&item).into());
        let path = step.origin().map_or(change.path(), |origin| &origin.path);
        if change.act != Act::Delete
            && let Some(surplus) = self.versions.add(path, Version { command, number, item })
        {
            discard(&surplus.item);
            // The first version is all that an undo needs, so a step that is not logged yet can go with its file.
            let draft = self.commands.get_mut(&surplus.command).map(|command| &mut command.draft);
            let is_overwrite =
                |draft: &&mut Draft| draft.steps.get(&surplus.number).is_some_and(|step| step.replaces.is_some());
            draft.filter(|_| surplus.command == command).filter(is_overwrite).map(|draft| draft.remove(surplus.number));
        }
    }

    pub(super) fn withdraw_failed(&mut self, calls: impl IntoIterator<Item = FailedCall>) {
        calls.into_iter().for_each(|FailedCall { command, steps }| self.withdraw(command, steps));
    }

    /// Leaves no trace of steps that did not happen.
    pub(super) fn withdraw(&mut self, command: u64, numbers: Vec<u64>) {
        let Some(Command { draft, .. }) = self.commands.get_mut(&command) else { return };
        for number in numbers {
            draft.item_of(number).inspect(|item| discard(item));
            let step = draft.remove(number);
            step.iter().filter_map(LoggedStep::loss).for_each(|(path, _)| self.versions.remove(path, number));
        }
    }
}

impl Draft {
    fn add(&mut self, step: LoggedStep, state: &crate::state::State) -> Result<()> {
        let is_outdated = self.record.kept_until != self.buckets.expires;
        self.record.kept_until = self.buckets.expires;
        match &mut self.journal {
            Some(journal) if is_outdated => journal.describe(&self.record).and_then(|()| journal.add(&step)),
            Some(journal) => journal.add(&step),
            None => self.journal.insert(Journal::create(state, &self.record)?).add(&step),
        }?;
        self.steps.extend(step.number.map(|number| (number, step)));
        Ok(())
    }

    fn remove(&mut self, number: u64) -> Option<LoggedStep> {
        let step = self.steps.remove(&number)?;
        self.journal.as_mut()?.withdraw(number);
        self.losses.remove(&number);
        step.replaces.inspect(|_| self.copies.retain(|_, copy| copy.number != number));
        Some(step)
    }

    pub(super) fn item_of(&self, number: u64) -> Option<PathBuf> {
        let store = Store::at(&self.steps.get(&number)?.kept_in.as_ref()?.0);
        Some(store.item_path(self.buckets.expires?, &self.record.id, number as usize))
    }

    /// Whether the file was copied when it was opened in place, and that copy serves again. It does if the file is unchanged
    /// since, or if this is the end of the same edit, when the file holds no version that anyone wants.
    fn reuse_copy(&mut self, attempt: &Attempt, actor: &Actor) -> bool {
        let Attempt::Write(Target { stat: Some(stat), .. }, writing) = attempt else { return false };
        let is_same_edit = |copy: &Opened| *writing == Writing::CutOpen && copy.opener == actor.process;
        let serves = |copy: &&mut Opened| {
            copy.stat.is_same_file(stat) && (is_same_edit(copy) || (copy.is_settled && copy.stat == *stat))
        };
        self.copies.get_mut(&stat.identity()).filter(serves).map(|copy| copy.opener = actor.process).is_some()
    }

    /// The steps for files that were opened in place and still hold what they did, as after `touch`.
    pub(super) fn needless_copies(&self, versions: &Versions) -> Vec<u64> {
        let is_unchanged = |copy: &Opened, now: Stat| {
            // After a later step, an undo would bring back that step's version in place of this one.
            let is_alike = now.is_same_file(&copy.stat) && now.size == copy.stat.size && !now.has_other_names;
            let may_compare = is_alike && now.size <= MAX_IN_PLACE_BYTES && versions.is_latest(&copy.path, copy.number);
            let has_same_bytes = |item: PathBuf| have_same_bytes(&item, &copy.path).unwrap_or(false);
            (copy.is_settled && now == copy.stat)
                || (may_compare && self.item_of(copy.number).is_some_and(has_same_bytes))
        };
        // A descriptor can outlive the process that opened it, and be written to at any time.
        let in_use = LazyCell::new(inodes_in_use);
        let is_needless = |copy: &&Opened| {
            let is_unchanged = || Stat::of_path(&copy.path).is_ok_and(|now| is_unchanged(copy, now));
            is_unchanged() && in_use.as_ref().is_some_and(|inodes| !inodes.contains(&copy.stat.inode)) && is_unchanged()
        };
        self.copies.values().filter(is_needless).map(|copy| copy.number).collect()
    }
}
