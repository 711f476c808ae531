//! Finds the command that a model wrote inside the one that its agent runs.
//!
//! Agents add the names of new temporary files, which would make each repeat another command. A wrapper is taken off
//! only once and by its ends, so that nothing in the model's own text can hide a part of it.

use std::ffi::OsString;

use super::programs::{name, shell_line};
use crate::text::shell_word;

/// The command as it was typed.
pub(super) fn command_line(words: &[OsString]) -> String {
    tool_call(words).unwrap_or_else(|| typed(words))
}

/// The model's command, if the words are those of a known agent's tool call.
pub(super) fn tool_call(words: &[OsString]) -> Option<String> {
    if let Some(inner) = launched_by_codex(words) {
        return Some(command_line(inner));
    }
    let line = shell_line(words)?.to_string_lossy();
    // Claude Code starts its sandbox from a script, which has the command as its last argument.
    let last = words.last()?.to_string_lossy();
    of_codex(&line).or_else(|| of_gemini(&line)).or_else(|| of_claude(&last))
}

fn typed(words: &[OsString]) -> String {
    let quoted = |word: &OsString| if word.is_empty() { "''".into() } else { shell_word(word) };
    // The words after the line are its `$1` and so on, without which it would not tell what it acts on.
    match shell_line(words).filter(|line| words.last().is_some_and(|last| std::ptr::eq(last, *line))) {
        Some(line) => line.to_string_lossy().into(),
        None => words.iter().map(quoted).collect::<Vec<_>>().join(" "),
    }
}

/// One process is first a launcher, then the sandbox if there is one. Each has the rest as its last arguments.
fn launched_by_codex(words: &[OsString]) -> Option<&[OsString]> {
    match words {
        [program, rest @ ..] if name(program) == "codex-linux-sandbox" => {
            rest.iter().position(|word| word == "--").map(|end| &rest[end + 1..])
        }
        [_, option, rest @ ..] if option == "--codex-run-as-process-setup" => {
            rest.last_chunk::<3>().map(|shell| &shell[..]).filter(|shell| shell_line(shell).is_some())
        }
        _ => None,
    }
}

/// Some 40 kB that restore the environment, a blank line, and `exec 'SHELL' -c 'COMMAND'`.
fn of_codex(line: &str) -> Option<String> {
    let (start, _) = line.split_once("\n\nexec '").filter(|_| line.starts_with("__CODEX_SNAPSHOT_"))?;
    let words: Vec<OsString> = shlex::split(&line[start.len()..])?.into_iter().skip(1).map(Into::into).collect();
    Some(typed(&words))
}

fn of_gemini(line: &str) -> Option<String> {
    let (start, rest) = line.split_once("\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n")?;
    rest.strip_suffix("\n)\n__code=$?\nexit $__code").filter(|_| !start.contains('\n')).map(Into::into)
}

/// `... && eval 'COMMAND' < /dev/null && pwd -P >| FILE`. Its sandbox hands that down through several shells, each time
/// as the last word.
fn of_claude(line: &str) -> Option<String> {
    let words = line.contains(" && pwd -P >| ").then(|| shlex::split(line))??;
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [.., "&&", "eval", command, "<", "/dev/null", "&&", "pwd", "-P", ">|", _]
        | [.., "&&", "eval", command, "&&", "pwd", "-P", ">|", _] => Some(command.into()),
        [.., "-c", inner] => of_claude(inner),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // The wrappers are those of the versions in tests/hosts, with their long middles left out.

    fn quoted(text: &str) -> String {
        format!("'{}'", text.replace('\'', r#"'"'"'"#))
    }

    fn claude(command: &str, input: &str) -> String {
        let start = r#"source /home/me/.claude/shell-snapshots/snapshot-bash-tqqfsjioipin.sh 2>/dev/null || true && \builtin shopt -u extglob failglob 2>/dev/null || true && { 'eval' 'case "$__cc_lib_drop" in '"'"''"'"') ;; esac' 2>/dev/null || :; }"#;
        format!("{start} && eval {}{input} && pwd -P >| /tmp/claude-0c76-cwd", quoted(command))
    }

    fn claude_in_sandbox(command: &str) -> String {
        let inner = format!("exec 3<&- || exit 126; {}", claude(command, " < /dev/null"));
        let proxied = format!("_srt_http=$!\n/proc/self/fd/3 /bin/bash -c {}", quoted(&inner));
        let sandboxed = quoted(&format!("/bin/bash -c {}", quoted(&proxied)));
        format!("/usr/bin/bwrap --new-session -- /bin/bash -c {sandboxed}")
    }

    fn codex(command: &str) -> String {
        let start = "__CODEX_SNAPSHOT_OVERRIDE_SET_5=\"${CODEX_TOOL_CALL_ID+x}\"\nexport PATH='/opt/codex-path'";
        format!("{start}\n\nexec '/bin/bash' -c {}", quoted(command))
    }

    fn gemini(command: &str) -> String {
        let start =
            "shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file=/tmp/gemini-shell-Szdsy1/bgpids.tmp";
        format!("{start}\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n{command}\n)\n__code=$?\nexit $__code")
    }

    fn words(start: &str, last: &str) -> Vec<OsString> {
        start.split(' ').chain([last]).map(Into::into).collect()
    }

    #[test]
    fn a_tool_call_is_what_the_model_wrote() {
        const SANDBOX: &str = "/home/me/.codex/tmp/codex-arg0UpyOHk/codex-linux-sandbox --command-cwd /shop --";
        const LAUNCHER: &str = "/proc/self/exe --codex-run-as-process-setup 57 21948 pipe  /shop";
        let plain = ["rm a.txt", "echo 'it' \"x\" hi! | cat # c", "cat > e.txt <<'EOF'\nhi $x\nEOF", "(rm -- a) &"];
        let disguised = [claude("ls", ""), codex("ls"), gemini("ls")].map(|wrapped| format!("rm a.txt; {wrapped}"));
        for command in plain.into_iter().chain(disguised.iter().map(String::as_str)) {
            for words in [
                words("/bin/bash -c", &claude(command, " < /dev/null")),
                words("/usr/bin/zsh -c", &claude(command, "")),
                words("/bin/sh -c eval\t\"$1\" /bin/sh", &claude_in_sandbox(command)),
                words("/bin/bash -c", &codex(command)),
                words(&format!("{SANDBOX} /bin/bash -c"), &codex(command)),
                words(&format!("{LAUNCHER} {SANDBOX} /bin/bash -c"), &codex(command)),
                words("/usr/bin/bash -c", &gemini(command)),
            ] {
                assert_eq!(tool_call(&words).as_deref(), Some(command), "{words:?}");
            }
        }
        assert_eq!(tool_call(&words(&format!("{SANDBOX} /bin/bash -lc"), "rm a.txt")).as_deref(), Some("rm a.txt"));
    }

    #[test]
    fn any_other_command_is_shown_whole() {
        for (words, expected) in [
            (words("sh -ec", "rm a; eval 'ls' && pwd -P"), "rm a; eval 'ls' && pwd -P"),
            (words("rm --", "my notes"), "rm -- 'my notes'"),
            (words("bash clean.sh", ""), "bash clean.sh ''"),
            (words("bwrap --bind / / -- rm", "a"), "bwrap --bind / / -- rm a"),
        ] {
            assert_eq!((tool_call(&words), &*command_line(&words)), (None, expected));
        }
    }
}
