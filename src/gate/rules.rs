//! The policy, roots and protected paths in force, kept up with the file system.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{Role, Start};
use crate::{
    error::{Code, Result},
    path::{Bounds, PathBases, Root, View, parent},
    policy::{ApproverCommand, Judge, Policy, PolicyFile, Settings},
    sys::{Kind, Stat, lock, os},
    text::StoredPath,
};

/// How long the links behind roots, protected paths and patterns are taken to stay as they were.
pub(super) const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Config {
    pub(super) roots: Vec<PathBuf>,
    pub(super) start: Start,
    pub(super) role: Role,
    pub(super) run: Option<EnclosingRun>,
    /// The real path of the folder for temporary files.
    pub(super) temporary: Option<PathBuf>,
    pub(super) policy: Option<PolicyPath>,
    pub(super) home: Option<PathBuf>,
    pub(super) base: Option<PathBuf>,
    /// fsgate's own files, apart from the policy and the approver.
    pub(super) own: Vec<PathBuf>,
}

/// The run that a process is inside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EnclosingRun {
    pub(crate) id: String,
    pub(crate) project: Option<StoredPath>,
}

#[derive(Debug)]
pub(super) struct PolicyPath {
    pub(super) path: PathBuf,
    pub(super) is_optional: bool,
}

impl Config {
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let policy = self.policy.iter().map(|policy| &policy.path);
        self.roots.iter().chain(&self.home).chain(&self.base).chain(&self.own).chain(policy)
    }
}

#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) bounds: Bounds,
    pub(crate) judge: Judge,
    pub(crate) bases: PathBases,
    /// The real path of the project in which fsgate was started, whether or not it is a root.
    pub(crate) project: Option<PathBuf>,
    /// The policy file as it was read, if there is one.
    pub(crate) policy_stat: Option<Stat>,
    /// This is false if a root is missing or the policy has only just changed. The next call then loads them again.
    is_reusable: bool,
}

impl Rules {
    pub(crate) fn settings(&self) -> &Settings {
        &self.judge.policy.settings
    }

    /// False if the policy leaves its questions to the approver program, or to nobody.
    pub(super) fn takes_answers_from_reviewers(&self) -> bool {
        self.settings().approver.is_none() && !self.settings().unattended
    }

    /// To be appended where the user may wonder why an allow rule did nothing.
    pub(crate) fn rootless_note(&self) -> &'static str {
        if !self.bounds.is_confined() && self.judge.policy.has_relative_allow() {
            "; the policy has no `roots`, so its relative allow patterns never match"
        } else {
            ""
        }
    }
}

#[derive(Debug)]
pub(super) struct RulesLoader {
    config: Config,
    latest: Mutex<Latest>,
}

#[derive(Debug, Default)]
struct Latest {
    /// With the time at which they were last known to hold.
    rules: Option<(Arc<Rules>, Instant)>,
    has_seen_policy: bool,
}

