//! A running server loads its rules again when a link behind them changes, and not for other changes nearby.

use std::{fs, thread::sleep, time::Duration};

use crate::support::{ALLOW_ALL, Client, Era, World, delete_file, rule};

/// Longer than a server takes its rules on trust.
const PAUSE: Duration = Duration::from_millis(1100);

/// A server that has loaded its rules since the last change to the files behind them.
fn settled_server(world: &World, folder: &str) -> Client {
    let mut client = world.serve(Era::Handshake);
    for _ in 0..2 {
        client.call(&delete_file(&world.abs(format!("{folder}/missing")))).error("not-found");
        sleep(PAUSE);
    }
    client
}

fn bytes_read(client: &Client) -> usize {
    let counts = fs::read_to_string(format!("/proc/{}/io", client.server.id())).unwrap();
    counts.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn other_changes_in_the_folders_above_do_not_make_it_read_the_policy_again() {
    let padding = format!("#{}\n", " ".repeat(50_000));
    let world = World::with_policy(&format!("{padding}{ALLOW_ALL}"));
    world.files(&["a", "b"]);
    let mut client = settled_server(&world, ".");
    client.call(&delete_file("a")).ok();
    let before = bytes_read(&client);
    world.files(&["../beside-the-root", "../home/notes"]);
    sleep(PAUSE);
    client.call(&delete_file("b")).ok();
    assert!(bytes_read(&client) - before < padding.len());
}

#[test]
fn a_pattern_follows_a_folder_that_becomes_a_link_and_a_link_that_is_pointed_elsewhere() {
    let world = World::with_policy(&(rule("deny", "", &["~/vault/**"]) + ALLOW_ALL));
    world.files(&["one/a", "one/b", "two/a"]);
    let vault = world.home.join("vault");
    world.mkdir(&vault);
    let mut client = settled_server(&world, ".");
    client.call(&delete_file("one/b")).ok();

    fs::remove_dir(&vault).unwrap();
    world.symlink(&vault, world.path("one"));
    sleep(PAUSE);
    client.call(&delete_file("one/a")).error("denied");

    fs::remove_file(&vault).unwrap();
    world.symlink(&vault, world.path("two"));
    sleep(PAUSE);
    client.call(&delete_file("two/a")).error("denied");
    client.call(&delete_file("one/a")).ok();
}

#[test]
fn a_root_follows_a_link_that_is_pointed_elsewhere() {
    let world = World::new();
    world.files(&["one/a", "one/b", "two/a"]);
    world.symlink("current", "one");
    world.raw_policy(format!("roots = [{:?}]\n{ALLOW_ALL}", world.abs("current")));
    let mut client = settled_server(&world, "one");
    client.call(&delete_file(&world.abs("one/b"))).ok();

    fs::remove_file(world.path("current")).unwrap();
    world.symlink("current", "two");
    sleep(PAUSE);
    client.call(&delete_file(&world.abs("one/a"))).error("forbidden");
    client.call(&delete_file(&world.abs("two/a"))).ok();
}
