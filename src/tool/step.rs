//! One step of a batch, as JSON has it.

use std::{ffi::OsStr, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Change;

// One flat shape for all three ops, since several hosts reject `oneOf`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StepParams {
    /// make_dir and delete take `path`; move takes `from` and `to`.
    op: Op,
    /// What to make or delete.
    path: Option<PathBuf>,
    /// What to move.
    from: Option<PathBuf>,
    /// In place of `path` or `from`. `*.log` matches at ANY depth, `./*.log` only at the top.
    glob: Option<String>,
    /// The new path, name included. With `glob`, a folder.
    to: Option<PathBuf>,
    /// Let a move replace a file.
    overwrite: Option<bool>,
    /// Let a move make missing folders.
    parents: Option<bool>,
    /// Let a delete take a folder with all it holds.
    recursive: Option<bool>,
    /// Let a delete or glob find nothing.
    missing_ok: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Op {
    MakeDir,
    Move,
    Delete,
}

/// Clients with strict schemas must send every field, and send those that they do not mean as empty.
pub(super) fn unless_empty<T: AsRef<OsStr>>(text: Option<T>) -> Option<T> {
    text.filter(|text| !text.as_ref().is_empty())
}

impl TryFrom<StepParams> for Change {
    type Error = &'static str;

    fn try_from(step: StepParams) -> Result<Self, Self::Error> {
        let [path, from, to] = [step.path, step.from, step.to].map(unless_empty);
        let [overwrite, parents, recursive, missing_ok] =
            [step.overwrite, step.parents, step.recursive, step.missing_ok].map(|flag| flag == Some(true));
        let is_for_delete = !overwrite && !parents;
        Ok(match (step.op, path, from, unless_empty(step.glob), to) {
            // It makes the parents in any case.
            (Op::MakeDir, Some(path), None, None, None) if !(overwrite || recursive || missing_ok) => {
                Self::MakeDir { path }
            }
            (Op::Move, None, Some(from), None, Some(to)) if !recursive && !missing_ok => {
                if parents {
                    Self::MoveMakingParents { from, to, overwrite }
                } else {
                    Self::Move { from, to, overwrite }
                }
            }
            (Op::Move, None, None, Some(glob), Some(into)) if !recursive => {
                Self::MoveMatching { glob, into, overwrite, parents, missing_ok }
            }
            (Op::Delete, Some(path), None, None, None) if is_for_delete => {
                if missing_ok {
                    Self::DeleteIfPresent { path, recursive }
                } else {
                    Self::Delete { path, recursive }
                }
            }
            (Op::Delete, None, None, Some(glob), None) if is_for_delete => {
                Self::DeleteMatching { glob, recursive, missing_ok }
            }
            (Op::MakeDir, ..) => return Err("make_dir takes `path`, and nothing else"),
            (Op::Move, ..) => {
                return Err("move takes `from` or `glob`, and `to`. It may have `overwrite` and `parents`, \
                            and with a glob `missing_ok`");
            }
            (Op::Delete, ..) => return Err("delete takes `path` or `glob`. It may have `recursive` and `missing_ok`"),
        })
    }
}
