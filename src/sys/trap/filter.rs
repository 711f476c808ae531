//! The system calls that can destroy a file, and the filter that stops them.

use std::{io, mem::offset_of, os::fd::AsFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter};

use crate::sys::{Errno, Result, seccomp::Listener, user_id};

/// The flags of an `open` that can change a file. Linux empties a file even if it is opened for reading.
pub(super) const WRITING: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;
/// The modes of `fallocate` that drop or shift data.
const DROPPING: u32 = (libc::FALLOC_FL_PUNCH_HOLE
    | libc::FALLOC_FL_COLLAPSE_RANGE
    | libc::FALLOC_FL_ZERO_RANGE
    | libc::FALLOC_FL_INSERT_RANGE) as u32
    | WRITE_ZEROES;
const WRITE_ZEROES: u32 = 0x80;
/// Marks the calls of x32, an ABI that has numbers of its own and next to no programs.
const X32: u32 = 0x4000_0000;

const STOP: u32 = libc::SECCOMP_RET_USER_NOTIF;
const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const NO_SUCH_CALL: u32 = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;

/// A call that the supervisor hears of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syscall {
    Unlink,
    Rmdir,
    UnlinkAt,
    Rename,
    RenameAt,
    RenameAt2,
    Creat,
    Open,
    OpenAt,
    OpenAt2,
    Truncate,
    Ftruncate,
    /// These two split the length over two arguments, and each 32-bit ABI does so in its own way.
    Truncate64,
    Ftruncate64,
    Fallocate,
    Link,
    LinkAt,
    Symlink,
    SymlinkAt,
}

#[derive(Clone, Copy)]
enum Treatment {
    Stop(Syscall),
    /// Only if the argument at this position has one of these bits.
    StopIf(Syscall, usize, u32),
    /// It would go round the filter, and programs do without it where it is missing.
    Missing,
    MissingIf(usize, u32),
    /// `prctl(PR_SET_DUMPABLE, 0)` would hide the process's paths from a supervisor that is not root, which could then
    /// only refuse all its writes. So the call is skipped.
    StayReadable,
}

/// An ABI need not have them all. The most frequent come first.
const TREATMENTS: [(&str, Treatment); 22] = [
    ("openat", Treatment::StopIf(Syscall::OpenAt, 2, WRITING)),
    ("open", Treatment::StopIf(Syscall::Open, 1, WRITING)),
    // Its flags are in memory, which a filter cannot read.
    ("openat2", Treatment::Stop(Syscall::OpenAt2)),
    ("creat", Treatment::Stop(Syscall::Creat)),
    ("unlink", Treatment::Stop(Syscall::Unlink)),
    ("unlinkat", Treatment::Stop(Syscall::UnlinkAt)),
    ("rmdir", Treatment::Stop(Syscall::Rmdir)),
    ("rename", Treatment::Stop(Syscall::Rename)),
    ("renameat", Treatment::Stop(Syscall::RenameAt)),
    ("renameat2", Treatment::Stop(Syscall::RenameAt2)),
    ("truncate", Treatment::Stop(Syscall::Truncate)),
    ("ftruncate", Treatment::Stop(Syscall::Ftruncate)),
    ("truncate64", Treatment::Stop(Syscall::Truncate64)),
    ("ftruncate64", Treatment::Stop(Syscall::Ftruncate64)),
    ("fallocate", Treatment::StopIf(Syscall::Fallocate, 1, DROPPING)),
    // These destroy nothing, but could plant a policy or an answer among fsgate's own files.
    ("link", Treatment::Stop(Syscall::Link)),
    ("linkat", Treatment::Stop(Syscall::LinkAt)),
    ("symlink", Treatment::Stop(Syscall::Symlink)),
    ("symlinkat", Treatment::Stop(Syscall::SymlinkAt)),
    ("io_uring_setup", Treatment::Missing),
    ("open_by_handle_at", Treatment::MissingIf(2, WRITING)),
    ("prctl", Treatment::StayReadable),
];

/// One way of making system calls: its `AUDIT_ARCH` value, and its number for a name.
type Abi = (u32, fn(&str) -> Option<i32>);

macro_rules! abi {
    ($audit_arch:literal, $numbers:ty) => {
        ($audit_arch, |name| Some(name.parse::<$numbers>().ok()?.id()))
    };
}

