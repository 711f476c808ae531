//! Chooses a store for each loss of a plan, and checks that it has room, before anyone is asked.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use super::{Store, Trash, usage::Room};
use crate::{
    path::parent,
    plan::{Keeping, Plan, Step},
    sys::{Dir, Dirs, Space, Stat, below},
};

/// What an item needs on its own volume besides its data: its name, and its line in the index.
const BYTES_PER_ITEM: u64 = 512;
/// A new bucket with its index, and a new store.
const BYTES_PER_BUCKET: u64 = 32 << 10;
/// A copied entry takes whole blocks.
const BYTES_PER_COPIED_ENTRY: u64 = 4 << 10;
/// A copy must leave the state disk room for the journal and the log.
const BYTES_LEFT_ON_STATE_DISK: u64 = 256 << 10;

/// What to do where a file system has no store yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NewStore {
    /// Take it that one can be made, and change nothing.
    Assume,
    Make,
}

/// Whether the plan keeps something in a store that was only assumed.
pub(crate) fn lacks_a_store(plan: &Plan) -> bool {
    let stores: BTreeSet<_> = plan.steps.iter().filter_map(Step::store).collect();
    stores.into_iter().any(|dir| !Store::at(dir).is_in_state_folder() && !dir.exists())
}

impl Trash {
    /// Sets `keeping` on the steps at these positions.
    pub(crate) fn assign(&self, plan: &mut Plan, positions: &[usize], dirs: &mut Dirs, max: u64, new_store: NewStore) {
        let may_make = new_store == NewStore::Make;
        plan.stores_to_prune.clear();
        let state_store = self.state_store();
        let state_dir = state_store.dir.ancestors().find_map(|folder| Dir::open(folder).ok());
        let state_volume = state_dir.as_ref().and_then(|dir| dir.own_stat().ok());
        let mut finder = Finder {
            plan,
            state_store: &state_store,
            state_volume,
            may_make,
            trash: self,
            by_folder: HashMap::new(),
            found: Vec::new(),
        };
        let mut by_store = BTreeMap::<Option<Store>, Vec<usize>>::new();
        for &position in positions {
            let store = plan.steps[position].loss().and_then(|(path, _)| finder.store_for(parent(path), dirs));
            by_store.entry(store).or_default().push(position);
        }

        let (renamed, mut copied) =
            (by_store.remove(&Some(state_store.clone())), by_store.remove(&None).unwrap_or_default());
        for (store, positions) in by_store.into_iter().filter_map(|(store, positions)| Some((store?, positions))) {
            let space = space(Dir::open(&store.dir).or_else(|_| Dir::open(parent(&store.dir))).ok().as_ref());
            if space.available < BYTES_PER_BUCKET + BYTES_PER_ITEM * positions.len() as u64 {
                copied.extend(positions);
            } else {
                keep_if_room(plan, &store, [&positions, &[]], max, space);
            }
        }
        let space = space(state_dir.as_ref());
        if copied.iter().fold(BYTES_LEFT_ON_STATE_DISK, |sum, &at| sum.saturating_add(copy_size(&plan.steps[at])))
            > space.available
        {
            copied.drain(..).for_each(|position| plan.steps[position].keeping = Keeping::NoSpace);
        }
        if renamed.is_some() || !copied.is_empty() {
            keep_if_room(plan, &state_store, [&renamed.unwrap_or_default(), &copied], max, space);
        }
    }
}

fn keep_if_room(plan: &mut Plan, store: &Store, [renamed, copied]: [&[usize]; 2], max: u64, space: Space) {
    let bytes = renamed.iter().chain(copied).fold(0, |sum: u64, &at| sum.saturating_add(plan.steps[at].lost_bytes()));
    let room = store.room_for(bytes, max, space);
    plan.stores_to_prune.extend((room == Room::Crowded).then(|| store.dir.clone()));
    for (positions, is_copied) in [(renamed, false), (copied, true)] {
        let keeping =
            if room == Room::None { Keeping::OverLimit } else { Keeping::In { store: store.dir.clone(), is_copied } };
        positions.iter().for_each(|&position| plan.steps[position].keeping = keeping.clone());
    }
}

fn copy_size(step: &Step) -> u64 {
    step.lost_bytes().saturating_add(BYTES_PER_COPIED_ENTRY * step.lost_extent().0)
}

/// A file system that does not tell its size is taken to have room.
fn space(dir: Option<&Dir>) -> Space {
    dir.and_then(|dir| dir.space().ok())
        .filter(|space| space.total > 0)
        .unwrap_or(Space { available: u64::MAX, total: 0 })
}

/// Finds the store that a rename from a folder can reach.
struct Finder<'a> {
    plan: &'a Plan,
    state_store: &'a Store,
    state_volume: Option<Stat>,
    may_make: bool,
    trash: &'a Trash,
    by_folder: HashMap<&'a Path, Option<Store>>,
    /// What was found on other volumes so far.
    found: Vec<(Stat, Option<Store>)>,
}

impl<'a> Finder<'a> {
    fn store_for(&mut self, folder: &'a Path, dirs: &mut Dirs) -> Option<Store> {
        if !self.by_folder.contains_key(folder) {
            let store = self.look_for(folder, dirs);
            self.by_folder.insert(folder, store);
        }
        self.by_folder[folder].clone()
    }

    fn look_for(&mut self, folder: &Path, dirs: &mut Dirs) -> Option<Store> {
        // An earlier step may be yet to make the folder. Mount points do not move, so any folder above tells the volume.
        let (folder, volume) =
            folder.ancestors().find_map(|above| Some((above, dirs.open(above).ok()?.own_stat().ok()?)))?;
        if self.state_volume.is_some_and(|state_store| state_store.shares_volume(&volume)) {
            return Some(self.state_store.clone());
        }
        let serves = |store: &Store| below(folder, store.base()).is_some();
        let mut on_volume = self.found.iter().filter(|(other, _)| other.shares_volume(&volume));
        if let Some((_, store)) = on_volume.find(|(_, store)| store.as_ref().is_none_or(serves)) {
            return store.clone();
        }
        let stays = |store: &Store| {
            !self
                .plan
                .steps
                .iter()
                .filter_map(|step| step.action.source())
                .any(|taken| below(&store.dir, taken).is_some())
        };
        let store = Store::for_folder(folder, &volume, stays, self.may_make, &self.trash.unfit);
        self.found.push((volume, store.clone()));
        store
    }
}
