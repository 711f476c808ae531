//! What depends on the kind of file system. Only Linux is asked; elsewhere nothing is special.

use std::{fs::File, os::fd::OwnedFd};

#[cfg(target_os = "linux")]
use rustix::fs::{self, AtFlags, FsWord, StatxFlags};

use super::{Dir, Result};

#[cfg(target_os = "linux")]
const EXT4: FsWord = 0xef53;
#[cfg(target_os = "linux")]
const XFS: FsWord = 0x5846_5342;
#[cfg(target_os = "linux")]
const OVERLAY: FsWord = 0x794c_7630;
#[cfg(target_os = "linux")]
const BTRFS: FsWord = 0x9123_683e_u32 as FsWord;
#[cfg(target_os = "linux")]
const TMPFS: FsWord = 0x0102_1994;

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
        #[cfg(target_os = "linux")]
        return fs::fstatfs(self).is_ok_and(|volume| volume.f_type == OVERLAY);
        #[cfg(not(target_os = "linux"))]
        false
    }

    /// Whether the volume is known to store the birth time of its top folder. FAT has nowhere to, so it is made up.
    pub(crate) fn has_lasting_birth_time(&self) -> bool {
        #[cfg(target_os = "linux")]
        return fs::fstatfs(self).is_ok_and(|volume| [EXT4, XFS, BTRFS, TMPFS].contains(&volume.f_type));
        #[cfg(not(target_os = "linux"))]
        false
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
        (is_reliable && [EXT4, XFS].contains(&fs::fstatfs(&file).ok()?.f_type)).then_some(Self(file))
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
    if fs::fstatfs(file).is_ok_and(|volume| volume.f_type == EXT4) {
        let _ = fs::fallocate(file, fs::FallocateFlags::KEEP_SIZE, 0, length);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, length);
}
