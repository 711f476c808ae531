//! The tool calls that have been read and have not ended, and what each is waiting for.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Instant,
};

use serde_json::Value;

use super::{
    call::{Job, ToolCall},
    order::{CallNumber, Footprint, Order},
};
use crate::error::{Code, Error};

const MAX_CALLS: usize = 10_000;
const MAX_BYTES: usize = 64 << 20;

/// A method that returns jobs has taken them out, and the caller is to refuse them.
#[derive(Default)]
pub(super) struct InFlightCalls {
    pub(super) order: Order,
    calls: BTreeMap<CallNumber, Arc<ToolCall>>,
    by_id: BTreeSet<(String, CallNumber)>,
    last_number: CallNumber,
    bytes: usize,
    /// Those that wait for earlier calls.
    queued: BTreeMap<CallNumber, Job>,
    /// Those that wait for a thread. Batches are apart, since one runs at a time.
    ready: BTreeMap<CallNumber, Job>,
    ready_batches: BTreeMap<CallNumber, Job>,
    /// Those that wait for a person.
    pub(super) asking: Vec<Job>,
    /// Those that returned a form, and keep their place until the host repeats them or this time has come.
    to_be_repeated: BTreeMap<CallNumber, Instant>,
}

impl InFlightCalls {
    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn get(&self, number: CallNumber) -> Arc<ToolCall> {
        Arc::clone(&self.calls[&number])
    }

    /// The calls whose clients wait for a reply.
    pub(super) fn unanswered(&self) -> impl Iterator<Item = &ToolCall> {
        let calls = self.calls.iter().filter(|(number, _)| !self.to_be_repeated.contains_key(number));
        calls.map(|(_, call)| &**call).filter(|call| !call.status.is_withdrawn.load(SeqCst))
    }

    pub(super) fn admit(&mut self, mut job: Job) -> Option<Job> {
        let call = Arc::clone(&job.call);
        if call.call.is_err() {
            return Some(job);
        }
        let is_repeated = |number: &&CallNumber| call.repeats(&self.calls[number]) && !self.order.is_guessed(**number);
        if let Some(&number) = self.to_be_repeated.keys().find(is_repeated) {
            self.forget(number);
            self.record(number, &mut job);
            self.make_ready(job);
            return None;
        }
        if self.calls.len() >= MAX_CALLS || self.bytes + call.bytes > MAX_BYTES {
            let error =
                Code::InvalidParams.error("the server holds its limit of 10,000 unfinished calls, or 64 MiB of them");
            call.stop(error.hint("Wait for replies, then repeat this call."));
            return Some(job);
        }
        self.last_number += 1;
        self.record(self.last_number, &mut job);
        self.order.push(job.number, call.is_single());
        self.queued.insert(job.number, job);
        self.ready_the_freed();
        None
    }

    /// A call that has begun sees the cancellation through its monitor.
    pub(super) fn cancel(&mut self, id: &Value) -> Vec<Job> {
        let with_id = self.by_id.range((id.to_string(), 0)..=(id.to_string(), CallNumber::MAX));
        let numbers: Vec<CallNumber> = with_id.map(|&(_, number)| number).collect();
        numbers.iter().for_each(|number| self.calls[number].status.is_withdrawn.store(true, SeqCst));
        numbers.into_iter().filter_map(|number| self.stop(number, Error::cancelled())).collect()
    }

    pub(super) fn has_ready(&self, takes_batch: bool) -> bool {
        !self.ready.is_empty() || (takes_batch && !self.ready_batches.is_empty())
    }

    /// The oldest call that can run, or the newest that is no batch.
    pub(super) fn take_ready(&mut self, takes_batch: bool, prefers_newest: bool) -> Option<Job> {
        if prefers_newest && let Some((_, job)) = self.ready.pop_last() {
            return Some(job);
        }
        let first = [self.ready.first_entry(), self.ready_batches.first_entry().filter(|_| takes_batch)];
        first.into_iter().flatten().min_by_key(|entry| *entry.key()).map(|entry| entry.remove())
    }

    pub(super) fn make_ready(&mut self, job: Job) {
        if job.takes_batch_lock { &mut self.ready_batches } else { &mut self.ready }.insert(job.number, job);
    }

    pub(super) fn end(&mut self, number: CallNumber) {
        self.forget(number);
        self.order.remove(number);
        self.ready_the_freed();
    }

    pub(super) fn keep_place(&mut self, number: CallNumber, until: Instant) {
        self.to_be_repeated.insert(number, until);
    }

    /// Gives up the places that were kept for too long. The person may still say yes to such a form, so the calls
    /// behind it are refused: to run them would put them first.
    pub(super) fn expire_places(&mut self, expire_all: bool) -> Vec<Job> {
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

    pub(super) fn end_walk(&mut self, number: CallNumber, footprint: Footprint) -> Option<Job> {
        let error = || {
            let message = "nothing was changed: the file system was slow to answer, and later calls have gone first";
            Code::Conflict.error(message).hint("Look at the files again, and repeat the call if it is still right.")
        };
        let refused = if self.order.end_walk(number, footprint) { None } else { self.stop(number, error()) };
        if let Some(call) = self.calls.get(&number) {
            call.status.is_place_guessed.store(false, SeqCst);
        }
        self.ready_the_freed();
        refused
    }

    pub(super) fn get_past_hung_walk(&mut self) {
        if let Some(number) = self.order.guess_if_walk_hangs() {
            self.calls[&number].status.is_place_guessed.store(true, SeqCst);
        }
    }

    /// Returns the job if it has not begun.
    fn stop(&mut self, number: CallNumber, error: Error) -> Option<Job> {
        self.calls.get(&number)?.stop(error);
        if self.to_be_repeated.contains_key(&number) {
            self.end(number);
        }
        let lists = [&mut self.queued, &mut self.ready, &mut self.ready_batches];
        let job = lists.into_iter().find(|jobs| jobs.get(&number).is_some_and(|job| !job.has_begun()))?.remove(&number);
        self.end(number);
        job
    }

    fn ready_the_freed(&mut self) {
        while let Some(number) = self.order.pop_freed() {
            self.queued.remove(&number).into_iter().for_each(|job| self.make_ready(job));
        }
    }

    fn record(&mut self, number: CallNumber, job: &mut Job) {
        job.number = number;
        self.bytes += job.call.bytes;
        self.by_id.insert((job.call.id.to_string(), number));
        self.calls.insert(number, Arc::clone(&job.call));
    }

    fn forget(&mut self, number: CallNumber) {
        self.to_be_repeated.remove(&number);
        if let Some(call) = self.calls.remove(&number) {
            self.bytes -= call.bytes;
            self.by_id.remove(&(call.id.to_string(), number));
        }
    }
}
