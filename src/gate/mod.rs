//! The one way in: resolve, judge, ask, record, act, record.

mod batch_lock;
mod builder;
mod calls;
mod change;
mod expiry;
mod grants;
mod history;
mod judge;
mod kept_data;
mod later;
mod operation;
mod preview;
mod purge;
mod question;
mod restore;
mod review;
mod rules;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) mod run;
mod settle;
mod start;
mod trash;
mod undo;
mod undo_run;
mod upkeep;

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

pub use builder::GateBuilder;
pub(crate) use calls::Caller;
pub use calls::Receipt;
pub use change::Recovery;
pub use grants::RememberedApproval;
pub use history::{History, LeadingStep, LoggedCall, Reversibility};
use jiff::Timestamp;
use judge::{Decision, JudgedPlan, Permit};
use operation::Operation;
pub(crate) use preview::{Preview, ReviewerCall};
pub use purge::Purge;
pub(crate) use question::Question;
pub use restore::Restore;
pub use review::Reviewer;
pub(crate) use rules::{EnclosingRun, Rules};
pub(crate) use settle::{Ruling, Settled};
pub(crate) use start::{Role, Start};
pub use undo::{Undo, UndoOptions};

use crate::{
    approval::{Approver, Queue},
    audit::{Log, Outcome, Record},
    error::{Error, Result},
    monitor::check_cancelled,
    state::State,
    tool::Output,
    trash::{Store, Trash},
};

/// Moves and deletes files, as far as the policy and a person allow, and records every call.
pub struct Gate {
    rules: rules::RulesLoader,
    state: State,
    log: Arc<Log>,
    queue: Queue,
    trash: Trash,
    expiry: expiry::Expiry,
    requester: String,
    /// The run that this process is inside.
    run: Option<String>,
    approver: Option<Box<dyn Approver>>,
    grants: grants::Grants,
    last_upkeep: Mutex<Option<Instant>>,
}

/// How far a call has come without waiting for a person.
#[expect(clippy::large_enum_variant, reason = "the large variant is the usual one, and is returned at once")]
pub(crate) enum CallState {
    Done(Result<Output>),
    Asking(Box<Question>),
}

impl Gate {
    /// Resolves and judges an operation. Then it is carried out, refused, or put to a person.
    fn start(
        &self,
        operation: &Operation<'_>,
        caller: Caller<'_>,
        mut record: Record,
        received: Timestamp,
    ) -> CallState {
        let decision = match self.judge(operation, caller, &mut record) {
            Ok(judged) if operation.is_dry_run() => return CallState::Done(self.forecast(operation, &judged, record)),
            Ok(judged) => judged.decide(),
            Err(error) => Decision::Refused(error),
        };
        CallState::Done(match decision {
            Decision::Allowed(permit) => self.act(operation, permit, caller, record),
            Decision::Refused(error) => self.refuse_unless_done(operation, record, error),
            Decision::Ask(judged) => match self.ask(operation, judged, caller, &mut record, received) {
                Ok(question) if question.is_open() => return CallState::Asking(Box::new(question)),
                Ok(question) => self.conclude(operation, question, caller),
                Err(error) => Err(self.refuse(record, error)),
            },
        })
    }

    /// Takes the answer, and judges again, since the files and the policy may have changed while the person thought.
    fn conclude(&self, operation: &Operation<'_>, question: Question, caller: Caller<'_>) -> Result<Output> {
        let mut record = question.record.clone();
        let permit = self.take_answer(operation, question, caller, &mut record).and_then(|consent| {
            let permit = self.judge(operation, caller, &mut record)?.permit_by(&consent)?;
            if let Some(Err(error)) = consent.grant.map(|grant| self.grants.add(&self.state, caller.requester, grant)) {
                caller.monitor.notice(&format!("{error}; the approval is not remembered"));
            }
            Ok(permit)
        });
        match permit {
            Ok(permit) => self.act(operation, permit, caller, record),
            Err(error) => Err(self.refuse(record, error)),
        }
    }

    /// Records, acts and records. Without the first record there is no act.
    fn act(&self, operation: &Operation<'_>, mut permit: Permit, caller: Caller<'_>, record: Record) -> Result<Output> {
        if let Err(error) = check_cancelled(caller.monitor) {
            return Err(self.refuse(record, error));
        }
        let (id, kept_until) = (record.id.clone(), permit.plan().keep.map(crate::trash::expiry));
        let record = operation.with_undo_details(Record { run: self.run.clone(), ..record }, permit.plan());
        self.log
            .record(&record.acting_on(permit.plan(), kept_until))
            .map_err(|error| error.and("nothing was changed"))?;

        let context =
            change::Context { id: &id, kept_until, state: &self.state, trash: &self.trash, monitor: caller.monitor };
        let result = change::carry_out(&mut permit, &context)
            .map_err(|error| operation.with_step_if_batch(error))
            .and_then(|leftovers| operation.output(&id, permit.plan(), kept_until, leftovers));

        let logged = match &result {
            Ok(output) => self.log.outcome(&id, Outcome::Ok, output.leftovers().as_deref()),
            Err(error) => self.log.outcome(&id, Outcome::Failed(error.code), Some(&error.message)),
        };
        if let Err(error) = logged {
            caller.monitor.notice(&format!("{error}; call {id} will show as interrupted"));
        }
        if let (Ok(_), Some(until)) = (&result, kept_until) {
            caller.monitor.kept(until);
            for store in &permit.plan().stores_to_prune {
                let stuck = self.expiry.prune(&Store::at(store), permit.keep_max());
                stuck
                    .unwrap_or_else(|error| vec![error])
                    .iter()
                    .for_each(|error| caller.monitor.notice(&error.message));
            }
        }
        result
    }

    /// A dry run ends here, whatever the verdict.
    fn forecast(&self, operation: &Operation<'_>, judged: &JudgedPlan, record: Record) -> Result<Output> {
        if let Some(error) = &judged.plan.failure {
            return Err(self.refuse(record, error.clone()));
        }
        let mut record = Record { dry_run: true, outcome: Some(Outcome::Ok), ..record };
        record.list_first_steps(&judged.plan);
        self.log.record(&record)?;
        Ok(operation.forecast(record.id, &judged.plan, judged.effect))
    }

    fn refuse(&self, record: Record, error: Error) -> Error {
        match self.log.record(&record.failing_with(&error)) {
            Ok(()) => error,
            Err(unlogged) => error.and(unlogged),
        }
    }
}
