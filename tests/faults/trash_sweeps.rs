//! A kill, `EIO` and `ENOSPC` at each writing system call of keeping, restoring, expiring and purging.

use std::fs;
use std::path::PathBuf;

use crate::mount::Mount;
use crate::scenario::write_lookalike;
use crate::stores::{age, listed};
use crate::strace::Strace;
use crate::support::step::{delete, delete_tree, overwrite};
use crate::support::{ALLOW_ALL, Entry, Terminal, World, batch, run, snapshot, wait_until, walk};

/// Each holds the last letter of its name.
const FILES: [&str; 6] = ["disk/a", "disk/b", "disk/c", "disk/tree/f", "disk/tree/sub/g", "disk/tree/sub/h"];

/// Where the losses of `disk/` go.
#[derive(Clone, Copy, Debug)]
enum Kept {
    AtHome,
    OnVolume,
    ByCopy,
}

const EVERYWHERE: [Kept; 3] = [Kept::AtHome, Kept::OnVolume, Kept::ByCopy];

struct Sweep<'a> {
    prepare: fn(&World),
    command: &'a [&'a str],
    /// The folder that the command drops from the trash.
    drops: Option<&'a str>,
}

impl Sweep<'_> {
    fn run(&self, places: &[Kept]) {
        for &kept in places {
            let world = World::new();
            // In memory, since flushes would take most of the time.
            let _base = Mount::tmpfs(&world, &world.base, "16m");
            world.policy(&format!("keep = \"1d\"\n{ALLOW_ALL}"));
            world.mkdir("disk");
            let _disk = match kept {
                Kept::AtHome => None,
                Kept::OnVolume => Some(Mount::tmpfs(&world, "disk", "1m")),
                Kept::ByCopy => Some(Mount::in_work_tree(&world, "disk", "1m")),
            };
            self.reset(&world);
            let (before, strace) = (world.snapshot(), Strace::new(&world));
            assert!(self.start(&strace));
            let (after, points) = (world.snapshot(), strace.writes());
            let is_dropped = |folder| copies_of(&world, folder).is_empty();
            assert!(self.drops.map_or(before != after, is_dropped), "{:?} did nothing", self.command);
            println!("{:?}, {kept:?}: {} points", self.command, points.len());

            let mut failures = 0;
            for call in &points {
                for effect in ["signal=KILL", "error=EIO", "error=ENOSPC"] {
                    let context = format!("{kept:?}, {effect} at {call:?}");
                    self.reset(&world);
                    failures += usize::from(!self.start(&Strace::new(&world).inject(&call.with(effect))));
                    let recovery = world.run(&["recover"]);
                    assert!(recovery.status.success(), "{context}: {recovery:?}");
                    let tree = world.snapshot();
                    assert!(tree == before || tree == after, "{context}: half done: {tree:#?}");
                    self.assert_nothing_is_lost(&world, &context);
                    world.assert_no_strays();
                }
            }
            assert!(failures > 0, "no injection had an effect");
        }
    }

    fn reset(&self, world: &World) {
        let in_disk = world.path("disk").read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in in_disk.chain([world.home.join(".local"), world.path("out")]) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
        FILES.iter().for_each(|path| write_lookalike(world, path));
        (self.prepare)(world);
    }

    /// Runs the command, agrees to a purge, and tells whether it succeeded.
    fn start(&self, strace: &Strace) -> bool {
        let mut command = strace.command(self.command);
        if self.command[0] != "purge" {
            return run(&mut command).status.success();
        }
        let mut terminal = Terminal::start(command.env("NO_COLOR", "1"));
        wait_until("the question", || {
            if terminal.transcript().contains("[y") {
                terminal.send("y\n");
                return Some(());
            }
            (!terminal.process.is_alive()).then_some(())
        });
        terminal.process.finish().status.success()
    }

    fn assert_nothing_is_lost(&self, world: &World, context: &str) {
        let is_dropped = |path: &str| self.drops.is_some_and(|folder| path.starts_with(folder));
        if let Some(folder) = self.drops {
            for copy in copies_of(world, folder) {
                let files = snapshot(&copy).into_values().filter(|entry| matches!(entry, Entry::File { .. }));
                let whole = FILES.into_iter().filter(|path| is_dropped(path));
                assert_eq!(files.count(), whole.count(), "{context}: half of {folder} passes for whole");
            }
            let is_logged = world.log().iter().any(|call| call["tool"] == self.command[0]);
            assert!(is_logged || has_data(world, folder), "{context}: {folder} went without a line in the log");
            // Or else the restore would start this in the background.
            world.run(&["expire"]);
        }
        let (tree, items) = (world.snapshot(), listed(world, "disk"));
        let is_in_view = |path: &str| {
            tree.values().any(|entry| matches!(entry, Entry::File { contents, .. } if contents == letter(path)))
        };
        let missing: Vec<_> = FILES.into_iter().filter(|path| !is_dropped(path) && !is_in_view(path)).collect();
        for path in &missing {
            assert!(items.iter().any(|(item, _)| world.path(path).starts_with(item)), "{context}: {path} is unlisted");
        }
        if !missing.is_empty() {
            let restore = world.run(&[&["restore", "--to", "out/"], &missing[..]].concat());
            assert!(restore.status.success(), "{context}: {restore:?}");
        }
        for name in missing.into_iter().map(letter) {
            assert_eq!(world.read(format!("out/{name}")), name, "{context}");
        }
    }
}

