//! Follows a path as another process would, from that process's root, working folder and descriptors.

use std::{
    ffi::{OsStr, OsString},
    os::{
        fd::{AsFd, OwnedFd},
        unix::ffi::OsStringExt,
    },
    path::{Path, PathBuf},
};

use rustix::fs::{self, AtFlags, Mode, OFlags, ResolveFlags};

use super::{NoAttempt, Process, decode::Early};
use crate::sys::{
    Errno, Kind, Stat,
    paths::{MAX_LINKS, names_of},
};

const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// Whether a link at the end of a path is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Follow {
    No,
    Yes,
}

pub(super) struct Walk<'a> {
    pub(super) process: &'a Process,
    /// The process's descriptor at which a relative path starts.
    pub(super) start: i32,
    /// Whether that descriptor stands in for `/`, as `openat2` can have it.
    pub(super) is_in_root: bool,
}

/// Where a path leads.
pub(super) enum End {
    /// A name in a folder, and what has that name.
    Name(OwnedFd, OsString, Option<Stat>),
    /// A file that a link in `/proc` stands for.
    Open(OwnedFd),
}

impl<'a> Walk<'a> {
    pub(super) fn new(process: &'a Process, start: i32) -> Self {
        Self { process, start, is_in_root: false }
    }

    pub(super) fn to_end(&self, path: &Path, follow: Follow) -> Early<End> {
        let (mut path, mut base, mut links) = (path.to_owned(), None, 0);
        loop {
            let mut names = names_of(&path);
            // The kernel neither deletes nor writes to a folder that is named so.
            let name = names.next_back().filter(|name| *name != "." && *name != "..").ok_or(NoAttempt::Harmless)?;
            let folder = self.to_folder(self.start_of(&path, base)?, &names.collect::<Vec<_>>(), &mut links)?;
            let stat = match Stat::at(folder.as_fd(), name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => None,
                found => Some(found.map_err(NoAttempt::Fails)?),
            };
            if follow == Follow::No || stat.is_none_or(|stat| stat.kind != Kind::Symlink) {
                return Ok(End::Name(folder, name.to_owned(), stat));
            }
            match self.follow(&folder, name, &mut links)? {
                Link::Jump(file) => return Ok(End::Open(file)),
                Link::Path(target) => (path, base) = (target, Some(folder)),
            }
        }
    }

    /// `base` is the folder that holds the link whose target `path` is.
    fn start_of(&self, path: &Path, base: Option<OwnedFd>) -> Early<OwnedFd> {
        if path.is_absolute() { self.root() } else { base.map_or_else(|| self.process.descriptor(self.start), Ok) }
    }

    fn root(&self) -> Early<OwnedFd> {
        if self.is_in_root { self.process.descriptor(self.start) } else { self.process.root() }
    }

    fn to_folder(&self, mut folder: OwnedFd, names: &[&OsStr], links: &mut usize) -> Early<OwnedFd> {
        if names.iter().all(|name| *name == ".") {
            return Ok(folder);
        }
        // Without links and `..`, a path means the same to every process.
        if names.iter().all(|name| *name != "..") {
            let (path, flags) = (names.iter().collect::<PathBuf>(), HANDLE | OFlags::DIRECTORY);
            match fs::openat2(&folder, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
                Err(Errno::LOOP | Errno::NOSYS | Errno::PERM) => {}
                reached => return reached.map_err(NoAttempt::Fails),
            }
        }
        for name in names {
            folder = self.enter(folder, name, links)?;
        }
        Ok(folder)
    }

    fn enter(&self, folder: OwnedFd, name: &OsStr, links: &mut usize) -> Early<OwnedFd> {
        let stat = |file: &OwnedFd| Stat::of(file).map_err(NoAttempt::Fails);
        if name == ".." {
            let (here, root) = (stat(&folder)?, stat(&self.root()?)?);
            if here.identity() == root.identity() && here.shares_mount(&root) {
                return Ok(folder);
            }
        }
        let entry = handle(&folder, name)?;
        if stat(&entry)?.kind != Kind::Symlink {
            return Ok(entry);
        }
        match self.follow(&folder, name, links)? {
            Link::Jump(target) => Ok(target),
            Link::Path(target) => {
                self.to_folder(self.start_of(&target, Some(folder))?, &names_of(&target).collect::<Vec<_>>(), links)
            }
        }
    }

    fn follow(&self, folder: &OwnedFd, name: &OsStr, links: &mut usize) -> Early<Link> {
        *links += 1;
        if *links > MAX_LINKS {
            return Err(NoAttempt::Fails(Errno::LOOP));
        }
        if !fs::fstatfs(folder).is_ok_and(|volume| volume.f_type == fs::PROC_SUPER_MAGIC) {
            let target = fs::readlinkat(folder, name, Vec::new()).map_err(NoAttempt::Fails)?;
            return Ok(Link::Path(OsString::from_vec(target.into_bytes()).into()));
        }
        // Read by the supervisor, these two would lead to the supervisor.
        if name == "self" || name == "thread-self" {
            return self.process.folder_in_proc().map(Link::Jump);
        }
        // The other links in `/proc` lead to an open file, whatever their text says.
        fs::openat(folder, name, HANDLE, Mode::empty()).map(Link::Jump).map_err(NoAttempt::Fails)
    }
}

enum Link {
    Path(PathBuf),
    Jump(OwnedFd),
}

/// What a name stands for, without opening it for any use.
pub(super) fn handle(folder: &OwnedFd, name: &OsStr) -> Early<OwnedFd> {
    fs::openat(folder, name, HANDLE | OFlags::NOFOLLOW, Mode::empty()).map_err(NoAttempt::Fails)
}
