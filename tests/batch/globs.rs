//! What a glob matches, and what a step does with its matches.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::support::step::{delete, delete_matching, make_dir, move_matching, rename, with};
use crate::support::{ALLOW_ALL, Era, World, batch, rule, seeded};

fn delete_all(glob: &str) -> Value {
    with("recursive", delete_matching(glob))
}

impl World {
    /// The paths below the root that a dry run lists.
    #[track_caller]
    fn matches(&self, glob: &str) -> Vec<String> {
        let result = self.dry_run(&[with("missing_ok", delete_all(glob))]).ok();
        let inside = |change: &Value| change["path"].as_str().unwrap()[self.abs("").len() + 1..].to_owned();
        result["changes"].as_array().unwrap().iter().map(inside).collect()
    }
}

#[test]
fn it_is_written_as_the_policy_s_patterns_are() {
    let world = World::allowing();
    world.files(&["a.log", ".b.log", "C.LOG", "src/d.log", "src/e.ts", "src/net/f.ts", "app/[id]/g", "net"]);
    for (glob, matches) in [
        ("*.log", &[".b.log", "a.log", "src/d.log"][..]),
        ("**/*.log", &[".b.log", "a.log", "src/d.log"]),
        ("./*.log", &[".b.log", "a.log"]),
        ("src/*.ts", &["src/e.ts"]),
        ("src/**/**/*.ts", &["src/e.ts", "src/net/f.ts"]),
        ("src/**", &["src/d.log", "src/e.ts", "src/net"]),
        ("net", &["net", "src/net"]),
        ("net/", &["src/net"]),
        ("./*/", &["app", "src"]),
        ("src/?.{log,ts}", &["src/d.log", "src/e.ts"]),
        ("{src/net,app/*}/[fg]*", &["app/[id]/g", "src/net/f.ts"]),
        ("app/[[]id]/*", &["app/[id]/g"]),
        ("./[!.a].*", &["C.LOG"]),
        (&world.abs("*.log"), &[".b.log", "a.log"]),
        ("absent/*", &[]),
        ("a.log/*", &[]),
    ] {
        assert_eq!(world.matches(glob), matches, "{glob}");
    }
}

#[test]
fn a_glob_that_would_quietly_miss_what_was_meant_says_how_to_write_it() {
    let world = World::allowing();
    world.files(&["app/[id]/page.ts", "app/i/page.ts", "a.log", "b.tmp", "c.txt"]);
    let refused = |step| world.unchanged_by(|| world.apply(&[step])).error("invalid-params");
    refused(delete_matching("app/[id]/*")).says("app/[id]").hints("[[]id]");
    refused(delete_matching("*.{log, tmp}")).says("space");
    refused(with("parents", move_matching("*.txt", "docs/*.md"))).says("`to` has a wildcard");
}

#[test]
fn a_tilde_is_home_and_the_folder_s_own_name_is_no_pattern() {
    let world = World::new();
    world.raw_policy(format!("roots = [\"~/[a]*\"]\n{ALLOW_ALL}"));
    world.files(&["../home/[a]*/x", "../home/[a]*/y", "../home/a/x"]);
    let mut command = world.command(&["call", &batch(&[delete_matching("x")]).to_string()]);
    crate::support::run(command.current_dir(world.home.join("[a]*"))).reply().ok();
    assert!(!world.exists("../home/[a]*/x") && world.exists("../home/a/x"));
    world.raw_policy(format!("roots = [\"~/a\"]\n{ALLOW_ALL}"));
    assert_eq!(world.apply(&[delete_matching("~/a/*")]).ok()["summary"]["deleted"], 1);
}

#[test]
fn a_folder_stands_for_all_it_holds() {
    let world = World::allowing();
    world.files(&["cache/cache/a", "cache/b", "cache.old"]);
    for glob in ["cache*", "{./cache*,cache/b,cache/**/a,./cache}"] {
        assert_eq!(world.matches(glob), ["cache", "cache.old"]);
    }
    world.unchanged_by(|| world.apply(&[delete_matching("cache*")])).error("not-empty").hints("`recursive`");
    assert_eq!(world.apply(&[delete_all("cache*")]).ok()["summary"]["deleted"], 5);
    assert!(world.names().is_empty());
}

#[test]
fn no_link_is_followed_but_one_can_match() {
    let world = World::allowing();
    world.files(&["real/a.log", "../outside/b.log"]);
    world.symlink("in", "real");
    world.symlink("out", "../outside");
    world.symlink("c.log", "../outside/b.log");
    world.symlink("real/loop", "..");
    assert_eq!(world.matches("*/*.log"), ["real/a.log"]);
    assert_eq!(world.matches("./*/"), ["real"]);
    for glob in ["in/*.log", &world.abs("in/*.log")] {
        world.dry_run(&[delete_matching(glob)]).error("invalid-params").says("link").hints(&world.abs("real"));
    }
    world.dry_run(&[delete_matching("out/*.log")]).error("forbidden");
    world.apply(&[delete_matching("*.log")]).ok();
    assert_eq!(world.names(), ["in", "out", "real", "real/loop"]);
    assert!(world.exists("../outside/b.log"));
}

