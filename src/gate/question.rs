//! Puts a call to a person, and takes their answer.

use std::{sync::PoisonError, time::Duration};

use jiff::Timestamp;

use super::{Caller, Gate, Job, JudgedPlan};
use crate::{
    approval::{
        Answer, Binding, Claim, Delivery, Limits, Offer, OpenRequest, Reply, Request, Stakes, Submission, Wait,
    },
    audit::{Channel, Decider, Record},
    error::{Code, Error, Result},
    monitor::{Monitor, check_cancelled},
    policy::Grant,
    tool::Effect,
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
    pub(super) record: Record<'static>,
}

/// What a person was shown, and whether they said yes to it.
#[must_use]
pub(super) struct Consent<'a> {
    pub(super) requester: &'a str,
    pub(super) tool: &'a str,
    pub(super) stakes: Stakes,
    /// False if the request went without an answer for this call. The stakes then only help to tell why.
    pub(super) is_given: bool,
    pub(super) grant: Option<Grant>,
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
    /// Logs and stores a person's reply to a request, if it is an answer and the first.
    pub(crate) fn answer(&self, id: &str, reply: Reply, channel: Channel) -> Result<Delivery> {
        self.queue.reply(id, reply, channel)
    }

    /// Whether the request is there and unanswered.
    pub(crate) fn is_open(&self, id: &str) -> bool {
        self.queue.is_open(id)
    }

    /// Puts the request in the queue, unless one is there that serves.
    pub(super) fn ask(
        &self,
        job: &Job<'_>,
        judged: JudgedPlan,
        caller: Caller<'_>,
        record: &mut Record<'static>,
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
        let offer = self.remembers_as.filter(|_| settings.approver.is_none()).and_then(|gate| {
            let grant = [Grant::for_plan(plan, settings.keep.is_some())];
            let is_enough = job.verdict(rules, plan, &grant).effect == Effect::Allow;
            grant.into_iter().find(|_| is_enough).map(|grant| Offer { gate, grant })
        });
        let grant = offer.as_ref().map(|offer| offer.grant.clone());
        let proposal = judged.proposal(caller.requester, job.tool());
        let (binding, mut stakes) = (Binding::new(proposal), Stakes::new(proposal));
        let mut request = Request::new(binding.id(), proposal, &stakes, why.clone());
        request.remember = grant.as_ref().map(Grant::to_string);

        record.decided_by = Decider::Nobody;
        check_cancelled(caller.monitor)?;
        let limits = Limits { received, wait: settings.approval_wait, ttl: settings.approval_ttl };
        let (is_for_program, batch) = (settings.approver.is_some(), job.resumable(rules)?);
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
                reply => return self.answer(&request.id, reply, channel).map(drop),
            }
        }
        question.open.wait(caller.monitor);
        Ok(())
    }

    pub(super) fn take_answer<'a>(
        &self,
        job: &Job<'_>,
        question: Question,
        caller: Caller<'a>,
        record: &mut Record<'_>,
    ) -> Result<Consent<'a>> {
        // A yes that comes too late stays in the queue, for the call to be repeated.
        check_cancelled(caller.monitor)?;
        let answer = match self.queue.claim(&question.request().id, question.open.limits)? {
            Claim::Answered(answer) => Some(answer),
            Claim::Unanswered => return Err(pending(job, &question)),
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
        Ok(Consent { requester: caller.requester, tool: job.tool(), stakes: question.stakes, is_given, grant })
    }

    pub(super) fn remember(&self, requester: &str, grant: Option<Grant>) {
        let Some(grant) = grant else { return };
        let mut grants = self.grants.lock().unwrap_or_else(PoisonError::into_inner);
        let grants = grants.entry(requester.into()).or_default();
        if !grants.iter().any(|earlier| earlier.includes(&grant)) {
            grants.push(grant);
        }
    }

    pub(super) fn grants_of(&self, requester: &str) -> Vec<Grant> {
        self.grants.lock().unwrap_or_else(PoisonError::into_inner).get(requester).cloned().unwrap_or_default()
    }
}

fn pending(job: &Job<'_>, question: &Question) -> Error {
    let Request { id, why, .. } = question.request();
    let again = match job {
        Job::Batch { .. } => format!("call apply_changes with {{\"resume\": \"{id}\"}}"),
        _ => "repeat this call".into(),
    };
    let message =
        format!("nothing was changed: this call needs the user's approval, as {why}{}", question.rootless_note);
    let hint =
        format!("Ask the user to run `fsgate review` in a terminal of their own. Once they have answered, {again}.");
    Error { id: Some(id.clone()), ..Code::ApprovalPending.error(message).hint(hint) }
}

fn refusal(answer: &Answer) -> Error {
    if answer.failed {
        let error = Code::Denied.error(answer.reason.clone().unwrap_or_default());
        return error.hint("Tell the user, who set `approver` in the policy.");
    }
    let who = if answer.channel == Channel::Program { "the approver program" } else { "the user" };
    let reason = answer.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
    let error = Code::Denied.error(format!("{who} denied this call{reason}"));
    match answer.channel {
        // The person who said no is the one who reads this.
        Channel::Terminal => error,
        Channel::Host => error.hint(
            "Leave these files as they are. Some hosts decline without asking: if the user saw no question, they \
             can set `ask_in_host = false` in fsgate's policy and answer with `fsgate review`.",
        ),
        _ => error.hint("Leave these files as they are."),
    }
}
