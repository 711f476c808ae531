//! What a person is shown.

use serde_json::{Value, json};

use crate::repository::repository;
use crate::support::{Era, Host, World, batch, step};

const DOCS: &str = "put docs/a docs/b docs/edited other; echo .env >.gitignore; commit; echo more >>docs/edited
    put docs/in/note.md docs/.env docs/__pycache__/a.pyc; head -c 9999 /dev/zero >docs/a; git commit -qm large docs/a";

fn names(world: &World, request: &Value, list: &str) -> Vec<String> {
    let lines = request[list]["lines"].as_array().unwrap().iter();
    lines.map(|line| line["path"].as_str().unwrap().replace(&(world.abs("") + "/"), "")).collect()
}

#[test]
fn a_request_leads_with_the_unsaved_work_and_names_its_folder_once() {
    let world = repository("", &format!("{DOCS}; find docs other -exec touch -d '3 days ago' {{}} +"));
    let request = world.request_for(&[step::delete_tree("docs"), step::rename("other", "moved")]);
    let expected = "\
The command line asks to delete 9 items (9.8 KiB), move 1 item (6 B)
2 files that git cannot bring back, 1 ignored, 2 committed, 1 of build output.

In ROOT/
   delete  docs/edited
           (file with uncommitted changes, 17 B, modified 3 days ago)
   delete  docs/in/note.md  (untracked file, 16 B, modified 3 days ago)
   delete  docs/.env  (ignored file, 10 B, modified 3 days ago)
   delete  docs/  (folder of 8 items, 9.8 KiB, modified 3 days ago)
     move  other
       to  moved  (file, 6 B, modified 3 days ago)

Permanent: what is deleted or overwritten cannot be brought back.
Tool: apply_changes. Risk: high.
Asking because a built-in rule asks about .env (filesystem.delete on docs/.env).";
    assert_eq!(request["text"].as_str().unwrap().replace(&world.abs(""), "ROOT"), expected);
    let counts = json!({"modified": 1, "untracked": 1, "none": 0, "with_repository": 0,
        "ignored": 1, "committed": 2, "build_output": 1});
    assert_eq!((&request["git"], &request["folder"]), (&counts, &json!(world.abs("") + "/")));
    assert_eq!(names(&world, &request, "unsaved"), ["docs/edited", "docs/in/note.md"]);
    assert_eq!(names(&world, &request, "losses"), ["docs/"]);
}

#[test]
fn the_queue_and_a_dry_run_give_the_same_facts() {
    let (world, steps) = (repository("", DOCS), [step::delete_tree("docs")]);
    let counts = "2 files that git cannot bring back, 1 ignored, 2 committed, 1 of build output.";
    let note = format!("{counts} Unsaved: {}, {}", world.abs("docs/edited"), world.abs("docs/in/note.md"));
    assert_eq!(world.dry_run(&steps)["git"], note);
    assert!(
        world.run_with_input(&["apply", "--dry-run", "-"], json!(steps).to_string()).exits(0).stdout.contains(&note)
    );
    assert!(world.run(&["policy", "explain", &batch(&steps).to_string()]).exits(0).stdout.contains(&note));

    world.apply(&steps).error("approval-pending");
    let listing = world.run(&["review", "--list"]).exits(0).stdout;
    let places = [counts, "delete  docs/edited", "delete  docs/in/note.md", "(folder of 8 items", "Risk: high"];
    assert!(places.map(|text| listing.find(text).expect(text)).is_sorted(), "{listing}");
}

#[test]
fn a_denied_dry_run_names_no_file_in_the_folder() {
    let world = repository("[[rule]]\neffect = 'deny'\npaths = 'docs'\ngit = 'committed'", DOCS);
    let result = world.dry_run(&[step::delete_tree("docs")]);
    assert!(result["verdict"] == "deny" && result.get("git").is_none(), "{result}");
}

#[test]
fn a_form_names_a_note_at_the_deepest_level() {
    let world = repository("", "put top/a; commit");
    world.write(format!("top/{}note", "d/".repeat(1_000)), "text");
    let mut client = Host::with_forms(Era::Stateless).connect(&mut world.command(&["serve"]));
    let id = client.begin_call(&batch(&[step::delete_tree("top")]));
    let form = client.receive(|message| message["id"] == id).to_string();
    assert!(form.contains("1 file that git cannot bring back, 1 committed.") && form.contains("d/note"), "{form}");
}

#[test]
fn the_risk_follows_what_git_cannot_bring_back() {
    let world = repository("", DOCS);
    for (path, risk, text) in [
        ("docs/a", "medium", "No unsaved work: 1 committed file."),
        ("docs/__pycache__", "medium", "No unsaved work: 1 file of build output."),
        ("docs/.env", "high", "1 ignored file that git cannot bring back."),
        ("docs/edited", "high", "1 file that git cannot bring back."),
    ] {
        let request = world.request_for(&[step::delete_tree(path)]);
        let shown = request["text"].as_str().unwrap();
        assert!(
            request["risk"] == risk && shown.contains(text) && shown.matches("   delete  ").count() == 1,
            "{shown}"
        );
    }
}

