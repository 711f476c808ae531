//! Files that are written in place: which version is kept, and for how long.

use crate::project::{project, python};
use crate::support::{rule, run};

fn edit(path: &str) -> String {
    python(&format!(
        "f = open(os.path.expanduser(\"{path}\"), \"r+\"); f.read(); f.seek(0); f.write(\"new\"); f.truncate()"
    ))
}

#[test]
fn an_edit_that_ends_by_truncating_keeps_the_old_version_alone() {
    for path in ["note", "~/.profile", "~/.ssh/config"] {
        let world = project(&format!("mkdir ~/.ssh; printf 'the old text' >{path}"));
        world.guarded(&edit(path)).exits(0);
        assert_eq!(world.kept(), ["the old text"], "{path}");
    }
}

#[test]
fn a_key_comes_back_under_another_name() {
    let world = project("mkdir ~/.ssh; printf secret >~/.ssh/key");
    world.assert_keeps("echo x >~/.ssh/key", "secret");
    let key = world.abs(world.home.join(".ssh/key"));
    world.confirmed(&["restore", "--overwrite", &key]).exits(1).says("--to");
    world.confirmed(&["restore", &key, "--to", "key"]).exits(0);
    assert_eq!(world.read("key"), "secret");
}

#[test]
fn a_deny_rule_stops_the_opening_in_a_hidden_folder_too() {
    let world = project("mkdir ~/.app; printf 'the old text' >~/.app/settings");
    world.raw_policy(rule("deny", "", &["~/.app"]));
    world.guarded(&edit("~/.app/settings")).exits(1).says("denies");
    assert_eq!(world.read(world.home.join(".app/settings")), "the old text");
}

#[test]
fn programs_open_their_own_databases_unnoticed() {
    let open = r#"import sqlite3; base = sqlite3.connect(os.path.expanduser("~/.db"), isolation_level=None)"#;
    let change = r#"base.execute("create table if not exists t(x)"); base.execute("insert into t values (1)")"#;
    let insert = python(&format!("{open}; {change}"));
    project(&insert).assert_passes(&insert);
}

#[test]
fn the_copy_stays_while_a_descriptor_outlives_its_opener() {
    let world = project("put note");
    let script = "exec 3<>note; (await $T/go; echo XXXX >&3; echo >$T/done) >/dev/null 2>&1 &";
    world.guarded(script).exits(0);
    world.release("go");
    world.await_line("done");
    assert_eq!((world.read("note"), world.kept()), ("XXXX\n".into(), vec!["note".into()]));
}

#[test]
fn many_openers_do_not_use_up_the_supervisors_descriptors() {
    let world = project("for n in $(seq 400); do echo old >f$n; done");
    let script = "ulimit -n 300; fsgate run -- sh -ec 'for f in f*; do (echo new 1<>$f); done'";
    run(&mut world.bare(script)).exits(0);
    assert_eq!(world.kept().len(), 400);
}

#[test]
fn shortening_a_large_file_keeps_it_whole() {
    let world = project("truncate -s 70M big; echo end >>big");
    world.guarded("truncate -s 60M big").exits(0);
    world.undo_run();
    assert_eq!(world.sh("tail -c 4 big"), "end\n");
}
