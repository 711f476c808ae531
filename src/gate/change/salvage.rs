//! Gives visible names to what a change with a damaged journal had set aside.
//!
//! Nothing is removed or replaced, since the journal cannot be trusted to tell a copy from the only one.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

use super::{
    Disk, Transaction,
    journal::{Flaw, Location, Op},
};
use crate::{
    audit::LoggedStep,
    error::Result,
    path::{WORKING_PREFIX, parent},
    sys::{Snapshot, Stat},
    text::{StoredPath, shown},
    trash::Trash,
};

/// Where the change found its entries, by the log or else by the ops that are still readable.
#[derive(Default)]
struct Origins<'a> {
    /// By inode number and birth time.
    locations: HashMap<(u64, i64), Origin>,
    /// What was sent to each of fsgate's own names, where it may have arrived as a copy.
    sent: HashMap<&'a Path, &'a Snapshot>,
}

struct Origin {
    at: Location,
    /// Whether a checksum vouches for the path.
    is_sure: bool,
}

impl<'a> Origins<'a> {
    fn new(logged: &[LoggedStep], ops: &'a [Op], are_ops_sure: bool) -> Self {
        let mut origins = Self::default();
        let mut add = |entry: &Snapshot, at: Location, is_sure| {
            origins.locations.entry((entry.inode, entry.born)).or_insert(Origin { at, is_sure });
        };
        for step in logged.iter().filter(|_| !are_ops_sure) {
            let taken =
                step.entry.zip(step.action.source()).into_iter().chain(step.replaces.zip(step.action.destination()));
            taken.for_each(|(entry, path)| add(&entry.into(), Location::new(path.into()), true));
        }
        for op in ops {
            op.taken().for_each(|(entry, at)| add(entry, at.clone(), are_ops_sure));
            if let Op::Move(op) = op {
                origins.sent.insert(&op.to.path, &op.entry);
            }
        }
        origins
    }

    fn of(&self, hidden: &Path, found: &Snapshot) -> Option<&Origin> {
        let entry = self.sent.get(hidden).map_or(found, |sent| sent);
        self.locations.get(&(entry.inode, entry.born))
    }
}

/// Each value that can still be read after a `key` in the text, starting `skip` bytes into the key.
fn readable<'a, T: DeserializeOwned>(
    text: &'a [u8],
    key: &'a str,
    skip: usize,
) -> impl Iterator<Item = (usize, T)> + 'a {
    memchr::memmem::find_iter(text, key).filter_map(move |at| {
        Some((at, T::deserialize(&mut serde_json::Deserializer::from_slice(&text[at + skip..])).ok()?))
    })
}

fn readable_ops(text: &[u8]) -> Vec<Op> {
    let mut ops: Vec<_> = [r#"{"move":"#, r#"{"delete":"#].iter().flat_map(|key| readable(text, key, 0)).collect();
    ops.sort_by_key(|(at, _)| *at);
    ops.into_iter().map(|(_, op)| op).collect()
}

/// Leaves a note if it finds anything.
pub(super) fn run(tx: &mut Transaction, text: &[u8], logged: &[LoggedStep], flaw: Flaw) -> Result<()> {
    const PATH: &str = r#""path":"#;
    let mut paths: BTreeSet<PathBuf> = readable(text, PATH, PATH.len()).map(|(_, StoredPath(path))| path).collect();
    paths.extend(logged.iter().flat_map(|step| step.action.paths()).map(|path| parent(path).into()));
    let stores = Trash::new(tx.journal.state.clone()).stores(paths.iter().map(PathBuf::as_path))?;
    let buckets =
        stores.iter().filter(|store| store.open().is_ok()).flat_map(|store| store.buckets().unwrap_or_default());
    let buckets: Vec<_> = buckets.map(|bucket| bucket.dir).collect();
    let folders = paths.iter().filter(|path| path.is_absolute()).flat_map(|path| path.ancestors());
    let folders: BTreeSet<&Path> = folders.filter(|path| !buckets.iter().any(|bucket| bucket == path)).collect();

    let ops = readable_ops(text);
    let origins = Origins::new(logged, &ops, flaw == Flaw::DamagedProgress);
    let id = tx.journal.id.clone();
    let working = entries_starting(&mut tx.disk, folders, &format!("{WORKING_PREFIX}{id}-"));
    let kept = entries_starting(&mut tx.disk, buckets.iter().map(PathBuf::as_path), &format!("{id}-"));
    let mut back = 0;
    for (number, (hidden, stat)) in working.iter().chain(&kept).enumerate() {
        tx.number = number;
        let origin = origins.of(hidden, stat);
        if origin.is_some_and(|origin| origin.is_sure && tx.disk.rename(hidden, &origin.at.path, stat).is_ok()) {
            back += 1;
            continue;
        }
        let origin = origin.map(|origin| &origin.at);
        let folder = match origin.map(Location::staging_dir) {
            _ if number < working.len() => parent(hidden).to_owned(),
            Some(folder) if paths.contains(folder) && tx.disk.open(folder).is_ok() => folder.to_owned(),
            // In its bucket it would expire.
            _ => parent(hidden).ancestors().nth(3).unwrap_or(hidden).to_owned(),
        };
        let name = origin.map_or(hidden.as_path(), |at| &at.path).file_name().unwrap_or_default();
        let note = match tx.rename_to_visible(hidden, &Location::new(folder.join(name)), stat) {
            Ok(visible) => format!("what it had set aside is now {}", shown(visible)),
            Err(error) => format!("{error}, so move that by hand"),
        };
        tx.notes.push(note);
    }
    if back > 0 {
        tx.notes.push(format!("{back} of the entries that it had set aside have their names back"));
    }
    tx.disk.flush()
}

/// Most of the `folders` may be files, or missing.
fn entries_starting<'p>(
    disk: &mut Disk,
    folders: impl IntoIterator<Item = &'p Path>,
    prefix: &str,
) -> Vec<(PathBuf, Stat)> {
    let mut found = Vec::new();
    for folder in folders {
        let Ok(dir) = disk.open(folder) else { continue };
        let names = dir.names().into_iter().flatten().map_while(Result::ok);
        let names = names.filter(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()));
        found.extend(names.filter_map(|name| Some((folder.join(&name), dir.stat(&name).ok()??))));
    }
    found
}
