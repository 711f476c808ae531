//! How much a store holds. A running total spares each call the reading of every index.

use std::{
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
    /// It does, and in-between versions should go.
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
        let (wanted, spare) = (total(&items).saturating_add(bytes), total(in_between_versions(&items)));
        match wanted.saturating_sub(max) {
            excess if excess > spare && bytes > 0 => Room::None,
            excess if spare > 0 && (excess > 0 || is_low) => Room::Crowded,
            _ => Room::Plenty,
        }
    }

    /// The oldest in-between versions, as many as bring the store under `max` and its volume to 5% free.
    pub(crate) fn surplus(&self, max: u64) -> Result<Vec<TrashItem>> {
        let items = self.count()?;
        let lacking = self.open()?.space().map_or(0, lacking);
        let mut excess = total(&items).saturating_sub(max).max(lacking);
        let is_needed = |item: &&TrashItem| {
            let left = excess.saturating_sub(item.bytes);
            std::mem::replace(&mut excess, left) > 0
        };
        Ok(in_between_versions(&items).into_iter().take_while(is_needed).cloned().collect())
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
