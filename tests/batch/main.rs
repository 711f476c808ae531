//! What `apply_changes`, `undo` and `keep` promise, checked from outside.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod cross_device;
mod damaged_log;
mod folder_times;
mod globs;
mod keep;
mod model;
mod options;
mod params;
mod refusals;
mod steps;
mod undo;
mod undo_obstacles;

use support::{Reply, World};

impl World {
    /// Two disks, everything allowed, and what is deleted is kept.
    fn keeping(time: &str) -> Self {
        let world = Self::two_disks();
        world.policy(&format!("keep = \"{time}\"\n{}", support::ALLOW_ALL));
        world
    }

    fn dry_run(&self, changes: &[serde_json::Value]) -> Reply {
        let mut call = support::batch(changes);
        call["params"]["dry_run"] = true.into();
        self.unchanged_by(|| self.call(&call))
    }

    fn last_id(&self) -> String {
        self.log().last().unwrap()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn undo(&self, id: &str) -> Reply {
        self.run(&["undo", "--json", id]).reply()
    }

    /// A folder with something of every kind that a copy could get wrong.
    fn plant_tree(&self, top: &str) {
        use std::ffi::OsStr;
        use std::os::unix::ffi::OsStrExt;

        let top = self.path(top);
        self.write(top.join("bin/run"), "#!/bin/sh\n");
        self.chmod(top.join("bin/run"), 0o750);
        self.chmod(top.join("bin"), 0o710);
        self.hard_link(top.join("deep/er/twin"), top.join("bin/run"));
        self.symlink(top.join("relative"), "bin/run");
        self.symlink(top.join("deep/dangling"), "nowhere");
        self.symlink(top.join("outward"), &self.home);
        self.mkdir(top.join("empty"));
        // macOS takes no name that is not UTF-8.
        let odd: &[u8] = if cfg!(target_os = "linux") { b"caf\xe9/\xff\n" } else { b"cafe/odd\n" };
        self.write(top.join(OsStr::from_bytes(odd)), "odd name");
        self.write(top.join("n".repeat(255)), "longest name");
    }
}
