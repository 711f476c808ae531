//! This process's user and memory, and its children.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use rustix::{
    io::ioctl_fionbio,
    process::{Pid, Signal, kill_process_group},
};

pub(crate) fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// In bytes. Only Linux tells it to safe code.
pub(crate) fn memory_in_use() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let amount = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    Some(amount.trim().parse::<u64>().ok()? << 10)
}

/// Starts a program that no one waits for: it shares no stream, no folder and no Ctrl-C with this process.
pub(crate) fn start_detached(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// Its standard input and output are pipes that never block. Dropping it kills its process group, if it still runs.
pub(crate) struct ProcessGroup(pub(crate) Child);

impl ProcessGroup {
    pub(crate) fn start(command: &mut Command) -> io::Result<Self> {
        let group = Self(command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        group.0.stdin.iter().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
        group.0.stdout.iter().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
        Ok(group)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}
