//! A rollback whose way back is blocked hides nothing, and says what it could not do.

use std::fs;

use crate::file_systems::keeping;
use crate::mount::Mount;
use crate::recovery::holder_of;
use crate::replacing::save;
use crate::scenario::Scenario;
use crate::strace::{Call, Strace};
use crate::support::step::{delete, delete_tree, rename};
use crate::support::{World, batch, delete_file};

#[test]
fn a_folder_that_cannot_leave_the_kept_data_for_its_name_becomes_visible() {
    let world = keeping();
    world.files(&["d/old", "e"]);
    let call = batch(&[delete_tree("d"), delete("e")]).to_string();
    let process = Strace::new(&world).pause_after(&Call::nth("renameat2", 1), &["call", &call]);
    fs::remove_file(world.path("e")).unwrap();
    world.mkdir("d");
    let failure = process.resume().reply().error("conflict");
    failure.says(holder_of(&world, "d/old").strip_suffix("/old").unwrap());
    world.assert_no_strays();
}

#[test]
fn a_kept_file_whose_name_was_taken_after_a_kill_becomes_visible() {
    let scenario = Scenario::keeping(batch(&[delete("a"), delete("b")]));
    let world = &scenario.world;
    scenario.kill_before(scenario.commit());
    save(world, "a", "saved");
    world.run(&["recover"]).says(&holder_of(world, "a"));
    assert_eq!([world.read("a"), world.read("b")], ["saved", "b"]);
}

#[test]
fn a_kept_copy_that_is_all_that_is_left_comes_back() {
    let scenario = Scenario::keeping_by_copy(delete_file("disk/z"));
    let world = &scenario.world;
    scenario.kill_before(scenario.point("rename", "-gone"));
    fs::remove_file(world.path("disk/z")).unwrap();
    world.run(&["recover"]).says(&holder_of(world, "z"));
    world.assert_no_strays();
}

#[test]
fn a_file_between_two_spellings_becomes_visible() {
    let world = World::allowing();
    let _disk = Mount::exfat(&world, "disk");
    world.write("disk/note", "first");
    let call = batch(&[rename("disk/note", "disk/Note")]).to_string();
    Strace::new(&world).inject("pwrite64:signal=KILL:when=2").run(&["call", &call]);
    world.write("disk/note", "the second");
    world.run(&["recover"]).says(&holder_of(&world, "first"));
    world.assert_no_strays();
}

#[test]
fn the_step_under_way_is_reported_if_it_cannot_go_back() {
    let scenario = Scenario::new(batch(&[rename("a", "a2"), rename("b", "b2")]), "", false);
    let world = &scenario.world;
    let note = format!("{} could not go back", world.abs("a2"));
    let first_mark = scenario.points.iter().filter(|call| call.name == "pwrite64").nth(1).unwrap();

    scenario.kill_before(first_mark);
    world.write("a", "new");
    world.run(&["recover"]).says(&note);

    let [command, argument] = scenario.reset();
    let strace = Strace::new(world).inject(&first_mark.with("error=EIO"));
    let process = strace.pause_after(scenario.point("rename", "a2"), &[&command, &argument]);
    world.write("a", "new");
    process.resume().reply().error("fs-error").says(&note);
}
