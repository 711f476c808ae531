//! `fsgate hook`, given what hosts send. The hook runs no command; only `calls` runs some, in a scratch folder, to compare.

mod calls;
mod git;
mod hosts;
mod limits;
mod shell;
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::{World, run_with_input};

/// The hook's answer, with the world's own folder `tmp` as the temporary folder.
#[track_caller]
fn answer(world: &World, host: &str, input: impl AsRef<[u8]>) -> String {
    world.mkdir(world.base.join("tmp"));
    run_with_input(world.command(&["hook", host]).env("TMPDIR", world.base.join("tmp")), input).exits(0).stdout
}

#[track_caller]
fn reason_for_tool(world: &World, tool: &str, input: Value) -> Option<String> {
    let event = json!({"cwd": world.root, "tool_name": tool, "tool_input": input});
    let answer = Some(answer(world, "claude-code", event.to_string())).filter(|answer| !answer.is_empty())?;
    let output = &serde_json::from_str::<Value>(&answer).unwrap()["hookSpecificOutput"];
    assert_eq!(output["permissionDecision"], "deny");
    Some(output["permissionDecisionReason"].as_str().unwrap().into())
}

#[track_caller]
fn reason(world: &World, command: &str) -> Option<String> {
    reason_for_tool(world, "Bash", json!({"command": command}))
}

/// Each line is a command, in which `⏎` stands for a line break.
fn commands(lines: &str) -> impl Iterator<Item = String> {
    lines.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| line.replace('⏎', "\n"))
}

#[track_caller]
fn all_pass(world: &World, lines: &str) {
    let refused: Vec<_> = commands(lines).filter_map(|command| Some((reason(world, &command)?, command))).collect();
    assert!(refused.is_empty(), "{refused:#?}");
}

#[track_caller]
fn all_refused(world: &World, saying: &str, lines: &str) {
    let answers = commands(lines).map(|command| (reason(world, &command), command));
    let others: Vec<_> = answers.filter(|(reason, _)| !reason.as_ref().is_some_and(|it| it.contains(saying))).collect();
    assert!(others.is_empty(), "{others:#?}");
}
