//! The journal file, locked while its process lives.
//!
//! It is JSON Lines: a status of fixed width, rewritten in place; the [`Intent`]; then a line for each [`Event`]. The
//! intent and each event are followed by a line with the checksum of all of them so far.

mod format;
mod parse;

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File, OpenOptions},
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use crc32fast::Hasher;
pub(super) use format::*;
pub(super) use parse::Flaw;
use serde::Serialize;

use crate::{
    error::{OrCannot, Result},
    path::parent,
    state::{Priority, State, if_present, try_lock, write_failure},
    stored, sys,
    sys::files::{ReadWriteAt, has_name},
    text::json,
};

/// Within one disk sector, so that it is never torn.
const STATUS_BYTES: usize = 64;

/// A line can run to many megabytes, so it is written in pieces.
const PIECE_BYTES: usize = 256 << 10;

/// The journal of a dead process.
pub(super) struct Adopted {
    pub(super) journal: Journal,
    pub(super) text: Vec<u8>,
    pub(super) intent: Result<Intent, Flaw>,
}

pub(super) struct Journal {
    pub(super) id: String,
    pub(super) status: Status,
    /// By op.
    pub(super) copies: HashMap<usize, Copied>,
    pub(super) taken_apart: HashSet<usize>,
    pub(super) state: State,
    pub(super) path: PathBuf,
    /// Whether the process that began it died, so that anything may have happened to the files since.
    pub(super) is_adopted: bool,
    /// Whether it is flushed, so that it outlasts a power cut and not only a kill.
    pub(super) is_durable: bool,
    /// Whether it made the folder for journals.
    is_first: bool,
    renumbers: bool,
    file: File,
    length: u64,
    sum: Hasher,
}

pub(super) fn folder(state: &State) -> PathBuf {
    state.path("journal")
}

impl Journal {
    pub(super) fn create(state: &State, id: &str, intent: &Intent) -> Result<Self> {
        let path = folder(state).join(id);
        let is_first = !folder(state).exists();
        let open = || loop {
            let file = state.open(&path, &mut OpenOptions::new())?;
            file.lock()?;
            // Before it was locked, a recovery may have taken the empty file for a dead one.
            if has_name(&file)? {
                return io::Result::Ok(file);
            }
        };
        let create = || -> Result<Self> {
            let file = open().or_cannot("write", &path)?;
            let mut journal = Self { renumbers: intent.renumbers, is_first, ..Self::new(state, id, file) };
            journal.append(&status_line(journal.status), intent).map(|()| journal)
        };
        create().map_err(|error| {
            // If it stays, recovery finds that none of it was begun.
            let _ = fs::remove_file(&path);
            state.refill_reserve();
            error.and("nothing was changed")
        })
    }

    pub(super) fn make_durable(&mut self) -> Result<()> {
        if !self.is_durable {
            self.file.sync_data().or_cannot("flush", &self.path)?;
            // All of `.local/state/fsgate` may be new. A folder that this user cannot read is not.
            let folders = self.path.ancestors().skip(1).take(if self.is_first { 5 } else { 1 });
            folders.filter(|folder| !self.is_first || File::open(folder).is_ok()).try_for_each(flush_folder)?;
            self.is_durable = true;
        }
        Ok(())
    }

    /// Takes over the journal of a dead process. `None` if it lives.
    pub(super) fn adopt(state: &State, id: &str) -> Result<Option<Adopted>> {
        let path = folder(state).join(id);
        let mut text = Vec::new();
        let mut read = || {
            let Some(mut file) = if_present(OpenOptions::new().read(true).write(true).open(&path))? else {
                return Ok(None);
            };
            let is_ours = try_lock(&file)? && has_name(&file)?;
            if is_ours { file.read_to_end(&mut text).map(|_| Some(file)) } else { io::Result::Ok(None) }
        };
        let Some(file) = read().or_cannot("read", &path)? else { return Ok(None) };
        let mut journal = Self { is_adopted: true, is_durable: true, ..Self::new(state, id, file) };
        let intent = journal.parse(&text)?;
        Ok(Some(Adopted { journal, text, intent }))
    }

