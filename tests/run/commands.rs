//! What counts as one command, and so as one entry in the log.

use serde_json::Value;

use crate::project::{project, python};
use crate::support::{World, run, wait_until};

/// Each entry's command line, and how many steps it has.
fn summary(world: &World) -> Vec<(String, usize)> {
    let of = |entry: &Value| (entry["command"].as_str().unwrap().into(), entry["changes"].as_array().unwrap().len());
    world.entries().iter().map(of).collect()
}

#[test]
fn each_tool_call_that_loses_something_is_one_entry() {
    let world = project("put a b c d; commit");
    let printed = world.agent(&["rm a; (rm b | cat)", "printf $FSGATE_RUN", "rm c", "sh -c 'echo >d'"]).stdout;
    let lines: Vec<_> = summary(&world).into_iter().map(|(_, steps)| steps).collect();
    assert_eq!(lines, [2, 1, 1]);
    assert_eq!(summary(&world)[0].0, "rm a; (rm b | cat)");
    for entry in world.entries() {
        assert_eq!([&entry["run"], &entry["requester"], &entry["folder"]], [&printed, "Claude Code", &world.abs("")]);
    }
    world.guarded("echo >d").exits(0);
    assert_eq!(world.run(&["log", &printed, "--json"]).exits(0).json_lines().len(), 3);
}

#[test]
fn a_script_is_one_command() {
    let world = project("put a b; commit; echo 'rm a; bash -c \"rm b\"; :' >$T/script");
    run(&mut world.guard(&["sh", "../script"])).exits(0);
    assert_eq!(summary(&world), [("sh ../script".into(), 2)]);
}

#[test]
fn each_child_of_another_program_is_one() {
    let world = project("put a b; commit");
    world.sh("echo a b | fsgate run -- xargs -n1 rm");
    assert_eq!(summary(&world), [("rm a".into(), 1), ("rm b".into(), 1)]);
}

#[test]
fn an_agents_own_edits_are_grouped_by_burst() {
    let world = project("put a b c d; commit");
    let wait = "!import time\nwhile not os.path.exists('../go'): time.sleep(0.01)";
    let mut agent = world.start_agent(&["!os.unlink('a'); os.unlink('b')", wait, "!os.unlink('c')", "rm d"]);
    wait_until("the first burst's entry", || world.entries().pop());
    world.release("go");
    agent.finish().exits(0);
    assert_eq!(summary(&world), [("claude".into(), 2), ("claude".into(), 1), ("rm d".into(), 1)]);
}

#[test]
fn an_agents_own_state_is_kept_but_not_listed_or_undone() {
    let world = project("put a; commit; printf old >~/.claude.json");
    world.agent(&["!open(os.environ['HOME'] + '/.claude.json', 'w').write('new')", "rm a"]);
    assert_eq!(world.kept(), ["a", "old"]);
    assert!(!world.run(&["log"]).stdout.contains(".claude.json"));
    world.run(&["log", "--all"]).says(".claude.json");
    world.undo_run();
    assert_eq!([world.read("a"), world.read(world.home.join(".claude.json"))], ["a", "new"]);
}

#[test]
fn many_processes_at_once_lose_nothing() {
    let world = project("for n in $(seq 64); do echo $n >f$n; done; commit");
    let before = world.work_tree();
    world.guarded("for n in $(seq 64); do (echo new >f$n; rm f$n) & done; wait").exits(0);
    assert_eq!(summary(&world)[0].1, 128);
    world.undo_run();
    assert_eq!(world.work_tree(), before);
}

#[test]
fn a_storm_of_signals_repeats_no_step() {
    let world = project("for n in $(seq 100); do echo $n >f$n; done; commit");
    let storm = "import signal; signal.signal(14, lambda *_: 0); signal.setitimer(0, 0.0005, 0.0005)
for n in range(1, 101):
    while c.unlink(b\"f%d\" % n): assert ctypes.get_errno() == 4
signal.setitimer(0, 0)";
    world.guarded(&python(storm)).exits(0);
    assert_eq!((summary(&world)[0].1, world.kept().len()), (100, 100));
}

#[test]
fn two_runs_share_a_project() {
    let world = project("put a b; commit");
    let mut first = world.start("rm a; echo >$T/up; await $T/go");
    world.await_line("up");
    world.guarded("rm b").exits(0);
    world.undo_run();
    world.release("go");
    first.finish().exits(0);
    assert!(world.exists("b") && !world.exists("a"));
    world.undo_run();
    assert_eq!(world.read("a"), "a");
}
