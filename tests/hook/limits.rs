//! What cannot be checked is refused, since a host goes ahead after a hook that crashed.

use crate::{all_refused, answer, reason, support::World};

#[test]
fn input_that_is_no_tool_call_is_refused_with_the_cause() {
    let world = World::new();
    for (input, cause) in [
        ("", "not JSON"),
        (&"[".repeat(100_000), "not JSON"),
        ("[]", "tool_name"),
        (r#"{"tool_name": "Bash", "tool_input": {"command": ["rm", "a"]}}"#, "no text"),
        (&" ".repeat(65 << 20), "64 MiB"),
    ] {
        let answer = answer(&world, "gemini", input);
        assert!(answer.contains(r#""decision":"deny""#) && answer.contains(cause), "{answer}");
    }
}

#[test]
fn a_command_that_does_not_parse_is_refused() {
    all_refused(&World::new(), "does not parse as Bash", "echo 'open\nif a; then\nsh -c 'ls )'");
    all_refused(&World::new(), "cannot tell", "echo 99999999999999>f");
}

#[test]
fn no_nesting_overflows_the_stack() {
    let world = World::new();
    let pairs = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("$(", ")"),
        ("\"$(", ")\""),
        ("${x:-", "}"),
        ("if a; then ", "; fi"),
        ("eval ", ""),
    ];
    std::thread::scope(|threads| {
        for (open, close) in pairs {
            let world = &world;
            threads.spawn(move || {
                for depth in [9_990, 50_000] {
                    let command = format!("{}echo $(rm a){}", open.repeat(depth), close.repeat(depth));
                    assert!(reason(world, &command).is_some(), "{depth} of {open}");
                }
            });
        }
    });
}

#[test]
fn a_long_command_passes_up_to_the_limit() {
    let world = World::new();
    let writing = |lines| format!("cat > notes <<'EOF'\n{}EOF", "some words of text, and no more\n".repeat(lines));
    assert_eq!(reason(&world, &writing(3_000)), None);
    assert!(reason(&world, &writing(40_000)).unwrap().contains("1 MiB"));
    assert_eq!(reason(&world, &format!("a=x; {} echo $a", "a=$a$a; ".repeat(60))), None);
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_that_expands_to_gigabytes_is_refused_before_memory_runs_out() {
    let world = World::new();
    let long = format!("a=xxxxxxxx; {}", "a=$a$a; ".repeat(12));
    for rest in ["echo $a | xargs -I x rm $a $a $a $a".into(), format!("cd $a && rm {}", "a ".repeat(100_000))] {
        let event = serde_json::json!({"tool_name": "Bash", "tool_input": {"command": format!("{long}{rest}")}});
        let mut hook = world.command_under(&["prlimit", "--as=3500000000"], &["hook", "gemini"]);
        crate::run_with_input(&mut hook, event.to_string()).exits(0).says("too complex");
    }
}
