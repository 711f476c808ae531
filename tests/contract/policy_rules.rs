//! Which paths a rule matches, and which rule wins.

use crate::support::{ALLOW_ALL, Era, Host, World, delete_file, rule, step};

const ALLOW: &str = "ok";
const ASK: &str = "approval-pending";
const DENY: &str = "denied";

/// Makes each file, deletes it, and checks the outcome and the disk.
#[track_caller]
fn assert_deletes(world: &World, cases: &[(&str, &str)]) {
    for &(path, outcome) in cases {
        world.files(&[path]);
        let reply = world.delete_file(path);
        assert_eq!(reply.outcome(), outcome, "{path}: {reply:?}");
        assert_eq!(world.exists(path), outcome != ALLOW, "{path}");
    }
}

#[test]
fn with_no_policy_or_no_match_every_call_asks() {
    for world in [World::new(), World::with_policy(&rule("allow", "", &["other"]))] {
        assert_deletes(&world, &[("a", ASK)]);
        world.unchanged_by(|| world.move_file("a", "b")).error(ASK).says("fsgate review");
    }
}

#[test]
fn unattended_denies_at_once_what_would_ask() {
    let world = World::with_policy(&format!("unattended = true\n{}", rule("allow", "", &["*.log"])));
    assert_deletes(&world, &[("a.log", ALLOW), ("a", DENY)]);
    world.delete_file("a").error(DENY).says("nobody");
}

#[test]
fn deny_beats_ask_beats_allow_in_any_order() {
    let mut rules = [rule("allow", "", &["a*"]), rule("ask", "", &["ab*"]), rule("deny", "", &["abc"])];
    for turn in 0..6 {
        rules.swap(turn % 2, 2);
        let world = World::with_policy(&rules.concat());
        assert_deletes(&world, &[("a", ALLOW), ("ab", ASK), ("abc", DENY)]);
    }
}

#[test]
fn a_denial_carries_the_rule_s_reason() {
    let world = World::with_policy(&(rule("deny", "", &["db"]) + "reason = \"The only copy\"\n"));
    world.files(&["db"]);
    world.delete_file("db").error(DENY).says("The only copy").says(&world.abs("db"));
}

#[test]
fn a_rule_covers_only_its_actions() {
    let world = World::with_policy(&(rule("allow", "write", &["w*"]) + &rule("allow", "delete", &["d*"])));
    assert_deletes(&world, &[("w1", ASK), ("d1", ALLOW)]);
    world.files(&["d1"]);
    world.move_file("w1", "w2").ok();
    world.move_file("d1", "d2").error(ASK);
}

#[test]
fn patterns_match_as_documented() {
    for (pattern, matching, others) in [
        ("*.log", &["a.log", "x/y/a.log", ".log", "old.log/inner"][..], &["a.logs", "log"][..]),
        ("target", &["target/a/b", "x/target/a"], &["targets/a", "my-target"]),
        ("target/", &["target/a"], &["targets/a"]),
        ("./target", &["target/a/b"], &["x/target/a"]),
        ("src/*.rs", &["src/a.rs"], &["src/x/a.rs", "x/src/a.rs"]),
        ("src/**/*.rs", &["src/a.rs", "src/x/y/a.rs"], &["a.rs", "src/a.c"]),
        ("**/gen/*.c", &["gen/a.c", "x/y/gen/a.c"], &["gen/x/a.c"]),
        ("./out/**", &["out/a", "out/x/a"], &["x/out/a"]),
        ("a?[0-9]", &["ab1"], &["a/1", "abc"]),
        ("*.{o,tmp}", &["a.o", "x/a.tmp"], &["a.c"]),
    ] {
        let world = World::with_policy(&rule("allow", "", &[pattern]));
        matching.iter().for_each(|path| assert_deletes(&world, &[(path, ALLOW)]));
        others.iter().for_each(|path| assert_deletes(&world, &[(path, ASK)]));
        world.policy(&rule("deny", "", &[pattern]));
        matching.iter().for_each(|path| assert_deletes(&world, &[(path, DENY)]));
        others.iter().for_each(|path| assert_deletes(&world, &[(path, ASK)]));
    }
}

#[test]
fn a_relative_pattern_does_not_see_the_root_s_own_name() {
    let world = World::with_policy(&rule("allow", "", &["root", "world-*"]));
    assert_deletes(&world, &[("a", ASK)]);
    world.policy(&(rule("deny", "", &["root", "world-*"]) + ALLOW_ALL));
    assert_deletes(&world, &[("a", ALLOW)]);
}

