//! The MCP server, on standard input and output, for every revision of the protocol.
//!
//! A line is read (`stdio`), parsed (`message`) and handled (`dispatch`). A tool call (`call`) then waits among the
//! calls in flight (`in_flight`) for those that it overlaps (`order`), and goes to the gate (`execution`). A few
//! threads (`threads`) take turns at all of this, as `schedule` tells them.

mod call;
mod client;
mod describe;
mod dispatch;
mod execution;
mod forms;
mod in_flight;
mod message;
mod order;
mod progress;
mod response;
mod schedule;
mod stdio;
mod threads;

use std::{
    io,
    sync::{Condvar, Mutex, MutexGuard},
};

use crate::{gate::Gate, sys::lock, tool::Tool};

struct Server {
    gate: Gate,
    tools: Vec<Tool>,
    /// Only the thread that is reading holds this lock.
    connection: Mutex<(stdio::Input, client::Session)>,
    /// This lock is never held across a system call that can block.
    schedule: Mutex<schedule::Schedule>,
    wake_worker: Condvar,
    wake_timer: Condvar,
}

/// Serves until the input ends and every call that was read has its reply.
pub(crate) fn serve(gate: Gate, tools: Vec<Tool>) -> io::Result<()> {
    let (connection, schedule, wake_worker, wake_timer) = Default::default();
    Server { gate, tools, connection, schedule, wake_worker, wake_timer }.run()
}

impl Server {
    fn schedule(&self) -> MutexGuard<'_, schedule::Schedule> {
        lock(&self.schedule)
    }
}
