//! Each feature on an input and on one ten times its size: `cargo bench --bench scaling [-- ROW...]`.
//!
//! The library is always the one in this checkout, whichever binary `FSGATE_BIN` names.

mod changes;
mod lookups;
mod session;
mod sizes;
mod state;
#[path = "../support/mod.rs"]
mod support;

type Row = fn();

const ROWS: &[(&str, Row)] = &[
    ("steps", changes::steps),
    ("tree", changes::tree),
    ("glob", changes::glob),
    ("tiny", changes::tiny_files),
    ("sparse", changes::sparse_file),
    ("depth", lookups::depth),
    ("rules", lookups::rules),
    ("twin", lookups::near_twin),
    ("log", state::log),
    ("pending", state::pending),
    ("kept", state::kept),
];

fn main() {
    let rows = support::chosen(ROWS);
    support::table::print_head(["work", "through", "at 10N", "at N"]);
    for row in rows {
        row();
    }
}
