//! A call's wait for its answer. It is polled, so a waiting call needs no thread and no open file.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{Answer, Queue, Request, presence::HEARTBEAT, program::Program};
use crate::{
    Channel, Monitor,
    policy::ApproverCommand,
    text::shown,
    time::{roughly, since},
};

/// How often a waiting call looks for its answer.
pub(crate) const POLL: Duration = Duration::from_millis(25);

/// A request in the queue, as the call that waits for it sees it.
pub(crate) struct OpenRequest {
    pub(crate) request: Request,
    pub(crate) limits: Limits,
    /// Where there is an approver program, nobody else may answer.
    approver: Option<ApproverCommand>,
    running: Option<Program>,
    queue: Queue,
    began: Instant,
    last_marked: Cell<Instant>,
    last_check: Option<Instant>,
}

/// How long a call waits.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// When the call was received. The host's timeout has been running since.
    pub(crate) received: Timestamp,
    /// The policy's `approval_wait`.
    pub(crate) wait: Duration,
    /// The policy's `approval_ttl`.
    pub(crate) ttl: Duration,
}

impl OpenRequest {
    pub(crate) fn new(queue: Queue, request: Request, limits: Limits, approver: Option<ApproverCommand>) -> Self {
        queue.mark_waiting(&request.id);
        let began = Instant::now();
        Self { request, limits, approver, running: None, queue, began, last_marked: Cell::new(began), last_check: None }
    }

    pub(crate) fn has_approver_program(&self) -> bool {
        self.approver.is_some()
    }

    /// Whether the request is still unanswered. Asking also shows reviewers that the call is waiting.
    pub(crate) fn is_open(&self) -> bool {
        if self.last_marked.get().elapsed() > HEARTBEAT {
            self.queue.mark_waiting(&self.request.id);
            self.last_marked.set(Instant::now());
        }
        self.queue.is_open(&self.request.id)
    }

    /// Whether an answer may still come in time, from the approver program or from an attached reviewer.
    pub(crate) fn keeps_waiting(&mut self, monitor: &dyn Monitor) -> bool {
        if !self.is_open() || monitor.is_cancelled() {
            return false;
        }
        // Looking for a reviewer, or for a turn to run the program, takes locks, so it is done less often.
        let is_due = self.last_check.is_none_or(|last| last.elapsed() >= HEARTBEAT / 2);
        if is_due {
            self.last_check = Some(Instant::now());
        }
        if !self.has_approver_program() {
            let has_time = monitor.can_wait() && since(self.limits.received) < self.limits.wait;
            return has_time && (!is_due || self.queue.has_reviewer());
        }
        let Some(answer) = self.poll_program(is_due) else { return true };
        // If the answer cannot be stored, the call finds none and does nothing.
        let _ = self.queue.answer(&self.request.id, answer);
        self.running = None;
        false
    }

    /// Blocks for as long as [`OpenRequest::keeps_waiting`].
    pub(crate) fn wait(&mut self, monitor: &dyn Monitor) {
        let mut is_told = self.has_approver_program();
        while self.keeps_waiting(monitor) {
            if !std::mem::replace(&mut is_told, true) {
                monitor.notice("waiting for an answer in `fsgate review`");
            }
            std::thread::sleep(self.began.elapsed().clamp(Duration::from_millis(1), POLL));
        }
    }

    fn poll_program(&mut self, may_start: bool) -> Option<Answer> {
        let command = self.approver.as_ref()?;
        let failure = |what| Some(Answer::failure(format!("the approver program {} {what}", shown(&command.program))));
        if self.running.is_none()
            && may_start
            && let Some(locks) = self.queue.try_approver_locks(&self.request.id)
        {
            match Program::start(command, &self.request, locks) {
                Ok(program) => self.running = Some(program),
                Err(cause) => return failure(format!("cannot be started: {cause}")),
            }
        }
        match self.running.as_mut().map_or(Ok(None), Program::poll) {
            Ok(Some(reply)) => Answer::new(reply, Channel::Program),
            Ok(None) if self.began.elapsed() < self.limits.ttl => None,
            Ok(None) => failure(format!("gave no answer in {}", roughly(self.limits.ttl))),
            Err(cause) => failure(cause.to_string()),
        }
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        // A request for the approver program expires without its mark, and other calls may be waiting for it.
        if !self.has_approver_program() {
            self.queue.unmark_waiting(&self.request.id);
        }
    }
}

/// A call's wait for its answer, as an [`Approver`](super::Approver) sees it.
pub struct Wait<'a> {
    pub(crate) open: &'a OpenRequest,
    pub(crate) monitor: &'a dyn Monitor,
}

impl Wait<'_> {
    /// Whether to stop asking: the request was answered elsewhere, or the caller has given up.
    pub fn is_over(&self) -> bool {
        !self.open.is_open() || self.monitor.is_cancelled() || !self.monitor.can_wait()
    }

    /// The policy's `approval_ttl`, which is also the longest that an approver should wait.
    pub fn limit(&self) -> Duration {
        self.open.limits.ttl
    }
}
