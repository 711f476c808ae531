//! Who is at the queue: reviewers, waiting calls and approver programs.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use super::{
    Queue,
    format::{QueueFile, RequestFile},
};
use crate::{
    error::{OrCannot, Result},
    state::try_lock,
};

/// How often a waiting call touches its mark. A lock in place of the mark would cost each call an open file.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(500);

/// How many approver programs may run at once, among all of a user's processes.
const MAX_APPROVERS: usize = 4;

const WAITING: &str = "waiting";
const REVIEWERS: &str = "queue/reviewers";

impl Queue {
    /// Calls wait for an answer for as long as the returned file is held.
    pub(crate) fn attach_reviewer(&self) -> Result<File> {
        let _lock = self.lock()?;
        let presence = self.state.lock_file(REVIEWERS)?;
        presence.lock_shared().or_cannot("lock", &self.state.path(REVIEWERS))?;
        Ok(presence)
    }

    pub(super) fn has_reviewer(&self) -> bool {
        // Without the queue's lock, two calls that look at once would take each other for reviewers.
        let Ok(_lock) = self.lock() else { return false };
        matches!(self.state.try_lock(REVIEWERS), Ok(None))
    }

    /// The mark only chooses what a reviewer is told, so failing to set it is no error.
    pub(super) fn mark_waiting(&self, id: &str) {
        let _ = File::create(self.file(id, WAITING));
    }

    pub(super) fn unmark_waiting(&self, id: &str) {
        let _ = fs::remove_file(self.file(id, WAITING));
    }

    pub(crate) fn is_waiting(&self, id: &str) -> bool {
        self.was_waiting_within(id, 4 * HEARTBEAT)
    }

    pub(super) fn was_waiting_within(&self, id: &str, time: Duration) -> bool {
        let beat = fs::metadata(self.file(id, WAITING)).and_then(|mark| mark.modified());
        beat.is_ok_and(|beat| SystemTime::now().duration_since(beat).unwrap_or_default() < time)
    }

    /// The locks under which an approver program runs: the request's own, and one of the few that all share.
    pub(super) fn try_approver_locks(&self, id: &str) -> Option<[File; 2]> {
        let own = File::open(self.file(id, RequestFile::NAME)).ok().filter(|file| try_lock(file).unwrap_or(false))?;
        let shared = |number| self.state.try_lock(&format!("queue/approver-{number}")).ok()?;
        // The call that held the request's lock until now may have stored an answer.
        Some([own, (0..MAX_APPROVERS).find_map(shared)?]).filter(|_| self.is_open(id))
    }
}
