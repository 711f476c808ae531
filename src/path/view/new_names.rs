//! Finds a name that the batch gave under another spelling, as a file system that folds case will.

use std::{collections::HashMap, ffi::OsStr, ffi::OsString};

use unicode_normalization::UnicodeNormalization;

use super::{NodeId, Origin, View};
use crate::sys::Dir;

#[derive(Debug, Default)]
pub(super) struct NewNames {
    /// The latest name that the batch gave, by its folder and its upper-case form.
    given: HashMap<(NodeId, String), OsString>,
    folds_case: HashMap<NodeId, bool>,
}

impl NewNames {
    pub(super) fn note(&mut self, folder: NodeId, name: &OsStr) {
        self.given.extend(upper_case(name).map(|key| ((folder, key), name.to_owned())));
    }
}

impl View {
    pub(super) fn new_child_in_other_case(&mut self, folder: NodeId, name: &OsStr) -> Option<NodeId> {
        let node = &self.nodes[folder.0];
        if !node.touched {
            return None;
        }
        let given = self.new_names.given.get(&(folder, upper_case(name)?))?;
        let child = (*node.children.get(given)?)?;
        // A folder that is made or moved takes on the ways of the place where it ends up.
        let placed = self.lineage(folder).filter(|node| !matches!(self.nodes[node.0].origin, Origin::InPlace)).last();
        self.folds_case(placed.map_or(folder, |placed| self.parent(placed))).then_some(child)
    }

    /// A folder with no name to try is taken to behave as the one above it on its file system.
    fn folds_case(&mut self, folder: NodeId) -> bool {
        if let Some(&known) = self.new_names.folds_case.get(&folder) {
            return known;
        }
        let tried = self.open(folder).ok().flatten().and_then(|dir| try_other_case(&dir));
        let folds = tried.unwrap_or_else(|| {
            folder != NodeId::TOP && self.is_mount(folder) == Ok(false) && self.folds_case(self.parent(folder))
        });
        self.new_names.folds_case.insert(folder, folds);
        folds
    }
}

/// Whether an entry answers to a name that is not listed. Planning may not write, so it needs an entry to try.
fn try_other_case(dir: &Dir) -> Option<bool> {
    let respelled = |name: OsString| {
        [name.to_ascii_uppercase(), name.to_ascii_lowercase()].into_iter().find(|other| *other != name)
    };
    let other = dir.names().ok()?.map_while(Result::ok).find_map(respelled)?;
    Some(dir.stat(&other).ok()?.is_some() && dir.names().ok()?.all(|name| name.is_ok_and(|name| name != other)))
}

/// Only what every folding file system unites: exFAT keeps ß apart from ss, and one Unicode form from another.
fn upper_case(name: &OsStr) -> Option<String> {
    let upper = |c: char| match c.to_uppercase() {
        mut upper if upper.len() == 1 && c.to_lowercase().eq(upper.clone().flat_map(char::to_lowercase)) => {
            upper.next().unwrap_or(c)
        }
        _ => c,
    };
    Some(match name.to_str()? {
        name if name.is_ascii() => name.to_ascii_uppercase(),
        name if crate::sys::paths::FOLDS_UNICODE_FORM => name.nfd().map(upper).collect(),
        name => name.chars().map(upper).collect(),
    })
}
