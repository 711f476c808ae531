//! `git` and `build_output` in a rule.

use crate::repository::{CACHE_TAG, RELAXED, repository};
use crate::support::{ALLOW_ALL, World, rule, step};

#[test]
fn a_folder_follows_its_files() {
    let world = repository(
        RELAXED,
        "put clean/a clean/in/b mixed/a data/a; echo '*.db' >.gitignore; commit; put mixed/in/note data/x.db; mkdir empty clean/empty",
    );
    assert_eq!(
        ["clean", "empty", "mixed", "data"].map(|path| world.verdict_on_deleting(path)),
        ["allow", "allow", "ask", "ask"]
    );
    world.apply(&[step::delete_tree("mixed")]).error("approval-pending").says("mixed/in/note");
    world.apply(&[step::delete_tree("clean")]).ok();
}

#[test]
fn overwriting_goes_by_the_file_that_is_lost() {
    let world = repository(RELAXED, "put a b; commit; put new");
    world.move_file("a", "new").error("approval-pending");
    world.move_file("new", "b").ok();
    world.move_file("a", "b").error("approval-pending");
}

#[test]
fn a_file_keeps_its_state_through_the_moves_of_its_batch() {
    let world = repository(RELAXED, "put a b old/a old/b d/a; echo '*.db' >.gitignore; commit; put note old/in/note");
    let verdict = |moves: &[(&str, &str)], deleted| {
        let moves = moves.iter().map(|(from, to)| step::rename(from, to));
        world.verdict(&moves.chain([step::delete_tree(deleted)]).collect::<Vec<_>>())
    };
    assert_eq!(verdict(&[("a", "c")], "c"), "allow");
    assert_eq!(verdict(&[("a", "d/c"), ("d/a", "d/e")], "d"), "allow");
    assert_eq!(verdict(&[("old", "new"), ("new/in", "in")], "new"), "allow");
    assert_eq!(verdict(&[("a", "c"), ("note", "a")], "a"), "ask");
    assert_eq!(verdict(&[("d/a", "c"), ("note", "d/a")], "d"), "ask");
    assert_eq!(verdict(&[("old", "new")], "new"), "ask");
}

#[test]
fn a_commit_counts_only_if_its_repository_survives_the_call() {
    let policy = RELAXED.to_owned() + &rule("allow", "", &[".git"]) + &rule("allow", "", &["./parked"]);
    let world = repository(
        &policy,
        "git init -q p; cd p; put a b; commit; git worktree add -q ../tree; git clone -q --shared . ../borrower",
    );
    let with = |file, other| world.verdict(&[step::delete(file), step::delete_tree(other)]);
    assert_eq!([with("p/a", "p/b"), with("p/a", "tree"), with("p/a", "borrower/.git")], ["allow"; 3]);
    for (file, other) in [("p/a", "p/.git"), ("p/a", "p/.git/objects"), ("tree/a", "p/.git"), ("borrower/a", "p/.git")]
    {
        assert_eq!(with(file, other), "ask", "{file} with {other}");
    }
    assert_eq!(world.verdict_on_deleting("p"), "ask");
    assert_eq!(world.verdict(&[step::rename("p/.git", "parked"), step::delete("p/a")]), "ask");
    assert_eq!(world.verdict(&[step::rename("p", "q"), step::delete("q/a")]), "allow");
    assert_eq!(world.verdict(&[step::rename("p", "q"), step::delete("q/a"), step::delete_tree("q/.git")]), "ask");
}

#[test]
fn a_repository_whose_folder_has_another_name_must_survive_too() {
    let world = repository(RELAXED, "git init -q --separate-git-dir store p; cd p; put a; commit");
    assert_eq!(world.verdict(&[step::delete("p/a")]), "allow");
    assert_eq!(world.verdict(&[step::rename("store/objects", "parked"), step::delete("p/a")]), "ask");
}

/// A folder this large is shared out among threads.
#[test]
fn every_part_of_a_large_folder_counts() {
    let policy = RELAXED.to_owned() + &rule("allow", "", &[".git"]) + &rule("deny", "", &["*.pem"]);
    let world = repository(&policy, "git init -q p; cd p; mkdir big; (cd big; seq 10000 19000 | xargs touch); commit");
    assert_eq!(world.verdict_on_deleting("p/big"), "allow");
    assert_eq!(world.verdict(&[step::delete_tree("p/big"), step::delete_tree("p/.git/refs")]), "ask");
    for (name, verdict) in [("0", "ask"), ("14000x", "ask"), ("z", "ask"), ("0.pem", "deny"), ("z.pem", "deny")] {
        let path = format!("p/big/{name}");
        world.write(&path, "new");
        assert_eq!(world.verdict_on_deleting("p/big"), verdict, "{name}");
        std::fs::remove_file(world.path(path)).unwrap();
    }
}

#[test]
fn build_output_is_known_by_its_name_or_its_marker() {
    let world = repository(
        RELAXED,
        &format!(
            "put vendored/node_modules/a pkg/a; commit; put vendored/node_modules/mine file/node_modules
             put node_modules/x/a pkg/__pycache__/a.pyc target/a fake/a fake/CACHEDIR.TAG; echo '{CACHE_TAG}' >target/CACHEDIR.TAG
             for env in env tool clone; do put $env/pyvenv.cfg $env/lib/a; done; put tool/main.py
             git init -q clone/lib/edited; put clone/lib/edited/a"
        ),
    );
    for path in ["node_modules", "node_modules/x/a", "pkg", "target", "target/a", "env", "tool/lib"] {
        assert_eq!(world.verdict_on_deleting(path), "allow", "{path}");
    }
    for path in ["vendored", "file/node_modules", "fake", "tool", "clone/lib/edited/a"] {
        assert_eq!(world.verdict_on_deleting(path), "ask", "{path}");
    }
}

