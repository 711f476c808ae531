//! What the gate remembers of one command: which files it made, and what its entry in the log will say.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsStr,
    hash::BuildHasher,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    Actor,
    ask::{Answer, Shown},
    changes::Worth,
    journal::Journal,
    keep::Buckets,
    verdict::{Act, Maker, Reason},
};
use crate::{
    audit::{LoggedStep, Record},
    sys::{
        Identity, Kind, Stat,
        trap::{Attempt, Pid, Target, file_clock},
    },
    tool::OperationKind,
};

/// A pause of this length ends a burst: of an agent's own edits, or of one process's deletes.
const BURST_PAUSE: Duration = Duration::from_secs(1);
/// A command that goes on and on, such as a server, gets a new entry after this pause or at this age.
const COMMAND_PAUSE: Duration = Duration::from_secs(120);
const MAX_AGE: Duration = Duration::from_secs(600);
/// What a command makes beyond this many names is taken for somebody else's, and so is kept.
const MAX_NAMES: usize = 800_000;
const MAX_MOVES: usize = 10_000;

/// Where a command comes from.
pub(crate) struct Source {
    /// As a person would type it.
    pub(crate) line: String,
    pub(crate) folder: PathBuf,
    /// The agent that runs it, as requests and the log name it.
    pub(crate) requester: String,
    /// Whether it stands for the edits of a program that runs other commands, which are grouped by burst.
    pub(crate) is_host: bool,
    /// If that program is a known agent: how the names of its own entries in home start.
    pub(crate) state_prefix: Option<&'static str>,
}

pub(super) struct Command {
    pub(super) source: Source,
    /// Hashes of the names that it gave to new files. Nobody else's file counts as its own for being new.
    names: HashSet<u64>,
    pub(super) draft: Draft,
    /// When it last deleted anything, kept or not.
    last_delete: Option<Instant>,
}

/// One entry of the log, in the making.
pub(super) struct Draft {
    pub(super) record: Record,
    /// By their numbers.
    pub(super) steps: BTreeMap<u64, LoggedStep>,
    pub(super) journal: Option<Journal>,
    pub(super) buckets: Buckets,
    pub(super) answers: HashMap<Reason, Answer>,
    pub(super) bursts: HashMap<Pid, Burst>,
    /// The files that were copied when they were opened in place.
    pub(super) copies: HashMap<Identity, Opened>,
    /// The steps that the person should hear of.
    pub(super) losses: BTreeMap<u64, (Act, Worth)>,
    /// What the latest question about a permanent loss showed.
    pub(super) shown_for_good: HashMap<Identity, Shown>,
    pub(super) has_told_of_loss: bool,
    pub(super) has_told_of_refusal: bool,
    /// Where the files that it moved were at first.
    moves: HashMap<Identity, PathBuf>,
    /// By the clock of file times.
    began: i64,
    /// When it first and last did something. `None` if it has not.
    active: Option<(Instant, Instant)>,
}

pub(super) struct Opened {
    pub(super) number: u64,
    pub(super) path: PathBuf,
    pub(super) stat: Stat,
    /// Whether a later write is sure to change the file's times.
    pub(super) is_settled: bool,
    /// The process that opened it last.
    pub(super) opener: Pid,
}

/// The deletes of one process, one after another.
pub(super) struct Burst {
    pub(super) steps: Vec<u64>,
    pub(super) last: Instant,
    pub(super) is_refused: bool,
}

impl Command {
    /// `began` is when its first process started, by the clock of file times.
    pub(super) fn new(source: Source, run: &str, began: i64) -> Self {
        Self { draft: Draft::new(&source, run, began), source, names: HashSet::new(), last_delete: None }
    }

    /// Starts a new entry, and returns the old one.
    pub(super) fn take_draft(&mut self, run: &str) -> Draft {
        std::mem::replace(&mut self.draft, Draft::new(&self.source, run, file_clock()))
    }

    /// `last_move` is when a guarded entry last moved. A folder that is older may hold it.
    pub(super) fn maker_of(&self, name: (Identity, &OsStr), stat: &Stat, last_move: i64) -> Maker {
        // Where birth times are unknown, the change time stands in. It is never earlier.
        let born = if stat.born == 0 { stat.changed } else { stat.born };
        let is_new = born >= self.draft.began;
        match stat.kind {
            Kind::File | Kind::Symlink if !self.names.contains(&self.hash(name)) => Maker::Another,
            // The name is a new link to an older file, or was given long ago.
            Kind::File | Kind::Symlink if !is_new => Maker::ThisProgram,
            Kind::File | Kind::Symlink => Maker::ThisCommand,
            // No call that makes anything else is stopped. Whoever made it, it holds no data of its own.
            _ if !is_new => Maker::Another,
            Kind::Directory if stat.born == 0 || born <= last_move => Maker::ThisProgram,
            _ => Maker::ThisCommand,
        }
    }

    pub(super) fn moved_from(&self, stat: &Stat) -> Option<&Path> {
        self.draft.moves.get(&stat.identity()).map(PathBuf::as_path)
    }

