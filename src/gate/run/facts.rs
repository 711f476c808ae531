//! Finds out what the table of verdicts asks about a file.

use std::{ffi::OsStr, io::Read, path::Path};

use super::{
    Command, Surroundings,
    git_work::GitWork,
    verdict::{Facts, Maker, Place, Ruling},
};
use crate::{
    git::{DOT_GIT, ENVIRONMENT_FILE, State, TAG_FILE},
    plan::Plan,
    policy::Basis,
    sys::{Identity, Kind, Stat, below, files},
    tool::Effect,
};

/// The folders that Codex makes in every place that its sandbox may write to, and removes after the command.
const CODEX_MOUNT_POINTS: [&str; 4] = [".agents", ".aws", ".codex", DOT_GIT];

const SQLITE: &[u8; 16] = b"SQLite format 3\0";

/// One entry that a call touches.
pub(super) struct File<'a> {
    pub(super) path: &'a Path,
    /// `None` if it is yet to be made.
    pub(super) stat: Option<&'a Stat>,
    /// The folder that holds it.
    pub(super) folder: Identity,
    /// The one step that a tool call would take to do the same.
    pub(super) plan: &'a mut Plan,
    /// Whether the file outlives the call, under this name or another.
    pub(super) lives_on: bool,
    pub(super) git_work: &'a dyn Fn() -> Option<GitWork>,
    pub(super) command: &'a Command,
    pub(super) around: &'a mut Surroundings,
    /// These are set once the table has asked for them.
    pub(super) place: Option<Place>,
    pub(super) ruling: Option<Ruling>,
    pub(super) state: Option<State>,
}

impl Facts for File<'_> {
    fn place(&mut self) -> Place {
        *self.place.get_or_insert_with(|| self.around.place_of(self.path))
    }

    fn maker(&mut self) -> Maker {
        let name = (self.folder, self.path.file_name().unwrap_or_default());
        self.stat.map_or(Maker::Another, |stat| self.command.maker_of(name, stat, self.around.last_move))
    }

    fn is_unguarded(&mut self) -> bool {
        self.around.rules.judge.is_unguarded(self.path)
    }

    fn ruling(&mut self) -> Ruling {
        let Surroundings { rules, git, .. } = &mut *self.around;
        if rules.judge.policy.rule_count() == 0 {
            return Ruling::NoRule;
        }
        if let Some(survey) = rules.judge.survey_for(self.plan, &[]) {
            self.plan.survey(survey, git, &rules.bounds.roots);
        }
        let verdict = rules.judge.verdict(self.plan, &[]);
        let line = |basis: &Basis<'_>| if let Basis::Rule { line, .. } = basis { Some(*line) } else { None };
        *self.ruling.insert(match verdict.effect {
            Effect::Allow => Ruling::Allow,
            Effect::Deny => Ruling::Deny(line(&verdict.basis).unwrap_or_default()),
            Effect::Ask => {
                verdict.concerns.iter().find_map(|(basis, _)| line(basis)).map_or(Ruling::NoRule, Ruling::Ask)
            }
        })
    }

    fn is_disposable(&mut self) -> bool {
        let place = self.place();
        let is_dir = self.stat.is_some_and(|stat| stat.is_dir());
        let folders = if is_dir { self.path } else { crate::path::parent(self.path) };
        // A socket only marks where a program listened, and is of no use once it is put back.
        let is_socket = self.stat.is_some_and(|stat| stat.kind == Kind::Socket) && place != Place::System;
        if is_socket || self.is_work_of_git() || self.is_mount_point_of_sandbox() {
            return true;
        }
        let Surroundings { git, places, caches, .. } = &mut *self.around;
        let is_bytecode = |folder: &Path| folder.ends_with("__pycache__") && !places.holds_project(folder);
        match place {
            Place::Project => git.build_output(self.path, is_dir).is_some_and(|folder| !places.holds_project(folder)),
            _ if folders.ancestors().any(is_bytecode) => true,
            Place::HomeState | Place::Elsewhere => git.build_output(self.path, is_dir).is_some_and(|folder| {
                // Home is never a cache, whatever file lies in it.
                let holds_home = places.in_home(self.path).is_some()
                    && places.in_home(folder).is_none_or(|part| part.as_os_str().is_empty());
                let is_tagged = || folder.join(TAG_FILE).exists() && !folder.join(ENVIRONMENT_FILE).exists();
                !holds_home && *caches.entry(folder.into()).or_insert_with(is_tagged)
            }),
            _ => false,
        }
    }

    fn is_database_or_lock(&mut self) -> bool {
        is_database_or_lock(self.path, self.stat)
    }

    fn is_changed_under_other_names(&mut self) -> bool {
        self.lives_on && self.stat.is_some_and(|stat| stat.has_other_names)
    }

    fn is_earlier_work(&mut self) -> bool {
        let Some(stat) = self.stat.filter(|stat| !stat.is_dir() && self.around.predates(stat)) else { return false };
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        let mut names = self.around.places.in_project(self.path).into_iter().flatten();
        if names.any(|name| name == DOT_GIT) {
            // Git itself tells people to remove a lock that a crash has left.
            let is_lock = name.ends_with(b".lock");
            // With a work tree, git removes the file `.git` in it and the repository's notes on it.
            let is_of_work_tree = names.next().is_none_or(|first| first == "worktrees");
            return !(is_lock || (is_of_work_tree && (self.git_work)().is_some()));
        }
        let state = self.state(stat);
        state.is_unsaved() || name == b".env" || (name.starts_with(b".env.") && state != State::Committed)
    }
}

