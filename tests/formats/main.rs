//! Samples of each stored format, as version 1 wrote them. Later releases must read them: add samples, edit none.

#[path = "../support/mod.rs"]
mod support;

mod counts;
mod run;
mod trash;

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;
use support::{World, snapshot};

/// The ids and times in the samples.
const KEPT_BATCH: &str = "keptbatch000";
const KILLED_BATCH: &str = "crashed00000";
const OPEN_REQUEST: &str = "0pen00000000000a";
const ANSWERED_REQUEST: &str = "answered0000000a";
const QUEUE_TIME: &str = "2027-01-01T12:00:00Z";
const FILE_TIME: Duration = Duration::from_secs(1_000_000_000);

/// A sample's text, moved to this world and to the present.
fn sample(world: &World, path: impl AsRef<Path>) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/v1").join(path);
    let text = std::fs::read_to_string(path).unwrap();
    text.replace("/sample/root", &world.abs(""))
        .replace("/sample/disk", &world.disk(""))
        .replace("\"mounted\":1", &format!("\"mounted\":{}", world.metadata(world.disk("")).ino()))
        .replace(QUEUE_TIME, &jiff::Timestamp::now().to_string())
}

fn write_dated(world: &World, path: impl AsRef<Path>, text: &str) {
    world.write(&path, text);
    File::open(world.path(path)).unwrap().set_modified(SystemTime::UNIX_EPOCH + FILE_TIME).unwrap();
}

/// A world whose state folder holds the samples in those folders.
fn world_with(folders: &[&str]) -> World {
    let world = World::two_disks();
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/v1");
    for path in snapshot(&samples).into_keys() {
        if folders.iter().any(|folder| path.starts_with(folder)) && samples.join(&path).is_file() {
            write_dated(&world, world.state.join(&path), &sample(&world, &path));
        }
    }
    world
}

/// The files as the batch in the journal left them.
fn leave_wreck(world: &World) {
    let working = |name| format!(".fsgate-{KILLED_BATCH}-{name}");
    write_dated(world, "b", "a");
    write_dated(world, "new/far", "far");
    write_dated(world, working("1-old"), "b");
    write_dated(world, world.disk(&working("2-gone")), "far");
    write_dated(world, working("3-gone/x"), "x");
}

#[test]
fn the_policy_opens() {
    let world = world_with(&[]);
    world.raw_policy(sample(&world, "policy.toml"));
    world.files(&["target/a", "secrets/key"]);
    world.run(&["policy", "check"]).exits(0);
    world.delete_file("target/a").ok();
    world.delete_file("secrets/key").error("denied").says("Keys stay");
}

#[test]
fn the_log_opens() {
    let log = world_with(&["log"]).log();
    let calls: Vec<_> = log.iter().map(|call| json!([call["tool"], call["decided_by"], call["outcome"]])).collect();
    let expected = json!([
        ["move_file", "policy", "ok"],
        ["apply_changes", "policy", "ok"],
        ["delete_file", "gate", "not-found"],
        ["delete_file", "nobody", "approval-pending"],
        ["apply_changes", "nobody", "approval-pending"],
        ["delete_file", "person", "denied"],
        ["apply_changes", "policy", "interrupted"],
    ]);
    assert_eq!(json!(calls), expected);
}

#[test]
fn kept_files_come_back() {
    let world = world_with(&["log", "kept"]);
    write_dated(&world, "notes", "draft");
    world.mkdir("docs");
    world.run(&["undo", KEPT_BATCH]).exits(0);
    assert_eq!(world.names(), ["final", "notes", "old", "old/report"]);
    assert_eq!(["final", "notes", "old/report"].map(|path| world.read(path)), ["draft", "notes", "report"]);
}

#[test]
fn a_journal_is_rolled_back() {
    let world = world_with(&["journal"]);
    leave_wreck(&world);
    world.run(&["recover"]).exits(0).says("rolled back");
    assert_eq!(world.names(), [&world.disk("far"), "a", "b", "cache", "cache/x"]);
    assert_eq!([world.read("a"), world.read("b")], ["a", "b"]);
    world.assert_no_strays();
}

#[test]
fn a_committed_journal_is_completed() {
    let world = world_with(&[]);
    leave_wreck(&world);
    world.write(world.state.join("journal").join(KILLED_BATCH), sample(&world, "journal-committed"));
    world.run(&["recover"]).exits(0).says("completed");
    assert_eq!(world.names(), ["b", "new", "new/far"]);
    world.assert_no_strays();
}

/// Moving the sample to this world would break its checksums, so recovery gets as far as missing its folders.
#[test]
fn a_journals_checksums_hold() {
    let world = world_with(&[]);
    world.write(world.state.join("journal").join(KILLED_BATCH), include_str!("v1/journal-with-checksums"));
    world.run(&["recover"]).exits(1).says("/sample/disk is missing");
}

#[test]
fn a_killed_single_delete_is_rolled_back() {
    let world = world_with(&["deleting"]);
    write_dated(&world, format!(".fsgate-{KILLED_BATCH}-0-gone"), "a");
    world.run(&["recover"]).exits(0).says("rolled back");
    assert_eq!(world.names(), ["a"]);
    world.assert_no_strays();
}

#[test]
fn a_queued_request_is_listed_and_can_be_resumed() {
    let world = world_with(&["queue"]);
    let listing = world.run(&["review", "--list"]).exits(0).says(OPEN_REQUEST).says(".git");
    assert!(!listing.stdout.contains(ANSWERED_REQUEST), "{listing:#?}");
    world.files(&[".git/config"]);
    let resume = json!({"tool": "apply_changes", "params": {"resume": OPEN_REQUEST, "dry_run": true}});
    assert_eq!(world.call(&resume).ok()["changes"][0]["path"], world.abs(".git"));
}

#[test]
fn a_stored_answer_reaches_its_call() {
    let world = world_with(&[]);
    world.files(&[".env"]);
    let pending = world.delete_file(".env").error("approval-pending");
    let answer = sample(&world, format!("queue/{ANSWERED_REQUEST}/answer.json"));
    world.write(world.state.join("queue").join(pending.id()).join("answer.json"), answer);
    world.delete_file(".env").error("denied").says("Still needed");
}

#[test]
fn a_newer_version_is_refused_and_left_as_it_is() {
    for (path, command) in [
        ("log/2027-01.jsonl".to_owned(), &["log"][..]),
        (format!("journal/{KILLED_BATCH}"), &["recover"]),
        (format!("queue/{OPEN_REQUEST}/request.json"), &["review", "--list"]),
    ] {
        let world = world_with(&[]);
        leave_wreck(&world);
        let newer = sample(&world, &path).replace("\"version\":1", "\"version\":2");
        world.write(world.state.join(&path), &newer);
        world.unchanged_by(|| world.run(command)).exits(1).says("newer");
        assert_eq!(world.read(world.state.join(&path)), newer);
    }
}

#[test]
fn a_result_that_waits_for_its_repeat_opens() {
    let resume = json!({"tool": "apply_changes", "params": {"resume": "d0ne00000000000a"}});
    assert_eq!(world_with(&["results"]).call(&resume).ok()["id"], KEPT_BATCH);
}

#[test]
fn a_grant_of_a_server_that_still_runs_is_listed() {
    let world = world_with(&["grants"]);
    let server = File::create(world.state.join("grants/server000000/lock")).unwrap();
    server.lock().unwrap();
    let grants = fsgate::Gate::builder(&world.state).build().unwrap().remembered().unwrap();
    assert_eq!(grants[0].allows, format!("filesystem.delete in {}", world.abs("")));
}
