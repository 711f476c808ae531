//! `fsgate trash`.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
    time::Duration,
};

use super::{
    CommandResult, Environment, Status, args,
    environment::current_dir,
    style::{FAINT, STRONG, paint},
};
use crate::{
    EntryKind, TrashItem, TrashListing, TrashQuery,
    text::{counted, shown, size},
    time,
};

const WIDTH: usize = 80;

pub(super) fn run(args: &args::Trash) -> CommandResult {
    let (environment, here) = (Environment::read(&args.policy)?, current_dir()?);
    let mut query = if args.all { TrashQuery::default() } else { TrashQuery::default().below(&here) };
    query = args.word.iter().fold(query, |query, word| query.containing(word));
    query = args.since.into_iter().fold(query, TrashQuery::since);
    let listing = environment.builder().base(&here).build()?.trash(&query)?;

    let mut screen = BufWriter::new(anstream::stdout().lock());
    if args.json {
        listing.items.iter().try_for_each(|item| writeln!(screen, "{}", item.to_json()))?;
    } else if listing.items.is_empty() {
        let what = if args.word.is_some() || args.since.is_some() { "Nothing that matches" } else { "Nothing" };
        let place = if args.all { "" } else { " from below this folder. `--all` looks everywhere" };
        writeln!(screen, "{what} is kept{place}.")?;
    } else {
        write_table(&mut screen, &listing, &here, &environment.home)?;
    }
    screen.flush()?;
    listing.problems.iter().try_for_each(|problem| writeln!(io::stderr(), "fsgate: {problem}"))?;
    Ok(Status::Done)
}

fn write_table(screen: &mut impl Write, listing: &TrashListing, here: &Path, home: &Path) -> io::Result<()> {
    let columns = |when: &str, size: &str, call: &str| format!("{when:<14}  {size:>10}  {call:<12}  ");
    let heading = columns("LOST", "SIZE", "BY CALL");
    writeln!(screen, "{}", paint(STRONG, format!("{heading}PATH")))?;
    for item in &listing.items {
        let facts = columns(&time::ago(item.time, Duration::from_secs(1)), &size(item.bytes), &shown(&item.call));
        let (path, remark) = (name(item, here, home), remark(item));
        // A path is never cut, since it is what one restores by. A long one gets a line of its own.
        let width = heading.len() + path.chars().count();
        if width + remark.len() <= WIDTH {
            writeln!(screen, "{}{path}{}", paint(FAINT, facts), paint(FAINT, remark))?;
        } else {
            writeln!(screen, "{}\n  {path}", paint(FAINT, (facts + remark.trim_start()).trim_end()))?;
        }
    }
    let count = counted(listing.items.len() as u64, "item", "items");
    writeln!(screen, "\n{count}, {}. `fsgate restore PATH` brings one back.", size(listing.bytes))
}

/// The path as one would type it here.
fn name(item: &TrashItem, here: &Path, home: &Path) -> String {
    let slash = if item.kind == EntryKind::Directory { "/" } else { "" };
    match (item.path.strip_prefix(here).map(shown), item.path.strip_prefix(home)) {
        // These would be taken for the home directory, an option, or nothing.
        (Ok(relative), _) if relative.is_empty() => "./".into(),
        (Ok(relative), _) if relative.starts_with(['~', '-']) => format!("./{relative}{slash}"),
        (Ok(relative), _) => relative + slash,
        (_, Ok(in_home)) => format!("~/{}{slash}", shown(in_home)),
        _ => shown(&item.path) + slash,
    }
}

fn remark(item: &TrashItem) -> String {
    match item.entries - 1 {
        _ if item.path == item.data => "  (old path unknown)".into(),
        _ if item.overwritten => "  (overwritten)".into(),
        0 if item.kind == EntryKind::Symlink => "  (link)".into(),
        0 => String::new(),
        inside => format!("  ({})", counted(inside, "entry", "entries")),
    }
}
