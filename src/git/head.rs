//! The files of the last commit, read a folder at a time.

use std::collections::HashMap;

use gix_hash::ObjectId;
use gix_object::{FindExt, tree::EntryMode};

pub(super) struct Head {
    /// `None` on a branch that has no commit yet.
    pub(super) commit: Option<ObjectId>,
    /// The entries of each folder that was asked for, by its path and sorted by name.
    folders: HashMap<Vec<u8>, Vec<gix_object::tree::Entry>>,
}

/// An object that the commit needs is missing or damaged.
pub(super) struct Unreadable;

impl Head {
    pub(super) fn new(commit: Option<ObjectId>) -> Self {
        Self { commit, folders: HashMap::new() }
    }

    pub(super) fn find(
        &mut self,
        path: &[u8],
        objects: &gix_odb::Handle,
    ) -> Result<Option<(EntryMode, ObjectId)>, Unreadable> {
        if let found @ Some(_) = self.entry(path) {
            return Ok(found);
        }
        if !self.folders.contains_key(split(path).0) {
            let ends = memchr::memchr_iter(b'/', path);
            for end in std::iter::once(0).chain(ends) {
                self.read_folder(&path[..end], objects)?;
            }
        }
        Ok(self.entry(path))
    }

    fn entry(&self, path: &[u8]) -> Option<(EntryMode, ObjectId)> {
        let (folder, name) = split(path);
        let entries = self.folders.get(folder)?;
        let entry = &entries[entries.binary_search_by(|entry| entry.filename.as_slice().cmp(name)).ok()?];
        Some((entry.mode, entry.oid))
    }

    /// Its parent has been read.
    fn read_folder(&mut self, path: &[u8], objects: &gix_odb::Handle) -> Result<(), Unreadable> {
        if self.folders.contains_key(path) {
            return Ok(());
        }
        let buffer = &mut Vec::new();
        let tree = match self.commit {
            Some(commit) if path.is_empty() => {
                Some(objects.find_commit_iter(&commit, buffer).and_then(|mut it| it.tree_id()).or(Err(Unreadable))?)
            }
            _ => self.entry(path).filter(|(mode, _)| mode.is_tree()).map(|(_, id)| id),
        };
        let mut entries = match tree {
            Some(id) => objects.find_tree(&id, buffer).or(Err(Unreadable))?.into_owned().entries,
            None => Vec::new(),
        };
        entries.sort_by(|a, b| a.filename.cmp(&b.filename));
        self.folders.insert(path.to_owned(), entries);
        Ok(())
    }
}

fn split(path: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'/', path).map_or((&[], path), |slash| (&path[..slash], &path[slash + 1..]))
}
