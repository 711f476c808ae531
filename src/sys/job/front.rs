//! The process that the shell waits for.

use std::{
    io::{self, BufRead, BufReader, PipeReader, Write},
    os::{fd::AsRawFd, unix::process::ExitStatusExt},
    process::{Child, Command, ExitStatus},
};

use nix::sys::{
    signal::{SigSet, Signal, raise},
    signalfd::{SfdFlags, SignalFd},
};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Resource, Rlimit, WaitOptions},
};

use super::{FROM_KERNEL, PASSED_ON, Report, inherited_descriptors, open_null, release};
use crate::sys::Errno;

/// How the command has ended.
pub(crate) struct Ending {
    status: ExitStatus,
    /// What the person should know.
    pub(crate) summary: Vec<String>,
    pub(crate) has_lost_supervisor: bool,
}

/// Starts the supervisor and stands in for its command. `supervisor` is given the text for [`Supervisor::connect`].
///
/// [`Supervisor::connect`]: super::Supervisor::connect
pub(crate) fn run_front(supervisor: impl FnOnce(String) -> Command) -> io::Result<Ending> {
    let inherited = inherited_descriptors()?;
    let ((reports, report_end), (signal_end, mut to_supervisor)) = (io::pipe()?, io::pipe()?);
    // With `SIGCHLD` ignored, there would be no exit status to wait for.
    signal_hook::flag::register(libc::SIGCHLD, std::sync::Arc::<std::sync::atomic::AtomicBool>::default())?;
    // Should the supervisor die, the command becomes this process's child.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let mut supervisor = supervisor(format!("{},{}", report_end.as_raw_fd(), signal_end.as_raw_fd())).spawn()?;

    let taken: SigSet = PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect();
    taken.thread_block()?;
    let signals = SignalFd::with_flags(&taken, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
    release(inherited, &open_null()?)?;
    let (mut reports, mut command) = (BufReader::new(reports), None);
    loop {
        let supervisor_status = supervisor.try_wait()?;
        while has_line(&reports) {
            match read(&mut reports)? {
                Report::Started(id) => command = Pid::from_raw(id),
                Report::Stopped(signal) => stop(signal, &reports)?,
                Report::Continued => {}
                Report::Ended { status, summary, is_last } => return finish(&mut supervisor, status, summary, is_last),
            }
        }
        if let Some(status) = supervisor_status {
            return outlive_supervisor(status, command, &taken);
        }
        match poll(&mut [PollFd::new(reports.get_ref(), PollFlags::IN), PollFd::new(&signals, PollFlags::IN)], None) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        while let Some(signal) = signals.read_signal()? {
            let is_own = [supervisor.id(), std::process::id()].contains(&signal.ssi_pid);
            if !is_own && signal.ssi_signo != libc::SIGCHLD as u32 {
                let origin = if signal.ssi_code == libc::SI_KERNEL { FROM_KERNEL } else { 0 };
                to_supervisor.write_all(&[signal.ssi_signo as u8 | origin])?;
            }
        }
    }
}

fn has_line(reports: &BufReader<PipeReader>) -> bool {
    let is_ready = || poll(&mut [PollFd::new(reports.get_ref(), PollFlags::IN)], Some(&Timespec::default())) == Ok(1);
    !reports.buffer().is_empty() || is_ready()
}

fn read(reports: &mut BufReader<PipeReader>) -> io::Result<Report> {
    let mut line = String::new();
    reports.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// Stops as the command has. A `SIGCONT` cancels a stop signal that is pending, so one that comes early is not missed.
fn stop(signal: i32, reports: &BufReader<PipeReader>) -> io::Result<()> {
    let signal = Signal::try_from(signal).ok().filter(|signal| PASSED_ON.contains(signal)).unwrap_or(Signal::SIGTSTP);
    raise(signal)?;
    if has_line(reports) {
        return Ok(raise(Signal::SIGCONT)?);
    }
    let signal = SigSet::from(signal);
    Ok(signal.thread_unblock().and_then(|()| signal.thread_block())?)
}

fn finish(supervisor: &mut Child, status: i32, summary: Vec<String>, is_last: bool) -> io::Result<Ending> {
    if is_last {
        supervisor.wait()?;
    }
    Ok(Ending { status: ExitStatus::from_raw(status), summary, has_lost_supervisor: false })
}

/// A supervisor that ends before there is a command has said why, and its status is the run's.
fn outlive_supervisor(own_status: ExitStatus, command: Option<Pid>, taken: &SigSet) -> io::Result<Ending> {
    taken.thread_unblock()?;
    let wait =
        |command| rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(command), WaitOptions::empty())).ok()?;
    let status = command.and_then(wait).map_or(own_status, |(_, status)| ExitStatus::from_raw(status.as_raw()));
    Ok(Ending { status, summary: Vec::new(), has_lost_supervisor: command.is_some() })
}

impl Ending {
    /// Ends this process in the same way.
    pub(crate) fn exit(self) -> ! {
        if let Some(signal) = self.status.signal() {
            // The command has left its own core file, if any.
            let _ = rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            let _ = signal_hook::low_level::raise(signal);
        }
        std::process::exit(self.status.code().or(self.status.signal().map(|signal| 128 + signal)).unwrap_or(1))
    }
}
