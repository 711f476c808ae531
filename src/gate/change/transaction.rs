//! A journaled change, and the ways to move entries that its forward run, rollback and cleanup share.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    Disk, ProgressCounter, WorkingName,
    checkpoints::checkpoints,
    copy,
    disk::{is_blocked, is_unrenamable},
    journal::{Journal, Location, Move, Op, Phase},
};
use crate::{
    error::{Code, Error, OrCannot, Result},
    plan::Tree,
    sys::{self, Snapshot, Stat, os},
    text::shown,
};

pub(super) struct Transaction {
    pub(super) journal: Journal,
    pub(super) disk: Disk,
    /// The op that is being worked on. Working names carry its number.
    pub(super) number: usize,
    /// The ops before which all earlier ones are flushed.
    pub(super) checkpoints: BTreeSet<usize>,
    /// What could not be put back or removed, for the user.
    pub(super) notes: Vec<String>,
}

impl Transaction {
    pub(super) fn new(journal: Journal, disk: Disk, ops: &[Op]) -> Self {
        Self { journal, disk, number: 0, checkpoints: checkpoints(ops), notes: Vec::new() }
    }

    /// Flushes the folders that have changed.
    pub(super) fn flush(&mut self) -> Result<()> {
        if self.journal.is_durable { self.disk.flush() } else { Ok(()) }
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.flush()?;
        self.journal.mark(Phase::Committed, 0)?;
        self.journal.flush()
    }

    /// The journal may go only when what it describes is safely on disk.
    pub(super) fn close(&mut self) -> Result<()> {
        self.flush()?;
        self.journal.remove()
    }

    pub(super) fn note_additions(&mut self, folder: &Path) {
        self.notes.push(format!("{} stays, with only what was added after the call was judged", shown(folder)));
    }

    /// One of this op's working names for a location.
    pub(super) fn working(&self, at: &Location, name: WorkingName) -> PathBuf {
        name.path(at, &self.journal.id, self.number)
    }

    pub(super) fn find_working(&mut self, at: &Location, name: WorkingName) -> Result<Option<Stat>> {
        self.disk.find(&self.working(at, name))
    }

    /// Renames what the op moves, or else its copy, on the way there or back.
    pub(super) fn rename_moved(&mut self, op: &Move, from: &Path, to: &Path, entry: &Snapshot) -> sys::Result<()> {
        if self.journal.copies.contains_key(&self.number) {
            return self.disk.rename_copy(from, to, entry);
        }
        self.disk.rename_via(from, &self.working(&op.from, WorkingName::Moving), to, entry)
    }

    /// [`Transaction::put_back`] for one of the location's working names.
    pub(super) fn put_back_working(&mut self, at: &Location, name: WorkingName) -> Result<bool> {
        let working = self.working(at, name);
        if !(name == WorkingName::Gone && self.journal.taken_apart.contains(&self.number)) {
            return self.put_back(&working, at);
        }
        self.merge_back(&working, at)
    }

    /// [`Transaction::put_back`] for a folder that was moved entry by entry, and may be in both places.
    pub(super) fn merge_back(&mut self, hidden: &Path, at: &Location) -> Result<bool> {
        let is_there = self.disk.find(hidden)?.is_some();
        match self.disk.merge(hidden, &at.path) {
            Err(error) if error.code == Code::Conflict => self.reveal(hidden, at)?,
            merged => merged?,
        }
        Ok(is_there)
    }

    /// Gives what is at `hidden` the location's name, or else a visible one. False if nothing is there.
    pub(super) fn put_back(&mut self, hidden: &Path, at: &Location) -> Result<bool> {
        let Some(stat) = self.disk.find(hidden)? else { return Ok(false) };
        if self.disk.are_twin_links(hidden, &at.path)? {
            return self.disk.remove(hidden, &stat).map(|()| true).or_cannot("remove", hidden);
        }
        match self.disk.rename(hidden, &at.path, &stat) {
            Ok(()) => {}
            Err(cause) if is_blocked(cause) || cause == os::OTHER_FILE_SYSTEM => self.reveal(hidden, at)?,
            Err(cause) => return Err(Error::fs(&format!("move {} back to", shown(hidden)), &at.path, cause)),
        }
        Ok(true)
    }

    /// Gives what is at `hidden`, if anything, a visible name, and tells the user.
    pub(super) fn reveal(&mut self, hidden: &Path, at: &Location) -> Result<()> {
        let Some(stat) = self.disk.find(hidden)? else { return Ok(()) };
        let visible = self.rename_to_visible(hidden, at, &stat)?;
        self.notes.push(format!("what belongs at {} is kept as {}", shown(&at.path), shown(visible)));
        Ok(())
    }

    pub(super) fn rename_to_visible(&mut self, hidden: &Path, at: &Location, stat: &Stat) -> Result<PathBuf> {
        let name = at.path.file_name().unwrap_or_default().as_encoded_bytes();
        let name = String::from_utf8_lossy(&name[..name.len().min(64)]);
        let (staged, mut attempt) = (self.working(at, WorkingName::New), self.number);
        loop {
            let visible = at.staging_dir().join(format!("recovered-{}-{attempt}-{name}", self.journal.id));
            match self.disk.rename(hidden, &visible, stat) {
                Err(os::EXISTS) => attempt += 1,
                Err(cause) if is_unrenamable(stat, cause) && hidden.parent() != staged.parent() => {
                    // An earlier try may have been killed.
                    self.disk.remove_own(&staged)?;
                    let tree = stat.is_dir().then(|| Tree::scan(&*self.disk.open(hidden)?, hidden, &())).transpose()?;
                    let paths = copy::Paths::open(&mut self.disk, hidden, &staged, &staged)?;
                    copy::entry(&paths, stat, tree.as_ref(), &ProgressCounter::unwatched())?;
                    let visible = self.rename_to_visible(&staged, at, stat)?;
                    self.disk.flush()?;
                    return self.disk.remove_own(hidden).map(|()| visible);
                }
                renamed => return renamed.map(|()| visible).or_cannot("rename", hidden),
            }
        }
    }
}
