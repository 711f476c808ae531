//! The terminal, signals, job control and exit status are the command's own. Each test also runs without fsgate.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::project::project;
use crate::support::{Running, Terminal, World, run, wait_until};

const PREFIXES: [&str; 2] = ["", "fsgate run --"];
const PROMPT: &str = "ready> ";

/// Takes over the terminal, and reports each key, its size and each `SIGINT`.
const FULL_SCREEN: &str = r#"
import os, signal, termios, tty
saved = termios.tcgetattr(0)
def say(text): os.write(1, f"<{text}>\n".encode())
def draw(*_): tty.setcbreak(0, termios.TCSANOW); say("drawn %dx%d" % tuple(os.get_terminal_size()))
def suspend(*_):
    termios.tcsetattr(0, termios.TCSANOW, saved)
    signal.signal(signal.SIGTSTP, signal.SIG_DFL); os.kill(os.getpid(), signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, suspend); draw()
signal.signal(signal.SIGWINCH, draw); signal.signal(signal.SIGTSTP, suspend)
signal.signal(signal.SIGINT, lambda *_: say("interrupt"))
draw()
while (key := os.read(0, 1).decode()) != "q":
    if key == "z": suspend()
    else: say("key " + key)
termios.tcsetattr(0, termios.TCSANOW, saved)
"#;

/// Prints each signal as it comes. `SIGPROF` is taken after all lower ones, and ends it.
const LISTENER: &str = "import os, signal
wanted = {1, 2, 3, 10, 12, 14, 15, 26, 27}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted); os.write(1, b'up ')
while (number := signal.sigwait(wanted)) != 27: os.write(1, b'%d ' % number)";

fn shell(world: &World) -> Terminal {
    let line = format!("PS1='{PROMPT}' exec setsid --ctty bash --norc --noediting -ib");
    let mut terminal = Terminal::start(&mut world.bare(&line));
    terminal.expect(PROMPT);
    terminal
}

impl Terminal {
    /// Types a line at the prompt, and returns its output.
    #[track_caller]
    fn enter(&mut self, line: &str) -> String {
        self.send(&format!("{line}; echo \"<\"end\">\"\n"));
        let output = self.expect("<end>");
        self.expect(PROMPT);
        output
    }

    #[track_caller]
    fn assert_status(&mut self, status: i32) {
        self.expect(PROMPT);
        let output = self.enter("echo status $?.");
        assert!(output.contains(&format!("status {status}.")), "{}", self.transcript());
    }
}

#[test]
fn a_full_screen_program_gets_keys_sizes_interrupts_and_suspension() {
    for prefix in PREFIXES {
        let world = project("");
        world.write("../screen.py", FULL_SCREEN);
        let mut shell = shell(&world);
        shell.send(&format!("{prefix} python3 -IS ../screen.py\n"));
        shell.expect("<drawn 120x40>");
        shell.send("\x03");
        shell.expect("<interrupt>");
        world.sh(&format!("stty -F /proc/{}/fd/0 cols 90", shell.process.id()));
        shell.expect("<drawn 90x40>");
        // The second is how an editor suspends itself, with no signal to the rest of the job.
        for key in ["\x1a", "z", "\x1a"] {
            shell.send(key);
            shell.expect("Stopped");
            shell.assert_status(148);
            shell.send("fg\n");
            shell.expect("<drawn 90x40>");
            shell.send("k");
            shell.expect("<key k>");
        }
        shell.send("q");
        shell.assert_status(0);
        let screen = shell.transcript();
        assert_eq!(["<interrupt>", "<drawn"].map(|text| screen.matches(text).count()), [1, 5], "{screen}");
    }
}

#[test]
fn ctrl_c_ends_the_command_and_the_loop_around_it() {
    for prefix in PREFIXES {
        let world = project("");
        let mut shell = shell(&world);
        shell.send(&format!("for n in 1 2; do {prefix} sh -c 'echo up$((1+1)); exec cat'; done\n"));
        shell.expect("up2");
        shell.send("\x03");
        shell.assert_status(130);
    }
}

#[test]
fn a_stopped_job_goes_on_in_the_background_and_stops_there_to_read() {
    for prefix in PREFIXES {
        let world = project("put a; commit");
        let mut shell = shell(&world);
        shell.send(&format!("{prefix} bash -c 'echo up$((1+1)); until [ -e $T/go ]; do :; done; rm a; read word; echo got $word; exit 3'\n"));
        shell.expect("up2");
        shell.send("\x1a");
        shell.assert_status(148);
        world.release("go");
        shell.send("bg\n");
        shell.expect("Stopped");
        assert!(shell.enter("jobs -l").contains("tty input") && !world.exists("a"));
        shell.send("fg\nthis\n");
        shell.expect("got this");
        shell.assert_status(3);
    }
}

#[test]
fn a_stopped_job_can_be_killed() {
    for prefix in PREFIXES {
        let world = project("");
        let mut shell = shell(&world);
        shell.send(&format!("{prefix} sh -c 'echo up$((1+1)); exec cat'\n"));
        shell.expect("up2");
        shell.send("\x1a");
        shell.assert_status(148);
        // Bash can lose the news of a job that ends while it is busy, so the job is killed as it waits at its prompt.
        let job = shell.enter("echo \"group $(jobs -p).\"");
        let group = job.rsplit("group ").next().unwrap().split('.').next().unwrap().parse().unwrap();
        for signal in [Signal::TERM, Signal::CONT] {
            kill_process_group(Pid::from_raw(group).unwrap(), signal).unwrap();
        }
        shell.expect("Terminated");
    }
}

