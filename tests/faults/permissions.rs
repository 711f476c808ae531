//! An ordinary user among files that are not theirs to change.

use std::os::unix::fs::{MetadataExt, chown};

use crate::file_systems::keeping;
use crate::mount::Mount;
use crate::scenario::kill_before;
use crate::strace::Strace;
use crate::support::step::{delete, delete_tree, rename};
use crate::support::{World, batch};

/// Checks that the batch is refused at its second step, and that the first never ran.
#[track_caller]
fn assert_refused_up_front(world: &World, step: serde_json::Value, culprit: &str) {
    let call = batch(&[rename("a", "b"), step]).to_string();
    world.chmod(&world.base, 0o777);
    let strace = Strace::new(world);
    let run = world.unchanged_by(|| strace.run(&["call", &call]));
    run.reply().error("fs-error").at_step(1).says(culprit);
    let mut writes = strace.writes();
    writes.retain(|call| call.mentions_any(&[&world.abs("")]));
    writes.retain(|call| call.name.starts_with("rename"));
    assert!(writes.is_empty(), "{writes:#?}");
}

#[test]
fn a_tree_with_a_full_read_only_folder_is_refused_before_any_change() {
    let mut world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["a", "tree/locked/x", "tree/y"]);
    world.chmod("tree/locked", 0o555);
    world.drop_privileges();
    assert_refused_up_front(&world, delete_tree("tree"), "locked");
    assert_refused_up_front(&world, rename("tree", "disk/tree"), "locked");
}

#[test]
fn another_users_file_in_a_sticky_folder_is_refused_before_any_change() {
    let mut world = World::allowing();
    world.files(&["a", "tree/shared/theirs"]);
    world.drop_privileges();
    for path in ["tree/shared", "tree/shared/theirs"] {
        chown(world.path(path), Some(1234), None).unwrap();
    }
    world.chmod("tree/shared", 0o1777);
    assert_refused_up_front(&world, delete_tree("tree"), "shared");
    assert_refused_up_front(&world, rename("tree/shared/theirs", "mine"), "shared");
}

#[test]
fn a_source_that_cannot_be_removed_stays_with_the_old_destination() {
    let mut world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["locked/a", "disk/b"]);
    world.chmod("locked", 0o555);
    world.drop_privileges();
    let reply = world.unchanged_by(|| world.move_file("locked/a", "disk/b"));
    reply.error("fs-error").says("Permission denied");
    world.assert_no_strays();
}

#[test]
fn another_users_read_only_file_crosses_devices_under_its_new_owner() {
    let mut world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.drop_privileges();
    world.files(&["theirs"]);
    world.chmod("theirs", 0o4555);
    world.move_file("theirs", "disk/mine").ok();
    let moved = world.metadata("disk/mine");
    assert_eq!(moved.mode() & 0o7777, 0o555);
    assert_eq!(moved.uid(), world.metadata("disk").uid());
}

/// `rmdir` needs no write access to the folder, but a rename to another parent does.
fn with_unwritable_folders(mut world: World) -> World {
    world.mkdir("outer/read-only");
    world.chmod("outer/read-only", 0o555);
    world.drop_privileges();
    world.mkdir("outer/theirs");
    world.chmod(&world.base, 0o777);
    world
}

#[test]
fn an_empty_folder_that_cannot_be_written_is_deleted() {
    for start in [keeping, World::allowing] {
        let world = with_unwritable_folders(start());
        world.delete_file("outer/read-only").ok();
        world.apply(&[delete_tree("outer/theirs")]).ok();
        assert_eq!(world.names(), ["outer"]);

        let world = with_unwritable_folders(start());
        world.apply(&[delete("outer/read-only"), delete("outer/theirs"), rename("outer", "moved")]).ok();
        assert_eq!(world.names(), ["moved"]);
        world.assert_no_strays();
    }
}

#[test]
fn a_killed_delete_of_an_unwritable_folder_ends_as_before_or_as_after() {
    let call = batch(&[delete("outer/read-only"), rename("outer", "moved")]).to_string();
    for start in [keeping, World::allowing] {
        let world = with_unwritable_folders(start());
        let (before, strace) = (world.snapshot(), Strace::new(&world));
        strace.run(&["call", &call]).exits(0);
        let after = world.snapshot();
        for point in strace.writes().iter().filter(|call| call.mentions_any(&["/root", "committed"])) {
            let world = with_unwritable_folders(start());
            kill_before(&world, point, &["call", &call]);
            let recovery = world.run(&["recover"]).exits(0);
            let tree = world.snapshot();
            assert!(tree == before || tree == after, "killed before {point:?}: {tree:#?} {recovery:?}");
            world.assert_no_strays();
        }
    }
}

#[test]
fn a_kept_folder_that_cannot_be_written_comes_back() {
    let world = with_unwritable_folders(keeping());
    world.unchanged_by(|| {
        world.delete_file("outer/read-only").ok();
        let id = world.log()[0]["id"].as_str().unwrap().to_owned();
        world.run(&["undo", &id]).exits(0);
    });
}

#[test]
fn an_unwritable_folder_comes_back_into_a_folder_that_moved() {
    let start = || {
        let world = keeping();
        world.files(&["f"]);
        let world = with_unwritable_folders(world);
        std::fs::remove_dir(world.path("outer/theirs")).unwrap();
        let before = world.snapshot();
        let applied = world.apply(&[delete("f"), delete("outer/read-only"), rename("outer", "moved")]).ok();
        (before, applied["id"].as_str().unwrap().to_owned(), world)
    };
    let (before, id, world) = start();
    let strace = Strace::new(&world);
    strace.run(&["undo", &id]).exits(0);
    assert_eq!(world.snapshot(), before);
    for point in strace.writes().iter().filter(|call| call.mentions_any(&["/root", "committed"])) {
        let (before, id, world) = start();
        let after = world.snapshot();
        kill_before(&world, point, &["undo", &id]);
        let recovery = world.run(&["recover"]).exits(0);
        let tree = world.snapshot();
        assert!(tree == before || tree == after, "killed before {point:?}: {tree:#?} {recovery:?}");
        world.assert_no_strays();
    }
}

#[test]
fn a_folder_that_cannot_be_read_is_deleted_alone_and_only_if_it_is_empty() {
    for mut world in [World::allowing(), keeping()] {
        world.files(&["a", "full/x"]);
        world.mkdir("empty");
        world.drop_privileges();
        ["empty", "full"].iter().for_each(|folder| world.chmod(folder, 0));
        world.unchanged_by(|| world.delete_file("full")).error("not-empty").says("cannot be read");
        world.unchanged_by(|| world.apply(&[delete("a"), delete("empty")])).error("fs-error").hints("delete_file");
        world.delete_file("empty").ok();
        assert_eq!(world.names(), ["a", "full", "full/x"]);
    }
}
