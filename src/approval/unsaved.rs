//! What a request says of git: how many of the lost files it could bring back, and by name those that it could not.

use std::{cmp::Reverse, fmt, path::Path};

use serde::{Deserialize, Serialize};

use super::{Excerpt, Line};
use crate::{
    git::{DOT_GIT, State, Unpushed, is_git_folder},
    plan::{LostFile, Plan, Step, Verb},
    text::{counted, shown},
    tool::Risk,
};

const UNSAVED_SHOWN: usize = 10;
const IGNORED_SHOWN: usize = 3;
const REPOSITORIES_SHOWN: usize = 5;
const NAMED_IN_NOTE: usize = 3;

/// The files and links that a call would lose, by what git knows of them. Its `Display` is a sentence.
///
/// Each is counted once. What lies in `.git` is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GitCounts {
    /// Tracked, with content that the last commit does not have.
    pub modified: u64,
    /// Neither tracked nor ignored.
    pub untracked: u64,
    /// In no repository.
    pub none: u64,
    /// Committed, but to a repository that the call takes away. They are unsaved work too.
    #[serde(default)]
    pub with_repository: u64,
    /// Ignored.
    pub ignored: u64,
    /// In the last commit as they are.
    pub committed: u64,
    /// Build output, whether git ignores it or not.
    pub build_output: u64,
}

impl GitCounts {
    /// `None` if the plan loses no file, or git was not asked.
    pub(crate) fn of(plan: &Plan) -> Option<Self> {
        let mut counts = Self::default();
        for standing in plan.steps.iter().flat_map(|step| &step.git.lost).filter(|it| !it.is_part_of_git) {
            *match standing.state {
                None => continue,
                Some(_) if standing.is_build_output => &mut counts.build_output,
                Some(_) if standing.goes_with_repository => &mut counts.with_repository,
                Some(State::Modified) => &mut counts.modified,
                Some(State::Untracked) => &mut counts.untracked,
                Some(State::None) => &mut counts.none,
                Some(State::Ignored) => &mut counts.ignored,
                Some(State::Committed) => &mut counts.committed,
            } += 1;
        }
        Some(counts).filter(|counts| *counts != Self::default())
    }

    /// How many are unsaved work.
    pub fn unsaved(&self) -> u64 {
        [self.modified, self.untracked, self.none, self.with_repository].into_iter().fold(0, u64::saturating_add)
    }
}

/// "2 files that git cannot bring back, 120 committed".
impl fmt::Display for GitCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = [
            (
                self.unsaved() - self.with_repository,
                "file that git cannot bring back",
                "files that git cannot bring back",
                "",
            ),
            (
                self.with_repository,
                "file whose repository goes too",
                "files whose repository goes too",
                "whose repository goes too",
            ),
            (
                self.ignored,
                "ignored file that git cannot bring back",
                "ignored files that git cannot bring back",
                "ignored",
            ),
            (self.committed, "committed file", "committed files", "committed"),
            (self.build_output, "file of build output", "files of build output", "of build output"),
        ];
        let mut present = kinds.into_iter().filter(|(count, ..)| *count > 0);
        let Some((count, one, many, _)) = present.next() else { return f.write_str("No file is lost") };
        let lead = if self.unsaved() == 0 && self.ignored == 0 { "No unsaved work: " } else { "" };
        write!(f, "{lead}{}", counted(count, one, many))?;
        present.try_for_each(|(count, _, _, short)| write!(f, ", {count} {short}"))
    }
}

/// The counts and the first unsaved files, for a dry run. `None` if git has nothing to say.
pub(crate) fn git_note(plan: &Plan) -> Option<String> {
    let counts =
        GitCounts::of(plan).filter(|counts| *counts != GitCounts { none: counts.none, ..GitCounts::default() })?;
    let bare = |file: LostFile<'_>| Some(Line::new(Verb::Delete, shown(file.path()), None, String::new()));
    let names: Vec<_> = unsaved(plan, bare).lines.into_iter().take(NAMED_IN_NOTE).map(|line| line.path).collect();
    Some(match counts.unsaved() - names.len() as u64 {
        _ if names.is_empty() => format!("{counts}."),
        0 => format!("{counts}. Unsaved: {}", names.join(", ")),
        more => format!("{counts}. Unsaved: {} and {more} more", names.join(", ")),
    })
}

