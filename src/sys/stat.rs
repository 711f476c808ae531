//! What the file system says of one entry, and ways to recognise the entry later.

use std::{ffi::OsStr, fmt, os::fd::BorrowedFd, time::Duration};

use jiff::Timestamp;
use rustix::fs::{self, AtFlags, FileType};
use serde::{Deserialize, Serialize};

use super::Result;
use crate::time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    File,
    Directory,
    Symlink,
    Fifo,
    Socket,
    Device,
}

impl Kind {
    fn of(mode: fs::RawMode) -> Self {
        match FileType::from_raw_mode(mode) {
            FileType::RegularFile => Self::File,
            FileType::Directory => Self::Directory,
            FileType::Symlink => Self::Symlink,
            FileType::Fifo => Self::Fifo,
            FileType::Socket => Self::Socket,
            _ => Self::Device,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Fifo { f.write_str("FIFO") } else { self.serialize(f) }
    }
}

/// Device and inode number.
pub(crate) type Identity = (u64, u64);

/// Inode number, birth time and modification time.
pub(crate) type Fingerprint = (u64, i64, i64);

/// Times are nanoseconds since 1970. Only what outlasts a rename and a reboot is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stat {
    pub(crate) kind: Kind,
    pub(crate) inode: u64,
    /// Tells a file from an earlier one with the same inode number; 0 if unknown.
    pub(crate) born: i64,
    pub(crate) size: u64,
    pub(crate) modified: i64,
    #[serde(skip)]
    pub(crate) changed: i64,
    #[serde(skip)]
    pub(crate) device: u64,
    /// Differs between mounts, bind mounts of one device included; 0 if unknown.
    #[serde(skip)]
    mount: u64,
    #[serde(skip)]
    pub(crate) mode: u32,
    #[serde(skip)]
    pub(crate) owner: u32,
    #[serde(skip)]
    pub(crate) has_other_names: bool,
    /// Immutable or append-only.
    #[serde(skip)]
    pub(crate) locked: bool,
}

const SECOND: i64 = 1_000_000_000;

