//! The list of tools follows the policy's `keep`, and restores take their turn among other calls.

use serde_json::{Value, json};

use crate::support::{ALLOW_ALL, Client, Era, Host, World, batch, delete_file, move_file, step};

fn keeping() -> String {
    format!("keep = \"7d\"\n{ALLOW_ALL}")
}

fn tools(client: &mut Client) -> Vec<Value> {
    serde_json::from_value(client.request("tools/list", json!({}))["result"]["tools"].take()).unwrap()
}

#[test]
fn a_change_of_keep_is_announced_once_where_the_protocol_has_a_way() {
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
    for (era, expected) in [(Era::Handshake, vec![notification; 2]), (Era::Stateless, vec![])] {
        let world = World::allowing();
        let mut client = world.serve(era);
        assert_eq!(tools(&mut client).len(), 3);
        for (policy, count) in [(keeping(), 4), (format!("# The same.\n{}", keeping()), 4), (ALLOW_ALL.into(), 3)] {
            world.policy(&policy);
            (0..2).for_each(|_| drop(client.call(&delete_file("missing")).error("not-found")));
            let tools = tools(&mut client);
            assert_eq!((tools.len(), json!(tools).to_string().contains("permanent")), (count, count == 3));
        }
        assert_eq!(client.finish().1, expected);
    }
}

#[test]
fn the_handshake_declares_that_the_list_can_change() {
    let (world, host) = (World::allowing(), Host::new(Era::Handshake));
    let greeting = host.greeting();
    let mut client = host.start(&mut world.command(&["serve"]));
    assert_eq!(client.request("initialize", greeting)["result"]["capabilities"]["tools"]["listChanged"], true);
}

/// At four bytes a token, this is 900 tokens.
#[test]
fn what_a_model_reads_of_the_four_tools_stays_short() {
    let world = World::with_policy(&keeping());
    let tools = tools(&mut world.serve(Era::Handshake));
    let read = tools.iter().map(|tool| json!([tool["name"], tool["description"], tool["inputSchema"]]));
    let bytes = read.collect::<Value>().to_string().len();
    assert!(bytes <= 3_600, "{bytes} bytes");
}

#[test]
fn restores_sent_without_waiting_take_effect_in_order() {
    let world = World::with_policy(&keeping());
    let restore = |path: &str| json!({"tool": "restore_file", "params": {"path": path}});
    let mut calls = Vec::new();
    for number in 0..10 {
        let [top, file, moved] = ["", "/sub/a", "/sub/b"].map(|rest| format!("{number}{rest}"));
        world.write(&file, "data");
        calls.extend([delete_file(&file), restore(&file), batch(&[step::delete_tree(&top)]), restore(&file)]);
        calls.push(move_file(&file, &moved));
    }
    let mut client = world.serve(Era::Handshake);
    let ids: Vec<u64> = calls.iter().map(|call| client.begin_call(call)).collect();
    ids.into_iter().for_each(|id| drop(client.reply(id).ok()));
    (0..10).for_each(|number| assert_eq!(world.read(format!("{number}/sub/b")), "data"));
}