    fn new(state: &State, id: &str, file: File) -> Self {
        Self {
            id: id.into(),
            status: Status { version: VERSION, phase: Phase::Forward, count: 0 },
            copies: HashMap::new(),
            taken_apart: HashSet::new(),
            state: state.clone(),
            path: folder(state).join(id),
            is_adopted: false,
            is_durable: false,
            is_first: false,
            renumbers: false,
            file,
            length: 0,
            sum: Hasher::new(),
        }
    }

    /// Outlasts a kill at once, and a power cut after [`Journal::flush`].
    pub(super) fn mark(&mut self, phase: Phase, count: usize) -> Result<()> {
        let status = Status { phase, count, ..self.status };
        self.write_at(&status_line(status), 0).or_cannot("write", &self.path)?;
        self.status = status;
        Ok(())
    }

    pub(super) fn record(&mut self, event: Event) -> Result<()> {
        self.append(b"", &event)?;
        self.apply(event);
        Ok(())
    }

    /// For a journal whose last lines are missing. Only the files showed that, and salvaging them removes the sign.
    pub(super) fn mark_damaged(&self, length: u64) -> Result<()> {
        self.write_at(b"damaged\n", length).or_cannot("write", &self.path)
    }

    /// Whether inode numbers in the intent may have stopped being true.
    pub(super) fn has_renumbered(&self) -> bool {
        self.renumbers || !self.copies.is_empty() || !self.taken_apart.is_empty()
    }

    pub(super) fn flush(&self) -> Result<()> {
        if self.is_durable { self.file.sync_data().or_cannot("flush", &self.path) } else { Ok(()) }
    }

    pub(super) fn remove(&self) -> Result<()> {
        fs::remove_file(&self.path).or_cannot("remove", &self.path)?;
        // Should a power cut bring a committed journal back, it finds nothing to do. Any other might.
        if self.status.phase == Phase::Committed || !self.is_durable {
            Ok(())
        } else {
            flush_folder(parent(&self.path))
        }
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Copied(op, copied) => drop(self.copies.insert(op, *copied)),
            Event::TakenApart(op) => drop(self.taken_apart.insert(op)),
            Event::Reached(count) if self.status.phase == Phase::Forward => {
                self.status.count = self.status.count.max(count);
            }
            Event::Reached(_) => {}
        }
    }

    fn append(&mut self, prefix: &[u8], line: &impl Serialize) -> Result<()> {
        let (length, sum) = (self.length, self.sum.clone());
        let mut writer = BufWriter::with_capacity(PIECE_BYTES, Appender(self));
        let mut write = || {
            writer.write_all(prefix)?;
            let mut summed = BufWriter::new(Summed(&mut writer, sum.clone()));
            serde_json::to_writer(&mut summed, line)?;
            summed.write_all(b"\n")?;
            let Summed(_, sum) = summed.into_inner()?;
            writer.write_all(sum_line(&sum).as_bytes())?;
            writer.flush().map(|()| sum)
        };
        let written = write();
        // Dropping the writer whole would try a failed write again.
        drop(writer.into_parts());
        self.sum = written.map_err(|cause| write_failure("write", &self.path, cause)).inspect_err(|_| {
            let _ = self.file.set_len(length);
            self.state.refill_reserve();
        })?;
        self.flush()
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let priority = Priority::of_size(offset + bytes.len() as u64);
        self.state.with_reserve(priority, || self.file.write_all_at(bytes, offset))
    }
}

/// Writes at the end of the journal.
struct Appender<'a>(&'a mut Journal);

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_at(bytes, self.0.length)?;
        self.0.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Adds what passes through to a checksum.
struct Summed<W>(W, Hasher);

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&written| self.1.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A line of its own, which a release that knows no checksums passes over.
fn sum_line(sum: &Hasher) -> String {
    format!("{{\"sum\":\"{:08x}\"}}\n", sum.clone().finalize())
}

fn status_line(status: Status) -> Vec<u8> {
    // A longer count leaves no room for the checksum.
    let mut line = if status.count < 1_000_000 { stored::encode(&status) } else { json(&status).into_bytes() };
    line.resize(STATUS_BYTES - 1, b' ');
    line.push(b'\n');
    line
}

pub(super) fn flush_folder(path: &Path) -> Result<()> {
    File::open(path).and_then(|folder| Ok(sys::flush_folder(folder)?)).or_cannot("flush", path)
}