/// High where the only copy of somebody's work is at stake.
pub(super) fn risk(plan: &Plan) -> Risk {
    let is_grave = |step: &Step| {
        let loses_ignored = || step.loses_for_good() && step.git.lost.iter().any(|it| it.is_ignored_data());
        step.loss().is_some() && (!step.loses_only_saved_work() || loses_ignored())
    };
    if plan.steps.iter().any(is_grave) { Risk::High } else { Risk::Medium }
}

/// The unsaved files: edits first, and the latest first. A step that is all outside git is named by its own line.
pub(super) fn unsaved(plan: &Plan, line: impl Fn(LostFile<'_>) -> Option<Line>) -> Excerpt {
    let is_mixed = |step: &&Step| {
        step.git.lost.iter().any(|it| it.is_build_output || it.state.is_some_and(|state| state != State::None))
    };
    let files = plan.steps.iter().filter(is_mixed).flat_map(Step::lost_files);
    let files = files.filter(|file| file.standing.is_unsaved_work() && !file.standing.goes_with_repository);
    first(files, UNSAVED_SHOWN, |file| (file.standing.state, Reverse(file.stat.modified)), line)
}

/// The ignored files that no build is known to make, those near the top first: that is where `.env` is.
pub(super) fn ignored(plan: &Plan, line: impl Fn(LostFile<'_>) -> Option<Line>) -> Excerpt {
    let files = plan.steps.iter().flat_map(Step::lost_files).filter(|file| file.standing.is_ignored_data());
    first(files, IGNORED_SHOWN, |file| (file.path().iter().count(), Reverse(file.stat.bytes())), line)
}

pub(super) fn repositories(plan: &Plan) -> Excerpt {
    let folders = plan.steps.iter().flat_map(Step::lost_files).filter(|file| file.stat.is_dir());
    let line = |file: LostFile<'_>| {
        let path = file.path();
        let detail = format!("repository{}", history(Unpushed::of(&path)));
        Some(Line::new(Verb::Delete, shown(path) + "/", None, detail))
    };
    let is_repository = |path: &Path| path.ends_with(DOT_GIT) || is_git_folder(path);
    first(folders.filter(|file| is_repository(&file.path())), REPOSITORIES_SHOWN, |_| (), line)
}

fn history(unpushed: Option<Unpushed>) -> String {
    let Some(Unpushed { commits, stashes, tagged }) = unpushed else {
        return "; whether a remote has its commits could not be told".into();
    };
    let part = |count, one, many| (count > 0).then(|| counted(count, one, many));
    let parts: Vec<_> =
        [part(commits, "commit", "commits"), part(stashes, "stash", "stashes")].into_iter().flatten().collect();
    let what = match tagged {
        _ if !parts.is_empty() => format!(" with {} on no remote", parts.join(" and ")),
        Some(0) => "; all its commits are on a remote".into(),
        _ => "; its branches are on a remote".into(),
    };
    match tagged.map(|count| part(count, "commit", "commits")) {
        Some(None) => what,
        Some(Some(commits)) => format!("{what}; a remote may lack {commits} that only tags or other references hold"),
        None => format!("{what}; its tags were not looked at"),
    }
}

fn first<'a, K: Ord>(
    files: impl Iterator<Item = LostFile<'a>>,
    count: usize,
    order: impl Fn(&LostFile<'a>) -> K,
    line: impl Fn(LostFile<'a>) -> Option<Line>,
) -> Excerpt {
    let mut files: Vec<_> = files.collect();
    files.sort_by_cached_key(order);
    Excerpt { more: files.len().saturating_sub(count), lines: files.into_iter().take(count).filter_map(line).collect() }
}
