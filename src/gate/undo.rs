//! Reads from the log what to reverse. The reversal then passes the gate like any other call.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    time::Duration,
};

use super::undo_run::{is_reversed_with_run, skip_later_versions};
use super::{
    Caller, Gate, Operation, Receipt,
    kept_data::{KeptData, is_dropped},
};
use crate::{
    audit::{LogEntry, LoggedStep, PartialUndo, Record},
    error::{Code, Error, OrCannot, Result},
    monitor::Monitor,
    plan::{Action, Contents, EarlierTimes, Plan, Recorded, Reversal, UndoStep},
    text::{counted, one_line, shown},
    time,
    tool::{OperationKind, Output},
};

/// What to undo.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Undo {
    /// The call with this id in the log, or all that the run with this id did.
    Id(String),
    /// The latest change below a folder that is no undo and was not undone as far as it can be. This always asks.
    Latest {
        /// The folder.
        below: PathBuf,
    },
    /// Like [`Undo::Latest`], but all such changes that are young enough.
    Since {
        /// The folder.
        below: PathBuf,
        /// How far to go back.
        age: Duration,
    },
}

/// How to undo. By default, an undo acts, and any obstacle stops it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UndoOptions {
    pub(super) dry_run: bool,
    pub(super) skip_conflicts: bool,
}

impl UndoOptions {
    /// Only judges the undo: nothing changes, and nobody is asked.
    #[must_use]
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Leaves out the steps that meet an [`Obstacle`](crate::Obstacle). A later undo of the call takes them up.
    #[must_use]
    pub fn skip_conflicts(self, skip_conflicts: bool) -> Self {
        Self { skip_conflicts, ..self }
    }
}

/// An undo on its way through the gate.
pub(super) struct Undoing {
    pub(super) steps: Vec<UndoStep>,
    pub(super) earlier: Vec<EarlierTimes>,
    pub(super) options: UndoOptions,
    pub(super) is_named: bool,
    /// What it reverses, for whoever is asked.
    pub(super) subject: String,
    /// A note on each call that may be missing.
    pub(super) warnings: Vec<String>,
    /// How many parts each call has, those that are undone already included.
    part_counts: HashMap<String, usize>,
}

impl Undoing {
    /// Takes the calls that the plan does not reverse whole out of `undoes`, and notes the parts that it does.
    pub(super) fn with_undo_details(&self, mut record: Record, plan: &Plan) -> Record {
        let skipped: HashSet<usize> = plan.skipped.iter().map(|(index, _)| *index).collect();
        let mut reversed: HashMap<&str, Vec<usize>> = HashMap::new();
        for (_, step) in self.steps.iter().enumerate().filter(|(index, _)| !skipped.contains(index)) {
            reversed.entry(&step.call).or_default().push(part(step));
        }
        for call in std::mem::take(&mut record.undoes) {
            let (parts, of) = (reversed.remove(&*call).unwrap_or_default(), self.part_counts[&call]);
            if parts.len() == of {
                record.undoes.push(call);
            } else if !parts.is_empty() {
                record.undoes_in_part.push(PartialUndo { call, parts, of });
            }
        }
        record
    }
}

impl Gate {
    /// Reverses a change or a batch, all or nothing.
    ///
    /// What was deleted or replaced comes back only if the policy's `keep` held on to it.
    pub fn undo(&self, what: &Undo, monitor: &dyn Monitor) -> Result<Output> {
        self.undo_with_receipt(what, monitor).result
    }

    /// Like [`Gate::undo`], and also tells the undo's own id, whatever came of it.
    pub fn undo_with_receipt(&self, what: &Undo, monitor: &dyn Monitor) -> Receipt {
        self.undo_with(what, UndoOptions::default(), monitor)
    }

    /// Like [`Gate::undo_with_receipt`], as a dry run or past obstacles.
    pub fn undo_with(&self, what: &Undo, options: UndoOptions, monitor: &dyn Monitor) -> Receipt {
        self.undo_as(what, options, self.own_caller(monitor))
    }

    pub(crate) fn undo_as(&self, what: &Undo, options: UndoOptions, caller: Caller<'_>) -> Receipt {
        if !options.dry_run {
            self.do_upkeep(caller.monitor);
        }
        let mut record = Record::new(Some(OperationKind::Undo), caller.requester);
        let operation = self.undoing(what, options, &mut record);
        self.run(operation.map(Operation::Undo), caller, record)
    }