    /// Takes note of a call that goes ahead.
    pub(super) fn note(&mut self, attempt: &Attempt, is_logged: bool) {
        match attempt {
            Attempt::Write(new @ Target { stat: None, .. }, _) | Attempt::Link { new, .. } => self.set_made(new, true),
            Attempt::Delete(target) => {
                self.last_delete = Some(Instant::now());
                self.set_made(target, false);
            }
            Attempt::Move { from, to } => {
                self.set_made(to, self.has_made(from));
                self.set_made(from, false);
                if let Some(stat) = from.stat.filter(|_| is_logged && self.draft.moves.len() < MAX_MOVES) {
                    self.draft.moves.entry(stat.identity()).or_insert_with(|| from.path.clone());
                }
            }
            Attempt::Exchange(one, other) => {
                let (made_one, made_other) = (self.has_made(one), self.has_made(other));
                self.set_made(one, made_other);
                self.set_made(other, made_one);
                for target in [one, other] {
                    self.draft.moves.extend(target.stat.map(|stat| (stat.identity(), target.path.clone())));
                }
            }
            Attempt::Write(..) | Attempt::WriteDeleted(_) if !is_logged => return,
            Attempt::Write(..) | Attempt::WriteDeleted(_) => {}
        }
        self.draft.touch();
    }

    /// Takes note that another command has put something under a name.
    pub(super) fn disown(&mut self, target: &Target) {
        self.set_made(target, false);
    }

    fn has_made(&self, target: &Target) -> bool {
        self.names.contains(&self.hash(target.name()))
    }

    fn set_made(&mut self, target: &Target, is_made: bool) {
        let hash = self.hash(target.name());
        if is_made && self.names.len() < MAX_NAMES {
            self.names.insert(hash);
        } else {
            self.names.remove(&hash);
        }
    }

    fn hash(&self, name: (Identity, &OsStr)) -> u64 {
        self.names.hasher().hash_one(name)
    }

    pub(super) fn is_deleting(&self) -> bool {
        self.last_delete.is_some_and(|last| last.elapsed() < BURST_PAUSE)
    }

    /// Whether the call is one more delete in a burst that was refused.
    pub(super) fn is_barred(&mut self, attempt: &Attempt, actor: &Actor) -> bool {
        let was_refused = self.draft.bursts.get(&actor.process).is_some_and(|burst| burst.is_refused);
        let is_barred = was_refused && matches!(attempt, Attempt::Delete(_)) && self.draft.burst(actor).is_refused;
        if is_barred {
            self.draft.touch();
        }
        is_barred
    }

    /// Whether its entry should be written though it has not ended.
    pub(super) fn is_entry_due(&self) -> bool {
        let Some((first, last)) = self.draft.active else { return false };
        let pause = if self.source.is_host { BURST_PAUSE } else { COMMAND_PAUSE };
        // A refusal must still be able to put a whole burst of deletes back.
        let is_deleting = self.draft.bursts.values().any(|burst| burst.last.elapsed() < BURST_PAUSE);
        !self.draft.is_asking() && (last.elapsed() >= pause || (first.elapsed() >= MAX_AGE && !is_deleting))
    }
}

impl Draft {
    fn new(source: &Source, run: &str, began: i64) -> Self {
        let record = Record {
            run: Some(run.into()),
            command: Some(source.line.clone()),
            folder: Some(crate::text::StoredPath(source.folder.clone())),
            decided_by: crate::audit::Decider::Policy,
            ..Record::new(Some(OperationKind::Run), &source.requester)
        };
        Self {
            record,
            steps: BTreeMap::new(),
            journal: None,
            buckets: Buckets::default(),
            answers: HashMap::new(),
            bursts: HashMap::new(),
            copies: HashMap::new(),
            losses: BTreeMap::new(),
            shown_for_good: HashMap::new(),
            has_told_of_loss: false,
            has_told_of_refusal: false,
            moves: HashMap::new(),
            began,
            active: None,
        }
    }

    pub(super) fn touch(&mut self) {
        let now = Instant::now();
        self.active = Some((self.active.map_or(now, |(first, _)| first), now));
    }

    /// Takes note that the time since the last call went into waiting for a person.
    pub(super) fn prolong(&mut self) {
        self.touch();
        self.bursts.values_mut().filter(|burst| !burst.is_refused).for_each(|burst| burst.last = Instant::now());
    }

    /// Takes note that the supervisor was busy for this long, which is no pause of the command's.
    pub(super) fn discount(&mut self, time: Duration) {
        let times =
            self.bursts.values_mut().map(|burst| &mut burst.last).chain(self.active.as_mut().map(|(_, last)| last));
        times.for_each(|last| *last = (*last + time).min(Instant::now()));
    }

    pub(super) fn is_active(&self) -> bool {
        self.active.is_some()
    }

    pub(super) fn is_asking(&self) -> bool {
        self.answers.values().any(Answer::is_awaited)
    }

    /// The burst that the process is in, or a new one.
    pub(super) fn burst(&mut self, actor: &Actor) -> &mut Burst {
        let now = Instant::now();
        let is_current = |burst: &Burst| now - burst.last < BURST_PAUSE;
        if !self.bursts.get(&actor.process).is_some_and(is_current) {
            self.bursts.retain(|_, burst| is_current(burst));
        }
        let burst =
            self.bursts.entry(actor.process).or_insert(Burst { steps: Vec::new(), last: now, is_refused: false });
        burst.last = now;
        burst
    }
}
