//! The trash as a list, and one kept entry with its versions and what it holds.

use std::time::Duration;

use askama::Template;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::api::{View, parse};
use crate::{
    Code, EntryKind, Gate, TrashItem, TrashQuery,
    approval::Folder,
    error::Result,
    text::{StoredPath, counted, json, shown, size},
    time::{ago, roughly},
};

/// How the page names one version of one entry to the server. Any bytes survive the way there and back.
#[derive(Serialize, Deserialize)]
pub(super) struct Version {
    pub(super) path: StoredPath,
    pub(super) data: StoredPath,
}

/// An item as a row.
struct Kept {
    item: TrashItem,
    /// How many versions of its path the list has.
    versions: usize,
}

#[derive(Template)]
#[template(path = "trash.html", config = "src/web/askama.toml")]
pub(super) struct Listing {
    /// The newest version of each path.
    rows: Vec<Kept>,
    folder: Folder,
    total: String,
    has_more: bool,
    is_search: bool,
    problems: Vec<String>,
}

impl Listing {
    pub(super) fn read(gate: &Gate, count: usize, view: &View) -> Result<Self> {
        let word = Some(view.word.trim()).filter(|word| !word.is_empty());
        let query = word.into_iter().fold(TrashQuery::default(), TrashQuery::containing);
        let mut listing = gate.trash_in_any_order(&query)?;
        if listing.items.iter().any(|item| item.kind == EntryKind::Directory) {
            listing = listing.with_folders_whole();
        }
        let latest = listing.latest_paths(count).into_iter();
        let rows: Vec<_> = latest.map(|(item, versions)| Kept { item: item.clone(), versions }).collect();
        let has_more = rows.iter().map(|row| row.versions).sum::<usize>() < listing.items.len();
        let folder = Folder::holding(&rows.iter().map(Kept::path).collect::<Vec<_>>());
        let total = format!("{}, {}", counted(listing.items.len() as u64, "item", "items"), size(listing.bytes));
        Ok(Self { rows, folder, total, has_more, is_search: word.is_some(), problems: listing.problems })
    }
}

#[derive(Template)]
#[template(path = "entry.html", config = "src/web/askama.toml")]
pub(super) struct Entry {
    /// Newest first.
    versions: Vec<Kept>,
    /// The place among them of the one that was asked for.
    chosen: usize,
    inside: Vec<Kept>,
    has_more: bool,
}

impl Entry {
    pub(super) fn read(gate: &Gate, count: usize, view: &View) -> Result<Self> {
        let Version { path, data } = parse(view.entry.as_bytes())?;
        let versions = gate.kept_versions(&path.0)?;
        let gone = || Code::NotFound.error(format!("this version of {} is no longer kept", shown(&path.0)));
        let chosen = versions.iter().position(|version| version.data == data.0).ok_or_else(gone)?;
        let inside = if versions[chosen].entries > 1 { gate.kept_inside(&versions[chosen])? } else { Vec::new() };
        let rows = |items: Vec<TrashItem>, count| {
            items.into_iter().take(count).map(|item| Kept { item, versions: 1 }).collect()
        };
        Ok(Self {
            has_more: inside.len() > count,
            inside: rows(inside, count),
            versions: rows(versions, usize::MAX),
            chosen,
        })
    }

    fn path(&self) -> String {
        self.versions[self.chosen].path()
    }
}

impl Kept {
    fn path(&self) -> String {
        shown(&self.item.path) + if self.item.kind == EntryKind::Directory { "/" } else { "" }
    }

    fn version(&self) -> String {
        json(&Version { path: StoredPath(self.item.path.clone()), data: StoredPath(self.item.data.clone()) })
    }

    fn size(&self) -> String {
        match self.item.entries.saturating_sub(1) {
            _ if self.item.kind == EntryKind::Symlink => "link".into(),
            0 => size(self.item.bytes),
            inside => format!("{}, {}", counted(inside, "item", "items"), size(self.item.bytes)),
        }
    }

    fn story(&self) -> String {
        let how = match self.item {
            TrashItem { overwritten: true, .. } => "overwritten",
            TrashItem { depth: 1.., .. } => "deleted with its folder",
            _ => "deleted",
        };
        let left = self.item.expires.duration_since(Timestamp::now()).try_into().unwrap_or_default();
        format!("{how} {}, {} left", ago(self.item.time, Duration::from_secs(60)), roughly(left))
    }
}
