//! Stops other processes at the system calls that can destroy a file, and tells what each call is about to do.

mod clock;
mod decode;
mod filter;
mod locate;
mod open_files;
mod process;
mod wait;
mod walk;

use std::{
    fs::File,
    io::{self, Write},
    os::fd::{AsFd, OwnedFd},
    path::PathBuf,
    sync::Arc,
};

pub(crate) use clock::{file_clock, true_clock, wait_for_tick_after};
use decode::Early;
use filter::Syscalls;
use libc::{seccomp_data, seccomp_notif_resp};
use locate::Locator;
pub(crate) use open_files::inodes_in_use;
pub(crate) use process::{Activity, Pid, Process, ProcessInfo};
use rustix::fs::{Access, AtFlags, MemfdFlags, Mode, OFlags};
pub(crate) use wait::{Event, Exit, Waiter};

use super::{Dir, DirEntry, Errno, Identity, Result, Stat, seccomp::Listener};

/// An fsgate inside a run opens one of these to learn of the run. Neither exists, so elsewhere the call just fails.
const GREETING: &str = "/proc/self/fsgate-run";
const GREETING_FOR_EXEMPTION: &str = "/proc/self/fsgate-run-exemption";

/// The supervisor's end of the filter.
pub(crate) struct Trap {
    listener: Listener,
    syscalls: Syscalls,
    locator: Locator,
}

/// A thread that is stopped in a system call.
pub(crate) struct StoppedCall {
    id: u64,
    pub(crate) thread: Pid,
    data: seccomp_data,
}

/// What a stopped call turns out to be, if it is no [`Attempt`].
pub(crate) enum NoAttempt {
    /// It can change no file.
    Harmless,
    /// The kernel would give this error. Letting it do so would give a file the time to appear under the name.
    Fails(Errno),
    /// It cannot be told what the call would touch, for this reason.
    Unknown(&'static str),
    /// An fsgate asks about the run. With `wants_exemption`, it will put its changes through a gate of its own.
    Greeting { wants_exemption: bool },
}

/// A change that a process is about to make.
pub(crate) enum Attempt {
    Delete(Target),
    Move {
        from: Target,
        to: Target,
    },
    /// The two entries swap names.
    Exchange(Target, Target),
    /// The target is a regular file, or is about to become one.
    Write(Target, Writing),
    /// A hard link to `existing`, or a symbolic link.
    Link {
        existing: Option<Target>,
        new: Target,
    },
    /// A write to an open file that was deleted and still has another name, which may be in the trash.
    WriteDeleted(Stat),
}

/// What a write does to the data that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writing {
    Append,
    /// Any part of it may be changed, or none.
    InPlace,
    /// It is cut short, by its name.
    Cut,
    /// The same, through a descriptor that was opened earlier.
    CutOpen,
}

/// A name in a folder, as the supervisor reaches it.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) folder: Arc<Folder>,
    /// The real path.
    pub(crate) path: PathBuf,
    /// `None` if the name is free.
    pub(crate) stat: Option<Stat>,
}

pub(crate) struct Folder {
    pub(crate) dir: Arc<Dir>,
    pub(crate) path: PathBuf,
    pub(crate) stat: Stat,
    /// Whether it is so for the process.
    is_read_only: bool,
}

impl Attempt {
    /// The names that it changes.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &Target> {
        let targets = match self {
            Self::Delete(target) | Self::Write(target, _) | Self::Link { new: target, .. } => [Some(target), None],
            Self::Move { from: one, to: other } | Self::Exchange(one, other) => [Some(one), Some(other)],
            Self::WriteDeleted(_) => [None, None],
        };
        targets.into_iter().flatten()
    }

    /// Whether it only makes a file, or adds to its end.
    pub(crate) fn only_adds(&self) -> bool {
        matches!(self, Self::Link { .. } | Self::Write(Target { stat: None, .. }, _) | Self::Write(_, Writing::Append))
    }

    /// Fails as the kernel would, for the usual reasons that have nothing to do with the gate.
    pub(crate) fn check_possible(&self) -> Result<()> {
        if self.targets().any(|target| target.folder.is_read_only) {
            return Err(Errno::ROFS);
        }
        match self {
            Self::Write(target @ Target { stat: Some(_), .. }, _) => target.check_writable(),
            _ => self.targets().try_for_each(|target| target.folder.dir.check_writable()),
        }?;
        match self {
            Self::Delete(target) | Self::Move { to: target, .. } if target.is_full_folder() => Err(Errno::NOTEMPTY),
            _ => Ok(()),
        }
    }
}