#[test]
fn one_small_note_is_not_lost_among_large_committed_files() {
    let world = repository("", "for n in $(seq 30); do seq 999 >$n; done; commit; : >note");
    let steps: Vec<_> =
        (1..=30).map(|n| n.to_string()).chain(["note".into()]).map(|path| step::delete(&path)).collect();
    let request = world.request_for(&steps);
    assert_eq!([&names(&world, &request, "unsaved")[0], &names(&world, &request, "losses")[0]], ["note"; 2]);
}

#[test]
fn unsaved_work_is_named_by_the_path_that_it_has_now() {
    let world = repository("", "put old/a; commit; put note");
    let request =
        world.request_for(&[step::rename("note", "old/b"), step::rename("old", "new"), step::delete_tree("new")]);
    assert_eq!(names(&world, &request, "unsaved"), ["note"]);
}

#[test]
fn deleting_a_repository_says_what_no_remote_has() {
    let world = repository(
        "",
        "git init -q first; cd first; put a; commit; commit; cd ..; git clone -q --depth 1 --no-single-branch file://$PWD/first p",
    );
    for (script, says) in [
        ("", "all its commits are on a remote"),
        ("git checkout -qb topic; commit; commit; git checkout -q -", "with 2 commits on no remote"),
        ("for n in 1 2; do echo $n >a; git stash -q; done; git gc -q", "with 2 commits and 2 stashes on"),
        (
            "git push -q origin topic; git stash drop -q; git checkout -q --detach; git commit -qm new --allow-empty",
            "with 1 commit and 1 stash on",
        ),
        ("echo junk >.git/HEAD", "could not be told"),
    ] {
        world.sh(&format!("cd p\n{script}"));
        let request = world.request_for(&[step::delete_tree("p")]);
        let line = &request["repositories"]["lines"][0];
        assert!(line["path"] == world.abs("p/.git") + "/" && line["detail"].as_str().unwrap().contains(says), "{line}");
        let count = if says.contains("remote") || says.contains("stash") { "with_repository" } else { "none" };
        assert_eq!([&request["git"][count], &request["git"]["committed"]], [1, 0]);
        assert_eq!(request["risk"], "high");
    }
}

#[test]
fn commits_that_no_branch_holds_are_not_said_to_be_on_a_remote() {
    let start = "git init -q first; cd first; put a; commit; git tag v1; cd ..; git clone -q first p; cd p";
    let aside = "git checkout -q --detach; commit; git tag -a -m text v2; git checkout -q -";
    let submodule = "git -c protocol.file.allow=always submodule -q add ../first sub; cd sub; commit; commit";
    for (script, folder, says) in [
        ("", "p/.git", "all its commits are on a remote"),
        (aside, "p/.git", "may lack 1 commit that only tags"),
        ("git worktree add -q --detach ../tree; cd ../tree; commit", "p/.git", "with 1 commit on no remote"),
        (submodule, "p/.git/modules/sub", "with 2 commits on no remote"),
        ("git clone -q --bare . copy", "p/copy", "with 1 commit on no remote"),
    ] {
        let world = repository("", &format!("{start}\n{script}"));
        let request = world.request_for(&[step::delete_tree("p")]);
        let lines = request["repositories"]["lines"].as_array().unwrap();
        let line = lines.iter().find(|line| line["path"] == world.abs(folder) + "/").expect(folder);
        assert!(line["detail"].as_str().unwrap().contains(says), "{line}");
    }
}

#[test]
fn a_yes_to_saved_work_does_not_cover_work_that_is_unsaved_by_then() {
    for (keep, meanwhile, outcome) in [
        ("keep = '1d'", "echo note >docs/note", "conflict"),
        ("keep = '1d'", "echo more >>docs/a", "conflict"),
        ("", "git update-ref -d HEAD", "conflict"),
        ("keep = '1d'", "mkdir docs/__pycache__; : >docs/__pycache__/a.pyc", "ok"),
    ] {
        let world = repository("", "put docs/a; commit");
        let approver = json!(["/bin/sh", "-c", format!("cd {}; {meanwhile}", world.abs(""))]);
        world.policy(&format!("{keep}\napprover = {approver}"));
        let reply = world.apply(&[step::delete_tree("docs")]);
        assert_eq!(reply.outcome(), outcome, "{meanwhile}");
        assert_eq!(reply.0.to_string().contains("is unsaved work now"), world.exists("docs"));
    }
}

#[test]
fn a_yes_outlasts_the_commit_of_what_it_showed() {
    let world = repository("", "put docs/note; git config user.name test; git config user.email test");
    let approver = json!(["/bin/sh", "-c", format!("cd {}; git add .; git commit -qm note", world.abs(""))]);
    world.policy(&format!("approver = {approver}"));
    world.apply(&[step::delete_tree("docs")]).ok();
}
