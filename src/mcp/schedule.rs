//! Decides what a free thread does next, and when another thread is needed.

use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    call::ToolCall, describe::ListedTools, execution::Execution, forms::Forms, in_flight::InFlightCalls,
    order::CallNumber,
};
use crate::approval::POLL;

/// Each call holds up to about 14 open files, and the threads that walk trees 64 between them. macOS allows 256.
pub(super) const MAX_RUNNING: usize = 10;
/// Past this, nothing is read until the client reads.
const MAX_UNSENT_BYTES: usize = 16 << 20;
/// Work that is left over two ticks in a row gets another thread.
const TICK: Duration = Duration::from_millis(5);

pub(super) enum Task {
    Read,
    Write(String),
    /// Find out which entries the call uses.
    Walk(CallNumber, Arc<ToolCall>),
    Advance(Execution),
    /// Look at all that waits, these asking calls among it.
    Poll(Vec<Execution>),
}

/// All the state that the threads share.
#[derive(Default)]
pub(super) struct Schedule {
    pub(super) calls: InFlightCalls,
    pub(super) forms: Forms,
    pub(super) listed: ListedTools,
    pub(super) reading: Reading,
    pub(super) is_writing: bool,
    pub(super) is_poll_due: bool,
    /// The worker threads apart from the main one.
    pub(super) added_workers: usize,
    pub(super) idle_workers: usize,
    /// Whether the timer's next tick is far off, so that a thread that takes a task must wake it.
    pub(super) is_timer_resting: bool,
    /// Whether a task was taken since the last tick.
    pub(super) was_active: bool,
    unsent: String,
    /// The threads that walk or advance a call.
    running: usize,
    is_batch_running: bool,
    took_newest: bool,
    is_polling: bool,
    next_poll: Option<Instant>,
    /// For how many ticks nobody has been reading, and other work has been left.
    ticks_unread: u8,
    ticks_untaken: u8,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Reading {
    #[default]
    Idle,
    /// Nobody is reading, and the next line has come already.
    HasLine,
    UnderWay,
    Ended,
}

impl Schedule {
    pub(super) fn send(&mut self, line: Option<String>) {
        if let Some(line) = line {
            self.unsent.extend([&line, "\n"]);
        }
    }

    /// With nothing else running, the thread that read a call goes on to run it, since a hand-over would cost as much
    /// as a rename does. Otherwise reading comes first, so that a cancellation is seen at once.
    pub(super) fn next_task(&mut self) -> Option<Task> {
        let reads_first = self.reading == Reading::HasLine || self.running > 0 || self.ticks_unread > 1;
        if self.can_read() && !self.can_write() && (reads_first || !self.has_work()) {
            (self.reading, self.ticks_unread) = (Reading::UnderWay, 0);
            return Some(Task::Read);
        }
        self.next_work()
    }

    /// Takes the next task other than reading.
    pub(super) fn next_work(&mut self) -> Option<Task> {
        if !self.has_work() {
            return None;
        }
        self.ticks_untaken = 0;
        if self.can_write() {
            self.is_writing = true;
            return Some(Task::Write(mem::take(&mut self.unsent)));
        }
        if self.can_poll() {
            (self.is_poll_due, self.is_polling) = (false, true);
            return Some(Task::Poll(mem::take(&mut self.calls.asking)));
        }
        // Calls that run one after another need no walk. Once they run side by side, a new one should soon have its
        // turn.
        if let Some(number) = self.next_to_walk().filter(|_| self.running > 0 || !self.can_advance()) {
            self.running += 1;
            self.calls.order.begin_walk(number);
            return Some(Task::Walk(number, Arc::clone(&self.calls.all[&number])));
        }
        // With more calls than threads, every second turn goes to the newest, which the backlog would otherwise hold up.
        self.took_newest = self.running + self.calls.ready_count() > MAX_RUNNING && !self.took_newest;
        let execution = self.calls.take_ready(!self.is_batch_running, self.took_newest)?;
        self.running += 1;
        self.is_batch_running |= execution.takes_batch_lock;
        Some(Task::Advance(execution))
    }

    pub(super) fn has_work(&self) -> bool {
        self.can_write() || self.can_poll() || self.can_advance() || self.next_to_walk().is_some()
    }

    pub(super) fn has_input_ended(&self) -> bool {
        self.reading == Reading::Ended
    }

    pub(super) fn is_finished(&self) -> bool {
        self.has_input_ended() && !(self.has_work() || self.is_writing || self.is_polling || self.has_waiters())
    }

    pub(super) fn end_run(&mut self, was_batch: bool) {
        self.running -= 1;
        self.is_batch_running &= !was_batch;
    }

    /// Thousands of waiting calls are polled less often, so that it takes a tenth of the time at most.
    pub(super) fn end_poll(&mut self, took: Duration) {
        (self.is_polling, self.next_poll) = (false, Some(Instant::now() + (9 * took).clamp(POLL, 20 * POLL)));
        if !self.is_writing {
            let reports: Vec<_> =
                self.calls.unanswered().filter_map(|call| call.progress.report(call.received)).collect();
            reports.into_iter().for_each(|report| self.send(Some(report)));
        }
    }

    /// Returns whether another thread is needed.
    pub(super) fn tick(&mut self) -> bool {
        self.is_poll_due |= self.has_waiters() && self.next_poll.is_none_or(|next| next <= Instant::now());
        self.ticks_unread = if self.can_read() { self.ticks_unread.saturating_add(1) } else { 0 };
        self.ticks_untaken = if self.has_work() { self.ticks_untaken.saturating_add(1) } else { 0 };
        self.ticks_unread > 1 || self.ticks_untaken > 1
    }

    pub(super) fn until_next_tick(&mut self) -> Duration {
        let is_busy = mem::take(&mut self.was_active) || self.can_read() || self.has_work();
        self.is_timer_resting = !is_busy;
        match (is_busy, self.has_waiters()) {
            (true, _) => TICK,
            (false, true) => POLL,
            (false, false) => Duration::MAX,
        }
    }

    /// A form can outlast its call.
    fn has_waiters(&self) -> bool {
        !self.calls.all.is_empty() || self.forms.has_open()
    }

    fn can_advance(&self) -> bool {
        self.running < MAX_RUNNING && self.calls.has_ready(!self.is_batch_running)
    }

    /// A walk holds no open file, so one can run beside the most calls.
    fn next_to_walk(&self) -> Option<CallNumber> {
        self.calls.order.next_to_walk().filter(|_| self.running <= MAX_RUNNING)
    }

    fn can_read(&self) -> bool {
        matches!(self.reading, Reading::Idle | Reading::HasLine) && self.unsent.len() < MAX_UNSENT_BYTES
    }

    fn can_write(&self) -> bool {
        !self.is_writing && !self.unsent.is_empty()
    }

    fn can_poll(&self) -> bool {
        self.is_poll_due && !self.is_polling
    }
}
