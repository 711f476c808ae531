//! Everything that a folder holds, as a flat list: depth costs neither stack nor open files.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    error::{Code, Error, OrCannot, Result},
    monitor::{Monitor, check_cancelled},
    path::{MAX_LEVELS, too_deep},
    sys::{self, Dir, Stat, in_parallel, os},
    text::shown,
};

/// The most entries inside the folders that one call moves or deletes.
pub(super) const MAX_ENTRIES: u64 = 5_000_000;

#[derive(Debug, Default)]
pub(crate) struct Tree {
    /// The top folder first, and every other one somewhere after its parent.
    pub(crate) folders: Vec<Folder>,
    pub(crate) entry_count: u64,
    pub(crate) bytes: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Folder {
    /// Relative to the top folder, for which it is empty.
    pub(crate) path: PathBuf,
    pub(crate) stat: Stat,
    /// Sorted by name.
    pub(crate) entries: Arc<[Entry]>,
    /// Why this user cannot take the entries out.
    pub(super) stuck: Option<os::Error>,
    /// Whether this user cannot list it, so that `entries` is empty whatever it holds.
    pub(super) is_unreadable: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) name: OsString,
    pub(crate) stat: Stat,
}

impl From<Vec<Folder>> for Tree {
    fn from(folders: Vec<Folder>) -> Self {
        let entries = || folders.iter().flat_map(|folder| folder.entries.iter());
        let bytes = entries().fold(0, |sum: u64, entry| sum.saturating_add(entry.stat.bytes()));
        Self { entry_count: entries().count() as u64, bytes, folders }
    }
}

impl Tree {
    /// Reads the folder `top`, a level at a time. `path` names it in errors.
    pub(crate) fn scan(top: &Dir, path: &Path, monitor: &dyn Monitor) -> Result<Self> {
        let tree = Self::scan_readable(top, path, monitor)?;
        match tree.folders.iter().find(|folder| folder.is_unreadable) {
            Some(folder) => Err(Error::fs("read", &within(path, &folder.path), os::NO_ACCESS)),
            None => Ok(tree),
        }
    }

    /// Like [`Tree::scan`], but a folder that this user may not read is only marked. It can still be renamed.
    pub(super) fn scan_readable(top: &Dir, path: &Path, monitor: &dyn Monitor) -> Result<Self> {
        let mut folders = Vec::new();
        let mut level = vec![(PathBuf::new(), top.own_stat().or_cannot("read", path)?)];
        let mut count = 0;
        for _ in 0..=MAX_LEVELS {
            let read = in_parallel(&level, |(inner, stat)| {
                check_cancelled(monitor)?;
                let folder = match Folder::read(top, inner, *stat) {
                    Err(os::NO_ACCESS) => Folder::unreadable(inner, *stat),
                    // A build may remove a folder between the listing of its parent and its own.
                    Err(os::NOT_FOUND | os::NOT_A_FOLDER | os::UNFOLLOWED_LINK) if !inner.as_os_str().is_empty() => {
                        Folder::new(inner.clone(), *stat, Vec::new(), || Ok(()))
                    }
                    read => read.or_cannot("read", &within(path, inner))?,
                };
                match folder.entries.iter().find(|entry| entry.stat.is_mounted_on(stat)) {
                    Some(mount) => Err(holds_mount(&path.join(inner).join(&mount.name))),
                    None => Ok(folder),
                }
            })?;
            count += read.iter().map(|folder| folder.entries.len() as u64).sum::<u64>();
            check_entry_count(count)?;
            level = read.iter().flat_map(Folder::subfolders).collect();
            folders.extend(read);
            if level.is_empty() {
                return Ok(folders.into());
            }
        }
        Err(too_deep(&shown(path)))
    }

    /// Each entry with the path of its folder.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Path, &Entry)> {
        self.folders.iter().flat_map(|folder| folder.entries.iter().map(|entry| (folder.path.as_path(), entry)))
    }

    /// Fails if this user could not empty the tree, which is at `path`.
    pub(crate) fn check_removable(&self, path: &Path) -> Result<()> {
        match self.folders.iter().find_map(|folder| Some((folder, folder.stuck?))) {
            Some((folder, cause)) => {
                let verb = if folder.is_unreadable { "read" } else { "remove the entries of" };
                Err(Error::fs(verb, &within(path, &folder.path), cause))
            }
            None => Ok(()),
        }
    }
}

impl Folder {
    fn read(top: &Dir, path: &Path, stat: Stat) -> sys::Result<Self> {
        let dir = top.below(path)?;
        let mut names = dir.names()?.collect::<sys::Result<Vec<_>>>()?;
        names.sort_unstable();
        let mut entries = Vec::with_capacity(names.len());
        for name in names {
            entries.extend(dir.stat(&name)?.map(|stat| Entry { name, stat }));
        }
        Ok(Self::new(path.to_owned(), stat, entries, || dir.check_writable()))
    }

    pub(super) fn new(
        path: PathBuf,
        stat: Stat,
        entries: Vec<Entry>,
        writable: impl FnOnce() -> sys::Result<()>,
    ) -> Self {
        let stuck = if entries.iter().any(|entry| stat.holds_on_to(&entry.stat)) {
            Some(os::NOT_PERMITTED)
        } else {
            entries.first().and_then(|_| writable().err())
        };
        Self { path, stat, entries: entries.into(), stuck, is_unreadable: false }
    }

    fn unreadable(path: &Path, stat: Stat) -> Self {
        Self { path: path.into(), stat, entries: [].into(), stuck: Some(os::NO_ACCESS), is_unreadable: true }
    }

    fn subfolders(&self) -> impl Iterator<Item = (PathBuf, Stat)> {
        self.entries.iter().filter(|entry| entry.stat.is_dir()).map(|entry| (self.path.join(&entry.name), entry.stat))
    }
}

/// `Path::join`, in one allocation, and without the trailing slash that it adds for an empty `inner`.
pub(crate) fn within(top: &Path, inner: &Path) -> PathBuf {
    let mut path = PathBuf::with_capacity(top.as_os_str().len() + 1 + inner.as_os_str().len());
    path.extend([top, inner].into_iter().filter(|part| !part.as_os_str().is_empty()));
    path
}

pub(super) fn holds_mount(path: &Path) -> Error {
    Code::FsError.error(format!("{} is a mount point, which cannot be moved, replaced or deleted", shown(path)))
}

pub(super) fn check_entry_count(count: u64) -> Result<()> {
    if count <= MAX_ENTRIES {
        return Ok(());
    }
    let error = Code::InvalidParams.error("the folders in this call hold more than the limit of 5,000,000 entries");
    Err(error.hint("Work on a few of their subfolders at a time."))
}
