//! The verdicts that `docs/policy.md` promises, taken from dry runs in a scratch folder.

use std::{fs, path::PathBuf};

use proptest::{
    collection::vec,
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, RngSeed},
};
use tempfile::TempDir;

use crate::{
    Batch, Call, Change,
    Effect::{self, Allow, Ask, Deny},
    Gate, Output,
};

const FILES: [&str; 4] = ["a/x.log", "a/sub/y.pem", "b/x.log", "b/z.txt"];

/// Each pattern, with all that it covers among the files, their folders and the new name `b/new.pem`.
const PATTERNS: [(&str, &[&str]); 6] = [
    ("**", &["a", "a/x.log", "a/sub", "a/sub/y.pem", "b/x.log", "b/z.txt", "b/new.pem"]),
    ("./a", &["a", "a/x.log", "a/sub", "a/sub/y.pem"]),
    ("b/*", &["b/x.log", "b/z.txt", "b/new.pem"]),
    ("sub", &["a/sub", "a/sub/y.pem"]),
    ("*.log", &["a/x.log", "b/x.log"]),
    ("*.pem", &["a/sub/y.pem", "b/new.pem"]),
];

const WRITE: &[&str] = &["write"];
const DELETE: &[&str] = &["delete"];
const BOTH: &[&str] = &["write", "delete"];

/// An effect, its actions and a pattern.
type Rule = (Effect, &'static [&'static str], &'static str);

struct Project {
    folder: PathBuf,
    _scratch: TempDir,
}

impl Project {
    fn with(files: &[&str]) -> Self {
        let scratch = TempDir::new().unwrap();
        let folder = scratch.path().canonicalize().unwrap();
        for file in files.iter().map(|file| folder.join("root").join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        Self { folder, _scratch: scratch }
    }

    fn verdict(&self, rules: &[Rule], changes: &[Change]) -> Effect {
        let rule = |(effect, actions, pattern): &Rule| {
            format!("[[rule]]\neffect = \"{effect}\"\nactions = {actions:?}\npaths = {pattern:?}\n")
        };
        let policy = tempfile::NamedTempFile::new_in(&self.folder).unwrap();
        fs::write(&policy, rules.iter().map(rule).collect::<String>()).unwrap();
        let gate = Gate::builder(self.folder.join("state")).root(self.folder.join("root")).policy(policy.path());
        let dry_run = Call::ApplyChanges { batch: Batch::Changes(changes.into()), dry_run: true };
        match gate.build().unwrap().call(&dry_run) {
            Ok(Output::Applied(applied)) => applied.verdict.unwrap(),
            other => panic!("{changes:?} gave {other:?}"),
        }
    }
}

fn delete(path: &str) -> Change {
    Change::Delete { path: path.into(), recursive: true }
}

fn relocate(from: &str, to: &str) -> Change {
    Change::Move { from: from.into(), to: to.into(), overwrite: true }
}

/// The strictest of the rules that match, or ask if none does.
fn expected(rules: &[Rule], action: &str, path: &str) -> Effect {
    let covers = |pattern| PATTERNS.iter().any(|&(text, covered)| text == pattern && covered.contains(&path));
    let matching = rules.iter().filter(|(_, actions, pattern)| actions.contains(&action) && covers(*pattern));
    matching.map(|&(effect, ..)| effect).max().unwrap_or(Ask)
}

fn any_pattern() -> impl Strategy<Value = &'static str> {
    select(PATTERNS.map(|(text, _)| text).to_vec())
}

/// Half of them allow everything to begin with, so that all three verdicts are common.
fn any_rules() -> impl Strategy<Value = Vec<Rule>> {
    let rule = (select(vec![Allow, Allow, Ask, Deny]), select(vec![WRITE, DELETE, BOTH]), any_pattern());
    (subsequence(vec![(Allow, BOTH, "**")], 0..=1), vec(rule, 0..5)).prop_map(|(broad, rest)| [broad, rest].concat())
}

