//! The file system as a batch would leave it so far: read on demand, and edited in memory only.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{names_of, spelling::Spellings};
use crate::sys::{self, Dir, Dirs, Errno, Recent, Stat};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(usize);

impl NodeId {
    pub(super) const TOP: Self = Self(0);
}

#[derive(Debug)]
struct Node {
    parent: NodeId,
    name: OsString,
    origin: Origin,
    /// `None` for a folder that was jumped over, until something needs it.
    stat: Option<Stat>,
    /// Names looked up or edited so far. `None` marks one that the batch vacated.
    children: BTreeMap<OsString, Option<NodeId>>,
    /// Whether the batch changed anything below.
    edited: bool,
    /// Whether it gained or lost an entry of its own.
    touched: bool,
    /// Whether a name was looked up in it.
    consulted: bool,
    writable: bool,
}

/// Where an entry is on disk, whatever the batch has done to it.
#[derive(Debug)]
enum Origin {
    /// In its parent, under its name.
    InPlace,
    Moved(NodeId, OsString),
    /// A folder that is yet to be made.
    New,
}

#[derive(Debug)]
pub(crate) struct View {
    nodes: Vec<Node>,
    open: Recent<NodeId>,
    /// `None` takes names as they are given.
    spellings: Option<Spellings>,
    /// A path could not be followed, for a reason that may be gone at the next try.
    pub(super) met_passing_fault: bool,
}

impl View {
    pub(crate) fn new() -> Self {
        Self { spellings: Some(Spellings::default()), ..Self::ignoring_spelling() }
    }

    pub(super) fn ignoring_spelling() -> Self {
        let mut view =
            Self { nodes: Vec::with_capacity(12), open: Recent::default(), spellings: None, met_passing_fault: false };
        view.push(NodeId::TOP, OsString::new(), Origin::InPlace, None);
        view
    }

    /// The folders that were opened, for an act that follows at once.
    pub(crate) fn into_dirs(mut self) -> Dirs {
        let open = std::mem::take(&mut self.open);
        let worked_in = open.into_iter().filter(|(folder, _)| self.nodes[folder.0].touched);
        worked_in.filter_map(|(folder, dir)| Some((self.origin(folder)?, dir))).collect()
    }

    pub(crate) fn parent(&self, node: NodeId) -> NodeId {
        self.nodes[node.0].parent
    }

    pub(crate) fn name(&self, node: NodeId) -> &OsStr {
        &self.nodes[node.0].name
    }

