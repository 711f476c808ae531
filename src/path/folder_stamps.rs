//! Tells cheaply whether paths still resolve as they did: a link cannot change unless its folder does.

use std::path::PathBuf;

use super::View;
use crate::sys::Stat;

/// The folders that a view looked into, as they were.
#[derive(Debug)]
pub(crate) struct FolderStamps(Option<Vec<(PathBuf, Stat)>>);

impl FolderStamps {
    pub(crate) fn of(mut view: View) -> Self {
        if view.met_passing_fault {
            return Self(None);
        }
        let folders: Vec<_> = view.consulted_folders().collect();
        let seen = |folder| Some((view.origin(folder)?, view.stat(folder).ok().filter(Stat::is_settled)?));
        Self(folders.into_iter().map(seen).collect())
    }

    pub(crate) fn still_holds(&self) -> bool {
        self.0.as_ref().is_some_and(|folders| folders.iter().all(|(path, stat)| Stat::of_path(path) == Ok(*stat)))
    }
}
