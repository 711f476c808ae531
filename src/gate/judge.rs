//! Resolves and judges an operation. A [`Permit`] is made here and nowhere else.

use std::{fs::File, path::PathBuf, sync::Arc, time::Duration};

use super::{Caller, Gate, Operation, Rules, question::Consent};
use crate::{
    approval::{Difference, Proposal},
    audit::{Channel, Decider, Record},
    error::{Code, Error, Result},
    git::Repositories,
    plan::{Plan, Step, Survey},
    policy::Basis,
    sys::Dirs,
    text::shown,
    tool::{Effect, OperationKind},
    trash::{self, NewStore},
};

/// How long something that must be kept stays, where the policy keeps nothing.
pub(super) const DEFAULT_KEEP: Duration = Duration::from_secs(7 * 86_400);

/// An operation, resolved and judged at one moment.
pub(super) struct JudgedPlan {
    pub(super) rules: Arc<Rules>,
    /// Its `failure` is the error that the call ends in, if it has one.
    pub(super) plan: Plan,
    dirs: Dirs,
    pub(super) effect: Effect,
    /// The verdict in words, where it asks.
    pub(super) why: String,
    /// See [`Proposal::concerns`].
    concerns: Vec<(String, Option<PathBuf>)>,
    denial: Option<Error>,
    /// Batches run one at a time.
    _batch_lock: Option<File>,
}

/// Proof that the policy or a person has allowed a plan. No call can change files without one.
#[must_use]
pub(super) struct Permit(JudgedPlan);

#[must_use]
pub(super) enum Decision {
    Allowed(Permit),
    Ask(JudgedPlan),
    Refused(Error),
}

impl Gate {
    pub(super) fn judge(
        &self,
        operation: &Operation<'_>,
        caller: Caller<'_>,
        record: &mut Record,
    ) -> Result<JudgedPlan> {
        let batch_lock = operation.needs_batch_lock().then(|| self.lock_batches(caller.monitor)).transpose()?;
        let rules = self.rules.current()?;
        let (mut plan, mut dirs) = operation.plan(self, &rules, caller.monitor);
        let grants = self.grants.of(caller.requester);
        let mut git = Repositories::default();
        if let Some(survey) = rules.judge.survey_for(&plan, &grants) {
            plan.survey(survey, &mut git, &rules.bounds.roots);
        }
        self.choose_what_to_keep(operation, &rules, &mut plan, &mut dirs, NewStore::Assume);
        let mut verdict = operation.verdict(&rules, &plan, &grants);
        // Only making a store shows whether it is private, and a person must not be promised one that is not.
        if verdict.effect != Effect::Deny && !operation.is_dry_run() && trash::lacks_a_store(&plan) {
            self.choose_what_to_keep(operation, &rules, &mut plan, &mut dirs, NewStore::Make);
            verdict = operation.verdict(&rules, &plan, &grants);
        }
        let effect = verdict.effect;
        if plan.failure.is_none() && (effect == Effect::Ask || (effect == Effect::Allow && operation.is_dry_run())) {
            plan.survey(Survey::Losses, &mut git, &rules.bounds.roots);
        }

        // If a rule denies the call, that is reported and not what the planner found, so that a refusal does not
        // reveal whether a file exists.
        let has_failed = plan.failure.is_some();
        plan.failure = plan.failure.map(|error| {
            if effect != Effect::Deny || comes_before_rules(&error) { error } else { operation.denial(&verdict) }
        });

        record.classify(&plan);
        record.rule = if let Basis::Rule { line, .. } = verdict.basis { Some(line) } else { None };
        // After a yes, the log keeps who gave it, whatever the second judging finds.
        if record.request.is_none() {
            (record.decided_by, record.channel) = match verdict.basis {
                _ if has_failed && effect != Effect::Deny => (Decider::Gate, None),
                Basis::Remembered => (Decider::Person, Some(Channel::Remembered)),
                _ => (Decider::Policy, None),
            };
        }
        if effect != Effect::Allow || has_failed {
            record.list_first_steps(&plan);
        }
        let asks = effect == Effect::Ask;
        Ok(JudgedPlan {
            why: if asks { operation.why_asked(&verdict) } else { String::new() },
            concerns: verdict.concerns.iter().map(|(basis, path)| (basis.to_string(), path.clone())).collect(),
            denial: (effect == Effect::Deny).then(|| operation.denial(&verdict)),
            rules: Arc::clone(&rules),
            plan,
            dirs,
            effect,
            _batch_lock: batch_lock,
        })
    }

