//! fsgate's own commands. With those for people, an agent could answer its own requests or choose its own rules.

use super::{Arguments, Invocation};
use crate::hook::findings::{Findings, MoveOptions};

/// These decide which policy and which queue fsgate uses.
const VARIABLES: [&str; 4] = ["FSGATE_POLICY", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "HOME"];

pub(super) fn examine(invocation: &Invocation, findings: &mut Findings) {
    let words = invocation.arguments();
    let Some((verb, rest)) = words.split_first() else { return };
    let arguments = match verb.text.as_str() {
        "run" => Arguments::parse_leading(rest, "--policy"),
        _ => Arguments::parse(rest, "--policy"),
    };
    let first = arguments.operands.first().map_or("", |word| &word.text);
    let sets_variable = invocation.variables.iter().any(|(name, _)| VARIABLES.contains(&name.as_str()));
    let paths = invocation.paths(&arguments.operands);
    let command = match verb.text.as_str() {
        _ if arguments.has("-h --help") => return,
        "call" | "serve" | "run" | "restore" if arguments.has("--policy") || sets_variable => {
            return findings
                .refuse("Only the user chooses fsgate's policy and folders. Run it without naming any.".into());
        }
        // At a terminal these ask their caller, who here is the agent.
        "delete" => return findings.delete("`fsgate delete`", &paths, arguments.has("-r --recursive"), false),
        "move" if paths.len() == 2 => {
            let options = MoveOptions { is_into_folder: Some(false), ..MoveOptions::default() };
            return findings.move_to("`fsgate move`", &paths[..1], &paths[1], options);
        }
        "apply" | "undo" if !arguments.has("--dry-run") => verb.text.clone(),
        "restore" if arguments.has("--overwrite") => "restore --overwrite".into(),
        "review" if !arguments.has("--list --show") => "review".into(),
        "purge" => "purge".into(),
        "policy" if matches!(first, "init" | "add-root") => format!("policy {first}"),
        "setup" if arguments.has("--write --remove") => "setup".into(),
        _ => return,
    };
    findings.refuse(format!("`fsgate {command}` is for the user. Use fsgate's tools, or ask the user to run it."));
}
