//! What a call would do to which files. Nothing here changes anything.

mod checks;
mod folder_times;
mod markers;
mod planner;
mod scanner;
mod survey;
mod tree;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub(crate) use folder_times::{EarlierTimes, FolderTime};
pub(crate) use planner::{KeptVersion, Planner, Purged, Recorded, Restoration, Reversal, UndoStep};
pub(crate) use survey::{LostFile, Standing, Standings, Survey};
pub(crate) use tree::{Entry, Folder, Tree, within};

pub(crate) use crate::tool::{Action, Verb};
use crate::{
    error::Error,
    obstacle::Obstacle,
    sys::Stat,
    tool::{ActionClass, Risk, Summary},
};

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) steps: Vec<Step>,
    /// How many steps the caller gave, each match of a glob counted. One `make_dir` may become several [`Step`]s.
    pub(crate) requested: usize,
    /// Why the call cannot be carried out. It is held back so that deny rules speak first, and the last
    /// step may then have paths but no findings.
    pub(crate) failure: Option<Error>,
    /// For a batch or an undo.
    pub(crate) folder_times: Vec<FolderTime>,
    /// For an undo: the folders that get an earlier modification time back.
    pub(crate) times_to_restore: Vec<(PathBuf, i64)>,
    /// For an undo: the index of each of its steps that is left out, in order, with the reason.
    pub(crate) skipped: Vec<(usize, Obstacle)>,
    /// Whether it drops kept data, which is lost for good whatever the policy keeps.
    pub(crate) is_purge: bool,
    /// How long the steps that keep their losses do so.
    pub(crate) keep: Option<Duration>,
    /// The stores that must drop what they can spare to fit the plan's losses.
    pub(crate) stores_to_prune: Vec<Arc<Path>>,
    /// The folders that a glob could not read.
    unsearched: Vec<PathBuf>,
    /// Where the first few entries that it takes are on disk now.
    sources: Vec<PathBuf>,
    /// How much git has been asked about its steps.
    surveyed: Option<Survey>,
}

/// An action, and what was found where it acts.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) action: Action,
    /// What is moved, deleted or restored.
    pub(crate) entry: Option<Stat>,
    /// How much `entry` holds, if it is a folder that goes whole.
    pub(crate) holds: Option<Contents>,
    /// What a move overwrites.
    pub(crate) replaces: Option<Stat>,
    /// The files already are as the step would leave them.
    pub(crate) idle: bool,
    /// Where the lost entry, or things inside it, were before earlier steps moved them.
    pub(crate) origins: Vec<Origin>,
    /// An undo moves back a file or folder that is not as the call left it.
    pub(crate) has_changed: bool,
    /// It deletes a folder that this user cannot list. Only `rmdir` can tell that it is empty, so it is never kept.
    pub(crate) is_unlisted: bool,
    /// The caller's step that this one comes from.
    pub(crate) index: usize,
    /// What `entry` holds, if it is a folder.
    pub(crate) tree: Option<Arc<Tree>>,
    pub(crate) route: Route,
    /// The source as the caller spelled it, where that is not its real path.
    pub(crate) given_source: Option<PathBuf>,
    pub(crate) given_destination: Option<PathBuf>,
    /// The path that a restored entry had, if it goes to another.
    pub(crate) old_path: Option<PathBuf>,
    /// The permissions of a folder that is made, if not the usual ones.
    pub(crate) mode: Option<u32>,
    pub(crate) keeping: Keeping,
    pub(crate) git: Arc<Standings>,
}

/// What becomes of the entry that a step destroys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Keeping {
    /// It is lost for good, as the policy says.
    No,
    /// It goes to the store at this path, by a rename unless it `is_copied`.
    In { store: Arc<Path>, is_copied: bool },
    /// It should be kept, but the store would pass `keep_max`.
    OverLimit,
    /// It should be kept, but would have to be copied to a disk that has no room for it.
    NoSpace,
}

/// The path that a lost entry had before the call.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub(crate) path: PathBuf,
    pub(crate) entry: Stat,
    /// Whether it was moved into the lost folder, and is not that folder itself.
    pub(crate) is_inside: bool,
}

/// Enough of a [`Tree`] to show its size in the log, and for an undo to tell a copy from another folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Contents {
    pub(crate) entries: u64,
    pub(crate) bytes: u64,
}

impl Contents {
    fn of(tree: &Tree) -> Self {
        Self { entries: tree.entry_count, bytes: tree.bytes }
    }
}

/// How a move is expected to get there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Route {
    #[default]
    Rename,
    /// To another spelling of the same name, in a folder that folds the two.
    Respell,
    /// To another file system.
    Copy,
}

impl Step {
    pub(crate) fn new(index: usize, action: Action) -> Self {
        Self {
            action,
            entry: None,
            holds: None,
            replaces: None,
            idle: false,
            origins: Vec::new(),
            has_changed: false,
            is_unlisted: false,
            index,
            tree: None,
            route: Route::Rename,
            given_source: None,
            given_destination: None,
            old_path: None,
            mode: None,
            keeping: Keeping::No,
            git: Standings::unasked(),
        }
    }

