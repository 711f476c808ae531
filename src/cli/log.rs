//! `fsgate log`.

use std::{
    fmt::Display,
    io::{self, BufWriter, Write},
    path::Path,
};

use jiff::tz::TimeZone;

use super::{
    CommandResult, Environment, Failure, Status,
    args::{self, PolicyFile},
    style::{BAD, FAINT, GOOD, WARY, paint},
};
use crate::{
    Code, Gate, LoggedCall, OperationKind, Outcome, Reversibility,
    audit::is_id,
    text::{one_line, shown},
};

/// Longer paths stick out, so that one of them does not push the whole column aside.
const MAX_COLUMN: usize = 40;

pub(super) fn run(args: &args::Log) -> CommandResult {
    let gate = Environment::read(&PolicyFile::default())?.builder().build()?;
    let id = args.subject.as_deref().and_then(Path::to_str).filter(|text| is_id(text));
    match id.map(|id| gate.logged_call(id)).transpose()?.flatten() {
        Some(call) if args.json => super::say(call.to_json()),
        Some(call) => show_whole(&gate, &call),
        None => match id.map(|id| gate.logged_run(id)).transpose()?.filter(|calls| !calls.is_empty()) {
            Some(calls) => write_all(calls.into_iter().rev().map(Ok), args).map(|_| Status::Done),
            None => list(&gate, args, id),
        },
    }
}

/// False if there were none.
fn write_all(calls: impl Iterator<Item = crate::error::Result<LoggedCall>>, args: &args::Log) -> Result<bool, Failure> {
    let (mut screen, mut has_any) = (BufWriter::new(anstream::stdout().lock()), false);
    let zone = if args.json { TimeZone::UTC } else { TimeZone::system() };
    for call in calls {
        let call = call?;
        if args.json {
            writeln!(screen, "{}", call.to_json())
        } else {
            write_heading(&mut screen, &call, &call, &zone)
        }?;
        has_any = true;
    }
    Ok(screen.flush().map(|()| has_any)?)
}

/// `unknown_id` is the subject, if it could be meant as an id as well as a path.
fn list(gate: &Gate, args: &args::Log, unknown_id: Option<&str>) -> CommandResult {
    let count = if args.all { usize::MAX } else { args.count };
    let mut history = gate.history()?;
    if let Some(path) = &args.subject {
        history = history.touching(path)?;
    }
    if let Some(age) = args.since {
        history = history.since(age);
    }
    if !(args.all || args.json || args.subject.is_some()) {
        history = history.without_program_state();
    }
    let mut history = history.oldest_first(count)?;
    let is_empty = !write_all(&mut history, args)?;
    match history.damage() {
        Some(damage) => writeln!(io::stderr(), "fsgate: calls may be missing or wrong here, as {damage}")?,
        None if is_empty && count > 0 => return say_none(args, unknown_id),
        None => {}
    }
    Ok(Status::Done)
}

fn say_none(args: &args::Log, unknown_id: Option<&str>) -> CommandResult {
    let when = if args.since.is_some() { " in that time" } else { "" };
    match (unknown_id, &args.subject) {
        (Some(id), _) if !Path::new(id).exists() => {
            let message = format!("the log has no call `{id}`, and none that touched a path of that name{when}");
            Err(Code::NotFound.error(message).into())
        }
        _ if args.json => Ok(Status::Done),
        (_, Some(path)) => super::say(format_args!("No call in the log touched {}{when}.", shown(path))),
        _ if args.since.is_some() => super::say("The log has no call in that time."),
        _ => super::say("The log is empty."),
    }
}

fn show_whole(gate: &Gate, call: &LoggedCall) -> CommandResult {
    let mut screen = BufWriter::new(anstream::stdout().lock());
    let tool = call.kind().map_or("a call".into(), |kind| kind.to_string());
    write_heading(&mut screen, call, format_args!("{tool} from {}", one_line(call.requester())), &TimeZone::system())?;
    write_steps(&mut screen, call)?;
    if let Some(count) = call.step_count().filter(|_| !call.lists_every_step()) {
        writeln!(screen, "The log lists {} of its {count} steps.", call.steps().len())?;
    }
    match gate.reversibility(call)? {
        Reversibility::Undone(undo) => writeln!(screen, "It was undone by {undo}.")?,
        Reversibility::PartlyUndone(undo) => writeln!(screen, "It was undone in part, last by {undo}.")?,
        _ => {}
    }
    screen.flush()?;
    Ok(Status::Done)
}

fn write_steps(screen: &mut impl Write, call: &LoggedCall) -> io::Result<()> {
    let here = std::env::current_dir().ok();
    let near = |path: &Path| {
        let below = here.as_ref().and_then(|here| path.strip_prefix(here).ok());
        shown(below.filter(|below| !below.as_os_str().is_empty()).unwrap_or(path))
    };
    let moved = call.steps().filter(|action| action.paths().count() > 1).filter_map(|action| action.paths().next());
    let column = moved.map(|path| near(path).chars().count()).filter(|&width| width <= MAX_COLUMN).max().unwrap_or(0);
    let verbs = call.steps().map(|action| action.verb().to_string().len()).fold(7, usize::max);
    let digits = call.steps().len().to_string().len();
    for step in call.detailed_steps() {
        let (paths, verb): (Vec<String>, _) = (step.action.paths().map(near).collect(), step.action.verb());
        let link = if step.overwrites { "over" } else { "to" };
        let what = match (&*paths, step.lost_from.map(near)) {
            (_, Some(lost)) if call.kind() == Some(OperationKind::Purge) => format!("purge    {lost}"),
            (_, Some(lost)) if call.kind() == Some(OperationKind::Expire) => format!("expire   {lost}"),
            (paths, lost) => {
                let lost = lost.map_or(String::new(), |lost| format!("  (loses {lost})"));
                match paths {
                    [from, to] => format!("{verb:verbs$}  {from:column$}  {link:4}  {to}{lost}"),
                    _ => format!("{verb:verbs$}  {}{lost}", paths.concat()),
                }
            }
        };
        writeln!(screen, "  {}  {what}", paint(FAINT, format_args!("{:digits$}", step.position + 1)))?;
    }
    Ok(())
}

fn write_heading(screen: &mut impl Write, call: &LoggedCall, what: impl Display, zone: &TimeZone) -> io::Result<()> {
    let (style, outcome) = match call.outcome() {
        Outcome::Ok if call.is_dry_run() => (FAINT, "dry run".into()),
        good @ (Outcome::Ok | Outcome::Approved) => (GOOD, good.to_string()),
        Outcome::Failed(Code::ApprovalPending) => (WARY, "pending".into()),
        bad => (BAD, bad.to_string()),
    };
    let when = paint(FAINT, format!("{}  {}", zone.to_datetime(call.time()).strftime("%F %T"), call.id()));
    let who = paint(FAINT, format!("[{}]", call.decision()));
    writeln!(screen, "{when}  {}  {what}  {who}", paint(style, format!("{outcome:9}")))?;
    let command = call.command().zip(call.run()).map(|(line, run)| format!("run {run} $ {line}"));
    command
        .into_iter()
        .chain(call.message())
        .try_for_each(|line| writeln!(screen, "{}", paint(FAINT, format!("    {line}"))))
}
