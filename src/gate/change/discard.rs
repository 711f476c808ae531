//! Destroys what was set aside. Only entries that are as they were judged go, and folders only by `rmdir`.

use std::{collections::HashSet, path::Path};

use super::{
    Disk, Run,
    disk::is_gone,
    identity::is_discardable,
    meter::{ENTRY, Meter},
    op::{Item, Op, Role, Site},
};
use crate::{
    error::{OrCannot, Result},
    plan::{Entry, Folder, Tree, within},
    sys::{self, Dir, Stat, in_parallel, os},
    text::shown,
};

impl Run<'_> {
    /// The work after the commit. A live run that meets an error leaves it to recovery, which gives up
    /// and makes the rest visible.
    pub(super) fn discard_displaced(&mut self, ops: &[Op]) -> Result<()> {
        let mut outcome = Ok(());
        for (number, op) in ops.iter().enumerate() {
            let (gone, old) = match op {
                Op::MakeDir { .. } => (None, None),
                Op::Delete { site, item, .. } => (Some((site, item.clone())), None),
                Op::Move(op) => (
                    self.journal.copies.get(&number).map(|copied| (&op.from, copied.source.clone())),
                    op.replaced().map(|item| (&op.to, item)),
                ),
            };
            for (role, displaced) in [(Role::Gone, gone), (Role::Old, old)] {
                if let Some((site, item)) = displaced {
                    outcome = outcome.and(self.discard_or_show(ops, number, site, role, &item));
                }
            }
        }
        outcome
    }

    fn discard_or_show(&mut self, ops: &[Op], number: usize, site: &Site, role: Role, item: &Item) -> Result<()> {
        let working = site.working(&self.journal.id, number, role);
        let reason = match self.discard(&working, item, self.is_recovery || self.journal.has_renumbered()) {
            Ok(true) => return Ok(()),
            Ok(false) if is_deleted_for_good(ops, number) && self.return_additions(&working, site, item) => {
                return Ok(());
            }
            Ok(false) => "it changed after the call was judged".into(),
            Err(error) if self.is_recovery => error.message,
            Err(error) => return Err(error.and(format_args!("it is what remains of {}", shown(&site.path)))),
        };
        if let Some(stat) = self.disk.find(&working)? {
            let visible = self.make_visible(number, site, &working, &stat)?;
            self.notes.push(format!("what remains of {} is kept as {} ({reason})", shown(&site.path), shown(visible)));
        }
        Ok(())
    }

    /// What a program added to a folder after it was judged was never to be deleted, and goes back to its path, as if
    /// it had been written just after the delete. False if anything stays under the `working` name.
    fn return_additions(&mut self, working: &Path, site: &Site, item: &Item) -> bool {
        let Ok(remains) = self.disk.open(working).and_then(|top| Tree::scan(&top, working, &())) else { return false };
        let judged = item.tree.iter().flat_map(|tree| tree.entries()).filter(|(_, entry)| !entry.stat.is_dir());
        let judged: HashSet<_> = judged.map(|(_, entry)| (entry.stat.inode, entry.stat.born)).collect();
        if remains.entries().any(|(_, entry)| judged.contains(&(entry.stat.inode, entry.stat.born))) {
            return false;
        }
        let is_made_again = self.disk.open(&site.path).is_ok();
        let is_returned = self.disk.merge(working, &site.path).is_ok();
        if is_returned && !is_made_again {
            self.notes.push(format!("{} stays, with only what was added after the call was judged", shown(&site.path)));
        }
        is_returned
    }

    /// False if something is left because it is not what was judged.
    pub(super) fn discard(&mut self, path: &Path, item: &Item, renumbered: bool) -> Result<bool> {
        let Some(stat) = self.disk.find(path)? else { return Ok(true) };
        if !(stat.has_content_of(&item.entry) || item.is_live(&stat, &item.entry)) {
            return Ok(false);
        }
        if let Some(tree) = &item.tree {
            let is_judged =
                |found: &Stat, judged: &Stat| is_discardable(found, judged, renumbered) || item.is_live(found, judged);
            empty(&*self.disk.open(path)?, path, tree, Some(&self.meter), is_judged)?;
        }
        self.meter.count(ENTRY);
        match self.disk.remove(path, &stat) {
            Err(os::NOT_EMPTY | os::EXISTS) => Ok(false),
            removed => removed.map(|()| true).or_cannot("remove", path),
        }
    }
}

/// Whether the op is a delete whose path no later op gives another meaning.
fn is_deleted_for_good(ops: &[Op], number: usize) -> bool {
    let Op::Delete { site, .. } = &ops[number] else { return false };
    !ops[number + 1..].iter().flat_map(Op::sites).any(|later| site.path.starts_with(&later.path))
}

impl Disk {
    /// Removes an entry with all it holds. Only for what fsgate itself made or kept.
    pub(super) fn remove_own(&mut self, path: &Path) -> Result<()> {
        let Some(stat) = self.find(path)? else { return Ok(()) };
        if stat.is_dir() {
            let top = self.open(path)?;
            empty(&top, path, &Tree::scan(&top, path, &())?, None, |_, _| true)?;
        }
        self.remove(path, &stat).or_cannot("remove", path)
    }
}

/// Removes the entries of `tree` from `top`: the folders of one level side by side, the deepest level first.
fn empty(
    top: &Dir,
    path: &Path,
    tree: &Tree,
    meter: Option<&Meter<'_>>,
    is_judged: impl Fn(&Stat, &Stat) -> bool + Sync,
) -> Result<()> {
    let mut folders: Vec<(usize, &Folder)> =
        tree.folders.iter().map(|folder| (folder.path.iter().count(), folder)).collect();
    folders.sort_by_key(|(depth, _)| std::cmp::Reverse(*depth));
    for level in folders.chunk_by(|(one, _), (other, _)| one == other) {
        in_parallel(level, |(_, folder)| {
            let dir = match top.below(&folder.path) {
                Err(cause) if is_gone(cause) => return Ok(()),
                opened => opened.or_cannot("open", &within(path, &folder.path))?,
            };
            // In the order of the inode table, which is far quicker on disk.
            let mut entries: Vec<&Entry> = folder.entries.iter().collect();
            entries.sort_unstable_by_key(|entry| entry.stat.inode);
            entries.into_iter().try_for_each(|entry| {
                meter.inspect(|meter| meter.count(ENTRY));
                remove_if(&dir, entry, &is_judged).map_err(|cause| {
                    crate::error::Error::fs("remove", &path.join(&folder.path).join(&entry.name), cause)
                })
            })
        })?;
    }
    Ok(())
}

fn remove_if(dir: &Dir, entry: &Entry, is_judged: impl Fn(&Stat, &Stat) -> bool) -> sys::Result<()> {
    match dir
        .stat(&entry.name)?
        .filter(|found| is_judged(found, &entry.stat))
        .map(|found| dir.remove(&entry.name, &found))
    {
        None | Some(Err(os::NOT_FOUND | os::NOT_EMPTY | os::EXISTS)) => Ok(()),
        Some(removed) => removed,
    }
}
