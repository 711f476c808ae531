//! A damaged journal is reported and stays, and what it had hidden comes to light.

use std::fs;

use crate::recovery::{holder_of, journal, journals};
use crate::scenario::Scenario;
use crate::support::step::{delete, rename};
use crate::support::{Entry, World, batch};

fn scenario(settings: &str) -> Scenario {
    Scenario::new(batch(&[delete("a"), rename("d", "disk/d"), delete("lib/h"), delete("b")]), settings, false)
}

/// Kills the change before its last step, and edits the journal.
fn damage(scenario: &Scenario, edit: impl FnOnce(&mut Vec<u8>)) {
    scenario.kill_before(scenario.point("rename", "\"b\""));
    let path = journal(&scenario.world);
    let mut text = fs::read(&path).unwrap();
    edit(&mut text);
    fs::write(path, text).unwrap();
}

fn replace(text: &mut [u8], old: &str, new: &str) {
    let at = text.windows(old.len()).position(|window| window == old.as_bytes()).expect(old);
    text[at..at + new.len()].copy_from_slice(new.as_bytes());
}

/// Follows the message's advice, and checks that each file is then in sight, in the root or where the message says.
#[track_caller]
fn assert_reported_and_found(world: &World, context: &str) {
    let path = journal(world);
    let text = fs::read(&path).unwrap();
    let recovery = world.run(&["recover"]);
    assert!(recovery.stdout.contains("damaged"), "{context}: {recovery:#?}");
    let recovery = recovery.exits(1).says(&format!("remove {}", path.display()));
    world.unchanged_by(|| world.run(&["recover"]).exits(1).says("damaged"));
    assert!(fs::read(&path).unwrap().starts_with(&text));
    fs::remove_file(path).unwrap();
    world.assert_no_strays();

    let mut tree = world.snapshot();
    let mut in_state = crate::support::snapshot(&world.state);
    in_state
        .retain(|path, _| !path.starts_with("kept") && recovery.stdout.contains(&world.abs(world.state.join(path))));
    tree.extend(in_state);
    for text in ["a", "b", "d", "h"] {
        let holds = |entry: &Entry| matches!(entry, Entry::File { contents, .. } if contents == text);
        assert!(tree.values().any(holds), "{context}: {text} is not in {tree:#?} after {recovery:#?}");
    }
}

#[test]
fn a_changed_byte_in_any_line_is_reported_and_hides_nothing() {
    for scenario in ["", "keep = \"1d\"\n"].map(scenario) {
        let mut lines = 0;
        damage(&scenario, |text| lines = text.split_inclusive(|&byte| byte == b'\n').count());
        assert!(lines >= 3);
        // The sixth sixth of a line is its newline.
        for (line, sixth) in (0..lines).flat_map(|line| (0..=6).map(move |sixth| (line, sixth))) {
            damage(&scenario, |text| {
                let line = text.split_inclusive_mut(|&byte| byte == b'\n').nth(line).unwrap();
                line[(line.len() - 1) * sixth / 6] ^= 1;
            });
            assert_reported_and_found(&scenario.world, &format!("line {line}, {sixth}/6"));
        }
    }
}

#[test]
fn a_change_that_leaves_the_json_valid_is_reported() {
    let scenario = scenario("");
    for (old, new) in [
        ("\"count\":3", "\"count\":0"),
        ("\"version\":1", "\"version\":3"),
        ("\"sum\"", "\"sun\""),
        ("/root/a\"", "/root/q\""),
        ("/root/lib\"", "/root/lip\""),
        ("/root/lib/h", "/root/lip/h"),
        ("\"copied\":[1", "\"copied\":[2"),
    ] {
        damage(&scenario, |text| replace(text, old, new));
        assert_reported_and_found(&scenario.world, new);
    }
}

#[test]
fn a_journal_that_lost_its_end_is_reported() {
    let scenario = scenario("");
    for lines in [2, 3] {
        damage(&scenario, |text| {
            let length: usize = text.split_inclusive(|&byte| byte == b'\n').take(lines).map(<[u8]>::len).sum();
            text.truncate(length - 5);
        });
        assert_reported_and_found(&scenario.world, &format!("cut in line {lines}"));
    }
}

#[test]
fn the_log_finds_the_files_of_a_journal_that_lost_everything() {
    let edits: [fn(&mut Vec<u8>); 4] =
        [Vec::clear, |text| text.fill(0), |text| text.truncate(30), |text| text.truncate(64)];
    for scenario in ["", "keep = \"1d\"\n"].map(scenario) {
        for (number, edit) in edits.into_iter().enumerate() {
            damage(&scenario, edit);
            assert_reported_and_found(&scenario.world, &format!("edit {number}"));
            assert_eq!(["a", "h"].map(|text| holder_of(&scenario.world, text)), ["a", "lib/h"]);
        }
    }
}

#[test]
fn files_get_their_own_names_back_if_the_plan_is_sound() {
    for scenario in ["", "keep = \"1d\"\n"].map(scenario) {
        damage(&scenario, |text| text[0] = b'x');
        scenario.world.run(&["recover"]).exits(1);
        assert_eq!(["a", "h"].map(|text| holder_of(&scenario.world, text)), ["a", "lib/h"]);
        assert_eq!(journals(&scenario.world), 1);
    }
}

#[test]
fn a_torn_last_line_is_no_damage() {
    let scenario = scenario("");
    for torn in ["{", "{\"copied\":[3,{\"sou", "{\"taken_apart\":3}", "{\"cop\0\0\0"] {
        damage(&scenario, |text| text.extend(torn.as_bytes()));
        assert!(!scenario.recovers_as_done(torn));
    }
}
