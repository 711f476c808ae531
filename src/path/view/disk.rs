//! Fills the view in from the disk, as far as it is asked about.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{NodeId, Origin, View};
use crate::{
    error::{OrCannot, Result},
    sys::{self, Dir, Dirs, MountWatcher, Mounts, Stat, os, paths::names_of},
};

impl View {
    /// The folders that were opened, for an act that follows at once.
    pub(crate) fn into_dirs(mut self) -> Dirs {
        std::mem::take(&mut self.open).rekeyed(|folder| self.nodes[folder.0].touched.then(|| self.origin(folder))?)
    }

    pub(crate) fn is_mount(&mut self, node: NodeId) -> sys::Result<bool> {
        let Some((folder, _)) = self.on_disk(node) else { return Ok(false) };
        Ok(self.stat(node)?.is_mounted_on(&self.stat(folder)?))
    }

    pub(crate) fn stat(&mut self, node: NodeId) -> sys::Result<Stat> {
        if let Some(stat) = self.nodes[node.0].stat {
            return Ok(stat);
        }
        let stat = self.open(node)?.ok_or(os::NOT_FOUND)?.own_stat()?;
        Ok(*self.nodes[node.0].stat.insert(stat))
    }

    /// The folder on disk behind a node, if it has one.
    pub(crate) fn open(&mut self, node: NodeId) -> sys::Result<Option<Arc<Dir>>> {
        if let Some(dir) = self.open.get(&node) {
            return Ok(Some(dir));
        }
        let Some((start, path)) = self.way_to(node, |folder| self.open.contains(&folder)) else { return Ok(None) };
        let dir =
            start.and_then(|start| self.open.get(&start)).map_or_else(|| Dir::open(&path), |dir| dir.below(&path))?;
        Ok(Some(self.open.insert(node, dir)))
    }

    pub(crate) fn check_writable(&mut self, folder: NodeId) -> sys::Result<()> {
        if !self.nodes[folder.0].writable {
            self.open(folder)?.map_or(Ok(()), |dir| dir.check_writable())?;
            self.nodes[folder.0].writable = true;
        }
        Ok(())
    }

    pub(in crate::path) fn read_link(&mut self, link: NodeId) -> sys::Result<PathBuf> {
        let (folder, name) = self.on_disk(link).map(|(folder, name)| (folder, name.to_owned())).ok_or(os::INVALID)?;
        self.open(folder)?.ok_or(os::INVALID)?.read_link(&name)
    }

    /// Jumps to a folder whose real path is known, with one system call in place of several a level.
    /// `None` if that path no longer leads there without links.
    pub(in crate::path) fn enter(&mut self, real: &Path) -> Option<NodeId> {
        self.reached(real).or_else(|| {
            let folder = self.add_way(real, Dir::open(real).ok()?)?;
            // The bounds know a bind mount of a protected tree by its identity.
            self.stat(folder).ok().map(|_| folder)
        })
    }

    fn reached(&self, real: &Path) -> Option<NodeId> {
        names_of(real).try_fold(NodeId::TOP, |folder, name| *self.nodes[folder.0].children.get(name)?)
    }

    fn add_way(&mut self, real: &Path, dir: Dir) -> Option<NodeId> {
        let folder =
            names_of(real).try_fold(NodeId::TOP, |folder, name| match self.nodes[folder.0].children.get(name) {
                Some(&known) => known,
                None => Some(self.add(folder, name.to_owned(), Origin::InPlace, None)),
            })?;
        self.open.insert(folder, dir);
        Some(folder)
    }

    /// Finds an entry by any spelling that the file system accepts for it.
    pub(crate) fn child(&mut self, folder: NodeId, name: &OsStr) -> sys::Result<Option<NodeId>> {
        let found = self.look_up(folder, name);
        if let Some(record) = &mut self.record {
            record.push((folder, name.to_owned(), found));
        }
        Ok(found?.or_else(|| self.new_child_in_other_case(folder, name)))
    }

    fn look_up(&mut self, folder: NodeId, name: &OsStr) -> sys::Result<Option<NodeId>> {
        if let Some(&known) = self.nodes[folder.0].children.get(name) {
            return Ok(known);
        }
        let Some(dir) = self.open(folder)? else {
            return if name.len() > 255 { Err(os::NAME_TOO_LONG) } else { Ok(None) };
        };
        let Some(stat) = dir.stat(name)? else { return Ok(None) };
        let given = name;
        let name = match &mut self.spellings {
            Some(spellings) => spellings.on_disk(folder, &dir, given, &stat)?,
            None => given.to_owned(),
        };
        // FUSE may give each spelling of one file its own inode number.
        let stat = if name == given { stat } else { dir.stat(&name)?.ok_or(os::NOT_FOUND)? };
        if let Some(&known) = self.nodes[folder.0].children.get(&name) {
            return Ok(known);
        }
        Ok(Some(self.add(folder, name, Origin::InPlace, Some(stat))))
    }

    /// The first `limit` names that a folder holds.
    pub(crate) fn names(&mut self, folder: NodeId, limit: usize) -> sys::Result<Vec<OsString>> {
        Ok(self.listing(folder, limit)?.into_iter().map(|(name, _)| name).collect())
    }

    /// The same names, each with whether it may be a folder's.
    pub(crate) fn listing(&mut self, folder: NodeId, limit: usize) -> sys::Result<Vec<(OsString, bool)>> {
        let on_disk = self.open(folder)?.map(|dir| dir.listing()).transpose()?;
        let known = &self.nodes[folder.0].children;
        let may_be_folder = |node| self.known_stat(node).is_none_or(|stat| stat.is_dir());
        let present = known.iter().filter_map(|(name, node)| Some(Ok((name.clone(), may_be_folder((*node)?)))));
        let is_known =
            |entry: &sys::Result<(OsString, bool)>| matches!(entry, Ok((name, _)) if known.contains_key(name));
        let unseen = on_disk.into_iter().flatten().filter(|entry| !is_known(entry));
        present.chain(unseen).take(limit).collect()
    }

    /// The mounts as they were when this view first needed them.
    pub(in crate::path) fn mounts(&self, watcher: &MountWatcher) -> Result<&Mounts> {
        self.mounts
            .get_or_init(|| watcher.current().or_cannot("read", "the table of mounts".as_ref()))
            .as_deref()
            .map_err(Clone::clone)
    }
}
