//! Undoes ops, last first. Each undo looks at the disk, so it is right for an op that was done, half done,
//! not begun or undone already. It replaces nothing, and removes only fsgate's own copies.

use std::path::Path;

use super::{
    Run,
    disk::is_blocked,
    identity::{is_edited, is_original, is_waiting},
    journal::{Copied, Phase},
    op::{Item, Move, Op, Role},
};
use crate::{
    error::{OrCannot, Result},
    sys::{Stat, os},
    text::shown,
};

/// Where a moved entry is after its undo.
enum Whereabouts {
    Back,
    /// At the destination still.
    Blocked,
    Unknown,
}

impl Run<'_> {
    pub(super) fn roll_back(&mut self, begun: &[Op]) -> Result<()> {
        if self.journal.status.phase == Phase::Committed {
            // A commit record that could not be flushed may be on disk all the same.
            self.journal.mark(Phase::Back, begun.len())?;
            self.journal.flush()?;
        }
        let status = self.journal.status;
        let surely_done = if status.phase == Phase::Forward { status.count } else { status.count.saturating_sub(1) };
        for (number, op) in begun.iter().enumerate().rev() {
            self.count_left(number + 1);
            let was_done = number < surely_done;
            match op {
                Op::MakeDir { site, .. } => self.unmake(&site.path)?,
                Op::Delete { site, .. } => drop(self.bring_back(number, site, Role::Gone)?),
                Op::Move(op) if self.journal.copies.contains_key(&number) => self.uncopy(number, op, was_done)?,
                Op::Move(op) => self.unmove(number, op, was_done)?,
            }
        }
        self.count_left(0);
        Ok(())
    }

    /// The count only helps a later recovery, so a disk that fails here must not stop this rollback.
    fn count_left(&mut self, count: usize) {
        let is_checkpoint = self.checkpoints.contains(&count);
        if is_checkpoint || count == 0 {
            let _ = self.disk.flush();
        }
        if self.journal.mark(Phase::Back, count).is_ok() && is_checkpoint {
            let _ = self.journal.flush();
        }
    }

    fn unmake(&mut self, path: &Path) -> Result<()> {
        let Some(stat) = self.disk.find(path)?.filter(|found| found.is_dir()) else { return Ok(()) };
        match self.disk.remove(path, &stat) {
            Err(os::NOT_EMPTY | os::EXISTS) => self.notes.push(format!("{} stays, as it is not empty", shown(path))),
            removed => removed.or_cannot("remove", path)?,
        }
        Ok(())
    }

    fn unmove(&mut self, number: usize, op: &Move, was_done: bool) -> Result<()> {
        let (from, to) = (&op.from.path, &op.to.path);
        let [new, old] = [Role::New, Role::Old].map(|role| op.to.working(&self.journal.id, number, role));
        // A copy that the journal does not know of was never put in place.
        self.disk.remove_own(&new)?;
        let moving = op.from.working(&self.journal.id, number, Role::Moving);
        if let Some(found) = self.disk.find(&moving)? {
            if self.is_second_name(number, op, &moving)? {
                self.disk.remove(to, &found).or_cannot("remove", to)?;
            }
            self.restore(number, &moving, &op.from)?;
        }
        if self.source_is_waiting(number, op, &op.entry)? {
            return self.restore(number, &old, &op.from).map(drop);
        }
        // Whatever is under a name of fsgate's own came from the origin, even if it is not what was judged.
        if op.hides() && self.restore(number, to, &op.from)? {
            return Ok(());
        }
        // With nothing set aside the op is not begun or undone, though the destination passes for its source.
        if op.replaces_own_link() && self.disk.find(&old)?.is_none() {
            return Ok(());
        }
        let is_astray = match self.take_out(number, op, from, &op.entry)? {
            Whereabouts::Back => false,
            Whereabouts::Blocked => true,
            Whereabouts::Unknown => was_done,
        };
        if is_astray {
            self.notes.push(format!("{} could not go back to {}", shown(to), shown(from)));
        }
        Ok(())
    }

    /// Whether the op stopped just before its exchange, with `source` under the `old` name.
    pub(super) fn source_is_waiting(&mut self, number: usize, op: &Move, source: &Stat) -> Result<bool> {
        let Some(replaced) = &op.replaces else { return Ok(false) };
        // Two links are exchanged only while they are one file, and then it does not matter which is where.
        if op.replaces_own_link() && source.is_same_file(replaced) {
            return Ok(false);
        }
        let Some(old) = self.disk.find(&op.to.working(&self.journal.id, number, Role::Old))? else { return Ok(false) };
        Ok(is_waiting(&old, self.disk.find(&op.to.path)?, source, replaced))
    }

    fn uncopy(&mut self, number: usize, op: &Move, was_done: bool) -> Result<()> {
        let [new, old] = [Role::New, Role::Old].map(|role| op.to.working(&self.journal.id, number, role));
        let Copied { source, copy } = self.journal.copies[&number].clone();
        // What others did to a source that a live run never took is their own change. After a crash, though,
        // a person who sees both may have cleared the source away.
        let has_source = self.bring_back(number, &op.from, Role::Gone)?
            || if self.is_recovery { self.is_whole(&op.from.path, &source)? } else { !was_done };
        if op.replaces.is_some() && self.disk.find(&new)?.or(self.disk.find(&old)?).is_none() {
            // Undone already. The old destination is back, however like the copy it may look.
            return Ok(());
        }
        // The source must be safely back before the copy goes.
        self.disk.flush()?;
        if self.source_is_waiting(number, op, &copy.entry)? {
            // The copy never got there. Without its source it is all that is left, and becomes visible.
            if !(has_source && self.discard(&old, &copy, false)?) {
                self.show(number, &old, &op.to)?;
            }
            // A rename by link and unlink may have left both names.
            return self.discard(&new, &copy, false).map(drop);
        }
        if has_source && !self.disk.find(&op.to.path)?.is_some_and(|found| is_edited(&found, &copy.entry)) {
            self.take_out(number, op, &new, &copy.entry)?;
            self.discard(&new, &copy, false)?;
        } else if !op.hides() {
            self.notes.push(format!("{} stays, as it or its source changed since", shown(&op.to.path)));
            self.bring_back(number, &op.to, Role::Old)?;
        }
        if op.hides() {
            self.show(number, &op.to.path, &op.from)?;
            return self.show(number, &new, &op.from);
        }
        self.bring_back(number, &op.to, Role::New).map(drop)
    }

    /// Whether the item is at `path`, with an entry under each name that it held.
    fn is_whole(&mut self, path: &Path, item: &Item) -> Result<bool> {
        for (folder, entry) in item.tree.iter().flat_map(|tree| tree.entries()) {
            if self.disk.find(&path.join(folder).join(&entry.name))?.is_none() {
                return Ok(false);
            }
        }
        Ok(self.disk.find(path)?.is_some_and(|found| found.stands_for(&item.entry)))
    }

    /// Moves `placed` from the destination back to `origin`, and restores what it replaced.
    fn take_out(&mut self, number: usize, op: &Move, origin: &Path, placed: &Stat) -> Result<Whereabouts> {
        let whereabouts = match self.find_entry(&op.to.path, placed)? {
            Some(found) if self.disk.find(origin)?.is_none() => self.move_back(number, op, origin, &found)?,
            Some(found) => self.settle_taken_origin(number, op, origin, placed, &found)?,
            None if self.find_entry(origin, placed)?.is_some() => Whereabouts::Back,
            None => Whereabouts::Unknown,
        };
        if op.replaces.is_some() {
            self.bring_back(number, &op.to, Role::Old)?;
        }
        Ok(whereabouts)
    }

    fn move_back(&mut self, number: usize, op: &Move, origin: &Path, found: &Stat) -> Result<Whereabouts> {
        let to = &op.to.path;
        match self.rename_moved(number, op, to, origin, found) {
            Err(cause) if is_blocked(cause) => Ok(Whereabouts::Blocked),
            renamed => renamed.map(|()| Whereabouts::Back).or_cannot("move back", to),
        }
    }

    /// Whether the destination is a link to `first` that a killed rename by link and unlink made.
    fn is_second_name(&mut self, number: usize, op: &Move, first: &Path) -> Result<bool> {
        let old = op.to.working(&self.journal.id, number, Role::Old);
        // The two names may have been links to one file from the start.
        Ok((op.replaces.is_none() || self.disk.find(&old)?.is_some())
            && self.disk.are_twin_links(first, &op.to.path)?)
    }

    /// `found` at the destination passes for `placed`, but `origin` is not free.
    fn settle_taken_origin(
        &mut self,
        number: usize,
        op: &Move,
        origin: &Path,
        placed: &Stat,
        found: &Stat,
    ) -> Result<Whereabouts> {
        let to = &op.to.path;
        if self.is_second_name(number, op, origin)? {
            return self.disk.remove(to, found).map(|()| Whereabouts::Back).or_cannot("remove", to);
        }
        Ok(match self.find_entry(origin, placed)? {
            Some(at_origin) if at_origin.is_same_file(placed) => Whereabouts::Back,
            Some(_) if !is_original(found, placed) => Whereabouts::Unknown,
            _ => Whereabouts::Blocked,
        })
    }
}
