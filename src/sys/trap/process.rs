//! Another process, as `/proc` shows it.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, IoSliceMut, Read},
    os::{
        fd::OwnedFd,
        unix::ffi::{OsStrExt, OsStringExt},
    },
    path::PathBuf,
};

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{self, Mode, OFlags},
    process::{PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open},
    termios::{LocalModes, tcgetattr},
};

use super::{NoAttempt, decode::Early, filter::Syscalls};
use crate::sys::{Errno, Identity, Kind, Result, Stat};

/// The id of a process or a thread, as the supervisor's own namespace numbers them.
pub(crate) type Pid = u32;

const PATH_MAX: usize = 4096;
/// No page is smaller, so a read that stays within one of these cannot run into unmapped memory.
const PAGE: u64 = 4096;
/// Most paths fit.
const FIRST_READ: u64 = 256;
/// How much of a command line is read.
const MAX_ARGUMENT_BYTES: u64 = 256 << 10;
/// `PF_FORKNOEXEC`.
const ONLY_FORKED: u64 = 0x40;

const UNREADABLE: &str = "the process cannot be inspected, as it runs as another user or its program cannot be read";

/// A process or a thread. It stays the same one even if its id is used again.
pub(crate) struct Process {
    id: Pid,
    folder: OwnedFd,
}

/// What `/proc/PID/stat` says.
#[derive(Clone, Copy)]
pub(crate) struct ProcessInfo {
    pub(crate) parent: Pid,
    /// Tells it from an earlier process with the same id.
    pub(crate) started: u64,
    /// Whether it leads a process group, as a job does.
    pub(crate) leads_group: bool,
    /// Whether it still runs its parent's program.
    pub(crate) is_fork: bool,
    user_time: u64,
    is_thread: bool,
}

/// What a thread is doing, as far as that tells whether it is past a call that it was let go on with.
pub(crate) enum Activity {
    /// It has ended, or sleeps in another call.
    Elsewhere,
    /// It sleeps in a call of a guarded kind, as on a slow drive.
    InGuardedCall,
    /// In the kernel or in its own code. Only the latter adds to `user_time`.
    Running { user_time: u64 },
}

impl ProcessInfo {
    pub(crate) fn age(&self) -> std::time::Duration {
        super::clock::age(self.started)
    }
}

