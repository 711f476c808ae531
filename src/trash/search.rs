//! Picks items: by folder and word for a listing, by path for a restore, and by version to make room.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, HashSet},
    ffi::OsStr,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use memchr::memmem::Finder;

use super::{TrashItem, item::walk};
use crate::{
    sys::{Kind, below, paths::TOP},
    text::folded,
    time,
};

/// What to list of the trash. The default is everything.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TrashQuery {
    pub(crate) below: Option<PathBuf>,
    word: Option<String>,
    since: Option<Duration>,
}

/// What a [`TrashQuery`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TrashListing {
    /// The items, newest first.
    pub items: Vec<TrashItem>,
    /// Their bytes. An entry counts once, even if a folder that holds it is listed too.
    pub bytes: u64,
    /// Why some of the trash could not be read. They are fit to show.
    pub problems: Vec<String>,
}

impl TrashQuery {
    /// Only what came from below this folder.
    pub fn below(self, folder: impl Into<PathBuf>) -> Self {
        Self { below: Some(folder.into()), ..self }
    }

    /// Only what has this text in its path, in any letter case. Kept folders are searched too.
    pub fn containing(self, word: &str) -> Self {
        // `*.pdf` means the same as `.pdf`.
        Self { word: Some(folded(word.trim_matches('*')).into_owned()), ..self }
    }

    /// Only what was lost this recently.
    pub fn since(self, age: Duration) -> Self {
        Self { since: Some(age), ..self }
    }

    pub(crate) fn word(&self) -> Option<&str> {
        self.word.as_deref()
    }

    /// What it finds among these, in no particular order. `below` must be a real path by now.
    pub(crate) fn select(&self, mut items: Vec<TrashItem>) -> TrashListing {
        let (top, finder) = (self.below.as_deref().unwrap_or(TOP.as_ref()), Finder::new(self.word().unwrap_or("")));
        let mut inside = Vec::new();
        items.retain_mut(|item| {
            if item.is_remnant || self.since.is_some_and(|age| time::since(item.time) > age) {
                return false;
            }
            if !item.paths().any(|path| below(path, top).is_some()) {
                // The folder may itself have been part of something that was deleted, and then made again.
                let Some(folder) = below(top, &item.path).and_then(|inner| item.inner(inner)) else { return false };
                *item = folder;
            }
            let Some(word) = self.word() else { return true };
            if item.kind == Kind::Directory {
                inside.extend(search_inside(item, top, word));
            }
            item.paths().any(|path| has_word(below(path, top).unwrap_or(path), &finder))
        });
        items.append(&mut inside);
        let folders: HashSet<&Path> =
            items.iter().filter(|item| item.kind == Kind::Directory).map(|item| &*item.data).collect();
        let is_counted =
            |item: &&TrashItem| !(item.depth > 0 && item.data.ancestors().skip(1).any(|above| folders.contains(above)));
        let bytes = items.iter().filter(is_counted).fold(0, |sum: u64, item| sum.saturating_add(item.bytes));
        TrashListing { items, bytes, problems: Vec::new() }
    }
}

impl TrashListing {
    pub(crate) fn newest_first(mut self) -> Self {
        self.items.sort_unstable_by(|one, other| rank(other).cmp(&rank(one)));
        self
    }

    /// The newest version of the `count` paths that were lost last, each with the number of its versions.
    /// The other items are never sorted.
    #[cfg_attr(not(feature = "web"), allow(dead_code))]
    pub(crate) fn latest_paths(&self, count: usize) -> Vec<(&TrashItem, usize)> {
        let mut ranked: BinaryHeap<_> =
            self.items.iter().enumerate().map(|(place, item)| (rank(item), place)).collect();
        let (mut latest, mut versions) = (Vec::new(), HashMap::new());
        while latest.len() < count
            && let Some(((_, Reverse(path)), place)) = ranked.pop()
        {
            if versions.insert(path, 0).is_none() {
                latest.push(&self.items[place]);
            }
        }
        for item in &self.items {
            versions.get_mut(item.path.as_os_str()).into_iter().for_each(|versions| *versions += 1);
        }
        latest.into_iter().map(|item| (item, versions[item.path.as_os_str()])).collect()
    }
}

