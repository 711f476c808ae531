//! The items of one store that expire together, and their index.

use std::{
    collections::BTreeMap,
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use super::{
    Store, Trash, TrashItem,
    format::{Description, Removal, VERSION},
    index::{A_THREAD_TAKES, Index, Listed},
    sieve::Sieve,
};
use crate::{
    error::{Error, OrCannot, Result},
    path::is_working_name,
    plan::{Plan, Step},
    state::{Priority, if_present, names_in, try_lock},
    stored,
    sys::{Dir, below, files, in_parallel},
    text::StoredPath,
};

const INDEX: &str = "index.jsonl";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bucket {
    pub(crate) store: Store,
    /// Its name is the second at which it expires. An extension is added once its removal has begun.
    pub(crate) dir: PathBuf,
}

/// The buckets that are ready for a call's losses. They are not removed while this lives.
#[derive(Default)]
pub(crate) struct OpenBuckets {
    indexes: Vec<(Bucket, File)>,
}

pub(super) fn is_past(second: &str) -> bool {
    second.parse().is_ok_and(|second: i64| second <= Timestamp::now().as_second())
}

impl Trash {
    /// Describes each loss that the plan keeps, before any of them is moved.
    pub(crate) fn describe_losses(&self, plan: &Plan, id: &str, expires: Timestamp) -> Result<OpenBuckets> {
        let (time, mut by_store) = (Timestamp::now(), BTreeMap::<Store, (Vec<u8>, u64)>::new());
        for (position, step) in plan.steps.iter().enumerate() {
            let Some(store) = step.store().map(|dir| Store { dir: dir.clone() }) else { continue };
            let name = Store::item_name(id, position);
            let Some(description) = describe(step, &name, store.base(), time) else { continue };
            let (lines, bytes) = by_store.entry(store).or_default();
            add_line(lines, &description);
            *bytes = bytes.saturating_add(description.bytes);
        }
        let mut buckets = OpenBuckets::default();
        for (store, (lines, bytes)) in by_store {
            let bucket = store.bucket(expires);
            let index = self.add_to_index(&bucket, expires, &lines);
            buckets
                .indexes
                .push((bucket, index.map_err(|error| error.and("nothing can be kept, so nothing was changed"))?));
            store.add_to_usage(bytes);
        }
        Ok(buckets)
    }

    /// Makes the bucket if need be, and returns its index with a lock that keeps it there.
    pub(super) fn add_to_index(&self, bucket: &Bucket, expires: Timestamp, lines: &[u8]) -> Result<File> {
        let write = || bucket.append(lines);
        let index = if bucket.store.is_in_state_folder() {
            self.state.with_reserve(Priority::of_size(lines.len() as u64), write)
        } else {
            self.remind(&bucket.store, expires);
            write()
        };
        index.or_cannot("write to", &bucket.dir).inspect(|_| bucket.store.add_git_markers())
    }
}

pub(super) fn describe<'a>(step: &Step, name: &'a str, base: &Path, time: Timestamp) -> Option<Description<'a>> {
    let (lost_at, lost) = step.loss()?;
    let relative = |path: &Path| StoredPath(below(path, base).unwrap_or(path).into());
    Some(Description {
        version: VERSION,
        name,
        path: relative(step.origin().map_or(lost_at, |origin| &origin.path)),
        lost_at: step.origin().map(|_| relative(lost_at)),
        kind: lost.kind,
        entries: step.lost_extent().0,
        bytes: step.lost_bytes(),
        time,
        overwritten: step.replaces.is_some(),
    })
}

/// The first newline ends a line that a kill may have cut short, and keeps a damaged one from joining two lines.
pub(super) fn add_line(lines: &mut Vec<u8>, line: &impl serde::Serialize) {
    lines.push(b'\n');
    lines.extend(stored::encode(line));
    lines.push(b'\n');
}

impl OpenBuckets {
    pub(crate) fn buckets(&self) -> impl Iterator<Item = &Path> {
        self.indexes.iter().map(|(bucket, _)| bucket.dir.as_path())
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.indexes
            .iter()
            .try_for_each(|(bucket, index)| index.sync_data().or_cannot("flush", &bucket.dir.join(INDEX)))
    }
}

