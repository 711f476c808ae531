//! What "approve and remember" allows from then on. It is never more than the request showed.

use std::{collections::BTreeSet, fmt, path::Path};

use super::condition::Subject;
use crate::{
    path::parent,
    plan::{Plan, Standing, Step},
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
    /// Those of them in which it showed the loss of unsaved work.
    pub(crate) deletes_unsaved: BTreeSet<StoredPath>,
    /// Those of them in which it showed the loss of ignored files other than build output.
    pub(crate) deletes_ignored: BTreeSet<StoredPath>,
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
                grant.deletes_unsaved.extend(step.loses_unsaved_work().then(folder));
                grant.deletes_ignored.extend(step.git.lost.iter().any(Standing::is_ignored_data).then(folder));
            }
        }
        grant
    }

    /// Whether it covers doing `class` to the entry that `step` has at `path`, or to one inside it.
    pub(super) fn covers(&self, class: ActionClass, step: &Step, path: &Path, subject: Subject) -> bool {
        let is_full = class == step.action.class() && is_full_folder(step);
        if class == ActionClass::Write {
            return self.writes_in(parent(path)) && (self.moves_full_folders || !is_full);
        }
        let (is_unsaved, is_ignored) = match subject {
            Subject::File(Some(it)) if it.state.is_some() => (it.is_unsaved_work(), it.is_ignored_data()),
            Subject::File(_) => (true, true),
            Subject::Folder(_) | Subject::Absent => (false, false),
        };
        // Where a full folder may be deleted, so may entries at any depth.
        path.ancestors().skip(1).enumerate().any(|(level, folder)| {
            let folder = StoredPath(folder.into());
            let folders = if level == 0 && !is_full { &self.deletes } else { &self.deletes_full_folders };
            folders.contains(&folder)
                && (self.deletes_for_good.contains(&folder) || !loses_a_file_for_good(step))
                && (self.deletes_unsaved.contains(&folder) || !is_unsaved)
                && (self.deletes_ignored.contains(&folder) || !is_ignored)
        })
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        other.writes.iter().all(|folder| self.writes_in(&folder.0))
            && other.moves_full_folders <= self.moves_full_folders
            && other.deletes.is_subset(&self.deletes)
            && other.deletes_full_folders.is_subset(&self.deletes_full_folders)
            && other.deletes_for_good.is_subset(&self.deletes_for_good)
            && other.deletes_unsaved.is_subset(&self.deletes_unsaved)
            && other.deletes_ignored.is_subset(&self.deletes_ignored)
    }

    pub(super) fn covers_deletes(&self) -> bool {
        !self.deletes.is_empty()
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
            let unsaved = words(
                &self.deletes_unsaved,
                "no unsaved work",
                "unsaved work only where this request loses some",
                "unsaved work included",
            );
            let ignored = words(
                &self.deletes_ignored,
                "",
                ", ignored files where this request loses some",
                ", ignored files included",
            );
            format!("{} in {}{others}, {reach}, {keeping}, {unsaved}{ignored}", ActionClass::Delete, shown(folder))
        });
        f.write_str(&writes.into_iter().chain(deletes).collect::<Vec<_>>().join("; and "))
    }
}
