//! The approver program: the request on its standard input, the answer in its exit status.

use std::{
    fs::File,
    io::{self, Read, Write},
    process::Command,
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{Reply, Request};
use crate::{path::parent, policy::ApproverCommand, sys::ProcessGroup, text::json};

const MAX_REASON_BYTES: usize = 4_096;
/// How much output one poll reads at most, since the program need never stop writing.
const MAX_READ_BYTES: u64 = 1 << 20;
/// Something that the program started may hold its output open, so the end of a reason may never come.
const REASON_WAIT: Duration = Duration::from_millis(500);

#[derive(Serialize)]
struct Input<'a> {
    #[serde(flatten)]
    request: &'a Request,
    /// The preview, ready for a dialog.
    text: String,
}

/// A running approver. Dropping it takes its dialog down, so that nobody answers a question that no longer counts.
pub(super) struct Program {
    process: ProcessGroup,
    input: Vec<u8>,
    sent: usize,
    output: Vec<u8>,
    denied_at: Option<Instant>,
    /// They keep other calls from starting an approver for this request, or too many for others.
    _locks: [File; 2],
}

impl Program {
    pub(super) fn start(approver: &ApproverCommand, request: &Request, locks: [File; 2]) -> io::Result<Self> {
        let mut command = Command::new(&approver.program);
        // Not in the agent's folder, from which an interpreter might load code.
        command.args(&approver.arguments).current_dir(parent(&approver.program));
        let process = ProcessGroup::start(&mut command)?;
        let input = (json(&Input { request, text: request.to_string() }) + "\n").into_bytes();
        Ok(Self { process, input, sent: 0, output: Vec::new(), denied_at: None, _locks: locks })
    }

    /// The reply, once there is one. It never blocks. Any exit status but 0 or 1 is an error.
    pub(super) fn poll(&mut self) -> io::Result<Option<Reply>> {
        let status = self.process.0.try_wait()?;
        self.feed();
        self.drain();
        let Some(status) = status else { return Ok(None) };
        match status.code() {
            Some(0) => Ok(Some(Reply::Approve)),
            Some(1) => {
                let waited = self.denied_at.get_or_insert_with(Instant::now).elapsed();
                let is_whole = self.process.0.stdout.is_none() || waited >= REASON_WAIT;
                Ok(is_whole.then(|| Reply::Deny(Some(String::from_utf8_lossy(&self.output).into_owned()))))
            }
            _ => Err(io::Error::other(format!("failed with {status}"))),
        }
    }

    fn feed(&mut self) {
        while let Some(pipe) = &mut self.process.0.stdin {
            match pipe.write(&self.input[self.sent..]) {
                Ok(length @ 1..) => self.sent += length,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // All is sent, or the program does not want the rest.
                _ => self.process.0.stdin = None,
            }
        }
    }

    fn drain(&mut self) {
        let read = self.process.0.stdout.as_mut().map(|pipe| pipe.take(MAX_READ_BYTES).read_to_end(&mut self.output));
        if matches!(read, Some(Ok(length)) if (length as u64) < MAX_READ_BYTES) {
            self.process.0.stdout = None;
        }
        self.output.truncate(MAX_REASON_BYTES);
    }
}
