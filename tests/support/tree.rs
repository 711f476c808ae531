//! Snapshots of a folder, to compare before and after.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

pub type Tree = BTreeMap<PathBuf, Entry>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File {
        /// The text if it is short, else its digest.
        contents: String,
        mode: u32,
        modified: SystemTime,
    },
    Folder {
        mode: u32,
    },
    Link(PathBuf),
    Fifo,
    Socket,
    Device,
}

impl Entry {
    fn read(path: &Path) -> Self {
        let metadata = path.symlink_metadata().unwrap();
        let mode = metadata.mode() & 0o7777;
        match metadata.file_type() {
            kind if kind.is_file() => Self::File {
                contents: abridged(&fs::read(path).unwrap()),
                mode,
                modified: metadata.modified().unwrap(),
            },
            kind if kind.is_dir() => Self::Folder { mode },
            kind if kind.is_symlink() => Self::Link(path.read_link().unwrap()),
            kind if kind.is_fifo() => Self::Fifo,
            kind if kind.is_socket() => Self::Socket,
            _ => Self::Device,
        }
    }
}

fn abridged(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if text.len() <= 300 => text.to_owned(),
        _ => format!("{} bytes, {:x}", bytes.len(), Sha256::digest(bytes)),
    }
}

pub const STORE_PREFIX: &str = ".fsgate-trash-";

pub fn is_store(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(STORE_PREFIX.as_bytes())
}

/// Everything below `folder` but the trash, by relative path.
pub fn snapshot(folder: &Path) -> Tree {
    let mut tree = Tree::new();
    walk(folder, &mut |path| {
        let relative = path.strip_prefix(folder).unwrap();
        if path != folder && !relative.iter().any(is_store) {
            tree.insert(relative.into(), Entry::read(path));
        }
    });
    tree
}

/// Visits `path`, then all that can be listed below it, following no link.
pub fn walk(path: &Path, visit: &mut dyn FnMut(&Path)) {
    visit(path);
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let entries: Vec<_> = path.read_dir().into_iter().flatten().flatten().collect();
        entries.iter().for_each(|entry| walk(&entry.path(), visit));
    }
}
