//! `fsgate apply`, `delete -r` and `recover`.

use serde_json::json;

use crate::support::World;
use crate::support::step::{delete, make_dir, rename};

#[test]
fn apply_reads_a_file_as_an_editor_saves_it() {
    let world = World::allowing();
    world.files(&["a"]);
    let params = json!({"changes": [make_dir("d"), rename("a", "d/a")]});
    world.write("../plan.json", format!("\u{feff}{params:#}\n\n").replace('\n', "\r\n"));
    let dry = world.unchanged_by(|| world.run(&["apply", "../plan.json", "--dry-run"]));
    dry.exits(0).says("allow").says("d/a");
    world.run(&["apply", "../plan.json"]).exits(0).says(&world.last_id());
    assert_eq!(world.names(), ["d", "d/a"]);
}

#[test]
fn apply_reads_standard_input_and_either_dry_run_switch_holds() {
    let world = World::allowing();
    world.files(&["a"]);
    for (option, in_file, applied) in [(&["--dry-run"][..], false, false), (&[], true, false), (&[], false, true)] {
        let params = json!({"changes": [delete("a")], "dry_run": in_file});
        let run = world.run_with_input(&[&["apply", "--json", "-"], option].concat(), params.to_string());
        assert_eq!(run.reply().ok()["applied"], applied);
        assert_eq!(world.exists("a"), !applied);
    }
}

#[test]
fn apply_names_a_missing_file_and_a_failing_step() {
    let world = World::allowing();
    assert!(!world.run(&["apply", "absent.json"]).says("absent.json").status.success());
    let params = json!({"changes": [make_dir("d"), delete("missing")]});
    world.run_with_input(&["apply", "-"], params.to_string()).exits(1).says("step 1");
}

#[test]
fn delete_takes_a_full_folder_only_with_r() {
    let world = World::allowing();
    world.plant_tree("tree");
    world.unchanged_by(|| world.run(&["delete", "tree"])).exits(1);
    world.run(&["delete", "-r", "tree"]).exits(0);
    assert!(world.names().is_empty());
}

#[test]
fn delete_takes_paths_that_repeat_or_overlap_as_find_prints_them() {
    for paths in [&["d", "d/e", "d/e/a", "./d/e/a"][..], &["-r", "d/e", "d", "d/", "d/e/a"]] {
        let world = World::allowing();
        world.files(&["d/e/a", "other"]);
        world.unchanged_by(|| world.run(&[&["delete"], paths, &["d/absent"]].concat())).exits(1).says("absent");
        world.run(&[&["delete"], paths].concat()).exits(0);
        assert_eq!(world.names(), ["other"]);
    }
}

#[test]
fn recover_with_nothing_to_do_changes_nothing() {
    let world = World::allowing();
    world.files(&["a", ".fsgate-unknown"]);
    world.unchanged_by(|| world.run(&["recover"])).exits(0);
}