impl Target {
    fn check_writable(&self) -> Result<()> {
        match rustix::fs::accessat(&self.folder.dir, self.name().1, Access::WRITE_OK, AtFlags::empty()) {
            Err(error @ (Errno::ACCESS | Errno::ROFS | Errno::PERM | Errno::TXTBSY)) => Err(error),
            _ => Ok(()),
        }
    }

    fn is_full_folder(&self) -> bool {
        let names = || self.folder.dir.below(self.name().1.as_ref())?.names();
        self.stat.is_some_and(|stat| stat.is_dir()) && names().is_ok_and(|mut names| names.next().is_some())
    }

    pub(crate) fn entry(&self) -> DirEntry<'_> {
        DirEntry { dir: Arc::clone(&self.folder.dir), name: self.path.file_name().unwrap_or_default() }
    }

    /// Tells the name from all others, whatever the folder's path is now.
    pub(crate) fn name(&self) -> (Identity, &std::ffi::OsStr) {
        (self.folder.stat.identity(), self.path.file_name().unwrap_or_default())
    }
}

impl Trap {
    /// Filters the calling thread, and every process that it starts from now on. Another thread must answer.
    pub(crate) fn install() -> Result<Self> {
        let locator = Locator::new()?;
        Ok(Self { listener: filter::install()?, syscalls: Syscalls::new(), locator })
    }

    /// To be called when the [`Waiter`] says so. `None` if the call was interrupted in the meantime.
    pub(crate) fn receive(&self) -> Option<StoppedCall> {
        let call = self.listener.receive().ok()?;
        Some(StoppedCall { id: call.id, thread: call.pid, data: call.data })
    }

    /// Works out what the call would do. `process` is the call's thread.
    pub(crate) fn read(&mut self, call: &StoppedCall, process: &Process) -> Early<Attempt> {
        let syscall = self.syscalls.identify(&call.data).ok_or(NoAttempt::Fails(Errno::NOSYS))?;
        let reading = decode::decode(syscall, &call.data, process, &mut self.locator);
        // What was read is that thread's only if it has been stopped all along.
        if self.is_waiting(call) { reading } else { Err(NoAttempt::Fails(Errno::INTR)) }
    }

    /// Closes the folders that were held open, which would keep a drive from being unmounted.
    pub(crate) fn close_folders(&mut self) {
        self.locator.close_folders();
    }

    pub(crate) fn is_waiting(&self, call: &StoppedCall) -> bool {
        self.listener.is_waiting(call.id)
    }

    /// Has the kernel carry out the call as it was made.
    pub(crate) fn resume(&self, call: StoppedCall) {
        self.send(&call, 0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    pub(crate) fn fail(&self, call: StoppedCall, error: Errno) {
        self.send(&call, 0, -error.raw_os_error(), 0);
    }

    /// Answers a [`NoAttempt::Greeting`] with a file that holds `text`.
    pub(crate) fn answer(&self, call: StoppedCall, text: &[u8]) {
        let give = || -> io::Result<i64> {
            let mut file = File::from(rustix::fs::memfd_create("fsgate-run", MemfdFlags::CLOEXEC)?);
            file.write_all(text).and_then(|()| io::Seek::rewind(&mut file))?;
            Ok(self.listener.add_file(call.id, file.as_fd())?)
        };
        match give() {
            Ok(number) => self.send(&call, number, 0, 0),
            Err(_) => self.fail(call, Errno::AGAIN),
        }
    }

    /// It fails only if the thread was killed or interrupted, and then nobody waits for the answer.
    fn send(&self, call: &StoppedCall, val: i64, error: i32, flags: u32) {
        let _ = self.listener.send(seccomp_notif_resp { id: call.id, val, error, flags });
    }
}

/// What the supervisor of this process says of its run. `None` outside a run.
pub(crate) fn greet(wants_exemption: bool) -> io::Result<Option<String>> {
    let path = if wants_exemption { GREETING_FOR_EXEMPTION } else { GREETING };
    let open = || rustix::fs::open(path, OFlags::RDWR | OFlags::CLOEXEC, Mode::empty());
    match rustix::io::retry_on_intr::<OwnedFd, _>(open) {
        Ok(file) => io::read_to_string(File::from(file)).map(Some),
        // The supervisor has died, or could not answer.
        Err(error @ (Errno::NOSYS | Errno::AGAIN)) => Err(error.into()),
        Err(_) => Ok(None),
    }
}
