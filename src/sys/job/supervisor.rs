//! The supervisor's main thread: it starts the command, passes signals on, and waits for every process below it.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::{fd::RawFd, unix::net::UnixStream},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use nix::sys::signal::{SigSet, Signal, kill};
use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Pid, Resource, Rlimit, WaitOptions, getpgid, getpgrp},
};

use super::{FROM_KERNEL, PASSED_ON, Report, inherited_descriptors, open_null, release};
use crate::sys::signals::{bit, ignored_signals};

/// A signal that reaches both the supervisor and the front within this time was sent to the whole job.
const TOGETHER: Duration = Duration::from_millis(500);

/// The terminal sends these to the whole job.
const FROM_TERMINAL: [Signal; 4] = [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTSTP, Signal::SIGWINCH];

/// It waits only for this thread's children and for orphans, and leaves an approver program to the thread that runs it.
const OWN_CHILDREN: WaitOptions = WaitOptions::from_bits_retain(libc::__WNOTHREAD as u32);

pub(crate) struct Supervisor {
    inherited: Vec<RawFd>,
    null: File,
    front: nix::unistd::Pid,
    reports: File,
    /// The signals that the front has had. `None` once it has gone.
    from_front: Option<File>,
    wake_up: UnixStream,
    /// For each signal that is passed on: whether it has just come here too, and when it last did.
    received: Vec<(Arc<AtomicBool>, Option<Instant>)>,
    /// The signals that the run was started ignoring. They get no handler until the command has inherited that.
    ignored: u128,
}

/// A command that has started.
pub(crate) struct Job {
    supervisor: Supervisor,
    command: Pid,
}

impl Supervisor {
    /// To be called before anything is opened. `pipes` names two descriptors of the front.
    pub(crate) fn connect(pipes: &str) -> io::Result<Self> {
        let (inherited, front) = (inherited_descriptors()?, nix::unistd::getppid());
        let (reports, signals) = pipes.split_once(',').ok_or(io::ErrorKind::InvalidInput)?;
        let path = |number: &str| format!("/proc/{front}/fd/{number}");
        let (reports, from_front) = (File::options().write(true).open(path(reports))?, File::open(path(signals))?);
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

        // Handlers, unlike a mask, do not pass to the programs that this process starts.
        let (wake_up, waker) = UnixStream::pair()?;
        wake_up.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(libc::SIGCHLD, waker)?;
        let (null, received) = (open_null()?, PASSED_ON.map(|_| (Arc::default(), None)).into());
        let ignored = ignored_signals().unwrap_or(0);
        let supervisor =
            Self { inherited, null, front, reports, from_front: Some(from_front), wake_up, received, ignored };
        supervisor.note_signals(!ignored).map(|()| supervisor)
    }

    /// `wanted` has the bit of each signal.
    fn note_signals(&self, wanted: u128) -> io::Result<()> {
        for (&signal, (flag, _)) in PASSED_ON.iter().zip(&self.received) {
            if wanted & bit(signal as i32) != 0 {
                signal_hook::flag::register(signal as i32, Arc::clone(flag))?;
            }
        }
        Ok(())
    }

    /// For a thread that writes to the command's terminal, which a job in the background may otherwise be stopped for.
    pub(crate) fn allow_writing_to_terminal() {
        let _ = SigSet::from(Signal::SIGTTOU).thread_block();
    }

    pub(crate) fn start(mut self, command: &mut Command) -> io::Result<Job> {
        let command = Pid::from_child(&command.spawn()?);
        self.report(&Report::Started(command.as_raw_nonzero().get()));
        // From here on nothing may end the supervisor early, and nothing may be written over the command's screen.
        let _ = self.note_signals(self.ignored);
        // The command has the mask that the run was started with. Here it would hide even the command's end.
        let _ = PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect::<SigSet>().thread_unblock();
        let _ = release(std::mem::take(&mut self.inherited), &self.null);
        let _ = rustix::stdio::dup2_stderr(&self.null);
        let _ = std::env::set_current_dir("/");
        for resource in [Resource::Nofile, Resource::Fsize] {
            let maximum = rustix::process::getrlimit(resource).maximum;
            let _ = rustix::process::setrlimit(resource, Rlimit { current: maximum, maximum });
        }
        Ok(Job { supervisor: self, command })
    }

