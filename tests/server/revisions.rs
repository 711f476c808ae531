//! Where the revisions of MCP differ, the server follows the one in use.

use serde_json::{Value, json};

use crate::support::{Client, Era, Host, World, batch, delete_file, step};

const WITH_HANDSHAKE: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

fn connect(world: &World, version: &str) -> Client {
    let mut client = Host::new(Era::Handshake).start(&mut world.command(&["serve"]));
    let mut greeting = client.host.greeting();
    greeting["protocolVersion"] = version.into();
    assert_eq!(client.request("initialize", greeting)["result"]["protocolVersion"], version);
    client
}

/// A client for each revision, oldest first.
fn each_revision(world: &World) -> Vec<Client> {
    let mut stateless = world.serve(Era::Stateless);
    stateless.request("server/discover", json!({}));
    WITH_HANDSHAKE.iter().map(|version| connect(world, version)).chain([stateless]).collect()
}

fn call_message(client: &Client, id: u64, call: &Value) -> Value {
    client.host.message(id, "tools/call", Client::call_params(call))
}

#[test]
fn an_unknown_tool_is_a_protocol_error_and_is_logged() {
    let world = World::allowing();
    for mut client in each_revision(&world) {
        let error = &client.request("tools/call", json!({"name": "shred", "arguments": {}}))["error"];
        assert_eq!(error["code"], -32602);
        assert!(error["message"].as_str().unwrap().contains("delete_file"), "{error}");
    }
    assert_eq!(world.log().iter().filter(|call| call["outcome"] == "invalid-params").count(), 5);
}

#[test]
fn an_id_that_cannot_be_read_is_null_until_the_revision_that_leaves_it_out() {
    let world = World::allowing();
    let unopened = Host::new(Era::Handshake).start(&mut world.command(&["serve"]));
    let is_null = [true, true, true, true, false, false];
    for (mut client, is_null) in [unopened].into_iter().chain(each_revision(&world)).zip(is_null) {
        for line in ["{\"id\": 1, oops", "42", r#"{"jsonrpc": "2.0", "id": null, "method": "ping"}"#] {
            client.send_bytes(format!("{line}\n"));
            let response = client.receive(|message| message.get("error").is_some());
            assert_eq!(response.get("id"), is_null.then_some(&Value::Null), "{line}");
        }
    }
}

#[test]
fn a_batch_of_messages_gets_one_list_of_responses() {
    let world = World::allowing();
    world.files(&["a"]);
    let mut client = connect(&world, "2025-03-26");
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    client.send(&json!([notification]));
    client.send(&json!([
        call_message(&client, 10, &batch(&[step::rename("a", "b")])),
        notification,
        call_message(&client, 11, &delete_file("b")),
        {"jsonrpc": "2.0", "id": 12, "method": "ping"},
        {"jsonrpc": "2.0", "id": 13, "method": "initialize", "params": client.host.greeting()},
        7,
    ]));
    let responses = client.receive(|_| true);
    let to = |id: Value| responses.as_array().unwrap().iter().find(|response| response["id"] == id).unwrap();
    assert_eq!([10, 11].map(|id| &to(id.into())["result"]["isError"]), [false, false]);
    assert_eq!(to(12.into())["result"], json!({}));
    assert_eq!([13.into(), Value::Null].map(|id| &to(id)["error"]["code"]), [-32600, -32600]);
    assert_eq!((responses.as_array().unwrap().len(), world.names().len()), (5, 0));

    client.send(&json!([]));
    assert_eq!(client.receive(|_| true)["error"]["code"], -32600);
}

#[test]
fn a_cancelled_call_is_left_out_of_its_batch_s_responses() {
    let world = World::allowing();
    let (_lock, mut client) = (world.hold_batch_lock(), connect(&world, "2025-03-26"));
    let ping = json!({"jsonrpc": "2.0", "id": 11, "method": "ping"});
    client.send(&json!([call_message(&client, 10, &batch(&[step::make_dir("d")])), ping]));
    client.cancel(10);
    assert_eq!(client.receive(|_| true), json!([{"jsonrpc": "2.0", "id": 11, "result": {}}]));
}

#[test]
fn the_other_revisions_have_no_batches_of_messages() {
    let world = World::allowing();
    world.files(&["a"]);
    let mut clients = each_revision(&world);
    clients.remove(1);
    for mut client in clients {
        client.send(&json!([call_message(&client, 10, &delete_file("a"))]));
        assert_eq!(client.receive(|_| true)["error"]["code"], -32600);
        client.finish();
    }
    assert!(world.exists("a"));
}

#[test]
fn a_stateless_retry_without_the_answer_gets_the_form_again() {
    let world = World::with_policy("");
    world.files(&["a"]);
    let mut client = Host::with_forms(Era::Stateless).connect(&mut world.command(&["serve"]));
    let mut params = Client::call_params(&delete_file("a"));
    for responses in [None, None, Some(json!({})), Some(json!({"other": {"action": "accept"}}))] {
        responses.into_iter().for_each(|responses| params["inputResponses"] = responses);
        let result = &client.request("tools/call", params.clone())["result"];
        assert_eq!(result["resultType"], "input_required", "{result}");
        params["requestState"] = result["requestState"].clone();
    }
}

#[test]
fn every_stateless_result_names_the_server_and_no_other_does() {
    let world = World::with_policy("");
    world.files(&["a"]);
    let mut client = Host::with_forms(Era::Stateless).connect(&mut world.command(&["serve"]));
    let [failing, asking] = ["missing", "a"].map(|path| ("tools/call", Client::call_params(&delete_file(path))));
    for (method, params) in [("server/discover", json!({})), ("tools/list", json!({})), failing.clone(), asking] {
        let result = &client.request(method, params)["result"];
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "fsgate", "{result}");
    }
    let result = &world.serve(Era::Handshake).request(failing.0, failing.1)["result"];
    assert_eq!(result.as_object().unwrap().keys().collect::<Vec<_>>(), ["content", "isError"]);
}

#[test]
fn a_stateless_request_must_say_what_it_speaks() {
    let world = World::allowing();
    let mut client = world.serve(Era::Stateless);
    let [version, capabilities] =
        ["protocolVersion", "clientCapabilities"].map(|key| format!("io.modelcontextprotocol/{key}"));
    for (key, value, code) in
        [(&version, json!("2099-01-01"), -32022), (&version, json!(7), -32602), (&capabilities, Value::Null, -32602)]
    {
        let mut message = client.host.message(1, "tools/list", json!({}));
        message["params"]["_meta"][key] = value;
        client.send(&message);
        assert_eq!(client.response(1)["error"]["code"], code);
    }
}

#[test]
fn the_instructions_name_the_roots_and_where_relative_paths_start() {
    let world = World::allowing();
    world.mkdir("../second\u{202e}");
    for (era, method) in [(Era::Handshake, "initialize"), (Era::Stateless, "server/discover")] {
        let mut client = Host::new(era).start(&mut world.command(&["serve", ".", "../second\u{202e}"]));
        let response = client.request(method, client.host.greeting());
        let (text, root) = (response["result"]["instructions"].as_str().unwrap(), world.root.display());
        assert!(text.contains(&format!("{root}, {}/second\\u202e", world.base.display())), "{text}");
        assert!(text.contains(&format!("A relative path starts at {root}.")), "{text}");
    }
}
