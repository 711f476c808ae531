//! The queue's files. Each request is a folder named by its id. One lock, held briefly, orders all changes.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard},
    time::{Instant, SystemTime},
};

use super::{
    Queue,
    binding::is_id,
    format::{QueueFile, RequestFile, Stakes, StepsFile},
};
use crate::{
    error::{Code, Error, OrCannot, Result},
    state::{Priority, if_present, names_in},
    stored,
    sys::lock,
    text::shown,
};

/// The sizes and times of a request's steps and stakes.
pub(super) type Stamps = [Option<(u64, SystemTime)>; 2];

pub(super) struct Lock {
    file: File,
    /// When this process last looked through a full queue.
    pub(super) last_full_sweep: MutexGuard<'static, Option<Instant>>,
}

impl Queue {
    pub(super) fn remove(&self, id: &str) -> Result<()> {
        // The request goes first, so that a kill cannot leave it to be answered twice.
        let request = self.file(id, RequestFile::NAME);
        if_present(fs::remove_file(&request)).or_cannot("remove", &request)?;
        let folder = crate::path::parent(&request);
        match if_present(fs::remove_dir_all(folder)) {
            // A waiting call can set its mark at any moment.
            Err(error) if error.kind() == std::io::ErrorKind::DirectoryNotEmpty => Ok(()),
            removed => removed.map(drop).or_cannot("remove", folder),
        }
    }

    pub(super) fn write<T: QueueFile>(&self, id: &str, content: &T, priority: Option<Priority>) -> Result<()> {
        self.state.write(&self.file(id, T::NAME), &content.encode(), priority)
    }

    /// `None` if the file is missing or damaged.
    pub(super) fn read<T: QueueFile>(&self, id: &str) -> Result<Option<T>> {
        if !is_id(id) {
            return Ok(None);
        }
        let path = self.file(id, T::NAME);
        if_present(fs::read(&path)).or_cannot("read", &path)?.map_or(Ok(None), |json| T::decode(&json, &path))
    }

    /// Like [`Queue::read`], but damage is an error.
    pub(super) fn read_undamaged<T: QueueFile>(&self, id: &str) -> Result<Option<T>> {
        match self.read(id)? {
            None if is_id(id) && self.file(id, T::NAME).exists() => Err(damaged(&self.file(id, T::NAME))),
            read => Ok(read),
        }
    }

    /// The damage to a request's steps or stakes. A full disk may have left them out, which is none.
    pub(super) fn damage_to_details(&self, id: &str) -> Result<Option<Error>> {
        Ok(self.damage_to::<StepsFile<'_>>(id)?.or(self.damage_to::<Stakes>(id)?))
    }

    /// A file that has a checksum is not parsed.
    fn damage_to<T: QueueFile>(&self, id: &str) -> Result<Option<Error>> {
        let path = self.file(id, T::NAME);
        let Some(json) = if_present(fs::read(&path)).or_cannot("read", &path)? else { return Ok(None) };
        let is_sound = stored::checksum_matches(&json) == Some(true) || T::decode(&json, &path)?.is_some();
        Ok((!is_sound).then(|| damaged(&path)))
    }

    pub(super) fn stamps_of_details(&self, id: &str) -> Stamps {
        let stamp = |name| fs::metadata(self.file(id, name)).and_then(|file| Ok((file.len(), file.modified()?))).ok();
        [StepsFile::NAME, Stakes::NAME].map(stamp)
    }

    pub(super) fn ids(&self) -> Result<Vec<String>> {
        Ok(names_in(&self.state.path("queue"))?.into_iter().filter(|name| is_id(name)).collect())
    }

    pub(super) fn file(&self, id: &str, name: &str) -> PathBuf {
        self.state.path(&format!("queue/{id}/{name}"))
    }

    pub(super) fn lock(&self) -> Result<Lock> {
        // Threads take turns first, so that many waiting calls do not hold a file each.
        static THREADS: Mutex<Option<Instant>> = Mutex::new(None);
        let threads = lock(&THREADS);
        Ok(Lock { file: self.state.lock("queue/lock")?, last_full_sweep: threads })
    }

    /// A number that changes whenever a request comes or is answered. It costs one `stat`.
    pub(crate) fn revision(&self) -> u64 {
        fs::metadata(self.state.path("queue/lock")).map_or(0, |lock| lock.len())
    }

    /// The lock file's length is the revision: file times are too coarse, and a sparse file takes no space.
    pub(super) fn advance_revision(&self, lock: &Lock) -> Result<()> {
        lock.file.set_len((self.revision() + 1) % (1 << 20)).or_cannot("write", &self.state.path("queue/lock"))
    }
}

fn damaged(path: &Path) -> Error {
    let error = Code::FsError.error(format!("{} is damaged", shown(path)));
    error.hint("Nothing was done for that request. The call has to be made again, with all its steps.")
}
