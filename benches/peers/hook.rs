//! The row that compares one call of the hook.

use std::fs::File;

use serde_json::json;

use crate::programs::cc_safety_net;
use crate::support::files;
use crate::support::measure::{in_turns, median_of, run};
use crate::support::table::Target::Faster;
use crate::support::table::Unit::Seconds;
use crate::support::table::print_row;
use crate::support::workspace::Workspace;

/// Neither hook runs the command.
pub fn one_call(workspace: &Workspace) {
    let event = workspace.home.join("event.json");
    for (work, command, is_refused) in [
        ("one `fsgate hook`, which lets pass", "git status --short && cargo test 2>&1 | tail -n 20", false),
        ("one `fsgate hook`, which refuses", "cd src && rm -rf ~/no-such-folder", true),
    ] {
        let input = json!({
            "hook_event_name": "PreToolUse",
            "cwd": workspace.project,
            "tool_name": "Bash",
            "tool_input": {"command": command},
        });
        files::write(&event, input.to_string().as_bytes());
        let mut peer = workspace.command(&cc_safety_net());
        peer.args(["hook", "--claude-code"]);
        let [ours, theirs] = in_turns(7, [workspace.fsgate(&["hook", "claude-code"]), peer], |hook| {
            median_of(15, |_| {
                let (time, answer) = run(hook.stdin(File::open(&event).unwrap()));
                assert_eq!(answer.contains(r#""permissionDecision":"deny""#), is_refused, "{hook:?}: {answer}");
                time
            })
        });
        print_row([work, "cc-safety-net"], [&ours, &theirs], Seconds, Faster(10.0));
    }
}
