//! Asks git about the entries that a plan loses or moves.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsStr,
    ops::Bound,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use super::{Plan, Step, markers::NewMarkers};
use crate::{
    git::{DOT_GIT, Repositories, State},
    path::Root,
    sys::{Identity, LONG_LIST, Stat, below, in_parts},
};

/// How much is asked. Each includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Survey {
    Losses,
    /// Whether what moves is build output, before and after.
    MovedOutput,
    /// The states of what moves, before and after.
    MovedStates,
}

/// What git knows of one entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Standing {
    /// `None` for a folder, and where it was not asked.
    pub(crate) state: Option<State>,
    pub(crate) is_build_output: bool,
    /// It is part of a repository, or is committed to one that the call takes away. Its state is then `None`.
    pub(crate) goes_with_repository: bool,
    /// It is in a `.git`, or is the file of that name that points a linked worktree or a submodule to its repository.
    pub(crate) is_part_of_git: bool,
}

impl Standing {
    /// Build output is nobody's work, even where git has not been told to ignore it. Nor is a `.git` file.
    pub(crate) fn is_unsaved_work(&self) -> bool {
        let is_pointer = self.is_part_of_git && !self.goes_with_repository;
        !self.is_build_output && !is_pointer && self.state.is_some_and(State::is_unsaved)
    }

    /// Ignored, and not known to be made by a build: it may be `.env` or a database.
    pub(crate) fn is_ignored_data(&self) -> bool {
        !self.is_build_output && self.state == Some(State::Ignored)
    }
}

/// What git knows of a step's entries. Each list is empty until it is asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Standings {
    /// In the order of [`Step::lost_entries`].
    pub(crate) lost: Vec<Standing>,
    /// Before and after the step, in the order of [`Step::entries`].
    pub(crate) moved: Vec<[Standing; 2]>,
    /// Where lost entries are on disk, if earlier steps move them, by their position in `lost`.
    pub(crate) moved_from: HashMap<usize, PathBuf>,
    /// The entries that stay where they are, and that the step makes build output.
    pub(crate) marked: Vec<Marked>,
}

