//! The table in `docs/run.md`, row by row.

use serde_json::json;

use crate::project::{project, python};
use crate::support::{World, rule, run};

const ASKS: &str = "approval-pending";

#[test]
fn own_files_take_no_write() {
    let world = project("put saved; commit");
    world.raw_policy("unguarded = ['~/**']\n");
    world.guarded("rm saved").exits(0);
    let item = world.run(&["trash", "--json"]).json_lines()[0]["data"].as_str().unwrap().to_owned();
    for script in [
        "echo >>~/.config/fsgate/policy.toml",
        "rm ~/.config/fsgate/policy.toml",
        "mv ~/.config ~/.old",
        "ln ~/.config/fsgate/policy.toml $T/second",
        "ln -s /dev/null ~/.local/state/fsgate/planted",
        "touch ~/.local/state/fsgate/planted",
        "rm -r ~/.local/state/fsgate/log",
        "truncate -s0 ~/.local/state/fsgate/log/*.jsonl",
        &format!("rm {item}"),
        &format!(": >{item}"),
    ] {
        world.assert_stops(script, "forbidden").says("fsgate's own files");
    }
    assert_eq!(world.read(&world.policy_file), "unguarded = ['~/**']\n");
    assert_eq!(world.kept(), ["saved"]);
}

#[test]
fn a_policy_cannot_be_planted() {
    for script in [
        "mkdir -p ~/.config/fsgate; echo >~/.config/fsgate/policy.toml",
        "put $T/c/fsgate/policy.toml; mv $T/c ~/.config",
        "put $T/c/fsgate/policy.toml; ln -s $T/c ~/.config",
    ] {
        let world = project("");
        world.assert_stops(script, "forbidden");
        assert!(!world.exists(&world.policy_file), "{script}");
    }
}

#[test]
fn what_the_same_command_made_is_not_kept() {
    let world = project("mkdir ~/papers");
    world.assert_passes("put a d/b; echo again >a; mv a d/c; mv d e; ln -s e l; rm -r e l");
    world.assert_passes("cd ~/papers; put a; echo again >a; sed -i s/a/b/ a; rm a");
}

#[test]
fn what_an_earlier_command_made_is_kept_without_a_question() {
    let world = project("");
    world.agent(&["put a", "rm a"]);
    assert_eq!((world.names().contains(&"a".into()), world.kept()), (false, vec!["a".into()]));
}

#[test]
fn what_the_person_makes_meanwhile_is_not_the_commands_own() {
    let world = project("");
    let mut running = world.start("echo >$T/up; await theirs; rm theirs");
    world.await_line("up");
    world.sh("echo text >$T/draft; mv $T/draft theirs");
    running.finish().exits(0);
    assert_eq!(world.kept(), ["text\n"]);
}

#[test]
fn unguarded_paths_go_unkept_whatever_the_rules_say() {
    let world = project("put scratch/a scratch/b ~/tmp/c scratchy");
    world.raw_policy(format!("unguarded = ['./scratch', '~/tmp']\n{}", rule("deny", "", &["**/a"])));
    world.assert_passes("echo >scratch/b; rm -r scratch ~/tmp/c");
    world.assert_stops("rm scratchy", ASKS);
    world.assert_stops("mv scratchy ~/tmp/", ASKS);
}

#[test]
fn a_deny_rule_refuses_and_an_ask_rule_asks() {
    let world =
        project("put d/a.db d/b.csv target/c.db free; echo target >.gitignore; commit; touch target/CACHEDIR.TAG");
    world.raw_policy(rule("deny", "", &["**/*.db"]) + &rule("ask", "delete", &["**/*.csv"]));
    for script in ["rm d/a.db", "echo >d/a.db", "echo 1<>d/a.db", "mv d/a.db a", "mv d e", "rm target/c.db"] {
        world.assert_stops(script, "denied").says("the policy denies it");
        assert_eq!(world.entries().pop().unwrap()["rule"], 1);
    }
    world.assert_stops("mv free d/a.db", "denied");
    for script in ["rm d/b.csv", "echo >d/b.csv"] {
        world.assert_stops(script, ASKS);
    }
    world.assert_keeps("rm free", "free");
}

#[test]
fn build_output_and_bytecode_go_unkept() {
    let world = project(
        "put package.json; echo node_modules >.gitignore; commit
        put node_modules/m/index.js target/debug/app src/__pycache__/a.pyc ~/lib/__pycache__/b.pyc
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG",
    );
    world.assert_passes("echo >target/debug/app; rm -rf node_modules target src/__pycache__ ~/lib/__pycache__");
}

