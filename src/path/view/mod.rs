//! The file system as a batch would leave it so far: a tree of names, edited in memory only.

mod disk;
mod new_names;

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use new_names::NewNames;

use super::spelling::Spellings;
use crate::{
    error::Result,
    sys::{self, Mounts, Recent, Stat, paths::TOP},
};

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
    new_names: NewNames,
    mounts: OnceLock<Result<Arc<Mounts>>>,
    /// A path could not be followed, for a reason that may be gone at the next try.
    pub(super) met_transient_error: bool,
    pub(super) record: Option<Vec<Lookup>>,
    /// Whether no name stands for the bytes that it spells out.
    pub(super) is_literal: bool,
}

/// A folder, a name that was looked up in it, and what was found.
type Lookup = (NodeId, OsString, sys::Result<Option<NodeId>>);

impl View {
    pub(crate) fn new() -> Self {
        Self { spellings: Some(Spellings::default()), ..Self::ignoring_spelling() }
    }

    /// A view for paths that fsgate recorded itself. They hold their very bytes, unlike those that a caller gives.
    pub(crate) fn literal() -> Self {
        Self { is_literal: true, ..Self::new() }
    }

    pub(super) fn ignoring_spelling() -> Self {
        let mut view = Self {
            nodes: Vec::with_capacity(12),
            open: Recent::default(),
            spellings: None,
            new_names: NewNames::default(),
            mounts: OnceLock::new(),
            met_transient_error: false,
            record: None,
            is_literal: false,
        };
        view.push(NodeId::TOP, OsString::new(), Origin::InPlace, None);
        view
    }

    /// Has the view note each lookup, so that they can be checked later.
    pub(crate) fn recording(self) -> Self {
        Self { record: Some(Vec::new()), ..self }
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
        Some(std::iter::once(TOP.as_ref()).chain(names?.into_iter().rev()).collect())
    }

    pub(crate) fn touched_folders(&self) -> impl Iterator<Item = NodeId> {
        (0..self.nodes.len()).filter(|&index| self.nodes[index].touched).map(NodeId)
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
        path.extend(start.is_none().then_some(TOP.as_ref()).into_iter().chain(names.into_iter().rev()));
        Some((start, path))
    }

    pub(crate) fn is_edited(&self, node: NodeId) -> bool {
        self.nodes[node.0].edited
    }

    pub(crate) fn known_stat(&self, node: NodeId) -> Option<&Stat> {
        self.nodes[node.0].stat.as_ref()
    }

    pub(crate) fn make_dir(&mut self, folder: NodeId, name: OsString) -> sys::Result<NodeId> {
        let stat = self.stat(folder)?.new_folder();
        self.mark_edited(folder);
        self.new_names.note(folder, &name);
        Ok(self.add(folder, name, Origin::New, Some(stat)))
    }

    pub(crate) fn remove(&mut self, node: NodeId) {
        let (folder, name) = (self.parent(node), self.name(node).to_owned());
        self.nodes[folder.0].children.insert(name, None);
        self.mark_edited(folder);
    }

    pub(crate) fn relocate(&mut self, node: NodeId, folder: NodeId, name: OsString) {
        self.remove(node);
        self.new_names.note(folder, &name);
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
        self.nodes.push(Node { parent, name, origin, stat, children, edited: false, touched: false, writable: false });
        NodeId(self.nodes.len() - 1)
    }
}
