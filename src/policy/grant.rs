//! What "approve and remember" allows from then on. It is never more than the request showed.

use std::{collections::BTreeSet, fmt, path::Path};

use crate::{
    path::parent,
    plan::{Plan, Step},
    sys::Kind,
    text::{StoredPath, counted, shown},
    tool::ActionClass,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Grant {
    /// Moves may go on anywhere below this folder, since they lose nothing.
    pub(crate) writes: Option<StoredPath>,
    pub(crate) moves_full_folders: bool,
    /// Entries that lie directly in these folders may be deleted.
    pub(crate) deletes: BTreeSet<StoredPath>,
    /// Those of them in which the request showed the delete of a folder that holds something.
    pub(crate) deletes_full_folders: BTreeSet<StoredPath>,
    /// Those of them in which it showed a file being lost for good.
    pub(crate) deletes_for_good: BTreeSet<StoredPath>,
}

impl Grant {
    /// The narrowest grant for the plan's own steps. Overwriting is never granted along with moving.
    pub(crate) fn for_plan(plan: &Plan) -> Self {
        let mut grant = Self::default();
        for step in &plan.steps {
            for folder in step.action.paths().map(parent) {
                if step.action.class() == ActionClass::Write {
                    let so_far = grant.writes.as_ref().map_or(folder, |so_far| &so_far.0);
                    let common = so_far.ancestors().find(|above| folder.starts_with(above));
                    grant.writes = common.map(|common| StoredPath(common.into()));
                    grant.moves_full_folders |= is_full_folder(step);
                    continue;
                }
                let folder = || StoredPath(folder.into());
                grant.deletes.insert(folder());
                grant.deletes_full_folders.extend(is_full_folder(step).then(folder));
                grant.deletes_for_good.extend((loses_a_file_for_good(step)).then(folder));
            }
        }
        grant
    }

    /// Whether it covers doing `class` to the entry that `step` has at `path`, or to one inside it.
    pub(super) fn covers(&self, class: ActionClass, step: &Step, path: &Path) -> bool {
        let is_full = class == step.action.class() && is_full_folder(step);
        if class == ActionClass::Write {
            return self.writes_in(parent(path)) && (self.moves_full_folders || !is_full);
        }
        // Where a full folder may be deleted, so may entries at any depth.
        path.ancestors().skip(1).enumerate().any(|(level, folder)| {
            let folder = StoredPath(folder.into());
            let folders = if level == 0 && !is_full { &self.deletes } else { &self.deletes_full_folders };
            folders.contains(&folder) && (self.deletes_for_good.contains(&folder) || !loses_a_file_for_good(step))
        })
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        other.writes.iter().all(|folder| self.writes_in(&folder.0))
            && other.moves_full_folders <= self.moves_full_folders
            && other.deletes.is_subset(&self.deletes)
            && other.deletes_full_folders.is_subset(&self.deletes_full_folders)
            && other.deletes_for_good.is_subset(&self.deletes_for_good)
    }

    fn writes_in(&self, folder: &Path) -> bool {
        self.writes.as_ref().is_some_and(|top| folder.starts_with(&top.0))
    }
}

fn is_full_folder(step: &Step) -> bool {
    step.extent().0 > 1
}

/// A yes to the loss of a link or an empty folder has risked no data. A full folder counts whatever it holds.
fn loses_a_file_for_good(step: &Step) -> bool {
    step.loses_for_good() && step.loss().is_some_and(|(_, lost)| lost.kind == Kind::File || is_full_folder(step))
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let writes = self.writes.as_ref().map(|StoredPath(folder)| {
            let reach = if self.moves_full_folders { "full folders included" } else { "but no full folder" };
            format!("{} in {}, {reach}", ActionClass::Write, shown(folder))
        });
        let deletes = self.deletes.first().map(|StoredPath(folder)| {
            let others = match self.deletes.len() as u64 - 1 {
                0 => String::new(),
                more => format!(" and {} of this request", counted(more, "other folder", "other folders")),
            };
            let words = |folders: &BTreeSet<_>, none, some, all| match folders.len() {
                0 => none,
                count if count < self.deletes.len() => some,
                _ => all,
            };
            let reach = words(
                &self.deletes_full_folders,
                "but no full folder and nothing in a subfolder",
                "full folders only where this request deletes one",
                "full folders included",
            );
            let keeping = words(
                &self.deletes_for_good,
                "files only as long as the data is kept",
                "for good only where this request loses a file for good",
                "for good",
            );
            format!("{} in {}{others}, {reach}, {keeping}", ActionClass::Delete, shown(folder))
        });
        f.write_str(&writes.into_iter().chain(deletes).collect::<Vec<_>>().join("; and "))
    }
}
