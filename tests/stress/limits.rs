//! Each stated limit, just under and just over, with capped memory, time and open files.

use std::process::Command;

use rustix::fs::{Mode, OFlags, mkdirat, open, openat};
use serde_json::{Value, json};

use crate::lines;
use crate::support::step::{delete_matching, delete_tree, make_dir, rename, with};
use crate::support::{ALLOW_ALL, Era, Host, Reply, World, batch, delete_file, move_file, run_with_input};

const MIB: usize = 1 << 20;

/// 256 open files, 256 MiB of data and 30 s of processor time.
fn capped(world: &World, command: &str) -> Command {
    let caps = r#"ulimit -n 256 && ulimit -d 262144 && ulimit -t 30 && exec "$0" "$@""#;
    world.command_under(&["sh", "-c", caps], &[command])
}

#[track_caller]
fn call(world: &World, call: impl ToString) -> Reply {
    run_with_input(&mut capped(world, "call"), call.to_string()).reply()
}

/// `message` with spaces inside, to make it `length` bytes long.
fn padded(message: &Value, length: usize) -> String {
    let text = message.to_string();
    format!("{{{}{}", " ".repeat(length - text.len()), &text[1..])
}

#[test]
fn a_message_may_hold_16_mib() {
    let world = World::allowing();
    world.files(&["a"]);
    let over = call(&world, padded(&delete_file("a"), 16 * MIB + 1));
    over.error("invalid-params").says("16 MiB");
    call(&world, padded(&delete_file("a"), 16 * MIB)).ok();
}

#[test]
fn the_server_refuses_a_message_over_16_mib_and_goes_on() {
    let world = World::allowing();
    world.files(&["a"]);
    let mut client = Host::new(Era::Handshake).connect(&mut capped(&world, "serve"));
    let params = json!({"name": "delete_file", "arguments": {"path": "a"}});
    let message = client.host.message(77, "tools/call", params);
    client.send_bytes(padded(&message, 16 * MIB + 1) + "\n");
    let refusal = client.receive(|_| true).to_string();
    assert!(refusal.contains("16 MiB"), "{refusal}");
    client.send_bytes(padded(&message, 16 * MIB) + "\n");
    client.reply(77).ok();
}

#[test]
fn a_batch_may_hold_100_000_steps() {
    let world = World::allowing();
    world.files(&["0"]);
    let hop = |index: usize| rename(&index.to_string(), &(index + 1).to_string());
    let steps: Vec<_> = (0..=100_000).map(hop).collect();
    let over = world.unchanged_by(|| call(&world, batch(&steps)));
    over.error("invalid-params").says("100,000");
    call(&world, batch(&steps[..100_000])).ok();
    assert_eq!(world.names(), ["100000"]);
}

#[test]
fn globs_may_match_100_000_entries() {
    let world = World::allowing();
    world.files(&["seed-0", "seed-1", "extra.log"]);
    world.mkdir("logs");
    for index in 0..100_000 {
        std::fs::hard_link(world.path(format!("seed-{}", index % 2)), world.path(format!("logs/{index}.log"))).unwrap();
    }
    call(&world, batch(&[delete_matching("*.log")])).error("invalid-params").says("100,000").hints("subfolder");
    call(&world, batch(&[delete_matching("logs/*"), make_dir("new")])).error("invalid-params").says("100,000");
    let vain_searches = vec![with("missing_ok", delete_matching("logs/*.txt")); 51];
    call(&world, batch(&vain_searches)).error("invalid-params").says("5,000,000").at_step(50);
    assert_eq!(call(&world, batch(&[delete_matching("logs/*")])).ok()["summary"]["deleted"], 100_000);
}

#[test]
fn the_paths_that_globs_match_may_add_up_to_16_mib() {
    let world = World::allowing();
    let folder = vec!["n".repeat(250); 14].join("/");
    let count = 16 * MIB / world.abs(format!("{folder}/0000")).len();
    (0..=count).for_each(|index| world.write(format!("{folder}/{index:04}"), ""));
    call(&world, batch(&[delete_matching("????")])).error("invalid-params").says("16 MiB");
    call(&world, delete_file(&format!("{folder}/0000"))).ok();
    call(&world, batch(&[delete_matching("????")])).ok();
}

#[test]
fn a_glob_searches_1_024_levels() {
    let world = World::allowing();
    nest(&world, "deep", 1024);
    call(&world, batch(&[delete_matching("deep/**/absent")])).error("not-found");
    call(&world, batch(&[delete_matching("absent")])).error("invalid-params").says("1,024");
}

