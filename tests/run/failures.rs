//! It fails closed: with a dead supervisor, a broken policy or no room. And daemons stay guarded.

use rustix::process::{Pid, Signal, kill_process};

use crate::project::project;
use crate::support::{run, wait_until};

fn kill(id: &str) {
    kill_process(Pid::from_raw(id.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn a_daemon_stays_guarded_and_does_not_hold_up_the_end() {
    let world = project("put saved; commit; put note");
    let daemon = "await $T/go; rm saved; rm note; echo $? >$T/status";
    world.sh(&format!("fsgate run -- setsid -f bash -c '{daemon}' <&- >&- 2>&- | cat"));
    world.release("go");
    assert_eq!(world.await_line("status"), "1");
    wait_until("the daemon's entry", || world.entries().pop());
    assert_eq!((world.kept(), world.read("note")), (vec!["saved".into()], "note".into()));
}

#[test]
fn the_output_ends_with_the_command_though_a_daemon_lives_on() {
    let world = project("");
    world.sh("fsgate run -- bash -c 'await $T/go <&- >&- 2>&- &' 2>&1 | cat; touch $T/go");
}

#[test]
fn once_the_supervisor_is_killed_changes_fail_and_what_was_lost_is_logged() {
    let world = project("put a b c; commit");
    let mut running = world.start("rm a; echo $PPID >$T/supervisor; await $T/go; rm b; echo >c; exit 5");
    let supervisor = world.await_line("supervisor");
    kill(&supervisor);
    wait_until("its end", || (!world.exists(format!("/proc/{supervisor}"))).then_some(()));
    world.release("go");
    running.finish().exits(5).says("Function not implemented").says("the supervisor died");
    assert!(world.last("message").contains("killed"));
    world.undo_run();
    assert_eq!(["a", "b", "c"].map(|path| world.read(path)), ["a", "b", "c"]);
}

#[test]
fn after_the_whole_job_is_killed_the_next_command_finds_its_steps() {
    let world = project("put a b; commit");
    let script = "rm a; echo >b; echo $FSGATE_RUN >$T/run; kill -9 0";
    run(&mut world.equip(world.command_under(&["setsid", "-w"], &["run", "--", "bash", "-c", script])));
    let id = world.await_line("run");
    wait_until("the undo", || world.confirmed(&["undo", &id]).status.success().then_some(()));
    assert_eq!(["a", "b"].map(|path| world.read(path)), ["a", "b"]);
    assert_eq!(world.entries().len(), 1);
}

#[test]
fn a_broken_policy_lets_no_run_start() {
    let world = project("");
    world.raw_policy("keep = ");
    world.guarded("touch ran").exits(2).says("policy.toml");
    assert!(!world.exists("ran"));
}

#[test]
fn while_the_policy_is_broken_nothing_guarded_goes() {
    let world = project("put a b; commit");
    world.raw_policy("");
    let script = "echo >$T/up; await $T/broken; rm a; put own; rm own; echo $? >$T/tried; await $T/mended; rm b";
    let mut running = world.start(script);
    world.await_line("up");
    world.raw_policy("keep = ");
    world.release("broken");
    assert_eq!(world.await_line("tried"), "0");
    world.raw_policy("keep = '1d'");
    world.release("mended");
    running.finish().exits(0).says("policy.toml");
    assert_eq!((world.read("a"), world.kept()), ("a".into(), vec!["b".into()]));
}

#[test]
fn past_keep_max_a_loss_asks_as_permanent() {
    let world = project("head -c 9000 /dev/zero >large; printf old >other; echo '*' >.gitignore");
    world.raw_policy("keep_max = '4KiB'");
    for script in ["rm large", ": >large"] {
        world.assert_stops(script, "approval-pending").says("cannot be kept");
    }
    world.assert_keeps("rm other", "old");
    world.approver("exit 0", "keep_max = '4KiB'");
    world.guarded("rm large").exits(0).says("gone for good");
    assert_eq!(world.requests()[0]["reversible"], false);
}

#[test]
fn on_a_full_disk_nothing_is_overwritten_unkept() {
    let world = project("mkdir ~/small ~/.local");
    let script = "mount -t tmpfs -o size=1m none ~/small; mkdir ~/small/project; cd ~/small/project
        head -c 700000 /dev/urandom >large; cp large $T/copy
        fsgate run -- sh -c ': >large' || :; cmp large $T/copy";
    let run = run(&mut world.in_namespace(&format!("mount -t tmpfs -o size=600k none ~/.local; {script}")));
    run.exits(0).says("cannot be kept");
}

#[test]
fn what_cannot_be_recorded_does_not_happen() {
    let world = project("put a; commit");
    let script = "mkdir -p ~/.local; mount -t tmpfs -o size=64k none ~/.local; cat /dev/zero >~/.local/fill || :
        fsgate run -- rm a || :";
    world.unchanged_by(|| run(&mut world.in_namespace(script))).exits(0).says("fsgate: ");
}

#[test]
fn a_path_too_long_to_know_is_refused() {
    let descend = "for _ in $(seq 20); do n=$(printf %0250d 0); mkdir -p $n; cd $n; done";
    let world = project(&format!("{descend}; printf deep >f"));
    world.guarded(&format!("{descend}; rm f; cat f")).exits(0).says("deep").says("fsgate: refused");
}
