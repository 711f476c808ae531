//! `fsgate call`: streams of calls, and bad ones.

use std::fs::File;
use std::io::{self, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Run, Running, World, delete_file, move_file, rule, wait_until};

fn outcomes(run: &Run) -> Vec<String> {
    run.replies().iter().map(|reply| reply.outcome().to_owned()).collect()
}

#[test]
fn takes_one_call_as_its_argument() {
    let world = World::allowing();
    world.files(&["a"]);
    let run = world.run(&["call", &delete_file("a").to_string()]).exits(0);
    assert_eq!(run.stdout, format!("{}\n", json!({"path": world.abs("a")})));
    assert_eq!(run.stderr, "");
}

#[test]
fn takes_calls_on_standard_input_as_people_save_them() {
    let (first, second) = (move_file("a", "b"), move_file("b", "c"));
    for input in [
        format!("{first}\n{second}\n"),
        format!("{first}{second}"),
        format!("{first:#}\n{second:#}"),
        format!("\u{feff}{first}\r\n\r\n \t{second}\r\n\r\n"),
        format!("\n\n{first:#} {second:#}\n").replace('\n', "\r\n"),
    ] {
        let world = World::allowing();
        world.files(&["a"]);
        let run = world.run_with_input(&["call"], &input).exits(0);
        assert_eq!(outcomes(&run), ["ok", "ok"], "{input}");
        assert_eq!(world.names(), ["c"]);
    }
}

#[test]
fn answers_each_call_before_the_next_arrives() {
    let world = World::allowing();
    world.files(&["a", "b"]);
    let (stdin, mut input) = io::pipe().unwrap();
    let mut process = Running::with_stdin(&mut world.command(&["call"]), stdin);
    for name in ["a", "b"] {
        writeln!(input, "{}", delete_file(name)).unwrap();
        wait_until("the reply", || process.stdout().find(&world.abs(name)));
    }
    drop(input);
    process.finish().exits(0);
}

#[test]
fn a_failed_call_does_not_stop_the_stream_but_sets_the_status() {
    let world = World::allowing();
    world.files(&["a"]);
    let input = format!("{}\n{{\"tool\": \"nope\"}}\n{}\n", delete_file("missing"), delete_file("a"));
    let run = world.run_with_input(&["call"], input).exits(1);
    assert_eq!(outcomes(&run), ["not-found", "invalid-params", "ok"]);
}

#[test]
fn a_call_cut_short_does_nothing() {
    let world = World::allowing();
    world.files(&["a", "b"]);
    let second = delete_file("b").to_string();
    let input = format!("{}\n{}", delete_file("a"), &second[..second.len() - 1]);
    assert_eq!(outcomes(&world.run_with_input(&["call"], input).exits(1)), ["ok", "invalid-params"]);
    assert_eq!(world.names(), ["b"]);
}

#[test]
fn a_malformed_call_is_refused_naming_what_is_right() {
    let world = World::allowing();
    world.files(&["a", "b"]);
    for (call, mention) in [
        (r#"{"tool": "remove", "params": {"path": "a"}}"#, "delete_file"),
        (r#"{"tool": "delete_file", "params": {"file": "a"}}"#, "path"),
        (r#"{"tool": "delete_file", "params": {"path": "a", "recursive": true}}"#, "path"),
        (r#"{"tool": "delete_file", "params": {"path": "a", "path": "b"}}"#, "path"),
        (r#"{"tool": "delete_file", "params": {"path": ["a"]}}"#, "string"),
        (r#"{"tool": "delete_file", "params": {"path": null}}"#, "string"),
        (r#"{"tool": "delete_file", "params": ["a"]}"#, "path"),
        (r#"{"tool": "delete_file"}"#, "params"),
        (r#"{"tool": "delete_file", "params": {"path": "\ud800"}}"#, ""),
        (r#"{"tool": "move_file", "params": {"source": "a", "destination": "b"}}"#, "from"),
        (r#"{"tool": "move_file", "params": {"from": "a"}}"#, "to"),
        (r#"{"tool": "delete_file", "params": {"path": "a"}, "approved": true}"#, "params"),
        (r#"{"tool": "move_file", "tool": "delete_file", "params": {"path": "a"}}"#, "tool"),
        (r#"{"params": {"path": "a"}}"#, "tool"),
        (r#"["delete_file", {"path": "a"}]"#, "tool"),
        ("delete a", "tool"),
        ("null", "tool"),
    ] {
        world.unchanged_by(|| {
            world.run(&["call", call]).reply().error("invalid-params").says(mention);
            world.run_with_input(&["call"], call).reply().error("invalid-params");
        });
    }
}

#[test]
fn bytes_that_are_no_text_or_nest_without_end_are_refused() {
    let world = World::allowing();
    let deep = format!(r#"{{"tool": "delete_file", "params": {}"#, "[".repeat(200_000));
    for input in
        [&b"{\"tool\": \"delete_file\", \"params\": {\"path\": \"\xff\"}}"[..], b"\xff\xfe{\0}\0", deep.as_bytes()]
    {
        world.run_with_input(&["call"], input).reply().error("invalid-params");
    }
}

#[test]
fn an_oversized_call_is_refused() {
    let world = World::allowing();
    world.files(&["a"]);
    let call = format!(r#"{{"tool": "delete_file", {}"params": {{"path": "a"}}}}"#, " ".repeat(16 << 20));
    let run = world.unchanged_by(|| world.run_with_input(&["call"], call));
    run.reply().error("invalid-params").says("16 MiB");
}

#[test]
fn takes_no_options() {
    let world = World::new();
    world.files(&["a"]);
    world.write("mine.toml", rule("allow", "", &[&world.abs("a")]));
    let call = delete_file("a").to_string();
    for args in [
        &["call", "--policy", "mine.toml", &call][..],
        &["call", &call, "--policy=mine.toml"],
        &["--policy", "mine.toml", "call", &call],
        &["call", "--yes", &call],
    ] {
        world.unchanged_by(|| world.run(args)).exits(2);
    }
}

#[test]
fn a_call_inside_a_comment_does_not_run() {
    let world = World::allowing();
    world.files(&["a"]);
    let input = format!("/*\n{}\n*/\n", delete_file("a"));
    world.unchanged_by(|| world.run_with_input(&["call"], input)).reply().error("invalid-params");
}

#[test]
fn a_stream_whose_output_is_lost_stops_and_does_not_pass_for_done() {
    let closed = || Stdio::from(io::pipe().unwrap().1);
    let full = || Stdio::from(File::options().write(true).open("/dev/full").unwrap());
    for output in [&closed as &dyn Fn() -> Stdio, &full] {
        for (paths, left) in [(["missing", "a", "b"], &["a", "b", "c"][..]), (["a", "b", "c"], &["b", "c"])] {
            let world = World::allowing();
            world.files(&["a", "b", "c"]);
            world.write("../calls", paths.map(|path| format!("{}\n", delete_file(path))).concat());
            let calls = File::open(world.path("../calls")).unwrap();
            let run = Running::with_streams(&mut world.command(&["call"]), calls.into(), Some(output()), None).finish();
            run.exits(1).says("were not run");
            assert_eq!(world.names(), left);
        }
        let world = World::allowing();
        for args in [&["delete", "missing"][..], &["move", "--json", "missing", "b"], &["apply", "-"]] {
            let mut command = world.command(args);
            Running::with_streams(&mut command, Stdio::null(), Some(output()), Some(output())).finish().exits(1);
        }
    }
}
