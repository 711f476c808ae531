//! Reads the log from its end, so that the latest calls cost the same however long it is.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs::File,
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use memchr::memmem::{self, Finder};
use serde::{Deserialize, de::IgnoredAny};

use super::{Outcome, PartialUndo, Record, format::VERSION, lines::BackwardLines, sieve::PathSieve};
use crate::{
    error::{Code, OrCannot, Result},
    state::names_in,
    stored,
    sys::files::ReadWriteAt,
    text::{one_line, shown},
    tool::OperationKind,
};

/// Quotes are escaped inside strings, so this can only start a line's object.
pub(super) const LINE_START: &[u8] = br#"{"version":"#;
const DAMAGED_LINES_NAMED: usize = 3;

/// Walks the calls, newest first.
#[derive(Default)]
pub(crate) struct LogReader {
    /// Oldest first.
    months: Vec<PathBuf>,
    /// The month being walked, or `months.len()` before the first.
    month: usize,
    lines: Option<BackwardLines>,
    /// If there are any, only lines that hold one of these texts are looked at.
    filters: Vec<Finder<'static>>,
    sieve: Option<PathSieve>,
    /// The outcomes that were read, by the id of their call, which is further back.
    outcomes: HashMap<String, Head>,
    /// What undos have reversed of the calls further back, by their ids.
    undone: HashMap<String, Undone>,
    /// Requests whose answer a call has used. That call shows the answer, so the answer's own line is skipped.
    answered: HashSet<String>,
    /// The month and the offset of each line that was not as it was written.
    damaged: BTreeSet<(usize, u64)>,
    /// The file that `load` read last, and its month.
    loaded: Option<(usize, File)>,
}

/// A call, with what the later lines say of it.
#[derive(Clone, Debug)]
pub(crate) struct LogEntry {
    pub(crate) record: Record,
    /// What undos have reversed of it, without being reversed in their turn.
    pub(crate) undone: Option<Undone>,
    /// Whether the line is not as it was written, so that nothing in it can be relied on.
    pub(crate) is_damaged: bool,
}

/// How far a call is undone.
#[derive(Clone, Debug)]
pub(crate) struct Undone {
    /// The latest undo.
    pub(crate) by: String,
    pub(crate) is_whole: bool,
    /// The parts that partial undos have reversed.
    pub(crate) parts: BTreeSet<usize>,
}

impl LogEntry {
    /// The undo that has left nothing of the call.
    pub(crate) fn undone_by(&self) -> Option<&str> {
        self.undone.as_ref().filter(|undone| undone.is_whole).map(|undone| &*undone.by)
    }
}

/// Where a call is in the log, and what the later lines say of it. It is small, so many fit in memory.
#[derive(Clone)]
pub(crate) struct Bookmark {
    line: LinePosition,
    outcome: Option<Outcome>,
    ended: Option<Timestamp>,
    message: Option<String>,
    undone: Option<Undone>,
}

#[derive(Clone, Copy)]
struct LinePosition {
    month: usize,
    offset: u64,
    length: usize,
    is_damaged: bool,
}

/// The fields that link a line to others. Parsing only these skips the steps, which can be many.
#[derive(Deserialize)]
struct Head {
    id: String,
    /// Present on every line but an outcome's.
    time: Option<IgnoredAny>,
    tool: Option<OperationKind>,
    request: Option<String>,
    channel: Option<IgnoredAny>,
    #[serde(default)]
    undoes: Vec<String>,
    #[serde(default)]
    undoes_in_part: Vec<PartialUndo>,
    outcome: Option<Outcome>,
    ended: Option<Timestamp>,
    message: Option<String>,
}

impl LogReader {
    pub(super) fn open(dir: &Path) -> Result<Self> {
        let months = months(dir)?;
        Ok(Self { month: months.len(), months, ..Self::default() })
    }

    /// Starts anew, and passes over the lines that hold none of these strings, as keys or as values.
    pub(crate) fn mentioning(&self, texts: &[&str]) -> Self {
        let filters = texts.iter().map(|text| Finder::new(&format!("\"{text}\"")).into_owned()).collect();
        Self { month: self.months.len(), months: self.months.clone(), filters, ..Self::default() }
    }

    /// From here on, passes over most of the calls that did not touch this real path.
    pub(crate) fn narrow_to(&mut self, path: &Path) {
        self.sieve = Some(PathSieve::new(path));
    }

    /// The call with this id. Only the lines of that call, of its undos, of theirs and so on are parsed.
    pub(crate) fn find(&self, id: &str) -> Result<Option<LogEntry>> {
        let mut related = vec![id.to_owned()];
        loop {
            let mut reader = self.mentioning(&related.iter().map(String::as_str).collect::<Vec<_>>());
            let known = related.len();
            while let Some(entry) = reader.previous()? {
                let call = &entry.record;
                let mut undoes = call.undoes.iter().chain(call.undoes_in_part.iter().map(|partial| &partial.call));
                if call.id == id && related.len() == known && !entry.is_damaged {
                    return Ok(Some(entry));
                } else if call.id == id {
                    break;
                } else if !related.contains(&call.id) && undoes.any(|undone| related.contains(undone)) {
                    related.push(entry.record.id);
                }
            }
            if related.len() == known {
                let damage =
                    reader.damage().or_else(|| reader.outcomes.get(id).map(|_| "its first line is missing".into()));
                let error =
                    |damage| Code::FsError.error(format!("cannot read call {} in the log: {damage}", one_line(id)));
                return damage.map(error).map_or(Ok(None), Err);
            }
        }
    }

