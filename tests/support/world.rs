//! A scratch home and root, and the binary set up to see nothing else.

use std::fs::{self, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Reply, Run, Tree, run, run_with_input, snapshot, tree};

/// The rule that lets everything through, but for the built-in ask rules.
pub const ALLOW_ALL: &str = "[[rule]]\neffect = \"allow\"\npaths = [\"**\"]\n";

const NOBODY: u32 = 65534;

/// One policy rule. `action` is `"write"`, `"delete"`, or `""` for both.
pub fn rule(effect: &str, action: &str, paths: &[&str]) -> String {
    let actions = match action {
        "" => String::new(),
        _ => format!("actions = [\"filesystem.{action}\"]\n"),
    };
    let paths = json!(paths);
    format!("[[rule]]\neffect = \"{effect}\"\n{actions}paths = {paths}\n")
}

/// Relative paths given to its methods start at `root`, where commands also run.
pub struct World {
    /// Holds `home` and `root`; its other entries are outside the roots.
    pub base: PathBuf,
    pub home: PathBuf,
    pub root: PathBuf,
    pub state: PathBuf,
    pub policy_file: PathBuf,
    pub binary: PathBuf,
    disk: Option<PathBuf>,
    user: Option<u32>,
    scratch: Vec<TempDir>,
    machine_stores: Vec<PathBuf>,
}

impl World {
    /// A world with no policy file.
    pub fn new() -> Self {
        let scratch = TempDir::with_prefix("world-").unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (home, root) = (base.join("home"), base.join("root"));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&root).unwrap();
        make_stores(&base);
        Self {
            state: home.join(".local/state/fsgate"),
            policy_file: home.join(".config/fsgate/policy.toml"),
            binary: env!("CARGO_BIN_EXE_fsgate").into(),
            disk: None,
            user: None,
            scratch: vec![scratch],
            machine_stores: machine_stores(),
            base,
            home,
            root,
        }
    }

    /// A world whose policy allows everything in `root`.
    pub fn allowing() -> Self {
        Self::with_policy(ALLOW_ALL)
    }

    pub fn with_policy(text: &str) -> Self {
        let world = Self::new();
        world.policy(text);
        world
    }

    /// Like `allowing`, with a second root on another file system: see `disk`.
    pub fn two_disks() -> Self {
        let mut world = Self::new();
        let scratch = TempDir::with_prefix_in("world-", second_disk()).unwrap();
        let disk = scratch.path().canonicalize().unwrap().join("disk");
        fs::create_dir(&disk).unwrap();
        make_stores(scratch.path());
        let device = |path: &Path| path.metadata().unwrap().dev();
        let is_apart = device(&disk) != device(&world.root);
        assert!(is_apart || second_disk() != Path::new("/dev/shm"), "set TMPDIR to a folder outside /dev/shm");
        world.disk = Some(disk);
        world.scratch.push(scratch);
        world.policy(ALLOW_ALL);
        world
    }

    /// Under root, hands all that exists so far to an ordinary user, who then runs the commands.
    pub fn drop_privileges(&mut self) {
        if !rustix::process::geteuid().is_root() {
            return;
        }
        for scratch in &self.scratch {
            tree::walk(scratch.path(), &mut |path| {
                if path != self.binary {
                    lchown(path, Some(NOBODY), Some(NOBODY)).unwrap();
                }
            });
        }
        if self.user.replace(NOBODY).is_none() {
            // The build folder may be closed to that user.
            self.install_binary(self.base.join("fsgate"));
        }
    }

    /// Runs later commands from a copy of the binary at `path`.
    pub fn install_binary(&mut self, path: impl AsRef<Path>) {
        let path = self.prepare(path);
        // Were this process to write the copy, another test's fork could hold it open: ETXTBSY.
        run(Command::new("cp").arg(&self.binary).arg(&path)).exits(0);
        self.binary = path;
    }

    pub fn roots(&self) -> Vec<&Path> {
        [Some(&*self.root), self.disk.as_deref()].into_iter().flatten().collect()
    }

    /// Writes the policy: a `roots` line for this world, then `text`.
    pub fn policy(&self, text: &str) {
        self.raw_policy(format!("roots = {}\n{text}", json!(self.roots())));
    }

    pub fn raw_policy(&self, text: impl AsRef<[u8]>) {
        self.write(&self.policy_file, text);
        self.chmod(&self.policy_file, 0o644);
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path).components().collect()
    }

    /// `path` as the absolute string that results hold.
    pub fn abs(&self, path: impl AsRef<Path>) -> String {
        self.path(path).to_str().unwrap().to_owned()
    }

    /// The absolute path of `path` on the second file system.
    pub fn disk(&self, path: &str) -> String {
        self.abs(self.disk.as_ref().expect("World::two_disks").join(path))
    }

    fn prepare(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// Writes a file, making the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        fs::write(self.prepare(path), contents).unwrap();
    }

    /// Writes files that each hold their own path as given.
    pub fn files(&self, paths: &[&str]) {
        paths.iter().for_each(|path| self.write(path, path));
    }

    pub fn mkdir(&self, path: impl AsRef<Path>) {
        fs::create_dir_all(self.path(path)).unwrap();
    }

    pub fn symlink(&self, link: impl AsRef<Path>, target: impl AsRef<Path>) {
        symlink(target, self.prepare(link)).unwrap();
    }

    pub fn hard_link(&self, link: impl AsRef<Path>, file: impl AsRef<Path>) {
        fs::hard_link(self.path(file), self.prepare(link)).unwrap();
    }

    pub fn fifo(&self, path: impl AsRef<Path>) {
        run(Command::new("mkfifo").arg(self.prepare(path))).exits(0);
    }

    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.path(path), Permissions::from_mode(mode)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Follows no link.
    #[track_caller]
    pub fn metadata(&self, path: impl AsRef<Path>) -> fs::Metadata {
        self.path(path).symlink_metadata().unwrap()
    }

    /// True for a dangling link too.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// All in the roots: by relative path in `root`, by absolute path on the second disk.
    pub fn snapshot(&self) -> Tree {
        let mut tree = snapshot(&self.root);
        if let Some(disk) = &self.disk {
            let entries = snapshot(disk).into_iter();
            tree.extend(entries.map(|(path, entry)| (disk.join(path), entry)));
        }
        tree
    }

    /// The paths of `snapshot`, in order.
    pub fn names(&self) -> Vec<String> {
        let paths = self.snapshot().into_keys();
        paths.map(|path| path.display().to_string()).collect()
    }

    /// Runs `action`, and checks that it left the roots as they were.
    #[track_caller]
    pub fn unchanged_by<T>(&self, action: impl FnOnce() -> T) -> T {
        let before = self.snapshot();
        let outcome = action();
        assert_eq!(self.snapshot(), before, "the files changed");
        outcome
    }

    /// Checks that no working name and no journal is left.
    #[track_caller]
    pub fn assert_no_strays(&self) {
        let journals = self.state.join("journal");
        let mut strays = Vec::new();
        for scratch in &self.scratch {
            tree::walk(&scratch.path().canonicalize().unwrap(), &mut |path| {
                let name = path.file_name().unwrap();
                let is_working = name.as_encoded_bytes().starts_with(b".fsgate-") && !tree::is_store(name);
                if is_working || path.parent() == Some(&journals) {
                    strays.push(path.to_owned());
                }
            });
        }
        assert!(strays.is_empty(), "left behind: {strays:?}");
    }

    /// `fsgate ARGS`, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        self.command_under(&[], args)
    }

    /// `WRAPPER... fsgate ARGS`, for a wrapper such as `strace`.
    pub fn command_under(&self, wrapper: &[&str], args: &[&str]) -> Command {
        reset_signals_for_children();
        let line = [wrapper, &[self.binary.to_str().unwrap()], args].concat();
        let mut command = Command::new(line[0]);
        command.args(&line[1..]).current_dir(&self.root);
        command.env_clear().env("HOME", &self.home);
        for name in ["PATH", "LLVM_PROFILE_FILE"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        run(&mut self.command(args))
    }

    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        run_with_input(&mut self.command(args), input)
    }

    /// One call through `fsgate call`.
    #[track_caller]
    pub fn call(&self, call: &Value) -> Reply {
        self.run_with_input(&["call"], call.to_string()).reply()
    }

    #[track_caller]
    pub fn move_file(&self, from: &str, to: &str) -> Reply {
        self.call(&super::move_file(from, to))
    }

    #[track_caller]
    pub fn delete_file(&self, path: &str) -> Reply {
        self.call(&super::delete_file(path))
    }

    #[track_caller]
    pub fn apply(&self, changes: &[Value]) -> Reply {
        self.call(&super::batch(changes))
    }

    /// Every call in the log, oldest first.
    #[track_caller]
    pub fn log(&self) -> Vec<Value> {
        self.run(&["log", "--json", "--all"]).exits(0).json_lines()
    }
}

