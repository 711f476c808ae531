//! What `fsgate undo` does about files that are no longer as the call left them.

use std::fs;

use serde_json::Value;

use crate::support::step::{delete, make_dir, overwrite, rename};
use crate::support::{Reply, World};

impl World {
    fn applied(&self, changes: &[Value]) -> String {
        self.apply(changes).ok()["id"].as_str().unwrap().to_owned()
    }

    fn undo_skipping(&self, id: &str) -> Reply {
        self.run(&["undo", "--json", "--skip-conflicts", id]).reply()
    }

    fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }
}

fn kinds(obstacles: &Value) -> Vec<&str> {
    obstacles.as_array().unwrap().iter().map(|obstacle| obstacle["kind"].as_str().unwrap()).collect()
}

#[test]
fn a_dry_run_shows_the_steps_and_the_verdict_and_undoes_nothing() {
    let world = World::keeping("1h");
    world.files(&["a", "c"]);
    let id = world.applied(&[rename("a", "b"), delete("c")]);
    let shown = world.unchanged_by(|| world.run(&["undo", "--dry-run"])).exits(0);
    shown.says(&format!("restore {}", world.abs("c"))).says("verdict is ask");
    let result = world.unchanged_by(|| world.run(&["undo", "--dry-run", "--json", &id])).reply().ok();
    assert_eq!([&result["verdict"], &result["actions"][1]["op"]], ["allow", "move"]);
    assert_eq!(result["applied"], false);
    world.undo(&id).ok();
    assert_eq!(world.names(), ["a", "c"]);
}

#[test]
fn every_obstacle_is_named_and_the_message_stays_short() {
    let world = World::allowing();
    let names: Vec<String> = (0..8).map(|number| format!("file{number}")).collect();
    names.iter().for_each(|name| world.write(name, "old"));
    world.files(&["a", "c", "e"]);
    let mut changes: Vec<_> = names.iter().map(|name| rename(name, &format!("{name}.moved"))).collect();
    changes.extend([rename("a", "b"), delete("c"), rename("e", "f")]);
    let id = world.applied(&changes);
    names.iter().for_each(|name| world.write(name, "new"));
    world.remove("b");

    let error = world.unchanged_by(|| world.undo(&id)).error("conflict");
    assert!(!error.says("10 obstacles").says("and 5 more").hints("--skip-conflicts").message().contains("file0"));
    let error = world.run(&["undo", "--json", &id]).json_lines().remove(0);
    assert_eq!(kinds(&error["error"]["obstacles"]), [&["lost", "missing"][..], &["taken"; 8]].concat());
    world.run(&["undo", "--dry-run", &id]).exits(1).says("file0");
}

#[test]
fn a_purged_loss_is_an_obstacle_with_a_hint_of_its_own() {
    let world = World::keeping("1h");
    world.files(&["a", "b", "c"]);
    let id = world.applied(&[delete("a"), delete("b"), rename("c", "d")]);
    let mut terminal = world.terminal(&["purge"]);
    terminal.expect("[y");
    terminal.send("y\n");
    terminal.exits(0);
    world.run(&["log", "-n", "1"]).says("and 1 more");
    assert!(!world.undo(&id).error("conflict").hints("purge").hint().contains("old name"));
    assert_eq!(kinds(&world.undo_skipping(&id).ok()["skipped"]), ["lost", "lost"]);
    assert_eq!(world.names(), ["c"]);
    world.unchanged_by(|| world.undo_skipping(&id)).error("conflict");
}

