//! The server's threads. Workers take whatever task is next, and a timer adds a worker when the others are held up.

use std::{
    io, mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, MutexGuard, PoisonError},
    thread::{self, Scope},
    time::{Duration, Instant},
};

use super::{
    Server,
    call::ToolCall,
    execution::Execution,
    lock,
    order::{CallNumber, Footprint, Targets},
    schedule::{MAX_RUNNING, Reading, Schedule, Task},
    stdio,
};
use crate::sys::signals;

/// However many calls hang, one thread is left for each of walking, reading, writing and polling.
const MAX_WORKERS: usize = MAX_RUNNING + 4;
/// How long a signal waits for calls to end. One may hang in a system call, and the journal covers what it leaves.
const SIGNAL_GRACE: Duration = Duration::from_secs(10);

impl Server {
    pub(super) fn run(&self) -> io::Result<()> {
        // Until the first tool call nothing is slow or waits, and a second thread would only delay the start.
        let mut schedule = self.schedule();
        while schedule.calls.all.is_empty()
            && let Some(task) = schedule.next_task()
        {
            schedule = self.perform(task, schedule);
        }
        drop(schedule);
        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, || self.run_thread(|| self.keep_time(scope)))?;
            self.run_thread(|| self.work(scope));
            Ok(())
        })
    }

    /// A thread ends only when the server is finished, so it wakes the others to end too.
    fn run_thread(&self, body: impl FnOnce()) {
        // After a panic the others would wait for ever for its task. The journal covers changes under way.
        if catch_unwind(AssertUnwindSafe(body)).is_err() {
            std::process::exit(101);
        }
        self.wake_worker.notify_all();
        self.wake_timer.notify_one();
    }

    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let mut schedule = self.schedule();
        while !schedule.is_finished() {
            let has_line = schedule.reading == Reading::HasLine;
            let Some(task) = schedule.next_task() else {
                schedule.idle_workers += 1;
                schedule = self.wake_worker.wait(schedule).unwrap_or_else(PoisonError::into_inner);
                schedule.idle_workers -= 1;
                continue;
            };
            // A thread that is about to wait for input must not leave work behind.
            if matches!(task, Task::Read) && !has_line && schedule.has_work() {
                self.add_worker(&mut schedule, scope);
            }
            schedule = self.perform(task, schedule);
        }
    }

    fn keep_time<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (mut schedule, mut signalled) = (self.schedule(), None);
        while !schedule.is_finished() {
            if !schedule.calls.all.is_empty()
                && signals::was_signalled()
                && signalled.get_or_insert_with(Instant::now).elapsed() > SIGNAL_GRACE
            {
                signals::exit();
            }
            // Where the system grants no more threads, this one helps out.
            if schedule.tick()
                && !self.add_worker(&mut schedule, scope)
                && let Some(task) = schedule.next_work()
            {
                schedule = self.perform(task, schedule);
            } else {
                let pause = schedule.until_next_tick();
                schedule = self.wake_timer.wait_timeout(schedule, pause).unwrap_or_else(PoisonError::into_inner).0;
            }
        }
    }

    /// Wakes an idle worker, or starts one. Returns false if the system refuses that.
    fn add_worker<'scope>(&'scope self, schedule: &mut Schedule, scope: &'scope Scope<'scope, '_>) -> bool {
        if schedule.idle_workers > 0 || 1 + schedule.added_workers == MAX_WORKERS {
            self.wake_worker.notify_one();
            return true;
        }
        let has_started = thread::Builder::new().spawn_scoped(scope, || self.run_thread(|| self.work(scope))).is_ok();
        schedule.added_workers += usize::from(has_started);
        has_started
    }

    /// Unlocks the schedule while the task is done.
    fn perform(&self, task: Task, mut schedule: MutexGuard<'_, Schedule>) -> MutexGuard<'_, Schedule> {
        schedule.was_active = true;
        let wakes_timer = mem::take(&mut schedule.is_timer_resting);
        drop(schedule);
        if wakes_timer {
            self.wake_timer.notify_one();
        }
        match task {
            Task::Read => self.read(),
            Task::Write(lines) => {
                stdio::write(&lines);
                self.schedule().is_writing = false;
            }
            Task::Walk(number, call) => self.walk(number, &call),
            Task::Advance(execution) => {
                let is_batch = execution.takes_batch_lock;
                self.advance(execution);
                self.schedule().end_run(is_batch);
            }
            Task::Poll(asking) => self.poll(asking),
        }
        self.schedule()
    }

    fn read(&self) {
        let (input, session) = &mut *lock(&self.connection);
        let reading = input.read_line().map_or(Reading::Ended, |line| {
            self.handle_line(session, line);
            if input.has_line() { Reading::HasLine } else { Reading::Idle }
        });
        self.schedule().reading = reading;
    }

    fn walk(&self, number: CallNumber, call: &ToolCall) {
        let targets = call.parsed.as_ref().ok().and_then(|call| Targets::of(call, &self.gate)).map(Arc::new);
        let footprint = targets.map_or_else(Footprint::unknown, |targets| {
            targets.footprint(&|key| self.schedule().calls.order.before_lookup(number, &targets, key), true)
        });
        self.update_calls(|calls| calls.end_walk(number, footprint));
        self.schedule().end_run(false);
    }

    fn poll(&self, mut asking: Vec<Execution>) {
        let began = Instant::now();
        self.settle_forms();
        let over: Vec<_> = asking.extract_if(.., |execution| !self.keeps_waiting(execution)).collect();
        let has_input_ended = self.schedule().has_input_ended();
        self.update_calls(|calls| calls.expire_places(has_input_ended));
        let mut schedule = self.schedule();
        schedule.calls.asking.append(&mut asking);
        over.into_iter().for_each(|execution| schedule.calls.make_ready(execution));
        schedule.calls.skip_hung_walk();
        schedule.end_poll(began.elapsed());
    }
}
