//! Submits, answers and expires requests, in a queue that all of a user's fsgate processes share.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    Answer, Binding, Delivery, Limits, Line, Offer, Proposal, Request, Stakes,
    binding::{is_id, is_same_call},
    format::{QueueFile, RequestFile, StepsFile, StoredChange},
    store::{Lock, Stamps},
};
use crate::{
    Change, Channel, Code, Error, OperationKind, Outcome,
    audit::{Log, Record},
    error::Result,
    state::{State, if_present},
    sys::lock,
    text::StoredPath,
    time::since,
};

const MAX_PENDING: usize = 1_000;
/// How many other requests a new one checks for expiry, so that the queue empties without a reviewer too.
const CHECKED_FOR_EXPIRY: usize = 8;
const UNANSWERED_TTL: Duration = Duration::from_secs(24 * 3_600);
/// A request for the approver program lasts this long once no call waits for it.
const ABANDONED_TTL: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub(crate) struct Queue {
    pub(super) state: State,
    pub(super) log: Arc<Log>,
    /// The requests whose details the last listing found sound, so that the next need not read them again.
    found_sound: Arc<Mutex<HashMap<String, Stamps>>>,
}

pub(crate) struct Submission<'a> {
    pub(crate) proposal: Proposal<'a>,
    /// If an earlier request for the call is reused, `request` takes its id and time, and `stakes` its stakes.
    pub(crate) request: &'a mut Request,
    pub(crate) binding: Binding,
    pub(crate) stakes: &'a mut Stakes,
    pub(crate) limits: Limits,
    pub(crate) is_for_program: bool,
    pub(crate) offer: Option<Offer>,
    /// For `resume`, with absolute paths.
    pub(crate) batch: Option<Vec<Change>>,
}

pub(crate) enum Claim {
    Answered(Answer),
    Unanswered,
    /// Another call used the answer, or a newer request took this one's place.
    Gone,
}

/// The unanswered requests.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Pending {
    /// Oldest first, without their lists of changes.
    pub requests: Vec<Request>,
    /// Why others could not be read.
    pub unreadable: Vec<Error>,
}

impl Queue {
    pub(crate) fn new(state: State, log: Arc<Log>) -> Self {
        Self { state, log, found_sound: Arc::default() }
    }

