//! All that depends on the platform. Users' files are reached only through an open folder and one name.

pub(crate) mod copy;
mod dir;
mod dirs;
pub(crate) mod files;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) mod job;
#[cfg(feature = "cli")]
pub(crate) mod keyboard;
mod mounts;
pub(crate) mod os;
pub(crate) mod paths;
mod process;
mod rename;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod seccomp;
#[cfg(any(feature = "cli", feature = "mcp", feature = "web"))]
pub(crate) mod signals;
mod snapshot;
mod stat;
mod streams;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) mod trap;
mod volume;

use std::{
    os::fd::AsFd,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

pub(crate) use dir::Dir;
pub(crate) use dirs::{Dirs, Recent};
pub(crate) use mounts::{MountWatcher, Mounts};
pub(crate) use paths::below;
pub(crate) use process::{ProcessGroup, memory_in_use, start_detached, user_id};
use rayon::prelude::*;
pub(crate) use rename::DirEntry;
use rustix::io::Errno;
pub(crate) use rustix::io::Result;
pub use snapshot::Kind;
pub(crate) use snapshot::{Fingerprint, Snapshot, file_time};
pub(crate) use stat::{Identity, Stat};
pub(crate) use streams::Blocking;
pub(crate) use volume::{Space, VolumeFlush};

/// No lock here guards anything that a panic could leave half changed, so poisoning is ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The file system lacks the primitive, as FUSE, FAT, NFS and CIFS often do.
fn is_unsupported(errno: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&errno)
}

/// Hands a file's data to the drive, where the file system can.
pub(crate) fn flush(file: impl AsFd) -> Result<()> {
    rustix::fs::fsync(file).or_else(|errno| if is_unsupported(errno) { Ok(()) } else { Err(errno) })
}

/// Makes a folder's entries, and all that was flushed to its drive before, outlast a power cut.
pub(crate) fn flush_folder(folder: impl AsFd) -> Result<()> {
    // There `fsync` leaves the drive's own cache alone. Network and FUSE volumes refuse the full flush.
    #[cfg(target_os = "macos")]
    if rustix::fs::fcntl_fullfsync(&folder).is_ok() {
        return Ok(());
    }
    flush(folder)
}

/// Does `work` for each item, with several system calls in flight, and stops at the first error.
pub(crate) fn in_parallel<T: Sync, R: Send, E: Send>(
    items: &[T],
    work: impl Fn(&T) -> std::result::Result<R, E> + Send + Sync,
) -> std::result::Result<Vec<R>, E> {
    match pool_if(items.len() >= 4) {
        Some(pool) => pool.install(|| items.par_iter().map(work).collect()),
        None => items.iter().map(work).collect(),
    }
}

/// Does `work` for the parts of a list, in order. A long list has a part for each core, up to four, since each part may
/// have to read a repository for itself.
pub(crate) fn in_parts<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> R + Send + Sync) -> Vec<R> {
    match pool_if(items.len() >= LONG_LIST) {
        Some(pool) => pool.install(|| items.par_chunks(items.len().div_ceil(cores().min(4))).map(work).collect()),
        None => vec![work(items)],
    }
}

/// From this many items on, a list is worth the threads of [`in_parts`].
pub(crate) const LONG_LIST: usize = 8_192;

fn pool_if(is_needed: bool) -> Option<&'static rayon::ThreadPool> {
    // More threads than cores, since they wait on the disk; few enough for 256 open files.
    static POOL: LazyLock<Option<rayon::ThreadPool>> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads((2 * cores()).min(16)).build().ok());
    is_needed.then(|| POOL.as_ref()).flatten()
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
