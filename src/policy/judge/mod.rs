//! Finds the strictest thing that the policy says of any file in a plan.

mod finding;
mod git_needs;
mod matching;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use finding::{Finding, Findings};

use super::{Basis, Grant, Pattern, Policy, Rule, Verdict, built_in, condition::Subject};
use crate::{
    Effect,
    git::{DOT_GIT, State},
    path::Root,
    plan::{Entry, Keeping, Plan, Standing, Step, within},
    sys::{Kind, Stat, in_parts},
    text::folded,
    tool::ActionClass::{self, Delete, Write},
};

#[derive(Debug, Default)]
pub(crate) struct Judge {
    pub(crate) policy: Policy,
    /// Where relative allow patterns start: the roots in force.
    exact_roots: Vec<PathBuf>,
    /// Where relative deny and ask patterns start: the policy's roots too, in both spellings.
    loose_roots: Vec<PathBuf>,
    folded_roots: Vec<PathBuf>,
    /// The temporary folder, where it is a root beside the project.
    scratch: Option<PathBuf>,
}

/// The source or the destination of an entry that a step touches.
struct JudgedPath<'a> {
    step: &'a Step,
    real: PathBuf,
    /// The path as the caller spelled it, where that differs.
    given: Option<PathBuf>,
    is_link: bool,
    is_in_deleted_folder: bool,
    /// What would be written, and what would be deleted.
    subjects: [Subject; 2],
    /// Its path inside the folder that moves, and what git knows of it before and after.
    in_moved_folder: Option<(&'a Path, &'a [Standing; 2])>,
}

impl Judge {
    pub(crate) fn new(policy: Policy, in_force: &[Root], policy_roots: &[Root], scratch: Option<PathBuf>) -> Self {
        let spellings = in_force.iter().chain(policy_roots).flat_map(|root| [&root.real, &root.given]);
        let loose_roots: BTreeSet<&PathBuf> = spellings.collect();
        Self {
            policy,
            scratch,
            exact_roots: in_force.iter().map(|root| root.real.clone()).collect(),
            folded_roots: loose_roots.iter().map(|root| folded(root).into_owned().into()).collect(),
            loose_roots: loose_roots.into_iter().cloned().collect(),
        }
    }

