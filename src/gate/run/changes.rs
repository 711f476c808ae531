//! Takes a stopped call apart into what it does to each file, and has the table judge that.

use std::{
    cell::LazyCell,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Actor, Command, Surroundings,
    facts::{File, is_database_or_lock},
    git_work::GitWork,
    replacers::deletes_to_replace,
    verdict::{Act, Facts, Maker, Place, Ruling, Verdict, verdict},
};
use crate::{
    error::{OrCannot, Result},
    git::{DOT_GIT, State},
    path::parent,
    plan::{Action, Origin, Plan, Step, Tree, within},
    sys::{
        Dir, Identity, Stat,
        trap::{Attempt, Target, Writing},
    },
};

/// A file that is opened in place, or only trimmed, is copied up to this size. A larger one is kept if it can be cloned.
pub(super) const MAX_IN_PLACE_BYTES: u64 = 64 << 20;

/// What a call does to one entry, unless that simply goes ahead.
pub(super) struct Change {
    /// Of one step.
    pub(super) plan: Plan,
    pub(super) verdict: Verdict,
    pub(super) act: Act,
    pub(super) place: Place,
    /// The open folder of the entry, if the call named the entry itself.
    pub(super) folder: Option<Arc<Dir>>,
    /// Whether the file lives on and can be changed, so that a link to it would keep nothing.
    pub(super) lives_on: bool,
    /// Whether a rule allows the loss and says not to keep it.
    pub(super) is_unkept: bool,
    /// Whether it only moves along with a folder, and so needs no step of its own.
    pub(super) is_inside_move: bool,
    /// Whether git is known to have the file.
    pub(super) is_committed: bool,
    pub(super) worth: Worth,
}

/// What the loss means to the person.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Worth {
    /// It was made during the run, it is a program's state, or git has saved it.
    Routine,
    /// It is from before the run.
    Earlier,
    /// And git cannot bring it back.
    Unsaved,
}

impl Change {
    pub(super) fn step(&self) -> &Step {
        &self.plan.steps[0]
    }

    /// The entry's path before the call.
    pub(super) fn path(&self) -> &Path {
        self.step().action.paths().next().unwrap_or(Path::new(""))
    }
}

/// An entry where it is now.
#[derive(Clone, Copy)]
struct Entry<'a> {
    path: &'a Path,
    stat: Option<&'a Stat>,
    folder: Identity,
    dir: Option<&'a Arc<Dir>>,
}

impl<'a> From<&'a Target> for Entry<'a> {
    fn from(Target { folder, path, stat }: &'a Target) -> Self {
        Self { path, stat: stat.as_ref(), folder: folder.stat.identity(), dir: Some(&folder.dir) }
    }
}

/// The changes of a call, in the order in which they take effect.
pub(super) fn of(
    attempt: &Attempt,
    actor: &Actor,
    command: &Command,
    around: &mut Surroundings,
) -> Result<Vec<Change>> {
    let git_work = LazyCell::new(|| GitWork::of(&actor.thread));
    let mut list = ChangeList { command, around, git_work: &|| *git_work, changes: Vec::new() };
    match attempt {
        Attempt::Delete(target) => list.delete(target.into(), actor),
        Attempt::Move { from, to } => list.rename(from, to)?,
        Attempt::Exchange(one, other) => [one, other].into_iter().try_for_each(|target| list.swap_out(target))?,
        Attempt::Write(target, writing) => list.write(target, *writing),
        // Whoever can write to a hard link can write to the file.
        Attempt::Link { existing, new } => existing.iter().chain([new]).for_each(|target| list.add(target)),
        Attempt::WriteDeleted(_) => {}
    }
    Ok(list.changes)
}

/// Whether a delete only clears away the process's own lock or temporary file, which it must do even after a refusal.
pub(super) fn is_own_cleanup(attempt: &Attempt, actor: &Actor, command: &Command, around: &mut Surroundings) -> bool {
    let mut list = ChangeList { command, around, git_work: &|| GitWork::of(&actor.thread), changes: Vec::new() };
    attempt.targets().all(|target| {
        let mut plan = Plan::default();
        let mut file = list.file(target.into(), &mut plan);
        file.maker() != Maker::Another || file.is_work_of_git()
    })
}

struct ChangeList<'a> {
    command: &'a Command,
    around: &'a mut Surroundings,
    git_work: &'a dyn Fn() -> Option<GitWork>,
    changes: Vec<Change>,
}

