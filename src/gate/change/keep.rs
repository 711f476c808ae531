//! Removes kept data, and tidies a store after data has left it.

use std::{collections::BTreeSet, path::Path};

use super::Disk;
use crate::{
    error::Error,
    path::is_working_name,
    plan::{Action, Plan, Tree},
    state::names_in,
    sys::Dirs,
    trash::{Bucket, Store, Trash},
};

/// Goes on after a failure, and returns an error for each item that stays.
pub(in crate::gate) fn drop_items<'a>(trash: &Trash, items: impl Iterator<Item = &'a Path>) -> Vec<Error> {
    let (state_store, mut disk) = (trash.state_store(), Disk::new(Dirs::default()));
    let mut drop_item = |path: &Path| {
        // A folder that is half gone must not pass for whole, so it first leaves the place where a restore looks.
        let doomed = disk.find(path)?.filter(|stat| stat.is_dir()).and_then(|stat| {
            let (bucket, below) = Store::bucket_holding(&state_store, path)?;
            let doomed = bucket.dir.join(below.iter().next()?).with_extension("dropped");
            // An earlier drop may have left a remnant under that name.
            let is_free = !path.starts_with(&doomed) && disk.remove_own(&doomed).is_ok();
            (is_free && disk.rename(path, &doomed, &stat).is_ok()).then_some(doomed)
        });
        disk.remove_own(doomed.as_deref().unwrap_or(path))
    };
    items.filter_map(|item| drop_item(item).err()).collect()
}

/// Removes an expired bucket whose items are gone, with any copy that a killed change left half made.
pub(in crate::gate) fn remove_bucket(bucket: &Bucket) {
    let leftovers = names_in(&bucket.dir).unwrap_or_default().into_iter().filter(|name| is_working_name(name.as_ref()));
    leftovers.for_each(|name| drop(Disk::new(Dirs::default()).remove_own(&bucket.dir.join(name))));
    bucket.remove_if_empty();
}

/// Corrects the indexes after a plan has restored or purged kept data, and removes the buckets that it emptied.
pub(super) fn tidy_after(plan: &Plan, trash: &Trash) {
    let mut taken = plan
        .steps
        .iter()
        .filter_map(|step| match &step.action {
            Action::Restore { from, .. } => Some((from, step)),
            Action::Delete { path } if plan.is_purge => Some((path, step)),
            _ => None,
        })
        .peekable();
    let Some(state_store) = taken.peek().map(|_| trash.state_store()) else { return };
    let mut buckets = BTreeSet::new();
    for (path, step) in taken {
        let Some((bucket, below)) = Store::bucket_holding(&state_store, path) else { continue };
        let mut names = below.iter();
        if let (Some(folder), Some(_)) = (names.next().and_then(|name| name.to_str()), names.next()) {
            let ((entries, bytes), (entries_left, bytes_left)) =
                (step.extent(), left_at(path).unwrap_or(step.extent()));
            bucket.note_removal(folder, (entries.saturating_sub(entries_left), bytes.saturating_sub(bytes_left)));
        }
        buckets.insert(bucket);
    }
    buckets.iter().for_each(Bucket::remove_if_empty);
}

/// How many entries and bytes a failed purge has left at `path`. `None` if that cannot be told.
fn left_at(path: &Path) -> Option<(u64, u64)> {
    let mut disk = Disk::new(Dirs::default());
    Some(match disk.find(path).ok()? {
        None => (0, 0),
        Some(file) if !file.is_dir() => (1, file.bytes()),
        Some(_) => {
            let tree = Tree::scan(&*disk.open(path).ok()?, path, &()).ok()?;
            (1 + tree.entry_count, tree.bytes)
        }
    })
}
