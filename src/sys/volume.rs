//! What depends on the kind of file system. Only Linux is asked; elsewhere nothing is special.

use std::{
    fs::File,
    os::fd::{AsFd, OwnedFd},
};

#[cfg(target_os = "linux")]
use rustix::fs::{self, AtFlags, StatxFlags};

use super::{Dir, Result};

const EXT4: u32 = 0xef53;
const XFS: u32 = 0x5846_5342;
const OVERLAY: u32 = 0x794c_7630;
const BTRFS: u32 = 0x9123_683e;
const TMPFS: u32 = 0x0102_1994;

fn is_on(file: impl AsFd, kinds: &[u32]) -> bool {
    cfg!(target_os = "linux") && rustix::fs::fstatfs(file).is_ok_and(|volume| kinds.contains(&(volume.f_type as _)))
}

/// A file system's size, and how much of it this user can still fill, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Space {
    pub(crate) total: u64,
    pub(crate) available: u64,
}

impl Dir {
    pub(crate) fn space(&self) -> Result<Space> {
        let volume = rustix::fs::fstatvfs(self)?;
        let has_inodes = volume.f_files == 0 || volume.f_favail > 2;
        let bytes = |blocks: u64| blocks.saturating_mul(volume.f_frsize);
        Ok(Space { total: bytes(volume.f_blocks), available: if has_inodes { bytes(volume.f_bavail) } else { 0 } })
    }

    /// An overlay copies a file of its lower layer to rename it, and the copy of a hard link gets a new inode number.
    pub(crate) fn is_on_overlay(&self) -> bool {
        is_on(self, &[OVERLAY])
    }

    /// Whether the volume is known to store the birth time of its top folder. FAT has nowhere to, so it is made up.
    pub(crate) fn has_lasting_birth_time(&self) -> bool {
        is_on(self, &[EXT4, XFS, BTRFS, TMPFS])
    }
}

/// Flushes a whole file system in one call, which for many small files is far quicker than a flush each.
/// It reports the write errors since it was opened.
pub(crate) struct VolumeFlush(#[cfg_attr(not(target_os = "linux"), expect(dead_code))] OwnedFd);

#[cfg(target_os = "linux")]
impl VolumeFlush {
    /// `None` where `syncfs` is not known to be as good as `fsync`. On FUSE, for one, it does next to nothing.
    pub(crate) fn open(dir: &Dir) -> Option<Self> {
        let file = dir.readable().ok()?;
        // It has reported errors since Linux 5.8, which also brought mount ids.
        let known = fs::statx(&file, "", AtFlags::EMPTY_PATH, StatxFlags::MNT_ID).ok()?.stx_mask;
        let is_reliable = known & StatxFlags::MNT_ID.bits() != 0;
        (is_reliable && is_on(&file, &[EXT4, XFS])).then_some(Self(file))
    }

    pub(crate) fn run(&self) -> Result<()> {
        fs::syncfs(&self.0)
    }
}

#[cfg(not(target_os = "linux"))]
impl VolumeFlush {
    pub(crate) fn open(_: &Dir) -> Option<Self> {
        None
    }

    pub(crate) fn run(&self) -> Result<()> {
        Err(super::Errno::NOSYS)
    }
}

/// This speeds ext4 up. Elsewhere it could defeat compression and block sharing. A failure shows in the writes.
pub(super) fn reserve_space(file: &File, length: u64) {
    #[cfg(target_os = "linux")]
    if is_on(file, &[EXT4]) {
        let _ = fs::fallocate(file, fs::FallocateFlags::KEEP_SIZE, 0, length);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, length);
}
