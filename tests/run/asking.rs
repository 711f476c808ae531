//! Questions, answers and refusals.

use crate::project::{project, python};
use crate::support::{Terminal, World, rule, snapshot, wait_until};

const WITH_A_NOTE: &str = "put a src/b src/deep/c z; ln -s a link; chmod 750 src; commit; put src/deep/note";
const IDLE: &str = "Waiting for requests";
const MENU_END: &str = "[q] quit";

fn reviewer(world: &World) -> Terminal {
    let mut review = world.terminal(&["review"]);
    review.expect(IDLE);
    review
}

/// Answers the only request, and returns what was shown.
fn answer_later(world: &World, is_yes: bool) -> String {
    let mut review = world.terminal(&["review"]);
    let shown = review.expect(MENU_END);
    review.send(if is_yes { "y" } else { "n" });
    if !is_yes {
        review.expect("Reason");
        review.send("it is my only copy\n");
    }
    review.expect(IDLE);
    review.send("q");
    review.exits(0);
    shown
}

#[test]
fn rm_of_the_project_is_refused_then_approved_then_undone() {
    for is_ordinary_user in [false, true] {
        let mut world = project(WITH_A_NOTE);
        if is_ordinary_user {
            world.drop_privileges();
        }
        let (before, script) = (world.snapshot(), format!("rm -rf {}", world.abs("")));
        world.assert_stops(&script, "approval-pending").exits(1).says("fsgate review");
        assert_eq!(world.kept(), [""; 0]);

        let shown = answer_later(&world, true);
        assert!(shown.contains(&script) && shown.contains("note"), "{shown}");
        world.guarded(&script).exits(0);
        assert!(!world.exists(""));

        let outside = |args: &[&str]| crate::support::run(world.command(args).current_dir(&world.home)).exits(0);
        let entry = outside(&["log", "--json"]).json_lines().pop().unwrap();
        assert_eq!([&entry["decided_by"], &entry["channel"]], ["person", "review"]);
        let mut undo =
            Terminal::start(world.command(&["undo", entry["id"].as_str().unwrap()]).current_dir(&world.home));
        undo.expect("[y");
        undo.send("y\n");
        undo.exits(0);
        assert_eq!(world.snapshot(), before);
        assert_eq!(world.sh("git fsck; git status --short"), "?? src/deep/note\n");
    }
}

#[test]
fn rm_of_home_is_refused_with_everything_in_place() {
    let world = project("cd; put .bashrc .config/tool/a .ssh/id papers/b papers/c .z/d e");
    let files =
        || snapshot(&world.home).into_iter().filter(|(path, _)| !path.starts_with(".local")).collect::<Vec<_>>();
    let before = files();
    for script in ["rm -rf ~", "rm -rf ~/.[a-z]* ~/*", "find ~ -delete"] {
        world.guarded(script).exits(1).says("fsgate: refused");
        assert_eq!(files(), before, "{script}");
    }
}

#[test]
fn a_refusal_puts_back_the_burst_and_bars_the_rest_of_it() {
    let world = project("put a b z; commit; put note");
    world.assert_stops("rm a b note z", "approval-pending").says("The 2 items that it had just deleted are back.");
    assert_eq!(world.kept(), [""; 0]);
}

#[test]
fn what_other_processes_of_the_command_deleted_stays_deleted_and_can_be_undone() {
    let world = project("put a z; commit; put note");
    world.guarded("rm a; rm note; rm z").exits(0);
    assert_eq!(world.kept(), ["a", "z"]);
    world.undo_run();
    assert_eq!(["a", "note", "z"].map(|path| world.read(path)), ["a", "note", "z"]);
}

#[test]
fn git_cleans_up_its_lock_after_a_refusal() {
    let world = project("put a b; commit; echo more >>b");
    world.guarded("git rm -f a b").says("fsgate: refused");
    assert!(!world.exists(".git/index.lock") && world.exists("a") && world.exists("b"));
}

