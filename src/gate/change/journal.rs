//! The journal file, locked while its process lives.
//!
//! It is JSON Lines: a status of fixed width, rewritten in place; the plan; then a line for each copy
//! that was finished and each folder that had to be taken apart.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File, OpenOptions},
    io::{self, BufWriter, Read, Write},
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::op::{Foothold, Item, Op};
use crate::{
    error::{Code, OrCannot, Result},
    path::parent,
    state::{FORMAT_VERSION, Priority, State, if_present, parse_versioned, try_lock},
    sys,
    text::{json, shown},
};

/// Within one disk sector, so that it is never torn.
const STATUS_BYTES: usize = 64;

/// A line can run to many megabytes, so it is written in pieces.
const PIECE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    /// `count` ops are done.
    Forward,
    /// `count` ops are still to be undone.
    Back,
    Committed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Status {
    version: u32,
    pub(super) phase: Phase,
    pub(super) count: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outline<Ops> {
    pub(super) footholds: Vec<Foothold>,
    pub(super) ops: Ops,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Copied {
    pub(super) source: Item,
    pub(super) copy: Item,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Event {
    Copied(usize, Box<Copied>),
    TakenApart(usize),
}

pub(super) struct Journal {
    pub(super) id: String,
    pub(super) status: Status,
    /// By op.
    pub(super) copies: HashMap<usize, Copied>,
    pub(super) taken_apart: HashSet<usize>,
    state: State,
    path: PathBuf,
    file: File,
    length: u64,
}

pub(super) fn folder(state: &State) -> PathBuf {
    state.path("journal")
}

impl Journal {
    pub(super) fn create(state: &State, id: &str, ops: &[Op], footholds: Vec<Foothold>) -> Result<Self> {
        let path = folder(state).join(id);
        let is_first = !folder(state).exists();
        let create = || loop {
            let file = state.open(&path, &mut OpenOptions::new())?;
            file.lock()?;
            // Before it was locked, a recovery may have taken the empty file for a dead one.
            if file.metadata()?.nlink() > 0 {
                return io::Result::Ok(file);
            }
        };
        let mut journal = Self::new(state, id, create().or_cannot("write", &path)?);
        let written = journal.append(&status_line(journal.status), &Outline { footholds, ops });
        let written = written.and_then(|()| flush_folder(parent(&path)));
        match written.and_then(|()| if is_first { flush_way_to(state.dir()) } else { Ok(()) }) {
            Ok(()) => Ok(journal),
            Err(error) => {
                // If it stays, recovery finds that none of it was begun.
                let _ = fs::remove_file(&path);
                Err(error.and("nothing was changed"))
            }
        }
    }

    /// Takes over the journal of a dead process. `None` if it lives, or had not begun.
    pub(super) fn adopt(state: &State, id: &str) -> Result<Option<(Self, Outline<Vec<Op>>)>> {
        let path = folder(state).join(id);
        let mut text = Vec::new();
        let mut read = || {
            let Some(mut file) = if_present(OpenOptions::new().read(true).write(true).open(&path))? else {
                return Ok(None);
            };
            let is_ours = try_lock(&file)? && file.metadata()?.nlink() > 0;
            if is_ours { file.read_to_end(&mut text).map(|_| Some(file)) } else { io::Result::Ok(None) }
        };
        let Some(file) = read().or_cannot("read", &path)? else { return Ok(None) };
        let mut journal = Self::new(state, id, file);

        let mut lines = text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let status = parse_versioned::<Status>(lines.next().unwrap_or_default(), &path)?;
        let outline = lines.next().and_then(|line| serde_json::from_slice(line).ok());
        let (Some(status), Some(outline)) = (status, outline) else {
            // Nothing is touched before the plan is flushed whole, so only damage explains any progress.
            if status.is_some_and(|status| (status.phase, status.count) != (Phase::Forward, 0)) {
                return Err(Code::FsError.error(format!("the journal {} is damaged", shown(&path))));
            }
            return journal.remove().map(|()| None);
        };
        journal.status = status;
        lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|event| journal.apply(event));
        Ok(Some((journal, outline)))
    }

    fn new(state: &State, id: &str, file: File) -> Self {
        Self {
            id: id.into(),
            status: Status { version: FORMAT_VERSION, phase: Phase::Forward, count: 0 },
            copies: HashMap::new(),
            taken_apart: HashSet::new(),
            state: state.clone(),
            path: folder(state).join(id),
            file,
            length: 0,
        }
    }

    /// Outlasts a kill at once, and a power cut after [`Journal::flush`].
    pub(super) fn mark(&mut self, phase: Phase, count: usize) -> Result<()> {
        let status = Status { phase, count, ..self.status };
        self.write_at(status_line(status).as_bytes(), 0).or_cannot("write", &self.path)?;
        self.status = status;
        Ok(())
    }

    pub(super) fn record(&mut self, event: Event) -> Result<()> {
        self.append("", &event)?;
        self.apply(event);
        Ok(())
    }

    /// Whether inode numbers in the plan may have stopped being true.
    pub(super) fn has_renumbered(&self) -> bool {
        !self.copies.is_empty() || !self.taken_apart.is_empty()
    }

    pub(super) fn flush(&self) -> Result<()> {
        self.file.sync_data().or_cannot("flush", &self.path)
    }

    pub(super) fn remove(&self) -> Result<()> {
        fs::remove_file(&self.path).or_cannot("remove", &self.path)?;
        // Should a power cut bring a committed journal back, it finds nothing to do. Any other might.
        if self.status.phase == Phase::Committed { Ok(()) } else { flush_folder(parent(&self.path)) }
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Copied(op, copied) => drop(self.copies.insert(op, *copied)),
            Event::TakenApart(op) => drop(self.taken_apart.insert(op)),
        }
    }

    fn append(&mut self, prefix: &str, line: &impl Serialize) -> Result<()> {
        let mut writer = BufWriter::with_capacity(PIECE_BYTES, End(self));
        let written = writer
            .write_all(prefix.as_bytes())
            .and_then(|()| Ok(serde_json::to_writer(&mut writer, line)?))
            .and_then(|()| writer.write_all(b"\n"))
            .and_then(|()| writer.flush());
        // Dropping the writer whole would try a failed write again.
        drop(writer.into_parts());
        written.or_cannot("write", &self.path)?;
        self.flush()
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.state.with_reserve(Priority::of_size(offset + bytes.len() as u64), || self.file.write_all_at(bytes, offset))
    }
}

struct End<'a>(&'a mut Journal);

impl Write for End<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_at(bytes, self.0.length)?;
        self.0.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn status_line(status: Status) -> String {
    format!("{:width$}\n", json(&status), width = STATUS_BYTES - 1)
}

pub(super) fn flush_folder(path: &Path) -> Result<()> {
    File::open(path).and_then(|folder| Ok(sys::flush_folder(folder)?)).or_cannot("flush", path)
}

/// All of `.local/state/fsgate` may be new. A folder that this user cannot read is not.
fn flush_way_to(state: &Path) -> Result<()> {
    state.ancestors().take(4).filter(|folder| File::open(folder).is_ok()).try_for_each(flush_folder)
}
