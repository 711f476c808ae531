//! Roots confine every path, and the checks run in an order that tells nothing of the outside.

use std::fs;

use serde_json::json;

use crate::projects::projects;
use crate::support::{ALLOW_ALL, Client, Era, Host, World, delete_file, move_file, rule, run};

fn serve(world: &World, roots: &[&str]) -> Client {
    Host::new(Era::Handshake).connect(world.command(&["serve"]).args(roots))
}

#[test]
fn nothing_outside_is_reached_by_any_spelling() {
    let world = World::allowing();
    world.files(&["a", "../outside/x", "../root-old/x"]);
    world.symlink("door", "../outside");
    world.symlink("absolute", world.base.join("outside"));
    let absolute = world.abs(world.base.join("outside/x"));
    for path in ["../outside/x", "door/x", "absolute/x", "door/../root-old/x", "../root-old/x", &absolute] {
        world.delete_file(path).error("forbidden").hints(&world.abs(""));
        world.move_file(path, "b").error("forbidden");
        world.move_file("a", path).error("forbidden");
        assert!(world.exists(path) && world.exists("a"));
    }
}

#[test]
fn a_refusal_does_not_tell_what_exists_outside() {
    let world = World::allowing();
    world.symlink("door", "../outside");
    let paths = ["../outside/x", "../outside/x/", "../outside/x/y", "../outside/x/y/z", "door/x", "door/x/y"];
    let refusals = || paths.map(|path| world.delete_file(path).error("forbidden"));
    let while_missing = refusals();
    world.files(&["../outside/X"]);
    assert_eq!(refusals(), while_missing);
    world.files(&["../outside/x"]);
    assert_eq!(refusals(), while_missing);
    fs::remove_file(world.path("../outside/x")).unwrap();
    world.files(&["../outside/x/y/z"]);
    assert_eq!(refusals(), while_missing);
}

#[test]
fn checks_run_in_order() {
    let world = World::with_policy(&rule("deny", "", &["secret*"]));
    world.files(&["a", "folder/a", "secret-folder/a"]);
    for (call, code) in [
        (move_file("../outside", ""), "invalid-params"),
        (move_file("secret", "../outside"), "forbidden"),
        (move_file("missing", "../outside"), "forbidden"),
        (move_file("missing", "secret"), "denied"),
        (move_file("a", "secret/missing/a"), "denied"),
        (move_file("folder", "secret"), "denied"),
        (delete_file("secret"), "denied"),
        (delete_file("secret-folder"), "denied"),
        (delete_file("missing"), "not-found"),
        (delete_file("folder"), "not-empty"),
        (move_file("folder", "b"), "not-a-file"),
        (move_file("a", "folder"), "fs-error"),
        (move_file("a", "missing/a"), "fs-error"),
        (delete_file("a"), "approval-pending"),
    ] {
        assert_eq!(world.unchanged_by(|| world.call(&call)).outcome(), code, "{call}");
    }
}

#[test]
fn a_root_behind_a_link_works_and_keeps_its_rules_in_both_spellings() {
    let world = World::new();
    world.symlink("../alias", "root");
    let alias = world.base.join("alias");
    let deny = rule("deny", "", &["./secret", &world.abs(alias.join("private"))]);
    world.raw_policy(format!("roots = {}\n{ALLOW_ALL}{deny}", json!([alias])));
    for root in [&alias, &world.root] {
        world.files(&["a", "secret", "private"]);
        let delete = |name| world.delete_file(&world.abs(root.join(name)));
        assert_eq!(delete("a").ok()["path"], world.abs("a"));
        delete("secret").error("denied");
        delete("private").error("denied");
    }
}

#[test]
fn a_relative_root_starts_at_the_policy_file() {
    let world = World::new();
    world.write("../conf/policy.toml", format!("roots = [\"../root/app\"]\n{ALLOW_ALL}"));
    world.files(&["app/a", "b"]);
    let delete = |path| world.run(&["delete", "--json", "--policy", "../conf/policy.toml", path]);
    delete("app/a").reply().ok();
    delete("b").reply().error("forbidden");
}

#[test]
fn the_command_line_without_roots_may_name_any_path() {
    let world = World::new();
    world.raw_policy(rule("allow", "", &[&world.abs(world.base.join("outside"))]));
    world.files(&["../outside/a", "../other/a"]);
    world.delete_file("../outside/a").ok();
    world.delete_file("../other/a").error("approval-pending");
}

#[test]
fn the_server_s_arguments_replace_the_policy_s_roots() {
    let world = World::allowing();
    world.files(&["one/a", "two/a", "three/a"]);
    let mut client = serve(&world, &["one", "two"]);
    assert_eq!(client.call(&delete_file("a")).ok()["path"], world.abs("one/a"));
    client.call(&move_file("../two/a", "b")).ok();
    client.call(&delete_file("../three/a")).error("forbidden");
}

