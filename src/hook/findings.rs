//! What a tool use would do that it may not, and the call to make instead.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    Places,
    places::real,
    unsaved::{Discard, Discarded},
    word::{WILDCARDS, Wildcards, Word},
};
use crate::{
    path::glob::Search,
    text::{json, printable},
};

pub(super) const OPENING: &str = "fsgate turned this away, and no part of it was run.";
/// Hosts cut a longer reason short, and half a call is worse than none.
const MAX_CALL_BYTES: usize = 6000;
const GENERAL_ADVICE: &str = r#"Use fsgate's apply_changes tool for that. Its "changes" are steps such as {"op":"delete","path":P,"recursive":true}, {"op":"delete","glob":"src/**/*.tmp"} and {"op":"move","from":A,"to":B,"overwrite":true}. If a command finds the paths, first run it so that it only lists them."#;

pub(super) struct Findings {
    pub(super) places: Places,
    /// The programs that would delete or move files.
    programs: Vec<String>,
    /// The steps that do the same. `None` once one of them cannot be told.
    steps: Option<Vec<Step>>,
    /// The folders that the command makes on its way.
    made: HashSet<PathBuf>,
    discards: Vec<Discard>,
    /// The folders in which the command has stashed or committed the changes to tracked files.
    saved: Vec<Word>,
    other_reasons: Vec<String>,
}

/// A step of `apply_changes`.
#[derive(Default, Serialize)]
struct Step {
    op: &'static str,
    #[serde(flatten)]
    subject: Option<Subject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    recursive: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    missing_ok: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    overwrite: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    parents: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Subject {
    Path(String),
    From(String),
    Glob(String),
}

/// How a move treats its destination.
#[derive(Clone, Copy, Default)]
pub(super) struct MoveOptions {
    /// `Some` where an option says whether the destination is a folder to move into.
    pub(super) is_into_folder: Option<bool>,
    pub(super) keeps_existing: bool,
    pub(super) makes_parents: bool,
}

impl Findings {
    pub(super) fn new(places: Places) -> Self {
        let (programs, made, discards, saved, other_reasons) = Default::default();
        Self { places, programs, steps: Some(Vec::new()), made, discards, saved, other_reasons }
    }

    pub(super) fn delete(&mut self, program: &str, paths: &[Word], recursive: bool, missing_ok: bool) {
        for path in paths {
            if !path.text.is_empty() && !self.places.is_temporary(path) {
                let subject = path.exact().map(|path| Subject::Path(path.into())).or_else(|| glob(path));
                let step = Step { op: "delete", recursive, missing_ok, ..Step::default() };
                self.change(program, subject.map(|subject| Step { subject: Some(subject), ..step }));
            }
        }
    }

    pub(super) fn move_to(&mut self, program: &str, sources: &[Word], destination: &Word, options: MoveOptions) {
        let is_into_folder = options
            .is_into_folder
            .unwrap_or_else(|| sources.len() > 1 || destination.text.ends_with('/') || self.is_folder(destination));
        for source in sources {
            let to =
                if is_into_folder { Word::new(source.vague().name()).within(destination) } else { destination.clone() };
            if self.places.is_temporary(source) && self.places.is_temporary(&to) {
                continue;
            }
            let parents = options.makes_parents || self.is_made(Path::new(&to.text).parent());
            let step = |subject, to: &str| Step {
                op: "move",
                subject: Some(subject),
                to: Some(to.into()),
                parents,
                ..Step::default()
            };
            let step = destination.exact().and_then(|folder| match source.exact() {
                Some(from) => {
                    let is_taken = Path::new(&to.text).symlink_metadata().is_ok();
                    let overwrite = is_taken && !options.keeps_existing;
                    Some(Step { overwrite, ..step(Subject::From(from.into()), &to.text) })
                }
                None => Some(step(glob(source).filter(|_| is_into_folder)?, folder)),
            });
            self.change(program, step);
        }
    }

    /// A change of which only the place is known.
    pub(super) fn change_below(&mut self, program: &str, folder: &Word) {
        self.delete(program, &[folder.and_below()], true, false);
    }

