//! Puts a call to a person, and takes their answer.

use std::time::Duration;

use jiff::Timestamp;

use super::{Caller, Gate, JudgedPlan, Operation};
use crate::{
    approval::{Answer, Binding, Claim, Limits, Offer, OpenRequest, Reply, Request, Stakes, Submission, Wait},
    audit::{Channel, Decider, Record},
    error::{Code, Error, Result},
    hint::Hint,
    monitor::{Monitor, check_cancelled},
    policy::Grant,
    tool::{Effect, OperationKind},
};

/// A call that waits for an answer. It holds no lock, no thread and no open folder.
///
/// Dropping it stops its approver program, if one runs.
pub(crate) struct Question {
    open: OpenRequest,
    stakes: Stakes,
    grant: Option<Grant>,
    ask_in_host: bool,
    rootless_note: &'static str,
    /// What the log will say of the call.
    pub(super) record: Record,
}

/// What a person was shown, and whether they said yes to it.
#[must_use]
pub(super) struct Consent<'a> {
    pub(super) requester: &'a str,
    pub(super) tool: OperationKind,
    pub(super) stakes: Stakes,
    /// False if the request went without an answer for this call. The stakes then only help to tell why.
    pub(super) is_given: bool,
    pub(super) grant: Option<Grant>,
}

impl<'a> Consent<'a> {
    pub(super) fn given(requester: &'a str, tool: OperationKind, stakes: Stakes) -> Self {
        Self { requester, tool, stakes, is_given: true, grant: None }
    }
}

impl Question {
    pub(crate) fn request(&self) -> &Request {
        &self.open.request
    }

    pub(crate) fn may_ask_host(&self) -> bool {
        self.ask_in_host && !self.open.has_approver_program()
    }

    /// Whether the request is still unanswered. Asking also shows reviewers that the call is waiting.
    pub(crate) fn is_open(&self) -> bool {
        self.open.is_open()
    }

    /// Whether an answer may still come in time, from the approver program or an attached reviewer. It never blocks.
    pub(crate) fn keeps_waiting(&mut self, monitor: &dyn Monitor) -> bool {
        self.open.keeps_waiting(monitor)
    }

    pub(crate) fn approval_wait(&self) -> Duration {
        self.open.limits.wait
    }

    pub(crate) fn approval_ttl(&self) -> Duration {
        self.open.limits.ttl
    }
}

impl Gate {
    /// Puts the request in the queue, unless one is there that serves.
    pub(super) fn ask(
        &self,
        operation: &Operation<'_>,
        judged: JudgedPlan,
        caller: Caller<'_>,
        record: &mut Record,
        received: Timestamp,
    ) -> Result<Question> {
        let JudgedPlan { rules, plan, why, .. } = &judged;
        let (settings, rootless_note) = (rules.settings(), rules.rootless_note());
        if settings.unattended {
            let message =
                format!("this call needs approval, as {why}, and the policy says that nobody is there to ask");
            return Err(Code::Denied.error(message + rootless_note));
        }
        // Remembering is offered only where it would spare the person this very question.
        let offer = self.grants.holder.filter(|_| settings.approver.is_none()).and_then(|gate| {
            let grant = [Grant::for_plan(plan)];
            let is_enough = operation.verdict(rules, plan, &grant).effect == Effect::Allow;
            grant.into_iter().find(|_| is_enough).map(|grant| Offer { gate, grant })
        });
        let grant = offer.as_ref().map(|offer| offer.grant.clone());
        let proposal = judged.proposal(caller.requester, operation.kind());
        let (binding, mut stakes) = (Binding::new(proposal), Stakes::new(proposal));
        let mut request = Request::new(binding.id(), proposal, &stakes, why.clone());
        request.remember = grant.as_ref().map(Grant::to_string);

        record.decided_by = Decider::Nobody;
        check_cancelled(caller.monitor)?;
        let limits = Limits { received, wait: settings.approval_wait, ttl: settings.approval_ttl };
        let (is_for_program, batch) = (settings.approver.is_some(), operation.resumable(rules, plan)?);
        let (request_now, stakes_now) = (&mut request, &mut stakes);
        self.queue.submit(Submission {
            proposal,
            request: request_now,
            binding,
            stakes: stakes_now,
            limits,
            is_for_program,
            offer,
            batch,
        })?;
        if !is_for_program {
            self.store_call(&request.id, operation, caller.requester, rules);
        }
        record.request = Some(request.id.clone());
        let open = OpenRequest::new(self.queue.clone(), request, limits, settings.approver.clone());
        Ok(Question { open, stakes, grant, ask_in_host: settings.ask_in_host, rootless_note, record: record.clone() })
    }

    /// Blocks until the question is answered, by the first channel that applies, or no answer can be expected.
    pub(super) fn wait_for_answer(&self, question: &mut Question, caller: Caller<'_>) -> Result<()> {
        if let Some((channel, approver)) = caller.approver.filter(|_| !question.open.has_approver_program()) {
            let request = question.request();
            match approver.ask(request, &Wait { open: &question.open, monitor: caller.monitor }) {
                Reply::Defer => {}
                // A prompt that is interrupted says no, which is no person's decision.
                Reply::Deny(_) if caller.monitor.is_cancelled() => return self.queue.withdraw(&request.id),
                reply => return self.answer_via(channel, &request.id, reply).map(drop),
            }
        }
        question.open.wait(caller.monitor);
        Ok(())
    }

    pub(super) fn take_answer<'a>(
        &self,
        operation: &Operation<'_>,
        question: Question,
        caller: Caller<'a>,
        record: &mut Record,
    ) -> Result<Consent<'a>> {
        // A yes that comes too late stays in the queue, for the call to be repeated.
        check_cancelled(caller.monitor)?;
        let answer = match self.queue.claim(&question.request().id, question.open.limits)? {
            Claim::Answered(answer) => Some(answer),
            Claim::Unanswered => return Err(pending(operation, &question)),
            Claim::Gone => None,
        };
        if let Some(answer) = &answer {
            (record.decided_by, record.channel) = (answer.decider(), Some(answer.channel));
            if !answer.approved {
                return Err(refusal(answer));
            }
        }
        let grant = question.grant.filter(|_| answer.as_ref().is_some_and(|answer| answer.remember));
        let is_given = answer.is_some();
        Ok(Consent { requester: caller.requester, tool: operation.kind(), stakes: question.stakes, is_given, grant })
    }
}

fn pending(operation: &Operation<'_>, question: &Question) -> Error {
    let Request { id, why, .. } = question.request();
    let message =
        format!("nothing was changed: this call needs the user's approval, as {why}{}", question.rootless_note);
    let resume = matches!(operation, Operation::Batch { .. }).then(|| id.clone());
    Error { id: Some(id.clone()), ..Code::ApprovalPending.error(message).with(Hint::Review(resume)) }
}

pub(super) fn refusal(answer: &Answer) -> Error {
    if answer.failed {
        let error = Code::Denied.error(answer.reason.clone().unwrap_or_default());
        return error.hint("Tell the user, who set `approver` in the policy.");
    }
    let who = if answer.channel == Channel::Program { "the approver program" } else { "the user" };
    let reason = answer.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
    let error = Code::Denied.error(format!("{who} denied this call{reason}"));
    match answer.channel {
        Channel::Host => error.hint(
            "Leave these files as they are. Some hosts decline without asking: if the user saw no question, they \
             can set `ask_in_host = false` in fsgate's policy and answer with `fsgate review`.",
        ),
        _ => error.with(Hint::LeaveFiles),
    }
}
