//! What is particular to undoing commands that ran under `fsgate run`.

use std::{collections::BTreeSet, ops::Bound, path::PathBuf};

use super::Gate;
use crate::{
    audit::LogEntry,
    error::Result,
    plan::{Reversal, UndoStep},
    tool::OperationKind,
};

impl Gate {
    /// All that the log has of a run, newest first. Empty if no run has this id.
    pub(super) fn entries_of_run(&self, run: &str) -> Result<Vec<LogEntry>> {
        let is_part = |entry: &LogEntry| entry.record.run.as_deref() == Some(run) && !entry.is_damaged;
        let (mut reader, mut count) = (self.log.reader()?, 0);
        let mut quick = reader.mentioning(&[run]);
        while let Some(entry) = quick.previous()? {
            count += usize::from(is_part(&entry));
        }
        // Outcomes and undos do not name the run, so all lines are read as far back as its first.
        let mut entries = Vec::new();
        while entries.len() < count
            && let Some(entry) = reader.previous()?
        {
            entries.extend(Some(entry).filter(is_part));
        }
        Ok(entries)
    }
}

/// Whether undoing a run reverses this entry of it. A restore or an undo inside the run has only brought things back.
pub(super) fn is_reversed_with_run(LogEntry { record, undone, .. }: &LogEntry) -> bool {
    use OperationKind::{ApplyChanges, DeleteFile, MoveFile, Run};
    let is_open = undone.as_ref().is_none_or(|undone| !undone.is_whole);
    matches!(record.tool, Some(Run | MoveFile | DeleteFile | ApplyChanges)) && record.has_acted() && is_open
}

/// Of several versions of one path, only the earliest has to come back. The others may not even be kept.
pub(super) fn skip_later_versions(newest_first: &mut [UndoStep]) {
    let mut restored = BTreeSet::<PathBuf>::new();
    for step in newest_first.iter_mut().rev() {
        match &step.reversal {
            Reversal::Restore { to, recorded, .. }
                if step.replaces && !recorded.entry.is_dir() && !restored.insert(to.clone()) =>
            {
                step.reversal = Reversal::Superseded;
            }
            // From here on, the paths name other files.
            Reversal::MoveBack { from, to, .. } => {
                for top in [from, to] {
                    let from_top = restored.range::<PathBuf, _>((Bound::Included(top), Bound::Unbounded));
                    let below: Vec<_> = from_top.take_while(|path| path.starts_with(top)).cloned().collect();
                    below.iter().for_each(|path| _ = restored.remove(path));
                }
            }
            _ => {}
        }
    }
}
