//! A git project in a world, and ways to run scripts in it with and without the guard.
//!
//! The world lies in the temporary folder, so "outside the project" has to be in its home.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Run, Running, Tree, World, run, wait_until};

/// In every script: `put PATH...` writes files that hold their own path, and `await PATH` waits for one to appear.
const FUNCTIONS: &str = r#"put() { for path; do mkdir -p "$(dirname "$path")"; printf %s "$path" >"$path"; done; }
await() { for _ in $(seq 6000); do [ -e "$1" ] && return; sleep 0.01; done; exit 99; }
commit() { git add -A; git commit -q --allow-empty -m change; }
"#;

/// Runs each argument as an agent runs a tool call. One that starts with `!` is the agent's own edit, in Python.
const AGENT: &str = "import os, subprocess, sys
for call in sys.argv[1:]:
    exec(call[1:]) if call[0] == '!' else subprocess.run(['bash', '-c', call], start_new_session=True)";

/// A world with no policy whose root is a repository, after `script` has run there.
#[track_caller]
pub fn project(script: &str) -> World {
    let world = World::new();
    world.write(world.home.join(".gitconfig"), "[user]\nname = test\nemail = test\n[maintenance]\nauto = false\n");
    world.write(world.base.join("functions"), FUNCTIONS);
    world.sh(&format!("git init -q -b main --template=\n{script}"));
    world
}

impl World {
    /// Gives a command the system's programs and fsgate, and `$T`, which is a temporary folder.
    pub fn equip(&self, mut command: Command) -> Command {
        let path = format!("{}:/usr/bin:/bin", self.binary.parent().unwrap().display());
        command.env("PATH", path).env("T", &self.base).env("BASH_ENV", self.base.join("functions"));
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// A script that is not guarded, not yet started.
    pub fn bare(&self, script: &str) -> Command {
        self.equip(self.command_under(&["bash", "-c", script], &[]))
    }

    /// Runs a script unguarded. Every command in it must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        run(&mut self.bare(&format!("set -e\n{script}"))).exits(0).stdout
    }

    /// `fsgate run -- WORDS`, not yet started.
    pub fn guard(&self, words: &[&str]) -> Command {
        self.equip(self.command(&[&["run", "--"], words].concat()))
    }

    /// Runs a script as one guarded command.
    #[track_caller]
    pub fn guarded(&self, script: &str) -> Run {
        self.start(script).finish()
    }

    pub fn start(&self, script: &str) -> Running {
        Running::start(&mut self.guard(&["bash", "-c", script]))
    }

    /// Starts a stand-in for Claude Code, which makes these tool calls.
    pub fn start_agent(&self, calls: &[&str]) -> Running {
        let program = self.base.join("claude");
        if !self.exists(&program) {
            self.symlink(&program, "/usr/bin/python3");
        }
        Running::start(&mut self.guard(&[&[program.to_str().unwrap(), "-ISc", AGENT], calls].concat()))
    }

    #[track_caller]
    pub fn agent(&self, calls: &[&str]) -> Run {
        self.start_agent(calls).finish().exits(0)
    }

    /// Sets a shell script as the approver. It runs in `base`, and adds each request to `requests` there.
    pub fn approver(&self, script: &str, more_policy: &str) {
        let script = format!("cd {}; . ./functions; {{ cat; echo; }} >>requests; {script}", self.base.display());
        self.raw_policy(format!("approver = {}\n{more_policy}", json!(["/bin/sh", "-c", script])));
    }

    /// What the approver has been asked.
    pub fn requests(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.base.join("requests")).unwrap_or_default();
        serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
    }

    /// The log's entries for guarded commands, oldest first.
    #[track_caller]
    pub fn entries(&self) -> Vec<Value> {
        self.log().into_iter().filter(|entry| entry["tool"] == "run").collect()
    }

    #[track_caller]
    pub fn last(&self, field: &str) -> String {
        self.entries().last().expect("an entry")[field].as_str().unwrap_or_else(|| panic!("no {field}")).into()
    }

    /// `fsgate ARGS` as the person runs it, who says yes to its question.
    #[track_caller]
    pub fn confirmed(&self, args: &[&str]) -> Run {
        run(self.command(args).env("FSGATE_POLICY", self.persons_policy()))
    }

    pub fn persons_policy(&self) -> std::path::PathBuf {
        let path = self.base.join("yes.toml");
        self.write(&path, "approver = ['/bin/true']");
        self.chmod(&path, 0o644);
        path
    }

    #[track_caller]
    pub fn undo_run(&self) {
        self.confirmed(&["undo", &self.last("run")]).exits(0);
    }

    /// What each kept file holds, in the order of the texts.
    #[track_caller]
    pub fn kept(&self) -> Vec<String> {
        let items = self.run(&["trash", "--all", "--json"]).exits(0).json_lines();
        let files = items.iter().filter(|item| item["kind"] == "file");
        let mut texts: Vec<_> = files.map(|item| self.read(item["data"].as_str().unwrap())).collect();
        texts.sort();
        texts
    }

    /// The project without `.git`, where git changes files as it pleases.
    pub fn work_tree(&self) -> Tree {
        self.snapshot().into_iter().filter(|(path, _)| !path.starts_with(".git")).collect()
    }

    /// Checks that a script goes through, and leaves nothing in the log or the trash.
    #[track_caller]
    pub fn assert_passes(&self, script: &str) {
        let before = (self.entries(), self.kept());
        assert_eq!(self.guarded(&format!("set -e; {script}")).exits(0).stderr, "", "{script}");
        assert_eq!((self.entries(), self.kept()), before, "{script}");
    }

    /// Checks that a script goes through unasked, and that a file with this text is kept from it.
    #[track_caller]
    pub fn assert_keeps(&self, script: &str, text: &str) {
        let count = || self.kept().iter().filter(|kept| *kept == text).count();
        let before = count();
        self.guarded(&format!("set -e; {script}")).exits(0);
        assert!(count() > before, "{script}: no {text:?} in {:?}", self.kept());
        assert_eq!(self.last("decided_by"), "policy", "{script}");
    }

    /// Checks that a script is stopped with this outcome, and changes nothing in the project.
    #[track_caller]
    pub fn assert_stops(&self, script: &str, outcome: &str) -> Run {
        let run = self.unchanged_by(|| self.guarded(script)).says("Operation not permitted");
        assert_eq!(self.last("outcome"), outcome, "{script}: {run:#?}");
        run
    }

    /// Waits for a script to make a file in `$T`, and returns the line in it.
    #[track_caller]
    pub fn await_line(&self, name: &str) -> String {
        let read = || std::fs::read_to_string(self.base.join(name)).ok();
        wait_until(name, || Some(read()?.strip_suffix('\n')?.to_owned()))
    }

    /// Ends a script's `await $T/NAME`.
    pub fn release(&self, name: &str) {
        self.write(self.base.join(name), "");
    }
}

/// A line of shell that runs Python, with `os`, `sys` and the C library as `c`.
pub fn python(code: &str) -> String {
    format!("python3 -ISc 'import ctypes, os, sys; c = ctypes.CDLL(None, use_errno=True)\n{code}'")
}
