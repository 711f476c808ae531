//! Drops kept data before its time. That is a loss like any other, so it passes the gate, and always asks.

use std::collections::HashMap;

use super::{Caller, Gate, Operation, Receipt, change::keep};
use crate::{
    audit::{LogEntry, Record},
    error::Result,
    plan::Purged,
    tool::{OperationKind, Output},
};

impl Gate {
    /// Drops all kept data once a person has agreed, and returns how many items that was.
    pub fn purge(&self) -> Result<u64> {
        self.purge_as(self.own_caller(&())).result.map(|output| match output {
            Output::Applied(applied) => applied.summary.steps,
            Output::Moved { .. } | Output::Deleted { .. } => 0,
        })
    }

    pub(crate) fn purge_as(&self, caller: Caller<'_>) -> Receipt {
        self.do_upkeep(caller.monitor);
        let record = Record::new(Some(OperationKind::Purge), caller.requester);
        self.run(self.kept_items().map(|items| Operation::Purge { items }), caller, record)
    }

    /// All that is kept, with the paths that the log gives for it.
    fn kept_items(&self) -> Result<Vec<Purged>> {
        let (mut items, mut by_call) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for keep::KeptItem { path, step } in keep::items(&self.state)? {
            if let Some((call, position)) = step {
                by_call.entry(call).or_default().push((position, items.len()));
            }
            items.push(Purged { kept: path, was: None });
        }
        let mut reader = self.log.reader()?.mentioning(&["kept_until"]);
        while !by_call.is_empty()
            && let Some(LogEntry { record: call, .. }) = reader.previous()?
        {
            for (position, index) in by_call.remove(&call.id).into_iter().flatten() {
                let step = call.changes.get(position);
                items[index].was = step.and_then(|step| {
                    Some(
                        step.origins
                            .iter()
                            .find(|origin| !origin.is_inside)
                            .map_or(step.loss()?.0, |origin| &origin.path)
                            .into(),
                    )
                });
            }
        }
        Ok(items)
    }
}
