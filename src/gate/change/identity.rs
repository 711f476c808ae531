//! Each answer to "is this the entry that was judged?". How much doubt is bearable depends on the act.
//!
//! They combine two facts of [`Snapshot`]: the same file, and the same content. `renumbered` says that inode numbers
//! may have changed since the judging, as they do with a copy.

use crate::sys::{Snapshot, Stat};

/// For a change of one system call, which follows its plan at once.
pub(super) fn is_still(found: &Stat, judged: &Stat) -> bool {
    found.is_same_file(judged) || found.is_renumbered(judged)
}

/// For an entry that a transaction is about to set aside.
pub(super) fn is_as_judged(found: &Stat, judged: &Stat, renumbered: bool) -> bool {
    let may_differ = renumbered || judged.is_new_folder();
    found.is_renumbered(judged) || (found.has_content_of(judged) && (may_differ || found.inode == judged.inode))
}

/// For an entry inside a folder that is being destroyed. A folder goes only when it is empty, so any will do.
pub(super) fn is_discardable(found: &Snapshot, judged: &Snapshot, renumbered: bool) -> bool {
    found.has_content_of(judged) && (renumbered || found.is_dir() || found.inode == judged.inode)
}

/// Known by its inode number, and so no copy. An overlay changes the birth time of what it renames.
pub(super) fn is_original(found: &Snapshot, judged: &Snapshot) -> bool {
    found.is_same_file(judged) || (found.inode == judged.inode && found.has_content_of(judged))
}

/// For a rollback, which may meet the entry under other numbers. A copy changes the inode number and the birth time,
/// an overlay the birth time, and mounting FAT again the inode number.
pub(super) fn may_be(found: &Snapshot, judged: &Snapshot, renumbered: bool) -> bool {
    let may_differ = renumbered || judged.is_new_folder() || found.inode == judged.inode || found.born == judged.born;
    may_differ && found.has_content_of(judged)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::sys::Kind;

    /// Few values, so that two snapshots often agree in some fields and not in others.
    fn snapshot() -> impl Strategy<Value = Snapshot> {
        let kind = prop::sample::select(&[Kind::File, Kind::Directory, Kind::Symlink][..]);
        let modified = prop::sample::select(&[0, 2_000_000_000, 3_000_000_000, 3_123_456_789][..]);
        (kind, 1..3u64, 0..3i64, 0..2u64, modified).prop_map(|(kind, inode, born, size, modified)| Snapshot {
            kind,
            inode,
            born,
            size,
            modified,
        })
    }

    fn every_answer(found: &Snapshot, judged: &Snapshot, renumbered: bool) -> [bool; 4] {
        let (discardable, rolled_back) = (is_discardable(found, judged, renumbered), may_be(found, judged, renumbered));
        [discardable, rolled_back, is_original(found, judged), found.stands_for(judged)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_untouched_entry_is_always_recognised(judged in snapshot(), renumbered: bool) {
            prop_assert_eq!(every_answer(&judged, &judged, renumbered), [true; 4]);
        }

        #[test]
        fn an_entry_of_another_kind_never_is(found in snapshot(), judged in snapshot(), renumbered: bool) {
            prop_assert!(found.kind == judged.kind || every_answer(&found, &judged, renumbered) == [false; 4]);
        }

        #[test]
        fn a_file_that_was_written_to_is_never_discarded(judged in snapshot(), later in 1..9_000_000_000i64, renumbered: bool) {
            for found in [Snapshot { size: judged.size + 1, ..judged }, Snapshot { modified: judged.modified + later, ..judged }] {
                prop_assert_eq!(is_discardable(&found, &judged, renumbered), judged.is_dir());
            }
        }

        #[test]
        fn a_copy_passes_only_where_one_was_made(judged in snapshot()) {
            // FAT holds times to two seconds.
            let modified = judged.modified - judged.modified % 2_000_000_000;
            let copy = Snapshot { inode: 9, born: 9, modified, ..judged };
            prop_assert_eq!(every_answer(&copy, &judged, true), [true, true, false, true]);
            prop_assert_eq!(every_answer(&copy, &judged, false), [judged.is_dir(), false, false, true]);
        }
    }
}