#[cfg(target_arch = "x86_64")]
const ABIS: &[Abi] = &[abi!(0xc000_003e, syscalls::Sysno), abi!(0x4000_0003, syscalls::x86::Sysno)];
#[cfg(target_arch = "aarch64")]
const ABIS: &[Abi] = &[abi!(0xc000_00b7, syscalls::Sysno), abi!(0x4000_0028, syscalls::arm::Sysno)];

/// Tells which call a stopped thread is in.
pub(super) struct Syscalls(Vec<((u32, i32), Syscall)>);

impl Syscalls {
    pub(super) fn new() -> Self {
        let mut known = Vec::new();
        for (arch, number_of) in ABIS {
            for (name, treatment) in TREATMENTS {
                if let Treatment::Stop(syscall) | Treatment::StopIf(syscall, ..) = treatment {
                    known.extend(number_of(name).map(|number| ((*arch, number), syscall)));
                }
            }
        }
        Self(known)
    }

    /// Whether a call has this number in any ABI.
    pub(super) fn has_number(&self, number: i32) -> bool {
        self.0.iter().any(|((_, known), _)| *known == number)
    }

    pub(super) fn identify(&self, data: &seccomp_data) -> Option<Syscall> {
        self.0.iter().find(|(key, _)| *key == (data.arch, data.nr)).map(|(_, syscall)| *syscall)
    }
}

/// Filters the calling thread, and every process that it starts from now on.
pub(super) fn install() -> Result<Listener> {
    let program = program();
    // A filter would otherwise turn on a mitigation that slows every guarded program.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // Since Linux 5.19, a signal need not interrupt a call that the supervisor has in hand.
    let install = || match Listener::install(&program, flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(Errno::INVAL) => Listener::install(&program, flags),
        installed => installed,
    };
    let listener = match install() {
        // Without privileges, a thread must first give up gaining any, which is why `sudo` stops working.
        Err(Errno::ACCESS) => rustix::thread::set_no_new_privs(true).and_then(|()| install()),
        installed => installed,
    }?;
    // Of all that the supervisor needs, this came last, in Linux 5.9.
    match listener.add_file(0, io::stderr().as_fd()) {
        Err(Errno::INVAL) => Err(Errno::INVAL),
        _ => Ok(listener),
    }
}

fn program() -> Vec<sock_filter> {
    let mut program = vec![load(offset_of!(seccomp_data, arch))];
    for (arch, number_of) in ABIS {
        let mut checks = vec![load(offset_of!(seccomp_data, nr))];
        for (name, treatment) in TREATMENTS {
            checks.extend(number_of(name).into_iter().flat_map(|nr| when(BPF_JEQ, nr as u32, treatment.code())));
        }
        checks.extend(when(BPF_JSET, X32, vec![give(NO_SUCH_CALL)]));
        checks.push(give(ALLOW));
        program.extend(when(BPF_JEQ, *arch, checks));
    }
    program.push(give(NO_SUCH_CALL));
    program
}

impl Treatment {
    fn code(self) -> Vec<sock_filter> {
        // The low half of an argument comes first, since all the ABIs are little-endian.
        let argument = |position: usize| load(offset_of!(seccomp_data, args) + 8 * position);
        let test = |position, test, value, code| [vec![argument(position)], when(test, value, code)].concat();
        let mut code = match self {
            Self::Stop(_) => return vec![give(STOP)],
            Self::Missing => return vec![give(NO_SUCH_CALL)],
            Self::StopIf(_, position, bits) => test(position, BPF_JSET, bits, vec![give(STOP)]),
            Self::MissingIf(position, bits) => test(position, BPF_JSET, bits, vec![give(NO_SUCH_CALL)]),
            Self::StayReadable if user_id() == 0 => Vec::new(),
            Self::StayReadable => {
                let succeed = vec![give(libc::SECCOMP_RET_ERRNO)];
                test(0, BPF_JEQ, libc::PR_SET_DUMPABLE as u32, test(1, BPF_JEQ, 0, succeed))
            }
        };
        code.push(give(ALLOW));
        code
    }
}

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

fn give(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}

/// Runs `code` if the loaded word passes the test against `value`, and skips it if not.
fn when(test: u32, value: u32, code: Vec<sock_filter>) -> Vec<sock_filter> {
    let length = code.len().try_into().expect("the table is far too short for a jump of 256 instructions");
    [vec![sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: 0, jf: length, k: value }], code].concat()
}
