//! Remembered approvals. They last as long as their gate.

use std::{collections::HashMap, sync::Mutex};

use crate::policy::Grant;
use crate::sys::lock;

#[derive(Default)]
pub(super) struct Grants {
    /// Set if "approve and remember" is on offer. It tells this gate's requests from those of other processes.
    pub(super) holder: Option<u64>,
    pub(super) by_requester: Mutex<HashMap<String, Vec<Grant>>>,
}

impl Grants {
    pub(super) fn add(&self, requester: &str, grant: Option<Grant>) {
        let Some(grant) = grant else { return };
        let mut all = lock(&self.by_requester);
        let grants = all.entry(requester.into()).or_default();
        if !grants.iter().any(|earlier| earlier.includes(&grant)) {
            grants.push(grant);
        }
    }

    pub(super) fn of(&self, requester: &str) -> Vec<Grant> {
        lock(&self.by_requester).get(requester).cloned().unwrap_or_default()
    }
}
