//! Tells how much git must be asked before a plan can be judged, so that most calls never read a repository.

use std::path::{Path, PathBuf};

use super::Judge;
use crate::{
    Effect,
    git::State,
    plan::{Plan, Step, Survey},
    policy::{Grant, Rule, built_in},
    text::folded,
    tool::ActionClass::Write,
};

impl Judge {
    /// `None` if neither a rule nor a grant depends on git.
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
}
