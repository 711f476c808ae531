//! The journal's count and the folders reach the disk apart, so a power cut can leave either ahead of the other.

use serde_json::Value;

use crate::recovery::set_status;
use crate::scenario::{Scenario, kill_before};
use crate::strace::{Call, Strace};
use crate::support::batch;
use crate::support::step::{delete, delete_tree, make_dir, overwrite, rename};

fn batches() -> Vec<Vec<Value>> {
    let swap = |one, other| vec![rename(one, "spare"), rename(other, one), rename("spare", other)];
    vec![
        [swap("a", "b"), swap("a", "b"), vec![rename("c", "c2")]].concat(),
        vec![rename("a", "spare"), rename("b", "a"), rename("c", "b"), rename("spare", "c")],
        vec![delete("a"), rename("b", "a"), rename("a", "b"), overwrite("c", "b"), rename("d", "c")],
        [swap("lib", "tree"), swap("lib", "tree"), vec![rename("lib/h", "h")]].concat(),
        vec![make_dir("new/deep"), rename("a", "new/deep/a"), rename("new", "newer"), rename("b", "newer/b")],
        vec![delete_tree("build"), make_dir("build"), rename("build", "out"), rename("lib", "build")],
        vec![
            rename("lib/h", "h"),
            rename("lib", "old"),
            rename("h", "tree/h"),
            rename("tree", "lib"),
            rename("a", "z"),
        ],
    ]
}

fn is_on_journal(call: &Call, name: &str) -> bool {
    call.name == name && call.mentions_any(&["/journal/"])
}

/// The statuses that these calls write. A trace shows only the start of each, so the counts come from their order.
fn statuses(calls: &[Call], mut count: usize) -> Vec<(usize, &'static str, usize)> {
    let marks = calls.iter().enumerate().filter(|(_, call)| is_on_journal(call, "pwrite64"));
    let marks = marks.filter(|(_, call)| call.arguments.ends_with(", 64, 0") && !call.mentions_any(&["committed"]));
    let status = |(at, call): (usize, &Call)| {
        let is_forward = call.mentions_any(&["forward"]);
        count = if is_forward { count + 1 } else { count - 1 };
        (at, if is_forward { "forward" } else { "back" }, count)
    };
    marks.map(status).collect()
}

/// Stops the `calls` before each rename, and tries the oldest and the newest status that the disk could then hold.
fn cut_everywhere(scenario: &Scenario, calls: &[Call], start: usize, first: (&str, usize), kill: impl Fn(&Call)) {
    let statuses = statuses(calls, start);
    let status_before = |end| statuses.iter().rfind(|(at, ..)| *at < end).map_or(first, |&(_, phase, n)| (phase, n));
    let last_change = calls.iter().position(|call| call.mentions_any(&["committed"])).unwrap_or(calls.len() - 1);
    let is_cut = |&(at, call): &(usize, &Call)| at == last_change || call.name.starts_with("rename");
    for (at, call) in calls[..=last_change].iter().enumerate().filter(is_cut) {
        let flushed = calls[..at].iter().rposition(|call| is_on_journal(call, "fdatasync")).unwrap_or(0);
        let next_flush = at + calls[at..].iter().position(|call| call.name == "fsync").unwrap_or(0);
        for (phase, count) in [status_before(flushed), status_before(next_flush)] {
            kill(call);
            if crate::recovery::journals(&scenario.world) == 1 {
                set_status(&scenario.world, phase, count);
            }
            assert!(!scenario.recovers_as_done(&format!("{phase} {count}, cut before {call:?}")));
        }
    }
}

#[test]
fn a_batch_that_uses_names_twice_rolls_back_whole() {
    for steps in batches() {
        let scenario = Scenario::new(batch(&steps), "", false);
        cut_everywhere(&scenario, &scenario.points, 0, ("forward", 0), |call| scenario.kill_before(call));
    }
}

#[test]
fn a_rollback_that_is_cut_short_is_finished_whole() {
    for steps in batches() {
        let scenario = Scenario::new(batch(&steps), "", false);
        let ops = statuses(&scenario.points, 0).len();
        scenario.kill_before(scenario.commit());
        let strace = Strace::new(&scenario.world);
        strace.run(&["recover"]).exits(0);
        cut_everywhere(&scenario, &strace.writes(), ops + 1, ("forward", ops), |call| {
            scenario.kill_before(scenario.commit());
            kill_before(&scenario.world, call, &["recover"]);
        });
    }
}

#[test]
fn a_batch_that_uses_no_name_twice_is_flushed_only_at_its_ends() {
    let steps = [make_dir("new"), rename("a", "new/a"), rename("lib/h", "new/h"), delete_tree("lib"), delete("b")];
    let scenario = Scenario::new(batch(&steps), "", false);
    assert_eq!(scenario.points.iter().filter(|call| is_on_journal(call, "fdatasync")).count(), 2);
}

#[test]
fn a_rollback_counts_nothing_as_undone_that_it_could_not_flush() {
    for steps in batches() {
        let scenario = Scenario::new(batch(&steps), "", false);
        scenario.kill_before(scenario.commit());
        let strace = Strace::new(&scenario.world);
        strace.run(&["recover"]).exits(0);
        let writes = strace.writes();
        let first_undo = writes.iter().position(|call| call.name == "renameat2").unwrap();
        let is_of_files = |call: &&Call| call.name == "fsync" && call.mentions_any(&[&scenario.world.abs("")]);
        for flush in writes[first_undo..].iter().filter(is_of_files) {
            scenario.kill_before(scenario.commit());
            let failing = Strace::new(&scenario.world).inject(&(flush.with("error=EIO") + "+"));
            failing.run(&["recover"]).exits(1).says("Input/output error");
            let mut later = failing.writes().into_iter().skip_while(|call| call.name != "fsync" || call.succeeded());
            assert!(!later.any(|call| is_on_journal(&call, "pwrite64")), "counted after {flush:?}");
            assert!(!scenario.recovers_as_done(&format!("after EIO from {flush:?}")));
        }
    }
}
