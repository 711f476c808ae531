//! Tells whether a host's tool call would delete or move files without the gate, and words the refusal.
//!
//! It only reads: no part of a command is run. `shell` follows a command line, `programs` knows what each program does
//! with its arguments, and `findings` collects what may not pass.

mod findings;
mod patch;
mod places;
mod programs;
mod shell;
mod unsaved;
mod word;

use std::{
    path::PathBuf,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use findings::Findings;
pub(crate) use places::Places;
use word::Word;

use crate::sys::memory_in_use;

/// The parser backtracks, which on some nested input takes longer than a host would wait. The host would then go ahead.
const MAX_TIME: Duration = Duration::from_secs(5);
/// A short command can expand to gigabytes, and the host would also go ahead after a hook that was killed for that.
const MAX_MEMORY_BYTES: u64 = 512 << 20;
const CHECK_EVERY: Duration = Duration::from_millis(20);

/// What a host is about to do for its agent.
pub(crate) enum ToolUse {
    Shell(String),
    /// In the format of Codex's `apply_patch`.
    Patch(String),
    Delete(String),
}

/// Why the tool use may not go ahead in `folder`, and what the agent can do instead. `None` lets it pass.
pub(crate) fn refusal(tool_use: ToolUse, folder: PathBuf, places: Places) -> Option<String> {
    let (sender, receiver) = mpsc::channel();
    let examine = move || {
        let (mut findings, folder) = (Findings::new(places), Word::of_path(&folder));
        match tool_use {
            ToolUse::Shell(command) => shell::follow(&command, folder, &mut findings),
            ToolUse::Patch(text) => patch::examine(&text, &folder, &mut findings),
            ToolUse::Delete(path) => findings.delete("the tool", &[Word::new(path).within(&folder)], true, false),
        }
        let _ = sender.send(findings);
    };
    // A thread of its own gives the parser a stack of known size, and outlives neither a panic nor the time limit.
    if let Err(cause) = thread::Builder::new().stack_size(shell::STACK_BYTES).spawn(examine) {
        return Some(unreadable(&format!("no thread could be started to check it: {cause}")));
    }
    let began = Instant::now();
    let is_within_limits =
        || began.elapsed() < MAX_TIME && memory_in_use().is_none_or(|bytes| bytes < MAX_MEMORY_BYTES);
    loop {
        match receiver.recv_timeout(CHECK_EVERY) {
            Ok(findings) => return findings.into_refusal(),
            Err(mpsc::RecvTimeoutError::Timeout) if is_within_limits() => {}
            Err(mpsc::RecvTimeoutError::Timeout) => return Some(unreadable("it is too complex to check")),
            Err(mpsc::RecvTimeoutError::Disconnected) => return Some(unreadable("the parser failed on it")),
        }
    }
}

/// The refusal of what could not be checked.
pub(crate) fn unreadable(why: &str) -> String {
    format!("{} {}", findings::OPENING, findings::cannot_tell(why))
}
