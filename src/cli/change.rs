//! The commands with which people change files.

use std::{
    cmp::Reverse,
    collections::HashSet,
    ffi::OsString,
    fs::File,
    io::{self, IsTerminal, Read, Write},
    path::{Path, PathBuf},
};

use super::{
    CommandResult, Environment, Failure, REQUESTER, Status,
    args::{self, ChangeOptions, PolicyFile},
    call,
    environment::current_dir,
    say,
    terminal::{Prompt, TerminalMonitor},
};
use crate::{
    Action, Applied, Batch, Call, Change, Channel, Error, Gate, Monitor, Output, Purge, Receipt, Restore, Undo,
    UndoOptions,
    error::Result,
    gate::Caller,
    obstacle::OBSTACLES_NAMED,
    text::{counted, shown, size},
    tool::MAX_MESSAGE_BYTES,
};

pub(super) fn move_file(args: args::Move) -> CommandResult {
    let call = Call::MoveFile { from: args.from.into(), to: args.to.into() };
    run(&args.options, in_words, |gate, caller| Ok(gate.call_as(Ok(&call), caller)))
}

pub(super) fn delete(args: args::Delete) -> CommandResult {
    let call = match (&without_overlap(args.paths, args.recursive)[..], args.recursive) {
        ([path], false) => Call::DeleteFile { path: path.into() },
        (paths, recursive) => {
            let steps = paths.iter().map(|path| Change::Delete { path: path.into(), recursive });
            Call::ApplyChanges { batch: Batch::Changes(steps.collect()), dry_run: false }
        }
    };
    run(&args.options, in_words, |gate, caller| Ok(gate.call_as(Ok(&call), caller)))
}

/// `find` prints a folder and then what it holds. Each entry is named once, and before any folder that it is in. If
/// folders go whole, what they hold is left out. A path that names nothing stays, for the call to report.
fn without_overlap(paths: Vec<OsString>, recursive: bool) -> Vec<OsString> {
    if paths.len() < 2 {
        return paths;
    }
    let real = |path: &Path| {
        // The call takes a leading `~` for home.
        path.symlink_metadata().ok().filter(|_| !path.starts_with("~"))?;
        Some(Path::new(".").join(path.parent()?).canonicalize().ok()?.join(path.file_name()?))
    };
    let mut named = HashSet::new();
    let mut paths: Vec<_> = paths.into_iter().map(|path| (real(path.as_ref()), path)).collect();
    paths.retain(|(real, _)| real.clone().is_none_or(|real| named.insert(real)));
    let named_above = |real: &Option<PathBuf>| {
        real.iter().flat_map(|real| real.ancestors().skip(1)).filter(|&folder| named.contains(folder)).count()
    };
    paths.retain(|(real, _)| !recursive || named_above(real) == 0);
    paths.sort_by_cached_key(|(real, _)| Reverse(named_above(real)));
    paths.into_iter().map(|(_, path)| path).collect()
}

pub(super) fn apply(args: args::Apply) -> CommandResult {
    let mut params = Vec::new();
    let input: io::Result<Box<dyn Read>> = if args.file.as_os_str() == "-" {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(&args.file).map(|file| Box::new(file) as _)
    };
    (input.and_then(|input| input.take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut params)))
        .map_err(|cause| Failure::Usage(format!("cannot read {}: {cause}", shown(&args.file))))?;
    let mut call = Call::from_batch_file(&params);
    drop(params);
    if let Ok(Call::ApplyChanges { dry_run, .. }) = &mut call {
        *dry_run |= args.dry_run;
    }
    run(&args.options, in_words, |gate, caller| Ok(gate.call_as(call.as_ref(), caller)))
}

pub(super) fn undo(args: args::Undo) -> CommandResult {
    let options = UndoOptions::default().dry_run(args.dry_run).skip_conflicts(args.skip_conflicts);
    run(&args.options, in_words, |gate, caller| {
        let below = current_dir()?;
        let what = match (args.id, args.since) {
            (Some(id), _) => Undo::Id(id),
            (None, Some(age)) => Undo::Since { below, age },
            (None, None) => Undo::Latest { below },
        };
        let receipt = gate.undo_as(&what, options, caller);
        // The error's message names only the first few.
        if let Err(error) = &receipt.result
            && args.dry_run
            && !args.options.json
        {
            let lines: String = error.obstacles().iter().map(|obstacle| format!("  cannot: {obstacle}\n")).collect();
            let _ = anstream::stdout().write_all(lines.as_bytes());
        }
        Ok(receipt)
    })
}

pub(super) fn recover(policy: &PolicyFile) -> CommandResult {
    let recoveries = Environment::read(policy)?.builder().build()?.recover()?;
    if recoveries.is_empty() {
        return say("Nothing needs recovering.");
    }
    let status = if recoveries.iter().any(|recovery| recovery.stuck.is_some()) { Status::Failed } else { Status::Done };
    super::after_printing(status, recoveries.iter().try_for_each(|recovery| say(recovery).map(drop)))
}

