//! `fsgate skills`. The format's reference validator runs in `tests/install/run`.

use std::process::Command;

use crate::support::{World, run};

const SKILLS: [&str; 3] = ["move-file", "delete-file", "apply-changes"];

fn written(world: &World) -> [String; 3] {
    let folder = world.home.join("new/skills");
    world.run(&["skills", folder.to_str().unwrap()]).exits(0);
    SKILLS.map(|name| world.read(folder.join(name).join("SKILL.md")))
}

/// Real tokenizers take about 4.5 bytes of this JSON for a token, so it stays well under 900.
#[test]
fn what_a_model_is_told_of_the_tools_stays_small() {
    let world = World::with_policy("keep = \"7d\"");
    let manifests: serde_json::Value = serde_json::from_str(&world.run(&["tools"]).exits(0).stdout).unwrap();
    let told = |tool: &serde_json::Value| ["name", "description", "params"].map(|key| tool[key].to_string().len());
    let sizes: Vec<_> = manifests.as_array().unwrap().iter().map(told).collect();
    assert!(sizes.len() == 4 && sizes.iter().flatten().sum::<usize>() < 3_600, "{sizes:?}");
}

#[test]
fn each_tool_has_a_skill() {
    for (name, text) in SKILLS.into_iter().zip(written(&World::new())) {
        insta::assert_snapshot!(name, text);
    }
}

#[test]
fn where_data_is_kept_restoring_has_a_skill_and_none_says_permanent() {
    let world = World::with_policy("keep = \"7d\"");
    written(&world).iter().for_each(|text| assert!(!text.to_lowercase().contains("permanent"), "{text}"));
    insta::assert_snapshot!("restore-file", world.read(world.home.join("new/skills/restore-file/SKILL.md")));
}

#[test]
fn the_examples_work_as_written() {
    let world = World::allowing();
    world.files(&["src/old.ts", "src/http.rs", "tmp/run.log", "old/file"]);
    let search_path = format!("{}:/usr/bin:/bin", world.binary.parent().unwrap().display());
    for text in written(&world) {
        let script = text.split("```").nth(1).unwrap().strip_prefix("sh\n").unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&world.root).env_clear();
        run(shell.env("HOME", &world.home).env("PATH", &search_path)).reply().ok();
    }
    assert_eq!(world.names(), ["src", "src/net", "src/net/http.rs", "src/new.ts", "tmp"]);
}

#[test]
fn an_earlier_version_is_replaced_and_other_skills_stay() {
    let world = World::new();
    world.files(&["move-file/SKILL.md", "mine/SKILL.md"]);
    world.run(&["skills", "."]).exits(0);
    assert!(world.read("move-file/SKILL.md").starts_with("---\nname: move-file\n"));
    assert_eq!(world.read("mine/SKILL.md"), "mine/SKILL.md");
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let world = World::new();
    world.files(&["taken"]);
    world.run(&["skills", "taken"]).exits(1).says("cannot make taken/move-file");
}
