//! fsgate's own commands inside a run.

use crate::project::project;
use crate::support::{ALLOW_ALL, Era, Host, delete_file, rule};

#[test]
fn the_commands_that_read_work() {
    let world = project("put a; commit");
    let script = "set -e; rm a; fsgate log; fsgate trash; fsgate policy check; fsgate --version";
    world.raw_policy("roots = ['.']".replace('.', &world.abs("")));
    world.guarded(script).exits(0).says("1 item").says("$ set -e; rm a");
}

#[test]
fn restore_and_undo_work() {
    let world = project("put a b; commit");
    world.approver("exit 0", "");
    world.agent(&["rm a", "fsgate restore a"]);
    assert_eq!(world.read("a"), "a");
    world.agent(&["rm b", "fsgate undo $FSGATE_RUN"]);
    assert_eq!(world.read("b"), "b");
}

#[test]
fn a_tool_call_passes_the_gate_once_and_is_undone_with_the_run() {
    let world = project("put a b c");
    world.policy(&format!("keep = '7d'\n{ALLOW_ALL}"));
    let mut client = Host::new(Era::Stateless).connect(&mut world.guard(&["fsgate", "serve"]));
    client.call(&delete_file("a")).ok();
    drop(client);
    world.guarded("fsgate delete b; rm c").exits(0);
    let tools: Vec<_> = world.log().iter().map(|entry| entry["tool"].as_str().unwrap().to_owned()).collect();
    assert_eq!(tools, ["delete_file", "delete_file", "run"]);
    world.undo_run();
    assert_eq!((world.read("b"), world.read("c"), world.kept()), ("b".into(), "c".into(), vec!["a".into()]));
}

#[test]
fn nothing_inside_can_answer_purge_or_change_the_policy() {
    let world = project("put a; commit");
    world.approver("exit 0", "");
    let policy = world.read(&world.policy_file);
    world.guarded("rm a").exits(0);
    for command in ["review", "review --web", "purge --all", "policy init", "policy add-root $T"] {
        for prefix in ["", "env -u FSGATE_RUN"] {
            world.guarded(&format!("{prefix} fsgate {command}")).exits(1).says("nothing inside `fsgate run` can");
        }
    }
    assert_eq!((world.kept(), world.read(&world.policy_file)), (vec!["a".into()], policy));
}

#[test]
fn nothing_inside_brings_its_own_policy() {
    let world = project("put a");
    world.policy(ALLOW_ALL);
    world.sh("mkdir -p $T/other/.config; cp -r ~/.config/fsgate $T/other/.config");
    world.policy(&rule("deny", "", &["**"]));
    for script in [
        "fsgate delete --policy $T/other/.config/fsgate/policy.toml a",
        "FSGATE_POLICY=$T/other/.config/fsgate/policy.toml fsgate delete a",
        "HOME=$T/other fsgate delete a",
        "XDG_CONFIG_HOME=$T/other/.config fsgate delete a",
        "fsgate run --policy $T/other/.config/fsgate/policy.toml -- rm a",
    ] {
        assert!(!world.unchanged_by(|| world.guarded(script)).status.success(), "{script}");
    }
}

#[test]
fn a_nested_run_just_runs_its_command() {
    let world = project("put a; commit; put note");
    let run = world.guarded("echo $FSGATE_RUN; fsgate run -- sh -c 'echo $FSGATE_RUN; rm a; rm note; exit 7'").exits(7);
    assert_eq!(run.stdout, format!("{0}\n{0}\n", world.last("run")));
    assert_eq!((world.kept(), world.read("note")), (vec!["a".into()], "note".into()));
}

#[test]
fn outside_git_the_commands_have_the_run_s_project() {
    let world = crate::support::World::new();
    world.raw_policy(format!("current_project = true\n{ALLOW_ALL}"));
    world.files(&["a"]);
    crate::support::run(&mut world.guard(&["fsgate", "delete", "a"])).exits(0);
    assert!(!world.exists("a"));
}
