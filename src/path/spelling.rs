//! How a name is spelled on disk.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    ffi::{OsStr, OsString},
};

use unicode_normalization::UnicodeNormalization;

use super::NodeId;
use crate::{
    sys::{self, Dir, Stat},
    text::folded,
};

#[derive(Debug, Default)]
pub(super) struct Spellings {
    /// For folders that seem to fold letter case or Unicode form: each name, after its folded form.
    listings: HashMap<NodeId, BTreeSet<(String, OsString)>>,
    /// The latest folder seen to tell letter cases apart. A batch tends to stay in one for a while.
    case_sensitive: Option<NodeId>,
}

impl Spellings {
    /// The name in the folder's listing for an entry that was found as `name`.
    ///
    /// No portable call tells whether a folder folds names, so another spelling is tried first. Inode
    /// numbers cannot settle it: FUSE may give each spelling of one file its own.
    pub(super) fn on_disk(&mut self, folder: NodeId, dir: &Dir, name: &OsStr, stat: &Stat) -> sys::Result<OsString> {
        if name.is_ascii() && self.case_sensitive == Some(folder) {
            return Ok(name.to_owned());
        }
        let others = other_spellings(name);
        if !others.iter().any(|other| matches!(dir.stat(other.as_ref()), Ok(Some(_)))) {
            if name.is_ascii() && !others.is_empty() {
                self.case_sensitive = Some(folder);
            }
            return Ok(name.to_owned());
        }
        let listing = match self.listings.entry(folder) {
            Entry::Occupied(listed) => listed.into_mut(),
            Entry::Vacant(unlisted) => {
                let keyed = dir.names()?.map(|name| name.map(|name| (folded(&name).into_owned(), name)));
                unlisted.insert(keyed.collect::<sys::Result<_>>()?)
            }
        };
        let key = folded(name).into_owned();
        let alike = listing.range((key.clone(), OsString::new())..).take_while(|(other, _)| *other == key);
        let alike: Vec<&OsString> = alike.map(|(_, name)| name).collect();
        let is_it = |other: &&OsString| matches!(dir.stat(other), Ok(Some(found)) if found.inode == stat.inode);
        let listed = match alike[..] {
            [only] => Some(only),
            _ if alike.iter().any(|&other| other == name) => return Ok(name.to_owned()),
            // An alias of another kind, such as FAT's short names.
            _ => listing.iter().map(|(_, name)| name).find(is_it),
        };
        listed.cloned().ok_or(sys::os::NOT_FOUND)
    }
}

fn other_spellings(name: &OsStr) -> Vec<String> {
    let Some(name) = name.to_str() else { return Vec::new() };
    let mut others = Vec::new();
    if name.bytes().any(|byte| byte.is_ascii_lowercase()) {
        others.push(name.to_ascii_uppercase());
    } else {
        others.push(name.to_lowercase());
    }
    if !name.is_ascii() {
        others.extend([name.to_uppercase(), name.nfc().collect(), name.nfd().collect()]);
    }
    others.retain(|other| other != name);
    others
}