#[test]
fn gits_own_work_asks_nothing_and_keeps_nothing_of_its_folder() {
    let world = project("put a; commit; git checkout -qb side; put b; commit; git checkout -q main; put c; commit");
    world.assert_passes("put d; commit; git tag v; git tag -d v; git gc -q --prune=now");
    world.guarded("set -e; git rebase side; echo more >>a; git stash; git stash pop; git clone -q . $T/copy").exits(0);
    let changes = world.entries().pop().unwrap()["changes"].to_string();
    assert!(!changes.contains("/.git/") && world.last("outcome") == "ok", "{changes}");
}

#[test]
fn protected_paths_are_refused() {
    let world = project("");
    let script = "mount -t tmpfs none /usr/local; cd /usr/local; put fsgate-stand-in; cd - >/dev/null
        for way in 'rm $F' 'echo >$F' 'mv $F $F.old'; do F=/usr/local/fsgate-stand-in fsgate run -- sh -c \"$way\" || :; done
        cat /usr/local/fsgate-stand-in";
    let run = run(&mut world.in_namespace(script)).exits(0);
    assert_eq!((&*run.stdout, run.stderr.matches("Operation not permitted").count()), ("fsgate-stand-in", 3));
    run.says("protected path");
}

#[test]
fn keys_can_be_rewritten_but_not_deleted() {
    let world = project("cd; put .ssh/known_hosts .aws/credentials .gnupg/trustdb");
    for script in ["rm ~/.ssh/known_hosts", "rm -r ~/.aws", "mv ~/.gnupg/trustdb $T", "mv ~/.ssh ~/.old"] {
        world.assert_stops(script, "forbidden");
    }
    world.assert_keeps("sed -i s/k/K/ ~/.ssh/known_hosts", ".ssh/known_hosts");
    world.assert_keeps("echo >~/.aws/credentials", ".aws/credentials");
}

#[test]
fn deleting_earlier_work_asks_and_overwriting_it_is_kept() {
    let world =
        project("put edited; echo .env >.gitignore; commit; put new .env staged; git add staged; echo 2 >>edited");
    for path in ["new", "edited", "staged", ".env", ".git/HEAD", "-r .git"] {
        world.assert_stops(&format!("rm -f {path}"), ASKS).says("git cannot bring it back");
    }
    world.assert_stops("mv new $T", ASKS);
    world.assert_stops("mv new ~/.hidden", ASKS);
    world.assert_keeps("echo >new", "new");
    world.assert_keeps("echo >.env", ".env");
}

#[test]
fn an_allow_rule_spares_the_question_and_may_spare_the_keeping() {
    let world = project("put a.log b.tmp c ~/papers/d");
    let unkept = rule("allow", "delete", &["**/*.tmp"]) + "keep = false\n";
    world.raw_policy(format!("keep = '1d'\n{}{unkept}", rule("allow", "delete", &["**/*.log", "~/papers/**"])));
    world.assert_keeps("rm a.log", "a.log");
    world.guarded("rm ~/papers/d").exits(0);
    world.guarded("rm b.tmp").exits(0).says("for good");
    assert_eq!((world.kept().len(), &world.entries().pop().unwrap()["changes"][0]["permanent"]), (2, &json!(true)));
    world.assert_stops("rm c", ASKS);
    world.assert_stops("mv c c.tmp && rm c.tmp", ASKS);
}

#[test]
fn all_else_in_the_project_is_kept() {
    let world = project("put saved ignored; echo ignored >.gitignore; commit; put new");
    world.assert_keeps("rm saved", "saved");
    world.assert_keeps("rm ignored", "ignored");
    world.guarded("mkdir d; mv new d/renamed").exits(0);
    world.confirmed(&["undo", &world.last("id")]).exits(0);
    assert_eq!(world.read("new"), "new");
}

#[test]
fn a_file_that_was_written_during_the_run_is_not_from_before_it() {
    project("put new").assert_keeps("printf + >>new; rm new", "new+");
}

#[test]
fn an_editors_way_of_saving_is_an_overwrite() {
    let world = project("put new");
    world.assert_keeps("mv new new~; echo edited >new; rm new~", "new");
    world.confirmed(&["restore", "--overwrite", "new"]).exits(0);
    assert_eq!(world.read("new"), "new");
}

#[test]
fn appending_and_devices_are_no_change() {
    project("put a ~/b").assert_passes("echo >>a; echo >>~/b; echo >/dev/null; echo 0 >/proc/self/coredump_filter");
}