impl Standings {
    /// It is shared, since a batch may have 100,000 steps that git is never asked about.
    pub(super) fn unasked() -> Arc<Self> {
        static EMPTY: LazyLock<Arc<Standings>> = LazyLock::new(Arc::default);
        Arc::clone(&EMPTY)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Marked {
    pub(crate) path: PathBuf,
    pub(crate) stat: Stat,
    /// Before and after the call.
    pub(crate) standings: [Standing; 2],
}

impl Plan {
    /// Fills in each step's [`Standings`].
    pub(crate) fn survey(&mut self, survey: Survey, git: &mut Repositories, roots: &[Root]) {
        if self.is_purge || self.surveyed >= Some(survey) {
            return;
        }
        let markers = NewMarkers::of(if survey > Survey::Losses { &self.steps } else { &[] }, git);
        let mut surveyor = Surveyor {
            git,
            git_after: markers.reader(),
            roots,
            on_disk: HashMap::new(),
            taken: BTreeSet::new(),
            other_storage: Vec::new(),
        };
        let last_asked = self.steps.iter().rposition(|step| survey > Survey::Losses || step.loss().is_some());
        for (position, step) in self.steps.iter_mut().take(last_asked.map_or(0, |last| last + 1)).enumerate() {
            step.git = surveyor.step(step, survey).into();
            if Some(position) != last_asked {
                surveyor.note_move(step);
            }
        }
        if !markers.in_place.is_empty() {
            let sources: HashSet<_> =
                self.steps.iter().filter(|step| !step.idle).filter_map(|step| step.action.source()).collect();
            let marked: Vec<_> =
                markers.in_place.iter().map(|(folder, &step)| (step, surveyor.marked_in(folder, &sources))).collect();
            marked
                .into_iter()
                .for_each(|(step, marked)| Arc::make_mut(&mut self.steps[step].git).marked.extend(marked));
        }
        surveyor.note_moves_out_of_repositories(&self.steps);
        surveyor.discount_lost_repositories(&mut self.steps);
        self.surveyed = Some(survey);
    }
}

struct Surveyor<'a> {
    git: &'a mut Repositories,
    /// Answers for the files as the call leaves them, where it marks folders as build output.
    git_after: Option<Repositories>,
    roots: &'a [Root],
    /// Where the entries that earlier steps move are now.
    on_disk: HashMap<Identity, PathBuf>,
    /// The paths on disk that the call loses, with all that is below them.
    taken: BTreeSet<PathBuf>,
    /// Where the repositories are that other threads have read, and that `git` may not know of.
    other_storage: Vec<PathBuf>,
}

impl Surveyor<'_> {
    fn step(&mut self, step: &Step, survey: Survey) -> Standings {
        let mut standings = Standings::default();
        if let Some((top, _)) = step.loss() {
            self.taken.extend(step.origins.iter().map(|origin| origin.path.clone()).chain([top.into()]));
            let mut lost = Vec::new();
            for (position, (inner, stat)) in step.lost_entries().enumerate() {
                let moved_from = self.on_disk.get(&stat.identity()).filter(|_| !stat.is_new_folder());
                standings.moved_from.extend(moved_from.map(|path| (position, path.clone())));
                lost.push((moved_from, inner, stat));
            }
            let roots = self.roots;
            let ask =
                |git: &mut Repositories, entries: &[(Option<&PathBuf>, (&Path, &OsStr), &Stat)]| -> Vec<Standing> {
                    let of = |&(moved_from, inner, stat): &(Option<&PathBuf>, _, _)| {
                        standing(git, roots, &moved_from.cloned().unwrap_or_else(|| inner_path(top, inner)), stat, true)
                    };
                    entries.iter().map(of).collect()
                };
            if lost.len() < LONG_LIST {
                standings.lost = ask(self.git, &lost);
            } else {
                let with_own_reader = |part: &[_]| {
                    let mut git = Repositories::default();
                    (ask(&mut git, part), git.all_storage().cloned().collect::<Vec<_>>())
                };
                for (part, storage) in in_parts(&lost, with_own_reader) {
                    standings.lost.extend(part);
                    self.other_storage.extend(storage);
                }
            }
        }
        if let Some(to) = step.action.destination().filter(|_| survey > Survey::Losses) {
            let (from, wants_state) = (step.action.source(), survey == Survey::MovedStates);
            for (inner, stat) in step.entries() {
                let git_after = self.git_after.as_mut().unwrap_or(self.git);
                let after = standing(git_after, self.roots, &inner_path(to, inner), stat, wants_state);
                let from = self.on_disk.get(&stat.identity()).cloned().or_else(|| Some(inner_path(from?, inner)));
                let from = from.or_else(|| Some(inner_path(step.old_path.as_ref()?, inner)));
                let before = from.map_or(after, |from| self.before(&from, stat, after, wants_state));
                standings.moved.push([before, after]);
            }
        }
        standings
    }

    /// The state of a file that becomes build output is always asked, since a committed one is no easier to delete then.
    fn before(&mut self, path: &Path, stat: &Stat, after: Standing, wants_state: bool) -> Standing {
        let before = standing(self.git, self.roots, path, stat, wants_state);
        let needs_state = !wants_state && after.is_build_output && !before.is_build_output;
        if needs_state { standing(self.git, self.roots, path, stat, true) } else { before }
    }

    /// The files in `top` that the call makes build output, but for those that it takes away.
    fn marked_in(&mut self, top: &Path, taken: &HashSet<&Path>) -> Vec<Marked> {
        let (mut marked, mut pending) = (Vec::new(), vec![top.to_owned()]);
        let Some(git_after) = &mut self.git_after else { return marked };
        while let Some(path) = pending.pop() {
            let Some(stat) = Stat::of_path(&path).ok().filter(|_| !taken.contains(&*path)) else { continue };
            let after = standing(git_after, self.roots, &path, &stat, false);
            if !after.is_build_output {
                continue;
            } else if stat.is_dir() {
                pending.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
            } else if !standing(self.git, self.roots, &path, &stat, false).is_build_output {
                let before = standing(self.git, self.roots, &path, &stat, true);
                marked.push(Marked { path, stat, standings: [before, Standing { is_build_output: true, ..before }] });
            }
        }
        marked
    }

    /// A move of a repository's folder, or within it, can cut a work tree off from its history. A move of both does not.
    fn note_moves_out_of_repositories(&mut self, steps: &[Step]) {
        let storage: HashSet<&Path> = self.git.all_storage().chain(&self.other_storage).map(PathBuf::as_path).collect();
        let is_in_git = |path: &Path| path.ancestors().any(|above| above.ends_with(DOT_GIT) || storage.contains(above));
        for step in steps {
            let Some(source) = step.action.source() else { continue };
            let on_disk = step.entry.and_then(|entry| self.on_disk.get(&entry.identity())).map(PathBuf::as_path);
            self.taken.extend([source].into_iter().chain(on_disk).filter(|path| is_in_git(path)).map(Path::to_owned));
        }
    }