impl RulesLoader {
    pub(super) fn new(config: Config) -> Self {
        Self { config, latest: Mutex::default() }
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    /// Costs one `stat` while nothing changes.
    pub(super) fn current(&self) -> Result<Arc<Rules>> {
        let policy = self.config.policy.as_ref();
        let stat = policy.map_or(Err(os::NOT_FOUND), |policy| Stat::of_path(&policy.path));
        let mut latest = lock(&self.latest);
        if let Some((rules, checked)) = &mut latest.rules
            && rules.is_reusable
            && rules.policy_stat == stat.ok()
        {
            if checked.elapsed() < RECHECK_INTERVAL {
                return Ok(Arc::clone(rules));
            }
            if rules.bounds.still_hold() {
                *checked = Instant::now();
                return Ok(Arc::clone(rules));
            }
        }
        // A link that leads nowhere is a policy that is gone, not one that was never written.
        let is_absent =
            |policy: &PolicyPath| matches!(stat, Err(os::NOT_FOUND | os::NOT_A_FOLDER)) && !policy.path.is_symlink();
        latest.has_seen_policy |= policy.is_some_and(|policy| !policy.is_optional || !is_absent(policy));
        latest.rules = None;
        let path = policy.filter(|_| latest.has_seen_policy).map(|policy| policy.path.as_path());
        let rules = Arc::new(self.load(path)?);
        latest.rules = Some((Arc::clone(&rules), Instant::now()));
        Ok(rules)
    }

    /// The rules that the last call found, at no system call. `None` if they were broken, or are being read just now.
    #[cfg(feature = "mcp")]
    pub(super) fn last_seen(&self) -> Option<Arc<Rules>> {
        self.latest.try_lock().ok()?.rules.as_ref().map(|(rules, _)| Arc::clone(rules))
    }

    fn load(&self, policy_path: Option<&Path>) -> Result<Rules> {
        let config = &self.config;
        let home = config.home.as_deref();
        let file = policy_path.map(PolicyFile::read).transpose()?;
        let mut view = View::new().recording();
        let policy = file.as_ref().map_or_else(|| Ok(Policy::default()), |file| file.parse(home, &mut view))?;

        let mut locate = |paths: &[PathBuf]| paths.iter().map(|path| Root::locate(&mut view, path)).collect::<Vec<_>>();
        let of_run = config.run.as_ref().and_then(|run| Some(run.project.as_ref()?.0.clone()));
        let project = config.start.project(config.role).or_else(|| of_run.clone());
        let follows_project = policy.settings.current_project;
        let mut policy_roots = locate(&policy.settings.roots);
        // An agent chooses the folder and the roots of what it starts, and must not carry the allow rules there.
        let run_roots = config.run.as_ref().map(|_| [locate(of_run.as_slice()), policy_roots.clone()].concat());
        if follows_project || config.role == Role::Run {
            let project = locate(project.as_slice());
            policy_roots.retain(|root| project.iter().all(|project| project.given != root.given));
            policy_roots.splice(..0, project);
        }
        let is_server = config.role == Role::Server;
        let roots = match (config.roots.is_empty(), policy_roots.is_empty() && is_server) {
            (false, _) => locate(&config.roots),
            (true, false) => policy_roots.clone(),
            (true, true) => locate(config.start.default_root().as_slice()),
        };
        if roots.is_empty() && is_server {
            let error =
                Code::ConfigError.error("the server has no root: it does not take / or the home directory unasked");
            return Err(error.hint("Name the folders, as in `fsgate serve DIR`, or set `roots` in the policy."));
        }

        let policy_stat = file.map(|file| file.stat);
        let is_reusable = roots.iter().all(|root| root.is_present) && policy_stat.as_ref().is_none_or(Stat::is_settled);
        let own = (config.own.iter().chain(config.policy.iter().map(|policy| &policy.path)).cloned())
            .chain(approver_files(&policy.settings, &mut view))
            .collect::<Vec<_>>();
        let are_named = !config.roots.is_empty();
        // Beside a project, the temporary folder is scratch space, and never what a relative path was meant for.
        let is_scratch = |root: &Root| follows_project && !are_named && config.temporary.as_ref() == Some(&root.real);
        let lacks_project = follows_project && !are_named && project.is_none();
        let scratch = roots.iter().find(|root| is_scratch(root)).map(|root| root.real.clone());
        let first_root = roots.iter().find(|root| !is_scratch(root));
        let base = if is_server {
            config.start.base(&roots, first_root, are_named)
        } else {
            config.base.clone().or_else(|| first_root.map(|root| root.real.clone()))
        };
        Ok(Rules {
            judge: Judge::new(
                policy,
                run_roots.as_ref().unwrap_or(&roots),
                &[&roots[..], &policy_roots].concat(),
                scratch,
            ),
            bounds: Bounds::new(roots, config.home.clone(), own, view).lacking_project(lacks_project),
            bases: PathBases { base, home: config.home.clone() },
            project,
            policy_stat,
            is_reusable,
        })
    }
}

/// The program, and any file among its arguments: in `["/bin/sh", "/x/ask.sh"]` the script decides.
fn approver_files(settings: &Settings, view: &mut View) -> Vec<PathBuf> {
    let Some(ApproverCommand { program, arguments }) = &settings.approver else { return Vec::new() };
    let scripts = arguments.iter().map(|argument| parent(program).join(argument));
    let is_file = |path: &PathBuf| view.follow(path).stat.is_some_and(|stat| stat.kind == Kind::File);
    scripts.filter(is_file).chain([program.clone()]).collect()
}
