//! Tells which command a thread belongs to.
//!
//! A *host* is a process that runs commands: a known agent, an interactive shell, or the program that the run started
//! with, unless that is a shell script. Each child of a host is the head of a command, and all below it belongs to that.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    codex,
    programs::{Agent, Program, shell_line},
    wrappers,
};
use crate::{
    gate::run::{Actor, Guard, Source},
    sys::{
        Stat,
        trap::{Exit, Pid, Process, ProcessInfo, Waiter},
    },
};

/// A process can start another program without the supervisor hearing of it, so what is known of it lasts only this long.
const FRESH: Duration = Duration::from_millis(50);
/// Each process that is remembered holds a descriptor.
const MAX_REMEMBERED: usize = 128;

/// A process's id with its time of start, which no other process shares.
type Unique = (Pid, u64);

pub(super) struct Commands {
    root: Pid,
    root_line: String,
    is_root_a_line: bool,
    /// False once that is done, and if the run starts with Codex, which is then given the option that it needs.
    warns_of_codex: bool,
    threads: HashMap<Pid, (Arc<Process>, Arc<Member>)>,
    members: HashMap<Pid, Arc<Member>>,
    /// By its head, and what it stands for.
    keys: HashMap<(Unique, Work), u64>,
    running: HashMap<u64, (Arc<Head>, Option<Exit>)>,
    next_key: u64,
    /// The fsgates that put their own changes through a gate.
    exempt: HashSet<Unique>,
    /// Why an agent's own edit was refused. Its model hears only the error's name, so its next tool call tells it this.
    untold: Option<String>,
}

/// What a key stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Work {
    Command,
    HostEdits,
    /// An agent's changes to its own state. They would crowd the entries of its edits, and prolong their bursts.
    AgentState,
}

/// Where a process stands.
struct Member {
    id: Unique,
    head: Arc<Head>,
    is_shell: bool,
    is_fork: bool,
    program: Option<PathBuf>,
    seen: Instant,
}

/// The process that a command began with, or the host whose own edits it is.
struct Head {
    process: Process,
    info: ProcessInfo,
    words: Vec<OsString>,
    is_host: bool,
    /// The agent that it is, or else the nearest one above it.
    agent: Option<&'static Agent>,
    is_agent: bool,
}

impl Commands {
    pub(super) fn new(root: Pid, words: &[OsString]) -> Self {
        Self {
            root,
            root_line: wrappers::command_line(words),
            is_root_a_line: shell_line(words).is_some(),
            warns_of_codex: !codex::may_use_daemon(words),
            threads: HashMap::new(),
            members: HashMap::new(),
            keys: HashMap::new(),
            running: HashMap::new(),
            next_key: 0,
            exempt: HashSet::new(),
            untold: None,
        }
    }

    /// Who a thread is, and whether its calls pass unjudged. Its command is begun if it is new. `None` if it has ended.
    pub(super) fn actor(&mut self, id: Pid, guard: &mut Guard, waiter: &Waiter) -> Option<(Actor, bool)> {
        let known = self.threads.get(&id).filter(|(thread, member)| member.is_current(thread)).cloned();
        let (thread, member) = match known {
            Some(known) => known,
            None => {
                if self.threads.len() >= MAX_REMEMBERED {
                    self.tidy();
                }
                let thread = Arc::new(Process::open(id)?);
                let (process, info) = thread.leader()?;
                let found = (thread, self.place(process, info));
                self.threads.insert(id, found.clone());
                found
            }
        };
        let work = if member.head.is_host { Work::HostEdits } else { Work::Command };
        let command = self.key_of(&member.head, work, guard, waiter);
        Some((Actor { command, process: member.id.0, thread }, self.exempt.contains(&member.id)))
    }

    /// Counts the call that an agent is making as a change to its own state.
    pub(super) fn count_as_state(&mut self, actor: &mut Actor, guard: &mut Guard, waiter: &Waiter) {
        if let Some(head) = self.running.get(&actor.command).map(|(head, _)| Arc::clone(head)) {
            actor.command = self.key_of(&head, Work::AgentState, guard, waiter);
        }
    }

    fn place(&mut self, process: Process, info: ProcessInfo) -> Arc<Member> {
        let id = (process.id(), info.started);
        // A launcher that has become the agent must not take the agent's first commands for its own.
        let program = process.program();
        let is_same = |known: &&Arc<Member>| known.id == id && known.program == program && known.is_current(&process);
        if let Some(known) = self.members.get(&id.0).filter(is_same) {
            return Arc::clone(known);
        }
        // Orphans become the supervisor's children.
        let parent = Some(info.parent).filter(|parent| *parent != std::process::id()).and_then(Process::open);
        let parent =
            parent.and_then(|parent| Some((parent.info()?, parent))).map(|(info, parent)| self.place(parent, info));
        let (head, is_shell) = match parent {
            Some(parent) if info.is_fork => (Arc::clone(&parent.head), parent.is_shell),
            parent => {
                let words = process.arguments();
                let program = Program::of(&words);
                let head = self.head(
                    Head { process, info, words, is_host: false, agent: None, is_agent: false },
                    program,
                    parent.as_deref(),
                );
                (head, matches!(program, Program::Shell { .. } | Program::InteractiveShell))
            }
        };
        let member = Arc::new(Member { id, head, is_shell, is_fork: info.is_fork, program, seen: Instant::now() });
        self.members.insert(id.0, Arc::clone(&member));
        member
    }

