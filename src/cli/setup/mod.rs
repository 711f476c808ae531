//! `fsgate setup`: prints what a host needs in its settings, or merges that into them, or takes it out again.

mod codex;
mod edit;
mod file;
mod hosts;
mod json;
mod name_rules;
mod server;
mod toml;

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use edit::Direction;
use file::FileChange;
pub(super) use hosts::Host;
use hosts::Server;
use server::server;

use super::{
    CommandResult, Environment, Failure, Status, args,
    policy_file::{RELAXED, starter_roots},
    say,
    style::{BAD, GOOD, STRONG, paint},
};
use crate::{GateBuilder, gate::Role, policy::starter, sys::keyboard::drop_typed_keys, text::shown};

pub(super) fn run(args: &args::Setup) -> CommandResult {
    let (host, environment) = (args.host, Environment::read(&args.server.policy)?);
    if host == Host::Openclaw && (args.write || args.remove) {
        return Err(Failure::Usage(
            "OpenClaw changes its settings itself; `fsgate setup openclaw` prints the command".into(),
        ));
    }
    // A broken policy does not stand in the way of leaving.
    if args.remove {
        return change(host, &environment, &server(host, &environment, &[])?, Direction::Remove, None);
    }
    let mut roots = environment.roots(&args.server.roots)?;
    let rules_with = |roots: &[_]| roots.iter().fold(environment.builder(), GateBuilder::root).build()?.rules();
    let mut rules = rules_with(&roots)?;
    if !rules.bounds.is_confined() && !host.has_projects() {
        let too_wide = || Failure::Usage("name the folders that the agent may work in: fsgate setup HOST DIR".into());
        roots.push(environment.start().default_root().ok_or_else(too_wide)?);
        rules = rules_with(&roots)?;
    }
    let follows_project = roots.is_empty() && (rules.settings().current_project || !rules.bounds.is_confined());
    // The hook sends every delete to the tools, and with no policy each would wait for a person.
    let needs_policy = args.write && host.has_projects() && rules.policy_stat.is_none();
    let new_roots = needs_policy.then(|| starter_roots(&environment, &[])).transpose()?;
    let policy = new_roots.as_ref().map(|roots| starter(true, roots, true));
    let policy_roots =
        new_roots.map_or_else(|| rules.settings().roots.clone(), |roots| roots.iter().map(PathBuf::from).collect());
    // Cursor may start the server in home, so it has to name the project. Named roots take the place of the policy's.
    let names_project = follows_project && host == Host::Cursor;
    let mut server = server(host, &environment, if names_project { &policy_roots } else { &roots })?;
    if names_project {
        server.args.insert(1, hosts::WORKSPACE.into());
    }

    if let Some(program) = host.program().filter(|_| cfg!(target_os = "linux")) {
        say(format!(
            "{}\n\nfsgate run -- {program}\n\nThat needs no set-up, and guards scripts too. What follows gives the agent \
             fsgate's tools,\nand a hook for when it is started without `fsgate run`.\n",
            paint(STRONG, "To guard all that the agent deletes, moves or overwrites, start it like this:")
        ))?;
    }
    if !args.write {
        print(host, &environment.home, server)?;
    } else if change(host, &environment, &server, Direction::Add, policy.as_deref())? != Status::Done {
        return Ok(Status::Failed);
    }
    let rules = rules_with(&roots)?;
    if rules.bounds.is_confined() {
        super::policy::list_roots(&rules)?;
    }
    if follows_project && host.has_projects() {
        say("In each project, the server takes that project as a root.")?;
    } else if follows_project {
        say("This host has no project, so name your folders with `fsgate policy add-root DIR`.")?;
    }
    if rules.policy_stat.is_none() {
        say(
            "There is no policy yet, so every call asks and a delete is permanent. `fsgate policy init --relaxed` writes one.",
        )?;
    }
    say("Restart the host. If it does not show a request, answer it with `fsgate review`.")
}

