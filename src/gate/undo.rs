//! Reads from the log what to reverse. The reversal then passes the gate like any other call.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Caller, Gate, Operation, Receipt, kept_data::KeptData};
use crate::{
    audit::{LogEntry, Record},
    error::{Code, Error, OrCannot, Result},
    monitor::Monitor,
    plan::{Action, Contents, EarlierTimes, Recorded, Reversal},
    text::{one_line, shown},
    time,
    tool::{OperationKind, Output},
};

/// What to undo.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Undo {
    /// The call with this id in the log.
    Id(String),
    /// The latest change below a folder that is no undo and was not undone. This always asks.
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

impl Gate {
    /// Reverses a change or a batch, all or nothing.
    ///
    /// What was deleted or replaced comes back only if the policy's `keep` held on to it.
    pub fn undo(&self, what: &Undo, monitor: &dyn Monitor) -> Result<Output> {
        self.undo_with_receipt(what, monitor).result
    }

    /// Like [`Gate::undo`], and also tells the undo's own id, whatever came of it.
    pub fn undo_with_receipt(&self, what: &Undo, monitor: &dyn Monitor) -> Receipt {
        self.undo_as(what, self.own_caller(monitor))
    }

    pub(crate) fn undo_as(&self, what: &Undo, caller: Caller<'_>) -> Receipt {
        self.do_upkeep(caller.monitor);
        let mut record = Record::new(Some(OperationKind::Undo), caller.requester);
        let selected = match what {
            Undo::Id(id) => self.named(id).map(|call| (vec![call], Vec::new())),
            Undo::Latest { below } => self.recent(below, None),
            Undo::Since { below, age } => self.recent(below, Some(*age)),
        };
        let operation = selected.and_then(|(calls, gaps)| {
            record.undoes = calls.iter().map(|call| call.id.clone()).collect();
            let (reversals, earlier) = (self.reversals(&calls)?, calls.iter().filter_map(earlier_times).collect());
            Ok(Operation::Undo { reversals, earlier, is_named: matches!(what, Undo::Id(_)), gaps })
        });
        self.run(operation, caller, record)
    }

    fn named(&self, id: &str) -> Result<Record> {
        match self.log.reader()?.find(id)? {
            None => {
                let unknown = Code::NotFound.error(format!("the log has no call `{}`", one_line(id)));
                Err(unknown.hint("`fsgate log` shows the ids."))
            }
            Some(LogEntry { undone_by: Some(undo), .. }) => {
                Err(Code::Conflict.error(format!("call {id} was undone already, by {undo}")))
            }
            // An interrupted call may have happened, and the files will tell.
            Some(LogEntry { record, .. }) if record.has_acted() || record.has_unknown_end() => Ok(record),
            Some(_) => Err(Code::Conflict.error(format!("call {id} changed nothing, so there is nothing to undo"))),
        }
    }

    /// The calls to reverse, newest first, and a note on each that may be missing among them.
    fn recent(&self, folder: &Path, age: Option<Duration>) -> Result<(Vec<Record>, Vec<String>)> {
        let folder = folder.canonicalize().or_cannot("reach", folder)?;
        let (mut reader, mut calls, mut gaps) = (self.log.reader()?, Vec::new(), Vec::new());
        let is_young =
            |entry: &LogEntry| entry.is_damaged || age.is_none_or(|age| time::since(entry.record.time) <= age);
        while let Some(LogEntry { record: call, undone_by, is_damaged }) = reader.previous()?.filter(is_young) {
            let is_below =
                call.changes.iter().flat_map(|step| step.action.paths()).any(|path| path.starts_with(&folder));
            let is_tool_call = !matches!(call.tool, Some(OperationKind::Undo | OperationKind::Purge));
            if !is_below || !is_tool_call || is_damaged || undone_by.is_some() {
                continue;
            }
            if call.has_unknown_end() {
                gaps.push(format!("call {} is left out, as the log does not say how it ended", call.id));
            } else if call.has_acted() {
                calls.push(call);
                if age.is_none() {
                    break;
                }
            }
        }
        gaps.extend(reader.damage().map(|damage| format!("a call may be left out, as {damage}")));
        if calls.is_empty() {
            let error = Code::NotFound.error(format!("there is no change to undo below {}", shown(&folder)));
            return Err(gaps.iter().fold(error, Error::and));
        }
        Ok((calls, gaps))
    }

    fn reversals(&self, calls: &[Record]) -> Result<Vec<Reversal>> {
        let (kept, mut reversals) = (KeptData::of(self, calls)?, Vec::new());
        for call in calls {
            for (position, step) in call.changes.iter().enumerate().rev().filter(|(_, step)| !step.idle) {
                let holds = step.holds.map(|holds| Contents { entries: holds.entries, bytes: holds.bytes });
                reversals.extend(
                    match (&step.action, step.entry.map(|entry| Recorded { entry: entry.into(), holds })) {
                        (Action::MakeDir { path }, _) => Some(Reversal::Unmake { path: path.clone() }),
                        (Action::Move { from, to }, Some(recorded)) => {
                            Some(Reversal::MoveBack { from: to.clone(), to: from.clone(), recorded })
                        }
                        (Action::Restore { to, .. }, Some(recorded)) => {
                            Some(Reversal::Delete { path: to.clone(), recorded })
                        }
                        (Action::Delete { .. }, Some(_)) => None,
                        (_, None) => {
                            return Err(Code::FsError.error(format!("the log's line for call {} is damaged", call.id)));
                        }
                    },
                );
                if let Some((path, _)) = step.loss() {
                    let kept = kept.path_of(call, position).ok_or_else(|| permanent(&call.id, path))?;
                    reversals.push(Reversal::Restore { kept, to: path.into() });
                }
            }
        }
        Ok(reversals)
    }
}

fn earlier_times(call: &Record) -> Option<EarlierTimes> {
    let before = call.folder_times.iter().map(|folder| (folder.path.clone(), folder.modified)).collect();
    Some(EarlierTimes { ended: call.ended?, before })
}

fn permanent(id: &str, path: &Path) -> Error {
    let message = format!("call {id} cannot be undone: the loss of {} was permanent, as nothing was kept", shown(path));
    Code::Conflict.error(message).hint("Set `keep = \"7d\"` in the policy to make later deletions undoable.")
}
