//! Requests whose calls no longer wait: carrying them out, withdrawing an answer, and answering several at once.

use serde_json::json;

use crate::person::{IDLE, MENU_END, asking, assert_holds};
use crate::support::{Era, Running, World, batch, delete_file, move_file, rule, step};

#[test]
fn a_call_is_carried_out_now_and_its_repeat_gets_the_result_once() {
    let world = asking(&["a", "b", "c", "d"]);
    let steps = batch(&[step::delete("c"), step::rename("d", "e")]);
    for (call, left) in [(delete_file("a"), "bcd"), (move_file("b", "z"), "cdz"), (steps, "ez")] {
        world.leave_pending(&call);
        assert_holds(&world.review("c"), &["Approved. It is done."]);
        world.assert_logged("ok", "person", "review");
        assert_eq!(world.names().concat(), left);
        world.unchanged_by(|| world.call(&call)).ok();
        world.call(&call).error("not-found");
    }
}

#[test]
fn a_result_is_not_given_for_a_new_file_or_to_another_requester() {
    let world = asking(&["a"]);
    world.leave_pending(&delete_file("a"));
    world.review("c");
    world.serve(Era::Handshake).call(&delete_file("a")).error("not-found");
    world.write("a", "another");
    world.leave_pending(&delete_file("a"));
}

#[test]
fn carrying_out_goes_by_the_callers_policy_and_by_the_files_that_were_shown() {
    let world = asking(&["a", "b"]);
    let own_policy = world.base.join("own.toml");
    let set = |rules: &str| world.write(&own_policy, format!("roots = {}\n{rules}", json!([world.abs("")])));
    set("");
    let mut call = world.command(&["call", &delete_file("a").to_string()]);
    Running::start(call.env("FSGATE_POLICY", &own_policy)).finish().reply().error("approval-pending");
    set(&rule("deny", "delete", &["a"]));
    assert_holds(&world.unchanged_by(|| world.review("c")), &["Out of date", "But it is not done: the policy denies"]);

    world.leave_pending(&delete_file("b"));
    world.write("b", "more than was shown");
    assert_holds(&world.unchanged_by(|| world.review("c")), &["But it is not done", "b changed"]);
}

#[test]
fn no_call_is_carried_out_once_the_policy_leaves_answers_to_others() {
    for policy in ["unattended = true", "approver = [\"/bin/false\"]"] {
        let world = asking(&["a"]);
        world.leave_pending(&delete_file("a"));
        world.policy(policy);
        assert_holds(&world.unchanged_by(|| world.review("c")), &["But it is not done", "no answer from a reviewer"]);
    }
}

#[test]
fn an_outdated_request_can_be_dismissed() {
    let world = asking(&["a"]);
    world.leave_pending(&delete_file("a"));
    world.write("a", "more than was shown");
    assert_holds(&world.review("d"), &["Out of date. A yes would fail", "Dismissed."]);
    assert!(world.pending_ids().is_empty() && world.exists("a"));
}

/// Types a line at the list of standing answers, and returns the screen.
fn withdraw(world: &World, line: &str, outcome: &str) -> String {
    let mut review = world.reviewer();
    review.send("w");
    let list = review.expect("Number to withdraw");
    review.send(&format!("{line}\n"));
    review.expect(outcome);
    list
}

#[test]
fn an_unused_answer_can_be_withdrawn_or_carried_out() {
    let world = asking(&["a"]);
    let id = world.approve(&delete_file("a"));
    withdraw(&world, "2", "Nothing was changed.");
    assert_holds(&withdraw(&world, "1", "Withdrawn."), &["Approved, and not used yet", &world.abs("a")]);
    assert_eq!(world.pending_ids(), [id]);

    world.approve(&delete_file("a"));
    withdraw(&world, "c1", "It is done.");
    assert!(!world.exists("a"));
}

#[test]
fn a_grant_ends_when_it_is_revoked_or_its_file_is_lost_and_is_not_listed_after_its_server() {
    let world = asking(&["a", "b", "c", "d"]);
    let mut client = world.serve(Era::Handshake);
    let mut remember = |name| {
        client.call(&delete_file(name)).error("approval-pending");
        world.review("a");
        client.call(&delete_file(name)).ok();
    };
    remember("a");
    assert_holds(&withdraw(&world, "1", "Withdrawn."), &["Remembered for MCP client", "filesystem.delete in"]);
    remember("b");
    std::fs::remove_dir_all(world.state.join("grants")).unwrap();
    remember("c");
    assert_holds(&withdraw(&world, "", "Nothing was changed."), &["Remembered for MCP client"]);
    client.call(&delete_file("d")).ok();

    drop(client);
    let mut review = world.reviewer();
    review.send("w");
    review.expect("no approval is remembered");
}

