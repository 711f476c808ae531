//! The tool calls that have been read and have not ended, and what each is waiting for.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Instant,
};

use serde_json::Value;

use super::{
    call::ToolCall,
    execution::Execution,
    order::{CallNumber, Footprint, Order},
};
use crate::{
    error::{Code, Error},
    tool::Call,
};

const MAX_CALLS: usize = 10_000;
const MAX_BYTES: usize = 64 << 20;

/// A method that returns executions has stopped them and taken them out, and is called through `Server::update_calls`.
#[derive(Default)]
pub(super) struct InFlightCalls {
    pub(super) order: Order,
    pub(super) all: BTreeMap<CallNumber, Arc<ToolCall>>,
    by_id: BTreeSet<(String, CallNumber)>,
    last_number: CallNumber,
    bytes: usize,
    /// These wait for earlier calls.
    queued: BTreeMap<CallNumber, Execution>,
    /// These wait for a thread. Batches are kept apart, since one runs at a time.
    ready: BTreeMap<CallNumber, Execution>,
    ready_batches: BTreeMap<CallNumber, Execution>,
    /// These wait for a person.
    pub(super) asking: Vec<Execution>,
    /// These have returned a form, and keep their place until the host repeats them or this time has come.
    pub(super) to_be_repeated: BTreeMap<CallNumber, Instant>,
}

impl InFlightCalls {
    /// The calls whose clients wait for a reply.
    pub(super) fn unanswered(&self) -> impl Iterator<Item = &ToolCall> {
        let calls = self.all.iter().filter(|(number, _)| !self.to_be_repeated.contains_key(number));
        calls.map(|(_, call)| &**call).filter(|call| !call.is_withdrawn.load(SeqCst))
    }

    pub(super) fn admit(&mut self, mut execution: Execution) -> Option<Execution> {
        let call = Arc::clone(&execution.call);
        if call.parsed.is_err() {
            return Some(execution);
        }
        let is_repeated = |earlier: &ToolCall| call.repeats(earlier) && !earlier.is_guessed.load(SeqCst);
        if let Some(&number) = self.to_be_repeated.keys().find(|number| is_repeated(&self.all[number])) {
            self.forget(number);
            self.record(number, &mut execution);
            self.make_ready(execution);
            return None;
        }
        if self.all.len() >= MAX_CALLS || self.bytes + call.bytes > MAX_BYTES {
            let error =
                Code::InvalidParams.error("the server holds its limit of 10,000 unfinished calls, or 64 MiB of them");
            call.stop(error.hint("Wait for replies, then repeat this call."));
            return Some(execution);
        }
        self.last_number += 1;
        self.record(self.last_number, &mut execution);
        self.order.push(execution.number, matches!(call.parsed, Ok(Call::MoveFile { .. } | Call::DeleteFile { .. })));
        self.queued.insert(execution.number, execution);
        self.release_freed();
        None
    }

    pub(super) fn cancel(&mut self, id: &Value) -> Vec<Execution> {
        let with_id = self.by_id.range((id.to_string(), 0)..=(id.to_string(), CallNumber::MAX));
        let numbers: Vec<CallNumber> = with_id.map(|&(_, number)| number).collect();
        numbers.iter().for_each(|number| self.all[number].is_withdrawn.store(true, SeqCst));
        numbers.into_iter().filter_map(|number| self.stop(number, Error::cancelled())).collect()
    }

    pub(super) fn has_ready(&self, takes_batch: bool) -> bool {
        !self.ready.is_empty() || (takes_batch && !self.ready_batches.is_empty())
    }

    pub(super) fn ready_count(&self) -> usize {
        self.ready.len()
    }

    /// Takes the oldest call that can run, or the newest that is no batch.
    pub(super) fn take_ready(&mut self, takes_batch: bool, prefers_newest: bool) -> Option<Execution> {
        if prefers_newest && let Some((_, execution)) = self.ready.pop_last() {
            return Some(execution);
        }
        let first = [self.ready.first_entry(), self.ready_batches.first_entry().filter(|_| takes_batch)];
        first.into_iter().flatten().min_by_key(|entry| *entry.key()).map(|entry| entry.remove())
    }

    pub(super) fn make_ready(&mut self, execution: Execution) {
        let list = if execution.takes_batch_lock { &mut self.ready_batches } else { &mut self.ready };
        list.insert(execution.number, execution);
    }

    pub(super) fn end(&mut self, number: CallNumber) {
        self.forget(number);
        self.order.remove(number);
        self.release_freed();
    }

    /// Gives up the places that were kept for too long. The person may still say yes to such a form, so the calls
    /// behind it are refused: to run them would put them first.
    pub(super) fn expire_places(&mut self, expire_all: bool) -> Vec<Execution> {
        let now = Instant::now();
        let expired = self.to_be_repeated.iter().filter(|&(_, &until)| expire_all || until <= now);
        let expired: BTreeSet<CallNumber> = expired.map(|(&number, _)| number).collect();
        if expired.is_empty() {
            return Vec::new();
        }
        let error = Code::Conflict
            .error("nothing was changed: an earlier call that may use the same paths still waits for the user's answer")
            .hint("Find out how that call ended, and repeat this one if it is still right.");
        let behind = self.order.behind(&expired).into_iter().rev();
        let refused = behind.filter_map(|number| self.stop(number, error.clone())).collect();
        expired.into_iter().for_each(|number| self.end(number));
        refused
    }

    pub(super) fn end_walk(&mut self, number: CallNumber, footprint: Footprint) -> Option<Execution> {
        let error = || {
            let message = "nothing was changed: the file system was slow to answer, and later calls have gone first";
            Code::Conflict.error(message).hint("Look at the files again, and repeat the call if it is still right.")
        };
        let refused = if self.order.end_walk(number, footprint) { None } else { self.stop(number, error()) };
        if let Some(call) = self.all.get(&number) {
            call.is_guessed.store(false, SeqCst);
        }
        self.release_freed();
        refused
    }

    pub(super) fn skip_hung_walk(&mut self) {
        if let Some(number) = self.order.guess_if_walk_hangs() {
            self.all[&number].is_guessed.store(true, SeqCst);
        }
    }

    /// Returns the execution if it has not begun. Otherwise the call ends when its monitor sees the reason.
    fn stop(&mut self, number: CallNumber, error: Error) -> Option<Execution> {
        self.all.get(&number)?.stop(error);
        if self.to_be_repeated.contains_key(&number) {
            self.end(number);
        }
        let has_not_begun = |execution: &Execution| execution.question.is_none();
        let lists = [&mut self.queued, &mut self.ready, &mut self.ready_batches];
        let execution = lists.into_iter().find(|list| list.get(&number).is_some_and(has_not_begun))?.remove(&number);
        self.end(number);
        execution
    }

    fn release_freed(&mut self) {
        while let Some(number) = self.order.freed.pop() {
            self.queued.remove(&number).into_iter().for_each(|execution| self.make_ready(execution));
        }
    }

    fn record(&mut self, number: CallNumber, execution: &mut Execution) {
        execution.number = number;
        self.bytes += execution.call.bytes;
        self.by_id.insert((execution.call.id.to_string(), number));
        self.all.insert(number, Arc::clone(&execution.call));
    }

    fn forget(&mut self, number: CallNumber) {
        self.to_be_repeated.remove(&number);
        if let Some(call) = self.all.remove(&number) {
            self.bytes -= call.bytes;
            self.by_id.remove(&(call.id.to_string(), number));
        }
    }
}
