//! The git commands that delete files, or discard work that git has no copy of.

use std::path::Path;

use super::{Arguments, Invocation, move_files};
use crate::{
    git::DOT_GIT,
    hook::{
        findings::Findings,
        places::real,
        shell::Lines,
        unsaved::{Discard, Discarded, work_tree},
        word::{SOME_TEXT, WILDCARDS, Word, joined},
    },
};

const FORCE: &str = "-f --force";

pub(super) fn examine(invocation: &Invocation, findings: &mut Findings) {
    let general = Arguments::parse_leading(invocation.arguments(), "-C -c --git-dir --work-tree --namespace");
    let Some((verb, words)) = general.operands.split_first() else { return };
    let folder = general.values("-C --work-tree").fold(invocation.folder.clone(), |outer, next| next.within(&outer));
    let invocation = &Invocation { folder, ..invocation.clone() };
    let with_value = match verb.text.as_str() {
        "checkout" | "switch" => "-b -B -c -C --orphan",
        "restore" => "-s --source",
        "clean" => "-e --exclude",
        "commit" | "stash" => "-m --message -F -C -c",
        _ => "",
    };
    let arguments = Arguments::parse(words, with_value);
    if arguments.has("-h --help --dry-run") || (arguments.has("-n") && verb.text != "commit") {
        return;
    }
    let (operands, first) = (&arguments.operands, arguments.operands.first().map(|word| word.text.as_str()));
    let mut folder = invocation.folder.clone();
    let all_changes = Discarded::Changes(Vec::new());
    let (command, what) = match verb.text.as_str() {
        "clean" => return findings.change_below("`git clean`", &folder),
        "rm" if arguments.has(FORCE) && !arguments.has("--cached") => {
            // Git matches wildcards by itself, and takes only tracked files from a folder.
            let paths = invocation.paths(operands);
            if paths.iter().any(|path| path.text.contains(WILDCARDS) || findings.is_folder(path)) {
                return findings.change_below("`git rm -f`", &folder);
            }
            return findings.delete("`git rm -f`", &paths, false, false);
        }
        "mv" if arguments.has(FORCE) => return move_files("`git mv -f`", invocation, words, findings),
        "stash" if matches!(first, Some("drop" | "clear")) => {
            (format!("stash {}", operands[0].text), Discarded::Stash { is_new: false })
        }
        "stash" if matches!((first, operands.len()), (None, _) | (Some("push"), 1) | (Some("save"), _)) => {
            if !arguments.has("-p --patch -S --staged -k --keep-index") {
                findings.save_changes(&folder);
            }
            return;
        }
        "stash" if matches!(first, Some("pop" | "apply")) => return findings.unsave_changes(),
        "add" if !arguments.has("-p --patch -N --intent-to-add") => {
            let is_top = folder.exact().is_some_and(|folder| Path::new(folder).join(DOT_GIT).exists());
            if (operands.is_empty() && arguments.has("-A --all -u --update")) || (is_top && joined(operands) == ".") {
                findings.staged = Some(folder);
            }
            return;
        }
        "commit" if arguments.has("-a --all") || (operands.is_empty() && findings.staged.as_ref() == Some(&folder)) => {
            findings.committed = Some(folder);
            return;
        }
        "worktree" if first == Some("remove") && arguments.has(FORCE) && operands.len() > 1 => {
            folder = operands[1].within(&folder);
            ("worktree remove --force".into(), Discarded::Worktree)
        }
        "reset" if arguments.has("--hard") => ("reset --hard".into(), all_changes),
        "read-tree" if arguments.has("--reset") && arguments.has("-u") => ("read-tree --reset -u".into(), all_changes),
        "switch" if arguments.has("-f --force --discard-changes") => ("switch --force".into(), all_changes),
        "checkout-index" if arguments.has(FORCE) => ("checkout-index -f".into(), Discarded::Changes(operands.clone())),
        // These settle a conflict, whose two sides git has.
        "checkout" | "restore" if arguments.has("--ours --theirs") => return,
        "restore" if !arguments.has("-S --staged") || arguments.has("-W --worktree") => {
            ("restore".into(), Discarded::Changes(operands.clone()))
        }
        "checkout" => match checked_out_paths(&arguments, &folder) {
            paths if paths.is_empty() && !arguments.has("-f --force -p --patch --pathspec-from-file") => return,
            paths => ("checkout".into(), Discarded::Changes(paths)),
        },
        _ => return,
    };
    findings.discard(Discard { command: format!("git {command}"), folder, what });
}

pub(super) fn output(invocation: &Invocation) -> Lines {
    let words: Vec<_> = invocation.arguments().iter().map(|word| word.text.as_str()).collect();
    let line = match words[..] {
        ["rev-parse", "--show-toplevel"] => Word::of_path(work_tree(&real(invocation.folder.exact()?.as_ref()))?),
        ["diff", ..] if words.contains(&"--name-only") => Word::new(format!("./{SOME_TEXT}")),
        ["ls-files", ..] => Word::new(format!("./{SOME_TEXT}")),
        _ => return None,
    };
    Some(vec![line])
}

/// Without `--`, the first operand is a branch unless a file has its name.
fn checked_out_paths(arguments: &Arguments, folder: &Word) -> Vec<Word> {
    let is_path = |word: &Word| {
        word.text == "."
            || word.text.starts_with("./")
            || word.text.contains(WILDCARDS)
            || word.text.starts_with(':')
            || Path::new(&word.within(folder).text).exists()
    };
    let first_path =
        arguments.dashes_at.unwrap_or_else(|| usize::from(!arguments.operands.first().is_none_or(is_path)));
    arguments.operands[first_path..].to_vec()
}
