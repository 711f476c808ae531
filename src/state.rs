//! fsgate's own folder: private files, locks, and the space held back for a full disk.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{
    error::{Error, OrCannot, Result},
    sys::{Stat, files},
};

const RESERVE_BYTES: usize = 256 << 10;
const RESERVE_SLICE: u64 = 32 << 10;
/// A file of this size pays for the log's lines about its delete.
pub(crate) const WORTH_FREEING: u64 = 16 << 10;

/// How much of the reserve a write may use. The last of it is saved for a delete or a purge that frees the disk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    Large,
    Small,
    /// Asks about a call that frees space, or tells how a call ended.
    MayFreeSpace,
    FreesSpace,
}

impl Priority {
    pub(crate) fn of_size(bytes: u64) -> Self {
        if bytes > 4 << 10 { Self::Large } else { Self::Small }
    }

    /// How much of the reserve must stay.
    fn floor(self) -> u64 {
        match self {
            Self::Large => 3 * RESERVE_SLICE,
            Self::Small => 2 * RESERVE_SLICE,
            Self::MayFreeSpace => RESERVE_SLICE,
            Self::FreesSpace => 0,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    dir: PathBuf,
}

impl State {
    pub(crate) fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub(crate) fn make_dir(&self, path: &Path) -> io::Result<()> {
        self.with_reserve(Priority::Small, || files::make_private_dirs(path))
    }

    /// Opens a private file for reading and writing, and makes it and its folder if need be.
    pub(crate) fn open(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        let options = options.read(true).write(true).create(true);
        // An empty file takes next to no room, and any call may need the log and the lock.
        let mut open = || self.with_reserve(Priority::FreesSpace, || files::open_private(path, options));
        match open() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.make_dir(crate::path::parent(path))?;
                open()
            }
            opened => opened,
        }
    }

    /// The priority of writes that lead to deleting `path` for good, if that gives back more than they take.
    pub(crate) fn priority_of_deleting(&self, path: &Path) -> Option<Priority> {
        let freed = files::space_freed_by_deleting(path).filter(|&bytes| bytes >= WORTH_FREEING);
        let device = |path| Stat::of_path(path).ok().map(|stat| stat.device);
        // Subvolumes and overlays share space across device numbers.
        freed.map(|_| if device(path) == device(&self.dir) { Priority::FreesSpace } else { Priority::MayFreeSpace })
    }

    /// Writes a file that no reader sees half written. Writers must hold a common lock.
    pub(crate) fn write(&self, path: &Path, content: &[u8], priority: Option<Priority>) -> Result<()> {
        let draft = path.with_extension("draft");
        let write = || {
            let mut file = self.open(&draft, OpenOptions::new().truncate(true))?;
            let written = file.write_all(content).and_then(|()| fs::rename(&draft, path));
            written.inspect_err(|_| drop(fs::remove_file(&draft)))
        };
        let priority = priority.unwrap_or(Priority::of_size(content.len() as u64));
        self.with_reserve(priority, write).map_err(|cause| write_failure("write", path, cause))
    }

    /// Waits for the exclusive lock on one of the state's files. It is held until the file is dropped.
    pub(crate) fn lock(&self, name: &str) -> Result<File> {
        let file = self.lock_file(name)?;
        file.lock().map(|()| file).or_cannot("lock", &self.path(name))
    }

    /// Like [`State::lock`], but `None` if someone holds it.
    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let file = self.lock_file(name)?;
        Ok(try_lock(&file).or_cannot("lock", &self.path(name))?.then_some(file))
    }

    pub(crate) fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.path(name);
        self.open(&path, &mut OpenOptions::new()).map_err(|cause| write_failure("open", &path, cause))
    }

    /// Repeats `write` while the disk is full and the reserve has space left to give. If that does not help, the
    /// reserve takes its space back, so a `write` that fails must leave no bytes behind.
    pub(crate) fn with_reserve<T>(
        &self,
        priority: Priority,
        mut write: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        let mut has_released = false;
        loop {
            match write() {
                Err(error) if is_full(&error) => {
                    if !self.release_reserve(priority.floor()).unwrap_or(false) {
                        self.refill_reserve();
                        return Err(error);
                    }
                    has_released = true;
                }
                other => {
                    // Otherwise writes of a lower priority would use up the rest of the slice.
                    if has_released && priority > Priority::Small {
                        self.refill_reserve();
                    }
                    return other;
                }
            }
        }
    }

    /// Frees one slice at a time, since whatever filled the disk would take any space that is left over.
    fn release_reserve(&self, floor: u64) -> io::Result<bool> {
        let reserve = OpenOptions::new().write(true).open(self.path("reserve"))?;
        let spare = reserve.metadata()?.len().saturating_sub(floor);
        if spare > 0 {
            reserve.set_len(floor + spare.saturating_sub(RESERVE_SLICE))?;
        }
        Ok(spare > 0)
    }

    /// A failure is ignored: it means that the disk is full, and the next refill tries again.
    pub(crate) fn refill_reserve(&self) {
        let path = self.path("reserve");
        let held = fs::metadata(&path).map_or(0, |reserve| reserve.len() as usize);
        if held < RESERVE_BYTES {
            // Random bytes, since zeros take no space where the file system compresses.
            let mut filling = vec![0; RESERVE_BYTES - held];
            fastrand::fill(&mut filling);
            let open = |()| files::open_private(&path, OpenOptions::new().append(true).create(true));
            let reserve = files::make_private_dirs(&self.dir).and_then(open);
            let _ = reserve.and_then(|mut reserve| reserve.write_all(&filling));
        }
    }
}

/// A failed write in the state folder, with the way out if the disk is full.
pub(crate) fn write_failure(verb: &str, path: &Path, cause: io::Error) -> Error {
    if !is_full(&cause) {
        return Error::fs(verb, path, cause);
    }
    Error::fs(verb, path, cause).hint(
        "The disk that holds fsgate's state is full. If deleted data is kept, ask the user to run `fsgate purge`. \
         If not, delete one large file on that disk, in a call of its own.",
    )
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Takes the exclusive lock on a file if nobody holds it.
pub(crate) fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// The names in one of the state's folders, sorted. A folder that was never needed has none.
pub(crate) fn names_in(dir: &Path) -> Result<Vec<String>> {
    let Some(entries) = if_present(fs::read_dir(dir)).or_cannot("read", dir)? else { return Ok(Vec::new()) };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>().or_cannot("read", dir)?;
    names.sort_unstable();
    Ok(names)
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
