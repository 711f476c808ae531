//! Progress notifications, which also keep a host from timing out on a call that waits.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{lock, response::notification};
use crate::time::since;

const WHILE_ADVANCING: Duration = Duration::from_millis(50);
const WHILE_WAITING: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct ProgressReports {
    token: Option<Value>,
    done: AtomicU64,
    total: AtomicU64,
    reported: Mutex<Reported>,
}

#[derive(Default)]
struct Reported {
    count: u64,
    done: u64,
    time: Option<Timestamp>,
}

impl From<Option<Value>> for ProgressReports {
    fn from(token: Option<Value>) -> Self {
        Self { token, ..Self::default() }
    }
}

impl ProgressReports {
    pub(super) fn advance(&self, done: u64, total: u64) {
        self.done.fetch_max(done, Relaxed);
        self.total.fetch_max(total, Relaxed);
    }

    /// The notification, if the client asked for them and one is due.
    pub(super) fn report(&self, received: Timestamp) -> Option<String> {
        let (token, mut last) = (self.token.as_ref()?, lock(&self.reported));
        let (done, total) = (self.done.load(Relaxed), self.total.load(Relaxed));
        if since(last.time.unwrap_or(received)) < if done == last.done { WHILE_WAITING } else { WHILE_ADVANCING } {
            return None;
        }
        *last = Reported { count: last.count + 1, done, time: Some(Timestamp::now()) };
        let message = if total > 0 { "Changing files" } else { "Waiting for approval, or for an earlier call" };
        // The notifications are counted in, because progress must grow with each.
        let mut params =
            json!({ "progressToken": token, "progress": done.saturating_add(last.count), "message": message });
        if total > 0 {
            params["total"] = total.saturating_add(last.count).into();
        }
        Some(notification("notifications/progress", params))
    }
}
