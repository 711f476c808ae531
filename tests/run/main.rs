//! `fsgate run`, around real programs. These need git, Python, gcc, strace, bubblewrap and a static BusyBox.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod asking;
mod commands;
mod failures;
mod in_place;
mod inside;
mod job;
mod kernel;
mod layouts;
mod project;
mod random;
mod reach_of_a_yes;
mod telling;
mod undo;
mod verdicts;
mod ways;
