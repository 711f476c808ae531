//! What differs between the things that pass the gate: the two single tools, a batch, an undo, a restore and a purge.

use std::{borrow::Cow, path::Path};

use jiff::Timestamp;

use super::{Gate, Restore, Rules, undo::Undoing};
use crate::{
    approval::{Queue, git_note},
    audit::Record,
    error::{Code, Error, Result},
    hint::Hint,
    monitor::Monitor,
    plan::{Action, Plan, Planner, Purged},
    policy::{Basis, Grant, Verdict},
    sys::Dirs,
    text::{one_line, shown, size},
    tool::{Applied, Batch, Call, Change, Effect, OperationKind, Output, STEPS_SHOWN, Summary},
};

/// A call as the gate handles it, whichever interface it came from.
pub(super) enum Operation<'a> {
    Move { from: &'a Path, to: &'a Path },
    Delete { path: &'a Path },
    Batch { changes: Cow<'a, [Change]>, dry_run: bool },
    Undo(Undoing),
    Restore(Restore),
    Purge { items: Vec<Purged> },
}

impl<'a> Operation<'a> {
    pub(super) fn of_call(call: &'a Call, queue: &Queue) -> Result<Self> {
        let changes: Cow<'_, [Change]> = match call {
            Call::MoveFile { from, to } => return Ok(Self::Move { from, to }),
            Call::DeleteFile { path } => return Ok(Self::Delete { path }),
            Call::RestoreFile { path, to } => return Ok(Self::Restore(Restore::of_tool(path, to.as_deref()))),
            Call::ApplyChanges { batch: Batch::Changes(changes), .. } => changes.into(),
            Call::ApplyChanges { batch: Batch::Resume(id), .. } => {
                queue.batch(id)?.ok_or_else(|| unknown_batch(id))?.into()
            }
        };
        Change::check_count(changes.len())?;
        Ok(Self::Batch { changes, dry_run: call.is_dry_run() })
    }

    pub(super) fn kind(&self) -> OperationKind {
        match self {
            Self::Move { .. } => OperationKind::MoveFile,
            Self::Delete { .. } => OperationKind::DeleteFile,
            Self::Batch { .. } => OperationKind::ApplyChanges,
            Self::Undo(_) => OperationKind::Undo,
            Self::Restore(restore) if restore.is_tool() => OperationKind::RestoreFile,
            Self::Restore(_) => OperationKind::Restore,
            Self::Purge { .. } => OperationKind::Purge,
        }
    }

    pub(super) fn needs_batch_lock(&self) -> bool {
        !matches!(self, Self::Move { .. } | Self::Delete { .. }) && !self.is_dry_run()
    }

    pub(super) fn into_dry_run(self) -> Self {
        if let Self::Batch { changes, .. } = self { Self::Batch { changes, dry_run: true } } else { self }
    }

    pub(super) fn is_dry_run(&self) -> bool {
        match self {
            Self::Batch { dry_run, .. } => *dry_run,
            Self::Undo(undo) => undo.options.dry_run,
            _ => false,
        }
    }

    pub(super) fn plan(&self, gate: &Gate, rules: &Rules, monitor: &dyn Monitor) -> (Plan, Dirs) {
        // A command can delete a root itself, so its undo must be able to make one.
        let is_of_command = matches!(self, Self::Undo(undo) if undo.steps.iter().any(|step| step.replaces));
        let rootless = is_of_command.then(|| rules.bounds.without_roots());
        let planner = Planner::new(rootless.as_ref().unwrap_or(&rules.bounds), &rules.bases, monitor);
        let (mut plan, dirs) = match self {
            Self::Move { from, to } => planner.move_file(from, to),
            Self::Delete { path } => planner.delete_file(path),
            Self::Batch { changes, .. } => planner.batch(changes),
            Self::Undo(undo) => planner.undo(&undo.steps, &undo.earlier, undo.options.skip_conflicts),
            Self::Restore(Restore { what, from }) => {
                planner.restore_kept(what, |paths| gate.find_kept(paths, from.as_ref()))
            }
            Self::Purge { items } => planner.purge(items),
        };
        plan.failure = plan.failure.map(|error| self.with_step_if_batch(error));
        (plan, dirs)
    }

    pub(super) fn verdict<'r>(&self, rules: &'r Rules, plan: &Plan, grants: &[Grant]) -> Verdict<'r> {
        // A purge always asks, since rules cover the user's folders and not the trash.
        if plan.is_purge && !plan.steps.is_empty() {
            return Verdict::ask(Basis::Purge);
        }
        let verdict = rules.judge.verdict(plan, grants);
        if verdict.effect == Effect::Allow && matches!(self, Self::Undo(Undoing { is_named: false, .. })) {
            return Verdict::ask(Basis::Unnamed);
        }
        verdict
    }

    /// Why a person is asked. A single delete has only one path that it could be about.
    pub(super) fn why_asked(&self, verdict: &Verdict<'_>) -> String {
        let why = match &verdict.subject {
            Some((_, class, path)) if !matches!(self, Self::Delete { .. }) => {
                format!("{} ({class} on {})", verdict.basis, shown(path))
            }
            _ => verdict.basis.to_string(),
        };
        let why = if let Self::Undo(undo) = self { format!("{why}. It reverses {}", undo.subject) } else { why };
        self.warnings().iter().fold(why, |why, gap| format!("{why}. Note that {gap}"))
    }

    /// What an undo could not take into account.
    fn warnings(&self) -> &[String] {
        if let Self::Undo(undo) = self { &undo.warnings } else { &[] }
    }

    /// Adds to the record of a call that is about to act what only the operation knows.
    pub(super) fn with_undo_details(&self, record: Record, plan: &Plan) -> Record {
        if let Self::Undo(undo) = self { undo.with_undo_details(record, plan) } else { record }
    }

    pub(super) fn denial(&self, verdict: &Verdict<'_>) -> Error {
        let step = verdict.subject.as_ref().map(|(index, ..)| *index);
        let error = Code::Denied.error(format!("the policy denies {verdict}"));
        self.with_step_if_batch(Error { step, ..error.with(Hint::LeaveFiles) })
    }

    /// Removes the step number from an error, unless the call is a batch.
    pub(super) fn with_step_if_batch(&self, error: Error) -> Error {
        if matches!(self, Self::Batch { .. }) { error } else { Error { step: None, ..error } }
    }

    /// The steps to store for `resume`. Their paths are absolute, as it may come from another folder.
    /// A glob is stored as its matches, so that a yes reaches no file that appears later.
    pub(super) fn resumable(&self, rules: &Rules, plan: &Plan) -> Result<Option<Vec<Change>>> {
        let Self::Batch { changes, .. } = self else { return Ok(None) };
        let mut changes: Vec<_> = plan.plain_changes(changes).map(|(change, _)| change).collect();
        for path in changes.iter_mut().flat_map(Change::paths_mut) {
            *path = rules.bases.absolute(path)?;
        }
        Ok(Some(changes))
    }

    /// The result of a dry run. Its changes are the caller's own, with real paths.
    pub(super) fn forecast(&self, id: String, plan: &Plan, verdict: Effect) -> Output {
        let applied = Applied {
            applied: false,
            verdict: Some(verdict),
            git: git_note(plan).filter(|_| verdict != Effect::Deny),
            ..self.applied(id, plan, plan.keep.map(crate::trash::expiry), &[])
        };
        let Self::Batch { changes: given, .. } = self else {
            let actions = plan.steps.iter().map(|step| step.action.clone()).collect();
            return Output::Applied(Applied { actions, ..applied });
        };
        let changes = plan.plain_changes(given).take(STEPS_SHOWN).map(|(mut change, step)| {
            change.paths_mut().zip(step.action.paths()).for_each(|(path, real)| *path = real.into());
            change
        });
        Output::Applied(Applied { changes: Some(changes.collect()), ..applied })
    }

    fn applied(&self, id: String, plan: &Plan, kept_until: Option<Timestamp>, leftovers: &[String]) -> Applied {
        let leftovers = [leftovers, self.warnings(), plan.unsearched_note().as_slice()].concat();
        let summary = Summary { leftovers, ..plan.summary() };
        let skipped = plan.skipped.iter().map(|(_, obstacle)| obstacle.clone()).collect();
        let restored = plan
            .steps
            .iter()
            .map(|step| &step.action)
            .filter(|action| matches!((self, action), (Self::Restore(_), Action::Restore { .. })));
        let (actions, note) = (restored.cloned().collect(), kept_until.map(|_| space_note(plan)));
        Applied {
            id,
            applied: true,
            summary,
            kept_until,
            note,
            verdict: None,
            changes: None,
            git: None,
            actions,
            skipped,
        }
    }

    pub(super) fn output(
        &self,
        id: &str,
        plan: &Plan,
        kept_until: Option<Timestamp>,
        leftovers: Vec<String>,
    ) -> Result<Output> {
        let (output, action) = match (self, plan.steps.last().map(|step| &step.action)) {
            (Self::Move { .. }, Some(action @ Action::Move { from, to })) => {
                (Output::Moved { from: from.clone(), to: to.clone() }, action)
            }
            (Self::Delete { .. }, Some(action @ Action::Delete { path })) => {
                (Output::Deleted { path: path.clone() }, action)
            }
            (Self::Restore(restore), Some(action @ Action::Restore { to, .. })) if restore.is_tool() => {
                (Output::Restored { path: to.clone() }, action)
            }
            _ => return Ok(Output::Applied(self.applied(id.into(), plan, kept_until, &leftovers))),
        };
        if leftovers.is_empty() {
            return Ok(output);
        }
        // A single tool's result has no field for leftovers, so they become an error.
        Err(Code::FsError.error(format!("the call to {action} was carried out, but {}", leftovers.join("; "))))
    }
}

/// An agent that deletes to make room must learn that it has not.
fn space_note(plan: &Plan) -> String {
    let bytes = |is_kept: bool| {
        let steps = plan.steps.iter().filter(|step| step.store().is_some() == is_kept);
        size(steps.fold(0, |sum: u64, step| sum.saturating_add(step.lost_bytes())))
    };
    if plan.loses_for_good() {
        format!(
            "{} is kept in the trash, and frees no space. The other {} is gone for good.",
            bytes(true),
            bytes(false)
        )
    } else if plan.steps.iter().any(|step| step.copies_loss()) {
        "The data is kept in the trash. Some of it is copied there from another disk, so no space is freed overall."
            .into()
    } else {
        "The data is kept in the trash, so no space is freed.".into()
    }
}

fn unknown_batch(id: &str) -> Error {
    let error = Code::NotFound.error(format!("no batch waits under the id `{}`", one_line(id)));
    error.hint(
        "It may have run already, or expired. Check the files, and send `changes` again if they are still needed.",
    )
}
