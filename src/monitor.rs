//! Progress and cancellation, which each interface provides in its own way.

use std::{
    io::{self, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use jiff::Timestamp;

use crate::error::{Error, Result};

/// Watches one call. Its methods are called often, from any thread, and must be quick.
pub trait Monitor: Sync {
    /// Whether to give up. A call that is waiting stops, and a change under way is rolled back.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// Whether the caller is still there to wait for a person. If not, the call is left pending.
    fn can_wait(&self) -> bool {
        true
    }

    /// Reports long work, in arbitrary units. `total` may grow as work is discovered.
    fn progress(&self, done: u64, total: u64) {
        let _ = (done, total);
    }

    /// Reports what the user should know apart from the call's result, such as a recovered batch.
    fn notice(&self, text: &str) {
        let _ = text;
    }

    /// Reports that the call has put data in the trash, to stay until this time.
    fn kept(&self, until: Timestamp) {
        let _ = until;
    }
}

/// Watches nothing.
impl Monitor for () {}

/// Cancels the call once the flag is set.
impl Monitor for AtomicBool {
    fn is_cancelled(&self) -> bool {
        self.load(Ordering::Relaxed)
    }
}

/// Cancels the call on a signal, and prints notices on standard error.
#[cfg(any(feature = "cli", feature = "web"))]
impl Monitor for crate::sys::signals::SignalGuard {
    fn is_cancelled(&self) -> bool {
        crate::sys::signals::was_signalled()
    }

    fn notice(&self, text: &str) {
        // In one write, so that other output cannot land inside the line.
        let _ = io::stderr().write_all(format!("fsgate: {text}\n").as_bytes());
    }
}

pub(crate) fn check_cancelled(monitor: &dyn Monitor) -> Result<()> {
    if monitor.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
}
