//! fsgate's own files, which are opened by path.

pub(crate) use std::os::unix::fs::FileExt as ReadWriteAt;
use std::{
    fs::{DirBuilder, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::Path,
};

use rustix::fs::{Mode, OFlags};

/// Opens a file. One that this makes can be read by this user alone.
pub(crate) fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.mode(0o600).open(path)
}

/// Gives a file new content in one step, by way of `draft`, so that no reader sees a part. Its mode and owner stay.
pub(crate) fn replace(path: &Path, draft: &Path, content: &[u8]) -> io::Result<()> {
    // A rename alone would replace a file that was made read-only.
    let old = OpenOptions::new().write(true).open(path)?.metadata()?;
    let _ = std::fs::remove_file(draft);
    let mut file = open_private(draft, OpenOptions::new().write(true).create_new(true))?;
    let mut finish = || {
        file.write_all(content)?;
        fchown(&file, Some(old.uid()), Some(old.gid()))?;
        file.set_permissions(old.permissions())?;
        file.sync_all()?;
        std::fs::rename(draft, path)
    };
    finish().inspect_err(|_| drop(std::fs::remove_file(draft)))
}

/// Makes a folder and its missing parents, for this user alone.
pub(crate) fn make_private_dirs(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(crate) fn make_link(link: &Path, target: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Opens a file for reading. Should it be a FIFO, this does not wait for a writer.
pub(crate) fn open_at_once(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// False once the open file has been removed.
pub(crate) fn has_name(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() > 0)
}

/// Waits for a write to a private file that another process has under way. `fchmod` needs the lock that it holds.
pub(crate) fn wait_for_write(file: &File) {
    let _ = file.set_permissions(Permissions::from_mode(0o600));
}

/// The space that a regular file takes, unless another link would hold on to it.
pub(crate) fn space_freed_by_deleting(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.nlink() == 1).map(|file| file.blocks() * 512)
}
