//! Turns a plan's steps into the ops of a journal.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use super::{
    Context, Disk, WorkingName,
    journal::{Intent, Location, Move, Op, RequiredFolder, Subtree},
};
use crate::{
    error::Result,
    plan::{Action, Plan, Route, Step},
    sys::Stat,
    trash::OpenBuckets,
};

/// Also returns the step behind each op. A delete that is kept is a move to the trash.
pub(super) fn of_plan<'p>(
    plan: &'p Plan,
    context: &Context<'_>,
    buckets: &OpenBuckets,
    disk: &mut Disk,
) -> Result<(Intent, Vec<&'p Step>)> {
    let steps = || plan.steps.iter().enumerate().filter(|(_, step)| !step.idle);
    let folder_steps = steps().filter(|(_, step)| step.entry.is_none_or(|entry| entry.is_dir()));
    let unstable: HashSet<&Path> = folder_steps.flat_map(|(_, step)| step.action.paths()).collect();
    let locate = |path: &Path| {
        let above = path.ancestors().enumerate().skip(1).take_while(|_| !unstable.is_empty());
        let topmost_unstable = above.filter(|(_, folder)| unstable.contains(folder)).last();
        Location { path: path.into(), staging_level: topmost_unstable.map_or(1, |(levels, _)| levels + 1) }
    };

    let (mut ops, mut op_steps, mut renumbers) = (Vec::with_capacity(plan.steps.len()), Vec::new(), false);
    for (position, step) in steps() {
        let number = ops.len();
        let kept = context.kept_path(position, step).map(Location::new);
        let working = |at: &Location, name: WorkingName| Location::new(name.path(at, context.id, number));
        match (&step.action, &step.entry, kept) {
            (Action::MakeDir { path }, ..) => ops.push(Op::MakeDir { at: locate(path) }),
            (Action::Overwrite { .. }, ..) => unreachable!("a guarded program overwrites, and no plan does"),
            (_, None, _) => unreachable!("a plan that can be carried out has found each step's entry"),
            (Action::Delete { path }, Some(entry), None) => {
                ops.push(Op::Delete { at: locate(path), item: to_delete(entry, step) });
            }
            (Action::Delete { path }, Some(entry), Some(kept)) => {
                ops.push(Op::Move(Move { is_keeping: true, ..rename(entry, locate(path), kept) }));
            }
            // Linux takes a rename between two spellings of one name as nothing to do.
            (Action::Move { from, to }, Some(entry), _) if step.route == Route::Respell => {
                let between = working(&locate(from), WorkingName::Gone);
                ops.push(Op::Move(rename(entry, locate(from), between.clone())));
                ops.push(Op::Move(rename(entry, between, locate(to))));
            }
            (Action::Move { from, to } | Action::Restore { from, to }, Some(entry), kept) => {
                ops.push(Op::Move(Move {
                    replaces: step.replaces.as_deref().copied(),
                    replaces_live: step.replaces.is_some_and(|old| kept.is_some() || old.is_being_written()),
                    ..rename(entry, locate(from), locate(to))
                }));
                ops.extend(step.replaces.zip(kept).map(|(old, kept)| {
                    Op::Move(Move { is_keeping: true, ..rename(&old, working(&locate(to), WorkingName::Old), kept) })
                }));
            }
        }
        op_steps.resize(ops.len(), step);
        // An overlay renumbers a hard link that it renames. The journal must say so beforehand, in case of a kill.
        renumbers |= step.entry.iter().chain(&step.replaces).zip(ops[number].locations()).any(|(entry, at)| {
            entry.has_other_names && disk.open(at.staging_dir()).is_ok_and(|dir| dir.is_on_overlay())
        });
    }
    Ok((Intent { required_folders: required_folders(plan, &ops, buckets, disk)?, renumbers, ops }, op_steps))
}

fn rename(entry: &Stat, from: Location, to: Location) -> Move {
    Move { from, to, entry: **entry, replaces: None, replaces_live: false, is_keeping: false }
}

/// Whoever allowed the delete of a file that is being written knew that it would grow.
fn to_delete(entry: &Stat, step: &Step) -> Subtree {
    let being_written = step.lost_entries().filter(|(_, stat)| stat.is_being_written());
    Subtree { live: being_written.map(|(_, stat)| stat.inode).collect(), ..Subtree::new(**entry, step.tree.as_deref()) }
}

/// The staging folders, and the mount point of each one's volume.
/// A bucket is left out, since it is on the volume of the journal or of the entry that goes to it. Of a folder that is
/// restored from, only the volume is required, since the trash removes its own folders once they are empty or expire.
fn required_folders(plan: &Plan, ops: &[Op], buckets: &OpenBuckets, disk: &mut Disk) -> Result<Vec<RequiredFolder>> {
    let folders: BTreeSet<_> = ops.iter().flat_map(Op::locations).map(|at| at.staging_dir().as_os_str()).collect();
    let in_trash: HashSet<&Path> = plan
        .steps
        .iter()
        .filter_map(|step| if let Action::Restore { from, .. } = &step.action { from.parent() } else { None })
        .collect();
    let (mut required, mut volumes) = (Vec::new(), Vec::<Stat>::new());
    for folder in folders.into_iter().map(Path::new).filter(|&folder| buckets.buckets().all(|bucket| bucket != folder))
    {
        let stat = disk.folder_stat(folder)?;
        if !volumes.iter().any(|volume| volume.shares_volume(&stat)) {
            volumes.push(stat);
            required.extend(mount_point(folder, stat, disk));
        }
        if !in_trash.contains(folder) {
            required.push(RequiredFolder { path: folder.into(), mounted: None, born: None });
        }
    }
    Ok(required)
}

fn mount_point(folder: &Path, mut stat: Stat, disk: &mut Disk) -> Option<RequiredFolder> {
    for path in folder.ancestors() {
        let above = disk.folder_stat(path.parent()?).ok()?;
        if stat.is_mounted_on(&above) {
            let born = (stat.born != 0 && disk.open(path).ok()?.has_lasting_birth_time()).then_some(stat.born);
            return Some(RequiredFolder { path: path.into(), mounted: Some(stat.inode), born });
        }
        stat = above;
    }
    None
}
