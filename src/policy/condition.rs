//! The part of a rule that depends on what git knows.

use std::fmt;

use crate::{git::State, plan::Standing, sys::Stat};

/// A rule's `git` and `build_output`. With neither, it holds for everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Condition {
    pub(super) states: Option<Vec<State>>,
    pub(super) is_build_output: Option<bool>,
}

/// An entry as a condition sees it.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    /// A folder that is to be made, or a path at which nothing was found.
    Absent,
    Folder(Option<Standing>),
    File(Option<Standing>),
}

impl Subject {
    pub(super) fn of(stat: Option<&Stat>, standing: Option<&Standing>) -> Self {
        match stat {
            None => Self::Absent,
            Some(stat) if stat.is_dir() => Self::Folder(standing.copied()),
            Some(_) => Self::File(standing.copied()),
        }
    }

    /// Whether it is known to be committed or build output.
    pub(super) fn can_be_had_again(self) -> bool {
        let (Self::File(Some(it)) | Self::Folder(Some(it))) = self else { return false };
        it.is_build_output || it.state == Some(State::Committed)
    }
}

impl Condition {
    pub(super) fn is_set(&self) -> bool {
        self.states.is_some() || self.is_build_output.is_some()
    }

    /// What is not known counts against the call: it fails a condition that `loosens`, and meets any other.
    pub(super) fn holds(&self, subject: Subject, loosens: bool) -> bool {
        let in_doubt = !loosens;
        let state_holds = |states: &Vec<State>| match subject {
            Subject::File(standing) => standing.and_then(|it| it.state).map_or(in_doubt, |it| states.contains(&it)),
            // A folder's files are judged one by one, and it stands in the way of none of them.
            Subject::Folder(_) | Subject::Absent => loosens,
        };
        let output_holds = |wanted: bool| match subject {
            Subject::File(standing) | Subject::Folder(standing) => {
                standing.map_or(in_doubt, |it| it.is_build_output == wanted)
            }
            Subject::Absent => !wanted,
        };
        self.states.as_ref().is_none_or(state_holds) && self.is_build_output.is_none_or(output_holds)
    }
}

/// What follows the pattern in a verdict: " where git says committed".
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(states) = &self.states {
            write!(f, " where git says {}", states.iter().map(State::to_string).collect::<Vec<_>>().join(" or "))?;
        }
        match self.is_build_output {
            Some(true) => f.write_str(" in build output"),
            Some(false) => f.write_str(" outside build output"),
            None => Ok(()),
        }
    }
}
