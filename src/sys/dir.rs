//! An open folder. No method follows a link, so swapping one in cannot redirect anything.

use std::{
    ffi::{OsStr, OsString},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::{OsStrExt, OsStringExt},
    },
    path::{Path, PathBuf},
};

use rustix::fs::{self, Access, AtFlags, Mode, OFlags};

use super::{Errno, Result, Snapshot, Stat, flush, flush_folder, stat::timespec};

/// A folder that may be searched but not read can still be passed through.
#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY;
/// `O_SEARCH`, which macOS has had since version 13.
#[cfg(target_os = "macos")]
const SEARCH_ONLY: OFlags = OFlags::from_bits_retain(0x4000_0000);

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

#[derive(Debug)]
pub(crate) struct Dir(OwnedFd);

impl AsFd for Dir {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Dir {
    /// Opens a real, absolute path.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        descend(fs::CWD, path)
    }

    /// Opens a path of plain names below this folder. An empty path is the folder itself.
    pub(crate) fn below(&self, path: &Path) -> Result<Self> {
        descend(self.as_fd(), if path.as_os_str().is_empty() { Path::new(".") } else { path })
    }

    pub(crate) fn own_stat(&self) -> Result<Stat> {
        Stat::of(self)
    }

    /// `None` if there is no such entry.
    pub(crate) fn stat(&self, name: &OsStr) -> Result<Option<Stat>> {
        match Stat::at(self.as_fd(), name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) fn read_link(&self, name: &OsStr) -> Result<PathBuf> {
        Ok(OsString::from_vec(fs::readlinkat(self, name, Vec::new())?.into_bytes()).into())
    }

    /// The entries' names, read as they are asked for.
    pub(crate) fn names(&self) -> Result<impl Iterator<Item = Result<OsString>> + use<>> {
        Ok(self.listing()?.map(|entry| entry.map(|(name, _)| name)))
    }

    /// Each name, and whether it may be a folder's. Some file systems do not tell the kind in a listing.
    pub(crate) fn listing(&self) -> Result<impl Iterator<Item = Result<(OsString, bool)>> + use<>> {
        let entries = fs::Dir::new(self.readable()?)?.map(|entry| {
            let entry = entry?;
            let may_be_folder = matches!(entry.file_type(), fs::FileType::Directory | fs::FileType::Unknown);
            Ok((OsStr::from_bytes(entry.file_name().to_bytes()).to_owned(), may_be_folder))
        });
        Ok(entries.filter(|entry| !matches!(entry, Ok((name, _)) if name == "." || name == "..")))
    }

    /// Fails if this user may not add and remove entries here.
    pub(crate) fn check_writable(&self) -> Result<()> {
        match fs::accessat(self, ".", Access::WRITE_OK | Access::EXEC_OK, AtFlags::empty()) {
            Err(errno @ (Errno::ACCESS | Errno::ROFS | Errno::PERM)) => Err(errno),
            _ => Ok(()),
        }
    }

    pub(crate) fn make_dir(&self, name: &OsStr, mode: Option<u32>) -> Result<()> {
        fs::mkdirat(self, name, Mode::from_bits_truncate(mode.unwrap_or(0o777) as _))
    }

    pub(crate) fn make_private_dir(&self, name: &OsStr) -> Result<()> {
        fs::mkdirat(self, name, Mode::RWXU)
    }

    /// Removes an entry of the kind that `stat` has. A folder goes only if it is empty.
    pub(crate) fn remove(&self, name: &OsStr, stat: &Snapshot) -> Result<()> {
        fs::unlinkat(self, name, if stat.is_dir() { AtFlags::REMOVEDIR } else { AtFlags::empty() })
    }

    pub(crate) fn set_modified(&self, nanoseconds: i64) -> Result<()> {
        let unchanged = fs::Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT };
        fs::futimens(
            self.readable()?,
            &fs::Timestamps { last_access: unchanged, last_modification: timespec(nanoseconds) },
        )
    }

    pub(crate) fn set_mode(&self, mode: u32) -> Result<()> {
        fs::fchmod(self.readable()?, Mode::from_bits_truncate(mode as _))
    }

    /// Makes changes to the folder's entries outlast a power cut, where the file system can.
    pub(crate) fn flush(&self) -> Result<()> {
        self.flush_by(flush_folder)
    }

    /// The same, once any folder on this drive has been flushed after it. On macOS this is much quicker.
    pub(crate) fn flush_to_drive(&self) -> Result<()> {
        self.flush_by(flush)
    }

    fn flush_by(&self, flush: fn(OwnedFd) -> Result<()>) -> Result<()> {
        match self.readable().and_then(flush) {
            Err(Errno::ACCESS) => Ok(()),
            other => other,
        }
    }

    pub(super) fn readable(&self) -> Result<OwnedFd> {
        fs::openat(self, ".", FOLDER | OFlags::RDONLY, Mode::empty())
    }
}

fn descend(start: BorrowedFd<'_>, path: &Path) -> Result<Dir> {
    #[cfg(target_os = "linux")]
    match fs::openat2(start, path, FOLDER | SEARCH, Mode::empty(), fs::ResolveFlags::NO_SYMLINKS) {
        // Old kernels lack the call, sandboxes disguise that as EPERM, and it stops at PATH_MAX.
        Err(Errno::NOSYS | Errno::PERM | Errno::NAMETOOLONG) => {}
        other => return other.map(Dir),
    }
    let mut reached: Option<OwnedFd> = None;
    for name in path {
        let from = reached.as_ref().map_or(start, AsFd::as_fd);
        reached = Some(match fs::openat(from, name, FOLDER | SEARCH, Mode::empty()) {
            #[cfg(target_os = "macos")]
            Err(Errno::ACCESS) => fs::openat(from, name, FOLDER | SEARCH_ONLY, Mode::empty())?,
            opened => opened?,
        });
    }
    reached.map(Dir).ok_or(Errno::NOENT)
}
