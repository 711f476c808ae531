//! Everything that a gate needs from outside. It reads no environment on its own.

use std::{
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use super::{
    Gate,
    expiry::Expiry,
    grants::Grants,
    rules::{Config, EnclosingRun, PolicyPath, RulesLoader},
    start::{Role, Start},
};
use crate::{
    approval::{Approver, Queue},
    audit::Log,
    error::{Code, Result},
    state::State,
    text::{one_line, shown},
    trash::Trash,
};

/// Sets up a [`Gate`]. All paths given to it must be absolute.
#[must_use]
pub struct GateBuilder {
    config: Config,
    state: PathBuf,
    requester: String,
    approver: Option<Box<dyn Approver>>,
    offers_remember: bool,
    expiry_program: Option<PathBuf>,
}

impl Gate {
    /// Starts on a gate that keeps its log, queue, journals and kept files in the folder `state`.
    ///
    /// With nothing else set, it reaches any path that is not protected, and asks about every call.
    pub fn builder(state: impl Into<PathBuf>) -> GateBuilder {
        let state = state.into();
        let config = Config { own: vec![state.clone()], ..Config::default() };
        GateBuilder {
            config,
            state,
            requester: "A program".into(),
            approver: None,
            offers_remember: false,
            expiry_program: None,
        }
    }
}

impl GateBuilder {
    /// Confines calls to this folder and any other given so, in place of the policy's `roots`.
    pub fn root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.config.roots.push(folder.into());
        self
    }

    /// The policy file. Edits count from the next call, and calls are refused while it is broken or gone.
    pub fn policy(mut self, file: impl Into<PathBuf>) -> Self {
        self.config.policy = Some(PolicyPath { path: file.into(), is_optional: false });
        self
    }

    /// The user's home: what `~/` stands for, and where `.ssh`, `.gnupg` and `.aws` are protected.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.config.home = Some(folder.into());
        self
    }

    /// Where relative paths start. The default is the first root.
    ///
    /// The git work tree that holds it is the project that a policy's `current_project` means.
    pub fn base(mut self, folder: impl Into<PathBuf>) -> Self {
        self.config.base = Some(folder.into());
        self
    }

    /// Protects a path and all it holds, as the state folder and the policy are. No rule or approval lifts that.
    pub fn protect(mut self, path: impl Into<PathBuf>) -> Self {
        self.config.own.push(path.into());
        self
    }

    /// Who asks, as requests and the log name them.
    pub fn requester(mut self, name: &str) -> Self {
        self.requester = one_line(name);
        self
    }

    /// Who puts requests before a person. Without one they wait in the queue for `fsgate review`.
    pub fn approver(mut self, approver: impl Approver + 'static) -> Self {
        self.approver = Some(Box::new(approver));
        self
    }

    /// Offers "approve and remember", which holds for as long as the gate lives.
    pub fn offer_remember(mut self) -> Self {
        self.offers_remember = true;
        self
    }

    /// A policy file that need not exist. Once it was seen, it must stay.
    pub(crate) fn optional_policy(mut self, path: PathBuf) -> Self {
        self.config.policy = Some(PolicyPath { path, is_optional: true });
        self
    }

    /// Where the process was started, and the real path of its folder for temporary files.
    pub(crate) fn started_in(mut self, start: Start, temporary: Option<PathBuf>) -> Self {
        (self.config.start, self.config.temporary) = (start, temporary);
        self
    }

    /// The run that this process is inside. Its project counts, and undoing it reverses the calls made here too.
    pub(crate) fn inside_run(mut self, run: Option<EnclosingRun>) -> Self {
        self.config.run = run;
        self
    }

    pub(crate) fn role(mut self, role: Role) -> Self {
        self.config.role = role;
        self
    }

    /// The `fsgate` command that drops expired data, for a process that may end before a thread of its own would.
    pub(crate) fn expiring_by(mut self, program: Option<PathBuf>) -> Self {
        self.expiry_program = program;
        self
    }

    /// Makes the gate. The policy is first read by the first call.
    pub fn build(mut self) -> Result<Gate> {
        if let Some(relative) = self.config.paths().find(|path| path.is_relative()) {
            return Err(Code::ConfigError.error(format!("{} is not an absolute path", shown(relative))));
        }
        if let (Start::Unknown, Some(base)) = (&self.config.start, &self.config.base) {
            self.config.start = Start::new(base.canonicalize().ok(), self.config.home.as_deref());
        }
        let state = State::new(self.state);
        let log = Arc::new(Log::new(state.clone()));
        let trash = Trash::new(state.clone());
        Ok(Gate {
            run: self.config.run.as_ref().map(|run| run.id.clone()),
            rules: RulesLoader::new(self.config),
            queue: Queue::new(state.clone(), Arc::clone(&log)),
            expiry: Expiry {
                state: state.clone(),
                trash: trash.clone(),
                log: Arc::clone(&log),
                program: self.expiry_program,
            },
            trash,
            log,
            state,
            requester: self.requester,
            approver: self.approver,
            grants: Grants::new(self.offers_remember.then(|| RandomState::new().hash_one(()))),
            last_upkeep: Mutex::default(),
        })
    }
}
