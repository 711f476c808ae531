//! The files of a request in the queue, as they are stored. A change here is a change to a released format.
//!
//! A [`Request`] and its lines are stored as approver programs get them, which is a released format with its own version.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Line, Request};
use crate::{
    audit::Channel,
    error::Result,
    policy::Grant,
    stored,
    text::{StoredPath, lossless},
    tool::Change,
};

const VERSION: u32 = 1;

/// One of the files in a request's folder.
pub(crate) trait QueueFile: Serialize + DeserializeOwned {
    const NAME: &str;

    fn encode(&self) -> Vec<u8> {
        #[derive(Serialize)]
        struct Versioned<T> {
            version: u32,
            #[serde(flatten)]
            content: T,
        }
        stored::encode(&Versioned { version: VERSION, content: self })
    }

    /// `None` if it is damaged.
    fn decode(json: &[u8], path: &Path) -> Result<Option<Self>> {
        Ok(stored::parse(json, VERSION, path)?.filter(|_| stored::checksum_holds(json)))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct RequestFile {
    pub(super) binding: Binding,
    pub(super) ttl: Duration,
    /// Without its list of changes, which is in the [`StepsFile`].
    pub(super) request: Request,
    #[serde(default)]
    pub(super) is_for_program: bool,
    #[serde(default)]
    pub(super) offer: Option<Offer>,
    /// Some of the entries that the call needs.
    #[serde(default)]
    pub(super) sources: Vec<StoredPath>,
}

/// Hashes of a call, and of the exact state of its files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub(super) call: String,
    pub(super) files: String,
}

/// What "approve and remember" would grant, and which gate would hold the grant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) gate: u64,
    #[serde(with = "StoredGrant")]
    pub(crate) grant: Grant,
}

/// As a `remote` type, this stops compiling when a [`Grant`] changes, so the format cannot change unnoticed.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Grant", default = "Grant::default")]
struct StoredGrant {
    writes: Option<StoredPath>,
    moves_full_folders: bool,
    deletes: BTreeSet<StoredPath>,
    deletes_full_folders: BTreeSet<StoredPath>,
    deletes_for_good: BTreeSet<StoredPath>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    deletes_unsaved: BTreeSet<StoredPath>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    deletes_ignored: BTreeSet<StoredPath>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StepsFile<'a> {
    pub(super) lines: Cow<'a, [Line]>,
    /// For `resume`: the steps as the tool takes them, with absolute paths.
    pub(super) batch: Option<Vec<StoredChange>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredChange(#[serde(with = "ChangeFields")] pub(super) Change);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Change", tag = "op", rename_all = "snake_case")]
enum ChangeFields {
    MakeDir {
        #[serde(with = "lossless")]
        path: PathBuf,
    },
    Move {
        #[serde(with = "lossless")]
        from: PathBuf,
        #[serde(with = "lossless")]
        to: PathBuf,
        overwrite: bool,
    },
    Delete {
        #[serde(with = "lossless")]
        path: PathBuf,
        recursive: bool,
    },
    // These are stored as the plain steps that they came to, which are what the person is shown.
    #[serde(skip)]
    MoveMakingParents {},
    #[serde(skip)]
    DeleteIfPresent {},
    #[serde(skip)]
    MoveMatching {},
    #[serde(skip)]
    DeleteMatching {},
}

/// What a call risks. Its files may change in any other way, and a yes still holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stakes {
    pub(super) keep: Option<Duration>,
    /// The rules and checks that asked, one on each line.
    pub(super) concern: Option<String>,
    /// A hash for each step.
    pub(super) steps: Vec<u64>,
    /// The files that the request showed as being written, sorted.
    pub(super) being_written: Vec<WrittenFile>,
    /// The latest change time among the lost entries. An entry with a later one has changed since.
    pub(super) newest: i64,
    /// The positions of the steps that were shown to lose no unsaved work, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) saved: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct WrittenFile {
    pub(super) identity: (u64, u64),
    pub(super) changed: i64,
    pub(super) modified: i64,
}

/// A yes or a no.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(super) time: Timestamp,
    pub(crate) channel: Channel,
    pub(crate) approved: bool,
    pub(crate) remember: bool,
    pub(crate) reason: Option<String>,
    /// The approver program failed, and `reason` says how.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) failed: bool,
    /// A call has received this denial. It still applies to identical calls that were made before it was given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) used: bool,
}

impl QueueFile for RequestFile {
    const NAME: &str = "request.json";
}

impl QueueFile for StepsFile<'_> {
    const NAME: &'static str = "steps.json";
}

impl QueueFile for Stakes {
    const NAME: &str = "stakes.json";
}

impl QueueFile for Answer {
    const NAME: &str = "answer.json";
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written_again<T: Serialize + DeserializeOwned>(json: &str) -> String {
        serde_json::to_string(&serde_json::from_str::<T>(json).unwrap()).unwrap()
    }

    #[test]
    fn offers_and_steps_are_written_as_version_1_wrote_them() {
        let offer = concat!(
            r#"{"gate":7,"grant":{"writes":"/a","moves_full_folders":true,"#,
            r#""deletes":["/a","/b"],"deletes_full_folders":["/a"],"deletes_for_good":["/b"]}}"#
        );
        assert_eq!(written_again::<Offer>(offer), offer);
        let steps = concat!(
            r#"{"lines":[],"batch":[{"op":"make_dir","path":"/a"},"#,
            r#"{"op":"move","from":"/b","to":"/a/b","overwrite":true},{"op":"delete","path":"/c","recursive":false}]}"#
        );
        assert_eq!(written_again::<StepsFile<'_>>(steps), steps);
    }

    #[test]
    fn a_stored_grant_allows_nothing_that_it_does_not_name() {
        assert_eq!(serde_json::from_str::<Offer>(r#"{"gate":7,"grant":{}}"#).unwrap().grant, Grant::default());
    }
}