impl ChangeList<'_> {
    fn add(&mut self, target: &Target) {
        self.judge(Act::Add, target.into(), overwriting(target.into()), false);
    }

    fn write(&mut self, target: &Target, writing: Writing) {
        let act = match (target.stat, writing) {
            (None, _) | (_, Writing::Append) => Act::Add,
            // A shell empties a file that holds nothing, and a database trims its own now and then.
            (Some(stat), Writing::Cut | Writing::CutOpen) if stat.size == 0 => Act::WriteInPlace,
            (Some(stat), Writing::CutOpen)
                if stat.size > MAX_IN_PLACE_BYTES && is_database_or_lock(&target.path, Some(&stat)) =>
            {
                Act::WriteInPlace
            }
            (_, Writing::Cut | Writing::CutOpen) => Act::Overwrite,
            (_, Writing::InPlace) => Act::WriteInPlace,
        };
        // What is written through one name is lost under all of them.
        let shared = target.stat.filter(|stat| stat.has_other_names && act != Act::Add);
        let first_name = shared
            .and_then(|stat| self.around.linked.get(&stat.identity()))
            .filter(|path| **path != target.path)
            .cloned();
        let is_same = |path: &&PathBuf| {
            Stat::of_path(path).is_ok_and(|stat| Some(stat.identity()) == shared.map(|it| it.identity()))
        };
        if let Some(path) = first_name.as_ref().filter(is_same) {
            let folder = Stat::of_path(parent(path)).map(|folder| folder.identity()).unwrap_or_default();
            let other = Entry { path, folder, dir: None, ..target.into() };
            self.judge(act, other, overwriting(other), true);
        }
        if self.changes.is_empty() {
            self.judge(act, target.into(), overwriting(target.into()), true);
        }
    }

    /// A delete is an overwrite if it is one half of putting a new version in the file's place.
    fn delete(&mut self, entry: Entry<'_>, actor: &Actor) {
        let is_rewritten = match entry.stat.filter(|stat| !stat.is_dir()).and_then(|_| (self.git_work)()) {
            Some(GitWork::Stashing) => true,
            Some(GitWork::Other) => self.around.git.is_tracked(entry.path),
            Some(GitWork::Deleting | GitWork::DeletingClean) => false,
            None => entry.stat.is_some_and(|stat| !stat.is_dir()) && deletes_to_replace(&actor.thread),
        };
        // An editor moves the file aside, writes the new version, and then deletes the old one.
        let old_name = entry.stat.and_then(|stat| Some((self.command.moved_from(stat)?, *stat)));
        let replaced = old_name.filter(|(path, _)| *path != entry.path && path.symlink_metadata().is_ok());
        let origin = replaced.map(|(path, entry)| Origin { path: path.into(), entry, is_inside: false });
        let act = if is_rewritten || origin.is_some() { Act::Overwrite } else { Act::Delete };
        self.judge(act, entry, Step { origins: origin.into_iter().collect(), ..deleting(entry) }, false);
    }

    fn rename(&mut self, from: &Target, to: &Target) -> Result<()> {
        match to.stat {
            None => self.add(to),
            Some(stat) if stat.is_dir() => self.judge(Act::Delete, to.into(), deleting(to.into()), false),
            Some(_) => self.judge(Act::Overwrite, to.into(), overwriting(to.into()), false),
        }
        let moving = |entry: Entry<'_>, to: PathBuf| Step {
            entry: entry.stat.copied(),
            ..Step::new(0, Action::Move { from: entry.path.into(), to })
        };
        let (source, landing) = (Entry::from(from), Entry { stat: from.stat.as_ref(), ..to.into() });
        let mut plan = Plan::default();
        let mut there = self.file(landing, &mut plan);
        let place = there.place();
        let is_lost = place == Place::Temporary || there.is_unguarded() || there.is_disposable();
        let keeps = |entry| self.around.rules.judge.keeps_loss_of(&deleting(entry));
        let is_lost = is_lost || (!keeps(landing) && keeps(source));
        // Package managers rename their folders by the thousand, and what is guarded inside stays so under the new name.
        let is_in_output =
            from.folder.path == to.folder.path && self.around.git.build_output(&from.folder.path, true).is_some();
        if self.passes_whole(source, is_lost && !is_in_output) {
            return Ok(());
        } else if is_lost {
            return self.each_within(from, |list, entry, _| list.judge(Act::Delete, entry, deleting(entry), true));
        }
        let stays = place == self.around.places.of(&from.path) && place != Place::Elsewhere;
        let (act, first) = (if stays { Act::MoveWithin } else { Act::Delete }, self.changes.len());
        if stays && self.around.rules.judge.policy.rule_count() == 0 {
            self.judge(act, source, moving(source, to.path.clone()), true);
            return Ok(());
        }
        self.each_within(from, |list, entry, inner| {
            list.judge(act, entry, moving(entry, within(&to.path, inner)), true)
        })?;
        // One step moves them all. Of the entries inside, only the first that asks or is refused for each reason counts.
        for change in self.changes.split_off(first) {
            let is_news = change.verdict != Verdict::Keep && self.changes.iter().all(|it| it.verdict != change.verdict);
            if is_news || change.path() == from.path {
                self.changes.push(Change { is_inside_move: change.path() != from.path, ..change });
            }
        }
        Ok(())
    }

    /// The entry lives on under the other name, where it may be deleted as if it were what had that name.
    fn swap_out(&mut self, target: &Target) -> Result<()> {
        if !target.stat.is_some_and(|stat| stat.is_dir()) {
            self.judge(Act::Overwrite, target.into(), overwriting(target.into()), true);
        } else if !self.passes_whole(target.into(), true) {
            self.each_within(target, |list, entry, _| list.judge(Act::Delete, entry, deleting(entry), true))?;
        }
        Ok(())
    }

    /// Whether an entry that moves needs no look inside. `is_lost` says that nothing is kept where it goes.
    fn passes_whole(&mut self, entry: Entry<'_>, is_lost: bool) -> bool {
        let mut plan = Plan::of(deleting(entry));
        let mut file = self.file(entry, &mut plan);
        // A new folder may hold others' files by now, and an environment or `node_modules` a person's own.
        let may_hold_work = is_lost && entry.stat.is_some_and(|stat| stat.is_dir()) && file.place() != Place::Temporary;
        !may_hold_work && verdict(Act::Delete, &mut file) == Verdict::Pass
    }

    /// Visits all that a folder holds, the deepest first, and then the entry itself, each with its path below the entry.
    fn each_within(&mut self, top: &Target, mut visit: impl FnMut(&mut Self, Entry<'_>, &Path)) -> Result<()> {
        if top.stat.is_some_and(|stat| stat.is_dir()) {
            let dir = top.folder.dir.below(top.entry().name.as_ref()).or_cannot("read", &top.path)?;
            let tree = Tree::scan(&dir, &top.path, &())?;
            for folder in tree.folders.iter().rev() {
                for entry in folder.entries.iter() {
                    let inner = folder.path.join(&entry.name);
                    let (path, folder) = (&top.path.join(&inner), folder.stat.identity());
                    visit(self, Entry { path, stat: Some(&entry.stat), folder, dir: None }, &inner);
                }
            }
        }
        visit(self, top.into(), Path::new(""));
        Ok(())
    }

    fn judge(&mut self, act: Act, entry: Entry<'_>, step: Step, lives_on: bool) {
        let mut plan = Plan::of(step);
        let mut file = File { lives_on, ..self.file(entry, &mut plan) };
        let verdict = verdict(act, &mut file);
        if verdict == Verdict::Pass {
            return;
        }
        let (place, worth, is_allowed) = (file.place(), worth(act, &mut file), file.ruling == Some(Ruling::Allow));
        let moved = entry.stat.filter(|stat| act == Act::MoveWithin && place == Place::Project && !stat.is_dir());
        let is_committed = moved.map(|stat| file.state(stat)).or(file.state) == Some(State::Committed);
        moved.filter(|_| is_committed).inspect(|stat| self.around.note_moved_committed(stat));
        let is_unkept = is_allowed && !self.around.rules.judge.keeps_loss_of(&plan.steps[0]);
        let lives_on = lives_on || entry.stat.is_some_and(|stat| stat.has_other_names);
        self.changes.push(Change {
            plan,
            verdict,
            act,
            place,
            folder: entry.dir.cloned(),
            lives_on,
            is_unkept,
            is_inside_move: false,
            is_committed,
            worth,
        });
    }

    fn file<'a>(&'a mut self, Entry { path, stat, folder, .. }: Entry<'a>, plan: &'a mut Plan) -> File<'a> {
        let Self { command, around, git_work, .. } = self;
        File {
            path,
            stat,
            folder,
            plan,
            lives_on: false,
            git_work: *git_work,
            command,
            around,
            place: None,
            ruling: None,
            state: None,
        }
    }
}