#[test]
fn an_absolute_pattern_resolves_home_and_the_links_in_its_prefix() {
    let world = World::new();
    world.mkdir("we[i]rd {1}");
    world.symlink("../home/code", world.path("we[i]rd {1}"));
    world.policy(&rule("allow", "", &["~/code/*.o", &world.abs("later/**")]));
    let cases = [("we[i]rd {1}/a.o", ALLOW), ("we[i]rd {1}/x/a.o", ASK), ("a.o", ASK), ("later/a", ALLOW)];
    assert_deletes(&world, &cases);
}

#[test]
fn deny_and_ask_ignore_case_and_unicode_form_but_allow_is_exact() {
    let names = ["Caf\u{e9}", "CAF\u{c9}", "cafe\u{301}"];
    let world = World::new();
    for (policy, outcomes) in [
        (rule("deny", "", &names[..1]) + ALLOW_ALL, [DENY; 3]),
        (rule("ask", "", &names[2..]) + ALLOW_ALL, [ASK; 3]),
        (rule("deny", "", &["caf?"]) + ALLOW_ALL, [DENY; 3]),
        (rule("allow", "", &names[..1]), [ALLOW, ASK, ASK]),
    ] {
        world.policy(&policy);
        for (name, outcome) in names.into_iter().zip(outcomes) {
            assert_deletes(&world, &[(name, outcome)]);
            let _ = std::fs::remove_file(world.path(name));
        }
    }
}

#[test]
fn deny_sees_the_given_and_the_real_path_but_allow_only_the_real_one() {
    let world = World::with_policy(&(rule("deny", "", &["secret", "vault"]) + &rule("allow", "", &["tmp", "plain"])));
    for (link, target) in [("door", "secret"), ("vault", "plain"), ("tmp", "src")] {
        world.mkdir(target);
        world.symlink(link, target);
    }
    assert_deletes(
        &world,
        &[("door/a", DENY), ("vault/a", DENY), ("./vault//a", DENY), ("plain/a", ALLOW), ("tmp/a", ASK)],
    );
}

#[test]
fn deny_holds_below_the_policy_s_roots_and_the_server_s() {
    let world = World::with_policy(&(rule("deny", "", &["./app/db", "./cache"]) + ALLOW_ALL));
    world.files(&["app/db", "app/cache", "app/other"]);
    let mut client = Host::new(Era::Stateless).connect(&mut world.command(&["serve", "app"]));
    client.call(&delete_file("db")).error(DENY);
    client.call(&delete_file("cache")).error(DENY);
    client.call(&delete_file("other")).ok();
}

#[test]
fn without_roots_relative_patterns_only_restrict() {
    let world = World::new();
    world.raw_policy(rule("deny", "", &["./db/main"]) + &rule("allow", "", &["*.log"]));
    assert_deletes(&world, &[("x/db/main", DENY), ("a.log", ASK)]);
    world.delete_file("a.log").error(ASK).says("roots");
    world.run(&["policy", "check"]).exits(0).says("roots");
}

#[test]
fn built_in_rules_ask_though_all_is_allowed() {
    let world = World::allowing();
    let guarded = ".git/HEAD x/.git/config .GIT/HEAD .env x/.env.local .mcp.json .claude/settings.json \
                   .cursor/mcp.json .codex/config.toml .gemini/settings.json x/.vscode/mcp.json";
    guarded.split_whitespace().for_each(|path| assert_deletes(&world, &[(path, ASK)]));
    assert_deletes(&world, &[(".gitignore", ALLOW), (".envrc", ALLOW), ("a.env", ALLOW)]);
    world.files(&["a"]);
    world.move_file("a", ".git/hook").error(ASK);
    world.move_file(".env", "b").error(ASK);
}

#[test]
fn putting_a_file_where_hosts_run_it_asks() {
    let world = World::allowing();
    world.files(&["script", "ready/hooks/pre.json", ".claude/worktrees/fix/a"]);
    for folder in [".github/hooks", ".GitHub/agents", ".agents/skills", "app/.copilot", ".claude/worktrees/fix/.claude"]
    {
        world.apply(&[step::make_dir(folder), step::rename("script", &format!("{folder}/run"))]).error(ASK);
    }
    world.apply(&[step::rename("ready", ".github")]).error(ASK).says(".github/hooks");
    world.symlink("link", "ready");
    world.apply(&[step::rename("link", ".github")]).error(ASK);
    world
        .apply(&[step::make_dir(".github/ISSUE_TEMPLATE"), step::rename("script", ".github/ISSUE_TEMPLATE/hooks")])
        .ok();
    world.move_file(".claude/worktrees/fix/a", ".claude/worktrees/fix/b").ok();
}

