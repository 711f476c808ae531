//! Each flush comes before the step that relies on it. A trace is replayed against what a power cut would keep.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::scenario::{Scenario, mixed_batch};
use crate::strace::{Call, Strace};
use crate::support::{World, delete_file, is_store};

/// The paths that a call names: each descriptor's, joined with the name that follows it.
fn paths(call: &Call) -> Vec<PathBuf> {
    let takes_names = !["write", "pwrite64", "fsetxattr", "fremovexattr"].contains(&call.name.as_str());
    let mut paths = Vec::<PathBuf>::new();
    let mut follows_descriptor = false;
    for argument in call.arguments.split(", ") {
        let descriptor = argument.split_once("</").and_then(|(_, rest)| rest.split_once('>'));
        if let Some((path, _)) = descriptor {
            paths.push(Path::new("/").join(path));
        } else if takes_names && argument.starts_with('"') {
            let folder = if follows_descriptor { paths.pop().unwrap() } else { PathBuf::new() };
            paths.push(folder.join(argument.trim_matches('"')));
        }
        follows_descriptor = descriptor.is_some();
    }
    paths
}

fn is_working(path: &Path, role: &str) -> bool {
    path.iter().filter_map(|name| name.to_str()).any(|name| name.starts_with(".fsgate-") && name.ends_with(role))
}

struct Replay<'a> {
    world: &'a World,
    /// Files and folders with changes that a power cut could still take back.
    unflushed: BTreeSet<PathBuf>,
    /// The folder of the copy that was last put in place.
    copied_to: Option<PathBuf>,
    has_journal: bool,
    is_planned: bool,
    is_committed: bool,
    is_closed: bool,
}

impl<'a> Replay<'a> {
    fn new(world: &'a World) -> Self {
        let unflushed = BTreeSet::new();
        Self {
            world,
            unflushed,
            copied_to: None,
            has_journal: false,
            is_planned: false,
            is_committed: false,
            is_closed: false,
        }
    }

    fn is_data(&self, path: &Path) -> bool {
        path.starts_with(&self.world.root) || path.starts_with(self.world.state.join("kept"))
    }

    fn is_journal(&self, path: &Path) -> bool {
        path.parent() == Some(&self.world.state.join("journal"))
    }

    #[track_caller]
    fn needs(&self, call: &Call, what: &str, relies_on: impl Fn(&Path) -> bool) {
        let missing: Vec<_> = self.unflushed.iter().filter(|path| relies_on(path)).collect();
        assert!(missing.is_empty(), "{call:?} comes before {what} is flushed: {missing:?}");
    }

    fn check(&mut self, call: &Call, paths: &[PathBuf]) {
        let (path, name) = (&paths[0], call.name.as_str());
        self.has_journal |= self.is_journal(path) && name == "pwrite64";
        let is_preparation = name == "fsync" || path.iter().any(is_store);
        if path.starts_with(&self.world.root) && !is_preparation && !self.is_planned {
            let journals = self.world.state.join("journal");
            assert!(self.has_journal, "{call:?} comes before the plan");
            self.needs(call, "the plan", |path| self.is_journal(path) || journals.starts_with(path));
            self.is_planned = true;
        }
        if name.starts_with("rename") && is_working(path, "-new") {
            self.needs(call, "the copy", |unflushed| unflushed.starts_with(path) || self.is_journal(unflushed));
            self.copied_to = paths[1].parent().map(Path::to_owned);
        } else if name.starts_with("rename") && is_working(&paths[1], "-gone") {
            let copied_to = self.copied_to.take();
            self.needs(call, "the copy's name", |path| Some(path) == copied_to.as_deref());
        } else if self.is_journal(path) && call.mentions_any(&["committed"]) {
            self.needs(call, "the change", |path| self.is_data(path));
            self.is_committed = true;
        } else if name.starts_with("unlink") && (is_working(path, "-gone") || is_working(path, "-old")) {
            assert!(self.is_committed, "{call:?} comes before the commit");
            self.needs(call, "the commit", |path| self.is_journal(path));
        } else if name.starts_with("unlink") && is_working(path, "-new") {
            self.needs(call, "the source's return", |path| path == self.world.root);
        } else if name.starts_with("unlink") && self.is_journal(path) {
            self.needs(call, "the end state", |path| self.is_data(path));
            self.is_closed = true;
        }
    }

