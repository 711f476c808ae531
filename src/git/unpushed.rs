//! What a repository has that no remote is known to have.

use std::{
    collections::{HashSet, VecDeque},
    path::Path,
};

use gix_hash::ObjectId;
use gix_object::FindExt;

use super::repository::Repository;

/// No more commits are read, so that a person does not wait on a long history.
const MAX_COMMITS: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unpushed {
    /// On its branches or at `HEAD`, and on no remote-tracking branch.
    pub(crate) commits: u64,
    pub(crate) stashes: u64,
    /// The repositories of its submodules are inside it, and are not counted.
    pub(crate) has_submodules: bool,
}

impl Unpushed {
    /// Of the repository whose work tree is `top`. `None` if that cannot be told.
    pub(crate) fn of(top: &Path) -> Option<Self> {
        let repository = Repository::open(top)?;
        let (mut local, mut remote) = (Vec::from_iter(repository.resolve("HEAD")?), Vec::new());
        let mut has_stash = false;
        for reference in repository.refs.iter().ok()?.all().ok()? {
            let reference = reference.ok()?;
            let (name, id) = (reference.name.as_bstr(), reference.target.try_id().map(ToOwned::to_owned));
            local.extend(id.filter(|_| name.starts_with(b"refs/heads/")));
            remote.extend(id.filter(|_| name.starts_with(b"refs/remotes/")));
            has_stash |= name == "refs/stash";
        }
        let buffer = &mut Vec::new();
        let logged_stashes = repository.refs.reflog_iter("refs/stash", buffer).ok()?.map_or(0, Iterator::count);
        local.retain(|tip| !remote.contains(tip));
        let mut seen = HashSet::new();
        let commits = if local.is_empty() {
            0
        } else {
            // Where the remotes' history is cut short, the count may run into it, and then runs out too.
            count_new(&repository, remote, &mut seen);
            count_new(&repository, local, &mut seen)?
        };
        Some(Self {
            commits,
            stashes: if has_stash { logged_stashes.max(1) as u64 } else { 0 },
            has_submodules: repository.refs.common_dir_resolved().join("modules").exists(),
        })
    }
}

/// Adds the commits that `tips` lead to. A parent may be missing, as in a shallow clone.
fn count_new(repository: &Repository, tips: Vec<ObjectId>, seen: &mut HashSet<ObjectId>) -> Option<u64> {
    let (mut pending, mut count, buffer) = (VecDeque::from(tips), 0, &mut Vec::new());
    while let Some(id) = pending.pop_front() {
        if seen.insert(id)
            && let Ok(commit) = repository.objects.find_commit_iter(&id, buffer)
        {
            pending.extend(commit.parent_ids());
            count += 1;
        }
        if count > MAX_COMMITS {
            return None;
        }
    }
    Some(count as u64)
}
