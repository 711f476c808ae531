//! Finishes the journals of dead processes: forwards after the commit record, backwards before it.

use std::{collections::HashSet, fmt, path::Path};

use super::{
    Cleanup, Disk, ProgressCounter, Rollback, Transaction, WorkingName,
    journal::{Adopted, Flaw, Intent, Journal, Location, Op, Phase, RequiredFolder, Status},
    pending, salvage,
};
use crate::{
    audit::LoggedStep,
    error::{Code, Error, Result},
    path::is_store_name,
    state::State,
    sys::Dirs,
    text::shown,
};

/// What became of one interrupted change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recovery {
    /// The call's id in the log.
    pub id: String,
    /// True if the change had been committed and now stands; false if it was rolled back, or is stuck.
    pub completed: bool,
    /// What could not be put back or removed, and where it is.
    pub notes: Vec<String>,
    /// Why the journal has to stay for a later try.
    pub stuck: Option<crate::Error>,
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the interrupted change {} ", self.id)?;
        match &self.stuck {
            Some(error) => write!(f, "cannot be recovered yet: {error}")?,
            None => f.write_str(if self.completed { "was completed" } else { "was rolled back" })?,
        }
        self.notes.iter().try_for_each(|note| write!(f, "; {note}"))
    }
}

/// Looks a call's steps up in the log.
type LoggedSteps<'a> = &'a dyn Fn(&str) -> Vec<LoggedStep>;

/// `record` is told of each recovery while its journal is still there.
pub(in crate::gate) fn recover_all(
    state: &State,
    logged: LoggedSteps<'_>,
    record: &dyn Fn(&Recovery) -> Result<()>,
) -> Result<Vec<Recovery>> {
    let journaled = pending::journal_killed_deletes(state);
    let mut recoveries = Vec::new();
    for id in super::unfinished(state)? {
        let mut recovery = Recovery { id, completed: false, notes: Vec::new(), stuck: None };
        match recover(state, &mut recovery, logged, record) {
            Ok(false) => continue,
            Ok(true) => {}
            Err(error) => recovery.stuck = Some(error),
        }
        recoveries.push(recovery);
    }
    // The failure comes up again at the next try, whereas the recoveries can be told only now.
    if recoveries.is_empty() { journaled.map(|()| recoveries) } else { Ok(recoveries) }
}

/// False if there was nothing to do.
fn recover(
    state: &State,
    recovery: &mut Recovery,
    logged: LoggedSteps<'_>,
    record: &dyn Fn(&Recovery) -> Result<()>,
) -> Result<bool> {
    let Some(Adopted { journal, text, intent }) = Journal::adopt(state, &recovery.id)? else { return Ok(false) };
    let flaw = intent.as_ref().err().copied();
    let Intent { required_folders, ops, .. } = &intent.unwrap_or_default();
    let mut tx = Transaction::new(journal, Disk::new(Dirs::default()), ops);
    let is_visibly_damaged = flaw.is_some_and(|flaw| flaw != Flaw::Unfinished);
    if let Some(flaw) = flaw.or(lacks_an_event(&mut tx, ops)?.then_some(Flaw::DamagedProgress)) {
        let salvaged = salvage::run(&mut tx, &text, &logged(&recovery.id), flaw);
        recovery.notes = std::mem::take(&mut tx.notes);
        salvaged?;
        if flaw == Flaw::Unfinished && recovery.notes.is_empty() {
            return tx.journal.remove().map(|()| false);
        }
        if !is_visibly_damaged {
            tx.journal.mark_damaged(text.len() as u64)?;
        }
        recovery.stuck = Some(damaged(&tx.journal.path));
        if !recovery.notes.is_empty() {
            // Without the log there is still the reply, and the damage matters more than that failure.
            let _ = record(recovery);
        }
        return Ok(true);
    }
    drop(text);
    let counted = counted(&mut tx, ops)?;
    check_folders(&mut tx, required_folders, &ops[..counted])?;
    // The dead process may have left any of its work unflushed.
    for at in ops.iter().flat_map(Op::locations) {
        tx.disk.touch(&at.path);
        tx.disk.touch(&tx.working(at, WorkingName::Gone));
    }

    let is_committed = tx.journal.status.phase == Phase::Committed;
    let finished = if is_committed {
        tx.journal.flush().and_then(|()| Cleanup { tx: &mut tx, ops, progress: &ProgressCounter::unwatched() }.run())
    } else {
        let mut rollback = Rollback::new(&mut tx, ops);
        begun(&mut rollback, ops.len(), counted).and_then(|begun| rollback.run(begun))
    };
    recovery.notes = std::mem::take(&mut tx.notes);
    finished?;
    recovery.completed = is_committed;
    record(recovery)?;
    tx.close().map(|()| true)
}

