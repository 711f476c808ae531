//! The MCP server, in both protocol eras.

use serde_json::{Value, json};

use crate::support::{Client, Era, Host, Wire, World, batch, delete_file, move_file, step};

fn tools(client: &mut Client) -> Vec<Value> {
    let response = client.request("tools/list", json!({}));
    response["result"]["tools"].as_array().unwrap().clone()
}

/// Hosts and model APIs fail on each of these.
fn assert_flat(schema: &Value) {
    for key in ["oneOf", "anyOf", "allOf", "$ref", "$defs", "$schema", "format"] {
        assert!(schema.get(key).is_none(), "{key} in {schema}");
    }
    assert!(schema["type"].is_string(), "no single type in {schema}");
    let properties = schema["properties"].as_object().into_iter().flat_map(|map| map.values());
    properties.chain(schema.get("items")).for_each(assert_flat);
}

fn assert_conforms(value: &Value, schema: &Value) {
    let kind = match value {
        Value::Object(_) if schema["additionalProperties"] == true => "object",
        Value::Object(fields) => {
            for key in schema["required"].as_array().into_iter().flatten() {
                assert!(fields.contains_key(key.as_str().unwrap()), "no {key} in {value}");
            }
            fields.iter().for_each(|(key, field)| assert_conforms(field, &schema["properties"][key]));
            "object"
        }
        Value::Array(items) => {
            items.iter().for_each(|item| assert_conforms(item, &schema["items"]));
            "array"
        }
        Value::String(_) => "string",
        Value::Number(_) => "integer",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    assert_eq!(schema["type"], kind, "{value} against {schema}");
}

#[test]
fn both_tools_work_in_each_era_over_pipes_and_socket_pairs() {
    for era in Era::BOTH {
        for wire in [Wire::Pipes, Wire::SocketPairs] {
            let world = World::allowing();
            world.files(&["src/old.ts", "tmp/run.log"]);
            let mut client = Host { wire, ..Host::new(era) }.connect(&mut world.command(&["serve"]));
            assert_eq!(
                client.call(&move_file("src/old.ts", "src/new.ts")).ok(),
                json!({"from": world.abs("src/old.ts"), "to": world.abs("src/new.ts")})
            );
            assert_eq!(client.call(&delete_file("tmp/run.log")).ok(), json!({"path": world.abs("tmp/run.log")}));
            client.call(&delete_file("tmp/run.log")).error("not-found");
            assert_eq!(world.names(), ["src", "src/new.ts", "tmp"]);
            let (run, unclaimed) = client.finish();
            assert!(run.exits(0).stderr.is_empty() && unclaimed.is_empty());
        }
    }
}

#[test]
fn the_handshake_agrees_on_each_earlier_version() {
    let world = World::allowing();
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = Host::new(Era::Handshake).start(&mut world.command(&["serve"]));
        let mut greeting = client.host.greeting();
        greeting["protocolVersion"] = version.into();
        let result = &client.request("initialize", greeting)["result"];
        assert_eq!(result["protocolVersion"], version);
        assert_eq!(result["serverInfo"]["name"], "fsgate");
        assert!(result["capabilities"]["tools"].is_object());
        client.notify("notifications/initialized", json!({}));
        assert_eq!(client.request("ping", json!({}))["result"], json!({}));
        client.call(&delete_file("missing")).error("not-found");
    }
}

#[test]
fn a_stateless_client_can_discover_the_server_and_gets_complete_results() {
    let world = World::allowing();
    world.files(&["a"]);
    let mut client = world.serve(Era::Stateless);
    let found = client.request("server/discover", json!({}));
    assert!(found["result"]["supportedVersions"].to_string().contains("2026-07-28"), "{found}");
    let response = client.request("tools/call", Client::call_params(&delete_file("a")));
    assert_eq!(response["result"]["resultType"], "complete");
}

#[test]
fn tools_have_flat_schemas_and_honest_annotations() {
    for era in Era::BOTH {
        let world = World::allowing();
        let tools = tools(&mut world.serve(era));
        let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
        assert_eq!(names, ["move_file", "delete_file", "apply_changes"]);
        assert_eq!(tools[0]["inputSchema"]["required"], json!(["from", "to"]));
        assert_eq!(tools[1]["inputSchema"]["required"], json!(["path"]));
        for tool in &tools {
            assert_flat(&tool["inputSchema"]);
            assert_flat(&tool["outputSchema"]);
            assert_eq!(tool["inputSchema"]["additionalProperties"], false);
            assert!((40..2048).contains(&tool["description"].as_str().unwrap().len()));
            let hints = ["destructiveHint", "readOnlyHint", "openWorldHint"];
            assert_eq!(hints.map(|hint| &tool["annotations"][hint]), [true, false, false]);
        }
    }
}

