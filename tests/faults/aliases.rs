//! Bind mounts that give a protected tree another path, and changes under a running server.

use std::thread::sleep;
use std::time::Duration;

use crate::mount::Mount;
use crate::support::step::{delete_tree, make_dir, rename};
use crate::support::{ALLOW_ALL, Era, Host, World, batch, delete_file, run};

/// Longer than a server takes its rules on trust.
const PAUSE: Duration = Duration::from_millis(1100);

#[test]
fn a_bind_mount_of_a_protected_tree_is_protected_as_a_root_and_inside_one() {
    let world = World::allowing();
    let keys = world.home.join(".ssh");
    for key in ["id", "old/id"] {
        world.write(keys.join(key), "stand-in");
    }
    let _alias = Mount::bind(&world, "alias", &keys);
    for root in [".", "alias"] {
        let mut client = Host::new(Era::Handshake).connect(&mut world.command(&["serve", root]));
        for key in ["alias/old/id", "alias/id"] {
            client.call(&delete_file(&world.abs(key))).error("forbidden").says("another way into");
        }
    }
}

#[test]
fn a_running_server_notices_a_mount_over_a_protected_tree() {
    let world = World::allowing();
    let keys = world.home.join(".ssh");
    world.files(&["a", "b", "../vault/id"]);
    world.mkdir(&keys);
    world.mkdir("alias");
    let mut client = world.serve(Era::Handshake);
    for settled in ["a", "b"] {
        sleep(PAUSE);
        client.call(&delete_file(settled)).ok();
    }
    let _vault = Mount::bind(&world, &keys, "../vault");
    let _alias = Mount::bind(&world, "alias", &keys);
    sleep(PAUSE);
    client.call(&delete_file("alias/id")).error("forbidden");
}

#[test]
fn a_policy_that_turns_up_broken_before_the_first_call_is_noticed() {
    let world = World::new();
    world.files(&["a"]);
    sleep(PAUSE);
    let mut client = world.serve(Era::Handshake);
    world.symlink(&world.policy_file, world.base.join("elsewhere.toml"));
    sleep(PAUSE);
    client.call(&delete_file("a")).error("config-error");
    world.write("../elsewhere.toml", ALLOW_ALL);
    client.call(&delete_file("a")).ok();
}

#[test]
fn a_root_at_any_depth_below_a_bind_mount_of_a_protected_tree_is_protected() {
    let world = World::allowing();
    world.write(world.home.join(".ssh/keys/old/id"), "stand-in");
    let _alias = Mount::bind(&world, "alias", world.home.join(".ssh"));
    let call = delete_file(&world.abs("alias/keys/old/id")).to_string();
    // The second run sees no table of mounts, as in a sandbox without /proc.
    let without_proc = ["unshare", "--mount", "sh", "-c", r#"mount -t tmpfs none /proc && exec "$@""#, "sh"];
    for root in ["alias/keys", "alias/keys/old"] {
        world.raw_policy(format!("roots = [{:?}]\n{ALLOW_ALL}", world.abs(root)));
        for wrapper in [&[][..], &without_proc] {
            run(&mut world.command_under(wrapper, &["call", &call])).reply().error("forbidden").says("another way");
        }
    }
}

#[test]
fn a_bind_mount_of_a_part_of_a_protected_tree_is_protected() {
    let world = World::allowing();
    world.files(&["a", "policy", "../home/.ssh/my keys/id", "../home/.local/state/fsgate/part/id"]);
    let _keys = Mount::bind(&world, "my keys", "../home/.ssh/my keys");
    let _again = Mount::bind(&world, "again", "my keys");
    let _state = Mount::bind(&world, "state", world.state.join("part"));
    let _policy = Mount::bind(&world, "policy", &world.policy_file);
    world.unchanged_by(|| {
        for path in ["my keys/id", "again/id", "state/id", "state/new", "policy"] {
            world.delete_file(path).error("forbidden").says("another way into");
            world.move_file("a", path).error("forbidden");
        }
    });
    world.delete_file("a").ok();
}

#[test]
fn a_bind_mount_of_a_folder_above_protected_paths_protects_those_alone() {
    let world = World::allowing();
    world.files(&["a", "../home/notes", "../home/ask.sh"]);
    world.policy(&format!("approver = [\"~/ask.sh\"]\n{ALLOW_ALL}"));
    let _home = Mount::bind(&world, "alias", &world.home);
    world.delete_file("alias/ask.sh").error("forbidden");
    world.move_file("a", "alias/.aws").error("forbidden");
    world.apply(&[rename("alias/.config", "alias/old")]).error("forbidden");
    world.delete_file("alias/notes").ok();
}

#[test]
fn what_is_mounted_into_a_protected_tree_is_protected_where_it_comes_from() {
    let world = World::allowing();
    world.files(&["vault/keys/id", "vault/notes"]);
    let _keys = Mount::bind(&world, "../home/.ssh/keys", "vault/keys");
    world.delete_file("vault/keys/id").error("forbidden");
    world.apply(&[delete_tree("vault")]).error("forbidden");
    world.delete_file("vault/notes").ok();
}

#[test]
fn a_fuse_mirror_of_a_protected_tree_is_protected() {
    let world = World::allowing();
    world.files(&["../backing/keys/id", "../backing/notes"]);
    world.symlink("../home/.ssh", "../backing/keys");
    let _mirror = Mount::bindfs(&world, "mirror");
    world.delete_file("mirror/keys/id").error("forbidden");
    world.delete_file("mirror/notes").ok();
}

#[test]
fn a_running_server_follows_mounts_from_the_next_call() {
    let world = World::allowing();
    world.files(&["a", "b", "../home/.ssh/keys/id"]);
    world.mkdir("outer/alias");
    let mut client = world.serve(Era::Handshake);
    for settled in ["a", "b"] {
        sleep(PAUSE);
        client.call(&delete_file(settled)).ok();
    }
    let _alias = Mount::bind(&world, "outer/alias", "../home/.ssh/keys");
    client.call(&delete_file("outer/alias/id")).error("forbidden");
    let _cover = Mount::tmpfs(&world, "outer", "1m");
    world.files(&["outer/alias/id"]);
    client.call(&delete_file("outer/alias/id")).ok();
}

#[test]
fn a_dry_run_sees_new_names_that_differ_only_in_case_where_case_folds() {
    let world = World::allowing();
    let _disk = Mount::exfat(&world, "disk");
    world.files(&["a", "b", "tree/x", "disk/old"]);
    world.mkdir("disk/empty");
    let dry_run = |steps: &[_]| {
        let mut call = batch(steps);
        call["params"]["dry_run"] = true.into();
        world.call(&call)
    };
    for (first, one, other) in [
        (make_dir("disk/new"), "disk/out", "disk/OUT"),
        (make_dir("disk/new"), "disk/new/\u{e9}", "disk/NEW/\u{c9}"),
        (make_dir("disk/new"), "disk/empty/out", "disk/empty/Out"),
        (delete_tree("disk/old"), "disk/OLD", "disk/old"),
        (rename("tree", "disk/tree"), "disk/tree/out", "disk/tree/OUT"),
    ] {
        dry_run(&[first, rename("a", one), rename("b", other)]).error("conflict").at_step(2);
    }
    dry_run(&[rename("a", "out"), rename("b", "OUT")]).ok();
    dry_run(&[rename("a", "disk/ss"), rename("b", "disk/\u{df}")]).ok();
    world.apply(&[make_dir("disk/new"), make_dir("disk/NEW"), rename("a", "disk/New/a")]).ok();
    assert_eq!(world.read("disk/new/a"), "a");
}
