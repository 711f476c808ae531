//! What the log and the queue say of an answer, and how long a call waits for one.

use std::fs;

use crate::person::{asking, assert_holds, yes};
use crate::support::{Era, delete_file};

#[test]
fn an_answer_is_in_the_log_before_any_call_has_used_it() {
    for (keys, outcome, used) in [("y", "approved", "ok"), ("nstill needed", "denied", "denied")] {
        let world = asking(&["a"]);
        let id = world.leave_pending(&delete_file("a"));
        world.review(keys);
        world.assert_logged(outcome, "person", "review");
        let answer = world.log().pop().unwrap();
        assert_eq!([&answer["tool"], &answer["request"]], ["answer", &id]);
        assert_holds(answer["message"].as_str().unwrap(), &["delete", &world.abs("a"), &keys[1..]]);

        // From then on the call shows it.
        world.delete_file("a");
        world.assert_logged(used, "person", "review");
        assert_eq!(world.log().len(), 2);
    }
}

#[test]
fn the_log_keeps_who_approved_when_the_check_after_it_fails() {
    let world = asking(&["a", "b"]);
    let mut client = world.serve_with_forms(Era::Handshake);
    let form = client.form_for(&delete_file("a"));
    fs::remove_file(world.path("a")).unwrap();
    client.fill(&form, yes()).error("conflict").says(&world.abs("a"));
    world.assert_logged("conflict", "person", "host");

    let form = client.form_for(&delete_file("b"));
    world.policy("broken");
    client.fill(&form, yes()).error("config-error");
    world.assert_logged("config-error", "person", "host");
}

#[test]
fn a_no_does_not_answer_a_later_call() {
    let world = asking(&["a"]);
    world.leave_pending(&delete_file("a"));
    world.review("n");
    world.delete_file("a").error("denied");
    assert_eq!([world.leave_pending(&delete_file("a"))], *world.pending_ids());
}

#[test]
fn a_request_whose_file_is_gone_is_not_listed() {
    let world = asking(&["a", "b"]);
    let ids = ["a", "b"].map(|name| world.leave_pending(&delete_file(name)));
    fs::remove_file(world.path("a")).unwrap();
    assert_eq!(world.pending_ids(), ids[1..]);
}

#[test]
fn approval_wait_ends_the_wait_for_a_reviewer() {
    let world = asking(&["a"]);
    world.policy("approval_wait = \"300ms\"");
    let _review = world.reviewer();
    let mut client = world.serve(Era::Handshake);
    let id = client.begin_call(&delete_file("a"));
    let is_reply = |message: &serde_json::Value| message["id"] == id;
    let reply =
        client.receive_within(std::time::Duration::from_secs(30), is_reply).expect("less than the default wait");
    assert!(reply.to_string().contains("approval-pending"), "{reply}");
}