    /// `own` is the head that the process would be.
    fn head(&self, own: Head, program: Program, parent: Option<&Member>) -> Arc<Head> {
        let own = Head { agent: parent.and_then(|parent| parent.head.agent), ..own };
        // `sh -c` runs its last command in its own place, and that is still the same command. A script that does so is a
        // launcher, such as a version manager puts before an interpreter.
        let earlier =
            self.keys.get(&((own.process.id(), own.info.started), Work::Command)).and_then(|key| self.running.get(key));
        let was_command = earlier.is_some_and(|(head, _)| shell_line(&head.words).is_some());
        let is_root = own.process.id() == self.root;
        Arc::new(match (program, parent) {
            (Program::Agent(agent), _) => Head { is_host: true, agent: Some(agent), is_agent: true, ..own },
            (Program::FileHelper, Some(parent)) => return Arc::clone(&parent.head),
            (Program::InteractiveShell, _) if is_root || parent.is_some_and(|parent| parent.head.is_host) => {
                Head { is_host: true, ..own }
            }
            (Program::Other, None) => Head { is_host: is_root && !was_command && !self.is_root_a_line, ..own },
            // This is how agents run their commands, so it finds those of an unknown one behind a launcher.
            (Program::Shell { has_line: true }, Some(parent))
                if own.info.leads_group && !parent.is_shell && own.agent.is_none() =>
            {
                own
            }
            (_, Some(parent)) if !parent.head.is_host => return Arc::clone(&parent.head),
            _ => own,
        })
    }

    fn key_of(&mut self, head: &Arc<Head>, work: Work, guard: &mut Guard, waiter: &Waiter) -> u64 {
        *self.keys.entry(((head.process.id(), head.info.started), work)).or_insert_with(|| {
            let key = self.next_key;
            self.next_key += 1;
            let line = match head.agent.filter(|_| head.is_agent) {
                Some(agent) => agent.program.into(),
                None if head.process.id() == self.root => self.root_line.clone(),
                None => wrappers::command_line(&head.words),
            };
            if let Some(refusal) = self.untold.take_if(|_| wrappers::tool_call(&head.words).is_some()) {
                head.process.error_stream().inspect(|stream| drop(stream.write_line(&refusal)));
            }
            if self.warns_of_codex
                && codex::may_use_daemon(&head.words)
                && let Some(stream) = head.process.error_stream().filter(|it| it.is_terminal() && !it.is_screen())
            {
                self.warns_of_codex = stream.write_line(codex::WARNING).is_err();
            }
            let source = Source {
                line,
                folder: head.process.working_folder().unwrap_or_default(),
                requester: head.agent.map_or("A command", |agent| agent.name).into(),
                is_host: head.is_host,
                state_prefix: head.agent.filter(|_| head.is_agent).map(|agent| agent.state_prefix),
            };
            guard.begin(key, source, head.info.age());
            self.running.insert(key, (Arc::clone(head), waiter.watch(&head.process, key)));
            key
        })
    }

    /// Takes note that a command's head has ended. What it left running makes commands of its own.
    pub(super) fn forget(&mut self, key: u64) {
        let Some((ended, _)) = self.running.remove(&key) else { return };
        self.keys.retain(|_, other| *other != key);
        let is_left = |member: &Member| member.head.process.id() != ended.process.id();
        self.members.retain(|_, member| is_left(member));
        self.threads.retain(|_, (_, member)| is_left(member));
    }

    pub(super) fn keys(&self) -> Vec<u64> {
        self.running.keys().copied().collect()
    }

    pub(super) fn tidy(&mut self) {
        self.threads.clear();
        self.members.clear();
    }

    /// False if the process is no fsgate.
    pub(super) fn exempt_from_judging(&mut self, actor: &Actor) -> bool {
        let own = Stat::of_path("/proc/self/exe".as_ref()).ok().map(|program| program.identity());
        // A host may have been set up with another copy.
        let is_fsgate = actor.thread.program_identity().is_some_and(|program| Some(program) == own)
            || actor.thread.program().is_some_and(|program| program.ends_with("fsgate"));
        let is_alive = |(id, started): &Unique| {
            Process::open(*id).and_then(|it| it.info()).is_some_and(|it| it.started == *started)
        };
        self.exempt.retain(is_alive);
        self.exempt.extend(self.members.get(&actor.process).map(|member| member.id).filter(|_| is_fsgate));
        is_fsgate
    }

    /// Writes a line to the command's standard error, unless that is a screen which a program is drawing on.
    pub(super) fn tell(&mut self, actor: &Actor, line: &str, is_refusal: bool) {
        let Some((head, _)) = self.running.get(&actor.command) else { return };
        // No model reads its agent's standard error.
        if head.is_agent {
            self.untold = is_refusal
                .then(|| line.replacen("fsgate: ", "fsgate: before this command, ", 1))
                .or(self.untold.take());
            return;
        }
        // A shell's `2>/dev/null` for its last command, or for a built-in one, is the shell's own standard error then.
        let own = || Process::open(actor.process)?.error_stream();
        let stream = head.process.error_stream().filter(|stream| !stream.is_discarded()).or_else(own);
        if let Some(stream) = stream.filter(|stream| !stream.is_screen()) {
            let _ = stream.write_line(line);
        }
    }
}

impl Member {
    fn is_current(&self, process: &Process) -> bool {
        // A host's child opens `/dev/null` as a copy of the host, and is a command a moment later.
        let has_left_host = || self.is_fork && self.head.is_host && process.info().is_none_or(|info| !info.is_fork);
        self.seen.elapsed() < FRESH && !has_left_host()
    }
}
