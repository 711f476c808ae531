//! The rows on work under `fsgate run`, beside the same work bare and under Sandlock.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::programs::{on_path, sandlock};
use crate::support::files;
use crate::support::measure::{in_turns, median_of, run, timed};
use crate::support::table::Target::{AtMost, Faster, MoreBy, Under};
use crate::support::table::Unit::{Bytes, Seconds};
use crate::support::table::print_row;
use crate::support::workspace::Workspace;

const FILES: usize = 5_400;
const GIT: &str = "git -c user.name=bench -c user.email=bench -c gc.auto=0";

enum Guard {
    None,
    Fsgate,
    Sandlock(PathBuf),
}

/// Shell lines, of which only `work` is timed.
struct Work<'a> {
    label: &'a str,
    before: &'a str,
    work: &'a str,
    check: &'a str,
    at_most: f64,
}

impl Guard {
    fn command(&self, workspace: &Workspace, words: &[&str]) -> Command {
        let mut command = match self {
            Self::None => workspace.command(&on_path(words[0])),
            Self::Fsgate => workspace.fsgate(&["run", "--", words[0]]),
            Self::Sandlock(program) => {
                let mut command = workspace.command(program);
                command.args(["run", "-r", "/", "-w", "/tmp", "-w", "/dev/null", "-w"]).arg(&workspace.home);
                command.arg("--workdir").arg(&workspace.project).args(["--", words[0]]);
                command
            }
        };
        command.args(&words[1..]);
        command
    }
}

fn shell(workspace: &Workspace, line: &str) -> Command {
    Guard::None.command(workspace, &["sh", "-ec", line])
}

fn compare(workspace: &Workspace, Work { label, before, work, check, at_most }: Work<'_>) {
    let mut has_sandlock_failed = false;
    let [bare, ours, theirs] = in_turns(7, [Guard::None, Guard::Fsgate, Guard::Sandlock(sandlock())], |guard| {
        let is_peer = matches!(guard, Guard::Sandlock(_));
        if is_peer && has_sandlock_failed {
            return f64::NAN;
        }
        run(&mut shell(workspace, before));
        files::flush(&workspace.project);
        let (time, output) = timed(|| guard.command(workspace, &["sh", "-ec", work]).output().unwrap());
        let is_done = output.status.success() && shell(workspace, check).status().unwrap().success();
        assert!(is_done || is_peer, "{label}: {output:?}");
        has_sandlock_failed |= !is_done;
        time
    });
    let label = &format!("under `run`: {label}");
    print_row([label, "the same, bare"], [&ours, &bare], Seconds, AtMost(at_most));
    if has_sandlock_failed {
        println!("| {label} | Sandlock | | failed | | | | |");
    } else {
        print_row([label, "Sandlock"], [&ours, &theirs], Seconds, Faster(3.0));
    }
}

fn make_tree(top: &Path) {
    for (number, path) in files::tree_paths(top, FILES).iter().enumerate() {
        files::write(path, format!("export const value = {number};\n").repeat(80).as_bytes());
    }
}

/// The folder `code` is committed. Git reads a file again for as long as the index is from the same second.
fn commit_tree(workspace: &Workspace) {
    make_tree(&workspace.project.join("code"));
    run(&mut shell(workspace, &format!("sleep 1; git init -qb main; git add code; {GIT} commit -qm all")));
}

pub fn start(workspace: &Workspace) {
    let [bare, ours] = in_turns(11, [Guard::None, Guard::Fsgate], |guard| {
        median_of(21, |_| run(&mut guard.command(workspace, &["true"])).0)
    });
    print_row(["under `run`: start and exit of `true`", "the same, bare"], [&ours, &bare], Seconds, MoreBy(0.004));
}

pub fn compile(workspace: &Workspace) {
    let function =
        |n| format!("double f{n}(double x) {{ char s[32]; sprintf(s, \"%f\", x * {n}); return atof(s); }}\n");
    let source = "#include <stdio.h>\n#include <stdlib.h>\n".to_owned() + &(0..40).map(function).collect::<String>();
    (0..20).for_each(|n| files::write(&workspace.project.join(format!("c/part{n}.c")), source.as_bytes()));
    let (before, work) = ("rm -f c/*.o", "cd c; for file in *.c; do cc -O2 -c $file; done");
    compare(
        workspace,
        Work { label: "compiling 20 C files", before, work, check: "test -s c/part19.o", at_most: 1.05 },
    );
}

