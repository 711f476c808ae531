//! `fsgate restore` and `restore_file`.

use std::os::unix::fs::MetadataExt;

use proptest::prelude::*;
use serde_json::json;

use crate::support::{ALLOW_ALL, World, seeded, step};

#[test]
fn one_file_of_a_folder_that_a_long_batch_deleted_is_back_in_two_commands() {
    let world = World::keeping();
    (0..200).for_each(|number| world.files(&[&format!("{number}/other")]));
    world.write("137/deep/invoice.pdf", "wanted");
    world.apply(&(0..200).map(|number| step::delete_tree(&number.to_string())).collect::<Vec<_>>()).ok();
    world.files(&["137/new"]);

    world.run(&["trash", "invoice"]).exits(0).says("137/deep/invoice.pdf");
    world.run(&["restore", "137/deep/invoice.pdf"]).exits(0);
    assert_eq!(world.names(), ["137", "137/deep", "137/deep/invoice.pdf", "137/new"]);
    assert_eq!(world.read("137/deep/invoice.pdf"), "wanted");
}

#[test]
fn a_taken_name_is_a_conflict_and_overwrite_keeps_what_had_it_under_any_policy() {
    let world = World::keeping();
    world.write("a", "old");
    world.replace("a", "new");
    world.policy(ALLOW_ALL);
    world.unchanged_by(|| world.run(&["restore", "a"])).exits(1).says("--overwrite");
    world.unchanged_by(|| world.restore_file("a", None)).error("conflict");
    for expected in ["old", "new"] {
        world.run(&["restore", "a", "--overwrite"]).exits(0).says("kept in the trash");
        assert_eq!(world.read("a"), expected);
    }
}

#[test]
fn to_names_a_path_or_a_folder() {
    let world = World::keeping();
    let paths = ["a", "b", "c", "d", "e"];
    world.files(&paths);
    world.apply(&paths.map(step::delete)).ok();
    assert_eq!(world.restore_file("a", Some("x/renamed")).ok(), json!({"path": world.abs("x/renamed")}));
    world.restore(&["b", "--to", "x"]).ok();
    world.restore(&["c", "--to", "y/"]).ok();
    world.restore(&["d", "e", "--to", "z"]).ok();
    assert_eq!(world.names(), ["x", "x/b", "x/renamed", "y", "y/c", "z", "z/d", "z/e"]);
}

#[test]
fn several_paths_come_back_all_or_not_at_all() {
    let world = World::keeping();
    world.files(&["a", "one/b", "two/b"]);
    world.apply(&["a", "one/b", "two/b"].map(step::delete)).ok();
    world.unchanged_by(|| world.restore(&["a", "never"])).error("not-found");
    world.unchanged_by(|| world.restore(&["one/b", "two/b", "--to", "same"])).error("conflict");
    assert_eq!(world.kept(&[]), ["a", "one/b", "two/b"]);
}

#[test]
fn a_private_parent_is_made_private_again() {
    let world = World::keeping();
    world.files(&["private/key"]);
    world.chmod("private", 0o700);
    world.apply(&[step::delete_tree("private")]).ok();
    world.restore_file("private/key", None).ok();
    assert_eq!(world.metadata("private").mode() & 0o777, 0o700);
}

#[test]
fn undoing_a_restore_puts_the_file_back_in_the_trash() {
    let world = World::keeping();
    world.files(&["a"]);
    world.delete_file("a").ok();
    let id = world.restore(&["a"]).ok()["id"].take();
    world.run(&["undo", id.as_str().unwrap()]).exits(0);
    assert_eq!((world.names().len(), world.kept(&[])), (0, vec!["a".to_owned()]));
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn every_lost_version_comes_back_byte_for_byte(
        losses in prop::collection::vec((0..3usize, 0..3, prop::collection::vec(any::<u8>(), 0..200)), 1..7),
    ) {
        let (world, mut versions) = (World::keeping(), Vec::new());
        for (which, how, bytes) in losses {
            let path = ["top/a", "top/b", "top/sub/a"][which];
            world.write(path, &bytes);
            let id = match how {
                0 => json!(world.replace(path, "replacement")),
                1 => world.apply(&[step::delete(path)]).ok()["id"].take(),
                _ => world.apply(&[step::delete_tree("top")]).ok()["id"].take(),
            };
            versions.push((path, id, bytes));
        }
        for (number, (path, id, bytes)) in versions.into_iter().enumerate() {
            let to = format!("back/{number}");
            world.restore(&[path, "--from", id.as_str().unwrap(), "--to", &to]).ok();
            prop_assert_eq!(std::fs::read(world.path(to)).unwrap(), bytes);
        }
    }
}
