//! The fuzz targets, in one binary. `fuzz/run` starts it in a sandbox, and names the target in `FUZZ_TARGET`.

#![no_main]

mod mutate;
mod stored;
mod world;

use std::{env, panic, process, sync::LazyLock};

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::{Value, json};
use world::{POLICY, PROJECT, run, run_with_input, show};

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match env::var("FUZZ_TARGET").as_deref() {
    Ok("mcp") => mcp,
    Ok("call") => call,
    Ok("policy") => policy,
    Ok("pattern") => pattern,
    Ok("hook") => hook,
    Ok("shell") => shell,
    Ok("stored") => stored::stored,
    other => panic!("FUZZ_TARGET names no target: {other:?}"),
});

fuzz_target!(init: start(), |input: &[u8]| TARGET(input));

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::mutate(buffer, size, max_size, seed)
});

fn start() {
    // A call that finds expired data starts its own program again, as `fsgate expire`.
    if env::args().nth(1).is_some_and(|command| command == "expire") {
        process::exit(0);
    }
    world::enter();
    // The hook expects the shell parser to panic on some input, and refuses that input.
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("brush-parser")) {
            abort(panic);
        }
    }));
}

/// What a host sends to the server. Every line that comes back must be JSON-RPC.
fn mcp(input: &[u8]) {
    world::reset();
    for line in json_lines(&run_with_input(&["serve"], input)) {
        let messages = line.as_array().map_or(std::slice::from_ref(&line), Vec::as_slice);
        assert!(!messages.is_empty() && messages.iter().all(is_json_rpc), "{line}");
    }
}

fn is_json_rpc(message: &Value) -> bool {
    let has_id = message["id"].is_string() || message["id"].is_number();
    let is_whole = match ["method", "result", "error"].map(|key| message.get(key)) {
        [Some(method), None, None] => method.is_string(),
        [None, Some(result), None] => has_id && result.is_object(),
        [None, None, Some(error)] => error["code"].is_i64() && error["message"].is_string(),
        _ => false,
    };
    message["jsonrpc"] == "2.0" && is_whole && (has_id || message["id"].is_null())
}

/// A stream of calls, or a batch as a person types it.
fn call(input: &[u8]) {
    world::reset();
    assert!(!json_lines(&run_with_input(&["call"], input)).is_empty());
    json_lines(&run_with_input(&["apply", "--json", "-"], input));
    show(&["log"]);
    show(&["review", "--list"]);
    show(&["undo"]);
}

/// A policy file. No call is carried out, since the policy may name a program to ask.
fn policy(input: &[u8]) {
    world::write(POLICY, input);
    show(&["policy", "check"]);
    let changes = json!([
        {"op": "move", "from": "a", "to": "~/b"},
        {"op": "delete", "path": "src", "recursive": true},
    ]);
    show(&["policy", "explain", &json!({"tool": "apply_changes", "params": {"changes": changes}}).to_string()]);
    show(&["policy", "add-root", "/sample"]);
}

/// One pattern, in a rule and as a batch's glob.
fn pattern(input: &[u8]) {
    let pattern = json!(String::from_utf8_lossy(input));
    let dry_run = |change| {
        let call = json!({"tool": "apply_changes", "params": {"changes": [change], "dry_run": true}});
        assert_eq!(json_lines(&run(&["call", &call.to_string()])).len(), 1);
    };
    world::write(POLICY, format!("roots = ['{PROJECT}']\n[[rule]]\neffect = 'deny'\npaths = [{pattern}]\n"));
    show(&["policy", "check"]);
    dry_run(json!({"op": "move", "from": "src", "to": "lib"}));
    world::write(POLICY, format!("roots = ['{PROJECT}']\n"));
    dry_run(json!({"op": "delete", "glob": pattern, "recursive": true}));
    world::clear_log();
}

/// A host's account of a tool call. For this host the hook always answers, and never with "allow".
fn hook(input: &[u8]) {
    let answers = json_lines(&run_with_input(&["hook", "cursor"], input));
    assert!(matches!(&answers[..], [answer] if *answer == json!({}) || answer["permission"] == "deny"), "{answers:?}");
}

/// A command line, or a patch.
fn shell(input: &[u8]) {
    let tool = if input.starts_with(b"***") { "apply_patch" } else { "Bash" };
    let event = json!({"tool_name": tool, "tool_input": {"command": String::from_utf8_lossy(input)}, "cwd": PROJECT});
    hook(event.to_string().as_bytes());
}

fn json_lines(output: &str) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}
