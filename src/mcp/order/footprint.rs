//! Works out which folder entries a call uses, while earlier calls may be changing the file system.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use super::{
    CallNumber, Targets,
    claims::{Access, Claim, Holders, Key, TOP},
};
use crate::{
    path::MAX_LINKS,
    sys::{
        Stat,
        paths::{self, names_of},
    },
    text::{folded, with_raw_bytes},
};

/// Bounds the memory that very deep paths can take.
pub(super) const MAX_CLAIMS: usize = 500_000;

/// The folder entries that a call uses.
#[derive(Default)]
pub(in crate::mcp) struct Footprint {
    pub(super) claims: HashMap<Key, Access>,
    /// The deepest folder that exists on each path, once for each mount.
    pub(super) mounts: Vec<Stat>,
    /// If set, the claims may be incomplete.
    pub(super) doubt: Option<Doubt>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// Where a path leads can be told once this earlier call has ended.
    Until(CallNumber),
    /// It cannot be told before the call runs.
    Always,
}

#[derive(Clone, PartialEq)]
enum Found {
    Folder,
    Link(PathBuf),
    DeadEnd,
    Unknown,
}

/// An entry on a path. `exact` tells apart the spellings that `key` folds together.
#[derive(Clone, Copy, Default)]
struct Entry {
    key: Key,
    exact: u64,
}

struct Walk<'a> {
    holders: &'a dyn Fn(Key) -> Holders,
    /// If this is false, each name on the way is taken for a folder.
    reads_disk: bool,
    entries: HashMap<u64, (Holders, Found)>,
    last_folder: Option<u64>,
    footprint: Footprint,
}

impl Targets {
    /// `holders` tells which earlier calls use an entry. Without `reads_disk`, paths are followed by spelling alone.
    pub(in crate::mcp) fn footprint(&self, holders: &dyn Fn(Key) -> Holders, reads_disk: bool) -> Footprint {
        let mut walk =
            Walk { holders, reads_disk, entries: HashMap::new(), last_folder: None, footprint: Footprint::default() };
        walk.pass(Entry::default(), Path::new(paths::TOP));
        for (path, access) in &self.0 {
            if walk.footprint.doubt == Some(Doubt::Always) || walk.entries.len() > MAX_CLAIMS {
                return Footprint::unknown();
            }
            walk.follow(path, *access);
        }
        walk.footprint
    }
}

impl Footprint {
    pub(in crate::mcp) fn unknown() -> Self {
        Self { doubt: Some(Doubt::Always), ..Self::default() }
    }

    fn claim(&mut self, (key, access): Claim) {
        let held = self.claims.entry(key).or_insert(access);
        *held = access.max(*held);
    }

    pub(super) fn add_doubt(&mut self, doubt: Option<Doubt>) {
        self.doubt = self.doubt.max(doubt);
    }
}

