//! Plans an undo, once the files prove to be as the log recorded them.

use std::path::{Path, PathBuf};

use super::{MoveMode, Planner};
use crate::{
    error::{Code, Error, Result},
    path::{Found, ResolvedPath, parent},
    plan::{Action, Contents, EarlierTimes, Plan, Step, checks},
    sys::{Dirs, Snapshot, Stat, os},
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
        kept: PathBuf,
        to: PathBuf,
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
}

/// What a step left at its destination.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recorded {
    pub(crate) entry: Snapshot,
    pub(crate) holds: Option<Contents>,
}

impl Planner<'_> {
    pub(crate) fn undo(mut self, reversals: &[Reversal], earlier: &[EarlierTimes]) -> (Plan, Dirs) {
        self.is_confined = false;
        let outcome = self.each(reversals, Self::reverse).map_err(advise);
        // An undo removes only what the call itself had made or brought back, wherever that was in between.
        self.steps.iter_mut().for_each(|step| step.origins.clear());
        let (plan, dirs) = self.finish_batch(reversals.len(), outcome);
        let times_to_restore = plan.folder_times.iter().filter_map(|folder| folder.after_undoing(earlier)).collect();
        (Plan { times_to_restore, ..plan }, dirs)
    }

    fn reverse(&mut self, reversal: &Reversal) -> Result<()> {
        match reversal {
            Reversal::MoveBack { from, to, recorded } => {
                let found = self.expect(from, recorded)?;
                self.locate_recorded(to)?;
                self.relocate(from, to, MoveMode::KeepExisting)?;
                // A copy has another inode, so only its content can vouch for it.
                if found.is_same_file(&recorded.entry) || self.is_unedited(&found, recorded) {
                    return Ok(());
                }
                // Editors save by putting a new file in the old one's place, so a person has to tell.
                let step = self.steps.last_mut().filter(|_| !found.is_dir()).ok_or_else(|| edited(from))?;
                step.has_changed = true;
                Ok(())
            }
            Reversal::Restore { kept, to } => self.restore(kept, to),
            Reversal::Delete { path, recorded } => {
                let found = self.expect(path, recorded)?;
                self.delete(path, true)?;
                if self.is_unedited(&found, recorded) { Ok(()) } else { Err(edited(path)) }
            }
            Reversal::Unmake { path } => self.unmake(path),
        }
    }

    fn restore(&mut self, kept: &Path, to: &Path) -> Result<()> {
        let (source, target) = (self.view.resolve(kept, &[])?, self.locate_recorded(to)?);
        let action = Action::Restore { from: source.real.clone(), to: target.real.clone() };
        self.add(Step::new(self.index, action), |this, step| {
            let (node, stat) = match source.found {
                Found::Entry(node, stat) => (node, stat),
                Found::Blocked { cause, .. } if cause != os::NOT_FOUND => return Err(Error::fs("reach", kept, cause)),
                _ if matches!(target.found, Found::Entry(..)) => {
                    return Err(conflict(to, "is there again, and no earlier version of it is kept"));
                }
                _ => return Err(conflict(to, "is no longer kept, so its loss is permanent")),
            };
            step.entry = Some(stat);
            let name = this.vacate(step, &target, MoveMode::KeepExisting)?;
            this.carry(step, node, &source.real, &target, name)
        })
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
            return Err(conflict(path, &format!("now leads to {}", shown(&place.real))));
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
            _ => Err(conflict(path, "is no longer there")),
        }
    }

    /// Looks at the step just planned, which has scanned a folder's contents.
    fn is_unedited(&self, found: &Stat, recorded: &Recorded) -> bool {
        let holds = self.steps.last().and_then(|step| step.holds);
        let holds_the_same = recorded.holds.is_none() || holds == recorded.holds;
        found.has_content_of(&recorded.entry) && holds_the_same
    }
}

/// The other hints are for a caller who can choose other paths.
fn advise(error: Error) -> Error {
    match error.code {
        Code::Conflict => error.hint("An undo needs the files as the call left them, and their old names free."),
        _ => Error { hint: None, ..error },
    }
}

fn edited(path: &Path) -> Error {
    conflict(path, "was changed or replaced since")
}

fn conflict(path: &Path, what: &str) -> Error {
    Code::Conflict.error(format!("{} {what}", shown(path)))
}
