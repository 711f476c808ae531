//! Drops kept data before its time. That is a loss like any other, so it passes the gate, and always asks.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::{Caller, Gate, Operation, Receipt};
use crate::{
    audit::{Record, is_id},
    error::{Code, Error, Result},
    monitor::Monitor,
    path::View,
    plan::Purged,
    sys::below,
    text::shown,
    tool::{OperationKind, Output},
    trash::{TrashItem, find_version, parts_of, versions_of},
};

/// What to drop from the trash.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purge {
    /// Everything, from every folder.
    All,
    /// What came from below a folder. It is no error if nothing did.
    Below(PathBuf),
    /// For each name, all that the call with this id lost, or else every version of this path and of what lay below it.
    Named(Vec<PathBuf>),
    /// One version of one entry, by the `path` and `data` of its [`TrashItem`].
    Version {
        /// The path that it had.
        path: PathBuf,
        /// Where it is kept.
        data: PathBuf,
    },
}

impl Gate {
    /// Drops all kept data once a person has agreed, and returns how many items that was.
    pub fn purge(&self) -> Result<u64> {
        let output = self.purge_with(&Purge::All, &()).result?;
        Ok(if let Output::Applied(applied) = output { applied.summary.steps } else { 0 })
    }

    /// Drops some of the kept data once a person has agreed.
    pub fn purge_with(&self, what: &Purge, monitor: &dyn Monitor) -> Receipt {
        self.purge_as(what, self.own_caller(monitor))
    }

    pub(crate) fn purge_as(&self, what: &Purge, caller: Caller<'_>) -> Receipt {
        self.do_upkeep(caller.monitor);
        let record = Record::new(Some(OperationKind::Purge), caller.requester);
        self.run(self.purging(what, caller.monitor), caller, record)
    }

    pub(super) fn purging(&self, what: &Purge, monitor: &dyn Monitor) -> Result<Operation<'static>> {
        let mut items = self.to_purge(what, monitor)?;
        // What lies inside a folder that goes needs no step of its own.
        items.sort_unstable_by(|one, other| one.data.cmp(&other.data));
        items.dedup_by(|later, earlier| later.data.starts_with(&earlier.data));
        let purged = |item: TrashItem| Purged { was: item.is_described().then_some(item.path), kept: item.data };
        Ok(Operation::Purge { items: items.into_iter().map(purged).collect() })
    }

    fn to_purge(&self, what: &Purge, monitor: &dyn Monitor) -> Result<Vec<TrashItem>> {
        let names = match what {
            Purge::All => &[],
            Purge::Version { path, data } => {
                let items = self.kept(&[])?.items;
                let item = find_version(&items, path, data).ok_or_else(|| nothing_kept(path))?;
                let parts = parts_of(&item, &items).into_iter().map(|(_, part)| part.clone());
                return Ok(parts.chain([item.clone()]).collect());
            }
            Purge::Below(folder) => std::slice::from_ref(folder),
            Purge::Named(names) if names.is_empty() => return Ok(Vec::new()),
            Purge::Named(names) => &names[..],
        };
        let bases = &self.rules.current()?.bases;
        let real = |name: &PathBuf| Ok(View::new().resolve(&bases.absolute(name)?, &[])?.real);
        let paths = names.iter().map(real).collect::<Result<Vec<_>>>()?;
        let may_name_a_call = names.iter().any(|name| name.to_str().is_some_and(is_id));
        let kept = self.kept(if may_name_a_call { &[] } else { &paths })?;
        kept.problems.iter().for_each(|problem| monitor.notice(problem));
        if *what == Purge::All {
            return Ok(kept.items);
        }

        let (calls, mut chosen): (HashSet<&Path>, _) =
            (kept.items.iter().map(|item| item.call.as_ref()).collect(), Vec::new());
        for ((name, path), versions) in names.iter().zip(&paths).zip(versions_of(&kept.items, &paths)) {
            let before = chosen.len();
            if calls.contains(name.as_path()) {
                chosen.extend(kept.items.iter().filter(|item| Path::new(&item.call) == name).cloned());
            } else {
                let is_below = |item: &&TrashItem| item.paths().any(|old| below(old, path).is_some());
                chosen
                    .extend(kept.items.iter().filter(is_below).cloned().chain(versions.filter(|item| item.depth > 0)));
            }
            if chosen.len() == before && matches!(what, Purge::Named(_)) {
                return Err(nothing_kept(name));
            }
        }
        Ok(chosen)
    }
}

fn nothing_kept(name: &Path) -> Error {
    let error = Code::NotFound.error(format!("the trash has nothing under the path or id {}", shown(name)));
    error.hint("`fsgate trash` lists what is kept.")
}
