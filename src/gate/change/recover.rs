//! Finishes the journals of dead processes: forwards after the commit record, backwards before it.

use std::{collections::HashSet, fmt, path::Path};

use super::{
    Disk, Run,
    journal::{self, Adopted, Flaw, Journal, Outline, Phase, Status},
    op::{Foothold, Item, Move, Op, Role, Site},
    pending,
};
use crate::{
    error::{Code, Error, Result},
    state::{State, names_in},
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

/// `record` is told of each recovery while its journal is still there.
pub(in crate::gate) fn recover_all(state: &State, record: &dyn Fn(&Recovery) -> Result<()>) -> Result<Vec<Recovery>> {
    let handed_over = pending::hand_over(state);
    let mut recoveries = Vec::new();
    for id in names_in(&journal::folder(state))? {
        let mut recovery = Recovery { id, completed: false, notes: Vec::new(), stuck: None };
        match recover(state, &mut recovery, record) {
            Ok(false) => continue,
            Ok(true) => {}
            Err(error) => recovery.stuck = Some(error),
        }
        recoveries.push(recovery);
    }
    // The failure comes up again at the next try, whereas the recoveries can be told only now.
    if recoveries.is_empty() { handed_over.map(|()| recoveries) } else { Ok(recoveries) }
}

/// False if there was nothing to do.
fn recover(state: &State, recovery: &mut Recovery, record: &dyn Fn(&Recovery) -> Result<()>) -> Result<bool> {
    let Some(Adopted { journal, text, outline }) = Journal::adopt(state, &recovery.id)? else { return Ok(false) };
    let (footholds, ops, flaw) = match outline {
        Ok(Outline { footholds, ops, .. }) => (footholds, ops, None),
        Err(flaw) => (Vec::new(), Vec::new(), Some(flaw)),
    };
    let mut run = Run { is_recovery: true, ..Run::new(journal, Disk::new(Dirs::default()), &ops, &()) };
    let is_visibly_damaged = flaw.is_some_and(|flaw| flaw != Flaw::Unfinished);
    if let Some(flaw) = flaw.or(run.lacks_an_event(&ops)?.then_some(Flaw::DamagedProgress)) {
        let salvaged = run.salvage(&text, flaw);
        recovery.notes = std::mem::take(&mut run.notes);
        salvaged?;
        if flaw == Flaw::Unfinished && recovery.notes.is_empty() {
            return run.journal.remove().map(|()| false);
        }
        if !is_visibly_damaged {
            run.journal.mark_damaged(text.len() as u64)?;
        }
        recovery.stuck = Some(damaged(&run.journal.path));
        if !recovery.notes.is_empty() {
            // Without the log there is still the reply, and the damage matters more than that failure.
            let _ = record(recovery);
        }
        return Ok(true);
    }
    drop(text);
    let counted = run.counted(&ops)?;
    run.check_footholds(&footholds, &ops[..counted])?;
    // The dead process may have left any of its work unflushed.
    for site in ops.iter().flat_map(Op::sites) {
        run.disk.touch(&site.path);
        run.disk.touch(&site.working(&recovery.id, 0, Role::Gone));
    }

    let status = run.journal.status;
    let finished = match status.phase {
        Phase::Committed => run.journal.flush().and_then(|()| run.discard_displaced(&ops)),
        Phase::Forward | Phase::Back => run.begun(&ops, counted).and_then(|begun| run.roll_back(&ops[..begun])),
    };
    recovery.notes = std::mem::take(&mut run.notes);
    finished?;
    recovery.completed = status.phase == Phase::Committed;
    record(recovery)?;
    run.close().map(|()| true)
}

impl Run<'_> {
    /// A move sets its source aside only once its copy is recorded, so without that record the journal lost lines.
    fn lacks_an_event(&mut self, ops: &[Op]) -> Result<bool> {
        for (number, op) in ops.iter().enumerate().filter(|(number, _)| !self.journal.copies.contains_key(number)) {
            let Op::Move(op) = op else { continue };
            let gone = op.from.working(&self.journal.id, number, Role::Gone);
            if gone != op.to.path && self.disk.find(&gone)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Every volume must be there, and each folder that the `begun` ops used.
    fn check_footholds(&mut self, footholds: &[Foothold], begun: &[Op]) -> Result<()> {
        let used: HashSet<&Path> = begun.iter().flat_map(Op::sites).map(Site::shelter).collect();
        let mut lost_volumes = Vec::new();
        for Foothold { path, mounted, born } in footholds {
            let found = self.disk.folder_stat(path).ok();
            // Kept data outlives its volume, and needs a folder to come back to.
            if lost_volumes.iter().any(|volume| path.starts_with(volume)) && !begun.iter().any(|op| op.keeps_from(path))
            {
                continue;
            }
            match mounted {
                None if found.is_none() && used.contains(path.as_path()) => return Err(missing(path, path)),
                Some(inode)
                    if found
                        .is_none_or(|found| found.inode != *inode || born.is_some_and(|born| found.born != born)) =>
                {
                    // An empty mount point is what unplugging leaves, so giving a volume up takes a sign.
                    let sign = path.join(format!("lost-{}", self.journal.id));
                    self.disk.find(&sign)?.ok_or_else(|| missing(path, &sign))?;
                    lost_volumes.push(path);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// How many ops may be begun and not undone, by the journal's count and the working names on disk.
    /// The count is exact after a kill, but after a power cut the disk can be ahead of it, or behind.
    fn counted(&mut self, ops: &[Op]) -> Result<usize> {
        let Status { phase, count, .. } = self.journal.status;
        let counted = match phase {
            Phase::Forward => count.saturating_add(1),
            Phase::Back => count,
            Phase::Committed => ops.len(),
        };
        for (number, op) in ops.iter().enumerate().skip(counted).rev() {
            if self.has_working_name(number, op)? {
                return Ok(number + 1);
            }
        }
        Ok(counted.min(ops.len()))
    }

    fn has_working_name(&mut self, number: usize, op: &Op) -> Result<bool> {
        for (site, role) in
            op.sites().flat_map(|site| [Role::New, Role::Old, Role::Gone, Role::Moving].map(|role| (site, role)))
        {
            if self.disk.find(&site.working(&self.journal.id, number, role))?.is_some() {
                return Ok(true);
            }
        }
        match op {
            Op::Move(op) if op.hides() => Ok(self.disk.find(&op.to.path)?.is_some()),
            _ => Ok(false),
        }
    }

    /// A plain rename leaves no working name, so each op that looks done may have a successor.
    fn begun(&mut self, ops: &[Op], counted: usize) -> Result<usize> {
        let Status { phase, count, .. } = self.journal.status;
        // A rollback flushes before its count passes a checkpoint, so the ops from there on are undone.
        let end = match phase {
            Phase::Back if counted == 0 => 0,
            Phase::Back => self.checkpoints.range(counted..).next().copied().unwrap_or(ops.len()),
            _ => ops.len(),
        };
        for (number, op) in ops[..end].iter().enumerate().skip(counted.saturating_sub(1).max(count)) {
            if !self.is_done(number, op)? {
                return Ok(number + 1);
            }
        }
        Ok(end)
    }

    fn is_done(&mut self, number: usize, op: &Op) -> Result<bool> {
        let (site, entry) = match op {
            Op::MakeDir { site, .. } => return Ok(self.disk.find(&site.path)?.is_some()),
            Op::Move(op) if self.source_is_waiting(number, op, &op.entry)? => return Ok(false),
            Op::Move(Move { from: site, entry, .. }) | Op::Delete { site, item: Item { entry, .. }, .. } => {
                (site, entry)
            }
        };
        let is_aside = self.disk.find(&site.working(&self.journal.id, number, Role::Gone))?.is_some();
        Ok((is_aside && !self.journal.taken_apart.contains(&number)) || self.find_entry(&site.path, entry)?.is_none())
    }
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
