//! Lets an AI agent move and delete files, behind a policy, a person's approval and an audit log.
//!
//! Everything goes through a [`Gate`]. It resolves a call's paths, judges them by the policy, asks a person
//! where the policy says so, records the decision, acts, and records the outcome.
//!
//! ```
//! use fsgate::{Call, Gate, Reply, Request};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let (project, state) = (scratch.path().join("project"), scratch.path().join("state"));
//! # std::fs::create_dir(&project)?;
//! # std::fs::write(project.join("old.txt"), "text")?;
//! let gate = Gate::builder(state)
//!     .root(&project)
//!     .approver(|request: &Request| if request.reversible { Reply::Approve } else { Reply::Deny(None) })
//!     .build()?;
//!
//! gate.call(&Call::MoveFile { from: "old.txt".into(), to: "new.txt".into() })?;
//! assert!(gate.call(&Call::DeleteFile { path: "new.txt".into() }).is_err());
//! assert!(project.join("new.txt").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The command line, the MCP server and the review page are the default features `cli`, `mcp` and `web`.
//! The library needs none of them.

#![cfg_attr(not(all(feature = "cli", feature = "mcp", feature = "web")), allow(dead_code, unused_imports))]

mod approval;
mod audit;
#[cfg(feature = "cli")]
mod cli;
mod error;
mod gate;
mod hint;
#[cfg(feature = "mcp")]
mod mcp;
mod monitor;
mod path;
mod plan;
mod policy;
mod state;
mod stored;
mod sys;
mod text;
mod time;
mod tool;
#[cfg(feature = "web")]
mod web;

pub use approval::{Approver, Delivery, Excerpt, Line, Pending, Reply, Request, Wait};
pub use audit::{Channel, Decider, Outcome};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use error::{Code, Error};
pub use gate::{Gate, GateBuilder, History, LeadingStep, LoggedCall, Receipt, Recovery, Reversibility, Reviewer, Undo};
pub use hint::Hint;
pub use jiff::Timestamp;
pub use monitor::Monitor;
pub use plan::{Action, Verb};
pub use tool::{Applied, Batch, Call, Change, Effect, OperationKind, Output, Risk, Summary};
