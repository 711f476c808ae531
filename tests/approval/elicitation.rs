//! The host's form, in both eras.

use std::time::Duration;

use serde_json::json;

use crate::person::{MENU_END, accept, asking, assert_holds, yes};
use crate::support::{Era, delete_file, move_file, rule};

/// A `decline` that comes sooner than a person could give it is the host's own.
fn read_the_form() {
    std::thread::sleep(Duration::from_millis(600));
}

#[test]
fn the_form_has_two_booleans_that_start_false_and_a_yes_acts() {
    for era in Era::BOTH {
        let world = asking(&["a"]);
        let mut client = world.serve_with_forms(era);
        let form = world.unchanged_by(|| client.form_for(&delete_file("a")));
        let schema = &form.params["requestedSchema"];
        assert_eq!(schema["required"], json!(["approve"]));
        let fields = schema["properties"].as_object().unwrap();
        assert_eq!(fields.keys().collect::<Vec<_>>(), ["approve", "remember"]);
        assert!(fields.values().all(|field| field["type"] == "boolean" && field["default"] == false), "{schema}");
        assert_holds(form.message(), &["test-host", &world.abs("a"), "Permanent"]);

        assert_eq!(client.fill(&form, yes()).ok(), json!({"path": world.abs("a")}));
        assert!(!world.exists("a") && world.pending_ids().is_empty());
        world.assert_logged("ok", "person", "host");
    }
}

#[test]
fn false_and_a_person_s_decline_deny() {
    let world = asking(&["a"]);
    for era in Era::BOTH {
        let mut client = world.serve_with_forms(era);
        for no in [
            accept(json!({"approve": false})),
            accept(json!({"approve": false, "remember": true})),
            json!({"action": "decline"}),
            json!({"action": "decline", "content": {"approve": true}}),
        ] {
            let form = client.form_for(&delete_file("a"));
            if no["action"] == "decline" {
                read_the_form();
            }
            world.unchanged_by(|| client.fill(&form, no)).error("denied");
            world.assert_logged("denied", "person", "host");
        }
    }
    assert!(world.pending_ids().is_empty());
}

#[test]
fn a_decline_that_comes_at_once_is_the_host_s_and_leaves_it_to_the_queue() {
    for era in Era::BOTH {
        let world = asking(&["a"]);
        let mut client = world.serve_with_forms(era);
        let reply = client.call_answering(&delete_file("a"), json!({"action": "decline"}));
        assert_eq!(world.pending_ids(), [reply.error("approval-pending").id()]);
        world.assert_logged("approval-pending", "nobody", "");

        let mut review = world.terminal(&["review"]);
        review.expect(MENU_END);
        let form = client.form_for(&delete_file("a"));
        let id = client.submit(&form, json!({"action": "decline"}));
        assert_eq!(client.receive_within(Duration::from_millis(200), |message| message["result"].is_object()), None);
        review.send("y");
        client.reply(id).ok();
        world.assert_logged("ok", "person", "review");
    }
}

#[test]
fn what_is_no_clear_answer_leaves_it_to_the_queue() {
    for era in Era::BOTH {
        let world = asking(&["a"]);
        let mut client = world.serve_with_forms(era);
        for unclear in [
            accept(json!({})),
            accept(json!({"remember": true})),
            accept(json!({"approve": "true"})),
            accept(json!({"approve": 1})),
            accept(json!({"approve": null})),
            accept(json!([true])),
            json!({"action": "accept"}),
            json!({"action": "cancel"}),
            json!({"action": "cancel", "content": {"approve": true}}),
            json!({"action": "sure", "content": {"approve": true}}),
            json!({"content": {"approve": true}}),
            json!({}),
        ] {
            let reply = world.unchanged_by(|| client.call_answering(&delete_file("a"), unclear.clone()));
            assert_eq!(reply.outcome(), "approval-pending", "{era:?}: {unclear}");
        }
        world.review("y");
        client.call(&delete_file("a")).ok();
        world.assert_logged("ok", "person", "review");
    }
}

#[test]
fn an_error_from_the_host_leaves_it_to_the_queue() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Handshake);
    let form = client.form_for(&delete_file("a"));
    let error = json!({"code": -32601, "message": "Method not found"});
    client.send(&json!({"jsonrpc": "2.0", "id": form.carrier["id"], "error": error}));
    let pending = client.reply(form.call_id).error("approval-pending");
    assert_eq!(world.pending_ids(), [pending.id()]);
    assert!(world.exists("a"));
}

