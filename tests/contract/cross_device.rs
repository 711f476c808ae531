//! `move_file` between two real file systems.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt, chown};
use std::time::{Duration, UNIX_EPOCH};

use rustix::fs::{XattrFlags, getxattr, setxattr};
use serde_json::json;

use crate::support::World;

#[test]
fn a_file_goes_there_and_back_unchanged() {
    let world = World::two_disks();
    let there = world.disk("b");
    for size in [0, 1, 3_000_001] {
        world.write("a", (0..size).map(|n| (n % 251) as u8).collect::<Vec<_>>());
        world.chmod("a", 0o741);
        world.unchanged_by(|| {
            let result = world.move_file("a", &there).ok();
            assert_eq!(result, json!({"from": world.abs("a"), "to": there}));
            assert_eq!(world.names(), [there.as_str()]);
            world.move_file(&there, "a").ok();
        });
    }
    world.assert_no_strays();
}

#[test]
fn overwrites_a_file_and_replaces_a_link() {
    let world = World::two_disks();
    let [file, link, target] = ["file", "link", "target"].map(|name| world.disk(name));
    world.files(&["a", "b", &file, &target]);
    world.symlink(&link, &target);
    world.move_file("a", &file).ok();
    world.move_file("b", &link).ok();
    assert_eq!([&file, &link, &target].map(|path| world.read(path)), ["a", "b", &target]);
    assert_eq!(world.names(), [file, link, target]);
}

#[test]
fn mode_time_and_holes_are_kept() {
    const HOLE: u64 = 1 << 30;
    let world = World::two_disks();
    let old = UNIX_EPOCH + Duration::new(1_000_000_000, 123_456_789);
    let file = File::create(world.path("a")).unwrap();
    file.write_all_at(b"middle", HOLE).unwrap();
    file.set_len(2 * HOLE).unwrap();
    file.set_modified(old).unwrap();
    world.chmod("a", 0o600);

    world.move_file("a", &world.disk("b")).ok();

    let moved = File::open(world.disk("b")).unwrap();
    let mut middle = [0; 6];
    moved.read_exact_at(&mut middle, HOLE).unwrap();
    assert_eq!(&middle, b"middle");
    let moved = moved.metadata().unwrap();
    assert_eq!((moved.len(), moved.mode() & 0o7777), (2 * HOLE, 0o600));
    assert_eq!(moved.modified().unwrap(), old);
    assert!(moved.blocks() * 512 < HOLE / 100, "{} blocks", moved.blocks());
}

#[test]
fn set_id_bits_are_dropped() {
    let world = World::two_disks();
    world.files(&["a"]);
    world.chmod("a", 0o6755);
    world.move_file("a", &world.disk("b")).ok();
    assert_eq!(world.metadata(world.disk("b")).mode() & 0o7777, 0o755);
}

#[test]
fn the_owner_is_kept() {
    let world = World::two_disks();
    world.files(&["a"]);
    if world.metadata("a").uid() == 0 {
        chown(world.path("a"), Some(1234), Some(5678)).unwrap();
    }
    let owner = |path: &str| (world.metadata(path).uid(), world.metadata(path).gid());
    let before = owner("a");
    world.move_file("a", &world.disk("b")).ok();
    assert_eq!(owner(&world.disk("b")), before);
}

#[test]
fn a_source_that_cannot_be_removed_leaves_both_files_as_they_were() {
    let mut world = World::two_disks();
    world.files(&["locked/a", &world.disk("b")]);
    world.chmod("locked", 0o555);
    world.drop_privileges();
    for to in [world.disk("b"), world.disk("new")] {
        let reply = world.unchanged_by(|| world.move_file("locked/a", &to));
        reply.error("fs-error").says("Permission denied");
    }
    world.assert_no_strays();
}

#[test]
fn a_destination_folder_that_cannot_be_written_leaves_the_source() {
    let mut world = World::two_disks();
    world.files(&["a", &world.disk("locked/b")]);
    world.chmod(world.disk("locked"), 0o555);
    world.drop_privileges();
    let reply = world.unchanged_by(|| world.move_file("a", &world.disk("locked/b")));
    reply.error("fs-error").says("Permission denied");
    world.assert_no_strays();
}

#[test]
fn an_unreadable_source_leaves_the_old_destination() {
    let mut world = World::two_disks();
    world.files(&["a", &world.disk("b")]);
    world.drop_privileges();
    world.unchanged_by(|| {
        world.chmod("a", 0o200);
        world.move_file("a", &world.disk("b")).error("fs-error").says("Permission denied");
        world.chmod("a", 0o644);
    });
    world.assert_no_strays();
}

#[test]
fn a_read_only_file_moves_for_an_ordinary_user() {
    let mut world = World::two_disks();
    world.files(&["a"]);
    world.chmod("a", 0o400);
    world.drop_privileges();
    world.move_file("a", &world.disk("b")).ok();
    assert_eq!(world.metadata(world.disk("b")).mode() & 0o7777, 0o400);
}

#[test]
fn names_of_255_bytes_leave_room_for_the_working_names() {
    let world = World::two_disks();
    let name = "n".repeat(255);
    world.files(&[&name, &world.disk(&name)]);
    world.move_file(&name, &world.disk(&name)).ok();
    assert_eq!(world.names(), [world.disk(&name)]);
    assert_eq!(world.read(world.disk(&name)), name);
}

#[test]
fn a_fifo_is_refused_without_being_opened() {
    let world = World::two_disks();
    world.fifo("pipe");
    world.files(&[&world.disk("keep")]);
    let reply = world.unchanged_by(|| world.move_file("pipe", &world.disk("keep")));
    reply.error("not-a-file");
}

#[test]
fn extended_attributes_are_kept_where_the_destination_takes_them() {
    let world = World::two_disks();
    let tag = |path: &str| {
        world.files(&[path]);
        setxattr(world.path(path), "user.colour", b"red", XattrFlags::empty()).is_ok()
    };
    let permitted = tag("a") & tag(&world.disk("probe"));
    world.move_file("a", &world.disk("b")).ok();
    let mut value = [0; 3];
    let kept = getxattr(world.disk("b"), "user.colour", &mut value).is_ok() && &value == b"red";
    assert_eq!(kept, permitted);
}
