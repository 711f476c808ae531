//! `fsgate call`, the agents' command. It never prompts, since its terminal belongs to the agent.

use std::{
    ffi::OsString,
    io::{self, Write},
};

use super::{CommandResult, Environment, REQUESTER, Status, after_printing, args::PolicyFile, report, stream::Calls};
use crate::{Call, Code, Gate, Output, error::Result, gate::Caller, sys::signals::SignalGuard};

pub(super) fn run(json: Option<OsString>) -> CommandResult {
    let gate = match Environment::gate(&PolicyFile::default()) {
        Ok(gate) => gate,
        Err(error) => return print(&Err(error)),
    };
    if let Some(json) = json.filter(|json| json != "-") {
        let (status, written) = call(&gate, json.as_encoded_bytes());
        return after_printing(status, written);
    }
    let (mut input, mut status) = (Calls::new(io::stdin().lock()), None);
    while let Some(json) = input.next()? {
        let (latest, written) = call(&gate, &json);
        let worst = status.map_or(latest, |earlier| latest.max(earlier));
        status = Some(worst);
        if let Err(cause) = &written {
            // The caller would not learn what further calls did, so none is made.
            if input.next()?.is_none() {
                return after_printing(worst, written);
            }
            let unrun = io::Error::other(format!("cannot print a result, so the later calls were not run: {cause}"));
            return Ok(worst.max(report(&unrun.into())));
        }
        // JSON has no comments, but a call inside one is surely not meant to run.
        if json.starts_with(b"/*") {
            break;
        }
    }
    status.map_or_else(|| print(&Err(Code::InvalidParams.error("there is no call on standard input"))), Ok)
}

/// The result is written before the monitor is dropped, since after a signal dropping it ends the process.
fn call(gate: &Gate, json: &[u8]) -> (Status, io::Result<()>) {
    let monitor = SignalGuard::hold();
    let caller = Caller { requester: REQUESTER, approver: None, monitor: &monitor };
    write(&gate.call_as(Call::from_json(json).as_ref(), caller).result)
}

pub(super) fn print(result: &Result<Output>) -> CommandResult {
    let (status, written) = write(result);
    after_printing(status, written)
}

fn write(result: &Result<Output>) -> (Status, io::Result<()>) {
    let (line, status) = match result {
        Ok(output) => (output.to_json(), Status::Done),
        Err(error) => (error.to_json(), Status::of(error)),
    };
    (status, io::stdout().write_all((line + "\n").as_bytes()))
}
