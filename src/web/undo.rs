//! Undos that the page has started. Each has a thread of its own, since it may wait for approval.
//!
//! No HTTP request waits with it: a browser opens only six connections, and the approval needs one.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use super::Page;
use crate::{
    Approver, Channel, Error, Reply, Request, Undo, Wait,
    approval::POLL,
    gate::Caller,
    sys::{lock, signals::SignalGuard},
};

const REQUESTER: &str = "The review page";

/// How far an undo has come. One that has succeeded has no stage, since the log shows it.
#[derive(Clone)]
pub(super) enum Stage {
    Working,
    Asking { request: String },
    Failed(Error),
}

#[derive(Default)]
pub(super) struct Undos(Mutex<Stages>);

#[derive(Default)]
struct Stages {
    by_call: HashMap<String, Stage>,
    revision: u64,
}

impl Undos {
    pub(super) fn stage(&self, call: &str) -> Option<Stage> {
        self.lock().by_call.get(call).cloned()
    }

    pub(super) fn is_asking(&self, id: &str) -> bool {
        self.lock().by_call.values().any(|stage| matches!(stage, Stage::Asking { request } if request == id))
    }

    pub(super) fn revision(&self) -> u64 {
        self.lock().revision
    }

    fn set(&self, call: &str, stage: Option<Stage>) {
        let mut stages = self.lock();
        stages.revision += 1;
        match stage {
            Some(stage) => stages.by_call.insert(call.into(), stage),
            None => stages.by_call.remove(call),
        };
    }

    fn lock(&self) -> MutexGuard<'_, Stages> {
        lock(&self.0)
    }
}

/// Does nothing if that call is being undone already. Only the serving thread calls this.
pub(super) fn start(page: Arc<Page>, call: String) {
    if matches!(page.undos.stage(&call), Some(Stage::Working | Stage::Asking { .. })) {
        return;
    }
    page.undos.set(&call, Some(Stage::Working));
    std::thread::spawn(move || {
        let (approver, signals) = (PageApprover { undos: &page.undos, call: &call }, SignalGuard::hold());
        let caller = Caller { requester: REQUESTER, approver: Some((Channel::Web, &approver)), monitor: &signals };
        let result = page.gate.undo_as(&Undo::Id(call.clone()), Default::default(), caller).result;
        page.undos.set(&call, result.err().map(Stage::Failed));
    });
}

/// Shows an undo's request on the page.
struct PageApprover<'a> {
    undos: &'a Undos,
    call: &'a str,
}

impl Approver for PageApprover<'_> {
    /// The answer comes through the queue. No host's timeout runs here, so this waits as long as it takes.
    fn ask(&self, request: &Request, wait: &Wait<'_>) -> Reply {
        self.undos.set(self.call, Some(Stage::Asking { request: request.id.clone() }));
        while !wait.is_over() {
            std::thread::sleep(4 * POLL);
        }
        self.undos.set(self.call, Some(Stage::Working));
        Reply::Defer
    }
}
