//! Kills, failing system calls and awkward file systems. Start these with `tests/faults/run`.

#[path = "../support/mod.rs"]
mod support;

mod mount;
mod scenario;
mod strace;

mod across_devices;
mod aliases;
mod blocked;
mod busy;
mod damage;
mod errors;
mod file_systems;
mod flushes;
mod home;
mod interruptions;
mod kills;
mod missing;
mod permissions;
mod power_cuts;
mod recovery;
mod replacing;
mod stalls;
mod stores;
mod supervisor;
mod trash_sweeps;
