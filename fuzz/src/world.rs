//! The files in the sandbox that `fuzz/run` makes, and commands that run among them.

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Seek, Write},
    os::unix::fs::symlink,
    path::Path,
    time::{Duration, SystemTime},
};

use rustix::{
    fs::{MemfdFlags, StatVfsMountFlags, memfd_create, statvfs},
    stdio::{dup2_stdin, dup2_stdout},
};

pub const PROJECT: &str = "/home/project";
/// A second root, on another file system.
pub const DISK: &str = "/sample/disk";
pub const STORE: &str = "/sample/.fsgate-trash-0";
pub const STATE: &str = "/home/.local/state/fsgate";
pub const POLICY: &str = "/home/.config/fsgate/policy.toml";

/// That of the files which the samples in `tests/formats` describe.
const FILE_TIME: Duration = Duration::from_secs(1_000_000_000);

/// Fuzzed input names any path, and recovery acts on what it names. So this refuses to go on outside the sandbox.
pub fn enter() {
    let is_read_only = statvfs("/").is_ok_and(|root| root.f_flag.contains(StatVfsMountFlags::RDONLY));
    assert!(is_read_only && Path::new("/sample").is_dir() && !Path::new("/etc").exists(), "start this with fuzz/run");
    reset();
    env::set_current_dir(PROJECT).unwrap();
}

/// Leaves a few files, a policy that allows and keeps, and no state.
pub fn reset() {
    ["/home", PROJECT, "/sample", DISK].into_iter().for_each(empty);
    write(POLICY, format!("roots = ['{PROJECT}', '{DISK}']\nkeep = '7d'\n[[rule]]\neffect = 'allow'\npaths = ['**']"));
    for name in ["a", ".env", "src/main.rs", "src/é/Run.log"] {
        write(Path::new(PROJECT).join(name), "a");
    }
    symlink("src", Path::new(PROJECT).join("link")).unwrap();
}

/// The roots stay, since one is the current folder and the other's inode is in the samples.
fn empty(folder: &str) {
    fs::create_dir_all(folder).unwrap();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path != Path::new(PROJECT) && path != Path::new(DISK) {
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        }
    }
}

pub fn clear_log() {
    empty(&format!("{STATE}/log"));
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    let mut file = File::create(path).unwrap();
    file.write_all(content.as_ref()).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + FILE_TIME).unwrap();
}

pub fn run(arguments: &[&str]) -> String {
    run_with_input(arguments, b"")
}

/// Runs a command that shows foreign text, which must not be able to steer a terminal.
pub fn show(arguments: &[&str]) {
    let output = run(arguments);
    assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{arguments:?} printed {output:?}");
}

/// Returns the standard output.
pub fn run_with_input(arguments: &[&str], input: &[u8]) -> String {
    let [mut stdin, mut stdout] = [(); 2].map(|()| File::from(memfd_create("stream", MemfdFlags::CLOEXEC).unwrap()));
    stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
    dup2_stdin(&stdin).and_then(|()| dup2_stdout(&stdout)).unwrap();
    fsgate::main(["fsgate"].iter().chain(arguments).map(Into::into));
    // What the command left unread would otherwise reach the next one.
    io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
    let mut output = String::new();
    stdout.rewind().and_then(|()| stdout.read_to_string(&mut output)).unwrap();
    if env::var_os("FUZZ_VERBOSE").is_some() {
        eprint!("$ fsgate {}\n{output}", arguments.join(" "));
    }
    output
}
