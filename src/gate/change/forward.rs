//! Carries out a journal's ops, destroying nothing.
//!
//! No name of the user's ever holds another name's file, since other programs would take it for their own.

use std::{collections::HashMap, path::Path};

use super::{
    ProgressCounter, Transaction, WorkingName, copy,
    disk::{failure, is_gone, is_unrenamable, move_failure},
    identity::{is_as_judged, is_original},
    journal::{Copied, Event, Location, Move, Op, Phase, Subtree},
    progress::{self, ENTRY},
};
use crate::{
    error::{Code, Error, Result},
    plan::{Step, Tree, within},
    sys::{self, Snapshot, Stat, os},
};

/// On failure, also returns how many ops were begun. `steps` has the step behind each op.
pub(super) fn run(
    tx: &mut Transaction,
    ops: &[Op],
    steps: &[&Step],
    progress: &ProgressCounter<'_>,
) -> Result<(), (usize, Error)> {
    for (number, (op, step)) in ops.iter().zip(steps).enumerate() {
        tx.number = number;
        let changes_before = tx.disk.changes;
        let done = Forward { tx, step, progress }.carry_out(op);
        let is_begun = match (&done, op) {
            (Ok(()), _) => true,
            // A folder that could not be made is someone else's, and not to be removed.
            (Err(_), Op::MakeDir { .. }) => false,
            // Nor is a move to be taken back that someone else made first.
            (Err(error), _) => error.code != Code::Conflict || tx.disk.changes != changes_before,
        };
        done.and_then(|()| count_done(tx, number + 1))
            .and_then(|()| progress.advance(ENTRY))
            .map_err(|error| (number + usize::from(is_begun), error.at_step(step.index)))?;
    }
    Ok(())
}

fn count_done(tx: &mut Transaction, count: usize) -> Result<()> {
    if !tx.checkpoints.contains(&count) {
        return tx.journal.mark(Phase::Forward, count);
    }
    // The count may reach the disk at any moment, and must not pass a checkpoint before the folders do.
    tx.flush()?;
    tx.journal.mark(Phase::Forward, count)?;
    tx.journal.record(Event::Reached(count))
}

/// One op being carried out, with the step that says what was judged.
struct Forward<'a> {
    tx: &'a mut Transaction,
    step: &'a Step,
    progress: &'a ProgressCounter<'a>,
}

/// Whether a file that was written to since it was judged still counts as the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writes {
    Allowed,
    Refused,
}

#[derive(PartialEq, Eq)]
enum Renaming {
    Done,
    /// No rename can get the entry there, and all is as it was.
    Impossible,
}