impl Bucket {
    pub(crate) fn holds_any_of(&self, calls: &[String]) -> Result<bool> {
        Ok(names_in(&self.dir)?.iter().any(|name| calls.iter().any(|id| name.contains(id))))
    }

    pub(crate) fn expires(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.dir.file_stem()?.to_str()?.parse().ok()?).ok()
    }

    pub(crate) fn has_expired(&self) -> bool {
        self.expires().is_some_and(|expires| expires <= Timestamp::now())
    }

    /// Returns the index with a shared lock, which stops [`Bucket::remove_if_empty`].
    fn append(&self, lines: &[u8]) -> io::Result<File> {
        let mut tries = 0;
        loop {
            tries += 1;
            match Store::open_file(&self.dir.join(INDEX), OpenOptions::new().append(true)) {
                Ok(mut index) => {
                    index.lock_shared()?;
                    if files::has_name(&index)? {
                        return index.write_all(lines).map(|()| index);
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound && tries < 10 => drop(if_present(self.make())?),
                Err(error) => return Err(error),
            }
        }
    }

    fn make(&self) -> io::Result<()> {
        // A store that has vanished was on a drive that is gone, and must not be made again below its mount point.
        if !self.store.is_in_state_folder() {
            self.store.open().map_err(io::Error::other)?;
        }
        files::make_private_dirs(&self.dir)?;
        self.dir.ancestors().skip(1).take(3).try_for_each(|folder| Ok(Dir::open(folder)?.flush()?))
    }

    /// Notes that an entry has left one of its kept folders. The note only corrects a size, so it may fail.
    pub(crate) fn note_removal(&self, name: &str, (removed_entries, removed_bytes): (u64, u64)) {
        let mut line = Vec::new();
        add_line(&mut line, &Removal { version: VERSION, name, removed_entries, removed_bytes });
        let _ = self.append(&line);
    }

    /// An item that no sound line describes is described by its data alone.
    pub(crate) fn items(&self) -> Result<Vec<TrashItem>> {
        self.items_for(None)
    }

    /// The same, but files whose paths cannot hold the folded word may be left out.
    pub(crate) fn items_for(&self, word: Option<&str>) -> Result<Vec<TrashItem>> {
        let names = names_in(&self.dir)?;
        let path = self.dir.join(INDEX);
        // An index that cannot be read costs the items their descriptions, and nothing else.
        let text = fs::read(&path).unwrap_or_default();
        let index = Index::parse(&text, &path, word.and_then(|word| Sieve::new(word, self.store.base())))?;
        let item = |name: &String| match index.find(name) {
            _ if name == INDEX || is_working_name(name.as_ref()) => None,
            Some(Listed::RuledOut) => None,
            Some(Listed::Item(description)) => TrashItem::new(self, name, Some(description)),
            None => TrashItem::new(self, name, None),
        };
        let parts: Vec<_> = names.chunks(A_THREAD_TAKES).collect();
        let items = in_parallel(&parts, |names| Ok::<_, Error>(names.iter().filter_map(item).collect::<Vec<_>>()))?;
        Ok(items.into_iter().flatten().collect())
    }

    /// Whether it has at most this many entries. No more than that are read.
    pub(crate) fn has_at_most(&self, count: usize) -> bool {
        fs::read_dir(&self.dir).is_ok_and(|mut entries| entries.nth(count).is_none())
    }

    pub(crate) fn remove_if_empty(&self) {
        let path = self.dir.join(INDEX);
        let remove_index = || self.has_at_most(1) && fs::remove_file(&path).is_ok();
        // On FUSE and NFS, an open file stays in its folder under a hidden name, so the index must be closed by the
        // time of the `rmdir`. Nothing is added to a bucket whose removal has begun, so that needs no lock.
        if self.dir.extension().is_some() {
            remove_index();
        } else if let Ok(index) = File::options().write(true).open(&path)
            && try_lock(&index).unwrap_or(false)
        {
            remove_index();
        }
        if fs::remove_dir(&self.dir).is_ok() {
            self.store.clear_if_unused();
        }
    }
}
