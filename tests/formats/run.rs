//! What `fsgate run` stores: two commands in the log, the journal of a killed one, their kept files and a request.

use std::path::Path;

#[cfg(target_os = "linux")]
use serde_json::json;

use crate::sample;
use crate::support::{ALLOW_ALL, World, snapshot};

const RUN: &str = "2xqz85fbx0tz";
#[cfg(target_os = "linux")]
const KILLED_RUN: &str = "ed8qrqncgvqv";

/// A world with the samples, and the files as the commands left them.
fn world() -> World {
    let world = World::two_disks();
    world.policy(&format!("keep = \"7d\"\n{ALLOW_ALL}"));
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/v1/run");
    for path in snapshot(&samples).into_keys().filter(|path| samples.join(path).is_file()) {
        let text = sample(&world, Path::new("run").join(&path)).replace("/sample/state", &world.abs(&world.state));
        // An index has its paths without the first slash.
        world.write(world.state.join(path), text.replace("sample/root", &world.abs("")[1..]));
    }
    [("b", "\n"), ("d", "c"), ("note", "note")].iter().for_each(|(path, text)| world.write(path, text));
    world
}

#[test]
fn a_commands_entry_is_listed_and_undone() {
    let world = world();
    let entry = world.run(&["log", "--json", RUN]).exits(0).json_lines().remove(0);
    assert_eq!([&entry["command"], &entry["folder"]], ["rm a; echo >b; mv c d", &world.abs("")]);
    world.run(&["undo", RUN]).exits(0);
    assert_eq!(["a", "b", "c"].map(|path| world.read(path)), ["a", "b", "c"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_commands_journal_becomes_its_entry_without_the_withdrawn_steps() {
    let world = world();
    world.run(&["recover"]).exits(0);
    let entry = world.log().pop().unwrap();
    assert_eq!(json!([entry["run"], entry["changes"].as_array().unwrap().len()]), json!([KILLED_RUN, 1]));
    world.run(&["undo", KILLED_RUN]).exits(0);
    assert_eq!(world.read("e"), "e");
}

#[test]
fn a_commands_request_shows_its_line() {
    world().run(&["review", "--list"]).exits(0).says("$ rm note").says("untracked file");
}
