//! Finds, in the supervisor's own view of the file system, what another process has named or opened.
//!
//! A sandbox has mounts of its own, so its paths may mean nothing here, and no link can be made from its descriptors.

use std::{
    ffi::{OsStr, OsString},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::ffi::OsStringExt,
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::{
    fs::{self, AtFlags, FsWord, Mode, OFlags, StatVfsMountFlags},
    path::DecInt,
};

use super::{
    Folder, NoAttempt, Process, Target,
    decode::Early,
    walk::{End, Follow, Walk, handle},
};
use crate::sys::{Dir, Errno, Kind, MountWatcher, Mounts, Result, Stat};

/// How many folders stay open, for programs that work in several at once.
const FOLDERS_KEPT: usize = 16;

/// File systems whose entries are the kernel's controls and not files: proc, sysfs, cgroup and cgroup2, devpts, mqueue,
/// debugfs, tracefs, securityfs, selinuxfs, configfs, bpf, and the one of huge pages.
const CONTROLS: [u32; 13] = [
    0x9fa0,
    0x6265_6572,
    0x0027_e0eb,
    0x6367_7270,
    0x1cd1,
    0x1980_0202,
    0x6462_6720,
    0x7472_6163,
    0x7363_6673,
    0xf97c_ff8c,
    0x6265_6570,
    0xcafe_4a11,
    0x9584_58f6,
];
/// What sandboxes mount for themselves, and which goes when they do: tmpfs, ramfs and overlays.
const SCRATCH: [u32; 3] = [0x0102_1994, 0x8584_58f6, 0x794c_7630];

const UNSEEN: &str = "the file is on a mount that cannot be reached from outside its process";

pub(super) enum Located {
    Named(Target),
    /// An open file that has lost the name by which it was opened.
    Deleted(Stat),
    /// No file that outlasts the process could be lost there.
    Unguarded,
}

pub(super) struct Locator {
    /// `/proc/self/fd`, whose links tell the paths of the supervisor's descriptors.
    descriptors: OwnedFd,
    mounts: MountWatcher,
    /// The latest last.
    folders: Vec<KnownFolder>,
}

struct KnownFolder {
    /// As the process reaches it.
    seen: (Stat, PathBuf),
    /// `None` if it is unguarded.
    own: Option<Arc<Folder>>,
}

impl Locator {
    pub(super) fn new() -> Result<Self> {
        let descriptors = fs::open("/proc/self/fd", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self { descriptors, mounts: MountWatcher::default(), folders: Vec::new() })
    }

    pub(super) fn close_folders(&mut self) {
        self.folders.clear();
    }

    pub(super) fn locate(&mut self, walk: &Walk<'_>, path: &Path, follow: Follow) -> Early<Located> {
        match walk.to_end(path, follow)? {
            End::Name(folder, name, stat) => self.named(walk.process, &folder, &name, stat),
            End::Open(file) => self.open_file(walk.process, &file),
        }
    }

    /// Like [`Locator::locate`], for a call that changes the file and not its name.
    pub(super) fn locate_file(&mut self, walk: &Walk<'_>, path: &Path, follow: Follow) -> Early<Located> {
        match walk.to_end(path, follow)? {
            End::Name(_, _, Some(stat)) if stat.is_dir() => Err(NoAttempt::Fails(Errno::ISDIR)),
            End::Name(_, _, Some(stat)) if !matches!(stat.kind, Kind::File | Kind::Symlink) => Ok(Located::Unguarded),
            // A single file can be mounted, and then belongs to quite another folder.
            End::Name(folder, name, Some(stat))
                if stat.is_mounted_on(&Stat::of(&folder).map_err(NoAttempt::Fails)?) =>
            {
                self.open_file(walk.process, &handle(&folder, &name)?)
            }
            End::Name(folder, name, stat) => self.named(walk.process, &folder, &name, stat),
            End::Open(file) => self.open_file(walk.process, &file),
        }
    }

    pub(super) fn open_file(&mut self, process: &Process, file: &OwnedFd) -> Early<Located> {
        let stat = Stat::of(file).map_err(NoAttempt::Fails)?;
        let has_name = fs::fstat(file).is_ok_and(|file| file.st_nlink > 0);
        if stat.kind != Kind::File || !has_name || is_one_of(&CONTROLS, file) {
            return Ok(Located::Unguarded);
        }
        let seen = self.path_of(file)?;
        let found = self.candidates(process, &seen, &stat).find_map(|path| {
            let folder = Arc::new(open_folder(path.parent()?)?);
            let target = Target { folder, path, stat: None };
            let own = target.entry().stat().ok()??;
            (own.identity() == stat.identity()).then_some(Target { stat: Some(own), ..target })
        });
        match found {
            Some(target) => Ok(Located::Named(target)),
            None if seen.as_os_str().as_encoded_bytes().ends_with(b" (deleted)") => Ok(Located::Deleted(stat)),
            None => self.unseen(file, &stat).map(|()| Located::Unguarded),
        }
    }

    fn named(&mut self, process: &Process, folder: &OwnedFd, name: &OsStr, stat: Option<Stat>) -> Early<Located> {
        let Some(folder) = self.folder(process, folder)? else { return Ok(Located::Unguarded) };
        Ok(Located::Named(Target { path: folder.path.join(name), folder, stat }))
    }

    /// The path is read for every call, since anyone may have moved the folder.
    fn folder(&mut self, process: &Process, folder: &OwnedFd) -> Early<Option<Arc<Folder>>> {
        let stat = Stat::of(folder).map_err(NoAttempt::Fails)?;
        let path = if stat.is_dir() { self.path_of(folder) } else { Err(NoAttempt::Fails(Errno::NOTDIR)) }?;
        let is_known = |KnownFolder { seen: (known, known_path), own }: &KnownFolder| {
            // The path that a sandbox gives a folder stays the same when the folder is moved outside it.
            let has_same_path = |own: &Arc<Folder>| {
                own.path.as_os_str() == path.as_os_str()
                    || Dir::open(&own.path)
                        .and_then(|dir| dir.own_stat())
                        .is_ok_and(|now| now.identity() == stat.identity())
            };
            let is_same = known.is_same_file(&stat) && known.shares_volume(&stat);
            is_same && known_path.as_os_str() == path.as_os_str() && own.as_ref().is_none_or(has_same_path)
        };
        if let Some(known) = self.folders.iter().rfind(|known| is_known(known)) {
            return Ok(known.own.clone());
        }
        let own = self.find_folder(process, folder, &path, &stat)?;
        self.folders.drain(..self.folders.len().saturating_sub(FOLDERS_KEPT - 1));
        self.folders.push(KnownFolder { seen: (stat, path), own: own.clone() });
        Ok(own)
    }

    fn find_folder(&self, process: &Process, folder: &OwnedFd, seen: &Path, stat: &Stat) -> Early<Option<Arc<Folder>>> {
        if is_one_of(&CONTROLS, folder) {
            return Ok(None);
        }
        let mut candidates = self.candidates(process, seen, stat).filter_map(|path| open_folder(&path));
        match candidates.find(|own| own.stat.identity() == stat.identity()) {
            Some(own) => {
                let is_read_only =
                    fs::fstatvfs(folder).is_ok_and(|volume| volume.f_flag.contains(StatVfsMountFlags::RDONLY));
                Ok(Some(Arc::new(Folder { is_read_only, ..own })))
            }
            None if fs::fstat(folder).is_ok_and(|folder| folder.st_nlink == 0) => Err(NoAttempt::Fails(Errno::NOENT)),
            None => self.unseen(folder, stat).map(|()| None),
        }
    }

    /// The paths that the entry may have here: first the one that the process knows it by.
    fn candidates(&self, process: &Process, seen: &Path, stat: &Stat) -> impl Iterator<Item = PathBuf> {
        let through_mounts = std::iter::once_with(move || {
            let theirs = Mounts::of_process(process.id()).ok()?;
            Some(self.mounts.current().ok()?.paths_to(&theirs, stat.mount_id()?, seen))
        });
        // For a file that is mounted by itself, that path only tells where it was mounted.
        let is_mount =
            !stat.is_dir() && Stat::of_path(seen.parent().unwrap_or(seen)).is_ok_and(|up| stat.is_mounted_on(&up));
        let (first, last) = if is_mount { (None, Some(seen.to_owned())) } else { (Some(seen.to_owned()), None) };
        first.into_iter().chain(through_mounts.flatten().flatten()).chain(last)
    }

    /// Fails unless the entry is on a sandbox's own scratch space.
    fn unseen(&self, entry: &OwnedFd, stat: &Stat) -> Early<()> {
        let is_mounted_here = self.mounts.current().map_or(true, |own| own.has_device(stat.device));
        if is_one_of(&SCRATCH, entry) && !is_mounted_here { Ok(()) } else { Err(NoAttempt::Unknown(UNSEEN)) }
    }

    fn path_of(&self, entry: &OwnedFd) -> Early<PathBuf> {
        let link = |entry: &OwnedFd| fs::readlinkat(&self.descriptors, DecInt::new(entry.as_raw_fd()), Vec::new());
        // The kernel tells no path of over 4,096 bytes, so the last names of a longer one are looked up in their folders.
        let (mut names, mut above) = (Vec::new(), None);
        loop {
            let current = above.as_ref().unwrap_or(entry);
            if let Ok(start) = link(current) {
                let mut path = PathBuf::from(OsString::from_vec(start.into_bytes()));
                path.extend(names.iter().rev());
                return Ok(path);
            }
            let (name, parent) = name_in_parent(current).ok_or(NoAttempt::Unknown("its path cannot be found"))?;
            names.push(name);
            above = Some(parent);
        }
    }
}

fn name_in_parent(folder: &OwnedFd) -> Option<(OsString, OwnedFd)> {
    let identity = Stat::of(folder).ok()?.identity();
    let parent = fs::openat(folder, "..", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let entries = fs::Dir::read_from(&parent).ok()?.map_while(Result::ok);
    let mut names = entries.map(|entry| OsString::from_vec(entry.file_name().to_bytes().into()));
    let is_it = |name: &OsString| {
        Stat::at(parent.as_fd(), name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|it| it.identity() == identity)
    };
    Some((names.find(|name| name != "." && name != ".." && is_it(name))?, parent))
}

fn open_folder(path: &Path) -> Option<Folder> {
    let dir = Dir::open(path).ok().filter(|_| path.is_absolute())?;
    Some(Folder { stat: dir.own_stat().ok()?, dir: Arc::new(dir), path: path.into(), is_read_only: false })
}

fn is_one_of(kinds: &[u32], entry: &OwnedFd) -> bool {
    fs::fstatfs(entry).is_ok_and(|volume| kinds.iter().any(|&kind| kind as FsWord == volume.f_type))
}
