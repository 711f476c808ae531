//! Words a plan for a person: losses first, moves grouped by folder, and every name escaped.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
    path::PathBuf,
    ptr,
    time::Duration,
};

use jiff::Timestamp;

use super::{Excerpt, FolderContents, GitCounts, Line, Proposal, Request, Stakes, unsaved};
use crate::{
    git::State,
    path::parent,
    plan::{Action, LostFile, Origin, Plan, Standing, Step, Verb},
    sys::{Kind, Stat},
    text::{counted, shown, size},
    time::{self, roughly},
};

/// The version of a request's JSON, which approver programs read.
const VERSION: u32 = 1;

const LOSSES_SHOWN: usize = 10;
const MOVES_SHOWN: usize = 8;
const FOLDERS_SHOWN: usize = 3;
const RENAMES_SHOWN: usize = 3;
const CONTENTS_OF_ONE_FOLDER: usize = 1_000;
const CONTENTS_LISTED: usize = 10_000;

impl Request {
    pub(crate) fn new(id: String, proposal: Proposal<'_>, stakes: &Stakes, why: String) -> Self {
        let Proposal { requester, tool, plan, keep, .. } = proposal;
        let mut undo = match keep.map(roughly) {
            _ if !plan.loses_data() => "Can be undone with `fsgate undo`.".into(),
            Some(keep) if plan.loses_for_good() => {
                format!(
                    "Permanent in part: what is marked \"for good\" cannot be brought back. The rest is kept for {keep}."
                )
            }
            Some(keep) => format!("Can be undone for {keep}. The data is kept until then, so no space is freed."),
            None if plan.is_purge => "Permanent: this is dropped from the trash. No undo can bring it back.".into(),
            None => "Permanent: what is deleted or overwritten cannot be brought back.".into(),
        };
        let copied =
            plan.steps.iter().filter(|step| step.copies_loss()).map(Step::lost_bytes).reduce(u64::saturating_add);
        undo.extend(copied.map(|bytes| {
            format!(" {} is copied to the state folder, as its own disk has no place for a trash.", size(bytes))
        }));
        let preview = Preview { plan, stakes };
        let losses = preview.losses_in_order();
        Self {
            version: VERSION,
            id,
            time: Timestamp::now(),
            tool,
            requester: requester.into(),
            command: None,
            working_folder: None,
            risk: unsaved::risk(plan),
            why,
            reversible: !plan.loses_for_good(),
            undo: undo + &preview.writing_beyond(&losses),
            remember: None,
            summary: plan.summary(),
            folder: String::new(),
            git: GitCounts::of(plan),
            unsaved: unsaved::unsaved(plan, |file| preview.lost_file(file)),
            repositories: unsaved::repositories(plan),
            ignored: unsaved::ignored(plan, |file| preview.lost_file(file)),
            losses: preview.first_losses(&losses),
            moves: preview.moves(),
            new_folders: preview.new_folders(),
            changes: preview.every_step(),
        }
        .with_folder()
    }
}

/// A step that loses something, or one entry that was moved into the folder that it loses.
type Loss<'a> = (&'a Step, Option<&'a Origin>);

struct Preview<'a> {
    plan: &'a Plan,
    stakes: &'a Stakes,
}

