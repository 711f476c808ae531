//! Plans one step of an undo, once the files prove to be as the log recorded them.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{MoveMode, Planner};
use crate::{
    error::{Cause, Code, Error, Result},
    obstacle::ObstacleKind::{self, Changed, Inaccessible, Lost, Missing},
    path::{Found, ResolvedPath, is_store_name, parent},
    plan::{Action, Contents, Route, Step, checks},
    sys::{Kind, Snapshot, Stat, file_time, os},
    text::shown,
};

/// One step of an undo. Its paths were real when they were recorded.
#[derive(Debug)]
pub(crate) enum Reversal {
    MoveBack {
        from: PathBuf,
        to: PathBuf,
        recorded: Recorded,
    },
    Restore {
        /// `None` if the call kept nothing.
        kept: Option<PathBuf>,
        to: PathBuf,
        recorded: Recorded,
    },
    /// Reverses a restore.
    Delete {
        path: PathBuf,
        recorded: Recorded,
    },
    /// A folder that was made goes only if it is empty by then.
    Unmake {
        path: PathBuf,
    },
    /// A restore that a later step of the same undo makes needless.
    Superseded,
}

impl Reversal {
    /// The user's paths that it empties and fills, in that order.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        let (first, second) = match self {
            Self::MoveBack { from, to, .. } => (Some(from), Some(to)),
            Self::Restore { to: path, .. } | Self::Delete { path, .. } | Self::Unmake { path } => (Some(path), None),
            Self::Superseded => (None, None),
        };
        first.into_iter().chain(second).map(PathBuf::as_path)
    }
}

/// An entry as a step found it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recorded {
    pub(crate) entry: Snapshot,
    pub(crate) holds: Option<Contents>,
    /// The device that it was on, where the log tells.
    pub(crate) device: Option<u64>,
}

