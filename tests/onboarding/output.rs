//! Manners that all commands share: colour, and closed pipes.

use std::{io, process::Stdio};

use crate::support::{Running, Terminal, World};

const CALL: &str = r#"{"tool": "delete_file", "params": {"path": "a"}}"#;

#[test]
fn colour_is_for_terminals_and_follows_no_color() {
    let world = World::new();
    world.files(&["a"]);
    world.delete_file("a").error("approval-pending");
    let commands: [(&[&str], i32); 6] = [
        (&["--help"], 0),
        (&["no-such-command"], 2),
        (&["setup", "codex"], 0),
        (&["log"], 0),
        (&["review", "--list"], 0),
        (&["delete", "absent"], 1),
    ];
    for (args, status) in commands {
        let has_colour = |text: String| text.contains("\x1b[0m");
        assert!(has_colour(Terminal::start(&mut world.command(args)).exits(status)), "{args:?}");
        assert!(!has_colour(Terminal::start(world.command(args).env("NO_COLOR", "1")).exits(status)), "{args:?}");
        let piped = world.run(args);
        assert!(!has_colour(piped.stdout + &piped.stderr), "{args:?}");
    }
}

#[test]
fn a_closed_pipe_leaves_the_exit_status_as_it_was() {
    let world = World::with_policy("keep = \"1d\"\n[[rule]]\neffect = \"allow\"\npaths = [\"*.log\"]");
    world.files(&["a", "a.log"]);
    world.write("batch", r#"{"changes": [{"op": "delete", "path": "a"}]}"#);
    let commands: [(&[&str], i32); 20] = [
        (&["--help"], 0),
        (&["--version"], 0),
        (&["no-such-command"], 2),
        (&["call", CALL], 3),
        (&["call", "{}"], 1),
        (&["move", "a.log", "b.log"], 0),
        (&["delete", "b.log"], 0),
        (&["apply", "--dry-run", "batch"], 0),
        (&["undo"], 3),
        (&["review", "--list"], 0),
        (&["log"], 0),
        (&["purge"], 3),
        (&["recover"], 0),
        (&["policy", "check"], 0),
        (&["policy", "explain", CALL], 0),
        (&["tools"], 0),
        (&["setup", "codex"], 0),
        (&["skills", "skills"], 0),
        (&["completions", "bash"], 0),
        (&["man"], 0),
    ];
    for (args, status) in commands {
        let closed = || Some(Stdio::from(io::pipe().unwrap().1));
        let run = Running::with_streams(&mut world.command(args), Stdio::null(), closed(), closed()).finish();
        assert_eq!(run.status.code(), Some(status), "{args:?}");
    }
    assert!(world.exists("skills/apply-changes/SKILL.md"));
}
