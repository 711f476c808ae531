//! A signal ends the server, whatever it is waiting for.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;

use crate::support::{Client, Era, Host, World, batch, delete_file, step, wait_until};

const SIGNALS: [Signal; 3] = [Signal::TERM, Signal::INT, Signal::HUP];

/// Whatever started the tests may have set a signal to be ignored.
const NONE_IGNORED: [&str; 2] = ["env", "--default-signal"];

fn until_requests(world: &World, count: usize) {
    let listed = || world.run(&["review", "--list"]).stdout.matches("asks to").count();
    wait_until("the requests", || (listed() >= count).then_some(()));
}

#[track_caller]
fn assert_ends_by(client: &mut Client, signal: Signal) {
    client.server.signal(signal);
    let status = client.server.finish().status;
    assert_eq!(status.signal().or(status.code().map(|code| code - 128)), Some(signal.as_raw()));
}

#[test]
fn a_signal_ends_a_server_whose_client_has_stopped_reading() {
    for signal in SIGNALS {
        let world = World::with_policy("");
        let names = world.numbered_files(200);
        let host = Host { reads: false, ..Host::with_forms(Era::Handshake) };
        let mut client = host.start(&mut world.command_under(&NONE_IGNORED, &["serve"]));
        client.begin("initialize", client.host.greeting());
        names.iter().for_each(|name| _ = client.begin_call(&delete_file(name)));
        // Their forms are more than a pipe holds.
        until_requests(&world, 150);
        assert_ends_by(&mut client, signal);
        assert_eq!(world.names().len(), names.len());
    }
}

#[test]
fn a_signal_lets_the_call_under_way_give_up_and_starts_no_other() {
    for signal in SIGNALS {
        let world = World::allowing();
        world.files(&["a", "b", "proof"]);
        let _lock = world.hold_batch_lock();
        let mut client = Host::new(Era::Handshake).connect(&mut world.command_under(&NONE_IGNORED, &["serve"]));
        client.begin_call(&batch(&[step::delete("a"), step::delete("b")]));
        let behind = client.begin_call(&delete_file("b"));
        client.call(&delete_file("proof")).ok();
        client.assert_held(behind);
        assert_ends_by(&mut client, signal);
        assert_eq!(world.names(), ["a", "b"]);
        assert!(world.log().iter().any(|call| call["tool"] == "apply_changes" && call["outcome"] == "denied"));
    }
}

#[test]
fn a_signal_ends_a_server_whose_call_hangs() {
    let world = World::with_policy("");
    world.files(&["a"]);
    let (_lock, mut client) = (world.hold_lock("queue/lock"), world.serve(Era::Handshake));
    let hung = client.begin_call(&delete_file("a"));
    client.call(&delete_file("missing")).error("not-found");
    client.assert_held(hung);
    assert_ends_by(&mut client, Signal::TERM);
}

#[test]
fn a_signal_that_was_set_to_be_ignored_stays_so() {
    let world = World::allowing();
    world.files(&["a", "b"]);
    let ignoring = ["env", "--ignore-signal=HUP,INT"];
    let mut client = Host::new(Era::Handshake).connect(&mut world.command_under(&ignoring, &["serve"]));
    client.call(&batch(&[step::delete("a")])).ok();
    client.server.signal(Signal::HUP);
    client.server.signal(Signal::INT);
    client.call(&delete_file("b")).ok();
    client.finish().0.exits(0);
}
