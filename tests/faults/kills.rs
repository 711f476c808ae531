//! A kill before each writing system call, in a change and in its recovery.

use std::os::unix::fs::MetadataExt;

use crate::mount::Mount;
use crate::scenario::{Scenario, kill_before, mixed_batch, write_lookalike};
use crate::strace::{Call, Strace};
use crate::support::step::{delete_tree, make_dir, overwrite, rename};
use crate::support::{World, batch};

/// Calls `inspect` on the wreck of each kill, then recovers.
fn kill_everywhere(scenario: &Scenario, inspect: impl Fn(&Call)) {
    let outcomes = scenario.points.iter().map(|call| {
        scenario.kill_before(call);
        inspect(call);
        scenario.recovers_as_done(&format!("killed before {call:?}"))
    });
    let outcomes: Vec<bool> = outcomes.collect();
    assert!(outcomes.is_sorted(), "no single commit point: {outcomes:?}");
    assert!(outcomes.contains(&false) && outcomes.contains(&true));
}

fn kill_recovery_everywhere(scenario: &Scenario, first_kill: &Call) {
    scenario.kill_before(first_kill);
    let strace = Strace::new(&scenario.world);
    strace.run(&["recover"]).exits(0);
    let done = scenario.world.snapshot() == scenario.after;
    let points = strace.writes();
    assert!(points.len() >= 3, "{points:?}");
    for call in points {
        scenario.kill_before(first_kill);
        kill_before(&scenario.world, &call, &["recover"]);
        let context = format!("recovery killed before {call:?}");
        assert_eq!(scenario.recovers_as_done(&context), done, "{context}");
    }
}

#[test]
fn a_killed_batch_ends_as_before_or_as_after() {
    kill_everywhere(&Scenario::batch(), |_| ());
}

#[test]
fn a_killed_batch_with_keep_ends_as_before_or_as_after() {
    kill_everywhere(&Scenario::keeping(mixed_batch()), |_| ());
}

#[test]
fn a_killed_single_delete_or_overwrite_ends_as_before_or_as_after() {
    kill_everywhere(&Scenario::plain_delete(), |_| ());
    kill_everywhere(&Scenario::plain_move(), |_| ());
}

#[test]
fn a_killed_undo_ends_as_before_or_as_after() {
    kill_everywhere(&Scenario::undo(), |_| ());
}

#[test]
fn a_killed_move_across_devices_leaves_the_file_whole_under_one_of_its_names() {
    let scenario = Scenario::move_across();
    let world = &scenario.world;
    kill_everywhere(&scenario, |call| match world.read("disk/e").as_str() {
        "e" => assert_eq!(world.read("d"), "d", "{call:?}"),
        moved => assert_eq!(moved, "d", "{call:?}"),
    });
}

#[test]
fn a_killed_rollback_is_taken_up_again() {
    for scenario in [Scenario::batch(), Scenario::move_across()] {
        kill_recovery_everywhere(&scenario, scenario.commit());
    }
}

#[test]
fn a_killed_clean_up_is_taken_up_again() {
    for scenario in [Scenario::batch(), Scenario::move_across()] {
        kill_recovery_everywhere(&scenario, scenario.point("unlink", ".fsgate-"));
    }
}

#[test]
fn kills_on_fuse_end_as_before_or_as_after() {
    let scenario = Scenario::on_fuse();
    kill_everywhere(&scenario, |_| ());
    kill_recovery_everywhere(&scenario, scenario.commit());
}

/// A folder of the lower layer cannot be renamed, so it is set aside entry by entry.
#[test]
fn kills_on_an_overlay_end_as_before_or_as_after() {
    let call = batch(&[delete_tree("app/old"), make_dir("app/old"), rename("app/lib", "app/old/lib")]).to_string();
    let start = || {
        let world = World::allowing();
        for path in ["old/sub/x", "old/y", "lib/z"] {
            write_lookalike(&world, &format!("../lower/{path}"));
        }
        let image = Mount::overlay(&world, "app");
        (world, image)
    };
    let (world, _image) = start();
    let (before, strace) = (world.snapshot(), Strace::new(&world));
    strace.run(&["call", &call]).exits(0);
    let after = world.snapshot();
    for point in strace.writes() {
        let (world, _image) = start();
        kill_before(&world, &point, &["call", &call]);
        let recovery = world.run(&["recover"]).exits(0);
        let tree = world.snapshot();
        assert!(tree == before || tree == after, "killed before {point:?}: {tree:#?} {recovery:?}");
        world.assert_no_strays();
    }
}

/// The plan knows both names by one inode number, though a copy has since taken the place of one.
#[test]
fn kills_among_two_links_to_one_file_end_as_before() {
    let there_and_back = [rename("a", "disk/x"), rename("disk/x", "c")];
    for steps in [
        [&there_and_back[..], &[overwrite("b", "c")]].concat(),
        [&there_and_back[..], &[overwrite("c", "b")]].concat(),
        vec![rename("a", "disk/x"), overwrite("disk/x", "b")],
        vec![rename("a", "disk/x"), overwrite("b", "disk/x")],
        vec![overwrite("a", "b"), rename("b", "disk/x")],
    ] {
        let (world, call) = (World::allowing(), batch(&steps).to_string());
        let _disk = Mount::tmpfs(&world, "disk", "1m");
        let reset = || {
            ["a", "b", "c", "disk/x"].iter().for_each(|name| drop(std::fs::remove_file(world.path(name))));
            write_lookalike(&world, "a");
            world.hard_link("b", "a");
        };
        reset();
        let strace = Strace::new(&world);
        strace.run(&["call", &call]).exits(0);
        let calls = strace.writes();
        let commit = calls.iter().position(|call| call.mentions_any(&["committed"])).unwrap();
        for point in calls[..=commit].iter().filter(|call| ["renameat2", "pwrite64"].contains(&call.name.as_str())) {
            reset();
            let recovery = world.unchanged_by(|| {
                kill_before(&world, point, &["call", &call]);
                world.run(&["recover"]).exits(0)
            });
            assert!(!recovery.stdout.contains(';'), "{call} killed before {point:?}: {recovery:?}");
            assert_eq!(world.metadata("a").ino(), world.metadata("b").ino());
        }
    }
}
