//! Turns a system call's arguments into the change that it would make.

use std::path::Path;

use libc::seccomp_data;

use super::{
    Attempt, GREETING, GREETING_FOR_EXEMPTION, NoAttempt, Process, Target, Writing,
    filter::{Syscall, WRITING},
    locate::{Located, Locator},
    walk::{Follow, Walk},
};
use crate::sys::{Errno, Kind, paths::ends_in_separator};

/// Reading a call ends early once it is known to be no attempt.
pub(super) type Early<T> = Result<T, NoAttempt>;

const CWD: u64 = libc::AT_FDCWD as u64;
const CREAT: u64 = (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64;

pub(super) fn decode(
    syscall: Syscall,
    data: &seccomp_data,
    process: &Process,
    locator: &mut Locator,
) -> Early<Attempt> {
    const IS_64_BIT: u32 = 0x8000_0000;
    // The kernel ignores the upper halves of a 32-bit program's registers, and reports them all the same.
    let [a, b, c, d, e, _] = data.args.map(|word| if data.arch & IS_64_BIT == 0 { word & 0xffff_ffff } else { word });
    let mut call = Call { process, locator };
    match syscall {
        Syscall::Unlink => call.delete(CWD, a, false),
        Syscall::Rmdir => call.delete(CWD, a, true),
        Syscall::UnlinkAt => call.delete(a, b, has(c, libc::AT_REMOVEDIR)),
        Syscall::Rename => call.rename((CWD, a), (CWD, b), 0),
        Syscall::RenameAt => call.rename((a, b), (c, d), 0),
        Syscall::RenameAt2 => call.rename((a, b), (c, d), e),
        Syscall::Creat => call.open(CWD, a, CREAT, 0),
        Syscall::Open => call.open(CWD, a, b, 0),
        Syscall::OpenAt => call.open(a, b, c, 0),
        Syscall::OpenAt2 => {
            let [flags, _mode, resolve] = process.read_words(c)?;
            call.open(a, b, flags, resolve)
        }
        Syscall::Truncate => call.truncate(a, b),
        Syscall::Truncate64 => call.truncate(a, 0),
        Syscall::Ftruncate => call.cut_open_file(a, b),
        Syscall::Ftruncate64 | Syscall::Fallocate => call.cut_open_file(a, 0),
        Syscall::Link => call.link(Some((CWD, a)), (CWD, b), 0),
        Syscall::LinkAt => call.link(Some((a, b)), (c, d), e),
        Syscall::Symlink => call.link(None, (CWD, b), 0),
        Syscall::SymlinkAt => call.link(None, (b, c), 0),
    }
}

/// A folder's descriptor, and the address of a path that starts there.
type PathArguments = (u64, u64);

struct Call<'a> {
    process: &'a Process,
    locator: &'a mut Locator,
}

