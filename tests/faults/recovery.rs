//! When recovery runs, and what it must leave alone.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::mount::Mount;
use crate::scenario::Scenario;
use crate::strace::Strace;
use crate::support::step::{delete, delete_tree, rename};
use crate::support::{Entry, World, batch};

/// The one file that holds `text`, which must lie under a visible name.
#[track_caller]
pub fn holder_of(world: &World, text: &str) -> String {
    let mut tree = world.snapshot();
    tree.retain(|_, entry| matches!(entry, Entry::File { contents, .. } if contents == text));
    assert_eq!(tree.len(), 1, "{text:?} in {:#?}", world.snapshot());
    let path = tree.into_keys().next().unwrap().display().to_string();
    assert!(!format!("/{path}").contains("/."), "{path} is hidden");
    path
}

pub fn journals(world: &World) -> usize {
    world.state.join("journal").read_dir().unwrap().count()
}

/// The path of the only journal.
pub fn journal(world: &World) -> std::path::PathBuf {
    world.state.join("journal").read_dir().unwrap().next().expect("a journal").unwrap().path()
}

/// Rewrites the journal's first line, with no checksum.
pub fn set_status(world: &World, phase: &str, count: usize) {
    let status = format!("{:63}", json!({"version": 1, "phase": phase, "count": count}).to_string());
    File::options().write(true).open(journal(world)).unwrap().write_all(status.as_bytes()).unwrap();
}

fn killed_before_commit(scenario: Scenario) -> Scenario {
    scenario.kill_before(scenario.commit());
    scenario
}

fn killed_after_commit(scenario: Scenario) -> Scenario {
    scenario.kill_before(scenario.point("unlink", ".fsgate-"));
    scenario
}

#[test]
fn a_live_batch_is_never_recovered() {
    let scenario = Scenario::batch();
    let world = &scenario.world;
    let journal_made = scenario.point("pwrite", "/journal/");
    for call in [journal_made, scenario.point("rename", "\"b\""), scenario.commit()] {
        let [command, argument] = scenario.reset();
        let batch = Strace::new(world).pause_after(call, &[&command, &argument]);
        world.unchanged_by(|| {
            world.run(&["recover"]).exits(0);
            world.write("bystander", "");
            world.delete_file("bystander").ok();
        });
        assert_eq!(journals(world), 1, "paused after {call:?}");
        batch.resume().exits(0);
        assert_eq!(world.snapshot(), scenario.after);
    }
}

#[test]
fn the_next_change_recovers_first() {
    let scenario = killed_before_commit(Scenario::batch());
    let world = &scenario.world;
    assert_eq!(world.log()[0]["outcome"], "interrupted");
    world.write("bystander", "");
    world.delete_file("bystander").ok();
    assert_eq!(world.snapshot(), scenario.before);
    world.assert_no_strays();
}

#[test]
fn a_journal_stays_while_its_volume_is_missing() {
    for (kill, done) in [(killed_before_commit as fn(_) -> _, false), (killed_after_commit, true)] {
        let scenario = kill(Scenario::batch());
        let world = &scenario.world;
        // An empty folder of the parent file system is what an unplugged drive leaves.
        world.mkdir("../mount-point");
        let unplugged = Mount::bind(world, "disk", "../mount-point");
        world.run(&["recover"]).says("disk");
        assert_eq!(journals(world), 1);
        assert_eq!(world.path("disk").read_dir().unwrap().count(), 0);
        drop(unplugged);
        assert_eq!(scenario.recovers_as_done("the volume is back"), done);
    }
}

#[test]
fn rollback_does_not_overwrite_a_name_taken_since() {
    let scenario = killed_before_commit(Scenario::batch());
    let world = &scenario.world;
    world.files(&["unrelated"]);
    world.write("b", "mine");
    world.write("d", "mine too");
    let recovery = world.run(&["recover"]);
    assert_eq!([world.read("b"), world.read("d")], ["mine", "mine too"]);
    recovery.says(&holder_of(world, "b")).says(&holder_of(world, "d"));
    for text in ["a", "c", "e", "x", "h", "unrelated"] {
        holder_of(world, text);
    }
    world.assert_no_strays();
}

#[test]
fn rollback_does_not_remove_a_copy_edited_since() {
    let scenario = killed_before_commit(Scenario::batch());
    let world = &scenario.world;
    world.write("disk/e", "edited file");
    world.write("disk/tree/sub/g", "edited inside");
    world.write("disk/tree/added", "added inside");
    world.write("new/mine", "added to a made folder");
    world.run(&["recover"]).says("disk/e");
    for text in ["edited file", "edited inside", "added inside"] {
        holder_of(world, text);
    }
    assert_eq!(holder_of(world, "added to a made folder"), "new/mine");
    assert_eq!(holder_of(world, "d"), "d");
    assert_eq!(holder_of(world, "g"), "tree/sub/g");
    holder_of(world, "e");
    world.assert_no_strays();
}

#[test]
fn rollback_leaves_a_file_that_replaced_a_moved_one() {
    let scenario = killed_before_commit(Scenario::batch());
    let world = &scenario.world;
    world.write("saved", "saved by an editor");
    fs::rename(world.path("saved"), world.path("new/deep/a")).unwrap();
    world.run(&["recover"]).says("new/deep");
    assert_eq!(holder_of(world, "saved by an editor"), "new/deep/a");
    world.assert_no_strays();
}

