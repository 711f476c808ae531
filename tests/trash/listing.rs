//! `fsgate trash`.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use serde_json::json;

use crate::support::{World, run, step};

#[test]
fn it_lists_what_came_from_below_the_current_folder_newest_first() {
    let world = World::keeping();
    world.run(&["trash"]).exits(0).says("Nothing is kept");
    world.files(&["a", "sub/b", "sub/c"]);
    ["sub/b", "a"].into_iter().for_each(|path| drop(world.delete_file(path).ok()));
    let id = world.replace("sub/c", "new");
    assert_eq!(world.kept(&[]), ["sub/c", "a", "sub/b"]);
    world.run(&["trash"]).exits(0).says("sub/c  (overwritten)").says("3 items, 11 B");

    let in_sub = |args| run(world.command(args).current_dir(world.path("sub"))).exits(0);
    in_sub(&["trash"]).says("2 items");
    in_sub(&["trash", "--all"]).says(&world.abs("a"));
    let item = &world.trash(&[])[0];
    let facts = ["kind", "bytes", "entries", "call", "overwritten", "depth"].map(|key| &item[key]);
    assert_eq!(json!(facts), json!(["file", 5, 1, id, true, 0]));
    assert_eq!(world.read(item["data"].as_str().unwrap()), "sub/c");
}

#[test]
fn a_word_is_found_inside_kept_folders_in_any_case_but_not_through_links() {
    let world = World::keeping();
    world.files(&["old/deep/Report.pdf", "old/notes", "../elsewhere/report"]);
    world.symlink("old/link", world.base.join("elsewhere"));
    world.apply(&[step::delete_tree("old")]).ok();
    assert_eq!(world.kept(&["report"]), ["old/deep/Report.pdf"]);
    assert_eq!(world.kept(&["*.pdf"]), ["old/deep/Report.pdf"]);
    assert_eq!(world.kept(&["old/"]), ["old/deep", "old/link", "old/notes"]);
    world.run(&["trash", "absent"]).exits(0).says("Nothing that matches");
}

#[test]
fn since_leaves_out_what_is_older() {
    let world = World::keeping();
    world.files(&["a", "b"]);
    world.apply(&[step::delete("a"), step::delete("b")]).ok();
    let (index, time) = (world.bucket().join("index.jsonl"), world.trash(&["a"])[0]["time"].to_string());
    let aged = world.read(&index).replacen(&time, "\"2020-01-01T00:00:00Z\"", 1).replace("\"sum\"", "\"was\"");
    world.write(&index, aged);
    assert_eq!(world.kept(&["--since", "1d"]), ["b"]);
    assert_eq!(world.kept(&[]), ["b", "a"]);
}

#[test]
fn listings_fit_80_columns() {
    let world = World::keeping();
    for length in [1, 19, 20, 30, 38] {
        for name in ["語".repeat(length), "nn".repeat(length)] {
            world.write(format!("{name}/inside"), "");
            world.apply(&[step::delete_tree(&name)]).ok();
        }
    }
    for line in world.run(&["trash"]).exits(0).says("10 items").stdout.lines() {
        assert!(line.chars().count() + line.matches('語').count() <= 80, "{line}");
    }
}

#[test]
fn an_odd_name_is_safe_to_show_and_restores_when_pasted_into_a_shell() {
    let printable = ["-rf", "~", "a b", " a ", "it's", "*", "$(echo x)", "back\\slash", "#a", "日本語", "{a,b}"];
    let hidden = ["a\nb", "\u{1b}[31m1", "\u{202e}gpj.exe", "'\"\t\\!"];
    let not_utf8 = cfg!(target_os = "linux").then_some(&b"caf\xe9"[..]);
    for name in printable.iter().chain(&hidden).map(|name| name.as_bytes()).chain(not_utf8) {
        let (world, name) = (World::keeping(), OsStr::from_bytes(name));
        world.write(name, "data");
        run(world.command(&["delete"]).arg(world.path(name))).exits(0);
        let (listing, item) = (world.run(&["trash"]).exits(0).stdout, world.trash(&[]).remove(0));
        assert!(listing.lines().count() == 4 && !listing.contains(['\u{1b}', '\u{202e}', '\t']), "{listing:?}");

        let (_, word) = listing.lines().nth(1).unwrap().split_once(item["call"].as_str().unwrap()).unwrap();
        run(&mut world.command_under(&["bash", "-c", &format!("\"$0\" restore {word}")], &[])).exits(0);
        assert_eq!(world.read(name), "data");
    }
}
