//! Under the stateless protocol, a call that returned a form keeps its place until the host repeats it.

use serde_json::{Value, json};

use crate::steps::yes;
use crate::support::{ALLOW_ALL, Client, Era, Host, World, delete_file, move_file, rule};

fn backup() -> Value {
    move_file("cfg", "cfg.bak")
}

/// Sends the backup, which asks, and behind it two moves that do not. Gives their ids, and the form's state.
fn start(settings: &str) -> (World, Client, [u64; 2], Value) {
    let world = World::with_policy(&format!("{settings}\n{}{ALLOW_ALL}", rule("ask", "", &["*.bak"])));
    world.files(&["cfg", "cfg.new", "cfg.next", "other"]);
    let mut client = Host::with_forms(Era::Stateless).connect(&mut world.command(&["serve"]));
    let calls = [backup(), move_file("cfg.new", "cfg"), move_file("cfg.next", "cfg.new")];
    let [asking, behind @ ..] = calls.map(|call| client.begin_call(&call));
    let state = client.response(asking)["result"]["requestState"].clone();
    assert!(state.is_string());
    (world, client, behind, state)
}

fn repeat(client: &mut Client, state: &Value, responses: Value) -> u64 {
    let mut params = Client::call_params(&backup());
    (params["requestState"], params["inputResponses"]) = (state.clone(), responses);
    client.begin("tools/call", params)
}

#[test]
fn the_repeated_call_goes_before_those_that_were_sent_after_the_first() {
    let (world, mut client, behind, state) = start("");
    client.call(&delete_file("other")).ok();
    client.assert_held(behind[0]);
    let asked_again = repeat(&mut client, &state, json!({}));
    let state = client.response(asked_again)["result"]["requestState"].clone();
    client.assert_held(behind[0]);
    let answered = repeat(&mut client, &state, json!({"approval": yes()}));
    for id in [answered, behind[0], behind[1]] {
        client.reply(id).ok();
    }
    assert_eq!(["cfg.bak", "cfg", "cfg.new"].map(|name| world.read(name)), ["cfg", "cfg.new", "cfg.next"]);
}

#[test]
fn calls_behind_a_form_that_takes_too_long_are_refused_and_its_answer_still_counts() {
    let (world, mut client, behind, state) = start("approval_wait = \"2s\"");
    for id in behind {
        client.reply(id).error("conflict").says("earlier call");
    }
    let answered = repeat(&mut client, &state, json!({"approval": yes()}));
    client.reply(answered).ok();
    client.call(&move_file("cfg.new", "cfg")).ok();
    assert_eq!(["cfg.bak", "cfg"].map(|name| world.read(name)), ["cfg", "cfg.new"]);
}

#[test]
fn calls_behind_a_form_are_refused_when_the_input_ends() {
    let (world, mut client, behind, _) = start("");
    client.close_input();
    for id in behind {
        client.reply(id).error("conflict");
    }
    client.finish().0.exits(0);
    assert_eq!(world.read("cfg"), "cfg");
}
