//! `fsgate policy`, with `check` and `explain`.

use super::{
    CommandResult, Environment, Status,
    args::{PolicyAction, PolicyFile},
    policy_file::{add_root, init},
    say,
    style::{STRONG, paint},
};
use crate::{
    approval::git_note,
    gate::Rules,
    policy::ApproverCommand,
    text::{counted, shown},
    time::roughly,
    tool::{Call, Effect, STEPS_SHOWN},
};

pub(super) fn run(action: PolicyAction, policy: &PolicyFile) -> CommandResult {
    match action {
        PolicyAction::Init { roots, relaxed } => init(&Environment::read(policy)?, &roots, relaxed),
        PolicyAction::AddRoot { folder } => add_root(&Environment::read(policy)?, &folder),
        PolicyAction::Check => check(&Environment::read(policy)?),
        PolicyAction::Explain { json } => explain(policy, &json),
    }
}

fn check(environment: &Environment) -> CommandResult {
    let rules = environment.builder().build()?.rules()?;
    let (path, settings) = (shown(&environment.policy), rules.settings());
    if rules.policy_stat.is_none() {
        return say(format!("There is no policy at {path}, so every call asks. `fsgate policy init` writes one."));
    }
    say(format!("{path} is valid, with {}.", counted(rules.judge.policy.rule_count() as u64, "rule", "rules")))?;
    list_roots(&rules)?;
    if settings.current_project {
        say(match &rules.project {
            Some(project) => format!("The project that fsgate starts in is a root. Here that is {}.", shown(project)),
            None => "The project that fsgate starts in is a root. This folder is in no git work tree.".into(),
        })?;
    }
    if !rules.bounds.is_confined() {
        say("There are no `roots`. On the command line, any unprotected path can be named, relative deny and ask \
             patterns match at any depth, and relative allow patterns never match.")?;
    }
    rules.judge.policy.remarks().iter().try_for_each(|remark| say(remark).map(drop))?;
    match &settings.approver {
        _ if settings.unattended => say("Unattended: what would ask is denied."),
        Some(ApproverCommand { program, .. }) if program.is_file() => say(format!("Approver: {}", shown(program))),
        Some(ApproverCommand { program, .. }) => say(format!("Approver: {} (missing, so it denies)", shown(program))),
        None => say(format!("An approval holds for {}.", roughly(settings.approval_ttl))),
    }?;
    say(settings.keep.map_or("Nothing is kept: deleting is permanent.".into(), |keep| {
        let unless = rules.judge.policy.retention().is_some_and(|retention| retention.has_exceptions);
        let unless = if unless { ", except where a rule says `keep = false`" } else { "" };
        format!(
            "Deleted data is kept for {}{unless}.\nThe trash holds up to {} on each file system.",
            roughly(keep),
            crate::text::size(settings.keep_max)
        )
    }))
}

pub(super) fn list_roots(rules: &Rules) -> CommandResult {
    for root in &rules.bounds.roots {
        say(format!("Root: {}{}", shown(&root.real), if root.is_present { "" } else { " (missing at present)" }))?;
    }
    Ok(Status::Done)
}

fn explain(policy: &PolicyFile, json: &str) -> CommandResult {
    let gate = Environment::gate(policy)?;
    let call = Call::from_json(json.as_bytes()).map_err(|malformed| malformed.error)?;
    let (effect, why, plan) = gate.explain(&call)?;
    let rules = gate.rules()?;
    let why = if plan.steps.is_empty() { "no path was judged" } else { &why };
    let note = if effect == Effect::Ask { rules.rootless_note() } else { "" };
    say(format!("{} {why}{note}", paint(STRONG, format!("{effect}:"))))?;
    plan.steps.iter().take(STEPS_SHOWN).try_for_each(|step| say(format!("  {}", step.action)).map(drop))?;
    git_note(&plan).filter(|_| effect != Effect::Deny).map(say).transpose()?;
    match plan.failure {
        Some(error) if effect != Effect::Deny => {
            say(format!("As the files are now, the call would fail with {}: {error}", error.code))
        }
        _ if effect == Effect::Ask && rules.settings().unattended => {
            say("The policy is unattended, so the call would be denied.")
        }
        _ => Ok(Status::Done),
    }
}