/// Makes `levels` nested folders inside `top`. Their path is longer than `PATH_MAX`.
fn nest(world: &World, top: &str, levels: usize) {
    world.mkdir(top);
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    let mut folder = open(world.path(top), flags, Mode::empty()).unwrap();
    for _ in 0..levels {
        mkdirat(&folder, "level", Mode::RWXU).unwrap();
        folder = openat(&folder, "level", flags, Mode::empty()).unwrap();
    }
}

#[test]
fn a_tree_may_be_1024_levels_deep() {
    let world = World::two_disks();
    nest(&world, "over", 1025);
    let over = call(&world, batch(&[delete_tree("over")]));
    over.error("invalid-params").says("1,024");
    // The harness clears up by recursion on paths, which cannot reach that far.
    crate::support::run(Command::new("rm").arg("-r").arg(world.path("over"))).exits(0);

    nest(&world, "under", 1024);
    call(&world, batch(&[rename("under", &world.disk("under"))])).ok();
    call(&world, batch(&[delete_tree(&world.disk("under"))])).ok();
    assert_eq!(world.names(), [""; 0]);
}

#[test]
fn a_batch_may_touch_more_folders_than_it_can_hold_open() {
    let world = World::two_disks();
    let steps = (0..400).flat_map(|index| {
        world.write(format!("wide/{index}/sub/file"), "");
        let made = format!("made/{index}");
        let file = format!("wide/{index}/sub/file");
        [make_dir(&made), rename(&file, &format!("{made}/file"))]
    });
    let mut steps: Vec<_> = steps.collect();
    steps.extend([delete_tree("wide"), rename("made", &world.disk("made"))]);
    call(&world, batch(&steps)).ok();
    assert_eq!(world.names().len(), 801);
    world.assert_no_strays();
}

#[test]
fn the_queue_may_hold_1000_requests() {
    let world = World::with_policy("");
    world.files(&["a"]);
    let request = |index: usize| move_file("a", &index.to_string());
    let input = lines((0..=1000).chain([0]).map(request));
    let mut replies = run_with_input(&mut capped(&world, "call"), input).replies();
    assert_eq!(replies.pop().as_ref(), replies.first(), "a repeat needs no room");
    replies.pop().unwrap().error("invalid-params").says("1,000");
    assert_eq!(replies.len(), 1000);
    assert!(replies.iter().all(|reply| reply.outcome() == "approval-pending"));
}

#[test]
fn a_policy_may_hold_1_mib() {
    let world = World::new();
    world.files(&["a"]);
    let mut policy = format!("roots = {}\n{ALLOW_ALL}", json!(world.roots()));
    for index in 0..20_000 {
        policy += &format!("[[rule]]\neffect=\"deny\"\npaths=[\"*.x{index}\"]\n");
    }
    policy += &"#".repeat(MIB - policy.len());
    world.raw_policy(format!("{policy}#"));
    call(&world, delete_file("a")).error("config-error").says("1 MiB");
    world.raw_policy(policy);
    call(&world, delete_file("a")).ok();
}

#[test]
fn a_path_may_pass_through_1024_folders() {
    let world = World::allowing();
    let folders = |levels| "d/".repeat(levels);
    world.write(folders(1024) + "a", "");
    call(&world, delete_file(&(folders(1025) + "a"))).error("invalid-params").says("1,024");
    call(&world, delete_file(&(folders(1024) + "a"))).ok();
}

#[test]
fn missing_parents_cannot_blow_a_short_batch_up() {
    let world = World::allowing();
    let changes: Vec<_> = (0..200).map(|n| make_dir(&format!("{n}/{}", "abcdefgh/".repeat(1000)))).collect();
    world.unchanged_by(|| call(&world, batch(&changes))).error("invalid-params").says("16 MiB");
}

#[test]
fn two_hundred_copies_at_once_fit_in_256_open_files() {
    let world = World::two_disks();
    let mut command = world.command_under(&["sh", "-c", r#"ulimit -n 256 && exec "$0" "$@""#], &["serve"]);
    let mut client = Host::new(Era::Handshake).connect(&mut command);
    let names: Vec<String> = (0..200).map(|n| n.to_string()).collect();
    names.iter().for_each(|name| world.write(world.disk(name), vec![b'x'; 128 << 10]));
    let ids: Vec<u64> = names.iter().map(|name| client.begin_call(&move_file(&world.disk(name), name))).collect();
    for id in ids {
        client.reply(id).ok();
    }
    world.assert_no_strays();
}
