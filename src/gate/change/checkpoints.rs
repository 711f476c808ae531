//! Where a batch must be flushed so that recovery can tell how far it got.
//!
//! After a power cut the journal's count may be stale, and recovery judges each op by what its names hold. That
//! misleads if a later op has filled such a name with something that passes for the first entry, so a flush
//! goes between the two.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap, HashSet},
};

use super::journal::Op;
use crate::{sys::Snapshot, text::folded};

/// What the ops since the last checkpoint did. Names are folded, since the file system may fold them.
#[derive(Default)]
struct RecentOps<'a> {
    /// The entries that left each name.
    vacated: HashMap<Cow<'a, str>, Vec<&'a Snapshot>>,
    /// The folders that were made, and those above them. A new folder is known by its path alone.
    made: HashSet<Cow<'a, str>>,
}

/// The numbers of the ops before which all earlier ones must be on disk.
pub(super) fn checkpoints(ops: &[Op]) -> BTreeSet<usize> {
    let (mut checkpoints, mut recent) = (BTreeSet::new(), RecentOps::default());
    for (number, op) in ops.iter().enumerate() {
        if recent.would_be_confused_by(op) {
            checkpoints.insert(number);
            recent = RecentOps::default();
        }
        recent.add(op);
    }
    checkpoints
}

impl<'a> RecentOps<'a> {
    fn would_be_confused_by(&self, op: &Op) -> bool {
        let left = |path| self.vacated.get(&*folded(path)).map_or(&[][..], Vec::as_slice);
        let takes_new_folder = |entry: &Snapshot, path| entry.is_dir() && self.made.contains(&*folded(path));
        match op {
            Op::MakeDir { at } => !left(&at.path).is_empty(),
            Op::Delete { at, item } => takes_new_folder(&item.entry, &at.path),
            Op::Move(op) => {
                let earlier = left(&op.to.path);
                takes_new_folder(&op.entry, &op.from.path)
                    || earlier.len() > MOST_COMPARED
                    || earlier.iter().any(|earlier| may_pass_for(earlier, &op.entry))
            }
        }
    }

    fn add(&mut self, op: &'a Op) {
        for (entry, at) in op.taken() {
            self.vacated.entry(folded(&at.path)).or_default().push(entry);
        }
        if let Op::MakeDir { at } = op {
            for folder in at.path.ancestors() {
                if !self.made.insert(folded(folder)) {
                    break;
                }
            }
        }
    }
}

/// A batch that sends every file through one spare name would otherwise take quadratic time.
const MOST_COMPARED: usize = 256;

/// Inode numbers do not outlast a copy, nor mounting FAT again. A folder also brings the names inside it.
fn may_pass_for(one: &Snapshot, other: &Snapshot) -> bool {
    one.is_dir() || other.is_dir() || one.has_content_of(other) || other.has_content_of(one)
}
