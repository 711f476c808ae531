//! Each answer to "is this the entry that was judged?". How much doubt is bearable depends on the act.

use std::{cell::OnceCell, collections::HashSet, path::Path};

use super::{Disk, Run, op::Op};
use crate::{
    error::Result,
    sys::{Fingerprint, Stat},
};

/// The entries of all ops, so that a rollback takes none for another of the same size and time.
pub(super) struct Judged<'a> {
    ops: &'a [Op],
    /// Gathered on first use, since a change that succeeds needs none.
    fingerprints: OnceCell<HashSet<Fingerprint>>,
}

impl<'a> Judged<'a> {
    pub(super) fn new(ops: &'a [Op]) -> Self {
        Self { ops, fingerprints: OnceCell::new() }
    }

    fn includes(&self, stat: &Stat) -> bool {
        let gather = || self.ops.iter().flat_map(Op::entries).filter_map(|entry| entry.fingerprint()).collect();
        stat.fingerprint().is_some_and(|print| self.fingerprints.get_or_init(gather).contains(&print))
    }
}

/// Whether the ops rename a hard link on an overlay. The journal must say so beforehand, in case of a kill.
pub(super) fn renaming_renumbers(ops: &[Op], disk: &mut Disk) -> bool {
    let mut linked = ops.iter().flat_map(|op| op.entries().zip(op.sites())).filter(|(entry, _)| entry.has_other_names);
    linked.any(|(_, site)| disk.open(site.shelter()).is_ok_and(|dir| dir.is_on_overlay()))
}

/// For a change of one system call, which follows its plan at once.
pub(super) fn is_still(found: &Stat, judged: &Stat) -> bool {
    found.is_same_file(judged) || found.is_renumbered(judged)
}

/// Known by its inode number, and so no copy. An overlay changes the birth time of what it renames.
pub(super) fn is_original(found: &Stat, judged: &Stat) -> bool {
    found.is_same_file(judged) || found.is_unchanged(judged)
}

pub(super) fn is_edited(found: &Stat, judged: &Stat) -> bool {
    found.is_same_file(judged) && !found.has_content_of(judged)
}

/// For an entry inside a folder that is being destroyed.
pub(super) fn is_discardable(found: &Stat, judged: &Stat, renumbered: bool) -> bool {
    found.has_content_of(judged) && (renumbered || found.is_dir() || found.inode == judged.inode)
}

/// Whether a move's `old` name holds the source, waiting for the exchange, and not yet the replaced file.
pub(super) fn is_waiting(old: &Stat, at_destination: Option<Stat>, source: &Stat, replaced: &Stat) -> bool {
    !is_original(old, replaced)
        && (is_original(old, source)
            || at_destination.is_some_and(|found| found.is_same_file(replaced))
            || (old.has_content_of(source) && !old.has_content_of(replaced)))
}

impl Run<'_> {
    /// For an entry that is about to be lost.
    pub(super) fn is_as_judged(&self, found: &Stat, judged: &Stat) -> bool {
        let may_differ = self.journal.has_renumbered() || judged.is_new_folder();
        found.is_unchanged(judged) || found.is_renumbered(judged) || (may_differ && found.has_content_of(judged))
    }

    /// A file that is only renamed may be written to meanwhile, and lose nothing.
    pub(super) fn is_movable(&self, found: &Stat, judged: &Stat) -> bool {
        found.is_same_file(judged) || self.is_as_judged(found, judged)
    }

    /// For a rollback: what is at `path`, if that is the `wanted` entry or its copy.
    pub(super) fn find_entry(&mut self, path: &Path, wanted: &Stat) -> Result<Option<Stat>> {
        Ok(self.disk.find(path)?.filter(|found| {
            // A copy changes both numbers, an overlay the birth time, and mounting FAT again the inode.
            let may_differ = self.journal.has_renumbered()
                || wanted.is_new_folder()
                || found.inode == wanted.inode
                || found.born == wanted.born;
            found.is_same_file(wanted) || (may_differ && found.has_content_of(wanted) && !self.judged.includes(found))
        }))
    }
}
