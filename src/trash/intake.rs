//! A bucket that stays open, for losses that come one at a time and by the thousand.

use std::{fs::File, io::Write, sync::Arc};

use jiff::Timestamp;

use super::{
    Bucket, Store, Trash,
    bucket::{add_line, describe},
};
use crate::{
    error::{OrCannot, Result},
    plan::Step,
    sys::{Dir, files},
};

pub(crate) struct Intake {
    pub(crate) bucket: Bucket,
    pub(crate) dir: Arc<Dir>,
    /// Its lock keeps the bucket from being removed while it is empty.
    index: File,
    /// The bytes that the store's running total does not have yet.
    uncounted: u64,
}

impl Trash {
    pub(crate) fn open_intake(&self, store: &Store, expires: Timestamp) -> Result<Intake> {
        let bucket = store.bucket(expires);
        let index = self.add_to_index(&bucket, expires, &[])?;
        let dir = Arc::new(Dir::open(&bucket.dir).or_cannot("open", &bucket.dir)?);
        Ok(Intake { bucket, dir, index, uncounted: 0 })
    }
}

impl Intake {
    /// Describes a step's loss before it arrives, and returns the name that it is to have.
    pub(crate) fn describe(&mut self, step: &Step, call: &str, number: u64, is_overwritten: bool) -> Result<String> {
        let (name, mut line) = (Store::item_name(call, number as usize), Vec::new());
        if let Some(mut description) = describe(step, &name, self.bucket.store.base(), Timestamp::now()) {
            description.overwritten = is_overwritten;
            add_line(&mut line, &description);
            self.uncounted = self.uncounted.saturating_add(description.bytes);
        }
        self.index.write_all(&line).or_cannot("write to", &self.bucket.dir).map(|()| name)
    }

    pub(crate) fn is_there(&self) -> bool {
        files::has_name(&self.index).unwrap_or(false)
    }

    pub(crate) fn uncounted(&self) -> u64 {
        self.uncounted
    }

    pub(crate) fn update_usage(&mut self) {
        if self.uncounted > 0 {
            self.bucket.store.add_to_usage(std::mem::take(&mut self.uncounted));
        }
    }

    pub(crate) fn close(mut self) {
        self.update_usage();
        drop(self.index);
        self.bucket.remove_if_empty();
    }
}
