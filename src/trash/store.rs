//! One file system's store: where it lies, and whether it can be trusted.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use jiff::Timestamp;

use super::{Bucket, git_markers::GIT, usage};
use crate::{
    error::{Code, OrCannot, Result},
    path::{STORE_PREFIX, is_store_name, parent},
    state::names_in,
    sys::{self, Dir, Identity, Stat, files, lock, paths::TOP},
    text::shown,
};

pub(super) const BUCKETS: &str = "v1";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Store {
    /// Its real path.
    pub(crate) dir: Arc<Path>,
}

/// The folders in which a store was tried and did not come out private, so that it is not tried for every call.
/// Each is known by its identity and its mode, which tell another drive, or FAT that is mounted with another mask.
#[derive(Clone, Debug, Default)]
pub(super) struct UnfitFolders(Arc<Mutex<BTreeSet<(Identity, u32)>>>);

impl UnfitFolders {
    fn add(&self, store: &Store) {
        lock(&self.0).extend(Self::key(store));
    }

    fn holds(&self, store: &Store) -> bool {
        Self::key(store).is_some_and(|key| lock(&self.0).contains(&key))
    }

    fn key(store: &Store) -> Option<(Identity, u32)> {
        Stat::of_path(parent(&store.dir)).ok().map(|folder| (folder.identity(), folder.mode))
    }
}

impl Store {
    pub(crate) fn at(dir: &Path) -> Self {
        Self { dir: dir.into() }
    }

    /// Whether it is the store in the state folder.
    pub(crate) fn is_in_state_folder(&self) -> bool {
        !self.dir.file_name().is_some_and(is_store_name)
    }

    /// The folder to which the paths in its indexes are relative.
    pub(crate) fn base(&self) -> &Path {
        match parent(&self.dir) {
            _ if self.is_in_state_folder() => TOP.as_ref(),
            git if git.ends_with(GIT) => parent(git),
            folder => folder,
        }
    }

    /// The stores of this user on the way up from a real path, as far as the first one that can be trusted.
    pub(super) fn nearest(path: &Path) -> Vec<Self> {
        let mut found = Vec::new();
        for store in path.ancestors().flat_map(Self::places_in).filter(|store| store.dir.symlink_metadata().is_ok()) {
            let is_trusted = store.open().is_ok();
            found.push(store);
            if is_trusted {
                break;
            }
        }
        found
    }

    /// The store for what is lost from `folder`, made if need be. It is the nearest one on that file system, or else
    /// a new one as high up as this user can write. `None` if there is no private place that git would leave alone.
    pub(super) fn for_folder(
        folder: &Path,
        volume: &Stat,
        may_use: impl Fn(&Self) -> bool,
        may_make: bool,
        unfit: &UnfitFolders,
    ) -> Option<Self> {
        let is_on_volume = |folder: &Path| Stat::of_path(folder).is_ok_and(|stat| stat.shares_volume(volume));
        let on_volume: Vec<&Path> = folder.ancestors().take_while(|folder| is_on_volume(folder)).collect();
        let mut existing = on_volume.iter().copied().flat_map(Self::places_in);
        existing.find(|store| store.open().is_ok() && is_on_volume(&store.dir) && may_use(store)).or_else(|| {
            let is_in_work_tree =
                |folder: &Path| folder.ancestors().any(|above| above.join(GIT).symlink_metadata().is_ok());
            // Only the inside of `.git` is safe from `git clean`.
            let places = on_volume.iter().rev().map(|folder| {
                let [in_git, in_folder] = Self::places_in(folder);
                if is_in_work_tree(folder) { in_git } else { in_folder }
            });
            let store = places
                .filter(|store| is_on_volume(parent(&store.dir)))
                .find(|store| store.can_be_made() && may_use(store))?;
            (!unfit.holds(&store) && (!may_make || store.make(unfit))).then_some(store)
        })
    }

    fn places_in(folder: &Path) -> [Self; 2] {
        let name = format!("{STORE_PREFIX}{}", sys::user_id());
        [Self::at(&folder.join(GIT).join(&name)), Self::at(&folder.join(name))]
    }

