//! What a tool use would do that it may not, and the call to make instead.

use std::{
    collections::HashSet,
    fs,
    io::ErrorKind,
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
const GENERAL_ADVICE: &str = r#"Use fsgate's apply_changes tool for that. Its "changes" are steps such as {"op":"delete","path":P,"recursive":true}, {"op":"delete","glob":"src/**/*.tmp"} and {"op":"move","from":A,"to":B,"overwrite":true}. If a command finds the paths, first run it so that it only lists them. A command on temporary files passes if it names them by their full paths in /tmp, or follows `cd DIR &&`."#;

#[derive(Default)]
pub(super) struct Findings {
    pub(super) places: Places,
    /// The programs that would delete or move files.
    programs: Vec<String>,
    /// The steps that do the same. `None` once one of them cannot be told.
    steps: Option<Vec<Step>>,
    /// The folders that the command makes on its way.
    made: HashSet<PathBuf>,
    /// The files that it writes, and that are not there yet.
    new_files: HashSet<PathBuf>,
    /// What the steps so far take away, and where they put something.
    gone: HashSet<PathBuf>,
    arrived: HashSet<PathBuf>,
    /// Whether a test decides on the part of the command that is being followed.
    pub(super) is_conditional: bool,
    discards: Vec<Discard>,
    /// The folder in which the command has staged all changes.
    pub(super) staged: Option<Word>,
    /// The folder in which it has committed them, for as long as what follows depends on that. Commits often fail.
    pub(super) committed: Option<Word>,
    /// The folders in which it has stashed the changes to tracked files.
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
        Self { places, steps: Some(Vec::new()), ..Self::default() }
    }

    pub(super) fn delete(&mut self, program: &str, paths: &[Word], recursive: bool, missing_ok: bool) {
        for path in paths {
            let is_new = path.exact().is_some_and(|path| self.new_files.contains(Path::new(path)));
            if !path.text.is_empty() && !is_new && !self.places.is_temporary(path) {
                let subject = path.exact().map(|path| Subject::Path(path.into())).or_else(|| glob(path));
                let subject = subject.filter(|_| !is_dots(path));
                // `find` does not mind if nothing matches.
                let missing_ok = missing_ok || path.wildcards == Wildcards::Glob;
                self.take_away(path);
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
                    let to_path = Path::new(&to.text);
                    let is_taken = to_path.symlink_metadata().is_ok() && !self.is_gone(to_path);
                    let overwrite = is_taken && !options.keeps_existing;
                    Some(Step { overwrite, ..step(Subject::From(from.into()), &to.text) })
                }
                None => Some(step(glob(source).filter(|_| is_into_folder)?, folder)),
            });
            // What is moved twice is most often put back after another command, which a call cannot run in between.
            let has_arrived = |path: &Word| Path::new(&path.text).ancestors().any(|path| self.arrived.contains(path));
            let is_plain = !is_dots(source) && !has_arrived(source) && !has_arrived(&to);
            self.change(program, step.filter(|_| is_plain));
            self.take_away(source);
            self.arrived.extend(to.exact().map(PathBuf::from));
        }
    }

    fn take_away(&mut self, path: &Word) {
        if let Some(path) = path.exact() {
            self.made.remove(Path::new(path));
            self.gone.insert(path.into());
        }
    }

    fn is_gone(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.gone.contains(path))
    }

    /// A change of which only the place is known.
    pub(super) fn change_below(&mut self, program: &str, folder: &Word) {
        self.delete(program, &[folder.and_below()], true, false);
    }

    fn change(&mut self, program: &str, step: Option<Step>) {
        if !self.programs.iter().any(|known| known == program) {
            self.programs.push(program.into());
        }
        match (&mut self.steps, step.filter(|_| !self.is_conditional)) {
            (Some(steps), Some(step)) => steps.push(step),
            _ => self.steps = None,
        }
    }

    pub(super) fn give_no_call(&mut self) {
        self.steps = None;
    }

    /// Deleting a file that the same command has made loses nothing that was there before.
    pub(super) fn make_file(&mut self, path: &Word) {
        let is_absent =
            |path: &&str| fs::symlink_metadata(path).is_err_and(|cause| cause.kind() == ErrorKind::NotFound);
        self.new_files.extend(path.exact().filter(is_absent).map(PathBuf::from));
    }

    pub(super) fn make_folder(&mut self, path: &Word) {
        self.made.extend(Path::new(&path.text).ancestors().map(Path::to_owned));
    }

    /// Whether it is a folder by the time that the command comes to it.
    pub(super) fn is_folder(&self, path: &Word) -> bool {
        let is_there = |path: &Path| path.is_dir() && !self.is_gone(path);
        self.made.contains(Path::new(&path.text)) || path.exact().is_some_and(|path| is_there(path.as_ref()))
    }

    fn is_made(&self, folder: Option<&Path>) -> bool {
        folder.is_some_and(|folder| self.made.contains(folder) && (!folder.exists() || self.is_gone(folder)))
    }

    pub(super) fn save_changes(&mut self, folder: &Word) {
        self.saved.push(folder.clone());
    }

    /// The command takes changes out of a stash.
    pub(super) fn unsave_changes(&mut self) {
        self.saved.clear();
        self.committed = None;
    }

    pub(super) fn discard(&mut self, mut discard: Discard) {
        if let Discarded::Stash { is_new } = &mut discard.what {
            *is_new = !self.saved.is_empty();
        }
        let is_saved =
            discard.is_of_changes() && self.saved.iter().chain(&self.committed).any(|it| *it == discard.folder);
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

/// `rm` and `mv` refuse such a path, where a call would take the folder that it names.
fn is_dots(path: &Word) -> bool {
    matches!(path.name(), "." | "..")
}

/// A glob that matches no more than the pattern does, if there is one.
fn glob(pattern: &Word) -> Option<Subject> {
    if pattern.has_unknown_part() || pattern.text.contains(['{', '}']) || pattern.text.contains("[:") {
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