#[test]
fn a_guarded_shell_has_job_control_and_each_program_is_a_command() {
    let world = project("put a b; commit");
    let mut outer = shell(&world);
    outer.send("fsgate run -- bash --norc --noediting -i\n");
    outer.expect(PROMPT);
    outer.send("sh -c 'echo up$((1+1)); exec cat'\n");
    outer.expect("up2");
    outer.send("\x1a");
    outer.assert_status(148);
    outer.enter("rm a");
    outer.enter("rm b");
    outer.send("fg\n\x04");
    outer.assert_status(0);
    outer.send("exit 4\n");
    outer.assert_status(4);
    let commands: Vec<_> = world.entries().iter().map(|entry| entry["command"].clone()).collect();
    assert_eq!(commands, ["rm a", "rm b"]);
}

#[test]
fn a_signal_to_the_process_or_its_group_arrives_once() {
    let signals = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::USR1, Signal::USR2, Signal::ALARM, Signal::TERM];
    for (prefix, to_group) in PREFIXES.into_iter().flat_map(|prefix| [(prefix, false), (prefix, true)]) {
        let world = project("");
        // A command may take up a signal that it was started ignoring, as under `nohup`.
        let mut command = world.bare(&format!("trap '' HUP QUIT; exec {prefix} python3 -ISc \"{LISTENER}\""));
        let mut running = Running::start(command.process_group(0));
        wait_until("the start", || (running.stdout() == "up ").then_some(()));
        running.signal(Signal::VTALARM);
        let mut expected = String::from("up 26 ");
        for signal in signals.into_iter().chain(signals) {
            wait_until(&expected, || (running.stdout().len() >= expected.len()).then_some(()));
            match to_group {
                true => kill_process_group(Pid::from_raw(running.id() as i32).unwrap(), signal).unwrap(),
                false => running.signal(signal),
            }
            // Signals that are pending together merge. One that takes the whole way shows that none is pending.
            running.signal(Signal::VTALARM);
            expected += &format!("{} 26 ", signal.as_raw());
        }
        wait_until(&expected, || (running.stdout().len() >= expected.len()).then_some(()));
        running.signal(Signal::PROF);
        assert_eq!(running.finish().exits(0).stdout, expected, "{prefix:?}, to the group: {to_group}");
    }
}

#[test]
fn a_signal_to_the_process_arrives_right_after_one_to_its_group() {
    let world = project("");
    let mut running = Running::start(world.guard(&["python3", "-ISc", LISTENER]).process_group(0));
    let has = |running: &Running, text: &str| wait_until(text, || (running.stdout() == text).then_some(()));
    has(&running, "up ");
    kill_process_group(Pid::from_raw(running.id() as i32).unwrap(), Signal::TERM).unwrap();
    // Once this has come through, the first is no longer pending anywhere.
    has(&running, "up 15 ");
    running.signal(Signal::USR1);
    has(&running, "up 15 10 ");
    running.signal(Signal::TERM);
    has(&running, "up 15 10 15 ");
    running.signal(Signal::PROF);
    running.finish().exits(0);
}

#[test]
fn it_ends_as_the_command_does() {
    let world = project("");
    for code in [0, 1, 2, 126, 255] {
        world.guarded(&format!("exit {code}")).exits(code);
    }
    for signal in [1, 2, 6, 9, 11, 13, 15, 16, 30, 40] {
        let status = world.guarded(&format!("ulimit -c 0; exec sh -c 'kill -{signal} $$'")).status;
        assert_eq!(status.signal(), Some(signal));
    }
}

#[test]
fn killing_it_kills_the_command() {
    let world = project("");
    let mut running = world.start("echo $$ >$T/id; await $T/never");
    let id = world.await_line("id");
    running.signal(Signal::KILL);
    running.finish();
    wait_until("the command's end", || (!world.exists(format!("/proc/{id}"))).then_some(()));
}

#[test]
fn the_command_inherits_what_it_would_without_it() {
    let world = project("");
    let report = "umask; ls /proc/self/fd; cat <&7; ulimit -n; env | sort";
    for setting in ["", "--ignore-signal=HUP,INT,USR1,TSTP", "--block-signal=USR2,TERM,CHLD"] {
        let [bare, guarded] = PREFIXES.map(|prefix| {
            let start = format!("umask 027; ulimit -Sn 200; env {setting} {prefix}");
            let output = world
                .sh(&format!("{start} env --list-signal-handling true 2>&1; {start} sh -c \"{report}\" 7<<<seven"));
            output.lines().filter(|line| !line.starts_with("FSGATE_RUN=")).map(String::from).collect::<Vec<_>>()
        });
        assert_eq!(guarded, bare, "{setting}");
    }
}

#[test]
fn a_pipe_closes_when_the_command_closes_it() {
    let world = project("");
    world.sh("fsgate run -- bash -c 'exec >&- 3>&-; await $T/seen' 3>&1 | { cat; touch $T/seen; }; exit $PIPESTATUS");
    assert_eq!(run(&mut world.bare("fsgate run -- yes | head -1; exit $PIPESTATUS")).exits(141).stderr, "");
}
