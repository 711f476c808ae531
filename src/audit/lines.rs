//! Reads a file's lines from its end.

use std::{fs::File, io, path::Path};

use crate::sys::files::ReadWriteAt;

const BLOCK_BYTES: usize = 32 << 10;

pub(super) struct BackwardLines {
    file: File,
    /// Where in the file `buffer` starts.
    start: u64,
    buffer: Vec<u8>,
    /// How much of `buffer` has not been handed out.
    unread: usize,
}

impl BackwardLines {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { start: file.metadata()?.len(), file, buffer: Vec::new(), unread: 0 })
    }

    /// Makes what comes before `offset` in the latest line count as a line of its own.
    pub(super) fn put_back(&mut self, offset: u64) {
        self.unread = (offset - self.start) as usize;
    }

    /// A line and its offset in the file.
    pub(super) fn previous(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        loop {
            let end = self.unread;
            if let Some(newline) = memchr::memrchr(b'\n', &self.buffer[..end]) {
                self.unread = newline;
                return Ok(Some((self.start + newline as u64 + 1, &self.buffer[newline + 1..end])));
            }
            if self.start == 0 {
                self.unread = 0;
                return Ok((end > 0).then(|| (0, &self.buffer[..end])));
            }
            // Doubling keeps a huge batch's line from being copied over and over.
            let more = self.start.min(end.max(BLOCK_BYTES) as u64) as usize;
            let mut longer = vec![0; more + end];
            self.start -= more as u64;
            self.file.read_exact_at(&mut longer[..more], self.start)?;
            longer[more..].copy_from_slice(&self.buffer[..end]);
            (self.unread, self.buffer) = (longer.len(), longer);
        }
    }
}
