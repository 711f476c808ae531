//! Something that is kept.

use std::{
    fs,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::Serialize;

use super::{Bucket, format::Description};
use crate::{
    path::parent,
    sys::{Dir, Kind, Stat, file_time},
    text::{json, lossless, printable},
};

/// A file, link or folder in the trash, or an entry inside a kept folder.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrashItem {
    /// The path that it had. If that is no longer known, this is the same as `data`.
    #[serde(with = "lossless")]
    pub path: PathBuf,
    /// What it is.
    pub kind: Kind,
    /// The bytes in its files.
    pub bytes: u64,
    /// How many files, links and folders it consists of.
    pub entries: u64,
    /// When it was deleted or overwritten.
    pub time: Timestamp,
    /// When it will be dropped.
    pub expires: Timestamp,
    /// The id of the call that lost it.
    pub call: String,
    /// Whether it was overwritten, and not deleted.
    pub overwritten: bool,
    /// How many levels deep it lies in a folder that was deleted as a whole. 0 if it was lost by itself.
    pub depth: usize,
    /// Where its data is now, as a plain file or folder.
    #[serde(with = "lossless")]
    pub data: PathBuf,
    /// Where its call had moved it before losing it.
    #[serde(skip)]
    pub(crate) lost_at: Option<PathBuf>,
    /// Whether its removal has begun, so that it may be incomplete. It can only be purged.
    #[serde(skip)]
    pub(crate) is_remnant: bool,
}

impl TrashItem {
    /// `None` if it is gone.
    pub(super) fn new(bucket: &Bucket, name: &str, description: Option<&Description<'_>>) -> Option<Self> {
        let (data, expires) = (bucket.dir.join(name), bucket.expires()?);
        let call = name.split('-').next().unwrap_or(name).to_owned();
        let is_remnant = name.contains('.') || bucket.dir.extension().is_some();
        let Some(&Description { ref path, ref lost_at, kind, entries, bytes, time, overwritten, .. }) = description
        else {
            let stat = stat(&data)?;
            let ((entries, bytes), path, time) = (measure(&data, &stat), data.clone(), file_time(stat.changed));
            let (kind, overwritten, depth, lost_at) = (stat.kind, false, 0, None);
            return Some(Self {
                path,
                kind,
                bytes,
                entries,
                time,
                expires,
                call,
                overwritten,
                depth,
                data,
                lost_at,
                is_remnant,
            });
        };
        let base = bucket.store.base();
        let (path, lost_at) = (base.join(&path.0), lost_at.as_ref().map(|path| base.join(&path.0)));
        // The item itself is there, even if more was taken from it than its line counted.
        let entries = entries.max(1);
        Some(Self { path, kind, bytes, entries, time, expires, call, overwritten, depth: 0, data, lost_at, is_remnant })
    }

    /// The item as `fsgate trash --json` prints it.
    pub fn to_json(&self) -> String {
        printable(&json(self))
    }

    pub(crate) fn is_described(&self) -> bool {
        self.path.as_os_str() != self.data.as_os_str()
    }

    /// The position of the step that lost it, among its call's steps.
    pub(crate) fn position(&self) -> Option<usize> {
        self.data.file_stem()?.to_str()?.split_once('-')?.1.parse().ok()
    }

    /// The paths by which it can be named.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(self.path.as_path()).chain(self.lost_at.as_deref())
    }

    /// The entry at a relative path inside it. An empty path is the item itself.
    pub(crate) fn inner(&self, inner: &Path) -> Option<Self> {
        if inner.as_os_str().is_empty() {
            return Some(self.clone());
        }
        let data = self.data.join(inner);
        let stat = stat(&data)?;
        let ((entries, bytes), path) = (measure(&data, &stat), self.path.join(inner));
        Some(Self {
            path,
            kind: stat.kind,
            bytes,
            entries,
            depth: self.depth + inner.iter().count(),
            data,
            lost_at: None,
            ..self.clone()
        })
    }
}

/// No link is followed, since one in a kept folder can lead out of the trash.
fn stat(path: &Path) -> Option<Stat> {
    Dir::open(parent(path)).ok()?.stat(path.file_name()?).ok()?
}

/// The entries and bytes at a path, as far as they can be read.
fn measure(path: &Path, top: &Stat) -> (u64, u64) {
    let (mut entries, mut bytes) = (1, top.bytes());
    if top.is_dir() {
        walk(path, |entry| {
            entries += 1;
            bytes += entry.metadata().ok().filter(fs::Metadata::is_file).map_or(0, |file| file.len());
        });
    }
    (entries, bytes)
}

/// Visits all that a kept folder holds and this user can list. No link is followed.
pub(super) fn walk(top: &Path, mut visit: impl FnMut(&fs::DirEntry)) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().map_while(Result::ok) {
            visit(&entry);
            folders.extend(entry.file_type().is_ok_and(|kind| kind.is_dir()).then(|| entry.path()));
        }
    }
}
