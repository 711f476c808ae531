//! Undoing a command or a whole run, and restoring what one took.

use crate::project::project;

#[test]
fn one_command_is_undone_and_the_others_stay() {
    let world = project("put a b c; commit");
    world.agent(&["rm a", "echo >b; mv c d"]);
    let first = world.entries()[0]["id"].as_str().unwrap().to_owned();
    world.confirmed(&["undo", &first]).exits(0);
    assert_eq!(["a", "b", "d"].map(|path| world.read(path)), ["a", "\n", "c"]);
    world.confirmed(&["undo", &first]).exits(1).says("undone already");

    world.undo_run();
    assert_eq!(["a", "b", "c"].map(|path| world.read(path)), ["a", "b", "c"]);
    world.confirmed(&["undo", &world.last("run")]).exits(1).says("undone already");
}

#[test]
fn an_undo_removes_nothing_new_and_keeps_what_it_replaces() {
    let world = project("put a b d/c; commit");
    world.guarded("rm -r a d; put new a/inner d/other; printf changed >b").exits(0);
    world.write("b", "the person's own");
    world.undo_run();
    assert_eq!(["a", "b", "d/c", "d/other", "new"].map(|path| world.read(path)), ["a", "b", "d/c", "d/other", "new"]);
    world.confirmed(&["restore", "b", "a/inner", "--to", "back/"]).exits(0);
    assert_eq!(["back/b", "back/inner"].map(|path| world.read(path)), ["the person's own", "a/inner"]);
}

#[test]
fn a_dry_run_changes_nothing_and_an_undo_can_be_undone() {
    let world = project("put a b; commit");
    world.guarded("rm a; echo >b").exits(0);
    let after = world.work_tree();
    world.unchanged_by(|| world.confirmed(&["undo", "--dry-run", &world.last("run")])).exits(0);
    let undo = world.confirmed(&["undo", "--json", &world.last("run")]).reply().ok();
    world.confirmed(&["undo", undo["id"].as_str().unwrap()]).exits(0);
    assert_eq!(world.work_tree(), after);
}

#[test]
fn tangled_commands_are_undone() {
    for calls in [
        &["mv a t; mv b a; mv t b"][..],
        &["mv d e; echo >e/c; rm e/inner/x; mv e f"],
        &["echo 1 >a", "mv a z", "echo 2 >z", "echo 3 >a", "echo 4 >a", "rm z"],
        &["rm -r d; ln -s . d"],
        &["rm -r d; echo >d", "rm d"],
        &["mkdir n; mv a n; mv n m; rm -r m"],
        &["mv a z; ln z a; echo >z"],
        &["ln a z; mv a y; echo >z"],
        &["mv d e; mkdir d; mv e/c d/c; rm -r e"],
        &["put n/x", "mv n/x n/y", "rm -r n; put n", "rm a"],
        &["mv a __pycache__", "rm __pycache__"],
        &["for n in $(seq 15); do echo $n >a; done", "mv a z", "for n in $(seq 15); do echo $n >z; done"],
        &["for n in $(seq 15); do echo $n >t; mv t a; done; rm a"],
        &["for n in $(seq 15); do mv a a~; echo $n >a; rm a~; done"],
    ] {
        let world = project("put a b d/c d/inner/x; commit");
        let before = world.work_tree();
        world.agent(calls);
        let undo = world.confirmed(&["undo", &world.last("run")]);
        let after = world.work_tree();
        assert!(before.iter().all(|(path, entry)| after.get(path) == Some(entry)), "{calls:?} {undo:#?} {after:#?}");
    }
}

#[test]
fn what_has_taken_the_name_of_a_folder_on_the_way_goes_to_the_trash() {
    for replacement in ["printf new >d", "ln -s e d", "ln -s missing d", "ln -s d d"] {
        let world = project("put d/a e/b; commit");
        world.agent(&["rm d/a", &format!("rmdir d; {replacement}")]);
        let (first, run) = (world.entries()[0]["id"].as_str().unwrap().to_owned(), world.last("run"));
        world.confirmed(&["undo", if replacement.starts_with("ln") { &run } else { &first }]).exits(0);
        assert!(world.metadata("d").is_dir() && world.read("d/a") == "d/a", "{replacement}");
    }
}

#[test]
fn a_link_in_the_place_of_a_folder_that_came_and_went_does_not_stop_the_undo_of_a_run() {
    let world = project("put a b; commit");
    let host = "!os.mkdir('n'); subprocess.run(['touch', 'n/x']); subprocess.run(['rm', 'n/x', 'a']); os.rmdir('n')";
    world.agent(&[host, "ln -s . n; rm b"]);
    world.undo_run();
    assert_eq!(world.read("a"), "a");
}

