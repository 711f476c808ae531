//! Makes calls whose paths overlap take effect in the order in which they were sent.
//!
//! One call at a time, oldest first, has its paths walked and is *placed*: it claims each folder entry that it passes
//! or changes. It is *free* to run once no earlier call has a conflicting claim. While it is in doubt where a call's
//! paths will lead, no later call is placed.

mod claims;
mod footprint;
mod targets;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use claims::{Access, Claim, Claims, Holders, Key, TOP};
pub(super) use footprint::Footprint;
use footprint::{Doubt, MAX_CLAIMS};
pub(super) use targets::{Targets, named_paths};

/// Counts the calls in the order in which they were read.
pub(super) type CallNumber = u64;

/// After one lookup has taken this long, the file system is taken to hang.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Order {
    calls: BTreeMap<CallNumber, OrderedCall>,
    claims: Claims,
    unplaced: BTreeSet<CallNumber>,
    /// The walk of the first unplaced call, if it is under way.
    walk: Option<CurrentWalk>,
    /// The call that must end before the first unplaced one is walked again.
    awaited: Option<CallNumber>,
    /// Each call is put here once, when it has become free.
    pub(super) freed: Vec<CallNumber>,
}

#[derive(Default)]
struct OrderedCall {
    /// Whether the call is a `move_file` or a `delete_file`.
    is_single: bool,
    is_free: bool,
    /// Whether the claims follow from spelling alone, as the walk hangs.
    is_guessed: bool,
    claims: Vec<Claim>,
    /// How many of the claims nothing blocks any more. Only earlier calls can block one, so these stay clear.
    clear: usize,
    /// The calls to look at again when this one ends.
    waiting: Vec<CallNumber>,
}

struct CurrentWalk {
    call: CallNumber,
    last_lookup: Option<(Instant, Arc<Targets>)>,
}

impl Order {
    pub(super) fn push(&mut self, call: CallNumber, is_single: bool) {
        self.calls.insert(call, OrderedCall { is_single, ..OrderedCall::default() });
        self.unplaced.insert(call);
        self.free_first();
    }

    pub(super) fn remove(&mut self, call: CallNumber) {
        let Some(place) = self.calls.remove(&call) else { return };
        if self.awaited == Some(call) || self.unplaced.first() == Some(&call) {
            self.awaited = None;
        }
        self.unplaced.remove(&call);
        self.walk.take_if(|walk| walk.call == call);
        self.claims.remove(call, &place.claims);
        place.waiting.into_iter().for_each(|waiting| self.free_if_clear(waiting));
        self.free_first();
    }

    /// A call that is alone needs no walk, which keeps a round trip short.
    pub(super) fn next_to_walk(&self) -> Option<CallNumber> {
        let first = *self.unplaced.first().filter(|_| self.walk.is_none() && self.awaited.is_none())?;
        (!self.calls[&first].is_free || self.unplaced.len() > 1).then_some(first)
    }

    pub(super) fn begin_walk(&mut self, call: CallNumber) {
        self.walk = Some(CurrentWalk { call, last_lookup: None });
    }

    /// Notes that a walk is about to look an entry up, and returns the earlier calls that use the entry.
    pub(super) fn before_lookup(&mut self, call: CallNumber, targets: &Arc<Targets>, key: Key) -> Holders {
        if let Some(walk) = self.walk.as_mut().filter(|walk| walk.call == call) {
            walk.last_lookup = Some((Instant::now(), Arc::clone(targets)));
        }
        self.claims.holders(key, call)
    }

    /// Returns false if the call was placed by a guess that has proved wrong, so that it must not run.
    pub(super) fn end_walk(&mut self, call: CallNumber, footprint: Footprint) -> bool {
        if self.walk.take_if(|walk| walk.call == call).is_some() {
            self.place(call, footprint);
        } else if let Some(place) = self.calls.get_mut(&call) {
            if footprint.doubt.is_some() || footprint.claims != place.claims.iter().copied().collect() {
                return false;
            }
            place.is_guessed = false;
            self.free_if_clear(call);
        }
        true
    }

    /// If a walk hangs and holds up other calls, places its call by how the paths are spelled, and returns that call.
    pub(super) fn guess_if_walk_hangs(&mut self) -> Option<CallNumber> {
        let walk = self.walk.as_mut().filter(|_| self.unplaced.len() > 1)?;
        let (began, targets) = walk.last_lookup.as_mut().filter(|(began, _)| began.elapsed() > LOOKUP_PATIENCE)?;
        let (call, targets) = (walk.call, Arc::clone(targets));
        *began = Instant::now();
        let guess = targets.footprint(&|key| self.claims.holders(key, call), false);
        if guess.doubt.is_some() {
            return None;
        }
        self.walk = None;
        self.calls.get_mut(&call)?.is_guessed = true;
        self.place(call, guess);
        Some(call)
    }

    /// The calls that wait for one of `first`, directly or through others.
    pub(super) fn behind(&self, first: &BTreeSet<CallNumber>) -> BTreeSet<CallNumber> {
        let (mut claims, mut behind) = (Claims::default(), BTreeSet::new());
        for (&call, place) in &self.calls {
            let is_behind = !place.is_free && place.claims.iter().any(|&claim| claims.blocker(claim, call).is_some());
            behind.extend(is_behind.then_some(call));
            if is_behind || first.contains(&call) {
                claims.insert(call, &place.claims);
            }
        }
        let cause = self.awaited.or(self.unplaced.first().copied());
        if cause.is_some_and(|cause| first.contains(&cause) || behind.contains(&cause)) {
            behind.extend(self.unplaced.difference(first));
        }
        behind
    }

    fn place(&mut self, call: CallNumber, mut footprint: Footprint) {
        for folder in std::mem::take(&mut footprint.mounts) {
            let ((key, access), through_other_mount) = self.claims.mount(&folder, call);
            footprint.claims.insert(key, access);
            footprint.add_doubt(through_other_mount.map(Doubt::Until));
        }
        let claims = match footprint.doubt {
            Some(Doubt::Until(earlier)) => {
                self.awaited = self.calls.contains_key(&earlier).then_some(earlier);
                return;
            }
            None if self.claims.len() + footprint.claims.len() <= MAX_CLAIMS => footprint.claims.into_iter().collect(),
            // Every call passes `/`, so this one runs after all earlier calls and before all later ones.
            _ => vec![(TOP, Access::Replace)],
        };
        self.unplaced.remove(&call);
        self.claims.insert(call, &claims);
        self.calls.entry(call).and_modify(|place| place.claims = claims);
        self.free_if_clear(call);
    }

    /// A call waits for one blocker at a time, and the last of them, so that a long line of calls costs a step each.
    fn free_if_clear(&mut self, call: CallNumber) {
        let Some(place) = self.calls.get_mut(&call).filter(|place| !place.is_free && !place.is_guessed) else { return };
        while let Some(&claim) = place.claims.get(place.clear) {
            if let Some(blocker) = self.claims.blocker(claim, call) {
                self.calls.entry(blocker).and_modify(|blocker| blocker.waiting.push(call));
                return;
            }
            place.clear += 1;
        }
        place.is_free = true;
        self.freed.push(call);
    }

    /// The oldest call waits for nothing. A single one may run before it is placed, since it can be walked later. A
    /// batch cannot: its steps may by then have removed the links that it passed.
    fn free_first(&mut self) {
        if let Some((&call, _)) = self.calls.first_key_value().filter(|(_, place)| place.is_single) {
            self.free_if_clear(call);
        }
    }
}
