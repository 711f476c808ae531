//! How much of the reserve a request and its answer may use on a full disk.

use super::format::RequestFile;
use crate::{
    OperationKind,
    state::{Priority, State},
    text::StoredPath,
};

impl RequestFile {
    /// `None` unless the call would free space, so that the write is ranked by its size like any other.
    pub(super) fn priority(&self, is_approved: bool, state: &State) -> Option<Priority> {
        let Self { request, sources, .. } = self;
        match &sources[..] {
            _ if request.tool == OperationKind::Purge => Some(Priority::FreesSpace),
            [StoredPath(path)] if !request.reversible && request.moves.lines.is_empty() => {
                // An agent can ask about any number of files, and must not take the room for the yes.
                let most = if is_approved { Priority::FreesSpace } else { Priority::MayFreeSpace };
                state.priority_of_deleting(path).map(|priority| priority.min(most))
            }
            _ => None,
        }
    }
}