#[test]
fn a_name_for_secrets_asks_only_where_it_may_be_the_one_copy() {
    let world = repository(
        RELAXED,
        "put app/.env.example edited/.env.example .vscode/a; commit; echo KEY >>edited/.env.example
         put node_modules/x/.env .env/pyvenv.cfg .env/lib/a",
    );
    assert_eq!(["app", "node_modules", ".env"].map(|path| world.verdict_on_deleting(path)), ["allow"; 3]);
    assert_eq!(["edited", ".vscode"].map(|path| world.verdict_on_deleting(path)), ["ask"; 2]);
    assert_eq!(world.verdict(&[step::rename("edited/.env.example", "node_modules/.env")]), "ask");
    world.policy(ALLOW_ALL);
    assert_eq!(world.verdict_on_deleting("app"), "ask");
}

#[test]
fn a_built_in_name_that_only_goes_along_with_its_folder_does_not_ask() {
    let world = repository(RELAXED, "put app/.env.example api/a; commit; put api/.env node_modules/x/.vscode/a");
    let verdict = |from, to| world.verdict(&[step::rename(from, to)]);
    assert_eq!([verdict("app", "web"), verdict("node_modules/x", "node_modules/y")], ["allow"; 2]);
    assert_eq!([verdict("api", "v2"), verdict("node_modules/x", "x")], ["ask"; 2]);
}

#[test]
fn a_root_inside_build_output_is_not_build_output() {
    let world = World::with_policy(RELAXED);
    world.write("../CACHEDIR.TAG", CACHE_TAG);
    world.files(&["thesis", "node_modules/a"]);
    assert_eq!(["thesis", "node_modules"].map(|path| world.verdict_on_deleting(path)), ["ask", "allow"]);
}

#[test]
fn a_move_cannot_make_a_file_easier_to_delete() {
    let world =
        repository(RELAXED, "put a; echo '*.tmp' >.gitignore; commit; put notes/a node_modules/a; echo more >>a");
    let verdict = |from, to| world.verdict(&[step::rename(from, to)]);
    assert_eq!([verdict("notes/a", "node_modules/b"), verdict("notes", "__pycache__")], ["ask"; 2]);
    assert_eq!(
        [verdict("node_modules/a", "node_modules/b"), verdict("node_modules/a", "b"), verdict("notes", "n")],
        ["allow"; 3]
    );

    world.policy(&(rule("allow", "write", &["**"]) + &rule("allow", "delete", &["**"]) + "git = 'ignored'"));
    assert_eq!([verdict("notes/a", "a.tmp"), verdict("notes/a", "b")], ["ask", "allow"]);
    world.policy(&(ALLOW_ALL.to_owned() + &rule("deny", "delete", &["**"]) + "git = 'modified'"));
    assert_eq!([verdict("a", "b"), verdict("notes/a", "b")], ["deny", "allow"]);
}

#[test]
fn a_rule_for_moves_goes_by_the_file_that_moves() {
    let world = repository(&(ALLOW_ALL.to_owned() + "git = ['committed']"), "put src/a; commit; put note");
    assert_eq!(world.verdict(&[step::make_dir("lib"), step::rename("src", "lib/src")]), "allow");
    assert_eq!(world.verdict(&[step::rename("note", "moved")]), "ask");
}

#[test]
fn an_ask_rule_for_unsaved_work_lets_the_rest_pass() {
    let policy = ALLOW_ALL.to_owned() + &rule("ask", "delete", &["./SRC"]) + "git = ['modified', 'untracked']";
    let world = repository(&policy, "put src/in/a; commit; put src/note other");
    assert_eq!(["src/in", "other", "src"].map(|path| world.verdict_on_deleting(path)), ["allow", "allow", "ask"]);
    world.delete_file("src/note").error("approval-pending").says("where git says modified or untracked");
    world.delete_file("src/absent").error("not-found");
}

#[test]
fn keep_false_holds_only_where_the_condition_does() {
    let policy = format!("keep = '1d'\n{ALLOW_ALL}{ALLOW_ALL}build_output = true\nkeep = false");
    let world = repository(&policy, "put node_modules/a app/node_modules/a app/note note");
    assert_eq!(world.verdict(&[step::rename("note", "node_modules/note")]), "ask");
    let is_kept = |path| world.apply(&[step::delete_tree(path)]).ok().get("kept_until").is_some();
    assert_eq!(["node_modules", "app", "note"].map(is_kept), [false, true, true]);
}

#[test]
fn a_bad_condition_names_what_is_right() {
    for (line, advice) in [
        ("git = ['clean']", r#""clean" is no state in git; write "committed""#),
        ("git = []", "would match no file"),
        ("git = true", r#"such as git = ["committed"]"#),
        ("build_output = 'yes'", "write true or false"),
    ] {
        World::with_policy(&(ALLOW_ALL.to_owned() + line)).delete_file("a").error("config-error").says(advice);
    }
}
