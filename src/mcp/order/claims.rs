//! Which calls use which folder entries, and how.

use std::collections::BTreeSet;

use super::CallNumber;
use crate::sys::Stat;

/// The hash of an entry's real path, with its names folded. A collision only orders two calls without need.
pub(super) type Key = u64;

/// The key of `/`, which every call passes.
pub(super) const TOP: Key = 0;

/// What a call does with an entry. Only calls that merely pass it can share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mcp) enum Access {
    /// A path leads through it.
    Pass,
    /// A folder is made there.
    Make,
    /// It is deleted, moved away or overwritten with a regular file, so that no path leads through it any more.
    Remove,
    /// Something takes its place that may be a link or hold links, so that a path through it may lead anywhere.
    Replace,
}

pub(super) type Claim = (Key, Access);

/// For each [`Access`], in order, the last earlier call that has it to an entry.
pub(super) type Holders = [Option<CallNumber>; 4];

#[derive(Default)]
pub(super) struct Claims {
    all: BTreeSet<(Key, Access, CallNumber)>,
    /// A folder of each mount that a call has used. A mount's key is its place here, counted from 1.
    mounts: Vec<Stat>,
}

impl Claims {
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn insert(&mut self, call: CallNumber, claims: &[Claim]) {
        self.all.extend(claims.iter().map(|&(key, access)| (key, access, call)));
    }

    pub(super) fn remove(&mut self, call: CallNumber, claims: &[Claim]) {
        claims.iter().for_each(|&(key, access)| _ = self.all.remove(&(key, access, call)));
    }

    pub(super) fn holders(&self, key: Key, call: CallNumber) -> Holders {
        [Access::Pass, Access::Make, Access::Remove, Access::Replace].map(|access| self.holder((key, access), call))
    }

    /// The last call before `call` that cannot share the entry with it.
    pub(super) fn blocker(&self, (key, access): Claim, call: CallNumber) -> Option<CallNumber> {
        let [passer, changers @ ..] = self.holders(key, call);
        changers.into_iter().chain([passer.filter(|_| access != Access::Pass)]).max()?
    }

    /// The last call before `call` that has this very claim.
    fn holder(&self, (key, access): Claim, call: CallNumber) -> Option<CallNumber> {
        self.all.range((key, access, 0)..(key, access, call)).next_back().map(|&(.., holder)| holder)
    }

    /// The claim on a folder's mount, and the last call that uses the same device through another mount.
    /// A bind mount gives an entry two real paths, so the paths of those two calls cannot be compared.
    pub(super) fn mount(&mut self, folder: &Stat, call: CallNumber) -> (Claim, Option<CallNumber>) {
        let claim = |index: usize| (index as Key + 1, Access::Pass);
        let index = self.mounts.iter().position(|known| known.shares_volume(folder)).unwrap_or_else(|| {
            self.mounts.push(*folder);
            self.mounts.len() - 1
        });
        let others =
            (0..self.mounts.len()).filter(|&other| other != index && self.mounts[other].device == folder.device);
        (claim(index), others.filter_map(|other| self.holder(claim(other), call)).max())
    }
}
