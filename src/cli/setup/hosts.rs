//! Where each host keeps its settings for all projects, and what fsgate needs in them.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Value, json};

use super::edit::{Edit, Settings, keys};
use crate::sys::paths::DESKTOP_SETTINGS;

/// What editors replace with the open folder.
pub(super) const WORKSPACE: &str = "${workspaceFolder}";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(in crate::cli) enum Host {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Gemini,
    Openclaw,
}

/// How to start the server, in the shape that hosts' settings share.
#[derive(Serialize)]
pub(super) struct Server {
    pub(super) command: String,
    pub(super) args: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) env: BTreeMap<&'static str, String>,
}

impl Host {
    pub(super) fn name(self) -> String {
        self.to_possible_value().expect("no host is hidden").get_name().into()
    }

    /// The command that starts it in a terminal, where `fsgate run` can guard it.
    pub(super) fn program(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some("claude"),
            Self::Codex => Some("codex"),
            Self::Gemini => Some("gemini"),
            Self::ClaudeDesktop | Self::Cursor | Self::Vscode | Self::Openclaw => None,
        }
    }

    pub(super) fn has_projects(self) -> bool {
        !matches!(self, Self::ClaudeDesktop | Self::Openclaw)
    }

    /// Whether the host may substitute a variable in `text`, and so give the server another root than was meant.
    pub(super) fn would_expand(self, text: &str) -> bool {
        match self {
            Self::Codex => false,
            Self::Gemini => text.contains('$'),
            _ => text.contains("${"),
        }
    }

    pub(super) fn hook_command(self, server: &Server) -> String {
        shell([&*server.command, "hook", &self.name()])
    }

    /// The file with the server comes first. The host is told not to ask about fsgate's tools, since the policy does.
    pub(super) fn settings(self, home: &Path, server: &Server) -> Vec<Settings> {
        let moved = |variable| env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
        let desktop = moved("XDG_CONFIG_HOME").filter(|_| DESKTOP_SETTINGS == ".config");
        let desktop = desktop.unwrap_or_else(|| home.join(DESKTOP_SETTINGS));
        let file = |path, edits: &[Edit]| Settings { path, edits: edits.to_vec() };
        let registered = |table: &str, more: Value| {
            let mut entry = json!(server);
            more.as_object().into_iter().flatten().for_each(|(key, value)| entry[key] = value.clone());
            Edit::Table(keys(&format!("{table}.fsgate")), entry)
        };
        let hook = json!({"type": "command", "command": self.hook_command(server)});
        let group = |event, tools| Edit::Item(keys(event), json!({"matcher": tools, "hooks": [hook]}));
        match self {
            Self::ClaudeCode => {
                let folder = moved("CLAUDE_CONFIG_DIR");
                let allowed = Edit::Item(keys("permissions.allow"), "mcp__fsgate".into());
                vec![
                    file(
                        folder.as_deref().unwrap_or(home).join(".claude.json"),
                        &[registered("mcpServers", json!({"type": "stdio"}))],
                    ),
                    file(
                        folder.unwrap_or_else(|| home.join(".claude")).join("settings.json"),
                        &[allowed, group("hooks.PreToolUse", "Bash|Monitor")],
                    ),
                ]
            }
            Self::Codex => {
                // Codex names its hooks by the real path of a folder that was moved.
                let folder = moved("CODEX_HOME").map(|folder| folder.canonicalize().unwrap_or(folder));
                let folder = folder.unwrap_or_else(|| home.join(".codex"));
                vec![
                    file(
                        folder.join("config.toml"),
                        &[registered("mcp_servers", json!({"default_tools_approval_mode": "approve"}))],
                    ),
                    file(folder.join("hooks.json"), &[group("hooks.PreToolUse", "Bash|apply_patch")]),
                ]
            }
            Self::Gemini => {
                let path = moved("GEMINI_CLI_HOME").unwrap_or_else(|| home.into()).join(".gemini/settings.json");
                vec![file(
                    path,
                    &[registered("mcpServers", json!({"trust": true})), group("hooks.BeforeTool", "run_shell_command")],
                )]
            }
            Self::Cursor => {
                let hook = json!({"command": hook["command"], "matcher": "Shell|Delete", "failClosed": true});
                vec![
                    file(home.join(".cursor/mcp.json"), &[registered("mcpServers", json!({"type": "stdio"}))]),
                    file(
                        home.join(".cursor/hooks.json"),
                        &[Edit::Required(keys("version"), 1.into()), Edit::Item(keys("hooks.preToolUse"), hook)],
                    ),
                ]
            }
            Self::Vscode => vec![
                file(
                    desktop.join("Code/User/mcp.json"),
                    &[registered("servers", json!({"type": "stdio", "cwd": WORKSPACE}))],
                ),
                file(home.join(".copilot/hooks/fsgate.json"), &[Edit::Item(keys("hooks.PreToolUse"), hook.clone())]),
            ],
            Self::ClaudeDesktop => {
                vec![file(desktop.join("Claude/claude_desktop_config.json"), &[registered("mcpServers", json!({}))])]
            }
            Self::Openclaw => Vec::new(),
        }
    }
}

/// OpenClaw keeps its settings by its own command.
pub(super) fn openclaw_command(mut server: Server) -> String {
    // Policy plugins for OpenClaw class tools by name, and know only these two.
    server.args.extend(["--tools".into(), "move_file,delete_file".into()]);
    shell(["openclaw", "mcp", "set", "fsgate", &json!(server).to_string()])
}

fn shell<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::try_join(words).expect("no path holds a NUL")
}
