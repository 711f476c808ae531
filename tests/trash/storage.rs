//! Items describe themselves, and damage costs no more than it touches.

use std::{fs, os::unix::fs::MetadataExt};

use fsgate::{Gate, TrashQuery};

use crate::support::{World, step};

fn world_without_a_log() -> World {
    let world = World::keeping();
    world.files(&["a", "b", "c"]);
    world.apply(&["a", "b", "c"].map(step::delete)).ok();
    fs::remove_dir_all(world.state.join("log")).unwrap();
    world
}

#[test]
fn the_trash_needs_no_log() {
    let world = world_without_a_log();
    assert_eq!(world.kept(&[]), ["a", "b", "c"]);
    world.restore(&["b"]).ok();
    assert_eq!(world.read("b"), "b");
}

#[test]
fn a_changed_byte_of_the_index_costs_only_the_lines_that_it_touches() {
    let world = world_without_a_log();
    let (index, gate) = (world.bucket().join("index.jsonl"), Gate::builder(&world.state).build().unwrap());
    let sound = fs::read(&index).unwrap();
    for (at, bits) in (0..sound.len()).flat_map(|at| [(at, 1), (at, 2)]) {
        let mut damaged = sound.clone();
        damaged[at] ^= bits;
        world.write(&index, &damaged);
        let items = gate.trash(&TrashQuery::default()).unwrap().items;
        let described: Vec<_> = items.iter().filter(|item| item.path != item.data).collect();
        assert!(items.len() == 3 && described.len() >= 2, "{}", String::from_utf8_lossy(&damaged));
        described.iter().for_each(|item| assert_eq!(item.path, world.path(world.read(&item.data))));
    }
}

#[test]
fn an_item_without_its_line_is_restored_from_its_place() {
    let world = world_without_a_log();
    let (index, place) = (world.bucket().join("index.jsonl"), world.trash(&["b"])[0]["data"].take());
    let sound = world.read(&index);
    world.write(&index, sound.lines().filter(|line| !line.contains("/b\"")).collect::<Vec<_>>().join("\n"));
    assert_eq!(world.kept(&[]), ["a", "c"]);
    world.run(&["trash", "--all"]).exits(0).says("old path unknown");
    world.answering(&["restore", place.as_str().unwrap(), "--to", "found"], true);
    assert_eq!(world.read("found"), "b");
}

#[test]
fn the_log_stands_in_for_a_lost_index() {
    let world = World::keeping();
    world.files(&["a"]);
    world.delete_file("a").ok();
    fs::remove_file(world.bucket().join("index.jsonl")).unwrap();
    world.restore(&["a"]).ok();
    assert_eq!(world.read("a"), "a");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a second file system")]
fn a_file_on_a_second_disk_is_not_copied_and_outlasts_the_state_folder() {
    let world = World::two_disks();
    world.keep_with("");
    let path = world.disk("a");
    world.write(&path, "data");
    let identity = || (world.metadata(&path).dev(), world.metadata(&path).ino());
    let before = identity();
    world.delete_file(&path).ok();
    fs::remove_dir_all(&world.state).unwrap();
    world.restore(&[&path]).ok();
    assert_eq!(identity(), before);
}
