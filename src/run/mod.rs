//! The interface for programs that know nothing of fsgate: their system calls are stopped, and put to the gate.

mod codex;
mod commands;
mod programs;
mod supervise;
mod wrappers;

use std::{
    ffi::OsString,
    io::{self, Write},
    path::PathBuf,
    process::Command,
    sync::mpsc,
    thread,
};

use commands::Commands;
use supervise::Supervision;

use crate::{
    error::{Code, Error},
    gate::run::Guard,
    sys::{
        job::Supervisor,
        os,
        trap::{Trap, Waiter},
    },
};

/// Why a command never ran.
pub(crate) enum NotStarted {
    Unguarded(Error),
    Command(io::Error),
}

/// What a supervisor needs besides its guard.
pub(crate) struct Setting {
    pub(crate) command: Vec<OsString>,
    pub(crate) folder: PathBuf,
    /// What an fsgate inside the run is told.
    pub(crate) greeting: String,
}

/// Runs the command under the guard, and returns once it and all that it started have ended.
pub(crate) fn supervise(supervisor: Supervisor, mut guard: Guard, setting: Setting) -> Result<(), NotStarted> {
    guard.set_agent_folders(programs::state_folders());
    let failed =
        |cause: io::Error| NotStarted::Unguarded(Code::FsError.error(format!("cannot start the guard: {cause}")));
    let (ended, mut tell_ended) = io::pipe().map_err(failed)?;
    let waiter = Waiter::new(ended).map_err(failed)?;
    let ((hand_over, handed), (summarize, summary)) = (mpsc::channel(), mpsc::channel());
    let words = codex::without_daemon(&setting.command);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("FSGATE_RUN", guard.id());

    // The thread that answers must exist before the filter does, or it would be filtered too.
    let answer = move || {
        let Ok((trap, root)) = handed.recv() else { return };
        Supervisor::allow_writing_to_terminal();
        let answer_all =
            || Supervision::new(trap, waiter, guard, Commands::new(root, &setting.command), setting).run(&summarize);
        // Once this thread has gone, the guarded calls fail. The front has to hear of that, so the whole process ends.
        if !matches!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(answer_all)), Ok(Ok(()))) {
            std::process::exit(1);
        }
    };
    let answering = thread::Builder::new().spawn(answer).map_err(failed)?;
    let trap = Trap::install().map_err(|cause| NotStarted::Unguarded(unsupported(cause)))?;
    let job = supervisor.start(&mut command).map_err(NotStarted::Command)?;
    let _ = hand_over.send((trap, job.id()));
    job.wait(|| tell_ended.write_all(&[0]).ok().and_then(|()| summary.recv().ok()).unwrap_or_default());
    drop(tell_ended);
    let _ = answering.join();
    Ok(())
}

fn unsupported(cause: os::Error) -> Error {
    let why = match cause {
        os::BUSY => "another program already supervises the system calls here, as WSL 2 does with mirrored networking",
        os::INVALID | os::NO_SUCH_CALL => {
            "the kernel cannot hand system calls to a supervisor; that takes Linux 5.9 or later, and not gVisor"
        }
        _ => "the system does not let it filter system calls",
    };
    Code::ConfigError.error(format!("fsgate cannot guard a command, since {why} ({})", io::Error::from(cause)))
}
