//! Batches run one at a time, among all of a user's processes.

use std::{
    fs::File,
    time::{Duration, Instant},
};

use super::Gate;
use crate::{
    approval::POLL,
    error::Result,
    monitor::{Monitor, check_cancelled},
};

pub(super) const BATCH_LOCK: &str = "batch.lock";

impl Gate {
    /// Waits until no other batch runs, and none is left half done. The lock is held until the file is dropped.
    pub(super) fn lock_batches(&self, monitor: &dyn Monitor) -> Result<File> {
        let started = Instant::now();
        loop {
            if let Some(lock) = self.state.try_lock(BATCH_LOCK)? {
                self.recover_and_report(monitor);
                return Ok(lock);
            }
            check_cancelled(monitor)?;
            std::thread::sleep(started.elapsed().clamp(Duration::from_micros(200), POLL));
        }
    }
}
