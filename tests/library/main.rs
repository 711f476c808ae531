//! The gate as an embedder uses it.
#![cfg(all(feature = "cli", feature = "mcp", feature = "web"))]

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod history;
mod review;
mod trash;
mod undo;

use fsgate::{Batch, Call, Change, Gate, GateBuilder, Reply, Request};
use support::World;

fn builder(world: &World) -> GateBuilder {
    Gate::builder(&world.state).root(&world.root)
}

fn approving(world: &World) -> Gate {
    builder(world).approver(|_: &Request| Reply::Approve).build().unwrap()
}

fn delete(path: &str) -> Call {
    Call::DeleteFile { path: path.into() }
}

fn batch(changes: impl IntoIterator<Item = Change>) -> Call {
    Call::ApplyChanges { batch: Batch::Changes(changes.into_iter().collect()), dry_run: false }
}

fn move_file(from: &str, to: &str) -> Call {
    Call::MoveFile { from: from.into(), to: to.into() }
}
