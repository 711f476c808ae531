//! No input ends the server, and every call that was read gets its reply.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Client, Era, Host, Running, World, delete_file};

/// A line that deletes `path`, with `arguments` left for the test to spoil.
fn line(era: Era, id: u64, arguments: &str) -> String {
    let params = json!({"name": "delete_file", "arguments": "?"});
    Host::new(era).message(id, "tools/call", params).to_string().replace("\"?\"", arguments)
}

fn assert_still_serves(world: &World, client: &mut Client) {
    world.files(&["proof"]);
    client.call(&delete_file("proof")).ok();
}

#[test]
fn a_line_that_is_no_request_gets_an_error_and_the_server_goes_on() {
    let deep = "[".repeat(100_000);
    for era in Era::BOTH {
        let world = World::allowing();
        let mut client = world.serve(era);
        for (line, code) in [
            (&b"not json"[..], -32700),
            (b"{\"jsonrpc\": \"2.0\", \"id\": 1, \"meth", -32700),
            (b"\xff\xfe\0", -32700),
            (deep.as_bytes(), -32700),
            (b"42", -32600),
            (b"[]", -32600),
            (b"{}", -32600),
            (b"{\"jsonrpc\": \"2.0\", \"id\": 900, \"method\": 7}", -32600),
        ] {
            client.send_bytes([line, b"\n"].concat());
            let response = client.receive(|message| message.get("error").is_some());
            assert_eq!(response["error"]["code"], code, "{}", line.escape_ascii());
            assert_still_serves(&world, &mut client);
        }
    }
}

#[test]
fn no_first_message_ends_the_server() {
    for era in Era::BOTH {
        for first in [
            json!("noise"),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 900, "result": {}}),
            json!({"jsonrpc": "2.0", "id": 900, "method": "ping"}),
            json!({"jsonrpc": "2.0", "id": 900, "method": "tools/list"}),
            json!({"jsonrpc": "2.0", "id": 900, "method": "initialize", "params": {}}),
        ] {
            let world = World::allowing();
            let mut client = Host::new(era).start(&mut world.command(&["serve"]));
            client.send(&first);
            if era == Era::Handshake {
                client.request("initialize", client.host.greeting());
                client.notify("notifications/initialized", json!({}));
            }
            assert_still_serves(&world, &mut client);
        }
    }
}

#[test]
fn an_unknown_method_is_an_error_and_strays_are_ignored() {
    for era in Era::BOTH {
        let world = World::allowing();
        let mut client = world.serve(era);
        assert_eq!(client.request("files/shred", json!({}))["error"]["code"], -32601);
        client.notify("notifications/unheard_of", json!({}));
        client.notify("notifications/cancelled", json!({"requestId": 900}));
        client.answer(&json!({"id": 901}), json!({"action": "accept"}));
        assert_still_serves(&world, &mut client);
        assert_eq!(client.finish().1, [] as [Value; 0]);
    }
}

#[test]
fn wrong_or_repeated_arguments_are_a_tool_error_that_names_the_right_ones() {
    for era in Era::BOTH {
        let world = World::allowing();
        world.files(&["a", "b"]);
        let mut client = world.serve(era);
        for (id, arguments) in (900..).zip([
            r#"{"path": "a", "path": "b"}"#,
            r#"{"path": "a", "p\u0061th": "b"}"#,
            r#"{"path": "a", "force": true}"#,
            r#"{"file": "a"}"#,
            r#"{"path": 1}"#,
            "{}",
            "null",
        ]) {
            client.send_bytes(line(era, id, arguments) + "\n");
            client.reply(id).error("invalid-params").says("path");
        }
        assert_eq!(world.names(), ["a", "b"]);
    }
}

#[test]
fn a_repeated_key_around_the_arguments_does_nothing() {
    for era in Era::BOTH {
        let world = World::allowing();
        world.files(&["a", "b"]);
        let mut client = world.serve(era);
        client.send_bytes(line(era, 900, r#"{"path": "a"}, "arguments": {"path": "b"}"#) + "\n");
        client.receive(|message| message.get("error").is_some() || message["result"]["isError"] == true);
        assert_still_serves(&world, &mut client);
        assert_eq!(world.names(), ["a", "b"]);
    }
}

#[test]
fn an_oversized_message_is_refused_and_the_next_one_served() {
    let world = World::allowing();
    world.files(&["a"]);
    let mut client = world.serve(Era::Stateless);
    let padded = format!("{}{}", r#"{"path": "a"}"#, " ".repeat(16 << 20));
    client.send_bytes(line(Era::Stateless, 900, &padded) + "\n");
    client.receive(|message| message.to_string().contains("16 MiB"));
    assert_still_serves(&world, &mut client);
    assert_eq!(world.names(), ["a"]);
}

#[test]
fn a_message_may_arrive_in_pieces_and_the_last_needs_no_newline() {
    for era in Era::BOTH {
        let world = World::allowing();
        world.files(&["\u{e9}"]);
        let mut client = world.serve(era);
        line(era, 900, "{\"path\": \"\u{e9}\"}").bytes().for_each(|byte| client.send_bytes([byte]));
        client.close_input();
        client.reply(900).ok();
        client.finish().0.exits(0);
    }
}

#[test]
fn standard_input_may_be_a_file_as_an_editor_saves_it() {
    let world = World::allowing();
    world.files(&["a", "b"]);
    let [first, second] =
        [(1, "a"), (2, "b")].map(|(id, path)| line(Era::Stateless, id, &json!({"path": path}).to_string()));
    world.write("../input", format!("\u{feff}{first}\r\n\r\n{second}"));
    let input = File::open(world.path("../input")).unwrap();
    let run = Running::with_stdin(&mut world.command(&["serve"]), input).finish().exits(0);
    assert_eq!(run.json_lines().len(), 2, "{run:?}");
    assert!(world.names().is_empty());
}

#[test]
fn empty_input_is_a_clean_exit() {
    assert_eq!(World::allowing().run(&["serve"]).exits(0).stdout, "");
}
