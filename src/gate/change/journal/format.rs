//! The journal's lines, as they are stored. A change here is a change to a released format.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{path::is_working_name, plan::Tree, sys::Snapshot, text::lossless};

pub const VERSION: u32 = 1;

/// The first line, which is rewritten as the work goes on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Status {
    pub version: u32,
    pub phase: Phase,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// `count` ops are done.
    Forward,
    /// `count` ops are still to be undone.
    Back,
    Committed,
}

/// The second line: all that is to be done.
#[derive(Default, Serialize, Deserialize)]
pub struct Intent {
    #[serde(rename = "footholds")]
    pub required_folders: Vec<RequiredFolder>,
    /// Whether renaming an entry may itself change its inode number.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub renumbers: bool,
    pub ops: Vec<Op>,
}

/// A later line: something that the intent could not foresee. Each number is that of an op.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Copied(usize, Box<Copied>),
    /// A folder could not be renamed, so it is set aside entry by entry.
    TakenApart(usize),
    /// The ops before this one are done and flushed.
    Reached(usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Copied {
    pub source: Subtree,
    pub copy: Subtree,
}

/// A folder that must be there for recovery to make sense of what it finds.
#[derive(Debug, Serialize, Deserialize)]
pub struct RequiredFolder {
    #[serde(with = "lossless")]
    pub path: PathBuf,
    /// Its inode if it is a mount point, since unmounting leaves another folder of that name.
    pub mounted: Option<u64>,
    /// A mount point's birth time, since the top folders of many drives share one inode number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub born: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    MakeDir {
        #[serde(rename = "site")]
        at: Location,
    },
    Move(Move),
    /// Sets the entry aside, to be removed after the commit.
    Delete {
        #[serde(rename = "site")]
        at: Location,
        item: Subtree,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Move {
    pub from: Location,
    pub to: Location,
    pub entry: Snapshot,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Snapshot>,
    /// Whether `replaces` may be written to meanwhile, because it is kept or was judged as being written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces_live: bool,
    /// Whether the entry leaves the user's files for the kept data.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_keeping: bool,
}

/// A path, and the folder for its working names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    #[serde(with = "lossless")]
    pub path: PathBuf,
    /// How many levels up [`Location::staging_dir`] is.
    #[serde(rename = "shelter")]
    pub staging_level: usize,
}

/// An entry, with all that it holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subtree {
    pub entry: Snapshot,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<Arc<Listing>>,
    /// The inode numbers of the files that may be lost whatever is written to them meanwhile.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub live: BTreeSet<u64>,
}

/// The stored form of a [`Tree`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    pub folders: Vec<ListedFolder>,
    pub entry_count: u64,
    pub bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListedFolder {
    #[serde(with = "lossless")]
    pub path: PathBuf,
    stat: Snapshot,
    pub entries: Vec<ListedEntry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListedEntry {
    #[serde(with = "lossless")]
    pub name: OsString,
    #[serde(flatten)]
    pub stat: Snapshot,
}

impl Op {
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        let (first, second) = match self {
            Self::MakeDir { at } | Self::Delete { at, .. } => (at, None),
            Self::Move(op) => (&op.from, Some(&op.to)),
        };
        std::iter::once(first).chain(second)
    }

    /// The entries that the op takes away from their names, as they were judged.
    pub fn taken(&self) -> impl Iterator<Item = (&Snapshot, &Location)> {
        let (first, second) = match self {
            Self::MakeDir { .. } => (None, None),
            Self::Delete { item, .. } => (Some(&item.entry), None),
            Self::Move(op) => (Some(&op.entry), op.replaces.as_ref()),
        };
        first.into_iter().chain(second).zip(self.locations())
    }
}

impl Move {
    /// Whether the destination is a name of fsgate's own, where the user would never look.
    pub fn hides(&self) -> bool {
        self.is_keeping || self.to.path.file_name().is_some_and(is_working_name)
    }

    /// Whether the source and the destination were judged as two links to one file.
    pub fn replaces_own_link(&self) -> bool {
        self.replaces.is_some_and(|replaced| replaced.is_same_file(&self.entry))
    }
}

impl Location {
    /// For a path whose own folder stays where it is.
    pub fn new(path: PathBuf) -> Self {
        Self { path, staging_level: 1 }
    }

    /// The nearest folder above the path that no op moves, makes or deletes.
    pub fn staging_dir(&self) -> &Path {
        self.path.ancestors().nth(self.staging_level).unwrap_or(&self.path)
    }
}

impl Subtree {
    pub fn new(entry: Snapshot, tree: Option<&Tree>) -> Self {
        Self { entry, tree: tree.map(|tree| Arc::new(tree.into())), live: BTreeSet::new() }
    }

    /// Each entry inside, with the path of its folder.
    pub fn inner(&self) -> impl Iterator<Item = (&Path, &ListedEntry)> {
        let folders = self.tree.iter().flat_map(|tree| &tree.folders);
        folders.flat_map(|folder| folder.entries.iter().map(|entry| (folder.path.as_path(), entry)))
    }
}

impl From<&Tree> for Listing {
    fn from(tree: &Tree) -> Self {
        let folders = tree.folders.iter().map(|folder| {
            let entries =
                folder.entries.iter().map(|entry| ListedEntry { name: entry.name.clone(), stat: *entry.stat });
            ListedFolder { path: folder.path.clone(), stat: *folder.stat, entries: entries.collect() }
        });
        Self { folders: folders.collect(), entry_count: tree.entry_count, bytes: tree.bytes }
    }
}
