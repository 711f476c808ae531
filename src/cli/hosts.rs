//! How each MCP host registers a server, and how it keeps an agent from `rm` and `mv`.

use std::collections::BTreeMap;

use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The commands that fsgate stands in for.
const REPLACED: [&str; 4] = ["rm", "rmdir", "unlink", "mv"];

/// What an agent is told when it is turned away, where the host passes a reason on.
const REASON: &str = "Use fsgate's tools instead: move_file, delete_file or apply_changes.";

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Host {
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

/// What to do, and the text to paste for it.
type Step = (&'static str, String);

impl Host {
    /// A server that `follows_project` is registered once for all projects.
    pub(super) fn steps(self, server: Server, follows_project: bool) -> Vec<Step> {
        match self {
            Self::ClaudeCode => claude_code(&server, follows_project),
            Self::ClaudeDesktop => claude_desktop(&server),
            Self::Cursor => cursor(&server),
            Self::Vscode => vscode(&server),
            Self::Codex => codex(&server),
            Self::Gemini => gemini(&server),
            Self::Openclaw => openclaw(server),
        }
    }

    /// Whether the host may substitute a variable in `text`, and so give the server another root than was meant.
    pub(super) fn would_expand(self, text: &str) -> bool {
        match self {
            Self::Codex => false,
            Self::Gemini => text.contains('$'),
            _ => text.contains("${"),
        }
    }
}

fn claude_code(server: &Server, follows_project: bool) -> Vec<Step> {
    let rules = json!({"permissions": {"deny": REPLACED.map(|name| format!("Bash({name} *)"))}});
    // The name comes first, since `--env` would take it for one more variable.
    if follows_project {
        vec![
            ("Run this, for all projects:", server.added_by("claude mcp add fsgate --scope user --transport stdio")),
            ("To turn rm and mv away, merge this into ~/.claude/settings.json:", pretty(&rules)),
        ]
    } else {
        vec![
            ("Run this in your project:", server.added_by("claude mcp add fsgate --transport stdio")),
            ("To turn rm and mv away, merge this into .claude/settings.json:", pretty(&rules)),
        ]
    }
}

fn claude_desktop(server: &Server) -> Vec<Step> {
    let heading = "Merge this into ~/Library/Application Support/Claude/claude_desktop_config.json:";
    vec![(heading, pretty(&json!({"mcpServers": {"fsgate": server}})))]
}

fn cursor(server: &Server) -> Vec<Step> {
    let rules = json!({"permissions": {"allow": [], "deny": REPLACED.map(|name| format!("Shell({name})"))}});
    vec![
        (
            "Merge this into .cursor/mcp.json, or ~/.cursor/mcp.json for all projects:",
            pretty(&json!({"mcpServers": {"fsgate": server.typed()}})),
        ),
        ("To turn rm and mv away in Cursor's command line, merge this into .cursor/cli.json:", pretty(&rules)),
    ]
}

fn vscode(server: &Server) -> Vec<Step> {
    let mut named = server.typed();
    named["name"] = "fsgate".into();
    let rules: Map<_, _> = REPLACED.into_iter().map(|name| (name.into(), false.into())).collect();
    vec![
        ("Run this, for all workspaces:", shell(["code", "--add-mcp", &named.to_string()])),
        ("Or merge this into .vscode/mcp.json:", pretty(&json!({"servers": {"fsgate": server.typed()}}))),
        (
            "To have rm and mv always ask you, merge this into .vscode/settings.json:",
            pretty(&json!({"chat.tools.terminal.autoApprove": rules})),
        ),
    ]
}

fn codex(server: &Server) -> Vec<Step> {
    let rules = format!(
        "prefix_rule(\n    pattern = [{}],\n    decision = \"forbidden\",\n    justification = {},\n)",
        json!(REPLACED),
        json!(REASON)
    );
    vec![
        ("Run this:", server.added_by("codex mcp add fsgate")),
        ("Or add this to ~/.codex/config.toml:", toml(&json!({"mcp_servers": {"fsgate": server}}))),
        ("To turn rm and mv away, save this as ~/.codex/rules/fsgate.rules:", rules),
    ]
}

fn gemini(server: &Server) -> Vec<Step> {
    let rules = json!({"rule": [{
        "toolName": "run_shell_command",
        "commandPrefix": REPLACED,
        "decision": "deny",
        "priority": 900,
        "denyMessage": REASON,
    }]});
    // It wants the program before `--`, and refuses the project scope in a folder that is not trusted yet.
    let program = shell([server.command.as_str()]);
    let args = shell(server.args.iter().map(String::as_str));
    vec![
        ("Run this:", format!("gemini mcp add --scope user fsgate {program}{} -- {args}", server.env_options())),
        ("To turn rm and mv away, save this as ~/.gemini/policies/fsgate.toml:", toml(&rules)),
    ]
}

fn openclaw(mut server: Server) -> Vec<Step> {
    // Policy plugins for OpenClaw class tools by name, and know only these two.
    server.args.extend(["--tools".into(), "move_file,delete_file".into()]);
    vec![("Run this:", shell(["openclaw", "mcp", "set", "fsgate", &json!(server).to_string()]))]
}

impl Server {
    fn added_by(&self, registrar: &str) -> String {
        let line = shell([&self.command].into_iter().chain(&self.args).map(String::as_str));
        format!("{registrar}{} -- {line}", self.env_options())
    }

    fn env_options(&self) -> String {
        self.env.iter().map(|(name, value)| format!(" --env {name}={}", shell([value.as_str()]))).collect()
    }

    fn typed(&self) -> Value {
        let mut server = json!(self);
        server["type"] = "stdio".into();
        server
    }
}

fn shell<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::try_join(words).expect("no path holds a NUL")
}

fn pretty(settings: &Value) -> String {
    format!("{settings:#}")
}

fn toml(settings: &Value) -> String {
    toml::to_string(settings).expect("the settings are a table without nulls")
}