#[test]
fn a_link_that_the_person_has_put_in_a_folders_place_is_an_obstacle() {
    let world = project("put d/a; commit");
    world.guarded("rm d/a").exits(0);
    world.sh("sleep 0.03; mv d e; ln -s e d");
    world.unchanged_by(|| world.confirmed(&["undo", &world.last("id")])).exits(1).says("now leads to");
}

#[test]
fn a_file_that_was_restored_already_is_no_obstacle() {
    let world = project("put a b c; commit");
    let before = world.work_tree();
    world.guarded("rm a b; echo >c").exits(0);
    world.confirmed(&["restore", "--overwrite", "a", "c"]).exits(0);
    world.undo_run();
    assert_eq!(world.work_tree(), before);
}

#[test]
fn a_folder_that_rm_took_is_listed_and_restored_as_one() {
    let world = project("put d/a d/inner/b; mkdir d/empty; ln -s a d/link; chmod 700 d/inner; commit");
    let before = world.work_tree();
    world.guarded("rm -rf d").exits(0);
    world.run(&["trash"]).exits(0).says("d/ ").says("1 item");
    world.confirmed(&["restore", "d"]).exits(0);
    assert_eq!((world.work_tree(), world.kept()), (before, vec![]));
}

#[test]
fn a_folder_comes_back_as_it_was_when_it_went() {
    let world = project("put d/a d/b d/c d/inner/x; commit");
    world.approver("exit 0", "");
    world.guarded("printf new >d/a; mv d/inner d/moved; rm d/c; mkdir d/c; rm -rf d").exits(0);
    world.confirmed(&["restore", "d"]).exits(0);
    assert_eq!(["d/a", "d/b", "d/moved/x"].map(|path| world.read(path)), ["new", "d/b", "d/inner/x"]);
}

#[test]
fn a_folder_that_several_processes_emptied_comes_back_whole() {
    let world = project("put d/a d/inner/b; commit");
    let before = world.work_tree();
    world.guarded("find d -type f -exec rm {} ';'; rmdir d/inner d").exits(0);
    world.confirmed(&["restore", "d"]).exits(0);
    assert_eq!(world.work_tree(), before);
}

#[test]
fn a_part_of_such_a_folder_is_restored_by_itself() {
    let world = project("put d/a d/inner/b d/inner/c; chmod 700 d; commit");
    world.guarded("rm -rf d").exits(0);
    world.confirmed(&["restore", "d/inner"]).exits(0);
    assert_eq!((world.read("d/inner/c"), world.kept()), ("d/inner/c".into(), vec!["d/a".into()]));
    assert_eq!(world.sh("stat -c %a d"), "700\n", "what was private stays so");
}

#[test]
fn purging_such_a_folder_takes_all_of_it() {
    let world = project("put d/a d/inner/b z; commit");
    world.guarded("rm -rf d z").exits(0);
    world.confirmed(&["purge", "d"]).exits(0);
    assert_eq!(world.kept(), ["z"]);
}

#[test]
fn an_ordinary_user_gets_read_only_files_and_folders_back() {
    let mut world = project("put d/a d/inner/b; mkdir d/closed; commit; chmod 400 d/a; chmod 500 d/closed");
    world.drop_privileges();
    let before = world.work_tree();
    for way in ["undo", "restore"] {
        world.guarded("rm -rf d").exits(0);
        world.confirmed(&[way, &if way == "undo" { world.last("id") } else { "d".into() }]).exits(0);
        assert_eq!(world.work_tree(), before, "{way}");
    }
}

#[test]
fn a_project_on_a_second_file_system_keeps_there() {
    let world = crate::support::World::two_disks();
    world.raw_policy("");
    world.write(world.disk("a"), "a");
    world.write(world.disk("d/b"), "b");
    let before = world.snapshot();
    world.approver("exit 0", "");
    world.write("../functions", "");
    world.sh(&format!("cd {}; fsgate run -- sh -c 'echo >a; rm -r d'", world.disk("")));
    let changes = world.entries().pop().unwrap()["changes"].take();
    assert!(changes.as_array().unwrap().iter().all(|step| step["kept_in"].as_str().unwrap().starts_with("/dev/shm/")));
    world.undo_run();
    assert_eq!(world.snapshot(), before);
}
