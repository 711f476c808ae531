//! `fsgate review`: requests from the queue, one at a time, answered with single keys.

use std::{
    collections::HashSet,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use super::{
    CommandResult, Environment, Failure, Status, args, say,
    style::{BAD, FAINT, GOOD, STRONG, paint},
    terminal,
};
use crate::{
    Channel, Code, Delivery, Gate, Monitor, Pending, Reply, Request,
    error::Result,
    sys::keyboard::{self, Key, SingleKeys},
    sys::signals::SignalGuard,
    text::one_line,
    time::ago,
};

const IDLE_POLL: Duration = Duration::from_millis(100);
/// A key that comes this soon after a request appears was meant for something else, such as the one before.
const KEY_DELAY: Duration = Duration::from_millis(300);
/// Bytes that follow each other this closely were not typed one by one.
const BURST: Duration = Duration::from_millis(10);
const CTRL_D: u8 = 4;

pub(super) fn run(args: &args::Review) -> CommandResult {
    let gate = Environment::read(&args.policy)?.builder().build()?;
    if args.list {
        return list(&gate);
    }
    if let Some(id) = &args.show {
        let unknown = || Code::NotFound.error(format!("no request has the id `{}`", one_line(id)));
        terminal::list(&mut io::BufWriter::new(io::stdout()), &gate.steps_of(id)?.ok_or_else(unknown)?)?;
        return Ok(Status::Done);
    }
    // An agent's shell has no terminal, so this also keeps an agent from answering for itself by accident.
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Failure::Usage("review needs a terminal; `fsgate review --list` works without one".into()));
    }
    let _reviewer = gate.attach_reviewer()?;
    #[cfg(feature = "web")]
    if args.web {
        return serve_page(gate);
    }
    Session { keys: SingleKeys::enable()?, signals: SignalGuard::hold(), gate: &gate }.run()
}

/// The link goes only to a terminal. No browser is started, since any user could read the link in its arguments.
#[cfg(feature = "web")]
fn serve_page(gate: Gate) -> CommandResult {
    let server = crate::web::Server::bind()?;
    let warning = "Whoever has this link can approve requests, so never give it to an agent. Ctrl-C stops the page.";
    say(format!("Review requests at {}\n{}", paint(STRONG, server.secret_link()), paint(FAINT, warning)))?;
    server.run(gate)?;
    Ok(Status::Done)
}

fn list(gate: &Gate) -> CommandResult {
    let (pending, mut screen) = (gate.pending()?, anstream::stdout().lock());
    for request in &pending.requests {
        show(&mut screen, request, "")?;
        if request.is_abridged() {
            writeln!(screen, "Full list: fsgate review --show {}", request.id)?;
        }
        writeln!(screen)?;
    }
    match pending.unreadable.into_iter().map(|error| super::report(&error.into())).max() {
        Some(status) => Ok(status),
        None if pending.requests.is_empty() => say("No request is waiting."),
        None => Ok(Status::Done),
    }
}

fn show(screen: &mut impl Write, request: &Request, position: &str) -> io::Result<()> {
    let heading = format!("── Request {}, made {}{position} ──", request.id, ago(request.time, Duration::from_secs(1)));
    writeln!(screen, "{}", paint(FAINT, heading))?;
    terminal::show(screen, request)
}

struct Session<'a> {
    /// Comes first so that the terminal is restored before dropping `signals` can end the process.
    keys: SingleKeys,
    signals: SignalGuard,
    gate: &'a Gate,
}

enum Choice {
    Answer(Reply),
    Skip,
    Quit,
    SettledElsewhere,
}