    fn note_move(&mut self, step: &Step) {
        let Some((from, _)) = step.action.source().zip(step.action.destination()) else { return };
        for (inner, stat) in step.entries().filter(|(_, stat)| !stat.is_new_folder()) {
            self.on_disk.entry(stat.identity()).or_insert_with(|| inner_path(from, inner));
        }
    }

    /// A commit saves nothing if the call takes its repository too, or a part of it.
    fn discount_lost_repositories(&mut self, steps: &mut [Step]) {
        let is_taken = |storage: &PathBuf| {
            let mut from_here = self.taken.range::<Path, _>((Bound::Included(storage.as_path()), Bound::Unbounded));
            storage.ancestors().any(|above| self.taken.contains(above))
                || from_here.next().is_some_and(|taken| taken.starts_with(storage))
        };
        if !self.git.all_storage().chain(&self.other_storage).any(is_taken) {
            return;
        }
        for step in steps {
            let paths: Vec<_> = step.lost_files().map(|file| file.path()).collect();
            let Standings { lost, moved, .. } = Arc::make_mut(&mut step.git);
            for [before, _] in moved.iter_mut().filter(|[before, _]| before.state == Some(State::Committed)) {
                // What is not known counts against the call in every rule.
                before.state = None;
            }
            for (standing, path) in lost.iter_mut().zip(paths) {
                if standing.state == Some(State::Committed) && self.git.storage_of(&path).iter().any(is_taken) {
                    (standing.state, standing.goes_with_repository) = (Some(State::None), true);
                }
            }
        }
    }
}

fn standing(git: &mut Repositories, roots: &[Root], path: &Path, stat: &Stat, wants_state: bool) -> Standing {
    let state = (wants_state && !stat.is_dir()).then(|| git.state_of(path, stat));
    let output = if state == Some(State::Committed) { None } else { git.build_output(path, stat.is_dir()) };
    // A project that lies in a cache, or in another project's build folder, is still somebody's work.
    let holds_root = |folder: &Path| roots.iter().any(|root| below(&root.real, folder).is_some());
    let is_in_git = state == Some(State::None) && path.iter().any(|name| name == DOT_GIT);
    Standing {
        state,
        is_build_output: output.is_some_and(|folder| !holds_root(folder)),
        goes_with_repository: is_in_git && !path.ends_with(DOT_GIT),
        is_part_of_git: is_in_git,
    }
}

pub(super) fn inner_path(top: &Path, (folder, name): (&Path, &OsStr)) -> PathBuf {
    let mut path = PathBuf::with_capacity(top.as_os_str().len() + folder.as_os_str().len() + name.len() + 2);
    path.extend([top.as_os_str(), folder.as_os_str(), name].into_iter().filter(|part| !part.is_empty()));
    path
}

/// An entry that a step loses, with what git knows of it.
#[derive(Clone, Copy)]
pub(crate) struct LostFile<'a> {
    pub(crate) step: &'a Step,
    pub(crate) stat: &'a Stat,
    pub(crate) standing: Standing,
    /// In [`Step::lost_entries`]. It is 0 for the entry that the step names.
    pub(crate) position: usize,
    inner: (&'a Path, &'a OsStr),
}

impl LostFile<'_> {
    /// The path that it had before the call.
    pub(crate) fn path(&self) -> PathBuf {
        let top = self.step.loss().map_or(Path::new(""), |(top, _)| top);
        self.step.git.moved_from.get(&self.position).cloned().unwrap_or_else(|| inner_path(top, self.inner))
    }
}

impl Step {
    /// Empty until the plan is surveyed.
    pub(crate) fn lost_files(&self) -> impl Iterator<Item = LostFile<'_>> {
        let entries = self.lost_entries().zip(&self.git.lost).enumerate();
        entries.map(|(position, ((inner, stat), &standing))| LostFile { step: self, stat, standing, position, inner })
    }

    pub(crate) fn loses_unsaved_work(&self) -> bool {
        self.git.lost.iter().any(Standing::is_unsaved_work)
    }

    /// Whether git was asked, and the step loses something but no unsaved work.
    pub(crate) fn loses_only_saved_work(&self) -> bool {
        !self.git.lost.is_empty() && !self.loses_unsaved_work()
    }
}
