//! Git commands are turned away only where they would lose something.

use std::process::Command;

use crate::{
    all_pass, all_refused,
    support::{World, run},
};

const DISCARDING: &str = "
    git reset --hard
    git reset --hard HEAD~1
    cd docs && git reset --hard
    git checkout .
    git checkout -- src/a.rs
    git checkout src
    git checkout HEAD src/a.rs
    git checkout -f main
    git restore '*.rs'
    git restore --staged --worktree :/
    git -C src restore a.rs
    git switch --discard-changes main
    git stash push docs && git reset --hard
    git add docs && git commit -m docs && git reset --hard
    cd docs && git add . && git commit -m docs && git reset --hard
    git commit -am done; git reset --hard
    git commit -am done || git reset --hard
    git diff --name-only | xargs git checkout
    git checkout $(git ls-files -m)
";

fn shell(world: &World, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(&world.root).env_clear().env("HOME", &world.home);
    run(command.env("PATH", std::env::var_os("PATH").unwrap())).exits(0);
}

fn repository() -> World {
    let world = World::new();
    world.write(world.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
    world.files(&["src/a.rs", "src/b.rs", "docs/guide.md"]);
    world.write(".gitignore", "target\n");
    shell(&world, "git init -q; git add -A; git commit -qm files");
    world.files(&["untracked", "target/out"]);
    world
}

#[test]
fn with_no_changes_all_pass() {
    let world = repository();
    all_pass(&world, DISCARDING);
    all_pass(&world, "git stash drop");
}

#[test]
fn changes_that_would_be_discarded_are_named() {
    let world = repository();
    world.write("src/a.rs", "changed");
    all_refused(&world, "unsaved work in src/a.rs.", DISCARDING);
    all_refused(&world, "unsaved work in src/a.rs.", "git stash; make; git stash pop; git checkout .");
    all_refused(&world, "stashed work", "git stash && git stash drop");
    shell(&world, "git add src");
    all_refused(&world, "unsaved work in src/a.rs.", "git reset --hard");
    all_refused(&world, "Name its folder", "cd $somewhere && git reset --hard");
}

#[test]
fn commands_that_leave_the_changes_pass() {
    let world = repository();
    world.write("src/a.rs", "changed");
    let lines = "
        git checkout -b topic; git checkout main; git switch main; git checkout $branch; git checkout -
        git reset; git reset --soft HEAD~1; git restore --staged .
        git checkout -- docs src/b.rs; git restore '*.md'
        cd docs && git checkout .
        git stash push -- src/a.rs
        git stash && git reset --hard
        git add -A && git commit -m done && git reset --hard origin/main
        git add . && git commit -m done && git checkout .
        cd src && cd $(git rev-parse --show-toplevel) && git checkout docs
        git commit -am done && git reset --hard origin/main
    ";
    all_pass(&world, lines);
}

#[test]
fn a_stash_and_a_worktree_hold_unsaved_work_too() {
    let world = repository();
    shell(&world, "echo more >> src/a.rs; git stash -q; git worktree add -q linked");
    all_refused(&world, "stashed work", "git stash drop\ngit -C linked stash clear");
    world.files(&["linked/target/out"]);
    all_pass(&world, "git stash pop; git worktree remove --force linked");
    world.files(&["linked/new/notes"]);
    all_refused(&world, "unsaved work in new/notes.", "git worktree remove --force linked");
}
