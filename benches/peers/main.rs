//! fsgate beside other tools that do the same work: `cargo bench --bench peers [-- ROW...]`.
//!
//! fsgate runs with twenty rules and its audit log; the peers have neither. The first run installs
//! them under Cargo's build folder, and needs `npm` and `python3`.

mod commands;
mod git;
mod guarded;
mod hook;
mod programs;
mod servers;
#[path = "../support/mod.rs"]
mod support;
mod trash;

use support::workspace::Workspace;

type Row = fn(&Workspace);

const ROWS: &[(&str, Row)] = &[
    ("move", servers::move_round_trip),
    ("overwrite", servers::overwrite_round_trip),
    ("pause", servers::move_after_pause),
    ("official", servers::move_beside_official),
    ("delete", servers::delete_round_trip),
    ("start", servers::start),
    ("memory", servers::memory),
    ("call", commands::one_call),
    ("batch", servers::batch),
    ("copy", commands::copy),
    ("tree", commands::delete_tree),
    ("keep", trash::kept_delete),
    ("volume", trash::kept_delete_elsewhere),
    ("trash", trash::search_and_restore),
    ("page", trash::search_on_page),
    ("git", git::states),
    ("hook", hook::one_call),
    ("run-start", guarded::start),
    ("run-compile", guarded::compile),
    ("run-cargo", guarded::cargo_build),
    ("run-grep", guarded::search),
    ("run-unpack", guarded::unpack),
    ("run-checkout", guarded::checkout),
    ("run-rm", guarded::remove_tree),
    ("run-npm", guarded::npm_install),
    ("run-pip", guarded::pip_install),
    ("run-memory", guarded::memory),
];

fn main() {
    let rows = support::chosen(ROWS);
    support::table::print_head(["work", "beside", "fsgate", "the other"]);
    for row in rows {
        row(&Workspace::new());
    }
}
