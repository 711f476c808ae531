//! The server's threads. Workers take whatever task is next, and a timer adds a worker when the others are held up.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Scope},
    time::{Duration, Instant},
};

use super::{
    Server,
    call::{Job, Outcome, ToolCall},
    client::Session,
    lock,
    order::{CallNumber, Footprint, Targets},
    schedule::{Input, MAX_RUNNING, Schedule, Task},
    stdio,
};
use crate::{approval::POLL, sys::signals};

/// However many calls hang, one thread is left for each of walking, reading, writing and polling.
const MAX_WORKERS: usize = MAX_RUNNING + 4;
/// How long a signal waits for calls to end. One may hang in a system call, and the journal covers what it leaves.
const SIGNAL_GRACE: Duration = Duration::from_secs(10);

/// The counts and flags change only while the schedule is locked.
struct Threads<'a> {
    server: &'a Server,
    connection: Mutex<(stdio::Input, Session)>,
    workers: AtomicUsize,
    idle_workers: AtomicUsize,
    work_came: Condvar,
    /// Whether a task was taken since the last tick.
    was_active: AtomicBool,
    is_timer_resting: AtomicBool,
    timer: Condvar,
}

pub(super) fn run(server: &Server) -> io::Result<()> {
    let threads = Threads {
        server,
        connection: Mutex::new((stdio::Input::new(), Session::default())),
        workers: 1.into(),
        idle_workers: 0.into(),
        work_came: Condvar::new(),
        was_active: false.into(),
        is_timer_resting: false.into(),
        timer: Condvar::new(),
    };
    // Until the first tool call nothing is slow or waits, and a second thread would only delay the start.
    let mut schedule = server.schedule();
    while schedule.calls.is_empty()
        && let Some(task) = schedule.next_task()
    {
        drop(schedule);
        schedule = threads.perform(task);
    }
    drop(schedule);
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || exit_on_panic(|| threads.keep_time(scope)))?;
        exit_on_panic(|| threads.work(scope));
        Ok(())
    })
}

/// The other threads would wait for ever for the task that was cut short. The journal covers changes under way.
fn exit_on_panic(work: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(work)).is_err() {
        std::process::exit(101);
    }
}

impl<'a> Threads<'a> {
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let mut schedule = self.server.schedule();
        while !schedule.is_finished() {
            let has_line = schedule.has_line();
            let Some(task) = schedule.next_task() else {
                self.idle_workers.fetch_add(1, SeqCst);
                schedule = self.work_came.wait(schedule).unwrap_or_else(PoisonError::into_inner);
                self.idle_workers.fetch_sub(1, SeqCst);
                continue;
            };
            // A thread that is about to wait for input must not leave work behind.
            if matches!(task, Task::Read) && !has_line && schedule.has_work() {
                self.add_worker(scope);
            }
            self.was_active.store(true, SeqCst);
            let wakes_timer = self.is_timer_resting.swap(false, SeqCst);
            drop(schedule);
            if wakes_timer {
                self.timer.notify_one();
            }
            schedule = self.perform(task);
        }
        self.work_came.notify_all();
        self.timer.notify_one();
    }

    fn keep_time<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (mut schedule, mut signalled) = (self.server.schedule(), None);
        while !schedule.is_finished() {
            if !schedule.calls.is_empty()
                && signals::was_signalled()
                && signalled.get_or_insert_with(Instant::now).elapsed() > SIGNAL_GRACE
            {
                signals::exit();
            }
            // Where the system grants no more threads, this one helps out.
            if schedule.tick()
                && !self.add_worker(scope)
                && let Some(task) = schedule.next_work()
            {
                drop(schedule);
                schedule = self.perform(task);
                continue;
            }
            let pause = schedule.pause(self.was_active.swap(false, SeqCst));
            self.is_timer_resting.store(pause.is_none_or(|pause| pause >= POLL), SeqCst);
            schedule = match pause {
                Some(pause) => self.timer.wait_timeout(schedule, pause).unwrap_or_else(PoisonError::into_inner).0,
                None => self.timer.wait(schedule).unwrap_or_else(PoisonError::into_inner),
            };
        }
        self.work_came.notify_all();
    }

    /// Wakes an idle worker, or starts one. Returns false if the system refuses that.
    fn add_worker<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> bool {
        if self.idle_workers.load(SeqCst) > 0 || self.workers.load(SeqCst) == MAX_WORKERS {
            self.work_came.notify_one();
            return true;
        }
        let started = thread::Builder::new().spawn_scoped(scope, || exit_on_panic(|| self.work(scope)));
        started.map(|_| self.workers.fetch_add(1, SeqCst)).is_ok()
    }

    fn perform(&self, task: Task) -> MutexGuard<'a, Schedule> {
        match task {
            Task::Read => self.read(),
            Task::Write(lines) => {
                stdio::write(&lines);
                let mut schedule = self.server.schedule();
                schedule.end_write();
                schedule
            }
            Task::Walk(number, call) => self.walk(number, &call),
            Task::Advance(job) => self.advance(job),
            Task::Poll(asking) => self.poll(asking),
        }
    }

    fn read(&self) -> MutexGuard<'a, Schedule> {
        let (input, session) = &mut *lock(&self.connection);
        let next = match input.read_line() {
            Some(line) => {
                self.server.handle_line(session, line);
                if input.has_line() { Input::HasLine } else { Input::Unattended }
            }
            None => {
                self.server.has_input_ended.store(true, SeqCst);
                Input::Ended
            }
        };
        let mut schedule = self.server.schedule();
        schedule.end_read(next);
        schedule
    }

    fn walk(&self, number: CallNumber, call: &ToolCall) -> MutexGuard<'a, Schedule> {
        let targets = call.call.as_ref().ok().and_then(|call| Targets::of(call, &self.server.gate)).map(Arc::new);
        let footprint = targets.map_or_else(Footprint::unknown, |targets| {
            targets.footprint(&|key| self.server.schedule().calls.order.before_lookup(number, &targets, key), true)
        });
        let refused = self.server.schedule().calls.end_walk(number, footprint);
        self.server.refuse(refused);
        let mut schedule = self.server.schedule();
        schedule.end_run(false);
        schedule
    }

    /// The reply is sent under the same lock that frees later calls, so that theirs cannot come first.
    fn advance(&self, job: Job) -> MutexGuard<'a, Schedule> {
        let (number, is_batch) = (job.number, job.takes_batch_lock);
        let outcome = self.server.advance(job);
        let mut schedule = self.server.schedule();
        schedule.end_run(is_batch);
        match outcome {
            Outcome::Asking(job) => schedule.calls.asking.push(job),
            Outcome::Ended { line, keeps_place } => {
                schedule.send(line);
                match keeps_place {
                    Some(until) => schedule.calls.keep_place(number, until),
                    None => schedule.calls.end(number),
                }
            }
        }
        schedule
    }

    fn poll(&self, mut asking: Vec<Job>) -> MutexGuard<'a, Schedule> {
        self.server.settle_forms();
        let over: Vec<Job> = asking.extract_if(.., |job| !self.server.keeps_waiting(job)).collect();
        let refused = self.server.schedule().calls.expire_places(self.server.has_input_ended.load(SeqCst));
        self.server.refuse(refused);
        let mut schedule = self.server.schedule();
        schedule.calls.asking.append(&mut asking);
        over.into_iter().for_each(|job| schedule.calls.make_ready(job));
        schedule.end_poll();
        schedule
    }
}
