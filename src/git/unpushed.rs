//! What a repository has that no remote is known to have.

use std::{
    collections::{HashSet, VecDeque},
    path::Path,
};

use gix_hash::ObjectId;
use gix_object::FindExt;

use super::{folder::read, repository::Repository};

/// No more commits are read, so that a person does not wait on a long history.
const MAX_COMMITS: usize = 50_000;
/// Tags in a damaged repository could lead in a circle.
const MAX_NESTED_TAGS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unpushed {
    /// On its branches or at the `HEAD` of a work tree, and on no remote-tracking branch.
    pub(crate) commits: u64,
    pub(crate) stashes: u64,
    /// Those that only tags and other references lead to. Git does not note which tags were fetched, so a remote may
    /// have them. `None` if the history is too long to tell.
    pub(crate) tagged: Option<u64>,
}

impl Unpushed {
    /// Of the repository in `git_dir`. `None` if that cannot be told.
    pub(crate) fn of(git_dir: &Path) -> Option<Self> {
        let repository = Repository::without_work_tree(git_dir)?;
        let (mut local, mut remote, mut other) = (Vec::from_iter(repository.resolve("HEAD")?), Vec::new(), Vec::new());
        for work_tree in git_dir.join("worktrees").read_dir().into_iter().flatten().flatten() {
            let head = read(&work_tree.path().join("HEAD")).unwrap_or_default();
            local.extend(ObjectId::from_hex(head.trim_ascii()).ok());
        }
        let mut has_stash = false;
        for reference in repository.refs.iter().ok()?.all().ok()? {
            let reference = reference.ok()?;
            let id = reference.target.try_id().map(ToOwned::to_owned);
            match reference.name.as_bstr() {
                name if name.starts_with(b"refs/heads/") => local.extend(id),
                name if name.starts_with(b"refs/remotes/") => remote.extend(id),
                name if name == "refs/stash" => has_stash = true,
                _ => other.extend(reference.peeled.or_else(|| Some(peeled(&repository, id?)))),
            }
        }
        let buffer = &mut Vec::new();
        let logged_stashes = repository.refs.reflog_iter("refs/stash", buffer).ok()?.map_or(0, Iterator::count);
        let stashes = if has_stash { logged_stashes.max(1) as u64 } else { 0 };
        let remote_tips: HashSet<_> = remote.iter().copied().collect();
        if local.iter().chain(&other).all(|tip| remote_tips.contains(tip)) {
            return Some(Self { commits: 0, stashes, tagged: Some(0) });
        }
        local.retain(|tip| !remote_tips.contains(tip));
        let mut seen = HashSet::new();
        // Where the remotes' history is cut short, the count may run into it, and then runs out too.
        let is_whole = count_new(&repository, remote, &mut seen).is_some();
        let commits = count_new(&repository, local, &mut seen)?;
        let tagged = count_new(&repository, other, &mut seen).filter(|&count| is_whole || count == 0);
        Some(Self { commits, stashes, tagged })
    }
}

/// What an annotated tag points to, through any tags of tags.
fn peeled(repository: &Repository, id: ObjectId) -> ObjectId {
    let buffer = &mut Vec::new();
    let target = |id: &ObjectId| repository.objects.find_tag_iter(id, buffer).ok()?.target_id().ok();
    std::iter::successors(Some(id), target).take(MAX_NESTED_TAGS).last().unwrap_or(id)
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
