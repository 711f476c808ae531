//! Whether a git command would discard work that git cannot bring back.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    places::real,
    word::{WILDCARDS, Word},
};
use crate::{
    git::{DOT_GIT, Repositories, State},
    sys::Dir,
    text::shown,
};

/// How many files a reason names.
const MAX_NAMED: usize = 5;

pub(super) struct Discard {
    /// Such as `git reset --hard`.
    pub(super) command: String,
    /// Where git runs.
    pub(super) folder: Word,
    pub(super) what: Discarded,
}

pub(super) enum Discarded {
    /// The changes to the tracked files that these pathspecs match. With none, to all in the work tree.
    Changes(Vec<Word>),
    /// A linked worktree with its changes and its untracked files.
    Worktree,
    /// `is_new` if the same command may have made it.
    Stash { is_new: bool },
}

impl Discard {
    pub(super) fn is_of_changes(&self) -> bool {
        matches!(self.what, Discarded::Changes(_))
    }

    /// `None` if nothing would be lost.
    pub(super) fn reason(&self) -> Option<String> {
        let command = &self.command;
        let Some(folder) = self.folder.exact().map(|folder| real(folder.as_ref())) else {
            return Some(format!(
                "`{command}` may discard unsaved work. Name its folder plainly, so that this can be checked."
            ));
        };
        let top = work_tree(&folder)?;
        let mut search =
            Search { git: Repositories::default(), wants_untracked: false, pattern: None, found: Vec::new() };
        match &self.what {
            Discarded::Stash { is_new } => {
                // Git removes this log with the last stash.
                let storage = search.git.storage_of(&top.join("any"));
                let is_there = storage.iter().any(|folder| folder.join("logs/refs/stash").exists());
                return (is_there || *is_new).then(|| {
                    format!("`{command}` would discard stashed work. Leave the stash, or ask the user to drop it.")
                });
            }
            Discarded::Worktree if top != folder => return None,
            Discarded::Worktree => {
                search.wants_untracked = true;
                search.below(top);
            }
            Discarded::Changes(pathspecs) if pathspecs.is_empty() => search.below(top),
            Discarded::Changes(pathspecs) => {
                pathspecs.iter().for_each(|pathspec| search.matching(pathspec, &folder, top))
            }
        }
        search.found.sort();
        search.found.dedup();
        let names = search.found.iter().take(MAX_NAMED).map(|path| shown(path.strip_prefix(top).unwrap_or(path)));
        let names = names.collect::<Vec<_>>().join(", ");
        let more = if search.found.len() > MAX_NAMED { " and more" } else { "" };
        let stash =
            if search.wants_untracked { "git stash push --include-untracked" } else { "git stash push -- PATH..." };
        (!names.is_empty()).then(|| {
            format!(
                "`{command}` would discard unsaved work in {names}{more}. Commit that first, or set it aside with `{stash}`, \
                 from where it can be brought back."
            )
        })
    }
}

pub(super) fn work_tree(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(DOT_GIT).exists())
}

/// A search for unsaved work, which stops once it has enough to name.
struct Search {
    git: Repositories,
    wants_untracked: bool,
    pattern: Option<glob::Pattern>,
    found: Vec<PathBuf>,
}

impl Search {
    fn matching(&mut self, pathspec: &Word, folder: &Path, top: &Path) {
        self.pattern = None;
        if pathspec.has_unknown_part() || pathspec.text.starts_with(':') {
            return self.below(top);
        }
        let path = folder.join(&pathspec.text);
        let (Some(parent), Some(name), false) = (path.parent(), path.file_name(), path.is_dir()) else {
            return self.below(&real(&path));
        };
        self.entry(&real(parent).join(name), &mut Vec::new());
        if pathspec.text.contains(WILDCARDS) {
            let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(&pathspec.text);
            self.pattern = glob::Pattern::new(&crate::path::tidied(&pattern).to_string_lossy()).ok();
            self.below(top);
        }
    }

    fn below(&mut self, folder: &Path) {
        let mut folders = vec![folder.to_owned()];
        while let Some(folder) = folders.pop().filter(|_| self.found.len() <= MAX_NAMED) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                self.entry(&entry.path(), &mut folders);
            }
        }
    }

    fn entry(&mut self, path: &Path, folders: &mut Vec<PathBuf>) {
        if path.ends_with(DOT_GIT) || !(self.wants_untracked || self.git.is_tracked(path)) {
            return;
        }
        let stat = || Dir::open(path.parent()?).ok()?.stat(path.file_name()?).ok()?;
        let Some(stat) = stat() else { return };
        if stat.is_dir() {
            // Git leaves a submodule's files alone.
            let is_own = self.git.is_tracked(path) && !path.join(DOT_GIT).exists();
            if is_own || (self.wants_untracked && self.git.state_of(path, &stat) != State::Ignored) {
                folders.push(path.into());
            }
        } else if self.pattern.as_ref().is_none_or(|pattern| path.ancestors().any(|path| pattern.matches_path(path)))
            && self.git.state_if_kept(path, &stat).is_unsaved()
        {
            self.found.push(path.into());
        }
    }
}
