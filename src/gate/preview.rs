//! An undo, a restore or a purge that a reviewer starts. They see it first, and their yes is to what they saw.

use super::{Caller, Gate, Operation, Purge, Restore, Undo, UndoOptions, question::Consent};
use crate::{
    approval::{Binding, Request, Stakes},
    audit::{Channel, Decider, Record},
    error::Result,
    monitor::Monitor,
    obstacle::Obstacle,
    tool::{Effect, OperationKind, Output},
};

#[derive(Clone)]
pub(crate) enum ReviewerCall {
    /// As much as can be undone of the call or run with this id.
    Undo(String),
    Restore(Restore),
    Purge(Purge),
}

/// What a [`ReviewerCall`] would do. It is in no queue and no log, so it ends with its process.
pub(crate) struct Preview {
    pub(crate) request: Request,
    /// What an undo has to leave out.
    pub(crate) skipped: Vec<Obstacle>,
    call: ReviewerCall,
    stakes: Stakes,
}

impl Gate {
    /// Fails as the call itself would, if it would be refused.
    pub(crate) fn preview(&self, call: ReviewerCall, requester: &str) -> Result<Preview> {
        let caller = Caller { requester, approver: None, monitor: &() };
        let (operation, mut record) = self.operation_of(&call, caller);
        let operation = operation?;
        let judged = self.judge(&operation, caller, &mut record)?.unless_refused()?;
        let proposal = judged.proposal(requester, operation.kind());
        let stakes = Stakes::new(proposal);
        let request = Request::new(Binding::new(proposal).id(), proposal, &stakes, judged.why.clone());
        let skipped = judged.plan.skipped.iter().map(|(_, obstacle)| obstacle.clone()).collect();
        Ok(Preview { request, skipped, call, stakes })
    }

    /// Makes the call that a person has seen and said yes to, unless it would now risk more.
    pub(crate) fn confirm(&self, preview: Preview, channel: Channel, monitor: &dyn Monitor) -> Result<Output> {
        let Preview { request: Request { requester, tool, .. }, call, stakes, .. } = preview;
        let caller = Caller { requester: &requester, approver: None, monitor };
        self.do_upkeep(monitor);
        let (operation, mut record) = self.operation_of(&call, caller);
        let permitted = operation.and_then(|operation| {
            let judged = self.judge(&operation, caller, &mut record)?;
            let (may_answer, asks) = (judged.rules.takes_answers_from_reviewers(), judged.effect == Effect::Ask);
            let permit = judged.permit_by(&Consent::given(&requester, tool, stakes))?;
            if asks && may_answer {
                (record.decided_by, record.channel) = (Decider::Person, Some(channel));
            }
            Ok((operation, Some(permit).filter(|_| may_answer || !asks)))
        });
        match permitted {
            Ok((operation, Some(permit))) => self.act(&operation, permit, caller, record),
            Ok((operation, None)) => self.run(Ok(operation), caller, record).result,
            Err(error) => Err(self.refuse(record, error)),
        }
    }

    fn operation_of(&self, call: &ReviewerCall, caller: Caller<'_>) -> (Result<Operation<'static>>, Record) {
        let record = |kind| Record::new(Some(kind), caller.requester);
        match call {
            ReviewerCall::Undo(id) => {
                let (mut record, options) = (record(OperationKind::Undo), UndoOptions::default().skip_conflicts(true));
                (self.undoing(&Undo::Id(id.clone()), options, &mut record).map(Operation::Undo), record)
            }
            ReviewerCall::Restore(what) => (Ok(Operation::Restore(what.clone())), record(OperationKind::Restore)),
            ReviewerCall::Purge(what) => (self.purging(what, caller.monitor), record(OperationKind::Purge)),
        }
    }
}
