//! The trash is no way round the roots, the rules or a person's answer.

use serde_json::json;

use crate::support::{ALLOW_ALL, Era, Host, World, delete_file, rule, step};

fn unkept_target() -> String {
    rule("allow", "delete", &["./target"]) + "keep = false\n"
}

#[test]
fn an_agent_learns_nothing_of_what_was_kept_outside_the_roots_and_a_person_gets_it_back() {
    let world = World::keeping();
    world.files(&["inner/a", "private/inner"]);
    world.apply(&[step::delete("inner/a"), step::delete("private/inner")]).ok();
    world.raw_policy(format!("roots = {}\nkeep = \"7d\"\n{ALLOW_ALL}", json!([world.path("inner")])));
    for (path, to) in [("private/inner", None), ("private/inner", Some("inner/b")), ("inner/a", Some("private/a"))] {
        world.unchanged_by(|| world.restore_file(path, to)).error("forbidden");
    }
    world.restore_file("private/never", None).error("forbidden");
    let of_the_root = world.restore_file("inner", Some("inner/b")).0.to_string();
    assert!(!of_the_root.contains("private"), "{of_the_root}");

    world.answering(&["restore", "private/inner"], true);
    assert_eq!(world.read("private/inner"), "private/inner");
}

#[test]
fn a_deny_rule_holds_for_the_old_path_the_new_one_and_what_a_folder_holds() {
    let world = World::keeping();
    world.files(&["a", "top/secret/key"]);
    world.apply(&[step::delete("a"), step::delete_tree("top")]).ok();
    world.keep_with(&rule("deny", "", &["./top/secret/**"]));
    for (path, to) in
        [("top/secret/key", None), ("top/secret/key", Some("b")), ("top", Some("b")), ("a", Some("top/secret/a"))]
    {
        world.unchanged_by(|| world.restore_file(path, to)).error("denied");
    }
    // The answer does not tell what is kept there.
    world.restore_file("top/secret/never-there", None).error("denied");
}

#[test]
fn a_link_in_a_kept_folder_leads_nowhere() {
    let world = World::keeping();
    world.files(&["../outside/file"]);
    world.symlink("top/link", world.base.join("outside"));
    world.apply(&[step::delete_tree("top")]).ok();
    world.restore_file("top/link/file", Some("taken")).error("not-found");
    world.run(&["purge", "--json", "top/link/file"]).reply().error("not-found");
    world.answering(&["purge", "top/link"], true);
    assert!(world.exists("../outside/file"));
}

#[test]
fn keep_false_is_permanent_only_for_what_it_covers_and_the_result_says_so() {
    let world = World::keeping_with(&unkept_target());
    world.files(&["target/a", "target/b", "source"]);
    let result = world.apply(&[step::delete("target/a")]).ok();
    assert_eq!((result.get("kept_until"), result.get("note")), (None, None));
    let result = world.apply(&[step::delete_tree("target"), step::delete("source")]).ok();
    assert_eq!(result["note"], "6 B is kept in the trash, and frees no space. The other 8 B is gone for good.");
    assert_eq!(world.kept(&[]), ["source"]);
    assert!(world.run(&["tools"]).exits(0).stdout.contains("unless the policy exempts it"));
}

#[test]
fn nothing_gets_to_where_it_would_not_be_kept_without_a_yes() {
    let world = World::keeping_with(&unkept_target());
    world.files(&["target/built", "source", "lost", "folder/a"]);
    world.delete_file("lost").ok();
    let replies = world.unchanged_by(|| {
        [
            world.move_file("source", "target/source"),
            world.apply(&[step::rename("source", "target/source"), step::delete_tree("target")]),
            world.apply(&[step::delete_tree("target"), step::rename("folder", "target")]),
            world.restore_file("lost", Some("target/lost")),
        ]
    });
    replies.into_iter().for_each(|reply| drop(reply.error("approval-pending").says("keep = false")));
}

#[test]
fn a_yes_to_a_kept_delete_does_not_cover_one_that_has_become_permanent() {
    let world = World::with_policy("keep = \"7d\"\nkeep_max = \"1KiB\"");
    world.files(&["a"]);
    let mut terminal = world.terminal(&["delete", "a"]);
    terminal.expect("[y");
    world.write("a", [0; 2_000]);
    terminal.send("y\n");
    assert!(terminal.exits(1).contains("conflict"));
    assert!(world.exists("a"));
}

#[test]
fn a_remembered_yes_to_kept_deletes_does_not_reach_past_the_cap() {
    let world = World::with_policy("keep = \"7d\"\nkeep_max = \"1KiB\"");
    world.files(&["a", "b"]);
    world.write("large", [0; 2_000]);
    let mut client = Host::with_forms(Era::Handshake).connect(&mut world.command(&["serve"]));
    let id = client.begin_call(&delete_file("a"));
    let form = client.receive(|message| message["method"] == "elicitation/create");
    client.answer(&form, json!({"action": "accept", "content": {"approve": true, "remember": true}}));
    client.reply(id).ok();
    client.call(&delete_file("b")).ok();

    client.begin_call(&delete_file("large"));
    let form = client.receive(|message| message["method"] == "elicitation/create");
    assert!(form["params"]["message"].as_str().unwrap().contains("Permanent"), "{form:#}");
    assert_eq!(world.names(), ["large"]);
}