impl Process {
    /// `None` if it has ended.
    pub(crate) fn open(id: Pid) -> Option<Self> {
        let folder = fs::open(format!("/proc/{id}"), OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
        Some(Self { id, folder })
    }

    pub(crate) fn id(&self) -> Pid {
        self.id
    }

    /// The process that this thread belongs to.
    pub(crate) fn leader(&self) -> Option<(Self, ProcessInfo)> {
        let info = self.info()?;
        if !info.is_thread {
            return Some((Self { id: self.id, folder: self.folder.try_clone().ok()? }, info));
        }
        let status = self.read("status", PAGE)?;
        let status = String::from_utf8_lossy(&status);
        let leader = Self::open(status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?)?;
        leader.info().map(|info| (leader, info))
    }

    pub(crate) fn info(&self) -> Option<ProcessInfo> {
        let stat = self.read("stat", PAGE)?;
        // The name, which stands in parentheses before the fields, may hold anything.
        let fields = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        let fields: Vec<&str> = fields.split_ascii_whitespace().collect();
        // The numbers are those of proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3).copied();
        let number = |number: usize| field(number)?.parse::<u64>().ok();
        Some(ProcessInfo {
            parent: number(4)? as Pid,
            started: number(22)?,
            leads_group: number(5) == Some(self.id.into()),
            is_fork: number(9)? & ONLY_FORKED != 0,
            user_time: number(14)?,
            // Only a thread has no signal for its end.
            is_thread: field(38)? == "-1",
        })
    }

    pub(crate) fn activity(&self) -> Activity {
        let Some(info) = self.info() else { return Activity::Elsewhere };
        // This gives the number of the call that the thread sleeps in, or else the word "running".
        let call = self.read("syscall", PAGE).unwrap_or_default();
        match String::from_utf8_lossy(&call).split(' ').next().and_then(|number| number.trim().parse().ok()) {
            None => Activity::Running { user_time: info.user_time },
            Some(number) if !Syscalls::new().has_number(number) => Activity::Elsewhere,
            // It is stopped at its next call. Which function sleeps there depends on what the compiler has inlined.
            Some(_)
                if self.read("wchan", PAGE).is_some_and(|place| memchr::memmem::find(&place, b"seccomp").is_some()) =>
            {
                Activity::Elsewhere
            }
            Some(_) => Activity::InGuardedCall,
        }
    }

    pub(crate) fn arguments(&self) -> Vec<OsString> {
        let line = self.read("cmdline", MAX_ARGUMENT_BYTES).unwrap_or_default();
        // A program that sets its title leaves the rest of its arguments' space empty.
        let end = line.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        line[..end].split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).to_owned()).collect()
    }

    pub(crate) fn program(&self) -> Option<PathBuf> {
        self.read_link("exe")
    }

    pub(crate) fn program_identity(&self) -> Option<Identity> {
        Stat::of(&self.jump("exe").ok()?).ok().map(|stat| stat.identity())
    }

    pub(crate) fn working_folder(&self) -> Option<PathBuf> {
        self.read_link("cwd")
    }

    /// Its standard error as it is now. Only a process has one to give, and no thread.
    pub(crate) fn error_stream(&self) -> Option<ErrorStream> {
        let shared = self.handle().and_then(|handle| pidfd_getfd(handle, 2, PidfdGetfdFlags::empty()));
        // Docker refuses that call. Opening the stream anew works for all but a socket.
        let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        shared.or_else(|_| fs::openat(&self.folder, "fd/2", flags, Mode::empty())).ok().map(ErrorStream)
    }

    /// It becomes readable when the process ends.
    pub(super) fn handle(&self) -> Result<OwnedFd> {
        let id = rustix::process::Pid::from_raw(self.id.cast_signed()).ok_or(Errno::SRCH)?;
        pidfd_open(id, PidfdFlags::empty())
    }

    pub(super) fn root(&self) -> Early<OwnedFd> {
        self.jump("root").map_err(unreadable)
    }

    /// What the process has open under this number. `AT_FDCWD` is its working folder.
    pub(super) fn descriptor(&self, number: i32) -> Early<OwnedFd> {
        let opened = if number == libc::AT_FDCWD { self.jump("cwd") } else { self.jump(&format!("fd/{number}")) };
        opened.map_err(|error| if error == Errno::NOENT { NoAttempt::Fails(Errno::BADF) } else { unreadable(error) })
    }

    pub(super) fn folder_in_proc(&self) -> Early<OwnedFd> {
        self.jump(".").map_err(NoAttempt::Fails)
    }

    pub(super) fn read_path(&self, address: u64) -> Early<PathBuf> {
        let mut path = Vec::new();
        while path.len() < PATH_MAX {
            let (start, next) = (path.len(), address.wrapping_add(path.len() as u64));
            let length = (PAGE - next % PAGE).min(if start == 0 { FIRST_READ } else { PAGE });
            path.resize(start + length as usize, 0);
            self.read_memory(next, &mut path[start..])?;
            match memchr::memchr(0, &path) {
                Some(end @ ..PATH_MAX) => {
                    path.truncate(end);
                    return Ok(OsString::from_vec(path).into());
                }
                Some(_) => break,
                None => {}
            }
        }
        Err(NoAttempt::Fails(Errno::NAMETOOLONG))
    }

    pub(super) fn read_words(&self, address: u64) -> Early<[u64; 3]> {
        let mut words = [[0; 8]; 3];
        self.read_memory(address, words.as_flattened_mut()).map(|()| words.map(u64::from_ne_bytes))
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> Early<()> {
        let (id, remote) = (nix::unistd::Pid::from_raw(self.id.cast_signed()), address as usize);
        let remote = RemoteIoVec { base: remote, len: buffer.len() };
        match process_vm_readv(id, &mut [IoSliceMut::new(buffer)], &[remote]) {
            Ok(length) if length == remote.len => Ok(()),
            Ok(_) | Err(nix::Error::EFAULT) => Err(NoAttempt::Fails(Errno::FAULT)),
            Err(_) => Err(NoAttempt::Unknown(UNREADABLE)),
        }
    }

    fn jump(&self, link: &str) -> Result<OwnedFd> {
        fs::openat(&self.folder, link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
    }

    fn read_link(&self, link: &str) -> Option<PathBuf> {
        Some(OsString::from_vec(fs::readlinkat(&self.folder, link, Vec::new()).ok()?.into_bytes()).into())
    }

    fn read(&self, name: &str, most: u64) -> Option<Vec<u8>> {
        let file = fs::openat(&self.folder, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let mut text = Vec::with_capacity(1024);
        File::from(file).take(most).read_to_end(&mut text).ok().map(|_| text)
    }
}

fn unreadable(error: Errno) -> NoAttempt {
    NoAttempt::Unknown(if error == Errno::MFILE { "the supervisor has too many files open" } else { UNREADABLE })
}

/// Another process's standard error.
pub(crate) struct ErrorStream(OwnedFd);

impl ErrorStream {
    pub(crate) fn is_terminal(&self) -> bool {
        tcgetattr(&self.0).is_ok()
    }

    /// Whether it is a terminal that a program has taken over, to draw on and to read single keys from.
    pub(crate) fn is_screen(&self) -> bool {
        tcgetattr(&self.0).is_ok_and(|terminal| !terminal.local_modes.contains(LocalModes::ICANON))
    }

    /// Whether it is a device such as `/dev/null`, which nobody reads.
    pub(crate) fn is_discarded(&self) -> bool {
        !self.is_terminal() && Stat::of(&self.0).is_ok_and(|stat| stat.kind == Kind::Device)
    }

    /// Gives up if the stream is full, since every guarded process would wait with the supervisor.
    pub(crate) fn write_line(&self, line: &str) -> io::Result<()> {
        if poll(&mut [PollFd::new(&self.0, PollFlags::OUT)], Some(&Timespec::default()))? == 0 {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        // A pipe that has room at all has room for this much.
        let line = format!("{}\n", &line[..line.floor_char_boundary(PAGE as usize - 1)]);
        Ok(rustix::io::write(&self.0, line.as_bytes()).map(drop)?)
    }
}
