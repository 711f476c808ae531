//! The approver program.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::person::{asking, assert_holds};
use crate::support::{ALLOW_ALL, Era, World, delete_file, step, wait_until};

/// Stands for a dialog: a child that holds a pipe open for as long as it lives.
const HANG: &str = "mkfifo dialog; sleep 600 >dialog & wait";

/// Opens the pipe that `HANG` writes to, and so waits until the dialog is up.
fn dialog(world: &World) -> std::fs::File {
    wait_until("the dialog", || std::fs::File::open(world.base.join("dialog")).ok())
}

fn assert_closes(dialog: std::fs::File) {
    let reader = std::thread::spawn(|| std::io::read_to_string(dialog));
    wait_until("the dialog to close", || reader.is_finished().then_some(()));
}

#[test]
fn it_gets_the_request_as_json_and_exit_0_approves() {
    let world = asking(&["a"]);
    world.write("b", "12345");
    world.approver("cat >request.json", "");
    world.move_file("a", "b").ok();
    world.assert_logged("ok", "approver", "program");

    let request: Value = serde_json::from_str(&world.read("../request.json")).unwrap();
    for (pointer, expected) in [
        ("/version", json!(1)),
        ("/tool", json!("move_file")),
        ("/requester", json!("The command line")),
        ("/risk", json!("high")),
        ("/reversible", json!(false)),
        ("/remember", Value::Null),
        ("/summary/bytes_deleted", json!(5)),
        ("/losses/lines/0/verb", json!("overwrite")),
        ("/losses/lines/0/path", json!(world.abs("b"))),
        ("/changes/0/path", json!(world.abs("a"))),
        ("/changes/0/to", json!(world.abs("b"))),
    ] {
        assert_eq!(request.pointer(pointer), Some(&expected), "{pointer} in {request:#}");
    }
    assert_holds(request["text"].as_str().unwrap(), &[&world.abs(""), "overwrite  b", "Permanent"]);
}

#[test]
fn its_arguments_pass_through_no_shell() {
    let world = asking(&["a"]);
    let script = "test \"$1\" = '$HOME; * `x`'";
    world.policy(&format!("approver = {}", json!(["/bin/sh", "-c", script, "sh", "$HOME; * `x`"])));
    world.delete_file("a").ok();
}

#[test]
fn exit_1_denies_with_the_output_as_one_bounded_line() {
    let world = asking(&["a"]);
    let denial = |script| {
        world.approver(script, "");
        world.unchanged_by(|| world.delete_file("a")).error("denied")
    };
    denial("printf 'not on\\nFridays\\033[2J\\n'; exit 1").says(r"not on\nFridays\u001b[2J");
    world.assert_logged("denied", "approver", "program");
    assert_eq!(denial("exit 1").message(), "the approver program denied this call");
    assert!(denial("yes no | head -c 1000000; exit 1").message().len() < 4_000);
    denial("echo busy; sleep 2 & exit 1").says("busy");
}

#[test]
fn a_crash_another_status_or_no_program_fails_closed() {
    let world = asking(&["a"]);
    for script in ["echo yes; exit 2", "kill -KILL $$", "no-such-command"] {
        world.approver(script, "");
        world.unchanged_by(|| world.delete_file("a")).error("denied").says("failed with");
        world.assert_logged("denied", "nobody", "program");
    }
    world.write("../not-executable", "exit 0");
    for program in ["not-executable", "missing"] {
        world.policy(&format!("approver = {}", json!([world.base.join(program)])));
        let reply = world.unchanged_by(|| world.delete_file("a"));
        assert!(["denied", "config-error"].contains(&reply.outcome()), "{reply:?}");
    }
    assert!(world.pending_ids().is_empty());
}

#[test]
fn a_hang_fails_closed_after_the_ttl() {
    let world = asking(&["a"]);
    world.approver("sleep 600", "approval_ttl = \"200ms\"");
    world.unchanged_by(|| world.delete_file("a")).error("denied").says("gave no answer");
}

