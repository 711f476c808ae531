//! Tells cheaply whether the paths that a view followed still lead where they did.

use std::{collections::BTreeMap, ffi::OsString, path::Path};

use super::{NodeId, View};
use crate::sys::{self, Identity, Kind, Stat};

/// The names that were looked up in each folder, and what they led to.
#[derive(Debug, Default)]
pub(super) struct Lookups {
    /// By their paths, which are quicker to compare as bytes.
    folders: BTreeMap<OsString, Folder>,
    /// Something was changing or failing while it was looked up, so a check would prove nothing.
    is_unreliable: bool,
}

#[derive(Debug)]
struct Folder {
    identity: Identity,
    /// While the folder is still like this, so are its entries. It is `None` if the folder had only just changed.
    stat: Option<Stat>,
    entries: BTreeMap<OsString, sys::Result<Option<Entry>>>,
}

/// As much of an entry as decides where a path through it leads. A folder has its name as it is spelled on disk.
#[derive(Clone, Debug, PartialEq)]
enum Entry {
    Folder(OsString, Identity),
    Other(Stat),
}

impl Lookups {
    /// Takes the lookups of a view that was [recording](View::recording).
    pub(super) fn add(&mut self, mut view: View) {
        self.is_unreliable |= view.met_transient_error;
        for (node, name, found) in view.record.take().unwrap_or_default() {
            let (Some(path), Ok(stat)) = (view.origin(node), view.stat(node)) else {
                self.is_unreliable = true;
                return;
            };
            let new = Folder { identity: stat.identity(), stat: settled(stat), entries: BTreeMap::new() };
            let folder = self.folders.entry(path.into()).or_insert(new);
            folder.stat.take_if(|earlier| *earlier != stat);
            let entry = Entry::of(&view, found);
            let is_new_link =
                matches!(entry, Ok(Some(Entry::Other(stat))) if stat.kind == Kind::Symlink && !stat.is_settled());
            let differs = folder.entries.insert(name, entry.clone()).is_some_and(|earlier| earlier != entry);
            self.is_unreliable |= is_new_link || differs || folder.identity != stat.identity();
        }
    }

    /// This costs one `stat` a folder. Only in a folder that has changed are the names looked up again.
    pub(super) fn still_hold(&mut self) -> bool {
        let holds = |(path, folder): (&OsString, &mut Folder)| {
            let path = Path::new(path);
            let Ok(now) = Stat::of_path(path) else { return false };
            if folder.stat == Some(now) {
                return true;
            }
            let (stat, mut view) = (settled(now), View::new());
            let Some(node) = view.enter(path).filter(|_| now.identity() == folder.identity) else { return false };
            let is_same = folder.entries.iter().all(|(name, entry)| {
                let found = view.child(node, name);
                Entry::of(&view, found) == *entry
            });
            folder.stat = stat.filter(|_| is_same);
            is_same
        };
        !self.is_unreliable && self.folders.iter_mut().all(holds)
    }
}

impl Entry {
    fn of(view: &View, found: sys::Result<Option<NodeId>>) -> sys::Result<Option<Self>> {
        Ok(found?.and_then(|node| {
            let stat = *view.known_stat(node)?;
            Some(if stat.is_dir() { Self::Folder(view.name(node).into(), stat.identity()) } else { Self::Other(stat) })
        }))
    }
}

fn settled(stat: Stat) -> Option<Stat> {
    stat.is_settled().then_some(stat)
}