impl Planner<'_> {
    /// After a failure, the view is to be trusted only away from the reversal's own paths.
    pub(super) fn reverse(&mut self, reversal: &Reversal, replaces: bool) -> Result<()> {
        match reversal {
            Reversal::Superseded => Ok(()),
            Reversal::MoveBack { from, to, recorded } if replaces => self.move_back_over(from, to, recorded),
            Reversal::Restore { kept: Some(kept), to, recorded } if replaces => self.restore_over(kept, to, recorded),
            Reversal::MoveBack { from, to, recorded } => self.move_back(from, to, recorded),
            Reversal::Restore { kept: Some(kept), to, recorded } => self.restore(kept, to, recorded),
            Reversal::Restore { kept: None, to, .. } => {
                Err(conflict(Lost, to, "was not kept, so its loss is permanent"))
            }
            Reversal::Delete { path, recorded } => {
                let found = self.expect(path, recorded)?;
                self.delete(path, true)?;
                if self.is_unedited(&found, recorded) { Ok(()) } else { Err(edited(path)) }
            }
            Reversal::Unmake { path } => self.unmake(path),
        }
    }

    fn move_back(&mut self, from: &Path, to: &Path, recorded: &Recorded) -> Result<()> {
        let found = self.expect(from, recorded)?;
        self.with_parents(to, &found, recorded, |this, _| {
            this.relocate(from, to, MoveMode::KeepExisting)?;
            // A copy has another inode, so only its content can vouch for it.
            if found.is_same_file(&recorded.entry) || this.is_unedited(&found, recorded) {
                return Ok(());
            }
            // Editors save by putting a new file in the old one's place, so a person has to tell. So it is with a
            // copied folder. A folder that was only renamed would still have its inode.
            let step = this.steps.last_mut().filter(|step| !found.is_dir() || step.route == Route::Copy);
            step.ok_or_else(|| edited(from))?.has_changed = true;
            Ok(())
        })
    }

    /// A command may well have changed what it moved, and an undo may have made a folder anew, so any entry will do.
    fn move_back_over(&mut self, from: &Path, to: &Path, recorded: &Recorded) -> Result<()> {
        if self.is_back(from, to, recorded)? {
            return Ok(());
        }
        let found = self.expect(from, recorded)?;
        self.clear(to)?;
        self.with_parents(to, &found, recorded, |this, _| this.relocate(from, to, MoveMode::KeepExisting))
    }

    /// Whether a move never happened, or has been reversed by other means.
    fn is_back(&mut self, from: &Path, to: &Path, Recorded { entry, .. }: &Recorded) -> Result<bool> {
        let Found::Entry(_, present) = self.locate_recorded(to)?.found else { return Ok(false) };
        let Found::Entry(_, other) = self.resolve(from)?.found else {
            return Ok(present.is_same_file(entry) || (!entry.is_dir() && present.has_content_of(entry)));
        };
        // With a hard link under each name, the file may have been written to, and restored under the new name alone.
        Ok(present.is_same_file(entry) && (present.has_content_of(entry) || !other.has_content_of(entry)))
    }

    /// Trashes what has taken the name of a folder above `path`. A link that is newer than `ended` stays an obstacle,
    /// since a person may have moved the folder and left the link in its place.
    pub(super) fn clear_way(&mut self, path: &Path, ended: Option<Timestamp>) -> Result<()> {
        let is_clear = |place: ResolvedPath| !matches!(place.found, Found::Blocked { .. }) && place.real == path;
        if self.resolve(path).is_ok_and(is_clear) {
            return Ok(());
        }
        for folder in path.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev().skip(1) {
            match self.resolve(folder)?.found {
                Found::Entry(_, stat) if stat.is_dir() => {}
                Found::Entry(_, stat) if stat.kind != Kind::Symlink || Some(file_time(stat.modified)) <= ended => {
                    return self.delete(folder, false);
                }
                _ => break,
            }
        }
        Ok(())
    }

    fn restore_over(&mut self, kept: &Path, to: &Path, recorded: &Recorded) -> Result<()> {
        let is_needless = match (self.locate_recorded(to)?.found, self.view.resolve(kept, &[])?.found) {
            // The folder was empty by the time that it went, so one that is there now is as good.
            (Found::Entry(_, present), _) if present.is_dir() && recorded.entry.is_dir() => true,
            // The step never happened.
            (Found::Entry(_, present), Found::Entry(_, item)) => present.identity() == item.identity(),
            // The file has been restored by itself.
            (Found::Entry(_, present), _) if present.has_content_of(&recorded.entry) => true,
            (Found::Entry(..), _) => return self.restore(kept, to, recorded),
            _ => false,
        };
        if is_needless { Ok(()) } else { self.clear(to).and_then(|()| self.restore(kept, to, recorded)) }
    }

    /// Puts whatever has the name in the trash.
    fn clear(&mut self, path: &Path) -> Result<()> {
        if matches!(self.locate_recorded(path)?.found, Found::Entry(..)) { self.delete(path, true) } else { Ok(()) }
    }

    fn restore(&mut self, kept: &Path, to: &Path, recorded: &Recorded) -> Result<()> {
        let source = self.view.resolve(kept, &[])?;
        let (node, stat) = match source.found {
            Found::Entry(node, stat) => (node, stat),
            Found::Blocked { cause, .. } if cause != os::NOT_FOUND => return Err(Error::fs("reach", kept, cause)),
            Found::Blocked { at, .. } if kept.iter().skip(parent(&at).iter().count()).any(is_store_name) => {
                return Err(conflict(Inaccessible, to, "was kept in the trash of its own drive, which is not there"));
            }
            _ if matches!(self.locate_recorded(to)?.found, Found::Entry(..)) => {
                return Err(conflict(Lost, to, "is there again, and no earlier version of it is kept"));
            }
            _ => return Err(conflict(Lost, to, "is no longer kept, so its loss is permanent")),
        };
        self.with_parents(to, &stat, recorded, |this, target| {
            let action = Action::Restore { from: source.real.clone(), to: target.real.clone() };
            this.add(Step { entry: Some(stat), ..Step::new(this.index, action) }, |this, step| {
                let name = this.vacate(step, target, MoveMode::KeepExisting)?;
                this.carry(step, node, &source.real, target, name)
            })
        })
    }

    /// Plans the folders that are missing above `to`, and then the step that brings `entry` there.
    fn with_parents(
        &mut self,
        to: &Path,
        entry: &Stat,
        recorded: &Recorded,
        plan: impl FnOnce(&mut Self, &ResolvedPath) -> Result<()>,
    ) -> Result<()> {
        let target = self.locate_recorded(to)?;
        let Found::Blocked { at, cause: os::NOT_FOUND } = &target.found else { return plan(self, &target) };
        self.bounds.check_root_present(&target)?;
        // Where a drive is unplugged, the nearest folder is on another file system than the entry was.
        let nearest = self.stat(target.folder, at)?;
        let never_left = entry.is_same_file(&recorded.entry) && entry.shares_volume(&nearest);
        if !never_left && recorded.device != Some(nearest.device) {
            let message = format!("{} is missing, and may be on a drive that is not connected", shown(parent(to)));
            return Err(Error { cause: Cause::Obstacle(Inaccessible), ..Code::FsError.error(message) });
        }
        let outcome =
            self.make_dir(parent(to)).and_then(|()| self.locate_recorded(to)).and_then(|target| plan(self, &target));
        // The folders are dropped with the step, so the next step that needs them has to plan them anew.
        if outcome.is_err()
            && let Found::Entry(made, _) = self.resolve(at)?.found
        {
            self.view.remove(made);
        }
        outcome
    }

    fn unmake(&mut self, path: &Path) -> Result<()> {
        match self.locate_recorded(path)?.found {
            Found::Entry(node, stat) if stat.is_dir() && checks::empty(&mut self.view, node, path).is_ok() => {
                self.delete(path, false)
            }
            _ => Ok(()),
        }
    }

    /// A folder on the way may have been swapped for a link since.
    fn locate_recorded(&mut self, path: &Path) -> Result<ResolvedPath> {
        let place = self.locate(path)?;
        if parent(&place.real) != parent(path) {
            return Err(conflict(Changed, path, &format!("now leads to {}", shown(&place.real))));
        }
        Ok(place)
    }

    fn expect(&mut self, path: &Path, recorded: &Recorded) -> Result<Stat> {
        let place = self.locate_recorded(path)?;
        self.bounds.check_root_present(&place)?;
        match place.found {
            Found::Entry(_, stat) if stat.kind == recorded.entry.kind => Ok(stat),
            Found::Entry(..) => Err(edited(path)),
            Found::Blocked { cause, .. } if ![os::NOT_FOUND, os::NOT_A_FOLDER].contains(&cause) => {
                Err(Error::fs("reach", path, cause))
            }
            _ => Err(conflict(Missing, path, "is no longer there")),
        }
    }

    /// Looks at the step just planned, which has scanned a folder's contents.
    fn is_unedited(&self, found: &Stat, recorded: &Recorded) -> bool {
        let holds = self.steps.last().and_then(|step| step.holds);
        let holds_the_same = recorded.holds.is_none() || holds == recorded.holds;
        found.has_content_of(&recorded.entry) && holds_the_same
    }
}

fn edited(path: &Path) -> Error {
    conflict(Changed, path, "was changed or replaced since")
}

fn conflict(kind: ObstacleKind, path: &Path, what: &str) -> Error {
    Error { cause: Cause::Obstacle(kind), ..Code::Conflict.error(format!("{} {what}", shown(path))) }
}
