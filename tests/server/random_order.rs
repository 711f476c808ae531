//! A seeded search for calls that end differently when they are sent without waiting.

use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use crate::steps::dry_run;
use crate::support::{Entry, Era, Reply, World, batch, delete_file, move_file, seeded, step};

/// `l`, `m` and `b/l` are links to folders. `n` and `x` do not exist at first.
const FOLDERS: &[&str] = &["", "", "a/", "b/", "a/c/", "l/", "m/", "b/l/", "n/", "n/l/", "m/../", "n/../", "l/c/"];
const FILES: &[&str] = &["f", "g", "x"];
const ENTRIES: &[&str] = &["a", "b", "a/c", "l", "m", "b/l", "n", "n", "n/l", "l/c", "m/."];
const GLOBS: &[&str] = &["f", "a/*", "b/?", "./l", "l/*", "n/**", "{a/c,b}/g", "*/l"];

fn any_file() -> impl Strategy<Value = String> {
    (select(FOLDERS), select(FILES)).prop_map(|(folder, name)| format!("{folder}{name}"))
}

fn any_step() -> impl Strategy<Value = Value> {
    prop_oneof![
        4 => (select(ENTRIES), select(ENTRIES)).prop_map(|(from, to)| step::rename(from, to)),
        1 => (select(ENTRIES), select(ENTRIES)).prop_map(|(from, to)| step::overwrite(from, to)),
        3 => (any_file(), any_file()).prop_map(|(from, to)| step::overwrite(&from, &to)),
        1 => select(ENTRIES).prop_map(step::delete_tree),
        1 => any_file().prop_map(|path| step::delete(&path)),
        2 => select(ENTRIES).prop_map(step::make_dir),
        1 => select(GLOBS).prop_map(|glob| step::with("recursive", step::delete_matching(glob))),
        1 => (select(GLOBS), select(ENTRIES)).prop_map(|(glob, to)| step::with("parents", step::move_matching(glob, to))),
        1 => (select(ENTRIES), any_file()).prop_map(|(from, to)| step::with("parents", step::rename(from, &to))),
        1 => any_file().prop_map(|path| step::with("missing_ok", step::delete(&path))),
    ]
}

fn any_call() -> impl Strategy<Value = Value> {
    prop_oneof![
        5 => (any_file(), any_file()).prop_map(|(from, to)| move_file(&from, &to)),
        2 => any_file().prop_map(|path| delete_file(&path)),
        1 => select(ENTRIES).prop_map(delete_file),
        3 => any_step().prop_map(|step| batch(&[step])),
        2 => vec(any_step(), 2..4).prop_map(|steps| batch(&steps)),
        1 => vec(any_step(), 1..3).prop_map(|steps| dry_run(batch(&steps))),
    ]
}

fn planted() -> World {
    let world = World::allowing();
    world.files(&["f", "g", "a/f", "a/g", "a/c/f", "a/c/g", "b/f", "b/g"]);
    for (link, target) in [("l", "a"), ("m", "l/c"), ("b/l", "../a/c")] {
        world.symlink(link, target);
    }
    world
}

/// The replies and the tree, less what differs between any two worlds.
fn ending(world: &World, replies: Vec<Reply>) -> Vec<String> {
    let replies = replies.into_iter().map(|Reply(mut reply)| {
        reply.as_object_mut().unwrap().remove("id");
        reply.to_string().replace(world.base.to_str().unwrap(), "")
    });
    let tree = world.snapshot().into_iter().map(|(path, entry)| match entry {
        Entry::File { contents, .. } => format!("{path:?} holds {contents}"),
        other => format!("{path:?} is {other:?}"),
    });
    replies.chain(tree).collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn calls_sent_without_waiting_end_as_they_do_one_by_one(calls in vec(any_call(), 2..16)) {
        let world = planted();
        let mut client = world.serve(Era::Handshake);
        let replies = calls.iter().map(|call| client.call(call)).collect();
        let one_by_one = ending(&world, replies);

        // The batches are held for a moment, so that any call that may overtake them does.
        let world = planted();
        let (lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
        let ids: Vec<u64> = calls.iter().map(|call| client.begin_call(call)).collect();
        client.receive_within(Duration::from_millis(40), |_| false);
        drop(lock);
        let replies = ids.into_iter().map(|id| client.reply(id)).collect();
        prop_assert_eq!(ending(&world, replies), one_by_one);
    }
}
