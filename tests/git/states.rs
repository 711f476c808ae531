//! Calling a file committed wrongly could lose it, so each doubtful case is here.

use crate::repository::telling;

#[test]
fn each_state_is_told() {
    let world = telling(
        "put a b deep/er/c; ln -s a link; ln -s a turned; echo '*.db' >.gitignore; commit
         echo more >>b; put new deep/new x.db ../outside; ln -sf b turned; mkfifo pipe",
    );
    world.assert_states(&[("a", "committed"), ("deep/er/c", "committed"), ("link", "committed"), ("b", "modified")]);
    world.assert_states(&[
        ("turned", "modified"),
        ("new", "untracked"),
        ("deep/new", "untracked"),
        ("x.db", "ignored"),
    ]);
    world.assert_states(&[("pipe", "untracked"), (".git/HEAD", "none")]);
    world.sh("git gc -q; git pack-refs --all; chmod +x a; touch deep/er/c");
    world.assert_states(&[("a", "committed"), ("deep/er/c", "committed"), ("b", "modified")]);
    world.sh("rm -rf .git");
    world.assert_states(&[("a", "none"), ("x.db", "none")]);
}

#[test]
fn flags_in_the_index_hide_no_edit() {
    let world = telling(
        "put assumed skipped calm; commit; git update-index --assume-unchanged assumed calm
         git update-index --skip-worktree skipped; echo ASSUMED >assumed; echo SKIPPED >skipped; put meant; git add -N meant",
    );
    world.settle();
    assert_eq!(world.sh("git status --porcelain -- assumed skipped"), "");
    world.assert_states(&[
        ("assumed", "modified"),
        ("skipped", "modified"),
        ("meant", "modified"),
        ("calm", "committed"),
    ]);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let world = telling(
        "git config core.trustctime false; git config core.checkStat minimal; put a; touch -d 2020-01-01 a; commit",
    );
    world.settle();
    world.sh("echo b >a; touch -d 2020-01-01 a");
    assert_eq!(world.sh("git status --porcelain"), "");
    world.assert_states(&[("a", "modified")]);
}

/// A second write in one tick leaves the times that git noted. That is staged here by noting the edited file's times
/// under the old content, in an index that is no newer than the file.
#[test]
fn an_edit_within_the_tick_of_the_index_is_seen() {
    let world = telling("put a; commit; echo b >a; sleep 0.03; git add a");
    let [old, new] = ["HEAD:a", ":a"]
        .map(|name| world.sh(&format!("git rev-parse {name}")))
        .map(|id| (0..20).map(|at| u8::from_str_radix(&id[2 * at..2 * at + 2], 16).unwrap()).collect::<Vec<_>>());
    let mut index = std::fs::read(world.path(".git/index")).unwrap();
    let at = index.windows(20).position(|bytes| bytes == new).unwrap();
    index[at..at + 20].copy_from_slice(&old);
    world.write(".git/index", index);
    assert_eq!(world.state_of("a"), "committed", "the staging must fool a reader that trusts the index");
    world.sh("touch -r a .git/index");
    world.assert_states(&[("a", "modified")]);
}

#[test]
fn staged_content_is_not_committed() {
    let world = telling(
        "put edited renamed reverted removed; echo '*.db' >.gitignore; commit
         echo more >>edited; put added forced.db; git add -f .; git mv renamed moved
         echo more >>reverted; git add reverted; put reverted; git rm -q --cached removed",
    );
    world.settle();
    world.assert_states(&[("edited", "modified"), ("added", "modified"), ("forced.db", "modified")]);
    world.assert_states(&[("moved", "modified"), ("reverted", "committed"), ("removed", "committed")]);
}

#[test]
fn a_file_in_conflict_is_modified() {
    let world = telling(
        "put a; commit; git checkout -qb other; echo x >a; commit; git checkout -q main; echo y >a; commit
         git merge other >/dev/null || true",
    );
    world.assert_states(&[("a", "modified")]);
}

#[test]
fn a_file_that_git_converts_is_committed_only_if_its_bytes_are() {
    let world = telling(
        r"git config core.autocrlf true; git config filter.mask.clean 'tr 0-9 x'
          mkdir sub; echo '*.key filter=mask' >sub/.gitattributes; echo 'info.key filter=mask' >.git/info/attributes
          printf 'a\r\nb\n' >mixed; printf 'a\nb\n' >plain; mkdir sub/in; echo 1234 >sub/in/pin.key; echo 1234 >info.key
          echo none >sub/same.key; commit 2>/dev/null",
    );
    world.settle();
    assert_eq!(world.sh("git status --porcelain"), "");
    world.assert_states(&[("mixed", "modified"), ("info.key", "modified"), ("plain", "committed")]);
    world.sh("rm .git/info/attributes");
    world.assert_states(&[("sub/in/pin.key", "modified"), ("sub/same.key", "committed")]);
}