impl Walk<'_> {
    /// Walks as the kernel would, but goes on by spelling past a missing folder, which an earlier call may yet make.
    fn follow(&mut self, path: &Path, access: Access) {
        let (mut real, mut way, mut ahead) = (PathBuf::from(paths::TOP), Vec::<Entry>::new(), names_last_first(path));
        let (mut links, mut removal) = (0, None);
        while let Some(name) = ahead.pop() {
            if name == "." || name == ".." {
                if name == ".." && real.pop() {
                    way.pop();
                }
                continue;
            }
            let entry = way.last().copied().unwrap_or_default().below(&name);
            if ahead.is_empty() {
                self.note_mount(&real, way.last());
                let access =
                    if access == Access::Make { self.access_of_make_dir(entry, &real.join(name)) } else { access };
                return self.footprint.claim((entry.key, access));
            }
            real.push(name);
            let found = self.pass(entry, &real);
            removal = removal.max(self.doubt_about(entry, Access::Remove));
            // What is being removed may be hidden for now and come back in a rollback, or be made anew by this path.
            if found == Found::DeadEnd || access == Access::Make {
                self.footprint.add_doubt(removal);
            }
            if let Found::Link(target) = found {
                links += 1;
                if links > MAX_LINKS {
                    return;
                }
                real.pop();
                if target.is_absolute() {
                    (real, way) = (paths::TOP.into(), Vec::new());
                }
                ahead.extend(names_last_first(&target));
                continue;
            }
            if access == Access::Make {
                let access = self.access_of_make_dir(entry, &real);
                self.footprint.claim((entry.key, access));
            }
            way.push(entry);
        }
        // The path ends in `.` or `..`, and so names the folder that was reached.
        self.note_mount(&real, way.last());
        self.footprint.claim((way.last().map_or(TOP, |folder| folder.key), access));
    }

    fn pass(&mut self, entry: Entry, real: &Path) -> Found {
        let found = self.look_up(entry, real);
        let doubt =
            if found == Found::Unknown { Some(Doubt::Always) } else { self.doubt_about(entry, Access::Replace) };
        self.footprint.add_doubt(doubt);
        self.footprint.claim((entry.key, Access::Pass));
        found
    }

    /// What `make_dir` does to an entry. A folder that is there to stay is only passed.
    fn access_of_make_dir(&mut self, entry: Entry, real: &Path) -> Access {
        let is_folder = self.look_up(entry, real) == Found::Folder;
        let is_changed = |access| self.doubt_about(entry, access).is_some();
        if is_changed(Access::Remove) {
            Access::Replace
        } else if is_folder && !is_changed(Access::Make) && !is_changed(Access::Replace) {
            Access::Pass
        } else {
            Access::Make
        }
    }

    /// There is doubt if an earlier step of this call, or else an earlier call, has that access to the entry.
    fn doubt_about(&self, entry: Entry, access: Access) -> Option<Doubt> {
        if self.footprint.claims.get(&entry.key) == Some(&access) {
            return Some(Doubt::Always);
        }
        self.entries.get(&entry.exact)?.0[access as usize].map(Doubt::Until)
    }

    /// The claims are read before the disk. A call that ended in between would otherwise be missed in both.
    fn look_up(&mut self, entry: Entry, real: &Path) -> Found {
        let look = || ((self.holders)(entry.key), if self.reads_disk { read(real) } else { Found::Folder });
        self.entries.entry(entry.exact).or_insert_with(look).1.clone()
    }

    fn note_mount(&mut self, folder: &Path, entry: Option<&Entry>) {
        let exact = entry.map(|entry| entry.exact);
        if self.reads_disk
            && std::mem::replace(&mut self.last_folder, exact) != exact
            && let Some(stat) = folder.ancestors().find_map(|folder| Stat::of_path(folder).ok())
            && !self.footprint.mounts.iter().any(|known| known.shares_volume(&stat))
        {
            self.footprint.mounts.push(stat);
        }
    }
}

impl Entry {
    fn below(self, name: &OsStr) -> Self {
        let meant = with_raw_bytes(name);
        Self { key: hash((self.key, folded(meant.as_deref().unwrap_or(name)))), exact: hash((self.exact, name)) }
    }
}

fn read(real: &Path) -> Found {
    let is_dead_end =
        |kind| [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::PermissionDenied].contains(&kind);
    match real.symlink_metadata() {
        // Such a name can stand for either of two entries.
        _ if real.file_name().and_then(with_raw_bytes).is_some() => Found::Unknown,
        Ok(entry) if entry.is_dir() => Found::Folder,
        Ok(entry) if entry.is_symlink() => real.read_link().map_or(Found::Unknown, Found::Link),
        Err(error) if !is_dead_end(error.kind()) => Found::Unknown,
        _ => Found::DeadEnd,
    }
}

fn names_last_first(path: &Path) -> Vec<OsString> {
    names_of(path).rev().map(OsStr::to_owned).collect()
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
