//! Kept data with no index, and a store on a second disk with its index, usage, reminder and log.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{ALLOW_ALL, World, snapshot};
use crate::{sample, world_with};

/// The call whose losses are in the sample store.
const BATCH: &str = "68sbhh9a8s05";

pub fn store(world: &World) -> PathBuf {
    Path::new(&world.disk("")).with_file_name(format!(".fsgate-trash-{}", rustix::process::geteuid().as_raw()))
}

/// A world with the sample store, and those of the state folder's samples that are named.
pub fn world_with_store(state: &[&str]) -> World {
    let world = World::two_disks();
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/v1/trash");
    for path in snapshot(&samples).into_keys().filter(|path| samples.join(path).is_file()) {
        let text = sample(&world, Path::new("trash").join(&path)).replace("/sample/store", &world.abs(store(&world)));
        match (path.strip_prefix("store"), path.strip_prefix("state")) {
            (Ok(inner), _) => world.write(store(&world).join(inner), text),
            (_, Ok(inner)) if state.iter().any(|name| inner.starts_with(name)) => {
                world.write(world.state.join(inner), text);
            }
            _ => {}
        }
    }
    world
}

fn listed(world: &World) -> serde_json::Value {
    let items = world.run(&["trash", "--all", "--json"]).exits(0).json_lines();
    items.iter().map(|item| json!([item["path"], item["bytes"], item["overwritten"]])).collect()
}

#[test]
fn what_was_kept_without_an_index_is_listed_and_restored() {
    let world = world_with(&["log", "kept"]);
    assert_eq!(listed(&world), json!([[world.abs("notes"), 5, true], [world.abs("old"), 6, false]]));
    world.run(&["restore", "notes", "old/report"]).exits(0);
    assert_eq!(["notes", "old/report"].map(|path| world.read(path)), ["notes", "report"]);
}

#[test]
fn an_index_describes_its_items() {
    let world = world_with_store(&[]);
    assert_eq!(listed(&world), json!([[world.disk("notes"), 5, false], [world.disk("old"), 6, false]]));
    world.run(&["restore", &world.disk("moved"), &world.disk("old/report")]).exits(0);
    assert_eq!(["moved", "old/report"].map(|path| world.read(world.disk(path))), ["notes", "report"]);
}

#[test]
fn a_reminder_leads_to_a_store_outside_the_roots() {
    for (state, count) in [(&[][..], 0), (&["stores"], 2)] {
        let world = world_with_store(state);
        world.raw_policy("");
        assert_eq!(listed(&world).as_array().unwrap().len(), count);
    }
}

/// The sample says 16 bytes, and a count would find 11.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a second file system")]
fn the_usage_is_added_to() {
    let world = world_with_store(&[]);
    world.policy(&format!("keep = \"7d\"\n{ALLOW_ALL}"));
    world.write(world.disk("new"), "1234");
    world.delete_file(&world.disk("new")).ok();
    let usage: serde_json::Value = serde_json::from_str(&world.read(store(&world).join("usage"))).unwrap();
    assert_eq!(usage["bytes"], 20);
}

#[test]
fn the_log_tells_what_was_kept_where_what_is_gone_and_what_is_undone() {
    let world = world_with_store(&["log"]);
    let log = world.log();
    let tools: Vec<_> = log.iter().map(|call| &call["tool"]).collect();
    assert_eq!(json!(tools), json!(["delete_file", "expire", "apply_changes", "restore", "undo"]));
    assert_eq!(log[2]["changes"][0]["kept_in"], world.abs(store(&world)));
    assert_eq!(log[2]["changes"][1]["permanent"], true);
    assert_eq!(log[4]["undoes_in_part"], json!([{"call": BATCH, "parts": [8], "of": 5}]));
}
