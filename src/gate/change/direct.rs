//! The changes that need no journal: a rename that replaces nothing, and the delete of one entry.

use std::path::Path;

use super::{
    Context, Disk, FINISH_LATER,
    disk::{failure, move_failure},
    identity::is_still,
    pending::{PendingDelete, working_name},
};
use crate::{
    error::{Code, Error, Result},
    plan::{Action, Plan, Route},
    sys::{DirEntry, Stat, os},
    text::shown,
};

/// On an overlay, a rename may copy the whole file. A file larger than this is unlinked without the rename.
const MOST_COPIED_UP: u64 = 1 << 20;

#[derive(PartialEq, Eq)]
pub(super) enum Attempt {
    Done,
    /// Nothing was changed.
    NeedsJournal,
}

pub(super) fn attempt(plan: &Plan, context: &Context<'_>, disk: &mut Disk) -> Result<Attempt> {
    let mut steps = plan.steps.iter().enumerate().filter(|(_, step)| !step.idle);
    let Some((position, step)) = steps.next() else { return Ok(Attempt::Done) };
    let (Some(entry), None, None) = (&step.entry, &step.replaces, steps.next()) else {
        return Ok(Attempt::NeedsJournal);
    };
    let done = match (&step.action, context.kept_path(position, step)) {
        (Action::Move { from, to }, None) if step.route == Route::Rename => rename(disk, entry, from, to),
        (Action::Delete { path }, None) if step.is_unlisted => {
            delete_unlisted(disk, entry, path).map(|()| Attempt::Done)
        }
        (Action::Delete { path }, None) if step.extent().0 == 1 => {
            delete(context, disk, entry, path).map(|()| Attempt::Done)
        }
        (Action::Delete { path }, Some(kept)) if !entry.is_dir() => rename(disk, entry, path, &kept),
        _ => Ok(Attempt::NeedsJournal),
    };
    done.map_err(|error| error.at_step(step.index))
}

/// One check is enough, since a file that is swapped in after it is moved and not lost.
fn rename(disk: &mut Disk, entry: &Stat, from: &Path, to: &Path) -> Result<Attempt> {
    match open_if_unchanged(disk, from, entry)?.try_rename_new(&disk.entry(to)?) {
        Ok(true) => Ok(Attempt::Done),
        // It takes a copy, or a rename in several steps.
        Ok(false) | Err(os::OTHER_FILE_SYSTEM) => Ok(Attempt::NeedsJournal),
        Err(cause) => Err(move_failure(from, to, cause)),
    }
}

/// No system call unlinks a name only if it holds a given file, so the file is first renamed to where no other
/// program can swap it. Where that cannot be done, as on a full disk, the delete goes ahead without it.
fn delete(context: &Context<'_>, disk: &mut Disk, entry: &Stat, path: &Path) -> Result<()> {
    let named = open_if_unchanged(disk, path, entry)?;
    // `rmdir` takes only an empty folder, so it cannot lose a file.
    let renames_first = !(entry.is_dir() || (entry.bytes() > MOST_COPIED_UP && named.dir.is_on_overlay()));
    if renames_first && let Ok(pending) = PendingDelete::note(context.state, context.id, path, entry, &named.dir) {
        let working = working_name(context.id, path);
        let aside = DirEntry { dir: named.dir.clone(), name: working.file_name().unwrap_or_default() };
        if named.rename_to_private(&aside).is_ok() {
            let removed = remove_if(&aside, path, |found| found.stands_for(entry));
            if removed.is_err() && aside.rename_new(&named).is_err() {
                return removed
                    .map_err(|error| error.and(format_args!("it is at {}; {FINISH_LATER}", shown(&working))));
            }
            pending.clear();
            return removed;
        }
        pending.clear();
    }
    remove_if(&named, path, |found| is_still(found, entry))
}

/// Nobody has seen this folder empty, so entries in it are no sign of a change.
fn delete_unlisted(disk: &mut Disk, folder: &Stat, path: &Path) -> Result<()> {
    open_if_unchanged(disk, path, folder)?.remove(folder).map_err(|cause| match cause {
        os::NOT_EMPTY | os::EXISTS => Code::NotEmpty
            .error(format!("{} is not empty, and cannot be read", shown(path)))
            .hint("Ask the user to make it readable."),
        _ => failure("delete", path, cause),
    })
}

fn remove_if(named: &DirEntry<'_>, path: &Path, is_judged: impl Fn(&Stat) -> bool) -> Result<()> {
    named.remove(&*stat_if(named, path, is_judged)?).map_err(|cause| failure("delete", path, cause))
}

/// The entry at `path`, if it still is the one that was judged.
fn open_if_unchanged<'a>(disk: &mut Disk, path: &'a Path, entry: &Stat) -> Result<DirEntry<'a>> {
    let named = disk.entry(path)?;
    stat_if(&named, path, |found| is_still(found, entry)).map(|_| named)
}

fn stat_if(named: &DirEntry<'_>, path: &Path, is_judged: impl Fn(&Stat) -> bool) -> Result<Stat> {
    let found = named.stat().map_err(|cause| failure("reach", path, cause))?;
    found.filter(is_judged).ok_or_else(|| Error::changed(path))
}
