//! What `move_file`, `delete_file`, the policy, the log and the server promise, checked from outside.

#[path = "../support/mod.rs"]
mod support;

mod call;
mod commands;
mod cross_device;
mod delete_file;
mod log;
mod log_search;
mod mcp;
mod mcp_input;
mod move_file;
mod paths;
mod patterns;
mod policy_file;
mod policy_moves;
mod policy_rules;
mod projects;
mod properties;
mod protected;
mod roots;
mod typed;
