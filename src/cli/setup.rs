//! `fsgate setup`: works out how a host should start the server. It prints, and changes nothing.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use super::{
    CommandResult, Environment, Failure, args,
    hosts::{Host, Server},
    say,
    style::{STRONG, paint},
};
use crate::{
    GateBuilder,
    text::{printable, shown},
};

/// Hosts pass few variables on. Without these the server would miss the policy, and `fsgate review` its queue.
const VARIABLES: [&str; 2] = ["XDG_CONFIG_HOME", "XDG_STATE_HOME"];

pub(super) fn run(host: Host, args: &args::ServerOptions) -> CommandResult {
    let environment = Environment::read(&args.policy)?;
    let mut roots = environment.roots(&args.roots)?;
    let rules_with = |roots: &[PathBuf]| roots.iter().fold(environment.builder(), GateBuilder::root).build()?.rules();
    // A host may start the server anywhere, so the current directory is written out.
    if !rules_with(&roots)?.bounds.is_confined() {
        let too_wide = || Failure::Usage("name the folders that the agent may work in: fsgate setup HOST DIR".into());
        roots.push(environment.start().default_root().ok_or_else(too_wide)?);
    }
    let rules = rules_with(&roots)?;
    let follows_project = roots.is_empty() && rules.settings().current_project;

    for (heading, text) in host.steps(server(host, &environment, &roots)?, follows_project) {
        say(format!("{}\n\n{}\n", paint(STRONG, heading), text.trim_end()))?;
    }
    super::policy::list_roots(&rules)?;
    if follows_project {
        say(
            "The project that the host starts the server in is a root. If it starts it in none, name your folders with \
             `fsgate policy add-root DIR`.",
        )?;
    }
    if rules.policy_stat.is_none() {
        say("There is no policy yet, so every call asks. `fsgate policy init` writes one.")?;
    }
    say("Restart the host. If it does not show a request, answer it with `fsgate review`.")
}

fn server(host: Host, environment: &Environment, roots: &[PathBuf]) -> Result<Server, Failure> {
    let text = |path: &Path| pasteable(host, path);
    let mut args = vec!["serve".into()];
    for root in roots {
        args.push(text(root)?);
    }
    if environment.is_policy_named {
        args.extend(["--policy".into(), text(&environment.policy)?]);
    }
    let mut variables = BTreeMap::new();
    for name in VARIABLES {
        // The XDG specification says to ignore a relative path.
        if let Some(folder) = env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute()) {
            variables.insert(name, text(&folder)?);
        }
    }
    Ok(Server { command: text(&executable()?)?, args, env: variables })
}

/// A link on `PATH` is preferred to the file behind it, whose path may change with the next upgrade.
fn executable() -> Result<PathBuf, Failure> {
    let real = env::current_exe()?.canonicalize()?;
    let search_path = env::var_os("PATH").unwrap_or_default();
    let mut links = env::split_paths(&search_path).map(|folder| folder.join("fsgate"));
    Ok(links.find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|file| file == real)).unwrap_or(real))
}

/// Refuses what no quoting would carry unchanged through a terminal and the host's settings.
fn pasteable(host: Host, path: &Path) -> Result<String, Failure> {
    let fault = match path.to_str() {
        None => "is not UTF-8",
        Some(text) if printable(text) != text => "holds a control or invisible character",
        Some(text) if host.would_expand(text) => "holds what the host would take for a variable",
        Some(text) => return Ok(text.into()),
    };
    Err(Failure::Usage(format!("{} {fault}; use a link to it that has a plainer name", shown(path))))
}