    fn found_sound(&self) -> MutexGuard<'_, HashMap<String, Stamps>> {
        lock(&self.found_sound)
    }

    /// Adds the request, in place of any for the same call whose answer would not cover it.
    pub(crate) fn submit(&self, mut new: Submission<'_>) -> Result<()> {
        // A long batch takes a while to write out, so that is done before the lock is taken.
        let batch = new.batch.take().map(|changes| changes.into_iter().map(StoredChange).collect());
        let steps = StepsFile { lines: new.request.changes.as_slice().into(), batch };
        let details = [(StepsFile::NAME, steps.encode()), (Stakes::NAME, new.stakes.encode())];
        let (mut lock, id) = (self.lock()?, &new.request.id.clone());
        let (earlier, others): (Vec<_>, Vec<_>) = self.ids()?.into_iter().partition(|other| is_same_call(id, other));
        for earlier in &earlier {
            if self.reuse(earlier, &mut new)? {
                return Ok(());
            }
            self.remove(earlier)?;
        }
        self.make_room(&others, &mut lock)?;
        for (name, content) in details {
            // On a full disk, a person must still be able to approve the delete that frees it.
            let _ = self.state.write(&self.file(id, name), &content, None);
        }
        let sources = new.proposal.plan.sources().map(|path| StoredPath(path.into())).collect();
        let Submission { binding, limits, is_for_program, offer, request, .. } = new;
        let request = request.without_changes();
        let stored = RequestFile { binding, ttl: limits.ttl, request, is_for_program, offer, sources };
        self.write(id, &stored, stored.priority(false, &self.state))?;
        self.advance_revision(&lock)
    }

    /// Reuses the request `id` for the submission, if an answer to that request would cover it.
    fn reuse(&self, id: &str, new: &mut Submission<'_>) -> Result<bool> {
        let Some((stored, answer)) = self.usable(id)? else { return Ok(false) };
        let stakes = self.read::<Stakes>(id)?;
        let is_covered = |stakes: &Stakes| stakes.difference(new.proposal).is_none();
        let is_good = stored.is_for_program == new.is_for_program
            && answer.is_none_or(|answer| applies(&answer, new.limits))
            && stored.binding.call == new.binding.call
            && (stored.binding == new.binding || stakes.as_ref().is_some_and(is_covered));
        if is_good {
            (new.request.id, new.request.time) = (id.into(), stored.request.time);
            // If the files are exactly as they were shown, the yes holds whatever the policy now says of them.
            if let Some(stakes) = stakes.filter(is_covered) {
                *new.stakes = stakes;
            }
        }
        Ok(is_good)
    }

    fn make_room(&self, ids: &[String], lock: &mut Lock) -> Result<()> {
        // Reading every request for each call of a flood would make refusing them slow.
        let sweeps_all =
            ids.len() >= MAX_PENDING && lock.last_full_sweep.is_none_or(|last| last.elapsed().as_secs() > 0);
        *lock.last_full_sweep = sweeps_all.then(Instant::now).or(*lock.last_full_sweep);
        let can_go = |id: &&String| match self.unexpired(id) {
            Ok(Some((stored, answer))) => {
                sweeps_all && (answer.is_some_and(|answer| answer.used) || stored.has_lost_a_source())
            }
            Ok(None) => true,
            Err(_) => false,
        };
        let checked = ids.iter().take(if sweeps_all { ids.len() } else { CHECKED_FOR_EXPIRY });
        if ids.len() - checked.filter(can_go).filter(|id| self.remove(id).is_ok()).count() < MAX_PENDING {
            return Ok(());
        }
        let error = Code::InvalidParams.error("the queue holds its limit of 1,000 pending requests");
        Err(error.hint("Ask the user to answer them with `fsgate review`."))
    }

    /// Logs and stores the answer if it is the first. One that is remembered also settles the requests that it covers.
    pub(crate) fn answer(&self, id: &str, answer: Answer) -> Result<Delivery> {
        self.answer_if_made(id, None, answer)
    }

    /// The same, but not for a later request with that id. A command's id need not depend on its files.
    pub(crate) fn answer_if_made(&self, id: &str, made: Option<Timestamp>, answer: Answer) -> Result<Delivery> {
        let lock = self.lock()?;
        let takes_it = |stored: &RequestFile| {
            stored.is_for_program == (answer.channel == Channel::Program)
                && made.is_none_or(|made| made == stored.request.time)
        };
        let Some((stored, None)) = self.usable(id)?.filter(|(stored, _)| takes_it(stored)) else {
            return Ok(Delivery::TooLate);
        };
        let delivery = if self.is_waiting(id) { Delivery::Delivered } else { Delivery::Stored };
        let answer = Answer { remember: answer.remember && stored.request.remember.is_some(), ..answer };
        self.store_answer(id, &stored, &answer)?;
        for other in if answer.remember { self.ids()? } else { Vec::new() } {
            if let Ok(Some((covered, None))) = self.unexpired(&other)
                && stored.would_cover(&covered)
                && matches!(self.damage_to_details(&other), Ok(None))
            {
                let remembered = Answer { channel: Channel::Remembered, ..answer.clone() };
                self.store_answer(&other, &covered, &remembered)?;
            }
        }
        self.advance_revision(&lock).map(|()| delivery)
    }

    fn store_answer(&self, id: &str, stored: &RequestFile, answer: &Answer) -> Result<()> {
        let (request, priority) = (&stored.request, stored.priority(answer.approved, &self.state));
        let reason = answer.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        let record = Record {
            request: Some(id.into()),
            decided_by: answer.decider(),
            channel: Some(answer.channel),
            outcome: Some(if answer.approved { Outcome::Approved } else { Outcome::Failed(Code::Denied) }),
            message: Some(request.gist() + &reason),
            ..Record::new(Some(OperationKind::Answer), &request.requester)
        };
        self.log.record_with(&record, priority)?;
        self.write(id, answer, priority)
    }

    /// Takes the answer to a request. A yes is used up, so that of calls that race for it, one acts.
    pub(crate) fn claim(&self, id: &str, limits: Limits) -> Result<Claim> {
        let _lock = self.lock()?;
        match self.usable(id)? {
            Some((_, None)) => Ok(Claim::Unanswered),
            Some((_, Some(answer))) if applies(&answer, limits) => {
                let used = Answer { used: true, ..answer.clone() };
                if answer.approved || self.write(id, &used, None).is_err() {
                    self.remove(id)?;
                }
                Ok(Claim::Answered(answer))
            }
            _ => Ok(Claim::Gone),
        }
    }

    /// Takes back an unanswered request.
    pub(crate) fn withdraw(&self, id: &str) -> Result<()> {
        let lock = self.lock()?;
        if self.is_open(id) { self.remove(id).and_then(|()| self.advance_revision(&lock)) } else { Ok(()) }
    }

    pub(crate) fn pending(&self) -> Result<Pending> {
        let (_lock, mut pending) = (self.lock()?, Pending::default());
        let found_sound = std::mem::take(&mut *self.found_sound());
        for id in self.ids()? {
            let stamps = self.stamps_of_details(&id);
            let damage = if found_sound.get(&id) == Some(&stamps) { Ok(None) } else { self.damage_to_details(&id) };
            match self.unexpired(&id).and_then(|found| Ok((found, damage?))) {
                Ok((Some((stored, answer)), None)) => {
                    if answer.is_none() && !stored.is_for_program && !stored.has_lost_a_source() {
                        pending.requests.push(stored.request);
                    }
                    self.found_sound().insert(id, stamps);
                }
                Ok((_, damage)) => {
                    pending.unreadable.extend(self.read_undamaged::<RequestFile>(&id).err());
                    pending.unreadable.extend(self.read_undamaged::<Answer>(&id).err());
                    pending.unreadable.extend(damage);
                    self.remove(&id)?;
                }
                Err(error) => pending.unreadable.push(error),
            }
        }
        pending.requests.sort_by_key(|request| request.time);
        Ok(pending)
    }

    /// The request, while it is unanswered.
    pub(crate) fn request(&self, id: &str) -> Result<Option<super::Request>> {
        let stored = if self.is_open(id) { self.read::<RequestFile>(id)? } else { None };
        Ok(stored.map(|stored| stored.request))
    }

    /// The full list of a request's changes.
    pub(crate) fn lines(&self, id: &str) -> Result<Option<Vec<Line>>> {
        Ok(self.read_undamaged::<StepsFile<'_>>(id)?.map(|steps| steps.lines.into_owned()))
    }

    /// An id still finds its batch once the files have changed and a newer request has taken its place.
    pub(crate) fn batch(&self, id: &str) -> Result<Option<Vec<Change>>> {
        let Some(id) = self.ids()?.into_iter().find(|other| is_id(id) && is_same_call(id, other)) else {
            return Ok(None);
        };
        let batch = self.read_undamaged::<StepsFile<'_>>(&id)?.and_then(|steps| steps.batch);
        Ok(batch.map(|changes| changes.into_iter().map(|StoredChange(change)| change).collect()))
    }

    /// Whether the request is there and unanswered.
    pub(crate) fn is_open(&self, id: &str) -> bool {
        is_id(id) && !self.file(id, Answer::NAME).exists() && self.file(id, RequestFile::NAME).exists()
    }

    /// Like [`Queue::unexpired`], but the steps and stakes must be undamaged too.
    fn usable(&self, id: &str) -> Result<Option<(RequestFile, Option<Answer>)>> {
        let found = self.unexpired(id)?;
        if found.is_some() && self.damage_to_details(id)?.is_some() {
            self.found_sound().remove(id);
            return Ok(None);
        }
        Ok(found)
    }

    /// A request and its answer, unless they have expired or are damaged.
    pub(super) fn unexpired(&self, id: &str) -> Result<Option<(RequestFile, Option<Answer>)>> {
        let Some(stored) = self.read::<RequestFile>(id)? else { return Ok(None) };
        let (answer, age) = (self.read::<Answer>(id)?, since(stored.request.time));
        let is_live = match &answer {
            Some(answer) => since(answer.time) < stored.ttl,
            None if !self.is_open(id) => false,
            None if stored.is_for_program => age < ABANDONED_TTL || self.was_waiting_within(id, ABANDONED_TTL),
            None => age < UNANSWERED_TTL,
        };
        Ok(is_live.then_some((stored, answer)))
    }
}

impl RequestFile {
    /// Whether an entry that the call needs is gone, so that no answer could make it work.
    fn has_lost_a_source(&self) -> bool {
        self.sources.iter().any(|StoredPath(path)| matches!(if_present(path.symlink_metadata()), Ok(None)))
    }

    /// Whether remembering a yes to this request would allow the other.
    fn would_cover(&self, other: &Self) -> bool {
        let offers = self.offer.as_ref().zip(other.offer.as_ref());
        self.request.requester == other.request.requester
            && offers.is_some_and(|(own, other)| own.gate == other.gate && own.grant.includes(&other.grant))
    }
}

/// Whether an answer is good for a call that waits under these limits.
fn applies(answer: &Answer, limits: Limits) -> bool {
    since(answer.time) < limits.ttl && (!answer.used || limits.received <= answer.time)
}
