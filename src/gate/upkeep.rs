//! What calls do before their own work: finish what a killed process left, and drop expired data.

use std::time::{Duration, Instant};

use super::{Gate, Recovery, change};
use crate::{audit::Outcome, error::Result, monitor::Monitor, sys::lock};

const INTERVAL: Duration = Duration::from_secs(1);

impl Gate {
    /// Finishes or rolls back each change whose process died. Calls do this by themselves.
    pub fn recover(&self) -> Result<Vec<Recovery>> {
        #[cfg(all(feature = "cli", target_os = "linux"))]
        self.recover_commands()?;
        let logged = |id: &str| self.log.reader().and_then(|reader| reader.find(id)).ok().flatten();
        change::recover_all(&self.state, &|id| logged(id).map_or(Vec::new(), |call| call.record.changes), &|recovery| {
            let outcome = if recovery.completed { Outcome::Ok } else { Outcome::Interrupted };
            self.log.outcome(&recovery.id, outcome, Some(&recovery.to_string()))
        })
    }

    /// A failure here is reported, but is no reason to refuse the call.
    pub(super) fn do_upkeep(&self, monitor: &dyn Monitor) {
        let mut last = lock(&self.last_upkeep);
        if last.is_some_and(|last| last.elapsed() < INTERVAL) {
            return;
        }
        *last = Some(Instant::now());
        drop(last);
        self.recover_and_report(monitor);
        if let Err(error) = self.expiry.start_if_due(monitor) {
            monitor.notice(&error.message);
        }
        self.state.refill_reserve();
    }

    pub(super) fn recover_and_report(&self, monitor: &dyn Monitor) {
        match self.recover() {
            Ok(recoveries) => recoveries.iter().for_each(|recovery| monitor.notice(&recovery.to_string())),
            Err(error) => monitor.notice(&error.message),
        }
    }
}
