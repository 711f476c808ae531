//! Finds the strictest thing that the policy says of any file in a plan.

use std::{
    collections::BTreeSet,
    ops::Bound,
    path::{Path, PathBuf},
};

use super::{Basis, Grant, Pattern, Policy, Rule, Verdict};
use crate::{
    path::Root,
    plan::{Plan, Step},
    sys::{Kind, Stat, below},
    text::folded,
    tool::{ActionClass, Effect},
};

/// Names that ask even where a broad rule allows.
const SENSITIVE: [&str; 3] = [".git", ".env", ".env.*"];
/// Likewise, since hosts run what is there, or an agent could widen its own permissions through it. Packages
/// ship such folders too, so they do not count inside a folder that is deleted whole.
const HOST_SETTINGS: [&str; 14] = [
    ".agents",
    ".claude",
    ".claude.json",
    ".codex",
    ".copilot",
    ".cursor",
    ".gemini",
    ".github/agents",
    ".github/copilot",
    ".github/hooks",
    ".github/skills",
    ".mcp.json",
    ".openclaw",
    ".vscode",
];
/// Claude Code keeps its worktrees here. Each is a project, and no setting.
const WORKTREES: &str = ".claude/worktrees/";

#[derive(Debug, Default)]
pub(crate) struct Judge {
    pub(crate) policy: Policy,
    /// Where relative allow patterns start: the roots in force.
    exact_roots: Vec<PathBuf>,
    /// Where relative deny and ask patterns start: the policy's roots too, in both spellings.
    loose_roots: Vec<PathBuf>,
    folded_roots: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
struct Finding<'a> {
    effect: Effect,
    basis: Basis<'a>,
}

/// What the rules say of writing to a path, and of deleting it.
#[derive(Clone, Copy)]
struct Findings<'a> {
    write: Finding<'a>,
    delete: Finding<'a>,
}

/// An entry that a step touches, at one of its places.
struct JudgedPath<'a> {
    step: &'a Step,
    real: PathBuf,
    given: Option<PathBuf>,
    is_link: bool,
    /// Whether it lies inside a folder that is deleted whole.
    is_deleted_whole: bool,
}

impl Judge {
    pub(crate) fn new(policy: Policy, in_force: &[Root], policy_roots: &[Root]) -> Self {
        let spellings = in_force.iter().chain(policy_roots).flat_map(|root| [&root.real, &root.given]);
        let loose_roots: BTreeSet<&PathBuf> = spellings.collect();
        Self {
            policy,
            exact_roots: in_force.iter().map(|root| root.real.clone()).collect(),
            folded_roots: loose_roots.iter().map(|root| folded(root).into_owned().into()).collect(),
            loose_roots: loose_roots.into_iter().cloned().collect(),
        }
    }

