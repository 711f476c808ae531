//! Calls to send, and checks on what comes back.

use serde_json::{Value, json};

pub fn move_file(from: &str, to: &str) -> Value {
    json!({"tool": "move_file", "params": {"from": from, "to": to}})
}

pub fn delete_file(path: &str) -> Value {
    json!({"tool": "delete_file", "params": {"path": path}})
}

pub fn batch(changes: &[Value]) -> Value {
    json!({"tool": "apply_changes", "params": {"changes": changes}})
}

/// The steps of a batch.
pub mod step {
    use super::{Value, json};

    pub fn make_dir(path: &str) -> Value {
        json!({"op": "make_dir", "path": path})
    }

    pub fn rename(from: &str, to: &str) -> Value {
        json!({"op": "move", "from": from, "to": to})
    }

    pub fn overwrite(from: &str, to: &str) -> Value {
        json!({"op": "move", "from": from, "to": to, "overwrite": true})
    }

    pub fn delete(path: &str) -> Value {
        json!({"op": "delete", "path": path})
    }

    pub fn delete_tree(path: &str) -> Value {
        json!({"op": "delete", "path": path, "recursive": true})
    }

    pub fn delete_matching(glob: &str) -> Value {
        json!({"op": "delete", "glob": glob})
    }

    pub fn move_matching(glob: &str, to: &str) -> Value {
        json!({"op": "move", "glob": glob, "to": to})
    }

    /// The step with an option such as `parents` set.
    pub fn with(option: &str, mut step: Value) -> Value {
        step[option] = true.into();
        step
    }
}

/// A tool's result, or `{"error": ...}`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply(pub Value);

impl Reply {
    /// `"ok"`, or the error code.
    pub fn outcome(&self) -> &str {
        match self.0.get("error") {
            Some(error) => error["code"].as_str().expect("an error has a code"),
            None => "ok",
        }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.outcome(), "ok", "{:#}", self.0);
        self.0
    }

    #[track_caller]
    pub fn error(mut self, code: &str) -> Failure {
        assert_eq!(self.outcome(), code, "{:#}", self.0);
        Failure(self.0["error"].take())
    }
}

/// The object under `"error"`.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure(pub Value);

impl Failure {
    pub fn message(&self) -> &str {
        self.0["message"].as_str().expect("an error has a message")
    }

    pub fn hint(&self) -> &str {
        self.0["hint"].as_str().unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.0["id"].as_str().expect("a pending call has an id")
    }

    /// Checks that the message or the hint holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.message().contains(text) || self.hint().contains(text);
        assert!(found, "no {text:?} in {:#}", self.0);
        self
    }

    #[track_caller]
    pub fn hints(self, text: &str) -> Self {
        assert!(self.hint().contains(text), "no hint of {text:?} in {:#}", self.0);
        self
    }

    #[track_caller]
    pub fn at_step(self, step: usize) -> Self {
        assert_eq!(self.0["step"], step, "{:#}", self.0);
        self
    }
}
