//! What a folder holds at one step of a batch: the disk, with the earlier steps' effects.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Entry, Folder, Origin, Tree,
    tree::{check_entry_count, holds_mount},
    within,
};
use crate::{
    error::{OrCannot, Result},
    monitor::Monitor,
    path::{NodeId, View},
};

#[derive(Default)]
pub(super) struct TreeScanner {
    /// Folders that the batch has not edited need reading only once.
    scanned: HashMap<NodeId, Arc<Tree>>,
    entry_count: u64,
    /// What earlier steps moved into the folder that was scanned last.
    pub(super) brought_in: Vec<Origin>,
}

impl TreeScanner {
    pub(super) fn tree(
        &mut self,
        view: &mut View,
        top: NodeId,
        path: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Arc<Tree>> {
        self.brought_in.clear();
        let tree = match self.as_on_disk(view, top, path, monitor)? {
            Some(tree) => tree,
            None => Arc::new(self.as_edited(view, top, path, monitor)?),
        };
        self.entry_count += tree.entry_count;
        check_entry_count(self.entry_count)?;
        Ok(tree)
    }

    fn as_on_disk(
        &mut self,
        view: &mut View,
        node: NodeId,
        path: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Option<Arc<Tree>>> {
        if view.is_edited(node) {
            return Ok(None);
        }
        if !self.scanned.contains_key(&node)
            && let Some(dir) = view.open(node).or_cannot("read", path)?
        {
            self.scanned.insert(node, Arc::new(Tree::scan_readable(&dir, path, monitor)?));
        }
        Ok(self.scanned.get(&node).cloned())
    }

    fn as_edited(&mut self, view: &mut View, top: NodeId, path: &Path, monitor: &dyn Monitor) -> Result<Tree> {
        let (mut folders, top_origin) = (Vec::new(), view.origin(top));
        let mut pending = vec![(top, PathBuf::new())];
        while let Some((node, inner)) = pending.pop() {
            let here = within(path, &inner);
            if let Some(tree) = self.as_on_disk(view, node, &here, monitor)? {
                let moved = |folder: &Folder| Folder { path: within(&inner, &folder.path), ..folder.clone() };
                folders.extend(tree.folders.iter().map(moved));
                continue;
            }
            let mut names = view.names(node, usize::MAX).or_cannot("read", &here)?;
            // Vacated names cost as much to pass over as entries do.
            self.entry_count += view.known_names(node).saturating_sub(names.len()) as u64;
            names.sort_unstable();
            let (mut entries, folder_origin) = (Vec::with_capacity(names.len()), view.origin(node));
            let has_arrived = |origin: &PathBuf| {
                origin.parent() != folder_origin.as_deref()
                    && top_origin.as_ref().is_none_or(|top| !origin.starts_with(top))
            };
            for name in names {
                let Some(child) = view.child(node, &name).or_cannot("read", &here)? else { continue };
                if view.is_mount(child).or_cannot("read", &here)? {
                    return Err(holds_mount(&here.join(name)));
                }
                let stat = view.stat(child).or_cannot("read", &here)?;
                if stat.is_dir() {
                    pending.push((child, inner.join(&name)));
                }
                let origin = view.origin(child).filter(has_arrived);
                self.brought_in.extend(origin.map(|path| Origin { path, entry: stat, is_inside: true }));
                entries.push(Entry { name, stat });
            }
            let stat = view.stat(node).or_cannot("read", &here)?;
            folders.push(Folder::new(inner, stat, entries, || view.check_writable(node)));
        }
        Ok(folders.into())
    }
}
