//! `fsgate run`, and what the other commands know of a run that they are inside.

use std::{
    env,
    io::{self, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Command,
};

use super::{
    CommandResult, Environment, Failure, Status, args,
    environment::{current_dir, temporary_folder},
};
use crate::{
    error::{Code, Result},
    gate::{Role, run::Guard},
    run::{NotStarted, Setting},
    sys::{self, job, trap},
    text::{json, shown},
};

/// Learns of the run that this process is inside, if any, and refuses there what only the person may do.
pub(super) fn join_enclosing_run(command: &args::Command) -> Result<()> {
    use args::{
        Command::{Hook, Policy, Purge, Review, Run, Skills},
        PolicyAction::{AddRoot, Init},
    };
    // These write files without a gate, write none, or go on to run another program.
    let wants_exemption = match command {
        Run(_) | Skills { .. } | Hook { .. } => false,
        #[cfg(feature = "mcp")]
        args::Command::Setup(_) => false,
        _ => true,
    };
    let told =
        trap::greet(wants_exemption).and_then(|text| Ok(text.map(|text| serde_json::from_str(&text)).transpose()?));
    let silent = |cause| Code::ConfigError.error(format!("the supervisor of this run does not answer: {cause}"));
    let Some(run) = told.map_err(silent)? else { return Ok(()) };
    Environment::enter_run(run);
    let what = match command {
        Review(_) => "answer a request",
        Purge(_) => "purge the trash",
        Policy { action: Init { .. } | AddRoot { .. }, .. } => "change the policy",
        #[cfg(feature = "mcp")]
        args::Command::Setup(setup) if setup.write || setup.remove => "change a host's settings",
        _ => return Ok(()),
    };
    let error = Code::Forbidden.error(format!("nothing inside `fsgate run` can {what}"));
    Err(error.hint("The user can do that in a terminal of their own."))
}

pub(super) fn run(args: args::Run) -> CommandResult {
    if let Some(pipes) = &args.supervise {
        return supervise(job::Supervisor::connect(pipes)?, args);
    }
    if Environment::is_inside_run() {
        not_started(&args, &Command::new(&args.command[0]).args(&args.command[1..]).exec());
    }
    let program = env::current_exe()?;
    let ending = job::run_front(|pipes| {
        let mut supervisor = Command::new(program);
        supervisor.arg0(env::args_os().next().unwrap_or_default()).args(["run", "--supervise", &pipes]);
        supervisor.args(args.policy.path.iter().flat_map(|path| ["--policy".as_ref(), path.as_os_str()]));
        supervisor.arg("--").args(&args.command);
        supervisor
    });
    let ending = ending.map_err(|cause| {
        Code::ConfigError.error(format!("cannot start the guard: {cause}")).hint(super::WITHOUT_RUN)
    })?;
    let mut stderr = io::stderr();
    ending.summary.iter().for_each(|line| _ = writeln!(stderr, "fsgate: {line}"));
    if ending.has_lost_supervisor {
        let _ = writeln!(stderr, "fsgate: the supervisor died, and from then on the command could change no file.");
        let _ = Environment::read(&args.policy).and_then(|environment| environment.builder().build()?.recover());
    }
    ending.exit()
}

fn supervise(supervisor: job::Supervisor, args: args::Run) -> CommandResult {
    let environment = Environment::read(&args.policy)?;
    let guard = Guard::new(environment.builder().role(Role::Run).build()?, temporary_folders(&environment))?;
    let greeting = json(&Environment { run: Some(guard.run()), ..environment });
    let setting = Setting { command: args.command.clone(), folder: current_dir()?, greeting };
    match crate::run::supervise(supervisor, guard, setting) {
        Ok(()) => Ok(Status::Done),
        Err(NotStarted::Unguarded(error)) => Err(Failure::Gate(error.hint(super::WITHOUT_RUN))),
        Err(NotStarted::Command(cause)) => not_started(&args, &cause),
    }
}

/// Ends with the status that a shell would give.
fn not_started(args: &args::Run, cause: &io::Error) -> ! {
    let _ = writeln!(io::stderr(), "fsgate: cannot run {}: {cause}", shown(&args.command[0]));
    std::process::exit(if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// The real paths of the temporary and cache folders. One that does not exist yet is taken as it is spelled.
fn temporary_folders(environment: &Environment) -> Vec<PathBuf> {
    let home = environment.home.canonicalize().unwrap_or_else(|_| environment.home.clone());
    let named = ["XDG_CACHE_HOME", "XDG_RUNTIME_DIR"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let usual =
        ["/tmp", "/var/tmp", "/dev/shm", "/var/cache", &format!("/run/user/{}", sys::user_id())].map(PathBuf::from);
    let in_home = [".cache", ".npm/_cacache", ".npm/_logs", ".npm/_npx"].map(|name| home.join(name));
    let all = named.chain(usual).chain(in_home).filter(|folder| folder.is_absolute());
    all.map(|folder| folder.canonicalize().unwrap_or(folder)).chain(temporary_folder()).collect()
}
