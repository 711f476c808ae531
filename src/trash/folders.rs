//! A command deletes a folder an entry at a time, and so it is kept. To a person it is still one folder.

use std::{collections::HashMap, path::Path};

use super::{TrashItem, TrashListing};
use crate::sys::{Kind, below};

/// What the call that deleted a folder had deleted from it before, each folder ahead of what it held.
pub(crate) fn parts_of<'a>(folder: &TrashItem, items: &'a [TrashItem]) -> Vec<(&'a Path, &'a TrashItem)> {
    if folder.kind != Kind::Directory || folder.entries > 1 || folder.depth > 0 {
        return Vec::new();
    }
    let same_call = items.iter().filter(|item| item.call == folder.call && item.position() < folder.position());
    let mut parts: Vec<_> = same_call.filter_map(|item| Some((below(&item.path, &folder.path)?, item))).collect();
    parts.retain(|(inner, _)| !inner.as_os_str().is_empty());
    // Of several versions, the last is the one that was there.
    parts.sort_by_cached_key(|(inner, item)| (*inner, std::cmp::Reverse(item.position())));
    parts.dedup_by_key(|(inner, _)| *inner);
    parts
}

impl TrashListing {
    /// Counts what a call deleted from a folder into that folder, where the call went on to delete the folder too.
    #[must_use]
    pub fn with_folders_whole(mut self) -> Self {
        let is_emptied = |item: &TrashItem| item.kind == Kind::Directory && item.entries == 1 && item.depth == 0;
        let emptied = self.items.iter().enumerate().filter(|(_, item)| is_emptied(item));
        let folders: HashMap<_, _> =
            emptied.map(|(index, item)| ((&*item.call, item.path.as_os_str()), index)).collect();
        let top_of = |item: &TrashItem| {
            let above =
                item.path.ancestors().skip(1).map_while(|folder| folders.get(&(&*item.call, folder.as_os_str())));
            above.last().copied()
        };
        let tops: Vec<Option<usize>> = self.items.iter().map(top_of).collect();
        for (index, top) in tops.iter().enumerate().filter_map(|(index, top)| Some((index, (*top)?))) {
            self.items[top].entries += self.items[index].entries;
            self.items[top].bytes = self.items[top].bytes.saturating_add(self.items[index].bytes);
        }
        let mut tops = tops.into_iter();
        self.items.retain(|_| tops.next().flatten().is_none());
        self
    }
}
