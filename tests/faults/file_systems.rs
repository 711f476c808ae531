//! FUSE, FAT, overlays and bind mounts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::mount::Mount;
use crate::strace::Strace;
use crate::support::step::{delete, delete_tree, make_dir, overwrite, rename};
use crate::support::{ALLOW_ALL, Entry, World, move_file, rule};

pub fn keeping() -> World {
    World::with_policy(&format!("keep = \"1d\"\n{ALLOW_ALL}"))
}

/// The names and what each file holds: all that FAT keeps exactly.
fn contents(world: &World) -> BTreeMap<PathBuf, String> {
    let text = |entry| match entry {
        Entry::File { contents, .. } => contents,
        _ => String::new(),
    };
    let entries = world.snapshot().into_iter();
    entries.map(|(path, entry)| (path, text(entry))).collect()
}

/// Moves, a batch and their undoing, within `disk/`, into it and out of it.
fn exercise(world: &World) {
    world.files(&["a", "b", "tree/sub/t", "disk/c", "disk/d", "disk/e", "disk/old/f"]);
    let before = contents(world);
    world.move_file("disk/c", "disk/renamed").ok();
    world.move_file("a", "disk/d").ok();
    world.move_file("disk/renamed", "c").ok();
    let steps = [
        make_dir("disk/new/deep"),
        rename("tree", "disk/new/tree"),
        overwrite("disk/d", "disk/e"),
        rename("disk/e", "disk/new/deep/e"),
        rename("b", "disk/d"),
        delete_tree("disk/old"),
    ];
    world.apply(&steps).ok();
    let moved = ["c", "disk/d", "disk/new/deep/e", "disk/new/tree/sub/t"];
    assert_eq!(moved.map(|path| world.read(path)), ["disk/c", "b", "a", "tree/sub/t"]);
    assert!(!world.exists("disk/old"));
    world.assert_no_strays();

    for record in world.log().iter().rev() {
        world.run(&["undo", record["id"].as_str().unwrap()]).exits(0);
    }
    assert_eq!(contents(world), before);
    world.assert_no_strays();
}

#[test]
fn move_batch_and_undo_work_on_fuse() {
    let world = keeping();
    let _disk = Mount::bindfs(&world, "disk");
    exercise(&world);
}

#[test]
fn move_batch_and_undo_work_on_exfat() {
    let world = keeping();
    let _disk = Mount::exfat(&world, "disk");
    exercise(&world);
}

#[test]
fn move_batch_and_undo_work_on_an_overlay() {
    let world = keeping();
    let _disk = Mount::overlay(&world, "disk");
    exercise(&world);
}

#[test]
fn move_batch_and_undo_work_across_a_bind_mount_of_the_same_device() {
    let world = keeping();
    world.mkdir("../volume");
    let _disk = Mount::bind(&world, "disk", "../volume");
    exercise(&world);
}

#[test]
fn a_move_works_without_the_newer_system_calls() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["a", "disk/b"]);
    let missing = "renameat2,openat2,copy_file_range,sendfile,syncfs,fallocate:error=ENOSYS";
    let strace = Strace::new(&world).inject(missing);
    for call in [move_file("a", "c"), move_file("c", "disk/b")] {
        strace.run(&["call", &call.to_string()]).reply().ok();
    }
    assert_eq!(world.names(), ["disk", "disk/b"]);
    assert_eq!(world.read("disk/b"), "a");
}

#[test]
fn a_change_of_case_respells_the_entry_where_case_folds() {
    let world = World::allowing();
    let _disk = Mount::exfat(&world, "disk");
    world.files(&["disk/note", "disk/dir/x"]);
    world.move_file("disk/note", "disk/Note").ok();
    world.apply(&[rename("disk/dir", "disk/Dir")]).ok();
    assert_eq!(world.names(), ["disk", "disk/Dir", "disk/Dir/x", "disk/Note"]);
    assert_eq!(world.read("disk/Note"), "disk/note");

    let deleted = world.delete_file("disk/DIR/X").ok();
    assert_eq!(deleted["path"], world.abs("disk/Dir/x"));
}

#[test]
fn a_batch_sees_its_own_names_in_any_case_where_case_folds() {
    let world = World::allowing();
    let _disk = Mount::exfat(&world, "disk");
    world.files(&["disk/a", "disk/b"]);
    let steps = [rename("disk/a", "disk/out"), rename("disk/b", "disk/OUT")];
    let reply = world.unchanged_by(|| world.apply(&steps));
    reply.error("conflict").at_step(1);
    world.assert_no_strays();
}

#[test]
fn another_case_lifts_no_rule_and_no_protection() {
    let world = World::new();
    let _disk = Mount::exfat(&world, "disk");
    let allow_temporary = rule("allow", "", &["*.tmp", "a"]);
    world.policy(&format!("unattended = true\n{allow_temporary}"));
    world.files(&["disk/thesis.TMP", "disk/home/.ssh/key", "disk/a"]);
    world.unchanged_by(|| {
        world.delete_file("disk/thesis.tmp").error("denied");
        for call in [
            move_file("disk/HOME/.SSH/key", "disk/key"),
            move_file("disk/a", "disk/home/.AWS"),
            move_file("disk/a", "disk/.FSGATE-1-0-new"),
        ] {
            let mut command = world.command(&["call", &call.to_string()]);
            command.env("HOME", world.path("disk/home"));
            command.env("FSGATE_POLICY", &world.policy_file);
            command.env("XDG_STATE_HOME", world.state.parent().unwrap());
            crate::support::run(&mut command).reply().error("forbidden");
        }
    });
}