pub fn cargo_build(workspace: &Workspace) {
    let manifest =
        "[package]\nname = 'shop'\nedition = '2024'\n[dependencies]\nglob = '0.3'\nmemchr = '2'\n[workspace]\n";
    files::write(&workspace.project.join("Cargo.toml"), manifest.as_bytes());
    files::write(&workspace.project.join("src/main.rs"), b"fn main() { let _ = glob::glob(\"*\"); }\n");
    run(Command::new(env!("CARGO")).args(["vendor", "-q", "--respect-source-config"]).current_dir(&workspace.project));
    let sources = "[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = 'vendor'\n";
    files::write(&workspace.project.join(".cargo/config.toml"), sources.as_bytes());
    let cargo = Path::new(env!("CARGO"));
    let work = &format!(
        "CARGO_HOME=~/.cargo RUSTC={:?} {cargo:?} build -q --target-dir target",
        cargo.with_file_name("rustc")
    );
    let (before, check) = ("rm -rf target", "test -x target/debug/shop");
    compare(workspace, Work { label: "`cargo build`", before, work, check, at_most: 1.05 });
}

pub fn search(workspace: &Workspace) {
    make_tree(&workspace.project.join("code"));
    let work = "grep -rc 'value = 77;' code > /dev/null";
    compare(workspace, Work { label: "`grep -r` over 5,400 files", before: ":", work, check: ":", at_most: 1.1 });
}

pub fn unpack(workspace: &Workspace) {
    make_tree(&workspace.project.join("code"));
    run(&mut shell(workspace, "tar cf code.tar code"));
    let (before, work, check) = ("rm -rf code", "tar xf code.tar", "tar df code.tar");
    compare(workspace, Work { label: "unpacking 5,400 files", before, work, check, at_most: 1.4 });
}

pub fn checkout(workspace: &Workspace) {
    commit_tree(workspace);
    let branch = format!("git checkout -qb other; sed -i s/value/other/ code/p0/m[01]/*; {GIT} commit -qam other");
    run(&mut shell(workspace, &branch));
    let (before, work) =
        ("git checkout -qf main; sleep 1; git update-index --refresh", "git checkout -q other; git checkout -q main");
    let check = "test -z \"$(git status --porcelain code)\"";
    compare(workspace, Work { label: "two `git checkout`s of 200 files", before, work, check, at_most: 1.8 });
}

pub fn remove_tree(workspace: &Workspace) {
    commit_tree(workspace);
    let before = "rm -rf code ~/.local/state/fsgate; git checkout -q code; sleep 1; git update-index --refresh";
    let (work, check) = ("rm -rf code", "test ! -e code");
    compare(workspace, Work { label: "`rm -rf` of 5,400 files, all kept", before, work, check, at_most: 1.0 });
}

pub fn npm_install(workspace: &Workspace) {
    for name in ["package.json", "package-lock.json"] {
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name), workspace.project.join(name)).unwrap();
    }
    let install = ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"];
    let cache = workspace.home.join(".npm");
    run(Command::new("npm").args(install).arg("--cache").arg(cache).current_dir(&workspace.project));
    let registry = run(Command::new("npm").args(["config", "get", "registry"])).1;
    let work = &format!("npm {} --offline --registry {}", install.join(" "), registry.trim());
    compare(
        workspace,
        Work { label: "`npm ci`", before: ":", work, check: "test -d node_modules/oxlint", at_most: 1.15 },
    );
}

pub fn pip_install(workspace: &Workspace) {
    let download = ["-m", "pip", "download", "--dest", "wheels", "pygments==2.19.2", "sympy==1.14.0"];
    run(Command::new("python3").args(download).current_dir(&workspace.project));
    let python = run(Command::new("python3").args(["-c", "import sys; print(sys.executable)"])).1;
    let before = &format!("rm -rf .venv; {:?} -m venv .venv", python.trim());
    let (work, check) = (".venv/bin/pip install -q --no-index wheels/*", "test -x .venv/bin/isympy");
    compare(workspace, Work { label: "`pip install`", before, work, check, at_most: 1.15 });
}

/// Each round makes a file, renames it, overwrites an older one and deletes its own.
pub fn memory(workspace: &Workspace) {
    let program = "import os\nfor n in range(250_000):\n    open(f'new{n}', 'w').close()\n    os.rename(f'new{n}', f'old{n}')\n    \
        open(f'data/log{n % 50}', 'w').write('text')\n    os.unlink(f'old{n}')\n\
        print([line for line in open(f'/proc/{os.getppid()}/status') if 'VmHWM' in line][0].split()[1])";
    (0..50).for_each(|n| files::write(&workspace.project.join(format!("data/log{n}")), b"text"));
    let peak = |program: &str| {
        run(&mut workspace.fsgate(&["run", "--", "python3", "-c", program])).1.trim().parse::<f64>().unwrap() * 1024.0
    };
    let (long, short) = (peak(program), peak(&program.replace("250_000", "250")));
    print_row(
        ["the supervisor's peak memory over a million calls", "over a thousand"],
        [&[long], &[short]],
        Bytes,
        Under(30e6),
    );
}
