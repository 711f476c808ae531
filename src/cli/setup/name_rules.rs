//! The rules against `rm` and `mv` that version 0.1.0 printed. They also block what the hook lets pass.

use std::path::{Path, PathBuf};

use super::{
    edit::{Direction, Edit, Settings, keys},
    file::FileChange,
    hosts::Host,
};

const CODEX: &str = r#"prefix_rule(
    pattern = [["rm","rmdir","unlink","mv"]],
    decision = "forbidden",
    justification = "Use fsgate's tools instead: move_file, delete_file or apply_changes.",
)"#;

const GEMINI: &str = r#"[[rule]]
commandPrefix = ["rm", "rmdir", "unlink", "mv"]
decision = "deny"
denyMessage = "Use fsgate's tools instead: move_file, delete_file or apply_changes."
priority = 900
toolName = "run_shell_command""#;

pub(super) fn of_claude_code() -> Edit {
    denials("Bash(NAME *)")
}

/// `form` has `NAME` in place of the command.
fn denials(form: &str) -> Edit {
    let rules = ["rm", "rmdir", "unlink", "mv"].map(|name| form.replace("NAME", name));
    Edit::Outdated(keys("permissions.deny"), rules.as_slice().into())
}

/// The change to the file that the rules were meant for. Rules that the user has reworded are the user's own.
///
/// `beside` is the host's first file of settings. A file that cannot be changed does not stop the set-up.
pub(super) fn removal(host: Host, beside: &Path, project: Option<PathBuf>) -> Option<FileChange> {
    let in_project = |name, edit| {
        FileChange::new(&Settings { path: project?.join(name), edits: vec![edit] }, Direction::Remove).ok()
    };
    match host {
        Host::ClaudeCode => in_project(".claude/settings.json", of_claude_code()),
        Host::Cursor => in_project(".cursor/cli.json", denials("Shell(NAME)")),
        Host::Codex => FileChange::without(&beside.with_file_name("rules/fsgate.rules"), CODEX).ok(),
        Host::Gemini => FileChange::without(&beside.with_file_name("policies/fsgate.toml"), GEMINI).ok(),
        Host::Vscode | Host::ClaudeDesktop | Host::Openclaw => None,
    }
}
