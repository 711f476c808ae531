//! The calls that were let go on. The kernel does not say how such a call ended, or even that it has.
//!
//! That matters twice. A step that the kernel failed must leave no trace. And the next call on the same name must not
//! be judged before this one has taken effect, or it could destroy a file that nobody has seen.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::Actor;
use crate::sys::{
    Kind, Stat,
    trap::{Activity, Attempt, Process, Target, Writing},
};

/// How long all others wait for a call that shows no sign of having ended, as on a network drive that hangs.
const PATIENCE: Duration = Duration::from_secs(2);
/// Beyond this many, those that have ended are looked for, since each holds folders open.
const MAX_CALLS: usize = 32;

#[derive(Default)]
pub(super) struct InFlight(Vec<Call>);

struct Call {
    thread: Arc<Process>,
    command: u64,
    /// The first shows whether the call took effect.
    targets: Vec<Target>,
    is_write: bool,
    /// Opening a file changes nothing yet, so only a call that would put another file under the name waits for it.
    only_opens: bool,
    /// False if a write within the same tick of the clock would not show.
    shows_effect: bool,
    steps: Vec<u64>,
    since: Instant,
    /// How long the thread had run its own code, when that was first looked at.
    user_time: Option<u64>,
}

/// A call that the kernel did not carry out, with the numbers of its steps.
pub(super) struct FailedCall {
    pub(super) command: u64,
    pub(super) steps: Vec<u64>,
}

impl InFlight {
    pub(super) fn add(&mut self, attempt: &Attempt, actor: &Actor, steps: Vec<u64>) {
        let is_write = match attempt {
            Attempt::Write(Target { stat: Some(_), .. }, Writing::Append) => return,
            Attempt::Write(target, _) => target.stat.is_some(),
            _ => false,
        };
        let targets: Vec<Target> = attempt.targets().cloned().collect();
        let Some(first) = targets.first() else { return };
        let only_opens = is_write && matches!(attempt, Attempt::Write(_, Writing::InPlace));
        let shows_effect = !is_write || (!only_opens && first.stat.as_ref().is_some_and(Stat::is_settled));
        let (thread, command, since) = (Arc::clone(&actor.thread), actor.command, Instant::now());
        self.0.push(Call {
            thread,
            command,
            targets,
            is_write,
            only_opens,
            shows_effect,
            steps,
            since,
            user_time: None,
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For a thread that has made its next call.
    pub(super) fn end_of(&mut self, thread: &Process) -> Option<FailedCall> {
        let call = self.0.swap_remove(self.0.iter().position(|call| call.thread.id() == thread.id())?);
        call.failure()
    }

    /// Waits for the calls on the attempt's names, or on a folder above them. False if there were none.
    pub(super) fn wait_for_rivals(&mut self, attempt: &Attempt, failed: &mut Vec<FailedCall>) -> bool {
        let overlap = |one: &Target, other: &Target| {
            let holds = |folder: &Target, inner: &Target| {
                folder.stat.is_some_and(|stat| stat.is_dir()) && crate::sys::below(&inner.path, &folder.path).is_some()
            };
            // Any path may have led through a link.
            let is_link = |target: &Target| target.stat.is_some_and(|stat| stat.kind == Kind::Symlink);
            is_link(one) || is_link(other) || one.name() == other.name() || holds(one, other) || holds(other, one)
        };
        let moves = matches!(attempt, Attempt::Move { .. } | Attempt::Exchange(..));
        let is_rival = |call: &mut Call| {
            (moves || !call.only_opens)
                && call.targets.iter().any(|one| attempt.targets().any(|other| overlap(one, other)))
        };
        let count = self.0.len();
        failed.extend(self.finish(is_rival));
        self.0.len() < count
    }

    pub(super) fn wait_for_command(&mut self, command: u64) -> Vec<FailedCall> {
        self.finish(|call| call.command == command)
    }

    /// Drops the calls that have ended, if there are many or the supervisor is idle.
    pub(super) fn sweep(&mut self, is_idle: bool) -> Vec<FailedCall> {
        if is_idle || self.0.len() > MAX_CALLS {
            self.finish(|call| call.has_taken_effect() || call.has_returned() || call.since.elapsed() > PATIENCE)
        } else {
            Vec::new()
        }
    }

    fn finish(&mut self, is_wanted: impl FnMut(&mut Call) -> bool) -> Vec<FailedCall> {
        self.0.extract_if(.., is_wanted).filter_map(Call::wait).collect()
    }
}

impl Call {
    fn has_returned(&mut self) -> bool {
        match self.thread.activity() {
            Activity::Elsewhere => true,
            Activity::InGuardedCall => false,
            Activity::Running { user_time } => *self.user_time.get_or_insert(user_time) < user_time,
        }
    }

    /// In doubt, a step counts as done, and its file stays kept.
    fn wait(mut self) -> Option<FailedCall> {
        while !self.has_taken_effect() {
            if self.has_returned() {
                return self.failure();
            } else if self.since.elapsed() > PATIENCE {
                break;
            }
            std::thread::sleep(Duration::from_micros(20));
        }
        None
    }

    /// For a call that is known to have ended.
    fn failure(self) -> Option<FailedCall> {
        (!self.steps.is_empty() && self.shows_effect && !self.has_taken_effect())
            .then_some(FailedCall { command: self.command, steps: self.steps })
    }

    fn has_taken_effect(&self) -> bool {
        let target = &self.targets[0];
        match (target.stat, target.entry().stat()) {
            (Some(before), Ok(Some(now))) if self.is_write => now != before,
            (Some(before), Ok(Some(now))) => !now.is_same_file(&before),
            (None, Ok(None)) => false,
            _ => true,
        }
    }
}
