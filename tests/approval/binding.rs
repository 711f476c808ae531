//! What an approval is good for: one use of one requester's call, on the files as shown, for a while.

use std::fs;
use std::time::Duration;

use crate::person::asking;
use crate::support::{Era, Host, World, batch, delete_file, move_file, rule, step};

#[test]
fn the_same_call_has_the_same_id_however_it_is_spelled() {
    let world = asking(&["dir/a"]);
    world.symlink("link", "dir");
    let id = world.leave_pending(&delete_file("dir/a"));
    for spelling in ["dir/a", "./dir/../dir/a", "link/a", &world.abs("dir/a")] {
        assert_eq!(world.leave_pending(&delete_file(spelling)), id);
    }
    assert_eq!(world.pending_ids(), [id]);
}

#[test]
fn an_approval_is_used_once() {
    let world = asking(&["a"]);
    // It changes nothing, so only its first use stands in the way of a second.
    let call = move_file("a", "a");
    let id = world.approve(&call);
    world.call(&call).ok();
    assert_eq!(world.leave_pending(&call), id);
}

#[test]
fn it_serves_no_other_call_and_no_other_requester() {
    let world = asking(&["a", "b"]);
    world.hard_link("twin", "a");
    let call = move_file("a", "c");
    let id = world.approve(&call);
    for other in [
        move_file("a", "d"),
        move_file("b", "c"),
        move_file("twin", "c"),
        delete_file("a"),
        batch(&[step::rename("a", "c")]),
    ] {
        let other = world.leave_pending(&other);
        assert!(other[..8] != id[..8] && other[8..] != id[8..], "{other} is like {id}");
    }
    let named = Host { name: "The command line".into(), ..Host::new(Era::Handshake) };
    named.connect(&mut world.command(&["serve"])).call(&call).error("approval-pending");
    world.call(&call).ok();
}

#[test]
fn an_approval_for_one_host_does_not_serve_another() {
    let world = asking(&["a"]);
    world.serve(Era::Handshake).call(&delete_file("a")).error("approval-pending");
    world.review("y");
    let other = Host { name: "another-host".into(), ..Host::new(Era::Handshake) };
    other.connect(&mut world.command(&["serve"])).call(&delete_file("a")).error("approval-pending");
    world.leave_pending(&delete_file("a"));
    world.serve(Era::Stateless).call(&delete_file("a")).ok();
}

#[test]
fn an_approval_expires_after_the_ttl() {
    let world = asking(&["a"]);
    world.policy("approval_ttl = \"100ms\"");
    world.approve(&delete_file("a"));
    std::thread::sleep(Duration::from_millis(150));
    // A longer time, set afterwards, does not bring it back.
    world.policy("");
    world.approve(&delete_file("a"));
    std::thread::sleep(Duration::from_millis(150));
    world.policy("approval_ttl = \"100ms\"");
    world.leave_pending(&delete_file("a"));
}

#[test]
fn a_file_changed_since_asks_anew() {
    let world = asking(&["a"]);
    let id = world.approve(&delete_file("a"));
    world.write("a", "new work");
    let anew = world.leave_pending(&delete_file("a"));
    assert_ne!(anew, id);
    assert_eq!(world.pending_ids(), [anew]);
}

#[test]
fn every_kind_of_change_inside_a_folder_that_is_lost_for_good_makes_a_new_request() {
    let changes: [fn(&World); 6] = [
        |world| world.write("tree/deep/a", "longer than it was"),
        |world| world.files(&["tree/deep/new"]),
        |world| fs::rename(world.path("tree/deep/new"), world.path("tree/deep/renamed")).unwrap(),
        |world| fs::remove_file(world.path("tree/deep/renamed")).unwrap(),
        |world| world.chmod("tree/deep/a", 0o600),
        |world| {
            let modified = world.metadata("tree/b").modified().unwrap();
            world.write("tree/b", "TREE/B");
            fs::File::open(world.path("tree/b")).unwrap().set_modified(modified).unwrap();
        },
    ];
    let (world, call) = (asking(&["tree/deep/a", "tree/b"]), batch(&[step::delete_tree("tree")]));
    let mut id = world.approve(&call);
    for change in changes {
        change(&world);
        let anew = world.leave_pending(&call);
        assert_ne!(std::mem::replace(&mut id, anew), id);
    }
    assert_eq!(world.pending_ids(), [id]);
}

#[test]
fn a_change_to_other_files_leaves_the_approval_good() {
    let world = asking(&["out/old"]);
    (0..200).for_each(|number| world.files(&[&format!("tree/{}/{number}", number % 20)]));
    let call = batch(&[step::make_dir("out"), step::make_dir("out/new"), step::rename("tree", "out/new/tree")]);
    world.approve(&call);
    world.files(&["beside", "out/beside"]);
    world.call(&call).ok();
}

#[test]
fn a_rule_that_now_denies_beats_the_approval() {
    let world = asking(&["a"]);
    world.approve(&delete_file("a"));
    world.policy(&rule("deny", "delete", &["a"]));
    world.unchanged_by(|| world.delete_file("a")).error("denied");
    world.assert_logged("denied", "policy", "");
}

#[test]
fn a_yes_to_an_undoable_delete_is_none_to_a_permanent_one() {
    let world = asking(&["a"]);
    world.policy("keep = \"7d\"");
    world.approve(&delete_file("a"));
    world.policy("");
    world.leave_pending(&delete_file("a"));
}

#[test]
fn of_20_processes_that_race_for_one_approval_one_acts() {
    // The second call can be repeated, so nothing but the queue keeps the losers from succeeding.
    for call in [delete_file("a"), move_file("a", "a")] {
        let world = asking(&["a"]);
        let mut racers: Vec<_> = (0..20).map(|_| world.serve(Era::Handshake)).collect();
        racers[0].call(&call).error("approval-pending");
        world.review("y");
        let ids: Vec<u64> = racers.iter_mut().map(|racer| racer.begin_call(&call)).collect();
        let replies: Vec<_> = racers.iter_mut().zip(ids).map(|(racer, id)| racer.reply(id)).collect();
        assert_eq!(replies.iter().filter(|reply| reply.outcome() == "ok").count(), 1, "{replies:#?}");
        assert_eq!(world.log().iter().filter(|call| call["decided_by"] == "person").count(), 1);
    }
}
