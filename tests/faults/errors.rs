//! `EIO` and `ENOSPC` from each writing system call. Nothing is lost, and nothing untrue is said.

use crate::scenario::{Scenario, mixed_batch};
use crate::strace::{Call, Strace};
use crate::support::delete_file;

/// Calls `when_done` after each run whose change holds.
fn fail_everywhere(scenario: &Scenario, when_done: impl Fn(&str)) {
    let mut refusals = 0;
    for call in &scenario.points {
        for (errno, reason) in [("EIO", "Input/output error"), ("ENOSPC", "No space left")] {
            if fail_at(scenario, call, errno, reason) {
                when_done(&format!("{errno} from {call:?}"));
            } else {
                refusals += 1;
            }
        }
    }
    assert!(refusals > 0, "no injection had an effect");
}

fn fail_at(scenario: &Scenario, call: &Call, errno: &str, reason: &str) -> bool {
    let world = &scenario.world;
    let [command, argument] = scenario.reset();
    let earlier_records = usize::from(command == "undo");
    let strace = Strace::new(world).inject(&call.with(&format!("error={errno}")));
    let run = strace.run(&[&command, &argument]);
    let context = format!("{errno} from {call:?}: {run:#?}");
    let said = |text| run.stdout.contains(text) || run.stderr.contains(text);
    let (tree, log) = (world.snapshot(), world.log());

    let done = scenario.recovers_as_done(&context);
    // A single tool's result has no room for leftovers, so it reports them as an error.
    let done_but = said("was carried out, but");
    assert_eq!(run.status.success() || done_but, done, "{context}");
    assert!(done || said(reason), "no reason is given: {context}");
    if tree != world.snapshot() {
        assert!(said(".fsgate-"), "leftovers are not named: {context}");
    }
    let log_failed = call.mentions_any(&["/log", "/.local"]);
    let outcome = log.get(earlier_records).map(|record| &record["outcome"]);
    match outcome.and_then(|outcome| outcome.as_str()) {
        Some("ok") => assert!(done, "{context}"),
        Some("fs-error") => assert!(!done || done_but, "{context}"),
        Some("interrupted") => assert!(call.mentions_any(&["/log/"]), "{context}"),
        None => assert!(log_failed && !done, "no record: {context}"),
        Some(other) => panic!("logged as {other}: {context}"),
    }
    done
}

/// With `keep`, a change that holds can be undone.
fn fail_everywhere_then_undo(scenario: &Scenario) {
    let world = &scenario.world;
    fail_everywhere(scenario, |context| {
        let record = &world.log()[0];
        if record["outcome"] == "ok" {
            let undo = world.run(&["undo", record["id"].as_str().unwrap()]);
            assert_eq!(world.snapshot(), scenario.before, "{context}: {undo:#?}");
        }
    });
}

#[test]
fn in_a_move() {
    fail_everywhere(&Scenario::plain_move(), |_| ());
}

#[test]
fn in_a_move_across_devices() {
    fail_everywhere(&Scenario::move_across(), |_| ());
}

#[test]
fn in_a_delete() {
    fail_everywhere(&Scenario::plain_delete(), |_| ());
}

#[test]
fn in_a_batch() {
    fail_everywhere(&Scenario::batch(), |_| ());
}

#[test]
fn in_an_undo() {
    fail_everywhere(&Scenario::undo(), |_| ());
}

#[test]
fn in_a_delete_with_keep() {
    for path in ["a", "disk/z"] {
        fail_everywhere_then_undo(&Scenario::keeping(delete_file(path)));
    }
    fail_everywhere_then_undo(&Scenario::keeping_by_copy(delete_file("disk/z")));
}

#[test]
fn in_a_batch_with_keep() {
    fail_everywhere_then_undo(&Scenario::keeping(mixed_batch()));
}

#[test]
fn in_a_batch_on_fuse() {
    fail_everywhere(&Scenario::on_fuse(), |_| ());
}
