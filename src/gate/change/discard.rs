//! Destroys what was set aside. Only entries that are as they were judged go, and folders only by `rmdir`.

use std::{collections::HashSet, path::Path};

use super::{
    Disk, ProgressCounter, Transaction, WorkingName,
    disk::is_gone,
    identity::is_discardable,
    journal::{ListedEntry, Listing, Location, Op, Subtree},
    progress::ENTRY,
};
use crate::{
    error::{Error, OrCannot, Result},
    plan::{Tree, within},
    sys::{self, Dir, Snapshot, in_parallel, os},
    text::shown,
};

/// The work after the commit.
pub(super) struct Cleanup<'a> {
    pub(super) tx: &'a mut Transaction,
    pub(super) ops: &'a [Op],
    pub(super) progress: &'a ProgressCounter<'a>,
}

impl Cleanup<'_> {
    /// A live run that meets an error leaves it to recovery, which gives up and makes the rest visible.
    pub(super) fn run(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        for (number, op) in self.ops.iter().enumerate() {
            self.tx.number = number;
            match op {
                Op::MakeDir { .. } => {}
                Op::Delete { at, item } => outcome = outcome.and(self.discard(at, WorkingName::Gone, item)),
                Op::Move(op) => {
                    if let Some(source) = self.tx.journal.copies.get(&number).map(|copied| copied.source.clone()) {
                        outcome = outcome.and(self.discard(&op.from, WorkingName::Gone, &source));
                    }
                    if let Some(entry) = op.replaces {
                        let live = op.replaces_live.then_some(entry.inode).into_iter().collect();
                        outcome =
                            outcome.and(self.discard(&op.to, WorkingName::Old, &Subtree { entry, tree: None, live }));
                    }
                }
            }
        }
        outcome
    }

    /// What cannot be removed gets a visible name.
    fn discard(&mut self, at: &Location, name: WorkingName, item: &Subtree) -> Result<()> {
        let (working, is_adopted) = (self.tx.working(at, name), self.tx.journal.is_adopted);
        let renumbered = is_adopted || self.tx.journal.has_renumbered();
        let reason = match self.tx.disk.discard(&working, item, renumbered, self.progress) {
            Ok(true) => return Ok(()),
            Ok(false) if self.is_deleted_for_good() && self.return_additions(&working, &at.path, item) => return Ok(()),
            Ok(false) => "it changed after the call was judged".into(),
            Err(error) if is_adopted => error.message,
            Err(error) => return Err(error.and(format_args!("it is what remains of {}", shown(&at.path)))),
        };
        if let Some(stat) = self.tx.disk.find(&working)? {
            let visible = self.tx.rename_to_visible(&working, at, &stat)?;
            self.tx.notes.push(format!("what remains of {} is kept as {} ({reason})", shown(&at.path), shown(visible)));
        }
        Ok(())
    }

    /// Whether the op is a delete whose path no later op gives another meaning.
    fn is_deleted_for_good(&self) -> bool {
        let [Op::Delete { at, .. }, later @ ..] = &self.ops[self.tx.number..] else { return false };
        !later.iter().flat_map(Op::locations).any(|later| at.path.starts_with(&later.path))
    }

    /// What a program added to a folder after it was judged was never to be deleted, and goes back to its path, as if
    /// it had been written just after the delete. False if anything stays under the `working` name.
    fn return_additions(&mut self, working: &Path, path: &Path, item: &Subtree) -> bool {
        let disk = &mut self.tx.disk;
        let Ok(remains) = disk.open(working).and_then(|top| Tree::scan(&top, working, &())) else { return false };
        let judged = item.inner().filter(|(_, entry)| !entry.stat.is_dir());
        let judged: HashSet<_> = judged.map(|(_, entry)| (entry.stat.inode, entry.stat.born)).collect();
        if remains.entries().any(|(_, entry)| judged.contains(&(entry.stat.inode, entry.stat.born))) {
            return false;
        }
        let is_made_again = disk.open(path).is_ok();
        let is_returned = disk.merge(working, path).is_ok();
        if is_returned && !is_made_again {
            self.tx.note_additions(path);
        }
        is_returned
    }
}

impl Disk {
    /// False if something is left because it is not what was judged.
    pub(super) fn discard(
        &mut self,
        path: &Path,
        item: &Subtree,
        renumbered: bool,
        progress: &ProgressCounter<'_>,
    ) -> Result<bool> {
        let Some(stat) = self.find(path)? else { return Ok(true) };
        let is_live =
            |found: &Snapshot, judged: &Snapshot| item.live.contains(&judged.inode) && found.is_same_file(judged);
        if !(stat.has_content_of(&item.entry) || is_live(&stat, &item.entry)) {
            return Ok(false);
        }
        if let Some(tree) = &item.tree {
            let is_judged = |found: &Snapshot, judged: &Snapshot| {
                is_discardable(found, judged, renumbered) || is_live(found, judged)
            };
            empty(&*self.open(path)?, path, tree, progress, is_judged)?;
        }
        progress.count(ENTRY);
        match self.remove(path, &stat) {
            Err(os::NOT_EMPTY | os::EXISTS) => Ok(false),
            removed => removed.map(|()| true).or_cannot("remove", path),
        }
    }

    /// Removes an entry with all it holds. Only for what fsgate itself made or kept.
    pub(super) fn remove_own(&mut self, path: &Path) -> Result<()> {
        let Some(stat) = self.find(path)? else { return Ok(()) };
        if stat.is_dir() {
            let top = self.open(path)?;
            empty(&top, path, &(&Tree::scan(&top, path, &())?).into(), &ProgressCounter::unwatched(), |_, _| true)?;
        }
        self.remove(path, &stat).or_cannot("remove", path)
    }
}

/// Removes the entries of `tree` from `top`: the folders of one level side by side, the deepest level first.
fn empty(
    top: &Dir,
    path: &Path,
    tree: &Listing,
    progress: &ProgressCounter<'_>,
    is_judged: impl Fn(&Snapshot, &Snapshot) -> bool + Sync,
) -> Result<()> {
    let mut folders: Vec<_> = tree.folders.iter().map(|folder| (folder.path.iter().count(), folder)).collect();
    folders.sort_by_key(|(depth, _)| std::cmp::Reverse(*depth));
    for level in folders.chunk_by(|(one, _), (other, _)| one == other) {
        in_parallel(level, |(_, folder)| {
            let dir = match top.below(&folder.path) {
                Err(cause) if is_gone(cause) => return Ok(()),
                opened => opened.or_cannot("open", &within(path, &folder.path))?,
            };
            // In the order of the inode table, which is far quicker on disk.
            let mut entries: Vec<_> = folder.entries.iter().collect();
            entries.sort_unstable_by_key(|entry| entry.stat.inode);
            entries.into_iter().try_for_each(|entry| {
                progress.count(ENTRY);
                remove_if(&dir, entry, &is_judged)
                    .map_err(|cause| Error::fs("remove", &path.join(&folder.path).join(&entry.name), cause))
            })
        })?;
    }
    Ok(())
}

fn remove_if(dir: &Dir, entry: &ListedEntry, is_judged: impl Fn(&Snapshot, &Snapshot) -> bool) -> sys::Result<()> {
    match dir
        .stat(&entry.name)?
        .filter(|found| is_judged(found, &entry.stat))
        .map(|found| dir.remove(&entry.name, &found))
    {
        None | Some(Err(os::NOT_FOUND | os::NOT_EMPTY | os::EXISTS)) => Ok(()),
        Some(removed) => removed,
    }
}
