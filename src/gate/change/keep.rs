//! Where deleted and replaced data waits for an undo: in buckets named by the second at which they expire.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;

use super::{Disk, journal};
use crate::{
    error::{Error, OrCannot, Result},
    path::parent,
    state::{State, names_in},
    sys::Dirs,
    text::shown,
};

const STORE: &str = "kept/v1";

/// Expiry is rounded up to this fraction of `keep`, so that finding what expired lists few names.
const BUCKETS: u64 = 64;

pub(in crate::gate) fn expiry(keep: Duration) -> Timestamp {
    let earliest = (Timestamp::now() + keep).as_second().unsigned_abs() + 1;
    let rounded = earliest.next_multiple_of((keep.as_secs() / BUCKETS).max(1));
    Timestamp::from_second(rounded.cast_signed()).unwrap_or(Timestamp::MAX)
}

pub(in crate::gate) fn bucket(state: &State, until: Timestamp) -> PathBuf {
    state.path(STORE).join(until.as_second().to_string())
}

/// The name in its bucket of what a call's step destroyed.
pub(in crate::gate) fn name(id: &str, position: usize) -> String {
    format!("{id}-{position}")
}

/// Returns the bucket's real path.
pub(super) fn make_bucket(state: &State, until: Timestamp) -> Result<PathBuf> {
    let bucket = bucket(state, until);
    let make = || {
        if !bucket.is_dir() {
            state.make_dir(&bucket).or_cannot("make", &bucket)?;
            bucket.ancestors().skip(1).take(3).try_for_each(journal::flush_folder)?;
        }
        bucket.canonicalize().or_cannot("reach", &bucket)
    };
    make().map_err(|error| error.and("nothing can be kept, so nothing was changed"))
}

/// Something that a call deleted or replaced.
pub(in crate::gate) struct KeptItem {
    /// Its real path.
    pub(in crate::gate) path: PathBuf,
    /// The call's id and the step's position, as far as the name tells.
    pub(in crate::gate) step: Option<(String, usize)>,
}

pub(in crate::gate) fn has_expired(state: &State) -> bool {
    buckets(state, has_run_out).is_ok_and(|buckets| !buckets.is_empty())
}

/// All that is kept, and what could not be dropped when its time came.
pub(in crate::gate) fn items(state: &State) -> Result<Vec<KeptItem>> {
    let mut items = Vec::new();
    for bucket in buckets(state, |_| true)? {
        items.extend(items_in(state, &bucket)?.0);
    }
    Ok(items)
}

/// Returns why some items stay. Their bucket gets a name that no longer expires, so they are reported only once.
pub(in crate::gate) fn drop_expired(state: &State) -> Result<Vec<Error>> {
    let mut failures = Vec::new();
    for bucket in buckets(state, has_run_out)? {
        let (items, is_needed) = items_in(state, &bucket)?;
        let stuck = drop_items(items.iter().map(|item| &*item.path));
        if stuck.is_empty() {
            let _ = fs::remove_dir(&bucket);
        } else if !is_needed && fs::rename(&bucket, bucket.with_extension("stuck")).is_ok() {
            let place = shown(bucket.with_extension("stuck"));
            failures
                .extend(stuck.into_iter().map(|error| error.and(format_args!("it has expired, and stays in {place}"))));
        } else {
            failures.extend(stuck);
        }
    }
    Ok(failures)
}

/// Goes on after a failure, and returns an error for each item that stays.
pub(super) fn drop_items<'a>(items: impl Iterator<Item = &'a Path>) -> Vec<Error> {
    let (mut disk, mut buckets) = (Disk::new(Dirs::default()), BTreeSet::new());
    let mut drop_item = |path: &'a Path| {
        buckets.insert(parent(path));
        // A folder that is half gone must not pass for whole, so it first loses the name that an undo looks for.
        let doomed = path.with_extension("dropped");
        let is_renamed =
            disk.find(path)?.is_some_and(|stat| stat.is_dir() && disk.rename(path, &doomed, &stat).is_ok());
        disk.remove_own(if is_renamed { &doomed } else { path })
    };
    let failures = items.filter_map(|item| drop_item(item).err()).collect();
    // A bucket that is not empty stays.
    buckets.into_iter().for_each(|bucket| drop(fs::remove_dir(bucket)));
    failures
}

/// The items in a bucket, and whether it also holds some that an unfinished change needs for its rollback.
fn items_in(state: &State, bucket: &Path) -> Result<(Vec<KeptItem>, bool)> {
    let names = names_in(bucket)?;
    // Listed after the names, so that no change that is under way is missed.
    let unfinished = names_in(&journal::folder(state))?;
    let (needed, free): (Vec<_>, Vec<_>) = names.iter().partition(|name| unfinished.iter().any(|id| name.contains(id)));
    let item = |name: &String| KeptItem {
        path: bucket.join(name),
        step: name.split_once('-').and_then(|(id, position)| Some((id.into(), position.parse().ok()?))),
    };
    Ok((free.into_iter().map(item).collect(), !needed.is_empty()))
}

fn has_run_out(bucket: &str) -> bool {
    bucket.parse().is_ok_and(|until: i64| until <= Timestamp::now().as_second())
}

/// The real paths of the buckets whose names are wanted.
pub(super) fn buckets(state: &State, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let store = state.path(STORE);
    let paths = names_in(&store)?.into_iter().filter(|name| is_wanted(name)).map(|name| store.join(name));
    paths.filter(|path| path.is_dir()).map(|path| path.canonicalize().or_cannot("reach", &path)).collect()
}
