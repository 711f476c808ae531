//! The names that ask even where a broad rule allows.

use super::Pattern;

/// History and secrets.
const SENSITIVE: [&str; 3] = [".git", ".env", ".env.*"];
/// Hosts and tools run what is there, or an agent could widen its own permissions through it. Packages ship such folders
/// too, so they do not count inside a folder that is deleted whole.
const HOST_SETTINGS: &[&str] = &[
    ".agents",
    ".claude",
    ".claude.json",
    ".clinerules/hooks",
    ".codex",
    ".copilot",
    ".cursor",
    ".devcontainer",
    ".devcontainer.json",
    ".gemini",
    ".github/agents",
    ".github/copilot",
    ".github/hooks",
    ".github/skills",
    ".husky",
    ".kiro/settings",
    ".lefthook-local.yml",
    ".lefthook.yml",
    ".mcp.json",
    ".openclaw",
    ".opencode",
    ".pre-commit-config.yaml",
    ".roo/mcp.json",
    ".vscode",
    ".windsurf",
    "lefthook-local.yml",
    "lefthook.yml",
    "opencode.json",
    "opencode.jsonc",
];
/// Claude Code keeps its worktrees here. They are projects, so they do not count as its settings.
const WORKTREES: &str = ".claude/worktrees/";

/// The built-in names that a folded path passes through.
pub(super) fn names_in(path: &str, is_link: bool, is_in_deleted_folder: bool) -> impl Iterator<Item = &'static str> {
    let host_settings: &[&str] = if is_in_deleted_folder { &[] } else { HOST_SETTINGS };
    // The first name of each holds a dot, which rules most names out at once.
    let starts = path.match_indices('.').filter_map(|(dot, _)| match path[..dot].rfind(['/', '.']) {
        Some(before) => path[before..].starts_with('/').then_some(before + 1),
        None => Some(0),
    });
    starts.map(|start| &path[start..]).filter(|rest| !rest.starts_with(WORKTREES)).filter_map(move |rest| {
        SENSITIVE.iter().chain(host_settings).copied().filter(|name| name.bytes().next() == rest.bytes().next()).find(
            |built_in| {
                let mut names = rest.split('/');
                // A link named `.github` decides what `.github/hooks` is.
                built_in.split('/').all(|wanted| names.next().map_or(is_link, |name| is_named(wanted, name)))
            },
        )
    })
}

/// Such a name asks because the file may be the only copy of a secret, which `.env.example` in a commit is not.
pub(super) fn is_for_secrets(built_in: &str) -> bool {
    built_in.starts_with(".env")
}

/// Whether an allow pattern names `built_in` outright, and so makes an exception to it.
pub(super) fn is_lifted_by(built_in: &str, pattern: &Pattern) -> bool {
    built_in.split('/').all(|wanted| pattern.spells_out(|name| is_named(wanted, name)))
}

fn is_named(wanted: &str, name: &str) -> bool {
    wanted.strip_suffix('*').map_or(name == wanted, |prefix| name.starts_with(prefix))
}
