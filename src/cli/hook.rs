//! `fsgate hook`: reads a host's account of a tool call, and answers in that host's form.

use std::{
    env,
    io::{self, Read},
    path::{Path, PathBuf},
};

use clap::ValueEnum;
use serde_json::{Value, json};

use super::{CommandResult, Environment, Status, args::PolicyFile, environment::temporary_folder, say};
use crate::{
    gate::{Role, Start},
    hook::{self, Places, ToolUse},
    text::one_line,
};

/// A host that calls the hook for every tool sends whole files too.
const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum HookHost {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
    Vscode,
}

/// It never says "allow", which would skip the host's own question. It refuses where it fails, or hosts would go on.
pub(super) fn run(host: HookHost) -> CommandResult {
    // The parser panics on some odd input, and the refusal says so. The fuzzers tell those panics from others.
    #[cfg(not(fuzzing))]
    std::panic::set_hook(Box::new(|_| {}));
    let event = read_event();
    let refusal = match event {
        _ if Environment::is_inside_run() => None,
        event => event.and_then(|event| refusal(host, &event)).unwrap_or_else(|why| Some(hook::unreadable(&why))),
    };
    match (host, refusal) {
        // Set to fail closed, Cursor takes silence for a failure.
        (HookHost::Cursor, None) => say("{}"),
        (_, None) => Ok(Status::Done),
        (HookHost::Cursor, Some(reason)) => {
            say(json!({"permission": "deny", "agent_message": reason, "user_message": reason}))
        }
        (HookHost::Gemini, Some(reason)) => say(json!({"decision": "deny", "reason": reason})),
        (HookHost::ClaudeCode | HookHost::Codex | HookHost::Vscode, Some(reason)) => {
            say(json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }}))
        }
    }
}

fn read_event() -> Result<Value, String> {
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| format!("the hook's input cannot be read: {cause}"))? as u64 > MAX_INPUT_BYTES {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        return Err("the hook's input is larger than the limit of 64 MiB".into());
    }
    let text = String::from_utf8_lossy(&bytes);
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| format!("the hook's input is not JSON ({cause})"))
}

fn refusal(host: HookHost, event: &Value) -> Result<Option<String>, String> {
    let Some(tool_use) = tool_use(event)? else { return Ok(None) };
    let absolute = |value: &Value| value.as_str().map(PathBuf::from).filter(|path| path.is_absolute());
    let workspaces: Vec<_> = event["workspace_roots"].as_array().into_iter().flatten().filter_map(absolute).collect();
    let session = absolute(&event["cwd"]).or_else(|| workspaces.first().cloned()).or_else(|| env::current_dir().ok());
    let session = session.ok_or("the hook's input has no \"cwd\"")?;
    let named = text_in(&event["tool_input"], &["dir_path", "workdir", "working_directory", "cwd"]);
    let folder = named.map_or(session.clone(), |named| session.join(named));
    // The `cwd` of Claude Code follows the agent's `cd`, and that of Codex is the command's own.
    let started_in = env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from).into_iter().chain(env::current_dir());
    let projects = workspaces.into_iter().chain(started_in).map(|folder| (folder, Role::Server));
    let role = if matches!(host, HookHost::Codex) { Role::Command } else { Role::Server };
    Ok(hook::refusal(tool_use, folder, places(projects.chain([(session, role)]))?))
}

/// Hosts read one another's settings, so every host's names for its tools count, whichever host was named.
fn tool_use(event: &Value) -> Result<Option<ToolUse>, String> {
    let (name, input) =
        (event["tool_name"].as_str().ok_or("the hook's input has no \"tool_name\"")?, &event["tool_input"]);
    let (kind, keys): (fn(String) -> ToolUse, &[&str]) = match name {
        "Bash" | "Shell" | "run_shell_command" | "run_in_terminal" | "runTerminalCommand" => {
            (ToolUse::Shell, &["command"])
        }
        "Monitor" | "send_to_terminal" if input["command"].is_string() => (ToolUse::Shell, &["command"]),
        "apply_patch" => (ToolUse::Patch, &["command", "input"]),
        "Delete" => (ToolUse::Delete, &["file_path", "path", "target_file"]),
        _ => return Ok(None),
    };
    let text = text_in(input, keys).ok_or_else(|| format!("the input of {name} has no text in \"{}\"", keys[0]))?;
    Ok(Some(kind(text.into())))
}

fn text_in<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object[key].as_str())
}

/// The role says whether a folder outside git is a project.
fn places(working_folders: impl Iterator<Item = (PathBuf, Role)>) -> Result<Places, String> {
    let Environment { home, config, state, policy, .. } =
        Environment::read(&PolicyFile::default()).map_err(|error| one_line(&error.to_string()))?;
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let temporary: Vec<_> =
        temporary_folder().into_iter().chain(["/tmp", "/var/tmp"].map(|path| real(path.as_ref()))).collect();
    let projects =
        working_folders.filter_map(|(folder, role)| Start::new(Some(real(&folder)), Some(&home)).project(role));
    // An agent that stands in a temporary folder itself has no project there.
    let projects = projects.filter(|project| !temporary.contains(project));
    let lasting = projects.chain([&home, &config, &state, &policy].map(|path| real(path))).collect();
    Ok(Places { home, temporary, lasting })
}