/// A move sets its source aside only once its copy is recorded, so without that record the journal lost lines.
fn lacks_an_event(tx: &mut Transaction, ops: &[Op]) -> Result<bool> {
    for (number, op) in ops.iter().enumerate().filter(|(number, _)| !tx.journal.copies.contains_key(number)) {
        let Op::Move(op) = op else { continue };
        let gone = WorkingName::Gone.path(&op.from, &tx.journal.id, number);
        if gone != op.to.path && tx.disk.find(&gone)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Every volume must be there, and each folder that the `begun` ops used.
fn check_folders(tx: &mut Transaction, required: &[RequiredFolder], begun: &[Op]) -> Result<()> {
    let used: HashSet<&Path> = begun.iter().flat_map(Op::locations).map(Location::staging_dir).collect();
    let mut lost_volumes = Vec::new();
    for RequiredFolder { path, mounted, born } in required {
        // Data that was kept on another volume outlives this one, and needs a folder to come back to.
        let keeps_from_here = |op: &Op| matches!(op, Op::Move(op) if op.is_keeping && op.from.staging_dir() == path && !op.to.path.iter().any(is_store_name));
        if lost_volumes.iter().any(|volume| path.starts_with(volume)) && !begun.iter().any(keeps_from_here) {
            continue;
        }
        let found = tx.disk.folder_stat(path).ok();
        let is_same =
            |inode| found.is_some_and(|found| found.inode == inode && born.is_none_or(|born| found.born == born));
        match *mounted {
            None if found.is_none() && used.contains(path.as_path()) => return Err(missing(path, path)),
            Some(inode) if !is_same(inode) => {
                // An empty mount point is what unplugging leaves, so the person must say that the volume is lost.
                let sign = path.join(format!("lost-{}", tx.journal.id));
                tx.disk.find(&sign)?.ok_or_else(|| missing(path, &sign))?;
                lost_volumes.push(path);
            }
            _ => {}
        }
    }
    Ok(())
}

/// How many ops may be begun and not undone, by the journal's count and the working names on disk.
/// The count is exact after a kill, but after a power cut the disk can be ahead of it, or behind.
fn counted(tx: &mut Transaction, ops: &[Op]) -> Result<usize> {
    let Status { phase, count, .. } = tx.journal.status;
    let counted = match phase {
        Phase::Forward => count.saturating_add(1),
        Phase::Back => count,
        Phase::Committed => ops.len(),
    };
    for (number, op) in ops.iter().enumerate().skip(counted).rev() {
        let working = op.locations().flat_map(|at| WorkingName::ALL.map(|name| name.path(at, &tx.journal.id, number)));
        let hidden = if let Op::Move(op) = op { op.hides().then(|| op.to.path.clone()) } else { None };
        for path in working.chain(hidden) {
            if tx.disk.find(&path)?.is_some() {
                return Ok(number + 1);
            }
        }
    }
    Ok(counted.min(ops.len()))
}

/// A plain rename leaves no working name, so each op that looks done may have a successor.
fn begun(rollback: &mut Rollback<'_>, op_count: usize, counted: usize) -> Result<usize> {
    let Status { phase, count, .. } = rollback.tx.journal.status;
    // A rollback flushes before its count passes a checkpoint, so the ops from there on are undone.
    let end = match phase {
        Phase::Back if counted == 0 => 0,
        Phase::Back => rollback.tx.checkpoints.range(counted..).next().copied().unwrap_or(op_count),
        _ => op_count,
    };
    for number in counted.saturating_sub(1).max(count)..end {
        if !rollback.is_done(number)? {
            return Ok(number + 1);
        }
    }
    Ok(end)
}

fn damaged(journal: &Path) -> Error {
    let journal = shown(journal);
    Code::FsError.error(format!(
        "its journal is damaged, so it may be half done; `fsgate recover` gives what it had set aside the old name, or \
         one that starts with `recovered-`; once that has run with every drive attached, check the files and remove {journal}"
    ))
}

fn missing(path: &Path, stand_in: &Path) -> Error {
    Code::FsError.error(format!(
        "{} is missing, perhaps with its drive; if it is gone for good, make an empty folder {}, then run `fsgate recover`",
        shown(path),
        shown(stand_in)
    ))
}