#[test]
fn clean_up_removes_only_what_was_judged() {
    let scenario = killed_after_commit(Scenario::batch());
    let world = &scenario.world;
    // A program whose current directory was in the deleted folder goes on writing there.
    let set_aside = |name| {
        let mut paths = world.names().into_iter();
        paths.find(|path| path.starts_with(".fsgate-") && path.ends_with(name))
    };
    let judged = set_aside("/sub/y").unwrap();
    world.write(format!("{judged}-late"), "added late");
    world.write(set_aside("/x").unwrap(), "edited late");
    let recovery = world.run(&["recover"]);
    holder_of(world, "edited late");
    let kept = holder_of(world, "added late");
    recovery.says(kept.split('/').next().unwrap());
    world.assert_no_strays();
}

#[test]
fn a_copy_stays_if_its_source_was_cleared_away_after_the_crash() {
    let scenario = Scenario::batch();
    let world = &scenario.world;
    scenario.kill_before(scenario.point("rename", "/root>, \"tree\""));
    fs::remove_dir_all(world.path("tree/sub")).unwrap();
    world.run(&["recover"]).says("disk/tree");
    assert_eq!(holder_of(world, "g"), "disk/tree/sub/g");
    world.assert_no_strays();
}

#[test]
fn folders_made_in_the_place_of_a_missing_volume_do_not_pass_for_it() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/photos/a", "disk/photos/b"]);
    world.mkdir("../mount-point/photos");
    world.unchanged_by(|| {
        let call = batch(&[delete("disk/photos/a"), delete("disk/photos/b")]).to_string();
        Strace::new(&world).inject("renameat2:signal=KILL:when=2").run(&["call", &call]);
        let unplugged = Mount::bind(&world, "disk", "../mount-point");
        world.run(&["recover"]).says("missing");
        drop(unplugged);
        world.run(&["recover"]).exits(0);
    });
}

#[test]
fn a_rollback_that_the_journal_missed_is_not_done_twice() {
    let world = World::allowing();
    world.files(&["one/a", "two/b"]);
    let swap = batch(&[rename("one", "spare"), rename("two", "one"), rename("spare", "two")]).to_string();
    // The state disk fails for good at the commit, which follows the plan and three marks.
    let strace = Strace::new(&world).inject("pwrite64:error=EIO:when=5+").inject("?unlink,unlinkat:error=EIO");
    world.unchanged_by(|| strace.run(&["call", &swap]).reply().error("fs-error"));
    assert_eq!(journals(&world), 1);
    world.unchanged_by(|| world.run(&["recover"]).exits(0));
    world.assert_no_strays();
}

/// The count of finished steps is not flushed, so a power cut can leave it on either side of the disk.
#[test]
fn recovery_does_not_rely_on_the_journals_count() {
    let scenario = Scenario::batch();
    let early = scenario.point("rename", "\"b\"");
    for (kill, phase, count) in
        [(scenario.commit(), "forward", 0), (scenario.commit(), "back", 2), (early, "forward", 12)]
    {
        scenario.kill_before(kill);
        set_status(&scenario.world, phase, count);
        assert!(!scenario.recovers_as_done(&format!("{phase} {count}")));
    }
}

#[test]
fn the_journal_holds_names_of_255_bytes_and_names_that_are_not_utf_8() {
    let long = "n".repeat(255);
    for (kill, remaining) in [("renameat2:signal=KILL:when=3", 2), ("unlinkat:signal=KILL:when=1", 1)] {
        let world = World::allowing();
        let _disk = Mount::tmpfs(&world, "disk", "1m");
        for folder in [&long, "doomed"] {
            world.write(world.path(folder).join(OsStr::from_bytes(b"caf\xe9/\xff")), "odd");
        }
        let call = batch(&[rename(&long, &format!("disk/{long}")), delete_tree("doomed")]).to_string();
        Strace::new(&world).inject(kill).run(&["call", &call]);
        assert_eq!(journals(&world), 1);
        world.run(&["recover"]).exits(0);
        assert_eq!(world.snapshot().len(), 1 + 3 * remaining, "{:#?}", world.names());
        assert_eq!(world.exists(&long), remaining == 2);
        world.assert_no_strays();
    }
}

#[test]
fn another_drive_with_the_same_folders_does_not_pass_for_a_missing_one() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/a", "disk/b"]);
    world.unchanged_by(|| {
        let call = batch(&[delete("disk/a"), delete("disk/b")]).to_string();
        Strace::new(&world).inject("renameat2:signal=KILL:when=2").run(&["call", &call]);
        let inode = || std::os::unix::fs::MetadataExt::ino(&world.metadata("disk"));
        let first = inode();
        let other = Mount::tmpfs(&world, "disk", "1m");
        assert_eq!(inode(), first);
        world.run(&["recover"]).says("missing");
        drop(other);
        world.run(&["recover"]).exits(0);
    });
}

#[test]
fn a_journal_that_cannot_be_locked_does_not_stay() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["a"]);
    let strace = Strace::new(&world).inject("flock:error=ENOLCK");
    let run = world.unchanged_by(|| strace.run(&["call", &crate::support::move_file("a", "disk/a").to_string()]));
    run.reply().error("fs-error").says("No locks");
    world.assert_no_strays();
}
