//! Whether data that was lost earlier could be had again without its copy.

use std::{
    fs,
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use super::{DOT_GIT, Repositories, build_output::Marker, content, head::Head, inside, is_git_folder};
use crate::sys::{Dir, Stat};

/// The commits that may have a lost file: `HEAD`, and its ancestor from the time of the loss.
/// Both can be reached from `HEAD` now, so git will not collect them.
struct Commits<'a> {
    top: PathBuf,
    heads: Vec<Head>,
    objects: &'a gix_odb::Handle,
}

impl Repositories {
    /// Whether each file in `data`, which was lost from `path` at `time`, is build output or is in a commit.
    ///
    /// It goes by the data and by the repository as they are now, since a commit may have been reset in the meantime,
    /// and a folder that is build output today may have held anything then.
    pub(crate) fn can_replace(&mut self, path: &Path, data: &Path, time: Timestamp) -> bool {
        let mut commits = self.in_repository(path).map(|(_, repository)| Commits {
            top: repository.top().into(),
            heads: repository.commits_now_and_at(time).into_iter().map(|commit| Head::new(Some(commit))).collect(),
            objects: &repository.objects,
        });
        let is_outside = |folder: &Path| commits.as_ref().is_some_and(|commits| commits.top.starts_with(folder));
        let above: Vec<_> = path.ancestors().skip(1).take_while(|folder| !is_outside(folder)).collect();
        let is_output = above.iter().any(|folder| Marker::is_named(folder) && !has(&mut commits, folder));
        let is_in_git = path.iter().any(|name| name == DOT_GIT) || above.iter().any(|folder| is_git_folder(folder));
        !is_in_git && all_replaceable(path, data, is_output, commits).is_some()
    }
}

fn all_replaceable(path: &Path, data: &Path, is_output: bool, mut commits: Option<Commits<'_>>) -> Option<()> {
    let mut pending = vec![(path.to_owned(), data.to_owned(), is_output)];
    while let Some((path, data, is_output)) = pending.pop() {
        let stat = Dir::open(data.parent()?).ok()?.stat(data.file_name()?).ok()??;
        if !stat.is_dir() {
            (is_output || commits.as_mut()?.has_content(&path, &data, &stat)).then_some(())?;
            continue;
        }
        if is_git_folder(&data) {
            return None;
        }
        let marker = Marker::of_copy(&path, &data).filter(|_| !has(&mut commits, &path));
        for entry in fs::read_dir(&data).ok()? {
            let entry = entry.ok()?;
            let name = Some(entry.file_name()).filter(|name| name != DOT_GIT)?;
            let is_output = is_output || marker.is_some_and(|marker| marker.covers(Some(&name)));
            if !is_output || entry.file_type().ok()?.is_dir() {
                pending.push((path.join(&name), data.join(name), is_output));
            }
        }
    }
    Some(())
}

/// Whether a commit has anything at `path`, or might.
fn has(commits: &mut Option<Commits<'_>>, path: &Path) -> bool {
    let Some(Commits { top, heads, objects }) = commits else { return false };
    heads.iter_mut().any(|head| !matches!(head.find(inside(path, top), objects), Ok(None)))
}

impl Commits<'_> {
    fn has_content(&mut self, path: &Path, data: &Path, stat: &Stat) -> bool {
        let mut found =
            self.heads.iter_mut().filter_map(|head| head.find(inside(path, &self.top), self.objects).ok()?);
        found.any(|(mode, blob)| content::fits(mode, blob, stat, self.objects) && content::equals(data, stat, blob))
    }
}
