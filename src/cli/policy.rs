//! `fsgate policy init`, `check` and `explain`.

use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    path::PathBuf,
};

use super::{
    CommandResult, Environment, Failure, Status,
    args::{PolicyAction, PolicyFile},
    say,
    style::{STRONG, paint},
};
use crate::{
    error::{Code, OrCannot},
    gate::Rules,
    path::parent,
    policy::{ApproverCommand, starter},
    sys::files,
    text::{counted, shown},
    time::roughly,
    tool::{Call, Effect, STEPS_SHOWN},
};

pub(super) fn run(action: PolicyAction, policy: &PolicyFile) -> CommandResult {
    match action {
        PolicyAction::Init { roots } => init(&Environment::read(policy)?, roots),
        PolicyAction::Check => check(&Environment::read(policy)?),
        PolicyAction::Explain { json } => explain(policy, &json),
    }
}

fn init(environment: &Environment, mut roots: Vec<PathBuf>) -> CommandResult {
    if roots.is_empty() {
        let too_wide = || Failure::Usage("name the folders that agents may work in: fsgate policy init DIR".into());
        roots.push(environment.start().default_root().ok_or_else(too_wide)?);
    }
    let root_text = |root: &PathBuf| {
        let text = environment.absolute(root)?.into_os_string().into_string();
        text.map_err(|root| Failure::Usage(format!("{} is not UTF-8, which a policy must be", shown(root))))
    };
    let roots = roots.iter().map(root_text).collect::<Result<Vec<_>, _>>()?;

    let path = &environment.policy;
    fs::create_dir_all(parent(path)).or_cannot("make", parent(path))?;
    match files::open_private(path, OpenOptions::new().write(true).create_new(true)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(Code::ConfigError.error(format!("{} exists already, and was left as it is", shown(path))))?;
        }
        file => file.and_then(|mut file| file.write_all(starter(&roots).as_bytes())).or_cannot("write", path)?,
    }
    say(format!("Wrote {}\nEvery call asks you until you add rules to it.", shown(path)))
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
