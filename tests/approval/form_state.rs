//! The stateless era's `requestState`: good for one answer, to one request, on one server.

use serde_json::{Value, json};

use crate::person::{accept, asking, yes};
use crate::support::{Client, Era, World, delete_file};

/// Sends a yes with `state`, which must lead to nothing but a new form.
#[track_caller]
fn assert_asks_again(world: &World, client: &mut Client, path: &str, state: &Value) {
    world.unchanged_by(|| {
        let id = client.repeat(&delete_file(path), state, yes());
        assert_ne!(&client.form_after(&delete_file(path), id).carrier["requestState"], state);
    });
}

fn state_for(client: &mut Client, path: &str) -> Value {
    client.form_for(&delete_file(path)).carrier["requestState"].clone()
}

#[test]
fn a_state_that_the_server_did_not_give_out_approves_nothing() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Stateless);
    let real = state_for(&mut client, "a");
    let real = real.as_str().unwrap();
    let from_elsewhere = state_for(&mut world.serve_with_forms(Era::Stateless), "a");
    let request_id = json!(world.pending_ids()[0]);
    for state in [Value::Null, json!(""), json!(real[1..]), json!(format!("{real}0")), request_id, from_elsewhere] {
        assert_asks_again(&world, &mut client, "a", &state);
    }
}

#[test]
fn a_state_is_good_for_its_own_call_alone() {
    let world = asking(&["a", "b"]);
    let mut client = world.serve_with_forms(Era::Stateless);
    let state = state_for(&mut client, "a");
    assert_asks_again(&world, &mut client, "b", &state);

    let state = state_for(&mut client, "a");
    client.host.name = "another-host".into();
    assert_asks_again(&world, &mut client, "a", &state);
}

#[test]
fn a_state_is_used_up_by_any_answer() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Stateless);
    for (answer, outcome) in [
        (json!({"action": "cancel"}), "approval-pending"),
        (accept(json!({"approve": false})), "denied"),
        (yes(), "ok"),
    ] {
        let form = client.form_for(&delete_file("a"));
        assert_eq!(client.fill(&form, answer).outcome(), outcome);
        if !world.exists("a") {
            world.files(&["a"]);
        }
        assert_asks_again(&world, &mut client, "a", &form.carrier["requestState"]);
    }
}

#[test]
fn a_spare_state_ends_with_its_request() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Stateless);
    let spare = state_for(&mut client, "a");
    client.call_answering(&delete_file("a"), accept(json!({"approve": false}))).error("denied");
    assert_asks_again(&world, &mut client, "a", &spare);

    let spare = state_for(&mut client, "a");
    world.backdate(&world.pending_ids()[0], "request.json", "/request/time");
    assert_asks_again(&world, &mut client, "a", &spare);
}

#[test]
fn a_state_counts_for_nothing_once_the_host_may_not_ask() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Stateless);
    let form = client.form_for(&delete_file("a"));
    world.policy("ask_in_host = false");
    world.unchanged_by(|| client.fill(&form, yes())).error("approval-pending");
}
