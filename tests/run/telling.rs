//! What the agent is told on standard error, and the person at the end.

use crate::project::project;
use crate::support::{Terminal, run};

/// The lines that fsgate wrote to a command's own standard error, which is a file.
fn told(setup: &str, script: &str) -> (crate::support::World, Vec<String>) {
    let world = project(setup);
    world.agent(&[&format!("!subprocess.run(['bash', '-c', {script:?}], stderr=open('../told', 'w'))")]);
    let lines = world.read("../told").lines().filter(|line| line.starts_with("fsgate: ")).map(Into::into).collect();
    (world, lines)
}

#[test]
fn a_refusal_is_one_line_that_says_how_to_ask() {
    let (_, lines) = told("put a b", "rm a b 2>/dev/null; rm b; :");
    let [line] = &lines[..] else { panic!("{lines:#?}") };
    assert!(line.contains("refused deleting a") && line.contains("`fsgate review`"), "{line}");
}

#[test]
fn lost_work_is_one_line_whose_command_brings_it_back() {
    for name in ["a", "-a", "it's a $name"] {
        let word = name.replace('\'', "'\\''");
        let (world, lines) = told(&format!("printf old >'{word}'; put b"), &format!("echo >'{word}'; echo >b"));
        let [line] = &lines[..] else { panic!("{lines:#?}") };
        run(world.bare(line.split('`').nth(1).unwrap()).env("FSGATE_POLICY", world.persons_policy())).exits(0);
        assert_eq!(world.read(name), "old");
    }
}

#[test]
fn the_loss_of_what_git_has_is_not_worth_a_line() {
    assert_eq!(told("put a b; commit", "rm a; echo >b").1, [""; 0]);
}

#[test]
fn the_summary_names_lost_work_refusals_and_the_undo() {
    let world = project("put saved; commit; put a b c d e");
    let stderr = world.agent(&["rm saved; for f in a b c d; do echo >$f; done", "rm e"]).stderr;
    let summary = stderr.lines().rev().take(3).collect::<String>();
    for part in [
        "refused deleting e",
        "deleted 1 file and overwrote unsaved work in 4 files",
        "a, b, c, and 1 more",
        &format!("`fsgate undo {}`", world.last("run")),
    ] {
        assert!(summary.contains(part), "no {part:?} in {stderr}");
    }
}

#[test]
fn the_summary_counts_a_hidden_file_of_home_that_is_deleted() {
    let world = project("cd; put .rc .history");
    assert_eq!(world.guarded("echo >~/.history").exits(0).stderr, "");
    world.guarded("rm ~/.rc").exits(0).says("deleted 1 file");
}

#[test]
fn the_question_about_an_undo_names_the_command() {
    let world = project("put a b; commit");
    world.agent(&["rm a", "rm b"]);
    world.run(&["undo"]).exits(3).says("It reverses the command `rm b`");
    world.run(&["undo", &world.last("run")]).exits(3).says("`rm b`, and 1 change before it");
}

#[test]
fn there_is_no_summary_if_nothing_of_the_persons_was_lost() {
    let run = project("put a").agent(&["put new; mv a b", "rm new"]);
    assert_eq!([run.stdout, run.stderr], ["", ""]);
}

#[test]
fn nothing_is_written_to_a_screen_that_a_program_draws_on() {
    let world = project("put note");
    let script = "stty raw; rm note 2>/dev/null; stty sane; echo closed";
    let screen = Terminal::start(&mut world.guard(&["bash", "-c", script])).exits(0);
    assert!(screen.starts_with("closed") && screen.contains("refused deleting note"), "{screen}");
}

#[test]
fn odd_names_stay_text_and_come_back() {
    let world =
        project(r#"for name in $'\xff\xfe' $'\e[2Jx' $'two\nlines' 'x (deleted)'; do put "d/$name/$name"; done"#);
    let before = world.work_tree();
    let script = "find d -type f -exec truncate -s0 {} +; rm -r d \u{1b}[1m 2>/dev/null";
    let mut shown = vec![world.guarded("rm -r d/*2J* 2>/dev/null"), world.guarded(script)];
    let id = world.last("id");
    for args in [&["log"][..], &["log", &id], &["trash"], &["review", "--list"], &["undo", &id]] {
        shown.push(world.confirmed(args).exits(0));
    }
    assert!(shown.iter().all(|run| !(run.stdout.clone() + &run.stderr).contains('\u{1b}')), "{shown:#?}");
    assert_eq!(world.work_tree(), before);
}

#[test]
fn a_folder_and_arguments_that_are_not_utf_8_work() {
    let world = project(r"cd; put $'\xff/\xfe'");
    world.sh(r"cd ~/$'\xff'; fsgate run -- truncate -s0 $'\xfe'; test ! -s $'\xfe'");
    world.undo_run();
    world.sh(r"test -s ~/$'\xff/\xfe'");
}

#[test]
fn a_command_that_cannot_start_ends_as_in_a_shell() {
    let world = project("put plain");
    run(&mut world.guard(&["no-such-program"])).exits(127).says("cannot run no-such-program");
    run(&mut world.guard(&["./plain"])).exits(126).says("Permission denied");
}
