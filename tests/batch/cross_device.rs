//! Batches between two real file systems.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::UnixListener;
use std::time::{Duration, UNIX_EPOCH};

use crate::support::step::{delete_tree, make_dir, overwrite, rename};
use crate::support::{World, snapshot};

#[test]
fn a_tree_keeps_its_links_modes_times_and_shared_files() {
    let world = World::two_disks();
    world.plant_tree("tree");
    let old = UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    File::open(world.path("tree/deep")).unwrap().set_modified(old).unwrap();
    let before = snapshot(&world.path("tree"));

    world.apply(&[rename("tree", &world.disk("tree"))]).ok();

    assert_eq!(snapshot(world.disk("tree").as_ref()), before);
    let moved = |path| world.metadata(world.disk(path));
    assert_eq!(moved("tree/bin/run").ino(), moved("tree/deep/er/twin").ino());
    assert_eq!(moved("tree/deep").modified().unwrap(), old);
    assert!(!world.exists("tree"));
    world.assert_no_strays();
}

#[test]
fn a_link_moves_as_a_link() {
    let world = World::two_disks();
    world.files(&["target", &world.disk("old")]);
    world.symlink("link", world.path("target"));
    world.apply(&[overwrite("link", &world.disk("old"))]).ok();
    assert_eq!(world.path(world.disk("old")).read_link().unwrap(), world.path("target"));
    assert_eq!(world.names(), [world.disk("old"), "target".into()]);
}

#[test]
fn a_fifo_is_made_anew_and_never_opened() {
    let world = World::two_disks();
    world.fifo("pipe");
    world.fifo("tree/pipe");
    world.files(&[&world.disk("keep")]);
    world.apply(&[overwrite("pipe", &world.disk("keep")), rename("tree", &world.disk("tree"))]).ok();
    for path in ["keep", "tree/pipe"] {
        assert!(world.metadata(world.disk(path)).file_type().is_fifo());
    }
    world.assert_no_strays();
}

#[test]
fn a_socket_left_in_a_tree_does_not_hold_it_back() {
    let world = World::two_disks();
    world.mkdir("tree");
    UnixListener::bind(world.path("tree/socket")).unwrap();
    world.apply(&[rename("tree", &world.disk("tree"))]).ok();
    assert!(world.metadata(world.disk("tree/socket")).file_type().is_socket());
}

#[test]
fn later_steps_work_on_the_copy() {
    let world = World::two_disks();
    world.files(&["tree/a", "tree/b", "tree/sub/c"]);
    let there = |path: &str| world.disk(&format!("new/tree/{path}"));
    let changes = [
        make_dir(&world.disk("new")),
        rename("tree", &world.disk("new/tree")),
        overwrite(&there("a"), &there("b")),
        rename(&there("sub"), "sub"),
        rename(&there("b"), "sub/b"),
        delete_tree(&world.disk("new")),
    ];
    world.apply(&changes).ok();
    assert_eq!(world.names(), ["sub", "sub/b", "sub/c"]);
    assert_eq!(world.read("sub/b"), "tree/a");
    world.assert_no_strays();
}

#[test]
fn a_copy_that_fails_rolls_back_every_step() {
    let mut world = World::two_disks();
    world.files(&["a", "b", "old/c", "tree/a", "tree/unreadable", &world.disk("b")]);
    world.drop_privileges();
    let changes = [
        make_dir("new/deep"),
        rename("a", "new/deep/a"),
        overwrite("b", &world.disk("b")),
        delete_tree("old"),
        rename("tree", &world.disk("tree")),
    ];
    world.unchanged_by(|| {
        world.chmod("tree/unreadable", 0o200);
        world.apply(&changes).error("fs-error").at_step(4).says("unreadable");
        world.chmod("tree/unreadable", 0o644);
    });
    world.assert_no_strays();
}
