//! What a request shows.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::person::{MENU_END, QUESTION, asking, assert_holds};
use crate::support::{Era, Host, batch, delete_file, move_file, rule, step};

#[test]
fn a_delete_shows_who_asks_the_real_path_kind_size_age_risk_and_reason() {
    let world = asking(&[]);
    world.policy(&(rule("ask", "", &["dir"]) + "reason = \"Customer data\""));
    world.write("dir/a", [0; 2048]);
    world.symlink("link", "dir");
    let long_ago = SystemTime::now() - Duration::from_secs(3 * 86_400 + 60);
    File::open(world.path("dir/a")).unwrap().set_modified(long_ago).unwrap();
    world.serve(Era::Handshake).call(&delete_file("link/a")).error("approval-pending");
    let path = world.abs("dir/a");
    let parts =
        ["test-host", &path, "file, 2.0 KiB", "3 days ago", "Permanent", "delete_file", "high", "Customer data"];
    assert_holds(&world.listing(), &parts);
}

#[test]
fn a_move_that_is_a_hidden_delete_asks_and_says_what_is_lost() {
    let world = asking(&["a"]);
    world.write("b", "12345");
    world.policy(&rule("allow", "write", &["**"]));
    world.leave_pending(&move_file("a", "b"));
    assert_holds(
        &world.listing(),
        &["overwrite 1 file", &world.abs(""), "overwrite  b", "file, 5 B", "Permanent", "high"],
    );
}

#[test]
fn it_says_what_can_be_undone_and_that_keeping_frees_no_space() {
    let world = asking(&["a"]);
    world.policy("keep = \"7d\"");
    world.leave_pending(&move_file("a", "b"));
    world.leave_pending(&delete_file("a"));
    assert_holds(&world.listing(), &["Can be undone", "medium", "undone for 7 days", "no space is freed", "high"]);
}

#[test]
fn a_batch_of_1000_steps_fits_a_screen_with_the_largest_losses_first() {
    let world = asking(&["tree/a", "tree/b", "draft"]);
    world.write("report", [0; 4096]);
    let mut steps = vec![step::make_dir("out")];
    for number in 0..997 {
        let name = format!("in/{number}");
        world.write(&name, "");
        steps.push(if number < 900 { step::rename(&name, &format!("out/{number}")) } else { step::delete(&name) });
    }
    steps.extend([step::delete_tree("tree"), step::overwrite("draft", "report")]);
    let id = world.call(&batch(&steps)).error("approval-pending").id().to_owned();

    let listing = world.listing();
    let title = "delete 100 items and overwrite 1 file (4.0 KiB), move 901 items";
    assert_holds(
        &listing,
        &[title, "overwrite  report", "tree/  (folder of 2 items", "and 89 more", "900 files", "--show"],
    );
    assert!(listing.lines().count() <= 45, "{listing}");
    let full = world.run(&["review", "--show", &id]).exits(0).stdout;
    // The folder's two entries are listed too.
    assert_eq!(full.lines().filter(|line| !line.trim_start().starts_with("to ")).count(), 1_000 + 2);
    let form = world.serve_with_forms(Era::Stateless).form_for(&batch(&steps));
    assert_holds(form.message(), &[title, "fsgate review --show"]);
}

#[test]
fn one_step_that_makes_many_folders_has_its_full_list_within_reach() {
    let world = asking(&[]);
    world.leave_pending(&batch(&[step::make_dir("1/2/3/4/5")]));
    assert_holds(&world.listing(), &["and 2 more", "--show"]);
}

const HOSTILE: &str = "<b>x&amp;[a](b) ```` *c*\n```\r\x1b[2J\x1b]0;t\x07\u{9b}\u{202e}gpj\u{200b}\u{2028}\\n$(id)";
const ESCAPED: &str = r"<b>x&amp;[a](b) ```` *c*\n```\r\u001b[2J\u001b]0;t\u0007\u009b\u202egpj\u200b\u2028\\n$(id)";

#[track_caller]
fn assert_plain(text: &str) {
    assert_holds(text, &[ESCAPED]);
    let raw = ['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}', '\u{200b}', '\u{2028}'];
    assert!(!text.replace("\r\n", "\n").contains(raw), "{text:?}");
}

#[test]
fn hostile_names_are_plain_text_in_every_channel() {
    let (path, to) = (&format!("{HOSTILE}/{HOSTILE}"), &format!("{HOSTILE}/to{HOSTILE}"));
    let world = asking(&[]);
    [path, to].iter().for_each(|path| world.write(path, ""));
    let call = move_file(path, to);

    let mut prompt = world.terminal(&["move", path, to]);
    prompt.expect(QUESTION);
    prompt.send("n\n");
    assert_plain(&prompt.exits(1));

    for era in Era::BOTH {
        let host = Host { name: HOSTILE.into(), ..Host::with_forms(era) };
        let form = host.connect(&mut world.command(&["serve"])).form_for(&call);
        assert_plain(form.message());
        // For hosts that render Markdown, every name is inside a fence that none of them can close.
        let [before, inside, after] = form.message().split("`````").collect::<Vec<_>>()[..] else { panic!("no fence") };
        assert!(!before.contains('<') && inside.starts_with('\n') && after.is_empty(), "{}", form.message());
    }

    assert_plain(&world.listing());
    assert_plain(&world.run(&["review", "--show", &world.pending_ids()[0]]).exits(0).stdout);
    assert_plain(&world.terminal(&["review"]).expect(MENU_END));
    assert_plain(&world.run(&["log"]).exits(0).stdout);

    world.approver("cat >request.json", "");
    world.call(&call).ok();
    let request: Value = serde_json::from_str(&world.read("../request.json")).unwrap();
    for pointer in ["/text", "/why", "/losses/lines/0/path", "/moves/lines/0/to", "/changes/0/path"] {
        assert_plain(request.pointer(pointer).and_then(Value::as_str).unwrap());
    }
}
