//! A loss is named by the path that the file had before the call.

use serde_json::Value;

use crate::person::{asking, assert_holds};
use crate::support::batch;
use crate::support::step::{delete, delete_tree, make_dir, overwrite, rename};

#[test]
fn a_file_that_is_moved_and_then_lost_leads_the_request_and_the_log() {
    let endings: [&[Value]; 5] = [
        &[rename("wedding.raw", "2026/Thumbs.db"), delete("2026/Thumbs.db")],
        &[rename("wedding.raw", "2026/x"), overwrite("spare", "2026/x")],
        &[rename("wedding.raw", "cache/deep/x"), delete_tree("cache")],
        &[make_dir("tmp"), rename("wedding.raw", "tmp/x"), rename("tmp", "cache/tmp"), delete_tree("cache")],
        &[rename("wedding.raw", "one"), rename("one", "two"), delete("two")],
    ];
    for ending in endings {
        let world = asking(&["wedding.raw", "spare", "cache/deep/y"]);
        let mut changes = vec![make_dir("2026")];
        for number in 0..12 {
            world.files(&[&format!("{number}.jpg")]);
            world.write(format!("{number}.tmp"), [0; 1_000]);
            changes.push(rename(&format!("{number}.jpg"), &format!("2026/{number}.jpg")));
            changes.push(delete(&format!("{number}.tmp")));
        }
        let call = batch(&[&changes, ending].concat());
        world.leave_pending(&call);
        let shown = world.review("y");
        let first_path = shown.lines().skip_while(|line| !line.starts_with("In /")).nth(1).unwrap();
        assert!(first_path.contains("wedding.raw") && !first_path.contains(" move "), "{shown}");
        assert_holds(&shown, &["wedding.raw", "first moved"]);
        world.call(&call).ok();
        assert_holds(&world.run(&["log", "-n", "1"]).stdout, &[&format!("lose {}", world.abs("wedding.raw"))]);
    }
}

#[test]
fn so_does_a_file_in_a_folder_that_was_moved() {
    let world = asking(&["thesis/main.tex"]);
    world.leave_pending(&batch(&[rename("thesis", "tmp"), delete("tmp/main.tex")]));
    assert_holds(&world.listing(), &[&world.abs(""), "delete  thesis/main.tex", "first moved to tmp/main.tex"]);
}
