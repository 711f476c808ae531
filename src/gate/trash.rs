//! The trash as the interfaces and embedders read it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::{Gate, change};
use crate::{
    audit::{Log, LogEntry},
    error::{OrCannot, Result},
    trash::{TrashItem, TrashListing, TrashQuery, find_version, versions_at},
};

/// What the stores hold, and why some of it could not be read.
#[derive(Default)]
pub(super) struct Kept {
    pub(super) items: Vec<TrashItem>,
    pub(super) problems: Vec<String>,
}

impl Gate {
    /// Lists what is kept. It works while the policy is broken.
    ///
    /// No file is touched, but like any use of a store, it makes one private again that others were allowed to read.
    pub fn trash(&self, query: &TrashQuery) -> Result<TrashListing> {
        self.trash_in_any_order(query).map(TrashListing::newest_first)
    }

    pub(crate) fn trash_in_any_order(&self, query: &TrashQuery) -> Result<TrashListing> {
        let mut query = query.clone();
        query.below = query.below.map(|folder| folder.canonicalize().or_cannot("reach", &folder)).transpose()?;
        let Kept { items, problems } = self.kept_where(query.below.as_slice(), query.word())?;
        Ok(TrashListing { problems, ..query.select(items) })
    }

    /// Every kept version of a real path, newest first, also from inside kept folders.
    pub fn kept_versions(&self, path: &Path) -> Result<Vec<TrashItem>> {
        let items = self.restorable()?;
        Ok(versions_at(&items, path).iter().map(|version| version.made_whole(&items)).collect())
    }

    /// What lies directly in a kept folder, folders first and then by name.
    pub fn kept_inside(&self, folder: &TrashItem) -> Result<Vec<TrashItem>> {
        let items = self.restorable()?;
        Ok(find_version(&items, &folder.path, &folder.data).map_or_else(Vec::new, |folder| folder.children(&items)))
    }

    fn restorable(&self) -> Result<Vec<TrashItem>> {
        Ok(self.kept(&[])?.items.into_iter().filter(|item| !item.is_remnant).collect())
    }

    /// The items of every store that can hold something from at or below these real paths. With no paths, of all.
    pub(super) fn kept(&self, paths: &[PathBuf]) -> Result<Kept> {
        self.kept_where(paths, None)
    }

    /// The same, but files whose paths cannot hold the word may be left out.
    fn kept_where(&self, paths: &[PathBuf], word: Option<&str>) -> Result<Kept> {
        let rules = paths.is_empty().then(|| self.rules.current().ok()).flatten();
        let places =
            rules.iter().flat_map(|rules| rules.bounds.roots.iter().map(|root| &root.real).chain(&rules.bases.base));
        let is_related = |base: &Path| paths.iter().any(|path| path.starts_with(base) || base.starts_with(path));
        let mut kept = Kept::default();
        for store in self.trash.stores(paths.iter().chain(places).map(PathBuf::as_path))? {
            // A store is missing before its first use, and while its drive is.
            if !((paths.is_empty() || is_related(store.base())) && store.dir.symlink_metadata().is_ok()) {
                continue;
            }
            let buckets = store
                .open()
                .and_then(|_| store.buckets())
                .map_or_else(|error| vec![Err(error)], |all| all.iter().map(|bucket| bucket.items_for(word)).collect());
            for items in buckets {
                match items {
                    Ok(items) if kept.items.is_empty() => kept.items = items,
                    Ok(items) => kept.items.extend(items),
                    Err(error) => kept.problems.push(error.message),
                }
            }
        }
        // Listed after the items, so that no change that is under way is missed. Its rollback may need them.
        let unfinished = change::unfinished(&self.state)?;
        kept.items.retain(|item| !unfinished.contains(&item.call));
        describe_by_log(&self.log, &mut kept.items);
        Ok(kept)
    }
}

/// The first release wrote no index, and a line of one may be damaged. The log may still tell of such items.
pub(super) fn describe_by_log(log: &Log, items: &mut [TrashItem]) {
    let mut by_call = HashMap::<String, Vec<&mut TrashItem>>::new();
    for item in items.iter_mut().filter(|item| !item.is_described()) {
        by_call.entry(item.call.clone()).or_default().push(item);
    }
    let Some(Ok(reader)) = (!by_call.is_empty()).then(|| log.reader()) else { return };
    let mut reader = reader.mentioning(&["kept_until"]);
    while !by_call.is_empty()
        && let Ok(Some(LogEntry { record: call, .. })) = reader.previous()
    {
        for item in by_call.remove(&call.id).into_iter().flatten() {
            let find =
                |number| call.changes.binary_search_by_key(&Some(number as u64), |step| step.number).unwrap_or(number);
            let Some(step) = item.position().and_then(|number| call.changes.get(find(number))) else { continue };
            let Some((lost_at, _)) = step.loss() else { continue };
            let origin = step.origins.iter().find(|origin| !origin.is_inside);
            item.path = origin.map_or(lost_at, |origin| &origin.path).into();
            item.lost_at = origin.map(|_| lost_at.into());
            (item.time, item.overwritten) = (call.time, step.replaces.is_some());
        }
    }
}
