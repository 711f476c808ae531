//! The paths that a call names, and what it does to each.

use std::path::{Path, PathBuf};

use super::claims::Access;
use crate::{
    gate::Gate,
    tool::{Batch, Call, Change},
};

/// A call's paths, absolute and in the order of its steps, with what it does to the last name of each.
pub(in crate::mcp) struct Targets(pub(super) Vec<(PathBuf, Access)>);

impl Targets {
    /// Returns `None` if they cannot be known.
    pub(in crate::mcp) fn of(call: &Call, gate: &Gate) -> Option<Self> {
        let rules = gate.rules().ok()?;
        // A path that cannot be made absolute fails the call, whatever the files are.
        let absolute = |(path, access)| Some((rules.bases.absolute(path).ok()?, access));
        let stored;
        let paths = match call {
            Call::ApplyChanges { batch: Batch::Resume(id), .. } => {
                stored = gate.changes_of_batch(id).ok()??;
                paths_of_steps(&stored)
            }
            Call::ApplyChanges { .. } | Call::RestoreFile { .. } => named_paths(call),
            // A single call may be under way already. Its paths come twice, so that each meets what the call removes.
            _ => named_paths(call).repeat(2),
        };
        Some(Self(paths.into_iter().filter_map(absolute).collect()))
    }
}

/// The paths in a call as they were given, with what it does to the last name of each.
pub(in crate::mcp) fn named_paths(call: &Call) -> Vec<(&Path, Access)> {
    match call {
        Call::MoveFile { from, to } => vec![(from, Access::Remove), (to, Access::Remove)],
        Call::DeleteFile { path } => vec![(path, Access::Remove)],
        Call::RestoreFile { path, to } => {
            [path].into_iter().chain(to).flat_map(|path| [(&**path, Access::Make), (path, Access::Replace)]).collect()
        }
        Call::ApplyChanges { batch: Batch::Changes(changes), .. } => paths_of_steps(changes),
        Call::ApplyChanges { batch: Batch::Resume(_), .. } => Vec::new(),
    }
}

fn paths_of_steps(changes: &[Change]) -> Vec<(&Path, Access)> {
    let paths = changes.iter().flat_map(|change| match change {
        Change::MakeDir { path } => vec![(path.as_path(), Access::Make)],
        Change::Move { from, to, .. } => vec![(from.as_path(), Access::Remove), (to.as_path(), Access::Replace)],
        Change::Delete { path, .. } => vec![(path.as_path(), Access::Remove)],
    });
    paths.collect()
}
