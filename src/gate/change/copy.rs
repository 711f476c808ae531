//! Copies a judged entry, with all it holds, to a working name on another file system, and flushes it.

use std::{
    collections::{HashMap, hash_map},
    fs::File,
    io,
    path::Path,
    sync::Arc,
};

use super::{
    disk::failure,
    meter::{ENTRY, Meter},
    op::Item,
};
use crate::{
    error::{Error, OrCannot, Result},
    path::parent,
    plan::{Entry, Tree, within},
    sys::{self, Dir, DirEntry, Kind, Stat, VolumeFlush, in_parallel},
    text::shown,
};

/// How many of a folder's files one thread takes on at a time.
const FILES_PER_TASK: usize = 32;

/// From here on, flushing the whole file system pays, though it waits for other programs' writes too.
const MANY_ENTRIES: u64 = 256;

pub(super) struct Ends<'a> {
    pub(super) from: DirEntry<'a>,
    pub(super) to: DirEntry<'a>,
    /// The paths that errors name.
    pub(super) from_path: &'a Path,
    pub(super) to_path: &'a Path,
}

/// Returns the copy as it was made, by which it can be told from anything else later.
pub(super) fn item(ends: &Ends<'_>, source: &Item, meter: &Meter<'_>) -> Result<Item> {
    let tree = if source.entry.is_dir() {
        Some(Arc::new(folder(ends, source, meter)?))
    } else {
        if let Some(file) = leaf(ends, &source.entry, meter)? {
            sys::flush(file).map_err(|cause| ends.failure(cause.into()))?;
        }
        None
    };
    let entry = ends.to.stat().map_err(|cause| ends.failure(cause.into()))?;
    Ok(Item::new(entry.ok_or_else(|| Error::changed(ends.to_path))?, tree))
}

/// Returns the open copy of a regular file, for flushing.
fn leaf(ends: &Ends<'_>, judged: &Stat, meter: &Meter<'_>) -> Result<Option<File>> {
    meter.advance(ENTRY)?;
    let changed = || Error::changed(ends.from_path);
    if judged.kind != Kind::File {
        let now = ends.from.stat().map_err(|cause| ends.failure(cause.into()))?;
        let now = now.filter(|now| now.has_content_of(judged)).ok_or_else(changed)?;
        return sys::copy::special(&ends.from, &ends.to, &now).map(|()| None).map_err(|cause| ends.failure(cause));
    }
    let source = sys::copy::open(&ends.from).map_err(|cause| failure("read", ends.from_path, cause))?;
    let stat = || Stat::fresh(&source).or_cannot("read", ends.from_path);
    let before = stat()?;
    if !before.has_content_of(judged) {
        return Err(changed());
    }
    let copy = sys::copy::file(&source, &ends.to, |bytes| meter.advance(bytes).map_err(io::Error::other));
    if stat()? != before {
        return Err(changed());
    }
    copy.map(Some).map_err(|cause| ends.failure(cause))
}

fn folder(ends: &Ends<'_>, source: &Item, meter: &Meter<'_>) -> Result<Tree> {
    let failed = |cause: sys::os::Error| ends.failure(cause.into());
    ends.to.dir.make_private_dir(ends.to.name).map_err(failed)?;
    let empty = Tree::default();
    let tree = source.tree.as_deref().unwrap_or(&empty);
    let tops = Tops {
        ends,
        from: ends.from.dir.below(ends.from.name.as_ref()).map_err(|cause| failure("read", ends.from_path, cause))?,
        to: ends.to.dir.below(ends.to.name.as_ref()).map_err(failed)?,
        flush_at_end: (tree.entry_count >= MANY_ENTRIES).then(|| VolumeFlush::open(&ends.to.dir)).flatten(),
    };

    let (mut tasks, mut links, mut first_names) = (Vec::new(), Vec::new(), HashMap::new());
    for folder in &tree.folders {
        let mut leaves = Vec::new();
        for entry in folder.entries.iter() {
            if entry.stat.is_dir() {
                tops.to.below(&folder.path).and_then(|dir| dir.make_private_dir(&entry.name)).map_err(failed)?;
                meter.advance(ENTRY)?;
            } else if !entry.stat.has_other_names {
                leaves.push(entry);
            } else {
                match first_names.entry(entry.stat.identity()) {
                    hash_map::Entry::Occupied(first) => links.push((*first.get(), (folder.path.as_path(), entry))),
                    hash_map::Entry::Vacant(unseen) => leaves.push(unseen.insert((folder.path.as_path(), entry)).1),
                }
            }
        }
        tasks.extend(leaves.chunks(FILES_PER_TASK).map(|leaves| (folder.path.as_path(), leaves.to_vec())));
    }
    in_parallel(&tasks, |(folder, leaves)| tops.copy_leaves(folder, leaves, meter))?;
    for ((first_folder, first), (folder, entry)) in links {
        let slot = |folder: &Path, name| {
            tops.to.below(folder).map(|dir| DirEntry { dir: Arc::new(dir), name }).map_err(failed)
        };
        if !slot(first_folder, &first.name)?.link(&slot(folder, &entry.name)?).map_err(failed)? {
            tops.copy_leaves(folder, &[entry], meter)?;
        }
    }

    // The top folder last, as it keeps the copy private until then.
    let finish = |path: &Path, stat: &Stat| {
        let (from, to) = (tops.from.below(path).map_err(failed)?, tops.to.below(path).map_err(failed)?);
        sys::copy::folder_attributes(&from, &to, stat).map_err(|cause| ends.failure(cause))?;
        if tops.flush_at_end.is_some() { Ok(()) } else { to.flush().map_err(failed) }
    };
    in_parallel(tree.folders.get(1..).unwrap_or_default(), |folder| finish(&folder.path, &folder.stat))?;
    finish(Path::new(""), &source.entry)?;
    tops.flush_at_end.iter().try_for_each(VolumeFlush::run).map_err(failed)?;
    Tree::scan(&tops.to, parent(ends.to_path), meter.monitor)
}

/// The two top folders of a tree that is being copied.
struct Tops<'a> {
    ends: &'a Ends<'a>,
    from: Dir,
    to: Dir,
    /// In place of a flush for each entry.
    flush_at_end: Option<VolumeFlush>,
}

impl Tops<'_> {
    fn copy_leaves(&self, folder: &Path, leaves: &[&Entry], meter: &Meter<'_>) -> Result<()> {
        let (from_folder, to_folder) = (within(self.ends.from_path, folder), within(self.ends.to_path, folder));
        let from = Arc::new(self.from.below(folder).map_err(|cause| failure("read", &from_folder, cause))?);
        let to = Arc::new(self.to.below(folder).or_cannot("write to", &to_folder)?);
        leaves.iter().try_for_each(|Entry { name, stat }| {
            let ends = Ends {
                from: DirEntry { dir: Arc::clone(&from), name },
                to: DirEntry { dir: Arc::clone(&to), name },
                from_path: &from_folder.join(name),
                to_path: &to_folder.join(name),
            };
            let unflushed = leaf(&ends, stat, meter)?.filter(|_| self.flush_at_end.is_none());
            unflushed.map_or(Ok(()), sys::flush).map_err(|cause| ends.failure(cause.into()))
        })
    }
}

impl Ends<'_> {
    fn failure(&self, cause: io::Error) -> Error {
        cause
            .downcast()
            .unwrap_or_else(|cause| Error::fs(&format!("copy {} to", shown(self.from_path)), self.to_path, cause))
    }
}
