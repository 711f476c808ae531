//! Answers the stopped calls, one at a time. A call that waits for a person is set aside, and holds up no other.

use std::{io, sync::mpsc::Sender, time::Instant};

use super::{Commands, Setting};
use crate::{
    gate::run::{Decision, Guard},
    sys::{
        os,
        trap::{Event, NoAttempt, StoppedCall, Trap, Waiter},
    },
};

pub(super) struct Supervision {
    trap: Trap,
    waiter: Waiter,
    guard: Guard,
    commands: Commands,
    setting: Setting,
    waiting: Vec<StoppedCall>,
}

impl Supervision {
    pub(super) fn new(trap: Trap, waiter: Waiter, guard: Guard, commands: Commands, setting: Setting) -> Self {
        Self { trap, waiter, guard, commands, setting, waiting: Vec::new() }
    }

    /// Sends the summary when it is told that the command has ended, and returns when it is told no more.
    pub(super) fn run(mut self, summary: &Sender<Vec<String>>) -> io::Result<()> {
        let (mut last_look, mut is_resting) = (Instant::now(), true);
        loop {
            let interval = self.guard.next_look().or((!is_resting).then_some(Guard::INTERVAL));
            match self.waiter.next(&self.trap, interval.map(|interval| interval.saturating_sub(last_look.elapsed())))? {
                Event::Call => {
                    is_resting = false;
                    self.trap.receive().into_iter().for_each(|call| self.answer(call));
                }
                Event::Exit(command) => {
                    self.commands.forget(command);
                    self.guard.end(command);
                    self.answer_waiting();
                }
                Event::Message => drop(summary.send(self.guard.conclude(&self.setting.folder))),
                Event::Closed => break,
                Event::Timeout => {}
            }
            if interval.is_some_and(|interval| last_look.elapsed() >= interval) {
                (last_look, is_resting) = (Instant::now(), true);
                self.look_around();
            }
        }
        self.commands.keys().into_iter().for_each(|command| self.guard.end(command));
        Ok(())
    }

    fn look_around(&mut self) {
        if self.guard.has_answers() {
            self.answer_waiting();
        }
        self.guard.tidy();
        self.commands.tidy();
        self.trap.close_folders();
    }

    fn answer_waiting(&mut self) {
        for call in std::mem::take(&mut self.waiting) {
            if self.trap.is_waiting(&call) {
                self.answer(call);
            }
        }
    }

    fn answer(&mut self, call: StoppedCall) {
        let Some((mut actor, is_exempt)) = self.commands.actor(call.thread, &mut self.guard, &self.waiter) else {
            return self.trap.fail(call, os::NOT_PERMITTED);
        };
        if is_exempt {
            return self.trap.resume(call);
        }
        self.guard.note_call(&actor.thread);
        let decision = loop {
            let decision = match self.trap.read(&call, &actor.thread) {
                Err(NoAttempt::Harmless) => Decision::Proceed(None),
                Err(NoAttempt::Fails(error)) => Decision::Fail(error),
                Err(NoAttempt::Unknown(why)) => self.guard.refuse_unknown(why, &actor),
                Ok(attempt) => {
                    if self.guard.is_upkeep_of_state(&attempt, &actor) {
                        self.commands.count_as_state(&mut actor, &mut self.guard, &self.waiter);
                    }
                    self.guard.decide(&attempt, &actor)
                }
                Err(NoAttempt::Greeting { wants_exemption }) => {
                    if wants_exemption && self.commands.exempt_from_judging(&actor) {
                        // It may be about to read the log, or to undo what its own command did.
                        self.guard.write_entry_of(&actor);
                    }
                    return self.trap.answer(call, self.setting.greeting.as_bytes());
                }
            };
            if !matches!(decision, Decision::Again) {
                break decision;
            }
        };
        // The line must be there before the command can end, or its host may not read it.
        if let Decision::Proceed(Some(line)) | Decision::Refuse(Some(line)) = &decision {
            self.commands.tell(&actor, line, matches!(decision, Decision::Refuse(_)));
        }
        match decision {
            Decision::Proceed(_) => self.trap.resume(call),
            Decision::Refuse(_) => self.trap.fail(call, os::NOT_PERMITTED),
            Decision::Fail(error) => self.trap.fail(call, error),
            Decision::Wait | Decision::Again => self.waiting.push(call),
        }
    }
}
