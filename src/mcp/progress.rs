//! Progress notifications, which also keep a host from timing out on a call that waits.

use std::{sync::Mutex, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{lock, response::notification};
use crate::time::since;

const WHILE_ADVANCING: Duration = Duration::from_millis(50);
const WHILE_WAITING: Duration = Duration::from_secs(1);

pub(super) struct ProgressReports {
    token: Option<Value>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    done: u64,
    total: u64,
    reports: u64,
    reported_done: u64,
    reported_at: Option<Timestamp>,
}

impl ProgressReports {
    pub(super) fn new(token: Option<Value>) -> Self {
        Self { token, counts: Mutex::default() }
    }

    pub(super) fn advance(&self, done: u64, total: u64) {
        let mut counts = lock(&self.counts);
        (counts.done, counts.total) = (counts.done.max(done), counts.total.max(total));
    }

    /// Returns a notification, if the client asked for them and one is due.
    pub(super) fn report(&self, received: Timestamp) -> Option<String> {
        let (token, mut counts) = (self.token.as_ref()?, lock(&self.counts));
        let Counts { done, total, reports, reported_done, reported_at } = *counts;
        if since(reported_at.unwrap_or(received)) < if done == reported_done { WHILE_WAITING } else { WHILE_ADVANCING }
        {
            return None;
        }
        let reports = reports + 1;
        *counts = Counts { done, total, reports, reported_done: done, reported_at: Some(Timestamp::now()) };
        let message = if total > 0 { "Changing files" } else { "Waiting for approval, or for an earlier call" };
        // The notifications are counted in, because progress must grow with each.
        let mut params =
            json!({ "progressToken": token, "progress": done.saturating_add(reports), "message": message });
        if total > 0 {
            params["total"] = total.saturating_add(reports).into();
        }
        Some(notification("notifications/progress", params))
    }
}
