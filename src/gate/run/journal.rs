//! A command's steps are one entry in the log, which is written when the command ends. Until then a journal is their
//! record, and if the supervisor dies, the next recovery makes the entry from that.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs::{self, File, OpenOptions},
    io::Write,
    path::PathBuf,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    audit::{LoggedStep, Outcome, Record},
    error::{OrCannot, Result},
    gate::Gate,
    state::{Priority, State, if_present, names_in, try_lock, write_failure},
    stored,
    sys::files,
};

const FOLDER: &str = "commands";
const VERSION: u32 = 1;

/// A line as it is stored, with one of its three parts. A change here is a change to a released format.
#[derive(Default, Serialize, Deserialize)]
struct Line<'a> {
    version: u32,
    /// The entry without its steps. The last one counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    entry: Option<Cow<'a, Record>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    step: Option<Cow<'a, LoggedStep>>,
    /// The number of a step that did not happen, or was put back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    withdrawn: Option<u64>,
}

/// It is locked for as long as its supervisor lives.
pub(super) struct Journal {
    state: State,
    path: PathBuf,
    file: File,
}

impl Journal {
    pub(super) fn create(state: &State, record: &Record) -> Result<Self> {
        let path = state.path(FOLDER).join(&record.id);
        let failure = |cause| write_failure("write", &path, cause);
        loop {
            let file = state.open(&path, OpenOptions::new().append(true)).map_err(failure)?;
            // A recovery may have taken the new, unlocked file for an abandoned one.
            if file.lock().and_then(|()| files::has_name(&file)).map_err(failure)? {
                let mut journal = Self { state: state.clone(), path: path.clone(), file };
                return journal.describe(record).map(|()| journal);
            }
        }
    }

    pub(super) fn describe(&mut self, record: &Record) -> Result<()> {
        self.append(&Line { version: VERSION, entry: Some(Cow::Borrowed(record)), ..Line::default() })
    }

    pub(super) fn add(&mut self, step: &LoggedStep) -> Result<()> {
        self.append(&Line { version: VERSION, step: Some(Cow::Borrowed(step)), ..Line::default() })
    }

    /// If this is not noted, an undo after a kill finds the file in place, and has nothing to do.
    pub(super) fn withdraw(&mut self, number: u64) {
        let _ = self.append(&Line { version: VERSION, withdrawn: Some(number), ..Line::default() });
    }

    pub(super) fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }

    /// The newline comes first, to end a line that a full disk has cut short.
    fn append(&mut self, line: &Line<'_>) -> Result<()> {
        let mut text = stored::encode(line);
        text.insert(0, b'\n');
        let written = self.state.with_reserve(Priority::Small, || self.file.write_all(&text));
        written.map_err(|cause| write_failure("write", &self.path, cause))
    }
}

impl Gate {
    /// Writes a command's entry. One that changed nothing and was refused nothing has none.
    pub(super) fn log_command(&self, mut record: Record, steps: BTreeMap<u64, LoggedStep>) -> Result<()> {
        if steps.is_empty() && record.outcome.is_none() {
            return Ok(());
        }
        // What was refused stays in the message, and what happened can be undone.
        if !steps.is_empty() {
            (record.outcome, record.changes) = (Some(Outcome::Ok), steps.into_values().collect());
        }
        record.classify_by_changes();
        record.time = Timestamp::now();
        record.ended = Some(record.time).filter(|_| record.outcome == Some(Outcome::Ok));
        self.log.record(&record)
    }

    /// Logs the commands whose supervisor has died.
    pub(in crate::gate) fn recover_commands(&self) -> Result<()> {
        let folder = self.state.path(FOLDER);
        for id in names_in(&folder)? {
            let path = folder.join(&id);
            let Some(file) = if_present(File::open(&path)).or_cannot("read", &path)? else { continue };
            if !(try_lock(&file).and_then(|is_mine| Ok(is_mine && files::has_name(&file)?))).or_cannot("lock", &path)? {
                continue;
            }
            let (mut record, mut steps) = (None, BTreeMap::new());
            let text = fs::read(&path).or_cannot("read", &path)?;
            for line in text.split(|&byte| byte == b'\n').filter(|line| stored::checksum_holds(line)) {
                let Some(line) = stored::parse::<Line<'_>>(line, VERSION, &path)? else { continue };
                record = line.entry.map(Cow::into_owned).or(record);
                steps.extend(line.step.and_then(|step| Some((step.number?, step.into_owned()))));
                line.withdrawn.inspect(|number| drop(steps.remove(number)));
            }
            // The supervisor may have died between writing the entry and removing the journal.
            if let Some(record) = record.filter(|_| !matches!(self.logged_call(&id), Ok(Some(_)))) {
                let message = "its supervisor was killed, so its last steps may not have happened";
                self.log_command(Record { message: record.message.or(Some(message.into())), ..record }, steps)?;
            }
            fs::remove_file(&path).or_cannot("remove", &path)?;
        }
        Ok(())
    }
}
