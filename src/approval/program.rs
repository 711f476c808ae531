//! The approver program: the request on its standard input, the answer in its exit status.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use rustix::{
    io::ioctl_fionbio,
    process::{Pid, Signal, kill_process_group},
};
use serde::Serialize;

use super::{Reply, Request};
use crate::{path::parent, text::json};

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
    child: Child,
    input: Vec<u8>,
    sent: usize,
    output: Vec<u8>,
    denied_at: Option<Instant>,
    /// They keep other calls from starting an approver for this request, or too many for others.
    _locks: [File; 2],
}

impl Program {
    pub(super) fn start(path: &Path, arguments: &[String], request: &Request, locks: [File; 2]) -> io::Result<Self> {
        let mut command = Command::new(path);
        // Not in the agent's folder, from which an interpreter might load code.
        command.args(arguments).current_dir(parent(path)).process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let input = (json(&Input { request, text: request.to_string() }) + "\n").into_bytes();
        let program = Self { child, input, sent: 0, output: Vec::new(), denied_at: None, _locks: locks };
        program.child.stdin.iter().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
        program.child.stdout.iter().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
        Ok(program)
    }

    /// The reply, once there is one. It never blocks. Any exit status but 0 or 1 is an error.
    pub(super) fn poll(&mut self) -> io::Result<Option<Reply>> {
        let status = self.child.try_wait()?;
        self.feed();
        self.drain();
        let Some(status) = status else { return Ok(None) };
        match status.code() {
            Some(0) => Ok(Some(Reply::Approve)),
            Some(1) => {
                let waited = self.denied_at.get_or_insert_with(Instant::now).elapsed();
                let is_whole = self.child.stdout.is_none() || waited >= REASON_WAIT;
                Ok(is_whole.then(|| Reply::Deny(Some(String::from_utf8_lossy(&self.output).into_owned()))))
            }
            _ => Err(io::Error::other(format!("failed with {status}"))),
        }
    }

    fn feed(&mut self) {
        while let Some(pipe) = &mut self.child.stdin {
            match pipe.write(&self.input[self.sent..]) {
                Ok(length @ 1..) => self.sent += length,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // All is sent, or the program does not want the rest.
                _ => self.child.stdin = None,
            }
        }
    }

    fn drain(&mut self) {
        let read = self.child.stdout.as_mut().map(|pipe| pipe.take(MAX_READ_BYTES).read_to_end(&mut self.output));
        if matches!(read, Some(Ok(length)) if (length as u64) < MAX_READ_BYTES) {
            self.child.stdout = None;
        }
        self.output.truncate(MAX_REASON_BYTES);
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
