//! Undoes ops, last first. Each undo looks at the disk, so it is right for an op that was done, half done,
//! not begun or undone already. It replaces nothing, and removes only fsgate's own copies.

use std::{collections::HashSet, path::Path};

use super::{
    ProgressCounter, Transaction,
    WorkingName::{Gone, Moving, New, Old},
    disk::is_blocked,
    identity::{is_original, may_be},
    journal::{Copied, Move, Op, Phase, Subtree},
};
use crate::{
    error::{OrCannot, Result},
    sys::{Fingerprint, Snapshot, Stat, os},
    text::shown,
};

pub(super) struct Rollback<'a> {
    pub(super) tx: &'a mut Transaction,
    ops: &'a [Op],
    /// Of the entries of all ops, so that none is taken for another of the same size and time.
    judged: HashSet<Fingerprint>,
}

/// Where a moved entry is after its undo.
enum Undone {
    Back,
    /// At the destination still.
    Blocked,
    Unknown,
}

impl<'a> Rollback<'a> {
    pub(super) fn new(tx: &'a mut Transaction, ops: &'a [Op]) -> Self {
        Self { tx, ops, judged: ops.iter().flat_map(Op::taken).filter_map(|(entry, _)| entry.fingerprint()).collect() }
    }

    /// Undoes the first `begun` ops.
    pub(super) fn run(&mut self, begun: usize) -> Result<()> {
        if self.tx.journal.status.phase == Phase::Committed {
            // A commit record that could not be flushed may be on disk all the same.
            self.tx.journal.mark(Phase::Back, begun)?;
            self.tx.journal.flush()?;
        }
        let status = self.tx.journal.status;
        let surely_done = if status.phase == Phase::Forward { status.count } else { status.count.saturating_sub(1) };
        for (number, op) in self.ops[..begun].iter().enumerate().rev() {
            self.count_left(number + 1, begun)?;
            self.tx.number = number;
            let was_done = number < surely_done;
            match op {
                Op::MakeDir { at } => self.undo_make_dir(&at.path)?,
                Op::Delete { at, .. } => drop(self.tx.put_back_working(at, Gone)?),
                Op::Move(op) if self.tx.journal.copies.contains_key(&number) => self.undo_copy(op, was_done)?,
                Op::Move(op) if self.tx.journal.taken_apart.contains(&number) => {
                    self.tx.merge_back(&op.to.path, &op.from)?;
                }
                Op::Move(op) => self.undo_rename(op, was_done)?,
            }
        }
        self.count_left(0, begun)
    }

    /// Whether an op looks as if it had been carried out.
    pub(super) fn is_done(&mut self, number: usize) -> Result<bool> {
        self.tx.number = number;
        let (at, entry) = match &self.ops[number] {
            Op::MakeDir { at } => return Ok(self.tx.disk.find(&at.path)?.is_some()),
            Op::Move(op) if self.source_is_waiting(op, &op.entry)? => return Ok(false),
            Op::Move(Move { from: at, entry, .. }) | Op::Delete { at, item: Subtree { entry, .. } } => (at, entry),
        };
        let is_aside = self.tx.find_working(at, Gone)?.is_some() && !self.tx.journal.taken_apart.contains(&number);
        Ok(is_aside || self.find_entry(&at.path, entry)?.is_none())
    }

    /// Tells a later recovery how many of the `begun` ops are left. A journal that cannot be written does not stop the
    /// rollback.
    fn count_left(&mut self, count: usize, begun: usize) -> Result<()> {
        let is_checkpoint = self.tx.checkpoints.contains(&count);
        // Recovery takes the ops beyond these counts as undone, so their undoing must be on disk first.
        if (is_checkpoint || count == 0)
            && let Err(error) = self.tx.flush()
            && count < begun
        {
            // To go on past a checkpoint with the old count would have recovery undo ops that it cannot recognise.
            return if count == 0 { Ok(()) } else { Err(error) };
        }
        if self.tx.journal.mark(Phase::Back, count).is_ok() && is_checkpoint {
            let _ = self.tx.journal.flush();
        }
        Ok(())
    }

    fn undo_make_dir(&mut self, path: &Path) -> Result<()> {
        let Some(stat) = self.tx.disk.find(path)?.filter(|found| found.is_dir()) else { return Ok(()) };
        match self.tx.disk.remove(path, &stat) {
            Err(os::NOT_EMPTY | os::EXISTS) => self.tx.notes.push(format!("{} stays, as it is not empty", shown(path))),
            removed => removed.or_cannot("remove", path)?,
        }
        Ok(())
    }

    fn undo_rename(&mut self, op: &Move, was_done: bool) -> Result<()> {
        let (from, to) = (&op.from.path, &op.to.path);
        // A copy that the journal does not know of was never put in place.
        self.tx.disk.remove_own(&self.tx.working(&op.to, New))?;
        let moving = self.tx.working(&op.from, Moving);
        if let Some(found) = self.tx.disk.find(&moving)? {
            if self.is_second_name(op, &moving)? {
                self.tx.disk.remove(to, &found).or_cannot("remove", to)?;
            }
            self.tx.put_back(&moving, &op.from)?;
        }
        if self.source_is_waiting(op, &op.entry)? {
            return self.tx.put_back(&self.tx.working(&op.to, Old), &op.from).map(drop);
        }
        // Whatever is under a name of fsgate's own came from the origin, even if it is not what was judged.
        if op.hides() && self.tx.put_back(to, &op.from)? {
            return Ok(());
        }
        // With nothing set aside the op is not begun or undone, though the destination passes for its source.
        if op.replaces_own_link() && self.tx.find_working(&op.to, Old)?.is_none() {
            return Ok(());
        }
        if let (Undone::Blocked, _) | (Undone::Unknown, true) = (self.take_out(op, from, &op.entry)?, was_done) {
            self.tx.notes.push(format!("{} could not go back to {}", shown(to), shown(from)));
        }
        Ok(())
    }