#[test]
fn the_remainder_can_be_undone_once_the_obstacle_is_cleared() {
    let world = World::keeping("1h");
    world.files(&["a", "b", "c", "d"]);
    world.unchanged_by(|| {
        let swap = [make_dir("new"), rename("a", "t"), rename("b", "a"), rename("t", "new/b")];
        let id = world.applied(&[&swap[..], &[overwrite("c", "d")]].concat());
        world.write("t", "other work");
        let result = world.undo_skipping(&id).ok();
        assert_eq!(kinds(&result["skipped"]), ["taken", "dependent", "dependent"]);
        assert_eq!(world.names(), ["b", "c", "d", "new", "new/b", "t"]);
        assert_eq!(world.read("t"), "other work");
        assert_eq!(world.log().pop().unwrap()["undoes"], Value::Null);
        world.run(&["log", &id]).says("undone in part");

        world.remove("t");
        world.undo(&id).ok();
        world.undo(&id).error("conflict").says("undone already");
    });
}

#[test]
fn undoing_a_partial_undo_gives_its_steps_back_to_the_call() {
    let world = World::keeping("1h");
    world.files(&["a", "c"]);
    world.unchanged_by(|| {
        let id = world.applied(&[rename("a", "b"), delete("c")]);
        world.files(&["a"]);
        world.run(&["undo", "--skip-conflicts", &id]).exits(0).says("Skipped 1 step");
        let partial = world.last_id();
        world.remove("a");
        world.undo(&id).ok();
        world.undo(&partial).ok();
        assert_eq!(world.names(), ["a"]);
        world.undo(&id).ok();
    });
}

#[test]
fn a_newcomer_never_takes_the_old_name_of_what_was_lost() {
    let world = World::allowing();
    world.files(&["a", "c"]);
    let id = world.applied(&[rename("a", "b"), delete("b"), rename("c", "d")]);
    world.files(&["b"]);
    assert_eq!(kinds(&world.undo_skipping(&id).ok()["skipped"]), ["lost", "dependent"]);
    assert_eq!(world.names(), ["b", "c"]);
}

#[test]
fn a_folder_waits_for_a_skipped_step_inside_it_but_not_for_a_loss() {
    let world = World::allowing();
    world.files(&["one/a", "two/a"]);
    let id = world.applied(&[rename("one", "1"), rename("1/a", "1/b"), rename("two", "2"), delete("2/a")]);
    world.files(&["1/a"]);
    assert_eq!(kinds(&world.undo_skipping(&id).ok()["skipped"]), ["lost", "taken", "dependent"]);
    assert_eq!(world.names(), ["1", "1/a", "1/b", "two"]);
}

#[test]
fn missing_parents_are_made() {
    let world = World::keeping("1h");
    for change in [rename("x/y/a", "a"), rename("x/y/a", &world.disk("a")), delete("x/y/a")] {
        world.files(&["x/y/a"]);
        let id = world.applied(&[change]);
        fs::remove_dir_all(world.path("x")).unwrap();
        world.undo(&id).ok();
        assert_eq!(world.names(), ["x", "x/y", "x/y/a"]);
    }
}

#[test]
fn a_missing_root_is_not_made() {
    let world = World::allowing();
    world.files(&["one/x/a", "two/other"]);
    let id = world.applied(&[rename("one/x/a", "two/a")]);
    world.raw_policy(format!("roots = [{:?}, {:?}]", world.abs("one"), world.abs("two")));
    fs::remove_dir_all(world.path("one")).unwrap();
    world.unchanged_by(|| world.undo(&id)).error("fs-error").says("is missing");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a second file system")]
fn a_copied_folder_that_was_edited_goes_back_once_the_person_has_seen_that() {
    let world = World::two_disks();
    world.files(&["old/a"]);
    let id = world.applied(&[rename("old", &world.disk("new"))]);
    world.files(&[&world.disk("new/b")]);
    world.unchanged_by(|| world.undo(&id)).error("approval-pending").says(&world.disk("new"));
    let mut terminal = world.terminal(&["undo", &id]);
    terminal.expect("changed or replaced since it was moved");
    terminal.expect("[y");
    terminal.send("y\n");
    terminal.exits(0);
    assert_eq!(world.names(), ["old", "old/a", "old/b"]);
}
