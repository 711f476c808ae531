//! Copies one entry to another file system, with its holes and attributes.

use std::{
    fs::{File, FileTimes, Metadata},
    io::{self, Read},
    num::NonZeroU64,
    ops::Range,
    os::unix::fs::{FileExt, MetadataExt},
};

use rustix::fs::{self, AtFlags, Mode, OFlags, SeekFrom, XattrFlags};

use super::{Dir, DirEntry, Errno, Kind, Stat, is_unsupported};

/// How much is copied between two chances to cancel.
const CHUNK_BYTES: u64 = 8 << 20;

/// Opens an entry for reading. Should it be a FIFO, this does not hang on it.
pub(crate) fn open(entry: &DirEntry<'_>) -> super::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    fs::openat(&entry.dir, entry.name, flags, Mode::empty()).map(File::from)
}

/// Makes `to` a copy of `source`, private until it is whole, and not yet flushed.
/// `copied` hears of each chunk, and may stop the copy.
pub(crate) fn file(source: &File, to: &DirEntry<'_>, copied: impl Fn(u64) -> io::Result<()>) -> io::Result<File> {
    let metadata = source.metadata()?;
    let copy = create(to)?;
    let length = metadata.len();
    if metadata.blocks().saturating_mul(512) >= length {
        if length > CHUNK_BYTES {
            super::volume::reserve_space(&copy, length);
        }
        copy_next(source, &copy, 0..length, &copied)?;
    } else {
        if can_ask_for_holes(source)? {
            copy_reported_data(source, &copy, length, &copied)?;
        } else {
            copy_all_but_zeros(source, &copy, length, &copied)?;
        }
        copy.set_len(length)?;
    }
    attributes(source, &metadata, &copy)?;
    Ok(copy)
}

/// Like [`file`], but the copy shares the source's blocks. False if the file system cannot do that.
#[cfg(target_os = "linux")]
pub(crate) fn clone(source: &File, to: &DirEntry<'_>) -> io::Result<bool> {
    let (metadata, copy) = (source.metadata()?, create(to)?);
    if fs::ioctl_ficlone(&copy, source).is_ok() {
        attributes(source, &metadata, &copy).map(|()| true)
    } else {
        Ok(false)
    }
}

fn create(entry: &DirEntry<'_>) -> super::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    fs::openat(&entry.dir, entry.name, flags, Mode::RUSR | Mode::WUSR).map(File::from)
}

/// Starts to write a file's new data to the drive, so that a power cut after the next rename does not leave it empty.
pub(crate) fn start_saving(entry: &DirEntry<'_>) {
    if let Ok(file) = open(entry) {
        start_write_back(&file, 0, None);
    }
}

type Copied<'a> = &'a dyn Fn(u64) -> io::Result<()>;

/// Both files must stand at the start of `range`.
fn copy_next(source: &File, mut copy: &File, mut range: Range<u64>, copied: Copied<'_>) -> io::Result<()> {
    while !range.is_empty() {
        // `io::copy` stays in the kernel, and shares blocks where the file system can.
        let length = io::copy(&mut source.take((range.end - range.start).min(CHUNK_BYTES)), &mut copy)?;
        let length = NonZeroU64::new(length).ok_or(io::ErrorKind::UnexpectedEof)?;
        start_write_back(copy, range.start, Some(length));
        range.start += length.get();
        copied(length.get())?;
    }
    Ok(())
}

/// macOS has reported data as a hole (GNU bug 61386), so as in gnulib it is never asked.
fn can_ask_for_holes(file: &File) -> io::Result<bool> {
    if !cfg!(target_os = "linux") {
        return Ok(false);
    }
    // ZFS has reported data that is not yet on disk as a hole, so it is put there first.
    where_permitted(file.sync_all())?;
    match fs::seek(file, SeekFrom::Data(0)) {
        Ok(_) | Err(Errno::NXIO) => Ok(true),
        Err(errno) if is_unsupported(errno) || errno == Errno::NOTTY => Ok(false),
        Err(errno) => Err(errno.into()),
    }
}

fn copy_reported_data(source: &File, copy: &File, length: u64, copied: Copied<'_>) -> io::Result<()> {
    let mut offset = 0;
    while offset < length {
        let start = match fs::seek(source, SeekFrom::Data(offset)) {
            Ok(start) if start < length => start,
            Ok(_) | Err(Errno::NXIO) => break,
            Err(errno) => return Err(errno.into()),
        };
        let end = fs::seek(source, SeekFrom::Hole(start))?.clamp(start + 1, length);
        fs::seek(source, SeekFrom::Start(start))?;
        fs::seek(copy, SeekFrom::Start(start))?;
        copied(start - offset)?;
        copy_next(source, copy, start..end, copied)?;
        offset = end;
    }
    copied(length - offset)
}

/// Reads every byte, and leaves a hole for each block of zeros.
fn copy_all_but_zeros(source: &File, copy: &File, length: u64, copied: Copied<'_>) -> io::Result<()> {
    static ZEROS: [u8; 32 << 10] = [0; 32 << 10];
    let mut buffer = vec![0; ZEROS.len()];
    for offset in (0..length).step_by(ZEROS.len()) {
        let block = &mut buffer[..(length - offset).min(ZEROS.len() as u64) as usize];
        source.read_exact_at(block, offset)?;
        if !ZEROS.starts_with(block) {
            copy.write_all_at(block, offset)?;
        }
        copied(block.len() as u64)?;
    }
    Ok(())
}

