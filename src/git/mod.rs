//! What git knows of a file. Repositories are only read, in this process: no program is run and no lock is taken.

mod build_output;
mod content;
mod folder;
mod head;
mod index;
mod replaceable;
mod repository;
mod settings;
mod state;
#[cfg(test)]
mod tests;
mod unpushed;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use build_output::{ENVIRONMENT_FILE, Marker, TAG_FILE, is_cache_tag};
use folder::{Folder, Rules, WorkTree};
use repository::Repository;
pub(crate) use state::State;
pub(crate) use unpushed::Unpushed;

use crate::sys::{
    Stat, below,
    paths::{TOP, names_of},
};

pub(crate) const DOT_GIT: &str = ".git";
/// What git looks for in a folder to tell that it is a repository.
pub(crate) const IN_GIT_FOLDER: [&str; 3] = ["HEAD", "objects", "refs"];
/// How many repositories stay open through a [`Repositories::refresh`].
const MAX_KEPT_OPEN: usize = 8;

/// Answers for files in any repository. Every path is a real path.
///
/// It reads what a question needs, once. `HEAD` and the index are looked at again after a few milliseconds, so a commit
/// or a reset by anyone is noticed. What a folder is (a work tree, build output) and what it ignores is remembered until
/// [`refresh`](Self::refresh) or [`note_change`](Self::note_change). So `rm -rf target` is still inside build output
/// after it has removed `CACHEDIR.TAG`.
#[derive(Default)]
pub(crate) struct Repositories {
    top: Option<Folder>,
    open: Vec<Repository>,
    /// The folder of the latest question. The next is usually about the same one.
    latest: Option<(OsString, WorkTree, Option<Arc<Rules>>)>,
}

impl Repositories {
    /// The state of the entry that is at `path` now, and has `stat`. A folder is never `Committed`: ask of its files.
    pub(crate) fn state_of(&mut self, path: &Path, stat: &Stat) -> State {
        let Some((rules, repository)) = self.in_repository(path) else { return State::None };
        repository.state_of(path, stat, rules)
    }

    /// The same, but a file is also `Committed` if `git status` would call it so without reading it. That holds for files
    /// that git converts, and spares opening the commit's copy. It is only for a loss that is kept in any case.
    pub(crate) fn state_if_kept(&mut self, path: &Path, stat: &Stat) -> State {
        let Some((rules, repository)) = self.in_repository(path) else { return State::None };
        if repository.is_clean(path, stat) { State::Committed } else { repository.state_of(path, stat, rules) }
    }

    /// Whether `HEAD` or the index has a file at `path`, or any below it.
    pub(crate) fn is_tracked(&mut self, path: &Path) -> bool {
        self.in_repository(path).is_some_and(|(_, repository)| repository.tracks(path) == Some(true))
    }

    /// The innermost folder of build output that `path` is, or is in. A repository inside build output is none of it.
    pub(crate) fn build_output<'a>(&mut self, path: &'a Path, is_dir: bool) -> Option<&'a Path> {
        let (folder, repository) = self.folder(if is_dir { path } else { path.parent()? });
        let output = folder.build_output_of(path)?;
        match folder.work_tree() {
            WorkTree::Outside => Some(output),
            _ => (repository?.tracks(output) == Some(false)).then_some(output),
        }
    }

    /// Answers from now on as if `folder`, which need not exist, had this marker. Outer folders must come first.
    pub(crate) fn assume(&mut self, folder: &Path, marker: Marker) {
        self.folder(folder);
        self.known(folder).into_iter().for_each(|folder| folder.mark(marker));
    }

    /// The real paths that the repository of the entry at `path` cannot do without.
    pub(crate) fn storage_of(&mut self, path: &Path) -> &[PathBuf] {
        self.in_repository(path).map_or(&[], |(_, repository)| repository.storage())
    }

    /// The same for every repository that has been asked about.
    pub(crate) fn all_storage(&self) -> impl Iterator<Item = &PathBuf> {
        self.open.iter().flat_map(Repository::storage)
    }

    /// Forgets every folder. A repository's index and trees are read again only if they have changed.
    pub(crate) fn refresh(&mut self) {
        (self.top, self.latest) = (None, None);
        self.open.drain(..self.open.len().saturating_sub(MAX_KEPT_OPEN));
        self.open.iter_mut().for_each(Repository::expire);
    }

    /// Takes note that `path` is a folder that is removed, renamed or replaced, or is anything in or named `.git`.
    /// Any other path costs a look-up and changes nothing.
    pub(crate) fn note_change(&mut self, path: &Path) {
        let Some(dot_git) = path.ancestors().filter(|folder| folder.ends_with(DOT_GIT)).last() else {
            return self.forget(path);
        };
        self.open.iter_mut().for_each(Repository::expire);
        let Some(top) = dot_git.parent() else { return };
        if dot_git == path || self.known(top).is_some_and(|folder| !folder.is_top_of_work_tree()) {
            self.forget(top);
        }
    }

    fn forget(&mut self, folder: &Path) {
        self.latest.take_if(|(latest, ..)| below(Path::new(latest), folder).is_some());
        match folder.parent().zip(folder.file_name()) {
            Some((parent, name)) => self.known(parent).into_iter().for_each(|parent| parent.forget(name)),
            None => self.top = None,
        }
    }

    fn known(&mut self, path: &Path) -> Option<&mut Folder> {
        names_of(path).try_fold(self.top.as_mut()?, Folder::known_child)
    }

    /// The repository of the entry at `path`, and the rules of its folder.
    fn in_repository(&mut self, path: &Path) -> Option<(Option<&Rules>, &mut Repository)> {
        let parent = path.parent().filter(|_| path.file_name().is_some_and(|name| name != DOT_GIT))?;
        if self.latest.as_ref().is_none_or(|(latest, ..)| latest != parent.as_os_str()) {
            let folder = self.folder(parent).0;
            self.latest = Some((parent.into(), folder.work_tree(), folder.rules()));
        }
        let (_, work_tree, rules) = self.latest.as_ref()?;
        Some((rules.as_deref(), repository_of(*work_tree, &mut self.open)?))
    }

    fn folder(&mut self, path: &Path) -> (&Folder, Option<&mut Repository>) {
        let open = &mut self.open;
        let mut open_at = |top: &Path| match open.iter_mut().position(|known| known.top() == top && known.is_there()) {
            Some(known) => Some(known),
            None => Repository::open(top).map(|repository| {
                open.push(repository);
                open.len() - 1
            }),
        };
        let mut folder = self.top.get_or_insert_with(|| Folder::read(TOP.into(), None, &mut open_at));
        for name in names_of(path) {
            folder = folder.child(name, &mut open_at);
        }
        let repository = repository_of(folder.work_tree(), open);
        (folder, repository)
    }
}

/// Whether a folder is a repository's own, whatever its name: a bare one, or a submodule's in `.git/modules`.
pub(crate) fn is_git_folder(folder: &Path) -> bool {
    IN_GIT_FOLDER.iter().all(|name| folder.join(name).symlink_metadata().is_ok())
}

fn repository_of(work_tree: WorkTree, open: &mut [Repository]) -> Option<&mut Repository> {
    let WorkTree::Of(index) = work_tree else { return None };
    open.get_mut(index).and_then(|repository| repository.is_there().then_some(repository))
}

/// A path as git spells it in the work tree whose top is `top`.
fn inside<'a>(path: &'a Path, top: &Path) -> &'a [u8] {
    below(path, top).unwrap_or(path).as_os_str().as_encoded_bytes()
}
