//! Runs a command below a supervisor, so that the shell sees it as if it ran by itself.
//!
//! Three processes share the shell's job. The *front* is the one that the shell started and waits for. It starts the
//! *supervisor*, which starts the command. The supervisor must be above every guarded process, or Yama would not let it
//! read their memory, and it must outlive the front if they do. The front stops, goes on and ends as the command does.

mod front;
mod supervisor;

use std::{fs, io, os::fd::RawFd};

pub(crate) use front::run_front;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
pub(crate) use supervisor::Supervisor;

/// The signals that reach the command when they are sent to the front. Any other kills the front, and so the command.
const PASSED_ON: [Signal; 16] = {
    use Signal::*;
    [
        SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH,
        SIGVTALRM, SIGPROF, SIGXCPU, SIGXFSZ,
    ]
};

/// Is set in a signal's byte if the kernel sent it, as it does for the terminal's keys.
const FROM_KERNEL: u8 = 0x80;

/// What the supervisor tells the front, as a line of JSON. The front tells it each signal, as a byte.
#[derive(Serialize, Deserialize)]
enum Report {
    Started(i32),
    Stopped(i32),
    Continued,
    /// With the command's wait status. `is_last` is false if guarded processes live on.
    Ended {
        status: i32,
        summary: Vec<String>,
        is_last: bool,
    },
}

/// The descriptors that the process was started with, beyond the standard three. It must not have opened any itself.
fn inherited_descriptors() -> io::Result<Vec<RawFd>> {
    let listed: Vec<_> = fs::read_dir("/proc/self/fd")?.map_while(Result::ok).map(|entry| entry.path()).collect();
    // One of them was the listing's own.
    let open = listed.iter().filter(|path| path.symlink_metadata().is_ok());
    Ok(open.filter_map(|path| path.file_name()?.to_str()?.parse().ok()).filter(|&number| number > 2).collect())
}

/// Lets go of what the command was given, so that whoever is at the other end sees when the command closes it.
fn release(inherited: Vec<RawFd>, null: &fs::File) -> io::Result<()> {
    inherited.into_iter().for_each(|number| _ = nix::unistd::close(number));
    Ok(rustix::stdio::dup2_stdin(null).and_then(|()| rustix::stdio::dup2_stdout(null))?)
}

fn open_null() -> io::Result<fs::File> {
    fs::File::options().read(true).write(true).open("/dev/null")
}
