//! Counts that cannot be true, in files that have no checksum to show it.

use std::path::Path;

use crate::support::World;
use crate::trash::{store, world_with_store};
use crate::{KEPT_BATCH, world_with};

fn edit(world: &World, path: &Path, from: &str, to: &str) {
    let text = world.read(path);
    assert!(text.contains(from), "{text}");
    world.write(path, text.replace(from, to));
}

#[test]
fn a_log_line_with_an_impossible_count_is_damaged() {
    let world = world_with(&["log"]);
    edit(&world, &world.state.join("log/2027-01.jsonl"), r#""entries":1,"#, &format!(r#""entries":{},"#, u64::MAX));
    assert!(!world.run(&["log"]).exits(0).says("damaged").stdout.contains(KEPT_BATCH));
}

#[test]
fn a_call_of_no_steps_has_no_more_to_list() {
    let world = world_with(&["log"]);
    edit(&world, &world.state.join("log/2027-01.jsonl"), r#""rule":3,"#, r#""rule":3,"step_count":0,"#);
    world.run(&["log"]).exits(0).says(&format!("delete {}  [policy]", world.abs("old")));
}

#[test]
fn a_kept_folder_counts_itself_whatever_was_taken_from_it() {
    let world = world_with_store(&[]);
    let index = store(&world).join("v1/4102444800/index.jsonl");
    let removal = r#"{"version":1,"name":"68sbhh9a8s05-0","removed_entries":9,"removed_bytes":0}"#;
    world.write(&index, world.read(&index) + removal);
    assert!(!world.run(&["trash", "--all"]).exits(0).says("old/").stdout.contains("entries"));
}

#[test]
fn a_requests_counts_do_not_overflow() {
    let world = world_with(&["queue"]);
    let others = r#""untracked":1,"none":0,"ignored":1,"committed":0,"build_output":0"#;
    let counts = format!(r#""git":{{"modified":{},{others}}},"losses""#, u64::MAX);
    edit(&world, &world.state.join("queue/0pen00000000000a/request.json"), r#""losses""#, &counts);
    world.run(&["review", "--list"]).exits(0).says("files that git cannot bring back");
}
