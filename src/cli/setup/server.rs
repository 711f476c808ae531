//! How a host is to start the server, wherever it does that and with however few variables.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use super::hosts::{Host, Server};
use crate::{
    cli::{Environment, Failure},
    text::{printable, shown},
};

/// Hosts pass few variables on. Without these the server would miss the policy, and `fsgate review` its queue.
const VARIABLES: [&str; 2] = ["XDG_CONFIG_HOME", "XDG_STATE_HOME"];

pub(super) fn server(host: Host, environment: &Environment, roots: &[PathBuf]) -> Result<Server, Failure> {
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
