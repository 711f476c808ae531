//! The rows on what git knows of a call's files.

use std::path::Path;

use crate::support::calls::Call;
use crate::support::files;
use crate::support::measure::{in_turns, median_of, run};
use crate::support::table::Target::{AtMost, Faster};
use crate::support::table::Unit::Seconds;
use crate::support::table::print_row;
use crate::support::workspace::Workspace;

const FILES: usize = 50_000;
const BY_GIT: &str = "[[rule]]\neffect = 'allow'\npaths = '**'\ngit = 'committed'";

pub fn states(workspace: &Workspace) {
    let top = workspace.project.join("code");
    let paths = files::tree_paths(&top, FILES);
    for (number, path) in paths.iter().enumerate() {
        files::write(path, format!("export const value = {number};\n").repeat(40).as_bytes());
    }
    let git = |args: &str| {
        let settings = ["-c", "user.name=bench", "-c", "user.email=bench", "-c", "gc.auto=0"];
        run(workspace.command(Path::new("git")).args(settings).args(args.split(' ')))
    };
    // Git reads a file again for as long as the index is from the same second.
    std::thread::sleep(std::time::Duration::from_secs(1));
    ["init -q", "add code", "commit -qm all", "repack -adq"].into_iter().for_each(|args| drop(git(args)));
    files::flush(&workspace.project);

    workspace.extend_policy(BY_GIT);
    let ten: Vec<_> = paths.iter().step_by(FILES / 10).cloned().collect();
    let dry_run = |mut call: Call| {
        call.params["dry_run"] = true.into();
        let (time, printed) = run(&mut workspace.fsgate(&["call", &call.to_json()]));
        assert!(printed.contains(r#""verdict":"allow""#), "{printed}");
        time
    };
    let [of_ten, of_all, by_git] = in_turns(11, [0, 1, 2], |&mut program| {
        median_of(3, |_| match program {
            0 => dry_run(Call::delete_all(&ten)),
            1 => dry_run(Call::delete_tree(&top)),
            _ => git("status --porcelain").0,
        })
    });
    let peer = "`git status`";
    print_row(
        ["judging a delete of 10 files in a repository of 50,000", peer],
        [&of_ten, &by_git],
        Seconds,
        Faster(2.0),
    );
    print_row(["judging a delete of all 50,000", peer], [&of_all, &by_git], Seconds, AtMost(1.5));
}
