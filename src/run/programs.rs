//! Recognises agents and shells by their arguments, and finds the command that an agent has wrapped in its own.

use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

use crate::text::shell_word;

pub(super) struct Agent {
    /// The name that it is started by.
    pub(super) program: &'static str,
    pub(super) name: &'static str,
    /// How the names of its own entries in home start.
    pub(super) state_prefix: &'static str,
}

const AGENTS: [Agent; 3] = [
    Agent { program: "claude", name: "Claude Code", state_prefix: ".claude" },
    Agent { program: "codex", name: "Codex", state_prefix: ".codex" },
    Agent { program: "gemini", name: "Gemini CLI", state_prefix: ".gemini" },
];
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish"];
const INTERPRETERS: [&str; 3] = ["node", "bun", "deno"];
const SANDBOXES: [&str; 2] = ["codex-linux-sandbox", "bwrap"];
/// The shell options whose value is the next word.
const WITH_VALUE: [&str; 6] = ["-o", "+o", "-O", "+O", "--rcfile", "--init-file"];

#[derive(Clone, Copy)]
pub(super) enum Program {
    Agent(&'static Agent),
    /// It runs a script, or with `has_line` the text after `-c`.
    Shell {
        has_line: bool,
    },
    InteractiveShell,
    Other,
}

impl Program {
    pub(super) fn of(words: &[OsString]) -> Self {
        let Some((program, rest)) = words.split_first() else { return Self::Other };
        if is_shell(program) {
            return shell_input(rest).map_or(Self::InteractiveShell, |(has_line, _)| Self::Shell { has_line });
        }
        let script = rest.iter().find(|word| !is_option(word)).filter(|_| INTERPRETERS.contains(&name(program)));
        let name = name(script.unwrap_or(program));
        let name = [".js", ".exe"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
        AGENTS.iter().find(|agent| agent.program == name).map_or(Self::Other, Self::Agent)
    }
}

/// The command as it was typed. Agents add the names of new temporary files, which would make each repeat another command.
pub(super) fn command_line(words: &[OsString]) -> String {
    let Some((program, rest)) = words.split_first() else { return String::new() };
    let inner = rest.iter().position(|word| word == "--").filter(|_| SANDBOXES.contains(&name(program)));
    match (inner, is_shell(program).then(|| shell_input(rest)).flatten()) {
        (Some(end), _) => command_line(&rest[end + 1..]),
        (_, Some((true, line))) => unwrapped(&line.to_string_lossy()),
        _ => words
            .iter()
            .map(|word| if word.is_empty() { "''".into() } else { shell_word(word) })
            .collect::<Vec<_>>()
            .join(" "),
    }
}

fn unwrapped(line: &str) -> String {
    // Claude Code: `source SNAPSHOT && ... && eval 'COMMAND' < /dev/null && pwd -P >| FILE`.
    let evaluated = || {
        let words = shlex::split(line).filter(|_| line.contains(" && pwd -P >"))?;
        let sandboxed = words.iter().any(|word| name(word.as_ref()) == "bwrap").then(|| words.last()).flatten();
        let position = words.iter().position(|word| word == "eval");
        position
            .and_then(|position| words.get(position + 1).cloned())
            .or_else(|| sandboxed.map(|inner| unwrapped(inner)))
    };
    // Gemini CLI: `shopt ...; { COMMAND }; __code=$?; pgrep ...`.
    let in_braces = || {
        let (start, _) = line.rsplit_once("__code=$?")?;
        Some(start[start.find(['{', '('])? + 1..start.rfind(['}', ')'])?].trim().trim_end_matches(';').to_owned())
    };
    evaluated().or_else(in_braces).unwrap_or_else(|| line.into())
}

/// The first operand of a shell, and whether `-c` makes it a command line.
fn shell_input(words: &[OsString]) -> Option<(bool, &OsString)> {
    let (mut has_line, mut words) = (false, words.iter());
    while let Some(word) = words.next() {
        match word.to_str().filter(|text| text.starts_with(['-', '+'])) {
            Some(option) if WITH_VALUE.contains(&option) => drop(words.next()),
            Some(option) => has_line |= !option.starts_with("--") && option.contains('c'),
            None => return Some((has_line, word)),
        }
    }
    None
}

/// A login shell has a dash before its name.
fn is_shell(program: &OsStr) -> bool {
    SHELLS.contains(&name(program).trim_start_matches('-'))
}

fn is_option(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

fn name(program: &OsStr) -> &str {
    Path::new(program).file_name().and_then(OsStr::to_str).unwrap_or_default()
}
