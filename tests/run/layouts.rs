//! Work that lies inside something expendable, and repositories in unusual places.

use crate::project::project;
use crate::support::run;

#[test]
fn a_folder_that_is_build_output_is_looked_into_before_it_moves_away() {
    let world = project("put env/pyvenv.cfg env/lib/a env/notes node_modules/own/work; git init -q node_modules/own");
    world.assert_stops("mv env $T/env", "approval-pending").says("env/notes");
    world.assert_stops("mv node_modules $T/modules", "approval-pending");
    world.sh("rm -r env/notes node_modules/own");
    world.assert_passes("mv env node_modules $T");
}

#[test]
fn a_script_from_before_an_environment_is_no_build_output() {
    let world = project("put tools/bin/deploy; sleep 1.1; put tools/pyvenv.cfg tools/bin/pip");
    world.assert_passes("rm tools/bin/pip");
    world.assert_stops("rm tools/bin/deploy", "approval-pending");
}

#[test]
fn a_work_tree_inside_a_bare_repository_is_not_gits_own() {
    let world = project(
        "put a; commit; git clone -q --bare . ~/r.git; git -C ~/r.git worktree add -q feat; printf edit >~/r.git/feat/a",
    );
    world.assert_stops("git -C ~/r.git/feat reset --hard", "approval-pending");
    assert_eq!(world.read(world.home.join("r.git/feat/a")), "edit");
}

#[test]
fn git_works_unasked_in_a_folder_of_any_name() {
    let world = project("put a; commit; git init -q --separate-git-dir ~/history; put b");
    world.assert_passes("commit; git gc -q");
}

#[test]
fn an_agent_behind_a_launcher_still_has_separate_commands() {
    let world = project("");
    let agent = "import subprocess\nfor line in ['printf work >new', 'rm new']: subprocess.run(['sh', '-c', line])";
    world.write(world.base.join("agent.py"), agent);
    world.write(world.base.join("launch"), "exec python3 $T/agent.py");
    run(&mut world.guard(&["bash", &world.abs(world.base.join("launch"))])).exits(0);
    assert_eq!(world.kept(), ["work"]);
}

#[test]
fn a_committed_file_stays_so_under_another_name() {
    let world = project("put a b c; commit");
    assert_eq!(world.guarded("mv a a~; printf new >a; rm a~").exits(0).stderr, "");
    world.agent(&["mv b moved", "rm moved", "mv c edited; echo more >>edited"]);
    assert_eq!(world.kept(), ["a", "b"]);
    world.assert_stops("rm edited", "approval-pending");
}