fn letter(path: &str) -> &str {
    &path[path.len() - 1..]
}

/// Whether every file of the folder is still somewhere, listed or not.
fn has_data(world: &World, folder: &str) -> bool {
    let mut names = Vec::new();
    walk(&world.base, &mut |path| names.extend(path.file_name().map(ToOwned::to_owned)));
    FILES.into_iter().filter(|path| path.starts_with(folder)).all(|path| names.iter().any(|name| name == letter(path)))
}

/// Where the listed items hold this folder.
fn copies_of(world: &World, folder: &str) -> Vec<PathBuf> {
    let inside = |(path, data): (PathBuf, PathBuf)| Some(data.join(world.path(folder).strip_prefix(path).ok()?));
    listed(world, "disk").into_iter().filter_map(inside).filter(|copy| copy.exists()).collect()
}

fn keep_a_file_and_a_tree(world: &World) {
    world.apply(&[delete("disk/a"), delete_tree("disk/tree")]).ok();
}

#[test]
fn in_keeping_one_file() {
    Sweep { prepare: |_| (), command: &["delete", "disk/a"], drops: None }.run(&EVERYWHERE);
}

#[test]
fn in_keeping_a_batch() {
    let call = batch(&[overwrite("disk/b", "disk/c"), delete_tree("disk/tree/sub")]).to_string();
    Sweep { prepare: |_| (), command: &["call", &call], drops: None }.run(&EVERYWHERE);
}

#[test]
fn in_restoring_the_last_item_of_a_bucket() {
    let prepare = |world: &World| drop(world.delete_file("disk/a").ok());
    Sweep { prepare, command: &["restore", "disk/a"], drops: None }.run(&EVERYWHERE);
}

#[test]
fn in_restoring_from_inside_a_folder() {
    let command = &["restore", "disk/tree/sub/g"];
    Sweep { prepare: keep_a_file_and_a_tree, command, drops: None }.run(&[Kept::OnVolume, Kept::ByCopy]);
}

#[test]
fn in_restoring_over_a_file() {
    let prepare = |world: &World| drop(world.delete_file("disk/b").ok());
    let command = &["restore", "disk/b", "--to", "disk/c", "--overwrite"];
    Sweep { prepare, command, drops: None }.run(&[Kept::OnVolume, Kept::ByCopy]);
}

#[test]
fn in_expiring() {
    let prepare = |world: &World| {
        let first = world.apply(&[delete_tree("disk/tree")]).ok();
        world.policy(&format!("keep = \"9d\"\n{ALLOW_ALL}"));
        world.delete_file("disk/a").ok();
        world.policy(&format!("keep = \"1d\"\n{ALLOW_ALL}"));
        age(world, first["id"].as_str().unwrap());
    };
    Sweep { prepare, command: &["expire"], drops: Some("disk/tree") }.run(&[Kept::AtHome, Kept::OnVolume]);
}

#[test]
fn in_purging() {
    for (folder, kept) in [("disk/tree", Kept::AtHome), ("disk/tree/sub", Kept::OnVolume)] {
        Sweep { prepare: keep_a_file_and_a_tree, command: &["purge", folder], drops: Some(folder) }.run(&[kept]);
    }
}

#[test]
fn a_failed_purge_inside_a_folder_leaves_its_size_true() {
    // With no rename, the subfolder is emptied where it is, and its second file stays.
    for (path, removed) in [("disk/tree/f", 0), ("disk/tree/sub", 1)] {
        let world = crate::file_systems::keeping();
        let sweep = Sweep { prepare: keep_a_file_and_a_tree, command: &["purge", path], drops: None };
        let strace = Strace::new(&world).inject("renameat2:error=EIO");
        world.mkdir("disk");
        sweep.reset(&world);
        assert!(sweep.start(&strace));
        let mut unlinks = strace.writes();
        unlinks.retain(|call| call.name == "unlinkat" && call.mentions_any(&["/kept/"]));

        sweep.reset(&world);
        assert!(!sweep.start(&strace.inject(&unlinks[removed].with("error=EIO"))));
        let items = world.run(&["trash", "--json"]).json_lines();
        let tree = items.iter().find(|item| item["path"] == world.abs("disk/tree")).unwrap();
        assert_eq!(tree["bytes"], 3 - removed, "{path}");
    }
}
