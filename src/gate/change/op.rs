//! The journal's steps, and the working names that they may use.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Context, Disk, keep};
use crate::{
    error::Result,
    path::{WORKING_PREFIX, is_working_name},
    plan::{Action, Plan, Route, Step, Tree},
    sys::Stat,
    text::lossless,
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Op {
    MakeDir {
        site: Site,
        #[serde(skip)]
        step: usize,
    },
    Move(Move),
    /// Sets the entry aside, to be removed after the commit.
    Delete {
        site: Site,
        item: Item,
        #[serde(skip)]
        step: usize,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Move {
    pub(super) from: Site,
    pub(super) to: Site,
    pub(super) entry: Stat,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) replaces: Option<Box<Stat>>,
    /// Whether `replaces` may be written to meanwhile, because it is kept or was judged as being written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    replaces_live: bool,
    /// Stored only if the entry is copied, and then with the copy.
    #[serde(skip)]
    pub(super) tree: Option<Arc<Tree>>,
    #[serde(skip)]
    pub(super) expects_copy: bool,
    /// Whether the entry leaves the user's files for the kept data.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_keeping: bool,
    #[serde(skip)]
    pub(super) step: usize,
}

/// An entry, with all it holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Item {
    pub(super) entry: Stat,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) tree: Option<Arc<Tree>>,
    /// The inode numbers of the files that may be lost whatever is written to them meanwhile.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    live: BTreeSet<u64>,
}

impl Item {
    pub(super) fn new(entry: Stat, tree: Option<Arc<Tree>>) -> Self {
        Self { entry, tree, live: BTreeSet::new() }
    }

    /// Whoever allowed the delete of a file that is being written knew that it would grow.
    fn to_delete(entry: Stat, tree: Option<Arc<Tree>>) -> Self {
        let inside = tree.iter().flat_map(|tree| tree.entries()).map(|(_, inner)| &inner.stat);
        let live = inside.chain([&entry]).filter(|stat| stat.is_being_written()).map(|stat| stat.inode).collect();
        Self { entry, tree, live }
    }

    /// Whether `found` is `judged`, one of this item's files for which identity is enough.
    pub(super) fn is_live(&self, found: &Stat, judged: &Stat) -> bool {
        self.live.contains(&judged.inode) && found.is_same_file(judged)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Site {
    #[serde(with = "lossless")]
    pub(super) path: PathBuf,
    /// How many levels up the nearest folder is that stays where it is throughout. Working names go there.
    shelter: usize,
}

/// What a working name holds.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// A copy on its way to the destination.
    New,
    /// What the destination held.
    Old,
    /// A deleted entry, or the source of a copy.
    Gone,
    /// An entry between two of the user's names, where a rename goes by link and unlink.
    Moving,
}

/// A folder that must be there for recovery to make sense of what it finds.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Foothold {
    #[serde(with = "lossless")]
    pub(super) path: PathBuf,
    /// Its inode if it is a mount point, since unmounting leaves another folder of that name.
    pub(super) mounted: Option<u64>,
    /// A mount point's birth time, since the top folders of many drives share one inode number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) born: Option<i64>,
}

impl Foothold {
    pub(super) fn folder(path: &Path) -> Self {
        Self { path: path.into(), mounted: None, born: None }
    }
}

impl Site {
    pub(super) fn shelter(&self) -> &Path {
        self.path.ancestors().nth(self.shelter).unwrap_or(&self.path)
    }

    pub(super) fn working(&self, id: &str, op: usize, role: Role) -> PathBuf {
        let role = match role {
            Role::New => "new",
            Role::Old => "old",
            Role::Gone => "gone",
            Role::Moving => "moving",
        };
        self.shelter().join(format!("{WORKING_PREFIX}{id}-{op}-{role}"))
    }

    pub(super) fn in_stable_folder(path: PathBuf) -> Self {
        Self { path, shelter: 1 }
    }
}

impl Move {
    /// Whether the destination is a name of fsgate's own, where the user would never look.
    pub(super) fn hides(&self) -> bool {
        self.is_keeping || self.to.path.file_name().is_some_and(is_working_name)
    }

    pub(super) fn item(&self) -> Item {
        Item::new(self.entry, self.tree.clone())
    }

    /// Whether the source and the destination were judged as two links to one file.
    pub(super) fn replaces_own_link(&self) -> bool {
        self.replaces.as_ref().is_some_and(|replaced| replaced.is_same_file(&self.entry))
    }

    pub(super) fn replaced(&self) -> Option<Item> {
        let entry = **self.replaces.as_ref()?;
        Some(Item { entry, tree: None, live: self.replaces_live.then_some(entry.inode).into_iter().collect() })
    }
}

impl Op {
    pub(super) fn step(&self) -> usize {
        match self {
            Self::MakeDir { step, .. } | Self::Delete { step, .. } | Self::Move(Move { step, .. }) => *step,
        }
    }

    pub(super) fn keeps_from(&self, shelter: &Path) -> bool {
        matches!(self, Self::Move(op) if op.is_keeping && op.from.shelter() == shelter)
    }

