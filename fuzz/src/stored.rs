//! The stored formats. The samples in `tests/formats` are laid out, with the input in place of one of them.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use fsgate::{Gate, Reply, Timestamp};

use crate::world::{self, DISK, PROJECT, STATE, STORE, run, show};

const FOLDER: &str = "/samples";
/// The width of a journal's first line.
const STATUS_WIDTH: usize = 63;

/// Samples that belong together, the files that they describe, and what reads them.
struct Scene {
    /// What the samples' names start with.
    samples: &'static [&'static str],
    files: &'static [(&'static str, &'static str)],
    read: fn(),
}

const SCENES: [Scene; 6] = [
    Scene { samples: &["log/", "kept/"], files: &[("notes", "draft")], read: read_history },
    Scene { samples: &["trash/"], files: &[], read: read_history },
    Scene {
        samples: &["run/log/", "run/kept/", "run/commands/"],
        files: &[("b", "\n"), ("d", "c")],
        read: read_history,
    },
    Scene {
        samples: &["queue/", "run/queue/", "results/", "grants/"],
        files: &[(".git/config", "")],
        read: read_queue,
    },
    Scene { samples: &["deleting/"], files: &[(".fsgate-crashed00000-0-gone", "a")], read: recover },
    Scene {
        samples: &["journal"],
        files: &[
            ("b", "a"),
            ("new/far", "far"),
            (".fsgate-crashed00000-1-old", "b"),
            ("/sample/disk/.fsgate-crashed00000-2-gone", "far"),
            (".fsgate-crashed00000-3-gone/x", "x"),
        ],
        read: recover,
    },
];

static SAMPLES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let named =
        |path: PathBuf| (path.strip_prefix(FOLDER).unwrap().display().to_string(), fs::read_to_string(path).unwrap());
    files_in(FOLDER.into()).into_iter().map(named).collect()
});

fn files_in(path: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(&path).map_or(vec![path], |all| all.flat_map(|entry| files_in(entry.unwrap().path())).collect())
}

/// The input's first line names the sample that the rest replaces.
pub fn stored(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let Some((name, text)) = input.split_once('\n') else { return };
    let is_in = |scene: &Scene, name: &str| scene.samples.iter().any(|start| name.starts_with(start));
    let is_sample = SAMPLES.iter().any(|(sample, _)| sample == name);
    let Some(scene) = SCENES.iter().find(|scene| is_sample && is_in(scene, name)) else { return };

    world::reset();
    fs::remove_file("a").unwrap();
    scene.files.iter().for_each(|(path, text)| world::write(Path::new(PROJECT).join(path), text));
    SAMPLES.iter().filter(|(name, _)| is_in(scene, name)).for_each(|(name, text)| lay_out(name, text));
    lay_out(name, text);
    (scene.read)();
}

/// Writes a sample, moved to the sandbox and to the present.
fn lay_out(name: &str, text: &str) {
    let text = text
        .replace("sample/root", &PROJECT[1..])
        .replace("/sample/state", STATE)
        .replace("/sample/store", STORE)
        .replace("\"mounted\":1", &format!("\"mounted\":{}", fs::metadata(DISK).unwrap().ino()))
        .replace("2027-01-01T12:00:00Z", &Timestamp::now().to_string());
    if let Some(name) = name.strip_prefix("trash/store/") {
        world::write(Path::new(STORE).join(name), text);
    } else if name.starts_with("journal") {
        let (status, rest) = text.split_once('\n').unwrap_or((&text, ""));
        world::write(format!("{STATE}/journal/crashed00000"), format!("{:STATUS_WIDTH$}\n{rest}", status.trim_end()));
    } else {
        world::write(Path::new(STATE).join(name.trim_start_matches("trash/state/").trim_start_matches("run/")), text);
    }
}

fn recover() {
    run(&["recover"]);
    run(&["log"]);
}

fn read_history() {
    recover();
    run(&["log", "--json", "notes"]);
    // A store may come with a drive, whereas only fsgate writes the log and the queue.
    show(&["trash", "--all"]);
    run(&["trash", "--all", "--json", "o"]);
    run(&["undo", "--dry-run", "--skip-conflicts", "--since", "3650d"]);
    for id in ["keptbatch000", "68sbhh9a8s05", "2xqz85fbx0tz"] {
        if !run(&["log", id]).is_empty() {
            run(&["undo", "--skip-conflicts", id]);
        }
    }
    run(&["restore", "/sample/disk/old/report"]);
    world::write("/sample/disk/new", "new");
    run(&["delete", "/sample/disk/new"]);
    let gate = Gate::builder(STATE).approver(|_: &_| Reply::Approve).build().unwrap();
    let _ = (gate.expire(), gate.purge());
}

fn read_queue() {
    let server = File::create(format!("{STATE}/grants/server000000/lock")).unwrap();
    server.lock().unwrap();
    run(&["review", "--list"]);
    let gate = Gate::builder(STATE).build().unwrap();
    let _ = (gate.remembered(), gate.unused_answers());
    for id in ["0pen00000000000a", "72yh2ek1by4y2vg1", "d0ne00000000000a"] {
        run(&["review", "--show", id]);
        let _ = gate.answer(id, Reply::Approve);
        run(&["call", &format!(r#"{{"tool": "apply_changes", "params": {{"resume": "{id}"}}}}"#)]);
    }
    // A request's id depends on its files, so the sample answer goes to a new request.
    let answer = fs::read(format!("{STATE}/queue/answered0000000a/answer.json")).unwrap_or_default();
    let delete = ["call", r#"{"tool": "delete_file", "params": {"path": ".env"}}"#];
    run(&delete);
    for request in gate.pending().into_iter().flat_map(|pending| pending.requests) {
        if request.id.chars().all(char::is_alphanumeric) {
            world::write(format!("{STATE}/queue/{}/answer.json", request.id), &answer);
        }
    }
    run(&delete);
}
