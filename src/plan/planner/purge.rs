//! Plans the dropping of kept data, so that a person can be shown what would go.

use std::path::PathBuf;

use super::Planner;
use crate::{
    path::Found,
    plan::{Action, Contents, Origin, Plan, Step, Tree},
    sys::Dirs,
};

/// A kept item.
pub(crate) struct Purged {
    pub(crate) kept: PathBuf,
    /// The path that it had, if the log still tells.
    pub(crate) was: Option<PathBuf>,
}

impl Planner<'_> {
    pub(crate) fn purge(mut self, items: &[Purged]) -> (Plan, Dirs) {
        let outcome = self.each(items, |this, Purged { kept, was }| {
            let Found::Entry(node, entry) = this.view.resolve(kept, &[])?.found else { return Ok(()) };
            // The size is only shown, so a folder that cannot be read must not stop the purge.
            let folder = entry.is_dir().then(|| this.view.open(node).ok().flatten()).flatten();
            let tree = folder.and_then(|folder| Tree::scan_readable(&folder, kept, this.monitor).ok());
            this.steps.push(Step {
                entry: Some(entry),
                holds: tree.as_ref().map(Contents::of),
                origins: was.iter().map(|path| Origin { path: path.clone(), entry, is_inside: false }).collect(),
                ..Step::new(this.index, Action::Delete { path: kept.clone() })
            });
            Ok(())
        });
        let (plan, dirs) = self.finish(items.len(), outcome);
        (Plan { is_purge: true, ..plan }, dirs)
    }
}