impl Call<'_> {
    fn delete(&mut self, folder: u64, address: u64, is_rmdir: bool) -> Early<Attempt> {
        let target = self.name((folder, address))?.ok_or(NoAttempt::Harmless)?;
        match target.stat {
            None => Err(NoAttempt::Fails(Errno::NOENT)),
            Some(stat) if stat.is_dir() != is_rmdir => Err(wrong_kind(&Attempt::Delete(target), stat.is_dir())),
            Some(_) => Ok(Attempt::Delete(target)),
        }
    }

    fn rename(&mut self, from: PathArguments, to: PathArguments, flags: u64) -> Early<Attempt> {
        let (from, to) = (self.name(from)?, self.name(to)?);
        // No rename leaves a mount, so both names are on an unguarded one, or the call fails.
        let (from, to) = from.zip(to).ok_or(NoAttempt::Harmless)?;
        let (moved, is_exchange) =
            (from.stat.ok_or(NoAttempt::Fails(Errno::NOENT))?, has(flags, libc::RENAME_EXCHANGE));
        match to.stat {
            _ if !from.folder.stat.shares_mount(&to.folder.stat) => Err(NoAttempt::Fails(Errno::XDEV)),
            None if is_exchange => Err(NoAttempt::Fails(Errno::NOENT)),
            Some(_) if has(flags, libc::RENAME_NOREPLACE) && !is_exchange => Err(NoAttempt::Fails(Errno::EXIST)),
            // Two names of one file both stay.
            Some(present) if present.identity() == moved.identity() => Err(NoAttempt::Harmless),
            Some(_) if is_exchange => Ok(Attempt::Exchange(from, to)),
            Some(_) if to.path.starts_with(&from.path) => Err(NoAttempt::Fails(Errno::INVAL)),
            Some(_) if from.path.starts_with(&to.path) => Err(NoAttempt::Fails(Errno::NOTEMPTY)),
            Some(present) if present.is_dir() != moved.is_dir() => {
                Err(wrong_kind(&Attempt::Move { from, to }, present.is_dir()))
            }
            _ => Ok(Attempt::Move { from, to }),
        }
    }

    fn open(&mut self, folder: u64, address: u64, flags: u64, resolve: u64) -> Early<Attempt> {
        // `O_TMPFILE` has the bit of `O_DIRECTORY` too.
        if !has(flags, WRITING) || has(flags, libc::O_PATH | libc::O_DIRECTORY) {
            return Err(NoAttempt::Harmless);
        }
        let path = self.process.read_path(address)?;
        if let Some(known) = [GREETING, GREETING_FOR_EXEMPTION].into_iter().find(|known| path.as_os_str() == *known) {
            return Err(NoAttempt::Greeting { wants_exemption: known == GREETING_FOR_EXEMPTION });
        }
        let (may_create, must_create) =
            (has(flags, libc::O_CREAT), has(flags, libc::O_CREAT) && has(flags, libc::O_EXCL));
        let follow = if must_create || has(flags, libc::O_NOFOLLOW) { Follow::No } else { Follow::Yes };
        let walk = Walk { is_in_root: resolve & libc::RESOLVE_IN_ROOT != 0, ..Walk::new(self.process, folder as i32) };
        let writing = if has(flags, libc::O_TRUNC) {
            Writing::Cut
        } else if has(flags, libc::O_APPEND) || !has(flags, libc::O_ACCMODE) {
            Writing::Append
        } else {
            Writing::InPlace
        };
        let found = self.file(&walk, &path, follow).map_err(|early| match early {
            NoAttempt::Fails(Errno::ISDIR) if must_create => NoAttempt::Fails(Errno::EXIST),
            early => early,
        });
        match found? {
            Located::Named(Target { stat: None, .. }) if !may_create => Err(NoAttempt::Fails(Errno::NOENT)),
            Located::Named(Target { stat: Some(_), .. }) if must_create => Err(NoAttempt::Fails(Errno::EXIST)),
            found => write(found, writing),
        }
    }

    fn truncate(&mut self, address: u64, length: u64) -> Early<Attempt> {
        let (walk, path) = (Walk::new(self.process, libc::AT_FDCWD), self.process.read_path(address)?);
        cut(self.file(&walk, &path, Follow::Yes)?, length, Writing::Cut)
    }

    fn cut_open_file(&mut self, descriptor: u64, length: u64) -> Early<Attempt> {
        cut(
            self.locator.open_file(self.process, &self.process.descriptor(descriptor as i32)?)?,
            length,
            Writing::CutOpen,
        )
    }

    fn link(&mut self, existing: Option<PathArguments>, new: PathArguments, flags: u64) -> Early<Attempt> {
        let new = self.name(new)?.filter(|new| new.stat.is_none()).ok_or(NoAttempt::Harmless)?;
        let follow = if has(flags, libc::AT_SYMLINK_FOLLOW) { Follow::Yes } else { Follow::No };
        let mut find = |(folder, address)| {
            let path = self.process.read_path(address).ok()?;
            match self.locator.locate(&Walk::new(self.process, folder as i32), &path, follow) {
                Ok(Located::Named(target)) => Some(target),
                _ => None,
            }
        };
        Ok(Attempt::Link { existing: existing.and_then(&mut find), new })
    }

    /// The entry that a path names itself. `None` if it is on no file system that holds users' files.
    fn name(&mut self, (folder, address): PathArguments) -> Early<Option<Target>> {
        let (walk, path) = (Walk::new(self.process, folder as i32), self.process.read_path(address)?);
        match self.locator.locate(&walk, &path, Follow::No)? {
            Located::Named(Target { stat: Some(stat), .. }) if ends_in_separator(&path) && !stat.is_dir() => {
                Err(NoAttempt::Harmless)
            }
            Located::Named(target) => Ok(Some(target)),
            Located::Deleted(_) | Located::Unguarded => Ok(None),
        }
    }

    fn file(&mut self, walk: &Walk<'_>, path: &Path, follow: Follow) -> Early<Located> {
        if ends_in_separator(path) { Err(NoAttempt::Harmless) } else { self.locator.locate_file(walk, path, follow) }
    }
}

fn cut(found: Located, length: u64, writing: Writing) -> Early<Attempt> {
    match &found {
        Located::Named(Target { stat: None, .. }) => Err(NoAttempt::Fails(Errno::NOENT)),
        Located::Named(Target { stat: Some(stat), .. }) if stat.size <= length => write(found, Writing::Append),
        _ => write(found, writing),
    }
}

fn write(found: Located, writing: Writing) -> Early<Attempt> {
    match found {
        Located::Named(target) if target.stat.is_none_or(|stat| stat.kind == Kind::File) => {
            Ok(Attempt::Write(target, writing))
        }
        Located::Deleted(stat) => Ok(Attempt::WriteDeleted(stat)),
        Located::Named(Target { stat: Some(stat), .. }) if stat.kind == Kind::Symlink => {
            Err(NoAttempt::Fails(Errno::LOOP))
        }
        Located::Named(_) | Located::Unguarded => Err(NoAttempt::Harmless),
    }
}

/// The error for a call that meets a folder where it needs a file, or the reverse. Left to the kernel, the call could
/// succeed unguarded, if another process changed the entry first.
fn wrong_kind(attempt: &Attempt, is_folder: bool) -> NoAttempt {
    NoAttempt::Fails(match attempt.check_possible() {
        Err(error) if error != Errno::NOTEMPTY => error,
        _ if is_folder => Errno::ISDIR,
        _ => Errno::NOTDIR,
    })
}

/// Flags are an `int`, so the upper half of their register means nothing.
fn has(flags: u64, bits: impl Into<i64>) -> bool {
    flags & 0xffff_ffff & bits.into().cast_unsigned() != 0
}