    /// The node, and then each folder above it but `/`.
    pub(crate) fn lineage(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&node| Some(self.parent(node))).take_while(|&node| node != NodeId::TOP)
    }

    /// Where the node is by now. `None` if it was deleted.
    pub(crate) fn path(&self, node: NodeId) -> Option<PathBuf> {
        let is_linked = |node| self.nodes[self.parent(node).0].children.get(self.name(node)) == Some(&Some(node));
        let names: Option<Vec<_>> = self.lineage(node).map(|node| is_linked(node).then(|| self.name(node))).collect();
        Some(std::iter::once("/".as_ref()).chain(names?.into_iter().rev()).collect())
    }

    pub(crate) fn touched_folders(&self) -> impl Iterator<Item = NodeId> {
        (0..self.nodes.len()).filter(|&index| self.nodes[index].touched).map(NodeId)
    }

    pub(super) fn consulted_folders(&self) -> impl Iterator<Item = NodeId> {
        (0..self.nodes.len()).filter(|&index| self.nodes[index].consulted).map(NodeId)
    }

    /// How many names a folder is known to have had, those that the batch vacated included.
    pub(crate) fn known_names(&self, folder: NodeId) -> usize {
        self.nodes[folder.0].children.len()
    }

    /// The node's path on disk. `None` for a new folder.
    pub(crate) fn origin(&self, node: NodeId) -> Option<PathBuf> {
        self.way_to(node, |_| false).map(|(_, path)| path)
    }

    pub(crate) fn is_on_disk(&self, node: NodeId) -> bool {
        self.on_disk(node).is_some()
    }

    /// The folder that holds the node on disk, and its name there.
    fn on_disk(&self, node: NodeId) -> Option<(NodeId, &OsStr)> {
        match &self.nodes[node.0].origin {
            Origin::InPlace => Some((self.parent(node), self.name(node))),
            Origin::Moved(folder, name) => Some((*folder, name)),
            Origin::New => None,
        }
    }

    /// The path on disk from the nearest folder that `is_start` accepts, or else from `/`.
    fn way_to(&self, mut node: NodeId, is_start: impl Fn(NodeId) -> bool) -> Option<(Option<NodeId>, PathBuf)> {
        let mut names = Vec::new();
        while !is_start(node) && node != NodeId::TOP {
            let (folder, name) = self.on_disk(node)?;
            names.push(name);
            node = folder;
        }
        let start = is_start(node).then_some(node);
        let mut path = PathBuf::with_capacity(1 + names.iter().map(|name| name.len() + 1).sum::<usize>());
        path.extend(start.is_none().then_some("/".as_ref()).into_iter().chain(names.into_iter().rev()));
        Some((start, path))
    }

    pub(crate) fn is_mount(&mut self, node: NodeId) -> sys::Result<bool> {
        let Some((folder, _)) = self.on_disk(node) else { return Ok(false) };
        Ok(self.stat(node)?.is_mounted_on(&self.stat(folder)?))
    }

    pub(crate) fn is_edited(&self, node: NodeId) -> bool {
        self.nodes[node.0].edited
    }

    pub(crate) fn known_stat(&self, node: NodeId) -> Option<&Stat> {
        self.nodes[node.0].stat.as_ref()
    }

    pub(crate) fn stat(&mut self, node: NodeId) -> sys::Result<Stat> {
        if let Some(stat) = self.nodes[node.0].stat {
            return Ok(stat);
        }
        let stat = self.open(node)?.ok_or(Errno::NOENT)?.own_stat()?;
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

    pub(super) fn read_link(&mut self, link: NodeId) -> sys::Result<PathBuf> {
        let (folder, name) = self.on_disk(link).map(|(folder, name)| (folder, name.to_owned())).ok_or(Errno::INVAL)?;
        self.open(folder)?.ok_or(Errno::INVAL)?.read_link(&name)
    }

    /// Jumps to a folder whose real path is known, with one system call in place of several a level.
    /// `None` if that path no longer leads there without links.
    pub(super) fn enter(&mut self, real: &Path) -> Option<NodeId> {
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
        if let Some(&known) = self.nodes[folder.0].children.get(name) {
            return Ok(known);
        }
        self.nodes[folder.0].consulted = true;
        let Some(dir) = self.open(folder)? else {
            return if name.len() > 255 { Err(Errno::NAMETOOLONG) } else { Ok(None) };
        };
        let Some(stat) = dir.stat(name)? else { return Ok(None) };
        let given = name;
        let name = match &mut self.spellings {
            Some(spellings) => spellings.on_disk(folder, &dir, given, &stat)?,
            None => given.to_owned(),
        };
        // FUSE may give each spelling of one file its own inode number.
        let stat = if name == given { stat } else { dir.stat(&name)?.ok_or(Errno::NOENT)? };
        if let Some(&known) = self.nodes[folder.0].children.get(&name) {
            return Ok(known);
        }
        Ok(Some(self.add(folder, name, Origin::InPlace, Some(stat))))
    }

    /// The first `limit` names that a folder holds.
    pub(crate) fn names(&mut self, folder: NodeId, limit: usize) -> sys::Result<Vec<OsString>> {
        let on_disk = self.open(folder)?.map(|dir| dir.names()).transpose()?;
        let known = &self.nodes[folder.0].children;
        let present = known.iter().filter(|(_, node)| node.is_some()).map(|(name, _)| Ok(name.clone()));
        let unseen = on_disk.into_iter().flatten().filter(|name| !matches!(name, Ok(name) if known.contains_key(name)));
        present.chain(unseen).take(limit).collect()
    }

    pub(crate) fn make_dir(&mut self, folder: NodeId, name: OsString) -> sys::Result<NodeId> {
        let stat = self.stat(folder)?.new_folder();
        self.mark_edited(folder);
        Ok(self.add(folder, name, Origin::New, Some(stat)))
    }

    pub(crate) fn remove(&mut self, node: NodeId) {
        let (folder, name) = (self.parent(node), self.name(node).to_owned());
        self.nodes[folder.0].children.insert(name, None);
        self.mark_edited(folder);
    }

    pub(crate) fn relocate(&mut self, node: NodeId, folder: NodeId, name: OsString) {
        self.remove(node);
        self.nodes[folder.0].children.insert(name.clone(), Some(node));
        let moved = &mut self.nodes[node.0];
        let (old_folder, old_name) =
            (std::mem::replace(&mut moved.parent, folder), std::mem::replace(&mut moved.name, name));
        if matches!(moved.origin, Origin::InPlace) {
            moved.origin = Origin::Moved(old_folder, old_name);
        }
        self.mark_edited(folder);
    }

    fn mark_edited(&mut self, mut folder: NodeId) {
        self.nodes[folder.0].touched = true;
        while !std::mem::replace(&mut self.nodes[folder.0].edited, true) {
            folder = self.parent(folder);
        }
    }

    fn add(&mut self, folder: NodeId, name: OsString, origin: Origin, stat: Option<Stat>) -> NodeId {
        let node = self.push(folder, name.clone(), origin, stat);
        self.nodes[folder.0].children.insert(name, Some(node));
        node
    }

    fn push(&mut self, parent: NodeId, name: OsString, origin: Origin, stat: Option<Stat>) -> NodeId {
        let children = BTreeMap::new();
        self.nodes.push(Node {
            parent,
            name,
            origin,
            stat,
            children,
            edited: false,
            touched: false,
            consulted: false,
            writable: false,
        });
        NodeId(self.nodes.len() - 1)
    }
}
