//! Reads from the log what to reverse. The reversal then passes the gate like any other call.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    Caller, Gate,
    job::{Job, UNDO},
    kept_data::KeptData,
};
use crate::{
    audit::Record,
    error::{Code, Error, OrCannot, Result},
    monitor::Monitor,
    plan::{Action, EarlierTimes, Recorded, Reversal},
    text::{one_line, shown},
    time,
    tool::Output,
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
        self.undo_as(what, self.own_caller(monitor))
    }

    pub(crate) fn undo_as(&self, what: &Undo, caller: Caller<'_>) -> Result<Output> {
        self.do_chores(caller.monitor);
        let mut record = Record::new(Some(UNDO), caller.requester);
        let job = self.select(what).and_then(|(calls, gaps)| {
            record.undoes = calls.iter().map(|call| call.id.clone()).collect();
            let reversals = self.reversals(&calls)?;
            let earlier = calls.iter().filter_map(|call| Some(EarlierTimes::new(call.ended?, &call.folder_times)));
            Ok(Job::Undo { reversals, earlier: earlier.collect(), is_named: matches!(what, Undo::Id(_)), gaps })
        });
        match job {
            Ok(job) => self.run(&job, caller, record).map_err(advise),
            Err(error) => Err(self.refuse(record, error)),
        }
    }

    /// The calls to reverse, newest first, and what may be missing among them.
    fn select(&self, what: &Undo) -> Result<(Vec<Record<'static>>, Vec<String>)> {
        match what {
            Undo::Id(id) => Ok((vec![self.named(id)?], Vec::new())),
            Undo::Latest { below } => self.recent(below, None),
            Undo::Since { below, age } => self.recent(below, Some(*age)),
        }
    }

    fn named(&self, id: &str) -> Result<Record<'static>> {
        let Some(call) = self.log.history()?.find(id)? else {
            let unknown = Code::NotFound.error(format!("the log has no call `{}`", one_line(id)));
            return Err(unknown.hint("`fsgate log` shows the ids."));
        };
        if let Some(undo) = &call.undone_by {
            return Err(Code::Conflict.error(format!("call {id} was undone already, by {undo}")));
        }
        // An interrupted call may have happened; the files will tell.
        let may_have_acted = call.has_acted() || call.has_no_outcome();
        let nothing = || Code::Conflict.error(format!("call {id} changed nothing, so there is nothing to undo"));
        may_have_acted.then_some(call).ok_or_else(nothing)
    }

    fn recent(&self, folder: &Path, age: Option<Duration>) -> Result<(Vec<Record<'static>>, Vec<String>)> {
        let folder = folder.canonicalize().or_cannot("reach", folder)?;
        let (mut history, mut calls, mut gaps) = (self.log.history()?, Vec::new(), Vec::new());
        let is_young = |call: &Record<'_>| call.is_damaged || age.is_none_or(|age| time::since(call.time) <= age);
        while let Some(call) = history.previous()?.filter(is_young) {
            let is_below =
                call.changes.iter().flat_map(|step| step.action.paths()).any(|path| path.starts_with(&folder));
            if !is_below || call.is_damaged || call.undone_by.is_some() || !call.undoes.is_empty() || call.is_purge() {
                continue;
            }
            if call.has_no_outcome() {
                gaps.push(format!("call {} is left out, as the log does not say how it ended", call.id));
            } else if call.has_acted() {
                calls.push(call);
                if age.is_none() {
                    break;
                }
            }
        }
        gaps.extend(history.damage().map(|damage| format!("a call may be left out, as {damage}")));
        if calls.is_empty() {
            let error = Code::NotFound.error(format!("there is no change to undo below {}", shown(&folder)));
            return Err(gaps.iter().fold(error, Error::and));
        }
        Ok((calls, gaps))
    }

    fn reversals(&self, calls: &[Record<'_>]) -> Result<Vec<Reversal>> {
        let mut kept = KeptData::new(&self.state);
        if !calls.iter().all(|call| call.kept_until.is_none() || kept.has_all_of(call)) {
            let mut undos = self.log.history()?.mentioning(&["undoes"]);
            while let Some(undo) = undos.previous()? {
                kept.note(&undo);
            }
        }
        let mut reversals = Vec::new();
        for call in calls {
            for (position, step) in call.changes.iter().enumerate().rev().filter(|(_, step)| !step.idle) {
                reversals.extend(match (&step.action, step.entry.map(|entry| Recorded { entry, holds: step.holds })) {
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
                });
                if let Some((path, _)) = step.loss() {
                    let kept = kept.path_of(call, position).ok_or_else(|| permanent(call, path))?;
                    reversals.push(Reversal::Restore { kept, to: path.into() });
                }
            }
        }
        Ok(reversals)
    }
}

/// The planner's hints are for an agent that can choose other paths.
fn advise(error: Error) -> Error {
    match error.code {
        Code::Forbidden => Error { hint: None, ..error },
        Code::Conflict => error.hint("An undo needs the files as the call left them, and their old names free."),
        _ => error,
    }
}

fn permanent(call: &Record<'_>, path: &Path) -> Error {
    let id = &call.id;
    let message = format!("call {id} cannot be undone: the loss of {} was permanent, as nothing was kept", shown(path));
    Code::Conflict.error(message).hint("Set `keep = \"7d\"` in the policy to make later deletions undoable.")
}