impl Stat {
    pub(crate) fn of(file: BorrowedFd<'_>) -> Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(answer) = Self::extended(file, "".as_ref(), AtFlags::EMPTY_PATH) {
            return answer;
        }
        fs::fstat(file).map(Self::basic)
    }

    /// Like [`Stat::of`], past the attribute cache of FUSE and network file systems.
    pub(crate) fn fresh(file: BorrowedFd<'_>) -> Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(answer) = Self::extended(file, "".as_ref(), AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC) {
            return answer;
        }
        Self::of(file)
    }

    /// Follows links.
    pub(crate) fn of_path(path: &std::path::Path) -> Result<Self> {
        Self::at(fs::CWD, path.as_os_str(), AtFlags::empty())
    }

    pub(super) fn at(dir: BorrowedFd<'_>, name: &OsStr, flags: AtFlags) -> Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(answer) = Self::extended(dir, name, flags) {
            return answer;
        }
        fs::statat(dir, name, flags).map(Self::basic)
    }

    /// `None` where the kernel or a sandbox lacks `statx`.
    #[cfg(target_os = "linux")]
    fn extended(dir: BorrowedFd<'_>, name: &OsStr, flags: AtFlags) -> Option<Result<Self>> {
        use fs::{StatxAttributes, StatxFlags};

        let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME | StatxFlags::MNT_ID;
        let stat = match fs::statx(dir, name, flags, wanted) {
            Err(super::Errno::NOSYS) => return None,
            Err(errno) => return Some(Err(errno)),
            Ok(stat) => stat,
        };
        let has = |field: StatxFlags| stat.stx_mask & field.bits() != 0;
        let time = |at: fs::StatxTimestamp| nanoseconds(at.tv_sec, at.tv_nsec.into());
        let kind = Kind::of(stat.stx_mode.into());
        let device = fs::makedev(stat.stx_dev_major, stat.stx_dev_minor);
        Some(Ok(Self {
            kind,
            inode: stat.stx_ino,
            born: if has(StatxFlags::BTIME) { time(stat.stx_btime) } else { 0 },
            size: stat.stx_size,
            modified: time(stat.stx_mtime),
            changed: time(stat.stx_ctime),
            device,
            mount: if has(StatxFlags::MNT_ID) { stat.stx_mnt_id + 1 } else { mount_by_device(kind, device) },
            mode: u32::from(stat.stx_mode) & 0o7777,
            owner: stat.stx_uid,
            has_other_names: kind != Kind::Directory && stat.stx_nlink > 1,
            locked: stat.stx_attributes.intersects(StatxAttributes::IMMUTABLE | StatxAttributes::APPEND),
        }))
    }

    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
    fn basic(stat: fs::Stat) -> Self {
        #[cfg(target_os = "macos")]
        let (born, locked) = {
            const IMMUTABLE_OR_APPEND: u32 = 0x0006_0006;
            (nanoseconds(stat.st_birthtime, stat.st_birthtime_nsec), stat.st_flags & IMMUTABLE_OR_APPEND != 0)
        };
        #[cfg(not(target_os = "macos"))]
        let (born, locked) = (0, false);
        let kind = Kind::of(stat.st_mode);
        Self {
            kind,
            inode: stat.st_ino as u64,
            born,
            size: stat.st_size as u64,
            modified: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            device: stat.st_dev as u64,
            mount: mount_by_device(kind, stat.st_dev as u64),
            mode: stat.st_mode as u32 & 0o7777,
            owner: stat.st_uid,
            has_other_names: kind != Kind::Directory && stat.st_nlink > 1,
            locked,
        }
    }

    /// A stand-in for a folder that is yet to be made inside this one.
    pub(crate) fn new_folder(&self) -> Self {
        Self { inode: 0, born: 0, size: 0, modified: 0, changed: 0, mode: 0o700, locked: false, ..*self }
    }

    pub(crate) fn is_new_folder(&self) -> bool {
        self.is_dir() && self.inode == 0
    }

    /// A second change within one tick of the file system's clock would leave the times as they are.
    pub(crate) fn is_settled(&self) -> bool {
        let tick = Duration::from_millis(if self.changed % SECOND == 0 { 2_000 } else { 20 });
        time::since(time::of_file(self.changed)) >= tick
    }

    /// Whether a program seems to be writing the file still: it did so lately, and not only to create it.
    pub(crate) fn is_being_written(&self) -> bool {
        let was_written_again = self.modified.saturating_sub(self.born) > SECOND / 20;
        let age = Timestamp::now().duration_since(time::of_file(self.modified));
        self.kind == Kind::File && was_written_again && age.as_secs().abs() < 10
    }

    pub(crate) fn identity(&self) -> Identity {
        (self.device, self.inode)
    }

    pub(crate) fn is_dir(&self) -> bool {
        self.kind == Kind::Directory
    }

    /// The bytes that would be lost with this entry.
    pub(crate) fn bytes(&self) -> u64 {
        if self.kind == Kind::File { self.size } else { 0 }
    }

    pub(crate) fn is_mounted_on(&self, parent: &Self) -> bool {
        self.mount != 0 && self.mount != parent.mount
    }

    /// One mount can hold several devices, as btrfs does with its subvolumes.
    pub(crate) fn shares_mount(&self, other: &Self) -> bool {
        self.mount == other.mount
    }

    /// Whether a rename from this folder to that one can be expected to work.
    pub(crate) fn shares_volume(&self, other: &Self) -> bool {
        (self.mount, self.device) == (other.mount, other.device)
    }

    /// Whether the sticky bit or a lock flag stops this user from taking `entry` out of this folder.
    pub(crate) fn holds_on_to(&self, entry: &Self) -> bool {
        let sticky = || {
            let user = rustix::process::geteuid();
            !user.is_root() && ![self.owner, entry.owner].contains(&user.as_raw())
        };
        self.locked || entry.locked || (self.mode & 0o1000 != 0 && sticky())
    }

    /// The same inode, whatever was written to it since.
    pub(crate) fn is_same_file(&self, earlier: &Self) -> bool {
        (self.kind, self.inode, self.born) == (earlier.kind, earlier.inode, earlier.born)
    }

    /// Two hard links to one file. FUSE caches the link count by name, so one of them may not know.
    pub(crate) fn is_linked_with(&self, other: &Self) -> bool {
        self.identity() == other.identity() && (self.has_other_names || other.has_other_names)
    }

    /// Untouched but for its inode number. FUSE may make up a new one for each spelling, or at any time.
    pub(crate) fn is_renumbered(&self, earlier: &Self) -> bool {
        self.born == 0 && Self { inode: earlier.inode, ..*self } == *earlier
    }

    /// What no other entry shares, even one that gets this inode number later. A folder may have none.
    pub(crate) fn fingerprint(&self) -> Option<Fingerprint> {
        if self.is_dir() {
            (self.born != 0).then_some((self.inode, self.born, 0))
        } else {
            Some((self.inode, self.born, self.modified))
        }
    }

    /// The same content as far as size and time can tell; true of a faithful copy too.
    pub(crate) fn has_content_of(&self, earlier: &Self) -> bool {
        // A copy's time is cut to what its file system can hold: NTFS, SMB, exFAT, HFS+, FAT.
        let cut = |unit: i64| earlier.modified.saturating_sub(earlier.modified.rem_euclid(unit));
        let same_time = [1, 100, 1_000, SECOND / 100, SECOND, 2 * SECOND].map(cut).contains(&self.modified);
        self.kind == earlier.kind && (self.is_dir() || (self.size == earlier.size && same_time))
    }

    /// The same inode with the same content. The change time is no help: renames and links move it.
    pub(crate) fn is_unchanged(&self, earlier: &Self) -> bool {
        self.inode == earlier.inode && self.has_content_of(earlier)
    }

    /// The same inode, or a copy of it, such as a move across devices leaves.
    pub(crate) fn stands_for(&self, earlier: &Self) -> bool {
        self.is_same_file(earlier) || self.has_content_of(earlier)
    }
}

/// On an overlay, a file reports its layer's device, so only a folder's device reveals a mount.
fn mount_by_device(kind: Kind, device: u64) -> u64 {
    if kind == Kind::Directory { !device } else { 0 }
}

fn nanoseconds(seconds: i64, nanoseconds: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(nanoseconds)
}

pub(super) fn timespec(nanoseconds: i64) -> fs::Timespec {
    fs::Timespec { tv_sec: nanoseconds.div_euclid(SECOND), tv_nsec: nanoseconds.rem_euclid(SECOND) as _ }
}
