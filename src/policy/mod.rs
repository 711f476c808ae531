//! The user's rules, and the verdict they give on a plan. Judging does no I/O.

mod built_in;
mod condition;
mod file;
mod grant;
mod judge;
mod pattern;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, fmt, path::PathBuf};

use condition::Condition;
pub(crate) use file::{ApproverCommand, PolicyFile, Settings, starter};
pub(crate) use grant::Grant;
pub(crate) use judge::Judge;
use pattern::Pattern;

use crate::{
    text::{shown, size},
    tool::{ActionClass, Effect, Retention},
};

#[derive(Debug, Default)]
pub(crate) struct Policy {
    pub(crate) settings: Settings,
    rules: Vec<Rule>,
    /// The patterns of the rules that say `keep = false`. They loosen, so they match as strictly as allow patterns.
    unkept: Vec<(Pattern, Condition)>,
    /// What a supervised command may lose unasked and unkept. These loosen too.
    unguarded: Vec<Pattern>,
    /// The links that absolute patterns lead through, and the paths they name, folded.
    pattern_links: BTreeSet<PathBuf>,
}

#[derive(Debug)]
struct Rule {
    effect: Effect,
    actions: Vec<ActionClass>,
    patterns: Vec<Pattern>,
    condition: Condition,
    reason: Option<String>,
    line: usize,
}

impl Policy {
    pub(crate) fn rule_count(&self) -> usize {
        self.rules.len()
    }

    /// What the tools' descriptions must say of deleting.
    pub(crate) fn retention(&self) -> Option<Retention> {
        self.settings.keep.map(|duration| Retention { duration, has_exceptions: !self.unkept.is_empty() })
    }

    /// Relative allow patterns never match where there are no roots.
    pub(crate) fn has_relative_allow(&self) -> bool {
        let allowing = self.rules.iter().filter(|rule| rule.effect == Effect::Allow);
        allowing.flat_map(|rule| &rule.patterns).any(|pattern| !pattern.is_absolute())
    }
}

/// The strictest finding in a plan.
#[derive(Clone, Debug)]
#[must_use]
pub(crate) struct Verdict<'a> {
    pub(crate) effect: Effect,
    pub(crate) basis: Basis<'a>,
    /// The caller's step and the path that it concerns. An allowing verdict has none.
    pub(crate) subject: Option<(usize, ActionClass, PathBuf)>,
    /// Every rule or check that asks, with the first path that it is about, since a yes covers none that turns up later.
    pub(crate) concerns: Vec<(Basis<'a>, Option<PathBuf>)>,
}

impl<'a> Verdict<'a> {
    /// Asks about a call as a whole, and not about one of its paths.
    pub(crate) fn ask(basis: Basis<'a>) -> Self {
        Self { effect: Effect::Ask, basis, subject: None, concerns: vec![(basis, None)] }
    }
}

/// The reason for a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis<'a> {
    Rule {
        line: usize,
        pattern: &'a str,
        condition: &'a Condition,
        reason: Option<&'a str>,
    },
    BuiltIn(&'static str),
    /// A link that decides what an absolute pattern means.
    PatternLink,
    Remembered,
    NoRule,
    /// A folder whose contents could not be read, and so not judged.
    Unreadable,
    /// An undo would move a file that is not as the call left it.
    Changed,
    /// The loss would be permanent, since the trash would pass this many bytes.
    OverLimit(u64),
    /// The loss would be permanent, since there is no room for a copy.
    NoSpace,
    /// A move to a place where deletes are not kept.
    LeavesKeep,
    /// A move to the temporary folder, of something that may not be deleted unasked.
    IntoScratch,
    /// An undo whose changes the user did not name.
    Unnamed,
    Purge,
}

impl fmt::Display for Basis<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule { line, pattern, condition, reason } => {
                write!(f, "the rule on line {line} matches \"{}\"{condition}", shown(pattern))?;
                reason.map_or(Ok(()), |reason| write!(f, ": {reason}"))
            }
            Self::BuiltIn(name) => write!(f, "a built-in rule asks about {name}"),
            Self::PatternLink => f.write_str("a pattern in the policy leads through this link"),
            Self::Remembered => f.write_str("an earlier approval was remembered"),
            Self::NoRule => f.write_str("no rule allows it"),
            Self::Unreadable => {
                f.write_str("a folder cannot be read, so the rules could not be tried on what it holds")
            }
            Self::Changed => f.write_str("a file or folder was changed or replaced since it was moved"),
            Self::OverLimit(max) => {
                write!(f, "the trash would pass `keep_max`, {}, so the loss would be permanent", size(*max))
            }
            Self::NoSpace => {
                f.write_str("the state folder's disk has no room for a copy, so the loss would be permanent")
            }
            Self::LeavesKeep => f.write_str("it goes to a place where a rule says `keep = false`"),
            Self::IntoScratch => f.write_str("it goes to the temporary folder, which the system may empty"),
            Self::Purge => f.write_str("a purge always asks"),
            Self::Unnamed => f.write_str("an undo without an id always asks"),
        }
    }
}

impl fmt::Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((_, class, path)) = &self.subject {
            write!(f, "{class} on {}: ", shown(path))?;
        }
        self.basis.fmt(f)
    }
}