#[test]
fn a_move_onto_a_bind_mounted_file_fails_clearly() {
    let world = World::allowing();
    world.files(&["a", "config", "../host-config"]);
    let _file = Mount::bind(&world, "config", "../host-config");
    world.unchanged_by(|| {
        for reply in [
            world.move_file("a", "config"),
            world.move_file("config", "b"),
            world.delete_file("config"),
            world.apply(&[rename("a", "b"), overwrite("b", "config")]),
        ] {
            reply.error("fs-error").says("config").says("mount");
        }
    });
    world.assert_no_strays();
}

#[test]
fn folders_of_an_overlays_lower_layer_can_be_deleted_and_moved() {
    let world = World::allowing();
    for path in ["old/sub/x", "lib/y", "file", "doomed"] {
        world.write(world.base.join("lower").join(path), path);
    }
    world.mkdir("../lower/empty");
    let _image = Mount::overlay(&world, "app");
    let steps = [
        delete_tree("app/old"),
        delete("app/empty"),
        delete("app/doomed"),
        make_dir("app/old"),
        rename("app/lib", "app/old/lib"),
        rename("app/file", "app/renamed"),
    ];
    world.apply(&steps).ok();
    let expected = ["app", "app/old", "app/old/lib", "app/old/lib/y", "app/renamed"];
    assert_eq!(world.names(), expected);
    world.assert_no_strays();
}

#[test]
fn a_tree_that_holds_a_mount_is_refused() {
    let world = World::allowing();
    world.files(&["one/a", "two/a", "../volume/precious"]);
    let _other_device = Mount::tmpfs(&world, "one/mounted", "1m");
    let _same_device = Mount::bind(&world, "two/mounted", "../volume");
    for path in ["one", "two", "two/mounted"] {
        let reply = world.unchanged_by(|| world.apply(&[delete_tree(path)]));
        reply.error("fs-error").says("mount");
    }
}

/// An overlay gives such a file a new inode number when it is first renamed.
#[test]
fn hard_links_of_an_overlays_lower_layer_can_be_moved_replaced_and_deleted() {
    let steps = [overwrite("app/z", "app/x"), rename("app/x2", "app/y"), delete("app/y"), delete("app/z2")];
    for start in [keeping, World::allowing] {
        let start = || {
            let world = start();
            for name in ["x", "z"] {
                crate::scenario::write_lookalike(&world, &format!("../lower/{name}"));
                world.hard_link(format!("../lower/{name}2"), format!("../lower/{name}"));
            }
            (Mount::overlay(&world, "app"), world)
        };
        let (_image, world) = &start();
        world.move_file("app/z", "app/x").ok();
        assert_eq!(world.names(), ["app", "app/x", "app/x2", "app/z2"]);
        assert_eq!([world.read("app/x"), world.read("app/x2")], ["z", "x"]);

        let (_image, world) = &start();
        let (call, strace) = (crate::support::batch(&steps).to_string(), Strace::new(world));
        strace.run(&["call", &call]).reply().ok();
        assert_eq!(world.names(), ["app", "app/x"]);
        let is_before_commit = |call: &crate::strace::Call| !call.mentions_any(&["committed"]);
        let calls = strace.writes().into_iter().take_while(is_before_commit);
        for point in calls.filter(|call| ["renameat2", "pwrite64"].contains(&call.name.as_str())) {
            let (_image, world) = &start();
            world.unchanged_by(|| {
                crate::scenario::kill_before(world, &point, &["call", &call]);
                world.run(&["recover"]).exits(0);
            });
        }
    }
}

#[test]
fn a_btrfs_subvolume_moves_into_another_by_rename() {
    let world = World::allowing();
    let _disk = Mount::btrfs(&world, "disk");
    for path in ["disk/one", "disk/other"] {
        crate::support::run(std::process::Command::new("btrfs").args(["subvolume", "create", &world.abs(path)]))
            .exits(0);
    }
    world.files(&["disk/one/a", "disk/plain/b"]);
    let inode = |path| std::os::unix::fs::MetadataExt::ino(&world.metadata(path));
    let subvolume = inode("disk/one");
    let applied = world.apply(&[rename("disk/one", "disk/other/one"), rename("disk/plain", "disk/other/plain")]).ok();
    assert_eq!(inode("disk/other/one"), subvolume);
    assert_eq!(world.read("disk/other/plain/b"), "disk/plain/b");
    world.run(&["undo", applied["id"].as_str().unwrap()]).exits(0);
    assert_eq!(inode("disk/one"), subvolume);
    world.assert_no_strays();
}
