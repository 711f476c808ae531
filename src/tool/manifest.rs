//! One manifest a tool. MCP's tool list, `fsgate tools` and the skills are all derived from it.

use std::{path::PathBuf, time::Duration};

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    ActionClass, Applied, Risk, Tool,
    parse::{ApplyParams, DeleteParams, MoveParams, RestoreParams},
};
use crate::{error::Code, time::roughly};

/// How a policy keeps deleted data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Retention {
    pub(crate) duration: Duration,
    /// Whether a rule says `keep = false`.
    pub(crate) has_exceptions: bool,
}

#[derive(Serialize)]
pub(crate) struct Manifest {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    pub(crate) version: &'static str,
    pub(crate) description: String,
    pub(crate) read_when: &'static [&'static str],
    /// For `apply_changes`, the highest that a step can have; likewise the risk.
    pub(crate) action_class: ActionClass,
    pub(crate) risk_tier: Risk,
    pub(crate) default_hitl_mode: &'static str,
    pub(crate) params: Map<String, Value>,
    pub(crate) result: Map<String, Value>,
    pub(crate) errors: Vec<Failure>,
    pub(crate) out_of_scope: &'static [&'static str],
}

#[derive(Serialize)]
pub(crate) struct Failure {
    pub(crate) code: Code,
    pub(crate) when: &'static str,
}

const VERSION: &str = "1.0.0";
const HITL_MODE: &str = "per_request";

impl Tool {
    /// Params that show how the tool is called.
    pub(crate) fn example(self) -> &'static str {
        match self {
            Self::MoveFile => r#"{"from": "src/old.ts", "to": "src/new.ts"}"#,
            Self::DeleteFile => r#"{"path": "tmp/run.log"}"#,
            Self::RestoreFile => r#"{"path": "src/config.ts"}"#,
            Self::ApplyChanges => concat!(
                r#"{"dry_run": false, "changes": [{"op": "make_dir", "path": "src/net"}, "#,
                r#"{"op": "move", "from": "src/http.rs", "to": "src/net/http.rs"}, "#,
                r#"{"op": "delete", "glob": "**/*.pyc", "missing_ok": true}, "#,
                r#"{"op": "delete", "path": "old", "recursive": true}]}"#
            ),
        }
    }

    /// The description is true under a policy with this `retention`.
    pub(crate) fn manifest(self, retention: Option<Retention>) -> Manifest {
        let deleting = retention.map_or("Deleting is permanent: there is no trash.".into(), |retention| {
            let unless = if retention.has_exceptions { ", unless the policy exempts it" } else { "" };
            format!("Deleted data stays in a trash for {}{unless}, and frees no space.", roughly(retention.duration))
        });
        match self {
            Self::MoveFile => move_file(),
            Self::DeleteFile => delete_file(&deleting),
            Self::ApplyChanges => apply_changes(&deleting),
            Self::RestoreFile => restore_file(),
        }
    }
}

fn move_file() -> Manifest {
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "describes `Output::Moved`")]
    struct Moved {
        /// Absolute path the file had.
        from: PathBuf,
        /// Absolute path it has now.
        to: PathBuf,
    }
    Manifest {
        name: Tool::MoveFile.name(),
        title: "Move a file",
        version: VERSION,
        description: "Move or rename one regular file. Use this in place of `mv`. It overwrites a file at the \
            destination, and the destination's folder must exist. For folders, links or many files, use \
            apply_changes. The user's policy may ask them first."
            .into(),
        read_when: &["move a file", "rename a file", "relocate a file", "mv"],
        action_class: ActionClass::Write,
        risk_tier: Risk::Medium,
        default_hitl_mode: HITL_MODE,
        params: schema::<MoveParams>(),
        result: schema::<Moved>(),
        errors: failures(&[
            (Code::NotFound, "the source is missing"),
            (Code::NotAFile, "the source is a directory, symlink, FIFO, socket or device"),
            (Code::FsError, "the destination is a directory, its folder is missing, or the file system refuses"),
            (Code::Conflict, "the files changed after the call was judged"),
        ]),
        out_of_scope: &["folders and links", "making the destination's folder", "copying", "wildcards"],
    }
}

