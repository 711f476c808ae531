//! The ways in which a tool call enters the gate.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Gate, Progress, Question, Rules,
    job::{self, Job},
    judge::comes_before_rules,
};
use crate::{
    approval::Approver,
    audit::{Channel, Record},
    error::Result,
    monitor::Monitor,
    plan::Plan,
    tool::{Call, Change, Effect, Malformed, Output},
};

/// Who makes a call, and how to reach the person behind it.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub(crate) requester: &'a str,
    pub(crate) approver: Option<(Channel, &'a dyn Approver)>,
    pub(crate) monitor: &'a dyn Monitor,
}

impl Gate {
    /// Makes a call, and blocks until it is done, refused or left pending.
    pub fn call(&self, call: &Call) -> Result<Output> {
        self.call_with(call, &())
    }

    /// Like [`Gate::call`], with a monitor that follows the progress and can cancel.
    pub fn call_with(&self, call: &Call, monitor: &dyn Monitor) -> Result<Output> {
        self.call_as(Ok(call), self.own_caller(monitor))
    }

    /// Like [`Gate::call`], for a call as agents write it: `{"tool": NAME, "params": {...}}`.
    pub fn call_json(&self, json: &[u8]) -> Result<Output> {
        self.call_as(Call::from_json(json).as_ref(), self.own_caller(&()))
    }

    pub(crate) fn call_as(&self, call: Result<&Call, &Malformed>, caller: Caller<'_>) -> Result<Output> {
        let (job, record) = self.admit(call, caller)?;
        self.run(&job, caller, record)
    }

    /// Takes a call as far as it can go without waiting for a person. `received` is when it was read.
    pub(crate) fn begin(&self, call: Result<&Call, &Malformed>, caller: Caller<'_>, received: Timestamp) -> Progress {
        match self.admit(call, caller) {
            Ok((job, record)) => self.start(&job, caller, record, received),
            Err(error) => Progress::Done(Err(error)),
        }
    }

    /// Ends a call that [`Gate::begin`] left asking: by its answer, or as `approval-pending` if there is none.
    pub(crate) fn finish(&self, call: &Call, question: Question, caller: Caller<'_>) -> Result<Output> {
        match Job::of_call(call, &self.queue) {
            Ok(job) => self.conclude(&job, question, caller),
            Err(error) => Err(self.refuse(question.record, error)),
        }
    }

    /// The steps that `resume` stands for.
    pub(crate) fn changes_of_batch(&self, id: &str) -> Result<Option<Vec<Change>>> {
        self.queue.batch(id)
    }

    /// Takes a job to its end on this thread.
    pub(super) fn run(&self, job: &Job<'_>, caller: Caller<'_>, record: Record<'static>) -> Result<Output> {
        match self.start(job, caller, record, Timestamp::now()) {
            Progress::Done(result) => result,
            Progress::Asking(mut question) => match self.wait_for_answer(&mut question, caller) {
                Ok(()) => self.conclude(job, *question, caller),
                Err(error) => Err(self.refuse(question.record, error)),
            },
        }
    }

    /// A call that is no job is logged as refused.
    fn admit<'a>(&self, call: Result<&'a Call, &Malformed>, caller: Caller<'_>) -> Result<(Job<'a>, Record<'static>)> {
        if call.is_ok_and(|call| !call.is_dry_run()) {
            self.do_chores(caller.monitor);
        }
        let tool = call.map_or_else(|malformed| malformed.tool, |call| Some(call.tool()));
        let record = job::new_record(tool, caller.requester);
        match call.map_err(|malformed| malformed.error.clone()).and_then(|call| Job::of_call(call, &self.queue)) {
            Ok(job) => Ok((job, record)),
            Err(error) => Err(self.refuse(record, error)),
        }
    }

    /// The verdict on a call and the reason for it, with nothing done or recorded.
    pub(crate) fn explain(&self, call: &Call) -> Result<(Effect, String, Plan)> {
        let job = Job::of_call(call, &self.queue)?.into_dry_run();
        let judged = self.judge(&job, self.own_caller(&()), &mut job::new_record(None, ""))?;
        match &judged.plan.failure {
            Some(error) if comes_before_rules(error) => Err(error.clone()),
            _ => Ok((judged.effect, job.verdict(&judged.rules, &judged.plan, &[]).to_string(), judged.plan)),
        }
    }

    pub(crate) fn kept_data(&self) -> super::kept_data::KeptData<'_> {
        super::kept_data::KeptData::new(&self.state)
    }

    pub(crate) fn rules(&self) -> Result<Arc<Rules>> {
        self.rules.current()
    }

    pub(super) fn own_caller<'a>(&'a self, monitor: &'a dyn Monitor) -> Caller<'a> {
        let approver = self.approver.as_deref().map(|approver| (Channel::Library, approver));
        Caller { requester: &self.requester, approver, monitor }
    }
}
