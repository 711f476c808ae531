//! Files that are written to, and folders that fill up, while a change is under way.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::file_systems::keeping;
use crate::recovery::holder_of;
use crate::strace::{Call, Strace};
use crate::support::step::{delete, delete_tree, overwrite, rename};
use crate::support::{Reply, World, batch};

/// Runs `meanwhile` between the judging of the batch and its first step.
fn apply_during(world: &World, steps: &[Value], meanwhile: impl FnOnce()) -> Reply {
    let process = Strace::new(world).pause_after(&Call::nth("fdatasync", 1), &["call", &batch(steps).to_string()]);
    meanwhile();
    process.resume().reply()
}

/// A file that was written to again after it was made, and just now.
fn live_log(world: &World, path: &str) -> File {
    world.write(path, "first");
    let log = File::options().append(true).open(world.path(path)).unwrap();
    log.set_modified(SystemTime::now() + Duration::from_secs(5)).unwrap();
    log
}

#[test]
fn a_log_that_is_being_written_can_be_deleted_replaced_and_moved() {
    for world in [keeping(), World::allowing()] {
        let logs = ["deleted", "logs/inside", "replaced", "moved", "folder/moved"].map(|path| live_log(&world, path));
        world.files(&["fresh"]);
        let steps = [
            delete("deleted"),
            delete_tree("logs"),
            overwrite("fresh", "replaced"),
            rename("moved", "moved.1"),
            rename("folder", "folder.1"),
        ];
        let append = || logs.iter().for_each(|mut log| log.write_all(b" second").unwrap());
        apply_during(&world, &steps, append).ok();
        assert_eq!(world.names(), ["folder.1", "folder.1/moved", "moved.1", "replaced"]);
        assert_eq!([world.read("moved.1"), world.read("replaced")], ["first second", "fresh"]);
        world.assert_no_strays();
    }
}

#[test]
fn a_file_that_takes_the_name_of_a_live_log_is_not_deleted() {
    let world = World::allowing();
    let _log = live_log(&world, "logs/run");
    apply_during(&world, &[delete_tree("logs")], || crate::replacing::save(&world, "logs/run", "saved")).ok();
    holder_of(&world, "saved");
}

#[test]
fn what_is_kept_by_a_rename_may_change_meanwhile_and_comes_back_whole() {
    let world = keeping();
    world.files(&["target/old", "notes", "draft"]);
    let applied = apply_during(&world, &[delete_tree("target"), overwrite("draft", "notes")], || {
        world.files(&["target/sub/new"]);
        world.write("notes", "edited since");
    });
    let applied = applied.ok();
    assert_eq!(world.names(), ["notes"]);
    world.run(&["undo", applied["id"].as_str().unwrap()]).exits(0);
    assert_eq!([world.read("target/sub/new"), world.read("notes")], ["target/sub/new", "edited since"]);
}

#[test]
fn a_folder_that_a_watcher_makes_again_goes_and_the_new_one_stays() {
    for (world, early) in [(keeping(), None), (World::allowing(), Some("target/sub/early"))] {
        world.files(&["target/old", "target/sub/old"]);
        let strace = Strace::new(&world).inject("renameat2:signal=STOP:when=1");
        let call = batch(&[delete_tree("target")]).to_string();
        let process = strace.pause_after(&Call::nth("fdatasync", 1), &["call", &call]);
        world.files(&["target/sub/early"]);
        let process = process.until_next_pause(&world);
        world.files(&["target/sub/late"]);
        let applied = process.resume().reply().ok();
        assert!(applied["summary"]["leftovers"].as_array().is_none_or(Vec::is_empty), "{applied}");
        let expected = [Some("target"), Some("target/sub"), early, Some("target/sub/late")];
        assert_eq!(world.names(), expected.into_iter().flatten().collect::<Vec<_>>());
        world.assert_no_strays();
    }
}