#[test]
fn a_submodule_and_a_nested_repository_answer_for_themselves() {
    let world = telling(
        "git init -q ../library; (cd ../library; put a b; commit)
         git -c protocol.file.allow=always submodule -q add ../library sub; echo vendor >.gitignore; put inner/a; commit
         echo more >>sub/b; put sub/new; git init -q inner; git init -q vendor/x; (cd vendor/x; put a; commit; put new)",
    );
    world.assert_states(&[("sub/a", "committed"), ("sub/b", "modified"), ("sub/new", "untracked")]);
    world.assert_states(&[("inner/a", "untracked"), ("vendor/x/a", "committed"), ("vendor/x/new", "untracked")]);
    world.sh("rm sub/.git");
    world.assert_states(&[("sub/a", "untracked")]);
}

#[test]
fn a_linked_worktree_has_its_own_head() {
    let world = telling(
        "put a b; echo '*.db' >.git/info/exclude; commit; git worktree add -q tree -b topic
         echo main >a; commit 2>/dev/null; cd tree; put c; commit; echo main >a; put x.db",
    );
    world.assert_states(&[
        ("tree/a", "modified"),
        ("tree/b", "committed"),
        ("tree/c", "committed"),
        ("tree/x.db", "ignored"),
    ]);
    world.sh("rm -r .git/worktrees");
    world.assert_states(&[("tree/b", "none")]);
}

#[test]
fn a_sparse_checkout_hides_nothing() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let world = telling(&format!(
            "put in/a out/a out/b; commit; git sparse-checkout set {index} in; put out/a out/new; echo OUT/B >out/b"
        ));
        world.assert_states(&[
            ("in/a", "committed"),
            ("out/a", "committed"),
            ("out/b", "modified"),
            ("out/new", "untracked"),
        ]);
    }
}

#[test]
fn an_unborn_branch_has_nothing_committed() {
    let world = telling("put a b; git add a");
    world.assert_states(&[("a", "modified"), ("b", "untracked")]);
    world.sh("commit; git checkout -q --orphan fresh");
    world.assert_states(&[("a", "modified")]);
}

#[test]
fn other_forms_of_repository_are_read() {
    for form in [
        "git update-index --index-version 4",
        "git update-index --split-index",
        "git config index.skipHash true; git update-index --force-write-index",
        "git checkout -q --detach",
        "git repack -adq; git multi-pack-index write",
        "git init -q --separate-git-dir ../elsewhere",
        "mv .git ../real; ln -s ../real .git",
        "rm -rf .git; git init -q --object-format=sha256; commit",
        "mv .git ../first.git; git clone -qn --shared ../first.git ../second; mv ../second/.git .; git reset -q",
    ] {
        let world = telling(&format!("put a b; commit; {form}; echo more >>b; put staged new; git add staged"));
        let states = ["a", "b", "staged", "new"].map(|path| world.state_of(path));
        assert_eq!(states, ["committed", "modified", "modified", "untracked"], "{form}");
    }
}

#[test]
fn ignoring_follows_git() {
    let world = telling(
        r"mkdir -p ~/.config/git; echo '*.user' >~/.config/git/ignore; echo '*.info' >.git/info/exclude
          printf '\357\273\277*.log\r\n!keep.log\r\n/top\r\nout/\r\n!out/back\r\n!mine.info\r\n' >.gitignore
          put a.log keep.log top sub/top sub/b.log sub/c.log out/back sub/out a.user a.info mine.info linked/a
          echo '!b.log' >sub/.gitignore; echo '*' >all; ln -s ../all linked/.gitignore",
    );
    let paths = "a.log keep.log top sub/top sub/b.log sub/c.log out/back sub/out a.user a.info mine.info linked/a";
    for round in ["", "echo '*.log' >~/list; git config --global core.excludesFile '~/list'"] {
        let by_git = world.sh(&format!("{round}\ngit check-ignore {paths} 2>/dev/null"));
        let ignored: Vec<_> = paths.split(' ').filter(|path| world.state_of(path) == "ignored").collect();
        assert_eq!(ignored, by_git.lines().collect::<Vec<_>>());
    }
}

#[test]
fn names_that_sort_oddly_or_are_no_text_are_found() {
    let world = telling(r#"put a.b a/b a-b a0 'ü x' "$(printf 'raw\377')/f"; commit"#);
    world.settle();
    world.assert_states(&["a.b", "a/b", "a-b", "a0", "ü x"].map(|path| (path, "committed")));
    world.apply(&[serde_json::json!({"op": "delete", "glob": "raw*/f"})]).error("denied").says(": committed");
}
