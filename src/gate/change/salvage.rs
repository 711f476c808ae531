//! Brings to light what a change with a damaged journal had set aside.
//!
//! Nothing is removed or replaced, since the journal cannot be trusted to tell a copy from the only one.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use serde::{Deserialize, de::DeserializeOwned};

use super::{
    Run,
    journal::Flaw,
    keep,
    op::{Op, Site},
};
use crate::{
    error::Result,
    path::{WORKING_PREFIX, parent},
    sys::Stat,
    text::{lossless, shown},
};

#[derive(Deserialize)]
struct StoredPath(#[serde(with = "lossless")] PathBuf);

/// Where the ops that are still legible found their entries.
#[derive(Default)]
struct Origins<'a> {
    /// By inode number and birth time.
    sites: HashMap<(u64, i64), &'a Site>,
    /// What was sent to each of fsgate's own names, where it may have arrived as a copy.
    sent: HashMap<&'a Path, &'a Stat>,
}

impl<'a> Origins<'a> {
    fn new(ops: &'a [Op]) -> Self {
        let mut origins = Self::default();
        for op in ops {
            for (entry, site) in op.entries().zip(op.sites()) {
                origins.sites.entry((entry.inode, entry.born)).or_insert(site);
            }
            if let Op::Move(op) = op {
                origins.sent.insert(&op.to.path, &op.entry);
            }
        }
        origins
    }

    fn of(&self, hidden: &Path, found: &Stat) -> Option<&'a Site> {
        let entry = self.sent.get(hidden).map_or(found, |sent| sent);
        self.sites.get(&(entry.inode, entry.born)).copied()
    }
}

/// Each value that can still be read after a `key` in the text, starting `skip` bytes into the key.
fn legible<'a, T: DeserializeOwned>(
    text: &'a [u8],
    key: &'a str,
    skip: usize,
) -> impl Iterator<Item = (usize, T)> + 'a {
    memchr::memmem::find_iter(text, key).filter_map(move |at| {
        Some((at, T::deserialize(&mut serde_json::Deserializer::from_slice(&text[at + skip..])).ok()?))
    })
}

fn legible_ops(text: &[u8]) -> Vec<Op> {
    let mut ops: Vec<_> = [r#"{"move":"#, r#"{"delete":"#].iter().flat_map(|key| legible(text, key, 0)).collect();
    ops.sort_by_key(|(at, _)| *at);
    ops.into_iter().map(|(_, op)| op).collect()
}

impl Run<'_> {
    /// Leaves a note if it finds anything.
    pub(super) fn salvage(&mut self, text: &[u8], flaw: Flaw) -> Result<()> {
        const PATH: &str = r#""path":"#;
        // A folder that holds working names is named once as a foothold and again in each op, so one flaw hides none.
        let paths: BTreeSet<PathBuf> = legible(text, PATH, PATH.len()).map(|(_, StoredPath(path))| path).collect();
        let buckets = keep::buckets(&self.journal.state, |_| true)?;
        let folders = paths.iter().filter(|path| path.is_absolute()).flat_map(|path| path.ancestors());
        let folders: BTreeSet<&Path> = folders.filter(|path| !buckets.iter().any(|bucket| bucket == path)).collect();

        let ops = legible_ops(text);
        let origins = Origins::new(&ops);
        let id = self.journal.id.clone();
        let working = self.entries_starting(folders, &format!("{WORKING_PREFIX}{id}-"));
        let kept = self.entries_starting(buckets.iter().map(PathBuf::as_path), &format!("{id}-"));
        let mut back = 0;
        for (number, (hidden, stat)) in working.iter().chain(&kept).enumerate() {
            let origin = origins.of(hidden, stat);
            if flaw == Flaw::DamagedProgress
                && origin.is_some_and(|site| self.disk.rename(hidden, &site.path, stat).is_ok())
            {
                back += 1;
                continue;
            }
            let folder = match origin.map(Site::shelter) {
                _ if number < working.len() => parent(hidden).to_owned(),
                Some(folder) if paths.contains(folder) && self.disk.open(folder).is_ok() => folder.to_owned(),
                // In its bucket it would expire.
                _ => parent(hidden).ancestors().nth(3).unwrap_or(hidden).to_owned(),
            };
            let name = origin.map_or(hidden.as_path(), |site| &site.path).file_name().unwrap_or_default();
            let note = match self.make_visible(number, &Site::in_stable_folder(folder.join(name)), hidden, stat) {
                Ok(visible) => format!("what it had set aside is now {}", shown(visible)),
                Err(error) => format!("{error}, so move that by hand"),
            };
            self.notes.push(note);
        }
        if back > 0 {
            self.notes.push(format!("{back} of the entries that it had set aside have their names back"));
        }
        self.disk.flush()
    }

    /// Most of the `folders` may be files, or missing.
    fn entries_starting<'p>(
        &mut self,
        folders: impl IntoIterator<Item = &'p Path>,
        prefix: &str,
    ) -> Vec<(PathBuf, Stat)> {
        let mut found = Vec::new();
        for folder in folders {
            let Ok(dir) = self.disk.open(folder) else { continue };
            let names = dir.names().into_iter().flatten().map_while(Result::ok);
            let names = names.filter(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()));
            found.extend(names.filter_map(|name| Some((folder.join(&name), dir.stat(&name).ok()??))));
        }
        found
    }
}
