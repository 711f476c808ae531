//! One work tree and the repository behind it.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use gix_hash::ObjectId;
use gix_object::FindExt;
use gix_ref::Target;
use jiff::Timestamp;

use super::{DOT_GIT, State, content, folder::Rules, head::Head, index::Index, inside, settings::Settings};
use crate::sys::{Kind, Stat};

/// How long `HEAD` and the index are taken to be as they were.
const TRUSTED_FOR: Duration = Duration::from_millis(20);
/// How far back the commit of an earlier time is looked for.
const MAX_STEPS_BACK: usize = 1_000;
/// As in git.
const MAX_SYMBOLIC_REFS: usize = 5;

pub(super) struct Repository {
    top: PathBuf,
    /// Its `.git`, as it was found.
    dot_git: Stat,
    storage: Vec<PathBuf>,
    settings: Settings,
    pub(super) refs: gix_ref::file::Store,
    pub(super) objects: gix_odb::Handle,
    /// `None` if it cannot be read.
    head: Option<Head>,
    index: Index,
    checked: Instant,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Open,
    /// Anything in it may have changed.
    Expired,
    Gone,
}

impl Repository {
    pub(super) fn open(top: &Path) -> Option<Self> {
        let entry = top.join(DOT_GIT);
        let dot_git = Stat::of_path(&entry).ok()?;
        let git_dir = match dot_git.kind {
            Kind::Directory => entry,
            Kind::File => gix_discover::path::from_gitdir_file(&entry).ok()?,
            _ => return None,
        };
        Self::with(top, dot_git, &git_dir)
    }

    /// Only for its references and objects.
    pub(super) fn without_work_tree(git_dir: &Path) -> Option<Self> {
        Self::with(git_dir, Stat::of_path(git_dir).ok()?, git_dir)
    }

    fn with(top: &Path, dot_git: Stat, git_dir: &Path) -> Option<Self> {
        let git_dir = git_dir.canonicalize().ok()?;
        let common_dir = match gix_discover::path::from_plain_file(&git_dir.join("commondir")) {
            Some(path) => git_dir.join(path.ok()?).canonicalize().ok()?,
            None => git_dir.clone(),
        };
        let settings = Settings::read(&common_dir)?;
        let objects = open_objects(&common_dir, settings.hash)?;
        let object_dirs =
            objects.store_ref().alternate_db_paths().ok()?.into_iter().chain([common_dir.join("objects")]);
        let mut storage = vec![git_dir.clone(), common_dir.clone()];
        storage.extend(object_dirs.filter_map(|folder| folder.canonicalize().ok()));
        storage.dedup();
        let index = Index::at(git_dir.join("index"), settings.hash);
        let refs = if git_dir == common_dir {
            gix_ref::file::Store::at(git_dir, settings.hash)
        } else {
            gix_ref::file::Store::for_linked_worktree(git_dir, common_dir, settings.hash)
        };
        let (top, checked) = (top.into(), Instant::now());
        let mut repository = Self {
            top,
            dot_git,
            storage,
            settings,
            refs,
            objects,
            head: None,
            index,
            checked,
            standing: Standing::Open,
        };
        repository.read_head();
        Some(repository)
    }

    pub(super) fn top(&self) -> &Path {
        &self.top
    }

    pub(super) fn storage(&self) -> &[PathBuf] {
        &self.storage
    }

    pub(super) fn expire(&mut self) {
        if self.standing == Standing::Open {
            self.standing = Standing::Expired;
        }
    }

    /// Whether the work tree still has this repository. It catches up with any change first, if that is due.
    pub(super) fn is_there(&mut self) -> bool {
        if self.standing == Standing::Expired
            || (self.standing == Standing::Open && self.checked.elapsed() > TRUSTED_FOR)
        {
            self.checked = Instant::now();
            self.standing = self.catch_up().map_or(Standing::Gone, |()| Standing::Open);
        }
        self.standing == Standing::Open
    }

