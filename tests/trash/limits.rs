//! The cap, and expiry.

use crate::support::{World, step};

const CAP: &str = "keep_max = \"1KiB\"";

#[test]
fn a_loss_that_does_not_fit_asks_as_permanent_and_pushes_nothing_out() {
    let world = World::keeping_with(CAP);
    ["a", "b"].into_iter().for_each(|path| world.write(path, [0; 600]));
    world.delete_file("a").ok();
    world.unchanged_by(|| world.delete_file("b")).error("approval-pending").says("permanent");
    assert!(world.answering(&["delete", "b"], true).contains("Permanent"));
    assert_eq!((world.names().len(), world.kept(&[])), (0, vec!["a".to_owned()]));
}

#[test]
fn a_restore_makes_room_again() {
    let world = World::keeping_with(CAP);
    ["a", "b"].into_iter().for_each(|path| world.write(path, [0; 600]));
    world.delete_file("a").ok();
    world.restore(&["a"]).ok();
    assert!(world.apply(&[step::delete("b")]).ok()["kept_until"].is_string());
}

#[test]
fn only_versions_in_between_make_room() {
    let world = World::keeping_with(CAP);
    world.write("a", "0".repeat(300));
    (1..7).for_each(|version| drop(world.replace("a", version.to_string().repeat(300))));
    let first_byte = |item: &serde_json::Value| world.read(item["data"].as_str().unwrap()).remove(0);
    let versions: String = world.trash(&[]).iter().map(first_byte).collect();
    assert!(versions.len() <= 3 && versions.starts_with('5') && versions.ends_with('0'), "{versions}");
}

#[test]
fn the_version_that_is_being_restored_is_not_dropped_to_make_room() {
    let world = World::keeping_with(CAP);
    world.write("a", "0".repeat(300));
    let ids = ["1", "2", "3"].map(|version| world.replace("a", version.repeat(300)));
    world.restore(&["a", "--from", &ids[1], "--overwrite"]).ok();
    assert_eq!((world.read("a"), world.trash(&[]).len()), ("1".repeat(300), 3));
}

#[test]
fn a_restore_does_not_claim_to_have_kept_what_did_not_fit() {
    let world = World::keeping_with(CAP);
    world.write("a", "small");
    world.replace("a", [0; 2_000]);
    let shown = world.answering(&["restore", "a", "--overwrite"], true);
    assert!(shown.contains("gone for good") && !shown.contains("in the trash"), "{shown}");
}

#[test]
fn the_next_call_drops_what_has_expired_and_logs_it() {
    let world = World::keeping();
    world.files(&["a", "b"]);
    world.delete_file("a").ok();
    let bucket = world.bucket();
    std::fs::rename(&bucket, bucket.with_file_name("1000")).unwrap();
    world.delete_file("b").ok();
    assert_eq!(world.kept(&["--all"]), ["b"]);
    world.run(&["log", "a"]).exits(0).says("expire");
    world.restore(&["a"]).error("not-found");
}
