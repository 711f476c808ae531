//! The question on a person's own terminal.

use rustix::process::Signal;
use serde_json::json;

use crate::person::{QUESTION, asking, assert_holds};
use crate::support::{Terminal, World, step};

fn asked(world: &World, args: &[&str]) -> Terminal {
    let mut prompt = world.terminal(args);
    prompt.expect(QUESTION);
    prompt
}

#[test]
fn yes_goes_ahead_for_each_command() {
    let world = asking(&["a", "tree/b"]);
    world.write("../batch.json", json!({"changes": [step::make_dir("new")]}).to_string());
    for (args, answer) in [
        (&["move", "a", "b"][..], "y\n"),
        (&["delete", "b"], "yes\n"),
        (&["delete", "-r", "tree"], "Y\n"),
        (&["apply", "../batch.json"], " y \n"),
    ] {
        let mut prompt = asked(&world, args);
        prompt.send(answer);
        prompt.exits(0);
        world.assert_logged("ok", "person", "terminal");
    }
    assert_eq!(world.names(), ["new"]);
}

#[test]
fn no_a_bare_enter_and_the_end_of_input_deny() {
    let world = asking(&["a"]);
    for keys in ["n\n", "\n", "\x04", "y\x04\x04"] {
        let mut prompt = asked(&world, &["delete", "a"]);
        prompt.send(keys);
        assert_holds(&prompt.exits(1), &["denied"]);
        assert!(world.exists("a") && world.pending_ids().is_empty(), "{keys:?}");
        world.assert_logged("denied", "person", "terminal");
    }
}

#[test]
fn other_words_are_asked_again_and_l_lists_the_steps() {
    let world = asking(&["a"]);
    let changes = [step::make_dir("new"), step::delete("a")];
    world.write("../batch.json", json!({"changes": changes}).to_string());
    let mut prompt = asked(&world, &["apply", "../batch.json"]);
    prompt.send("yesterday\n");
    prompt.expect(QUESTION);
    prompt.send("l\n");
    assert_holds(&prompt.expect(QUESTION), &[&world.abs("new"), &world.abs("a")]);
    prompt.send("n\n");
    prompt.exits(1);
    assert_eq!(world.names(), ["a"]);
}

#[test]
fn a_yes_typed_before_the_question_does_not_answer_it() {
    let world = asking(&["a"]);
    let after_a_line = ["sh", "-c", "read -r line; exec \"$@\"", "sh"];
    let mut prompt = Terminal::start(&mut world.command_under(&after_a_line, &["delete", "a"]));
    prompt.send("start\ny\n");
    prompt.expect(QUESTION);
    prompt.send("n\n");
    prompt.exits(1);
    assert!(world.exists("a"));
}

#[test]
fn an_interrupt_takes_the_request_back_and_is_nobodys_decision() {
    let world = asking(&["a"]);
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let prompt = asked(&world, &["delete", "a"]);
        prompt.process.signal(signal);
        prompt.exits(status);
        assert!(world.exists("a") && world.pending_ids().is_empty());
        world.assert_logged("denied", "nobody", "");
    }
}

#[test]
fn review_can_answer_while_the_prompt_waits() {
    let world = asking(&["a"]);
    let prompt = asked(&world, &["delete", "a"]);
    world.review("y");
    prompt.exits(0);
    world.assert_logged("ok", "person", "review");
}

#[test]
fn a_change_under_the_prompt_is_a_conflict() {
    let changes: [fn(&World); 3] = [
        |world| world.files(&["to/b"]),
        |world| std::fs::rename(world.path("elsewhere/c"), world.path("a")).unwrap(),
        |world| {
            std::fs::remove_dir(world.path("to")).unwrap();
            world.symlink("to", "elsewhere");
        },
    ];
    for change in changes {
        let world = asking(&["a", "elsewhere/c"]);
        world.mkdir("to");
        let mut prompt = asked(&world, &["move", "a", "to/b"]);
        change(&world);
        world.unchanged_by(|| {
            prompt.send("y\n");
            assert_holds(&prompt.exits(1), &["conflict"]);
        });
    }
}
