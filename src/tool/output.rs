//! What a call returns.

use std::{fmt, path::PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, Change};
use crate::{
    obstacle::{self, Obstacle},
    text::{counted, json, lossless, size},
};

/// The result of a call. Every path in it is absolute and real.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is one for each call, and callers match on it")]
pub enum Output {
    /// `move_file` succeeded.
    Moved {
        /// Where the file was.
        #[serde(with = "lossless")]
        from: PathBuf,
        /// Where it is now.
        #[serde(with = "lossless")]
        to: PathBuf,
    },
    /// `delete_file` succeeded.
    Deleted {
        /// What was removed.
        #[serde(with = "lossless")]
        path: PathBuf,
    },
    /// `restore_file` succeeded.
    Restored {
        /// Where the file or folder is now.
        #[serde(with = "lossless")]
        path: PathBuf,
    },
    /// A batch, an undo, a restore or a purge was carried out, or a dry run was judged.
    Applied(Applied),
}

impl Output {
    /// The result as the tools report it.
    pub fn to_json(&self) -> String {
        json(self)
    }

    /// What the call left undone, in words.
    pub(crate) fn leftovers(&self) -> Option<String> {
        let Self::Applied(Applied { summary, skipped, .. }) = self else { return None };
        let mut notes = summary.leftovers.clone();
        notes.extend((!skipped.is_empty()).then(|| format!("undone in part: {}", obstacle::in_short(skipped))));
        (!notes.is_empty()).then(|| notes.join("; "))
    }
}

/// The result of a batch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Applied {
    /// The batch's id in the audit log.
    pub id: String,
    /// True if the changes were made, false for a dry run.
    pub applied: bool,
    /// Counts and bytes.
    pub summary: Summary,
    /// Until when what was deleted or overwritten is kept in the trash. Absent if nothing is.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub kept_until: Option<Timestamp>,
    /// If anything is kept: how much space that leaves taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Dry run only: whether the policy would allow, ask or deny.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Effect>,
    /// Dry run only: the first 100 steps, with real paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<serde_json::Map<String, serde_json::Value>>>")]
    pub changes: Option<Vec<Change>>,
    /// Dry run only: what git knows of the files that would be lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<String>,
    /// For the dry run of an undo, all its steps. For a restore, what it brought back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub actions: Vec<Action>,
    /// What an undo leaves out, if it was told to skip conflicts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub skipped: Vec<Obstacle>,
}

/// What a call does, in numbers. A folder counts with every entry it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    /// Steps in the call. Each match of a glob is one.
    pub steps: u64,
    /// Folders made.
    pub made_dirs: u64,
    /// Files, links and folders moved.
    pub moved: u64,
    /// Files overwritten by a move.
    pub replaced: u64,
    /// Files, links and folders deleted.
    pub deleted: u64,
    /// Files, links and folders that were brought back from where they were kept.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(skip)]
    pub restored: u64,
    /// Bytes in the files moved.
    pub bytes_moved: u64,
    /// Bytes in the files deleted or overwritten.
    pub bytes_deleted: u64,
    /// What was to be deleted but is still there, with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leftovers: Vec<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Losses first: "delete 3 items, overwrite 1 file (2.0 KiB in all), move 12 items".
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |verb: &str, count: u64, one: &str, many: &str| {
            (count > 0).then(|| format!("{verb} {}", counted(count, one, many)))
        };
        let losses = [part("delete", self.deleted, "item", "items"), part("overwrite", self.replaced, "file", "files")];
        let losses: Vec<String> = losses.into_iter().flatten().collect();
        let parts = [
            (!losses.is_empty()).then(|| format!("{} ({})", losses.join(" and "), size(self.bytes_deleted))),
            part("move", self.moved, "item", "items").map(|moves| format!("{moves} ({})", size(self.bytes_moved))),
            part("restore", self.restored, "item", "items"),
            part("make", self.made_dirs, "folder", "folders"),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { f.write_str("change nothing") } else { f.write_str(&parts.join(", ")) }
    }
}

/// What the policy says of a call, from the laxest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(extend("type" = "string"))]
pub enum Effect {
    /// It goes ahead.
    Allow,
    /// A person decides.
    Ask,
    /// It is refused.
    Deny,
}
