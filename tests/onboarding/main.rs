//! What a new user meets first: set-up, skills and help.
#![cfg(all(feature = "cli", feature = "mcp", feature = "web"))]

#[path = "../support/mod.rs"]
mod support;

mod help;
mod output;
mod policy_file;
mod relaxed;
mod setup;
mod setup_write;
mod skills;
