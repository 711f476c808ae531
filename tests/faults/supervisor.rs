//! What `fsgate run` guards stays whole when its supervisor is killed, meets errors, or is hard pressed.

use std::fs;
use std::io::Write;

use crate::mount::Mount;
use crate::strace::Strace;
use crate::support::{ALLOW_ALL, Run, Running, World, wait_until};

const FILES: [&str; 7] = ["deleted", "emptied", "edited", "moved", "replaced", "tree/sub/inner", "gone/inner"];

/// Each line is tried whatever became of the one before.
const SCRIPT: &str = "echo $PPID $FSGATE_RUN; read go; rm deleted; true > emptied; echo x 1<> edited; mv moved replaced
    rm -r tree; mv gone \"$0\"";

/// Runs the script with strace on the supervisor's answering thread alone, and returns the run's id.
fn run_script(world: &World, strace: &Strace) -> String {
    for folder in [&world.root, &world.state, &world.base.join("gone")] {
        let _ = fs::remove_dir_all(folder);
    }
    world.files(&FILES);
    let (input, mut go) = std::io::pipe().unwrap();
    let mut command = world.command(&["run", "--", "sh", "-c", SCRIPT, world.base.to_str().unwrap()]);
    let mut guarded = Running::with_stdin(&mut command, input);
    let line = wait_until("the script", || guarded.stdout().strip_suffix('\n').map(String::from));
    let (supervisor, run) = line.split_once(' ').unwrap();
    let threads = fs::read_dir(format!("/proc/{supervisor}/task")).unwrap().map(|task| task.unwrap().file_name());
    let mut tracer = strace.attach(threads.filter(|thread| thread != supervisor).min().unwrap().to_str().unwrap());
    go.write_all(b"\n").unwrap();
    guarded.finish();
    tracer.finish();
    run.into()
}

#[test]
fn a_fault_at_any_writing_call_of_the_supervisor_loses_nothing() {
    let world = World::new();
    let _base = Mount::tmpfs(&world, &world.base, "16m");
    world.mkdir("");
    world.policy(ALLOW_ALL);
    let strace = Strace::new(&world);
    run_script(&world, &strace);
    assert_eq!(world.names(), ["edited", "emptied", "replaced"]);
    let points = strace.writes();
    println!("{} points", points.len());

    let mut refusals = 0;
    for call in &points {
        for effect in ["signal=KILL", "error=EIO", "error=ENOSPC"] {
            let run = run_script(&world, &Strace::new(&world).inject(&call.with(effect)));
            refusals += usize::from(world.exists("gone"));
            world.run(&["recover"]).exits(0);
            let undo = world.run(&["undo", &run]);
            for file in FILES {
                let content = fs::read_to_string(world.path(file)).ok();
                assert_eq!(content.as_deref(), Some(file), "{effect} at {call:?}: {undo:?}");
            }
        }
    }
    assert!(refusals > 0, "no injection had an effect");
}

fn undo_run(world: &World, ran: &Run) {
    world.run(&["undo", ran.stdout.lines().next().unwrap()]).exits(0);
}

#[test]
fn sixty_four_processes_in_each_of_two_runs_lose_nothing() {
    let world = World::allowing();
    let names: Vec<String> = (0..128).flat_map(|folder| (0..5).map(move |file| format!("d{folder}/f{file}"))).collect();
    world.files(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let before = world.snapshot();
    let start = |first: usize| {
        let work = "(cd d$n; mv f0 f1; echo new > f2; rm f3; cd ..; rm -r d$n)";
        let script = format!("echo $FSGATE_RUN; for n in $(seq {first} {}); do {work} & done; wait", first + 63);
        Running::start(&mut world.command(&["run", "--", "sh", "-c", &script]))
    };
    let runs = [start(0), start(64)].map(|mut running| running.finish().exits(0));
    assert_eq!(world.names(), [""; 0]);
    runs.iter().for_each(|ran| undo_run(&world, ran));
    assert_eq!(world.snapshot(), before);
}

#[test]
fn a_storm_of_signals_neither_loses_a_file_nor_logs_a_step_twice() {
    let world = World::allowing();
    let names: Vec<String> = (0..500).map(|number| format!("f{number}")).collect();
    world.files(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let before = world.snapshot();
    let program = "import os, signal
print(os.environ['FSGATE_RUN'], flush=True)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
for name in os.listdir():
    os.unlink(name)
signal.setitimer(signal.ITIMER_REAL, 0)";
    let ran = world.run(&["run", "--", "/usr/bin/python3", "-c", program]).exits(0);
    let steps: usize = world.log().iter().map(|entry| entry["changes"].as_array().unwrap().len()).sum();
    assert_eq!(steps, names.len());
    undo_run(&world, &ran);
    assert_eq!(world.snapshot(), before);
}
