//! Copies a judged entry, with all it holds, to a working name on another file system, and flushes it.

use std::{
    collections::{HashMap, hash_map},
    fs::File,
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use super::{
    disk::{Disk, failure},
    journal::Subtree,
    progress::{ENTRY, ProgressCounter},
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

/// What is copied, and where to.
pub(super) struct Paths<'a> {
    from: DirEntry<'a>,
    to: DirEntry<'a>,
    /// The paths that errors name.
    from_path: &'a Path,
    to_path: &'a Path,
    /// The latest change time among the files read so far.
    newest: Arc<AtomicI64>,
}

/// Returns the copy as it was made, by which it can be told from anything else later.
pub(super) fn entry(
    paths: &Paths<'_>,
    judged: &Stat,
    tree: Option<&Tree>,
    progress: &ProgressCounter<'_>,
) -> Result<Subtree> {
    let tree = if judged.is_dir() {
        Some(folder(paths, judged, tree.unwrap_or(&Tree::default()), progress)?)
    } else {
        if let Some(file) = leaf(paths, judged, progress)? {
            sys::flush(file).map_err(|cause| paths.failure(cause.into()))?;
        }
        None
    };
    let entry = paths.to.stat().map_err(|cause| paths.failure(cause.into()))?;
    Ok(Subtree::new(*entry.ok_or_else(|| Error::changed(paths.to_path))?, tree.as_ref()))
}

/// Returns the open copy of a regular file, for flushing.
fn leaf(paths: &Paths<'_>, judged: &Stat, progress: &ProgressCounter<'_>) -> Result<Option<File>> {
    progress.advance(ENTRY)?;
    let changed = || Error::changed(paths.from_path);
    if judged.kind != Kind::File {
        let now = paths.from.stat().map_err(|cause| paths.failure(cause.into()))?;
        let now = now.filter(|now| now.has_content_of(judged)).ok_or_else(changed)?;
        return sys::copy::special(&paths.from, &paths.to, &now).map(|()| None).map_err(|cause| paths.failure(cause));
    }
    let source = sys::copy::open(&paths.from).map_err(|cause| failure("read", paths.from_path, cause))?;
    let stat = || Stat::fresh(&source).or_cannot("read", paths.from_path);
    let before = stat()?;
    if !before.has_content_of(judged) {
        return Err(changed());
    }
    paths.newest.fetch_max(before.changed, Relaxed);
    let copy = sys::copy::file(&source, &paths.to, |bytes| progress.advance(bytes).map_err(io::Error::other));
    if stat()? != before {
        return Err(changed());
    }
    copy.map(Some).map_err(|cause| paths.failure(cause))
}

fn folder(paths: &Paths<'_>, judged: &Stat, tree: &Tree, progress: &ProgressCounter<'_>) -> Result<Tree> {
    let failed = |cause: sys::os::Error| paths.failure(cause.into());
    paths.to.dir.make_private_dir(paths.to.name).map_err(failed)?;
    let copy = TreeCopy {
        paths,
        from: paths
            .from
            .dir
            .below(paths.from.name.as_ref())
            .map_err(|cause| failure("read", paths.from_path, cause))?,
        to: paths.to.dir.below(paths.to.name.as_ref()).map_err(failed)?,
        flush_at_end: (tree.entry_count >= MANY_ENTRIES).then(|| VolumeFlush::open(&paths.to.dir)).flatten(),
    };

    let (mut tasks, mut links, mut first_names) = (Vec::new(), Vec::new(), HashMap::new());
    for folder in &tree.folders {
        let mut leaves = Vec::new();
        for entry in folder.entries.iter() {
            if entry.stat.is_dir() {
                copy.to.below(&folder.path).and_then(|dir| dir.make_private_dir(&entry.name)).map_err(failed)?;
                progress.advance(ENTRY)?;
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
    in_parallel(&tasks, |(folder, leaves)| copy.copy_leaves(folder, leaves, progress))?;
    for ((first_folder, first), (folder, entry)) in links {
        let open = |folder: &Path, name| {
            copy.to.below(folder).map(|dir| DirEntry { dir: Arc::new(dir), name }).map_err(failed)
        };
        if !open(first_folder, &first.name)?.link(&open(folder, &entry.name)?).map_err(failed)? {
            copy.copy_leaves(folder, &[entry], progress)?;
        }
    }

    // The top folder last, as it keeps the copy private until then.
    let finish = |path: &Path, stat: &Stat| {
        let (from, to) = (copy.from.below(path).map_err(failed)?, copy.to.below(path).map_err(failed)?);
        sys::copy::folder_attributes(&from, &to, stat).map_err(|cause| paths.failure(cause))?;
        match copy.flush_at_end {
            Some(_) => Ok(()),
            None if path.as_os_str().is_empty() => to.flush().map_err(failed),
            None => to.flush_to_drive().map_err(failed),
        }
    };
    in_parallel(tree.folders.get(1..).unwrap_or_default(), |folder| finish(&folder.path, &folder.stat))?;
    finish(Path::new(""), judged)?;
    copy.flush_at_end.iter().try_for_each(VolumeFlush::run).map_err(failed)?;
    Tree::scan(&copy.to, parent(paths.to_path), progress.monitor)
}

/// The two top folders of a tree that is being copied.
struct TreeCopy<'a> {
    paths: &'a Paths<'a>,
    from: Dir,
    to: Dir,
    /// In place of a flush for each entry.
    flush_at_end: Option<VolumeFlush>,
}

impl TreeCopy<'_> {
    fn copy_leaves(&self, folder: &Path, leaves: &[&Entry], progress: &ProgressCounter<'_>) -> Result<()> {
        let (from_folder, to_folder) = (within(self.paths.from_path, folder), within(self.paths.to_path, folder));
        let from = Arc::new(self.from.below(folder).map_err(|cause| failure("read", &from_folder, cause))?);
        let to = Arc::new(self.to.below(folder).or_cannot("write to", &to_folder)?);
        leaves.iter().try_for_each(|Entry { name, stat }| {
            let paths = Paths {
                from: DirEntry { dir: Arc::clone(&from), name },
                to: DirEntry { dir: Arc::clone(&to), name },
                from_path: &from_folder.join(name),
                to_path: &to_folder.join(name),
                newest: Arc::clone(&self.paths.newest),
            };
            let unflushed = leaf(&paths, stat, progress)?.filter(|_| self.flush_at_end.is_none());
            unflushed.map_or(Ok(()), sys::flush).map_err(|cause| paths.failure(cause.into()))
        })
    }
}

impl<'a> Paths<'a> {
    /// The copy is made at `working`, on its way to `to`.
    pub(super) fn open(disk: &mut Disk, from: &'a Path, working: &'a Path, to: &'a Path) -> Result<Self> {
        disk.touch(working);
        Ok(Self {
            from: disk.entry(from)?,
            to: disk.entry(working)?,
            from_path: from,
            to_path: to,
            newest: Arc::default(),
        })
    }

    /// Whether a file has been touched since it was copied. This tells even of an edit that kept its size and time.
    pub(super) fn is_changed_since(&self, file: &Stat) -> bool {
        // The change time also moves when another of its names does.
        file.kind == Kind::File && !file.has_other_names && file.changed > self.newest.load(Relaxed)
    }

    fn failure(&self, cause: io::Error) -> Error {
        cause
            .downcast()
            .unwrap_or_else(|cause| Error::fs(&format!("copy {} to", shown(self.from_path)), self.to_path, cause))
    }
}