#[test]
fn a_reviewer_who_is_there_lets_the_waiting_call_go_on() {
    let world = project(WITH_A_NOTE);
    let (mut review, mut running) = (reviewer(&world), world.start("rm -r src"));
    assert!(review.expect(MENU_END).contains("$ rm -r src"));
    review.send("y");
    running.finish().exits(0);
    assert_eq!(world.kept(), ["src/b", "src/deep/c", "src/deep/note"]);
}

#[test]
fn a_later_no_reaches_the_repeat_with_its_reason() {
    let world = project("put note");
    world.assert_stops("rm note", "approval-pending");
    answer_later(&world, false);
    world.assert_stops("rm note", "denied").says("it is my only copy");
}

#[test]
fn a_later_yes_is_for_that_command_in_that_folder_once() {
    let world = project("put note d/note other");
    world.assert_stops("rm note", "approval-pending");
    answer_later(&world, true);
    world.assert_stops("rm note other", "approval-pending");
    crate::support::run(&mut world.bare("cd d; fsgate run -- bash -c 'rm note'")).exits(1);
    world.guarded("rm note").exits(0);
    world.write("note", "second");
    world.assert_stops("rm note", "approval-pending");
}

#[test]
fn the_approver_is_asked_once_for_each_reason() {
    let world = project("put c.csv d.csv; commit; put a b ~/papers/e ~/papers/f");
    world.approver("exit 0", &rule("ask", "", &["**/*.csv"]));
    let script = "rm a; rm c.csv ~/papers/e; rm b d.csv ~/papers/f";
    world.guarded(script).exits(0);
    let requests = world.requests();
    assert_eq!((requests.len(), world.kept().len()), (3, 6));
    for request in requests {
        assert_eq!(
            [&request["tool"], &request["command"], &request["working_folder"]],
            ["run", script, &world.abs("")]
        );
    }
    assert_eq!([world.last("decided_by"), world.last("channel")], ["approver", "program"]);
}

#[test]
fn a_no_holds_for_the_command_and_a_yes_for_no_other() {
    let world = project("put a b c d");
    world.approver("echo not today; exit 1", "");
    world.assert_stops("rm a; rm b", "denied").says("not today");
    assert_eq!(world.requests().len(), 1);
    world.approver("exit 0", "");
    world.agent(&["rm c", "rm d"]);
    assert_eq!(world.requests().len(), 3);
}

#[test]
fn an_approver_that_fails_approves_nothing() {
    let world = project("put a");
    for policy in ["approver = ['/bin/sh', '-c', 'kill -9 $$']", "approver = ['/no/such/program']", "unattended = true"]
    {
        world.raw_policy(policy);
        assert!(!world.unchanged_by(|| world.guarded("rm a")).status.success(), "{policy}");
    }
}

#[test]
fn only_the_process_that_is_asked_about_waits() {
    let world = project("put saved; commit; put note");
    world.approver("await answer", "");
    let mut running = world.start("rm note & await $T/requests; rm saved; echo >$T/done; wait $!");
    world.await_line("done");
    assert!(world.exists("note") && !world.exists("saved"));
    world.release("answer");
    running.finish().exits(0);
    assert_eq!(world.kept(), ["note", "saved"]);
}

#[test]
fn a_process_that_waits_can_be_killed() {
    let world = project("put note");
    world.approver("await never", "");
    world.guarded("rm note & await $T/requests; kill $!; wait $!").exits(143);
    assert_eq!(world.read("note"), "note");
}

#[test]
fn what_is_kept_after_a_yes_is_the_file_as_it_is_by_then() {
    let world = project("put note");
    world.approver("await answer", "");
    let mut running = world.start("rm note");
    wait_until("the request", || world.exists("../requests").then_some(()));
    world.sh("printf newer >draft; mv draft note; touch $T/answer");
    running.finish().exits(0);
    assert_eq!(world.kept(), ["newer"]);
}

#[test]
fn a_refusal_is_eperm() {
    let script = python("c.unlink(b\"note\"); print(ctypes.get_errno())");
    assert_eq!(project("put note").guarded(&script).stdout, "1\n");
}
