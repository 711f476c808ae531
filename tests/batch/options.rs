//! `missing_ok`, `parents`, fields that are sent empty, and many paths on the command line.

use serde_json::{Value, json};

use crate::support::step::{delete, delete_matching, move_matching, rename, with};
use crate::support::{ALLOW_ALL, World, rule};

#[test]
fn a_missing_path_is_passed_over_and_asks_nobody() {
    let world = World::with_policy(&rule("allow", "", &["a", "link"]));
    world.files(&["a", "file"]);
    world.symlink("link", "nowhere");
    let steps = ["absent", "no/folder/x", "file/x", "a", "a", "link"].map(|path| with("missing_ok", delete(path)));
    let result = world.apply(&steps).ok();
    assert_eq!([&result["summary"]["steps"], &result["summary"]["deleted"]], [2, 2]);
    assert_eq!(world.names(), ["file"]);
}

#[test]
fn missing_ok_hides_no_other_fault() {
    let world = World::allowing();
    world.files(&["full/a.log", "file"]);
    for (path, code) in [("../absent", "forbidden"), ("full", "not-empty"), ("file/", "fs-error")] {
        world.unchanged_by(|| world.apply(&[with("missing_ok", delete(path))])).error(code);
    }
    for path in ["full/*.log", "**/a.log"] {
        world.apply(&[with("missing_ok", delete(path))]).error("not-found").hints("`glob`");
    }
    world.raw_policy(format!("roots = {}\n{ALLOW_ALL}", json!([world.abs("unplugged")])));
    for step in [delete("unplugged/a"), delete_matching("unplugged/*")] {
        world.apply(&[with("missing_ok", step)]).error("fs-error").says("root");
    }
}

#[test]
fn parents_makes_only_the_folders_that_are_missing() {
    let world = World::allowing();
    world.files(&["a", "b", "c", "d/e"]);
    let steps = [("a", "d/x/y/a"), ("b", "d/x/y/b"), ("c", "f")].map(|(from, to)| with("parents", rename(from, to)));
    let listed = world.dry_run(&steps).ok()["changes"].take();
    assert_eq!(listed[1], json!({"op": "make_dir", "path": world.abs("d/x/y")}));
    assert_eq!(world.apply(&steps).ok()["summary"]["made_dirs"], 2);
    assert_eq!(world.names(), ["d", "d/e", "d/x", "d/x/y", "d/x/y/a", "d/x/y/b", "f"]);
}

#[test]
fn a_move_that_fails_makes_no_parents() {
    let world = World::with_policy(&(rule("deny", "", &["./secret"]) + ALLOW_ALL));
    world.files(&["a", "d/e"]);
    world.symlink("dangling", "nowhere");
    for (from, to, code) in [
        ("absent", "new/a", "not-found"),
        ("a", "secret/a", "denied"),
        ("a", "../new/a", "forbidden"),
        ("a", "d/e/new/a", "fs-error"),
        ("a", "new/sub/", "fs-error"),
        ("a", "dangling/a", "conflict"),
        ("d", "d/new/d", "fs-error"),
    ] {
        world.unchanged_by(|| world.apply(&[with("parents", rename(from, to))])).error(code);
    }
}

/// The step as a client with strict schemas sends it: with every field.
fn filled_in(mut step: Value) -> Value {
    let fields = step.as_object_mut().unwrap();
    for text in ["path", "from", "to", "glob"] {
        fields.entry(text).or_insert("".into());
    }
    for flag in ["overwrite", "parents", "recursive", "missing_ok"] {
        fields.entry(flag).or_insert(false.into());
    }
    step
}

#[test]
fn an_empty_optional_field_counts_as_absent() {
    let world = World::with_policy("keep = \"1d\"\n");
    world.files(&["a", "b", "c.log", "d.md"]);
    let apply = |params| world.call(&json!({"tool": "apply_changes", "params": params}));
    let make = json!({"op": "make_dir", "path": "new"});
    let steps = [make, rename("a", "new/a"), delete("b"), delete_matching("*.log"), move_matching("*.md", "new")];
    let pending =
        apply(json!({"changes": steps.map(filled_in), "resume": "", "dry_run": false})).error("approval-pending");
    world.policy(&format!("keep = \"1d\"\n{ALLOW_ALL}"));
    for (changes, dry_run) in [(json!(""), true), (json!("[]"), true), (json!([]), false)] {
        apply(json!({"changes": changes, "resume": pending.id(), "dry_run": dry_run})).ok();
    }
    world.call(&json!({"tool": "restore_file", "params": {"path": "b", "to": ""}})).ok();
    assert_eq!(world.names(), ["b", "new", "new/a", "new/d.md"]);

    apply(json!({"changes": [], "resume": ""})).error("invalid-params").says("empty");
    apply(json!({"changes": [filled_in(delete(""))]})).error("invalid-params").says("`path` or `glob`");
}

#[test]
fn a_field_that_does_not_fit_its_step_is_refused() {
    let world = World::allowing();
    world.files(&["a"]);
    for step in [
        json!({"op": "delete", "path": "a", "glob": "a"}),
        json!({"op": "move", "from": "a", "glob": "a", "to": "b"}),
        json!({"op": "move", "glob": "a"}),
        json!({"op": "make_dir", "glob": "a"}),
        with("parents", delete("a")),
        with("missing_ok", rename("a", "b")),
    ] {
        world.unchanged_by(|| world.apply(&[step])).error("invalid-params").says("takes");
    }
}

#[test]
fn the_delete_command_takes_many_paths_and_all_go_or_none() {
    let world = World::keeping("1d");
    world.files(&["a", "b", "d/e", "-f"]);
    let before = world.snapshot();
    world.unchanged_by(|| world.run(&["delete", "a", "absent"])).exits(1).says("absent");
    world.unchanged_by(|| world.run(&["delete", "a", "d"])).exits(1).says("-r");
    world.run(&["delete", "a", "b"]).exits(0).says("delete 2 items");
    let first = world.last_id();
    world.run(&["delete", "-r", "d", "--", "-f"]).exits(0);
    assert!(world.names().is_empty());
    for id in [world.last_id(), first] {
        world.undo(&id).ok();
    }
    assert_eq!(world.snapshot(), before);
    world.run(&["delete"]).exits(2);
}
