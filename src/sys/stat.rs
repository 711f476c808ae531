//! What the file system says of one entry.

use std::{
    ffi::OsStr,
    ops::Deref,
    os::fd::{AsFd, BorrowedFd},
};

use jiff::{SignedDuration, Timestamp};
use rustix::fs::{self, AtFlags, FileType};

use super::{Kind, Result, Snapshot, snapshot::SECOND};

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

/// Device and inode number.
pub(crate) type Identity = (u64, u64);

/// All that the file system says of an entry at one moment. It can be used wherever its [`Snapshot`] is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    snapshot: Snapshot,
    pub(crate) changed: i64,
    pub(crate) device: u64,
    /// Differs between mounts, bind mounts of one device included; 0 if unknown.
    mount: u64,
    pub(crate) mode: u32,
    pub(crate) owner: u32,
    pub(crate) has_other_names: bool,
    /// Immutable or append-only.
    pub(crate) locked: bool,
}

impl Deref for Stat {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}

impl Stat {
    pub(crate) fn of(file: &impl AsFd) -> Result<Self> {
        let file = file.as_fd();
        #[cfg(target_os = "linux")]
        if let Some(answer) = Self::extended(file, "".as_ref(), AtFlags::EMPTY_PATH) {
            return answer;
        }
        fs::fstat(file).map(Self::basic)
    }

    /// Like [`Stat::of`], past the attribute cache of FUSE and network file systems.
    pub(crate) fn fresh(file: &impl AsFd) -> Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(answer) = Self::extended(file.as_fd(), "".as_ref(), AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC)
        {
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
            snapshot: Snapshot {
                kind,
                inode: stat.stx_ino,
                born: if has(StatxFlags::BTIME) { time(stat.stx_btime) } else { 0 },
                size: stat.stx_size,
                modified: time(stat.stx_mtime),
            },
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
            snapshot: Snapshot {
                kind,
                inode: stat.st_ino as u64,
                born,
                size: stat.st_size as u64,
                modified: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            },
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
        Self {
            snapshot: Snapshot { inode: 0, born: 0, size: 0, modified: 0, ..self.snapshot },
            changed: 0,
            mode: 0o700,
            locked: false,
            ..*self
        }
    }

    /// A second change within one tick of the file system's clock would leave the times as they are.
    pub(crate) fn is_settled(&self) -> bool {
        let tick = SignedDuration::from_millis(if self.changed % SECOND == 0 { 2_000 } else { 20 });
        Timestamp::now().duration_since(super::file_time(self.changed)) >= tick
    }

    pub(crate) fn is_writable_by_anyone(&self) -> bool {
        self.mode & 0o002 != 0
    }

    pub(crate) fn is_writable_only_by_this_user(&self) -> bool {
        self.owner == super::user_id() && self.mode & 0o022 == 0
    }

    /// Whether no one but its owner can open it.
    pub(crate) fn is_private(&self) -> bool {
        self.mode & 0o077 == 0
    }

    pub(crate) fn identity(&self) -> Identity {
        (self.device, self.inode)
    }

    /// The mount's id in the table of mounts, where the system tells it.
    pub(super) fn mount_id(&self) -> Option<u64> {
        self.mount.checked_sub(1)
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
        let sticky = || ![0, self.owner, entry.owner].contains(&super::user_id());
        self.locked || entry.locked || (self.mode & 0o1000 != 0 && sticky())
    }

    /// Two hard links to one file. FUSE caches the link count by name, so one of them may not know.
    pub(crate) fn is_linked_with(&self, other: &Self) -> bool {
        self.identity() == other.identity() && (self.has_other_names || other.has_other_names)
    }

    /// Untouched but for its inode number. FUSE may make up a new one for each spelling, or at any time.
    pub(crate) fn is_renumbered(&self, earlier: &Self) -> bool {
        self.born == 0 && Self { snapshot: Snapshot { inode: earlier.inode, ..self.snapshot }, ..*self } == *earlier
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
