//! Counts work for the monitor, and hears its cancellation.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::journal::{Move, Op};
use crate::{
    error::Result,
    monitor::{Monitor, check_cancelled},
    plan::Step,
};

/// Work is counted in bytes copied. Handling one entry takes about as long as this many.
pub(super) const ENTRY: u64 = 16 << 10;

pub(super) struct ProgressCounter<'a> {
    pub(super) monitor: &'a dyn Monitor,
    done: AtomicU64,
    total: AtomicU64,
}

impl<'a> ProgressCounter<'a> {
    pub(super) fn new(monitor: &'a dyn Monitor, ops: &[Op], steps: &[&Step]) -> Self {
        let cost = |(op, step): (&Op, &&Step)| match op {
            Op::Move(op) if expects_copy(op, step) => copying_cost(step, op.is_keeping).saturating_add(ENTRY),
            Op::Delete { .. } => (step.extent().0 + 1) * ENTRY,
            Op::Move(_) | Op::MakeDir { .. } => ENTRY,
        };
        Self { monitor, done: 0.into(), total: ops.iter().zip(steps).map(cost).fold(0, u64::saturating_add).into() }
    }

    /// For a rollback or a recovery, which cannot be cancelled.
    pub(super) fn unwatched() -> Self {
        Self::new(&(), &[], &[])
    }

    pub(super) fn expect_copy(&self, step: &Step, is_keeping: bool) {
        self.total.fetch_add(copying_cost(step, is_keeping), Relaxed);
    }

    /// For work that can still be given up.
    pub(super) fn advance(&self, work: u64) -> Result<()> {
        self.count(work);
        check_cancelled(self.monitor)
    }

    pub(super) fn count(&self, work: u64) {
        let done = self.done.fetch_add(work, Relaxed).saturating_add(work);
        self.monitor.progress(done, self.total.load(Relaxed).max(done));
    }
}

pub(super) fn expects_copy(op: &Move, step: &Step) -> bool {
    if op.is_keeping { step.copies_loss() } else { step.copies_entry() }
}

/// Each entry is made once and removed once.
fn copying_cost(step: &Step, is_keeping: bool) -> u64 {
    let (entries, bytes) = if is_keeping { step.lost_extent() } else { step.extent() };
    bytes.saturating_add(2 * entries * ENTRY)
}
