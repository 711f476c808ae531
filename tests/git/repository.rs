//! Real repositories in a world, and a way to see a file's state through the binary.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{World, batch, run, step};

/// Allows moves, and deleting what can be brought back.
pub const RELAXED: &str = r#"
[[rule]]
effect = "allow"
actions = "write"
paths = "**"
[[rule]]
effect = "allow"
actions = "delete"
paths = "**"
git = ["committed"]
[[rule]]
effect = "allow"
actions = "delete"
paths = "**"
build_output = true
"#;

pub const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55";

/// A world with this policy whose root is a repository, after `script` has run there.
#[track_caller]
pub fn repository(policy: &str, script: &str) -> World {
    let world = World::with_policy(policy);
    world.sh("git init -q -b main");
    world.sh(script);
    world
}

/// The same, with a rule for each state that denies and gives the state as its reason.
#[track_caller]
pub fn telling(script: &str) -> World {
    let rule = |state| format!("[[rule]]\neffect = 'deny'\npaths = '**'\ngit = '{state}'\nreason = '{state}'\n");
    repository(&["committed", "modified", "untracked", "ignored", "none"].map(rule).concat(), script)
}

impl World {
    /// Runs a script in the root. In it, `put PATH...` writes files, and `commit` commits everything.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let functions = r#"put() { for path; do mkdir -p "$(dirname "$path")"; echo "$path" >"$path"; done; }
            commit() { git add -A; git commit -q --allow-empty -m change; }"#;
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("{functions}\n{script}")]).current_dir(&self.root);
        shell.env_clear().env("HOME", &self.home).env("PATH", std::env::var_os("PATH").unwrap());
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        run(shell.env("GIT_CONFIG_NOSYSTEM", "1").envs(names.map(|name| (name, "test")))).exits(0).stdout
    }

    /// In a world from `telling`.
    #[track_caller]
    pub fn state_of(&self, path: &str) -> String {
        self.delete_file(path).error("denied").message().rsplit(": ").next().unwrap().into()
    }

    #[track_caller]
    pub fn assert_states(&self, expected: &[(&str, &str)]) {
        for (path, state) in expected {
            assert_eq!(self.state_of(path), *state, "{path}");
        }
    }

    /// Lets the clock tick and has git look at every file, so that its index vouches for those that it finds unchanged.
    pub fn settle(&self) {
        self.sh("sleep 0.03; git status >/dev/null; touch .git/index");
    }

    /// The policy's verdict on a batch.
    #[track_caller]
    pub fn verdict(&self, changes: &[Value]) -> String {
        self.dry_run(changes)["verdict"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn verdict_on_deleting(&self, path: &str) -> String {
        self.verdict(&[step::delete_tree(path)])
    }

    #[track_caller]
    pub fn dry_run(&self, changes: &[Value]) -> Value {
        let mut call = batch(changes);
        call["params"]["dry_run"] = json!(true);
        self.call(&call).ok()
    }

    /// The request that an approver program gets for a batch, which it denies. It replaces the policy.
    #[track_caller]
    pub fn request_for(&self, changes: &[Value]) -> Value {
        let output = self.base.join("request.json");
        self.policy(&format!("approver = {}", json!(["/bin/sh", "-c", format!("cat >{}; exit 1", output.display())])));
        self.apply(changes).error("denied");
        serde_json::from_str(&self.read(output)).unwrap()
    }
}