impl Forward<'_> {
    fn carry_out(&mut self, op: &Op) -> Result<()> {
        match (op, &self.step.entry, &self.step.replaces) {
            (Op::MakeDir { at }, ..) => {
                self.tx.disk.make_dir(&at.path, self.step.mode).map_err(|cause| failure("make", &at.path, cause))
            }
            (Op::Move(op), _, Some(replaced)) if op.is_keeping => self.relocate(op, replaced),
            (Op::Move(op), Some(entry), _) => self.relocate(op, entry),
            (Op::Delete { at, item }, Some(entry), _) => self.set_aside(
                at,
                entry,
                if item.live.contains(&entry.inode) { Writes::Allowed } else { Writes::Refused },
            ),
            (_, None, _) => unreachable!("a plan that can be carried out has found each step's entry"),
        }
    }

    fn relocate(&mut self, op: &Move, judged: &Stat) -> Result<()> {
        let (from, to) = (&op.from.path, &op.to.path);
        // A file that is only renamed may be written to meanwhile, and lose nothing.
        let source = self.expect(from, from, judged, Writes::Allowed)?;
        let writes = if op.replaces_live { Writes::Allowed } else { Writes::Refused };
        let replaced = op.replaces.and(self.step.replaces);
        let old = replaced.map(|replaced| self.expect(to, to, &replaced, writes)).transpose()?;
        // A btrfs subvolume can be renamed into another, though each counts as a device.
        let may_rename = !progress::expects_copy(op, self.step)
            || source.shares_mount(&self.tx.disk.folder_stat(op.to.staging_dir())?);
        // If a copy has taken the place of one of two links, the plan's inode number fits the wrong one as well.
        let is_known = is_original(&source, judged)
            && !(op.replaces_own_link() && old.is_some_and(|old| !old.is_same_file(&source)));
        if may_rename && old.is_some() && source.bytes() > 0 {
            // The file system does this itself before a plain rename over a file, but not before an exchange.
            sys::copy::start_saving(&self.tx.disk.entry(from)?);
        }
        let renaming =
            if may_rename { self.place(op, from, is_known.then_some(&source))? } else { Renaming::Impossible };
        match renaming {
            // All that it holds by now is kept with it, so only another entry in its place would be wrong.
            Renaming::Done if op.is_keeping => drop(self.expect(to, from, judged, Writes::Allowed)?),
            Renaming::Done => {}
            Renaming::Impossible if self.can_keep_piecemeal(op, &source)? => self.take_apart(from, to)?,
            Renaming::Impossible => self.copy_across(op, judged)?,
        }
        old.map_or(Ok(()), |old| self.expect(&self.tx.working(&op.to, WorkingName::Old), to, &old, writes).map(drop))
    }

    /// An overlay cannot rename a folder of its lower layer, but can rename each file in it. Unlike a copy, that
    /// takes along whatever a program writes meanwhile.
    fn can_keep_piecemeal(&mut self, op: &Move, source: &Stat) -> Result<bool> {
        if !(op.is_keeping && source.is_dir()) {
            return Ok(false);
        }
        let bucket = self.tx.disk.open(op.to.staging_dir())?;
        Ok(bucket.is_on_overlay() && bucket.own_stat().is_ok_and(|bucket| bucket.shares_volume(source)))
    }

    /// Moves a folder entry by entry. What a program adds meanwhile stays, as if it had been written just after.
    fn take_apart(&mut self, folder: &Path, to: &Path) -> Result<()> {
        self.tx.journal.record(Event::TakenApart(self.tx.number))?;
        if !self.tx.disk.merge_present(folder, to)? {
            self.tx.note_additions(folder);
        }
        Ok(())
    }

    /// Puts what is at `from` at the destination, and what that held under the `old` working name. `from` holds the
    /// source or its copy, which is `known` if the journal has its inode number.
    fn place(&mut self, op: &Move, from: &Path, known: Option<&Snapshot>) -> Result<Renaming> {
        let to = &op.to.path;
        let Some(replaced) = &op.replaces else { return self.rename_source(op, from, to) };
        let old = self.tx.working(&op.to, WorkingName::Old);
        // Only inode numbers tell a rollback whether the exchange took place.
        if let Some(known) = known {
            if self.rename_source(op, from, &old)? == Renaming::Impossible {
                return Ok(Renaming::Impossible);
            }
            if !self.tx.disk.find(&old)?.is_some_and(|found| found.stands_for(known)) {
                return Err(Error::changed(&op.from.path));
            }
            match self.tx.disk.exchange(&old, to) {
                Ok(true) => return Ok(Renaming::Done),
                Ok(false) => {
                    self.tx.disk.rename(&old, from, known).map_err(|cause| failure("move", &op.from.path, cause))?
                }
                Err(cause) if is_gone(cause) => return Err(Error::changed(to)),
                Err(cause) => return Err(move_failure(&op.from.path, to, cause)),
            }
        }
        self.tx.disk.rename(to, &old, replaced).map_err(|cause| failure("replace", to, cause))?;
        let renaming = self.rename_source(op, from, to)?;
        if renaming == Renaming::Impossible {
            self.tx.disk.rename(&old, to, replaced).map_err(|cause| failure("replace", to, cause))?;
        }
        Ok(renaming)
    }

    fn rename_source(&mut self, op: &Move, from: &Path, to: &Path) -> Result<Renaming> {
        match self.tx.rename_moved(op, from, to, &op.entry) {
            Ok(()) => Ok(Renaming::Done),
            Err(cause) if is_unrenamable(&op.entry, cause) => Ok(Renaming::Impossible),
            Err(cause) if is_gone(cause) && self.tx.disk.find(from)?.is_some() => Err(Error::changed(&op.to.path)),
            Err(cause) => Err(move_failure(&op.from.path, &op.to.path, cause)),
        }
    }

    fn copy_across(&mut self, op: &Move, judged: &Stat) -> Result<()> {
        let (from, to, tree) = (&op.from.path, &op.to.path, self.step.tree.as_deref().filter(|_| judged.is_dir()));
        if !progress::expects_copy(op, self.step) {
            tree.iter().try_for_each(|tree| tree.check_removable(from))?;
            self.progress.expect_copy(self.step, op.is_keeping);
            self.tx.journal.make_durable()?;
        }
        let new = self.tx.working(&op.to, WorkingName::New);
        let paths = copy::Paths::open(&mut self.tx.disk, from, &new, to)?;
        let copy = copy::entry(&paths, judged, tree, self.progress)?;
        let (made, source) = (copy.entry, Subtree::new(**judged, tree));
        self.tx.journal.record(Event::Copied(self.tx.number, Box::new(Copied { source, copy })))?;

        if self.place(op, &new, Some(&made))? == Renaming::Impossible {
            return Err(move_failure(from, to, if made.is_dir() { os::NO_ACCESS } else { os::OTHER_FILE_SYSTEM }));
        }
        self.tx.flush()?;
        if self.tx.disk.find(from)?.is_some_and(|source| paths.is_changed_since(&source)) {
            return Err(Error::changed(from));
        }
        self.set_aside(&op.from, judged, Writes::Refused)?;
        self.expect_whole(&self.tx.working(&op.from, WorkingName::Gone), from, judged, &paths)
    }

    fn set_aside(&mut self, at: &Location, judged: &Stat, writes: Writes) -> Result<()> {
        let (path, gone) = (&at.path, self.tx.working(at, WorkingName::Gone));
        let entry = &self.expect(path, path, judged, writes)?;
        match self.tx.disk.rename(path, &gone, entry) {
            Err(cause) if entry.is_dir() && is_unrenamable(entry, cause) => self.take_apart(path, &gone),
            renamed => renamed.map_err(|cause| failure("remove", path, cause)),
        }
    }

    /// Fails unless the entry at `path` is as it was judged under `name`.
    fn expect(&mut self, path: &Path, name: &Path, judged: &Stat, writes: Writes) -> Result<Stat> {
        let renumbered = self.tx.journal.has_renumbered();
        let is_judged = |found: &Stat| {
            is_as_judged(found, judged, renumbered) || (writes == Writes::Allowed && found.is_same_file(judged))
        };
        self.tx.disk.find(path)?.filter(is_judged).ok_or_else(|| Error::changed(name))
    }

    /// Like [`Forward::expect`], for all that the entry holds too.
    fn expect_whole(&mut self, path: &Path, name: &Path, judged: &Stat, copied: &copy::Paths<'_>) -> Result<()> {
        if !self.expect(path, name, judged, Writes::Refused)?.is_dir() {
            return Ok(());
        }
        let now = Tree::scan(&*self.tx.disk.open(path)?, name, self.progress.monitor)?;
        let before = self.step.tree.iter().flat_map(|tree| tree.entries());
        let before: HashMap<_, _> = before.map(|(folder, entry)| ((folder, &entry.name), &entry.stat)).collect();
        let was_renamed_whole = !self.tx.journal.taken_apart.contains(&self.tx.number);
        for (folder, entry) in now.entries() {
            let judged = before.get(&(folder, &entry.name));
            if !judged.is_some_and(|judged| is_as_judged(&entry.stat, judged, self.tx.journal.has_renumbered()))
                || (was_renamed_whole && copied.is_changed_since(&entry.stat))
            {
                return Err(Error::changed(&within(name, folder).join(&entry.name)));
            }
        }
        if now.entry_count == before.len() as u64 { Ok(()) } else { Err(Error::changed(name)) }
    }
}
