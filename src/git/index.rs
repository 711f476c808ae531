//! The index, which says what is tracked and saves reading files that git has already read.

use std::path::PathBuf;

use gix_hash::ObjectId;
use gix_index::entry::{Flags, stat::Time};

use crate::sys::{Kind, Stat, os};

/// Opening and closing a file takes about as long as decoding this much of an index.
const COST_OF_OPENING: u64 = 16 << 10;

pub(super) struct Index {
    path: PathBuf,
    hash: gix_hash::Kind,
    /// Of the file, before it was read.
    stat: Result<Stat, os::Error>,
    /// Whether a further change to the file would have shown in `stat`.
    was_settled: bool,
    /// `Some(None)` if it is damaged.
    entries: Option<Option<gix_index::State>>,
    /// What has been spent on reading files instead of the index, in bytes.
    spent: u64,
    /// The place of the entry that was last looked up. Files are mostly asked about in the index's order.
    latest: usize,
}

impl Index {
    pub(super) fn at(path: PathBuf, hash: gix_hash::Kind) -> Self {
        let stat = Stat::of_path(&path);
        let was_settled = stat.as_ref().map_or(true, Stat::is_settled);
        Self { path, hash, stat, was_settled, entries: None, spent: 0, latest: 0 }
    }

    pub(super) fn refresh(&mut self) {
        if !self.was_settled || Stat::of_path(&self.path) != self.stat {
            *self = Self::at(std::mem::take(&mut self.path), self.hash);
        }
    }

    /// Whether it has `path`, or anything below it. `None` if it is damaged.
    pub(super) fn has(&mut self, path: &[u8]) -> Option<bool> {
        let index = self.entries()?;
        let entries = index.entries();
        let first_from = |start: &[u8]| {
            let at = entries.partition_point(|entry| **entry.path(index) < *start);
            entries.get(at).map(|entry| &**entry.path(index))
        };
        let folder = [path, b"/"].concat();
        Some(first_from(path) == Some(path) || first_from(&folder).is_some_and(|next| next.starts_with(&folder)))
    }

    /// Whether to ask it about this file. A few small files are quicker to read than a large index.
    pub(super) fn is_worth_reading_for(&mut self, file: &Stat) -> bool {
        self.spent = self.spent.saturating_add(COST_OF_OPENING).saturating_add(file.size);
        self.entries.is_some() || self.stat.is_ok_and(|own| self.spent >= own.size)
    }

    /// Whether git found the content `blob` in the file at `path`, which cannot have changed since.
    pub(super) fn vouches_for(&mut self, path: &[u8], file: &Stat, blob: ObjectId) -> bool {
        let Ok(own) = self.stat else { return false };
        let Some(entry) = self.entry(path) else { return false };
        let is = |time: Time, wanted: i64| i64::from(time.secs) * 1_000_000_000 + i64::from(time.nsecs) == wanted;
        let unchecked = Flags::ASSUME_VALID | Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD | Flags::STAGE_MASK;
        // A write in the same tick of the clock as the one that git saw leaves the times as they were.
        let is_older_than_index = file.modified.max(file.changed) < own.modified;
        entry.id == blob
            && !entry.flags.intersects(unchecked)
            && is_older_than_index
            && is(entry.stat.mtime, file.modified)
            && is(entry.stat.ctime, file.changed)
            && (entry.stat.size, entry.stat.ino) == (file.size as u32, file.inode as u32)
    }

    fn entry(&mut self, path: &[u8]) -> Option<&gix_index::Entry> {
        let next = self.latest + 1;
        let index = self.entries()?;
        let is_next = index.entries().get(next).is_some_and(|entry| entry.path(index) == path);
        let place = if is_next { next } else { index.entry_index_by_path(path.into()).ok()? };
        self.latest = place;
        self.entries()?.entries().get(place)
    }

    fn entries(&mut self) -> Option<&gix_index::State> {
        let read = || match self.stat {
            Err(os::NOT_FOUND) => Some(gix_index::State::new(self.hash)),
            // Git does not verify the checksum either. An entry counts only if it agrees with the commit and the file.
            Ok(stat) if stat.kind == Kind::File => {
                gix_index::File::at(&self.path, self.hash, true, Default::default()).ok().map(Into::into)
            }
            _ => None,
        };
        self.entries.get_or_insert_with(read).as_ref()
    }
}
