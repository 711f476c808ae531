//! Other programs at work while one file replaces another.

use std::fs;

use crate::mount::Mount;
use crate::recovery::holder_of;
use crate::scenario::Scenario;
use crate::strace::{Call, Strace};
use crate::support::{Entry, World, delete_file, move_file};

/// As an editor saves: the name gets a new file.
pub fn save(world: &World, path: &str, text: &str) {
    world.write("draft", text);
    fs::rename(world.path("draft"), world.path(path)).unwrap();
}

fn a_over_b() -> Scenario {
    Scenario::keeping(move_file("a", "b"))
}

fn renames(scenario: &Scenario) -> impl Iterator<Item = &Call> {
    scenario.points.iter().filter(|call| call.name.starts_with("rename"))
}

#[test]
fn the_destination_is_never_missing_and_never_under_the_sources_name() {
    let scenario = a_over_b();
    let world = &scenario.world;
    for call in renames(&scenario) {
        scenario.kill_before(call);
        assert!(world.exists("b"), "{call:?}");
        assert!(!world.exists("a") || world.read("a") == "a", "{call:?}");
    }
}

#[test]
fn a_file_saved_under_the_sources_name_meanwhile_costs_nothing() {
    let scenario = a_over_b();
    let world = &scenario.world;
    for call in renames(&scenario) {
        let [command, argument] = scenario.reset();
        let process = Strace::new(world).pause_after(call, &[&command, &argument]);
        save(world, "a", "saved");
        process.resume().reply().ok();
        assert_eq!([world.read("a"), world.read("b")], ["saved", "a"], "{call:?}");
        fs::remove_file(world.path("a")).unwrap();
        world.run(&["undo", world.log()[0]["id"].as_str().unwrap()]).exits(0);
        assert_eq!(world.snapshot(), scenario.before, "{call:?}");
    }
}

#[test]
fn a_destination_replaced_after_a_kill_puts_no_file_under_the_wrong_name() {
    let scenario = a_over_b();
    let world = &scenario.world;
    for call in renames(&scenario) {
        scenario.kill_before(call);
        let survivor = if world.read("b") == "a" { "b" } else { "a" };
        save(world, "b", "saved");
        let recovery = world.run(&["recover"]);
        assert_eq!(world.read("b"), "saved");
        match survivor {
            "a" => assert_eq!(holder_of(world, "a"), "a"),
            _ => assert!(recovery.says(&holder_of(world, "b")).stdout.contains("recovered-") && !world.exists("a")),
        }
        world.assert_no_strays();
    }
}

#[test]
fn a_destination_that_vanishes_is_named_in_the_error() {
    let scenario = a_over_b();
    let world = &scenario.world;
    let [command, argument] = scenario.reset();
    let vanished = scenario.point("rename", "RENAME_EXCHANGE").with("error=ENOENT");
    let run = Strace::new(world).inject(&vanished).run(&[&command, &argument]);
    run.reply().error("conflict").says(&world.abs("b")).says("nothing was changed");
    assert_eq!(world.snapshot(), scenario.before);
}

#[test]
fn a_move_that_another_process_made_first_is_not_taken_back() {
    let scenario = a_over_b();
    let world = &scenario.world;
    let [command, argument] = scenario.reset();
    let slower = Strace::new(world).pause_after(scenario.point("pwrite64", "/journal/"), &[&command, &argument]);
    world.move_file("a", "b").ok();
    slower.resume().reply().error("conflict").says("nothing was changed");
    assert_eq!(world.snapshot(), scenario.after);
}

#[test]
fn a_file_saved_at_any_moment_of_a_single_change_is_not_lost() {
    let on_fuse = |call| Scenario::on(|world| Mount::bindfs(world, "disk"), call, "", false);
    let mut losses = Vec::new();
    for (scenario, name) in [
        (Scenario::plain_move(), "b"),
        (Scenario::plain_delete(), "a"),
        (on_fuse(delete_file("disk/z")), "disk/z"),
        (on_fuse(move_file("disk/z", "disk/y")), "disk/z"),
    ] {
        let (world, [command, argument]) = (&scenario.world, scenario.reset());
        let strace = Strace::new(world);
        strace.run(&[&command, &argument]).exits(0);
        let after_judging =
            strace.calls().into_iter().skip_while(|call| call.name != "write" || !call.mentions_any(&["/log/"]));
        for call in after_judging.filter(|call| call.mentions_any(&["/root"])) {
            scenario.reset();
            let process = Strace::new(world).pause_after(&call, &[&command, &argument]);
            world.write(format!("{name}.draft"), "saved by an editor");
            fs::rename(world.path(format!("{name}.draft")), world.path(name)).unwrap();
            process.resume();
            let is_saved =
                |entry: &Entry| matches!(entry, Entry::File { contents, .. } if contents.starts_with("saved"));
            if !world.snapshot().values().any(is_saved) {
                losses.push(format!("{argument} after {call:?}"));
            }
            world.assert_no_strays();
        }
    }
    assert!(losses.is_empty(), "{losses:#?}");
}
