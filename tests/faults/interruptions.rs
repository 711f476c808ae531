//! What happens around a long copy. strace makes each piece of it slow.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::mount::Mount;
use crate::scenario::Scenario;
use crate::strace::{COPYING, Strace};
use crate::support::step::{overwrite, rename};
use crate::support::{Client, Era, Host, Running, World, batch, delete_file, move_file, wait_until};

struct LongCopy {
    _disk: Mount,
    world: World,
}

impl LongCopy {
    fn new() -> Self {
        let world = World::allowing();
        let _disk = Mount::tmpfs(&world, "disk", "128m");
        world.write("big", vec![7; 48 << 20]);
        world.files(&["small", "disk/old"]);
        Self { _disk, world }
    }

    fn strace(&self) -> Strace<'_> {
        Strace::new(&self.world).inject(&format!("{COPYING}:delay_exit=300ms"))
    }

    fn wait_for_copying(&self) {
        self.strace().wait_for("(DELAYED)");
    }

    fn serve(&self, era: Era) -> Client {
        Host::new(era).connect(&mut self.strace().command(&["serve"]))
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.world.names(), ["big", "disk", "disk/old", "small"]);
        assert_eq!(self.world.read("disk/old"), "disk/old");
        assert_eq!(self.world.metadata("big").len(), 48 << 20);
        self.world.assert_no_strays();
    }
}

fn long_batch() -> Value {
    batch(&[rename("small", "moved"), overwrite("big", "disk/old")])
}

#[test]
fn a_signal_during_a_copy_rolls_back() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let copy = LongCopy::new();
        let mut command = copy.strace().command(&["move", "big", "disk/old"]);
        let mut process = Running::start(&mut command);
        copy.wait_for_copying();
        process.signal(signal);
        assert!(!process.finish().status.success());
        copy.assert_untouched();
        assert_eq!(copy.world.log()[0]["outcome"], "denied");
    }
}

#[test]
fn ctrl_c_at_any_moment_leaves_nothing_to_recover() {
    let scenario = Scenario::batch();
    let mut rolled_back = 0;
    for call in scenario.points.iter().filter(|call| call.name.starts_with("rename")) {
        let [command, argument] = scenario.reset();
        let strace = Strace::new(&scenario.world).inject(&call.with("signal=INT"));
        let run = strace.run(&[&command, &argument]);
        scenario.world.assert_no_strays();
        let done = scenario.recovers_as_done(&format!("Ctrl-C at {call:?}"));
        assert_eq!(run.stdout.contains("\"applied\":true"), done, "{run:#?}");
        rolled_back += usize::from(!done);
    }
    assert!(rolled_back > 5, "only {rolled_back} runs rolled back");
}

#[test]
fn a_cancelled_mcp_call_rolls_back() {
    for era in Era::BOTH {
        let copy = LongCopy::new();
        let mut client = copy.serve(era);
        let id = client.begin_call(&long_batch());
        copy.wait_for_copying();
        client.notify("notifications/cancelled", json!({"requestId": id}));
        let outcome = wait_until("the outcome", || {
            let outcome = copy.world.log()[0]["outcome"].clone();
            (outcome != "interrupted").then_some(outcome)
        });
        assert_eq!(outcome, "denied");
        copy.assert_untouched();
        client.call(&delete_file("small")).ok();
    }
}

#[test]
fn a_long_copy_reports_progress_and_blocks_no_other_call() {
    for era in Era::BOTH {
        let copy = LongCopy::new();
        let mut client = copy.serve(era);
        let mut params = Client::call_params(&move_file("big", "disk/old"));
        params["_meta"] = json!({"progressToken": "copy"});
        let id = client.begin("tools/call", params);
        copy.wait_for_copying();
        client.call(&delete_file("small")).ok();
        assert_eq!(copy.world.read("disk/old"), "disk/old", "the copy is over");

        client.reply(id).ok();
        let (_, notifications) = client.finish();
        let progress = notifications.iter().map(|notification| {
            assert_eq!(notification["method"], "notifications/progress");
            assert_eq!(notification["params"]["progressToken"], "copy");
            notification["params"]["progress"].as_f64().unwrap()
        });
        let progress: Vec<_> = progress.collect();
        assert!(progress.len() >= 2, "{notifications:#?}");
        assert!(progress.is_sorted_by(|a, b| a < b), "{progress:?}");
    }
}

