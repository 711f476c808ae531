//! Recognises agents and shells by their arguments.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

pub(super) struct Agent {
    /// The name that it is started by.
    pub(super) program: &'static str,
    pub(super) name: &'static str,
    /// How the names of its own entries in home start.
    pub(super) state_prefix: &'static str,
    /// The variable that moves its state, and the state's path below the folder that it names.
    state_variable: (&'static str, &'static str),
}

const AGENTS: [Agent; 3] = [
    Agent {
        program: "claude",
        name: "Claude Code",
        state_prefix: ".claude",
        state_variable: ("CLAUDE_CONFIG_DIR", ""),
    },
    Agent { program: "codex", name: "Codex", state_prefix: ".codex", state_variable: ("CODEX_HOME", "") },
    Agent {
        program: "gemini",
        name: "Gemini CLI",
        state_prefix: ".gemini",
        state_variable: ("GEMINI_CLI_HOME", ".gemini"),
    },
];
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish"];
const INTERPRETERS: [&str; 3] = ["node", "bun", "deno"];
/// Codex starts a sandbox with this last argument for each file that its patch tool touches.
const FILE_HELPER: &str = "--codex-run-as-fs-helper";
/// The shell options whose value is the next word.
const WITH_VALUE: [&str; 6] = ["-o", "+o", "-O", "+O", "--rcfile", "--init-file"];

#[derive(Clone, Copy)]
pub(super) enum Program {
    Agent(&'static Agent),
    /// A process through which an agent makes its own edits.
    FileHelper,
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
        if rest.last().is_some_and(|word| word == FILE_HELPER) {
            return Self::FileHelper;
        }
        let script = rest.iter().find(|word| !is_option(word)).filter(|_| INTERPRETERS.contains(&name(program)));
        let name = name(script.unwrap_or(program));
        let name = [".js", ".exe"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
        AGENTS.iter().find(|agent| agent.program == name).map_or(Self::Other, Self::Agent)
    }
}

/// The real paths of the folders in which the environment tells agents to keep their state. They may not exist yet.
pub(super) fn state_folders() -> Vec<PathBuf> {
    let real = |path: PathBuf| {
        path.ancestors().find_map(|above| {
            Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?).components().collect())
        })
    };
    let named = |(variable, below)| Some(std::path::absolute(std::env::var_os(variable)?).ok()?.join(below));
    AGENTS.iter().filter_map(|agent| named(agent.state_variable)).filter_map(real).collect()
}

/// The text that a shell was given with `-c`.
pub(super) fn shell_line(words: &[OsString]) -> Option<&OsString> {
    let (program, rest) = words.split_first()?;
    shell_input(rest).filter(|(has_line, _)| *has_line && is_shell(program)).map(|(_, line)| line)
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

pub(super) fn name(program: &OsStr) -> &str {
    Path::new(program).file_name().and_then(OsStr::to_str).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(line: &str) -> &'static str {
        match Program::of(&line.split(' ').map(Into::into).collect::<Vec<_>>()) {
            Program::Agent(agent) => agent.name,
            Program::FileHelper => "file helper",
            Program::Shell { has_line: true } => "shell line",
            Program::Shell { has_line: false } => "shell script",
            Program::InteractiveShell => "interactive shell",
            Program::Other => "other",
        }
    }

    #[test]
    fn programs_are_known_by_their_arguments() {
        for (line, expected) in [
            ("claude --print Tidy", "Claude Code"),
            ("/usr/lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe", "Claude Code"),
            ("node /usr/bin/codex exec Tidy", "Codex"),
            ("/opt/vendor/x86_64-unknown-linux-musl/bin/codex exec Tidy", "Codex"),
            ("/usr/bin/node --max-old-space-size=12051 /usr/bin/gemini --yolo", "Gemini CLI"),
            ("codex-linux-sandbox --command-cwd /shop -- /opt/bin/codex --codex-run-as-fs-helper", "file helper"),
            ("/opt/bin/codex --codex-run-as-fs-helper", "file helper"),
            ("codex-linux-sandbox --command-cwd /shop -- /bin/bash -c ls", "other"),
            ("/bin/bash -lc ls", "shell line"),
            ("bash -c -l ls", "shell line"),
            ("bash -o pipefail build.sh -c", "shell script"),
            ("-zsh", "interactive shell"),
            ("bash --rcfile rc -i", "interactive shell"),
            ("cat claude", "other"),
        ] {
            assert_eq!(kind(line), expected, "{line}");
        }
    }
}
