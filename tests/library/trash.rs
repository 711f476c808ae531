//! Listing, restoring, purging and expiring kept data.

use fsgate::{Code, Gate, Purge, Reply, Request, Restore, TrashQuery};

use crate::{builder, delete, support::World};

fn keeping(world: &World) -> Gate {
    world.policy("keep = \"7d\"");
    builder(world).policy(&world.policy_file).approver(|_: &Request| Reply::Approve).build().unwrap()
}

fn kept(gate: &Gate, query: &TrashQuery) -> Vec<String> {
    let items = gate.trash(query).unwrap().items;
    items.iter().map(|item| item.path.file_name().unwrap().display().to_string()).collect()
}

#[test]
fn kept_files_are_listed_restored_and_purged() {
    let world = World::new();
    world.files(&["a", "sub/b", "sub/c"]);
    let (gate, all) = (keeping(&world), TrashQuery::default());
    let ids = ["a", "sub/b", "sub/c"].map(|path| gate.call_with_receipt(&delete(path), &()).id);
    assert_eq!(kept(&gate, &all), ["c", "b", "a"]);
    assert_eq!(kept(&gate, &all.clone().below(world.path("sub")).containing("B")), ["b"]);

    let from = |id: &str| gate.restore(&Restore::paths(["sub/b"]).from_call(id).to("back"), &()).result;
    assert_eq!(from(&ids[0]).unwrap_err().code, Code::NotFound);
    from(&ids[1]).unwrap();
    assert_eq!(world.read("back"), "sub/b");

    gate.purge_with(&Purge::Named(Vec::new()), &()).result.unwrap();
    gate.purge_with(&Purge::Below(world.path("sub")), &()).result.unwrap();
    assert_eq!(kept(&gate, &all), ["a"]);
}

#[test]
fn expiry_drops_only_what_is_due() {
    let world = World::new();
    world.files(&["a"]);
    let gate = keeping(&world);
    gate.call(&delete("a")).unwrap();
    assert!(gate.expire().unwrap().is_empty());
    let data = gate.trash(&TrashQuery::default()).unwrap().items.remove(0).data;

    let bucket = data.parent().unwrap();
    std::fs::rename(bucket, bucket.with_file_name("1000")).unwrap();
    assert!(gate.expire().unwrap().is_empty());
    assert!(!bucket.with_file_name("1000").exists() && kept(&gate, &TrashQuery::default()).is_empty());
}
