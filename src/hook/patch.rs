//! The patches of Codex and VS Code, which can delete and move files as well as edit them.

use super::{
    findings::{Findings, MoveOptions},
    word::Word,
};

const PROGRAM: &str = "a patch";

pub(super) fn examine(patch: &str, folder: &Word, findings: &mut Findings) {
    let mut updated = None;
    for line in patch.lines() {
        // Within an update, an indented line is the file's own text.
        let line = if updated.is_some() { line } else { line.trim_start() };
        let Some((header, path)) = line.strip_prefix("*** ").and_then(|line| line.split_once(':')) else { continue };
        let path = Word::new(path.trim()).within(folder);
        match (header, updated.take()) {
            ("Update File", _) => updated = Some(path),
            ("Delete File", _) => findings.delete(PROGRAM, &[path], false, false),
            ("Move to", Some(source)) => {
                let options = MoveOptions { is_into_folder: Some(false), keeps_existing: false, makes_parents: true };
                findings.move_to(PROGRAM, std::slice::from_ref(&source), &path, options);
                updated = Some(source);
            }
            _ => {}
        }
    }
}
