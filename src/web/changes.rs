//! The long poll that tells an open page when to look again.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::extract::{Path, State};

use super::Page;

const LOOK_EVERY: Duration = Duration::from_millis(150);
/// Requests age, expire and lose their callers without any write, so the page looks this often anyway.
const MAX_WAIT: Duration = Duration::from_secs(10);

/// Replies with the revision once it is no longer `seen`.
pub(super) async fn after(State(page): State<Arc<Page>>, Path(seen): Path<String>) -> String {
    let deadline = Instant::now() + MAX_WAIT;
    loop {
        let revision = revision(&page);
        if revision != seen || Instant::now() >= deadline {
            return revision;
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// "QUEUE-HISTORY", each of which changes with its part of the page. No file is read for it.
fn revision(page: &Page) -> String {
    format!("{}-{}.{}", page.gate.pending_revision(), page.gate.history_revision(), page.undos.revision())
}
