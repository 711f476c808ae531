//! Appends to the month's file. Each line is one `write`, so many processes can append at once.

use std::{
    fs::{File, OpenOptions},
    io::{self, Seek, Write},
    path::PathBuf,
    sync::Mutex,
};

use jiff::{Timestamp, tz::Offset};
use serde::Serialize;

use super::{
    LogReader, Outcome, Record,
    format::{OutcomeLine, VERSION},
    read::months,
};
use crate::{
    error::Result,
    state::{Priority, State, WORTH_FREEING, write_failure},
    stored,
    sys::{
        self, Identity, Stat,
        files::{self, ReadWriteAt},
        lock,
    },
    tool::{ActionClass, OperationKind},
};

#[derive(Debug)]
pub(crate) struct Log {
    state: State,
    open: Mutex<Option<MonthFile>>,
}

#[derive(Debug)]
struct MonthFile {
    month: (i16, i8),
    path: PathBuf,
    file: File,
    identity: Identity,
    /// The file's length if no other process has written since this one.
    end: u64,
}

/// Examines the open file, by its path or by its descriptor, before a line is added.
type StatFile = fn(&MonthFile) -> sys::Result<Stat>;

impl Log {
    pub(crate) fn new(state: State) -> Self {
        Self { state, open: Mutex::new(None) }
    }

    pub(crate) fn reader(&self) -> Result<LogReader> {
        LogReader::open(&self.state.path("log"))
    }

    /// A number that changes with every line, for the price of listing the months.
    pub(crate) fn revision(&self) -> u64 {
        let newest = months(&self.state.path("log")).ok().and_then(|mut months| months.pop());
        newest.and_then(|month| month.metadata().ok()).map_or(0, |month| month.len())
    }

    pub(crate) fn record(&self, record: &Record) -> Result<()> {
        self.record_with(record, self.priority(record)).map_err(|error| match record.kept_until {
            // Only a full disk has a hint.
            Some(_) if error.hint.is_some() && record.action_class == Some(ActionClass::Delete) => {
                error.and("a delete that is kept frees no space")
            }
            _ => error,
        })
    }

    /// Without a `priority`, the line's size decides how much of the reserve it may use.
    pub(crate) fn record_with(&self, record: &Record, priority: Option<Priority>) -> Result<()> {
        self.append(record, priority, |open| Stat::of_path(&open.path))
    }

    /// Only a purge and the delete of one file need no journal, so only they are sure to free space once logged.
    fn priority(&self, record: &Record) -> Option<Priority> {
        let (acts, is_purge) = (record.outcome.is_none(), record.tool == Some(OperationKind::Purge));
        match &record.changes[..] {
            [_, ..] if is_purge && acts => Some(Priority::FreesSpace),
            _ if is_purge => Some(Priority::MayFreeSpace),
            [step] if acts && record.kept_until.is_none() && step.replaces.is_none() => {
                let (path, _) = step.loss().filter(|(_, entry)| entry.size >= WORTH_FREEING)?;
                self.state.priority_of_deleting(path)
            }
            _ => None,
        }
    }

    pub(crate) fn outcome(&self, id: &str, outcome: Outcome, message: Option<&str>) -> Result<()> {
        // It belongs with its decision, wherever that file has gone.
        let outcome = OutcomeLine { version: VERSION, id, outcome, ended: Timestamp::now(), message };
        self.append(&outcome, Some(Priority::MayFreeSpace), |open| Stat::of(&open.file))
    }

    fn append(&self, value: &impl Serialize, priority: Option<Priority>, stat_file: StatFile) -> Result<()> {
        let mut line = stored::encode(value);
        // The first newline is written only to end a torn line.
        line.insert(0, b'\n');
        line.push(b'\n');
        let priority = priority.unwrap_or(Priority::of_size(line.len() as u64));
        let mut open = lock(&self.open);
        let written = self.state.with_reserve(priority, || {
            let (month, length) = self.current(&mut open, stat_file)?;
            month.append(&line, length)
        });
        written.map_err(|cause| write_failure("write to the audit log in", &self.state.path("log"), cause))
    }

    /// This month's file and its length. It is opened again if it was moved or deleted.
    fn current<'a>(
        &self,
        open: &'a mut Option<MonthFile>,
        stat_file: StatFile,
    ) -> io::Result<(&'a mut MonthFile, u64)> {
        let today = Offset::UTC.to_datetime(Timestamp::now());
        let month = (today.year(), today.month());
        let still_there = open.take().filter(|open| open.month == month).and_then(|open| {
            let stat = stat_file(&open).ok().filter(|stat| stat.identity() == open.identity)?;
            Some((open, stat.size))
        });
        let (file, length) = match still_there {
            Some(found) => found,
            None => {
                let path = self.state.path(&format!("log/{:04}-{:02}.jsonl", month.0, month.1));
                let file = self.state.open(&path, OpenOptions::new().append(true))?;
                let stat = Stat::of(&file)?;
                (MonthFile { month, path, file, identity: stat.identity(), end: 0 }, stat.size)
            }
        };
        Ok((open.insert(file), length))
    }
}

impl MonthFile {
    fn append(&mut self, line: &[u8], length: u64) -> io::Result<()> {
        let line = if self.is_torn(length)? { line } else { &line[1..] };
        // The lock only keeps `take_back` from cutting this line off, so the line is written without it too.
        let _ = self.file.lock_shared();
        // Not `write_all`: another process's line could land between its pieces.
        let written = self.file.write(line);
        let _ = self.file.unlock();
        let written = written?;
        if written < line.len() {
            let _ = self.take_back(written as u64);
            let _ = self.file.unlock();
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.end = length + written as u64;
        Ok(())
    }

    /// Frees the space of a line that was cut short, unless another line has followed it.
    fn take_back(&mut self, written: u64) -> io::Result<()> {
        let end = self.file.stream_position()?;
        self.file.lock()?;
        if self.file.metadata()?.len() == end { self.file.set_len(end.saturating_sub(written)) } else { Ok(()) }
    }

    fn is_torn(&self, length: u64) -> io::Result<bool> {
        if length == self.end || length == 0 {
            return Ok(false);
        }
        let mut last = [0];
        self.file.read_at(&mut last, length - 1)?;
        if last == *b"\n" {
            return Ok(false);
        }
        // Another process may be in the middle of its line.
        files::wait_for_write(&self.file);
        Ok(self.file.metadata()?.len() == length)
    }
}
