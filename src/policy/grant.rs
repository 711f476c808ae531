//! What "approve and remember" allows from then on. It is never more than the request showed.

use std::{collections::BTreeSet, fmt, path::Path};

use serde::{Deserialize, Serialize};

use crate::{
    path::parent,
    plan::{Plan, Step},
    text::{StoredPath, counted, shown},
    tool::ActionClass,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Grant {
    /// Moves may go on anywhere below this folder, since they lose nothing.
    writes: Option<StoredPath>,
    /// Only entries that lie directly in these folders may be deleted.
    deletes: BTreeSet<StoredPath>,
    /// The classes for which the request showed a folder that holds something.
    full_folders: BTreeSet<ActionClass>,
    /// Whether the request showed a loss that is not kept.
    permanent: bool,
}

impl Grant {
    /// The narrowest grant for the plan's own steps. Overwriting is never granted along with moving.
    pub(crate) fn for_plan(plan: &Plan, is_kept: bool) -> Self {
        let folders = |class| {
            let steps = plan.steps.iter().filter(move |step| step.action.class() == class);
            steps.flat_map(|step| step.action.paths()).map(parent)
        };
        let common =
            |one: &'_ Path, other: &Path| one.ancestors().find(|above| other.starts_with(above)).map(Into::into);
        let writes =
            folders(ActionClass::Write).map(Path::to_owned).reduce(|one, other| common(&one, &other).unwrap_or(one));
        let full_folders = plan.steps.iter().filter(|step| is_full_folder(step));
        Self {
            writes: writes.map(StoredPath),
            deletes: folders(ActionClass::Delete).map(|folder| StoredPath(folder.into())).collect(),
            full_folders: full_folders.map(|step| step.action.class()).collect(),
            permanent: plan.loses_data() && !is_kept,
        }
    }

    /// Whether it covers doing `class` to an entry that `step` has at `path`.
    pub(super) fn covers(&self, class: ActionClass, step: &Step, path: &Path, is_kept: bool) -> bool {
        let fits = class != step.action.class() || !is_full_folder(step) || self.full_folders.contains(&class);
        fits && match class {
            ActionClass::Write => self.writes_in(parent(path)),
            ActionClass::Delete => (is_kept || self.permanent) && self.deletes_in(parent(path)),
        }
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        other.writes.iter().all(|folder| self.writes_in(&folder.0))
            && other.deletes.iter().all(|folder| self.deletes_in(&folder.0))
            && other.full_folders.is_subset(&self.full_folders)
            && other.permanent <= self.permanent
    }

    fn writes_in(&self, folder: &Path) -> bool {
        self.writes.as_ref().is_some_and(|top| folder.starts_with(&top.0))
    }

    /// If full folders may be deleted, so may entries at any depth inside them.
    fn deletes_in(&self, folder: &Path) -> bool {
        let levels = if self.full_folders.contains(&ActionClass::Delete) { usize::MAX } else { 1 };
        folder.ancestors().take(levels).any(|folder| self.deletes.contains(&StoredPath(folder.into())))
    }
}

fn is_full_folder(step: &Step) -> bool {
    step.extent().0 > 1
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reach = |class, narrow| if self.full_folders.contains(&class) { "full folders included" } else { narrow };
        let writes = self.writes.as_ref().map(|StoredPath(folder)| {
            format!("{} in {}, {}", ActionClass::Write, shown(folder), reach(ActionClass::Write, "but no full folder"))
        });
        let deletes = self.deletes.first().map(|StoredPath(folder)| {
            let others = match self.deletes.len() as u64 - 1 {
                0 => String::new(),
                more => format!(" and {} of this request", counted(more, "other folder", "other folders")),
            };
            let reach = reach(ActionClass::Delete, "but no full folder and nothing in a subfolder");
            let keeping = if self.permanent { "for good" } else { "as long as the data is kept" };
            format!("{} in {}{others}, {reach}, {keeping}", ActionClass::Delete, shown(folder))
        });
        f.write_str(&writes.into_iter().chain(deletes).collect::<Vec<_>>().join("; and "))
    }
}
