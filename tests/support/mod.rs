//! The harness that the test binaries share: a scratch world, and ways to drive the real binary in it.
//!
//! ```ignore
//! let world = World::allowing();
//! world.write("a", "text");
//! world.move_file("a", "b").ok();
//! world.delete_file("a").error("not-found");
//! ```
#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod damage;
mod mcp;
mod process;
mod property;
mod reply;
mod terminal;
mod tree;
mod world;

pub use damage::damaged;
pub use mcp::{Client, Era, Host, Wire};
pub use process::{PATIENCE, Run, Running, run, run_with_input, wait_until};
pub use property::seeded;
pub use reply::{Failure, Reply, batch, delete_file, move_file, step};
pub use terminal::Terminal;
pub use tree::{Entry, Tree, is_store, snapshot, walk};
pub use world::{ALLOW_ALL, World, rule};
