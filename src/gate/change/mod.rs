//! Carries a plan out, rolls it back and recovers it. Only the gate can reach this.
//!
//! A single rename or delete is done directly. All else is a [`Transaction`]: its ops are written to a journal first,
//! nothing is destroyed until the journal says "committed", and each op can be undone from what is on disk alone.

mod checkpoints;
mod copy;
mod direct;
mod discard;
mod disk;
mod forward;
mod identity;
mod intent;
mod journal;
pub(super) mod keep;
mod merge;
mod pending;
mod progress;
mod recover;
mod rollback;
mod salvage;
mod transaction;
mod working_name;

use std::path::PathBuf;

use direct::Attempt;
use discard::Cleanup;
use disk::Disk;
use jiff::Timestamp;
use journal::{Journal, Op};
use progress::ProgressCounter;
pub use recover::Recovery;
pub(super) use recover::recover_all;
use rollback::Rollback;
use transaction::Transaction;
use working_name::WorkingName;

use super::Permit;
use crate::{
    error::{Error, Result},
    monitor::Monitor,
    plan::{Plan, Step},
    state::{State, names_in},
    sys::Dir,
    trash::{Store, Trash},
};

const FINISH_LATER: &str = "`fsgate recover` will try again";

/// What carrying a plan out needs besides its permit.
pub(super) struct Context<'a> {
    pub(super) id: &'a str,
    pub(super) kept_until: Option<Timestamp>,
    pub(super) state: &'a State,
    pub(super) trash: &'a Trash,
    pub(super) monitor: &'a dyn Monitor,
}

impl Context<'_> {
    /// Where the loss of the step at this position goes, if it is kept.
    fn kept_path(&self, position: usize, step: &Step) -> Option<PathBuf> {
        Some(Store::at(step.store()?).item_path(self.kept_until?, self.id, position))
    }
}

/// The ids of the changes that are under way, or were interrupted.
pub(super) fn unfinished(state: &State) -> Result<Vec<String>> {
    names_in(&journal::folder(state))
}

/// Whether a living process holds the journal of this call.
pub(super) fn is_under_way(state: &State, id: &str) -> bool {
    let journal = std::fs::File::open(journal::folder(state).join(id));
    journal.is_ok_and(|journal| matches!(journal.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}

/// Returns what was to be deleted and is still there.
pub(super) fn carry_out(permit: &mut Permit, context: &Context<'_>) -> Result<Vec<String>> {
    let (disk, plan) = (Disk::new(permit.take_dirs()), permit.plan());
    let leftovers = if plan.is_purge { purge(plan, context.trash) } else { change_files(plan, context, disk) };
    if leftovers.is_ok() || plan.is_purge {
        keep::tidy_after(plan, context.trash);
    }
    let leftovers = leftovers?;
    // A failure is ignored: the change is done, and only a folder's owner may set its time.
    for (folder, modified) in &plan.times_to_restore {
        let _ = Dir::open(folder).and_then(|dir| dir.set_modified(*modified));
    }
    Ok(leftovers)
}

fn purge(plan: &Plan, trash: &Trash) -> Result<Vec<String>> {
    let stuck = keep::drop_items(trash, plan.steps.iter().filter_map(|step| step.action.source()))
        .into_iter()
        .reduce(Error::and);
    stuck.map_or(Ok(Vec::new()), |error| Err(error.and("all the other items were dropped")))
}

fn change_files(plan: &Plan, context: &Context<'_>, mut disk: Disk) -> Result<Vec<String>> {
    let describe = |until| context.trash.describe_losses(plan, context.id, until);
    let buckets = context.kept_until.map(describe).transpose()?.unwrap_or_default();
    if direct::attempt(plan, context, &mut disk)? == Attempt::Done {
        return Ok(Vec::new());
    }
    let (intent, steps) = intent::of_plan(plan, context, &buckets, &mut disk)?;
    let (ops, progress) = (&intent.ops, ProgressCounter::new(context.monitor, &intent.ops, &steps));
    let mut tx = Transaction::new(Journal::create(context.state, context.id, &intent)?, disk, ops);
    // One file that replaces another stands in for a plain rename, which is not flushed either.
    let is_one_overwrite =
        matches!(&plan.steps[..], [step] if step.replaces.is_some() && !step.copies_entry() && !step.copies_loss());
    if !is_one_overwrite && let Err(error) = buckets.flush().and_then(|()| tx.journal.make_durable()) {
        return Err(abandon(tx, ops, 0, error));
    }

    let commit = |tx: &mut Transaction| progress.advance(0).and_then(|()| tx.commit());
    let committed = forward::run(&mut tx, ops, &steps, &progress)
        .and_then(|()| commit(&mut tx).map_err(|error| (ops.len(), error)));
    if let Err((begun, error)) = committed {
        return Err(abandon(tx, ops, begun, error));
    }
    if let Err(error) = (Cleanup { tx: &mut tx, ops, progress: &progress }).run() {
        tx.notes.push(format!("{error}; {FINISH_LATER}"));
    } else if let Err(error) = tx.close() {
        // The files are as they were asked for. Only the journal is left.
        context.monitor.notice(&format!("{error}; {FINISH_LATER}"));
    }
    Ok(tx.notes)
}

/// Rolls back, and adds to the error what has become of the files.
fn abandon(mut tx: Transaction, ops: &[Op], begun: usize, error: Error) -> Error {
    // What was noted on the way forward is no longer true.
    tx.notes.clear();
    let rolled_back = Rollback::new(&mut tx, ops).run(begun);
    let notes = tx.notes.join("; ");
    match rolled_back.map(|()| tx.close()) {
        Err(failure) => {
            let error = if notes.is_empty() { error } else { error.and(notes) };
            error.and(format_args!("the change is half done, as rolling it back failed: {failure}; {FINISH_LATER}"))
        }
        Ok(_) if !notes.is_empty() => error.and(format_args!("all was rolled back, except that {notes}")),
        // A journal that outlives its rollback finds nothing left to do.
        Ok(_) => error.and("nothing was changed"),
    }
}