    pub(crate) fn previous(&mut self) -> Result<Option<LogEntry>> {
        while let Some(bookmark) = self.previous_bookmark()? {
            if let Some(record) = self.load(bookmark)? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    pub(crate) fn previous_bookmark(&mut self) -> Result<Option<Bookmark>> {
        while let Some((mut head, line)) = self.previous_line()? {
            if head.time.is_none() {
                self.outcomes.entry(head.id.clone()).or_insert(head);
                continue;
            }
            let request = head.request.take().filter(|_| head.channel.is_some());
            if head.tool != Some(OperationKind::Answer) {
                self.answered.extend(request);
            } else if request.is_some_and(|request| self.answered.remove(&request)) {
                continue;
            }
            let (whole, partial) = (std::mem::take(&mut head.undoes), std::mem::take(&mut head.undoes_in_part));
            let undone = self.undone.remove(&head.id);
            let Head { id, outcome, ended, message, .. } = self.take_outcome(&head.id).unwrap_or(head);
            // An undo counts if it succeeded, and was not undone in its turn.
            if outcome == Some(Outcome::Ok) && !undone.as_ref().is_some_and(|undone| undone.is_whole) {
                let whole = whole.into_iter().map(|call| PartialUndo { call, parts: Vec::new(), of: 0 });
                whole.chain(partial).for_each(|reversed| self.note_undo(&id, reversed));
            }
            return Ok(Some(Bookmark { line, outcome, ended, message, undone }));
        }
        Ok(None)
    }

    fn take_outcome(&mut self, id: &str) -> Option<Head> {
        self.outcomes.remove(id).or_else(|| serde_json::from_slice(&self.sieve.as_mut()?.take_outcome(id)?).ok())
    }

    fn note_undo(&mut self, id: &str, PartialUndo { call, parts, of }: PartialUndo) {
        let first = || Undone { by: id.into(), is_whole: false, parts: BTreeSet::new() };
        let undone = self.undone.entry(call).or_insert_with(first);
        undone.parts.extend(parts);
        undone.is_whole |= undone.parts.len() >= of;
    }

    fn previous_line(&mut self) -> Result<Option<(Head, LinePosition)>> {
        loop {
            let Some(lines) = &mut self.lines else {
                let Some(month) = self.month.checked_sub(1) else { return Ok(None) };
                self.month = month;
                self.lines = Some(BackwardLines::open(&self.months[month]).or_cannot("read", &self.months[month])?);
                continue;
            };
            let path = &self.months[self.month];
            let Some((offset, line)) = lines.previous().or_cannot("read", path)? else {
                self.lines = None;
                continue;
            };
            let is_wanted = self.filters.is_empty() || self.filters.iter().any(|filter| filter.find(line).is_some());
            if !is_wanted
                || line.trim_ascii().is_empty()
                || self.sieve.as_mut().is_some_and(|sieve| !sieve.passes(line))
            {
                continue;
            }
            // A line that a crash cut short has no newline, so a whole line can follow it directly.
            let start = memmem::rfind(line, LINE_START).unwrap_or(0);
            let (offset, line) = (offset + start as u64, &line[start..]);
            let (length, is_damaged) = (line.len(), !stored::checksum_holds(line));
            let head = if is_damaged { serde_json::from_slice(line).ok() } else { stored::parse(line, VERSION, path)? };
            if start > 0 {
                lines.put_back(offset);
            }
            if is_damaged || head.is_none() {
                self.damaged.insert((self.month, offset));
            }
            if let Some(head) = head {
                return Ok(Some((head, LinePosition { month: self.month, offset, length, is_damaged })));
            }
        }
    }

    /// `None` if too little of the line is left.
    pub(crate) fn load(&mut self, bookmark: Bookmark) -> Result<Option<LogEntry>> {
        let Bookmark { line, outcome, ended, message, undone } = bookmark;
        let LinePosition { month, offset, length, is_damaged } = line;
        let path = &self.months[month];
        let file = match self.loaded.take().filter(|(loaded, _)| *loaded == month) {
            Some((_, file)) => file,
            None => File::open(path).or_cannot("read", path)?,
        };
        let mut line = vec![0; length];
        file.read_exact_at(&mut line, offset).or_cannot("read", path)?;
        self.loaded = Some((month, file));
        let Ok(record) = serde_json::from_slice(&line) else {
            self.damaged.insert((month, offset));
            return Ok(None);
        };
        let record = Record { outcome: outcome.or(Some(Outcome::Interrupted)), ended, message, ..record };
        Ok(Some(LogEntry { record, undone, is_damaged }))
    }

    /// Names the damaged lines that were met so far, if there were any.
    pub(crate) fn damage(&self) -> Option<String> {
        let name = |&(month, offset): &(usize, u64)| {
            let before = File::open(&self.months[month]).map(|file| BufReader::new(file.take(offset)).bytes());
            let newlines = before.into_iter().flatten().map_while(Result::ok).filter(|&byte| byte == b'\n').count();
            format!("line {} of {}", newlines + 1, shown(&self.months[month]))
        };
        let named: Vec<String> = self.damaged.iter().rev().take(DAMAGED_LINES_NAMED).map(name).collect();
        match self.damaged.len() {
            0 => None,
            1 => Some(format!("{} is damaged", named[0])),
            count => Some(format!("{count} lines are damaged, among them {}", named.join(", "))),
        }
    }
}

/// The log's files, oldest first.
pub(super) fn months(dir: &Path) -> Result<Vec<PathBuf>> {
    Ok(names_in(dir)?.iter().filter(|name| name.ends_with(".jsonl")).map(|name| dir.join(name)).collect())
}
