//! The trash on file systems other than the state folder's.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::PathBuf;
use std::process::Command;

use crate::file_systems::keeping;
use crate::mount::Mount;
use crate::scenario::{kill_before, write_lookalike};
use crate::stalls::Stall;
use crate::strace::{Call, Strace};
use crate::support::step::{delete, delete_tree};
use crate::support::{World, batch, delete_file, run, run_with_input, wait_until};

const STORE: &str = "disk/.fsgate-trash-0";
const NOBODY: u32 = 65534;

/// The old path and the data of each item that `fsgate trash` lists in `folder`.
pub fn listed(world: &World, folder: &str) -> Vec<(PathBuf, PathBuf)> {
    let items = run(world.command(&["trash", "--json"]).current_dir(world.path(folder))).json_lines();
    items.iter().map(|item| ["path", "data"].map(|key| PathBuf::from(item[key].as_str().unwrap())).into()).collect()
}

/// Makes the bucket of a call's losses long overdue, and returns it.
pub fn age(world: &World, id: &str) -> PathBuf {
    let is_of_call = |(_, data): &(PathBuf, PathBuf)| data.to_str().unwrap().contains(id);
    let (_, data) = listed(world, "disk").into_iter().find(is_of_call).unwrap();
    let bucket = data.parent().unwrap();
    let expiry = bucket.file_name().unwrap().to_str().unwrap();
    for reminder in world.state.join("stores").read_dir().into_iter().flatten().map(|entry| entry.unwrap()) {
        if let Some(tag) = reminder.file_name().to_str().unwrap().strip_prefix(expiry) {
            fs::rename(reminder.path(), reminder.path().with_file_name(format!("1000{tag}"))).unwrap();
        }
    }
    fs::rename(bucket, bucket.with_file_name("1000")).unwrap();
    bucket.with_file_name("1000")
}

#[track_caller]
fn assert_kept_in(world: &World, folder: &str, store: &str) {
    let items = listed(world, folder);
    assert!(matches!(&items[..], [(_, data)] if data.starts_with(world.path(store))), "{items:?}");
}

fn git(world: &World, folder: &str, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", &world.home);
    run(git.current_dir(world.path(folder)).args(args)).exits(0).stdout
}

