//! What keeps a step from being undone, and how to word that.

use std::{collections::BTreeSet, fmt, path::PathBuf, sync::Arc};

use serde::Serialize;

use crate::{
    error::{Code, Error},
    text::{counted, lossless},
};

/// How many obstacles a message names.
pub(crate) const OBSTACLES_NAMED: usize = 5;

/// Why one step of a call cannot be undone. Its `Display` is its message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Obstacle {
    /// The id of the call.
    pub call: String,
    /// The step's place among the call's steps in the log, counted from 0.
    pub step: usize,
    /// The cause.
    pub kind: ObstacleKind,
    /// The path that the undo would have filled, or else emptied.
    #[serde(with = "lossless")]
    pub path: PathBuf,
    /// The cause in words, fit to show.
    pub message: String,
}

/// The cause of an [`Obstacle`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ObstacleKind {
    /// Something else has the old name.
    Taken,
    /// The entry is no longer where the call left it.
    Missing,
    /// The entry, or a folder on the way to it, was changed or replaced.
    Changed,
    /// What the call deleted or replaced was never kept, or was purged, or has expired.
    Lost,
    /// The place is protected, or the file system does not allow the step.
    Inaccessible,
    /// Another step has to be undone first, and cannot be.
    Dependent,
}

impl ObstacleKind {
    fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::Taken => "Move away what has taken an old name.",
            Self::Missing => "Put what is missing back where the call left it.",
            Self::Changed => "What was changed has to be as the call left it.",
            Self::Lost => {
                "Data comes back only while the policy's `keep` holds it, and not after a purge or its expiry."
            }
            Self::Inaccessible => "Check the permissions, and that every drive is connected.",
            Self::Dependent => return None,
        })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The first few obstacles, causes before their consequences, and a count of the others.
pub(crate) fn in_short(obstacles: &[Obstacle]) -> String {
    let is_cause = |obstacle: &&Obstacle| obstacle.kind != ObstacleKind::Dependent;
    let ordered = obstacles.iter().filter(is_cause).chain(obstacles.iter().filter(|obstacle| !is_cause(obstacle)));
    let mut named: Vec<String> = ordered.take(OBSTACLES_NAMED).map(Obstacle::to_string).collect();
    named.extend((obstacles.len() > named.len()).then(|| format!("and {} more", obstacles.len() - OBSTACLES_NAMED)));
    named.join("; ")
}

/// The error of an undo that stops at its obstacles. `has_rest` tells whether any step is free of them.
pub(crate) fn refusal(code: Code, obstacles: Vec<Obstacle>, has_rest: bool) -> Error {
    let message = match obstacles.len() as u64 {
        1 => in_short(&obstacles),
        count => format!("the undo meets {}: {}", counted(count, "obstacle", "obstacles"), in_short(&obstacles)),
    };
    let kinds: BTreeSet<_> = obstacles.iter().map(|obstacle| obstacle.kind).collect();
    let mut hint: Vec<_> = kinds.into_iter().filter_map(ObstacleKind::advice).collect();
    hint.extend((obstacles.len() > OBSTACLES_NAMED).then_some("`--dry-run` lists every obstacle."));
    hint.push(if has_rest { "`--skip-conflicts` undoes the rest." } else { "No step is left for `--skip-conflicts`." });
    Error { obstacles: Some(Arc::new(obstacles)), ..code.error(message).hint(hint.join(" ")) }
}
