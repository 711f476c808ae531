//! What git knows of a file, and what rules, requests, grants and the trash make of it. These need `git`.

#[path = "../support/mod.rs"]
mod support;

mod cap;
mod damage;
mod markers;
mod programs;
mod remember;
mod repository;
mod requests;
mod rules;
mod states;