impl File<'_> {
    pub(super) fn state(&mut self, stat: &Stat) -> State {
        if self.state.is_none() && self.around.was_committed(stat) {
            self.state = Some(State::Committed);
        }
        *self.state.get_or_insert_with(|| match self.around.git.state_if_kept(self.path, stat) {
            // Once the work tree's `.git` has gone, all that is left of it looks untracked.
            state if state.is_unsaved() && (self.git_work)() == Some(GitWork::DeletingClean) => State::Committed,
            state => state,
        })
    }

    /// To keep a command from making a path, a sandbox mounts something over an empty entry of that name. Claude Code
    /// removes those itself.
    fn is_mount_point_of_sandbox(&self) -> bool {
        let is_agent = self.command.source.state_prefix.is_some();
        let is_of_codex = || CODEX_MOUNT_POINTS.iter().any(|name| self.path.ends_with(name));
        let is_empty_folder = || self.path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        self.stat.is_some_and(|stat| match stat.kind {
            Kind::File => is_agent && stat.size == 0 && !self.around.predates(stat),
            Kind::Directory => (is_agent || is_of_codex()) && !self.around.predates(stat) && is_empty_folder(),
            _ => false,
        })
    }

    /// `git clean -ff` and `git worktree remove` delete other repositories whole, and that is not git's own work.
    pub(super) fn is_work_of_git(&self) -> bool {
        let Some(work) = (self.git_work)() else { return false };
        let Some(first) = in_git_folder(self.path).and_then(|inner| inner.iter().next()) else { return false };
        match work {
            // A work tree that is put back is of no use without the repository's notes on it, so those are kept.
            GitWork::Deleting | GitWork::DeletingClean => {
                let is_in_project = self.around.places.in_project(self.path).is_some();
                let is_index = |name: &OsStr| name.as_encoded_bytes().starts_with(b"index");
                let is_index_lock = self.path.ends_with("index.lock");
                is_index(first) || (first == "worktrees" && (is_index_lock || !is_in_project))
            }
            GitWork::Stashing | GitWork::Other => true,
        }
    }
}

/// The part of a path below the folder in which git keeps a repository. That folder can have any name, and hold work trees.
fn in_git_folder(path: &Path) -> Option<&Path> {
    let has = |folder: &Path, name| folder.join(name).symlink_metadata().is_ok();
    let is_git_folder = |folder: &Path| folder.ends_with(DOT_GIT) || (has(folder, "HEAD") && has(folder, "objects"));
    let nearest = path.ancestors().skip(1).find(|folder| is_git_folder(folder) || has(folder, DOT_GIT))?;
    below(path, nearest).filter(|_| nearest.ends_with(DOT_GIT) || !has(nearest, DOT_GIT))
}

pub(super) fn is_database_or_lock(path: &Path, stat: Option<&Stat>) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    let has_ending = ["-wal", "-shm", "-journal", ".lock"].iter().any(|ending| name.ends_with(ending.as_bytes()));
    let mut start = [0; SQLITE.len()];
    let mut is_sqlite =
        || files::open_at_once(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *SQLITE;
    has_ending || stat.is_none_or(|stat| stat.size == 0) || is_sqlite()
}