#[test]
fn a_cancelled_call_takes_the_program_and_its_dialog_down() {
    let world = asking(&["a"]);
    world.approver(HANG, "");
    let mut client = world.serve(Era::Handshake);
    let id = client.begin_call(&delete_file("a"));
    let shown = dialog(&world);
    client.notify("notifications/cancelled", json!({"requestId": id}));
    assert_closes(shown);

    std::fs::remove_file(world.base.join("dialog")).unwrap();
    let call = world.start_call(&delete_file("a"));
    let shown = dialog(&world);
    call.signal(Signal::INT);
    assert_closes(shown);
    assert!(world.exists("a"));
}

#[test]
fn its_output_never_reaches_the_protocol() {
    let world = asking(&["a"]);
    world.approver("yes noise | head -c 1000000; echo warning >&2", "");
    let mut client = world.serve(Era::Handshake);
    client.call(&delete_file("a")).ok();
    let (run, unclaimed) = client.finish();
    run.exits(0).says("warning");
    assert!(unclaimed.is_empty());
}

#[test]
fn it_need_not_read_a_request_that_overfills_the_pipe() {
    let world = asking(&[]);
    let steps: Vec<Value> = (0..1_000).map(|number| step::make_dir(&format!("{number:0100}"))).collect();
    world.approver("echo unread; exit 1", "");
    world.apply(&steps).error("denied").says("unread");
    world.approver("sleep 600", "approval_ttl = \"200ms\"");
    world.apply(&steps).error("denied").says("gave no answer");
}

#[test]
fn its_yes_holds_only_for_the_files_it_was_shown() {
    let world = asking(&["a"]);
    world.approver("echo more >>root/a", "");
    world.delete_file("a").error("conflict");
    assert!(world.exists("a"));
}

#[test]
fn it_is_not_run_for_an_allowed_call() {
    let world = asking(&["a"]);
    world.approver("touch asked; exit 1", ALLOW_ALL);
    world.delete_file("a").ok();
    assert!(!world.exists("../asked"));
}

/// Each start adds a line to `starts`, and the program then waits for `go` to appear.
const COUNTED: &str = "echo >>starts; until test -e go; do sleep 0.05; done";

fn starts(world: &World) -> usize {
    std::fs::read(world.base.join("starts")).map_or(0, |lines| lines.len())
}

#[test]
#[cfg(target_os = "linux")]
fn identical_calls_from_many_processes_share_one_program_and_its_answer() {
    for (status, outcomes) in [(0, ["conflict", "ok"]), (1, ["denied", "denied"])] {
        let world = asking(&["a"]);
        world.approver(&format!("{COUNTED}; exit {status}"), "");
        let mut calls: Vec<_> = (0..12).map(|_| world.start_call(&delete_file("a"))).collect();
        // A call that has begun to wait has made its request, and sleeps between looks.
        for call in &calls {
            let state = format!("/proc/{}/wchan", call.id());
            wait_until("the call to wait", || std::fs::read_to_string(&state).unwrap().contains("sleep").then_some(()));
        }
        wait_until("the program", || (starts(&world) > 0).then_some(()));
        assert!(world.pending_ids().is_empty(), "no reviewer may answer in the program's place");
        world.files(&["../go"]);
        let mut replies: Vec<_> = calls.iter_mut().map(|call| call.finish().reply().outcome().to_owned()).collect();
        replies.sort();
        assert_eq!([&replies[10], &replies[11]], outcomes, "{replies:?}");
        assert_eq!(starts(&world), 1);
    }
}

#[test]
fn only_four_programs_run_at_once() {
    let names = ["a", "b", "c", "d", "e", "f", "g"];
    let world = asking(&names);
    world.approver(COUNTED, "");
    let calls = names.map(|name| world.start_call(&delete_file(name)));
    wait_until("four programs", || (starts(&world) >= 4).then_some(()));
    std::thread::sleep(std::time::Duration::from_millis(600));
    assert_eq!(starts(&world), 4);
    world.files(&["../go"]);
    calls.into_iter().for_each(|mut call| drop(call.finish().reply().ok()));
}

#[test]
fn a_yes_from_a_reviewer_does_not_stand_in_for_it() {
    let world = asking(&["a"]);
    world.approve(&delete_file("a"));
    world.approver("exit 1", "");
    world.unchanged_by(|| world.delete_file("a")).error("denied");
}
