//! What the trash promises to people and to agents, checked from outside.

#[path = "../support/mod.rs"]
mod support;

mod consent;
mod limits;
mod listing;
mod purge;
mod restore;
mod storage;

use std::path::PathBuf;

use serde_json::{Value, json};
use support::{ALLOW_ALL, Reply, World};

impl World {
    /// Everything is allowed and kept.
    fn keeping() -> Self {
        Self::keeping_with("")
    }

    fn keeping_with(more_policy: &str) -> Self {
        let world = Self::new();
        world.keep_with(more_policy);
        world
    }

    fn keep_with(&self, more_policy: &str) {
        self.policy(&format!("keep = \"7d\"\n{more_policy}\n{ALLOW_ALL}"));
    }

    #[track_caller]
    fn trash(&self, args: &[&str]) -> Vec<Value> {
        self.run(&[&["trash", "--json"], args].concat()).exits(0).json_lines()
    }

    /// The old paths of what `trash ARGS` lists, relative to the root where they are in it.
    #[track_caller]
    fn kept(&self, args: &[&str]) -> Vec<String> {
        let root = self.abs("") + "/";
        self.trash(args).iter().map(|item| item["path"].as_str().unwrap().replace(&root, "")).collect()
    }

    /// The folder that holds the newest item.
    fn bucket(&self) -> PathBuf {
        PathBuf::from(self.trash(&[])[0]["data"].as_str().unwrap()).parent().unwrap().into()
    }

    #[track_caller]
    fn restore(&self, args: &[&str]) -> Reply {
        self.run(&[&["restore", "--json"], args].concat()).reply()
    }

    #[track_caller]
    fn restore_file(&self, path: &str, to: Option<&str>) -> Reply {
        self.call(&json!({"tool": "restore_file", "params": {"path": path, "to": to}}))
    }

    /// Overwrites `path` through the gate, and returns the call's id.
    #[track_caller]
    fn replace(&self, path: &str, contents: impl AsRef<[u8]>) -> String {
        self.write("incoming", contents);
        self.apply(&[support::step::overwrite("incoming", path)]).ok()["id"].as_str().unwrap().into()
    }

    /// Runs a command at a terminal, answers its question, and returns all that was shown.
    #[track_caller]
    fn answering(&self, args: &[&str], is_yes: bool) -> String {
        let mut terminal = self.terminal(args);
        let question = terminal.expect("[y");
        terminal.send(if is_yes { "y\n" } else { "n\n" });
        question + &terminal.exits(i32::from(!is_yes))
    }
}
