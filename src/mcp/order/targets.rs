//! The paths that a call names, and what it does to each.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use super::claims::Access;
use crate::{
    gate::Gate,
    path::glob::Search,
    tool::{Batch, Call, Change},
};

/// A call's paths, absolute and in the order of its steps, with what it does to the last name of each.
pub(in crate::mcp) struct Targets(pub(super) Vec<(PathBuf, Access)>);

impl Targets {
    /// Returns `None` if they cannot be known.
    pub(in crate::mcp) fn of(call: &Call, gate: &Gate) -> Option<Self> {
        let rules = gate.rules().ok()?;
        // A path that cannot be made absolute fails the call, whatever the files are.
        let absolute = |(path, access): Named<'_>| Some((rules.bases.absolute(&path).ok()?, access));
        let stored;
        let paths = match call {
            Call::ApplyChanges { batch: Batch::Resume(id), .. } => {
                stored = gate.changes_of_batch(id).ok()??;
                paths_of_steps(&stored)
            }
            Call::ApplyChanges { .. } | Call::RestoreFile { .. } => named_paths(call),
            // A single call may be under way already. Its paths come twice, so that each meets what the call removes.
            _ => [named_paths(call), named_paths(call)].concat(),
        };
        Some(Self(paths.into_iter().filter_map(absolute).collect()))
    }
}

/// A path as it was given, with what the call does to its last name.
type Named<'a> = (Cow<'a, Path>, Access);

pub(in crate::mcp) fn named_paths(call: &Call) -> Vec<Named<'_>> {
    match call {
        Call::MoveFile { from, to } => vec![(from.into(), Access::Remove), (to.into(), Access::Remove)],
        Call::DeleteFile { path } => vec![(path.into(), Access::Remove)],
        Call::RestoreFile { path, to } => {
            let made_and_filled = |path| [Access::Make, Access::Replace].map(|access| (Cow::from(path), access));
            [path].into_iter().chain(to).flat_map(made_and_filled).collect()
        }
        Call::ApplyChanges { batch: Batch::Changes(changes), .. } => paths_of_steps(changes),
        Call::ApplyChanges { batch: Batch::Resume(_), .. } => Vec::new(),
    }
}

fn paths_of_steps(changes: &[Change]) -> Vec<Named<'_>> {
    let paths = changes.iter().flat_map(|change| match change {
        Change::MakeDir { path } => vec![(path.into(), Access::Make)],
        Change::Move { from, to, .. } => vec![(from.into(), Access::Remove), (to.into(), Access::Replace)],
        Change::MoveMakingParents { from, to, .. } => {
            vec![(from.into(), Access::Remove), (to.into(), Access::Make), (to.into(), Access::Replace)]
        }
        Change::MoveMatching { glob, into, .. } => {
            // The `.` makes a link to the folder be followed, as it is for each match.
            let made_and_filled = [Access::Make, Access::Replace].map(|access| (into.join(".").into(), access));
            searched_folders(glob).chain(made_and_filled).collect()
        }
        Change::Delete { path, .. } | Change::DeleteIfPresent { path, .. } => vec![(path.into(), Access::Remove)],
        Change::DeleteMatching { glob, .. } => searched_folders(glob).collect(),
    });
    paths.collect()
}

/// What a glob matches is known only when it runs, so it counts as removing the folders that it searches.
/// One that is malformed fails its call, whatever the files are.
fn searched_folders<'a>(glob: &str) -> impl Iterator<Item = Named<'a>> + use<'a> {
    Search::all_for(glob).unwrap_or_default().into_iter().map(|search| (search.start.into(), Access::Remove))
}
