//! What the person is told at the end of a run.

use std::{
    collections::HashSet,
    hash::BuildHasher,
    path::{Path, PathBuf},
};

use super::{changes::Worth, command::Draft, verdict::Act, wording::near};
use crate::{
    audit::Outcome,
    error::Code,
    text::{counted, shown},
};

const NAMED: usize = 3;

#[derive(Default)]
pub(super) struct Summary {
    /// Hashes of the paths that were lost. One that is lost again counts once.
    lost: HashSet<u64>,
    overwritten: u64,
    unsaved: u64,
    for_good: u64,
    first_unsaved: Vec<PathBuf>,
    /// The message of each refusal, and its request if that waits for an answer.
    refusals: Vec<(String, Option<String>)>,
    pub(super) problems: Vec<String>,
}

impl Summary {
    pub(super) fn add(&mut self, draft: &Draft) {
        for (number, &(act, worth)) in &draft.losses {
            let Some(step) = draft.steps.get(number) else { continue };
            let path = step.origins.first().map(|origin| &*origin.path).or(step.action.paths().next());
            self.for_good += u64::from(step.is_permanent);
            if !self.lost.insert(self.lost.hasher().hash_one(path)) {
                continue;
            }
            self.overwritten += u64::from(act != Act::Delete);
            self.unsaved += u64::from(worth == Worth::Unsaved);
            let is_named = worth == Worth::Unsaved && self.first_unsaved.len() < NAMED;
            self.first_unsaved.extend(path.filter(|_| is_named).map(Into::into));
        }
        let record = &draft.record;
        // The command has come again, and this entry tells how its request stands now.
        self.refusals.retain(|(_, request)| request.is_none() || *request != record.request);
        if draft.has_told_of_refusal {
            let waiting =
                record.request.clone().filter(|_| record.outcome == Some(Outcome::Failed(Code::ApprovalPending)));
            self.refusals.extend(record.message.clone().map(|message| (message, waiting)));
        }
    }

    /// Empty if nothing of the person's was lost or refused.
    pub(super) fn lines(&self, run: &str, folder: &Path) -> Vec<String> {
        let mut lines = self.problems.clone();
        if let Some((first, _)) = self.refusals.first() {
            let others = self.refusals.len() as u64 - 1;
            let more = if others > 0 {
                format!(" {} refused too.", counted(others, "other command was", "other commands were"))
            } else {
                String::new()
            };
            let waits = self.refusals.iter().any(|(_, request)| request.is_some());
            let review = if waits { " `fsgate review` shows what waits for an answer." } else { "" };
            lines.push(format!("{first}.{more}{review}"));
        }
        if !self.lost.is_empty() {
            let mut names: Vec<String> = self.first_unsaved.iter().map(|path| shown(near(path, folder))).collect();
            names.extend((self.unsaved > NAMED as u64).then(|| format!("and {} more", self.unsaved - NAMED as u64)));
            let unsaved =
                if names.is_empty() { String::new() } else { format!(" Git cannot bring back {}.", names.join(", ")) };
            let kept = match self.for_good {
                0 => "All is kept".into(),
                count => format!("{} gone for good. The rest is kept", counted(count, "is", "are")),
            };
            let files = |count| (count > 0).then(|| counted(count, "file", "files"));
            let deleted = files(self.lost.len() as u64 - self.overwritten).map(|files| format!("deleted {files}"));
            let overwritten = files(self.overwritten).map(|files| format!("overwrote unsaved work in {files}"));
            let deeds: Vec<String> = deleted.into_iter().chain(overwritten).collect();
            lines.push(format!("of what was there before, this run {}.{unsaved}", deeds.join(" and ")));
            lines.push(format!("{kept}: `fsgate trash` lists it, and `fsgate undo {run}` reverses the run."));
        }
        lines
    }
}
