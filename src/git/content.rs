//! Compares a file with a blob, byte for byte. No conversion is applied, so line endings and filters cannot hide a loss.

use std::{io::Read, path::Path};

use gix_hash::ObjectId;
use gix_object::tree::EntryMode;
use gix_odb::Header as _;

use crate::sys::{Dir, Kind, Stat, files::open_at_once};

/// Whether the repository holds `blob`, and it has the entry's kind and size. A partial clone may lack it.
pub(super) fn fits(mode: EntryMode, blob: ObjectId, stat: &Stat, objects: &gix_odb::Handle) -> bool {
    let is_same_kind =
        if mode.is_link() { stat.kind == Kind::Symlink } else { mode.is_blob() && stat.kind == Kind::File };
    is_same_kind && matches!(objects.try_header(&blob), Ok(Some(header)) if header.size() == stat.size)
}

/// Whether the entry at `path` is still the one with `stat`, and holds exactly `blob`.
pub(super) fn equals(path: &Path, stat: &Stat, blob: ObjectId) -> bool {
    id_of(path, stat, blob.kind()) == Some(blob)
}

fn id_of(path: &Path, stat: &Stat, hash: gix_hash::Kind) -> Option<ObjectId> {
    let mut hasher = gix_hash::hasher(hash);
    hasher.update(&gix_object::encode::loose_header(gix_object::Kind::Blob, stat.size));
    if stat.kind == Kind::Symlink {
        hasher.update(path.read_link().ok()?.as_os_str().as_encoded_bytes());
        let now = Dir::open(path.parent()?).ok()?.stat(path.file_name()?).ok()??;
        return (*now == **stat).then(|| hasher.try_finalize().ok())?;
    }
    let mut file = open_at_once(path).ok()?;
    let (mut buffer, mut left) = (vec![0; stat.size.min(1 << 17) as usize], stat.size);
    while left > 0 {
        let part = &mut buffer[..left.min(1 << 17) as usize];
        file.read_exact(part).ok()?;
        hasher.update(part);
        left -= part.len() as u64;
    }
    let now = Stat::of(&file).ok()?;
    (*now == **stat).then(|| hasher.try_finalize().ok())?
}