pub(super) fn restore(args: args::Restore) -> CommandResult {
    let in_words = |output: &Output| {
        let Output::Applied(Applied { actions, summary, note, .. }) = output else { return in_words(output) };
        let mut tops: Vec<_> = actions.iter().flat_map(Action::paths).collect();
        tops.dedup_by(|inner, top| inner.starts_with(top));
        let restored = tops.into_iter().map(|path| format!("Restored {}", shown(path)));
        let fate = note.as_deref().unwrap_or("It is gone for good.");
        let replaced =
            if summary.deleted > 0 { format!("\nWhat had the name was deleted. {fate}") } else { String::new() };
        restored.collect::<Vec<_>>().join("\n") + &replaced + &leftovers(&summary.leftovers)
    };
    let what = Restore::paths(args.paths).overwrite(args.overwrite);
    let what = args.from.into_iter().fold(args.to.into_iter().fold(what, Restore::to), Restore::from_call);
    run(&args.options, in_words, |gate, caller| Ok(gate.restore_as(&what, caller)))
}

pub(super) fn expire() -> CommandResult {
    let stuck = Environment::read(&PolicyFile::default())?.builder().build()?.expire()?;
    stuck.into_iter().reduce(Error::and).map_or(Ok(Status::Done), |error| Err(error.into()))
}

pub(super) fn purge(args: args::Purge) -> CommandResult {
    let in_words = |output: &Output| match output {
        Output::Applied(Applied { summary, .. }) if summary.steps > 0 => {
            format!("Dropped {} ({}).", counted(summary.steps, "kept item", "kept items"), size(summary.bytes_deleted))
        }
        _ => "Nothing is kept from there. `fsgate trash --all` lists all that is.".into(),
    };
    run(&args.options, in_words, |gate, caller| {
        let what = match args.names {
            _ if args.all => Purge::All,
            names if names.is_empty() => Purge::Below(current_dir()?),
            names => Purge::Named(names),
        };
        Ok(gate.purge_as(&what, caller))
    })
}

fn run(
    options: &ChangeOptions,
    in_words: fn(&Output) -> String,
    make_call: impl FnOnce(&Gate, Caller<'_>) -> Result<Receipt>,
) -> CommandResult {
    let monitor = TerminalMonitor::new();
    // Inside a run, whoever types is the agent.
    let approver =
        (io::stdin().is_terminal() && !Environment::is_inside_run()).then_some((Channel::Terminal, &Prompt as _));
    let caller = Caller { requester: REQUESTER, approver, monitor: &monitor };
    let result = Environment::gate(&options.policy).and_then(|gate| make_call(&gate, caller)?.result);
    monitor.clear_progress();
    // An error is reported here, since after a signal dropping the monitor ends the process.
    match result {
        _ if options.json => call::print(&result),
        Ok(output) => {
            let said = say(in_words(&output));
            // This goes to standard error, since the single commands' results are read by scripts.
            if let (Output::Deleted { .. } | Output::Moved { .. }, Some(_)) = (output, monitor.kept_until.get()) {
                monitor.notice("the old data is in the trash, so no space is freed; `fsgate restore` brings it back");
            }
            said
        }
        Err(error) => Ok(super::report(&error.into())),
    }
}

fn in_words(output: &Output) -> String {
    match output {
        Output::Moved { from, to } => format!("Moved {} to {}", shown(from), shown(to)),
        Output::Restored { path } => format!("Restored {}", shown(path)),
        Output::Deleted { path } => format!("Deleted {}", shown(path)),
        Output::Applied(Applied { summary, verdict: Some(verdict), changes, git, actions, skipped, .. }) => {
            let steps = (changes.iter().flatten().map(|change| format!("  {change}\n")))
                .chain(actions.iter().map(|action| format!("  {action}\n")))
                .chain(skipped.iter().map(|obstacle| format!("  skip: {obstacle}\n")));
            let (steps, leftovers) = (steps.collect::<String>(), leftovers(&summary.leftovers));
            let git = git.as_ref().map_or(String::new(), |git| format!("{git}\n"));
            format!("{steps}{git}Dry run: this would {summary}. The policy's verdict is {verdict}.{leftovers}")
        }
        Output::Applied(Applied { id, summary, skipped, note, .. }) => {
            let mut text = format!("Done: {summary}. Its id in the log is {id}.{}", leftovers(&summary.leftovers));
            text.extend(note.iter().map(|note| format!("\n{note}")));
            if !skipped.is_empty() {
                let count = counted(skipped.len() as u64, "step", "steps");
                text += &format!("\nSkipped {count}, which a later undo can take up:");
                text.extend(skipped.iter().take(OBSTACLES_NAMED).map(|obstacle| format!("\n  {obstacle}")));
            }
            if skipped.len() > OBSTACLES_NAMED {
                text += &format!("\n  and {} more, which `--dry-run` lists", skipped.len() - OBSTACLES_NAMED);
            }
            text
        }
    }
}

fn leftovers(leftovers: &[String]) -> String {
    leftovers.iter().map(|leftover| format!("\nBut {leftover}")).collect()
}
