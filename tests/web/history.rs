//! The history, and undoing from it.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::site::Site;
use crate::support::{ALLOW_ALL, World};

const HISTORY: &str = "/api/history/20";

/// A move that was allowed, under a policy that now asks about everything.
fn world_whose_undo_asks() -> World {
    let world = World::allowing();
    world.write("a", "text");
    world.move_file("a", "b").ok();
    world.policy("");
    world
}

#[test]
fn undo_is_offered_only_where_it_can_work() {
    let world = World::allowing();
    world.files(&["lost", "kept"]);
    world.delete_file("lost").ok();
    world.delete_file("missing").error("not-found");
    let site = Site::start(&world);
    let history = site.get(HISTORY);
    assert!(history.contains("permanent") && !history.contains("data-undo"), "{history}");

    let stamp = site.get("/api/changes/none");
    world.policy(&format!("keep = \"1h\"\n{ALLOW_ALL}"));
    world.delete_file("kept").ok();
    assert_ne!(site.get("/api/changes/none"), stamp);
    assert_eq!(site.get(HISTORY).matches("data-undo").count(), 1);

    site.undo(&world.log()[2]);
    let history = site.shows(HISTORY, "undone");
    assert!(!history.split("<li").find(|row| row.contains("undone")).unwrap().contains("data-undo"));
    assert_eq!(world.read("kept"), "kept");
    assert_eq!(world.log()[3]["requester"], "The review page");
}

#[test]
fn a_preview_changes_and_logs_nothing_and_is_good_for_one_act() {
    let world = world_whose_undo_asks();
    let site = Site::start(&world);
    let preview = world.unchanged_by(|| site.preview(&json!({"act": "undo", "id": world.log()[0]["id"]})));
    assert!(world.log().len() == 1 && site.pending().is_empty());

    assert_eq!([(); 2].map(|()| site.confirm(&preview).status), [200, 410]);
    assert_eq!(world.names(), ["a"]);
    assert_eq!((&world.log()[1]["decided_by"], &world.log()[1]["channel"]), (&json!("person"), &json!("web")));
}

#[test]
fn confirming_does_not_stand_in_for_a_policy_that_leaves_the_answer_to_others() {
    let deny_all = "[[rule]]\neffect = \"deny\"\npaths = [\"**\"]";
    for policy in ["unattended = true", "approver = [\"/bin/sh\", \"-c\", \"exit 1\"]", deny_all] {
        let world = world_whose_undo_asks();
        let site = Site::start(&world);
        let preview = site.preview(&json!({"act": "undo", "id": world.log()[0]["id"]}));
        world.policy(policy);
        assert_eq!(world.unchanged_by(|| site.confirm(&preview)).status, 409, "{policy}");
        assert_eq!(world.log()[1]["outcome"], "denied");
    }
}

#[test]
fn no_path_leads_out_of_a_kept_folder() {
    let world = World::with_policy(&format!("keep = \"1h\"\n{ALLOW_ALL}"));
    world.files(&["old/file", "other/secret"]);
    world.symlink("old/link", world.path("other"));
    world.run(&["delete", "-r", "old"]).exits(0);
    let item: Value = serde_json::from_str(&world.run(&["trash", "--json"]).stdout).unwrap();
    let site = Site::start(&world);
    for (inner, is_kept) in [("file", true), ("link/secret", false), ("../index.jsonl", false)] {
        let [path, data] = ["path", "data"].map(|key| format!("{}/{inner}", item[key].as_str().unwrap()));
        let preview = site.preview(&json!({"act": "purge", "entry": {"path": path, "data": data}}));
        assert_eq!(preview.contains("data-post"), is_kept, "{preview}");
    }
}

#[test]
fn the_history_reads_only_the_end_of_the_log() {
    let world = World::allowing();
    for name in ["first", "second", "third"] {
        world.delete_file(name).error("not-found");
    }
    // A month that cannot be read, and so fails whatever reaches it.
    world.write(world.state.join("log/2000-01.jsonl"), "{\"version\":999,\"id\":\"x\"}\n");
    let site = Site::start(&world);

    let history = site.get("/api/history/2");
    assert!(history.find("third").unwrap() < history.find("second").unwrap() && !history.contains("first"));
    assert!(history.contains("data-more"));
    assert_eq!(site.send(&format!("GET {HISTORY}"), &site.own_headers(), "").status, 500);
}

#[test]
fn a_call_whose_undo_was_undone_can_be_undone_again() {
    let world = World::with_policy(&format!("keep = \"1h\"\n{ALLOW_ALL}"));
    world.files(&["f"]);
    world.delete_file("f").ok();
    for latest in 0..2 {
        world.run(&["undo", world.log()[latest]["id"].as_str().unwrap()]).exits(0);
    }
    let history = Site::start(&world).get(HISTORY);
    let states: Vec<_> =
        history.split("<li").skip(1).map(|row| (row.contains(">undone<"), row.contains("data-undo"))).collect();
    assert_eq!(states, [(false, true), (true, false), (false, true)], "{history}");
}

#[test]
fn undo_is_not_offered_after_a_purge() {
    let world =
        World::with_policy(&format!("keep = \"1h\"\napprover = [\"/bin/sh\", \"-c\", \"exit 0\"]\n{ALLOW_ALL}"));
    world.files(&["f"]);
    world.delete_file("f").ok();
    world.run(&["purge"]).exits(0);
    let history = Site::start(&world).get(HISTORY);
    assert!(history.contains("permanent") && !history.contains("data-undo"), "{history}");
}

#[test]
fn a_restore_and_an_expiry_are_shown_by_the_paths_that_the_person_knows() {
    let world = World::with_policy(&format!("keep = \"7d\"\n{ALLOW_ALL}"));
    world.files(&["wanted", "stale"]);
    ["wanted", "stale"].into_iter().for_each(|path| drop(world.delete_file(path).ok()));
    world.run(&["restore", "wanted", "--to", "new/place"]).exits(0);
    for (number, bucket) in world.state.join("kept/v1").read_dir().unwrap().enumerate() {
        let bucket = bucket.unwrap().path();
        std::fs::rename(&bucket, bucket.with_file_name(number.to_string())).unwrap();
    }
    world.run(&["expire"]).exits(0);
    let history = Site::start(&world).get(HISTORY);
    let row = |verb| history.split("<li").find(|row| row.contains(&format!("<b>{verb}</b>"))).expect(&history);
    assert!(row("expire").contains("stale") && !row("expire").contains("data-undo"), "{history}");
    assert!(row("restore").contains("place") && !history.contains("kept/v1"), "{history}");
}

#[test]
fn ctrl_c_ends_the_server_after_an_undo_as_before_one() {
    let world = world_whose_undo_asks();
    let mut site = Site::start(&world);
    assert_eq!(site.undo(&world.log()[0]).status, 200);
    site.terminal.process.signal(Signal::INT);
    let status = site.terminal.process.finish().status;
    assert_eq!(status.code().or(status.signal().map(|signal| 128 + signal)), Some(130));
}
