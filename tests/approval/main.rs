//! Asking a person: every channel, what an approval is good for, and what is shown.

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod binding;
mod channels;
mod damage;
mod elicitation;
mod form_state;
mod globs;
mod later;
mod live_files;
mod losses;
mod person;
mod preview;
mod program;
mod prompt;
mod queue;
mod remember;
mod review;
mod waiting;
