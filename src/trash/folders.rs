//! A command deletes a folder an entry at a time, and so it is kept. To a person it is still one folder.

use std::{
    collections::HashMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::{TrashItem, TrashListing};
use crate::sys::{Kind, below};

fn is_emptied(item: &TrashItem) -> bool {
    item.kind == Kind::Directory && item.entries <= 1 && item.depth == 0
}

/// The folders that were empty when they went, by call and path.
pub(crate) struct EmptiedFolders<'a> {
    items: &'a [TrashItem],
    positions: HashMap<(&'a str, &'a OsStr), usize>,
}

impl<'a> EmptiedFolders<'a> {
    pub(crate) fn among(items: &'a [TrashItem]) -> Self {
        let emptied = items.iter().enumerate().filter(|(_, item)| is_emptied(item));
        let positions = emptied.map(|(index, item)| ((&*item.call, item.path.as_os_str()), index)).collect();
        Self { items, positions }
    }

    /// Where the folders above an item are kept that went in the same call, the nearest first.
    pub(crate) fn above(&self, item: &TrashItem) -> Vec<PathBuf> {
        let around = item.data.ancestors().skip(1).take(item.depth);
        around.chain(self.positions_above(item).map(|index| &*self.items[index].data)).map(Into::into).collect()
    }

    fn positions_above(&self, item: &TrashItem) -> impl Iterator<Item = usize> {
        let folders = item.path.ancestors().skip(1 + item.depth);
        folders.map_while(|folder| self.positions.get(&(&*item.call, folder.as_os_str())).copied())
    }
}

/// What the call that deleted a folder had deleted from it before, each folder ahead of what it held.
pub(crate) fn parts_of<'a>(folder: &TrashItem, items: &'a [TrashItem]) -> Vec<(&'a Path, &'a TrashItem)> {
    if !is_emptied(folder) {
        return Vec::new();
    }
    let same_call = items.iter().filter(|item| item.call == folder.call && item.position() < folder.position());
    let mut parts: Vec<_> = same_call.filter_map(|item| Some((below(&item.path, &folder.path)?, item))).collect();
    parts.retain(|(inner, _)| !inner.as_os_str().is_empty());
    // Of several versions, the last is the one that was there.
    parts.sort_by_cached_key(|(inner, item)| (*inner, std::cmp::Reverse(item.position())));
    // What a folder held before a file took its name has no place to go.
    parts.dedup_by(|(inner, _), (outer, item)| {
        inner == outer || (item.kind != Kind::Directory && inner.starts_with(outer))
    });
    parts
}

impl TrashItem {
    /// With its parts counted in, if it is a folder that was emptied first.
    pub(crate) fn made_whole(&self, items: &[Self]) -> Self {
        parts_of(self, items).into_iter().fold(self.clone(), |whole, (_, part)| Self {
            entries: whole.entries + part.entries,
            bytes: whole.bytes.saturating_add(part.bytes),
            ..whole
        })
    }

    /// What lay directly in it, whether it was kept whole or in parts. Folders come first.
    pub(crate) fn children(&self, items: &[Self]) -> Vec<Self> {
        let parts = parts_of(self, items).into_iter().map(|(_, part)| part.clone()).collect();
        let mut children = TrashListing { items: parts, ..TrashListing::default() }.with_folders_whole().items;
        // A kept link is not followed, since it can lead out of the trash.
        let entries = (self.kind == Kind::Directory).then(|| std::fs::read_dir(&self.data).ok()).flatten();
        children.extend(entries.into_iter().flatten().filter_map(|entry| self.inner(entry.ok()?.file_name().as_ref())));
        children.sort_by_cached_key(|child| (child.kind != Kind::Directory, child.path.clone()));
        children
    }
}

impl TrashListing {
    /// Counts what a call deleted from a folder into that folder, where the call went on to delete the folder too.
    #[must_use]
    pub fn with_folders_whole(mut self) -> Self {
        let folders = EmptiedFolders::among(&self.items);
        let tops: Vec<Option<usize>> = self.items.iter().map(|item| folders.positions_above(item).last()).collect();
        for (index, top) in tops.iter().enumerate().filter_map(|(index, top)| Some((index, (*top)?))) {
            self.items[top].entries += self.items[index].entries;
            self.items[top].bytes = self.items[top].bytes.saturating_add(self.items[index].bytes);
        }
        let mut tops = tops.into_iter();
        self.items.retain(|_| tops.next().flatten().is_none());
        self
    }
}
