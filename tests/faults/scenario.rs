//! Changes that can be run again and again from the same start. `disk/` is another file system.

use std::collections::BTreeMap;
use std::fs::{self, File, FileTimes};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::mount::Mount;
use crate::strace::{Call, Strace};
use crate::support::step::{delete, delete_tree, make_dir, overwrite, rename};
use crate::support::{ALLOW_ALL, Tree, World, batch, delete_file, move_file};

/// Every kind of step, with names that are used again, within and across file systems.
pub fn mixed_batch() -> Value {
    batch(&[
        make_dir("new/deep"),
        rename("a", "new/deep/a"),
        rename("b", "a"),
        overwrite("c", "a"),
        rename("tree", "disk/tree"),
        overwrite("d", "disk/e"),
        delete("lib/h"),
        rename("lib", "new/lib"),
        delete_tree("build"),
        make_dir("build"),
        rename("disk/z", "build/z"),
    ])
}

/// Each file holds its own name. All have one size and one time, so that only their identity tells them apart.
pub fn write_lookalike(world: &World, path: &str) {
    world.write(path, &path[path.len() - 1..]);
    let date = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    // bindfs ignores a change of one time alone.
    let times = FileTimes::new().set_accessed(date).set_modified(date);
    File::open(world.path(path)).unwrap().set_times(times).unwrap();
}

fn populate(world: &World) {
    let files = "a b c d tree/f tree/sub/g lib/h lib/i build/x build/sub/y disk/e disk/z";
    files.split(' ').for_each(|path| write_lookalike(world, path));
    world.chmod("d", 0o640);
    world.symlink("tree/link", "f");
}

pub struct Scenario {
    _disk: Mount,
    pub world: World,
    call: Value,
    undone: bool,
    pub before: Tree,
    pub after: Tree,
    /// The writing calls of an undisturbed run.
    pub points: Vec<Call>,
}

impl Scenario {
    pub fn plain_move() -> Self {
        Self::new(move_file("a", "b"), "", false)
    }

    pub fn plain_delete() -> Self {
        Self::new(delete_file("a"), "", false)
    }

    pub fn move_across() -> Self {
        Self::new(move_file("d", "disk/e"), "", false)
    }

    pub fn batch() -> Self {
        Self::new(mixed_batch(), "", false)
    }

    pub fn keeping(call: Value) -> Self {
        Self::new(call, "keep = \"1d\"\n", false)
    }

    pub fn keeping_by_copy(call: Value) -> Self {
        Self::on(|world| Mount::in_work_tree(world, "disk", "8m"), call, "keep = \"1d\"\n", false)
    }

    pub fn undo() -> Self {
        Self::new(mixed_batch(), "keep = \"1d\"\n", true)
    }

    /// Renames within FUSE, which go by link and unlink, and a copy that cannot be exchanged into place.
    pub fn on_fuse() -> Self {
        let steps = [overwrite("disk/z", "disk/e"), rename("disk/e", "disk/z"), overwrite("a", "disk/z")];
        Self::on(|world| Mount::bindfs(world, "disk"), batch(&steps), "", false)
    }

    pub fn new(call: Value, settings: &str, undone: bool) -> Self {
        Self::on(|world| Mount::tmpfs(world, "disk", "8m"), call, settings, undone)
    }

    pub fn on(mount: fn(&World) -> Mount, call: Value, settings: &str, undone: bool) -> Self {
        let world = World::with_policy(&format!("{settings}{ALLOW_ALL}"));
        let mut scenario = Self {
            _disk: mount(&world),
            world,
            call,
            undone,
            before: Tree::new(),
            after: Tree::new(),
            points: Vec::new(),
        };
        let [command, argument] = scenario.reset();
        scenario.before = scenario.world.snapshot();
        let strace = Strace::new(&scenario.world);
        strace.run(&[&command, &argument]).exits(0);
        scenario.points = strace.writes();
        scenario.after = scenario.world.snapshot();
        scenario.world.assert_no_strays();
        assert_ne!(scenario.before, scenario.after);
        assert!(scenario.points.len() >= 3, "{:?}", scenario.points);
        scenario
    }

    /// Goes back to the start, and gives the command line that makes the change.
    pub fn reset(&self) -> [String; 2] {
        let world = &self.world;
        let _ = fs::remove_dir_all(world.home.join(".local"));
        for folder in [world.path("disk"), world.root.clone()] {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                if path != world.path("disk") {
                    let removed = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
                    removed.unwrap();
                }
            }
        }
        populate(world);
        if !self.undone {
            return ["call".into(), self.call.to_string()];
        }
        let applied = world.call(&self.call).ok();
        ["undo".into(), applied["id"].as_str().unwrap().into()]
    }

    /// The first writing call whose name starts with `name` and that holds `text`.
    #[track_caller]
    pub fn point(&self, name: &str, text: &str) -> &Call {
        let wanted = |call: &&Call| call.name.starts_with(name) && call.mentions_any(&[text]);
        self.points.iter().find(wanted).expect("such a call")
    }

    /// The last write to the journal.
    pub fn commit(&self) -> &Call {
        let wanted = |call: &&Call| call.name == "pwrite64" && call.mentions_any(&["/journal/"]);
        self.points.iter().rfind(wanted).expect("a commit record")
    }

    /// Runs the change from the start, and kills it just before `call`.
    #[track_caller]
    pub fn kill_before(&self, call: &Call) {
        let [command, argument] = self.reset();
        kill_before(&self.world, call, &[&command, &argument]);
    }

    /// Recovers, checks that nothing is half done or left over, and tells whether the change holds.
    #[track_caller]
    pub fn recovers_as_done(&self, context: &str) -> bool {
        let recovery = self.world.run(&["recover"]);
        assert!(recovery.status.success(), "{context}: {recovery:#?}");
        let tree = self.world.snapshot();
        if tree != self.after {
            let differs = |path: &&PathBuf| tree.get(*path) != self.before.get(*path);
            let paths = tree.keys().chain(self.before.keys()).filter(differs);
            let changes: BTreeMap<_, _> = paths.map(|path| (path, (self.before.get(path), tree.get(path)))).collect();
            assert!(changes.is_empty(), "half done: {changes:?}\n{context}\n{recovery:?}");
        }
        self.world.assert_no_strays();
        tree == self.after
    }
}

#[track_caller]
pub fn kill_before(world: &World, call: &Call, args: &[&str]) {
    let strace = Strace::new(world).inject(&call.with("signal=KILL"));
    let run = strace.run(args);
    assert_eq!(run.status.signal(), Some(9), "not killed at {call:?}");
}
