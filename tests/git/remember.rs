//! A remembered yes covers no file that is harder to bring back than those that were shown.

use serde_json::json;

use crate::repository::repository;
use crate::support::{Era, World, delete_file};

const FILES: &str = "put a b c; echo '*.db' >.gitignore; commit; echo more >>c; put note other x.db y.db";

/// The outcomes of deleting `later`, after "approve and remember" for `first`, and the words of the offer.
fn after_remembering<const N: usize>(world: &World, first: &str, later: [&str; N]) -> ([String; N], String) {
    let mut client = world.serve(Era::Stateless);
    client.call(&delete_file(first)).error("approval-pending");
    let mut review = world.terminal(&["review"]);
    let offer = review.expect("[q] quit");
    review.send("a");
    review.expect("Waiting for requests");
    review.send("q");
    review.exits(0);
    client.call(&delete_file(first)).ok();
    (later.map(|path| client.call(&delete_file(path)).outcome().to_owned()), offer)
}

#[test]
fn a_yes_to_a_committed_file_covers_no_other_kind() {
    let (outcomes, offer) = after_remembering(&repository("", FILES), "a", ["b", "c", "note", "x.db"]);
    assert_eq!(json!(outcomes), json!(["ok", "approval-pending", "approval-pending", "approval-pending"]));
    assert!(offer.contains("for good, no unsaved work"), "{offer}");
}

#[test]
fn a_yes_to_unsaved_work_covers_more_of_it_but_no_ignored_file() {
    let (outcomes, offer) = after_remembering(&repository("", FILES), "note", ["b", "c", "other", "x.db"]);
    assert_eq!(json!(outcomes), json!(["ok", "ok", "ok", "approval-pending"]));
    assert!(offer.contains("unsaved work included"), "{offer}");
}

#[test]
fn a_yes_to_an_ignored_file_covers_no_unsaved_work() {
    let (outcomes, _) = after_remembering(&repository("", FILES), "x.db", ["y.db", "b", "note"]);
    assert_eq!(json!(outcomes), json!(["ok", "ok", "approval-pending"]));
}