    pub(super) fn undoing(&self, what: &Undo, options: UndoOptions, record: &mut Record) -> Result<Undoing> {
        let (entries, warnings) = match what {
            Undo::Id(id) => (self.named(id)?, Vec::new()),
            Undo::Latest { below } => self.recent(below, None)?,
            Undo::Since { below, age } => self.recent(below, Some(*age))?,
        };
        let (calls, done): (Vec<Record>, Vec<BTreeSet<usize>>) = (entries.into_iter())
            .map(|entry| (entry.record, entry.undone.map(|undone| undone.parts).unwrap_or_default()))
            .unzip();
        // A dry run is logged as a success, which with `undoes` would mark the calls as undone.
        if !options.dry_run {
            record.undoes = calls.iter().map(|call| call.id.clone()).collect();
        }
        let (kept, mut steps, mut part_counts) = (KeptData::of(self, &calls)?, Vec::new(), HashMap::new());
        for (call, done) in calls.iter().zip(done) {
            let all = undo_steps(call, &kept)?;
            part_counts.insert(call.id.clone(), all.len());
            steps.extend(all.into_iter().filter(|step| !done.contains(&part(step))));
        }
        if steps.iter().any(|step| step.replaces) {
            // Commands overlap in time, and each is logged when it ends.
            if calls.len() > 1 {
                steps.sort_by_key(|step| Reverse(step.time));
            }
            skip_later_versions(&mut steps);
        }
        let earlier = calls.iter().filter_map(earlier_times).collect();
        let (is_named, subject) = (matches!(what, Undo::Id(_)), subject(&calls));
        Ok(Undoing { steps, earlier, options, is_named, subject, warnings, part_counts })
    }

    /// The call with this id, or else the calls of the run that has it.
    fn named(&self, id: &str) -> Result<Vec<LogEntry>> {
        let Some(entry) = self.log.reader()?.find(id)? else {
            let mut entries = self.entries_of_run(id)?;
            if entries.is_empty() {
                let unknown = Code::NotFound.error(format!("the log has no call `{}`", one_line(id)));
                return Err(unknown.hint("`fsgate log` shows the ids."));
            }
            entries.retain(is_reversed_with_run);
            let nothing = || Code::Conflict.error(format!("run {id} changed nothing that is not undone already"));
            return if entries.is_empty() { Err(nothing()) } else { Ok(entries) };
        };
        match entry.undone_by() {
            Some(undo) => Err(Code::Conflict.error(format!("call {id} was undone already, by {undo}"))),
            // An interrupted call may have happened, and the files will tell.
            None if entry.record.has_acted() || entry.record.has_unknown_end() => Ok(vec![entry]),
            None => Err(Code::Conflict.error(format!("call {id} changed nothing, so there is nothing to undo"))),
        }
    }

    /// The calls to reverse, newest first, and a note on each that may be missing among them.
    fn recent(&self, folder: &Path, age: Option<Duration>) -> Result<(Vec<LogEntry>, Vec<String>)> {
        let folder = folder.canonicalize().or_cannot("reach", folder)?;
        let (mut reader, mut calls, mut warnings) = (self.log.reader()?, Vec::new(), Vec::new());
        let is_young =
            |entry: &LogEntry| entry.is_damaged || age.is_none_or(|age| time::since(entry.record.time) <= age);
        while let Some(entry) = reader.previous()?.filter(is_young) {
            let call = &entry.record;
            let is_below =
                call.changes.iter().flat_map(|step| step.action.paths()).any(|path| path.starts_with(&folder));
            let is_tool_call = !call.tool.is_some_and(|tool| tool == OperationKind::Undo || tool.drops_kept_data());
            if !is_below || !is_tool_call || entry.is_damaged || entry.undone_by().is_some() {
                continue;
            }
            if call.has_unknown_end() {
                warnings.push(format!("call {} is left out, as the log does not say how it ended", call.id));
            } else if call.has_acted() && !self.has_only_permanent_rest(&entry)? {
                calls.push(entry);
                if age.is_none() {
                    break;
                }
            }
        }
        warnings.extend(reader.damage().map(|damage| format!("a call may be left out, as {damage}")));
        if calls.is_empty() {
            let error = Code::NotFound.error(format!("there is no change to undo below {}", shown(&folder)));
            return Err(warnings.iter().fold(error, Error::and));
        }
        Ok((calls, warnings))
    }