fn reminders(world: &World) -> Vec<String> {
    let entries = world.state.join("stores").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_kept_delete_is_a_rename_into_a_private_store_even_with_a_full_state_disk() {
    let world = keeping();
    let (state, _disk) = (Mount::tmpfs(&world, &world.state, "1m"), Mount::tmpfs(&world, "disk", "16m"));
    world.files(&["first"]);
    world.move_file("first", "second").ok();
    state.fill("filler");
    world.write("disk/deep/build/big", vec![1; 8 << 20]);
    let inode = world.metadata("disk/deep/build/big").ino();
    world.apply(&[delete_tree("disk/deep/build")]).ok();
    assert_kept_in(&world, "disk", STORE);
    assert_eq!(world.metadata(STORE).mode() & 0o7777, 0o700);
    assert_eq!(world.metadata(listed(&world, "disk")[0].1.join("big")).ino(), inode);
}

#[test]
fn a_repositorys_store_is_out_of_gits_sight_and_reach() {
    let world = keeping();
    let _disk = Mount::tmpfs(&world, "disk", "4m");
    let git = |args: &[&str]| git(&world, "disk", args);
    git(&["init"]);
    world.files(&["disk/src/a"]);
    world.apply(&[delete_tree("disk/src")]).ok();
    assert_kept_in(&world, "disk", "disk/.git/.fsgate-trash-0");
    assert_eq!(git(&["status", "--porcelain", "--ignored"]), "");
    git(&["clean", "-fdx"]);
    world.run(&["restore", "disk/src/a"]).exits(0);
    assert_eq!(world.read("disk/src/a"), "disk/src/a");
}

#[test]
fn a_store_outlasts_git_clean_in_a_repository_that_is_made_later() {
    for top in ["disk", ""] {
        let world = keeping();
        let _disk = Mount::tmpfs(&world, "disk", "4m");
        world.files(&["disk/a", "disk/b"]);
        world.delete_file("disk/a").ok();
        git(&world, top, &["init"]);
        git(&world, top, &["add", "--all"]);
        let status = || git(&world, top, &["status", "--porcelain", "--untracked-files=all"]);
        assert!(!status().contains(".fsgate"), "{}", status());
        git(&world, top, &["clean", "-fdx"]);
        assert!(top.is_empty() || !status().contains(".fsgate"), "{}", status());
        world.delete_file("disk/b").ok();
        assert!(!status().contains(".fsgate"), "{}", status());
        world.run(&["restore", "disk/a", "disk/b"]).exits(0);
        assert_eq!(world.read("disk/a"), "disk/a");
        assert_eq!(world.path(STORE).read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_store_is_found_from_a_new_home_and_under_another_mount_point() {
    let world = keeping();
    let disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/sub/a", "disk/sub/b"]);
    world.apply(&[delete("disk/sub/a"), delete("disk/sub/b")]).ok();
    let _moved = Mount::bind(&world, "moved", "disk");
    drop(disk);
    world.run(&["restore", "moved/sub/a"]).exits(0);
    fs::remove_dir_all(&world.state).unwrap();
    assert_eq!(listed(&world, "moved/sub")[0].0, world.path("moved/sub/b"));
    world.run(&["restore", "moved/sub/b"]).exits(0);
    assert_eq!([world.read("moved/sub/a"), world.read("moved/sub/b")], ["disk/sub/a", "disk/sub/b"]);
}

#[test]
fn an_ordinary_user_gets_a_store_in_the_highest_folder_that_they_can_write() {
    let mut world = keeping();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/mine/sub/a"]);
    world.drop_privileges();
    chown(world.path("disk"), Some(0), Some(0)).unwrap();
    world.delete_file("disk/mine/sub/a").ok();
    assert_kept_in(&world, "disk/mine", "disk/mine/.fsgate-trash-65534");
    world.run(&["restore", "disk/mine/sub/a"]).exits(0);
}

#[test]
fn a_store_that_someone_else_could_have_filled_is_neither_used_nor_listed() {
    let tamperings: [fn(&World); 3] = [
        |world| chown(world.path(STORE), Some(NOBODY), None).unwrap(),
        |world| world.chmod(STORE, 0o777),
        |world| {
            fs::rename(world.path(STORE), world.path("disk/elsewhere")).unwrap();
            world.symlink(STORE, "elsewhere");
        },
    ];
    for tamper in tamperings {
        let world = keeping();
        let _disk = Mount::tmpfs(&world, "disk", "1m");
        world.files(&["disk/sub/planted", "disk/sub/a"]);
        world.delete_file("disk/sub/planted").ok();
        tamper(&world);
        world.delete_file("disk/sub/a").ok();
        assert_kept_in(&world, "disk/sub", "disk/sub/.fsgate-trash-0");
        assert!(!world.run(&["restore", "disk/sub/planted"]).status.success() && !world.exists("disk/sub/planted"));
    }
}

#[test]
fn a_store_that_others_could_read_is_private_again_after_a_listing() {
    let world = keeping();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/a"]);
    world.delete_file("disk/a").ok();
    world.chmod(STORE, 0o755);
    assert_kept_in(&world, "disk", STORE);
    assert_eq!(world.metadata(STORE).mode() & 0o7777, 0o700);
}

#[test]
fn a_planted_store_does_not_hide_the_real_one_above_it() {
    let world = keeping();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/shared/a"]);
    world.mkdir("disk/shared/.fsgate-trash-0");
    chown(world.path("disk/shared/.fsgate-trash-0"), Some(NOBODY), None).unwrap();
    world.delete_file("disk/shared/a").ok();
    fs::remove_dir_all(&world.state).unwrap();
    assert_kept_in(&world, "disk/shared", STORE);
}

#[test]
fn exfat_gets_no_store_and_the_request_says_that_data_is_copied() {
    let world = World::with_policy("keep = \"1d\"\n");
    let _disk = Mount::exfat(&world, "disk");
    world.files(&["disk/a"]);
    let mut terminal = world.terminal(&["delete", "disk/a"]);
    let request = terminal.expect("[y");
    assert!(request.contains("is copied to the state folder"), "{request}");
    terminal.send("y\n");
    terminal.exits(0);
    assert_eq!(world.path("disk").read_dir().unwrap().count(), 0);
    assert_kept_in(&world, "disk", &world.abs(&world.state));
}

#[test]
fn a_process_tries_only_once_to_make_a_store_on_exfat() {
    let world = keeping();
    let _disk = Mount::exfat(&world, "disk");
    let paths = ["disk/a", "disk/b", "disk/c"];
    world.files(&paths);
    let (strace, calls) = (Strace::new(&world), paths.map(|path| delete_file(path).to_string()));
    run_with_input(&mut strace.command(&["call"]), calls.join("\n")).exits(0);
    let is_try = |call: &&Call| call.name == "mkdirat" && call.mentions_any(&[".fsgate-trash-"]);
    assert_eq!((strace.writes().iter().filter(is_try).count(), listed(&world, "disk").len()), (1, 3));
}

#[test]
fn a_nearly_full_volume_drops_only_in_between_versions() {
    let world = keeping();
    let _disk = Mount::tmpfs(&world, "disk", "16m");
    world.files(&["disk/deleted", "disk/last"]);
    world.delete_file("disk/deleted").ok();
    for version in ["1", "2", "3", "4", "5"] {
        world.write("disk/draft", version);
        world.move_file("disk/draft", "disk/notes").ok();
    }
    world.write("disk/filler", vec![1; (16 << 20) - (400 << 10)]);
    // With no running total, the store is counted now and not within a minute.
    fs::remove_file(world.path(STORE).join("usage")).unwrap();
    world.delete_file("disk/last").ok();
    let mut kept: Vec<_> = listed(&world, "disk").iter().map(|(_, data)| world.read(data)).collect();
    kept.sort();
    assert_eq!(kept, ["1", "4", "disk/deleted", "disk/last"]);
}

#[test]
fn expiry_on_a_stalled_volume_holds_up_no_call_and_ends_in_the_background() {
    let world = keeping();
    let _disk = Mount::bindfs(&world, "disk");
    world.files(&["disk/old", "a", "b", "c"]);
    let bucket = age(&world, world.apply(&[delete("disk/old")]).ok()["id"].as_str().unwrap());
    assert!(bucket.starts_with(world.path(STORE)));
    let stall = Stall::begin(&world);
    world.delete_file("a").ok();
    world.apply(&[delete("b"), delete("c")]).ok();
    drop(stall);
    wait_until("the expiry", || reminders(&world).is_empty().then_some(()));
    assert!(!world.exists(bucket) && world.log().iter().any(|call| call["tool"] == "expire"));
}

#[test]
fn expiry_on_a_volume_that_is_gone_is_put_off() {
    let world = keeping();
    let disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/old", "a"]);
    age(&world, world.apply(&[delete("disk/old")]).ok()["id"].as_str().unwrap());
    drop(disk);
    world.delete_file("a").ok();
    let is_put_off = || matches!(&reminders(&world)[..], [only] if !only.starts_with("1000-"));
    wait_until("a later reminder", || is_put_off().then_some(()));
    assert!(!world.exists(STORE));
}

#[test]
fn a_large_bucket_that_a_stuck_journal_holds_is_not_tried_at_every_call() {
    let world = keeping();
    let paths: Vec<_> = (0..200).map(|number| format!("disk/{number}")).collect();
    paths.iter().for_each(|path| world.write(path, ""));
    let applied = world.apply(&paths.iter().map(|path| delete(path)).collect::<Vec<_>>()).ok();
    let id = applied["id"].as_str().unwrap();
    let bucket = age(&world, id);
    let journal = world.state.join("journal").join(id);
    world.write(&journal, "{\"version\":2}\n");
    let starts_expiry = || {
        world.files(&["a"]);
        let strace = Strace::new(&world);
        strace.run(&["move", "a", "b"]).exits(0).says("cannot be recovered yet");
        fs::remove_file(world.path("b")).unwrap();
        strace.calls().iter().any(|call| call.name.starts_with("clone"))
    };
    assert!(starts_expiry());
    world.run(&["expire"]).exits(0);
    assert!(world.exists(&bucket) && !starts_expiry());

    fs::remove_file(journal).unwrap();
    let [reminder] = &reminders(&world)[..] else { panic!("{:?}", reminders(&world)) };
    fs::rename(world.state.join("stores").join(reminder), world.state.join("stores/1000-due")).unwrap();
    world.move_file("disk", "other").error("not-a-file");
    wait_until("the expiry", || (!world.exists(&bucket) && reminders(&world).is_empty()).then_some(()));
}

#[test]
fn a_killed_restore_recovers_after_its_bucket_has_expired() {
    let world = keeping();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/a", "disk/b", "disk/c"]);
    let id = world.apply(&[delete("disk/a"), delete("disk/b"), delete("disk/c")]).ok()["id"].clone();
    kill_before(&world, &Call::nth("renameat2", 2), &["restore", "disk/a", "disk/b"]);
    age(&world, id.as_str().unwrap());
    world.run(&["expire"]).exits(0);
    world.run(&["recover"]).says("could not go back");
    assert_eq!(world.names(), ["disk", "disk/a"]);
    world.assert_no_strays();
}

#[test]
fn a_busy_folder_with_a_live_log_is_kept_with_what_was_written_meanwhile() {
    let mounts: [fn(&World) -> Mount; 2] = [
        |world| Mount::tmpfs(world, "disk", "1m"),
        |world| {
            world.files(&["../lower/build/sub/log"]);
            Mount::overlay(world, "disk")
        },
    ];
    for mount in mounts {
        let world = keeping();
        let _disk = mount(&world);
        world.files(&["disk/build/sub/log", "disk/log"]);
        let call = batch(&[delete_tree("disk/build"), delete("disk/log")]).to_string();
        let process = Strace::new(&world).pause_after(&Call::nth("fdatasync", 1), &["call", &call]);
        let written = ["disk/build/sub/log", "disk/build/new", "disk/log"];
        written.iter().for_each(|path| world.write(path, "meanwhile"));
        let applied = process.resume().reply().ok();
        assert_eq!(world.names(), ["disk"]);
        world.run(&["undo", applied["id"].as_str().unwrap()]).exits(0);
        assert_eq!(written.map(|path| world.read(path)), ["meanwhile"; 3]);
    }
}

/// A folder of the lower layer cannot be renamed, so it is kept entry by entry.
#[test]
fn a_kill_while_an_overlays_folder_is_kept_loses_nothing() {
    let call = batch(&[delete_tree("disk/old")]).to_string();
    let start = || {
        let world = keeping();
        ["old/sub/x", "old/y"].iter().for_each(|path| write_lookalike(&world, &format!("../lower/{path}")));
        (Mount::overlay(&world, "disk"), world)
    };
    let (disk, world) = start();
    let (before, strace) = (world.snapshot(), Strace::new(&world));
    strace.run(&["call", &call]).exits(0);
    assert_kept_in(&world, "disk", STORE);
    let points = strace.writes();
    drop(disk);
    println!("{} points", points.len());
    for point in points {
        let (disk, world) = start();
        kill_before(&world, &point, &["call", &call]);
        let recovery = world.run(&["recover"]).exits(0);
        if world.names() == ["disk"] {
            world.run(&["restore", "disk/old"]).exits(0);
        }
        assert_eq!(world.snapshot(), before, "killed before {point:?}: {recovery:?}");
        world.assert_no_strays();
        drop(disk);
    }
}

#[test]
fn a_call_that_is_denied_or_only_tried_makes_no_store() {
    let world = World::with_policy(&format!("keep = \"1d\"\n{}", crate::support::rule("deny", "", &["key"])));
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/key", "disk/other"]);
    world.delete_file("disk/key").error("denied");
    world.run_with_input(&["apply", "--dry-run", "-"], serde_json::json!([delete("disk/other")]).to_string()).exits(0);
    assert!(!world.exists(STORE));
}
