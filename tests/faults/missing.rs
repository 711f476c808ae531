//! Recovery when a folder or a volume is gone for good, or the plan was never written whole.

use std::fs;

use crate::file_systems::keeping;
use crate::mount::Mount;
use crate::recovery::{holder_of, journals};
use crate::strace::Strace;
use crate::support::step::{delete, rename};
use crate::support::{World, batch, run_with_input};

/// Deletes the files in one batch, which is killed after `done` renames.
fn kill_deleting(world: &World, files: &[&str], done: usize) {
    world.files(files);
    let call = batch(&files.iter().map(|path| delete(path)).collect::<Vec<_>>()).to_string();
    Strace::new(world).inject(&format!("renameat2:signal=KILL:when={}", done + 1)).run(&["call", &call]);
    assert_eq!(journals(world), 1);
}

#[test]
fn a_missing_folder_that_no_begun_step_used_holds_nothing_up() {
    let world = World::allowing();
    kill_deleting(&world, &["a", "b", "later/c"], 1);
    fs::remove_dir_all(world.path("later")).unwrap();
    world.run(&["recover"]).exits(0);
    assert_eq!(world.names(), ["a", "b"]);
}

#[test]
fn the_advice_for_a_folder_that_is_gone_for_good_brings_the_rest_back() {
    let world = World::allowing();
    kill_deleting(&world, &["a", "used/b", "c"], 2);
    fs::remove_dir_all(world.path("used")).unwrap();
    world.run(&["recover"]).says(&format!("make an empty folder {},", world.abs("used")));
    world.mkdir("used");
    world.run(&["recover"]).exits(0);
    assert_eq!(world.names(), ["a", "c", "used"]);
    world.assert_no_strays();
}

#[test]
fn the_advice_for_a_volume_that_is_gone_for_good_brings_the_rest_back() {
    let world = World::allowing();
    let disk = Mount::tmpfs(&world, "disk", "1m");
    kill_deleting(&world, &["a", "disk/sub/b", "c"], 2);
    drop(disk);
    let sign = format!("disk/lost-{}", world.log()[0]["id"].as_str().unwrap());
    world.run(&["recover"]).says(&format!("make an empty folder {},", world.abs(&sign)));
    world.mkdir(&sign);
    world.run(&["recover"]).exits(0);
    assert_eq!(world.names(), ["a", "c", "disk", &sign]);
    world.assert_no_strays();
}

#[test]
fn what_was_kept_from_a_lost_volume_becomes_visible() {
    let world = keeping();
    let disk = Mount::in_work_tree(&world, "disk", "1m");
    kill_deleting(&world, &["disk/sub/b", "c"], 2);
    drop(disk);
    world.mkdir(format!("disk/lost-{}", world.log()[0]["id"].as_str().unwrap()));
    world.run(&["recover"]).says(&format!("make an empty folder {},", world.abs("disk/sub")));
    world.mkdir("disk/sub");
    world.run(&["recover"]).says(&holder_of(&world, "disk/sub/b"));
    world.assert_no_strays();
}

#[test]
fn a_long_plan_is_written_in_pieces_and_counts_only_when_whole() {
    let world = World::allowing();
    world.files(&["0"]);
    let hops: Vec<_> = (0..2000).map(|hop| rename(&hop.to_string(), &(hop + 1).to_string())).collect();
    let strace = Strace::new(&world).inject("pwrite64:signal=KILL:when=2");
    world.unchanged_by(|| {
        run_with_input(&mut strace.command(&["call"]), batch(&hops).to_string());
    });
    assert_eq!(journals(&world), 1);
    world.unchanged_by(|| world.run(&["recover"]).exits(0));
    world.assert_no_strays();
}

#[test]
fn a_killed_single_delete_waits_for_its_volume() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/a"]);
    world.mkdir("../mount-point");
    world.unchanged_by(|| {
        Strace::new(&world).inject("unlinkat:signal=KILL").run(&["delete", "disk/a"]);
        let unplugged = Mount::bind(&world, "disk", "../mount-point");
        world.run(&["recover"]).exits(1).says("missing");
        drop(unplugged);
        world.run(&["recover"]).exits(0);
    });
    world.assert_no_strays();
}

#[test]
fn an_undo_makes_no_folder_where_a_drive_was() {
    let world = World::allowing();
    let disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/sub/a"]);
    world.move_file("disk/sub/a", "a").ok();
    let id = world.log()[0]["id"].as_str().unwrap().to_owned();
    drop(disk);
    let undo = || world.unchanged_by(|| world.run(&["undo", &id])).exits(1).says("not connected");
    undo();
    fs::remove_dir(world.path("disk")).unwrap();
    undo();
}
