//! Pending requests, and answering them from a second gate.

use std::thread;

use fsgate::{Batch, Call, Change, Code, Delivery, Gate, Hint, OperationKind, Reply, Risk, Verb};

use crate::{
    batch, builder, delete, move_file,
    support::{World, wait_until},
};

/// An agent's gate without an approver, and a reviewer's gate that shares only its state folder.
fn two_gates(world: &World) -> (Gate, Gate) {
    (builder(world).requester("The agent").build().unwrap(), Gate::builder(&world.state).build().unwrap())
}

fn ask(agent: &Gate, call: &Call) -> String {
    let error = agent.call(call).unwrap_err();
    assert_eq!(error.code, Code::ApprovalPending);
    error.id.unwrap()
}

#[test]
fn pending_requests_come_oldest_first() {
    let world = World::new();
    world.files(&["a", "b"]);
    let (agent, reviewer) = two_gates(&world);
    let revision = reviewer.pending_revision();
    let ids = [delete("a"), move_file("b", "c")].map(|call| ask(&agent, &call));
    assert_ne!(reviewer.pending_revision(), revision);

    let pending = reviewer.pending().unwrap();
    assert!(pending.unreadable.is_empty());
    let listed: Vec<_> = pending.requests.iter().map(|request| (&request.id, request.tool, request.risk)).collect();
    assert_eq!(
        listed,
        [(&ids[0], OperationKind::DeleteFile, Risk::High), (&ids[1], OperationKind::MoveFile, Risk::Medium)]
    );
    assert!(pending.requests[0].title().starts_with("The agent asks to delete 1 item"));
}

#[test]
fn a_stored_approval_serves_the_repeated_call_once() {
    let world = World::new();
    world.files(&["a"]);
    let (agent, reviewer) = two_gates(&world);
    assert_eq!(agent.call(&delete("a")).unwrap_err().hint, Some(Hint::Review(None)));
    let id = ask(&agent, &delete("a"));
    assert!(reviewer.is_open(&id) && !reviewer.is_waiting(&id));

    assert_eq!(reviewer.answer(&id, Reply::Approve).unwrap(), Delivery::Stored);
    assert_eq!(reviewer.answer(&id, Reply::Deny(None)).unwrap(), Delivery::TooLate);
    assert!(!reviewer.is_open(&id) && reviewer.pending().unwrap().requests.is_empty());
    agent.call(&delete("a")).unwrap();
    assert!(!world.exists("a"));

    world.files(&["a"]);
    ask(&agent, &delete("a"));
}

#[test]
fn a_denial_reaches_the_repeated_call_with_its_reason() {
    let world = World::new();
    world.files(&["a"]);
    let (agent, reviewer) = two_gates(&world);
    reviewer.answer(&ask(&agent, &delete("a")), Reply::Deny(Some("still needed".into()))).unwrap();
    let error = world.unchanged_by(|| agent.call(&delete("a"))).unwrap_err();
    assert!(error.message.ends_with("still needed"), "{error}");
    assert_eq!((error.code, error.hint), (Code::Denied, Some(Hint::LeaveFiles)));
}

#[test]
fn a_batch_lists_its_steps_and_resumes_by_the_id_in_its_hint() {
    let world = World::new();
    world.files(&["a", "b"]);
    let (agent, reviewer) = two_gates(&world);
    let steps = [
        Change::MakeDir { path: "new".into() },
        Change::Move { from: "a".into(), to: "new/a".into(), overwrite: false },
        Change::Delete { path: "b".into(), recursive: false },
    ];
    let Some(Hint::Review(Some(id))) = agent.call(&batch(steps)).unwrap_err().hint else { panic!("no id to resume") };

    assert!(reviewer.pending().unwrap().requests[0].is_abridged());
    let lines = reviewer.steps_of(&id).unwrap().unwrap();
    assert_eq!(lines.iter().map(|line| line.verb).collect::<Vec<_>>(), [Verb::Make, Verb::Move, Verb::Delete]);
    assert_eq!((&lines[1].path, &lines[1].to), (&world.abs("a"), &Some(world.abs("new/a"))));

    reviewer.answer(&id, Reply::Approve).unwrap();
    agent.call(&Call::ApplyChanges { batch: Batch::Resume(id), dry_run: false }).unwrap();
    assert_eq!(world.names(), ["new", "new/a"]);
}

#[test]
fn an_unknown_request_has_no_steps_and_takes_no_answer() {
    let world = World::new();
    let (_, reviewer) = two_gates(&world);
    for id in ["0000000000000000", "", "../absent"] {
        assert!(reviewer.steps_of(id).unwrap().is_none() && !reviewer.is_open(id), "{id}");
        assert_eq!(reviewer.answer(id, Reply::Approve).unwrap(), Delivery::TooLate, "{id}");
    }
}

#[test]
fn a_call_waits_only_while_a_reviewer_is_attached() {
    let world = World::new();
    world.files(&["a", "b"]);
    let (agent, reviewer) = two_gates(&world);
    let waiting = || {
        wait_until("a call to wait", || {
            reviewer.pending().unwrap().requests.pop().filter(|request| reviewer.is_waiting(&request.id))
        })
    };
    thread::scope(|scope| {
        let attached = reviewer.attach_reviewer().unwrap();
        let call = scope.spawn(|| agent.call(&delete("a")));
        assert_eq!(reviewer.answer(&waiting().id, Reply::Approve).unwrap(), Delivery::Delivered);
        call.join().unwrap().unwrap();

        let call = scope.spawn(|| agent.call(&delete("b")));
        let id = waiting().id;
        drop(attached);
        assert_eq!(call.join().unwrap().unwrap_err().id, Some(id));
    });
    assert_eq!(world.names(), ["b"]);
}

#[test]
fn a_request_that_is_damaged_after_it_was_listed_takes_no_answer_and_is_reported() {
    let world = World::new();
    world.files(&["a"]);
    let (agent, reviewer) = two_gates(&world);
    let id = ask(&agent, &delete("a"));
    assert_eq!(reviewer.pending().unwrap().requests.len(), 1);
    world.write(world.state.join(format!("queue/{id}/steps.json")), "nonsense");
    assert_eq!(reviewer.answer(&id, Reply::Approve).unwrap(), Delivery::TooLate);
    let pending = reviewer.pending().unwrap();
    assert!(pending.requests.is_empty() && pending.unreadable[0].message.ends_with("steps.json is damaged"));
}

#[test]
fn a_reply_that_is_no_answer_leaves_the_request_open() {
    let world = World::new();
    world.files(&["a"]);
    let (agent, reviewer) = two_gates(&world);
    let id = ask(&agent, &delete("a"));
    for reply in [Reply::Defer, Reply::Pending] {
        assert_eq!(reviewer.answer(&id, reply).unwrap(), Delivery::StillOpen);
    }
    assert_eq!(reviewer.answer(&id, Reply::Approve).unwrap(), Delivery::Stored);
    assert_eq!(reviewer.answer(&id, Reply::Defer).unwrap(), Delivery::TooLate);
}

#[test]
fn a_gate_and_a_reviewer_can_be_debugged() {
    let world = World::new();
    let (agent, _) = two_gates(&world);
    let text = format!("{agent:?} {:?}", agent.attach_reviewer().unwrap());
    assert!(text.contains("The agent") && text.contains("Reviewer"), "{text}");
}
