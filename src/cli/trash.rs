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
    text::{counted, shell_word, shown, size},
    time,
};

const WIDTH: usize = 80;

pub(super) fn run(args: &args::Trash) -> CommandResult {
    let (environment, here) = (Environment::read(&args.policy)?, current_dir()?);
    let mut query = if args.all { TrashQuery::default() } else { TrashQuery::default().below(&here) };
    query = args.word.iter().fold(query, |query, word| query.containing(word));
    query = args.since.into_iter().fold(query, TrashQuery::since);
    let mut listing = environment.builder().base(&here).build()?.trash(&query)?;

    let mut screen = BufWriter::new(anstream::stdout().lock());
    if args.json {
        listing.items.iter().try_for_each(|item| writeln!(screen, "{}", item.to_json()))?;
    } else if listing.items.is_empty() {
        let what = if args.word.is_some() || args.since.is_some() { "Nothing that matches" } else { "Nothing" };
        let place = if args.all { "" } else { " from below this folder. `--all` looks everywhere" };
        writeln!(screen, "{what} is kept{place}.")?;
    } else {
        listing = if args.word.is_none() { listing.with_folders_whole() } else { listing };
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
        // No character takes more columns than bytes.
        if heading.len() + path.len() + remark.len() <= WIDTH {
            writeln!(screen, "{}{path}{}", paint(FAINT, facts), paint(FAINT, remark))?;
        } else {
            writeln!(screen, "{}\n  {path}", paint(FAINT, (facts + remark.trim_start()).trim_end()))?;
        }
    }
    let count = counted(listing.items.len() as u64, "item", "items");
    writeln!(screen, "\n{count}, {}. `fsgate restore PATH` brings one back.", size(listing.bytes))
}

/// The path as one would type it into a shell here.
fn name(item: &TrashItem, here: &Path, home: &Path) -> String {
    let (start, rest) = match (item.path.strip_prefix(here), item.path.strip_prefix(home)) {
        // These would be taken for nothing, the home directory, or an option.
        (Ok(relative), _) if matches!(relative.as_os_str().as_encoded_bytes(), [] | [b'~' | b'-', ..]) => {
            ("./", relative)
        }
        (Ok(relative), _) => ("", relative),
        (_, Ok(in_home)) => ("~/", in_home),
        _ => ("", &*item.path),
    };
    let slash = if item.kind == EntryKind::Directory && rest.file_name().is_some() { "/" } else { "" };
    format!("{start}{}{slash}", shell_word(rest))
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
