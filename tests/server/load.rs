//! Slow calls and thousands of waiting ones stop nothing else, and cost a bounded number of threads.

use serde_json::{Value, json};

use crate::steps::yes;
use crate::support::{Client, Era, Host, World, batch, delete_file, move_file, rule, step, wait_until};

/// The server's own, and the 16 at most that walk trees.
const MAX_THREADS: usize = 15 + 16;

/// Only `*.log` is allowed.
fn asking(settings: &str) -> World {
    World::with_policy(&format!("{settings}\n{}", rule("allow", "", &["*.log"])))
}

#[track_caller]
fn assert_responsive(world: &World, client: &mut Client) {
    client.ping();
    world.files(&["proof.log"]);
    client.call(&delete_file("proof.log")).ok();
    let threads = std::fs::read_dir(format!("/proc/{}/task", client.server.id())).unwrap().count();
    assert!(threads <= MAX_THREADS, "{threads} threads");
}

fn begin_each(client: &mut Client, names: &[String], call: impl Fn(&str) -> Value) -> Vec<u64> {
    names.iter().map(|name| client.begin_call(&call(name))).collect()
}

#[test]
fn cancelled_batches_never_run_however_many_wait() {
    let world = World::allowing();
    let names = world.numbered_files(1_200);
    let (lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    for id in begin_each(&mut client, &names, |name| batch(&[step::delete(name)])) {
        client.cancel(id);
    }
    client.ping();
    drop(lock);
    let (run, replies) = client.finish();
    run.exits(0);
    assert_eq!((world.names().len(), replies), (names.len(), vec![]));
    assert_eq!(world.log().iter().filter(|call| call["outcome"] == "denied").count(), names.len());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn five_thousand_blocked_batches_take_no_thread_each() {
    let world = World::allowing();
    let names = world.numbered_files(5_000);
    let (_lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    begin_each(&mut client, &names, |name| batch(&[step::delete(name)]));
    assert_responsive(&world, &mut client);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_chain_of_five_thousand_calls_keeps_its_order() {
    let world = World::allowing();
    world.files(&["first"]);
    let (lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    client.begin_call(&batch(&[step::rename("first", "0")]));
    let hops = (0..5_000).map(|number: u32| move_file(&number.to_string(), &(number + 1).to_string()));
    let ids: Vec<u64> = hops.map(|hop| client.begin_call(&hop)).collect();
    assert_responsive(&world, &mut client);
    drop(lock);
    ids.into_iter().for_each(|id| drop(client.reply(id).ok()));
    assert_eq!(world.names(), ["5000"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn calls_that_wait_for_a_person_take_no_thread_each() {
    let approver = "approver = [\"/bin/sh\", \"-c\", \"sleep 60\"]";
    let [plain, with_forms] = [Host::new, Host::with_forms].map(|host| host(Era::Handshake));
    for (settings, host) in [("", plain.clone()), ("", with_forms), (approver, plain)] {
        let world = asking(settings);
        let names = world.numbered_files(200);
        let (_reviewer, mut client) = (world.attach_reviewer(), host.connect(&mut world.command(&["serve"])));
        begin_each(&mut client, &names, delete_file);
        assert_responsive(&world, &mut client);
        // A kill would leave the approver programs running.
        client.server.signal(rustix::process::Signal::TERM);
        client.server.finish();
    }
}

/// Taken in turn, the call could never be answered this early. The system can hold up its thread in any one round.
#[test]
fn a_new_call_does_not_wait_for_a_backlog_that_it_does_not_overlap() {
    const BACKLOG: usize = 900;
    let replies_before_it = || {
        let world = asking("");
        let names = world.numbered_files(BACKLOG);
        world.files(&["a.log"]);
        // While the queue is locked, asking calls pile up.
        let (lock, mut client) = (world.hold_lock("queue/lock"), world.serve(Era::Handshake));
        begin_each(&mut client, &names, delete_file);
        let newest = client.begin_call(&delete_file("a.log"));
        client.ping();
        drop(lock);
        (0..).take_while(|_| client.receive(|_| true)["id"] != newest).count()
    };
    assert!((0..20).any(|_| replies_before_it() < BACKLOG / 2));
}

#[test]
fn forty_asking_calls_fit_in_256_mib_of_address_space() {
    let world = asking("");
    let names = world.numbered_files(40);
    let capped = ["sh", "-c", "ulimit -v 262144; exec \"$@\"", "sh"];
    let mut client = Host::with_forms(Era::Handshake).connect(&mut world.command_under(&capped, &["serve"]));
    let ids = begin_each(&mut client, &names, delete_file);
    let forms: Vec<Value> = ids.iter().map(|_| client.next_form()).collect();
    forms.iter().for_each(|form| client.answer(form, yes()));
    ids.into_iter().for_each(|id| drop(client.reply(id).ok()));
    assert_eq!(world.names(), [""; 0]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn identical_calls_start_one_approver() {
    for (status, first, others) in [(0, "ok", "not-found"), (1, "denied", "denied")] {
        let script = format!("echo >> ~/asked; while [ -e ~/hold ]; do sleep 0.1; done; exit {status}");
        let world = asking(&format!("approver = {}", json!(["/bin/sh", "-c", script])));
        world.files(&["a", "../home/hold"]);
        let mut client = world.serve(Era::Handshake);
        let ids: Vec<u64> = (0..150).map(|_| client.begin_call(&delete_file("a"))).collect();
        assert_responsive(&world, &mut client);
        std::fs::remove_file(world.home.join("hold")).unwrap();
        assert_eq!(client.reply(ids[0]).outcome(), first);
        ids[1..].iter().for_each(|&id| drop(client.reply(id).error(others)));
        assert_eq!(world.read(world.home.join("asked")), "\n");
    }
}

#[test]
fn a_batch_that_gets_no_answer_ends_while_another_is_blocked() {
    let world = asking("");
    world.files(&["a", "b", "c.log"]);
    let mut client = Host::with_forms(Era::Handshake).connect(&mut world.command(&["serve"]));
    let [(dismissed, form), (cancelled, _)] =
        ["a", "b"].map(|name| (client.begin_call(&batch(&[step::delete(name)])), client.next_form()));
    let _lock = world.hold_batch_lock();
    let blocked = client.begin_call(&batch(&[step::delete("c.log")]));
    client.assert_held(blocked);
    client.answer(&form, json!({"action": "cancel"}));
    client.reply(dismissed).error("approval-pending");
    client.cancel(cancelled);
    wait_until("the cancellation", || world.log().into_iter().find(|call| call["outcome"] == "denied"));
}

#[test]
fn past_ten_thousand_calls_the_next_is_refused_until_there_is_room() {
    let world = World::allowing();
    world.files(&["a", "b"]);
    let (_lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    let ids: Vec<u64> = (0..10_000).map(|_| client.begin_call(&batch(&[step::delete("a")]))).collect();
    client.call(&delete_file("b")).error("invalid-params").says("10,000");
    client.cancel(ids[5_000]);
    client.call(&delete_file("b")).ok();
}

#[test]
fn past_64_mib_of_calls_the_next_is_refused() {
    let world = World::allowing();
    let (_lock, mut client) = (world.hold_batch_lock(), world.serve(Era::Handshake));
    for id in 1..=5 {
        let call = client.host.message(id, "tools/call", Client::call_params(&batch(&[step::make_dir("d")])));
        client.send_bytes(format!("{{{}{}\n", " ".repeat(15 << 20), &call.to_string()[1..]));
    }
    client.reply(5).error("invalid-params").says("64 MiB");
    client.assert_held(4);
}

#[test]
fn the_search_of_a_large_folder_for_a_hint_stops_no_other_call() {
    let world = World::allowing();
    world.files(&["large/even", "large/odd", "a"]);
    for number in 0..100_000 {
        let file = world.path(["large/even", "large/odd"][number % 2]);
        std::fs::hard_link(file, world.path(format!("large/\u{e9}{number}"))).unwrap();
    }
    let mut client = world.serve(Era::Handshake);
    let slow = client.begin_call(&delete_file("large/missing"));
    let quick = client.begin_call(&delete_file("a"));
    assert_eq!(client.receive(|_| true)["id"], quick);
    client.reply(slow).error("not-found");
}

#[test]
fn calls_are_carried_out_while_the_client_does_not_read() {
    let world = World::allowing();
    let names = world.numbered_files(2_000);
    let mut client = Host { reads: false, ..Host::new(Era::Stateless) }.start(&mut world.command(&["serve"]));
    let sender = std::thread::spawn(move || (begin_each(&mut client, &names, delete_file), client));
    wait_until("the deletes", || world.root.read_dir().unwrap().next().is_none().then_some(()));
    sender.join().unwrap();
}
