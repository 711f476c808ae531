//! Changes by real path, made through open folders, with a note of which folders need flushing.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    error::{Code, Error, OrCannot, Result},
    path::{is_working_name, parent},
    plan::within,
    sys::{self, Dir, DirEntry, Dirs, Snapshot, Stat, below, in_parallel, os},
    text::{folded, shown},
};

pub(super) struct Disk {
    dirs: Dirs,
    /// Folders whose entries changed since the last flush.
    dirty: BTreeSet<OsString>,
    /// Grows with each change, so that it tells whether a failed op did anything.
    pub(super) changes: u64,
}

/// The path no longer leads to a folder without passing a link.
pub(super) fn is_gone(cause: os::Error) -> bool {
    [os::NOT_FOUND, os::NOT_A_FOLDER, os::UNFOLLOWED_LINK].contains(&cause)
}

/// The name is taken, or its folder is gone.
pub(super) fn is_blocked(cause: os::Error) -> bool {
    is_gone(cause) || [os::EXISTS, os::NOT_EMPTY, os::IS_A_FOLDER].contains(&cause)
}

/// A failed act. Errors that the plan ruled out mean that the files changed since.
pub(super) fn failure(verb: &str, path: &Path, cause: os::Error) -> Error {
    if is_blocked(cause) { Error::changed(path) } else { Error::fs(verb, path, cause) }
}

/// Whether `entry` may still get there piece by piece. A rename to another parent needs write access to a folder,
/// and an overlay cannot rename one that has a part in its lower layer.
pub(super) fn is_unrenamable(entry: &Snapshot, cause: os::Error) -> bool {
    cause == os::OTHER_FILE_SYSTEM || (cause == os::NO_ACCESS && entry.is_dir())
}

pub(super) fn move_failure(from: &Path, to: &Path, cause: os::Error) -> Error {
    match cause {
        os::EXISTS | os::NOT_EMPTY => Code::Conflict.error(format!("{} appeared after the call was judged", shown(to))),
        _ => failure(&format!("move {} to", shown(from)), if is_gone(cause) { from } else { to }, cause),
    }
}

impl Disk {
    pub(super) fn new(dirs: Dirs) -> Self {
        Self { dirs, dirty: BTreeSet::new(), changes: 0 }
    }

