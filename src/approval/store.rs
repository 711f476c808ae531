//! The queue's files. Each request is a folder named by its id. One lock, held briefly, orders all changes.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use super::{
    Queue,
    binding::is_id,
    format::{QueueFile, RequestFile},
};
use crate::{
    error::{Code, OrCannot, Result},
    state::{if_present, names_in},
    text::shown,
};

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

    pub(super) fn write<T: QueueFile>(&self, id: &str, content: &T) -> Result<()> {
        self.state.write(&self.file(id, T::NAME), &content.encode())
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
            None if is_id(id) && self.file(id, T::NAME).exists() => {
                let error = Code::FsError.error(format!("{} is damaged", shown(self.file(id, T::NAME))));
                Err(error.hint("Nothing was done for that request. The call has to be made again, with all its steps."))
            }
            read => Ok(read),
        }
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
        let threads = THREADS.lock().unwrap_or_else(PoisonError::into_inner);
        let file = self.state.lock_file("queue/lock")?;
        file.lock().or_cannot("lock", &self.state.path("queue/lock"))?;
        Ok(Lock { file, last_full_sweep: threads })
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
