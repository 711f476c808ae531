//! A yes is bound to what it risks, so files that are in use can be approved.

use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use crate::person::{asking, assert_holds, yes};
use crate::support::{Era, World, batch, delete_file, move_file, rule, step};

fn append(world: &World, path: &str) {
    // Long enough for the file system's clock to tell this from the write before.
    std::thread::sleep(Duration::from_millis(80));
    File::options().append(true).open(world.path(path)).unwrap().write_all(b"one more line\n").unwrap();
}

#[test]
fn a_live_log_can_be_deleted_or_moved_and_so_can_its_folder() {
    let folder_calls = [step::rename("logs", "old-logs"), step::delete_tree("logs")].map(|step| batch(&[step]));
    for call in [delete_file("logs/app.log"), move_file("logs/app.log", "app.1")].iter().chain(&folder_calls) {
        for policy in ["", "keep = \"7d\""] {
            let world = asking(&["logs/app.log", "logs/quiet"]);
            world.policy(policy);
            append(&world, "logs/app.log");
            let id = world.leave_pending(call);
            append(&world, "logs/app.log");
            assert_eq!(world.leave_pending(call), id);
            let shown = world.review("y");
            assert_eq!(shown.contains("being written now"), shown.contains("Permanent"), "{shown}");
            append(&world, "logs/app.log");
            world.call(call).ok();
            assert!(!world.exists("logs/app.log"));
        }
    }
}

#[test]
fn a_busy_folder_can_be_approved_if_nothing_is_lost_for_good() {
    for (step, policy) in [(step::rename("build", "old"), ""), (step::delete_tree("build"), "keep = \"7d\"")] {
        let world = asking(&["build/1.o"]);
        world.policy(policy);
        let mut client = world.serve_with_forms(Era::Handshake);
        let form = client.form_for(&batch(&[step]));
        world.files(&["build/2.o"]);
        fs::remove_file(world.path("build/1.o")).unwrap();
        client.fill(&form, yes()).ok();
    }
}

#[test]
fn any_other_change_is_a_conflict_that_names_the_file() {
    type Change = fn(&World);
    let changes: [(&str, Change, &str); 6] = [
        ("", |world| world.write("logs/deep/quiet", "edited"), "logs/deep/quiet"),
        ("", |world| world.files(&["logs/deep/new"]), "logs/deep/new"),
        ("", |world| fs::remove_file(world.path("logs/deep/quiet")).unwrap(), "logs/deep"),
        ("", |world| fs::rename(world.path("spare/x"), world.path("logs/app.log")).unwrap(), "logs/app.log"),
        ("keep = \"7d\"", |world| world.files(&["logs/.env"]), "logs/.env"),
        (
            "keep = \"7d\"",
            |world| {
                fs::rename(world.path("logs"), world.path("elsewhere")).unwrap();
                fs::rename(world.path("spare"), world.path("logs")).unwrap();
            },
            "logs",
        ),
    ];
    for (policy, change, named) in changes {
        let world = asking(&["first", "logs/app.log", "logs/deep/quiet", "spare/x"]);
        world.policy(policy);
        append(&world, "logs/app.log");
        let mut client = world.serve_with_forms(Era::Handshake);
        let form = client.form_for(&batch(&[step::delete("first"), step::delete_tree("logs")]));
        append(&world, "logs/app.log");
        change(&world);
        let failure = world.unchanged_by(|| client.fill(&form, yes())).error("conflict");
        let path = world.abs(named);
        assert!([" ", ")"].iter().any(|end| failure.message().contains(&format!("{path}{end}"))), "{failure:?}");
    }
}

#[test]
fn a_file_that_was_not_shown_as_being_written_is_not_excused() {
    let world = asking(&["notes"]);
    let id = world.leave_pending(&delete_file("notes"));
    assert!(!world.review("y").contains("being written"));
    append(&world, "notes");
    assert_ne!(world.leave_pending(&delete_file("notes")), id);
    assert_holds(&world.listing(), &["notes", "being written now"]);
}

#[test]
fn a_file_that_is_being_written_is_named_even_if_it_is_too_small_for_the_preview() {
    let world = asking(&["notes"]);
    let mut steps = vec![step::delete("notes")];
    for name in (0..12).map(|number| format!("large-{number}")) {
        world.write(&name, [0; 1000]);
        steps.push(step::delete(&name));
    }
    append(&world, "notes");
    world.leave_pending(&batch(&steps));
    assert_holds(&world.listing(), &["and 3 more", &format!("{} is being written now", world.abs("notes"))]);
}

#[test]
fn a_yes_does_not_cover_a_second_rule_that_comes_to_match() {
    let world = asking(&["tmp/x.log"]);
    world.policy(&format!("keep = \"7d\"\n{}{}", rule("ask", "", &["*.log"]), rule("ask", "", &["*.pem"])));
    let mut client = world.serve_with_forms(Era::Handshake);
    let form = client.form_for(&batch(&[step::delete_tree("tmp")]));
    world.files(&["tmp/z.pem"]);
    client.fill(&form, yes()).error("conflict").says("*.pem");
}