    fn catch_up(&mut self) -> Option<()> {
        let now = Stat::of_path(&self.top.join(DOT_GIT)).ok()?;
        let is_same = if now.is_dir() { now.is_same_file(&self.dot_git) } else { now == self.dot_git };
        if !is_same || self.storage.iter().any(|path| !path.exists()) {
            return None;
        }
        if self.standing == Standing::Expired {
            let common_dir = self.refs.common_dir_resolved();
            self.settings = Settings::read(common_dir)?;
            // A pack that is open would still answer after it was deleted.
            self.objects = open_objects(common_dir, self.settings.hash)?;
        }
        self.read_head();
        self.index.refresh();
        Some(())
    }

    fn read_head(&mut self) {
        let commit = self.resolve("HEAD");
        if self.head.as_ref().map(|head| head.commit) != commit {
            self.head = commit.map(Head::new);
        }
    }

    /// `Some(None)` if it leads to a branch that has no commit yet.
    pub(super) fn resolve(&self, name: &str) -> Option<Option<ObjectId>> {
        let mut reference = self.refs.try_find(name).ok()??;
        for _ in 0..MAX_SYMBOLIC_REFS {
            match reference.target {
                Target::Object(id) => return Some(Some(id)),
                Target::Symbolic(name) => match self.refs.try_find(name.as_ref()).ok()? {
                    Some(next) => reference = next,
                    None => return Some(None),
                },
            }
        }
        None
    }

    /// `HEAD`, and the latest of its first parents that is older than `time`.
    pub(super) fn commits_now_and_at(&self, time: Timestamp) -> Vec<ObjectId> {
        let (now, buffer) = (self.head.as_ref().and_then(|head| head.commit), &mut Vec::new());
        let mut then = now;
        for _ in 0..MAX_STEPS_BACK {
            let Some(commit) = then.and_then(|id| self.objects.find_commit_iter(&id, buffer).ok()) else { break };
            let is_older = commit.committer().is_ok_and(|committer| committer.seconds() < time.as_second());
            match commit.parent_ids().next() {
                Some(parent) if !is_older => then = Some(parent),
                _ => break,
            }
        }
        now.into_iter().chain(then.filter(|_| then != now)).collect()
    }

    pub(super) fn state_of(&mut self, path: &Path, stat: &Stat, rules: Option<&Rules>) -> State {
        let name = inside(path, &self.top);
        let Some(Ok(in_head)) = self.head.as_mut().map(|head| head.find(name, &self.objects)) else {
            return State::None;
        };
        if let Some((mode, blob)) = in_head {
            // The index vouches for a file as git converts it. Converting line endings changes the size, and a filter
            // may change anything.
            let may_filter = self.settings.may_filter || rules.is_some_and(|rules| rules.may_filter);
            let asks_index = !may_filter && self.index.is_worth_reading_for(stat);
            let is_committed = content::fits(mode, blob, stat, &self.objects)
                && ((asks_index && self.index.vouches_for(name, stat, blob)) || content::equals(path, stat, blob));
            return if is_committed { State::Committed } else { State::Modified };
        }
        match self.index.has(name) {
            Some(true) => State::Modified,
            Some(false) if self.settings.ignores(name, stat.is_dir(), rules) => State::Ignored,
            _ => State::Untracked,
        }
    }

    /// Whether the index vouches that the file, as git converts it, is that of the last commit.
    pub(super) fn is_clean(&mut self, path: &Path, stat: &Stat) -> bool {
        let name = inside(path, &self.top);
        let in_head = self.head.as_mut().and_then(|head| head.find(name, &self.objects).ok()?);
        !stat.is_dir() && in_head.is_some_and(|(_, blob)| self.index.vouches_for(name, stat, blob))
    }

    /// `None` if that cannot be told.
    pub(super) fn tracks(&mut self, path: &Path) -> Option<bool> {
        let name = inside(path, &self.top);
        Some(self.head.as_mut()?.find(name, &self.objects).ok()?.is_some() || self.index.has(name)?)
    }
}

fn open_objects(common_dir: &Path, hash: gix_hash::Kind) -> Option<gix_odb::Handle> {
    let options = gix_odb::store::init::Options { current_dir: Some(common_dir.into()), ..Default::default() };
    gix_odb::at_opts(common_dir.join("objects"), hash, None, options).ok()
}
