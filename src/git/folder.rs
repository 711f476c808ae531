//! What is remembered of each folder on the way to a file.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use gix_ignore::{glob::search::pattern::List, search::Ignore};

use super::{DOT_GIT, build_output::Marker, is_git_folder};
use crate::sys::files::open_at_once;

/// Git itself passes over a larger `.gitignore` or `.gitattributes`.
const MAX_FILE_BYTES: u64 = 100 << 20;

pub(super) struct Folder {
    path: PathBuf,
    work_tree: WorkTree,
    /// The top of the work tree that it is in.
    top: Option<Arc<Path>>,
    rules: Option<Arc<Rules>>,
    /// The folders of build output that it is, or is in, the innermost last.
    markers: Vec<(usize, Marker)>,
    children: HashMap<OsString, Folder>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WorkTree {
    Outside,
    /// Of the open repository with this index.
    Of(usize),
    /// In a `.git`, or under one that cannot be read.
    Unknown,
}

/// What one folder's `.gitignore` and `.gitattributes` say, and those of the folders above it.
pub(super) struct Rules {
    pub(super) patterns: Option<List<Ignore>>,
    /// Whether any of them may send a file through a filter.
    pub(super) may_filter: bool,
    pub(super) above: Option<Arc<Rules>>,
}

type Opener<'a> = dyn FnMut(&Path) -> Option<usize> + 'a;

impl Folder {
    pub(super) fn read(path: PathBuf, parent: Option<&Self>, open: &mut Opener) -> Self {
        let mut folder = Self {
            path,
            work_tree: parent.map_or(WorkTree::Outside, |parent| parent.work_tree),
            top: parent.and_then(|parent| parent.top.clone()),
            rules: parent.and_then(|parent| parent.rules.clone()),
            markers: parent.map(|parent| parent.markers.clone()).unwrap_or_default(),
            children: HashMap::new(),
        };
        let dot_git = folder.path.join(DOT_GIT).symlink_metadata().map_err(|error| error.kind());
        // Codex's sandbox makes an empty one wherever it may write, /tmp included.
        let is_empty = || folder.path.join(DOT_GIT).read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if folder.path.ends_with(DOT_GIT) {
            (folder.work_tree, folder.markers) = (WorkTree::Unknown, Vec::new());
        } else if matches!(dot_git, Err(ErrorKind::NotFound | ErrorKind::NotADirectory)) || is_empty() {
            let depth = folder.path.components().count();
            folder.markers.extend(Marker::of(&folder.path).map(|marker| (depth, marker)));
            if !folder.markers.is_empty() && is_git_folder(&folder.path) {
                folder.markers.clear();
            }
        } else {
            folder.work_tree = open(&folder.path).map_or(WorkTree::Unknown, WorkTree::Of);
            (folder.top, folder.rules, folder.markers) = (Some(folder.path.as_path().into()), None, Vec::new());
        }
        if let (WorkTree::Of(_), Some(top)) = (folder.work_tree, &folder.top) {
            folder.rules = Rules::read(&folder.path, top, folder.rules.take());
        }
        folder
    }

    pub(super) fn child(&mut self, name: &OsStr, open: &mut Opener) -> &mut Self {
        if !self.children.contains_key(name) {
            let child = Self::read(self.path.join(name), Some(self), open);
            self.children.insert(name.to_owned(), child);
        }
        self.children.get_mut(name).expect("the child was just added")
    }

    pub(super) fn known_child(&mut self, name: &OsStr) -> Option<&mut Self> {
        self.children.get_mut(name)
    }

    pub(super) fn forget(&mut self, name: &OsStr) {
        self.children.remove(name);
    }

    /// Takes it to have this marker too. The top of a work tree has none.
    pub(super) fn mark(&mut self, marker: Marker) {
        if self.top.as_deref() != Some(&self.path) {
            self.markers.push((self.path.components().count(), marker));
            self.children.clear();
        }
    }

    pub(super) fn work_tree(&self) -> WorkTree {
        self.work_tree
    }

    pub(super) fn is_top_of_work_tree(&self) -> bool {
        matches!(self.work_tree, WorkTree::Of(_)) && self.top.as_deref() == Some(&self.path)
    }

    pub(super) fn rules(&self) -> Option<Arc<Rules>> {
        self.rules.clone()
    }

    /// The innermost marked folder that covers `path`, which is this folder or an entry in it.
    pub(super) fn build_output_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.markers.iter().rev().find_map(|&(depth, marker)| {
            let levels = path.components().count() - depth;
            (marker.covers(path.iter().nth(depth)) && !marker.is_younger_than(path))
                .then(|| path.ancestors().nth(levels))?
        })
    }
}

impl Rules {
    fn read(folder: &Path, top: &Path, above: Option<Arc<Self>>) -> Option<Arc<Self>> {
        let source = folder.join(".gitignore");
        // Git follows no link to either file.
        let read = |path: &Path| path.symlink_metadata().ok().filter(|file| file.is_file()).and_then(|_| read(path));
        let patterns = read(&source).and_then(|bytes| patterns(&bytes, source, Some(top)));
        let may_filter = read(&folder.join(".gitattributes")).is_some_and(|bytes| mentions_filter(&bytes));
        if patterns.is_none() && !may_filter {
            return above;
        }
        let may_filter = may_filter || above.as_ref().is_some_and(|above| above.may_filter);
        Some(Arc::new(Self { patterns, may_filter, above }))
    }
}

pub(super) fn patterns(bytes: &[u8], source: PathBuf, top: Option<&Path>) -> Option<List<Ignore>> {
    List::from_bytes(bytes, source, top, Ignore::default()).ok()
}

pub(super) fn mentions_filter(attributes: &[u8]) -> bool {
    [&b"filter"[..], b"working-tree-encoding"].iter().any(|word| memchr::memmem::find(attributes, word).is_some())
}

/// The bytes of a regular file. A FIFO in its place holds nothing up.
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (open_at_once(path).ok()?, Vec::new());
    file.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    file.read_to_end(&mut bytes).ok().map(|_| bytes)
}
