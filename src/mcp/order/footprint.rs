//! Works out which folder entries a call uses, while earlier calls may be changing the file system.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use super::{
    CallNumber,
    claims::{Access, Claim, Holders, Key, TOP},
};
use crate::{
    gate::Gate,
    path::MAX_LINKS,
    sys::{
        Stat,
        paths::{self, names_of},
    },
    text::{folded, with_raw_bytes},
    tool::{Batch, Call, Change},
};

/// Bounds the memory that very deep paths can take.
pub(super) const MAX_CLAIMS: usize = 500_000;

/// A call's paths, absolute and in the order of its steps, with what it does to the last name of each.
pub(in crate::mcp) struct Targets(Vec<(PathBuf, Access)>);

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
struct Position {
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

/// The paths in a call as they were given, with what it does to the last name of each.
pub(in crate::mcp) fn named_paths(call: &Call) -> Vec<(&Path, Access)> {
    match call {
        Call::MoveFile { from, to } => vec![(from, Access::Remove), (to, Access::Remove)],
        Call::DeleteFile { path } => vec![(path, Access::Remove)],
        Call::ApplyChanges { batch: Batch::Changes(changes), .. } => paths_of_steps(changes),
        Call::ApplyChanges { batch: Batch::Resume(_), .. } => Vec::new(),
    }
}

fn paths_of_steps(changes: &[Change]) -> Vec<(&Path, Access)> {
    let paths = changes.iter().flat_map(|change| match change {
        Change::MakeDir { path } => vec![(path.as_path(), Access::Make)],
        Change::Move { from, to, .. } => vec![(from.as_path(), Access::Remove), (to.as_path(), Access::Replace)],
        Change::Delete { path, .. } => vec![(path.as_path(), Access::Remove)],
    });
    paths.collect()
}

impl Targets {
    /// Returns `None` if they cannot be known.
    pub(in crate::mcp) fn of(call: &Call, gate: &Gate) -> Option<Self> {
        let rules = gate.rules().ok()?;
        // A path that cannot be made absolute fails the call, whatever the files are.
        let absolute = |(path, access)| Some((rules.bases.absolute(path).ok()?, access));
        let stored;
        let paths = match call {
            Call::ApplyChanges { batch: Batch::Resume(id), .. } => {
                stored = gate.changes_of_batch(id).ok()??;
                paths_of_steps(&stored)
            }
            Call::ApplyChanges { .. } => named_paths(call),
            // A single call may be under way already. Its paths come twice, so that each meets what the call removes.
            _ => named_paths(call).repeat(2),
        };
        Some(Self(paths.into_iter().filter_map(absolute).collect()))
    }

    pub(in crate::mcp) fn footprint(&self, holders: &dyn Fn(Key) -> Holders, reads_disk: bool) -> Footprint {
        let mut walk =
            Walk { holders, reads_disk, entries: HashMap::new(), last_folder: None, footprint: Footprint::default() };
        walk.pass(Position::default(), Path::new(paths::TOP));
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
        let (mut real, mut way, mut ahead) =
            (PathBuf::from(paths::TOP), Vec::<Position>::new(), names_last_first(path));
        let (mut links, mut removal) = (0, None);
        while let Some(name) = ahead.pop() {
            if name == "." || name == ".." {
                if name == ".." && real.pop() {
                    way.pop();
                }
                continue;
            }
            let position = way.last().copied().unwrap_or_default().below(&name);
            if ahead.is_empty() {
                self.note_mount(&real, way.last());
                let access = if access == Access::Make { self.making(position, &real.join(name)) } else { access };
                return self.footprint.claim((position.key, access));
            }
            real.push(name);
            let found = self.pass(position, &real);
            removal = removal.max(self.changer(position, Access::Remove));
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
                let access = self.making(position, &real);
                self.footprint.claim((position.key, access));
            }
            way.push(position);
        }
        // The path ends in `.` or `..`, and so names the folder that was reached.
        self.note_mount(&real, way.last());
        self.footprint.claim((way.last().map_or(TOP, |folder| folder.key), access));
    }

    fn pass(&mut self, position: Position, real: &Path) -> Found {
        let found = self.look_up(position, real);
        let doubt = if found == Found::Unknown { Some(Doubt::Always) } else { self.changer(position, Access::Replace) };
        self.footprint.add_doubt(doubt);
        self.footprint.claim((position.key, Access::Pass));
        found
    }

    /// What `make_dir` does to an entry. A folder that is there to stay is only passed.
    fn making(&mut self, position: Position, real: &Path) -> Access {
        let is_folder = self.look_up(position, real) == Found::Folder;
        let is_changed = |access| self.changer(position, access).is_some();
        if is_changed(Access::Remove) {
            Access::Replace
        } else if is_folder && !is_changed(Access::Make) && !is_changed(Access::Replace) {
            Access::Pass
        } else {
            Access::Make
        }
    }

    /// Who changes an entry that was looked up in that way: an earlier step of this call, or else an earlier call.
    fn changer(&self, position: Position, access: Access) -> Option<Doubt> {
        if self.footprint.claims.get(&position.key) == Some(&access) {
            return Some(Doubt::Always);
        }
        self.entries.get(&position.exact)?.0[access as usize].map(Doubt::Until)
    }

    /// The claims are read before the disk. A call that ended in between would otherwise be missed in both.
    fn look_up(&mut self, position: Position, real: &Path) -> Found {
        let look = || ((self.holders)(position.key), if self.reads_disk { read(real) } else { Found::Folder });
        self.entries.entry(position.exact).or_insert_with(look).1.clone()
    }

    fn note_mount(&mut self, folder: &Path, position: Option<&Position>) {
        let exact = position.map(|position| position.exact);
        if self.reads_disk
            && std::mem::replace(&mut self.last_folder, exact) != exact
            && let Some(stat) = folder.ancestors().find_map(|folder| Stat::of_path(folder).ok())
            && !self.footprint.mounts.iter().any(|known| known.shares_volume(&stat))
        {
            self.footprint.mounts.push(stat);
        }
    }
}

impl Position {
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