    /// The entry that the step destroys, and its path.
    pub(crate) fn loss(&self) -> Option<(&Path, &Stat)> {
        self.action.loss(self.entry.as_ref(), self.replaces.as_ref())
    }

    /// Where the entry that the step destroys was before the call, if that is elsewhere.
    pub(crate) fn origin(&self) -> Option<&Origin> {
        self.origins.iter().find(|origin| !origin.is_inside)
    }

    /// The store in which its loss is kept.
    pub(crate) fn store(&self) -> Option<&Arc<Path>> {
        if let Keeping::In { store, .. } = &self.keeping { Some(store) } else { None }
    }

    pub(crate) fn loses_for_good(&self) -> bool {
        self.loss().is_some() && self.store().is_none()
    }

    /// Whether the entry that it moves is expected to be copied to another file system.
    pub(crate) fn copies_entry(&self) -> bool {
        self.route == Route::Copy
    }

    /// Whether its loss is expected to be kept by a copy.
    pub(crate) fn copies_loss(&self) -> bool {
        matches!(self.keeping, Keeping::In { is_copied: true, .. })
    }

    /// How many entries the step destroys, and their bytes.
    pub(crate) fn lost_extent(&self) -> (u64, u64) {
        self.replaces.map_or_else(|| self.loss().map_or((0, 0), |_| self.extent()), |replaced| (1, replaced.bytes()))
    }

    pub(crate) fn lost_bytes(&self) -> u64 {
        self.lost_extent().1
    }

    /// Every entry that the step destroys, with its folder and name relative to the lost path.
    /// Both are empty for the lost entry itself.
    pub(crate) fn lost_entries(&self) -> impl Iterator<Item = ((&Path, &OsStr), &Stat)> {
        let replaced = self.loss().and(self.replaces.as_ref()).map(|stat| ((Path::new(""), OsStr::new("")), stat));
        let is_delete = self.action.class() == ActionClass::Delete;
        replaced.into_iter().chain(is_delete.then(|| self.entries()).into_iter().flatten())
    }

    /// The entry that the step takes and all that it holds, in the form of [`Step::lost_entries`].
    pub(crate) fn entries(&self) -> impl Iterator<Item = ((&Path, &OsStr), &Stat)> {
        let top = self.entry.as_ref().map(|stat| ((Path::new(""), OsStr::new("")), stat));
        let inner = self.tree.iter().flat_map(|tree| tree.entries());
        top.into_iter().chain(inner.map(|(folder, entry)| ((folder, &*entry.name), &entry.stat)))
    }

    /// The first folder that moves without anyone having seen what it holds.
    pub(crate) fn unreadable_folder(&self) -> Option<PathBuf> {
        let folder = self.tree.as_ref()?.folders.iter().find(|folder| folder.is_unreadable)?;
        Some(within(self.action.paths().next()?, &folder.path))
    }

    pub(crate) fn changed_file(&self) -> Option<PathBuf> {
        self.action.source().filter(|_| self.has_changed).map(Into::into)
    }

    /// How many entries the step moves or deletes, and their bytes.
    pub(crate) fn extent(&self) -> (u64, u64) {
        let Some(entry) = &self.entry else { return (0, 0) };
        let (entries, bytes) = self.holds.map_or((0, 0), |holds| (holds.entries, holds.bytes));
        (entries + 1, bytes.saturating_add(entry.bytes()))
    }
}

impl Plan {
    pub(crate) fn of(step: Step) -> Self {
        Self { steps: vec![step], requested: 1, ..Self::default() }
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().map(PathBuf::as_path)
    }

    pub(crate) fn loses_data(&self) -> bool {
        self.steps.iter().any(|step| step.replaces.is_some() || step.action.class() == ActionClass::Delete)
    }

    pub(crate) fn loses_for_good(&self) -> bool {
        self.steps.iter().any(Step::loses_for_good)
    }

    pub(crate) fn risk(&self) -> Risk {
        if self.loses_data() { Risk::High } else { Risk::Medium }
    }

    pub(crate) fn summary(&self) -> Summary {
        let mut summary = Summary { steps: self.requested as u64, ..Summary::default() };
        for step in self.steps.iter().filter(|step| !step.idle) {
            let (entries, bytes) = step.extent();
            match step.action {
                Action::MakeDir { .. } => summary.made_dirs += 1,
                Action::Overwrite { .. } => {}
                Action::Restore { .. } => summary.restored += entries,
                Action::Move { .. } => {
                    summary.moved += entries;
                    summary.bytes_moved = summary.bytes_moved.saturating_add(bytes);
                }
                Action::Delete { .. } => {
                    summary.deleted += entries;
                    summary.bytes_deleted = summary.bytes_deleted.saturating_add(bytes);
                }
            }
            if let Some(replaced) = &step.replaces {
                summary.replaced += 1;
                summary.bytes_deleted = summary.bytes_deleted.saturating_add(replaced.bytes());
            }
        }
        summary
    }
}
