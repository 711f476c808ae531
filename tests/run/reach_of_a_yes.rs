//! A yes covers no more than the person could tell from the request.

use crate::project::{project, python};
use crate::support::run;

const LARGE: &str = "for name in one two; do head -c 5000 /dev/zero >$name; done; echo '*' >.gitignore";

#[test]
fn a_permanent_loss_that_was_not_shown_is_asked_about_again() {
    let world = project(LARGE);
    world.approver("[ ! -e answered ] && : >answered", "keep_max = '1KiB'");
    world.guarded(&python("os.unlink(\"one\"); os.unlink(\"two\")")).exits(1);
    assert_eq!((world.exists("one"), world.exists("two"), world.requests().len()), (false, true, 2));
}

#[test]
fn rm_shows_all_that_it_would_lose_for_good_in_one_request() {
    let world = project(LARGE);
    world.approver("true", "keep_max = '1KiB'");
    world.guarded("rm one two").exits(0);
    let requests = world.requests();
    assert_eq!((requests.len(), &requests[0]["summary"]["deleted"]), (1, &2.into()));
}

#[test]
fn a_yes_to_a_permanent_loss_does_not_cover_what_has_come_or_changed_while_it_was_asked() {
    for (meanwhile, path) in [("head -c 5000 /dev/zero >", "old/thesis"), ("yes | head -c 5000 >", "old/two")] {
        let world = project(&format!("mkdir old; cd old; {LARGE}; mv one .gitignore .."));
        let once = format!("[ ! -e answered ] && : >answered && {meanwhile}{}", world.abs(path));
        world.approver(&once, "keep_max = '1KiB'");
        world.guarded("rm -r one old").exits(1);
        assert_eq!((world.exists(path), world.requests().len()), (true, 2), "{path}");
    }
}

#[test]
fn the_same_line_on_other_files_is_another_request() {
    let world = project("put one two");
    for name in ["one", "two"] {
        run(&mut world.guard(&["sh", "-c", "unlink \"$1\"", "sh", name])).exits(1);
        run(world.guard(&["sh", "-c", "rm $NAME"]).env("NAME", name)).exits(1);
    }
    let listed = world.run(&["review", "--list"]).stdout;
    assert_eq!(listed.matches("── Request").count(), 4, "{listed}");
}

#[test]
fn a_long_line_is_shown_to_its_end() {
    let (world, line) = (project("put note"), format!("rm note; : {} end", "x".repeat(3000)));
    world.approver("false", "");
    world.guarded(&line);
    assert_eq!(world.requests()[0]["command"], line);
}

#[test]
fn rm_without_r_is_not_shown_as_deleting_a_folder() {
    let world = project("put note folder/inner");
    world.approver("false", "");
    world.guarded("rm --force note folder").exits(1);
    assert_eq!(world.requests()[0]["summary"]["deleted"], 1);
}

#[test]
fn a_request_counts_what_the_process_has_deleted_on_its_way() {
    let world = project("put a b; commit; put note");
    world.approver("false", "");
    world.guarded("rm a b note").exits(1);
    assert!(world.requests()[0]["undo"].as_str().unwrap().contains("2 other items"));
}
