//! The start and the end of commands, and what the guard does between calls.

use std::{path::Path, time::Duration};

use super::{Actor, Answer, Command, Guard, Source};
use crate::{approval::POLL, sys::trap::file_clock};

impl Guard {
    /// How often open entries are looked at.
    pub(crate) const INTERVAL: Duration = Duration::from_millis(250);

    /// `age` is how long ago the command's first process started.
    pub(crate) fn begin(&mut self, key: u64, source: Source, age: Duration) {
        // An agent that starts a command has finished its own edits.
        let is_agents = |command: &Command| command.source.state_prefix.is_some() && !command.draft.is_asking();
        let has_news = |command: &Command| command.draft.journal.is_some() || command.draft.has_told_of_refusal;
        self.write_entries(|command| !source.is_host && is_agents(command) && has_news(command));
        // A command that is in the middle of `rm -rf target` needs git's reader to remember what that folder was.
        if !self.commands.values().any(|command| command.is_deleting() && command.source.state_prefix.is_none()) {
            self.around.forget_folders();
        }
        let began = file_clock().saturating_sub(age.as_nanos() as i64);
        self.commands.insert(key, Command::new(source, &self.id, began));
    }

    pub(crate) fn end(&mut self, key: u64) {
        self.write_entry(key);
        self.commands.remove(&key);
    }

    /// Whether a question has come to its end since the last time.
    pub(crate) fn has_answers(&mut self) -> bool {
        let mut has_any = false;
        for draft in self.commands.values_mut().map(|command| &mut command.draft).filter(|draft| draft.is_asking()) {
            for answer in draft.answers.values_mut() {
                if let Answer::Awaited(open) = answer
                    && !open.keeps_waiting(&())
                {
                    (*answer, has_any) = (self.gate.take(open, &mut draft.record), true);
                }
            }
            draft.prolong();
        }
        has_any
    }

    /// How soon [`Guard::has_answers`] and [`Guard::tidy`] are due. `None` if nothing is under way.
    pub(crate) fn next_look(&self) -> Option<Duration> {
        let mut drafts = self.commands.values().map(|command| &command.draft);
        if drafts.clone().any(|draft| draft.is_asking()) {
            return Some(POLL);
        }
        (!self.in_flight.is_empty() || drafts.any(|draft| draft.is_active())).then_some(Self::INTERVAL)
    }

    pub(crate) fn tidy(&mut self) {
        let failed = self.in_flight.sweep(true);
        self.withdraw_failed(failed);
        self.write_entries(Command::is_entry_due);
    }

    /// Writes the entry of the actor's command early.
    pub(crate) fn write_entry_of(&mut self, actor: &Actor) {
        if self
            .commands
            .get(&actor.command)
            .is_some_and(|command| command.draft.journal.is_some() && !command.draft.is_asking())
        {
            self.write_entry(actor.command);
        }
    }

    /// Writes every open entry, and returns what the person should know of the run so far.
    pub(crate) fn conclude(&mut self, folder: &Path) -> Vec<String> {
        self.write_entries(|command| !command.draft.is_asking());
        self.summary.lines(&self.id, folder)
    }

    fn write_entries(&mut self, is_due: impl Fn(&Command) -> bool) {
        let due: Vec<u64> = self.commands.iter().filter(|(_, command)| is_due(command)).map(|(key, _)| *key).collect();
        due.into_iter().for_each(|key| self.write_entry(key));
    }

    fn write_entry(&mut self, key: u64) {
        let failed = self.in_flight.wait_for_command(key);
        self.withdraw_failed(failed);
        let Some(command) = self.commands.get(&key) else { return };
        self.withdraw(key, command.draft.needless_copies(&self.versions));
        let Some(draft) = self.commands.get_mut(&key).map(|command| command.take_draft(&self.id)) else { return };
        self.summary.add(&draft);
        let has_kept = draft.buckets.expires.is_some();
        draft.buckets.close();
        match (self.gate.log_command(draft.record, draft.steps), draft.journal) {
            (Ok(()), journal) => journal.into_iter().for_each(|journal| journal.remove()),
            // The journal stays, and a recovery writes the entry once it can.
            (Err(error), _) if self.summary.problems.is_empty() => self.summary.problems.push(error.message),
            (Err(_), _) => {}
        }
        if has_kept {
            self.gate.do_upkeep(&());
        }
    }
}
