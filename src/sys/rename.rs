//! Renames, each with the next safest way where a file system lacks the primitive.

use std::{ffi::OsStr, sync::Arc};

use rustix::fs::{self, AtFlags, RenameFlags};

use super::{Dir, Errno, Result, Snapshot, Stat, is_unsupported};

/// An open folder and one name in it.
#[derive(Debug)]
pub(crate) struct DirEntry<'a> {
    pub(crate) dir: Arc<Dir>,
    pub(crate) name: &'a OsStr,
}

impl DirEntry<'_> {
    pub(crate) fn stat(&self) -> Result<Option<Stat>> {
        self.dir.stat(self.name)
    }

    pub(crate) fn remove(&self, stat: &Snapshot) -> Result<()> {
        self.dir.remove(self.name, stat)
    }

    /// Renames, and fails with `EEXIST` if the new name is taken.
    pub(crate) fn rename_new(&self, to: &DirEntry<'_>) -> Result<()> {
        if self.try_rename_new(to)? { Ok(()) } else { self.rename_new_by_link(to) }
    }

    /// [`DirEntry::rename_new`] in one step. False if the file system cannot.
    pub(crate) fn try_rename_new(&self, to: &DirEntry<'_>) -> Result<bool> {
        self.rename_with(to, RenameFlags::NOREPLACE)
    }

    /// [`DirEntry::rename_new`] to a name that no other program uses.
    pub(crate) fn rename_to_private(&self, to: &DirEntry<'_>) -> Result<()> {
        if self.try_rename_new(to)? { Ok(()) } else { self.rename_if_free(to) }
    }

    /// What takes the old name between the link and the unlink is lost, so that name should be a private one.
    fn rename_new_by_link(&self, to: &DirEntry<'_>) -> Result<()> {
        let stat = self.stat()?.ok_or(Errno::NOENT)?;
        if !stat.is_dir() && self.link(to)? {
            return self.remove(&stat).or_else(|errno| match errno {
                // Someone else removed the old name, so the new one is all that is left of the file.
                Errno::NOENT => Ok(()),
                _ => to.remove(&stat).and(Err(errno)),
            });
        }
        self.rename_if_free(to)
    }

    /// A file that appears between the check and the rename is replaced.
    fn rename_if_free(&self, to: &DirEntry<'_>) -> Result<()> {
        if to.stat()?.is_some() { Err(Errno::EXIST) } else { fs::renameat(&self.dir, self.name, &to.dir, to.name) }
    }

    /// Swaps the two entries in one step. False if the file system cannot.
    pub(crate) fn exchange(&self, other: &DirEntry<'_>) -> Result<bool> {
        self.rename_with(other, RenameFlags::EXCHANGE)
    }

    /// Gives this entry a second name. False if the file system has no hard links.
    pub(crate) fn link(&self, to: &DirEntry<'_>) -> Result<bool> {
        match fs::linkat(&self.dir, self.name, &to.dir, to.name, AtFlags::empty()) {
            Err(errno) if is_unsupported(errno) || [Errno::PERM, Errno::MLINK].contains(&errno) => Ok(false),
            done => done.map(|()| true),
        }
    }

    fn rename_with(&self, to: &DirEntry<'_>, flags: RenameFlags) -> Result<bool> {
        match fs::renameat_with(&self.dir, self.name, &to.dir, to.name, flags) {
            Err(errno) if is_unsupported(errno) => Ok(false),
            done => done.map(|()| true),
        }
    }
}
