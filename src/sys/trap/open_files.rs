//! Finds the files that the guarded processes still have a hold on.

use std::{collections::HashSet, fs, io, path::Path};

use crate::sys::Stat;

/// The inode numbers of the files that any process below this one has open or mapped. `None` if that cannot be told.
pub(crate) fn inodes_in_use() -> Option<HashSet<u64>> {
    let (mut inodes, mut seen) = (HashSet::new(), HashSet::new());
    // A process whose parent ends meanwhile becomes a child of this one, so those are listed until none is new.
    loop {
        let mut next = children("/proc/self".as_ref()).ok()?;
        next.retain(|id| !seen.contains(id));
        if next.is_empty() {
            return Some(inodes);
        }
        while let Some(id) = next.pop() {
            let process = Path::new("/proc").join(&id);
            seen.insert(id);
            match add_inodes(&process, &mut inodes).and_then(|()| children(&process)) {
                Ok(below) => next.extend(below),
                Err(_) if !process.join("cwd").exists() => {}
                Err(_) => return None,
            }
        }
    }
}

fn children(process: &Path) -> io::Result<Vec<String>> {
    let mut children = Vec::new();
    for thread in fs::read_dir(process.join("task"))? {
        let thread = thread?.path();
        match fs::read_to_string(thread.join("children")) {
            Err(_) if !thread.exists() => {}
            listed => children.extend(listed?.split_ascii_whitespace().map(String::from)),
        }
    }
    Ok(children)
}

fn add_inodes(process: &Path, inodes: &mut HashSet<u64>) -> io::Result<()> {
    let open = fs::read_dir(process.join("fd"))?.map_while(Result::ok);
    inodes.extend(open.filter_map(|link| Stat::of_path(&link.path()).ok()).map(|stat| stat.inode));
    // A line is `ADDRESSES PERMISSIONS OFFSET DEVICE INODE PATH`.
    let maps = fs::read(process.join("maps"))?;
    inodes
        .extend(String::from_utf8_lossy(&maps).lines().filter_map(|line| line.split(' ').nth(4)?.parse::<u64>().ok()));
    Ok(())
}
