//! The stand-in for a journal while one file is deleted, which must cost no flush and no new file.
//!
//! Each file in the folder is used again and again. It is locked while in use, and its first line is blank
//! unless a delete is under way or was killed. Recovery turns such a line into a journal.

use std::{
    fs::{File, OpenOptions},
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Disk, WorkingName,
    journal::{Intent, Journal, Location, Op, RequiredFolder, Subtree},
};
use crate::{
    error::{OrCannot, Result},
    state::{State, names_in, try_lock},
    stored,
    sys::{Dir, Dirs, Snapshot, files::ReadWriteAt},
    text::lossless,
};

const VERSION: u32 = 1;

const FOLDER: &str = "deleting";

/// The most deletes that can be noted at once.
const FILES: usize = 64;

#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    id: String,
    #[serde(with = "lossless")]
    path: PathBuf,
    entry: Snapshot,
    /// The inode number of its folder, since an unplugged drive leaves another folder of that name.
    #[serde(default)]
    folder: Option<u64>,
}

pub(super) struct PendingDelete(File);

impl PendingDelete {
    pub(super) fn note(state: &State, id: &str, path: &Path, entry: &Snapshot, folder: &Dir) -> io::Result<Self> {
        let folder = Some(folder.own_stat()?.inode);
        let note = Note { version: VERSION, id: id.into(), path: path.into(), entry: *entry, folder };
        let mut line = stored::encode(&note);
        line.push(b'\n');
        for number in 0..FILES {
            let file = state.open(&state.path(&format!("{FOLDER}/{number}")), &mut OpenOptions::new())?;
            if try_lock(&file)? && is_blank(&file)? {
                return file.write_all_at(&line, 0).map(|()| Self(file));
            }
        }
        Err(io::ErrorKind::ResourceBusy.into())
    }

    /// Blanks the note. If that fails, recovery finds no file set aside and blanks it.
    pub(super) fn clear(self) {
        let _ = self.0.write_all_at(b"\n", 0);
    }
}

/// The name that the file has between leaving its own and being removed.
pub(super) fn working_name(id: &str, path: &Path) -> PathBuf {
    WorkingName::Gone.path(&Location::new(path.into()), id, 0)
}

fn is_blank(file: &File) -> io::Result<bool> {
    let mut first = [b'\n'];
    file.read_at(&mut first, 0).map(|_| first == *b"\n")
}

/// The notes of dead processes, locked.
fn abandoned(state: &State) -> impl Iterator<Item = (PathBuf, File)> {
    let folder = state.path(FOLDER);
    names_in(&folder).unwrap_or_default().into_iter().filter_map(move |name| {
        let path = folder.join(name);
        let file = File::options().read(true).write(true).open(&path).ok()?;
        (!is_blank(&file).ok()? && try_lock(&file).ok()?).then_some((path, file))
    })
}

/// Writes a journal for each killed delete that may have left its file under the working name.
pub(super) fn journal_killed_deletes(state: &State) -> Result<()> {
    abandoned(state).try_for_each(|(file_path, mut file)| {
        let mut text = Vec::new();
        file.read_to_end(&mut text).or_cannot("read", &file_path)?;
        let line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
        // Nothing is renamed before the line is whole.
        if let Some(Note { id, path, entry, folder, .. }) = stored::decode(line, VERSION, &file_path)? {
            let (mut disk, at) = (Disk::new(Dirs::default()), Location::new(path));
            let is_set_aside = disk.find(&working_name(&id, &at.path))?.is_some();
            let found = disk.folder_stat(at.staging_dir());
            if is_set_aside || !found.is_ok_and(|found| folder.is_none_or(|inode| inode == found.inode)) {
                let mounted = folder.filter(|_| !is_set_aside);
                let required_folders = vec![RequiredFolder { path: at.staging_dir().into(), mounted, born: None }];
                let ops = vec![Op::Delete { at, item: Subtree::new(entry, None) }];
                Journal::create(state, &id, &Intent { required_folders, renumbers: false, ops })?.make_durable()?;
            }
        }
        PendingDelete(file).clear();
        Ok(())
    })
}
