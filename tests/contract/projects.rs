//! `current_project` makes one policy serve every repository.

use std::process::Command;

use crate::support::{ALLOW_ALL, Era, Host, Reply, World, batch, delete_file, rule, run, run_with_input, step};

/// A home with the repositories `shop` and `blog`, a worktree of shop inside it and one beside it, and a plain folder.
pub fn projects() -> World {
    let world = World::new();
    for project in ["shop", "shop/src", "blog", "shop/.claude/worktrees/fix", "shop-fix", "plain", ""] {
        world.write(world.home.join(project).join("notes.md"), project);
    }
    // A repository for dotfiles does not make all of home a work tree.
    for marker in ["shop/.git/HEAD", "blog/.git/HEAD", "shop/.claude/worktrees/fix/.git", "shop-fix/.git", ".git/HEAD"]
    {
        world.write(world.home.join(marker), "");
    }
    world
}

fn following_projects(rest: &str) -> World {
    let world = projects();
    world.raw_policy(format!("current_project = true\n{rest}"));
    world
}

impl World {
    fn command_in(&self, start: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.current_dir(self.home.join(start));
        command
    }

    fn delete_from(&self, start: &str, path: &str) -> Reply {
        run_with_input(&mut self.command_in(start, &["call"]), delete_file(path).to_string()).reply()
    }
}

#[test]
fn the_root_is_the_top_of_the_work_tree_that_holds_the_start() {
    for (start, top) in [
        ("shop", "shop"),
        ("shop/src", "shop"),
        ("shop-fix", "shop-fix"),
        ("shop/.claude/worktrees/fix", "shop/.claude/worktrees/fix"),
    ] {
        let world = following_projects(ALLOW_ALL);
        world.write(world.home.join(top).join("second"), "");
        let mut client = Host::new(Era::Handshake).connect(&mut world.command_in(start, &["serve"]));
        for outside in ["~/blog/notes.md", &format!("~/{top}/../notes.md")] {
            world.delete_from(start, outside).error("forbidden").hints(&world.abs(world.home.join(top)));
            client.call(&delete_file(outside)).error("forbidden");
        }
        world.delete_from(start, &format!("~/{top}/second")).ok();
        assert_eq!(
            client.call(&delete_file("notes.md")).ok()["path"],
            world.abs(world.home.join(start).join("notes.md"))
        );
    }
}

#[test]
fn relative_patterns_mean_each_project_s_own_files() {
    let world = following_projects(&(rule("allow", "", &["./dist"]) + &rule("deny", "", &["./secret"])));
    for project in ["shop", "blog", "shop/.claude/worktrees/fix"] {
        for (path, outcome) in [("dist/a", "ok"), ("src/dist/a", "approval-pending"), ("secret", "denied")] {
            world.write(world.home.join(project).join(path), "");
            assert_eq!(world.delete_from(project, path).outcome(), outcome, "{path} in {project}");
        }
    }
}

#[test]
fn outside_git_only_the_server_has_a_project() {
    let world = following_projects(ALLOW_ALL);
    for start in ["plain", "", "..", "/"] {
        world.delete_from(start, "~/plain/notes.md").error("forbidden").hints("git work tree");
    }
    let mut client = Host::new(Era::Handshake).connect(&mut world.command_in("plain", &["serve"]));
    client.call(&delete_file("notes.md")).ok();
    client.call(&delete_file("~/notes.md")).error("forbidden");
}

#[test]
fn neither_home_nor_a_folder_above_it_is_a_project() {
    let world = following_projects(ALLOW_ALL);
    world.write(world.base.join(".git/HEAD"), "");
    for start in ["", "..", "/"] {
        run(&mut world.command_in(start, &["serve"])).exits(2).says("no root");
    }
    world.delete_from("../root", "~/notes.md").error("forbidden");

    world.mkdir("users/me");
    world.symlink("../linked-home", "root/users/me");
    run(world.command_in("../root/users", &["serve"]).env("HOME", world.base.join("linked-home")))
        .exits(2)
        .says("no root");
}

#[test]
fn the_policy_s_roots_stay_beside_the_project() {
    let world = following_projects(&format!("roots = [\"~/plain\", \"~/shop\"]\n{ALLOW_ALL}"));
    let checked = run(&mut world.command_in("shop/src", &["policy", "check"])).exits(0).stdout;
    let roots: Vec<_> = checked.lines().filter_map(|line| line.strip_prefix("Root: ")).collect();
    assert_eq!(roots, ["shop", "plain"].map(|root| world.abs(world.home.join(root))));
    world.delete_from("", "blog/notes.md").error("forbidden").hints("no git work tree").hints("plain");
    world.delete_from("blog", "~/plain/notes.md").ok();
    world.delete_from("blog", "notes.md").ok();
}

#[test]
fn the_server_s_arguments_replace_the_project_too() {
    let world = following_projects(ALLOW_ALL);
    let mut client = Host::new(Era::Handshake).connect(&mut world.command_in("shop", &["serve", "~/blog"]));
    client.call(&delete_file("~/shop/notes.md")).error("forbidden");
    client.call(&delete_file("notes.md")).error("invalid-params");
}

#[test]
fn a_relative_path_never_falls_back_on_the_temporary_folder() {
    for (roots, meant) in [(r#"["~/plain"]"#, None), (r#"["~/plain", "~/blog"]"#, Some("blog/notes.md"))] {
        let world = following_projects(&format!("roots = {roots}\n{ALLOW_ALL}"));
        let mut command = world.command_in("", &["serve"]);
        let mut client = Host::new(Era::Handshake).connect(command.env("TMPDIR", world.home.join("plain")));
        let reply = client.call(&delete_file("notes.md"));
        match meant {
            Some(meant) => assert_eq!(reply.ok()["path"], world.abs(world.home.join(meant))),
            None => {
                reply.error("invalid-params").hints("absolute");
                client.call(&batch(&[step::delete_matching("*.md")])).error("invalid-params").says("*.md is relative");
            }
        }
    }
}

#[test]
fn a_bad_unguarded_pattern_is_a_fault_in_the_policy() {
    let world = World::with_policy("unguarded = [\"./cache\", \"a/**b\"]\n");
    world.run(&["policy", "check"]).exits(2).says("line 2").says("bad pattern \"a/**b\"");
}
