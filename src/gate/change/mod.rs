//! Carries a plan out, rolls it back and recovers it. Only the gate can reach this.
//!
//! A single rename or delete is done directly. All else goes through the journal: nothing is destroyed until
//! a flushed commit record, and each op can be undone from what is on disk alone.

mod checkpoints;
mod copy;
mod direct;
mod discard;
mod disk;
mod forward;
mod identity;
mod journal;
pub(super) mod keep;
mod merge;
mod meter;
mod op;
mod pending;
mod place;
mod recover;
mod restore;
mod rollback;
mod salvage;

use std::collections::BTreeSet;

use disk::Disk;
use identity::Judged;
use jiff::Timestamp;
use journal::{Journal, Outline, Phase};
use meter::Meter;
pub use recover::Recovery;
pub(super) use recover::recover_all;

use super::Permit;
use crate::{
    error::{Error, Result},
    monitor::Monitor,
    plan::Plan,
    state::State,
    sys::Dir,
};

const FINISH_LATER: &str = "`fsgate recover` will try again";

/// What carrying a plan out needs besides its permit.
pub(super) struct Context<'a> {
    pub(super) id: &'a str,
    pub(super) kept_until: Option<Timestamp>,
    pub(super) state: &'a State,
    pub(super) monitor: &'a dyn Monitor,
}

/// A journaled change, under way or being recovered.
struct Run<'a> {
    journal: Journal,
    disk: Disk,
    meter: Meter<'a>,
    /// Whether the process that began it died, so that anything may have happened since.
    is_recovery: bool,
    judged: Judged<'a>,
    /// The ops before which all earlier ones are flushed.
    checkpoints: BTreeSet<usize>,
    /// What could not be put back or removed, for the user.
    notes: Vec<String>,
}

/// Returns what was to be deleted and is still there.
pub(super) fn carry_out(permit: &mut Permit, context: &Context<'_>) -> Result<Vec<String>> {
    let (disk, plan) = (Disk::new(permit.take_dirs()), permit.plan());
    if plan.is_purge {
        let mut stuck = keep::drop_items(plan.steps.iter().filter_map(|step| step.action.source())).into_iter();
        let Some(first) = stuck.next() else { return Ok(Vec::new()) };
        return Err(stuck.fold(first, Error::and).and("all the other items were dropped"));
    }
    let leftovers = change_files(plan, context, disk)?;
    // The files are in place whatever comes of this, and only a folder's owner may do it.
    for (folder, modified) in &plan.times_to_restore {
        let _ = Dir::open(folder).and_then(|dir| dir.set_modified(*modified));
    }
    Ok(leftovers)
}

fn change_files(plan: &Plan, context: &Context<'_>, mut disk: Disk) -> Result<Vec<String>> {
    let bucket = context.kept_until.map(|until| keep::make_bucket(context.state, until)).transpose()?;
    if direct::attempt(plan, context, bucket.as_deref(), &mut disk)? {
        return Ok(Vec::new());
    }
    let ops = op::lower(plan, context, bucket.as_deref());
    let footholds = op::footholds(&ops, bucket.as_deref(), &mut disk)?;
    let outline = Outline { footholds, renumbers: identity::renaming_renumbers(&ops, &mut disk), ops: &ops[..] };
    let journal = Journal::create(context.state, context.id, &outline)?;
    let mut run = Run::new(journal, disk, &ops, context.monitor);

    if let Err((started, error)) = run.forward(&ops).and_then(|()| run.commit().map_err(|error| (ops.len(), error))) {
        return Err(run.abandon(&ops[..started], error));
    }
    if let Err(error) = run.discard_displaced(&ops) {
        run.notes.push(format!("{error}; {FINISH_LATER}"));
    } else if let Err(error) = run.close() {
        // The files are as they were asked for. Only the journal is left.
        context.monitor.notice(&format!("{error}; {FINISH_LATER}"));
    }
    Ok(run.notes)
}

impl<'a> Run<'a> {
    fn new(journal: Journal, disk: Disk, ops: &'a [op::Op], monitor: &'a dyn Monitor) -> Self {
        let (judged, checkpoints) = (Judged::new(ops), checkpoints::checkpoints(ops));
        Self {
            journal,
            disk,
            meter: Meter::new(monitor, ops),
            is_recovery: false,
            judged,
            checkpoints,
            notes: Vec::new(),
        }
    }

    fn commit(&mut self) -> Result<()> {
        self.meter.advance(0)?;
        self.disk.flush()?;
        self.journal.mark(Phase::Committed, 0)?;
        self.journal.flush()
    }

    /// Rolls back, and adds to the error what has become of the files.
    fn abandon(&mut self, started: &[op::Op], error: Error) -> Error {
        let rolled_back = self.roll_back(started);
        let notes = self.notes.join("; ");
        match rolled_back.map(|()| self.close()) {
            Err(failure) => {
                let error = if notes.is_empty() { error } else { error.and(notes) };
                error.and(format_args!("the change is half done, as rolling it back failed: {failure}; {FINISH_LATER}"))
            }
            Ok(_) if !notes.is_empty() => error.and(format_args!("all was rolled back, except that {notes}")),
            // A journal that outlives its rollback finds nothing left to do.
            Ok(_) => error.and("nothing was changed"),
        }
    }

    /// The journal may go only when what it describes is safely on disk.
    fn close(&mut self) -> Result<()> {
        self.disk.flush()?;
        self.journal.remove()
    }
}
