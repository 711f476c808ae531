//! Plans bringing single entries back from the trash.

use std::path::{Path, PathBuf};

use super::{MoveMode, Planner};
use crate::{
    error::{Code, Error, OrCannot, Result},
    hint::Hint,
    path::{Found, ResolvedPath, parent},
    plan::{Action, Plan, Step},
    sys::{Dirs, Stat, os},
    text::shown,
    tool::Change,
};

#[derive(Clone, Debug)]
pub(crate) struct Restoration {
    /// The paths that the entries had, as the caller spelled them.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) to: Option<PathBuf>,
    pub(crate) overwrite: bool,
    /// Whether the old paths must lie inside the roots. `to` must, unless it is beside them.
    pub(crate) is_confined: bool,
    /// Whether `to` is a name in the old folder.
    pub(crate) is_beside: bool,
}

/// Where an entry is kept.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KeptVersion {
    pub(crate) data: PathBuf,
    /// Where the folders above it are that were kept with it, the nearest first.
    pub(crate) parents: Vec<PathBuf>,
    /// For a folder that was emptied first: each path inside it and where that is kept, the outer ones first.
    pub(crate) parts: Vec<(PathBuf, PathBuf)>,
}

impl Planner<'_> {
    /// `find` tells where the wanted version of each real path is kept.
    pub(crate) fn restore_kept(
        mut self,
        what: &Restoration,
        find: impl FnOnce(&[PathBuf]) -> Result<Vec<KeptVersion>>,
    ) -> (Plan, Dirs) {
        let outcome = self.plan_restoration(what, find);
        self.finish(what.paths.len(), outcome)
    }

    fn plan_restoration(
        &mut self,
        what: &Restoration,
        find: impl FnOnce(&[PathBuf]) -> Result<Vec<KeptVersion>>,
    ) -> Result<()> {
        Change::check_count(what.paths.len())?;
        self.is_confined = what.is_confined;
        // The old path is only looked up if the entry goes elsewhere, so it may be a protected one.
        let locate = if what.to.is_some() && !what.is_confined { Self::resolve } else { Self::locate };
        let old_paths = what.paths.iter().map(|path| Ok(locate(self, path)?.real)).collect::<Result<Vec<_>>>();
        let old_paths = old_paths.map_err(|error| match error.code {
            Code::Forbidden if !what.is_confined => error.hint("`--to PATH` restores it to another place."),
            _ => error,
        })?;
        let versions = find(&old_paths).inspect_err(|_| {
            // The policy judges these, so that a deny rule does not reveal whether a version is kept.
            let restore = |old: &PathBuf| Step::new(0, Action::Restore { from: old.clone(), to: old.clone() });
            self.steps.extend(old_paths.iter().map(restore));
        })?;
        let mut found: Vec<_> = old_paths.iter().zip(versions).collect();
        // A folder goes first, and brings along what was asked for from inside it.
        found.sort_unstable();
        found.dedup_by(|(path, later), (folder, earlier)| {
            later.data.starts_with(&earlier.data) || (!earlier.parts.is_empty() && path.starts_with(folder))
        });

        self.is_confined |= what.to.is_some() && !what.is_beside;
        let into = what.to.as_deref().map(|to| self.folder_to_restore_into(to, found.len())).transpose()?.flatten();
        self.each(&found, |this, (old, kept)| {
            let inside = into.as_ref().zip(old.file_name()).map(|(folder, name)| folder.join(name));
            let to = inside.as_ref().or(what.to.as_ref()).unwrap_or(old);
            this.restore_one(kept, old, to, what.overwrite)?;
            kept.parts.iter().try_for_each(|(inner, data)| {
                let part = KeptVersion { data: data.clone(), parents: Vec::new(), parts: Vec::new() };
                this.restore_one(&part, &old.join(inner), &to.join(inner), false)
            })
        })
    }

    /// `None` if `to` is the entry's own new path.
    fn folder_to_restore_into(&mut self, to: &Path, count: usize) -> Result<Option<PathBuf>> {
        let place = self.resolve(to)?;
        let is_folder = matches!(place.found, Found::Entry(_, stat) if stat.is_dir());
        Ok((is_folder || place.ends_in_slash || count > 1).then(|| to.into()))
    }

    fn restore_one(&mut self, version: &KeptVersion, old: &Path, to: &Path, overwrite: bool) -> Result<()> {
        let kept = &version.data;
        match self.locate(to)? {
            ResolvedPath { found: Found::Entry(..), real, .. } if overwrite => self.delete(&real, true)?,
            ResolvedPath { found: Found::Blocked { cause: os::NOT_FOUND, .. }, real, .. } => {
                self.make_parents_like(&real, if real == old { &version.parents } else { &[] })?;
            }
            _ => {}
        }
        let (source, mut target) = (self.view.resolve(kept, &[])?, self.locate(to)?);
        let step = Step {
            given_destination: target.given.take(),
            old_path: (old != target.real).then(|| old.into()),
            ..Step::new(self.index, Action::Restore { from: source.real.clone(), to: target.real.clone() })
        };
        self.add(step, |this, step| {
            let Found::Entry(node, stat) = source.found else { return Err(Error::changed(old)) };
            step.entry = Some(stat);
            let name = match &target.found {
                Found::Entry(_, present) => Err(taken(&target.real, present)),
                Found::Blocked { at, cause: os::NOT_A_FOLDER } => Err(not_a_folder(at)),
                _ => this.vacate(step, &target, MoveMode::KeepExisting),
            }?;
            this.view
                .check_writable(this.view.parent(node))
                .or_cannot("take an entry out of the kept version of", parent(old))?;
            this.carry(step, node, &source.real, &target, name)
        })
    }

    /// A folder that is made again gets the mode of its kept version, so that what was private stays so.
    fn make_parents_like(&mut self, path: &Path, kept_parents: &[PathBuf]) -> Result<()> {
        let first = self.steps.len();
        self.make_dir(parent(path))?;
        for (step, kept) in self.steps[first..].iter_mut().rev().zip(kept_parents) {
            step.mode = Stat::of_path(kept).ok().map(|stat| stat.mode | 0o700);
        }
        Ok(())
    }
}

fn taken(path: &Path, present: &Stat) -> Error {
    Code::Conflict.error(format!("{} exists, and is a {}", shown(path), present.kind)).with(Hint::RestoreElsewhere)
}

fn not_a_folder(path: &Path) -> Error {
    Code::Conflict.error(format!("{} is no longer a folder", shown(path))).hint("Restore it to another path.")
}