#[test]
fn a_root_may_lie_behind_a_link() {
    let world = World::new();
    world.symlink("../alias", "root");
    world.raw_policy(format!("roots = {}\n{ALLOW_ALL}", json!([world.base.join("alias")])));
    world.files(&["a.log"]);
    assert_eq!(world.matches(&world.abs(world.base.join("alias/*.log"))), ["a.log"]);
}

#[test]
fn git_s_folder_is_neither_entered_nor_matched() {
    let world = World::allowing();
    world.files(&[".git/a.log", "sub/.GIT/b.log", "tree/.git", "c.log"]);
    assert_eq!(world.matches("*.log"), ["c.log"]);
    assert_eq!(world.matches("./*"), ["c.log", "sub", "tree"]);
    assert!(world.matches("*/.*").is_empty());
    for glob in [".git/*.log", "**/.git", "{a,.git}/*", ".{git,hg}/*"] {
        world.dry_run(&[delete_all(glob)]).error("invalid-params").says(".git");
    }
    world.apply(&[delete_all("./*")]).error("approval-pending").says(".git");
}

#[test]
fn it_stays_inside_the_roots_and_out_of_protected_folders() {
    let world = World::new();
    world.raw_policy(format!("roots = [\"~\", {}]\nkeep = \"1d\"\n{ALLOW_ALL}", json!(world.root)));
    world.files(&[
        "../home/old/a.key",
        "../home/b.key",
        "../home/.ssh/c.key",
        "../outside/d.key",
        ".fsgate-x/e.key",
        "f.key",
    ]);
    world.apply(&[delete_all("~/old")]).ok();
    assert_eq!(world.apply(&[delete_matching("~/**/*.key")]).ok()["summary"]["deleted"], 1);
    assert_eq!(world.matches("*"), ["f.key"]);
    world.run(&["restore", "~/old/a.key"]).exits(0);
    let outside = |rest: &str| world.abs(world.base.join(rest));
    for glob in ["~/.ssh/*", "~/*", "~/.local/state/fsgate/**", &outside("**/*.key"), &outside("absent/*")] {
        world.apply(&[with("missing_ok", delete_all(glob))]).error("forbidden");
    }
    assert!(world.exists("../home/.ssh/c.key") && world.exists("../outside/d.key"));
}

#[test]
fn each_match_is_judged() {
    let world = World::with_policy(&(rule("deny", "", &["./audit"]) + &rule("allow", "", &["./tmp"])));
    world.files(&["tmp/a.log", "src/b.log", "audit/c.log"]);
    let steps = [make_dir("tmp/new"), delete_matching("*.log")];
    world.unchanged_by(|| world.apply(&steps)).error("denied").says("audit/c.log").at_step(1);
    world.apply(&[delete_matching("[ab].log")]).error("approval-pending").says("src/b.log");
    world.apply(&[delete_matching("a.log")]).ok();
}

#[test]
fn it_sees_the_steps_before_it() {
    let world = World::allowing();
    world.files(&["a.txt", "b.log", "c.log", "d/e.log"]);
    let steps = [
        make_dir("new"),
        rename("a.txt", "new/a.log"),
        rename("b.log", "b.txt"),
        rename("d", "new/d"),
        delete("c.log"),
    ];
    let result = world.apply(&[&steps[..], &[delete_matching("*.log")]].concat()).ok();
    assert_eq!([&result["summary"]["steps"], &result["summary"]["deleted"]], [7, 3]);
    assert_eq!(world.names(), ["b.txt", "new", "new/d"]);
}

#[test]
fn no_match_is_not_found_unless_that_is_fine() {
    let world = World::allowing();
    world.files(&["a.log"]);
    world.apply(&[delete_matching("*.tmp")]).error("not-found").says(&world.abs("")).hints("missing_ok").at_step(0);
    world.apply(&[delete_matching(".log")]).error("not-found").hints("write *.log");
    let steps = [delete_matching("*.tmp"), with("parents", move_matching("*.tmp", "new"))];
    let result = world.unchanged_by(|| world.apply(&steps.map(|step| with("missing_ok", step)))).ok();
    assert_eq!([&result["summary"]["steps"], &result["summary"]["deleted"]], [0, 0]);
}

