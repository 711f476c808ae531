//! A scratch home with a policy and two roots, one on disk and one in memory.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::files;

const RULES: &str = include_str!("policy.toml");

pub struct Workspace {
    /// The first root, on the file system of Cargo's build folder.
    pub project: PathBuf,
    /// The second root, on tmpfs.
    pub memory: PathBuf,
    pub policy: PathBuf,
    pub home: PathBuf,
    _scratch: [TempDir; 2],
}

impl Workspace {
    pub fn new() -> Self {
        let scratch =
            [env!("CARGO_TARGET_TMPDIR"), "/dev/shm"].map(|parent| TempDir::with_prefix_in("bench-", parent).unwrap());
        let [home, memory] = scratch.each_ref().map(|dir| dir.path().canonicalize().unwrap());
        // The nearest store is the one that is used, so this keeps deletes out of the machine's own trash.
        let store = memory.join(format!(".fsgate-trash-{}", rustix::process::geteuid().as_raw()));
        fs::DirBuilder::new().mode(0o700).create(store).unwrap();
        let workspace = Self {
            project: home.join("shop"),
            memory,
            policy: home.join(".config/fsgate/policy.toml"),
            home,
            _scratch: scratch,
        };
        for folder in ["src", "target", "data"] {
            fs::create_dir_all(workspace.project.join(folder)).unwrap();
        }
        fs::create_dir(workspace.memory.join("data")).unwrap();
        workspace.extend_policy("");
        workspace
    }

    /// Writes the policy with more settings or rules ahead of the usual twenty.
    pub fn extend_policy(&self, extra: &str) {
        let roots = serde_json::json!([self.project, self.memory]);
        files::write(&self.policy, format!("roots = {roots}\n{extra}\n{RULES}").as_bytes());
    }

    pub fn state(&self) -> PathBuf {
        self.home.join(".local/state/fsgate")
    }

    /// One name in two folders of the project.
    pub fn across_folders(&self, name: &str) -> (PathBuf, PathBuf) {
        (self.project.join("target").join(name), self.project.join("data").join(name))
    }

    /// One relative path in memory and on disk.
    pub fn across_devices(&self, path: &str) -> (PathBuf, PathBuf) {
        (self.memory.join(path), self.project.join(path))
    }

    /// A command that runs in the project, with the scratch home.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env("HOME", &self.home);
        // Cargo sets a library path, which slows the start of every program.
        for name in ["FSGATE_POLICY", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "LD_LIBRARY_PATH"] {
            command.env_remove(name);
        }
        command
    }

    pub fn fsgate(&self, args: &[&str]) -> Command {
        let binary = env::var_os("FSGATE_BIN").unwrap_or(env!("CARGO_BIN_EXE_fsgate").into());
        let mut command = self.command(&std::path::absolute(binary).unwrap());
        command.args(args);
        command
    }
}
