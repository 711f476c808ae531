//! What is remembered of an entry, and the ways to recognise it later.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub(super) const SECOND: i64 = 1_000_000_000;

/// A file's time, given in nanoseconds since 1970.
pub(crate) fn file_time(nanoseconds: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_nanos(nanoseconds)
}

/// What an entry in a folder is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A named pipe.
    Fifo,
    /// A socket.
    Socket,
    /// A device.
    Device,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Fifo { f.write_str("FIFO") } else { self.serialize(f) }
    }
}

/// Inode number, birth time and modification time.
pub(crate) type Fingerprint = (u64, i64, i64);

/// What outlasts a rename and a reboot, as journals store it. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) kind: Kind,
    pub(crate) inode: u64,
    /// Tells a file from an earlier one with the same inode number; 0 if unknown.
    pub(crate) born: i64,
    pub(crate) size: u64,
    pub(crate) modified: i64,
}

impl Snapshot {
    pub(crate) fn is_new_folder(&self) -> bool {
        self.is_dir() && self.inode == 0
    }

    /// Whether a program seems to be writing the file still: it did so lately, and not only to create it.
    pub(crate) fn is_being_written(&self) -> bool {
        let was_written_again = self.modified.saturating_sub(self.born) > SECOND / 20;
        let age = Timestamp::now().duration_since(file_time(self.modified));
        self.kind == Kind::File && was_written_again && age.as_secs().abs() < 10
    }

    pub(crate) fn is_dir(&self) -> bool {
        self.kind == Kind::Directory
    }

    /// The bytes that would be lost with this entry.
    pub(crate) fn bytes(&self) -> u64 {
        if self.kind == Kind::File { self.size } else { 0 }
    }

    /// The same inode, whatever was written to it since.
    pub(crate) fn is_same_file(&self, earlier: &Self) -> bool {
        (self.kind, self.inode, self.born) == (earlier.kind, earlier.inode, earlier.born)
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
    /// The change time is no help, since renames and links move it.
    pub(crate) fn has_content_of(&self, earlier: &Self) -> bool {
        // A copy's time is cut to what its file system can hold: NTFS, SMB, exFAT, HFS+, FAT.
        let cut = |unit: i64| earlier.modified.saturating_sub(earlier.modified.rem_euclid(unit));
        let same_time = [1, 100, 1_000, SECOND / 100, SECOND, 2 * SECOND].map(cut).contains(&self.modified);
        self.kind == earlier.kind && (self.is_dir() || (self.size == earlier.size && same_time))
    }

    /// The same inode, or a copy of it, such as a move across devices leaves.
    pub(crate) fn stands_for(&self, earlier: &Self) -> bool {
        self.is_same_file(earlier) || self.has_content_of(earlier)
    }
}
