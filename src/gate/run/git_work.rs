//! What a process is doing, if it is git. Git replaces a file by deleting it first, and prunes its own folder.

use std::ffi::OsString;

use crate::sys::trap::Process;

/// The options before the subcommand whose value is the next word.
const WITH_VALUE: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GitWork {
    /// Deleting is what it was asked to do: `clean`, `rm` or `worktree remove --force`.
    Deleting,
    /// It is deleting a work tree in which it has found nothing modified or untracked.
    DeletingClean,
    /// It has saved what it removes from the work tree.
    Stashing,
    Other,
}

impl GitWork {
    pub(super) fn of(process: &Process) -> Option<Self> {
        let words = subcommand(process)?;
        // `git stash` has `git clean` and `git reset` do the removing.
        let parent = || subcommand(&Process::open(process.info()?.parent)?);
        let is_stash = |words: &[OsString]| words.first().is_some_and(|word| word == "stash");
        Some(match &words[..] {
            _ if is_stash(&words) || parent().is_some_and(|words| is_stash(&words)) => Self::Stashing,
            [first, ..] if first == "clean" || first == "rm" => Self::Deleting,
            [first, second, rest @ ..] if first == "worktree" && second == "remove" => {
                // Its one option is `--force`, which may be shortened.
                if rest.iter().any(is_option) { Self::Deleting } else { Self::DeletingClean }
            }
            _ => Self::Other,
        })
    }
}

fn is_option(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

/// The subcommand and the words after it. `None` if the process is not git.
fn subcommand(process: &Process) -> Option<Vec<OsString>> {
    let program = process.program()?;
    let name = program.file_name()?.to_str()?;
    if name != "git" && !name.starts_with("git-") {
        return None;
    }
    let mut words = process.arguments().into_iter().skip(1).peekable();
    while let Some(option) = words.next_if(is_option) {
        words.next_if(|_| WITH_VALUE.iter().any(|known| option == *known));
    }
    Some(words.collect())
}
