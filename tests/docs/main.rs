//! Runs the examples in the README and the docs, each page in a scratch home of its own.
//!
//! A `toml` block that starts with the policy's path becomes the policy. In a `console` block, each
//! `$` line (continued by `>` lines) runs in the repository `~/shop`, and must print the lines after it, where `…`
//! stands for any text.

#[path = "../support/mod.rs"]
mod support;

use std::{
    fs,
    path::{Path, PathBuf},
};

use support::World;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const POLICY_MARK: &str = "# ~/.config/fsgate/policy.toml";

fn pages() -> Vec<PathBuf> {
    let entries = [Path::new(PROJECT), &Path::new(PROJECT).join("docs")].map(|folder| fs::read_dir(folder).unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn matches(expected: &str, actual: &str) -> bool {
    match expected.split_once('…') {
        None => expected == actual,
        Some((start, rest)) => actual.strip_prefix(start).is_some_and(|actual| {
            (0..=actual.len()).filter_map(|skipped| actual.get(skipped..)).any(|actual| matches(rest, actual))
        }),
    }
}

fn check_example(world: &World, example: &str) {
    let example = example.replace("\n> ", "\n\u{0}");
    let command_lines = 1 + example.matches('\u{0}').count();
    let lines: Vec<&str> = example.lines().map(|line| line.trim_start_matches('\u{0}')).collect();
    let (command, expected) = (lines[..command_lines].join("\n"), lines[command_lines..].join("\n"));

    // The binary is the script's `$0`.
    let script = format!("PATH=\"${{0%/*}}:$PATH\"; cd ~/shop; exec 2>&1; {command}");
    let printed = support::run(&mut world.command_under(&["sh", "-c", &script], &[])).stdout;
    let printed = printed.replace(world.home.to_str().unwrap(), "/home/me");
    assert!(matches(&expected, printed.trim_end()), "$ {command}\nprinted:\n{printed}\nexpected:\n{expected}");
}

#[test]
fn examples_do_what_the_pages_say() {
    let mut checked = 0;
    for page in pages() {
        let world = World::new();
        for file in ["src/old.ts", "src/http.ts", "tmp/run.log", "old/notes.txt"] {
            world.write(world.home.join("shop").join(file), "text");
        }
        support::run(std::process::Command::new("git").args(["init", "-q"]).arg(world.home.join("shop"))).exits(0);
        for (language, text) in blocks(&fs::read_to_string(page).unwrap()) {
            if language == "toml" && text.starts_with(POLICY_MARK) {
                world.raw_policy(text);
                world.run(&["policy", "check"]).exits(0);
            } else if language == "console" && (cfg!(target_os = "linux") || !text.contains("$ fsgate run")) {
                for example in format!("\n{text}").split("\n$ ").skip(1) {
                    check_example(&world, example);
                    checked += 1;
                }
            }
        }
    }
    assert!(checked >= 10, "only {checked} examples were found");
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| heading.to_lowercase().replace(' ', "-").replace(['`', ','], "");
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{} links to {link}, which is missing", page.display());
            if !heading.is_empty() {
                let target = fs::read_to_string(target).unwrap();
                let mut headings = target.lines().filter_map(|line| line.strip_prefix('#'));
                let is_there = headings.any(|line| anchor(line.trim_start_matches(['#', ' '])) == heading);
                assert!(is_there, "{} links to {link}, which has no such heading", page.display());
            }
        }
    }
}
