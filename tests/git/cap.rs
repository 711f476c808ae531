//! A full trash drops what git has and build output, and nothing that only it holds.

use crate::repository::{CACHE_TAG, repository};
use crate::support::{ALLOW_ALL, World, rule, step};

/// `big PATH` writes 1,000 bytes, and the trash holds one such file but not two.
fn with_small_trash(script: &str) -> World {
    let big = r#"big() { mkdir -p "$(dirname "$1")"; yes "$1" | head -c 1000 >"$1"; }"#;
    let policy = format!("keep = '1d'\nkeep_max = '1500B'\n{ALLOW_ALL}{}", rule("allow", "", &[".git"]));
    repository(&policy, &format!("{big}\n{script}\nbig precious"))
}

/// Whether the trash drops `path` to keep another file, once `meanwhile` has run.
fn gives_way(script: &str, path: &str, meanwhile: &str) -> bool {
    let world = with_small_trash(script);
    world.apply(&[step::delete_tree(path)]).ok();
    world.sh(meanwhile);
    let is_dropped = world.delete_file("precious").outcome() == "ok";
    let kept = world.run(&["trash", "--json"]).exits(0).json_lines();
    let paths: Vec<_> = kept.iter().map(|item| item["path"].as_str().unwrap()).collect();
    assert_eq!(paths, [world.abs(if is_dropped { "precious" } else { path })], "{script}");
    is_dropped
}

#[test]
fn what_git_has_gives_way() {
    assert!(gives_way("big a; commit", "a", ""));
    assert!(gives_way("big d/in/a; ln -s in d/link; commit; put d/__pycache__/a.pyc", "d", ""));
    let long_ago = "big a; GIT_COMMITTER_DATE='2020-01-01 00:00' commit";
    assert!(gives_way(long_ago, "a", "git commit -qam gone; git commit -qm later --allow-empty"));
}

#[test]
fn what_git_has_no_longer_stays() {
    assert!(!gives_way("commit; big a; commit", "a", "git reset -q HEAD~"));
    assert!(!gives_way("big a; commit", "a", "rm -rf .git"));
    assert!(!gives_way("big a; commit; tr a b <a >b; mv b a", "a", "git checkout -q a"));
    assert!(!gives_way("big d/a; commit; put d/note", "d", ""));
    assert!(!gives_way("echo a >.gitignore; commit; big a", "a", ""));
    let bare = "big node_modules/b/objects/a; mkdir node_modules/b/refs; put node_modules/b/HEAD";
    assert!(!gives_way(bare, "node_modules", ""));
}

#[test]
fn build_output_gives_way() {
    assert!(gives_way("big node_modules/a", "node_modules", ""));
    assert!(gives_way("big node_modules/x/a", "node_modules/x/a", ""));
    assert!(gives_way(&format!("big target/a; echo '{CACHE_TAG}' >target/CACHEDIR.TAG"), "target", ""));
    assert!(gives_way("big env/lib/a; put env/pyvenv.cfg", "env", "rm -rf .git"));
}

#[test]
fn what_only_looks_like_build_output_stays() {
    assert!(!gives_way("big out/a", "out/a", &format!("echo '{CACHE_TAG}' >out/CACHEDIR.TAG")));
    assert!(!gives_way("big env/lib/a; put env/pyvenv.cfg env/main.py", "env", ""));
    assert!(!gives_way("put node_modules/a; commit; big node_modules/a", "node_modules", ""));
    assert!(!gives_way("big node_modules/x/a; put node_modules/x/.git/HEAD", "node_modules", ""));
}

#[test]
fn no_more_is_dropped_than_is_needed_and_the_log_says_why() {
    let world = with_small_trash("for n in 1 2 3; do yes | head -c 400 >$n; done; commit");
    for path in ["1", "2", "3", "precious"] {
        world.delete_file(path).ok();
    }
    world.run(&["restore", "3", "precious"]).exits(0);
    world.run(&["restore", "2"]).exits(1);
    assert!(world.log().iter().any(|call| call["tool"] == "expire" && call.to_string().contains("is in git")));
}