fn worth(act: Act, file: &mut File<'_>) -> Worth {
    // Programs rewrite the hidden files of home all the time, but seldom delete an old one.
    let is_theirs = match file.place() {
        Place::HomeState => act == Act::Delete,
        place => matches!(place, Place::Project | Place::Elsewhere),
    } && file.plan.steps[0].loss().is_some();
    let Some(stat) = file.stat.filter(|stat| is_theirs && !stat.is_dir() && file.around.predates(stat)) else {
        return Worth::Routine;
    };
    match (file.state(stat), (file.git_work)()) {
        _ if file.maker() != Maker::Another => Worth::Routine,
        _ if file.place() == Place::HomeState || file.path.iter().any(|name| name == DOT_GIT) => Worth::Earlier,
        (_, Some(GitWork::Stashing)) => Worth::Routine,
        (state, _) if state.is_unsaved() || file.is_earlier_work() => Worth::Unsaved,
        (State::Committed | State::Ignored, _) if act != Act::Delete => Worth::Routine,
        _ => Worth::Earlier,
    }
}

fn deleting(entry: Entry<'_>) -> Step {
    Step { entry: entry.stat.copied(), ..Step::new(0, Action::Delete { path: entry.path.into() }) }
}

fn overwriting(entry: Entry<'_>) -> Step {
    Step { replaces: entry.stat.copied(), ..Step::new(0, Action::Overwrite { path: entry.path.into() }) }
}