    pub(crate) fn verdict(&self, plan: &Plan, grants: &[Grant]) -> Verdict<'_> {
        let mut verdict = Verdict::of_nothing();
        for step in &plan.steps {
            self.judge_entry(step, 0, None, step.entry.as_ref(), grants, &mut verdict);
            let inside: Vec<_> = step.tree.iter().flat_map(|tree| tree.entries()).zip(1..).collect();
            let judge_all = |entries: &[((&Path, &Entry), usize)]| {
                let mut verdict = Verdict::of_nothing();
                let mut inner = PathBuf::new();
                for &((folder, entry), position) in entries {
                    folder.clone_into(&mut inner);
                    inner.push(&entry.name);
                    self.judge_entry(step, position, Some(&inner), Some(&entry.stat), grants, &mut verdict);
                }
                verdict
            };
            in_parts(&inside, judge_all).into_iter().for_each(|part| verdict.add(part));
            self.judge_marked(step, grants, &mut verdict);
            let loss_if = |keeping| step.loss().filter(|_| step.keeping == keeping).map(|(path, _)| path.to_owned());
            let doubts = [
                (Basis::Unreadable, step.unreadable_folder()),
                (Basis::Changed, step.changed_file()),
                (Basis::OverLimit(self.policy.settings.keep_max), loss_if(Keeping::OverLimit)),
                (Basis::NoSpace, loss_if(Keeping::NoSpace)),
            ];
            for (basis, path) in doubts.into_iter().filter_map(|(basis, path)| Some((basis, path?))) {
                verdict.weigh(Finding::ask(basis), step.index, step.action.class(), &path);
            }
            if verdict.effect == Effect::Deny {
                break;
            }
        }
        verdict
    }

    /// False if a rule with `keep = false` covers the loss, and every path that its parts had before the call.
    pub(crate) fn keeps_loss_of(&self, step: &Step) -> bool {
        let paths =
            step.loss().map(|(path, _)| path).into_iter().chain(step.origins.iter().map(|origin| &*origin.path));
        let subjects =
            || step.lost_entries().enumerate().map(|(at, (_, stat))| Subject::of(Some(stat), step.git.lost.get(at)));
        !paths.into_iter().all(|path| self.is_unkept(path, subjects))
    }

    fn is_unkept<I: Iterator<Item = Subject>>(&self, real: &Path, subjects: impl Fn() -> I) -> bool {
        self.policy.unkept.iter().any(|(pattern, condition)| {
            self.covers_exactly(pattern, &real.to_string_lossy())
                && (!condition.is_set() || subjects().all(|subject| condition.holds(subject, true)))
        })
    }

    /// Judges the step's own entry, or the one at `inner` in its tree. `position` counts them from 0.
    fn judge_entry<'a>(
        &'a self,
        step: &Step,
        position: usize,
        inner: Option<&Path>,
        stat: Option<&Stat>,
        grants: &[Grant],
        verdict: &mut Verdict<'a>,
    ) {
        let class = step.action.class();
        let is_link = |stat: Option<&Stat>| stat.is_some_and(|stat| stat.kind == Kind::Symlink);
        let extended = |path: &Path| within(path, inner.unwrap_or(Path::new("")));
        let moved = step.git.moved.get(position);
        let before =
            Subject::of(stat, if class == Delete { step.git.lost.get(position) } else { moved.map(|it| &it[0]) });
        let after = Subject::of(stat, moved.map(|it| &it[1]));
        let locate = |real: &Path, given: &Option<PathBuf>, deleted| JudgedPath {
            subjects: [before, deleted],
            step,
            real: extended(real),
            given: given.as_deref().map(extended),
            is_link: is_link(stat),
            is_in_deleted_folder: inner.is_some() && class == Delete,
            in_moved_folder: inner.zip(moved).filter(|_| step.action.source().is_some()),
        };
        let source =
            step.action.source().or(step.old_path.as_deref()).map(|real| locate(real, &step.given_source, before));
        let destination = step.action.destination().map(|real| locate(real, &step.given_destination, after));
        let mut weigh = |finding, class, path: &JudgedPath<'_>| verdict.weigh(finding, step.index, class, &path.real);

        let on_source = source.as_ref().map(|source| (source, self.findings(source, grants).1));
        if let Some((source, findings)) = on_source {
            weigh(findings[class], class, source);
        }
        if let Some(destination) = &destination {
            let (on_real, findings) = self.findings(destination, grants);
            weigh(findings[Write], Write, destination);
            if inner.is_none() && step.replaces.is_some() {
                let replaced = Subject::of(step.replaces.as_ref(), step.git.lost.first());
                let replaced = locate(&destination.real, &step.given_destination, replaced);
                weigh(self.findings(&replaced, grants).1[Delete], Delete, destination);
            }
            // A move must not make a file easier to delete. A later delete can name the real path, so that one counts.
            if let Some((source, before)) = on_source
                && before[Delete].effect > on_real[Delete].effect
            {
                weigh(before[Delete], Delete, source);
            }
            if let Some((source, before)) = on_source.filter(|_| step.action.source().is_some())
                && before[Delete].effect != Effect::Allow
                && self.is_scratch(&destination.real)
                && !self.is_scratch(&source.real)
            {
                weigh(Finding::ask(Basis::IntoScratch), Write, source);
            }
            let is_unkept = |path: &JudgedPath<'_>| self.is_unkept(&path.real, || [path.subject(Delete)].into_iter());
            if let Some(source) = source.as_ref().filter(|source| is_unkept(destination) && !is_unkept(source)) {
                weigh(Finding::ask(Basis::LeavesKeep), Write, source);
            }
        }
        if is_link(stat) || (inner.is_none() && is_link(step.replaces.as_ref())) {
            for link in source.iter().chain(&destination).filter(|link| self.is_pattern_link(&link.real)) {
                weigh(Finding::ask(Basis::PatternLink), class, link);
            }
        }
    }

    /// A step must not make a file easier to delete by marking its folder as build output either.
    fn judge_marked<'a>(&'a self, step: &Step, grants: &[Grant], verdict: &mut Verdict<'a>) {
        for marked in &step.git.marked {
            let [before, after] = marked.standings.map(|standing| JudgedPath {
                step,
                real: marked.path.clone(),
                given: None,
                is_link: marked.stat.kind == Kind::Symlink,
                is_in_deleted_folder: true,
                subjects: [Subject::File(Some(standing)); 2],
                in_moved_folder: None,
            });
            let [finding, later] = [&before, &after].map(|path| self.findings(path, grants).0[Delete]);
            let is_unkept = |path: &JudgedPath<'_>| self.is_unkept(&path.real, || [path.subject(Delete)].into_iter());
            if finding.effect > later.effect {
                verdict.weigh(finding, step.index, Delete, &marked.path);
            } else if is_unkept(&after) && !is_unkept(&before) {
                verdict.weigh(Finding::ask(Basis::LeavesKeep), step.index, Write, &marked.path);
            }
        }
    }

    /// The findings on the real path alone, and those with the given path counted too.
    fn findings(&self, path: &JudgedPath<'_>, grants: &[Grant]) -> (Findings<'_>, Findings<'_>) {
        let real = path.real.to_string_lossy();
        let mut findings = Findings([Write, Delete].map(|class| self.by_grants(class, path, grants)));
        // The first rule that allows is the one to cite, even where a grant allows too.
        let is_by_rule = |finding: &Finding<'_>| matches!(finding.basis, Basis::Rule { .. });
        for (rule, pattern) in self.allowing(&real) {
            for class in rule.classes_on(path) {
                if !is_by_rule(&findings[class]) {
                    findings.0[class as usize] = rule.finding(pattern);
                }
            }
            if findings.0.iter().all(is_by_rule) {
                break;
            }
        }
        self.restrict(&mut findings, &real, &real, path);
        let on_real = findings;
        if let Some(given) = &path.given {
            self.restrict(&mut findings, &given.to_string_lossy(), &real, path);
        }
        (on_real, findings)
    }

    /// What holds where no rule matches.
    fn by_grants(&self, class: ActionClass, path: &JudgedPath<'_>, grants: &[Grant]) -> Finding<'_> {
        let is_granted = grants.iter().any(|grant| grant.covers(class, path.step, &path.real, path.subject(class)));
        if is_granted {
            Finding { effect: Effect::Allow, basis: Basis::Remembered }
        } else {
            Finding::ask(Basis::NoRule)
        }
    }

    fn allowing<'a>(&'a self, real: &str) -> impl Iterator<Item = (&'a Rule, &'a Pattern)> {
        (self.patterns(|effect| effect == Effect::Allow)).filter(move |(_, pattern)| self.covers_exactly(pattern, real))
    }

    /// Applies the deny, ask and built-in rules to one spelling of a path.
    fn restrict<'a>(&'a self, findings: &mut Findings<'a>, spelling: &str, real: &str, path: &JudgedPath<'_>) {
        let folded = folded(spelling);
        for (rule, pattern) in self.patterns(|effect| effect != Effect::Allow) {
            if self.covers_loosely(pattern, spelling, &folded) {
                rule.classes_on(path).for_each(|class| findings.tighten(class, rule.finding(pattern)));
            }
        }
        let built_in_names = |part| built_in::names_in(part, path.is_link, path.is_in_deleted_folder);
        for name in self.loose_parts(&folded, &self.folded_roots).flat_map(built_in_names) {
            for class in [Write, Delete].into_iter().filter(|&class| class == Delete || !path.only_carries(name)) {
                let mut allowing = self.allowing(real).filter(|(rule, _)| rule.classes_on(path).any(|it| it == class));
                let is_no_secret =
                    class == Delete && built_in::is_for_secrets(name) && path.subject(class).can_be_had_again();
                if !allowing.any(|(rule, pattern)| {
                    built_in::is_lifted_by(name, pattern) || (is_no_secret && rule.condition.is_set())
                }) {
                    findings.tighten(class, Finding::ask(Basis::BuiltIn(name)));
                }
            }
        }
    }

    fn patterns(&self, wanted: impl Fn(Effect) -> bool) -> impl Iterator<Item = (&Rule, &Pattern)> {
        let rules = self.policy.rules.iter().filter(move |rule| wanted(rule.effect));
        rules.flat_map(|rule| rule.patterns.iter().map(move |pattern| (rule, pattern)))
    }
}