    /// The entries that the op takes away from their names, as they were judged.
    pub(super) fn entries(&self) -> impl Iterator<Item = &Stat> {
        let (first, second) = match self {
            Self::MakeDir { .. } => (None, None),
            Self::Delete { item, .. } => (Some(&item.entry), None),
            Self::Move(op) => (Some(&op.entry), op.replaces.as_deref()),
        };
        first.into_iter().chain(second)
    }

    pub(super) fn sites(&self) -> impl Iterator<Item = &Site> {
        let (first, second) = match self {
            Self::MakeDir { site, .. } | Self::Delete { site, .. } => (site, None),
            Self::Move(op) => (&op.from, Some(&op.to)),
        };
        std::iter::once(first).chain(second)
    }
}

/// With a `bucket` to keep data in, a delete is a move to there.
pub(super) fn lower(plan: &Plan, context: &Context<'_>, bucket: Option<&Path>) -> Vec<Op> {
    let steps = || plan.steps.iter().enumerate().filter(|(_, step)| !step.idle);
    let folder_steps = steps().filter(|(_, step)| step.entry.is_none_or(|entry| entry.is_dir()));
    let unstable: HashSet<&Path> = folder_steps.flat_map(|(_, step)| step.action.paths()).collect();
    let site = |path: &Path| {
        let above = path.ancestors().enumerate().skip(1).take_while(|_| !unstable.is_empty());
        let topmost_unstable = above.filter(|(_, folder)| unstable.contains(folder)).last();
        Site { path: path.into(), shelter: topmost_unstable.map_or(1, |(levels, _)| levels + 1) }
    };

    let mut ops = Vec::with_capacity(plan.steps.len());
    for (position, step) in steps() {
        let kept = bucket.map(|bucket| Site::in_stable_folder(bucket.join(keep::name(context.id, position))));
        let working = |site: &Site, role| Site::in_stable_folder(site.working(context.id, ops.len(), role));
        match (&step.action, step.entry, kept) {
            (Action::Delete { path }, Some(entry), None) => {
                ops.push(Op::Delete {
                    site: site(path),
                    item: Item::to_delete(entry, step.tree.clone()),
                    step: step.index,
                });
            }
            (Action::Delete { path }, Some(entry), Some(kept)) => {
                ops.push(Op::Move(Move { is_keeping: true, ..plain_move(step, entry, site(path), kept) }));
            }
            // Linux takes a rename between two spellings of one name as nothing to do.
            (Action::Move { from, to }, Some(entry), _) if step.route == Route::Respell => {
                let between = working(&site(from), Role::Gone);
                ops.push(Op::Move(plain_move(step, entry, site(from), between.clone())));
                ops.push(Op::Move(plain_move(step, entry, between, site(to))));
            }
            (Action::Move { from, to } | Action::Restore { from, to }, Some(entry), kept) => {
                let keeping = step.replaces.zip(kept).map(|(old, kept)| Move {
                    is_keeping: true,
                    ..plain_move(step, old, working(&site(to), Role::Old), kept)
                });
                let expects_copy = step.route == Route::Copy;
                ops.push(Op::Move(Move {
                    replaces: step.replaces.map(Box::new),
                    replaces_live: step.replaces.is_some_and(|old| keeping.is_some() || old.is_being_written()),
                    expects_copy,
                    ..plain_move(step, entry, site(from), site(to))
                }));
                ops.extend(keeping.map(Op::Move));
            }
            (Action::MakeDir { path }, ..) => ops.push(Op::MakeDir { site: site(path), step: step.index }),
            (Action::Delete { .. } | Action::Move { .. } | Action::Restore { .. }, None, _) => {
                unreachable!("a plan that can be carried out has found each step's entry")
            }
        }
    }
    ops
}

fn plain_move(step: &Step, entry: Stat, from: Site, to: Site) -> Move {
    Move {
        from,
        to,
        entry,
        replaces: None,
        replaces_live: false,
        tree: step.tree.clone(),
        expects_copy: false,
        is_keeping: false,
        step: step.index,
    }
}

/// The shelters, and the mount point of each one's volume. The `bucket` is left out, as it is there if the journal is.
pub(super) fn footholds(ops: &[Op], bucket: Option<&Path>, disk: &mut Disk) -> Result<Vec<Foothold>> {
    let shelters: BTreeSet<_> = ops.iter().flat_map(Op::sites).map(|site| site.shelter().as_os_str()).collect();
    let (mut footholds, mut volumes) = (Vec::new(), Vec::<Stat>::new());
    for shelter in shelters.into_iter().map(Path::new).filter(|&shelter| Some(shelter) != bucket) {
        let stat = disk.folder_stat(shelter)?;
        if !volumes.iter().any(|volume| volume.shares_volume(&stat)) {
            volumes.push(stat);
            footholds.extend(mount_point(shelter, stat, disk));
        }
        footholds.push(Foothold::folder(shelter));
    }
    Ok(footholds)
}

fn mount_point(folder: &Path, mut stat: Stat, disk: &mut Disk) -> Option<Foothold> {
    for path in folder.ancestors() {
        let above = disk.folder_stat(path.parent()?).ok()?;
        if stat.is_mounted_on(&above) {
            let born = (stat.born != 0 && disk.open(path).ok()?.has_lasting_birth_time()).then_some(stat.born);
            return Some(Foothold { path: path.into(), mounted: Some(stat.inode), born });
        }
        stat = above;
    }
    None
}