/// The greatest is listed first.
fn rank(item: &TrashItem) -> (Timestamp, Reverse<&OsStr>) {
    (item.time, Reverse(item.path.as_os_str()))
}

/// The word is folded. Most paths that have it need no folding to show that.
fn has_word(path: &Path, word: &Finder<'_>) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    (bytes.is_ascii() && word.find(bytes).is_some()) || word.find(folded(path).as_bytes()).is_some()
}

/// The entries whose own name completes a match. Otherwise a folder that matches would list all that it holds.
fn search_inside(folder: &TrashItem, top: &Path, word: &str) -> Vec<TrashItem> {
    let (mut found, start) = (Vec::new(), below(&folder.path, top).unwrap_or(&folder.path));
    walk(&folder.data, |entry| {
        let data = entry.path();
        let Some(inner) = below(&data, &folder.data) else { return };
        let path = start.join(inner);
        let path = folded(&path);
        let name_start = path.len() - Path::new(&*path).file_name().map_or(0, |name| name.len());
        if path.rfind(word).is_some_and(|at| at + word.len() >= name_start) {
            found.extend(folder.inner(inner));
        }
    });
    found
}

/// For each real path, the kept versions of it, newest first. They include those inside kept folders.
pub(crate) fn versions_of<'a>(
    items: &'a [TrashItem],
    paths: &'a [PathBuf],
) -> Vec<impl Iterator<Item = TrashItem> + 'a> {
    let mut wanted = HashMap::<_, Vec<usize>>::new();
    for (number, path) in paths.iter().enumerate() {
        path.ancestors().for_each(|above| wanted.entry(above.as_os_str()).or_default().push(number));
    }
    let mut holders = vec![Vec::new(); paths.len()];
    for (item, old) in items.iter().flat_map(|item| item.paths().map(move |old| (item, old))) {
        for &number in wanted.get(old.as_os_str()).into_iter().flatten() {
            holders[number].extend(below(&paths[number], old).map(|inner| (item, inner)));
        }
    }
    let newest_first = |mut holders: Vec<(&'a TrashItem, &'a Path)>| {
        // Within one call, what a path held before the call is the version that a person means.
        holders.sort_by_key(|(item, _)| (Reverse(item.time), item.position()));
        holders.into_iter().filter_map(|(item, inner)| item.inner(inner))
    };
    holders.into_iter().map(newest_first).collect()
}

/// The same for one path. One with `..` in it has none, as it could lead out of a kept folder.
pub(crate) fn versions_at(items: &[TrashItem], path: &Path) -> Vec<TrashItem> {
    if path.components().any(|name| name == Component::ParentDir) {
        return Vec::new();
    }
    versions_of(items, &[path.into()]).into_iter().flatten().collect()
}

/// The version of a path that is kept at `data`.
pub(crate) fn find_version(items: &[TrashItem], path: &Path, data: &Path) -> Option<TrashItem> {
    versions_at(items, path).into_iter().find(|version| version.data == data)
}

/// The overwritten versions that have both an older and a newer one kept, oldest first.
pub(crate) fn in_between_versions(items: &[TrashItem]) -> Vec<&TrashItem> {
    let mut versions: Vec<_> = items.iter().filter(|item| item.kind == Kind::File && !item.is_remnant).collect();
    versions.sort_by_key(|item| (item.path.as_os_str(), item.time, item.position()));
    let of_one_path = versions.chunk_by(|one, next| one.path.as_os_str() == next.path.as_os_str());
    let middles = of_one_path.flat_map(|all| all.get(1..all.len() - 1).unwrap_or_default());
    let mut middles: Vec<_> = middles.copied().filter(|item| item.overwritten).collect();
    middles.sort_by_key(|item| item.time);
    middles
}
