//! With `keep`, what is deleted or replaced can come back for a while.

use std::thread::sleep;
use std::time::Duration;

use crate::support::step::{delete_tree, make_dir, overwrite};
use crate::support::{Entry, World, snapshot};

fn is_kept(world: &World, text: &str) -> bool {
    let mut entries = snapshot(&world.state.join("kept")).into_values();
    entries.any(|entry| matches!(entry, Entry::File { contents, .. } if contents == text))
}

/// Approves a purge at the terminal, and returns the screen.
#[track_caller]
fn purge(world: &World, status: i32) -> String {
    let mut terminal = world.terminal(&["purge"]);
    terminal.expect("[y");
    terminal.send("y\n");
    terminal.exits(status)
}

#[test]
fn a_deleted_entry_of_any_kind_comes_back() {
    let world = World::keeping("7d");
    for folder in [world.abs(""), world.disk("")] {
        let [file, link, empty, fifo] = ["file", "link", "empty", "fifo"].map(|name| format!("{folder}/{name}"));
        world.files(&[&file]);
        world.chmod(&file, 0o640);
        world.symlink(&link, "nowhere");
        world.mkdir(&empty);
        world.chmod(&empty, 0o750);
        world.fifo(&fifo);
        for path in [file, link, empty, fifo] {
            world.unchanged_by(|| {
                world.delete_file(&path).ok();
                assert!(!world.exists(&path));
                world.undo(&world.last_id()).ok();
            });
        }
    }
    world.assert_no_strays();
}

#[test]
fn a_replaced_file_comes_back_with_its_replacement() {
    let world = World::keeping("7d");
    world.files(&["a", "b", &world.disk("b")]);
    world.hard_link("twin", "a");
    for to in ["b", &world.disk("b"), "twin"] {
        world.unchanged_by(|| {
            world.move_file("a", to).ok();
            assert_eq!(world.read(to), "a");
            world.undo(&world.last_id()).ok();
        });
    }
    assert!(!is_kept(&world, "b"), "what came back is kept no longer");
}

#[test]
fn whole_trees_come_back_from_either_disk() {
    let world = World::keeping("7d");
    world.files(&["a", "b"]);
    world.plant_tree("tree");
    world.plant_tree(&world.disk("tree"));
    let changes = [delete_tree("tree"), make_dir("tree"), overwrite("a", "b"), delete_tree(&world.disk("tree"))];
    world.unchanged_by(|| {
        world.apply(&changes).ok();
        assert_eq!(world.names(), ["b", "tree"]);
        world.undo(&world.last_id()).ok();
    });
    world.assert_no_strays();
}

#[test]
fn a_dangling_link_in_the_way_is_a_conflict_and_the_copy_stays() {
    let world = World::keeping("7d");
    world.write("a", "precious");
    world.delete_file("a").ok();
    let id = world.last_id();
    world.symlink("a", "elsewhere");
    world.unchanged_by(|| world.undo(&id)).error("conflict");
    std::fs::remove_file(world.path("a")).unwrap();
    world.undo(&id).ok();
    assert_eq!(world.read("a"), "precious");
}

#[test]
fn the_request_says_that_no_space_is_freed() {
    let world = World::with_policy("keep = \"7d\"\n");
    world.files(&["a"]);
    let mut terminal = world.terminal(&["delete", "a"]);
    terminal.expect("space");
    terminal.expect("[y");
    terminal.send("n\n");
    terminal.exits(1);
}

#[test]
fn if_keeping_fails_nothing_is_deleted() {
    let mut world = World::keeping("7d");
    world.files(&["a", "b"]);
    world.mkdir(world.state.join("kept"));
    world.chmod(&world.state, 0o700);
    world.chmod(world.state.join("kept"), 0o500);
    world.drop_privileges();
    world.unchanged_by(|| {
        world.delete_file("a").error("fs-error");
        world.move_file("a", "b").error("fs-error");
    });
    world.assert_no_strays();
}

#[test]
fn the_next_change_drops_expired_data_and_no_other() {
    let world = World::keeping("1h");
    world.files(&["lasting", "brief", "other"]);
    world.delete_file("lasting").ok();
    let policy = world.read(&world.policy_file);
    world.raw_policy(policy.replace("\"1h\"", "\"1s\""));
    world.delete_file("brief").ok();
    let id = world.last_id();
    assert!(is_kept(&world, "brief"));

    sleep(Duration::from_millis(2100));
    world.move_file("other", "moved").ok();

    assert!(is_kept(&world, "lasting") && !is_kept(&world, "brief"));
    world.unchanged_by(|| world.undo(&id)).error("conflict").says("kept");
}

