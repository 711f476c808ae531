//! Where deleted and overwritten data is kept, and what is known of it. Only the gate moves data in or out.
//!
//! Each file system has a store. A store has a bucket for each time of expiry. A bucket holds items as plain files
//! and folders, and an index with a line on each.

mod assign;
mod bucket;
mod folders;
mod format;
mod git_markers;
mod index;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod intake;
mod item;
mod search;
mod sieve;
mod store;
mod usage;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

pub(crate) use assign::{NewStore, lacks_a_store};
pub(crate) use bucket::{Bucket, OpenBuckets};
pub(crate) use folders::{EmptiedFolders, parts_of};
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use intake::Intake;
pub use item::TrashItem;
use jiff::Timestamp;
pub use search::{TrashListing, TrashQuery};
pub(crate) use search::{find_version, in_between_versions, versions_at, versions_of};
pub(crate) use store::Store;

use crate::{
    error::Result,
    plan::within,
    state::{State, names_in},
    stored,
    text::StoredPath,
};

/// Expiry is rounded up to this fraction of `keep`, so that a store has few buckets.
const BUCKETS: u64 = 64;

const STATE_STORE: &str = "kept";

/// In the state folder: a file for each bucket on another file system. Its name starts with the time of expiry,
/// so that a call can tell what is due without touching a drive that may be slow or gone.
const REMINDERS: &str = "stores";

#[derive(Clone, Debug)]
pub(crate) struct Trash {
    state: State,
    unfit: store::UnfitFolders,
}

pub(crate) fn expiry(keep: Duration) -> Timestamp {
    let earliest = (Timestamp::now() + keep).as_second().unsigned_abs() + 1;
    let rounded = earliest.next_multiple_of((keep.as_secs() / BUCKETS).max(1));
    Timestamp::from_second(rounded.cast_signed()).unwrap_or(Timestamp::MAX)
}

/// A note that a store on another file system has data that expires, or that any store's expiry is to be tried again.
pub(crate) struct Reminder {
    pub(crate) file: PathBuf,
    pub(crate) store: Option<Store>,
}

impl Trash {
    pub(crate) fn new(state: State) -> Self {
        Self { state, unfit: Default::default() }
    }

    /// The store in the state folder, which need not exist yet.
    pub(crate) fn state_store(&self) -> Store {
        let path = self.state.path(STATE_STORE);
        let real = |above: &Path| Some(within(&above.canonicalize().ok()?, path.strip_prefix(above).ok()?));
        Store::at(&path.ancestors().find_map(real).unwrap_or_else(|| path.clone()))
    }

    /// The stores that may hold something from these paths or below them, and those that calls from here have used.
    pub(crate) fn stores<'a>(&self, near: impl IntoIterator<Item = &'a Path>) -> Result<BTreeSet<Store>> {
        let used = self.reminders(|_| true)?.into_iter().filter_map(|reminder| reminder.store);
        Ok(near.into_iter().flat_map(Store::nearest).chain(used).chain([self.state_store()]).collect())
    }

    /// Whether the state folder's store has such a bucket. Every call asks this, so its real path is not looked up.
    pub(crate) fn is_due_in_state_store(&self, is_due: impl Fn(&Bucket) -> bool) -> Result<bool> {
        Ok(Store::at(&self.state.path(STATE_STORE)).buckets()?.iter().any(is_due))
    }

    pub(crate) fn due_reminders(&self) -> Result<Vec<Reminder>> {
        self.reminders(|name| name.split_once('-').is_some_and(|(time, _)| bucket::is_past(time)))
    }

    pub(crate) fn has_reminder(&self, store: &Store) -> Result<bool> {
        Ok(self.reminders(|_| true)?.iter().any(|reminder| reminder.store.as_ref() == Some(store)))
    }

    fn reminders(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Reminder>> {
        let folder = self.state.path(REMINDERS);
        let read = |name: String| {
            let file = folder.join(name);
            let text = std::fs::read(&file).unwrap_or_default();
            let reminder: Option<format::Reminder> = stored::decode(&text, format::VERSION, &file)?;
            Ok(Reminder { file, store: reminder.map(|reminder| Store::at(&reminder.store.0)) })
        };
        names_in(&folder)?.into_iter().filter(|name| is_wanted(name)).map(read).collect()
    }

    /// Notes when this store has data to expire. A failure is ignored, since the store can also be found from its own
    /// file system, and a full state disk is no reason to keep nothing.
    pub(crate) fn remind(&self, store: &Store, when: Timestamp) {
        let tag = crc32fast::hash(store.dir.as_os_str().as_encoded_bytes());
        let file = self.state.path(&format!("{REMINDERS}/{}-{tag:08x}", when.as_second()));
        if !file.exists() {
            let reminder = format::Reminder { version: format::VERSION, store: StoredPath(store.dir.to_path_buf()) };
            let _ = self.state.write(&file, &stored::encode(&reminder), None);
        }
    }
}
