//! A call that waits for its answer: what goes on meanwhile, and what ends the wait.

use rustix::process::Signal;
use serde_json::json;

use crate::person::{MENU_END, asking, assert_holds};
use crate::support::{Client, Era, Host, Running, batch, delete_file, rule, step, wait_until};

#[test]
fn a_waiting_batch_blocks_no_other_call_here_or_in_another_process() {
    for era in Era::BOTH {
        let world = asking(&["a", "1.log", "2.log", "3.log"]);
        world.policy(&rule("allow", "", &["*.log"]));
        let (mut review, mut client) = (world.reviewer(), world.serve(era));
        let waiting = client.begin_call(&batch(&[step::delete("a")]));
        world.until_pending(1);
        client.call(&delete_file("1.log")).ok();
        client.call(&batch(&[step::delete("2.log")])).ok();
        world.apply(&[step::delete("3.log")]).ok();
        assert_eq!(world.names(), ["a"]);
        review.press("y");
        client.reply(waiting).ok();
    }
}

#[test]
fn a_command_that_waits_for_a_reviewer_says_so() {
    let world = asking(&["a"]);
    let mut review = world.reviewer();
    let mut waiting = Running::start(&mut world.command(&["delete", "a"]));
    wait_until("the notice", || waiting.stderr().contains("waiting for an answer").then_some(()));
    review.press("y");
    waiting.finish().exits(0);
}

#[test]
fn more_calls_can_wait_than_there_are_open_files() {
    let world = asking(&["a.log"]);
    world.policy(&rule("allow", "", &["*.log"]));
    let few_files = ["sh", "-c", "ulimit -n 64; exec \"$@\"", "sh"];
    let mut client = Host::with_forms(Era::Handshake).connect(&mut world.command_under(&few_files, &["serve"]));
    for name in (0..80).map(|number| number.to_string()) {
        world.files(&[&name]);
        client.form_for(&delete_file(&name));
    }
    client.call(&delete_file("a.log")).ok();
}

#[test]
fn a_waiting_call_reports_progress() {
    let world = asking(&["a"]);
    let (_review, mut client) = (world.reviewer(), world.serve(Era::Handshake));
    let mut params = Client::call_params(&delete_file("a"));
    params["_meta"] = json!({"progressToken": "wait"});
    client.begin("tools/call", params);
    let progress = client.receive(|message| message["method"] == "notifications/progress");
    assert_eq!(progress["params"]["progressToken"], "wait");
}

#[test]
fn the_end_of_input_leaves_a_waiting_call_pending() {
    for host in [Host::new(Era::Handshake), Host::new(Era::Stateless), Host::with_forms(Era::Handshake)] {
        let world = asking(&["a"]);
        let (_review, mut client) = (world.reviewer(), host.connect(&mut world.command(&["serve"])));
        let id = client.begin_call(&delete_file("a"));
        world.until_pending(1);
        client.close_input();
        let pending = client.reply(id).error("approval-pending");
        client.finish().0.exits(0);
        assert_eq!(world.pending_ids(), [pending.id()]);
        assert!(world.exists("a"));
    }
}

#[test]
fn a_call_stops_waiting_when_the_last_reviewer_is_gone() {
    let world = asking(&["a"]);
    let mut review = world.reviewer();
    let mut call = world.start_call(&delete_file("a"));
    review.expect(MENU_END);
    assert!(call.is_alive());
    review.process.signal(Signal::KILL);
    call.finish().reply().error("approval-pending");
}

#[test]
fn a_yes_to_an_interrupted_call_waits_for_its_repeat() {
    let world = asking(&["a"]);
    let mut review = world.reviewer();
    let mut call = world.start_call(&delete_file("a"));
    review.expect(MENU_END);
    call.signal(Signal::TERM);
    call.finish().exits(143);
    review.send("y");
    assert_holds(&review.expect("go on"), &["Approved."]);
    assert!(world.exists("a"));
    world.delete_file("a").ok();
}
