//! How much a store holds. A running total spares each call the reading of every index.

use std::{
    collections::HashSet,
    fs::{File, OpenOptions},
    io,
    time::Duration,
};

use jiff::Timestamp;

use super::{
    Store, TrashItem,
    format::{Usage, VERSION},
    in_between_versions,
};
use crate::{
    error::Result,
    git::Repositories,
    stored,
    sys::{Space, files::ReadWriteAt},
    time,
};

pub(super) const FILE: &str = "usage";
const FILE_BYTES: usize = 128;

/// How often a store on a nearly full volume is searched for something to drop.
const RECOUNT: Duration = Duration::from_secs(60);

/// Whether more data fits into a store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Room {
    Plenty,
    /// It does, and what can be spared should go.
    Crowded,
    None,
}

impl Store {
    pub(super) fn room_for(&self, bytes: u64, max: u64, space: Space) -> Room {
        let is_low = lacking(space) > 0;
        let usage = File::open(self.dir.join(FILE)).ok().and_then(|file| read(&file));
        if usage.is_some_and(|usage| {
            usage.bytes.saturating_add(bytes) <= max && !(is_low && time::since(usage.counted) > RECOUNT)
        }) {
            return Room::Plenty;
        }
        // A store that cannot be counted must not turn losses that could be kept into permanent ones.
        let items = self.count().unwrap_or_default();
        let excess = total(&items).saturating_add(bytes).saturating_sub(max);
        let spare = total(spare_items(&items, excess.max(is_low.into()), None));
        match excess {
            _ if excess > spare && bytes > 0 => Room::None,
            _ if spare > 0 => Room::Crowded,
            _ => Room::Plenty,
        }
    }

    /// What can be spared, as much as brings the store under `max` and its volume to 5% free.
    pub(crate) fn surplus(&self, max: u64) -> Result<Vec<TrashItem>> {
        let items = self.count()?;
        let lacking = self.open()?.space().map_or(0, lacking);
        let excess = total(&items).saturating_sub(max).max(lacking);
        // The call that has just been told that its losses are kept can still be undone.
        let latest = items.iter().max_by_key(|item| item.time).map(|item| item.call.as_str());
        Ok(spare_items(&items, excess, latest).into_iter().cloned().collect())
    }

    /// Reads the items that have not expired, and sets the running total by them.
    fn count(&self) -> Result<Vec<TrashItem>> {
        let buckets = self.buckets()?;
        let file = (!buckets.is_empty()).then(|| self.lock_usage().ok()).flatten();
        let mut items = Vec::new();
        for bucket in buckets.iter().filter(|bucket| !bucket.has_expired()) {
            items.extend(bucket.items()?);
        }
        file.inspect(|file| write(file, Usage { version: VERSION, bytes: total(&items), counted: Timestamp::now() }));
        Ok(items)
    }

    /// If this fails, the total is too low until the next count.
    pub(super) fn add_to_usage(&self, bytes: u64) {
        if let Ok(file) = self.lock_usage() {
            let usage = read(&file).unwrap_or_default();
            write(&file, Usage { version: VERSION, bytes: usage.bytes.saturating_add(bytes), ..usage });
        }
    }

    fn lock_usage(&self) -> io::Result<File> {
        let file = Self::open_file(&self.dir.join(FILE), &mut OpenOptions::new())?;
        file.lock().map(|()| file)
    }
}

/// Items that may go before their time, until they add up to `wanted` bytes: first what git has and build output, and
/// then in-between versions, the oldest first in each. Telling the former means reading them, so no more are tried.
fn spare_items<'a>(items: &'a [TrashItem], mut wanted: u64, spared_call: Option<&str>) -> Vec<&'a TrashItem> {
    if wanted == 0 {
        return Vec::new();
    }
    let is_whole = |item: &&TrashItem| item.is_described() && !item.is_remnant && item.bytes > 0;
    let mut by_age: Vec<_> = items.iter().filter(is_whole).filter(|item| Some(&*item.call) != spared_call).collect();
    by_age.sort_by_key(|item| item.time);
    let mut git = Repositories::default();
    let replaceable = by_age.into_iter().filter(|item| git.can_replace(&item.path, &item.data, item.time));
    let (mut chosen, mut seen) = (Vec::new(), HashSet::new());
    for item in replaceable.chain(in_between_versions(items)).filter(|item| seen.insert(&item.data)) {
        chosen.push(item);
        wanted = wanted.saturating_sub(item.bytes);
        if wanted == 0 {
            break;
        }
    }
    chosen
}

/// How many bytes a volume is short of having 5% free.
fn lacking(space: Space) -> u64 {
    (space.total / 20).saturating_sub(space.available)
}

fn total<'a>(items: impl IntoIterator<Item = &'a TrashItem>) -> u64 {
    items.into_iter().fold(0, |sum, item| sum.saturating_add(item.bytes))
}

/// `None` if it is new, damaged or being written.
fn read(file: &File) -> Option<Usage> {
    let mut text = [b' '; FILE_BYTES];
    file.read_at(&mut text, 0).ok().filter(|_| stored::checksum_holds(&text))?;
    serde_json::from_slice(&text).ok().filter(|usage: &Usage| usage.version == VERSION)
}

fn write(file: &File, usage: Usage) {
    let mut text = stored::encode(&usage);
    text.resize(FILE_BYTES, b' ');
    let _ = file.write_all_at(&text, 0);
}
