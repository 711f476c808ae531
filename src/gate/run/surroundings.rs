//! What every command's files are judged by: the policy, the places, git, and the time at which the run began.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use super::{places::Places, verdict::Place};
use crate::{
    error::Result,
    gate::{Gate, Rules},
    git::{DOT_GIT, Repositories},
    sys::{
        Identity, Snapshot, Stat,
        trap::{Attempt, Target, true_clock, wait_for_tick_after},
    },
};

const RELOAD_INTERVAL: Duration = Duration::from_millis(20);
/// How many files are remembered as having been given a second name, or as having moved.
const MAX_REMEMBERED: usize = 10_000;

pub(super) struct Surroundings {
    /// The latest that could be read.
    pub(super) rules: Arc<Rules>,
    pub(super) places: Places,
    temporary: Vec<PathBuf>,
    pub(super) git: Repositories,
    /// Whether each folder outside the project that looked like build output is tagged as a cache.
    pub(super) caches: HashMap<PathBuf, bool>,
    /// Where the files are that were given a second name.
    pub(super) linked: HashMap<Identity, PathBuf>,
    /// The files that were committed when they moved. Under their new names git takes them for untracked.
    moved_committed: HashMap<Identity, Snapshot>,
    /// When the run began, and when a guarded entry last moved, as file times.
    began: i64,
    pub(super) last_move: i64,
}

impl Surroundings {
    pub(super) fn new(gate: &Gate, temporary: Vec<PathBuf>) -> Result<Self> {
        let (rules, began) = (gate.rules()?, true_clock());
        let (places, git) = (Places::new(&rules, &temporary), Repositories::default());
        Ok(Self {
            rules,
            places,
            temporary,
            git,
            caches: HashMap::new(),
            linked: HashMap::new(),
            moved_committed: HashMap::new(),
            began,
            last_move: began,
        })
    }

    pub(super) fn note_moved_committed(&mut self, stat: &Stat) {
        if self.moved_committed.len() < MAX_REMEMBERED {
            self.moved_committed.insert(stat.identity(), **stat);
        }
    }

    /// Whether the file was committed when it moved, and has not been written to since.
    pub(super) fn was_committed(&self, stat: &Stat) -> bool {
        self.moved_committed.get(&stat.identity()) == Some(&**stat)
    }

    /// Takes note of a call that goes ahead.
    pub(super) fn note(&mut self, attempt: &Attempt) {
        if matches!(attempt, Attempt::Write(..) | Attempt::Link { .. }) {
            // Otherwise the first files of the run could pass for earlier ones.
            wait_for_tick_after(self.began);
        }
        if let Attempt::Link { existing: Some(Target { path, stat: Some(stat), .. }), .. } = attempt
            && self.linked.len() < MAX_REMEMBERED
        {
            self.linked.entry(stat.identity()).or_insert_with(|| path.clone());
        }
        if let Attempt::Move { from, to } = attempt
            && let Some(path) = from.stat.and_then(|stat| self.linked.get_mut(&stat.identity()))
            && *path == from.path
        {
            path.clone_from(&to.path);
        }
        attempt.targets().for_each(|target| self.git.note_change(&target.path));
    }

    pub(super) fn forget_folders(&mut self) {
        self.git.refresh();
        self.caches.clear();
    }

    /// While the policy is broken, the last good one still tells what is of no concern to the gate.
    pub(super) fn update(&mut self, gate: &Gate) -> Result<()> {
        // While a root is missing, the gate reads the whole policy for every call, and here they come by the thousand.
        if self.rules.bounds.roots.iter().any(|root| !root.is_present) && self.places.age() < RELOAD_INTERVAL {
            return Ok(());
        }
        let rules = gate.rules()?;
        if !Arc::ptr_eq(&rules, &self.rules) || !self.places.is_current() {
            (self.places, self.rules) = (self.places.renewed(&rules, &self.temporary), rules);
        }
        Ok(())
    }

    /// An agent that makes a clone or a work tree beside the project goes on to work in it.
    pub(super) fn place_of(&mut self, path: &Path) -> Place {
        let is_new = |folder: &&Path| Stat::of_path(folder).is_ok_and(|stat| self.is_in_run(stat.born));
        let new_work_tree = || path.ancestors().skip(1).filter(is_new).find(|folder| folder.join(DOT_GIT).exists());
        match self.places.of(path) {
            Place::Elsewhere if let Some(top) = new_work_tree() => {
                self.places.add_work_tree(top);
                self.places.of(path)
            }
            place => place,
        }
    }

    /// Whether an entry was made and last written before the run began.
    pub(super) fn predates(&self, stat: &Stat) -> bool {
        !self.is_in_run(stat.born) && !self.is_in_run(stat.modified)
    }

    fn is_in_run(&self, time: i64) -> bool {
        time > self.began && time <= true_clock()
    }
}
