//! Bounds how many overwritten versions of one path a run keeps.

use std::{
    collections::HashMap,
    hash::BuildHasher,
    path::{Path, PathBuf},
};

/// These are kept besides the first.
const LATEST: usize = 10;
/// Beyond this many paths all is forgotten, which only means that more is kept.
const MAX_PATHS: usize = 20_000;

/// The kept versions of each path, oldest first, by the path's hash.
#[derive(Default)]
pub(super) struct Versions(HashMap<u64, Vec<Version>>);

pub(super) struct Version {
    pub(super) command: u64,
    pub(super) number: u64,
    pub(super) item: PathBuf,
}

impl Versions {
    /// Returns the version that has to go. It is never the command's own first, which its undo needs.
    pub(super) fn add(&mut self, path: &Path, new: Version) -> Option<Version> {
        if self.0.len() >= MAX_PATHS {
            self.0.clear();
        }
        let (command, versions) = (new.command, self.0.entry(self.key(path)).or_insert_with(|| Vec::with_capacity(1)));
        versions.push(new);
        let first_of_command = versions.iter().position(|version| version.command == command);
        (versions.len() > 1 + LATEST).then(|| versions.remove(if first_of_command == Some(1) { 2 } else { 1 }))
    }

    pub(super) fn is_latest(&self, path: &Path, number: u64) -> bool {
        self.0.get(&self.key(path)).and_then(|all| all.last()).is_some_and(|version| version.number == number)
    }

    /// Takes note that a version was not lost after all.
    pub(super) fn remove(&mut self, path: &Path, number: u64) {
        self.0.get_mut(&self.key(path)).into_iter().for_each(|all| all.retain(|version| version.number != number));
    }

    /// Takes note that the path is about to name another file, whose first version has to stay too.
    pub(super) fn restart(&mut self, path: &Path, is_folder: bool) {
        if is_folder { self.0.clear() } else { drop(self.0.remove(&self.key(path))) }
    }

    fn key(&self, path: &Path) -> u64 {
        self.0.hasher().hash_one(path.as_os_str())
    }
}
