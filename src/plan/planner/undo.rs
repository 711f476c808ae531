//! Plans all the steps of an undo, and goes on past those that meet an obstacle.

use std::{collections::HashSet, path::Path};

use jiff::Timestamp;

use super::{Planner, Reversal};
use crate::{
    error::{Cause, Code, Error, Result},
    monitor::check_cancelled,
    obstacle::{self, Obstacle, ObstacleKind},
    path::{Found, View},
    plan::{EarlierTimes, Plan},
    sys::Dirs,
    text::shown,
};

/// A reversal, and the step in the log that it is for.
#[derive(Debug)]
pub(crate) struct UndoStep {
    pub(crate) call: String,
    pub(crate) position: usize,
    pub(crate) reversal: Reversal,
    /// It reverses a command's step, so whatever has taken the old name goes to the trash.
    pub(crate) replaces: bool,
    /// When the step was taken.
    pub(crate) time: Timestamp,
}

/// The paths of the steps that were skipped.
///
/// A later step at, below or above one of them would take the wrong entry, or move what the skipped step still
/// needs. Any other step has the same effect before it as after it, so the skipped ones can be done another time.
#[derive(Default)]
struct SkippedPaths<'a> {
    paths: HashSet<&'a Path>,
    folders_above: HashSet<&'a Path>,
}

impl<'a> SkippedPaths<'a> {
    fn add(&mut self, path: &'a Path) {
        self.paths.insert(path);
        for folder in path.ancestors().skip(1) {
            if !self.folders_above.insert(folder) {
                break;
            }
        }
    }

    fn overlaps(&self, path: &Path) -> bool {
        !self.paths.is_empty()
            && (self.folders_above.contains(path) || path.ancestors().any(|above| self.paths.contains(above)))
    }
}

impl Planner<'_> {
    pub(crate) fn undo(mut self, steps: &[UndoStep], earlier: &[EarlierTimes], skip_conflicts: bool) -> (Plan, Dirs) {
        self.is_confined = false;
        self.view = View::literal();
        let mut skipped = Vec::new();
        let ended = earlier.iter().map(|call| call.ended).max();
        let outcome = self.reverse_all(steps, ended, skip_conflicts).map(|found| skipped = found);
        // An undo removes only what the call itself had made or brought back, wherever that was in between.
        self.steps.iter_mut().for_each(|step| step.origins.clear());
        let (plan, dirs) = self.finish_batch(steps.len() - skipped.len(), outcome);
        // After a partial undo, a folder may not hold what it held at its earlier time.
        let folders = plan.folder_times.iter().filter(|_| skipped.is_empty());
        let times_to_restore = folders.filter_map(|folder| folder.after_undoing(earlier)).collect();
        (Plan { times_to_restore, skipped, ..plan }, dirs)
    }

    /// Returns the index of each step that was skipped, with the reason. `ended` is when the last call did.
    fn reverse_all(
        &mut self,
        steps: &[UndoStep],
        ended: Option<Timestamp>,
        skip_conflicts: bool,
    ) -> Result<Vec<(usize, Obstacle)>> {
        let (mut paths, mut skipped, mut failed, mut code) = (SkippedPaths::default(), Vec::new(), Vec::new(), None);
        for (index, step) in steps.iter().enumerate() {
            self.index = index;
            check_cancelled(self.monitor)?;
            let planned = self.steps.len();
            let outcome = match step.reversal.paths().find(|path| paths.overlaps(path)) {
                Some(path) => Err(dependent(path)),
                None => (step.reversal.paths().last().filter(|_| step.replaces))
                    .map_or(Ok(()), |old_path| self.clear_way(old_path, ended))
                    .and_then(|()| self.reverse(&step.reversal, step.replaces)),
            };
            let Err(error) = outcome else { continue };
            let kind = match error.cause {
                Cause::Cancelled => return Err(error),
                Cause::Obstacle(kind) => kind,
                _ if error.code == Code::Conflict => ObstacleKind::Taken,
                _ => ObstacleKind::Inaccessible,
            };
            failed.extend(self.steps.drain(planned..));
            // A loss never clears, so nothing waits for it, unless another entry could pass for the lost one.
            if kind != ObstacleKind::Lost || step.reversal.paths().any(|path| self.is_taken(path)) {
                step.reversal.paths().for_each(|path| paths.add(path));
            }
            code.get_or_insert(error.code);
            let path = step.reversal.paths().last().map(Into::into).unwrap_or_default();
            let (call, message) = (step.call.clone(), error.message);
            skipped.push((index, Obstacle { call, step: step.position, kind, path, message }));
        }
        let has_rest = skipped.len() < steps.len();
        let Some(code) = code.filter(|_| !(skip_conflicts && has_rest)) else { return Ok(skipped) };
        // The policy judges the paths of a call that fails, too.
        self.steps.append(&mut failed);
        Err(obstacle::refusal(code, skipped.into_iter().map(|(_, obstacle)| obstacle).collect(), has_rest))
    }

    fn is_taken(&mut self, path: &Path) -> bool {
        self.resolve(path).is_ok_and(|place| matches!(place.found, Found::Entry(..)))
    }
}

fn dependent(path: &Path) -> Error {
    let error = Code::Conflict.error(format!("{} depends on another step that cannot be undone", shown(path)));
    Error { cause: Cause::Obstacle(ObstacleKind::Dependent), ..error }
}
