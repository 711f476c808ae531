//! `fsgate purge`.

use crate::support::{World, step};

/// The id is of the call that deleted `a`, `b` and `top`. Another deleted `later`.
fn world_with_losses() -> (World, String) {
    let world = World::keeping();
    world.files(&["a", "b", "top/x", "top/y", "later"]);
    let result = world.apply(&[step::delete("a"), step::delete("b"), step::delete_tree("top")]).ok();
    world.delete_file("later").ok();
    (world, result["id"].as_str().unwrap().into())
}

#[test]
fn it_shows_what_would_go_and_always_asks() {
    let (world, _) = world_with_losses();
    world.run(&["purge", "--json"]).reply().error("approval-pending");
    let shown = world.answering(&["purge", "top"], false);
    assert!([&world.abs("top"), "10 B", "Permanent"].iter().all(|text| shown.contains(text)), "{shown}");
    world.run(&["purge", "--json", "a", "never"]).reply().error("not-found");
    assert_eq!(world.trash(&[]).len(), 4);
}

#[test]
fn purging_part_of_a_batch_leaves_the_rest_restorable() {
    let (world, _) = world_with_losses();
    world.answering(&["purge", "a", "top/x"], true);
    ["a", "top/x"].into_iter().for_each(|path| drop(world.restore(&[path]).error("not-found")));
    assert_eq!(world.trash(&["top"])[0]["bytes"], 5);
    world.restore(&["b", "top"]).ok();
    assert_eq!(world.names(), ["b", "top", "top/y"]);
}

#[test]
fn an_id_picks_what_that_call_lost() {
    let (world, id) = world_with_losses();
    world.answering(&["purge", &id], true);
    assert_eq!(world.kept(&[]), ["later"]);
}

#[test]
fn only_all_reaches_beyond_the_current_folder() {
    let (mut world, _) = world_with_losses();
    world.files(&["sub/c"]);
    world.delete_file("sub/c").ok();
    world.root = world.path("sub");
    world.answering(&["purge"], true);
    assert_eq!(world.trash(&["--all"]).len(), 4);
    world.answering(&["purge", "--all"], true);
    assert_eq!(world.trash(&["--all"]).len(), 0);
}

#[test]
fn undo_without_an_id_passes_over_a_call_whose_rest_is_permanent() {
    let world = World::keeping();
    world.files(&["first", "a", "b", "c"]);
    world.move_file("first", "moved").ok();
    let lose_b = [step::make_dir("new"), step::rename("b", "new/b"), step::delete("new/b")];
    world.apply(&[&lose_b[..], &[step::delete("a"), step::delete("c")]].concat()).ok();
    world.answering(&["purge", "b"], true);
    world.write("c", "taken");
    world.answering(&["undo", "--skip-conflicts"], true);
    // The obstacle at `c` can be cleared, so the call is still the latest.
    world.run(&["undo", "--dry-run"]).exits(1).says(&world.abs("c"));
    std::fs::remove_file(world.path("c")).unwrap();
    world.answering(&["undo", "--skip-conflicts"], true);
    world.run(&["undo", "--since", "1h", "--dry-run"]).exits(0);
    world.answering(&["undo"], true);
    assert_eq!(world.names(), ["a", "c", "first", "new"]);
}
