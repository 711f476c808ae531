//! The names that ask even where a broad rule allows.

use super::Pattern;

/// History and secrets.
const SENSITIVE: [&str; 3] = [".git", ".env", ".env.*"];
/// Hosts run what is there, or an agent could widen its own permissions through it. Packages ship such folders
/// too, so they do not count inside a folder that is deleted whole.
const HOST_SETTINGS: [&str; 14] = [
    ".agents",
    ".claude",
    ".claude.json",
    ".codex",
    ".copilot",
    ".cursor",
    ".gemini",
    ".github/agents",
    ".github/copilot",
    ".github/hooks",
    ".github/skills",
    ".mcp.json",
    ".openclaw",
    ".vscode",
];
/// Claude Code keeps its worktrees here. They are projects, so they do not count as its settings.
const WORKTREES: &str = ".claude/worktrees/";

/// The built-in names that a folded path passes through.
pub(super) fn names_in(path: &str, is_link: bool, is_in_deleted_folder: bool) -> impl Iterator<Item = &'static str> {
    let host_settings: &[&str] = if is_in_deleted_folder { &[] } else { &HOST_SETTINGS };
    let dots = path.match_indices('.').map(|(dot, _)| dot).filter(|&dot| dot == 0 || path[..dot].ends_with('/'));
    dots.map(|dot| &path[dot..]).filter(|rest| !rest.starts_with(WORKTREES)).filter_map(move |rest| {
        SENSITIVE.iter().chain(host_settings).copied().find(|built_in| {
            let mut names = rest.split('/');
            // A link named `.github` decides what `.github/hooks` is.
            built_in.split('/').all(|wanted| names.next().map_or(is_link, |name| is_named(wanted, name)))
        })
    })
}

/// Whether an allow pattern names `built_in` outright, and so makes an exception to it.
pub(super) fn is_lifted_by(built_in: &str, pattern: &Pattern) -> bool {
    built_in.split('/').all(|wanted| pattern.spells_out(|name| is_named(wanted, name)))
}

fn is_named(wanted: &str, name: &str) -> bool {
    wanted.strip_suffix('*').map_or(name == wanted, |prefix| name.starts_with(prefix))
}
