//! The hidden names under which entries wait while a change is under way.

use std::path::PathBuf;

use super::journal::Location;
use crate::path::WORKING_PREFIX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WorkingName {
    /// Holds a copy on its way to the destination.
    New,
    /// Holds what the destination held.
    Old,
    /// Holds a deleted entry, or the source of a copy.
    Gone,
    /// Holds an entry between two of the user's names, where a rename goes by link and unlink.
    Moving,
}

impl WorkingName {
    pub(super) const ALL: [Self; 4] = [Self::New, Self::Old, Self::Gone, Self::Moving];

    /// The path that op `number` of the call `id` uses for a location.
    pub(super) fn path(self, at: &Location, id: &str, number: usize) -> PathBuf {
        let role = ["new", "old", "gone", "moving"][self as usize];
        at.staging_dir().join(format!("{WORKING_PREFIX}{id}-{number}-{role}"))
    }
}
