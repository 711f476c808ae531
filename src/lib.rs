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
//! # History and undo
//!
//! A [`Receipt`] has a call's id, by which [`Gate::history`] lists it and [`Gate::undo`] reverses it.
//!
//! ```
//! use fsgate::{Call, Gate, Outcome, Reply, Request, Undo};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let (project, state) = (scratch.path().join("project"), scratch.path().join("state"));
//! # std::fs::create_dir(&project)?;
//! # std::fs::write(project.join("old.txt"), "text")?;
//! # let gate = Gate::builder(state).root(&project).approver(|_: &Request| Reply::Approve).build()?;
//! let receipt = gate.call_with_receipt(&Call::MoveFile { from: "old.txt".into(), to: "new.txt".into() }, &());
//! receipt.result?;
//!
//! let latest = gate.history()?.next().expect("the move is logged")?;
//! assert_eq!((latest.id(), latest.outcome()), (&*receipt.id, Outcome::Ok));
//!
//! gate.undo(&Undo::Id(receipt.id), &())?;
//! assert!(project.join("old.txt").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Answering later
//!
//! Without an [`Approver`], a call that needs approval fails with [`Code::ApprovalPending`]. Any gate with the same
//! state folder can answer its request, in this process or another, and the call is then repeated. While a
//! [`Reviewer`] is attached, the call waits for the answer instead.
//!
//! ```
//! use fsgate::{Call, Code, Gate, Reply};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let (project, state) = (scratch.path().join("project"), scratch.path().join("state"));
//! # std::fs::create_dir(&project)?;
//! # std::fs::write(project.join("run.log"), "text")?;
//! let agent = Gate::builder(&state).root(&project).build()?;
//! let delete = Call::DeleteFile { path: "run.log".into() };
//! assert_eq!(agent.call(&delete).unwrap_err().code, Code::ApprovalPending);
//!
//! let reviewer = Gate::builder(&state).build()?;
//! for request in reviewer.pending()?.requests {
//!     println!("{request}");
//!     reviewer.answer(&request.id, Reply::Approve)?;
//! }
//! agent.call(&delete)?;
//! # assert!(!project.join("run.log").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Errors
//!
//! An [`Error`] has a [`Code`], often a [`Hint`] at the next step, and [`Error::os_error`] if a system call failed.
//!
//! # Features
//!
//! The command line, the MCP server and the review page are the default features `cli`, `mcp` and `web`.
//! The library needs none of them.

// Much serves only one interface, and `fsgate run` is for Linux alone.
#![cfg_attr(
    not(all(feature = "cli", feature = "mcp", feature = "web", target_os = "linux")),
    allow(dead_code, unused_imports)
)]

mod approval;
mod audit;
#[cfg(feature = "cli")]
mod cli;
mod error;
mod gate;
mod git;
mod hint;
#[cfg(feature = "cli")]
mod hook;
#[cfg(feature = "mcp")]
mod mcp;
mod monitor;
mod obstacle;
mod path;
mod plan;
mod policy;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod run;
mod state;
mod stored;
mod sys;
mod text;
mod time;
mod tool;
mod trash;
#[cfg(feature = "web")]
mod web;

pub use approval::{
    Approver, Delivery, Excerpt, FolderContents, GitCounts, Line, Pending, Reply, Request, UnusedAnswer, Wait,
};
pub use audit::{Channel, Decider, Outcome};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use error::{Code, Error};
pub use gate::{
    Gate, GateBuilder, History, LeadingStep, LoggedCall, Purge, Receipt, Recovery, RememberedApproval, Restore,
    Reversibility, Reviewer, Undo, UndoOptions,
};
pub use hint::Hint;
pub use jiff::Timestamp;
pub use monitor::Monitor;
pub use obstacle::{Obstacle, ObstacleKind};
pub use sys::Kind as EntryKind;
pub use tool::{Action, Applied, Batch, Call, Change, Effect, OperationKind, Output, Risk, Summary, Verb};
pub use trash::{TrashItem, TrashListing, TrashQuery};
