//! Calls whose paths overlap take effect in the order sent, and other calls go on.

use serde_json::{Value, json};

use crate::steps::{dry_run, yes};
use crate::support::step::{delete, delete_matching, delete_tree, make_dir, move_matching, rename, with};
use crate::support::{ALLOW_ALL, Era, Host, World, batch, delete_file, move_file, rule};

/// Sends the calls while no batch can run, and gives their outcomes. The first is a batch, and the last must wait.
#[track_caller]
fn outcomes_behind_a_batch(world: &World, calls: &[Value]) -> Vec<String> {
    let (lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    let ids: Vec<u64> = calls.iter().map(|call| client.begin_call(call)).collect();
    client.assert_held(*ids.last().unwrap());
    drop(lock);
    ids.into_iter().map(|id| client.reply(id).outcome().to_owned()).collect()
}

#[test]
fn a_move_waits_for_the_backup_of_its_destination_however_that_is_spelled() {
    for spelling in ["d/cfg", "./d//cfg", "ROOT/d/cfg", "d/e/../cfg", "link/cfg", "deep/../cfg"] {
        let world = World::allowing();
        world.files(&["d/cfg", "cfg.new", "d/e/f"]);
        world.symlink("link", "d");
        world.symlink("deep", world.path("link/e"));
        let replace = move_file("cfg.new", &spelling.replace("ROOT", &world.abs("")));
        assert_eq!(outcomes_behind_a_batch(&world, &[batch(&[rename("d/cfg", "cfg.bak")]), replace]), ["ok"; 2]);
        assert_eq!([world.read("cfg.bak"), world.read("d/cfg")], ["d/cfg", "cfg.new"], "{spelling}");
    }
}

#[test]
fn names_that_some_file_systems_take_for_one_overlap() {
    for (name, twin) in [("cfg", "CFG"), ("caf\u{e9}", "cafe\u{301}")] {
        let world = World::allowing();
        world.files(&[name, "new"]);
        assert_eq!(outcomes_behind_a_batch(&world, &[batch(&[delete(name)]), move_file("new", twin)]), ["ok"; 2]);
    }
}

#[test]
fn a_folder_overlaps_all_that_is_below_it() {
    for (first, second, outcome) in [
        (rename("d", "moved"), delete_file("d/e/f"), "not-found"),
        (rename("d", "moved"), delete_file("moved/e/f"), "ok"),
        (rename("d/e/f", "saved"), delete_file("d/e"), "ok"),
        (rename("d/e/f", "saved"), delete_file("d/e/."), "ok"),
        (make_dir("new/sub"), move_file("a", "new/sub/a"), "ok"),
        (make_dir("new"), delete_file("new/../a"), "ok"),
        (delete_tree("d"), move_file("a", "d/a"), "fs-error"),
    ] {
        let world = World::allowing();
        world.files(&["d/e/f", "a"]);
        assert_eq!(outcomes_behind_a_batch(&world, &[batch(&[first]), second]), ["ok", outcome]);
    }
}

#[test]
fn a_glob_overlaps_all_that_it_searches_and_the_folder_that_it_fills() {
    for (first, second, outcome) in [
        (delete_matching("d/**/f"), delete_file("d/e/f"), "not-found"),
        (delete_matching("f"), move_file("a", "f"), "ok"),
        (move_matching("d/*/f", "link"), delete_file("out/f"), "ok"),
        (with("parents", move_matching("d/*", "new/sub")), delete_file("new/sub/e/f"), "ok"),
        (with("parents", rename("d/e/f", "new/sub/f")), move_file("a", "new/a"), "ok"),
    ] {
        let world = World::allowing();
        world.files(&["d/e/f", "a", "out/g"]);
        world.symlink("link", "out");
        assert_eq!(outcomes_behind_a_batch(&world, &[batch(&[first]), second]), ["ok", outcome]);
    }
}

#[test]
fn a_glob_sees_the_calls_before_it_and_holds_up_none_outside_its_folder() {
    let world = World::allowing();
    world.files(&["d/a", "b", "other"]);
    let (lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    client.begin_call(&batch(&[rename("b", "d/b")]));
    let preview = client.begin_call(&dry_run(batch(&[delete_matching("d/*")])));
    client.call(&delete_file("other")).ok();
    drop(lock);
    assert_eq!(client.reply(preview).ok()["summary"]["deleted"], 2);
}

#[test]
fn a_link_on_the_way_overlaps_the_call_that_moves_or_deletes_it() {
    for first in [delete("link"), rename("link", "other"), delete("hop")] {
        let world = World::allowing();
        world.files(&["d/f"]);
        world.symlink("link", "hop");
        world.symlink("hop", "d");
        assert_eq!(outcomes_behind_a_batch(&world, &[batch(&[first]), delete_file("link/f")]), ["ok", "not-found"]);
    }
}

#[test]
fn a_path_that_will_lead_elsewhere_is_ordered_by_where_it_will_lead() {
    let (save, replace) = (rename("new/cfg", "cfg.bak"), move_file("cfg.new", "d/cfg"));
    let link_arrives = rename("link", "new");
    for calls in [
        vec![batch(std::slice::from_ref(&link_arrives)), move_file("new/cfg", "cfg.bak"), replace.clone()],
        vec![batch(&[link_arrives, save]), replace.clone()],
        vec![batch(&[rename("box", "new")]), move_file("new/link/cfg", "cfg.bak"), replace.clone()],
        vec![batch(&[delete("far"), make_dir("far")]), move_file("far/../d/cfg", "cfg.bak"), replace.clone()],
        vec![batch(&[delete("far")]), batch(&[make_dir("far/x")]), move_file("far/../d/cfg", "cfg.bak"), replace],
    ] {
        let world = World::allowing();
        world.files(&["d/cfg", "cfg.new", "x/y/z"]);
        world.symlink("link", "d");
        world.symlink("box/link", "../d");
        world.symlink("far", "x/y");
        assert_eq!(outcomes_behind_a_batch(&world, &calls), vec!["ok"; calls.len()]);
        assert_eq!([world.read("cfg.bak"), world.read("d/cfg")], ["d/cfg", "cfg.new"]);
    }
}

#[test]
fn a_call_waits_for_one_that_is_itself_waiting() {
    let world = World::allowing();
    world.files(&["a", "b", "c"]);
    let calls = [batch(&[rename("a", "a.bak")]), move_file("b", "a"), move_file("c", "b")];
    assert_eq!(outcomes_behind_a_batch(&world, &calls), ["ok"; 3]);
    assert_eq!(["a.bak", "a", "b"].map(|name| world.read(name)), ["a", "b", "c"]);
}

#[test]
fn a_dry_run_sees_the_calls_before_it_and_none_after_it() {
    let world = World::allowing();
    world.files(&["a", "c"]);
    let calls = [batch(&[rename("a", "b")]), dry_run(batch(&[delete("b"), delete("c")])), delete_file("c")];
    assert_eq!(outcomes_behind_a_batch(&world, &calls), ["ok"; 3]);
}

#[test]
fn a_resumed_batch_is_ordered_by_its_stored_steps() {
    let world = World::with_policy("");
    world.files(&["cfg", "cfg.new", "other"]);
    let pending = world.apply(&[rename("cfg", "cfg.bak")]).error("approval-pending");
    world.policy(ALLOW_ALL);
    let (lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    client.begin_call(&json!({"tool": "apply_changes", "params": {"resume": pending.id()}}));
    let replace = client.begin_call(&move_file("cfg.new", "cfg"));
    client.call(&delete_file("other")).ok();
    client.assert_held(replace);
    drop(lock);
    client.reply(replace).ok();
    assert_eq!([world.read("cfg.bak"), world.read("cfg")], ["cfg", "cfg.new"]);
}

#[test]
fn calls_that_overlap_nothing_pass_those_that_wait() {
    for era in Era::BOTH {
        let world = World::allowing();
        world.files(&["d/a", "d/b", "d/ab", "old/x", "build/x", "e/f"]);
        world.symlink("link", "d");
        let (_lock, mut client) = (world.hold_batch_lock(), world.serve(era));
        let renew = [delete_tree("build"), make_dir("build"), make_dir("d"), make_dir("d/new")];
        client.begin_call(&batch(&[&renew[..], &[rename("d/a", "d/new/a"), delete_tree("old")]].concat()));
        client.begin_call(&move_file("d/b", "d/a"));
        client.begin_call(&delete_file("old/x"));
        client.call(&move_file("link/ab", "d/../d/abc")).ok();
        client.call(&dry_run(batch(&[delete("e/f")]))).ok();
        client.call(&delete_file("e/f")).ok();
        assert!(world.exists("d/b") && world.exists("old/x"));
    }
}

#[test]
fn a_call_that_waits_for_a_person_holds_only_the_calls_that_overlap_it() {
    let world = World::with_policy(&(rule("ask", "", &["*.bak"]) + ALLOW_ALL));
    world.files(&["cfg", "cfg.new", "other"]);
    let mut client = Host::with_forms(Era::Handshake).connect(&mut world.command(&["serve"]));
    client.begin_call(&move_file("cfg", "cfg.bak"));
    let replace = client.begin_call(&move_file("cfg.new", "cfg"));
    let form = client.next_form();
    client.call(&delete_file("other")).ok();
    client.assert_held(replace);
    client.answer(&form, yes());
    client.reply(replace).ok();
    assert_eq!([world.read("cfg.bak"), world.read("cfg")], ["cfg", "cfg.new"]);
}

#[test]
fn a_cancelled_call_gives_up_its_place_and_the_others_keep_theirs() {
    let world = World::allowing();
    world.files(&["a", "b", "c"]);
    let (lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    client.begin_call(&batch(&[rename("a", "a.bak")]));
    let cancelled = client.begin_call(&move_file("b", "a"));
    let [freed, still_held] = [delete_file("b"), move_file("c", "a")].map(|call| client.begin_call(&call));
    client.assert_held(freed);
    client.cancel(cancelled);
    client.reply(freed).ok();
    client.assert_held(still_held);
    drop(lock);
    client.reply(still_held).ok();
    assert_eq!([world.read("a.bak"), world.read("a")], ["a", "c"]);
}
