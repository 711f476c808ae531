//! Installs a seccomp filter, and speaks to the kernel about the calls that it stops. All of fsgate's `unsafe` is here.
#![allow(unsafe_code)]

use std::{
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd},
};

use libc::{seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp, sock_filter, sock_fprog};

use super::{Errno, Result};

/// Wakes the other side on the waker's own processor, which cuts a round trip to a third. Since Linux 6.6.
const SYNC_WAKE_UP: u64 = 1;

/// Hears of the calls that a filter stops. Once it is closed, they all fail with `ENOSYS`.
pub(crate) struct Listener(OwnedFd);

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Listener {
    /// Filters the calling thread, and every process that it starts from now on.
    pub(super) fn install(filter: &[sock_filter], flags: libc::c_ulong) -> Result<Self> {
        let len = filter.len().try_into().map_err(|_| Errno::TOOBIG)?;
        let program = sock_fprog { len, filter: filter.as_ptr().cast_mut() };
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // SAFETY: `program` points to `len` instructions, which the kernel copies and does not change.
        let fd = check(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })?;
        // SAFETY: With `NEW_LISTENER` the call returns a new descriptor, which nothing else owns.
        let listener = Self(unsafe { OwnedFd::from_raw_fd(fd as RawFd) });
        // SAFETY: This request takes its flags by value. An older kernel refuses it, and is only slower.
        unsafe { libc::ioctl(listener.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Ok(listener)
    }

    /// Fails with `ENOENT` if the call was interrupted in the meantime.
    pub(super) fn receive(&self) -> Result<seccomp_notif> {
        // SAFETY: The struct holds only integers, and the kernel insists that they are all zero.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: This request fills one `seccomp_notif`.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) }).map(|_| call)
    }

    /// Whether the call is still stopped, so that its thread's id has not passed to another thread.
    pub(super) fn is_waiting(&self, id: u64) -> bool {
        // SAFETY: This request reads one `u64`.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
    }

    pub(super) fn send(&self, mut response: seccomp_notif_resp) -> Result<()> {
        // SAFETY: This request reads one `seccomp_notif_resp`.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }).map(drop)
    }

    /// Gives the process of a stopped call a copy of `file`, and returns its number there.
    pub(super) fn add_file(&self, id: u64, file: BorrowedFd<'_>) -> Result<i64> {
        let (srcfd, newfd_flags) = (file.as_raw_fd().cast_unsigned(), libc::O_CLOEXEC.cast_unsigned());
        let request = seccomp_notif_addfd { id, flags: 0, srcfd, newfd: 0, newfd_flags };
        // SAFETY: This request reads one `seccomp_notif_addfd`, and `file` stays open meanwhile.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) })
    }
}

fn check(returned: impl Into<i64>) -> Result<i64> {
    let returned = returned.into();
    if returned < 0 {
        Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
    } else {
        Ok(returned)
    }
}
