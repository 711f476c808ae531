//! Receipts, the history, undo and purge.

use fsgate::{
    Action, Channel, Code, Decider, Gate, LoggedCall, OperationKind, Outcome, Reply, Request, Reversibility, Timestamp,
    Undo,
};

use crate::{
    approving, builder, delete, move_file,
    support::{ALLOW_ALL, World},
};

fn logged(gate: &Gate, id: &str) -> LoggedCall {
    gate.history().unwrap().map(Result::unwrap).find(|call| call.id() == id).unwrap()
}

fn reversibility(gate: &Gate, id: &str) -> Reversibility {
    gate.reversibility(&logged(gate, id)).unwrap()
}

fn keeping_world() -> World {
    World::with_policy(&format!("keep = \"7d\"\n{ALLOW_ALL}"))
}

#[test]
fn a_move_is_undone_by_its_id_and_so_is_the_undo() {
    let world = World::new();
    world.files(&["a", "later"]);
    let gate = approving(&world);
    let moved = gate.call_with_receipt(&move_file("a", "b"), &());
    gate.call(&move_file("later", "still later")).unwrap();
    assert_eq!(reversibility(&gate, &moved.id), Reversibility::Reversible);

    let undone = gate.undo_with_receipt(&Undo::Id(moved.id.clone()), &());
    undone.result.unwrap();
    assert_eq!(world.names(), ["a", "still later"]);
    assert_eq!(reversibility(&gate, &moved.id), Reversibility::Undone(undone.id.clone()));
    assert_eq!(gate.undo(&Undo::Id(moved.id.clone()), &()).unwrap_err().code, Code::Conflict);

    gate.undo(&Undo::Id(undone.id), &()).unwrap();
    assert_eq!(world.names(), ["b", "still later"]);
    assert_eq!(reversibility(&gate, &moved.id), Reversibility::Reversible);
}

#[test]
fn the_latest_move_is_undone_without_its_id() {
    let world = World::new();
    world.files(&["a"]);
    let gate = approving(&world);
    gate.call(&move_file("a", "b")).unwrap();
    gate.undo(&Undo::Latest { below: world.root.clone() }, &()).unwrap();
    assert_eq!(world.names(), ["a"]);
}

#[test]
fn a_failed_call_or_undo_has_an_id_in_the_history_too() {
    let world = World::new();
    let gate = approving(&world);
    for receipt in
        [gate.call_with_receipt(&delete("absent"), &()), gate.undo_with_receipt(&Undo::Id("none".into()), &())]
    {
        let call = logged(&gate, &receipt.id);
        assert_eq!(call.outcome(), Outcome::Failed(Code::NotFound));
        assert_eq!(call.message(), Some(receipt.result.unwrap_err().message));
        assert_eq!(reversibility(&gate, &receipt.id), Reversibility::NothingToUndo);
    }
}

#[test]
fn the_history_tells_who_did_what() {
    let world = World::new();
    world.files(&["a", "b"]);
    let gate = builder(&world).requester("The tidier").approver(|_: &Request| Reply::Approve).build().unwrap();
    let before = Timestamp::now();
    let id = gate.call_with_receipt(&move_file("a", "b"), &()).id;

    let call = logged(&gate, &id);
    assert_eq!((call.kind(), call.outcome()), (Some(OperationKind::MoveFile), Outcome::Ok));
    assert_eq!((call.requester(), call.decided_by()), ("The tidier", (Decider::Person, Some(Channel::Library))));
    assert!(call.time() >= before && call.lists_every_step() && !call.is_dry_run());
    assert_eq!(call.steps().collect::<Vec<_>>(), [&Action::Move { from: world.path("a"), to: world.path("b") }]);
    assert!(call.leading_step().unwrap().overwrites);
    assert_eq!(reversibility(&gate, &id), Reversibility::Permanent);
}

#[test]
fn another_gate_reads_the_history_in_either_order() {
    let world = World::new();
    let (writer, reader) = (approving(&world), Gate::builder(&world.state).build().unwrap());
    assert_eq!(reader.history().unwrap().count(), 0);
    let revision = reader.history_revision();
    let [a, b, c] = ["a", "b", "c"].map(|name| writer.call_with_receipt(&delete(name), &()).id);
    assert_ne!(reader.history_revision(), revision);

    let ids = |history: fsgate::History| history.map(|call| call.unwrap().id().to_owned()).collect::<Vec<_>>();
    assert_eq!(ids(reader.history().unwrap()), [&*c, &b, &a]);
    assert_eq!(ids(reader.history().unwrap().oldest_first(2).unwrap()), [b, c]);
}

#[test]
fn a_purge_asks_though_the_policy_allows_everything() {
    let world = keeping_world();
    world.files(&["a"]);
    let gate = builder(&world).policy(&world.policy_file).build().unwrap();
    assert_eq!(gate.purge().unwrap(), 0);
    let deleted = gate.call_with_receipt(&delete("a"), &()).id;

    let request = gate.purge().unwrap_err().id.unwrap();
    let shown = gate.pending().unwrap().requests.remove(0);
    assert_eq!((&shown.id, shown.tool, shown.reversible), (&request, OperationKind::Purge, false));
    assert_eq!(shown.losses.lines[0].path, world.abs("a"));
    assert_eq!(reversibility(&gate, &deleted), Reversibility::Reversible);

    gate.answer(&request, Reply::Approve).unwrap();
    assert_eq!(gate.purge().unwrap(), 1);
    assert_eq!(reversibility(&gate, &deleted), Reversibility::Permanent);
}

#[test]
fn a_denied_purge_leaves_the_kept_data() {
    let world = keeping_world();
    world.files(&["a"]);
    let gate = builder(&world).policy(&world.policy_file).approver(|_: &Request| Reply::Deny(None)).build().unwrap();
    let deleted = gate.call_with_receipt(&delete("a"), &()).id;
    assert_eq!(gate.purge().unwrap_err().code, Code::Denied);
    gate.undo(&Undo::Id(deleted), &()).unwrap();
    assert_eq!(world.read("a"), "a");
}
