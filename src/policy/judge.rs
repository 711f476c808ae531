//! Finds the strictest thing that the policy says of any file in a plan.

use std::{
    collections::BTreeSet,
    ops::{Bound, Index},
    path::{Path, PathBuf},
};

use super::{Basis, Grant, Pattern, Policy, Rule, Verdict, built_in, condition::Subject};
use crate::{
    Effect,
    git::{DOT_GIT, State},
    path::Root,
    plan::{Entry, Keeping, Plan, Standing, Step, Survey},
    sys::{Kind, LONG_LIST, Stat, below, in_quarters},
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

/// What the policy says of one action on one path, and why.
#[derive(Clone, Copy)]
struct Finding<'a> {
    effect: Effect,
    basis: Basis<'a>,
}

/// What the rules say of writing to a path, and of deleting it.
#[derive(Clone, Copy)]
struct Findings<'a>([Finding<'a>; 2]);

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

    /// How much git must be asked before the plan can be judged. `None` if neither a rule nor a grant depends on it.
    pub(crate) fn survey_for(&self, plan: &Plan, grants: &[Grant]) -> Option<Survey> {
        if grants.iter().any(Grant::covers_deletes) {
            return Some(Survey::MovedStates);
        }
        let conditional = self.policy.rules.iter().filter(|rule| rule.condition.is_set());
        let touching = conditional
            .filter(|rule| plan.steps.iter().any(|step| step.may_mark_a_folder() || self.may_cover(rule, step)));
        let survey = |rule: &Rule| {
            // A move never makes a file committed, so such a rule cannot make it easier to delete.
            let is_for_committed = |states| rule.effect == Effect::Allow && states == [State::Committed];
            match rule.condition.states.as_deref() {
                Some(states) if rule.actions.contains(&Write) || !is_for_committed(states) => Survey::MovedStates,
                Some(_) if plan.steps.iter().any(|step| self.asks_unless_committed(step)) => Survey::MovedStates,
                _ if rule.condition.is_build_output.is_some() => Survey::MovedOutput,
                _ => Survey::Losses,
            }
        };
        touching.map(survey).max()
    }

    /// Whether it is a move that a built-in rule may ask about, and would not if the files were committed.
    fn asks_unless_committed(&self, step: &Step) -> bool {
        let Some((from, to)) = step.action.source().zip(step.action.destination()) else { return false };
        (self.is_scratch(to) && !self.is_scratch(from))
            || step.entries().any(|((_, name), _)| name.to_str().is_some_and(built_in::is_for_secrets))
    }

    /// Whether one of the rule's patterns matches any path of the step.
    fn may_cover(&self, rule: &Rule, step: &Step) -> bool {
        let others = [&step.old_path, &step.given_source, &step.given_destination];
        let tops = step.action.paths().chain(others.into_iter().flatten().map(PathBuf::as_path));
        let origins = step.origins.iter().map(|origin| origin.path.clone());
        let with_entries = |top: &Path| {
            let (top, inner) = (top.to_owned(), step.tree.iter().flat_map(|tree| tree.entries()));
            std::iter::once(top.clone()).chain(inner.map(move |(folder, entry)| top.join(folder.join(&entry.name))))
        };
        tops.flat_map(with_entries).chain(origins).any(|path| {
            let spelling = path.to_string_lossy();
            rule.patterns.iter().any(|pattern| match rule.effect {
                Effect::Allow => self.covers_exactly(pattern, &spelling),
                _ => self.covers_loosely(pattern, &spelling, &folded(&*spelling)),
            })
        })
    }

    pub(crate) fn verdict(&self, plan: &Plan, grants: &[Grant]) -> Verdict<'_> {
        let mut verdict = Verdict::of_nothing();
        for step in &plan.steps {
            self.judge_entry(step, 0, None, step.entry.as_ref(), grants, &mut verdict);
            let inside: Vec<_> = step.tree.iter().flat_map(|tree| tree.entries()).zip(1..).collect();
            let judge_all = |entries: &[((&Path, &Entry), usize)]| {
                let mut verdict = Verdict::of_nothing();
                for &((folder, entry), position) in entries {
                    let inner = folder.join(&entry.name);
                    self.judge_entry(step, position, Some(&inner), Some(&entry.stat), grants, &mut verdict);
                }
                verdict
            };
            if inside.len() < LONG_LIST {
                verdict.add(judge_all(&inside));
            } else {
                in_quarters(&inside, judge_all).into_iter().for_each(|part| verdict.add(part));
            }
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

    /// Whether the policy's `unguarded` covers a real path.
    pub(crate) fn is_unguarded(&self, real: &Path) -> bool {
        self.policy.unguarded.iter().any(|pattern| self.covers_exactly(pattern, &real.to_string_lossy()))
    }

    /// As an allow pattern matches.
    fn covers_exactly(&self, pattern: &Pattern, real: &str) -> bool {
        // A project that lies in /tmp/build must not have all its files taken for a `build`.
        let has_own_root = self.scratch.is_some() && !self.is_scratch(real.as_ref());
        let roots = self.exact_roots.iter().filter(|&root| !has_own_root || Some(root) != self.scratch.as_ref());
        pattern.covers(real, parts_below(real, roots), false)
    }

    /// Whether a path is in the temporary folder, and in no root inside that.
    fn is_scratch(&self, real: &Path) -> bool {
        self.scratch.as_ref().is_some_and(|scratch| {
            let mut inner_roots =
                self.exact_roots.iter().filter(|&root| root != scratch && below(root, scratch).is_some());
            below(real, scratch).is_some() && inner_roots.all(|root| below(real, root).is_none())
        })
    }

    /// As a deny or ask pattern matches.
    fn covers_loosely(&self, pattern: &Pattern, spelling: &str, folded: &str) -> bool {
        let (text, roots) =
            if pattern.is_folded { (folded, &self.folded_roots) } else { (spelling, &self.loose_roots) };
        pattern.covers(text, self.loose_parts(text, roots), self.loose_roots.is_empty())
    }

    fn loose_parts<'a>(&self, text: &'a str, roots: &'a [PathBuf]) -> impl Iterator<Item = &'a str> + use<'a> {
        parts_below(text, roots).chain(self.loose_roots.is_empty().then_some(text))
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
        let extended = |path: &Path| inner.map_or_else(|| path.to_owned(), |inner| path.join(inner));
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

    /// A link moved to where an absolute pattern points would carry the rule to the link's target.
    fn is_pattern_link(&self, path: &Path) -> bool {
        let path = folded(path);
        let path = Path::new(path.as_ref());
        let mut from_here = self.policy.pattern_links.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_here.next().is_some_and(|link| link.starts_with(path))
    }

    /// The findings on the real path alone, and those with the given path counted too.
    fn findings(&self, path: &JudgedPath<'_>, grants: &[Grant]) -> (Findings<'_>, Findings<'_>) {
        let real = path.real.to_string_lossy();
        let mut findings = Findings([Write, Delete].map(|class| self.by_grants(class, path, grants)));
        // The first rule that allows is the one to cite, even where a grant allows too.
        for (rule, pattern) in self.allowing(&real) {
            for class in rule.classes_on(path) {
                if !matches!(findings[class].basis, Basis::Rule { .. }) {
                    findings.0[class as usize] = rule.finding(pattern);
                }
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

/// The path relative to each root that holds it.
fn parts_below<'a>(path: &'a str, roots: impl IntoIterator<Item = &'a PathBuf>) -> impl Iterator<Item = &'a str> {
    let parts = roots.into_iter().filter_map(|root| below(path.as_ref(), root));
    parts.map(|part| &path[path.len() - part.as_os_str().len()..])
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

impl<'a> Finding<'a> {
    fn ask(basis: Basis<'a>) -> Self {
        Self { effect: Effect::Ask, basis }
    }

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

impl<'a> Index<ActionClass> for Findings<'a> {
    type Output = Finding<'a>;

    fn index(&self, class: ActionClass) -> &Finding<'a> {
        &self.0[class as usize]
    }
}

impl<'a> Findings<'a> {
    fn tighten(&mut self, class: ActionClass, finding: Finding<'a>) {
        if finding.rank() > self[class].rank() {
            self.0[class as usize] = finding;
        }
    }
}

impl<'a> Verdict<'a> {
    fn of_nothing() -> Self {
        Self { effect: Effect::Allow, basis: Basis::NoRule, subject: None, concerns: Vec::new() }
    }

    fn rank(&self) -> (Effect, u8) {
        Finding { effect: self.effect, basis: self.basis }.rank()
    }

    /// Adds the verdict on later entries, as if each of their findings had been weighed here.
    fn add(&mut self, later: Self) {
        if later.rank() > self.rank() {
            (self.effect, self.basis, self.subject) = (later.effect, later.basis, later.subject);
        }
        for concern in later.concerns {
            if self.concerns.iter().all(|(basis, _)| *basis != concern.0) {
                self.concerns.push(concern);
            }
        }
    }

    /// Takes the finding if it is stricter, or explains the same effect better.
    fn weigh(&mut self, finding: Finding<'a>, index: usize, class: ActionClass, path: &Path) {
        if finding.rank() > self.rank() {
            self.subject = (finding.effect != Effect::Allow).then(|| (index, class, path.to_owned()));
            (self.effect, self.basis) = (finding.effect, finding.basis);
        }
        if finding.effect == Effect::Ask
            && finding.basis != Basis::NoRule
            && self.concerns.iter().all(|(basis, _)| *basis != finding.basis)
        {
            self.concerns.push((finding.basis, Some(path.into())));
        }
    }
}
