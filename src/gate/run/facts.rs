//! Finds out what the table of verdicts asks about a file.

use std::{ffi::OsStr, path::Path};

use super::{
    Command, Surroundings,
    git_work::GitWork,
    verdict::{Facts, Maker, Place, Ruling},
};
use crate::{
    git::{DOT_GIT, State},
    plan::Plan,
    policy::Basis,
    sys::{Identity, Kind, Stat},
    tool::Effect,
};

/// The folders that Codex makes in every place that its sandbox may write to, and removes after the command.
const CODEX_MOUNT_POINTS: [&str; 4] = [".agents", ".aws", ".codex", DOT_GIT];

/// One entry that a call touches.
pub(super) struct File<'a> {
    pub(super) path: &'a Path,
    /// `None` if it is yet to be made.
    pub(super) stat: Option<&'a Stat>,
    /// The folder that holds it.
    pub(super) folder: Identity,
    /// The one step that a tool call would take to do the same.
    pub(super) plan: &'a mut Plan,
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
                let is_tagged = || folder.join("CACHEDIR.TAG").exists() && !folder.join("pyvenv.cfg").exists();
                !holds_home && *caches.entry(folder.into()).or_insert_with(is_tagged)
            }),
            _ => false,
        }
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
        let is_repository = |name: &OsStr| name.as_encoded_bytes().ends_with(DOT_GIT.as_bytes());
        let mut names = self.around.places.in_project(self.path).unwrap_or(self.path).iter();
        let Some(repository) = names.find(|name| is_repository(name)) else { return false };
        let Some(first) = names.next() else { return false };
        // A bare repository is named `NAME.git`, and so may be a folder that is none.
        let top = || self.path.ancestors().find(|folder| folder.ends_with(repository));
        let is_bare = || top().is_some_and(|top| top.join("HEAD").is_file() && top.join("objects").is_dir());
        let is_own = match (self.git_work)() {
            // A work tree that is put back is of no use without the repository's notes on it, so those are kept.
            Some(GitWork::Deleting | GitWork::DeletingClean) => {
                let is_in_project = self.around.places.in_project(self.path).is_some();
                let is_index = |name: &OsStr| name.as_encoded_bytes().starts_with(b"index");
                let is_index_lock = self.path.ends_with("index.lock");
                is_index(first) || (first == "worktrees" && (is_index_lock || !is_in_project))
            }
            work => work.is_some(),
        };
        is_own && (repository == DOT_GIT || is_bare())
    }
}
