//! What the MCP server promises of many calls at once, of signals, and under each revision of the protocol.

#[path = "../support/mod.rs"]
mod support;

mod load;
mod order;
mod order_of_forms;
mod random_order;
mod revisions;
mod rules;
mod signals;
mod steps;
mod trash;
