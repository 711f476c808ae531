//! Turns each change into steps, and applies it to the view that the next one sees.

mod expand;
mod purge;
mod restore;
mod reversal;
mod search;
mod undo;

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

pub(crate) use purge::Purged;
pub(crate) use restore::{KeptVersion, Restoration};
pub(crate) use reversal::{Recorded, Reversal};
use search::SearchCost;
pub(crate) use undo::UndoStep;

use super::{
    Action, Contents, Entry, FolderTime, Origin, Plan, Route, Step,
    checks::{self, MoveMode},
    scanner::TreeScanner,
};
use crate::{
    error::{Code, OrCannot, Result},
    monitor::{Monitor, check_cancelled},
    path::{Bounds, Found, NodeId, PathBases, ResolvedPath, View, is_store_name, is_working_name, parent},
    sys::{Dirs, Kind, Stat, os},
    text::{folded, shown},
    tool::{Change, MAX_MESSAGE_BYTES},
};

/// How many source paths a plan notes, so that the queue can tell when a request's files are gone.
const SOURCES_NOTED: usize = 10;

pub(crate) struct Planner<'a> {
    bounds: &'a Bounds,
    bases: &'a PathBases,
    monitor: &'a dyn Monitor,
    view: View,
    scanner: TreeScanner,
    steps: Vec<Step>,
    index: usize,
    parent_bytes: usize,
    sources: Vec<PathBuf>,
    /// Whether paths must lie inside the roots. An undo reaches wherever its call did.
    is_confined: bool,
    /// With no other step to take back, the call may leave it to `rmdir` to find a folder empty.
    is_single_delete: bool,
    /// The missing folder at which the latest move failed.
    missing_folder: Option<PathBuf>,
    search_cost: SearchCost,
    /// The folders that a glob could not read.
    unsearched: BTreeSet<PathBuf>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(bounds: &'a Bounds, bases: &'a PathBases, monitor: &'a dyn Monitor) -> Self {
        Self {
            bounds,
            bases,
            monitor,
            view: View::new(),
            scanner: TreeScanner::default(),
            steps: Vec::with_capacity(1),
            index: 0,
            parent_bytes: 0,
            sources: Vec::new(),
            is_confined: true,
            is_single_delete: false,
            missing_folder: None,
            search_cost: SearchCost::default(),
            unsearched: BTreeSet::new(),
        }
    }

    pub(crate) fn move_file(mut self, from: &Path, to: &Path) -> (Plan, Dirs) {
        let outcome = self.relocate(from, to, MoveMode::FileOnly);
        self.finish(1, outcome)
    }

    pub(crate) fn delete_file(mut self, path: &Path) -> (Plan, Dirs) {
        self.is_single_delete = true;
        let outcome = self.delete(path, false);
        self.finish(1, outcome)
    }

    pub(crate) fn batch(mut self, changes: &[Change]) -> (Plan, Dirs) {
        let mut count = changes.len();
        let outcome = self.each(changes, |this, change| {
            let before = this.steps.len();
            this.change(change)?;
            if !change.is_plain() {
                count = count - 1 + (this.steps.len() - before);
            }
            Ok(())
        });
        // A request stores the plain steps, and `resume` must be able to run them.
        let outcome = outcome.and_then(|()| Change::check_count(count.max(1)));
        let outcome = outcome.map_err(|error| match self.missing_folder {
            Some(_) if changes.len() > 1 => checks::suggest_folders(error, self.missing_folders(changes)),
            _ => error,
        });
        let unsearched = std::mem::take(&mut self.unsearched).into_iter().collect();
        let (plan, dirs) = self.finish_batch(count, outcome);
        (Plan { unsearched, ..plan }, dirs)
    }

    fn change(&mut self, change: &Change) -> Result<()> {
        let mode = |overwrite: &bool| if *overwrite { MoveMode::Overwrite } else { MoveMode::KeepExisting };
        match change {
            Change::MakeDir { path } => self.make_dir(path),
            Change::Move { from, to, overwrite } => self.relocate(from, to, mode(overwrite)),
            Change::MoveMakingParents { from, to, overwrite } => self.move_making_parents(from, to, mode(overwrite)),
            Change::MoveMatching { glob, into, overwrite, parents, missing_ok } => {
                self.move_matching(glob, into, mode(overwrite), *parents, *missing_ok)
            }
            Change::Delete { path, recursive } => self.delete(path, *recursive),
            Change::DeleteIfPresent { path, recursive } => self.delete_if_present(path, *recursive),
            Change::DeleteMatching { glob, recursive, missing_ok } => {
                self.delete_matching(glob, *recursive, *missing_ok)
            }
        }
    }

    /// Plans on past the failed step as if each missing folder were made, to learn of them all at once.
    fn missing_folders(&mut self, changes: &[Change]) -> Vec<PathBuf> {
        let (planned, mut folders) = (self.steps.len(), Vec::new());
        for change in &changes[self.index..] {
            let mut is_planned = self.missing_folder.is_none() && self.change(change).is_ok();
            if let Some(folder) = self.missing_folder.take().filter(|folder| self.make_dir(folder).is_ok()) {
                folders.push(folder);
                is_planned = self.change(change).is_ok();
            }
            if !is_planned || self.monitor.is_cancelled() {
                break;
            }
        }
        self.steps.truncate(planned);
        folders
    }

    fn each<T>(&mut self, items: &[T], mut plan: impl FnMut(&mut Self, &T) -> Result<()>) -> Result<()> {
        self.steps.reserve(items.len());
        items.iter().enumerate().try_for_each(|(index, item)| {
            self.index = index;
            check_cancelled(self.monitor)?;
            plan(self, item).map_err(|error| error.at_step(index))
        })
    }

    fn finish_batch(self, requested: usize, outcome: Result<()>) -> (Plan, Dirs) {
        let folder_times = FolderTime::all_in(&self.view);
        let (plan, dirs) = self.finish(requested, outcome);
        (Plan { folder_times, ..plan }, dirs)
    }

    fn finish(self, requested: usize, outcome: Result<()>) -> (Plan, Dirs) {
        let plan =
            Plan { steps: self.steps, requested, failure: outcome.err(), sources: self.sources, ..Plan::default() };
        (plan, self.view.into_dirs())
    }

    fn absolute(&self, given: &Path) -> Result<PathBuf> {
        self.bases.absolute(given).map_err(|error| checks::explain_relative(error, given, self.bases, self.bounds))
    }

    fn resolve(&mut self, given: &Path) -> Result<ResolvedPath> {
        self.view.resolve(&self.absolute(given)?, &self.bounds.roots)
    }

    fn locate(&mut self, given: &Path) -> Result<ResolvedPath> {
        let place = self.resolve(given)?;
        self.check_bounds(&place)?;
        Ok(place)
    }

    fn check_bounds(&self, place: &ResolvedPath) -> Result<()> {
        if self.is_confined {
            self.bounds.check(&self.view, place, self.bases.base.as_deref())
        } else {
            self.bounds.check_unprotected(&self.view, place)
        }
    }

    /// The entry that a step takes.
    fn source(&mut self, place: &ResolvedPath) -> Result<(NodeId, Stat)> {
        let (node, stat) = checks::existing(&mut self.view, self.bounds, place)?;
        if self.sources.len() < SOURCES_NOTED {
            self.sources.extend(self.view.origin(node));
        }
        Ok((node, stat))
    }

    /// Takes an entry that the step destroys out of the view, and notes where it was before the call.
    fn lose(&mut self, step: &mut Step, node: NodeId, path: &Path, entry: Stat) {
        let origin = self.view.origin(node).filter(|origin| origin != path);
        step.origins.extend(origin.map(|path| Origin { path, entry, is_inside: false }));
        self.view.remove(node);
    }

    /// Adds the step even if `examine` fails, so that the policy can judge its paths.
    fn add(&mut self, mut step: Step, examine: impl FnOnce(&mut Self, &mut Step) -> Result<()>) -> Result<()> {
        let outcome = examine(self, &mut step);
        self.steps.push(step);
        outcome
    }

    fn delete(&mut self, path: &Path, recursive: bool) -> Result<()> {
        let mut place = self.locate(path)?;
        let action = Action::Delete { path: place.real.clone() };
        self.add(Step { given_source: place.given.take(), ..Step::new(self.index, action) }, |this, step| {
            let (node, stat) = this.source(&place)?;
            if stat.is_dir() && !recursive {
                step.is_unlisted = this.is_single_delete && this.view.names(node, 0) == Err(os::NO_ACCESS);
                if !step.is_unlisted {
                    checks::empty(&mut this.view, node, &place.real)?;
                }
            }
            checks::removable(&mut this.view, node, &place.real)?;
            step.entry = Some(stat);
            if stat.is_dir() && recursive {
                this.scan_into(step, node, &place.real)?;
                step.tree.iter().try_for_each(|tree| tree.check_removable(&place.real))?;
                step.origins = std::mem::take(&mut this.scanner.brought_in);
            }
            this.lose(step, node, &place.real, stat);
            Ok(())
        })
    }

    fn relocate(&mut self, from: &Path, to: &Path, mode: MoveMode) -> Result<()> {
        // A malformed destination outranks a forbidden source.
        self.absolute(to)?;
        let mut source = self.locate(from)?;
        let mut target = self.resolve(to)?;
        self.check_bounds(&target)
            .map_err(|error| checks::root_as_destination(error, self.bounds, &source, &target))?;
        let action = Action::Move { from: source.real.clone(), to: target.real.clone() };
        let (given_source, given_destination) = (source.given.take(), target.given.take());
        self.add(Step { given_source, given_destination, ..Step::new(self.index, action) }, |this, step| {
            let (node, stat) = this.source(&source)?;
            if mode == MoveMode::FileOnly && stat.kind != Kind::File {
                return Err(checks::not_a_file(&source.real, &target.real, stat.kind));
            }
            checks::not_meant_as_folder(&source, &stat, &target)?;
            step.entry = Some(stat);
            let name = if this.is_same_entry(node, &target)? {
                let Some(name) = to.file_name().filter(|name| is_respelling(name, this.view.name(node))) else {
                    step.idle = true;
                    return Ok(());
                };
                step.route = Route::Respell;
                step.action = Action::Move { from: source.real.clone(), to: source.real.with_file_name(name) };
                name.to_owned()
            } else {
                checks::not_into_itself(&this.view, node, &source, &target)?;
                this.vacate(step, &target, mode)?
            };
            checks::removable(&mut this.view, node, &source.real)?;
            this.carry(step, node, &source.real, &target, name)
        })
    }

    /// Frees the destination's name if the mode allows it, and returns that name.
    fn vacate(&mut self, step: &mut Step, target: &ResolvedPath, mode: MoveMode) -> Result<OsString> {
        self.bounds.check_root_present(target)?;
        let (node, existing) = match &target.found {
            Found::Vacant(name) => return checks::writable(&mut self.view, target).map(|()| name.clone()),
            Found::Blocked { at, cause } => {
                self.missing_folder =
                    (*cause == os::NOT_FOUND && *at != target.real).then(|| parent(&target.real).into());
                return Err(checks::no_way_to(step, at, *cause));
            }
            Found::Entry(node, existing) => (*node, *existing),
        };
        checks::replaceable(step, &target.real, &existing, mode)?;
        checks::removable(&mut self.view, node, &target.real)?;
        step.replaces = Some(existing);
        self.lose(step, node, &target.real, existing);
        Ok(self.view.name(node).to_owned())
    }

    fn carry(
        &mut self,
        step: &mut Step,
        node: NodeId,
        path: &Path,
        target: &ResolvedPath,
        name: OsString,
    ) -> Result<()> {
        let old_folder = self.view.parent(node);
        if !self.stat(old_folder, path)?.shares_volume(&self.stat(target.folder, &target.real)?) {
            step.route = Route::Copy;
        }
        if self.stat(node, path)?.is_dir() {
            self.scan_into(step, node, path)?;
            if step.route == Route::Copy {
                step.tree.iter().try_for_each(|tree| tree.check_removable(path))?;
            } else if old_folder != target.folder && step.action.source().is_some() {
                // The kernel rewrites the folder's `..` entry. A kept folder can be copied back instead.
                self.view.check_writable(node).or_cannot("move", path)?;
            }
        }
        self.view.relocate(node, target.folder, name);
        Ok(())
    }

    fn scan_into(&mut self, step: &mut Step, folder: NodeId, path: &Path) -> Result<()> {
        let tree = self.scanner.tree(&mut self.view, folder, path, self.monitor)?;
        let holds_anything =
            |inner: &Path| tree.folders.iter().any(|folder| folder.path == inner && !folder.entries.is_empty());
        for (inner, Entry { name, .. }) in tree.entries().filter(|(_, entry)| is_working_name(&entry.name)) {
            let holds = format!("{} holds {}", shown(path), shown(path.join(inner).join(name)));
            if !is_store_name(name) {
                return Err(self.bounds.forbidden(format!("{holds}, a protected working name")));
            } else if holds_anything(&inner.join(name)) {
                let error = Code::Forbidden.error(format!("{holds}, which is the trash of its file system"));
                return Err(error.hint("It can go once the user has emptied that trash with `fsgate purge`."));
            }
        }
        step.holds = Some(Contents::of(&tree));
        step.tree = Some(tree);
        Ok(())
    }

    /// A bind mount can give one directory entry two real paths.
    fn is_same_entry(&mut self, node: NodeId, target: &ResolvedPath) -> Result<bool> {
        let Found::Entry(other, stat) = target.found else { return Ok(false) };
        let path = &target.real;
        Ok(other == node
            || (self.view.name(other) == self.view.name(node)
                && self.view.is_on_disk(node)
                && self.stat(node, path)?.identity() == stat.identity()
                && self.stat(self.view.parent(node), path)?.identity() == self.stat(target.folder, path)?.identity()
                && self.view.is_on_disk(target.folder)))
    }

    fn make_dir(&mut self, path: &Path) -> Result<()> {
        let mut place = self.locate(path)?;
        let index = self.index;
        let step_for = |path: &Path| Step::new(index, Action::MakeDir { path: path.to_owned() });
        let last = Step { given_destination: place.given.take(), ..step_for(&place.real) };
        self.add(last, |this, last| {
            let Some(first) = checks::first_folder_to_make(this.bounds, &place)? else {
                last.idle = true;
                return Ok(());
            };
            checks::writable(&mut this.view, &place)?;
            let (mut folder, mut made) = (place.folder, parent(first).to_owned());
            for name in place.real.iter().skip(made.iter().count()) {
                made.push(name);
                this.view.child(folder, name).or_cannot("make", &made)?;
                folder = this.view.make_dir(folder, name.to_owned()).or_cannot("make", &made)?;
                if made != place.real {
                    this.count_parent(&made)?;
                    this.steps.push(step_for(&made));
                }
            }
            Ok(())
        })
    }

    /// Each missing parent becomes a step with its whole path, so a short call could ask for gigabytes of plan.
    fn count_parent(&mut self, path: &Path) -> Result<()> {
        self.parent_bytes += path.as_os_str().len();
        if self.parent_bytes <= MAX_MESSAGE_BYTES {
            return Ok(());
        }
        let message = "the paths of the parent folders to be made add up to more than the limit of 16 MiB";
        Err(Code::InvalidParams.error(message).hint("Split the batch."))
    }

    fn stat(&mut self, node: NodeId, path: &Path) -> Result<Stat> {
        self.view.stat(node).or_cannot("reach", path)
    }
}

fn is_respelling(given: &std::ffi::OsStr, on_disk: &std::ffi::OsStr) -> bool {
    given != on_disk && folded(given) == folded(on_disk)
}