impl Drop for World {
    /// An ordinary user cannot clear a folder that a test made read-only.
    fn drop(&mut self) {
        for scratch in &self.scratch {
            tree::walk(scratch.path(), &mut |path| {
                if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                    let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
                }
            });
        }
        if !std::thread::panicking() {
            assert_eq!(machine_stores(), self.machine_stores, "a test made a store outside its world");
        }
    }
}

/// A child inherits a signal that is ignored, as `SIGINT` is in a shell's background job, but not one that is handled.
fn reset_signals_for_children() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGHUP] {
            signal_hook::flag::register_conditional_default(signal, std::sync::Arc::new(true.into())).unwrap();
        }
    });
}

/// Whom fsgate may run as. In a user namespace, anyone is root.
fn users() -> [u32; 3] {
    [rustix::process::geteuid().as_raw(), NOBODY, 0]
}

/// The nearest store is the one that is used, so these keep a test's deletes out of the machine's own trash.
fn make_stores(folder: &Path) {
    for user in users() {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder.join(format!("{}{user}", tree::STORE_PREFIX)))
            .unwrap();
    }
}

/// Only Linux is sure to have a second file system. Elsewhere both roots share one, unless the variable names another.
fn second_disk() -> PathBuf {
    let usual = || if cfg!(target_os = "linux") { "/dev/shm".into() } else { std::env::temp_dir() };
    std::env::var_os("FSGATE_SECOND_DISK").map_or_else(usual, PathBuf::from)
}

/// The stores in the folders above every world.
fn machine_stores() -> Vec<PathBuf> {
    let (tops, users) = ([std::env::temp_dir(), second_disk()], users());
    let stores_in = |folder: &Path| users.map(|user| folder.join(format!("{}{user}", tree::STORE_PREFIX)));
    tops.iter().flat_map(|top| top.ancestors()).flat_map(stores_in).filter(|store| store.exists()).collect()
}