impl Session<'_> {
    fn run(&self) -> CommandResult {
        let (mut screen, mut skipped, mut was_idle) = (anstream::stdout(), HashSet::new(), false);
        let mut reported = HashSet::new();
        loop {
            let revision = self.gate.pending_revision();
            let Pending { requests, unreadable } = self.gate.pending()?;
            for error in unreadable.into_iter().filter(|error| reported.insert(error.message.clone())) {
                super::report(&error.into());
            }
            let (passed_over, pending): (Vec<Request>, Vec<Request>) =
                requests.into_iter().partition(|request| skipped.contains(&(request.id.clone(), request.time)));
            let Some(request) = pending.first() else {
                if !std::mem::replace(&mut was_idle, true) {
                    let again = if passed_over.is_empty() { "" } else { ", r to see the skipped ones again" };
                    writeln!(screen, "{}", paint(FAINT, format!("Waiting for requests. Press q to quit{again}.")))?;
                }
                match self.key_unless(|| self.gate.pending_revision() != revision)? {
                    Some(b'q') => return Ok(Status::Done),
                    Some(b'r') => skipped.clear(),
                    _ => {}
                }
                continue;
            };
            // The bell, for a person who is in another window.
            write!(io::stdout(), "{}", if std::mem::take(&mut was_idle) { "\x07\n" } else { "" })?;
            let others =
                if pending.len() > 1 { format!(", {} more waiting", pending.len() - 1) } else { String::new() };
            show(&mut screen, request, &others)?;
            let verdict = match self.choose(&mut screen, request)? {
                Choice::Quit => return say(""),
                Choice::SettledElsewhere => Delivery::TooLate.to_string(),
                Choice::Skip => {
                    skipped.insert((request.id.clone(), request.time));
                    "Skipped.".into()
                }
                Choice::Answer(reply) => self.answer(request, reply)?,
            };
            writeln!(screen, "{verdict}\n")?;
        }
    }

    fn choose(&self, screen: &mut impl Write, request: &Request) -> Result<Choice, Failure> {
        let key = |key: &str, meaning: &str| format!("{} {meaning}  ", paint(STRONG, format!("[{key}]")));
        let mut menu = key("y", "approve") + &key("n", "deny");
        if let Some(grant) = &request.remember {
            let note = format!("Remembering lasts until that server exits, and allows\n{grant}.");
            writeln!(screen, "{}", paint(FAINT, note))?;
            menu += &key("a", "approve and remember");
        }
        if request.is_abridged() {
            menu += &key("l", "list every step");
        }
        menu += &(key("s", "skip") + &key("q", "quit"));
        std::thread::sleep(KEY_DELAY);
        // Single-key mode is set again, since the shell resets the terminal after a Ctrl-Z.
        self.keys.apply()?;
        keyboard::drop_typed_keys()?;
        writeln!(screen, "\n{menu}")?;
        loop {
            return Ok(match self.key_unless(|| !self.gate.is_open(&request.id))? {
                None => Choice::SettledElsewhere,
                Some(b'y') => Choice::Answer(Reply::Approve),
                Some(b'a') if request.remember.is_some() => Choice::Answer(Reply::ApproveAndRemember),
                Some(b'n') => {
                    self.reason(screen)?.map_or(Choice::Quit, |reason| Choice::Answer(Reply::Deny(Some(reason))))
                }
                Some(b's') => Choice::Skip,
                Some(b'q') => Choice::Quit,
                Some(b'l') => {
                    terminal::list(screen, &self.gate.steps_of(&request.id)?.unwrap_or_default())?;
                    writeln!(screen, "\n{menu}")?;
                    continue;
                }
                Some(_) => continue,
            });
        }
    }

    /// `None` if the person quits instead.
    fn reason(&self, screen: &mut impl Write) -> io::Result<Option<String>> {
        self.keys.restore()?;
        write!(screen, "Reason for the agent (Enter for none): ")?;
        screen.flush()?;
        let reason = terminal::read_line(|| self.signals.is_cancelled())?;
        self.keys.apply().map(|()| reason)
    }

    fn answer(&self, request: &Request, reply: Reply) -> Result<String> {
        let is_denial = matches!(reply, Reply::Deny(_));
        let verdict = if is_denial { paint(BAD, "Denied.") } else { paint(GOOD, "Approved.") };
        let delivery = self.gate.answer_via(Channel::Review, &request.id, reply)?;
        let advice = delivery.advice(request, is_denial);
        Ok(if delivery == Delivery::TooLate { advice } else { format!("{verdict} {advice}").trim_end().into() })
    }

    /// The next key, or `None` once `should_stop`. Every way of leaving comes back as `q`.
    fn key_unless(&self, should_stop: impl Fn() -> bool) -> io::Result<Option<u8>> {
        loop {
            match keyboard::read_key(IDLE_POLL)? {
                Key::End | Key::Pressed(CTRL_D) => return Ok(Some(b'q')),
                // Letters in pasted text or in an arrow key's code are no answers. Only `n` may have text after it.
                Key::Pressed(key) if key != b'n' && skip_burst()? => {}
                Key::Pressed(key) => return Ok(Some(key)),
                Key::None if self.signals.is_cancelled() => return Ok(Some(b'q')),
                Key::None if should_stop() => return Ok(None),
                Key::None => {}
            }
        }
    }
}

/// Reads what comes right behind a key, and tells whether that was more than Enter.
fn skip_burst() -> io::Result<bool> {
    let mut is_burst = false;
    while let Key::Pressed(key) = keyboard::read_key(BURST)? {
        is_burst |= key != b'\n';
    }
    Ok(is_burst)
}
