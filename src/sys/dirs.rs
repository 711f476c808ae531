//! A few recently used folders, kept open.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Dir, DirEntry, Errno, Result, below};

const KEPT_OPEN: usize = 8;

/// Open folders, the most recently used last.
#[derive(Debug)]
pub(crate) struct Recent<Key>(Vec<(Key, Arc<Dir>)>);

/// Folders by real path.
pub(crate) type Dirs = Recent<PathBuf>;

impl<Key> Default for Recent<Key> {
    fn default() -> Self {
        Self(Vec::with_capacity(KEPT_OPEN))
    }
}

impl<Key: PartialEq> Recent<Key> {
    pub(crate) fn contains(&self, key: &Key) -> bool {
        self.0.iter().any(|(open, _)| open == key)
    }

    pub(crate) fn get(&mut self, key: &Key) -> Option<Arc<Dir>> {
        self.find(|open| open == key)
    }

    pub(crate) fn insert(&mut self, key: Key, dir: Dir) -> Arc<Dir> {
        if self.0.len() == KEPT_OPEN {
            self.0.remove(0);
        }
        let dir = Arc::new(dir);
        self.0.push((key, Arc::clone(&dir)));
        dir
    }

    /// The same folders under other keys. One that gets no key is closed.
    pub(crate) fn rekeyed<New>(self, new_key: impl Fn(Key) -> Option<New>) -> Recent<New> {
        Recent(self.0.into_iter().filter_map(|(key, dir)| Some((new_key(key)?, dir))).collect())
    }

    fn find(&mut self, is_wanted: impl Fn(&Key) -> bool) -> Option<Arc<Dir>> {
        let index = self.0.iter().rposition(|(open, _)| is_wanted(open))?;
        self.0[index..].rotate_left(1);
        self.0.last().map(|(_, dir)| Arc::clone(dir))
    }
}

impl Dirs {
    pub(crate) fn open(&mut self, path: &Path) -> Result<Arc<Dir>> {
        if let Some(dir) = self.find(|open| open.as_os_str() == path.as_os_str()) {
            return Ok(dir);
        }
        let above = self.0.iter().filter_map(|(open, dir)| Some((dir, below(path, open)?)));
        let nearest = above.min_by_key(|(_, rest)| rest.as_os_str().len());
        let dir = nearest.map_or_else(|| Dir::open(path), |(dir, rest)| dir.below(rest))?;
        Ok(self.insert(path.to_owned(), dir))
    }

    /// The open parent of `path`, with its last name.
    pub(crate) fn entry<'a>(&mut self, path: &'a Path) -> Result<DirEntry<'a>> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok(DirEntry { dir: self.open(parent)?, name })
    }

    /// To be called when `path` no longer names the folder that it did.
    pub(crate) fn forget(&mut self, path: &Path) {
        self.0.retain(|(open, _)| below(open, path).is_none());
    }
}
