//! Carries out a journal's ops, destroying nothing.

use std::path::Path;

use super::{
    Run, copy,
    disk::{failure, is_unrenamable, move_failure},
    identity::is_original,
    journal::{Copied, Event, Phase},
    meter::ENTRY,
    op::{Item, Move, Op, Role, Site},
};
use crate::{
    error::{Code, Error, Result},
    plan::{Tree, within},
    sys::{Stat, os},
};

impl Run<'_> {
    /// On failure, also returns how many ops were begun.
    pub(super) fn forward(&mut self, ops: &[Op]) -> Result<(), (usize, Error)> {
        for (number, op) in ops.iter().enumerate() {
            let changes_before = self.disk.changes;
            let done = match op {
                Op::MakeDir { site, .. } => {
                    self.disk.make_dir(&site.path).map_err(|cause| failure("make", &site.path, cause))
                }
                Op::Move(op) => self.relocate(number, op),
                Op::Delete { site, item, .. } => self.set_aside(number, site, item).map(drop),
            };
            let is_begun = match (&done, op) {
                (Ok(()), _) => true,
                // A folder that could not be made is someone else's, and not to be removed.
                (Err(_), Op::MakeDir { .. }) => false,
                // Nor is a move to be taken back that someone else made first.
                (Err(error), _) => error.code != Code::Conflict || self.disk.changes != changes_before,
            };
            done.and_then(|()| self.count_done(number + 1))
                .and_then(|()| self.meter.advance(ENTRY))
                .map_err(|error| (number + usize::from(is_begun), error.at_step(op.step())))?;
        }
        Ok(())
    }

    fn count_done(&mut self, count: usize) -> Result<()> {
        if !self.checkpoints.contains(&count) {
            return self.journal.mark(Phase::Forward, count);
        }
        // The count may reach the disk at any moment, and must not pass a checkpoint before the folders do.
        self.disk.flush()?;
        self.journal.mark(Phase::Forward, count)?;
        self.journal.record(Event::Reached(count))
    }

    fn relocate(&mut self, number: usize, op: &Move) -> Result<()> {
        let (from, to) = (&op.from.path, &op.to.path);
        let source = self.expect_movable(from, from, &op.entry)?;
        let replaced = op.replaced();
        let old = replaced.as_ref().map(|old| self.expect(to, to, old)).transpose()?;
        // A btrfs subvolume can be renamed into another, though each counts as a device.
        let may_rename = !op.expects_copy || source.shares_mount(&self.disk.folder_stat(op.to.shelter())?);
        // If a copy has taken the place of one of two links, the plan's inode number fits the wrong one as well.
        let is_known = is_original(&source, &op.entry)
            && !(op.replaces_own_link() && old.is_some_and(|old| !old.is_same_file(&source)));
        if !(may_rename && self.place(number, op, from, is_known.then_some(&source))?) {
            self.copy_across(number, op)?;
        } else if op.is_keeping {
            // All that it holds by now is kept with it, so only another entry in its place would be a wrong.
            self.expect_movable(to, from, &op.entry)?;
        }
        if let Some((mut replaced, old)) = replaced.zip(old) {
            replaced.entry = old;
            self.expect(&op.to.working(&self.journal.id, number, Role::Old), to, &replaced)?;
        }
        Ok(())
    }

    fn copy_across(&mut self, number: usize, op: &Move) -> Result<()> {
        let (from, to, source) = (&op.from.path, &op.to.path, op.item());
        if !op.expects_copy {
            source.tree.iter().try_for_each(|tree| tree.check_removable(from))?;
            self.meter.expect_copy(&source);
        }
        let new = op.to.working(&self.journal.id, number, Role::New);
        let ends = copy::Ends { from: self.disk.slot(from)?, to: self.disk.slot(&new)?, from_path: from, to_path: to };
        self.disk.touch(&new);
        let copy = copy::item(&ends, &source, &self.meter)?;
        let made = copy.entry;
        self.journal.record(Event::Copied(number, Box::new(Copied { source: source.clone(), copy })))?;

        if !self.place(number, op, &new, Some(&made))? {
            return Err(move_failure(from, to, if made.is_dir() { os::NO_ACCESS } else { os::OTHER_FILE_SYSTEM }));
        }
        self.disk.flush()?;
        let gone = self.set_aside(number, &op.from, &source)?;
        self.expect_whole(&gone, from, &source)
    }

    fn set_aside(&mut self, number: usize, site: &Site, item: &Item) -> Result<std::path::PathBuf> {
        let (path, gone) = (&site.path, site.working(&self.journal.id, number, Role::Gone));
        let entry = &self.expect(path, path, item)?;
        match self.disk.rename(path, &gone, entry) {
            Err(cause) if entry.is_dir() && is_unrenamable(entry, cause) => {
                self.journal.record(Event::TakenApart(number))?;
                self.disk.merge(path, &gone)?;
            }
            renamed => renamed.map_err(|cause| failure("remove", path, cause))?,
        }
        Ok(gone)
    }

    /// Fails unless the entry `at` a path is as it was judged under `name`.
    fn expect(&mut self, at: &Path, name: &Path, judged: &Item) -> Result<Stat> {
        let found = self.disk.find(at)?;
        let is_judged = |found: &Stat| self.is_as_judged(found, &judged.entry) || judged.is_live(found, &judged.entry);
        found.filter(is_judged).ok_or_else(|| Error::changed(name))
    }

    fn expect_movable(&mut self, at: &Path, name: &Path, judged: &Stat) -> Result<Stat> {
        self.disk.find(at)?.filter(|found| self.is_movable(found, judged)).ok_or_else(|| Error::changed(name))
    }

    /// Like [`Run::expect`], for all that the entry holds too.
    fn expect_whole(&mut self, at: &Path, name: &Path, judged: &Item) -> Result<()> {
        if !self.expect(at, name, judged)?.is_dir() {
            return Ok(());
        }
        let now = Tree::scan(&*self.disk.open(at)?, name, self.meter.monitor)?;
        let before: std::collections::HashMap<_, _> = judged
            .tree
            .iter()
            .flat_map(|tree| tree.entries())
            .map(|(folder, entry)| ((folder, &entry.name), &entry.stat))
            .collect();
        for (folder, entry) in now.entries() {
            if !before.get(&(folder, &entry.name)).is_some_and(|judged| self.is_as_judged(&entry.stat, judged)) {
                return Err(Error::changed(&within(name, folder).join(&entry.name)));
            }
        }
        if now.entry_count == before.len() as u64 { Ok(()) } else { Err(Error::changed(name)) }
    }
}
