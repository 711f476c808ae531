//! `fsgate log`.

use std::io::{self, BufWriter, Write};

use jiff::tz::TimeZone;

use super::{
    CommandResult, Environment, Status,
    args::{self, PolicyFile},
    style::{BAD, FAINT, GOOD, WARY, paint},
};
use crate::{Code, LoggedCall, Outcome};

pub(super) fn run(args: &args::Log) -> CommandResult {
    let count = if args.all { usize::MAX } else { args.count };
    let mut history = Environment::read(&PolicyFile::default())?.builder().build()?.history()?.oldest_first(count)?;
    let (mut screen, mut is_empty) = (BufWriter::new(anstream::stdout().lock()), true);
    let zone = if args.json { TimeZone::UTC } else { TimeZone::system() };
    for call in &mut history {
        if args.json { writeln!(screen, "{}", call?.to_json()) } else { write_for_people(&mut screen, &call?, &zone) }?;
        is_empty = false;
    }
    screen.flush()?;
    match history.damage() {
        Some(damage) => writeln!(io::stderr(), "fsgate: calls may be missing or wrong here, as {damage}")?,
        None if is_empty && count > 0 && !args.json => return super::say("The log is empty."),
        None => {}
    }
    Ok(Status::Done)
}

fn write_for_people(screen: &mut impl Write, call: &LoggedCall, zone: &TimeZone) -> io::Result<()> {
    let (style, outcome) = match call.outcome() {
        Outcome::Ok if call.is_dry_run() => (FAINT, "dry run".into()),
        good @ (Outcome::Ok | Outcome::Approved) => (GOOD, good.to_string()),
        Outcome::Failed(Code::ApprovalPending) => (WARY, "pending".into()),
        bad => (BAD, bad.to_string()),
    };
    let when = paint(FAINT, format!("{}  {}", zone.to_datetime(call.time()).strftime("%F %T"), call.id()));
    let who = paint(FAINT, format!("[{}]", call.decision()));
    writeln!(screen, "{when}  {}  {call}  {who}", paint(style, format!("{outcome:9}")))?;
    call.message().iter().try_for_each(|message| writeln!(screen, "{}", paint(FAINT, format!("    {message}"))))
}
