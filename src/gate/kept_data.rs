//! Finds the data that a logged call deleted or replaced.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::change::keep;
use crate::{audit::Record, plan::Step, state::State};

/// Data that an undo brought back, and an undo of that took away again, is kept under the last one's id. So this
/// has to be shown the later undos before it is asked about a call.
pub(crate) struct KeptData<'a> {
    state: &'a State,
    /// By the path that it had: each step of an undo that took it away, newest first, and where it is kept.
    kept_again: HashMap<PathBuf, Vec<(Step, PathBuf)>>,
}

impl<'a> KeptData<'a> {
    pub(super) fn new(state: &'a State) -> Self {
        Self { state, kept_again: HashMap::new() }
    }

    pub(crate) fn note(&mut self, call: &Record<'_>) {
        for (position, step) in call.changes.iter().enumerate().filter(|_| !call.undoes.is_empty()) {
            if let Some((path, _)) = step.loss()
                && let Some(kept) = self.own_path(call, position).filter(|kept| exists(kept))
            {
                self.kept_again.entry(path.into()).or_default().push((step.clone(), kept));
            }
        }
    }

    /// Where the loss of one of the call's steps is, or else where it was. `None` if the call kept nothing.
    pub(super) fn path_of(&self, call: &Record<'_>, position: usize) -> Option<PathBuf> {
        let (own, step) = (self.own_path(call, position)?, &call.changes[position]);
        let (path, lost) = step.loss()?;
        let is_same = |other: &Step| {
            other.entry.is_some_and(|entry| entry.stands_for(lost))
                && (!lost.is_dir() || other.extent() == step.extent())
        };
        let again = self.kept_again.get(path).and_then(|versions| versions.iter().find(|(other, _)| is_same(other)));
        Some(again.filter(|_| !exists(&own)).map_or(own, |(_, kept)| kept.clone()))
    }

    pub(crate) fn has_all_of(&self, call: &Record<'_>) -> bool {
        let mut losses = call.changes.iter().enumerate().filter(|(_, step)| step.loss().is_some());
        losses.all(|(position, _)| self.path_of(call, position).is_some_and(|kept| exists(&kept)))
    }

    fn own_path(&self, call: &Record<'_>, position: usize) -> Option<PathBuf> {
        Some(keep::bucket(self.state, call.kept_until?).join(keep::name(&call.id, position)))
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