#[test]
fn a_bad_one_is_told_how_to_be_written() {
    let world = World::allowing();
    world.files(&["a.log"]);
    for (glob, advice) in [
        ("src/**.log", "whole name"),
        ("[a.log", "not closed"),
        ("*.{log,tmp", "{a,b,c}"),
        (r"src\*.log", "use / between"),
        ("../*.log", "from / or ~/"),
        ("!*.log", "no exception"),
        ("$HOME/*", "~/"),
        (".", "/*"),
        ("/", "/*"),
        ("~", "~/"),
        ("a\0", "NUL"),
        ("*.log ", "space"),
        ("*.log *.tmp", "several patterns"),
        ("*.@(log|tmp)", "choices"),
        ("^a.log$", "regular expression"),
        (&"{a,b}".repeat(9), "256"),
        (&"*/".repeat(2049), "4,096"),
    ] {
        let step = with("missing_ok", delete_all(glob));
        world.unchanged_by(|| world.apply(&[step])).error("invalid-params").says(advice).at_step(0);
    }
}

#[test]
fn a_folder_that_cannot_be_read_is_named() {
    let mut world = World::allowing();
    world.files(&["a.log", "data/b.log"]);
    world.drop_privileges();
    world.chmod("data", 0);
    let result = world.apply(&[delete_matching("*.log")]).ok();
    assert!(result["summary"]["leftovers"][0].as_str().unwrap().contains(&world.abs("data")), "{result}");
    assert!(!world.exists("a.log"));
    world.apply(&[delete_matching("*.log")]).error("not-found").says("cannot be read");
    world.apply(&[delete_matching("data/*.log")]).error("fs-error");
}

#[test]
fn a_move_puts_each_match_in_the_folder_under_its_name() {
    let world = World::allowing();
    world.files(&["a.md", "src/b.md", "docs/c.md"]);
    world.unchanged_by(|| world.apply(&[move_matching("*.md", "new")])).error("fs-error").hints("`parents`");
    world.unchanged_by(|| world.apply(&[with("parents", move_matching("b.md", "a.md"))])).error("fs-error");
    assert_eq!(world.apply(&[move_matching("*.md", "docs/")]).ok()["summary"]["moved"], 2);
    world.apply(&[move_matching("docs/a*", ".")]).ok();
    world.apply(&[with("parents", move_matching("./*", "src/old"))]).ok();
    assert_eq!(
        world.names(),
        ["src", "src/old", "src/old/a.md", "src/old/docs", "src/old/docs/b.md", "src/old/docs/c.md"]
    );
}

#[test]
fn one_match_never_replaces_another() {
    let world = World::allowing();
    world.files(&["one/a.md", "two/a.md", "docs/a.md"]);
    for (glob, to) in
        [("{one,two}/*", "new"), ("{one,two}/*", "docs"), ("{docs,one}/*", "docs"), ("{one,two}/*", "two")]
    {
        let step = with("overwrite", with("parents", move_matching(glob, to)));
        world.unchanged_by(|| world.apply(&[step])).error("conflict").says("both match").says("one/a.md");
    }
    world.unchanged_by(|| world.apply(&[move_matching("one/*", "docs")])).error("conflict").hints("`overwrite`");
    world.apply(&[with("overwrite", move_matching("one/*", "docs"))]).ok();
    assert_eq!(world.read("docs/a.md"), "one/a.md");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that are not UTF-8")]
fn one_undo_reverses_it_on_either_disk() {
    let world = World::keeping("1d");
    world.plant_tree("cache");
    world.files(&["a.pyc", "src/b.pyc", "c.md", "src/d.md", "e"]);
    world.write(OsStr::from_bytes(b"src/\xff.pyc"), "not UTF-8");
    let before = world.snapshot();
    let steps = [
        with("missing_ok", delete("absent")),
        delete_matching("*.pyc"),
        with("parents", move_matching("*.md", &world.disk("new/docs"))),
        with("parents", rename("e", "x/y/e")),
        delete_all("cache/*"),
    ];
    let result = world.serve(Era::Handshake).call(&batch(&steps)).ok();
    assert_eq!(
        world.names()[2..],
        [&world.disk("new/docs/c.md"), &world.disk("new/docs/d.md"), "cache", "src", "x", "x/y", "x/y/e"]
    );
    world.undo(result["id"].as_str().unwrap()).ok();
    assert_eq!(world.snapshot(), before);
}

proptest! {
    #![proptest_config(seeded(40))]

    /// A glob's matches cover the very files that an allow rule with the same pattern does.
    #[test]
    fn it_agrees_with_the_policy(names in vec(select(&["a", "b", "*", "**", "?", "[ab]", "{a,x}", "x"][..]), 1..4)) {
        const FILES: [&str; 7] = ["x", "a/x", "a/a/x", "a/b/a", "b/b", "b/a/b/x", "b/x/a"];
        let glob = names.join("/");
        let world = World::with_policy(&rule("allow", "", &[&glob]));
        world.files(&FILES);
        let matches = world.matches(&glob);
        for file in FILES {
            let is_matched = matches.iter().any(|path| std::path::Path::new(file).starts_with(path));
            prop_assert_eq!(world.dry_run(&[delete(file)]).ok()["verdict"] == "allow", is_matched, "{} in {}", file, glob);
        }
    }
}
