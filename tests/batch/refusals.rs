//! A batch that cannot be done whole changes nothing, and says which step is at fault.

use serde_json::Value;

use crate::support::step::{delete, delete_tree, make_dir, overwrite, rename};
use crate::support::{ALLOW_ALL, Failure, World, rule};

/// Both the dry run and the real one must fail at the last step.
#[track_caller]
fn refused(world: &World, changes: &[Value], code: &str) -> Failure {
    let last = changes.len() - 1;
    world.dry_run(changes).error(code).at_step(last);
    let failure = world.unchanged_by(|| world.apply(changes)).error(code).at_step(last);
    world.assert_no_strays();
    failure
}

#[test]
fn a_bad_last_step_stops_the_good_ones_before_it() {
    let world = World::allowing();
    world.files(&["a", "b", "c", "gone", "full/.hidden"]);
    world.mkdir("empty");
    for (last, code) in [
        (delete("missing"), "not-found"),
        (delete("gone"), "not-found"),
        (rename("a", "again"), "not-found"),
        (delete("full"), "not-empty"),
        (delete("new"), "not-empty"),
        (delete("b/"), "fs-error"),
        (rename("b", "c"), "conflict"),
        (rename("b", "new/a"), "conflict"),
        (overwrite("b", "empty"), "conflict"),
        (overwrite("full", "empty"), "conflict"),
        (rename("b", "missing/b"), "fs-error"),
        (rename("b", "out/"), "fs-error"),
        (make_dir("b"), "conflict"),
        (make_dir("b/sub"), "fs-error"),
        (make_dir(&"n".repeat(256)), "fs-error"),
        (rename("b", &format!("new/{}", "n".repeat(256))), "fs-error"),
        (rename("b", "../b"), "forbidden"),
        (make_dir("."), "forbidden"),
        (make_dir("../sibling"), "forbidden"),
        (make_dir("new/.fsgate-1/x"), "forbidden"),
        (delete(""), "invalid-params"),
    ] {
        refused(&world, &[make_dir("new"), rename("a", "new/a"), delete("gone"), last], code);
    }
}

#[test]
fn two_moves_into_a_folder_that_is_not_there_conflict() {
    let world = World::allowing();
    world.files(&["a", "b"]);
    refused(&world, &[rename("a", "out"), rename("b", "out")], "conflict").says(&world.abs("out"));
}

#[test]
fn a_folder_cannot_go_into_itself_or_onto_its_parent() {
    let world = World::allowing();
    world.files(&["app/app/main"]);
    world.symlink("alias", "app");
    refused(&world, &[rename("app", "app/sub")], "fs-error").says("itself");
    refused(&world, &[rename("app", "alias/app/sub")], "fs-error").says("itself");
    refused(&world, &[rename("app", "lib"), rename("lib", "lib/app/sub")], "fs-error");
    refused(&world, &[rename("app/app", "app")], "conflict");
    refused(&world, &[overwrite("app/app", "app")], "conflict");
}

#[test]
fn a_link_that_an_earlier_step_moved_cannot_lead_out_of_the_roots() {
    let world = World::allowing();
    world.files(&["../outside", "sub/outside"]);
    world.symlink("sub/up", "..");
    refused(&world, &[rename("sub/up", "up"), delete("up/outside")], "forbidden");
    assert!(world.exists("../outside"));
}

#[test]
fn a_link_with_a_trailing_slash_is_not_its_folder() {
    let world = World::allowing();
    world.files(&["folder/a"]);
    world.symlink("link", "folder");
    refused(&world, &[delete_tree("link/")], "fs-error");
    refused(&world, &[rename("link/", "other")], "fs-error");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a second file system")]
fn a_read_only_folder_is_found_before_any_change() {
    let mut world = World::two_disks();
    world.files(&["a", "tree/a", "tree/deep/locked/b", "tree/z"]);
    world.chmod("tree/deep/locked", 0o555);
    world.drop_privileges();
    for last in [
        delete_tree("tree"),
        rename("tree", &world.disk("tree")),
        delete("tree/deep/locked/b"),
        rename("tree/z", "tree/deep/locked/z"),
        make_dir("tree/deep/locked/new"),
    ] {
        refused(&world, &[delete("a"), last], "fs-error").says("locked");
    }
    world.apply(&[rename("tree", "moved")]).ok();
    refused(&world, &[rename("moved", "tree"), delete_tree("tree")], "fs-error");
}

#[test]
fn an_empty_read_only_folder_is_no_obstacle() {
    let mut world = World::allowing();
    world.mkdir("tree/locked");
    world.chmod("tree/locked", 0o555);
    world.drop_privileges();
    world.apply(&[delete_tree("tree")]).ok();
    assert!(world.names().is_empty());
}

#[test]
fn one_denied_step_refuses_the_whole_batch() {
    let world = World::with_policy(&(rule("deny", "", &["secret"]) + ALLOW_ALL));
    world.files(&["a", "b", ".env"]);
    let changes = [delete(".env"), rename("b", "secret"), delete("a")];
    world.unchanged_by(|| world.apply(&changes)).error("denied").at_step(1);
}

#[test]
fn one_step_that_asks_holds_the_whole_batch() {
    let world = World::allowing();
    world.files(&["a", ".env"]);
    world.unchanged_by(|| world.apply(&[delete("a"), delete(".env")])).error("approval-pending");
    world.apply(&[delete(".env"), delete("missing")]).error("not-found");
}

#[test]
fn the_hint_for_missing_folders_names_them_all_and_drops_no_step() {
    let world = World::allowing();
    let mut changes = Vec::new();
    for number in 0..40 {
        world.files(&[&format!("{number}.jpg")]);
        changes.push(crate::support::step::rename(
            &format!("{number}.jpg"),
            &format!("sorted/{}/{number}.jpg", number % 8),
        ));
    }
    let failure = world.unchanged_by(|| world.apply(&changes)).error("fs-error").at_step(0).says("7 more folders");
    let hint = failure.hint();
    assert!(hint.contains("send all your steps again") && !hint.contains("\"move\""), "{hint}");
    let folders: Vec<serde_json::Value> = serde_json::from_str(&hint[hint.find('[').unwrap()..]).unwrap();
    assert_eq!(folders.len(), 8);
    assert_eq!(world.apply(&[folders, changes].concat()).ok()["summary"]["moved"], 40);
}

#[test]
fn a_destination_that_ends_in_a_dot_gets_no_offer_to_make_its_folder() {
    use crate::support::step::{make_dir, rename};
    let world = World::allowing();
    world.files(&["f", "g"]);
    let failure = world.apply(&[make_dir("a"), rename("f", "a/missing/.")]).error("fs-error").says("a/missing");
    assert_eq!(failure.hint(), "");
    world.apply(&[rename("g", "b/g"), rename("f", "b/missing/.")]).error("fs-error").at_step(0).hints("make_dir");
}
