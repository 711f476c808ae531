//! `fsgate review`: requests from the queue, one at a time, answered with single keys.

mod standing;
mod together;

use std::{
    collections::HashSet,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use super::{
    CommandResult, Environment, Failure, Status, args, say,
    style::{BAD, FAINT, GOOD, STRONG, WARY, paint},
    terminal,
};
use crate::{
    Channel, Code, Delivery, Error, Gate, Monitor, Pending, Reply, Request,
    error::Result,
    gate::{Ruling, Settled},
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
/// So many of the longest fit in 80 columns.
const KEYS_A_LINE: usize = 3;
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
        show(&mut screen, request, "", None)?;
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

fn show(screen: &mut impl Write, request: &Request, position: &str, outdated: Option<&Error>) -> io::Result<()> {
    let heading = format!("── Request {}, made {}{position} ──", request.id, ago(request.time, Duration::from_secs(1)));
    writeln!(screen, "{}", paint(FAINT, heading))?;
    warn_if_outdated(screen, outdated)?;
    terminal::show(screen, request)
}

fn warn_if_outdated(screen: &mut impl Write, why: Option<&Error>) -> io::Result<()> {
    let Some(why) = why else { return Ok(()) };
    writeln!(screen, "{}", paint(WARY, format!("Out of date. A yes would fail: {}.", why.message)))
}

fn key_hint(key: &str, meaning: &str) -> String {
    format!("{} {meaning}  ", paint(STRONG, format!("[{key}]")))
}

struct Session<'a> {
    /// Comes first so that the terminal is restored before dropping `signals` can end the process.
    keys: SingleKeys,
    signals: SignalGuard,
    gate: &'a Gate,
}

enum Choice {
    Answer(Reply),
    CarryOut,
    Dismiss,
    /// The person has been to another list, and is back.
    ShowAgain,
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
                    let keys = format!("Press q to quit{again}, w to withdraw an answer.");
                    writeln!(screen, "{}", paint(FAINT, format!("Waiting for requests. {keys}")))?;
                }
                match self.key_unless(|| self.gate.pending_revision() != revision)? {
                    Some(b'q') => return Ok(Status::Done),
                    Some(b'r') => skipped.clear(),
                    Some(b'w') => {
                        self.offer_withdrawal(&mut screen)?;
                        was_idle = false;
                    }
                    _ => {}
                }
                continue;
            };
            // The bell, for a person who is in another window.
            write!(io::stdout(), "{}", if std::mem::take(&mut was_idle) { "\x07\n" } else { "" })?;
            let others =
                if pending.len() > 1 { format!(", {} more waiting", pending.len() - 1) } else { String::new() };
            let outdated = self.gate.why_outdated(&request.id);
            show(&mut screen, request, &others, outdated.as_ref())?;
            let (choice, chosen) = self.choose(&mut screen, &pending, outdated.is_some())?;
            let verdict = match choice {
                Choice::Quit => return say(""),
                Choice::SettledElsewhere => Delivery::TooLate.to_string(),
                Choice::Skip => {
                    skipped.insert((request.id.clone(), request.time));
                    "Skipped.".into()
                }
                Choice::Dismiss => self.gate.dismiss(&request.id).map(|()| "Dismissed.".into())?,
                Choice::Answer(reply) => self.answer(chosen, reply, false)?,
                Choice::CarryOut => self.answer(chosen, Reply::Approve, true)?,
                Choice::ShowAgain => continue,
            };
            writeln!(screen, "{verdict}\n")?;
        }
    }

    /// What to do about the first of the requests or about them all, and which of the two.
    fn choose<'r>(
        &self,
        screen: &mut impl Write,
        requests: &'r [Request],
        is_outdated: bool,
    ) -> Result<(Choice, &'r [Request]), Failure> {
        let request = &requests[0];
        if let Some(grant) = &request.remember {
            let note = format!("Remembering lasts until that server exits, and allows\n{grant}.");
            writeln!(screen, "{}", paint(FAINT, note))?;
        }
        let keys = [
            ("y", "approve", true),
            ("n", "deny", true),
            ("a", "approve and remember", request.remember.is_some()),
            ("c", "approve and carry out now", self.gate.can_carry_out(&request.id)),
            ("l", "list every step", request.is_abridged()),
            ("t", "answer all together", requests.len() > 1),
            ("d", "dismiss", is_outdated),
            ("s", "skip", true),
            ("q", "quit", true),
        ];
        let offered: Vec<_> = keys.into_iter().filter(|(.., is_offered)| *is_offered).collect();
        let lines =
            offered.chunks(KEYS_A_LINE).map(|keys| keys.iter().map(|(key, does, _)| key_hint(key, does)).collect());
        let menu = lines.collect::<Vec<String>>().join("\n");
        self.show_menu(screen, &menu)?;
        loop {
            let choice = match self.key_unless(|| !self.gate.is_open(&request.id))? {
                None => Choice::SettledElsewhere,
                Some(b'l') => {
                    terminal::list(screen, &self.gate.steps_of(&request.id)?.unwrap_or_default())?;
                    writeln!(screen, "\n{menu}")?;
                    continue;
                }
                Some(b'w') => self.offer_withdrawal(screen).map(|()| Choice::ShowAgain)?,
                Some(pressed) if !offered.iter().any(|(key, ..)| key.as_bytes() == [pressed]) => continue,
                Some(b'y') => Choice::Answer(Reply::Approve),
                Some(b'a') => Choice::Answer(Reply::ApproveAndRemember),
                Some(b'c') => Choice::CarryOut,
                Some(b'n') => self.denial(screen)?,
                Some(b't') => return Ok((self.choose_for_all(screen, requests)?, requests)),
                Some(b'd') => Choice::Dismiss,
                Some(b's') => Choice::Skip,
                Some(_) => Choice::Quit,
            };
            return Ok((choice, &requests[..1]));
        }
    }

    /// Keys that were typed before the menu is there answer nothing.
    fn show_menu(&self, screen: &mut impl Write, menu: &str) -> io::Result<()> {
        std::thread::sleep(KEY_DELAY);
        // Single-key mode is set again, since the shell resets the terminal after a Ctrl-Z.
        self.keys.apply()?;
        keyboard::drop_typed_keys()?;
        writeln!(screen, "\n{menu}")
    }

    fn denial(&self, screen: &mut impl Write) -> io::Result<Choice> {
        let reason = self.ask_line(screen, "Reason for the agent (Enter for none): ")?;
        Ok(reason.map_or(Choice::Quit, |reason| Choice::Answer(Reply::Deny(Some(reason)))))
    }

    /// `None` if the person quits instead.
    fn ask_line(&self, screen: &mut impl Write, prompt: &str) -> io::Result<Option<String>> {
        self.keys.restore()?;
        write!(screen, "{prompt}")?;
        screen.flush()?;
        let line = terminal::read_line(|| self.signals.is_cancelled())?;
        self.keys.apply().map(|()| line)
    }

    /// A line on what came of each answer.
    fn answer(&self, requests: &[Request], reply: Reply, carries_out: bool) -> Result<String> {
        let is_denial = matches!(reply, Reply::Deny(_));
        let ruling = Ruling { channel: Channel::Review, reply, carries_out, monitor: &self.signals };
        let line = |(request, settled): (&Request, Result<Settled>)| {
            let settled = settled?;
            let verdict = match settled {
                Settled::Answered(Delivery::TooLate) => String::new(),
                _ if is_denial => paint(BAD, "Denied.") + " ",
                Settled::NotDone(_) => paint(WARY, "Approved.") + " ",
                _ => paint(GOOD, "Approved.") + " ",
            };
            let name = if requests.len() > 1 { format!("{}: ", request.gist()) } else { String::new() };
            Ok(format!("{name}{verdict}{}", settled.advice(request, is_denial)).trim_end().to_owned())
        };
        let lines = self.gate.settle(requests, &ruling).into_iter().map(line);
        Ok(lines.collect::<Result<Vec<_>>>()?.join("\n"))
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