/// Linux starts writing dirty pages when told that they are not needed, so the disk works during the copy.
fn start_write_back(file: &File, offset: u64, length: Option<NonZeroU64>) {
    #[cfg(target_os = "linux")]
    let _ = fs::fadvise(file, offset, length, fs::Advice::DontNeed);
    #[cfg(not(target_os = "linux"))]
    let _ = (file, offset, length);
}

/// Recreates a symlink, FIFO or socket without opening the original.
pub(crate) fn special(from: &DirEntry<'_>, to: &DirEntry<'_>, stat: &Stat) -> io::Result<()> {
    let mode = without_set_id(stat.mode);
    match stat.kind {
        Kind::Symlink => fs::symlinkat(from.dir.read_link(from.name)?, &to.dir, to.name)?,
        #[cfg(target_os = "linux")]
        Kind::Fifo | Kind::Socket => {
            let kind = if stat.kind == Kind::Fifo { fs::FileType::Fifo } else { fs::FileType::Socket };
            fs::mknodat(&to.dir, to.name, kind, mode, 0)?;
        }
        kind => return Err(io::Error::other(format!("a {kind} cannot be moved to another file system"))),
    }
    let group = fs::statat(&from.dir, from.name, AtFlags::SYMLINK_NOFOLLOW)?.st_gid;
    let (owner, group) = (fs::Uid::from_raw(stat.owner), fs::Gid::from_raw(group));
    if stat.kind == Kind::Fifo {
        // The umask cut its mode. A `chmod` by name would follow a link that was swapped in.
        where_permitted(open(to).and_then(|fifo| fs::fchmod(fifo, mode)))?;
    }
    where_permitted(fs::chownat(&to.dir, to.name, Some(owner), Some(group), AtFlags::SYMLINK_NOFOLLOW))?;
    let time = super::stat::timespec(stat.modified);
    let times = fs::Timestamps { last_access: time, last_modification: time };
    where_permitted(fs::utimensat(&to.dir, to.name, &times, AtFlags::SYMLINK_NOFOLLOW))
}

/// Gives `to` the attributes of `from`, with the modification time that `stat` recorded.
pub(crate) fn folder_attributes(from: &Dir, to: &Dir, stat: &Stat) -> io::Result<()> {
    let (source, copy) = (File::from(from.readable()?), File::from(to.readable()?));
    attributes(&source, &source.metadata()?, &copy)?;
    if stat.is_new_folder() { Ok(()) } else { where_permitted(to.set_modified(stat.modified)) }
}

fn attributes(source: &File, metadata: &Metadata, copy: &File) -> io::Result<()> {
    // The group alone, since a user may choose that but not the owner; and first, since an ACL grants it access.
    where_permitted(std::os::unix::fs::fchown(copy, None, Some(metadata.gid())))?;
    extended_attributes(source, copy)?;
    where_permitted(std::os::unix::fs::fchown(copy, Some(metadata.uid()), None))?;
    // On a folder the set-gid bit grants nothing: it only passes the group on.
    let mode = if metadata.is_dir() {
        Mode::from_bits_truncate(metadata.mode() as _)
    } else {
        without_set_id(metadata.mode())
    };
    where_permitted(fs::fchmod(copy, mode))?;
    let times = FileTimes::new().set_accessed(metadata.accessed()?).set_modified(metadata.modified()?);
    where_permitted(copy.set_times(times))?;
    // Apart from the other times, since not every volume stores this one.
    #[cfg(target_os = "macos")]
    if let Ok(born) = metadata.created() {
        where_permitted(copy.set_times(std::os::macos::fs::FileTimesExt::set_created(FileTimes::new(), born)))?;
    }
    Ok(())
}

fn extended_attributes(source: &File, copy: &File) -> io::Result<()> {
    // An ACL inherited from the new folder would let in users whom the source kept out.
    #[cfg(target_os = "linux")]
    for inherited in ["system.posix_acl_access", "system.posix_acl_default"] {
        match fs::fremovexattr(copy, inherited) {
            Err(Errno::NODATA) => {}
            removed => where_permitted(removed)?,
        }
    }
    let names = match read_growing(|buffer| fs::flistxattr(source, buffer)) {
        Ok(names) => names,
        Err(errno) => return where_permitted(Err(errno)),
    };
    // File capabilities grant privilege as the set-id bits do.
    for name in names.split(|&byte| byte == 0).filter(|name| !name.is_empty() && name != b"security.capability") {
        let value = read_growing(|buffer| fs::fgetxattr(source, name, buffer));
        where_permitted(value.and_then(|value| fs::fsetxattr(copy, name, &value, XattrFlags::empty())))?;
    }
    Ok(())
}

/// For calls that fail with `ERANGE` when given too little room. macOS cuts a resource fork short instead.
fn read_growing(read: impl Fn(&mut [u8]) -> super::Result<usize>) -> super::Result<Vec<u8>> {
    let mut buffer = vec![0; 1024];
    loop {
        match read(&mut buffer) {
            Ok(length) if length < buffer.len() => return Ok(buffer[..length].to_vec()),
            Err(errno) if errno != Errno::RANGE => return Err(errno),
            _ => buffer.resize(4 * buffer.len(), 0),
        }
    }
}

fn without_set_id(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode as _) - Mode::SUID - Mode::SGID
}

fn where_permitted(result: Result<(), impl Into<io::Error>>) -> io::Result<()> {
    result.map_err(Into::into).or_else(|error| match Errno::from_io_error(&error) {
        Some(errno) if is_unsupported(errno) || [Errno::PERM, Errno::ACCESS].contains(&errno) => Ok(()),
        _ => Err(error),
    })
}