    pub(crate) fn verdict(&self, plan: &Plan, grants: &[Grant]) -> Verdict<'_> {
        let mut verdict = Verdict { effect: Effect::Allow, basis: Basis::NoRule, subject: None };
        for step in &plan.steps {
            self.judge_entry(step, None, step.entry.as_ref(), grants, &mut verdict);
            for (folder, entry) in step.tree.iter().flat_map(|tree| tree.entries()) {
                self.judge_entry(step, Some(&folder.join(&entry.name)), Some(&entry.stat), grants, &mut verdict);
            }
            let doubts = [(Basis::Unreadable, step.unreadable_folder()), (Basis::Changed, step.changed_file())];
            for (basis, path) in doubts.into_iter().filter_map(|(basis, path)| Some((basis, path?))) {
                verdict.weigh(Finding { effect: Effect::Ask, basis }, step.index, step.action.class(), &path);
            }
            if verdict.effect == Effect::Deny {
                break;
            }
        }
        verdict
    }

    /// Judges the step's own entry, or the one at `inner` in its tree.
    fn judge_entry<'a>(
        &'a self,
        step: &Step,
        inner: Option<&Path>,
        stat: Option<&Stat>,
        grants: &[Grant],
        verdict: &mut Verdict<'a>,
    ) {
        let class = step.action.class();
        let is_link = |stat: Option<&Stat>| stat.is_some_and(|stat| stat.kind == Kind::Symlink);
        let extended = |path: &Path| inner.map_or_else(|| path.to_owned(), |inner| path.join(inner));
        let at = |real: &Path, given: &Option<PathBuf>| JudgedPath {
            step,
            real: extended(real),
            given: given.as_deref().map(extended),
            is_link: is_link(stat),
            is_deleted_whole: inner.is_some() && class == ActionClass::Delete,
        };
        let source = step.action.source().map(|real| at(real, &step.given_source));
        let destination = step.action.destination().map(|real| at(real, &step.given_destination));
        let mut weigh = |finding: Finding<'a>, class: ActionClass, at: &JudgedPath<'_>| {
            verdict.weigh(finding, step.index, class, &at.real)
        };

        let at_source = source.as_ref().map(|at| (at, self.on_path(at, grants).1));
        if let Some((at, findings)) = at_source {
            weigh(findings.of(class), class, at);
        }
        if let Some(at) = &destination {
            let (on_real, findings) = self.on_path(at, grants);
            weigh(findings.write, ActionClass::Write, at);
            if inner.is_none() && step.replaces.is_some() {
                weigh(findings.delete, ActionClass::Delete, at);
            }
            // A later delete can name the real path, so only that says how easy deleting will be.
            if let Some((source, before)) = at_source.filter(|(_, before)| before.delete.effect > on_real.delete.effect)
            {
                weigh(before.delete, ActionClass::Delete, source);
            }
        }
        if is_link(stat) || (inner.is_none() && is_link(step.replaces.as_ref())) {
            for at in source.iter().chain(&destination).filter(|at| self.is_pattern_link(&at.real)) {
                weigh(Finding { effect: Effect::Ask, basis: Basis::PatternLink }, class, at);
            }
        }
    }

    /// A link moved to where an absolute pattern points would carry the rule to the link's target.
    fn is_pattern_link(&self, path: &Path) -> bool {
        let path = folded(path);
        let path = Path::new(path.as_ref());
        let mut from_here = self.policy.pattern_links.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_here.next().is_some_and(|hinge| hinge.starts_with(path))
    }

    /// The findings on the real path alone, and those with the given path counted too.
    fn on_path(&self, at: &JudgedPath<'_>, grants: &[Grant]) -> (Findings<'_>, Findings<'_>) {
        let real = at.real.to_string_lossy();
        let mut findings = self.allowances(at, &real, grants);
        self.restrict(&mut findings, &real, &real, at);
        let on_real = findings;
        if let Some(given) = &at.given {
            self.restrict(&mut findings, &given.to_string_lossy(), &real, at);
        }
        (on_real, findings)
    }

    fn allowances(&self, at: &JudgedPath<'_>, real: &str, grants: &[Grant]) -> Findings<'_> {
        let unmatched = Finding { effect: Effect::Ask, basis: Basis::NoRule };
        let mut findings = Findings { write: unmatched, delete: unmatched };
        let mut allow = |class: ActionClass, finding| {
            if findings.of(class).effect != Effect::Allow {
                *findings.of_mut(class) = finding;
            }
        };
        for (rule, pattern) in self.allowing(real) {
            rule.actions.iter().for_each(|&class| allow(class, rule.finding(pattern)));
        }
        let is_kept = self.policy.settings.keep.is_some();
        for class in [ActionClass::Write, ActionClass::Delete] {
            if grants.iter().any(|grant| grant.covers(class, at.step, &at.real, is_kept)) {
                allow(class, Finding { effect: Effect::Allow, basis: Basis::Remembered });
            }
        }
        findings
    }

    fn allowing<'a>(&'a self, real: &str) -> impl Iterator<Item = (&'a Rule, &'a Pattern)> {
        (self.patterns(|effect| effect == Effect::Allow))
            .filter(move |(_, pattern)| pattern.covers(real, parts_below(real, &self.exact_roots), false))
    }

    /// Applies the deny, ask and built-in rules to one spelling of a path.
    fn restrict<'a>(&'a self, findings: &mut Findings<'a>, path: &str, real: &str, at: &JudgedPath<'_>) {
        let rootless = self.loose_roots.is_empty();
        let folded_path = folded(path);
        let parts = |path, roots| parts_below(path, roots).chain(rootless.then_some(path));
        for (rule, pattern) in self.patterns(|effect| effect != Effect::Allow) {
            let (path, roots) =
                if pattern.is_folded { (&*folded_path, &self.folded_roots) } else { (path, &self.loose_roots) };
            if pattern.covers(path, parts(path, roots), rootless) {
                rule.actions.iter().for_each(|&class| findings.tighten(class, rule.finding(pattern)));
            }
        }
        for built_in in parts(&folded_path, &self.folded_roots).flat_map(|part| built_in_names(part, at)) {
            for class in [ActionClass::Write, ActionClass::Delete] {
                let lifts = |(rule, pattern): (&Rule, &Pattern)| {
                    rule.actions.contains(&class)
                        && built_in.split('/').all(|part| pattern.spells_out(|name| is_named(part, name)))
                };
                if !self.allowing(real).any(lifts) {
                    findings.tighten(class, Finding { effect: Effect::Ask, basis: Basis::BuiltIn(built_in) });
                }
            }
        }
    }

    fn patterns(&self, wanted: impl Fn(Effect) -> bool) -> impl Iterator<Item = (&Rule, &Pattern)> {
        let rules = self.policy.rules.iter().filter(move |rule| wanted(rule.effect));
        rules.flat_map(|rule| rule.patterns.iter().map(move |pattern| (rule, pattern)))
    }
}

