//! The ways in which a tool call enters the gate.
//!
//! [`Gate::run`] blocks while a person is asked. The server must not, so it uses [`Gate::begin`] and [`Gate::finish`].

use std::sync::Arc;

use jiff::Timestamp;

use super::{CallState, Gate, Operation, Question, Rules, judge::comes_before_rules};
use crate::{
    approval::Approver,
    audit::{Channel, Record},
    error::Result,
    monitor::Monitor,
    plan::Plan,
    tool::{Call, Change, Effect, Malformed, Output, Retention},
};

/// Who makes a call, and how to reach the person behind it.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub(crate) requester: &'a str,
    pub(crate) approver: Option<(Channel, &'a dyn Approver)>,
    pub(crate) monitor: &'a dyn Monitor,
}

/// The result of a call, with its id in the log.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Receipt {
    /// The id by which [`Gate::history`] lists the call, and by which [`Gate::undo`] reverses it.
    pub id: String,
    /// What came of the call.
    pub result: Result<Output>,
}

impl Gate {
    /// Makes a call, and blocks until it is done, refused or left pending.
    pub fn call(&self, call: &Call) -> Result<Output> {
        self.call_with(call, &())
    }

    /// Like [`Gate::call`], with a monitor that follows the progress and can cancel.
    pub fn call_with(&self, call: &Call, monitor: &dyn Monitor) -> Result<Output> {
        self.call_with_receipt(call, monitor).result
    }

    /// Like [`Gate::call_with`], and also tells the call's id, whatever came of it.
    pub fn call_with_receipt(&self, call: &Call, monitor: &dyn Monitor) -> Receipt {
        self.call_as(Ok(call), self.own_caller(monitor))
    }

    /// Like [`Gate::call`], for a call as agents write it: `{"tool": NAME, "params": {...}}`.
    pub fn call_json(&self, json: &[u8]) -> Result<Output> {
        self.call_as(Call::from_json(json).as_ref(), self.own_caller(&())).result
    }

    pub(crate) fn call_as(&self, call: Result<&Call, &Malformed>, caller: Caller<'_>) -> Receipt {
        match self.receive(call, caller) {
            (Err(error), record) => {
                Receipt { id: record.id.clone(), result: self.refuse_unless_resumed(call.ok(), record, error) }
            }
            (operation, record) => self.run(operation, caller, record),
        }
    }

    /// Takes a call as far as it can go without waiting for a person. `received` is when it was read.
    pub(crate) fn begin(&self, call: Result<&Call, &Malformed>, caller: Caller<'_>, received: Timestamp) -> CallState {
        match self.receive(call, caller) {
            (Ok(operation), record) => self.start(&operation, caller, record, received),
            (Err(error), record) => CallState::Done(self.refuse_unless_resumed(call.ok(), record, error)),
        }
    }

    /// Ends a call that [`Gate::begin`] left asking: by its answer, or as `approval-pending` if there is none.
    pub(crate) fn finish(&self, call: &Call, question: Question, caller: Caller<'_>) -> Result<Output> {
        match Operation::of_call(call, &self.queue) {
            Ok(operation) => self.conclude(&operation, question, caller),
            Err(error) => Err(self.refuse(question.record, error)),
        }
    }

    /// Takes an operation to its end on this thread. One that could not even be put together is logged as refused.
    pub(super) fn run(&self, operation: Result<Operation<'_>>, caller: Caller<'_>, record: Record) -> Receipt {
        let id = record.id.clone();
        let result = match operation {
            Err(error) => Err(self.refuse(record, error)),
            Ok(operation) => match self.start(&operation, caller, record, Timestamp::now()) {
                CallState::Done(result) => result,
                CallState::Asking(mut question) => match self.wait_for_answer(&mut question, caller) {
                    Ok(()) => self.conclude(&operation, *question, caller),
                    Err(error) => Err(self.refuse(question.record, error)),
                },
            },
        };
        Receipt { id, result }
    }

    fn receive<'a>(&self, call: Result<&'a Call, &Malformed>, caller: Caller<'_>) -> (Result<Operation<'a>>, Record) {
        if call.is_ok_and(|call| !call.is_dry_run()) {
            self.do_upkeep(caller.monitor);
        }
        let tool = call.map_or_else(|malformed| malformed.tool, |call| Some(call.tool()));
        let call = call.map_err(|malformed| malformed.error.clone());
        (
            call.and_then(|call| Operation::of_call(call, &self.queue)),
            Record::new(tool.map(Into::into), caller.requester),
        )
    }

    /// Judges a call, and stops there: its verdict, the reason and the plan, with nothing done or recorded.
    pub(crate) fn explain(&self, call: &Call) -> Result<(Effect, String, Plan)> {
        let operation = Operation::of_call(call, &self.queue)?.into_dry_run();
        let judged = self.judge(&operation, self.own_caller(&()), &mut Record::default())?;
        match &judged.plan.failure {
            Some(error) if comes_before_rules(error) => Err(error.clone()),
            _ => Ok((judged.effect, operation.verdict(&judged.rules, &judged.plan, &[]).to_string(), judged.plan)),
        }
    }

    /// The steps that `resume` stands for.
    pub(crate) fn changes_of_batch(&self, id: &str) -> Result<Option<Vec<Change>>> {
        self.queue.batch(id)
    }

    /// How the policy keeps deleted data. One that is broken keeps nothing, as it lets nothing be deleted.
    pub(crate) fn retention(&self) -> Option<Retention> {
        self.rules.current().ok()?.judge.policy.retention()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn last_seen_rules(&self) -> Option<Arc<Rules>> {
        self.rules.last_seen()
    }

    pub(crate) fn rules(&self) -> Result<Arc<Rules>> {
        self.rules.current()
    }

    pub(super) fn own_caller<'a>(&'a self, monitor: &'a dyn Monitor) -> Caller<'a> {
        let approver = self.approver.as_deref().map(|approver| (Channel::Library, approver));
        Caller { requester: &self.requester, approver, monitor }
    }
}
