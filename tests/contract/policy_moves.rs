//! A move can neither destroy a file nor carry it to where deleting is easier.

use crate::support::{ALLOW_ALL, World, batch, move_file, rule, step};

#[test]
fn a_move_needs_write_at_both_ends() {
    let world = World::with_policy(&rule("allow", "write", &["./open"]));
    world.files(&["open/a", "closed/a"]);
    world.move_file("open/a", "closed/b").error("approval-pending");
    world.move_file("closed/a", "open/b").error("approval-pending");
    world.move_file("open/a", "open/b").ok();
}

#[test]
fn a_move_onto_a_file_is_also_a_delete() {
    let world = World::with_policy(&rule("allow", "write", &["**"]));
    world.files(&["a", "b"]);
    world.unchanged_by(|| world.move_file("a", "b")).error("approval-pending");
    world.move_file("a", "./a").ok();

    let mut terminal = world.terminal(&["move", "a", "b"]);
    terminal.expect("high");
    terminal.expect("[y");
    terminal.send("n\n");
    let shown = terminal.exits(1);
    assert!(shown.contains("overwrite  b") && shown.contains("Permanent"), "{shown}");

    world.policy(&(rule("deny", "delete", &["b"]) + ALLOW_ALL));
    world.unchanged_by(|| world.move_file("a", "b")).error("denied");
}

#[test]
fn a_move_to_where_deleting_is_easier_is_judged_as_a_delete() {
    let policy =
        [rule("allow", "write", &["**"]), rule("allow", "delete", &["./tmp"]), rule("deny", "delete", &["./vault"])];
    let world = World::with_policy(&policy.concat());
    for (from, to, outcome) in [
        ("src/1", "tmp/1", "approval-pending"),
        ("vault/2", "tmp/2", "denied"),
        ("vault/3", "src/3", "denied"),
        ("vault/4", "vault/four", "ok"),
        ("src/5", "src/five", "ok"),
        ("tmp/6", "src/6", "ok"),
        ("src/7", "vault/7", "ok"),
    ] {
        world.files(&[from, "tmp/0"]);
        assert_eq!(world.move_file(from, to).outcome(), outcome, "{from} to {to}");
    }
}

#[test]
fn a_denied_folder_is_closed_from_every_side() {
    let world = World::with_policy(&(rule("deny", "", &["secret"]) + ALLOW_ALL));
    world.files(&["a", "app/secret/key"]);
    world.symlink("door", "app/secret");
    for call in [
        move_file("a", "app/secret/a"),
        move_file("app/secret/key", "b"),
        move_file("door/key", "b"),
        move_file("app/SECRET/key", "b"),
        batch(&[step::rename("app", "away")]),
        batch(&[step::delete_tree("app")]),
        batch(&[step::make_dir("new/secret/deep")]),
    ] {
        world.unchanged_by(|| world.call(&call)).error("denied");
    }
}

#[test]
fn a_folder_is_judged_by_all_it_holds_at_the_old_and_the_new_place() {
    let policy =
        [rule("deny", "write", &["./public/**/*.pem"]), rule("deny", "delete", &["./data/**/*.db"]), ALLOW_ALL.into()];
    let world = World::with_policy(&policy.concat());
    world.files(&["keys/deep/a.pem", "data/x/deep/a.db", "public/index"]);
    for (from, to, outcome) in [
        ("keys", "public/keys", "denied"),
        ("data/x", "x", "denied"),
        ("data", "other", "denied"),
        ("data/x", "data/y", "ok"),
        ("keys", "private", "ok"),
    ] {
        assert_eq!(world.apply(&[step::rename(from, to)]).outcome(), outcome, "{from} to {to}");
    }
}

#[test]
fn a_later_step_is_judged_on_what_earlier_steps_put_there() {
    let world = World::with_policy(&(rule("deny", "delete", &["*.db"]) + ALLOW_ALL));
    world.files(&["a.db", "old/b.db"]);
    for changes in [
        [step::make_dir("bin"), step::rename("a.db", "bin/a.db"), step::delete_tree("bin")],
        [step::make_dir("bin"), step::rename("old", "bin/old"), step::delete_tree("bin")],
    ] {
        world.unchanged_by(|| world.apply(&changes)).error("denied").at_step(2);
    }
}