    fn change(&mut self, program: &str, step: Option<Step>) {
        if !self.programs.iter().any(|known| known == program) {
            self.programs.push(program.into());
        }
        match (&mut self.steps, step) {
            (Some(steps), Some(step)) => steps.push(step),
            _ => self.steps = None,
        }
    }

    pub(super) fn make_folder(&mut self, path: &Word) {
        self.made.extend(Path::new(&path.text).ancestors().map(Path::to_owned));
    }

    /// Whether it is a folder by the time that the command comes to it.
    pub(super) fn is_folder(&self, path: &Word) -> bool {
        self.made.contains(Path::new(&path.text)) || path.exact().is_some_and(|path| Path::new(path).is_dir())
    }

    fn is_made(&self, folder: Option<&Path>) -> bool {
        folder.is_some_and(|folder| self.made.contains(folder) && !folder.exists())
    }

    pub(super) fn save_changes(&mut self, folder: &Word) {
        self.saved.push(folder.clone());
    }

    /// The command takes changes out of a stash.
    pub(super) fn unsave_changes(&mut self) {
        self.saved.clear();
    }

    pub(super) fn discard(&mut self, mut discard: Discard) {
        if let Discarded::Stash { is_new } = &mut discard.what {
            *is_new = !self.saved.is_empty();
        }
        let is_saved = discard.is_of_changes() && self.saved.contains(&discard.folder);
        if !is_saved && !self.places.is_temporary(&discard.folder.and_below()) {
            self.discards.push(discard);
        }
    }

    pub(super) fn refuse(&mut self, reason: String) {
        if !self.other_reasons.contains(&reason) {
            self.other_reasons.push(reason);
        }
    }

    pub(super) fn into_refusal(self) -> Option<String> {
        let mut reasons = self.other_reasons;
        reasons.extend(self.discards.iter().find_map(Discard::reason));
        if !self.programs.is_empty() {
            reasons.push(format!(
                "Files are deleted and moved through fsgate here, not by {}.",
                self.programs.join(" or ")
            ));
            let steps = self.steps.map(|steps| json(&steps)).filter(|steps| steps.len() <= MAX_CALL_BYTES);
            reasons.push(match steps {
                Some(steps) => format!(
                    "Do any other part separately, and for this part call fsgate's apply_changes tool with: {{\"changes\":{steps}}}"
                ),
                None => GENERAL_ADVICE.into(),
            });
        }
        (!reasons.is_empty()).then(|| printable(&format!("{OPENING} {}", reasons.join(" "))))
    }
}

pub(super) fn cannot_tell(why: &str) -> String {
    format!(
        "It cannot tell whether this would delete or move files, since {why}. Send it as shorter, simpler Bash commands."
    )
}

/// A glob that matches no more than the pattern does, if there is one.
fn glob(pattern: &Word) -> Option<Subject> {
    if pattern.has_unknown_part() || pattern.text.contains(['{', '}']) {
        return None;
    }
    // A glob follows no link, so those before the first wildcard are resolved here.
    let (folder, names) = pattern.text.split_at(pattern.known_start().rfind('/')? + 1);
    let mut glob =
        real(folder.as_ref()).to_str().filter(|folder| !folder.contains(WILDCARDS))?.trim_end_matches('/').to_owned();
    for name in names.split('/') {
        glob.push('/');
        glob += &if pattern.wildcards == Wildcards::Shell { without_hidden(name)? } else { name.into() };
    }
    Search::all_for(&glob).is_ok().then_some(Subject::Glob(glob))
}

/// A shell's wildcard at the start of a name passes over hidden files, and a glob's does not.
fn without_hidden(name: &str) -> Option<String> {
    match (name.strip_prefix('*'), name.strip_prefix('?')) {
        (Some(rest), _) if rest.starts_with(WILDCARDS) => None,
        (Some(rest), _) if rest.is_empty() || rest.starts_with('.') => Some(format!("[!.]*{rest}")),
        (Some(rest), _) => Some(format!("{{[!.]*,}}{rest}")),
        (_, Some(rest)) => Some(format!("[!.]{rest}")),
        _ if name.starts_with("[!") || name.starts_with("[^") => None,
        _ => Some(name.into()),
    }
}