    /// Whether an undo has left only what no undo can do, so that the call would stand before all earlier ones for good.
    fn has_only_permanent_rest(&self, LogEntry { record, undone, .. }: &LogEntry) -> Result<bool> {
        let Some(undone) = undone else { return Ok(false) };
        let steps = undo_steps(record, &KeptData::of(self, std::slice::from_ref(record))?)?;
        let mut lost = HashSet::<&Path>::new();
        for step in steps.iter().filter(|step| !undone.parts.contains(&part(step))) {
            let is_lost = |path: &Path| path.ancestors().any(|above| lost.contains(above));
            match &step.reversal {
                Reversal::Restore { kept, to, .. } if kept.as_deref().is_none_or(is_dropped) => lost.insert(to),
                // The call moved an entry, and then lost it.
                Reversal::MoveBack { from, to, .. } if is_lost(from) => lost.insert(to),
                // A folder that the call made waits for what was lost from it.
                Reversal::Unmake { .. } if !lost.is_empty() => continue,
                _ => return Ok(false),
            };
        }
        Ok(true)
    }
}

/// `calls` has the latest first.
fn subject(calls: &[Record]) -> String {
    let Some(latest) = calls.first() else { return String::new() };
    let what = match &latest.command {
        Some(line) => format!("the command `{}`", one_line(line)),
        None => format!("call {} by {}", one_line(&latest.id), one_line(&latest.requester)),
    };
    match calls.len() - 1 {
        0 => what,
        earlier => format!("{what}, and {} before it", counted(earlier as u64, "change", "changes")),
    }
}

/// All that reverses a call, from its last step to its first.
fn undo_steps(call: &Record, kept: &KeptData) -> Result<Vec<UndoStep>> {
    let mut steps = Vec::new();
    for (position, step) in
        call.changes.iter().enumerate().rev().filter(|(_, step)| !step.idle && !step.is_program_state)
    {
        let (entry, replaced) = recorded(step);
        let reversal = match (&step.action, entry) {
            (Action::MakeDir { path }, _) => Some(Reversal::Unmake { path: path.clone() }),
            (Action::Move { from, to }, Some(recorded)) => {
                Some(Reversal::MoveBack { from: to.clone(), to: from.clone(), recorded })
            }
            (Action::Restore { to, .. }, Some(recorded)) => Some(Reversal::Delete { path: to.clone(), recorded }),
            (Action::Delete { .. }, Some(_)) | (Action::Overwrite { .. }, _) => None,
            (_, None) => return Err(Code::FsError.error(format!("the log's line for call {} is damaged", call.id))),
        };
        let restore = (step.action.loss(entry, replaced)).map(|(path, recorded)| Reversal::Restore {
            kept: kept.path_of(call, position),
            to: path.into(),
            recorded,
        });
        let reversals = reversal.into_iter().chain(restore);
        let (replaces, time) = (call.tool == Some(OperationKind::Run), step.time.unwrap_or(call.time));
        steps.extend(reversals.map(|reversal| UndoStep { call: call.id.clone(), position, reversal, replaces, time }));
    }
    Ok(steps)
}

/// The entry that a step took, and the one that it replaced.
fn recorded(step: &LoggedStep) -> (Option<Recorded>, Option<Recorded>) {
    let holds = step.holds.map(|holds| Contents { entries: holds.entries, bytes: holds.bytes });
    (
        step.entry.map(|entry| Recorded { entry: entry.into(), holds, device: entry.device }),
        step.replaces.map(|entry| Recorded { entry: entry.into(), holds: None, device: entry.device }),
    )
}

/// The step's number in [`PartialUndo::parts`].
fn part(step: &UndoStep) -> usize {
    2 * step.position + usize::from(matches!(step.reversal, Reversal::Restore { .. } | Reversal::Superseded))
}

fn earlier_times(call: &Record) -> Option<EarlierTimes> {
    let before = call.folder_times.iter().map(|folder| (folder.path.clone(), folder.modified)).collect();
    Some(EarlierTimes { ended: call.ended?, before })
}