#[test]
fn a_relative_path_in_the_server_never_means_another_project() {
    for (roots, arguments, start, meant) in [
        (&["~/shop", "~/blog"][..], &[][..], "blog", Some("blog")),
        (&["~/shop"], &[], "shop/src", Some("shop/src")),
        (&["~/shop"], &[], "shop/.claude/worktrees/fix", Some("shop/.claude/worktrees/fix")),
        (&["~/shop"], &[], "", Some("shop")),
        (&["~/shop"], &[], "/", Some("shop")),
        (&["~/shop"], &[], "blog", None),
        (&["~/shop"], &[], "shop-fix", None),
        (&["~/shop"], &[], "plain", None),
        (&[], &["~/shop", "~/blog"], "blog", Some("blog")),
        (&[], &["~/shop"], "plain", Some("shop")),
        (&[], &["~/shop"], "blog", None),
        (&[], &["~/shop"], "shop-fix", None),
    ] {
        let world = projects();
        world.raw_policy(format!("roots = {roots:?}\n{ALLOW_ALL}"));
        let mut command = world.command(&[&["serve"], arguments].concat());
        let mut client = Host::new(Era::Stateless).connect(command.current_dir(world.home.join(start)));
        let reply = client.call(&delete_file("notes.md"));
        let Some(meant) = meant else {
            reply.error("invalid-params").hints("absolute").hints(&world.abs(world.home.join("shop")));
            client.call(&delete_file("~/shop/notes.md")).ok();
            continue;
        };
        assert_eq!(reply.ok()["path"], world.abs(world.home.join(meant).join("notes.md")), "started in {start}");
    }
}

#[test]
fn without_roots_the_server_takes_the_current_directory() {
    let world = World::new();
    world.raw_policy(ALLOW_ALL);
    world.files(&["a", "../outside"]);
    let mut client = serve(&world, &[]);
    client.call(&delete_file("a")).ok();
    client.call(&delete_file("../outside")).error("forbidden");
}

#[test]
fn the_server_takes_neither_home_nor_slash_for_a_root() {
    let world = World::new();
    for directory in [&*world.home, "/".as_ref()] {
        let run = run(world.command(&["serve"]).current_dir(directory));
        assert_eq!(run.exits(2).says("root").stdout, "");
    }
}

#[test]
fn a_missing_root_does_not_stop_the_server_and_works_once_back() {
    let world = World::allowing();
    world.files(&["here/a"]);
    let mut client = serve(&world, &["drive/work", "here"]);
    let failure = client.call(&delete_file("a")).error("fs-error");
    failure.says("root").says(&world.abs("drive/work"));
    client.call(&delete_file(&world.abs("here/a"))).ok();
    world.files(&["drive/work/a"]);
    client.call(&delete_file("a")).ok();
}

#[test]
fn a_root_that_was_replaced_is_looked_up_again() {
    let world = World::allowing();
    world.files(&["work/a", "work/b"]);
    let mut client = serve(&world, &["work"]);
    client.call(&delete_file("a")).ok();
    fs::rename(world.path("work"), world.path("old")).unwrap();
    world.files(&["work/b"]);
    client.call(&delete_file("b")).ok();
    assert_eq!(world.names(), ["old", "old/b", "work"]);
}

#[test]
fn the_client_cannot_widen_the_roots() {
    let world = World::allowing();
    world.files(&["../outside"]);
    let host = Host { capabilities: json!({"roots": {"listChanged": true}}), ..Host::new(Era::Handshake) };
    let mut client = host.connect(&mut world.command(&["serve"]));
    client.notify("notifications/roots/list_changed", json!({}));
    client.call(&delete_file("../outside")).error("forbidden");
    let (_, unclaimed) = client.finish();
    assert!(unclaimed.is_empty(), "the server asked for {unclaimed:?}");
}

#[test]
fn a_way_through_the_outside_does_not_tell_what_exists_there() {
    let world = World::allowing();
    world.files(&["a", "../there/file"]);
    for last in ["a", "missing"] {
        let refusal = |outside: &str| world.delete_file(&format!("../{outside}/../root/{last}")).error("forbidden").0;
        assert_eq!(refusal("there"), refusal("not-there"));
        assert_eq!(refusal("there"), refusal("there/file/.."));
    }
    // The caller knows of the folder that it stands in, and of those above a root.
    let call = crate::support::delete_file("../root/../root/a").to_string();
    crate::support::run(world.command(&["call", &call]).current_dir(world.path("../there"))).reply().ok();
}
