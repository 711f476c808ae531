//! A damaged repository vouches for nothing that it cannot give back, and stops no call.

use crate::repository::telling;
use crate::support::{Era, delete_file};

const FILES: &str = "put a b; echo '*.db' >.gitignore; commit; echo B >b; put x.db staged.db; git add -f staged.db";

#[test]
fn without_a_sound_index_files_are_read_and_none_counts_as_ignored() {
    for damage in
        ["echo junk >.git/index", ": >.git/index", "truncate -s 90 .git/index", "rm .git/index; mkfifo .git/index"]
    {
        let world = telling(&format!("{FILES}; {damage}"));
        let states = ["a", "b", "x.db", "staged.db"].map(|path| world.state_of(path));
        assert_eq!(states, ["committed", "modified", "untracked", "untracked"], "{damage}");
    }
}

#[test]
fn no_changed_byte_of_the_index_makes_an_edit_committed() {
    let world = telling(FILES);
    world.settle();
    let (sound, mut client) = (std::fs::read(world.path(".git/index")).unwrap(), world.serve(Era::Stateless));
    for (at, flip) in (0..sound.len()).flat_map(|at| [(at, 0x01), (at, 0xff)]) {
        let mut index = sound.clone();
        index[at] ^= flip;
        world.write(".git/index", index);
        for (path, state) in [("a", ": committed"), ("b", ": modified")] {
            client.call(&delete_file(path)).error("denied").says(state);
        }
    }
}

#[test]
fn what_cannot_be_read_back_is_not_committed() {
    let object = |name| format!("f=.git/objects/$(git rev-parse {name} | sed 's|..|&/|'); rm -f $f");
    for (damage, state) in [
        (object("HEAD:a"), "modified"),
        (object("HEAD:a") + "; : >$f", "modified"),
        (object("HEAD^{tree}"), "none"),
        (object("HEAD"), "none"),
        ("echo junk >.git/HEAD".into(), "none"),
        (": >.git/refs/heads/main".into(), "none"),
        ("echo '[broken' >>.git/config".into(), "none"),
        ("rm .git/config; mkfifo .git/config".into(), "none"),
        ("rm -rf .git/objects".into(), "none"),
        ("rm -rf .git; mkdir .git".into(), "none"),
        ("rm -rf .git; echo 'gitdir: nowhere' >.git".into(), "none"),
    ] {
        let world = telling(FILES);
        world.settle();
        world.sh(&damage);
        assert_eq!(world.state_of("a"), state, "{damage}");
    }
}
