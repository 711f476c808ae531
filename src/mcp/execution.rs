//! The one route from a tool call through the gate to its reply.

use std::{
    io::Write,
    sync::{Arc, atomic::Ordering::SeqCst},
    time::{Duration, Instant},
};

use super::{
    Server,
    call::ToolCall,
    forms::Asked,
    in_flight::InFlightCalls,
    order::CallNumber,
    response::{Recipient, Response, response},
};
use crate::{
    approval::POLL,
    error::{Code, Error},
    gate::{CallState, Caller, Question},
    monitor::Monitor,
    sys::signals::{self, SignalGuard},
    tool::{Call, Malformed},
};

/// How far a call has come. One thread or one waiting list owns it at a time, so a call cannot run twice.
pub(super) struct Execution {
    pub(super) call: Arc<ToolCall>,
    /// This is 0 until the call is admitted.
    pub(super) number: CallNumber,
    pub(super) takes_batch_lock: bool,
    /// This is set once the call has begun and waits for a person.
    pub(super) question: Option<(Box<Question>, Asked)>,
    recipient: Recipient,
    /// This is held from the start of the call to its end, so that a signal lets it roll back or stop its approver.
    signals: Option<SignalGuard>,
}

impl Execution {
    pub(super) fn new(call: ToolCall, recipient: Recipient) -> Self {
        let takes_batch_lock =
            matches!(call.parsed, Ok(Call::ApplyChanges { dry_run: false, .. } | Call::RestoreFile { .. }));
        Self { call: Arc::new(call), number: 0, takes_batch_lock, question: None, recipient, signals: None }
    }
}

impl Server {
    /// Takes a call as far as it can go without waiting for a person. One that was stopped is only logged and answered.
    pub(super) fn advance(&self, mut execution: Execution) {
        execution.signals.get_or_insert_with(SignalGuard::hold);
        let call = &*Arc::clone(&execution.call);
        let monitor = CallMonitor { server: self, call, may_act: true };
        let caller = Caller { requester: &call.client.requester, approver: None, monitor: &monitor };
        let (question, asked) = match execution.question.take() {
            Some(waited) => waited,
            None => match self.begin(call, caller) {
                CallState::Done(result) => return self.end(execution, call.response(result, &self.tools), None),
                CallState::Asking(mut question) => {
                    let asked = self.ask_host(call, &question);
                    if self.is_answer_awaited(call, &mut question, &asked) {
                        execution.question = Some((question, asked));
                        return self.schedule().calls.asking.push(execution);
                    }
                    (question, asked)
                }
            },
        };
        let wait = question.approval_wait();
        let parsed = call.parsed.as_ref().map_err(|malformed| malformed.error.clone());
        match (parsed.and_then(|parsed| self.gate.finish(parsed, *question, caller)), asked) {
            (Err(error), Asked::InReply(form)) if error.code == Code::ApprovalPending => {
                self.end(execution, Ok(form), Some(wait));
            }
            (result, _) => self.end(execution, call.response(result, &self.tools), None),
        }
    }

    /// Makes a change to the calls in flight. Those that it refuses are then logged and answered, outside the lock.
    pub(super) fn update_calls<Refused>(&self, change: impl FnOnce(&mut InFlightCalls) -> Refused)
    where
        Refused: IntoIterator<Item = Execution>,
    {
        let refused = change(&mut self.schedule().calls);
        refused.into_iter().for_each(|execution| self.advance(execution));
    }

    /// Whether a call that is asking should go on waiting.
    pub(super) fn keeps_waiting(&self, execution: &mut Execution) -> bool {
        let Execution { call, question: Some((question, asked)), takes_batch_lock, .. } = execution else {
            return false;
        };
        let is_awaited = self.is_answer_awaited(call, question, asked);
        // A batch that ends without an answer will not act, and need not wait for one that is running.
        *takes_batch_lock &= is_awaited || !(call.stop_reason.get().is_some() || question.is_open());
        is_awaited
    }

    fn begin(&self, call: &ToolCall, caller: Caller<'_>) -> CallState {
        let reason = call.stop_reason.get().cloned().or_else(|| signals::was_signalled().then(Error::cancelled));
        match (&call.parsed, reason) {
            // The gate only logs a call that it is given as an error.
            (Ok(parsed), Some(error)) => {
                self.gate.begin(Err(&Malformed { tool: Some(parsed.tool()), error }), caller, call.received)
            }
            (parsed, _) => self.gate.begin(parsed.as_ref(), caller, call.received),
        }
    }

    fn is_answer_awaited(&self, call: &ToolCall, question: &mut Question, asked: &Asked) -> bool {
        let monitor = CallMonitor { server: self, call, may_act: false };
        let awaits_form = match asked {
            Asked::InReply(_) => Some(false),
            Asked::InRequest => self.awaits_form(question, call.received, monitor.is_cancelled()),
            Asked::Not => None,
        };
        awaits_form.unwrap_or_else(|| question.keeps_waiting(&monitor))
    }

    /// If the reply is a form, the call keeps its place for `repeat_within`, since the host is to repeat it.
    fn end(&self, execution: Execution, reply: Response, repeat_within: Option<Duration>) {
        let Execution { call, number, recipient, signals, .. } = execution;
        drop(signals);
        let is_wanted = !call.is_withdrawn.load(SeqCst);
        let line = recipient.deliver(is_wanted.then(|| response(Some(&call.id), reply)));
        let rules = self.gate.last_seen_rules();
        // The reply is queued under the same lock that frees later calls, so that theirs cannot come first.
        let mut schedule = self.schedule();
        let notification = rules.as_ref().and_then(|rules| schedule.listed.outdate(rules));
        schedule.send(notification);
        schedule.send(line);
        match repeat_within.filter(|_| is_wanted) {
            Some(wait) => _ = schedule.calls.to_be_repeated.insert(number, Instant::now() + wait),
            None => schedule.calls.end(number),
        }
    }
}

struct CallMonitor<'a> {
    server: &'a Server,
    call: &'a ToolCall,
    may_act: bool,
}

impl Monitor for CallMonitor<'_> {
    /// The gate calls this just before it acts. A call that was ordered by the spelling of its paths, because a lookup
    /// hung, waits here until the lookup confirms that order.
    fn is_cancelled(&self) -> bool {
        let is_stopped = || self.call.stop_reason.get().is_some() || signals::was_signalled();
        while self.may_act && self.call.is_guessed.load(SeqCst) && !is_stopped() {
            std::thread::sleep(POLL);
        }
        is_stopped()
    }

    fn can_wait(&self) -> bool {
        !self.server.schedule().has_input_ended()
    }

    fn progress(&self, done: u64, total: u64) {
        self.call.progress.advance(done, total);
    }

    fn notice(&self, text: &str) {
        let _ = writeln!(std::io::stderr(), "fsgate: {text}");
    }
}