    /// Whether the op stopped just before its exchange, so that the `old` name holds `source` and not the replaced file.
    fn source_is_waiting(&mut self, op: &Move, source: &Snapshot) -> Result<bool> {
        // Two links are exchanged only while they are one file, and then it does not matter which is where.
        let Some(replaced) = op.replaces.filter(|replaced| !(op.replaces_own_link() && source.is_same_file(replaced)))
        else {
            return Ok(false);
        };
        let Some(old) = self.tx.find_working(&op.to, Old)? else { return Ok(false) };
        let is_unmoved = self.tx.disk.find(&op.to.path)?.is_some_and(|found| found.is_same_file(&replaced));
        let looks_like_source = old.has_content_of(source) && !old.has_content_of(&replaced);
        Ok(!is_original(&old, &replaced) && (is_original(&old, source) || is_unmoved || looks_like_source))
    }

    fn undo_copy(&mut self, op: &Move, was_done: bool) -> Result<()> {
        let [new, old] = [New, Old].map(|name| self.tx.working(&op.to, name));
        let Copied { source, copy } = self.tx.journal.copies[&self.tx.number].clone();
        let discard_copy =
            |tx: &mut Transaction, path| tx.disk.discard(path, &copy, false, &ProgressCounter::unwatched());
        // What others did to a source that a live run never took is their own change. After a crash, though,
        // a person who sees both may have cleared the source away.
        let has_source = self.tx.put_back_working(&op.from, Gone)?
            || if self.tx.journal.is_adopted { self.is_whole(&op.from.path, &source)? } else { !was_done };
        if op.replaces.is_some() && self.tx.disk.find(&new)?.or(self.tx.disk.find(&old)?).is_none() {
            // Undone already. The old destination is back, however like the copy it may look.
            return Ok(());
        }
        // The source must be safely back before the copy goes.
        self.tx.flush()?;
        if self.source_is_waiting(op, &copy.entry)? {
            // The copy never got there. Without its source it is all that is left, and becomes visible.
            if !(has_source && discard_copy(self.tx, &old)?) {
                self.tx.reveal(&old, &op.to)?;
            }
            // A rename by link and unlink may have left both names.
            return discard_copy(self.tx, &new).map(drop);
        }
        let is_edited = |found: Stat| found.is_same_file(&copy.entry) && !found.has_content_of(&copy.entry);
        if has_source && !self.tx.disk.find(&op.to.path)?.is_some_and(is_edited) {
            self.take_out(op, &new, &copy.entry)?;
            discard_copy(self.tx, &new)?;
        } else if !op.hides() {
            self.tx.notes.push(format!("{} stays, as it or its source changed since", shown(&op.to.path)));
            self.tx.put_back_working(&op.to, Old)?;
        }
        if op.hides() {
            self.tx.reveal(&op.to.path, &op.from)?;
            return self.tx.reveal(&new, &op.from);
        }
        self.tx.put_back_working(&op.to, New).map(drop)
    }

    /// Whether the item is at `path`, with an entry under each name that it held.
    fn is_whole(&mut self, path: &Path, item: &Subtree) -> Result<bool> {
        for (folder, entry) in item.inner() {
            if self.tx.disk.find(&path.join(folder).join(&entry.name))?.is_none() {
                return Ok(false);
            }
        }
        Ok(self.tx.disk.find(path)?.is_some_and(|found| found.stands_for(&item.entry)))
    }

    /// Moves `placed` from the destination back to `origin`, and restores what it replaced.
    fn take_out(&mut self, op: &Move, origin: &Path, placed: &Snapshot) -> Result<Undone> {
        let to = &op.to.path;
        let undone = match self.find_entry(to, placed)? {
            Some(found) if self.tx.disk.find(origin)?.is_none() => match self.tx.rename_moved(op, to, origin, &found) {
                Err(cause) if is_blocked(cause) => Undone::Blocked,
                renamed => renamed.map(|()| Undone::Back).or_cannot("move back", to)?,
            },
            Some(found) if self.is_second_name(op, origin)? => {
                self.tx.disk.remove(to, &found).map(|()| Undone::Back).or_cannot("remove", to)?
            }
            found => match (found, self.find_entry(origin, placed)?) {
                (None, None) => Undone::Unknown,
                (None, Some(_)) => Undone::Back,
                (Some(_), Some(at_origin)) if at_origin.is_same_file(placed) => Undone::Back,
                (Some(found), Some(_)) if !is_original(&found, placed) => Undone::Unknown,
                (Some(_), _) => Undone::Blocked,
            },
        };
        if op.replaces.is_some() {
            self.tx.put_back_working(&op.to, Old)?;
        }
        Ok(undone)
    }

    /// Whether the destination is a link to `first` that a killed rename by link and unlink made.
    fn is_second_name(&mut self, op: &Move, first: &Path) -> Result<bool> {
        // The two names may have been links to one file from the start.
        Ok((op.replaces.is_none() || self.tx.find_working(&op.to, Old)?.is_some())
            && self.tx.disk.are_twin_links(first, &op.to.path)?)
    }

    /// What is at `path`, if that is the `wanted` entry or its copy.
    fn find_entry(&mut self, path: &Path, wanted: &Snapshot) -> Result<Option<Stat>> {
        Ok(self.tx.disk.find(path)?.filter(|found| {
            let is_another = found.fingerprint().is_some_and(|print| self.judged.contains(&print));
            found.is_same_file(wanted) || (may_be(found, wanted, self.tx.journal.has_renumbered()) && !is_another)
        }))
    }
}
