//! What one value answers while its repositories change. `tests/git` has the doubtful files, through the binary.

use std::{fs, path::PathBuf, process::Command, thread::sleep, time::Duration};

use super::{Repositories, State};
use crate::sys::Stat;

struct Scratch {
    top: PathBuf,
    git: Repositories,
    _folder: tempfile::TempDir,
}

impl Scratch {
    fn after(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scratch =
            Self { top: folder.path().canonicalize().unwrap(), git: Repositories::default(), _folder: folder };
        scratch.run(script);
        scratch
    }

    fn run(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.top).env_clear().env("PATH", "/usr/bin:/bin");
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let output = shell.envs(names.map(|name| (name, "test"))).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn state(&mut self, path: &str) -> State {
        let path = self.top.join(path);
        self.git.state_of(&path, &Stat::of_path(&path).unwrap())
    }

    fn is_output(&mut self, path: &str) -> bool {
        self.git.build_output(&self.top.join(path), false).is_some_and(|folder| folder.starts_with(&self.top))
    }

    fn note(&mut self, path: &str) {
        self.git.note_change(&self.top.join(path));
    }
}

#[test]
fn it_can_go_to_another_thread() {
    let mut scratch = Scratch::after("git init -q; echo a > a; git add a; git commit -qm a");
    assert_eq!(scratch.state("a"), State::Committed);
    assert_eq!(std::thread::spawn(move || scratch.state("a")).join().unwrap(), State::Committed);
}

#[test]
fn a_noted_change_in_dot_git_shows_at_once() {
    let mut scratch = Scratch::after("mkdir p; echo a > p/a");
    assert_eq!(scratch.state("p/a"), State::None);
    for (script, state) in [
        ("git init -q", State::Untracked),
        ("echo a > .git/info/exclude", State::Ignored),
        ("git add -f a", State::Modified),
        ("git commit -qm a", State::Committed),
        ("git gc -q", State::Committed),
        ("git update-ref -d HEAD", State::Modified),
        ("git commit -qm again; git gc -q", State::Committed),
        ("rm -f .git/objects/pack/*", State::Modified),
        ("rm -rf .git", State::None),
    ] {
        scratch.run(&format!("cd p; {script}"));
        scratch.note("p/.git/index");
        assert_eq!(scratch.state("p/a"), state, "{script}");
    }
}

#[test]
fn a_reset_that_nobody_notes_shows_soon() {
    let mut scratch =
        Scratch::after("git init -q; git commit -qm 0 --allow-empty; echo a > a; git add a; git commit -qm a");
    assert_eq!(scratch.state("a"), State::Committed);
    scratch.run("git reset -q HEAD~");
    sleep(Duration::from_millis(25));
    assert_eq!(scratch.state("a"), State::Untracked);
}

#[test]
fn a_locked_index_changes_nothing() {
    let mut scratch =
        Scratch::after("git init -q; echo a > a; git add a; git commit -qm a; echo half > .git/index.lock");
    assert_eq!(scratch.state("a"), State::Committed);
    assert!(scratch.git.is_tracked(&scratch.top.join("a")) && !scratch.git.is_tracked(&scratch.top.join("b")));
}

#[test]
fn a_folder_stays_build_output_until_it_is_removed() {
    let mut scratch = Scratch::after(
        "git init -q; mkdir -p out/deep; echo 'Signature: 8a477f597d28d172789f06886806bc55' > out/CACHEDIR.TAG",
    );
    assert!(scratch.is_output("out/CACHEDIR.TAG"));
    fs::remove_file(scratch.top.join("out/CACHEDIR.TAG")).unwrap();
    scratch.note("out/CACHEDIR.TAG");
    scratch.note(".git/index");
    assert!(scratch.is_output("out/deep/a.o"));
    scratch.note("out");
    assert!(!scratch.is_output("out/deep/a.o"));
}

#[test]
fn build_output_ends_where_git_tracks_it_or_a_repository_starts() {
    let mut scratch = Scratch::after(
        "git init -q; mkdir -p node_modules/a node_modules/b env/bin; touch node_modules/a/x env/pyvenv.cfg
         git init -q node_modules/b",
    );
    assert!(scratch.is_output("node_modules/a/x") && scratch.is_output("env/bin/python"));
    assert!(!scratch.is_output("node_modules/b/x") && !scratch.is_output("node_modules/b/.git/HEAD"));
    assert!(!scratch.is_output("env/notes.md") && !scratch.is_output("node_modules"));
    scratch.run("git add node_modules/a");
    scratch.git.refresh();
    assert!(!scratch.is_output("node_modules/a/x") && !scratch.is_output("node_modules/other"));
}

#[test]
fn an_empty_dot_git_starts_no_repository() {
    let mut scratch = Scratch::after("git init -q; mkdir -p node_modules/a/.git");
    assert!(scratch.is_output("node_modules/a/x"));
}

#[test]
fn a_loss_that_is_kept_goes_by_what_git_status_says() {
    let mut scratch = Scratch::after(
        r"git init -q; git config core.autocrlf true; printf 'a\r\n' >a; echo b >b; sleep 0.03; git add .; git commit -qm a
          echo c >b",
    );
    let mut if_kept = |path: &str| {
        let path = scratch.top.join(path);
        scratch.git.state_if_kept(&path, &Stat::of_path(&path).unwrap())
    };
    assert_eq!([if_kept("a"), if_kept("b")], [State::Committed, State::Modified]);
    assert_eq!(scratch.state("a"), State::Modified);
}