fn parts_below<'a>(path: &'a str, roots: &'a [PathBuf]) -> impl Iterator<Item = &'a str> {
    let parts = roots.iter().filter_map(|root| below(path.as_ref(), root));
    parts.map(|part| &path[path.len() - part.as_os_str().len()..])
}

/// The built-in names that a folded path passes through.
fn built_in_names<'a>(path: &'a str, at: &JudgedPath<'_>) -> impl Iterator<Item = &'static str> + use<'a> {
    let host_settings: &[&str] = if at.is_deleted_whole { &[] } else { &HOST_SETTINGS };
    let is_link = at.is_link;
    let starts = path.match_indices('.').map(|(at, _)| at).filter(|&at| at == 0 || path[..at].ends_with('/'));
    starts.map(|at| &path[at..]).filter(|rest| !rest.starts_with(WORKTREES)).filter_map(move |rest| {
        SENSITIVE.iter().chain(host_settings).copied().find(|built_in| {
            let mut names = rest.split('/');
            // A link named `.github` decides what `.github/hooks` is.
            built_in.split('/').all(|wanted| names.next().map_or(is_link, |name| is_named(wanted, name)))
        })
    })
}

fn is_named(built_in: &str, name: &str) -> bool {
    built_in.strip_suffix('*').map_or(name == built_in, |prefix| name.starts_with(prefix))
}

impl Rule {
    fn finding<'a>(&'a self, pattern: &'a Pattern) -> Finding<'a> {
        let basis = Basis::Rule { line: self.line, pattern: &pattern.text, reason: self.reason.as_deref() };
        Finding { effect: self.effect, basis }
    }
}

impl Finding<'_> {
    /// Among findings with one effect, the higher rank is the better explanation.
    fn rank(&self) -> (Effect, u8) {
        let rank = match self.basis {
            Basis::NoRule => 0,
            Basis::Remembered => 2,
            _ => 1,
        };
        (self.effect, rank)
    }
}

impl<'a> Findings<'a> {
    fn of(&self, class: ActionClass) -> Finding<'a> {
        if class == ActionClass::Write { self.write } else { self.delete }
    }

    fn of_mut(&mut self, class: ActionClass) -> &mut Finding<'a> {
        if class == ActionClass::Write { &mut self.write } else { &mut self.delete }
    }

    fn tighten(&mut self, class: ActionClass, finding: Finding<'a>) {
        if finding.rank() > self.of(class).rank() {
            *self.of_mut(class) = finding;
        }
    }
}

impl<'a> Verdict<'a> {
    fn weigh(&mut self, finding: Finding<'a>, index: usize, class: ActionClass, path: &Path) {
        if finding.rank() > (Finding { effect: self.effect, basis: self.basis }).rank() {
            let subject = (finding.effect != Effect::Allow).then(|| (index, class, path.to_owned()));
            *self = Self { effect: finding.effect, basis: finding.basis, subject };
        }
    }
}
