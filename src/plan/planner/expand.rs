//! Plans the changes that stand for any number of plain ones: globs, `missing_ok` and `parents`.

use std::{collections::HashMap, path::Path};

use super::{MoveMode, Planner};
use crate::{
    error::{Code, Result},
    monitor::check_cancelled,
    path::{Found, parent},
    plan::{Action, Plan, Step, checks},
    sys::{below, os},
    text::{counted, shown},
    tool::Change,
};

impl Planner<'_> {
    pub(super) fn delete_if_present(&mut self, path: &Path, recursive: bool) -> Result<()> {
        let place = self.locate(path)?;
        self.bounds.check_root_present(&place)?;
        let missing = match &place.found {
            Found::Vacant(_) => &place.real,
            Found::Blocked { at, cause: os::NOT_FOUND } => at,
            Found::Blocked { at, cause: os::NOT_A_FOLDER } if *at != place.real => at,
            _ => return self.delete(path, recursive),
        };
        // A glob in the wrong field must not pass for work that is done.
        if checks::is_meant_as_glob(&place.real, missing) { self.delete(path, recursive) } else { Ok(()) }
    }

    pub(super) fn delete_matching(&mut self, glob: &str, recursive: bool, missing_ok: bool) -> Result<()> {
        self.matches(glob, missing_ok)?.iter().try_for_each(|found| {
            check_cancelled(self.monitor)?;
            self.delete(found.path(), recursive).map_err(|error| match error.code {
                Code::NotEmpty => error.hint("Set `recursive` if the folders that match are to go with all they hold."),
                _ => error,
            })
        })
    }

    pub(super) fn move_making_parents(&mut self, from: &Path, to: &Path, mode: MoveMode) -> Result<()> {
        let to = self.absolute(to)?;
        // Any other fault is for the move to report, in its usual order.
        if let Ok(place) = self.locate(&to)
            && matches!(&place.found, Found::Blocked { at, cause: os::NOT_FOUND } if *at != place.real)
            && self.locate(from).is_ok_and(|source| matches!(source.found, Found::Entry(..)))
        {
            self.make_dir(parent(&to))?;
        }
        self.relocate(from, &to, mode)
    }

    pub(super) fn move_matching(
        &mut self,
        glob: &str,
        into: &Path,
        mode: MoveMode,
        parents: bool,
        missing_ok: bool,
    ) -> Result<()> {
        let into = self.absolute(into)?;
        let matches = self.matches(glob, missing_ok)?;
        let place = self.resolve(&into.join("."))?;
        // What exists outside the roots is not told.
        if self.bounds.check_searchable(&place, self.bases.base.as_deref()).is_ok() {
            checks::not_a_pattern(&place)?;
        }
        let folder = place.real;
        let paths: HashMap<_, _> = matches.iter().map(|found| (found.node, &found.real)).collect();
        // `./*` also matches the folder that all else is to go into.
        let has_to_move = |real: &Path| parent(real) != folder && below(&folder, real).is_none();
        for found in matches.iter().filter(|found| has_to_move(&found.real)) {
            check_cancelled(self.monitor)?;
            let to = into.join(self.view.name(found.node));
            if let Ok(Found::Entry(node, _)) = self.locate(&to).map(|place| place.found)
                && let Some(other) = paths.get(&node)
            {
                let (one, other, to) = (shown(other), shown(&found.real), shown(&to));
                let error = Code::Conflict.error(format!("{one} and {other} both match, and would both be {to}"));
                return Err(error.hint("A glob keeps names and not folders. Narrow it, or move these one by one."));
            }
            let relocate = if parents { Self::move_making_parents } else { Self::relocate };
            relocate(self, found.path(), &to, mode).map_err(|error| match self.missing_folder.take() {
                Some(_) => error.hint("Set `parents` if it is meant to be made."),
                None => error,
            })?;
        }
        Ok(())
    }
}

impl Plan {
    /// Each of the batch's changes as the plain ones that it came to, with the step that has their real paths.
    pub(crate) fn plain_changes<'a>(&'a self, given: &'a [Change]) -> impl Iterator<Item = (Change, &'a Step)> {
        self.steps.chunk_by(|one, next| one.index == next.index).flat_map(move |steps| {
            let given = &given[steps[0].index];
            // A plain `make_dir` has a step for each missing parent too.
            let steps = if given.is_plain() { &steps[steps.len() - 1..] } else { steps };
            steps.iter().map(move |step| (if given.is_plain() { given.clone() } else { step.as_change() }, step))
        })
    }

    /// What the batch's globs could not look into, in words.
    pub(crate) fn unsearched_note(&self) -> Option<String> {
        let (first, count) = (shown(self.unsearched.first()?), self.unsearched.len() as u64);
        let more =
            if count > 1 { format!(" and {}", counted(count - 1, "more folder", "more folders")) } else { "".into() };
        Some(format!("{first}{more} could not be read, so any matches there stay"))
    }
}

impl Step {
    fn as_change(&self) -> Change {
        match self.action.clone() {
            Action::MakeDir { path } => Change::MakeDir { path },
            Action::Delete { path } | Action::Overwrite { path } => {
                Change::Delete { path, recursive: self.tree.is_some() }
            }
            Action::Move { from, to } | Action::Restore { from, to } => {
                Change::Move { from, to, overwrite: self.replaces.is_some() }
            }
        }
    }
}