fn print(host: Host, home: &Path, server: Server) -> CommandResult {
    if host == Host::Openclaw {
        return say(format!("{}\n\n{}\n", paint(STRONG, "Run this:"), hosts::openclaw_command(server)));
    }
    for settings in host.settings(home, &server) {
        let text = file::edited("", &settings, Direction::Add).expect("anything merges into an empty file");
        say(format!("{}\n\n{}\n", paint(STRONG, format!("Merge this into {}:", shown(&settings.path))), text.trim()))?;
    }
    if host == Host::Codex {
        say("Codex skips the hook until you trust it, under /hooks.")?;
    }
    say("With --write, this command makes these changes for you.")
}

/// No file is written unless all can be merged. `policy` is the text of one to write, where there is none.
fn changes(
    host: Host,
    environment: &Environment,
    server: &Server,
    direction: Direction,
    policy: Option<&str>,
) -> Result<Vec<FileChange>, Failure> {
    let mut settings = host.settings(&environment.home, server);
    match (host, &mut settings[..]) {
        (Host::Codex, [config, hooks]) => {
            config.edits.extend(codex::trust(
                &FileChange::new(hooks, direction)?,
                &host.hook_command(server),
                direction,
            ));
        }
        (Host::ClaudeCode, [_, hooks]) if direction == Direction::Add => hooks.edits.push(name_rules::of_claude_code()),
        _ => {}
    }
    let mut changes: Vec<_> = settings.iter().map(|file| FileChange::new(file, direction)).collect::<Result<_, _>>()?;
    if direction == Direction::Add {
        // A project of dotfiles may hold the very file that is in home.
        let is_other =
            |old: &FileChange| changes.iter().all(|new| new.path.canonicalize().ok() != old.path.canonicalize().ok());
        let old_rules = name_rules::removal(host, &settings[0].path, environment.start().project(Role::Server));
        changes.extend(old_rules.filter(is_other));
    }
    changes.extend(policy.and_then(|text| FileChange::creating(&environment.policy, text)));
    changes.retain(FileChange::is_needed);
    Ok(changes)
}

fn change(
    host: Host,
    environment: &Environment,
    server: &Server,
    direction: Direction,
    policy: Option<&str>,
) -> CommandResult {
    let planned = changes(host, environment, server, direction, policy)?;
    if planned.is_empty() {
        return say("The host's settings need no change.");
    }
    for change in &planned {
        say(paint(STRONG, shown(&change.path)))?;
        for line in change.diff() {
            say(match line.chars().next() {
                Some('+') => paint(GOOD, line),
                Some('-') => paint(BAD, line),
                _ => line,
            })?;
        }
        say("")?;
    }
    if host == Host::Codex && direction == Direction::Add {
        say("The hash tells Codex that you trust this one hook.")?;
    }
    let policy = policy.filter(|_| planned.iter().any(|change| change.path == environment.policy));
    if policy.is_some() {
        say(format!(
            "You have no policy yet, so this also writes the one above, which holds for all your agents.\n{RELAXED}\n\
             To be asked about everything, answer n, and run `fsgate policy init` first."
        ))?;
    }
    if !is_agreed()? {
        say("Nothing was changed.")?;
        return Ok(Status::Failed);
    }
    // A host that is running may have saved its settings while the question stood.
    let changes = changes(host, environment, server, direction, policy)?;
    changes.iter().try_for_each(FileChange::write)?;
    let verb = |change: &FileChange| if change.is_removed { "Removed" } else { "Wrote" };
    changes.iter().try_fold(Status::Done, |_, change| say(format!("{} {}", verb(change), shown(&change.path))))
}

fn is_agreed() -> io::Result<bool> {
    let is_typed = io::stdin().is_terminal();
    if is_typed {
        drop_typed_keys()?;
    }
    write!(anstream::stdout(), "{} ", paint(STRONG, "Make these changes? [y/n]"))?;
    io::stdout().flush()?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 || !is_typed {
        writeln!(io::stdout())?;
    }
    Ok(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
}
