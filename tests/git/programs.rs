//! An agent can write `.git/config`, so nothing that it names may run.

use crate::repository::{RELAXED, repository};
use crate::support::{batch, run_with_input, step};

const SETTINGS: &str = "core.fsmonitor core.pager core.editor core.sshCommand core.gitProxy core.askPass \
    core.alternateRefsCommand pager.status filter.x.clean filter.x.smudge filter.x.process diff.external diff.x.textconv \
    diff.x.command merge.x.driver credential.helper gpg.program sequence.editor uploadpack.packObjectsHook \
    remote.origin.uploadpack gc.recentObjectsHook alias.status alias.ls-files";
const HOOKS: &str = "post-index-change fsmonitor-watchman reference-transaction pre-auto-gc post-checkout";

#[test]
fn no_program_that_a_repository_names_is_run() {
    let world = repository(
        &format!("keep = '1d'\nkeep_max = '12B'\n{RELAXED}"),
        &format!(
            r#"put a b c lacking sub/a; echo '* filter=x diff=x merge=x' >.gitattributes; commit
            git init -q nested; (cd nested; put a; commit)
            rm -f .git/objects/$(git rev-parse HEAD:lacking | sed 's|..|&/|'); touch a b c; put sub/new
            mkdir ../bin; marker=$PWD/../bin/git; printf '#!/bin/sh\necho "$0 $*" >>%s\n' "$PWD/../ran" >$marker; chmod +x $marker
            for config in .git/config nested/.git/config ~/.gitconfig; do
                for key in {SETTINGS}; do git config -f $config $key $marker; done
            done
            git config remote.origin.url "ext::$marker"; git config remote.origin.promisor true
            git config protocol.ext.allow always; git config extensions.partialClone origin
            mkdir -p .git/hooks; for hook in {HOOKS}; do cp $marker .git/hooks/$hook; done"#
        ),
    );
    let index = std::fs::read(world.path(".git/index")).unwrap();
    for (path, outcome) in [
        ("a", "ok"),
        ("b", "ok"),
        ("c", "ok"),
        ("lacking", "approval-pending"),
        ("sub", "approval-pending"),
        ("nested", "approval-pending"),
    ] {
        // The marker also stands in for git itself.
        let mut call = world.command(&["call"]);
        let reply =
            run_with_input(call.env("PATH", world.base.join("bin")), batch(&[step::delete_tree(path)]).to_string());
        assert_eq!(reply.reply().outcome(), outcome, "{path}");
    }
    assert!(!world.exists("../ran"), "{}", world.read("../ran"));
    assert_eq!(std::fs::read(world.path(".git/index")).unwrap(), index);

    world.sh("git status >/dev/null 2>&1 || true");
    assert!(world.exists("../ran"), "the markers must be ones that git runs");
}
