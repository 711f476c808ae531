//! A damaged file in the queue approves nothing, hides no other request, and is reported.

use std::fs;

use crate::person::{asking, resume};
use crate::support::{World, batch, damaged, delete_file, step};

/// Runs `check` on each damaged form of one of a request's files, with the rest of the queue as it was.
fn with_each_damage(world: &World, id: &str, name: &str, check: impl Fn()) {
    let folder = world.state.join("queue").join(id);
    let files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    let contents: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    for text in damaged(&fs::read(folder.join(name)).unwrap()) {
        let _ = fs::remove_dir_all(&folder);
        files.iter().zip(&contents).for_each(|(file, content)| world.write(file, content));
        world.write(folder.join(name), text);
        check();
    }
}

#[test]
fn a_damaged_request_is_reported_and_asked_anew() {
    let world = asking(&["a", "b"]);
    let [id, other] = ["a", "b"].map(|name| world.leave_pending(&delete_file(name)));
    for name in ["request.json", "steps.json", "stakes.json"] {
        with_each_damage(&world, &id, name, || {
            let listing = world.run(&["review", "--list"]).exits(1).says(&other).says(&format!("{name} is damaged"));
            assert!(!listing.stdout.contains(&id));
            assert_eq!(world.leave_pending(&delete_file("a")), id);
        });
    }
}

#[test]
fn a_yes_does_not_outlast_damage_to_any_file() {
    for name in ["answer.json", "request.json", "steps.json", "stakes.json"] {
        let world = asking(&["a"]);
        let id = world.approve(&delete_file("a"));
        with_each_damage(&world, &id, name, || drop(world.leave_pending(&delete_file("a"))));
    }
}

#[test]
fn damaged_steps_are_neither_resumed_nor_shown() {
    let world = asking(&["a", "b"]);
    let id = world.leave_pending(&batch(&[step::delete("a"), step::delete("b")]));
    with_each_damage(&world, &id, "steps.json", || {
        world.unchanged_by(|| world.call(&resume(&id))).error("fs-error").says("damaged");
        world.run(&["review", "--show", &id]).exits(1).says("damaged");
    });
}

#[test]
fn with_damaged_stakes_changed_files_get_a_new_request() {
    let world = asking(&["a"]);
    let call = batch(&[step::rename("a", "b")]);
    let id = world.approve(&call);
    world.write("a", "edited");
    with_each_damage(&world, &id, "stakes.json", || assert_ne!(world.leave_pending(&call), id));
}
