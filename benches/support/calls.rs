//! Tool calls, as data.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

/// Serializes as the input of `fsgate call`.
#[derive(Serialize)]
pub struct Call {
    pub tool: &'static str,
    pub params: Value,
}

impl Call {
    pub fn move_file(from: &Path, to: &Path) -> Self {
        Self { tool: "move_file", params: json!({"from": from, "to": to}) }
    }

    pub fn delete_file(path: &Path) -> Self {
        Self { tool: "delete_file", params: json!({"path": path}) }
    }

    pub fn restore_file(path: &Path) -> Self {
        Self { tool: "restore_file", params: json!({"path": path}) }
    }

    pub fn move_all(moves: &[(PathBuf, PathBuf)]) -> Self {
        let step = |(from, to): &(PathBuf, PathBuf)| json!({"op": "move", "from": from, "to": to});
        Self::apply_changes(moves.iter().map(step).collect())
    }

    pub fn delete_all(paths: &[PathBuf]) -> Self {
        Self::apply_changes(paths.iter().map(|path| json!({"op": "delete", "path": path})).collect())
    }

    pub fn delete_tree(path: &Path) -> Self {
        Self::apply_changes(vec![json!({"op": "delete", "path": path, "recursive": true})])
    }

    pub fn delete_matching(glob: &str) -> Self {
        Self::apply_changes(vec![json!({"op": "delete", "glob": glob})])
    }

    fn apply_changes(changes: Vec<Value>) -> Self {
        Self { tool: "apply_changes", params: json!({"changes": changes}) }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap()
    }
}
