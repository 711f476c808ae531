//! Puts an entry at a move's destination, and what that held under the `old` working name.
//!
//! No public name ever holds another name's file: other programs would take it for their own.

use std::path::Path;

use super::{
    Run,
    disk::{failure, is_gone, is_unrenamable, move_failure},
    op::{Move, Role},
};
use crate::{
    error::{Error, Result},
    sys::{self, Stat},
};

impl Run<'_> {
    /// `from` holds the source or its copy: `known`, if the journal has its inode number.
    /// False if it takes a copy to get there, in which case all is as it was.
    pub(super) fn place(&mut self, number: usize, op: &Move, from: &Path, known: Option<&Stat>) -> Result<bool> {
        let to = &op.to.path;
        let Some(replaced) = &op.replaces else { return self.rename_source(number, op, from, to) };
        let old = op.to.working(&self.journal.id, number, Role::Old);
        // Only inode numbers tell a rollback whether the exchange took place.
        if let Some(known) = known {
            if !self.rename_source(number, op, from, &old)? {
                return Ok(false);
            }
            if self.exchange_into_place(op, &old, known)? {
                return Ok(true);
            }
            self.disk.rename(&old, from, known).map_err(|cause| failure("move", &op.from.path, cause))?;
        }
        self.disk.rename(to, &old, replaced).map_err(|cause| failure("replace", to, cause))?;
        let is_placed = self.rename_source(number, op, from, to)?;
        if !is_placed {
            self.disk.rename(&old, to, replaced).map_err(|cause| failure("replace", to, cause))?;
        }
        Ok(is_placed)
    }

    /// False if the file system cannot.
    fn exchange_into_place(&mut self, op: &Move, old: &Path, source: &Stat) -> Result<bool> {
        let (from, to) = (&op.from.path, &op.to.path);
        if !self.disk.find(old)?.is_some_and(|found| found.stands_for(source)) {
            return Err(Error::changed(from));
        }
        self.disk
            .exchange(old, to)
            .map_err(|cause| if is_gone(cause) { Error::changed(to) } else { move_failure(from, to, cause) })
    }

    /// Renames what the op moves, or else its copy, on the way there or back.
    pub(super) fn rename_moved(
        &mut self,
        number: usize,
        op: &Move,
        from: &Path,
        to: &Path,
        entry: &Stat,
    ) -> sys::Result<()> {
        if self.journal.copies.contains_key(&number) {
            return self.disk.rename_copy(from, to, entry);
        }
        self.disk.rename_via(from, &op.from.working(&self.journal.id, number, Role::Moving), to, entry)
    }

    /// False if it takes a copy.
    fn rename_source(&mut self, number: usize, op: &Move, from: &Path, to: &Path) -> Result<bool> {
        let entry = self.journal.copies.get(&number).map_or(op.entry, |copied| copied.copy.entry);
        match self.rename_moved(number, op, from, to, &entry) {
            Ok(()) => Ok(true),
            Err(cause) if is_unrenamable(&op.entry, cause) => Ok(false),
            Err(cause) if is_gone(cause) && self.disk.find(from)?.is_some() => Err(Error::changed(&op.to.path)),
            Err(cause) => Err(move_failure(&op.from.path, &op.to.path, cause)),
        }
    }
}
