//! Keeps Codex's commands inside the run.
//!
//! On a terminal, Codex hands its work to one background server for all sessions. If that runs already, it is outside the
//! run. If not, it would stay in this run, and later sessions in other projects would be judged by this one.

use std::{ffi::OsString, process::Command};

use super::programs::Program;

const NO_DAEMON: &str = "--no-daemon";
/// These use no such server, are that server, or refuse [`NO_DAEMON`].
const OTHER_COMMANDS: [&str; 4] = ["exec", "app-server", "remote-control", "queue"];

pub(super) const WARNING: &str = "fsgate: start Codex with --no-daemon. Otherwise a background server may run its commands, and that is not guarded.";

pub(super) fn may_use_daemon(words: &[OsString]) -> bool {
    start_of_arguments(words).is_some()
}

/// The words that start a run's program.
pub(super) fn without_daemon(words: &[OsString]) -> Vec<OsString> {
    // An older Codex has neither the server nor the option.
    let has_option = |start: &usize| {
        let help = Command::new(&words[0]).args(&words[1..*start]).arg("--help").output();
        help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains(NO_DAEMON))
    };
    match start_of_arguments(words).filter(has_option) {
        Some(start) => [&words[..start], &[NO_DAEMON.into()], &words[start..]].concat(),
        None => words.into(),
    }
}

/// `None` unless the words start a Codex that may use the server.
fn start_of_arguments(words: &[OsString]) -> Option<usize> {
    let is_codex = |words| matches!(Program::of(words), Program::Agent(agent) if agent.program == "codex");
    let start = (1..=words.len()).find(|&length| is_codex(&words[..length])).filter(|_| is_codex(words))?;
    let is_settled = |word: &OsString| matches!(word.to_string_lossy().split('=').next(), Some(NO_DAEMON | "--remote"));
    let is_other = words.get(start).is_some_and(|word| OTHER_COMMANDS.iter().any(|other| word == other));
    (!is_other && !words[start..].iter().any(is_settled)).then_some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_session_on_a_terminal_needs_the_option() {
        for (line, expected) in [
            ("codex", Some(1)),
            ("codex -C queue resume --last", Some(1)),
            ("node --no-warnings /usr/bin/codex Tidy", Some(3)),
            ("codex resume --no-daemon", None),
            ("codex --remote=ws://localhost", None),
            ("codex exec Tidy", None),
            ("claude codex", None),
        ] {
            assert_eq!(start_of_arguments(&line.split(' ').map(Into::into).collect::<Vec<_>>()), expected, "{line}");
        }
    }
}
