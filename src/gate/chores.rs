//! What calls do on the way: finish what a killed process left, and drop expired data.

use std::{
    fs::File,
    sync::PoisonError,
    time::{Duration, Instant},
};

use super::{
    Gate, Recovery,
    change::{self, keep},
};
use crate::{
    approval::POLL,
    audit::{INTERRUPTED, OK},
    error::{OrCannot, Result},
    monitor::{Monitor, check_cancelled},
    state::try_lock,
};

const INTERVAL: Duration = Duration::from_secs(1);
const TURN: &str = "batch.lock";

impl Gate {
    /// Finishes or rolls back each change whose process died. Calls do this by themselves.
    pub fn recover(&self) -> Result<Vec<Recovery>> {
        change::recover_all(&self.state, &|recovery| {
            let outcome = if recovery.completed { OK } else { INTERRUPTED };
            self.log.outcome(&recovery.id, outcome, Some(&recovery.to_string()))
        })
    }

    /// Whether chores are due and there is something to do. If there is not, they count as done.
    pub(super) fn has_chores(&self) -> bool {
        let mut last = self.last_chores.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_some_and(|last| last.elapsed() < INTERVAL) {
            return false;
        }
        let has_chores = change::has_journals(&self.state) || keep::has_expired(&self.state);
        if !has_chores {
            *last = Some(Instant::now());
            self.state.refill_reserve();
        }
        has_chores
    }

    /// A failure here is no reason to refuse the call that came by.
    pub(super) fn do_chores(&self, monitor: &dyn Monitor) {
        if !self.has_chores() {
            return;
        }
        *self.last_chores.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        self.recover_aloud(monitor);
        // An undo that is under way may be reading kept data.
        let stuck =
            self.try_turn().and_then(|turn| turn.map_or(Ok(Vec::new()), |_turn| keep::drop_expired(&self.state)));
        stuck.unwrap_or_else(|error| vec![error]).iter().for_each(|error| monitor.notice(&error.message));
        self.state.refill_reserve();
    }

    /// Waits until no other batch runs, and none is left half done.
    pub(super) fn take_turn(&self, monitor: &dyn Monitor) -> Result<File> {
        let started = Instant::now();
        loop {
            if let Some(turn) = self.try_turn()? {
                self.recover_aloud(monitor);
                return Ok(turn);
            }
            check_cancelled(monitor)?;
            std::thread::sleep(started.elapsed().clamp(Duration::from_micros(200), POLL));
        }
    }

    fn try_turn(&self) -> Result<Option<File>> {
        let lock = self.state.lock_file(TURN)?;
        Ok(try_lock(&lock).or_cannot("lock", &self.state.path(TURN))?.then_some(lock))
    }

    fn recover_aloud(&self, monitor: &dyn Monitor) {
        match self.recover() {
            Ok(recoveries) => recoveries.iter().for_each(|recovery| monitor.notice(&recovery.to_string())),
            Err(error) => monitor.notice(&error.message),
        }
    }
}
