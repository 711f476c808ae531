//! `fsgate review` on a terminal.

use rustix::process::Signal;

use crate::person::{IDLE, MENU_END, asking, assert_holds, yes};
use crate::support::{Era, Terminal, batch, delete_file, step};

#[test]
fn y_lets_a_waiting_call_go_on_and_n_gives_it_the_reason() {
    let world = asking(&["a", "b"]);
    let mut review = world.reviewer();
    let mut call = world.start_call(&delete_file("a"));
    assert_holds(&review.press("y"), &["The command line", &world.abs("a")]);
    review.expect("Approved. It is done.");
    call.finish().reply().ok();
    world.assert_logged("ok", "person", "review");

    let mut call = world.start_call(&delete_file("b"));
    review.press("nkeep the café's copy");
    review.expect("Denied. The agent has its answer.");
    call.finish().reply().error("denied").says("keep the café's copy");
    world.assert_logged("denied", "person", "review");
    assert_eq!(world.names(), ["b"]);
}

#[test]
fn an_answer_to_a_call_that_has_returned_waits_for_its_repeat() {
    let world = asking(&["a"]);
    let id = world.leave_pending(&delete_file("a"));
    assert_holds(&world.review("n"), &["Denied.", "It gets this answer if it is repeated"]);
    assert_eq!(world.delete_file("a").error("denied").message(), "the user denied this call");

    assert_eq!(world.leave_pending(&delete_file("a")), id);
    assert_holds(&world.unchanged_by(|| world.review("y")), &["Approved.", "tell the agent to go on"]);
    world.delete_file("a").ok();
}

#[test]
fn s_skips_r_brings_back_and_q_leaves_the_request_open() {
    let world = asking(&["a", "b"]);
    let ids = ["a", "b"].map(|name| world.leave_pending(&delete_file(name)));
    let mut review = world.terminal(&["review"]);
    assert_holds(&review.press("s"), &[&ids[0], "1 more waiting"]);
    assert_holds(&review.press("s"), &["Skipped.", &ids[1]]);
    review.expect("r to see the skipped");
    review.send("r");
    assert_holds(&review.press("q"), &[&ids[0]]);
    review.exits(0);
    assert_eq!(world.pending_ids(), ids);
}

#[test]
fn keys_typed_before_a_request_was_shown_do_not_answer_it() {
    let world = asking(&["a", "b"]);
    world.leave_pending(&delete_file("a"));
    let second = world.leave_pending(&delete_file("b"));
    let after_a_line = ["sh", "-c", "read -r line; exec \"$@\"", "sh"];
    let mut review = Terminal::start(world.command_under(&after_a_line, &["review"]).env("NO_COLOR", "1"));
    review.send("start\ny\n");
    review.expect(MENU_END);
    // The lock holds the second request back until the key is in.
    let lock = std::fs::File::open(world.state.join("queue/lock")).unwrap();
    lock.lock().unwrap();
    review.send("s");
    review.expect("Skipped.");
    review.send("y");
    lock.unlock().unwrap();
    assert_holds(&review.press("q"), &[&second]);
    review.exits(0);
    assert_eq!(world.pending_ids().len(), 2);
}

#[test]
fn pasted_text_and_arrow_keys_answer_nothing() {
    let world = asking(&["a"]);
    let mut client = world.serve(Era::Stateless);
    client.call(&batch(&[step::make_dir("new"), step::delete("a")])).error("approval-pending");
    let mut review = world.terminal(&["review"]);
    review.expect(MENU_END);
    for noise in ["yarn add x\n", "cat notes", "\x1b[A\x1bOa"] {
        review.send(noise);
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert_eq!(world.pending_ids().len(), 1);
    assert!(!review.transcript().contains("Reason"));
}

#[test]
fn l_lists_every_step_and_a_is_not_offered_to_the_command_line() {
    let world = asking(&["a"]);
    world.leave_pending(&batch(&[step::make_dir("new"), step::delete("a")]));
    let mut review = world.terminal(&["review"]);
    assert!(!review.press("l").contains("remember"));
    assert_holds(&review.press("a"), &[&world.abs("new"), &world.abs("a")]);
    review.process.signal(Signal::INT);
    review.exits(130);
    assert_eq!(world.pending_ids().len(), 1);
}

#[test]
fn a_request_that_is_answered_elsewhere_leaves_the_screen() {
    let world = asking(&["a"]);
    let mut client = world.serve_with_forms(Era::Handshake);
    let form = client.form_for(&delete_file("a"));
    let mut review = world.terminal(&["review"]);
    review.expect(MENU_END);
    client.fill(&form, yes()).ok();
    assert_holds(&review.expect(IDLE), &["already settled"]);
}

#[test]
fn of_two_reviewers_the_first_to_finish_counts() {
    let world = asking(&["a"]);
    world.leave_pending(&delete_file("a"));
    let mut slow = world.terminal(&["review"]);
    slow.expect(MENU_END);
    slow.send("n");
    slow.expect("Reason");
    world.review("y");
    slow.send("too late\n");
    slow.expect("already settled");
    world.delete_file("a").ok();
}

#[test]
fn the_terminal_is_left_as_it_was() {
    let world = asking(&[]);
    let between_settings = ["sh", "-c", "stty -g; \"$@\"; stty -g", "sh"];
    let mut review = Terminal::start(&mut world.command_under(&between_settings, &["review"]));
    review.expect(IDLE);
    review.send("q");
    let screen = review.exits(0);
    assert_eq!(screen.lines().next(), screen.lines().last(), "{screen}");
}

#[test]
fn list_and_show_need_no_terminal_and_answer_nothing() {
    let world = asking(&["a", "b"]);
    assert_eq!(world.listing(), "No request is waiting.\n");
    let single = world.leave_pending(&delete_file("a"));
    let many = world.leave_pending(&batch(&[step::make_dir("new"), step::delete("b")]));
    assert_holds(&world.listing(), &[&single, &world.abs("a"), &many, &format!("review --show {many}")]);
    assert_holds(&world.run(&["review", "--show", &many]).exits(0).stdout, &[&world.abs("new"), &world.abs("b")]);
    for unknown in ["", "../log", "0000000000000000"] {
        world.run(&["review", "--show", unknown]).exits(1).says("no request has the id");
    }
    assert_eq!(world.pending_ids(), [single, many]);
}

#[test]
fn a_yes_to_a_command_says_to_run_it_again() {
    let world = asking(&["a"]);
    world.write(world.state.join("kept/v1/4102444800/earlier-0"), "");
    world.run(&["purge", "--all"]).says("approval");
    let screen = world.review("y");
    assert!(screen.contains("run `fsgate purge` again") && !screen.contains("tell the agent"), "{screen}");
    world.run(&["delete", &world.abs("a")]).says("approval");
    assert_holds(&world.review("y"), &["run the command again"]);
}
