//! Tells which kind of place a real path is in.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use super::{Actor, Guard, verdict::Place};
use crate::{
    gate::{Rules, rules::RECHECK_INTERVAL},
    path::{Bounds, Protector},
    sys::{below, trap::Attempt},
};

/// The hidden folders of home in which a program may have a folder with its name.
const SHARED_FOLDERS: [&str; 3] = [".config", ".local/share", ".local/state"];

pub(super) struct Places {
    /// It has no roots. They are protected against tool calls, but a program may delete its project after a yes.
    pub(super) bounds: Bounds,
    projects: Vec<PathBuf>,
    /// The git work trees that were made during the run, which count as project too.
    new_work_trees: Vec<PathBuf>,
    home: Option<PathBuf>,
    temporary: Vec<PathBuf>,
    /// Where agents were told to keep their state, in place of a hidden entry of home.
    agent_folders: Vec<PathBuf>,
    checked: Instant,
}

impl Places {
    /// `temporary` has the real paths of the temporary and cache folders.
    pub(super) fn new(rules: &Rules, temporary: &[PathBuf]) -> Self {
        let home = rules.bases.home.as_ref().and_then(|home| home.canonicalize().ok());
        let is_too_wide = |folder: &PathBuf| folder.parent().is_none() || Some(folder) == home.as_ref();
        let temporary: Vec<PathBuf> = temporary.iter().filter(|folder| !is_too_wide(folder)).cloned().collect();
        // A policy makes the temporary folder a root so that the tools can reach it, and not because it holds work.
        let roots = rules.bounds.roots.iter().map(|root| root.real.clone());
        let projects = roots.filter(|root| Some(root) == rules.project.as_ref() || !temporary.contains(root)).collect();
        Self {
            bounds: rules.bounds.without_roots(),
            projects,
            home,
            temporary,
            new_work_trees: Vec::new(),
            agent_folders: Vec::new(),
            checked: Instant::now(),
        }
    }

    pub(super) fn renewed(&self, rules: &Rules, temporary: &[PathBuf]) -> Self {
        Self {
            new_work_trees: self.new_work_trees.clone(),
            agent_folders: self.agent_folders.clone(),
            ..Self::new(rules, temporary)
        }
    }

    /// How long ago it was last known to be current.
    pub(super) fn age(&self) -> std::time::Duration {
        self.checked.elapsed()
    }

    /// Whether the protected paths are known to lead where they did.
    pub(super) fn is_current(&mut self) -> bool {
        if self.age() < RECHECK_INTERVAL {
            return true;
        }
        self.checked = Instant::now();
        self.bounds.still_hold()
    }

    pub(super) fn of(&self, path: &Path) -> Place {
        let place = self.by_path(path);
        // A mount can give a guarded file a second path, such as one in the temporary folder.
        let others = self.bounds.mounted_paths(path);
        let stricter = others.iter().map(|other| (other, self.by_path(other))).find(|(other, other_place)| {
            let is_valued = *other_place == Place::Project || self.home.iter().any(|home| below(other, home).is_some());
            *other_place == Place::Own || (place == Place::Temporary && is_valued)
        });
        stricter.map_or(place, |(_, place)| place)
    }

    pub(super) fn add_work_tree(&mut self, top: &Path) {
        self.new_work_trees.push(top.into());
    }

    /// Whether a folder is or holds a project, so that nothing makes it build output.
    pub(super) fn holds_project(&self, folder: &Path) -> bool {
        self.projects.iter().chain(&self.new_work_trees).any(|project| below(project, folder).is_some())
    }

    /// The part of a path below the nearest project that holds it.
    pub(super) fn in_project<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        nearest(path, &self.projects).or_else(|| nearest(path, &self.new_work_trees))
    }

    /// The part of a path below home.
    pub(super) fn in_home<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        below(path, self.home.as_ref()?)
    }

    /// Whether a path is the state of the agent whose entries in home start with `prefix`.
    pub(super) fn is_state_of(&self, prefix: &str, path: &Path) -> bool {
        let is_named = |part: &Path| {
            let in_shared = SHARED_FOLDERS.iter().find_map(|folder| part.strip_prefix(folder).ok());
            part.as_os_str().as_encoded_bytes().starts_with(prefix.as_bytes())
                || in_shared.is_some_and(|part| part.starts_with(prefix.trim_start_matches('.')))
        };
        self.is_in_agent_folder(path) || self.in_home(path).is_some_and(is_named)
    }

    /// Nothing makes a project or all of home an agent's state.
    fn is_in_agent_folder(&self, path: &Path) -> bool {
        let is_too_wide =
            |folder: &Path| self.holds_project(folder) || self.home.iter().any(|home| below(home, folder).is_some());
        self.agent_folders.iter().any(|folder| below(path, folder).is_some() && !is_too_wide(folder))
    }

    fn by_path(&self, path: &Path) -> Place {
        match self.bounds.protector_of(path) {
            Some(Protector::Fsgate) => return Place::Own,
            Some(Protector::Keys) => return Place::Keys,
            Some(Protector::System) => return Place::System,
            None if self.is_in_agent_folder(path) => return Place::HomeState,
            None => {}
        }
        // The shorter the part of the path below a folder, the nearer that folder is.
        let length = |part: Option<&Path>| part.map_or(usize::MAX, |part| part.as_os_str().len());
        let in_home = self.in_home(path);
        let is_hidden = in_home.is_some_and(|part| part.as_os_str().as_encoded_bytes().starts_with(b"."));
        let (project, temporary, home) =
            (length(self.in_project(path)), length(nearest(path, &self.temporary)), length(in_home));
        if project < home || (project != usize::MAX && !is_hidden) {
            Place::Project
        } else if temporary < home {
            if self.holds_project(path) { Place::Project } else { Place::Temporary }
        } else if is_hidden {
            Place::HomeState
        } else {
            Place::Elsewhere
        }
    }
}

impl Guard {
    /// Names the real paths of the folders that agents were told to keep their state in.
    pub(crate) fn set_agent_folders(&mut self, folders: Vec<PathBuf>) {
        self.around.places.agent_folders = folders;
    }

    /// Whether it is an agent's own call, and touches nothing but that agent's state.
    pub(crate) fn is_upkeep_of_state(&self, attempt: &Attempt, actor: &Actor) -> bool {
        let prefix = self.commands.get(&actor.command).and_then(|command| command.source.state_prefix);
        prefix
            .is_some_and(|prefix| attempt.targets().all(|target| self.around.places.is_state_of(prefix, &target.path)))
    }
}

fn nearest<'a>(path: &'a Path, folders: &[PathBuf]) -> Option<&'a Path> {
    folders.iter().filter_map(|folder| below(path, folder)).min_by_key(|part| part.as_os_str().len())
}
