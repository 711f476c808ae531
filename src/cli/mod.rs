//! The command line. It turns arguments into calls to the gate, and prints what comes back.

mod args;
mod call;
mod change;
mod environment;
mod hook;
mod log;
mod policy;
mod policy_file;
mod progress_bar;
mod reference;
mod review;
#[cfg(target_os = "linux")]
mod run;
#[cfg(feature = "mcp")]
mod serve;
#[cfg(feature = "mcp")]
mod setup;
mod skills;
mod stream;
mod style;
mod terminal;
mod trash;

use std::{
    ffi::OsString,
    io::{self, Write},
    process::ExitCode,
};

use args::Command;
use clap::Parser;
use environment::Environment;

use crate::{Code, Error, Hint};

/// How requests and the log name every command, so that `call` and the commands for people share approvals.
const REQUESTER: &str = crate::approval::COMMAND_LINE;

/// The way on where `fsgate run` cannot work.
pub(crate) const WITHOUT_RUN: &str =
    "`fsgate setup HOST --write` gives the host a hook that turns rm, mv and their like away instead.";

/// The exit status. Of several calls' statuses, the one that comes last here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done,
    Pending,
    Failed,
    Usage,
}

/// Why a command stopped short.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Gate(#[from] Error),
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

type CommandResult = Result<Status, Failure>;

/// Runs the `fsgate` command. The first argument is the program's name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let status = run(args::Cli::parse_from(arguments).command).unwrap_or_else(|failure| report(&failure));
    ExitCode::from(match status {
        Status::Done => 0,
        Status::Failed => 1,
        Status::Usage => 2,
        Status::Pending => 3,
    })
}

fn run(command: Command) -> CommandResult {
    #[cfg(target_os = "linux")]
    run::join_enclosing_run(&command)?;
    match command {
        #[cfg(target_os = "linux")]
        Command::Run(args) => run::run(args),
        #[cfg(not(target_os = "linux"))]
        Command::Run(_) => Err(Code::ConfigError.error("`fsgate run` works only on Linux").hint(WITHOUT_RUN).into()),
        Command::Call { json } => call::run(json),
        #[cfg(feature = "mcp")]
        Command::Serve { tools, server } => serve::run(&tools, &server),
        Command::Move(args) => change::move_file(args),
        Command::Delete(args) => change::delete(args),
        Command::Apply(args) => change::apply(args),
        Command::Undo(args) => change::undo(args),
        Command::Recover(policy) => change::recover(&policy),
        Command::Trash(args) => trash::run(&args),
        Command::Restore(args) => change::restore(args),
        Command::Purge(args) => change::purge(args),
        Command::Expire => change::expire(),
        Command::Review(args) => review::run(&args),
        Command::Log(args) => log::run(&args),
        Command::Policy { action, policy } => policy::run(action, &policy),
        Command::Tools(policy) => skills::print_manifests(&policy),
        #[cfg(feature = "mcp")]
        Command::Setup(args) => setup::run(&args),
        Command::Hook { host } => hook::run(host),
        Command::Skills { folder, policy } => skills::run(&folder, &policy),
        Command::Completions { shell } => reference::completions(shell),
        Command::Man => reference::man(),
    }
}

fn say(text: impl std::fmt::Display) -> CommandResult {
    writeln!(anstream::stdout(), "{text}")?;
    Ok(Status::Done)
}

/// The exit status of work whose result was then printed. A failure to print counts only if the work succeeded.
fn after_printing<T>(status: Status, printed: Result<T, impl Into<Failure>>) -> CommandResult {
    match printed {
        Err(failure) if status == Status::Done => Err(failure.into()),
        _ => Ok(status),
    }
}

fn report(failure: &Failure) -> Status {
    let (label, hint, status) = match failure {
        // The reader has all it wants, as with `fsgate log | head`.
        Failure::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => return Status::Done,
        Failure::Io(_) => ("error".into(), None, Status::Failed),
        Failure::Usage(_) => ("error".into(), None, Status::Usage),
        Failure::Gate(error) => {
            let label = error.step.map_or(error.code.to_string(), |step| format!("{} at step {step}", error.code));
            (label, error.hint.as_ref().and_then(hint_for_people), Status::of(error))
        }
    };
    let mut stderr = anstream::stderr();
    let _ = writeln!(stderr, "{} {failure}", style::paint(style::BAD, label + ":"));
    if let Some(hint) = hint {
        let _ = writeln!(stderr, "{} {hint}", style::paint(style::STRONG, "hint:"));
    }
    status
}

fn hint_for_people(hint: &Hint) -> Option<String> {
    let steps = hint.changes_as_json();
    Some(match hint {
        Hint::Text(text) => text.clone(),
        Hint::Review(_) => "Answer with `fsgate review` and repeat this, or run it in a terminal.".into(),
        // The reader is the person who said no or wrote the rule, and needs no advice.
        Hint::LeaveFiles => return None,
        Hint::DeleteRecursively(_) => {
            "`fsgate delete -r` deletes a folder with all it holds, and so does a step with \"recursive\": true.".into()
        }
        Hint::MoveInBatch(..) => format!("To move it anyway, give `fsgate apply` this: {steps}"),
        Hint::MakeFolderAndMove(..) => format!("If it is meant to be made, give `fsgate apply` this: {steps}"),
        Hint::MakeFolders(_) => format!("If the folders are meant to be made, add these steps to the batch: {steps}"),
        Hint::RestoreElsewhere => {
            "`--to PATH` restores it beside that, and `--overwrite` puts that in the trash first.".into()
        }
        Hint::NameEachFile => {
            "Wildcards do not expand in a path. Name each file, or give `fsgate apply` a step with a \"glob\".".into()
        }
    })
}

impl Status {
    fn of(error: &Error) -> Self {
        match error.code {
            Code::ApprovalPending => Self::Pending,
            Code::ConfigError => Self::Usage,
            _ => Self::Failed,
        }
    }
}