#[test]
fn purge_drops_it_sooner() {
    let world = World::keeping("7d");
    world.run(&["purge"]).exits(0);
    world.plant_tree("tree");
    world.files(&["../home/precious"]);
    world.apply(&[delete_tree("tree")]).ok();
    let id = world.last_id();
    assert!(is_kept(&world, "longest name"));
    purge(&world, 0);
    assert!(!is_kept(&world, "longest name"));
    assert!(world.exists("../home/precious"), "a kept link was followed");
    world.unchanged_by(|| world.undo(&id)).error("conflict").says("kept");
}

#[test]
fn by_default_nothing_is_kept() {
    let world = World::allowing();
    world.files(&["a"]);
    world.delete_file("a").ok();
    assert!(!is_kept(&world, "a"));
}

#[test]
fn undoing_a_restore_spares_the_work_done_since() {
    let world = World::keeping("7d");
    for (deleted, edited) in [("file", "file"), ("folder", "folder/new")] {
        world.files(&["file", "folder/old"]);
        world.apply(&[delete_tree(deleted)]).ok();
        world.undo(&world.last_id()).ok();
        world.write(edited, "new work");
        world.unchanged_by(|| world.undo(&world.last_id())).error("conflict");
    }
}

#[test]
fn a_purge_is_in_the_log() {
    let world = World::keeping("1h");
    world.run(&["purge"]).exits(0);
    let log = world.log();
    assert_eq!([&log[0]["tool"], &log[0]["outcome"]], ["purge", "ok"]);
}

#[test]
fn the_log_and_an_undo_tell_of_losses_first() {
    let world = World::keeping("1h");
    world.files(&["a"]);
    world.apply(&[crate::support::step::make_dir("new"), crate::support::step::delete("a")]).ok();
    world.run(&["undo", &world.last_id()]).exits(0).says("restore 1 item");
    world.run(&["log"]).says(&format!("delete {}, and 1 more", world.abs("a"))).says("undo: ");
}

#[test]
fn what_undos_brought_back_and_took_away_again_is_still_found() {
    let world = World::keeping("7d");
    world.files(&["f", "folder/x", "a", "b", &world.disk("far")]);
    let before = world.snapshot();
    let changes = [delete_tree("f"), delete_tree("folder"), overwrite("a", "b"), delete_tree(&world.disk("far"))];
    let call = world.apply(&changes).ok()["id"].as_str().unwrap().to_owned();
    let after = world.snapshot();
    for _ in 0..3 {
        world.undo(&call).ok();
        assert_eq!(world.snapshot(), before);
        world.unchanged_by(|| world.undo(&call)).error("conflict").says("undone already");
        world.undo(world.log().iter().rev().nth(1).unwrap()["id"].as_str().unwrap()).ok();
        assert_eq!(world.snapshot(), after);
    }
}

#[test]
fn a_purge_asks_and_drops_only_what_it_showed() {
    let world = World::keeping("7d");
    world.files(&["shop/small", "late"]);
    world.write("blog/post/large", [0; 3_000]);
    world.apply(&[delete_tree("shop/small"), delete_tree("blog/post")]).ok();
    world.run(&["purge"]).exits(3);
    let mut terminal = world.terminal(&["purge"]);
    for shown in [&world.abs(""), "blog/post", "2.9 KiB", "shop/small", "Permanent", "[y"] {
        terminal.expect(shown);
    }
    assert!(is_kept(&world, "shop/small"));
    world.delete_file("late").ok();
    terminal.send("y\n");
    assert!(terminal.exits(0).contains("Dropped 2 kept items"));
    assert!(is_kept(&world, "late") && !is_kept(&world, "shop/small"));
    world.run(&["log"]).says(&format!("purge {}", world.abs("blog/post")));
}

#[test]
fn an_item_that_cannot_be_dropped_is_reported_and_the_others_go() {
    for expires in [true, false] {
        let mut world = World::keeping(if expires { "1s" } else { "7d" });
        world.files(&["a", "stuck/inner/x", "z", "other"]);
        world.drop_privileges();
        world.apply(&[delete_tree("a"), delete_tree("stuck"), delete_tree("z")]).ok();
        let id = world.last_id();
        let store = world.state.join("kept");
        let inner = snapshot(&store).into_keys().find(|path| path.ends_with("inner")).unwrap();
        world.chmod(store.join(inner), 0o500);
        if expires {
            sleep(Duration::from_millis(2100));
            world.run(&["move", "other", "moved"]).exits(0).says("inner/x").says("expired");
            assert_eq!(world.run(&["move", "moved", "other"]).exits(0).stderr, "");
        } else {
            assert!(purge(&world, 1).contains("inner/x"));
        }
        assert!(!is_kept(&world, "a") && !is_kept(&world, "z") && is_kept(&world, "stuck/inner/x"));
        world.unchanged_by(|| world.undo(&id)).error("conflict");

        let inner = snapshot(&store).into_keys().find(|path| path.ends_with("inner")).unwrap();
        world.chmod(store.join(inner), 0o700);
        purge(&world, 0);
        assert_eq!(snapshot(&store).len(), 0);
    }
}
