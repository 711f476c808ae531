//! Watches, fails, slows and stops the binary's system calls.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;

use crate::support::{Run, Running, World, run, wait_until};

/// Calls that change a file system or flush it. `?` lets strace skip one that the machine lacks.
const WRITING: &str = "write,writev,pwrite64,pwritev,sendfile,copy_file_range,splice,ftruncate,\
    fallocate,fsync,fdatasync,syncfs,sync_file_range,?rename,?renameat,renameat2,?unlink,unlinkat,\
    ?rmdir,?mkdir,mkdirat,?link,linkat,?symlink,symlinkat,mknodat,?chmod,fchmod,fchmodat,fchown,\
    fchownat,utimensat,fsetxattr,lsetxattr,fremovexattr,ioctl,?open,openat,openat2";

/// The calls that carry a file's data to another device.
pub const COPYING: &str = "sendfile,copy_file_range";

/// One finished system call.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    /// Its place among its thread's calls of that name, from 1: what strace's `when=` counts.
    pub nth: usize,
    /// As strace prints them, each descriptor followed by `<its path>`.
    pub arguments: String,
    pub result: String,
}

impl Call {
    /// The `nth` call of that name, in a run that is yet to be made.
    pub fn nth(name: &str, nth: usize) -> Self {
        Self { name: name.into(), nth, arguments: String::new(), result: String::new() }
    }

    pub fn succeeded(&self) -> bool {
        !self.result.starts_with('-')
    }

    pub fn creates(&self) -> bool {
        self.name.starts_with("open") && self.mentions_any(&["O_CREAT", "O_TMPFILE"])
    }

    pub fn mentions_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.arguments.contains(text))
    }

    fn writes_to_disk(&self) -> bool {
        match self.name.as_str() {
            "open" | "openat" | "openat2" => self.creates(),
            "clone" | "clone3" | "flock" | "lseek" | "statx" => false,
            "ioctl" => self.mentions_any(&["FICLONE"]),
            "write" | "writev" => {
                let (descriptor, path) = self.arguments.split_once('<').unwrap();
                path.starts_with('/') && !["1", "2"].contains(&descriptor)
            }
            _ => true,
        }
    }

    /// The injection that gives this call an `effect`, such as `error=EIO`.
    pub fn with(&self, effect: &str) -> String {
        format!("{}:{effect}:when={}", self.name, self.nth)
    }
}

pub struct Strace<'a> {
    world: &'a World,
    injections: Vec<String>,
}

impl<'a> Strace<'a> {
    pub fn new(world: &'a World) -> Self {
        let injections = Vec::new();
        Self { world, injections }
    }

    pub fn inject(mut self, injection: &str) -> Self {
        self.injections.push(format!("--inject={injection}"));
        self
    }

    /// The child is fsgate itself, so it gets the signals and gives the exit status.
    pub fn command(&self, args: &[&str]) -> Command {
        let _ = fs::remove_file(self.output());
        let output = format!("--output={}", self.output().display());
        let trace = format!("--trace={WRITING},clone,clone3,flock,lseek,statx");
        let mut wrapper = vec!["strace", "-Dfqqy", "--status=!detached", &output, &trace];
        wrapper.extend(self.injections.iter().map(String::as_str));
        if args != ["serve"] {
            // strace counts calls by thread. With no threads to be had, each call has one number in every run.
            wrapper.push("--inject=clone,clone3:error=EAGAIN");
        }
        self.world.command_under(&wrapper, args)
    }

    /// Traces one thread of a process that is running, until that thread ends.
    pub fn attach(&self, thread: &str) -> Running {
        let _ = fs::remove_file(self.output());
        let mut strace = Command::new("strace");
        strace.args(["-y", "--attach", thread, "--output"]).arg(self.output());
        let tracer = Running::start(strace.arg(format!("--trace={WRITING}")).args(&self.injections));
        wait_until("strace", || tracer.stderr().contains("attached").then_some(()));
        tracer
    }

    pub fn run(&self, args: &[&str]) -> Run {
        run(&mut self.command(args))
    }

    /// Starts a command, and returns once it has made `call` and stands still.
    pub fn pause_after(self, call: &Call, args: &[&str]) -> Paused {
        let strace = self.inject(&call.with("signal=STOP"));
        let mut process = Running::start(&mut strace.command(args));
        wait_until("the stop", || {
            assert!(process.is_alive(), "it ended without making {call:?}:\n{}", strace.text());
            strace.text().contains("stopped by SIGSTOP").then_some(())
        });
        Paused(process)
    }

    pub fn wait_for(&self, text: &str) {
        wait_until(text, || self.text().contains(text).then_some(()));
    }

    /// The calls so far that write to a disk, in the order in which they ended.
    pub fn writes(&self) -> Vec<Call> {
        self.calls().into_iter().filter(Call::writes_to_disk).collect()
    }

    pub fn calls(&self) -> Vec<Call> {
        let text = self.text();
        let mut counts = HashMap::new();
        let calls = text.lines().filter_map(|line| {
            // With one thread to trace, strace leaves its id out.
            let (thread, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
            let (name, rest) = rest.trim_start().split_once('(')?;
            let (arguments, result) = rest.rsplit_once(" = ")?;
            let count = counts.entry((thread, name)).or_insert(0);
            *count += 1;
            Some(Call {
                name: name.into(),
                nth: *count,
                arguments: arguments.trim_end().strip_suffix(')')?.into(),
                result: result.into(),
            })
        });
        calls.collect()
    }

    fn output(&self) -> PathBuf {
        self.world.base.join("trace")
    }

    fn text(&self) -> String {
        fs::read_to_string(self.output()).unwrap_or_default()
    }
}

pub struct Paused(pub Running);

impl Paused {
    /// Goes on to a second injected stop.
    pub fn until_next_pause(self, world: &World) -> Self {
        self.0.signal(Signal::CONT);
        let stops = || Strace::new(world).text().matches("stopped by SIGSTOP").count();
        wait_until("the second stop", || (stops() > 1).then_some(()));
        self
    }

    pub fn resume(mut self) -> Run {
        self.0.signal(Signal::CONT);
        self.0.finish()
    }
}
