//! A home or a state disk that is missing, read-only or full.

use crate::mount::Mount;
use crate::support::step::{delete, delete_tree};
use crate::support::{ALLOW_ALL, World, delete_file, run};

#[test]
fn without_home_the_xdg_folders_serve() {
    let world = World::allowing();
    for home in [None, Some("")] {
        world.files(&["a"]);
        let mut command = world.command(&["call", &delete_file("a").to_string()]);
        command.env_remove("HOME").envs(home.map(|home| ("HOME", home)));
        command.env("XDG_CONFIG_HOME", world.home.join(".config"));
        command.env("XDG_STATE_HOME", world.state.parent().unwrap());
        run(&mut command).reply().ok();
    }
    assert_eq!(world.log().len(), 2);
}

#[test]
fn with_a_read_only_home_nothing_is_done_unrecorded() {
    let world = World::allowing();
    world.files(&["a", "b"]);
    for _state_folder_exists in [false, true] {
        let home = Mount::bind(&world, &world.home, &world.home);
        home.make_read_only();
        let reply = world.unchanged_by(|| world.delete_file("a"));
        reply.error("fs-error").says("Read-only").says("fsgate");
        drop(home);
        world.move_file("b", "b").ok();
    }
}

/// A world on a small disk that also holds the state folder, and is full.
fn full_disk(policy: &str) -> (World, Mount) {
    let world = World::new();
    let disk = Mount::tmpfs(&world, &world.base, "8m");
    world.policy(policy);
    world.files(&["first", "small", "tree/sub/x"]);
    world.delete_file("first").ok();
    disk.fill("root/filler");
    (world, disk)
}

#[test]
fn a_full_state_disk_does_not_block_the_delete_that_frees_it() {
    let (world, disk) = full_disk(ALLOW_ALL);
    for round in 1..=3 {
        // Refusals are recorded too, and use up the log's last block.
        for _ in 0..30 {
            world.delete_file("missing").error("not-found");
        }
        world.delete_file("filler").ok();
        assert_eq!(world.log().len(), 1 + 31 * round);
        disk.fill("root/filler");
    }
    world.apply(&[delete_tree("tree")]).ok();
    world.assert_no_strays();
}

#[test]
fn on_a_full_state_disk_a_person_can_still_be_asked() {
    let (world, _disk) = full_disk(ALLOW_ALL);
    std::fs::rename(world.path("filler"), world.path(".env")).unwrap();
    world.delete_file(".env").error("approval-pending");
}

#[test]
fn a_copy_that_would_not_fit_asks_as_a_permanent_delete() {
    let world = World::with_policy(&format!("keep = \"1d\"\n{ALLOW_ALL}"));
    let _mounts = (Mount::tmpfs(&world, &world.state, "4m"), Mount::in_work_tree(&world, "disk", "16m"));
    world.write("disk/big", vec![1; 8 << 20]);
    world.unchanged_by(|| world.delete_file("disk/big")).error("approval-pending");
    let mut terminal = world.terminal(&["delete", "disk/big"]);
    let request = terminal.expect("[y");
    assert!(request.contains("no room for a copy") && request.contains("permanent"), "{request}");
    assert!(world.exists("disk/big") && !world.exists(world.state.join("kept/v1")));
    terminal.send("y\n");
    terminal.exits(0);
    assert_eq!(world.names(), ["disk"]);
}

#[test]
fn batches_that_do_not_fit_on_a_full_disk_leave_room_for_a_delete_and_a_purge() {
    for (count, prefix) in [(200, "f"), (600, "f"), (3000, "f"), (3000, ".env.")] {
        let (world, disk) = full_disk(ALLOW_ALL);
        std::fs::remove_file(world.path("filler")).unwrap();
        let names: Vec<_> = (0..count).map(|number| format!("{prefix}{number:0>100}")).collect();
        names.iter().for_each(|name| world.write(name, ""));
        let kept = world.state.join("kept/v1/4102444800/earlier-0");
        world.write(&kept, "");
        disk.fill("root/filler");
        let steps: Vec<_> = names.iter().map(|name| delete(name)).collect();
        for round in 0..8 {
            world.apply(&steps);
            disk.fill(&format!("root/rest-{round}"));
        }
        for (path, _) in crate::support::snapshot(&world.state) {
            assert!(path.extension().is_none_or(|extension| extension != "draft"), "{path:?}");
            if path.extension().is_some_and(|extension| extension == "jsonl") {
                let log = world.read(world.state.join(path));
                assert!(log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()), "a torn line");
            }
        }
        let mut terminal = world.terminal(&["purge", "--all"]);
        terminal.expect("[y");
        terminal.send("y\n");
        terminal.exits(0);
        assert!(!world.exists(kept));
        world.delete_file("filler").ok();
        world.assert_no_strays();
    }
}

/// Deletes empty files until the log has no room for such calls, and returns the last refusal.
fn use_up_the_room(world: &World) -> crate::support::Reply {
    let replies = (0..1500).map(|number| {
        let name = format!("{number:0>200}");
        world.write(&name, "");
        world.delete_file(&name)
    });
    replies.filter(|reply| reply.outcome() != "ok").nth(20).expect("the disk never ran out")
}

#[test]
fn deletes_that_free_nothing_leave_room_for_one_that_does() {
    let (world, _disk) = full_disk(ALLOW_ALL);
    use_up_the_room(&world).error("fs-error").says("one large file");
    // A large file frees nothing while it has another name. The first few lines may fit in the log's last block.
    let is_refused = |_| {
        std::fs::hard_link(world.path("filler"), world.path("link")).unwrap();
        world.delete_file("link").outcome() == "fs-error"
    };
    assert!((0..20).any(is_refused));
    std::fs::remove_file(world.path("link")).unwrap();
    world.delete_file("filler").ok();
}

#[test]
fn deletes_that_free_nothing_leave_room_to_approve_one_that_does() {
    let (world, _disk) = full_disk(ALLOW_ALL);
    std::fs::rename(world.path("filler"), world.path(".env")).unwrap();
    use_up_the_room(&world);
    let mut terminal = world.terminal(&["delete", &world.abs(".env")]);
    terminal.expect("[y");
    terminal.send("y\n");
    terminal.exits(0);
    assert!(!world.exists(".env"));
}

#[test]
fn kept_deletes_that_free_nothing_leave_room_for_a_purge_of_thousands() {
    let (world, _disk) = full_disk(&format!("keep = \"1d\"\n{ALLOW_ALL}"));
    let kept = |number| world.state.join(format!("kept/v1/4102444800/earlier-{number}"));
    (0..3000).for_each(|number| world.write(kept(number), ""));
    use_up_the_room(&world);
    world.delete_file("filler").error("fs-error").says("frees no space").says("fsgate purge");
    let mut terminal = world.terminal(&["purge", "--all"]);
    terminal.expect("[y");
    terminal.send("y\n");
    terminal.exits(0);
    assert!(!world.exists(kept(0)));
    assert!(world.log().iter().any(|call| call["tool"] == "purge" && call["outcome"] == "ok"));
}