    fn apply(&mut self, call: &Call, paths: &[PathBuf]) {
        let (first, last) = (&paths[0], &paths[paths.len() - 1]);
        let parent = |path: &Path| path.parent().unwrap().to_owned();
        let changed = match call.name.as_str() {
            "fsync" | "fdatasync" => return self.unflushed.retain(|path| path != first),
            "rename" | "renameat" | "renameat2" => {
                let follow = |path: &PathBuf| path.strip_prefix(first).map_or(path.clone(), |rest| last.join(rest));
                self.unflushed = self.unflushed.iter().map(follow).collect();
                vec![parent(first), parent(last)]
            }
            "unlink" | "unlinkat" | "rmdir" => {
                self.unflushed.retain(|path| !path.starts_with(first));
                vec![parent(first)]
            }
            "copy_file_range" => vec![last.clone()],
            // A link has no descriptor to flush: its folder's flush covers it.
            "mkdir" | "mkdirat" | "symlinkat" | "linkat" | "fchownat" => vec![parent(last)],
            "utimensat" if call.mentions_any(&["NOFOLLOW"]) => vec![parent(last)],
            // The log, the locks and the reserve need not outlast a power cut.
            _ if call.creates() && !self.is_data(last) && !self.is_journal(last) => Vec::new(),
            _ if call.creates() => vec![parent(last)],
            _ => vec![first.clone()],
        };
        self.unflushed.extend(changed);
    }

    fn play(&mut self, strace: &Strace) {
        for call in strace.writes().iter().filter(|call| call.succeeded()) {
            let paths = paths(call);
            // A store's running total and its markers for git are made again when they are missing.
            if paths.iter().any(|path| path.ends_with("usage") || path.to_str().unwrap().contains("/.git")) {
                continue;
            }
            self.check(call, &paths);
            self.apply(call, &paths);
        }
    }
}

#[test]
fn a_change_flushes_in_order() {
    let keeping = [
        Scenario::keeping(mixed_batch()),
        Scenario::keeping_by_copy(mixed_batch()),
        Scenario::keeping_by_copy(delete_file("disk/z")),
    ];
    for scenario in [Scenario::move_across(), Scenario::batch(), Scenario::undo()].into_iter().chain(keeping) {
        let [command, argument] = scenario.reset();
        let (strace, mut replay) = (Strace::new(&scenario.world), Replay::new(&scenario.world));
        strace.run(&[&command, &argument]).exits(0);
        replay.play(&strace);
        assert!(replay.is_planned && replay.is_committed && replay.is_closed);
    }
}

#[test]
fn a_recovery_flushes_what_the_dead_process_did_not() {
    let scenario = Scenario::move_across();
    let world = &scenario.world;
    let at_commit = scenario.points.iter().position(|call| call.mentions_any(&["committed"])).unwrap();
    // Just before the commit, then between each two calls up to the journal's removal.
    for call in &scenario.points[at_commit..scenario.points.len() - 1] {
        let (strace, mut replay) = (Strace::new(world), Replay::new(world));
        scenario.kill_before(call);
        replay.play(&strace);
        strace.run(&["recover"]).exits(0);
        replay.play(&strace);
        assert!(replay.is_closed, "killed before {call:?}");
    }
}

#[test]
fn a_large_tree_is_flushed_at_once_before_it_is_put_in_place() {
    let start = || {
        let world = World::allowing();
        let disk = crate::mount::Mount::ext4(&world, "disk");
        (0..300).for_each(|n| world.write(format!("tree/{}/{n}", n % 3), "text"));
        (disk, world)
    };
    let call = crate::support::batch(&[crate::support::step::rename("tree", "disk/tree")]).to_string();

    let (disk, world) = start();
    let strace = Strace::new(&world);
    strace.run(&["call", &call]).reply().ok();
    let writes = strace.writes();
    let flush = writes.iter().position(|call| call.name == "syncfs").unwrap();
    let on_copy = |call: &&Call| call.mentions_any(&["-new"]) && call.mentions_any(&["/disk"]);
    let later: Vec<_> = writes[flush..].iter().filter(on_copy).map(|call| call.name.as_str()).collect();
    assert_eq!(later.iter().filter(|name| **name != "pwrite64").collect::<Vec<_>>(), [&"renameat2"]);
    drop(disk);

    let (disk, world) = start();
    let failing = Strace::new(&world).inject("syncfs:error=EIO");
    world.unchanged_by(|| failing.run(&["call", &call]).reply().error("fs-error"));
    drop(disk);
}