#[test]
fn after_a_cancelled_form_the_call_waits_for_an_attached_reviewer() {
    for era in Era::BOTH {
        let world = asking(&["a"]);
        let (mut review, mut client) = (world.reviewer(), world.serve_with_forms(era));
        let form = client.form_for(&delete_file("a"));
        let id = client.submit(&form, json!({"action": "cancel"}));
        review.press("y");
        client.reply(id).ok();
    }
}

#[test]
fn review_answers_for_a_silent_host_whose_form_is_then_withdrawn() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Handshake);
    let form = client.form_for(&delete_file("a"));
    assert_holds(&world.review("y"), &["Approved. It is done."]);
    client.reply(form.call_id).ok();
    let withdrawal = client.receive(|message| message["method"] == "notifications/cancelled");
    assert_eq!(withdrawal["params"]["requestId"], form.carrier["id"]);
    world.assert_logged("ok", "person", "review");
}

#[test]
fn the_first_answer_counts() {
    for era in Era::BOTH {
        let world = asking(&["a"]);
        let mut client = world.serve_with_forms(era);
        let form = client.form_for(&delete_file("a"));
        world.review("nstill needed");
        client.fill(&form, yes()).error("denied").says("still needed");
        assert!(world.exists("a"));
    }
}

#[test]
fn a_yes_after_the_host_cancelled_does_nothing_until_the_call_is_repeated() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Handshake);
    let form = client.form_for(&delete_file("a"));
    client.notify("notifications/cancelled", json!({"requestId": form.call_id}));
    client.receive(|message| message["method"] == "notifications/cancelled");
    client.submit(&form, yes());
    assert_holds(&world.review("y"), &["tell the agent to go on"]);
    assert!(world.exists("a"));
    assert_eq!(world.log()[0]["outcome"], "denied");
    world.assert_logged("approved", "person", "review");
    client.call(&delete_file("a")).ok();
}

#[test]
fn a_yes_right_behind_the_cancellation_does_not_act() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Handshake);
    let form = client.form_for(&delete_file("a"));
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": form.call_id}});
    let late = json!({"jsonrpc": "2.0", "id": form.carrier["id"], "result": yes()});
    client.send_bytes(format!("{cancel}\n{late}\n"));
    client.finish().0.exits(0);
    assert!(world.exists("a"));
}

#[test]
fn a_form_that_outlasts_its_call_still_counts_for_the_repeated_one() {
    let world = asking(&["a"]);
    // Queued first, so that the short time ends the call's wait but not the answer's life.
    world.serve(Era::Handshake).call(&delete_file("a")).error("approval-pending");
    world.policy("approval_ttl = \"200ms\"");
    let mut client = world.serve_with_forms(Era::Handshake);
    let form = client.form_for(&delete_file("a"));
    client.reply(form.call_id).error("approval-pending");
    world.policy("");
    client.submit(&form, yes());
    world.until_pending(0);
    assert!(world.exists("a"));
    client.call(&delete_file("a")).ok();
}

#[test]
fn a_target_that_appears_under_the_form_is_not_overwritten() {
    for era in Era::BOTH {
        let world = asking(&["a"]);
        let (mut client, call) = (world.serve_with_forms(era), move_file("a", "b"));
        let form = client.form_for(&call);
        world.files(&["b"]);
        let id = client.submit(&form, yes());
        match era {
            Era::Handshake => drop(client.reply(id).error("conflict")),
            Era::Stateless => assert_holds(client.form_after(&call, id).message(), &[&world.abs(""), "overwrite  b"]),
        }
        assert_eq!([world.read("a"), world.read("b")], ["a", "b"]);
    }
}

#[test]
fn a_rule_added_under_the_form_denies() {
    for era in Era::BOTH {
        let world = asking(&["a"]);
        let mut client = world.serve_with_forms(era);
        let form = client.form_for(&delete_file("a"));
        world.policy(&rule("deny", "", &["a"]));
        world.unchanged_by(|| client.fill(&form, yes())).error("denied");
        // The stateless call is judged anew before its answer is looked at.
        let (decided_by, channel) = if era == Era::Handshake { ("person", "host") } else { ("policy", "") };
        world.assert_logged("denied", decided_by, channel);
    }
}

#[test]
fn each_of_two_open_forms_answers_its_own_call() {
    for era in Era::BOTH {
        let world = asking(&["a", "b"]);
        let mut client = world.serve_with_forms(era);
        let [first, second] = ["a", "b"].map(|name| client.form_for(&delete_file(name)));
        client.fill(&second, yes()).ok();
        client.fill(&first, accept(json!({"approve": false}))).error("denied");
        assert_eq!(world.names(), ["a"]);
    }
}
