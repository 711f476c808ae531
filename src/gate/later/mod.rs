//! A request whose call is elsewhere, or no longer waits: whether a yes would still work, and carrying it out.
//!
//! The reviewer's own roots and policy may be those of another project. So the call is judged by a gate that is set up
//! as the one that received it was.

mod format;

use std::{fs, time::Duration};

use format::{CallFile, ResultFile, Setup, StoredCall};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{Gate, Operation, Receipt, Rules, question::Consent};
use crate::{
    approval::{Claim, Limits, QueueFile, Stakes},
    audit::{Outcome, Record},
    error::{Code, Error, Result},
    monitor::Monitor,
    state::names_in,
    text::{StoredPath, json},
    tool::{Batch, Call, Output},
};

/// In the state folder: a file for each result that waits for a repeat of its call, named `REQUEST-SPELLING`.
const RESULTS: &str = "results";

/// A request's call, with a gate like the one that received it.
struct Replay {
    gate: Gate,
    call: Call,
    stakes: Stakes,
    spelling: String,
}

impl Gate {
    /// Whether [`Gate::carry_out`] could make the request's call after a yes. It takes a tool call that is not waiting.
    pub fn can_carry_out(&self, request: &str) -> bool {
        self.queue.has_attached::<CallFile>(request) && !self.queue.is_waiting(request)
    }

    /// The error that a yes to the request would end in, since the files or the policy have changed. Nothing is logged.
    ///
    /// `None` if it would work, or if the request is for no tool call.
    pub fn why_outdated(&self, request: &str) -> Option<Error> {
        let Replay { gate, call, stakes, .. } = self.replay(request).ok()??;
        let (operation, caller) = (Operation::of_call(&call, &gate.queue).ok()?.into_dry_run(), gate.own_caller(&()));
        let consent = Consent::given(caller.requester, operation.kind(), stakes);
        gate.judge(&operation, caller, &mut Record::default()).and_then(|judged| judged.permit_by(&consent)).err()
    }

    /// Uses the stored yes to a request, and makes its call. A repeat of the call then gets this result.
    pub fn carry_out(&self, request: &str, monitor: &dyn Monitor) -> Result<Receipt> {
        let gone = || Code::NotFound.error("there is no unused yes to this request any more");
        let yes = self.queue.unused_answer(request)?.filter(|answer| answer.approved).ok_or_else(gone)?;
        let unknown = || Code::InvalidParams.error("only its caller can make this call again");
        let Replay { gate, call, stakes, spelling } = self.replay(request)?.ok_or_else(unknown)?;
        self.do_upkeep(monitor);
        let (operation, caller) = (Operation::of_call(&call, &gate.queue)?, gate.own_caller(monitor));
        let rules = gate.rules.current()?;
        if !rules.takes_answers_from_reviewers() {
            return Err(Code::Denied.error("the policy now takes no answer from a reviewer"));
        }
        let ttl = rules.settings().approval_ttl;
        let limits = Limits { received: Timestamp::now(), wait: Duration::ZERO, ttl };
        let Claim::Answered(answer) = self.queue.claim(request, limits)? else { return Err(gone()) };

        let mut record = Record::new(Some(operation.kind()), caller.requester);
        (record.request, record.decided_by, record.channel) =
            (Some(request.into()), answer.decider(), Some(answer.channel));
        let id = record.id.clone();
        let consent =
            Consent { is_given: answer.approved, ..Consent::given(caller.requester, operation.kind(), stakes) };
        let result = match gate.judge(&operation, caller, &mut record).and_then(|judged| judged.permit_by(&consent)) {
            Ok(permit) => gate.act(&operation, permit, caller, record),
            Err(error) => Err(gate.refuse(record, error)),
        };
        if let Ok(output) = &result {
            let expires = Timestamp::now().checked_add(ttl).unwrap_or(yes.expires);
            let requester = yes.request.requester;
            let stored = ResultFile { call: id.clone(), requester, expires, output: output.clone().into() };
            // Without it, a repeat is told that the files are gone, which is true as well.
            let _ =
                self.state.write(&self.state.path(&format!("{RESULTS}/{request}-{spelling}")), &stored.encode(), None);
        }
        Ok(Receipt { id, result })
    }

    /// Stores with a request what a reviewer needs to make its call.
    pub(super) fn store_call(&self, request: &str, operation: &Operation<'_>, requester: &str, rules: &Rules) {
        let Some((call, spelling)) = StoredCall::of(operation).zip(spelling(operation, rules)) else { return };
        let setup = Setup::of(self, rules.policy_stat.is_some());
        self.queue.attach(request, &CallFile { call, requester: requester.into(), spelling, setup });
    }

    /// Refuses a call, unless its files are gone because a reviewer has had this very call carried out.
    pub(super) fn refuse_unless_done(&self, operation: &Operation<'_>, record: Record, error: Error) -> Result<Output> {
        let is_repeat = |name: &str| {
            let spelling = self.rules.current().ok().and_then(|rules| spelling(operation, &rules));
            !operation.is_dry_run() && spelling.is_some_and(|spelling| name.ends_with(&spelling))
        };
        self.earlier_result(is_repeat, record, error)
    }

    /// The same for a call that could not be put together, as when its `resume` finds no batch.
    pub(super) fn refuse_unless_resumed(&self, call: Option<&Call>, record: Record, error: Error) -> Result<Output> {
        let Some(Call::ApplyChanges { batch: Batch::Resume(request), dry_run: false }) = call else {
            return Err(self.refuse(record, error));
        };
        self.earlier_result(|name| name.split_once('-').is_some_and(|(id, _)| id == request), record, error)
    }

    /// A result is given out once. Those that have expired are removed on the way.
    fn earlier_result(&self, is_repeat: impl Fn(&str) -> bool, record: Record, error: Error) -> Result<Output> {
        let folder = self.state.path(RESULTS);
        let names = if error.code == Code::NotFound { names_in(&folder).unwrap_or_default() } else { Vec::new() };
        for name in names {
            let file = folder.join(&name);
            let Ok(Some(done)) = ResultFile::decode(&fs::read(&file).unwrap_or_default(), &file) else { continue };
            if done.expires <= Timestamp::now() {
                let _ = fs::remove_file(&file);
            } else if done.requester == record.requester && is_repeat(&name) && fs::remove_file(&file).is_ok() {
                let message = Some(format!("a repeat of call {}, which was carried out already", done.call));
                let record = Record { outcome: Some(Outcome::Ok), message, changes: Vec::new(), ..record };
                self.log.record(&Record { step_count: None, ..record })?;
                return Ok(done.output.into());
            }
        }
        Err(self.refuse(record, error))
    }

    fn replay(&self, request: &str) -> Result<Option<Replay>> {
        let Some((CallFile { call, requester, spelling, setup }, stakes)) = self.queue.attached(request)? else {
            return Ok(None);
        };
        let gate = setup.apply_to(Gate::builder(self.state.path("").components().as_path())).build()?;
        Ok(Some(Replay { gate: Gate { requester, ..gate }, call: call.into_call(request), stakes, spelling }))
    }
}

/// A hash of a tool call's own words, and of the folder that its relative paths start at.
fn spelling(operation: &Operation<'_>, rules: &Rules) -> Option<String> {
    let changes = if let Operation::Batch { changes, .. } = operation { &changes[..] } else { &[] };
    let words = json(&(StoredCall::of(operation)?, changes, rules.bases.base.clone().map(StoredPath)));
    Some(Sha256::digest(words).iter().take(16).map(|byte| format!("{byte:02x}")).collect())
}
