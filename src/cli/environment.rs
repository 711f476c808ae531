//! Where this user's policy and state are. Nothing is ever picked up from the workspace.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use etcetera::{BaseStrategy, base_strategy::Xdg};
use serde::{Deserialize, Serialize};

use super::args::PolicyFile;
use crate::{
    error::{Code, OrCannot, Result},
    gate::{EnclosingRun, Gate, GateBuilder, Start},
    text::{lossless, shown},
};

/// That of the run which this process is inside.
static OF_RUN: OnceLock<Environment> = OnceLock::new();

/// A supervisor gives its own to each fsgate inside its run, as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Environment {
    #[serde(with = "lossless")]
    pub(super) home: PathBuf,
    #[serde(with = "lossless")]
    pub(super) policy: PathBuf,
    /// A policy that the user named must exist.
    pub(super) is_policy_named: bool,
    #[serde(with = "lossless")]
    pub(super) config: PathBuf,
    #[serde(with = "lossless")]
    pub(super) state: PathBuf,
    pub(super) run: Option<EnclosingRun>,
}

impl Environment {
    pub(super) fn enter_run(of_run: Self) {
        OF_RUN.get_or_init(|| of_run);
    }

    pub(super) fn is_inside_run() -> bool {
        OF_RUN.get().is_some()
    }

    /// Inside a run, no option or variable counts, or the agent could choose its own policy.
    pub(super) fn read(policy: &PolicyFile) -> Result<Self> {
        if let Some(of_run) = OF_RUN.get() {
            if policy
                .path
                .as_ref()
                .is_some_and(|named| of_run.absolute(named).is_ok_and(|named| named != of_run.policy))
            {
                let _ = writeln!(io::stderr(), "fsgate: `--policy` is ignored, since the policy of the run holds here");
            }
            return Ok(of_run.clone());
        }
        let homeless = || Code::ConfigError.error("there is no home directory").hint("Set HOME to an absolute path.");
        let xdg = Xdg::new().ok().filter(|xdg| xdg.home_dir().is_absolute()).ok_or_else(homeless)?;
        let config = xdg.config_dir().join("fsgate");
        let from_variable = env::var_os("FSGATE_POLICY").filter(|path| !path.is_empty()).map(PathBuf::from);
        let named = policy.path.clone().or(from_variable);
        let mut environment = Self {
            home: xdg.home_dir().into(),
            policy: config.join("policy.toml"),
            is_policy_named: named.is_some(),
            state: xdg.state_dir().ok_or_else(homeless)?.join("fsgate"),
            config,
            run: None,
        };
        if let Some(named) = named {
            environment.policy = environment.absolute(&named)?;
        }
        Ok(environment)
    }

    /// Expands `~` too, since hosts pass arguments without a shell.
    pub(super) fn absolute(&self, path: &Path) -> Result<PathBuf> {
        let expanded =
            path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| crate::plan::within(&self.home, rest));
        std::path::absolute(expanded)
            .map_err(|cause| Code::ConfigError.error(format!("cannot use the path \"{}\": {cause}", shown(path))))
    }

    /// The named folders as absolute paths.
    pub(super) fn roots(&self, named: &[PathBuf]) -> Result<Vec<PathBuf>> {
        named.iter().map(|root| self.absolute(root)).collect()
    }

    pub(super) fn start(&self) -> Start {
        Start::new(env::current_dir().ok(), Some(&self.home))
    }

    pub(super) fn builder(&self) -> GateBuilder {
        let builder = Gate::builder(&self.state).home(&self.home).protect(&self.config).requester(super::REQUESTER);
        let builder = builder.started_in(self.start(), temporary_folder()).inside_run(self.run.clone());
        // A link that the command was started through is protected too, since replacing it replaces the command.
        let started_as = env::args_os().next().map(PathBuf::from).filter(|path| path.is_absolute());
        let program = env::current_exe().ok();
        let builder = program.iter().chain(&started_as).fold(builder, GateBuilder::protect).expiring_by(program);
        if self.is_policy_named { builder.policy(&self.policy) } else { builder.optional_policy(self.policy.clone()) }
    }

    /// A gate whose relative paths start at the current directory.
    pub(super) fn gate(policy: &PolicyFile) -> Result<Gate> {
        // If that directory was deleted, this fails, so that relative paths cannot fall back on the first root.
        Self::read(policy)?.builder().base(current_dir()?).build()
    }
}

/// The real path of the folder for temporary files.
pub(super) fn temporary_folder() -> Option<PathBuf> {
    Some(env::temp_dir()).filter(|folder| folder.is_absolute())?.canonicalize().ok()
}

pub(super) fn current_dir() -> Result<PathBuf> {
    env::current_dir().or_cannot("find", "the current directory".as_ref())
}
