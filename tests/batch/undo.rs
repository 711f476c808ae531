//! `fsgate undo`.

use std::fs;

use crate::support::step::{delete, make_dir, rename};
use crate::support::{ALLOW_ALL, Reply, Terminal, World, rule, run};

/// Runs `fsgate undo ARGS` in `folder` on a terminal, and approves.
fn undo_and_approve(world: &World, folder: &str, args: &[&str]) {
    let mut terminal = Terminal::start(world.command(&["undo"]).args(args).current_dir(world.path(folder)));
    terminal.expect("[y");
    terminal.send("y\n");
    terminal.exits(0);
}

#[test]
fn a_move_goes_back_on_one_disk_and_across_two() {
    let world = World::two_disks();
    world.files(&["a"]);
    for to in ["b", &world.disk("b")] {
        world.unchanged_by(|| {
            world.move_file("a", to).ok();
            world.undo(&world.last_id()).ok();
        });
    }
    world.assert_no_strays();
}

#[test]
fn a_batch_goes_back_whole() {
    let world = World::two_disks();
    world.files(&["a", "b", "existing/c"]);
    world.plant_tree("tree");
    let changes = [
        make_dir("existing/new/deep"),
        rename("a", "t"),
        rename("b", "a"),
        rename("t", "existing/new/deep/b"),
        rename("existing", "tree/existing"),
        rename("tree", &world.disk("tree")),
    ];
    world.unchanged_by(|| {
        let result = world.apply(&changes).ok();
        world.undo(result["id"].as_str().unwrap()).ok();
    });
    world.assert_no_strays();
}

#[test]
fn an_undo_is_logged_and_cannot_be_repeated() {
    let world = World::allowing();
    world.files(&["a"]);
    world.move_file("a", "b").ok();
    let id = world.last_id();
    world.undo(&id).ok();
    let logged = world.log().pop().unwrap();
    assert_eq!([&logged["tool"], &logged["outcome"]], ["undo", "ok"]);
    world.move_file("a", "b").ok();
    world.unchanged_by(|| world.undo(&id)).error("conflict").says("undone");
}

#[test]
fn an_undo_goes_through_the_gate() {
    let world = World::allowing();
    world.files(&["one/a", "two/other"]);
    world.move_file("one/a", "two/a").ok();
    let id = world.last_id();
    let undo = || world.unchanged_by(|| world.undo(&id));
    world.policy(&(rule("deny", "", &["one"]) + ALLOW_ALL));
    undo().error("denied");
    world.policy("");
    undo().error("approval-pending");
    world.raw_policy(format!("roots = [{:?}]\n{ALLOW_ALL}", world.abs("two")));
    undo().error("approval-pending");
}

#[test]
fn it_reaches_where_the_call_did_whatever_the_roots_are_now() {
    let world = World::allowing();
    world.files(&["a", "../other/file"]);
    world.move_file("a", "b").ok();
    let id = world.last_id();
    world.raw_policy(format!("roots = [{:?}]\n{ALLOW_ALL}", world.base.join("other")));
    undo_and_approve(&world, "", &[&id]);
    assert_eq!(world.names(), ["a"]);
}

#[test]
fn a_file_that_an_editor_replaced_goes_back_once_the_person_has_seen_that() {
    let world = World::two_disks();
    for to in ["b", &world.disk("b")] {
        world.files(&["a"]);
        world.move_file("a", to).ok();
        let id = world.last_id();
        // As `sed -i` does it.
        world.write(format!("{to}.new"), "edited since");
        fs::rename(world.path(format!("{to}.new")), world.path(to)).unwrap();
        world.unchanged_by(|| world.undo(&id)).error("approval-pending").says("changed or replaced");
        let mut terminal = world.terminal(&["undo", &id]);
        terminal.expect("changed or replaced since it was moved");
        terminal.expect("[y");
        terminal.send("y\n");
        terminal.exits(0);
        assert_eq!((world.names(), world.read("a")), (vec!["a".into()], "edited since".into()));
    }
}

#[test]
fn it_needs_the_recorded_file_in_place_and_the_old_name_free() {
    let meddlings: [fn(&World); 4] = [
        |world| world.write("a", "new work"),
        |world| world.symlink("a", "nowhere"),
        |world| fs::remove_file(world.path("b")).unwrap(),
        |world| {
            fs::remove_file(world.path("b")).unwrap();
            world.symlink("b", "other");
        },
    ];
    for meddle in meddlings {
        let world = World::allowing();
        world.files(&["a", "other"]);
        world.move_file("a", "b").ok();
        meddle(&world);
        world.unchanged_by(|| world.undo(&world.last_id())).error("conflict");
    }
}

#[test]
fn a_file_edited_since_goes_back_with_its_edits() {
    let world = World::allowing();
    world.files(&["a"]);
    world.move_file("a", "b").ok();
    world.write("b", "edited");
    world.undo(&world.last_id()).ok();
    assert_eq!(world.read("a"), "edited");
}

