//! A yes to a glob is a yes to the files that were shown.

use crate::person::{asking, resume, yes};
use crate::support::step::{delete_matching, move_matching, with};
use crate::support::{Era, Host, batch};

#[test]
fn the_request_shows_the_files_and_resume_takes_only_those() {
    let world = asking(&["a.log", "src/b.log", "c.md"]);
    let call = batch(&[delete_matching("*.log"), with("parents", move_matching("*.md", "x/docs"))]);
    let id = world.leave_pending(&call);
    world.run(&["review", "--list"]).says("a.log").says("src/b.log").says("x/docs/c.md");
    world.review("y");
    world.files(&["new.log", "new.md"]);
    world.call(&resume(&id)).ok();
    assert_eq!(world.names(), ["new.log", "new.md", "src", "x", "x/docs", "x/docs/c.md"]);
}

#[test]
fn the_same_glob_uses_the_yes_only_while_it_matches_the_same_files() {
    let world = asking(&["a.log"]);
    let call = batch(&[delete_matching("*.log")]);
    let id = world.approve(&call);
    world.files(&["new.log"]);
    assert_ne!(world.unchanged_by(|| world.leave_pending(&call)), id);
    std::fs::remove_file(world.path("new.log")).unwrap();
    world.call(&call).ok();
}

#[test]
fn a_match_that_appears_while_the_call_waits_is_a_conflict() {
    for new in ["a.log", "z.log"] {
        let world = asking(&["m.log"]);
        let mut client = Host::with_forms(Era::Handshake).connect(&mut world.command(&["serve"]));
        let call = client.begin_call(&batch(&[delete_matching("*.log")]));
        let form = client.receive(|message| message["method"] == "elicitation/create");
        world.files(&[new]);
        client.answer(&form, yes());
        client.reply(call).error("conflict").says(new);
        assert_eq!(world.names().len(), 2);
    }
}