    fn choose_what_to_keep(
        &self,
        operation: &Operation<'_>,
        rules: &Rules,
        plan: &mut Plan,
        dirs: &mut Dirs,
        new_store: NewStore,
    ) {
        // What a restore replaces, or an undo takes back after a restore, is kept whatever the policy says.
        let is_always_kept = |step: &Step| match operation {
            Operation::Restore(_) => true,
            Operation::Undo(_) => step.tree.is_some() || step.entry.is_some_and(|entry| !entry.is_dir()),
            _ => false,
        };
        let keep = rules.settings().keep;
        let is_wanted = |step: &Step| {
            step.loss().is_some()
                && !step.is_unlisted
                && (is_always_kept(step) || (keep.is_some() && rules.judge.keeps_loss_of(step)))
        };
        let positions: Vec<_> = (0..plan.steps.len()).filter(|&position| is_wanted(&plan.steps[position])).collect();
        if !(positions.is_empty() || plan.is_purge || plan.failure.is_some()) {
            self.trash.assign(plan, &positions, dirs, rules.settings().keep_max, new_store);
            plan.keep = plan.steps.iter().any(|step| step.store().is_some()).then_some(keep.unwrap_or(DEFAULT_KEEP));
        }
    }
}

impl JudgedPlan {
    pub(super) fn decide(mut self) -> Decision {
        match (self.plan.failure.take().or(self.denial.take()), self.effect) {
            (Some(error), _) => Decision::Refused(error),
            (None, Effect::Allow) => Decision::Allowed(Permit(self)),
            (None, _) => Decision::Ask(self),
        }
    }

    /// The plan, unless the call would be refused without asking anybody.
    pub(super) fn unless_refused(self) -> Result<Self> {
        match self.decide() {
            Decision::Allowed(Permit(judged)) | Decision::Ask(judged) => Ok(judged),
            Decision::Refused(error) => Err(error),
        }
    }

    /// The permit that a person's yes gives, unless the call now risks more than they were shown.
    pub(super) fn permit_by(self, consent: &Consent<'_>) -> Result<Permit> {
        let judged = match self.decide() {
            Decision::Allowed(Permit(judged)) | Decision::Ask(judged) => judged,
            Decision::Refused(error) if matches!(error.code, Code::Denied | Code::InvalidParams | Code::Conflict) => {
                return Err(error);
            }
            // The plan had no error when it was shown, so the files have changed since.
            Decision::Refused(error) => return Err(Error { step: error.step, ..changed("the files").and(error) }),
        };
        match consent.stakes.difference(judged.proposal(consent.requester, consent.tool)) {
            Some(Difference::File(path)) => Err(changed(&shown(path))),
            Some(Difference::Unsaved(path)) => {
                Err(changed("what git has").and(format_args!("{} is unsaved work now", shown(path))))
            }
            Some(Difference::Keep) => {
                Err(changed("what can be kept, by the policy's `keep` or the room in the trash,"))
            }
            Some(Difference::Concern(position)) => {
                let (concern, path) = &judged.concerns[position];
                let on = path.as_ref().map_or(String::new(), |path| format!(" ({})", shown(path)));
                Err(changed("the reason to ask").and(format_args!("now {concern}{on}")))
            }
            None if consent.is_given => Ok(Permit(judged)),
            None => Err(Code::Conflict
                .error("the request was settled by another call")
                .hint("Look at the files again, and repeat the call if it is still needed.")),
        }
    }

    pub(super) fn proposal<'a>(&'a self, requester: &'a str, tool: OperationKind) -> Proposal<'a> {
        Proposal { requester, tool, plan: &self.plan, keep: self.plan.keep, concerns: &self.concerns }
    }
}

impl Permit {
    pub(super) fn plan(&self) -> &Plan {
        &self.0.plan
    }

    pub(super) fn keep_max(&self) -> u64 {
        self.0.rules.settings().keep_max
    }

    /// The folders that were opened to make the plan. Acting through them reaches what was judged.
    pub(super) fn take_dirs(&mut self) -> Dirs {
        std::mem::take(&mut self.0.dirs)
    }
}

/// A call that is malformed or out of bounds is refused as that, whatever the rules say.
pub(super) fn comes_before_rules(error: &Error) -> bool {
    [Code::InvalidParams, Code::Forbidden].contains(&error.code)
}

fn changed(what: &str) -> Error {
    let error = Code::Conflict.error(format!("{what} changed after the call was shown for approval; nothing was done"));
    error.hint("Look at the files again, and repeat the call if it is still right. It will ask anew.")
}
