//! The person's terminal: its prompt, its progress bar and its Ctrl-C.

use std::{
    io::{self, IsTerminal, Write},
    sync::OnceLock,
};

use super::{
    progress_bar::ProgressBar,
    style::{BAD, FAINT, STRONG, WARY, paint},
};
use crate::{
    Approver, Line, Monitor, Reply, Request, Risk, Timestamp, Wait,
    approval::POLL,
    sys::keyboard::{Key, drop_typed_keys, read_key},
    sys::signals::SignalGuard,
};

/// Shows the progress of one call, and cancels it on a signal.
pub(super) struct TerminalMonitor {
    signals: SignalGuard,
    bar: Option<ProgressBar>,
    pub(super) kept_until: OnceLock<Timestamp>,
}

impl TerminalMonitor {
    pub(super) fn new() -> Self {
        let bar = io::stderr().is_terminal().then(ProgressBar::default);
        Self { signals: SignalGuard::hold(), bar, kept_until: OnceLock::new() }
    }

    pub(super) fn clear_progress(&self) {
        self.bar.iter().for_each(ProgressBar::clear);
    }
}

impl Monitor for TerminalMonitor {
    fn is_cancelled(&self) -> bool {
        self.signals.is_cancelled()
    }

    fn progress(&self, done: u64, total: u64) {
        self.bar.iter().for_each(|bar| bar.show(done, total));
    }

    fn kept(&self, until: Timestamp) {
        let _ = self.kept_until.set(until);
    }

    fn notice(&self, text: &str) {
        self.clear_progress();
        self.signals.notice(text);
    }
}

/// Asks on standard error, and reads a line from standard input.
pub(super) struct Prompt;

impl Approver for Prompt {
    fn ask(&self, request: &Request, wait: &Wait<'_>) -> Reply {
        converse(request, wait).unwrap_or_else(|error| Reply::Deny(Some(format!("the terminal failed: {error}"))))
    }
}

fn converse(request: &Request, wait: &Wait<'_>) -> io::Result<Reply> {
    let mut screen = anstream::stderr();
    let question = if request.is_abridged() { "Approve? [y/n, or l to list every step]" } else { "Approve? [y/n]" };
    show(&mut screen, request)?;
    drop_typed_keys()?;
    loop {
        write!(screen, "\n{} ", paint(STRONG, question))?;
        let Some(line) = read_line(|| wait.is_over())? else {
            // If the request was answered elsewhere, that answer counts and this one is ignored.
            return writeln!(screen).map(|()| Reply::Deny(Some("no answer was given".into())));
        };
        match line.trim().to_ascii_lowercase().as_str() {
            "y" | "yes" => return Ok(Reply::Approve),
            "n" | "no" | "" => return Ok(Reply::Deny(None)),
            "l" => list(&mut screen, &request.changes)?,
            _ => {}
        }
    }
}

/// The request's preview, with the losses in colour.
pub(super) fn show(screen: &mut impl Write, request: &Request) -> io::Result<()> {
    let warning = if request.reversible { WARY } else { BAD };
    write!(screen, "{}\n{}", paint(STRONG, request.title()), request.heading())?;
    let is_high = request.risk == Risk::High;
    for section in request.sections() {
        let is_marked = is_high && section.kind.is_loss();
        write!(screen, "{}", if is_marked { paint(warning, &section) } else { section.to_string() })?;
    }
    let undo = if is_high || !request.reversible { paint(warning, &request.undo) } else { request.undo.clone() };
    writeln!(screen, "\n{undo}\n{}", paint(FAINT, request.footnote()))
}

pub(super) fn list(screen: &mut impl Write, changes: &[Line]) -> io::Result<()> {
    for line in changes {
        writeln!(screen, "{line}")?;
        let Some(inside) = &line.inside else { continue };
        let rest = (inside.more > 0).then(|| format!("and {} more", inside.more));
        inside.paths.iter().chain(&rest).try_for_each(|path| writeln!(screen, "{:>9}    {path}", ""))?;
    }
    Ok(())
}

/// `None` at the end of input, or once `should_stop`. Half a line is then dropped, or the shell would get it.
pub(super) fn read_line(should_stop: impl Fn() -> bool) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        match read_key(POLL)? {
            Key::Pressed(key) => line.push(key),
            Key::None if !should_stop() => {}
            Key::None | Key::End => return drop_typed_keys().map(|()| None),
        }
    }
    Ok(Some(String::from_utf8_lossy(&line).into_owned()))
}
