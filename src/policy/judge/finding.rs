//! Adds up what the policy says of single paths into one verdict.

use std::{ops::Index, path::Path};

use crate::{
    Effect,
    policy::{Basis, Verdict},
    tool::ActionClass,
};

/// What the policy says of one action on one path, and why.
#[derive(Clone, Copy)]
pub(super) struct Finding<'a> {
    pub(super) effect: Effect,
    pub(super) basis: Basis<'a>,
}

/// What the rules say of writing to a path, and of deleting it.
#[derive(Clone, Copy)]
pub(super) struct Findings<'a>(pub(super) [Finding<'a>; 2]);

impl<'a> Finding<'a> {
    pub(super) fn ask(basis: Basis<'a>) -> Self {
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
    pub(super) fn tighten(&mut self, class: ActionClass, finding: Finding<'a>) {
        if finding.rank() > self[class].rank() {
            self.0[class as usize] = finding;
        }
    }
}

impl<'a> Verdict<'a> {
    pub(super) fn of_nothing() -> Self {
        Self { effect: Effect::Allow, basis: Basis::NoRule, subject: None, concerns: Vec::new() }
    }

    fn rank(&self) -> (Effect, u8) {
        Finding { effect: self.effect, basis: self.basis }.rank()
    }

    /// Adds the verdict on later entries, as if each of their findings had been weighed here.
    pub(super) fn add(&mut self, later: Self) {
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
    pub(super) fn weigh(&mut self, finding: Finding<'a>, index: usize, class: ActionClass, path: &Path) {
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
