//! The folders that a call makes build output, by what it brings into them or takes out.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::{Step, survey::inner_path};
use crate::{
    git::{ENVIRONMENT_FILE, IN_GIT_FOLDER, Marker, Repositories, TAG_FILE, is_cache_tag, is_git_folder},
    path::parent,
    sys::{Kind, Stat},
};

/// A folder counts if it has a marker at any point in the call, which errs toward asking.
pub(super) struct NewMarkers {
    folders: BTreeMap<PathBuf, Marker>,
    /// The folders that are marked where they stand, each with the position of the first step that does it.
    pub(super) in_place: BTreeMap<PathBuf, usize>,
}

impl NewMarkers {
    pub(super) fn of(steps: &[Step], git: &mut Repositories) -> Self {
        let (mut tagged, mut folders, mut in_place) = (HashSet::new(), BTreeMap::new(), BTreeMap::new());
        let mut on_disk = HashMap::new();
        for (position, step) in steps.iter().enumerate() {
            let from = step.action.source().or(step.old_path.as_deref());
            let Some((from, to)) = from.zip(step.action.destination()).filter(|_| !step.idle) else { continue };
            for (inner, stat) in step.entries().filter(|(_, stat)| !stat.is_dir()) {
                let is_top = inner.1.is_empty();
                let name = if is_top { to.file_name().unwrap_or_default() } else { inner.1 };
                let folder = || parent(&inner_path(to, inner)).to_owned();
                if is_named(name, ENVIRONMENT_FILE) {
                    folders.insert(folder(), Marker::Environment(None));
                } else if is_named(name, TAG_FILE)
                    && *on_disk.entry(stat.identity()).or_insert_with(|| may_be_tag(&inner_path(from, inner), stat))
                {
                    tagged.insert(folder());
                } else {
                    continue;
                }
                if is_top {
                    in_place.entry(folder()).or_insert(position);
                }
            }
        }
        for (position, step) in steps.iter().enumerate() {
            let Some(source) = step.action.source().filter(|_| !step.idle) else { continue };
            let (folder, name) = (parent(source), source.file_name().unwrap_or_default());
            // `uv venv .` leaves both markers, and the tag alone covers all that the folder holds.
            let leaves_tag =
                is_named(name, ENVIRONMENT_FILE) && (tagged.contains(folder) || is_cache_tag(&folder.join(TAG_FILE)));
            // What is left of a repository in build output is no longer told from it.
            let breaks_repository = step.action.destination().is_some()
                && is_part_of_repository(name)
                && is_git_folder(folder)
                && git.build_output(parent(folder), true).is_some();
            if leaves_tag || breaks_repository {
                folders.insert(folder.into(), Marker::Whole);
                in_place.entry(folder.into()).or_insert(position);
            }
        }
        for folder in tagged {
            folders.entry(folder).or_insert(Marker::Whole);
        }
        Self { folders, in_place }
    }

    /// What answers for the files as the call leaves them. `None` if the disk does so as it is.
    pub(super) fn reader(&self) -> Option<Repositories> {
        (!self.folders.is_empty()).then(|| {
            let mut git = Repositories::default();
            self.folders.iter().for_each(|(folder, &marker)| git.assume(folder, marker));
            git
        })
    }
}

impl Step {
    /// Whether it could make build output of entries that it does not touch.
    pub(crate) fn may_mark_a_folder(&self) -> bool {
        let matters =
            |name| is_named(name, TAG_FILE) || is_named(name, ENVIRONMENT_FILE) || is_part_of_repository(name);
        self.action.paths().filter_map(Path::file_name).any(matters)
    }
}

/// A file that is not at `path` yet cannot be read, and a link may lead elsewhere once it has moved.
fn may_be_tag(path: &Path, stat: &Stat) -> bool {
    stat.kind != Kind::File || !Stat::of_path(path).is_ok_and(|found| found.is_same_file(stat)) || is_cache_tag(path)
}

fn is_part_of_repository(name: &OsStr) -> bool {
    IN_GIT_FOLDER.iter().any(|part| is_named(name, part))
}

/// The file system may ignore letter case.
fn is_named(name: &OsStr, wanted: &str) -> bool {
    name.eq_ignore_ascii_case(wanted)
}
