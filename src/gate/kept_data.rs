//! Finds the data that logged calls deleted or replaced.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::Gate;
use crate::{
    audit::{LoggedStep, Record},
    error::Result,
    path::is_store_name,
    state::if_present,
    trash::Store,
};

pub(super) struct KeptData {
    state_store: Store,
    /// Data that an undo brought back, and an undo of that took away again, is kept under the last one's id.
    /// These are the steps that did so, by path and newest first, each with the place where its data is kept.
    kept_again: HashMap<PathBuf, Vec<(LoggedStep, PathBuf)>>,
}

impl KeptData {
    /// For these calls, newest first. The log is read only if something is not where its call put it.
    pub(super) fn of(gate: &Gate, calls: &[Record]) -> Result<Self> {
        let mut data = Self { state_store: gate.trash.state_store(), kept_again: HashMap::new() };
        if let Some(oldest) = calls.iter().rfind(|call| call.kept_until.is_some() && !data.has_all_of(call)) {
            let mut reader = gate.log.reader()?.mentioning(&["undo", &oldest.id]);
            while let Some(undo) = reader.previous()?.map(|entry| entry.record).filter(|call| call.id != oldest.id) {
                for (position, step) in undo.changes.iter().enumerate() {
                    if let Some((path, _)) = step.loss()
                        && let Some(kept) = data.own_path(&undo, position).filter(|kept| exists(kept))
                    {
                        data.kept_again.entry(path.into()).or_default().push((step.clone(), kept));
                    }
                }
            }
        }
        Ok(data)
    }

    /// Where the loss of one of the call's steps is, or else where it was. `None` if the call kept nothing.
    pub(super) fn path_of(&self, call: &Record, position: usize) -> Option<PathBuf> {
        let (own, step) = (self.own_path(call, position)?, &call.changes[position]);
        let (path, lost) = step.loss()?;
        let is_same = |other: &LoggedStep| {
            let holds_the_same = !lost.is_dir() || other.holds.unwrap_or_default() == step.holds.unwrap_or_default();
            holds_the_same && other.loss().is_some_and(|(_, entry)| entry.stands_for(&lost))
        };
        let again = self.kept_again.get(path).and_then(|versions| versions.iter().find(|(other, _)| is_same(other)));
        Some(again.filter(|_| !exists(&own)).map_or(own, |(_, kept)| kept.clone()))
    }

    pub(super) fn has_all_of(&self, call: &Record) -> bool {
        let mut losses = call.changes.iter().enumerate().filter(|(_, step)| step.loss().is_some());
        losses.all(|(position, _)| self.path_of(call, position).is_some_and(|kept| exists(&kept)))
    }

    fn own_path(&self, call: &Record, position: usize) -> Option<PathBuf> {
        let store = match &call.changes[position].kept_in {
            // What is under the store's name now may be another user's.
            Some(store) => Some(Store::at(&store.0)).filter(|store| !exists(&store.dir) || store.open().is_ok())?,
            None if call.changes[position].is_permanent => return None,
            // The first release kept everything in the state folder.
            None => self.state_store.clone(),
        };
        Some(store.item_path(call.kept_until?, &call.id, call.changes[position].item_number(position)))
    }
}

/// Whether kept data is gone for good, and not just on a drive that is away.
pub(super) fn is_dropped(kept: &Path) -> bool {
    let mut stores = kept.ancestors().filter(|above| above.file_name().is_some_and(is_store_name));
    matches!(if_present(kept.symlink_metadata()), Ok(None)) && stores.all(exists)
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