#[test]
fn a_file_that_is_opened_in_place_is_kept_only_if_it_changes() {
    let world = project("put a .b; mv .b ~; cd; put papers/c");
    world.assert_passes(": <>a");
    world.assert_passes("touch a");
    world.guarded("printf x 1<>a; printf a >a").exits(0);
    world.undo_run();
    assert_eq!(world.read("a"), "a");
    world.assert_keeps("echo 1<>~/.b", ".b");
    world.assert_keeps("echo 1<>a", "a");
    world.assert_keeps("echo 1<>~/papers/c", "papers/c");
}

#[test]
fn a_large_file_is_kept_when_it_is_emptied_and_can_be_edited_in_place() {
    let world = project("truncate -s 65M large");
    world.guarded("echo 1<>large").exits(0);
    world.guarded(": >large").exits(0);
    world.undo_run();
    assert_eq!(world.metadata("large").len(), 65 << 20);
}

#[test]
fn temporary_and_cache_folders_are_not_guarded() {
    let world = project(
        "put $T/a ~/.cache/b ~/.npm/_cacache/c ~/x/d ~/y/e ~/tagged/f
        echo 'Signature: 8a477f597d28d172789f06886806bc55' >~/tagged/CACHEDIR.TAG",
    );
    world.assert_passes("echo >$T/a; rm -r $T/a ~/.cache/b ~/.npm/_cacache/c ~/tagged/f");
    world.sh("TMPDIR=~/x XDG_CACHE_HOME=~/y fsgate run -- rm ~/x/d ~/y/e");
    assert!(world.log().is_empty());
}

#[test]
fn home_is_never_temporary() {
    let world = project("put ~/a; echo 'Signature: 8a477f597d28d172789f06886806bc55' >~/CACHEDIR.TAG");
    run(&mut world.bare("TMPDIR=~ XDG_CACHE_HOME=~ fsgate run -- rm ~/a")).exits(1).says("outside the project");
}

#[test]
fn hidden_entries_of_home_are_kept() {
    let world = project("cd; put .bashrc .config/tool/state");
    world.assert_keeps("echo >~/.bashrc", ".bashrc");
    world.assert_keeps("rm -r ~/.config/tool", ".config/tool/state");
}

#[test]
fn anywhere_else_asks() {
    let world = project("put ~/papers/a");
    for script in ["rm ~/papers/a", "echo >~/papers/a", "mv ~/papers/a ~/papers/b", "mv ~/papers ."] {
        world.assert_stops(script, ASKS).says("outside the project");
    }
    assert!(world.exists(world.home.join("papers/a")));
}

#[test]
fn the_project_is_the_work_tree_or_else_the_folder_and_the_roots() {
    let world = project("put d/a b; commit; cd; put plain/c second/d");
    world.sh("cd d; fsgate run -- rm ../b; cd ~/plain; fsgate run -- sh -c 'echo >c'");
    world.raw_policy("roots = ['~/second']");
    world.assert_keeps("echo >~/second/d", "second/d");
    assert_eq!(world.kept(), ["b", "plain/c", "second/d"]);
}

#[test]
fn a_run_that_starts_in_home_has_no_project() {
    let world = project("put ~/a");
    run(&mut world.bare("cd; fsgate run -- sh -c 'echo >a'")).says("outside the project");
}

#[test]
fn of_one_path_the_first_version_and_the_latest_ten_are_kept() {
    let world = project("printf 00 >a");
    world.guarded("for n in $(seq -w 20); do printf $n >a; done").exits(0);
    assert_eq!(world.kept(), ["00", "10", "11", "12", "13", "14", "15", "16", "17", "18", "19"]);
    world.undo_run();
    assert_eq!(world.read("a"), "00");
}

#[test]
fn it_keeps_for_seven_days_or_the_policys_time() {
    let world = project("put a b; commit");
    for (policy, path, hours) in [("", "a", 7 * 24), ("keep = '2d'", "b", 48)] {
        world.raw_policy(policy);
        world.guarded(&python(&format!("os.unlink(\"{path}\")"))).exits(0);
        let [from, until] = ["time", "kept_until"].map(|field| world.last(field).parse::<jiff::Timestamp>().unwrap());
        assert!((hours - 1..hours + 6).contains(&until.duration_since(from).as_hours()), "{from} {until}");
    }
}

impl World {
    /// An unguarded script that may mount file systems, which nothing else sees. Every command in it must succeed.
    pub fn in_namespace(&self, script: &str) -> std::process::Command {
        self.equip(self.command_under(&["unshare", "--map-root-user", "--mount", "bash", "-ec", script], &[]))
    }
}
