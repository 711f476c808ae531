//! `fsgate log`.

use std::io::{self, BufWriter, Write};

use jiff::tz::TimeZone;

use super::{
    Environment, Outcome, Status,
    args::{self, PolicyFile},
    style::{BAD, FAINT, GOOD, WARY, paint},
};
use crate::{
    audit::{APPROVED, OK, Record},
    error::Code,
    text::{json, printable},
};

pub(super) fn run(args: &args::Log) -> Outcome {
    let mut history = Environment::read(&PolicyFile::default())?.builder().build()?.log.history()?;
    let count = if args.all { usize::MAX } else { args.count };
    let newest_first = std::iter::from_fn(|| history.previous_bookmark().transpose()).take(count);
    let bookmarks = newest_first.collect::<Result<Vec<_>, _>>()?;

    if bookmarks.is_empty() && history.damage().is_none() && count > 0 && !args.json {
        return super::say("The log is empty.");
    }
    let mut screen = BufWriter::new(anstream::stdout().lock());
    let zone = if args.json { TimeZone::UTC } else { TimeZone::system() };
    for bookmark in bookmarks.into_iter().rev() {
        match history.load(bookmark)? {
            Some(record) if args.json => writeln!(screen, "{}", printable(&json(&record)))?,
            Some(record) => write_for_people(&mut screen, &record, &zone)?,
            None => {}
        }
    }
    screen.flush()?;
    if let Some(damage) = history.damage() {
        writeln!(io::stderr(), "fsgate: calls may be missing or wrong here, as {damage}")?;
    }
    Ok(Status::Done)
}

fn write_for_people(screen: &mut impl Write, record: &Record<'_>, zone: &TimeZone) -> io::Result<()> {
    let (style, outcome) = match record.outcome() {
        OK if record.dry_run => (FAINT, "dry run"),
        good @ (OK | APPROVED) => (GOOD, good),
        pending if pending == Code::ApprovalPending.as_str() => (WARY, "pending"),
        other => (BAD, other),
    };
    let time = zone.to_datetime(record.time).strftime("%F %T");
    let when = paint(FAINT, format!("{time}  {}", record.id));
    let who = paint(FAINT, format!("[{}]", record.decision()));
    writeln!(screen, "{when}  {}  {}  {who}", paint(style, format!("{outcome:9}")), record.headline())?;
    record
        .message
        .iter()
        .try_for_each(|message| writeln!(screen, "{}", paint(FAINT, format!("    {}", printable(message)))))
}