fn delete_file(deleting: &str) -> Manifest {
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "describes `Output::Deleted`")]
    struct Deleted {
        /// Absolute path of what was deleted.
        path: PathBuf,
    }
    Manifest {
        name: Tool::DeleteFile.name(),
        title: "Delete a file",
        version: VERSION,
        description: format!(
            "Delete one file, link or empty directory. Use this in place of `rm` and `rmdir`. {deleting} A link is \
             removed, never its target. For many files, or a folder with contents, use apply_changes. The user's \
             policy may ask them first."
        ),
        read_when: &["delete a file", "remove a file", "unlink a file", "rm", "remove an empty directory", "rmdir"],
        action_class: ActionClass::Delete,
        risk_tier: Risk::High,
        default_hitl_mode: HITL_MODE,
        params: schema::<DeleteParams>(),
        result: schema::<Deleted>(),
        errors: failures(&[
            (Code::NotFound, "the path names nothing"),
            (Code::NotEmpty, "the directory has entries, hidden ones included"),
            (Code::FsError, "the path ends in / but is no directory, or the file system refuses"),
            (Code::Conflict, "the file changed after the call was judged"),
        ]),
        out_of_scope: &["recursive deletion", "changing permissions", "wildcards"],
    }
}

fn apply_changes(deleting: &str) -> Manifest {
    Manifest {
        name: Tool::ApplyChanges.name(),
        title: "Move and delete many files",
        version: VERSION,
        description: format!(
            "Move, rename and delete many files or whole folders, and make folders, under one approval. Use this in \
             place of `mv`, `rm -r`, `find -delete` and `mkdir -p`. Steps run in order, and either all happen or \
             none. {deleting}"
        ),
        read_when: &[
            "move or rename a folder",
            "move, rename or delete many files",
            "delete a folder with its contents",
            "rm -r",
            "delete or move the files that match a pattern",
            "reorganise a project",
        ],
        action_class: ActionClass::Delete,
        risk_tier: Risk::High,
        default_hitl_mode: HITL_MODE,
        params: schema::<ApplyParams<'_>>(),
        result: schema::<Applied>(),
        errors: failures(&[
            (Code::NotFound, "a step's source is missing, a glob matches nothing, or `resume` names no waiting batch"),
            (Code::NotEmpty, "a delete without `recursive` names a full folder"),
            (Code::FsError, "a destination's folder is missing, a tree holds a mount, or the file system refuses"),
            (
                Code::Conflict,
                "a step would overwrite something, two matches of a move have one name, or the files changed after the call was judged",
            ),
        ]),
        out_of_scope: &["copying", "writing file contents", "merging folders", "renaming by pattern"],
    }
}

fn restore_file() -> Manifest {
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "describes `Output::Restored`")]
    struct Restored {
        /// Absolute path it has now.
        path: PathBuf,
    }
    Manifest {
        name: Tool::RestoreFile.name(),
        title: "Restore a file",
        version: VERSION,
        description: "Bring back the newest version of a deleted or overwritten file or folder from the trash, also \
            from inside a deleted folder. It never overwrites: if the path is taken, give `to`."
            .into(),
        read_when: &["restore a deleted file", "undelete", "get back an overwritten file", "recover from the trash"],
        action_class: ActionClass::Write,
        risk_tier: Risk::Medium,
        default_hitl_mode: HITL_MODE,
        params: schema::<RestoreParams>(),
        result: schema::<Restored>(),
        errors: failures(&[
            (Code::NotFound, "the trash has no version of the path"),
            (Code::Conflict, "something has the name now"),
            (Code::FsError, "the file system refuses"),
        ]),
        out_of_scope: &["overwriting", "older versions", "what was deleted without fsgate", "wildcards"],
    }
}

fn failures(own: &[(Code, &'static str)]) -> Vec<Failure> {
    let shared = [
        (Code::Forbidden, "a path is protected, or outside the roots"),
        (Code::Denied, "a rule or a person said no"),
        (Code::ApprovalPending, "nobody has answered yet"),
        (Code::InvalidParams, "the call is malformed, or past a limit"),
        (Code::ConfigError, "the user's policy cannot be used"),
    ];
    own.iter().chain(&shared).map(|&(code, when)| Failure { code, when }).collect()
}

fn schema<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
        settings.transforms = vec![Box::new(RecursiveTransform(flatten))];
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    std::mem::take(schema.ensure_object())
}

/// Hosts and model APIs variously reject unions, nullable types and unknown formats.
fn flatten(schema: &mut Schema) {
    let Some(keys) = schema.as_object_mut() else { return };
    for key in ["title", "format", "default"] {
        keys.remove(key);
    }
    if let Some(Value::Array(types)) = keys.get("type") {
        keys.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(mut nullable)) = keys.remove("anyOf")
        && let Value::Object(present) = nullable.swap_remove(0)
    {
        for (key, value) in present {
            keys.entry(key).or_insert(value);
        }
    }
    if let Some(Value::Array(variants)) = keys.remove("oneOf") {
        keys.insert("enum".into(), variants.iter().map(|variant| variant["const"].clone()).collect());
    }
}