impl JudgedPath<'_> {
    fn subject(&self, class: ActionClass) -> Subject {
        self.subjects[class as usize]
    }

    /// Whether a built-in name just goes along inside a folder: in build output that stays so, or as a committed `.env`.
    fn only_carries(&self, name: &str) -> bool {
        self.in_moved_folder.is_some_and(|(inner, [before, after])| {
            let is_harmless = (before.is_build_output && after.is_build_output && name != DOT_GIT)
                || (before.state == Some(State::Committed) && built_in::is_for_secrets(name));
            is_harmless && built_in::names_in(&folded(inner), self.is_link, false).any(|found| found == name)
        })
    }
}

impl Rule {
    /// Those of its actions for which its condition holds.
    fn classes_on(&self, path: &JudgedPath<'_>) -> impl Iterator<Item = ActionClass> {
        let holds = |class: &ActionClass| self.condition.holds(path.subject(*class), self.effect == Effect::Allow);
        self.actions.iter().copied().filter(holds)
    }

    fn finding<'a>(&'a self, pattern: &'a Pattern) -> Finding<'a> {
        let (condition, reason) = (&self.condition, self.reason.as_deref());
        let basis = Basis::Rule { line: self.line, pattern: &pattern.text, condition, reason };
        Finding { effect: self.effect, basis }
    }
}