    /// It fails only if the front has gone.
    fn report(&mut self, report: &Report) {
        let _ = self.reports.write_all((crate::text::json(report) + "\n").as_bytes());
    }

    fn wake_front(&self) {
        if self.from_front.is_some() {
            let _ = kill(self.front, Signal::SIGCONT);
        }
    }
}

impl Job {
    pub(crate) fn id(&self) -> u32 {
        self.command.as_raw_nonzero().get().cast_unsigned()
    }

    /// Returns when no guarded process is left. `summarize` is called once the command itself has ended.
    pub(crate) fn wait(mut self, summarize: impl FnOnce() -> Vec<String>) {
        let status = loop {
            match self.reap() {
                Some(status) => break status,
                None => self.pass_signals_on(),
            }
        };
        let reap = |options| rustix::io::retry_on_intr(|| rustix::process::wait(options | OWN_CHILDREN));
        let rest = std::iter::repeat_with(|| reap(WaitOptions::NOHANG)).find(|reaped| !matches!(reaped, Ok(Some(_))));
        let is_last = rest.is_some_and(|reaped| reaped.is_err());
        if !is_last {
            // What is sent to the shell's job, or to its terminal, must not take the guard from daemons.
            let _ = rustix::process::setsid();
        }
        self.supervisor.report(&Report::Ended { status, summary: summarize(), is_last });
        self.supervisor.wake_front();
        while reap(WaitOptions::empty()).is_ok() {}
    }

    /// The command's wait status, once it has ended.
    fn reap(&mut self) -> Option<i32> {
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED | OWN_CHILDREN;
        while let Ok(Some((child, status))) = rustix::process::wait(options) {
            match status.stopping_signal() {
                _ if child != self.command => {}
                Some(signal) => self.supervisor.report(&Report::Stopped(signal)),
                None if status.continued() => {
                    self.supervisor.report(&Report::Continued);
                    self.supervisor.wake_front();
                }
                None => return Some(status.as_raw()),
            }
        }
        None
    }

    /// Waits until a child has news, or a signal has come.
    fn pass_signals_on(&mut self) {
        let Supervisor { from_front, wake_up, received, .. } = &mut self.supervisor;
        let mut ready = vec![PollFd::new(wake_up, PollFlags::IN)];
        ready.extend(from_front.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        let has_message = poll(&mut ready, None).is_ok() && ready.get(1).is_some_and(|pipe| !pipe.revents().is_empty());
        let _ = wake_up.read(&mut [0; 256]);
        for (_, last) in received.iter_mut().filter(|(flag, _)| flag.swap(false, SeqCst)) {
            *last = Some(Instant::now());
        }
        let (Some(pipe), mut number) = (from_front.as_mut().filter(|_| has_message), [0]) else { return };
        let command = nix::unistd::Pid::from_raw(self.command.as_raw_nonzero().get());
        if pipe.read_exact(&mut number).is_err() {
            // Only a signal that is not passed on ends the front first, and it was meant for the command.
            *from_front = None;
            let _ = kill(command, Signal::SIGKILL);
        } else if let Some(position) = PASSED_ON.iter().position(|&signal| signal as u8 == number[0] & !FROM_KERNEL) {
            let has_come_here = received[position].1.take().is_some_and(|last| last.elapsed() < TOGETHER);
            // Two presses of Ctrl-C may have come here as one, or another thread may not have noted one yet.
            let is_from_terminal = number[0] & FROM_KERNEL != 0 && FROM_TERMINAL.contains(&PASSED_ON[position]);
            if !((has_come_here || is_from_terminal) && getpgid(Some(self.command)) == Ok(getpgrp())) {
                let _ = kill(command, PASSED_ON[position]);
            }
        }
    }
}
