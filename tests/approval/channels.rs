//! Which channel asks: the program, the host, the terminal, then the queue.

use serde_json::json;

use crate::person::{QUESTION, asking, assert_holds, yes};
use crate::support::{ALLOW_ALL, Era, Host, World, delete_file, rule};

#[test]
fn with_no_policy_a_call_is_left_pending_and_says_what_to_do() {
    let world = World::new();
    world.files(&["a"]);
    let pending = world.unchanged_by(|| world.delete_file("a")).error("approval-pending");
    let pending = pending.hints("`fsgate review`").hints("repeat this call");
    assert_eq!(world.pending_ids(), [pending.id()]);
    world.assert_logged("approval-pending", "nobody", "");
}

#[test]
fn the_program_comes_before_the_host_the_terminal_and_the_queue() {
    let world = asking(&["a", "b", "c", "d"]);
    world.approver("exit 0", "");
    let mut review = world.reviewer();
    for (era, name) in Era::BOTH.into_iter().zip(["a", "b"]) {
        world.serve_with_forms(era).call(&delete_file(name)).ok();
    }
    assert!(!world.terminal(&["delete", "c"]).exits(0).contains(QUESTION));
    world.delete_file("d").ok();
    assert!(world.log().iter().all(|call| call["channel"] == "program"));
    assert!(!review.transcript().contains("Request"));
    assert!(world.names().is_empty());
}

#[test]
fn the_host_and_the_terminal_ask_although_a_reviewer_is_attached() {
    let world = asking(&["a"]);
    let _review = world.reviewer();
    for era in Era::BOTH {
        world.serve_with_forms(era).call_answering(&delete_file("a"), yes()).ok();
        world.assert_logged("ok", "person", "host");
        world.files(&["a"]);
    }
    let mut prompt = world.terminal(&["delete", "a"]);
    prompt.expect(QUESTION);
    prompt.send("y\n");
    prompt.exits(0);
    world.assert_logged("ok", "person", "terminal");
}

#[test]
fn a_host_gets_a_form_only_if_it_offers_forms() {
    let world = asking(&["a"]);
    for era in Era::BOTH {
        let connect = |capabilities| Host { capabilities, ..Host::new(era) }.connect(&mut world.command(&["serve"]));
        connect(json!({})).call(&delete_file("a")).error("approval-pending");
        connect(json!({"elicitation": {"url": {}}})).call(&delete_file("a")).error("approval-pending");
        connect(json!({"elicitation": {}})).form_for(&delete_file("a"));
    }
}

#[test]
fn ask_in_host_false_leaves_it_to_the_queue() {
    for era in Era::BOTH {
        let world = asking(&["a"]);
        world.policy("ask_in_host = false");
        let mut client = world.serve_with_forms(era);
        client.call(&delete_file("a")).error("approval-pending");
        world.review("y");
        client.call(&delete_file("a")).ok();
        assert!(client.finish().1.is_empty());
    }
}

#[test]
fn call_never_prompts_on_its_terminal() {
    let world = asking(&["a"]);
    let screen = world.terminal(&["call", &delete_file("a").to_string()]).exits(3);
    assert!(screen.contains("approval-pending") && !screen.contains(QUESTION), "{screen}");
}

#[test]
fn a_piped_yes_is_no_answer_and_there_is_no_flag_for_one() {
    let world = asking(&["a"]);
    world.unchanged_by(|| {
        world.run_with_input(&["delete", "a"], "y\n").exits(3).says("fsgate review");
        world.run_with_input(&["review"], "y\n").exits(2).says("needs a terminal");
        world.run(&["delete", "--yes", "a"]).exits(2);
        world.delete_file("a").error("approval-pending");
    });
}

#[test]
fn unattended_denies_at_once_on_every_channel_and_still_allows() {
    let world = asking(&["a", "b.log"]);
    world.approver("exit 0", &format!("unattended = true\n{}", rule("allow", "", &["*.log"])));
    world.unchanged_by(|| {
        world.delete_file("a").error("denied").says("nobody is there to ask");
        for era in Era::BOTH {
            world.serve_with_forms(era).call(&delete_file("a")).error("denied");
        }
        world.terminal(&["delete", "a"]).exits(1);
    });
    world.assert_logged("denied", "policy", "");
    assert!(world.pending_ids().is_empty());
    world.delete_file("b.log").ok();
}

#[test]
fn nobody_is_asked_about_a_call_that_must_fail_or_a_dry_run() {
    let world = asking(&["full/a", "secret"]);
    world.policy(&rule("deny", "", &["secret"]));
    let mut client = world.serve_with_forms(Era::Handshake);
    for (path, code) in [("gone", "not-found"), ("full", "not-empty"), ("secret", "denied"), ("../x", "forbidden")] {
        client.call(&delete_file(path)).error(code);
    }
    let params = json!({"dry_run": true, "changes": [{"op": "delete", "path": "full/a"}]});
    assert_eq!(client.call(&json!({"tool": "apply_changes", "params": params})).ok()["verdict"], "ask");
    assert!(world.pending_ids().is_empty());
}

#[test]
fn undo_without_an_id_asks_even_where_the_policy_allows() {
    let world = asking(&["a"]);
    world.policy(ALLOW_ALL);
    world.move_file("a", "b").ok();
    world.unchanged_by(|| {
        world.run(&["undo"]).exits(3).says("always asks");
        world.run(&["undo", "--since", "10m"]).exits(3);
    });
    let mut prompt = world.terminal(&["undo"]);
    assert_holds(&prompt.expect(QUESTION), &[&world.abs(""), "move  b", "to  a", "always asks"]);
    prompt.send("y\n");
    prompt.exits(0);
    assert_eq!(world.names(), ["a"]);

    world.move_file("a", "c").ok();
    world.run(&["undo", world.log().pop().unwrap()["id"].as_str().unwrap()]).exits(0);
    assert_eq!(world.names(), ["a"]);
}
