//! The one way in: resolve, judge, ask, record, act, record.

mod builder;
mod calls;
mod change;
mod chores;
mod job;
mod judge;
mod kept_data;
mod purge;
mod question;
mod rules;
mod start;
mod undo;

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Instant,
};

pub use builder::GateBuilder;
pub(crate) use calls::Caller;
pub use change::Recovery;
use jiff::Timestamp;
use job::Job;
use judge::{Decision, JudgedPlan, Permit};
pub(crate) use question::Question;
pub(crate) use rules::Rules;
pub(crate) use start::Start;
pub use undo::Undo;

use crate::{
    approval::{Approver, Queue},
    audit::{Log, OK, Record},
    error::{Error, Result},
    monitor::check_cancelled,
    policy::Grant,
    state::State,
    tool::{Output, STEPS_SHOWN},
};

/// Moves and deletes files, as far as the policy and a person allow, and records every call.
pub struct Gate {
    rules: rules::Source,
    state: State,
    pub(crate) log: Arc<Log>,
    pub(crate) queue: Queue,
    requester: String,
    approver: Option<Box<dyn Approver>>,
    /// Set if "approve and remember" is on offer. It tells this gate's requests from those of other processes.
    remembers_as: Option<u64>,
    /// Remembered approvals, by requester.
    grants: Mutex<HashMap<String, Vec<Grant>>>,
    last_chores: Mutex<Option<Instant>>,
}

/// How far a call has come without waiting for a person.
pub(crate) enum Progress {
    Done(Result<Output>),
    Asking(Box<Question>),
}

impl Gate {
    /// Resolves and judges a job. Then it is carried out, refused, or put to a person.
    fn start(&self, job: &Job<'_>, caller: Caller<'_>, mut record: Record<'static>, received: Timestamp) -> Progress {
        let decision = match self.judge(job, caller, &mut record) {
            Ok(judged) if job.is_dry_run() => return Progress::Done(self.forecast(job, judged, record)),
            Ok(judged) => judged.decide(),
            Err(error) => Decision::Refused(error),
        };
        Progress::Done(match decision {
            Decision::Allowed(permit) => self.act(job, permit, caller, record),
            Decision::Refused(error) => Err(self.refuse(record, error)),
            Decision::Ask(judged) => match self.ask(job, judged, caller, &mut record, received) {
                Ok(question) if question.is_open() => return Progress::Asking(Box::new(question)),
                Ok(question) => self.conclude(job, question, caller),
                Err(error) => Err(self.refuse(record, error)),
            },
        })
    }

    /// Takes the answer, and judges again, since the files and the policy may have changed while the person thought.
    fn conclude(&self, job: &Job<'_>, question: Question, caller: Caller<'_>) -> Result<Output> {
        let mut record = question.record.clone();
        let permit = self.take_answer(job, question, caller, &mut record).and_then(|consent| {
            let judged = self.judge(job, caller, &mut record);
            let permit = JudgedPlan::permit_by(judged, &consent)?;
            self.remember(caller.requester, consent.grant);
            Ok(permit)
        });
        match permit {
            Ok(permit) => self.act(job, permit, caller, record),
            Err(error) => Err(self.refuse(record, error)),
        }
    }

    /// Records, acts and records. Without the first record there is no act.
    fn act(&self, job: &Job<'_>, permit: Permit, caller: Caller<'_>, record: Record<'_>) -> Result<Output> {
        if let Err(error) = check_cancelled(caller.monitor) {
            return Err(self.refuse(record, error));
        }
        let judged = permit.into_plan();
        let kept_until = judged.keep().map(change::keep::expiry);
        let record = record.acting_on(&judged.plan, kept_until);
        self.log.record(&record).map_err(|error| error.and("nothing was changed"))?;

        let task = change::Task {
            id: &record.id,
            plan: &judged.plan,
            kept_until,
            state: &self.state,
            monitor: caller.monitor,
        };
        let done = if judged.plan.is_purge { drop_kept(&judged.plan) } else { change::carry_out(&task, judged.dirs) };
        let result = done
            .inspect(|_| change::set_folder_times(&job.folder_times(&judged.plan)))
            .map_err(|error| job.located(error))
            .and_then(|leftovers| job.output(&record.id, &judged.plan, leftovers));

        let logged = match &result {
            Ok(output) => self.log.outcome(&record.id, OK, job::leftovers(output).as_deref()),
            Err(error) => self.log.outcome(&record.id, error.code.as_str(), Some(&error.message)),
        };
        if let Err(error) = logged {
            caller.monitor.notice(&format!("{error}; call {} will show as interrupted", record.id));
        }
        result
    }

    /// A dry run ends here, whatever the verdict.
    fn forecast(&self, job: &Job<'_>, mut judged: JudgedPlan, record: Record<'_>) -> Result<Output> {
        if let Some(error) = judged.plan.failure.take() {
            return Err(self.refuse(record, error));
        }
        let shown = &judged.plan.steps[..judged.plan.steps.len().min(STEPS_SHOWN)];
        let record = Record { dry_run: true, outcome: Some(OK.into()), changes: Cow::Borrowed(shown), ..record };
        self.log.record(&record)?;
        Ok(job.forecast(record.id, &judged.plan, judged.effect))
    }

    fn refuse(&self, mut record: Record<'_>, error: Error) -> Error {
        record.fail(&error);
        match self.log.record(&record) {
            Ok(()) => error,
            Err(unlogged) => error.and(unlogged),
        }
    }
}

fn drop_kept(plan: &crate::plan::Plan) -> Result<Vec<String>> {
    let mut stuck = change::keep::drop_items(plan.steps.iter().filter_map(|step| step.action.source())).into_iter();
    let Some(first) = stuck.next() else { return Ok(Vec::new()) };
    Err(stuck.fold(first, Error::and).and("all the other items were dropped"))
}
