//! Each host's names for its tools, and its form of an answer.

use serde_json::{Value, json};

use crate::{answer, support::World};

#[test]
fn each_host_is_answered_in_its_own_form_and_nothing_is_approved() {
    let world = World::new();
    let claude = ("/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason");
    for (host, tool, (decision, reason), silence) in [
        ("claude-code", "Bash", claude, ""),
        ("claude-code", "run_in_terminal", claude, ""),
        ("codex", "Bash", claude, ""),
        ("vscode", "run_in_terminal", claude, ""),
        ("gemini", "run_shell_command", ("/decision", "/reason"), ""),
        ("cursor", "Shell", ("/permission", "/agent_message"), "{}\n"),
    ] {
        let ask = |tool, command| {
            answer(
                &world,
                host,
                json!({"cwd": world.root, "tool_name": tool, "tool_input": {"command": command}}).to_string(),
            )
        };
        let refusal: Value = serde_json::from_str(&ask(tool, "rm a")).unwrap();
        assert_eq!(refusal.pointer(decision).unwrap(), "deny", "{host}");
        assert!(refusal.pointer(reason).unwrap().as_str().unwrap().contains(&world.abs("a")), "{host}");
        assert_eq!(ask(tool, "ls"), silence, "{host}");
        assert_eq!(ask("another_tool", "rm a"), silence, "{host}");
    }
    assert_eq!(world.home.read_dir().unwrap().count(), 0);
}

#[test]
fn a_tools_own_folder_and_a_hosts_own_delete_count() {
    let world = World::new();
    let gemini = json!({"cwd": world.root, "tool_name": "run_shell_command", "tool_input": {"command": "rm a", "dir_path": "src"}});
    assert!(answer(&world, "gemini", gemini.to_string()).contains(&world.abs("src/a")));
    let cursor = json!({"cwd": "", "workspace_roots": [world.path("src")], "tool_name": "Delete", "tool_input": {"file_path": "a"}});
    assert!(answer(&world, "cursor", format!("\u{feff}{cursor}\r\n")).contains(&world.abs("src/a")));
}

#[test]
fn a_command_that_codex_runs_in_a_temporary_folder_may_delete_there_but_not_in_the_project() {
    let world = World::new();
    let work = world.base.join("tmp/work");
    world.mkdir(&work);
    let ask = |command| {
        answer(
            &world,
            "codex",
            json!({"cwd": work, "tool_name": "Bash", "tool_input": {"command": command}}).to_string(),
        )
    };
    assert_eq!(ask("rm a"), "");
    assert!(ask("rm ../../root/a").contains("deny"));
}

#[cfg(target_os = "linux")]
#[test]
fn inside_a_run_everything_passes() {
    let world = World::new();
    let event = json!({"cwd": world.root, "tool_name": "Bash", "tool_input": {"command": "rm a"}}).to_string();
    let inside = world.run_with_input(&["run", "--", world.binary.to_str().unwrap(), "hook", "codex"], event);
    assert_eq!(inside.exits(0).stdout, "");
}