#[test]
fn other_work_in_a_folder_that_the_batch_made_survives() {
    let world = World::allowing();
    world.files(&["a"]);
    world.apply(&[make_dir("new/sub"), rename("a", "new/sub/a")]).ok();
    world.files(&["new/mine"]);
    world.undo(&world.last_id()).ok();
    assert_eq!(world.names(), ["a", "new", "new/mine"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a second file system")]
fn another_folder_under_the_same_name_is_not_moved_back() {
    let world = World::two_disks();
    for (to, code) in [("new".into(), "conflict"), (world.disk("new"), "approval-pending")] {
        world.files(&["old/a"]);
        world.apply(&[rename("old", &to)]).ok();
        fs::remove_dir_all(world.path(&to)).unwrap();
        world.files(&[&format!("{to}/other-work")]);
        world.unchanged_by(|| world.undo(&world.last_id())).error(code);
    }
}

#[test]
fn a_renamed_folder_goes_back_with_what_was_added_since() {
    let world = World::allowing();
    world.files(&["old/a"]);
    world.apply(&[rename("old", "new")]).ok();
    world.files(&["new/b"]);
    world.undo(&world.last_id()).ok();
    assert_eq!(world.names(), ["old", "old/a", "old/b"]);
}

#[test]
fn an_undo_that_was_undone_can_be_repeated() {
    let world = World::allowing();
    world.files(&["a"]);
    world.move_file("a", "b").ok();
    let id = world.last_id();
    world.undo(&id).ok();
    world.undo(&world.last_id()).ok();
    assert_eq!(world.names(), ["b"]);
    world.undo(&id).ok();
    assert_eq!(world.names(), ["a"]);
}

#[test]
fn an_undo_that_had_nothing_left_to_do_still_counts() {
    let world = World::allowing();
    world.apply(&[make_dir("new")]).ok();
    world.files(&["new/mine"]);
    world.undo(&world.last_id()).ok();
    world.run(&["undo"]).exits(1).says("no change");
}

#[test]
fn a_folder_swapped_for_a_link_does_not_redirect_the_undo() {
    let world = World::allowing();
    world.files(&["old/a", "elsewhere/other"]);
    world.move_file("old/a", "b").ok();
    fs::remove_dir(world.path("old")).unwrap();
    world.symlink("old", "elsewhere");
    world.unchanged_by(|| world.undo(&world.last_id())).error("conflict");
}

#[test]
fn deleting_and_replacing_are_permanent_without_keep() {
    let world = World::allowing();
    world.files(&["a", "b", "c", "d", "e"]);
    let changes: [&dyn Fn() -> Reply; 3] =
        [&|| world.delete_file("a"), &|| world.move_file("b", "c"), &|| world.apply(&[rename("d", "f"), delete("e")])];
    for change in changes {
        change().ok();
        world.unchanged_by(|| world.undo(&world.last_id())).error("conflict").says("permanent");
    }
}

#[test]
fn what_changed_nothing_cannot_be_undone() {
    let world = World::allowing();
    world.files(&["a"]);
    world.undo("no-such-id").error("not-found");
    world.move_file("missing", "a").error("not-found");
    world.unchanged_by(|| world.undo(&world.last_id())).error("conflict");
    world.dry_run(&[rename("a", "b")]).ok();
    let id = world.last_id();
    fs::rename(world.path("a"), world.path("b")).unwrap();
    world.unchanged_by(|| world.undo(&id)).error("conflict");
}

#[test]
fn without_an_id_it_always_asks() {
    let world = World::allowing();
    world.files(&["a"]);
    world.move_file("a", "b").ok();
    world.unchanged_by(|| world.run(&["undo"])).exits(3);
}

#[test]
fn without_an_id_it_walks_back_through_the_changes_below_the_current_directory() {
    let world = World::allowing();
    world.files(&["app/1", "app-old/1"]);
    world.move_file("app/1", "app/2").ok();
    world.move_file("app/2", "app/3").ok();
    world.move_file("app-old/1", "app-old/2").ok();
    world.delete_file("app/missing").error("not-found");
    for expected in ["app/2", "app/1"] {
        undo_and_approve(&world, "app", &[]);
        assert_eq!(world.names(), ["app", expected, "app-old", "app-old/2"]);
    }
    run(world.command(&["undo"]).current_dir(world.path("app"))).exits(1);
}

#[test]
fn since_takes_all_recent_changes_under_one_approval() {
    let world = World::keeping("1h");
    world.files(&["a", "b", "c"]);
    world.unchanged_by(|| {
        world.move_file("a", &world.disk("a")).ok();
        world.move_file(&world.disk("a"), "b").ok();
        world.apply(&[make_dir("d"), rename("b", "d/b")]).ok();
        world.delete_file("d/b").ok();
        world.move_file("c", "e").ok();
        world.undo(&world.last_id()).ok();
        undo_and_approve(&world, "", &["--since", "10m"]);
    });
    world.run(&["undo", "--since", "10m"]).exits(1);
}

#[test]
fn since_leaves_older_changes() {
    let world = World::allowing();
    world.files(&["a"]);
    world.move_file("a", "b").ok();
    std::thread::sleep(std::time::Duration::from_millis(1100));
    world.unchanged_by(|| world.run(&["undo", "--since", "1s"])).exits(1);
}

#[test]
fn agents_have_no_undo() {
    let world = World::allowing();
    world.files(&["a"]);
    world.move_file("a", "b").ok();
    let call = serde_json::json!({"tool": "undo", "params": {"id": world.last_id()}});
    world.unchanged_by(|| world.call(&call)).error("invalid-params");
}