#[test]
fn a_copy_under_way_at_the_end_of_input_gets_its_reply() {
    let copy = LongCopy::new();
    let strace = Strace::new(&copy.world).inject("sendfile:delay_exit=6s:when=1");
    let mut client = Host::new(Era::Handshake).connect(&mut strace.command(&["serve"]));
    let id = client.begin_call(&long_batch());
    client.close_input();
    client.reply(id).ok();
    assert_eq!(copy.world.names(), ["disk", "disk/old", "moved"]);
    copy.world.assert_no_strays();
}

#[test]
fn a_source_changed_during_the_copy_rolls_back() {
    for call in [move_file("big", "disk/old"), long_batch()] {
        let copy = LongCopy::new();
        let mut process = Running::start(&mut copy.strace().command(&["call", &call.to_string()]));
        copy.wait_for_copying();
        let big = File::options().write(true).open(copy.world.path("big"));
        big.unwrap().write_all_at(b"edited", 0).unwrap();
        process.finish().reply().error("conflict").says("big");
        copy.assert_untouched();
        assert!(copy.world.read("big").starts_with("edited"));
    }
}

#[test]
fn an_edit_to_the_source_at_any_moment_of_a_move_survives() {
    let scenario = Scenario::move_across();
    let world = &scenario.world;
    let mut edits = 0;
    for call in &scenario.points {
        let [command, argument] = scenario.reset();
        let process = Strace::new(world).pause_after(call, &[&command, &argument]);
        if !world.exists("d") {
            break;
        }
        world.write("d", "edited");
        edits += 1;
        match process.resume().reply().outcome() {
            "ok" => assert_eq!(world.read("disk/e"), "edited", "{call:?}"),
            _ => assert_eq!([world.read("d"), world.read("disk/e")], ["edited", "e"]),
        }
        world.assert_no_strays();
    }
    assert!(edits > 5);
}

#[test]
fn an_edit_after_the_copy_survives_though_it_keeps_size_and_time() {
    for (step, edited) in [(rename("d", "disk/d"), "d"), (rename("tree", "disk/tree"), "tree/sub/g")] {
        let scenario = Scenario::new(batch(&[step]), "", false);
        let (world, [command, argument]) = (&scenario.world, scenario.reset());
        let process = Strace::new(world).pause_after(scenario.point("rename", "-new"), &[&command, &argument]);
        let file = std::fs::File::options().write(true).open(world.path(edited)).unwrap();
        let modified = file.metadata().unwrap().modified().unwrap();
        // Longer than a tick of the file system's clock.
        std::thread::sleep(std::time::Duration::from_millis(20));
        file.write_all_at(b"!", 0).unwrap();
        file.set_modified(modified).unwrap();
        process.resume().reply().error("conflict").says(edited);
        assert_eq!(world.read(edited), "!");
        world.assert_no_strays();
    }
}

#[test]
fn a_source_that_another_program_takes_after_the_copy_is_not_doubled() {
    let scenario = Scenario::move_across();
    let world = &scenario.world;
    let [command, argument] = scenario.reset();
    let process = Strace::new(world).pause_after(scenario.point("fsync", "-new"), &[&command, &argument]);
    std::fs::rename(world.path("d"), world.path("taken")).unwrap();
    process.resume().reply().error("conflict").says("nothing was changed");
    std::fs::rename(world.path("taken"), world.path("d")).unwrap();
    assert_eq!(world.snapshot(), scenario.before);
}