#[test]
fn t_sums_all_requests_and_answers_them_together() {
    let world = asking(&["a", "b", "c"]);
    ["a", "b", "c"].into_iter().for_each(|name| drop(world.leave_pending(&delete_file(name))));
    let mut review = world.terminal(&["review"]);
    review.press("t");
    assert_holds(&review.expect("[b] back"), &[&world.abs("c"), "3 requests ask to delete 3 items", "Permanent"]);
    review.send("b");
    review.expect(MENU_END);
    review.send("t");
    review.expect("[b] back");
    assert_eq!(world.names(), ["a", "b", "c"]);
    review.send("c");
    review.expect(IDLE);
    assert!(world.names().is_empty());
}

#[test]
fn t_marks_a_request_that_is_out_of_date() {
    let world = asking(&["a", "b"]);
    ["a", "b"].into_iter().for_each(|name| drop(world.leave_pending(&delete_file(name))));
    world.write("b", "more than was shown");
    let mut review = world.terminal(&["review"]);
    review.press("t");
    assert_holds(&review.expect("[b] back"), &["Out of date", "b changed"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_call_from_inside_a_run_is_carried_out_as_part_of_it() {
    let world = asking(&["a"]);
    world.policy("keep = '7d'");
    let fsgate = env!("CARGO_BIN_EXE_fsgate");
    world.run(&["run", "--", fsgate, "call", &delete_file("a").to_string()]).reply().error("approval-pending");
    assert_holds(&world.review("c"), &["It is done."]);
    let run = world.log().pop().unwrap()["run"].take();
    world.approver("true", "keep = '7d'");
    world.run(&["undo", run.as_str().unwrap()]).exits(0);
    assert!(world.exists("a"));
}

/// Leaves pending an `rm` that loses its files for good. Returns a function that runs it again.
#[cfg(target_os = "linux")]
fn pending_rm(world: &World) -> impl Fn() -> crate::support::Run {
    world.policy(&format!("keep_max = '1KiB'\n{}", rule("allow", "delete", &["first", "old"])));
    world.write("first", "x".repeat(9_000));
    world.write("old/shown", "x".repeat(9_000));
    let rm = || world.run(&["run", "--", "rm", "-r", "first", "old"]);
    rm().exits(1);
    rm
}

#[cfg(target_os = "linux")]
#[test]
fn a_late_yes_to_a_command_loses_nothing_for_good_that_came_after_it() {
    let world = asking(&[]);
    let rm = pending_rm(&world);
    world.review("y");
    world.write("old/thesis", "x".repeat(9_000));
    rm().exits(1);
    assert!(world.exists("old/thesis"));
    assert_holds(&world.review("y"), &["delete 4 items"]);
    rm().exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_does_not_reach_a_later_request_with_the_same_id() {
    let world = asking(&["other"]);
    world.files(&["note"]);
    let rm = || world.run(&["run", "--", "rm", "note"]).exits(1);
    rm();
    world.leave_pending(&delete_file("other"));
    let id = world.log()[0]["request"].take();
    let mut review = world.terminal(&["review"]);
    review.press("t");
    review.expect("[b] back");
    std::fs::remove_dir_all(world.state.join("queue").join(id.as_str().unwrap())).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| drop(rm()));
        crate::support::wait_until("the new request", || world.listing().contains("rm note").then_some(()));
        review.send("y");
        assert_holds(&review.expect(MENU_END), &["already settled", "rm note"]);
        review.send("n\n");
    });
    assert!(world.exists("note"));
}

#[test]
fn a_target_that_came_or_went_is_named_as_the_cause() {
    for policy in ["", "keep = '7d'"] {
        let world = asking(&["a", "b"]);
        world.policy(policy);
        world.leave_pending(&move_file("a", "b"));
        std::fs::remove_file(world.path("b")).unwrap();
        assert_holds(&world.review("d"), &[&format!("{} changed", world.abs("b"))]);
        world.leave_pending(&move_file("a", "b"));
        world.write("b", "new");
        assert_holds(&world.review("d"), &[&format!("{} changed", world.abs("b"))]);
    }
}