/// No step depends on another, so each can be judged alone too.
fn any_changes() -> impl Strategy<Value = Vec<Change>> {
    let make = Change::MakeDir { path: "c/d".into() };
    subsequence(vec![delete("a/sub"), relocate("a/x.log", "b/new.pem"), relocate("b/x.log", "b/z.txt"), make], 1..=4)
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_order_of_rules_does_not_matter(
        (rules, shuffled) in any_rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())),
        changes in any_changes(),
    ) {
        let project = Project::with(&FILES);
        prop_assert_eq!(project.verdict(&rules, &changes), project.verdict(&shuffled, &changes));
    }

    #[test]
    fn deny_beats_ask_beats_allow_and_no_rule_asks(rules in any_rules(), file in select(&FILES)) {
        prop_assert_eq!(Project::with(&FILES).verdict(&rules, &[delete(file)]), expected(&rules, "delete", file));
    }

    #[test]
    fn a_move_neither_destroys_a_file_nor_makes_it_easier_to_delete(
        rules in any_rules(),
        from in select(&FILES[..3]),
        to in select(&["b/z.txt", "b/new.pem"]),
    ) {
        let [delete_before, delete_after] = [from, to].map(|path| expected(&rules, "delete", path));
        let strictest = expected(&rules, "write", from)
            .max(expected(&rules, "write", to))
            .max(if FILES.contains(&to) { delete_after } else { Allow })
            .max(if delete_before > delete_after { delete_before } else { Allow });
        prop_assert_eq!(Project::with(&FILES).verdict(&rules, &[relocate(from, to)]), strictest);
    }

    #[test]
    fn a_plan_takes_the_verdict_of_its_strictest_step(rules in any_rules(), changes in any_changes()) {
        let project = Project::with(&FILES);
        let strictest = changes.chunks(1).map(|step| project.verdict(&rules, step)).max();
        prop_assert_eq!(Some(project.verdict(&rules, &changes)), strictest);
    }

    #[test]
    fn a_folder_takes_the_verdict_of_its_strictest_entry(rules in any_rules()) {
        let entries = ["a", "a/x.log", "a/sub", "a/sub/y.pem"].map(|entry| expected(&rules, "delete", entry));
        prop_assert_eq!(Some(Project::with(&FILES).verdict(&rules, &[delete("a")])), entries.into_iter().max());
    }

    /// The next test has the one exception: a move, under a rule that denies only deleting.
    #[test]
    fn adding_a_deny_rule_never_loosens_a_verdict(
        rules in any_rules(),
        (actions, pattern) in (select(vec![WRITE, DELETE, BOTH]), any_pattern()),
        changes in any_changes(),
    ) {
        let is_exception = |change: &Change| actions == DELETE && matches!(change, Change::Move { .. });
        let changes: Vec<_> = changes.into_iter().filter(|change| !is_exception(change)).collect();
        prop_assume!(!changes.is_empty());
        let (project, stricter) = (Project::with(&FILES), [&rules[..], &[(Deny, actions, pattern)]].concat());
        prop_assert!(project.verdict(&stricter, &changes) >= project.verdict(&rules, &changes));
    }
}

#[test]
fn a_file_that_may_not_be_deleted_moves_only_where_that_still_holds() {
    let (project, step) = (Project::with(&FILES), [relocate("a/x.log", "b/new.pem")]);
    let rules = [(Allow, BOTH, "**"), (Deny, DELETE, "./a"), (Deny, DELETE, "./b")];
    assert_eq!(project.verdict(&rules[..2], &step), Deny);
    assert_eq!(project.verdict(&rules, &step), Allow);
}

#[test]
fn each_new_folder_needs_write() {
    let (project, step) = (Project::with(&FILES), [Change::MakeDir { path: "c/d".into() }]);
    assert_eq!(project.verdict(&[(Allow, WRITE, "./c")], &step), Allow);
    assert_eq!(project.verdict(&[(Allow, WRITE, "c/d")], &step), Ask);
}

#[test]
fn built_in_names_ask_until_an_allow_pattern_spells_them_out() {
    let files = [".git/index.lock", "app/.env", ".env.local", ".claude/settings.json", ".github/hooks/x"];
    let project = Project::with(&files);
    for file in files {
        let step = [delete(file)];
        assert_eq!(project.verdict(&[(Allow, BOTH, "**")], &step), Ask, "{file}");
        assert_eq!(project.verdict(&[(Allow, BOTH, "**"), (Allow, WRITE, file)], &step), Ask, "{file}");
        assert_eq!(project.verdict(&[(Allow, DELETE, file)], &step), Allow, "{file}");
        assert_eq!(project.verdict(&[(Allow, DELETE, file), (Deny, BOTH, "**")], &step), Deny, "{file}");
    }
}

#[test]
fn host_settings_do_not_count_in_a_deleted_folder_or_a_worktree() {
    let project = Project::with(&["package/.vscode/x", "clone/.git/x", ".claude/worktrees/w/x"]);
    let verdict = |step| project.verdict(&[(Allow, BOTH, "**")], &[step]);
    assert_eq!(verdict(delete("package")), Allow);
    assert_eq!(verdict(delete(".claude/worktrees/w/x")), Allow);
    assert_eq!(verdict(relocate("package", "moved")), Ask);
    assert_eq!(verdict(delete("clone")), Ask);
}

#[test]
fn only_deny_and_ask_patterns_ignore_letter_case() {
    let (project, step) = (Project::with(&["KEY.PEM"]), [delete("KEY.PEM")]);
    assert_eq!(project.verdict(&[(Allow, BOTH, "*.pem")], &step), Ask);
    for effect in [Ask, Deny] {
        assert_eq!(project.verdict(&[(Allow, BOTH, "**"), (effect, BOTH, "*.pem")], &step), effect);
    }
}
