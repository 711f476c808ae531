//! The rows on keeping deleted data, and on getting it back.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::programs::{rip, trash_cli};
use crate::support::calls::Call;
use crate::support::files;
use crate::support::measure::{in_turns, median_of, run};
use crate::support::page::Page;
use crate::support::server::{Server, Wire};
use crate::support::table::Target::{AtMost, Faster, Under, Unset};
use crate::support::table::Unit::Seconds;
use crate::support::table::print_row;
use crate::support::workspace::Workspace;

const KEEP: &str = "keep = \"7d\"";
const KEPT_FILES: usize = 100_000;

pub fn kept_delete(workspace: &Workspace) {
    workspace.extend_policy(KEEP);
    let (rip, trash_put, graveyard) = (rip(), trash_cli("trash-put"), workspace.home.join("graveyard"));
    let mut number = 0;
    let [ours, by_rip, by_trash_put] = in_turns(11, [0, 1, 2], |&mut program| {
        median_of(if program == 2 { 5 } else { 51 }, |_| {
            number += 1;
            let path = workspace.project.join(format!("target/{number}.log"));
            files::write(&path, b"started\n");
            let mut command = match program {
                0 => workspace.fsgate(&["delete"]),
                1 => workspace.command(&rip),
                _ => workspace.command(&trash_put),
            };
            let time = run(command.env("RIP_GRAVEYARD", &graveyard).arg(&path)).0;
            files::assert_gone(&path);
            time
        })
    });
    let work = "`fsgate delete` of one file, kept";
    print_row([work, "`rip`"], [&ours, &by_rip], Seconds, AtMost(1.2));
    print_row([work, "`trash-put`"], [&ours, &by_trash_put], Seconds, Unset);
}

pub fn kept_delete_elsewhere(workspace: &Workspace) {
    workspace.extend_policy(KEEP);
    let (in_memory, on_disk) = workspace.across_devices("data/dump.log");
    for path in [&in_memory, &on_disk] {
        let mut file = File::create(path).unwrap();
        (0..1024).for_each(|_| file.write_all(&vec![1; 1 << 20]).unwrap());
    }
    files::flush(&workspace.project);
    let [second, first] = in_turns(11, [in_memory, on_disk], |path| {
        median_of(11, |_| {
            let time = run(workspace.fsgate(&["delete"]).arg(&path)).0;
            files::assert_gone(path);
            run(workspace.fsgate(&["restore"]).arg(&path));
            assert_eq!(path.metadata().unwrap().len(), 1 << 30);
            time
        })
    });
    let labels = ["a kept delete of 1 GiB on a second file system", "the same on the first"];
    print_row(labels, [&second, &first], Seconds, AtMost(1.2));
}

fn keep_many(workspace: &Workspace) -> Vec<std::path::PathBuf> {
    workspace.extend_policy(KEEP);
    let paths = files::make_tree(&workspace.project.join("target"), KEPT_FILES, b"");
    let mut server = Server::start(workspace.fsgate(&["serve"]), Wire::Pipes);
    crate::servers::round_trips(&mut server, &[Call::delete_all(&paths)]);
    paths
}

pub fn search_on_page(workspace: &Workspace) {
    let paths = keep_many(workspace);
    files::flush(&workspace.project);
    let (page, name) = (Page::open(workspace), paths[KEPT_FILES / 2].file_name().unwrap().to_str().unwrap());
    let [one, all, by_command] = in_turns(11, [0, 1, 2], |&mut way| match way {
        0 => page.time_get(&format!("trash/50?word={name}"), name, 1),
        1 => page.time_get("trash/50?word=.ts", ".ts", 50),
        _ => run(&mut workspace.fsgate(&["trash", name])).0,
    });
    let labels = ["the page's search for one of 100,000 kept files", "`trash WORD`"];
    print_row(labels, [&one, &by_command], Seconds, Under(0.2));
    print_row(["the page's search for what all of them match", "for one"], [&all, &one], Seconds, Under(0.2));
}

pub fn search_and_restore(workspace: &Workspace) {
    let paths = keep_many(workspace);
    fill_desktop_trash(&workspace.home.join(".local/share/Trash"), &paths);
    files::flush(&workspace.project);

    let (trash_list, mut wanted) = (trash_cli("trash-list"), paths.iter().step_by(997));
    let [searches, restores, listings] = in_turns(5, [0, 1, 2], |&mut program| {
        let path = wanted.next().unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        let (time, printed) = match program {
            0 => run(&mut workspace.fsgate(&["trash", name])),
            1 => run(workspace.fsgate(&["restore"]).arg(path)),
            _ => run(&mut workspace.command(&trash_list)),
        };
        assert!(printed.contains(name) && path.exists() == (program == 1));
        time
    });
    print_row(["`trash WORD` among 100,000 kept files", "`trash-list`"], [&searches, &listings], Seconds, Faster(10.0));
    print_row(["`restore` among as many", "`trash-list`"], [&restores, &listings], Seconds, Faster(10.0));
}

/// Writes the desktop's trash format directly, since `trash-put` would take minutes.
fn fill_desktop_trash(trash: &Path, paths: &[std::path::PathBuf]) {
    ["files", "info"].iter().for_each(|folder| fs::create_dir_all(trash.join(folder)).unwrap());
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        let info = format!("[Trash Info]\nPath={}\nDeletionDate=2026-01-01T12:00:00\n", path.display());
        fs::write(trash.join(format!("info/{name}.trashinfo")), info).unwrap();
        File::create(trash.join("files").join(name)).unwrap();
    }
}
