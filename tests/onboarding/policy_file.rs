//! `fsgate policy init` and `add-root`.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::{Run, World, rule, run};

impl World {
    fn init_with_temporary(&self, folder: &str, arguments: &[&str]) -> Run {
        self.mkdir(folder);
        run(self.command(&[&["policy", "init"], arguments].concat()).env("TMPDIR", self.path(folder))).exits(0)
    }

    fn policy_text(&self) -> String {
        self.read(&self.policy_file)
    }
}

#[test]
fn a_bare_init_serves_each_project_and_the_temporary_folder() {
    let world = World::new();
    world.files(&[".git/HEAD", "a", "../tmp/b", "../other/c"]);
    world.init_with_temporary("../tmp", &[]).says("the project that they are started in").says("Every call asks");
    assert!(!world.policy_text().contains(&world.abs("")));
    for (path, outcome) in [("a", "approval-pending"), ("../tmp/b", "approval-pending"), ("../other/c", "forbidden")] {
        world.delete_file(path).error(outcome);
    }
}

#[test]
fn a_temporary_folder_that_holds_home_is_no_root() {
    for folder in ["..", "../home"] {
        let world = World::new();
        world.files(&["../home/a"]);
        world.init_with_temporary(folder, &[]);
        assert!(world.policy_text().contains("\nroots = []\n"));
        world.delete_file("~/a").error("forbidden");
    }
}

#[test]
fn named_folders_are_the_only_roots() {
    let world = World::new();
    world.files(&[".git/HEAD", "a", "../tmp/b", "../RULES\n/c"]);
    world.init_with_temporary("../tmp", &["../RULES\n"]);
    for (path, outcome) in [("a", "forbidden"), ("../tmp/b", "forbidden"), ("../RULES\n/c", "approval-pending")] {
        world.delete_file(path).error(outcome);
    }
}

#[test]
fn add_root_changes_nothing_but_the_list() {
    for (before, after) in [
        ("roots = [\"/a\"] # mine\n", "roots = [\"/a\", NEW] # mine\n"),
        ("roots = ['/a',]", "roots = ['/a', NEW,]"),
        ("roots = \"/a\"\n", "roots = [\"/a\", NEW]\n"),
        ("# roots = [\"/b\"]\n\"roots\" = []\n", "# roots = [\"/b\"]\n\"roots\" = [NEW]\n"),
        ("roots = [\n  \"/é\", # one ]\n  # \"/b\",\n]\n", "roots = [\n  \"/é\", # one ]\n  # \"/b\",\n  NEW,\n]\n"),
        ("roots = [\n\t\"/a\" # one, only\n]\n", "roots = [\n\t\"/a\", # one, only\n\tNEW,\n]\n"),
        ("roots = [\n\"/a\"\n,]\n", "roots = [\n\"/a\", NEW\n,]\n"),
        ("# A week\nkeep = \"7d\"\n", "roots = [NEW]\n# A week\nkeep = \"7d\"\n"),
    ] {
        let world = World::new();
        let (folder, rule) = ("it's \"new\"", format!("\n{}", rule("deny", "", &["x"])));
        world.mkdir(folder);
        let encodings: [fn(&str) -> Vec<u8>; 4] = [
            |text| text.into(),
            |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
            |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for encode in encodings {
            world.raw_policy(encode(&(before.to_owned() + &rule)));
            world.run(&["policy", "add-root", folder]).exits(0).says(&format!("Root: {}", world.abs(folder)));
            let after = after.replace("NEW", &json!(world.abs(folder)).to_string()) + &rule;
            assert_eq!(std::fs::read(&world.policy_file).unwrap(), encode(&after), "{after}");
        }
    }
}

#[test]
fn add_root_keeps_a_link_and_the_mode_and_adds_a_folder_once() {
    let world = World::new();
    world.write("dotfiles/policy.toml", "");
    world.chmod("dotfiles/policy.toml", 0o640);
    world.symlink(&world.policy_file, world.path("dotfiles/policy.toml"));
    world.files(&["../blog/a"]);
    world.symlink("alias", "../blog");
    world.run(&["policy", "add-root", "../blog"]).exits(0);
    world.run(&["policy", "add-root", "alias"]).exits(0).says("already");
    assert_eq!(world.read("dotfiles/policy.toml"), format!("roots = {}\n", json!([world.base.join("blog")])));
    assert_eq!(world.metadata("dotfiles/policy.toml").mode() & 0o777, 0o640);
    world.run(&["policy", "add-root", "typo"]).exits(0).says("typo (missing at present)");
    world.assert_no_strays();
}

#[test]
fn roots_that_are_added_at_once_all_arrive() {
    let world = World::with_policy("");
    let folders: Vec<_> = (0..8).map(|number| format!("folder-{number}")).collect();
    std::thread::scope(|scope| {
        for folder in &folders {
            scope.spawn(|| world.run(&["policy", "add-root", folder]).exits(0));
        }
    });
    assert!(folders.iter().all(|folder| world.policy_text().contains(folder)));
}

#[test]
fn add_root_leaves_alone_what_it_cannot_edit() {
    let mut world = World::new();
    world.files(&["file"]);
    world.run(&["policy", "add-root", "."]).exits(2).says("fsgate policy init");
    for (policy, folder, cause) in
        [("", "file", "not a folder"), ("rootz = []", ".", "rootz"), ("\nroots = [“/a”]", ".", "line 2")]
    {
        world.raw_policy(policy);
        world.run(&["policy", "add-root", folder]).exits(2).says(cause);
        assert_eq!(world.policy_text(), policy);
    }
    world.raw_policy("");
    world.drop_privileges();
    world.chmod(&world.policy_file, 0o444);
    world.run(&["policy", "add-root", "."]).exits(1).says("cannot write");
    assert_eq!(world.policy_text(), "");
}
