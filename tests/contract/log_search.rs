//! `fsgate log PATH` and `fsgate log ID`.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use serde_json::json;

use crate::support::step::{delete_tree, make_dir, overwrite, rename};
use crate::support::{World, run};

#[test]
fn a_path_finds_the_calls_that_touched_it() {
    let world = World::allowing();
    world.files(&["a", "src/deep/main.rs", "src-old/b", "q\"uote"]);
    world.apply(&[make_dir("new"), delete_tree("src"), rename("a", "new/a")]).ok();
    world.move_file("src-old/b", "b").ok();
    world.move_file("q\"uote", "new/c").ok();
    let count = |args: &[&str]| world.run(&[&["log", "--json"], args].concat()).exits(0).json_lines().len();
    let counts = ["src", "./src/deep/main.rs", "new", "new/other", "q\"uote", ".", "/"].map(|path| count(&[path]));
    assert_eq!(counts, [1, 1, 2, 0, 1, 3, 3]);
    assert_eq!([count(&["new", "-n", "1"]), count(&["src", "-n", "1"]), count(&["new", "--all"])], [1, 1, 2]);

    world.run(&["log", "src/deep/main.rs"]).says(&format!("delete {} (step 2 of 3)", world.abs("src")));
    let call = world.run(&["log", "--json", "new/a"]).json_lines().remove(0);
    assert_eq!([&call["outcome"], &call["touching"]], [&json!("ok"), &json!([2])]);
    world.run(&["log", "nothing"]).exits(0).says("No call in the log touched nothing.");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that are not UTF-8")]
fn a_name_that_is_not_utf8_is_found() {
    let (world, name) = (World::allowing(), OsStr::from_bytes(b"caf\xe9"));
    world.write(name, "text");
    run(world.command(&["delete"]).arg(name)).exits(0);
    assert_eq!(run(world.command(&["log", "--json"]).arg(name)).json_lines()[0]["outcome"], "ok");
}

#[test]
fn since_leaves_out_older_calls() {
    let world = World::allowing();
    world.files(&["a"]);
    world.move_file("a", "b").ok();
    std::thread::sleep(std::time::Duration::from_millis(1100));
    world.run(&["log", "--since", "1s"]).says("no call in that time");
    world.run(&["log", "a", "--since", "1h"]).says("move");
}

#[test]
fn an_id_shows_every_step_aligned_and_relative() {
    let world = World::allowing();
    world.files(&["a", "longer", "b"]);
    let result = world.apply(&[make_dir("new"), rename("longer", "new/c"), overwrite("a", "b")]).ok();
    let id = result["id"].as_str().unwrap();
    world
        .run(&["log", id])
        .says("  1  make     new\n  2  move     longer  to    new/c\n  3  move     a       over  b\n");
    assert_eq!(world.run(&["log", "--json", id]).json_lines(), world.log());
    world.run(&["log", "000000000000"]).exits(1).says("has no call `000000000000`");
}