    /// Another process may have made it a moment ago.
    fn can_be_made(&self) -> bool {
        let is_free = self.dir.symlink_metadata().is_err() || self.open().is_ok();
        is_free && Dir::open(parent(&self.dir)).and_then(|folder| folder.check_writable()).is_ok()
    }

    /// False if it does not come out private, as on FAT.
    fn make(&self, unfit: &UnfitFolders) -> bool {
        let name = self.dir.file_name().unwrap_or_default();
        let is_made = Dir::open(parent(&self.dir)).and_then(|folder| folder.make_private_dir(name)).is_ok();
        let is_trusted = self.open().is_ok();
        if is_made && !is_trusted {
            let _ = fs::remove_dir(&self.dir);
            unfit.add(self);
        }
        is_trusted
    }

    /// Fails if someone else could have put anything into it, or can read it and this user cannot stop that.
    pub(crate) fn open(&self) -> Result<Dir> {
        let dir = Dir::open(&self.dir).or_cannot("open", &self.dir)?;
        let stat = || dir.own_stat().or_cannot("open", &self.dir);
        let found = stat()?;
        // A `chmod -R a+r` of the whole drive is taken back.
        let is_private =
            || found.is_private() || (dir.set_mode(0o700).is_ok() && stat().is_ok_and(|now| now.is_private()));
        if self.is_in_state_folder() || (found.is_writable_only_by_this_user() && is_private()) {
            return Ok(dir);
        }
        let message = "is not used, as it is not a folder that you own and that only you can open";
        Err(Code::FsError.error(format!("{} {message}", shown(&*self.dir))))
    }

    pub(crate) fn bucket(&self, expires: Timestamp) -> Bucket {
        Bucket { store: self.clone(), dir: self.dir.join(BUCKETS).join(expires.as_second().to_string()) }
    }

    /// Where a step's loss is kept.
    pub(crate) fn item_path(&self, expires: Timestamp, id: &str, position: usize) -> PathBuf {
        self.bucket(expires).dir.join(Self::item_name(id, position))
    }

    pub(super) fn item_name(id: &str, position: usize) -> String {
        format!("{id}-{position}")
    }

    pub(crate) fn buckets(&self) -> Result<Vec<Bucket>> {
        let folder = self.dir.join(BUCKETS);
        let buckets = names_in(&folder)?.into_iter().map(|name| Bucket { store: self.clone(), dir: folder.join(name) });
        Ok(buckets.filter(|bucket| bucket.expires().is_some()).collect())
    }

    /// The bucket that holds a path, and the path's part below it.
    pub(crate) fn bucket_holding<'a>(state_store: &Self, path: &'a Path) -> Option<(Bucket, &'a Path)> {
        let is_store = |store: &Self| store == state_store || !store.is_in_state_folder();
        let mut buckets = path.ancestors().filter(|dir| parent(dir).ends_with(BUCKETS));
        buckets.find_map(|dir| {
            let store = Some(Self::at(parent(parent(dir)))).filter(is_store)?;
            Some((Bucket { store, dir: dir.into() }, path.strip_prefix(dir).ok()?))
        })
    }

    /// Empties a store that has no buckets, so that the folder that holds it can be moved or deleted again.
    pub(super) fn clear_if_unused(&self) {
        let folder = self.dir.join(BUCKETS);
        if !names_in(&folder).is_ok_and(|names| names.iter().all(|name| name == GIT)) {
            return;
        }
        self.remove_git_markers();
        if fs::remove_dir(folder).is_ok() {
            let _ = fs::remove_file(self.dir.join(usage::FILE));
        } else {
            // Another process has just made a bucket.
            self.add_git_markers();
        }
    }

    /// Opens one of a store's own files, and makes it if need be.
    pub(super) fn open_file(path: &Path, options: &mut fs::OpenOptions) -> std::io::Result<fs::File> {
        files::open_private(path, options.read(true).write(true).create(true))
    }
}