#[test]
fn a_host_that_checks_errors_against_output_schemas_gets_none() {
    let world = World::allowing();
    let gemini = Host { name: "gemini-cli-mcp-client".into(), ..Host::new(Era::Handshake) };
    let tools = tools(&mut gemini.connect(&mut world.command(&["serve"])));
    assert_eq!(tools.iter().map(|tool| tool.get("outputSchema")).collect::<Vec<_>>(), [None; 3]);
}

#[test]
fn calls_and_results_conform_to_the_schemas() {
    let world = World::allowing();
    world.files(&["a", "c", "d"]);
    let mut client = world.serve(Era::Handshake);
    let tools = tools(&mut client);
    let changes = batch(&[step::make_dir("e"), step::overwrite("c", "d"), step::delete_tree("e")]);
    let mut dry_run = changes.clone();
    dry_run["params"]["dry_run"] = true.into();
    for (tool, call) in [(0, move_file("a", "b")), (1, delete_file("b")), (2, dry_run), (2, changes)] {
        assert_conforms(&call["params"], &tools[tool]["inputSchema"]);
        assert_conforms(&client.call(&call).ok(), &tools[tool]["outputSchema"]);
    }
}

#[test]
fn the_tools_option_hides_and_refuses_the_others() {
    let world = World::allowing();
    world.files(&["a"]);
    let mut command = world.command(&["serve", "--tools", "move_file,delete_file"]);
    let mut client = Host::new(Era::Handshake).connect(&mut command);
    assert_eq!(tools(&mut client).len(), 2);
    let hidden = Client::call_params(&batch(&[step::delete("a")]));
    assert_eq!(world.unchanged_by(|| client.request("tools/call", hidden))["error"]["code"], -32602);
    client.call(&delete_file("a")).ok();
    world.run(&["serve", "--tools", "shred"]).exits(2).says("delete_file");
}

#[test]
fn calls_sent_together_each_get_their_own_reply() {
    for era in Era::BOTH {
        let world = World::allowing();
        let names: Vec<_> = (0..100).map(|n| n.to_string()).collect();
        names.iter().for_each(|name| world.write(name, ""));
        let mut client = world.serve(era);
        let ids: Vec<_> = names.iter().map(|name| client.begin_call(&delete_file(name))).collect();
        client.close_input();
        for (id, name) in ids.into_iter().zip(&names) {
            assert_eq!(client.reply(id).ok()["path"], world.abs(name));
        }
        client.finish().0.exits(0);
    }
}

#[test]
fn a_warning_stays_off_standard_output() {
    let world = World::allowing();
    world.write(world.state.join("journal/000000000000"), "{\"version\":999}\n");
    let mut client = world.serve(Era::Handshake);
    client.call(&delete_file("a")).error("not-found");
    let (run, unclaimed) = client.finish();
    run.exits(0).says("newer");
    assert!(unclaimed.is_empty());
}

#[test]
fn no_hint_names_a_tool_that_is_not_offered() {
    let world = World::allowing();
    world.files(&["full/a"]);
    let mut client = Host::new(Era::Handshake).connect(&mut world.command(&["serve", "--tools", "delete_file"]));
    assert_eq!(client.call(&delete_file("full")).error("not-empty").0.get("hint"), None);
}

#[test]
fn each_stateless_call_is_checked_and_logged_by_its_own_fields() {
    let world = World::allowing();
    world.files(&["a", "b", "c"]);
    let mut client = world.serve(Era::Stateless);
    client.call(&delete_file("a")).ok();
    client.host.name = "another".into();
    client.call(&delete_file("b")).ok();
    assert_eq!(world.log()[1]["requester"], "MCP client \"another\"");
    client.send(
        &json!({"jsonrpc": "2.0", "id": 99, "method": "tools/call", "params": Client::call_params(&delete_file("c"))}),
    );
    assert!(client.response(99)["error"].is_object() && world.exists("c"));
}

#[test]
fn a_folder_that_was_swapped_since_the_last_call_is_walked_anew() {
    let world = World::allowing();
    world.files(&["d/e/a", "d/e/b", "d/e/c", "../outside/e/c"]);
    std::thread::sleep(std::time::Duration::from_millis(30));
    let mut client = world.serve(Era::Handshake);
    client.call(&delete_file("d/e/a")).ok();
    client.call(&delete_file("d/e/b")).ok();
    std::fs::rename(world.path("d"), world.path("was-d")).unwrap();
    world.symlink("d", "../outside");
    client.call(&delete_file("d/e/c")).error("forbidden");
    assert!(world.exists("was-d/e/c") && world.exists("../outside/e/c"));
}
