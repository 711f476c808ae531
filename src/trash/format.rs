//! The trash's files, as they are stored. A change here is a change to a released format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{sys::Kind, text::StoredPath};

pub(super) const VERSION: u32 = 1;

/// A line of a bucket's index. It is written before its item arrives, and counts only while the item is there.
#[derive(Serialize, Deserialize)]
pub(super) struct Description<'a> {
    pub(super) version: u32,
    /// The item's name in the bucket: the call's id and the step's position.
    pub(super) name: &'a str,
    /// The path before the call. It is relative to the store's base, so that a drive can be mounted elsewhere.
    pub(super) path: StoredPath,
    /// Where earlier steps of the call had moved it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) lost_at: Option<StoredPath>,
    pub(super) kind: Kind,
    #[serde(deserialize_with = "crate::stored::entry_count")]
    pub(super) entries: u64,
    pub(super) bytes: u64,
    pub(super) time: Timestamp,
    pub(super) overwritten: bool,
}

/// A line of the index that says how much has been restored or purged from inside a kept folder.
#[derive(Serialize, Deserialize)]
pub(super) struct Removal<'a> {
    pub(super) version: u32,
    pub(super) name: &'a str,
    pub(super) removed_entries: u64,
    pub(super) removed_bytes: u64,
}

/// A store holds at most this much. The number only grows between counts.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Usage {
    pub(super) version: u32,
    pub(super) bytes: u64,
    pub(super) counted: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reminder {
    pub(super) version: u32,
    pub(super) store: StoredPath,
}
