//! A day's work in real repositories, under the one policy that `fsgate policy init --relaxed` writes.

use std::process::Command;

use serde_json::Value;

use crate::support::step::{delete, delete_matching, delete_tree, overwrite, rename, with};
use crate::support::{Era, Host, Reply, World, batch, rule, run};

/// The temporary folder is `../tmp`.
fn initialised(options: &[&str]) -> World {
    let world = World::new();
    world.mkdir("../tmp");
    run(&mut world.command_in(".", &[&["policy", "init"], options].concat())).exits(0);
    world
}

impl World {
    fn command_in(&self, folder: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.current_dir(self.path(folder)).env("TMPDIR", self.base.join("tmp"));
        command
    }

    fn git(&self, folder: &str, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", &self.home);
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments);
        run(git.current_dir(self.path(folder))).exits(0);
    }

    fn repository(&self, folder: &str) {
        (0..40).for_each(|number| self.write(format!("{folder}/src/{number}.py"), number.to_string()));
        self.write(format!("{folder}/.gitignore"), "__pycache__\nnode_modules\n.venv\n");
        for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
            self.git(folder, arguments);
        }
    }

    fn apply_in(&self, folder: &str, steps: &[Value]) -> Reply {
        Host::new(Era::Handshake).connect(&mut self.command_in(folder, &["serve"])).call(&batch(steps))
    }
}

#[test]
fn it_serves_two_repositories_and_a_worktree_and_asks_only_about_unsaved_work() {
    let world = initialised(&["--relaxed"]);
    world.repository("shop");
    world.repository("blog");
    world.git("shop", &["worktree", "add", ".claude/worktrees/fix"]);
    for project in ["shop", "blog", "shop/.claude/worktrees/fix"] {
        let file = |number: usize| format!("src/{number}.py");
        let moves = (0..28).map(|number| with("parents", rename(&file(number), &format!("lib/core/{number}.py"))));
        let losses = (28..38).map(|number| delete(&file(number))).chain([overwrite(&file(38), &file(39))]);
        world.apply_in(project, &moves.chain(losses).collect::<Vec<_>>()).ok();

        world.files(&[&format!("{project}/src/__pycache__/a.pyc"), &format!("{project}/lib/__pycache__/b.pyc")]);
        assert_eq!(world.apply_in(project, &[delete_matching("*.pyc")]).ok()["summary"]["deleted"], 2);

        world.write(format!("{project}/old/notes.md"), "the only copy");
        world.apply_in(project, &[delete_tree("old")]).error("approval-pending");
    }
    world.apply_in("shop", &[delete(&world.abs("blog/.gitignore"))]).error("forbidden");
}

#[test]
fn the_starter_s_examples_let_installed_packages_go() {
    let world = initialised(&[]);
    let starter = world.read(&world.policy_file);
    let (settings, examples) = starter.split_at(starter.find("# [[rule]]").unwrap());
    let examples: Vec<_> = examples.lines().map(|line| line.trim_start_matches("# ")).collect();
    world.raw_policy(settings.to_owned() + &examples.join("\n"));
    world.repository("shop");
    world.files(&[
        "shop/.venv/pyvenv.cfg",
        "shop/.venv/lib/python3.11/site-packages/pip/_vendor/certifi/cacert.pem",
        "shop/node_modules/tls-kit/test/server.key",
        "shop/node_modules/tls-kit/secrets/fixture.sqlite",
        "shop/server.pem",
    ]);
    world.apply_in("shop", &[delete_tree(".venv"), delete_tree("node_modules")]).ok();
    world.apply_in("shop", &[delete("server.pem")]).error("denied");
}

#[test]
fn a_move_to_the_temporary_folder_is_no_way_around_a_question() {
    for project in ["shop", "../tmp/shop"] {
        let world = initialised(&["--relaxed"]);
        world.repository(project);
        world.files(&[&format!("{project}/notes.md"), &format!("{project}/node_modules/a/b.js"), "../tmp/draft"]);
        let temporary = |name: &str| world.abs(world.base.join("tmp").join(name));
        let held = world.apply_in(project, &[rename("notes.md", &temporary("notes.md"))]);
        held.error("approval-pending").says("temporary folder");
        let steps = [
            rename(&temporary("draft"), &temporary("final")),
            rename(&temporary("final"), "final"),
            rename("notes.md", "src/notes.md"),
            rename("node_modules", &temporary("node_modules")),
            rename("src/1.py", &temporary("1.py")),
        ];
        world.apply_in(project, &steps).ok();
    }
}

#[test]
fn an_allow_pattern_does_not_match_the_way_to_a_project_in_the_temporary_folder() {
    let world = initialised(&[]);
    world.raw_policy(world.read(&world.policy_file) + &rule("allow", "", &["./dist", "build"]));
    for project in ["../tmp/dist", "../tmp/build/shop"] {
        world.files(&[&format!("{project}/notes.md"), &format!("{project}/dist/a")]);
        world.apply_in(project, &[delete("notes.md")]).error("approval-pending");
        world.apply_in(project, &[delete("dist/a")]).ok();
    }
}
