//! Work that could grow with what the state folder holds.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::Value;

use crate::session::Interface::{CommandLine, Library};
use crate::session::{EVERY, Session, failure, success};
use crate::sizes::{IN_PROPORTION, LEVEL, Sizes};
use crate::support::calls::Call;
use crate::support::files;
use crate::support::measure::{median_of, run};
use crate::support::page::Page;
use crate::support::workspace::Workspace;

/// An undo that names no call always asks.
const ALWAYS_APPROVE: &str = r#"approver = ["/bin/true"]"#;

pub fn log() {
    let sizes = Sizes::new(100_000, "calls in the log", |workspace, n| {
        workspace.extend_policy(ALWAYS_APPROVE);
        fill_log(workspace, n);
    });
    sizes.time("a move", EVERY, LEVEL, |session, _| session.typical_move(Path::new("src")));
    sizes.time("`log`", &[CommandLine], LEVEL, |session, _| {
        median_of(21, |_| time_listing(session, &["log"], "new.ts", 20))
    });
    sizes.time("`log --all`", &[CommandLine], IN_PROPORTION, |session, n| {
        time_listing(session, &["log", "--all"], "new.ts", n)
    });
    sizes.time("the history of `review --web`", &[CommandLine], LEVEL, |session, _| {
        Page::open(session.workspace).time_list("history", 20, "new.ts")
    });
    sizes.time("undoing the latest move", &[CommandLine, Library], LEVEL, |session, _| {
        let (from, to) = session.workspace.across_folders("undone.ts");
        files::write(&from, b"export {};\n");
        median_of(11, |_| {
            session.succeed(&Call::move_file(&from, &to));
            let time = success(session.undo(None));
            files::assert_moved(&to, &from);
            time
        })
    });
    sizes.time("searching the whole log for an id to undo", &[CommandLine, Library], IN_PROPORTION, |session, _| {
        failure(&session.undo(Some("absent")), "not-found")
    });
}

/// Repeats the records of one real move under new ids, which is much quicker than making every call.
fn fill_log(workspace: &Workspace, calls: usize) {
    let (from, to) = workspace.across_folders("new.ts");
    files::write(&from, b"export {};\n");
    Session::open(workspace, CommandLine).succeed(&Call::move_file(&from, &to));

    let month = fs::read_dir(workspace.state().join("log")).unwrap().next().unwrap().unwrap().path();
    let records = fs::read_to_string(&month).unwrap();
    let decision: Value = serde_json::from_str(records.lines().next().unwrap()).unwrap();
    let id = decision["id"].as_str().unwrap();
    // A line without a checksum is valid, and one with the checksum of another is not.
    let without_sum = |line: &str| format!("{}}}\n", line.rsplit_once(r#","sum":"#).unwrap().0);
    let records: String = records.lines().map(without_sum).collect();
    let mut log = BufWriter::new(File::options().append(true).open(month).unwrap());
    for n in 1..calls {
        log.write_all(records.replace(id, &format!("{n:0width$x}", width = id.len())).as_bytes()).unwrap();
    }
    log.into_inner().unwrap().sync_all().unwrap();
}

pub fn pending() {
    let page = |n: usize| Path::new("docs").join(format!("page{n}.md"));
    let sizes = Sizes::new(100, "pending requests", |workspace, n| {
        let mut session = Session::open(workspace, Library);
        // The rows below add one request for each interface, which fills the queue to its limit.
        for n in EVERY.len()..n {
            request_delete(&mut session, &page(n), 0);
        }
    });
    // A file that has changed gets a new request, in place of the one before.
    sizes.time("a call that is held", EVERY, IN_PROPORTION, |session, _| {
        median_of(21, |turn| request_delete(session, &page(0), turn))
    });
    sizes.time("`review --list`", &[CommandLine], IN_PROPORTION, |session, n| {
        median_of(5, |_| time_listing(session, &["review", "--list"], "docs/page", n - EVERY.len()))
    });
    sizes.time("the requests of `review --web`", &[CommandLine], IN_PROPORTION, |session, _| {
        Page::open(session.workspace).time_list("requests", 25, ".md")
    });
}

fn request_delete(session: &mut Session, path: &Path, size: usize) -> f64 {
    let path = session.workspace.project.join(path);
    files::write(&path, &vec![b'x'; size]);
    let time = failure(&session.call(&Call::delete_file(&path)), "approval-pending");
    assert!(path.exists());
    time
}

pub fn kept() {
    let sizes = Sizes::new(2_000, "kept files", |workspace, n| {
        workspace.extend_policy(&format!("keep = \"7d\"\n{ALWAYS_APPROVE}"));
        fill_kept(workspace, n);
    });
    sizes.time("a move", EVERY, LEVEL, |session, _| session.typical_move(Path::new("src")));
    sizes.time("a delete that is kept", EVERY, LEVEL, |session, _| median_of(21, |_| delete_log_file(session)));
    sizes.time("undoing a delete", &[CommandLine, Library], LEVEL, |session, _| {
        median_of(11, |_| {
            delete_log_file(session);
            let time = success(session.undo(None));
            assert_eq!(fs::read(session.workspace.project.join("run.log")).unwrap(), b"started\n");
            time
        })
    });
    sizes.time("`trash`", &[CommandLine], IN_PROPORTION, |session, n| {
        median_of(5, |_| time_listing(session, &["trash"], ".ts", n))
    });
    sizes.time("`restore_file`", EVERY, IN_PROPORTION, |session, _| {
        median_of(5, |_| {
            delete_log_file(session);
            let path = session.workspace.project.join("run.log");
            let time = session.succeed(&Call::restore_file(&path));
            assert_eq!(fs::read(path).unwrap(), b"started\n");
            time
        })
    });
    sizes.time("`purge`", &[CommandLine], IN_PROPORTION, |session, n| {
        let store = session.workspace.state().join("kept/v1");
        if !store.exists() {
            fill_kept(session.workspace, n);
        }
        let (time, _) = run(&mut session.workspace.fsgate(&["purge"]));
        files::assert_gone(&store);
        time
    });
}

fn fill_kept(workspace: &Workspace, count: usize) {
    let paths = files::make_tree(&workspace.project.join("target"), count, b"");
    Session::open(workspace, CommandLine).succeed(&Call::delete_all(&paths));
    files::flush(&workspace.project);
}

fn delete_log_file(session: &mut Session) -> f64 {
    let path = session.workspace.project.join("run.log");
    files::write(&path, b"started\n");
    let time = session.succeed(&Call::delete_file(&path));
    files::assert_gone(&path);
    time
}

/// Times a command that must print at least `lines` lines with `word` in them.
fn time_listing(session: &Session, args: &[&str], word: &str, lines: usize) -> f64 {
    let (time, listing) = run(&mut session.workspace.fsgate(args));
    let found = listing.lines().filter(|line| line.contains(word)).count();
    assert!(found >= lines, "{args:?} lists {found} of {lines}");
    time
}
