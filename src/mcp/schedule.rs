//! Decides what a free thread does next, and when another thread is needed.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    call::{Job, ToolCall},
    in_flight::InFlightCalls,
    order::CallNumber,
};
use crate::approval::POLL;

/// Each holds up to about 14 open files, and the threads that walk trees 64 between them. macOS allows 256.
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
    Advance(Job),
    /// Look at all that waits, these asking calls among it.
    Poll(Vec<Job>),
}

#[derive(Default)]
pub(super) struct Schedule {
    pub(super) calls: InFlightCalls,
    /// A form can outlast its call.
    pub(super) has_open_forms: bool,
    unsent: String,
    input: Input,
    is_writing: bool,
    /// The threads that walk or advance a call.
    running: usize,
    is_batch_running: bool,
    took_newest: bool,
    polling: Polling,
    /// For how many ticks nobody has been reading, and other work has been left.
    ticks_unread: u8,
    ticks_untaken: u8,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Input {
    #[default]
    Unattended,
    /// Unattended, and the next line has come already.
    HasLine,
    BeingRead,
    Ended,
}

#[derive(Default)]
struct Polling {
    is_due: bool,
    began: Option<Instant>,
    next: Option<Instant>,
}

impl Schedule {
    pub(super) fn send(&mut self, line: Option<String>) {
        if let Some(line) = line {
            self.unsent.extend([&line, "\n"]);
        }
    }

    pub(super) fn poll_now(&mut self) {
        self.polling.is_due = true;
    }

    /// With nothing else running, the thread that read a call goes on to run it, since a hand-over would cost as much as
    /// a rename does. Otherwise reading comes first, so that a cancellation is seen at once.
    pub(super) fn next_task(&mut self) -> Option<Task> {
        let reads_first = self.input == Input::HasLine || self.running > 0 || self.ticks_unread > 1;
        if self.can_read() && !self.can_write() && (reads_first || !self.has_work()) {
            (self.input, self.ticks_unread) = (Input::BeingRead, 0);
            return Some(Task::Read);
        }
        self.next_work()
    }

    /// The next task other than reading.
    pub(super) fn next_work(&mut self) -> Option<Task> {
        if !self.has_work() {
            return None;
        }
        self.ticks_untaken = 0;
        if self.can_write() {
            self.is_writing = true;
            return Some(Task::Write(std::mem::take(&mut self.unsent)));
        }
        if self.can_poll() {
            (self.polling.is_due, self.polling.began) = (false, Some(Instant::now()));
            return Some(Task::Poll(std::mem::take(&mut self.calls.asking)));
        }
        // Calls that run one after another need no walk. Once they run side by side, a new one should soon have its turn.
        if let Some(number) = self.next_to_walk().filter(|_| self.running > 0 || !self.can_advance()) {
            self.running += 1;
            self.calls.order.begin_walk(number);
            return Some(Task::Walk(number, self.calls.get(number)));
        }
        // When threads are short, every second one goes to the newest call, which a backlog would otherwise hold up.
        self.took_newest = self.running + 1 == MAX_RUNNING && !self.took_newest;
        let job = self.calls.take_ready(!self.is_batch_running, self.took_newest)?;
        self.running += 1;
        self.is_batch_running |= job.takes_batch_lock;
        Some(Task::Advance(job))
    }

    pub(super) fn has_work(&self) -> bool {
        self.can_write() || self.can_poll() || self.can_advance() || self.next_to_walk().is_some()
    }

    pub(super) fn has_line(&self) -> bool {
        self.input == Input::HasLine
    }

    pub(super) fn is_finished(&self) -> bool {
        let is_at_work = self.has_work() || self.is_writing || self.polling.began.is_some();
        self.input == Input::Ended && !is_at_work && !self.has_waiters()
    }

    pub(super) fn end_read(&mut self, input: Input) {
        self.input = input;
    }

    pub(super) fn end_write(&mut self) {
        self.is_writing = false;
    }

    pub(super) fn end_run(&mut self, was_batch: bool) {
        self.running -= 1;
        self.is_batch_running &= !was_batch;
    }

    /// Thousands of waiting calls are polled less often, so that it takes a tenth of the time at most.
    pub(super) fn end_poll(&mut self) {
        let took = self.polling.began.take().map(|began| began.elapsed()).unwrap_or_default();
        self.polling.next = Some(Instant::now() + (9 * took).clamp(POLL, 20 * POLL));
        self.calls.get_past_hung_walk();
        if !self.is_writing {
            let reports: Vec<_> =
                self.calls.unanswered().filter_map(|call| call.progress.report(call.received)).collect();
            reports.into_iter().for_each(|report| self.send(Some(report)));
        }
    }

    /// Returns whether another thread is needed.
    pub(super) fn tick(&mut self) -> bool {
        let was_due = self.polling.is_due;
        self.polling.is_due |= self.has_waiters() && self.polling.next.is_none_or(|next| next <= Instant::now());
        self.ticks_unread = if self.can_read() { self.ticks_unread.saturating_add(1) } else { 0 };
        self.ticks_untaken = if self.has_work() { self.ticks_untaken.saturating_add(1) } else { 0 };
        let is_poll_left_to_others = !was_due && self.can_poll() && self.input == Input::BeingRead;
        self.ticks_unread > 1 || self.ticks_untaken > 1 || is_poll_left_to_others
    }

    /// How long until the next tick, unless a thread takes a task before. `None` is for ever.
    pub(super) fn pause(&self, was_active: bool) -> Option<Duration> {
        if was_active || self.can_read() || self.has_work() { Some(TICK) } else { self.has_waiters().then_some(POLL) }
    }

    fn has_waiters(&self) -> bool {
        !self.calls.is_empty() || self.has_open_forms
    }

    fn can_advance(&self) -> bool {
        self.running < MAX_RUNNING && self.calls.has_ready(!self.is_batch_running)
    }

    /// A walk holds no open file, so one can run beside the most calls.
    fn next_to_walk(&self) -> Option<CallNumber> {
        self.calls.order.next_to_walk().filter(|_| self.running <= MAX_RUNNING)
    }

    fn can_read(&self) -> bool {
        matches!(self.input, Input::Unattended | Input::HasLine) && self.unsent.len() < MAX_UNSENT_BYTES
    }

    fn can_write(&self) -> bool {
        !self.is_writing && !self.unsent.is_empty()
    }

    fn can_poll(&self) -> bool {
        self.polling.is_due && self.polling.began.is_none()
    }
}