impl Preview<'_> {
    /// Unsaved work comes first, then permanent losses, and then an entry that was moved before it is lost, since the
    /// step that loses it hides its old name.
    fn losses_in_order(&self) -> Vec<Loss<'_>> {
        let mut losses = Vec::new();
        for step in self.plan.steps.iter().filter(|step| step.loss().is_some()) {
            losses.push((step, None));
            losses.extend(step.origins.iter().filter(|origin| origin.is_inside).map(|origin| (step, Some(origin))));
        }
        let unsaved: HashSet<_> =
            self.plan.steps.iter().filter(|step| step.loses_unsaved_work()).map(ptr::from_ref).collect();
        losses.sort_by_key(|(step, inner)| {
            let was_moved = !self.plan.is_purge && (inner.is_some() || step.origin().is_some());
            Reverse((
                unsaved.contains(&ptr::from_ref(*step)),
                step.loses_for_good(),
                was_moved,
                inner.map_or_else(|| step.lost_bytes(), |inner| inner.entry.bytes()),
            ))
        });
        losses
    }

    fn first_losses(&self, losses: &[Loss<'_>]) -> Excerpt {
        let lines = losses.iter().take(LOSSES_SHOWN).filter_map(|(step, inner)| self.loss(step, *inner));
        Excerpt { lines: lines.collect(), more: losses.len().saturating_sub(LOSSES_SHOWN) }
    }

    fn loss(&self, step: &Step, inner: Option<&Origin>) -> Option<Line> {
        let (path, lost) = step.loss()?;
        let standing = step.git.lost.first().copied();
        let (verb, lost, what) = match inner {
            Some(inner) => (Verb::Delete, &inner.entry, describe(&inner.entry, None, None)),
            None if step.replaces.is_some() => {
                (Verb::Overwrite, lost, describe(lost, None, standing) + &self.writing(step))
            }
            None => (Verb::Delete, lost, describe(lost, Some(step.extent()), standing) + &self.writing(step)),
        };
        let what = what + self.for_good(step);
        let (named, detail) = match inner.or(step.origin()) {
            // A purged entry is named by its old path, since its path in the state folder means nothing to the person.
            Some(origin) if self.plan.is_purge => (&*origin.path, what),
            Some(origin) if origin.is_inside => (&*origin.path, format!("{what}; first moved into {}", shown(path))),
            Some(origin) => (&*origin.path, format!("{what}; first moved to {}", shown(path))),
            None => (path, what),
        };
        Some(Line::new(verb, shown(named) + slash(Some(lost)), None, detail))
    }

    fn lost_file(&self, file: LostFile<'_>) -> Option<Line> {
        if file.position == 0 {
            return self.loss(file.step, None);
        }
        let (path, (top, _)) = (file.path(), file.step.loss()?);
        let mut detail = describe(file.stat, None, Some(file.standing)) + self.for_good(file.step);
        detail.extend((!path.starts_with(top)).then(|| format!("; first moved into {}", shown(top))));
        Some(Line::new(Verb::Delete, shown(path), None, detail))
    }

    fn for_good(&self, step: &Step) -> &'static str {
        if self.plan.keep.is_some() && step.loses_for_good() { "; for good" } else { "" }
    }

    fn moves(&self) -> Excerpt {
        let mut groups = BTreeMap::<_, Vec<&Step>>::new();
        let mut moving = Vec::new();
        for step in &self.plan.steps {
            if let Action::Move { from, to } | Action::Restore { from, to } = &step.action {
                // A folder, a restore or a changed file is too important to be grouped with others.
                let stands_out = step.tree.is_some() || step.action.source().is_none() || step.has_changed;
                let key = (parent(from).as_os_str(), parent(to).as_os_str(), stands_out.then_some(moving.len()));
                groups.entry(key).or_default().push(step);
                moving.push(step);
            }
        }
        if moving.len() <= MOVES_SHOWN {
            return Excerpt { lines: moving.into_iter().map(|step| self.line(step)).collect(), more: 0 };
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_cached_key(|(_, steps)| {
            Reverse((steps[0].has_changed, steps.iter().map(|step| step.extent().0).sum::<u64>()))
        });
        let more = groups.iter().skip(MOVES_SHOWN).map(|(_, steps)| steps.len()).sum();
        let lines = groups.iter().take(MOVES_SHOWN).map(|((from, to, _), steps)| match steps[..] {
            [only] => self.line(only),
            _ => {
                let bytes = steps.iter().fold(0, |sum: u64, step| sum.saturating_add(step.extent().1));
                let detail = format!("{} files, {}", steps.len(), size(bytes)) + &renames(steps);
                Line::new(Verb::Move, shown(from) + "/…", Some(shown(to) + "/…"), detail)
            }
        });
        Excerpt { lines: lines.collect(), more }
    }

    fn new_folders(&self) -> Excerpt {
        let mut made =
            self.plan.steps.iter().filter(|step| matches!(step.action, Action::MakeDir { .. }) && !step.idle);
        Excerpt { lines: made.by_ref().take(FOLDERS_SHOWN).map(|step| self.line(step)).collect(), more: made.count() }
    }

    fn every_step(&self) -> Vec<Line> {
        let mut left = CONTENTS_LISTED;
        let line = |step| {
            let inside = contents(step, left.min(CONTENTS_OF_ONE_FOLDER));
            left -= inside.as_ref().map_or(0, |inside| inside.paths.len());
            Line { inside, ..self.line(step) }
        };
        self.plan.steps.iter().map(line).collect()
    }

    fn line(&self, step: &Step) -> Line {
        if let Some(line) = (step.action.verb() == Verb::Delete).then(|| self.loss(step, None)).flatten() {
            return line;
        }
        let mut detail = step.entry.map_or("new folder".into(), |entry| describe(&entry, Some(step.extent()), None));
        if let Some(replaced) = &step.replaces {
            let origin = step.origin().map_or(String::new(), |origin| format!(" that was {}", shown(&origin.path)));
            detail += &format!("; overwrites a {} of {}{origin}", replaced.kind, size(replaced.bytes()));
        }
        if let Some(unreadable) = step.unreadable_folder() {
            detail += &format!("; what {} holds could not be seen", shown(unreadable));
        }
        if step.has_changed {
            detail += "; changed or replaced since it was moved";
        }
        if step.idle {
            detail = "already so".into();
        }
        let mut paths = step.action.paths().map(|path| shown(path) + slash(step.entry.as_ref()));
        let line = Line::new(step.action.verb(), paths.next().unwrap_or_default(), paths.next(), detail);
        Line { overwrites: step.replaces.is_some() && line.to.is_some(), ..line }
    }

    /// A sentence on the files that are being written among the losses that the excerpt leaves out.
    fn writing_beyond(&self, losses: &[Loss<'_>]) -> String {
        let steps = losses.iter().skip(LOSSES_SHOWN).filter(|(_, inner)| inner.is_none());
        let mut written = steps.flat_map(|(step, _)| {
            let written = step.lost_entries().filter(|(_, stat)| self.stakes.is_only_being_written(stat));
            written.filter_map(|((folder, name), _)| Some(step.loss()?.0.iter().chain(folder).chain([name]).collect()))
        });
        let Some(first) = written.next().map(|path: PathBuf| shown(path.components().as_path())) else {
            return String::new();
        };
        match written.count() {
            0 => format!(" {first} is being written now, and goes with what is added to it."),
            more => format!(" {first} and {more} more are being written now, and go with what is added to them."),
        }
    }

    /// Names the files whose later writes a yes would cover too.
    fn writing(&self, step: &Step) -> String {
        let mut written = step.lost_entries().filter(|(_, stat)| self.stakes.is_only_being_written(stat));
        match (written.next().map(|((folder, name), _)| shown(folder.join(name))), written.count()) {
            (None, _) => String::new(),
            (Some(name), _) if name.is_empty() => "; being written now".into(),
            (Some(name), 0) => format!("; {name} is being written now"),
            (Some(name), more) => format!("; {name} and {more} more are being written now"),
        }
    }
}

/// The first `count` entries of the folder that a step deletes.
fn contents(step: &Step, count: usize) -> Option<FolderContents> {
    let entries = step.lost_entries().filter(|((_, name), _)| !name.is_empty());
    let mut paths: Vec<_> =
        entries.take(count).map(|((folder, name), stat)| shown(folder.join(name)) + slash(Some(stat))).collect();
    paths.sort_unstable();
    let all = step.loss().map_or(0, |_| step.lost_extent().0.saturating_sub(1));
    (all > 0).then(|| FolderContents { more: all.saturating_sub(paths.len() as u64), paths })
}

/// A group's two folders say nothing of the moves in it that change a name.
fn renames(steps: &[&Step]) -> String {
    let names = steps.iter().filter_map(|step| {
        let mut names = step.action.paths().filter_map(|path| path.file_name());
        names.next().zip(names.next()).filter(|(from, to)| from != to)
    });
    let named: Vec<_> =
        names.take(RENAMES_SHOWN).map(|(from, to)| format!("{} to {}", shown(from), shown(to))).collect();
    if named.is_empty() { String::new() } else { format!(", such as {}", named.join(", ")) }
}

/// The slash after a folder's name. A step without an entry makes a folder.
fn slash(entry: Option<&Stat>) -> &'static str {
    if entry.is_none_or(|entry| entry.is_dir()) { "/" } else { "" }
}

fn describe(stat: &Stat, extent: Option<(u64, u64)>, standing: Option<Standing>) -> String {
    let what = match (stat.kind, extent) {
        (Kind::File, _) => format!("file, {}", size(stat.size)),
        (Kind::Directory, Some((entries @ 2.., bytes))) => {
            format!("folder of {}, {}", counted(entries - 1, "item", "items"), size(bytes))
        }
        (Kind::Directory, Some(_)) => "empty folder".into(),
        (Kind::Directory, None) => "folder".into(),
        (kind, _) => kind.to_string(),
    };
    let what = match standing.map(|standing| (standing.is_build_output, standing.state)) {
        Some((true, _)) => format!("build output, {what}"),
        Some((_, Some(State::Modified))) => {
            what.replacen(&stat.kind.to_string(), &format!("{} with uncommitted changes", stat.kind), 1)
        }
        Some((_, Some(state @ (State::Committed | State::Untracked | State::Ignored)))) => format!("{state} {what}"),
        _ => what,
    };
    if stat.is_new_folder() {
        return what;
    }
    format!("{what}, modified {}", time::ago(crate::sys::file_time(stat.modified), Duration::from_secs(1)))
}
