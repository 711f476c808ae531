//! Random changes by several processes at once. An undo of the run brings back every file that was there at the start.

use proptest::prelude::*;

use crate::project::project;
use crate::support::{Entry, run, seeded};

/// Each argument is one command's changes. All the commands run at once, and a change that fails is passed over.
const HOST: &str = "import subprocess, sys
commands = [subprocess.Popen([sys.executable, '-ISc', sys.argv[1], changes]) for changes in sys.argv[2:]]
sys.exit(any([command.wait() for command in commands]))";

const COMMAND: &str = "import ctypes, os, sys
from os import mkdir, rename, rmdir, symlink, truncate, unlink
def write(path, flags): file = os.open(path, os.O_WRONLY | flags); os.write(file, b'new'); os.close(file)
def replace(path): write(path, os.O_CREAT | os.O_TRUNC)
def edit(path): write(path, 0)
def save(path): draft = path + str(os.getpid()); replace(draft); rename(draft, path)
def exchange(one, other): ctypes.CDLL(None).renameat2(-100, one.encode(), -100, other.encode(), 2)
def remove_all(path):
    for folder, folders, files in os.walk(path, topdown=False):
        for name in files: unlink(folder + '/' + name)
        rmdir(folder)
for change in sys.argv[1].split(';'):
    try: exec(change); print(change, flush=True)
    except OSError: pass";

const FILES: &str = "put a b d/a d/b d/d/a e/a e/d/b; commit";

fn change() -> impl Strategy<Value = String> {
    let path =
        || prop::sample::select(&["a", "b", "c", "d", "e", "d/a", "d/b", "d/d", "e/a", "e/d", "c/a", "d/d/a"][..]);
    let of_one = prop::sample::select(&["unlink", "rmdir", "mkdir", "replace", "edit", "save", "remove_all"][..]);
    let of_two = prop::sample::select(&["rename", "rename", "rename", "exchange"][..]);
    prop_oneof![
        8 => (of_one, path()).prop_map(|(call, path)| format!("{call}('{path}')")),
        6 => (of_two, path(), path()).prop_map(|(call, one, other)| format!("{call}('{one}', '{other}')")),
        1 => path().prop_map(|path| format!("truncate('{path}', 1)")),
        1 => (path(), path()).prop_map(|(target, path)| format!("symlink('{target}', '{path}')")),
    ]
}

fn text(entry: &Entry) -> Option<&str> {
    if let Entry::File { contents, .. } = entry { Some(contents) } else { None }
}

fn check(commands: &[Vec<String>]) -> Result<(), TestCaseError> {
    let world = project(FILES);
    world.approver("exit 0", "");
    let before = world.work_tree();
    let lines: Vec<String> = commands.iter().map(|changes| changes.join(";")).collect();
    let done = run(world.guard(&["python3", "-ISc", HOST, COMMAND]).args(&lines)).exits(0).stdout.replace('\n', "; ");
    let has_acted = world.entries().iter().any(|entry| entry["outcome"] == "ok");
    let undo = has_acted.then(|| world.confirmed(&["undo", &world.last("run")]));
    let after = world.work_tree();
    for (path, entry) in before.iter().filter(|(_, entry)| text(entry).is_some()) {
        let steps = || -> String {
            let steps = world.entries().into_iter().flat_map(|mut entry| entry["changes"].take().as_array().cloned());
            let line = |step: serde_json::Value| {
                format!("{}\n", ["number", "op", "path", "from", "to"].map(|key| step[key].to_string()).join(" "))
            };
            steps.flatten().map(line).collect::<String>().replace(&world.abs(""), "")
        };
        prop_assert_eq!(
            after.get(path).and_then(text),
            text(entry),
            "{:?} after {:#?} of {}\n{}",
            path,
            undo,
            done,
            steps()
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn one_command_is_undone(changes in prop::collection::vec(change(), 1..40)) {
        check(&[changes])?;
    }

    #[test]
    fn commands_at_once_are_undone(commands in prop::collection::vec(prop::collection::vec(change(), 1..30), 2..5)) {
        check(&commands)?;
    }
}