    pub(super) fn entry<'a>(&mut self, path: &'a Path) -> Result<DirEntry<'a>> {
        self.dirs.entry(path).map_err(|cause| failure("reach", path, cause))
    }

    pub(super) fn open(&mut self, folder: &Path) -> Result<Arc<Dir>> {
        self.dirs.open(folder).map_err(|cause| failure("open", folder, cause))
    }

    pub(super) fn folder_stat(&mut self, folder: &Path) -> Result<Stat> {
        self.open(folder)?.own_stat().or_cannot("reach", folder)
    }

    /// `None` if the entry or a folder on the way is not there.
    pub(super) fn find(&mut self, path: &Path) -> Result<Option<Stat>> {
        match self.dirs.entry(path).and_then(|entry| entry.stat()) {
            Err(cause) if is_gone(cause) => Ok(None),
            found => found.or_cannot("reach", path),
        }
    }

    /// Never replaces anything.
    pub(super) fn rename(&mut self, from: &Path, to: &Path, entry: &Snapshot) -> sys::Result<()> {
        let (source, target) = (self.dirs.entry(from)?, self.dirs.entry(to)?);
        if is_working_name(target.name) { source.rename_to_private(&target) } else { source.rename_new(&target) }?;
        self.note_rename(from, to, entry);
        Ok(())
    }

    /// [`Disk::rename`] for a name that other programs may give to a new file. A rename by link and unlink
    /// would remove that file, so the entry then passes through the working name `via`.
    pub(super) fn rename_via(&mut self, from: &Path, via: &Path, to: &Path, entry: &Snapshot) -> sys::Result<()> {
        if entry.is_dir() || [from, to].iter().any(|path| path.file_name().is_some_and(is_working_name)) {
            return self.rename(from, to, entry);
        }
        if self.dirs.entry(from)?.try_rename_new(&self.dirs.entry(to)?)? {
            self.note_rename(from, to, entry);
            return Ok(());
        }
        self.rename(from, via, entry)?;
        self.rename(via, to, entry).or_else(|cause| self.rename(via, from, entry).and(Err(cause)))
    }

    /// [`Disk::rename`] for a copy that fsgate made. A folder must be writable to get another parent, so it is
    /// made so for the moment. A kill then leaves the wrong mode only on a copy that recovery removes.
    pub(super) fn rename_copy(&mut self, from: &Path, to: &Path, copy: &Snapshot) -> sys::Result<()> {
        match self.rename(from, to, copy) {
            Err(os::NO_ACCESS) if copy.is_dir() => {
                let folder = self.dirs.open(from)?;
                let mode = folder.own_stat()?.mode;
                folder.set_mode(mode | 0o200)?;
                let renamed = self.rename(from, to, copy);
                renamed.and(folder.set_mode(mode)).and_then(|()| folder.flush())
            }
            renamed => renamed,
        }
    }

    fn note_rename(&mut self, from: &Path, to: &Path, entry: &Snapshot) {
        if entry.is_dir() {
            self.dirs.forget(from);
            self.follow(from, to);
        }
        self.touch(from);
        self.touch(to);
    }

    /// For entries that are not folders. False if the file system cannot.
    pub(super) fn exchange(&mut self, one: &Path, other: &Path) -> sys::Result<bool> {
        self.touch(one);
        self.touch(other);
        self.dirs.entry(one)?.exchange(&self.dirs.entry(other)?)
    }

    pub(super) fn make_dir(&mut self, path: &Path, mode: Option<u32>) -> sys::Result<()> {
        let entry = self.dirs.entry(path)?;
        self.touch(path);
        entry.dir.make_dir(entry.name, mode)
    }

    pub(super) fn remove(&mut self, path: &Path, entry: &Snapshot) -> sys::Result<()> {
        self.dirs.entry(path)?.remove(entry)?;
        if entry.is_dir() {
            self.dirs.forget(path);
        }
        self.touch(path);
        Ok(())
    }

    /// Whether the two are distinct names of one file, as a kill leaves them where renames go by linking.
    pub(super) fn are_twin_links(&mut self, one: &Path, other: &Path) -> Result<bool> {
        let both = self.find(one)?.zip(self.find(other)?);
        Ok(both.is_some_and(|(a, b)| a.is_linked_with(&b)) && folded(one) != folded(other))
    }

    /// Notes that the entry at `path` came, went or changed.
    pub(super) fn touch(&mut self, path: &Path) {
        self.changes += 1;
        let folder = parent(path).as_os_str();
        if !self.dirty.contains(folder) {
            self.dirty.insert(folder.to_owned());
        }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let folders: Vec<&Path> = self.dirty.iter().map(Path::new).collect();
        in_parallel(&folders, |folder| match Dir::open(folder).and_then(|dir| dir.flush()) {
            Err(cause) if is_gone(cause) => Ok(()),
            flushed => flushed.or_cannot("flush", folder),
        })?;
        self.dirty.clear();
        Ok(())
    }

    /// Keeps track of dirty folders when one above them moves.
    fn follow(&mut self, from: &Path, to: &Path) {
        let alike = self.dirty.range(from.as_os_str().to_owned()..);
        let alike =
            alike.take_while(|folder| folder.as_encoded_bytes().starts_with(from.as_os_str().as_encoded_bytes()));
        let moved: Vec<(OsString, PathBuf)> =
            alike.filter_map(|folder| Some((folder.clone(), within(to, below(folder.as_ref(), from)?)))).collect();
        for (old, new) in moved {
            self.dirty.remove(&old);
            self.dirty.insert(new.into());
        }
    }
}
