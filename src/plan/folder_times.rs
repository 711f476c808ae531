//! A batch moves the modification times of the folders it works in. An undo sets them back.

use std::{collections::HashMap, path::PathBuf};

use jiff::Timestamp;

use crate::{path::View, sys::file_time};

/// A folder that gains or loses an entry, as it was before.
#[derive(Clone, Debug)]
pub(crate) struct FolderTime {
    pub(crate) path: PathBuf,
    pub(crate) modified: i64,
    /// Where the plan leaves the folder, unless it deletes it.
    ends_at: Option<PathBuf>,
}

/// The folders that a finished call worked in.
pub(crate) struct EarlierTimes {
    pub(crate) ended: Timestamp,
    pub(crate) before: HashMap<PathBuf, i64>,
}

impl FolderTime {
    pub(super) fn all_in(view: &View) -> Vec<Self> {
        let time = |folder| {
            let (path, modified) = (view.origin(folder)?, view.known_stat(folder)?.modified);
            Some(Self { path, modified, ends_at: view.path(folder) })
        };
        view.touched_folders().filter_map(time).collect()
    }

    /// Where to set which time after undoing `calls`, newest first. What others changed since keeps its time.
    pub(super) fn after_undoing(&self, calls: &[EarlierTimes]) -> Option<(PathBuf, i64)> {
        let path = self.ends_at.as_ref()?;
        let mut modified = self.modified;
        let mut calls = calls.iter().filter_map(|call| Some((call.ended, *call.before.get(path)?))).peekable();
        calls.peek()?;
        for (ended, before) in calls {
            modified = (file_time(modified) <= ended).then_some(before)?;
        }
        Some((path.clone(), modified))
    }
}