#[test]
fn the_settings_of_tools_that_run_commands_ask_and_ordinary_project_files_do_not() {
    let world = World::allowing();
    let put = |path: &str| {
        world.files(&["script"]);
        world.mkdir(std::path::Path::new(path).parent().unwrap().to_str().unwrap());
        world.move_file("script", path)
    };
    let guarded = ".husky/pre-commit .devcontainer/devcontainer.json .devcontainer.json .windsurf/hooks.json \
                   opencode.json app/OpenCode.jsonc .opencode/plugins/a.ts .clinerules/hooks/PreToolUse \
                   .kiro/settings/mcp.json .roo/mcp.json lefthook.yml .lefthook-local.yml .pre-commit-config.yaml";
    guarded.split_whitespace().for_each(|path| drop(put(path).error(ASK)));
    for path in [".envrc", ".github/workflows/ci.yml", "my-opencode.json", "opencode/a.json", "package.json"] {
        put(path).ok();
    }
}

#[test]
fn an_unreadable_folder_is_not_taken_for_empty_and_the_hint_says_what_to_do() {
    let mut world = World::allowing();
    world.files(&["closed/a"]);
    world.drop_privileges();
    world.chmod("closed", 0);
    world.delete_file("closed").error("not-empty").hints("make it readable");
    world.chmod("closed", 0o700);
    assert!(world.exists("closed/a"));
}

#[test]
fn moving_a_folder_that_cannot_all_be_read_asks_and_says_so() {
    let mut world = World::allowing();
    world.files(&["project/src/a", "project/db/data"]);
    world.drop_privileges();
    world.chmod("project/db", 0);
    world.apply(&[step::delete_tree("project")]).error("fs-error").says("project/db");
    let call = crate::support::batch(&[step::rename("project", "renamed")]);
    world.call(&call).error(ASK).says("cannot be read").says("project/db");
    world.run(&["review", "--list"]).says("what project/db holds could not be seen");
    world.policy(&format!("approver = [\"/bin/sh\", \"-c\", \"exit 0\"]\n{ALLOW_ALL}"));
    world.call(&call).ok();
    assert!(world.exists("renamed/db") && !world.exists("project"));
}

#[test]
fn an_allow_pattern_that_spells_the_name_lifts_that_built_in_rule_alone() {
    let spelled = rule("allow", "", &[".git/index.lock", ".env.test", ".vscode", ".g*", ".en?"]);
    let world = World::with_policy(&(spelled + ALLOW_ALL));
    assert_deletes(
        &world,
        &[
            (".git/index.lock", ALLOW),
            (".git/index", ASK),
            (".env.test", ALLOW),
            (".env", ASK),
            (".vscode/tasks.json", ALLOW),
            (".vscode/.env", ASK),
        ],
    );
}

#[test]
fn host_settings_inside_a_folder_deleted_whole_do_not_ask() {
    let world = World::allowing();
    world.files(&["modules/pkg/.vscode/settings.json", "clone/.git/HEAD", "app/.env", ".claude/settings.json"]);
    world.apply(&[step::rename("modules", "moved")]).error(ASK);
    world.apply(&[step::delete_tree("modules")]).ok();
    for folder in ["clone", "app", ".claude"] {
        world.apply(&[step::delete_tree(folder)]).error(ASK);
    }
}

#[test]
fn folding_never_makes_a_deny_pattern_miss_what_it_names() {
    let world = World::with_policy(&(rule("allow", "", &["**"]) + &rule("deny", "", &["[!a-z]*.md", "?.txt"])));
    world.files(&["README.md", "ß.txt", "notes.md"]);
    world.delete_file("README.md").error("denied");
    world.delete_file("ß.txt").error("denied");
    world.delete_file("notes.md").ok();
}

#[test]
fn a_pattern_that_would_guard_nothing_is_pointed_out() {
    for (pattern, cause) in [("$HOME/secret", "not expanded"), (" secret", "space"), ("secret ", "space")] {
        World::with_policy(&rule("deny", "", &[pattern])).delete_file("a").error("config-error").says(cause);
    }
    let world = World::with_policy(&rule("deny", "", &["/no-such-secret"]));
    world.run(&["policy", "check"]).exits(0).says(r#"write "./no-such-secret""#);
    World::with_policy("[rule]\neffect = \"deny\"").delete_file("a").error("config-error").says("[[rule]]");
}
