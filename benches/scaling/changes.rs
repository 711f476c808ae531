//! Work that grows with what a call changes.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use crate::session::{EVERY, Interface, Session};
use crate::sizes::{IN_PROPORTION, Sizes};
use crate::support::calls::Call;
use crate::support::files;
use crate::support::table::{Target, Unit};

pub fn steps() {
    let sizes = Sizes::new(10_000, "steps", |workspace, n| {
        files::make_tree(&workspace.project.join("src"), n, b"");
    });
    let rename_all = |session: &mut Session, n| {
        // Relative paths keep the largest batch under the limit on a message.
        session.move_there_or_back(files::renames(files::tree_paths(Path::new("src"), n)))
    };
    sizes.time("a batch of moves", EVERY, IN_PROPORTION, rename_all);
    let limit = Target::Under(200e6);
    sizes.compare("its peak memory", Interface::Mcp, Unit::Bytes, limit, |session, n| {
        rename_all(session, n);
        session.peak_memory()
    });
}

pub fn tree() {
    let sizes = Sizes::new(5_000, "files", |workspace, n| {
        files::make_tree(&workspace.project.join("src/app"), n, b"");
    });
    sizes.time("moving a tree", EVERY, IN_PROPORTION, |session, _| {
        session.move_there_or_back(vec![("src/app".into(), "src/web".into())])
    });
    sizes.time("deleting a tree", EVERY, IN_PROPORTION, |session, n| {
        let build = session.workspace.project.join("target");
        files::make_tree(&build.join("debug"), n, b"");
        let time = session.succeed(&Call::delete_tree(&build.join("debug")));
        files::assert_empty(&build);
        time
    });
}

pub fn glob() {
    let sizes = Sizes::new(5_000, "files", |workspace, n| {
        files::make_tree(&workspace.project.join("target"), n, b"");
    });
    sizes.time("deleting the tenth that a glob matches", EVERY, IN_PROPORTION, |session, n| {
        let build = session.workspace.project.join("target");
        let mut matches = files::tree_paths(&build, n);
        matches.retain(|path| path.to_str().unwrap().ends_with("0.ts"));
        matches.iter().for_each(|path| files::write(path, b""));
        files::flush(&build);
        let time = session.succeed(&Call::delete_matching("*0.ts"));
        matches.iter().for_each(|path| files::assert_gone(path));
        time
    });
}

pub fn tiny_files() {
    const CONTENT: &[u8] = b"{\"price\": 12}\n";
    let sizes = Sizes::new(500, "files", |_, _| ());
    sizes.time("a tree of tiny files across devices", EVERY, IN_PROPORTION, |session, n| {
        let (from, to) = session.workspace.across_devices("data/items");
        files::make_tree(&from, n, CONTENT);
        files::flush(&session.workspace.project);
        let time = session.succeed(&Call::move_all(&[(from.clone(), to.clone())]));
        files::assert_gone(&from);
        for copy in files::tree_paths(&to, n) {
            assert_eq!(fs::read(copy).unwrap(), CONTENT);
        }
        fs::remove_dir_all(to).unwrap();
        time
    });
}

pub fn sparse_file() {
    const ISLAND: usize = 256 << 10;
    let sizes = Sizes::new(10, "GiB", |_, _| ());
    sizes.time("a sparse file across devices", EVERY, IN_PROPORTION, |session, n| {
        let (from, to) = session.workspace.across_devices("data/disk.img");
        let length = (n as u64) << 30;
        let islands = || (0..length).step_by(1 << 30).zip(1..);
        let source = File::create(&from).unwrap();
        source.set_len(length).unwrap();
        islands().for_each(|(at, byte)| source.write_all_at(&vec![byte; ISLAND], at).unwrap());
        drop(source);
        files::flush(&session.workspace.project);

        let time = session.succeed(&Call::move_file(&from, &to));

        files::assert_moved(&from, &to);
        let (copy, mut found) = (File::open(&to).unwrap(), vec![0; ISLAND]);
        let metadata = copy.metadata().unwrap();
        assert_eq!(metadata.len(), length);
        assert!(metadata.blocks() * 512 < length / 100, "the holes were filled");
        for (at, byte) in islands() {
            copy.read_exact_at(&mut found, at).unwrap();
            assert!(found == vec![byte; ISLAND], "the data at {at} differs");
        }
        fs::remove_file(to).unwrap();
        time
    });
}
