//! Tells which kind of place a real path is in.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use super::verdict::Place;
use crate::{
    gate::{Rules, rules::RECHECK_INTERVAL},
    path::{Bounds, Protector},
    sys::below,
};

pub(super) struct Places {
    /// It has no roots. They are protected against tool calls, but a program may delete its project after a yes.
    pub(super) bounds: Bounds,
    projects: Vec<PathBuf>,
    home: Option<PathBuf>,
    temporary: Vec<PathBuf>,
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
        Self { bounds: rules.bounds.without_roots(), projects, home, temporary, checked: Instant::now() }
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

    /// Whether a folder is or holds a project, so that nothing makes it build output.
    pub(super) fn holds_project(&self, folder: &Path) -> bool {
        self.projects.iter().any(|project| below(project, folder).is_some())
    }

    /// The part of a path below the nearest project that holds it.
    pub(super) fn in_project<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        nearest(path, &self.projects)
    }

    /// The part of a path below home.
    pub(super) fn in_home<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        below(path, self.home.as_ref()?)
    }

    fn by_path(&self, path: &Path) -> Place {
        match self.bounds.protector_of(path) {
            Some(Protector::Fsgate) => return Place::Own,
            Some(Protector::Keys) => return Place::Keys,
            Some(Protector::System) => return Place::System,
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

fn nearest<'a>(path: &'a Path, folders: &[PathBuf]) -> Option<&'a Path> {
    folders.iter().filter_map(|folder| below(path, folder)).min_by_key(|part| part.as_os_str().len())
}
