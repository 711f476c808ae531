//! An undo, a restore or a purge is shown first, and made only when the person confirms what they saw.

use std::{collections::VecDeque, sync::Mutex};

use askama::Template;
use serde::Deserialize;

use super::{
    api::{Notice, render},
    trash::Version,
    wording::{sentence, with_hint},
};
use crate::{
    Channel, Code, Error, Gate, Hint, Line, Obstacle, OperationKind, Output, Purge, Request, Restore, Verb,
    approval::Folder,
    audit::new_id,
    error::Result,
    gate::{Preview, ReviewerCall},
    sys::{lock, signals::SignalGuard},
};

const REQUESTER: &str = "The review page";
/// A tab shows one at a time, and never says that it has closed one.
const MAX_PREVIEWS: usize = 8;
const OBSTACLES_SHOWN: usize = 50;

#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Wish {
    Undo { id: String },
    Restore { entry: Version },
    RestoreBeside { entry: Version },
    Replace { entry: Version },
    Purge { entry: Version },
    PurgeAll {},
}

impl Wish {
    fn call(&self) -> ReviewerCall {
        let restore = |entry: &Version| Restore::paths([&entry.path.0]).version(&entry.data.0);
        match self {
            Self::Undo { id } => ReviewerCall::Undo(id.clone()),
            Self::Restore { entry } => ReviewerCall::Restore(restore(entry)),
            Self::RestoreBeside { entry } => ReviewerCall::Restore(restore(entry).beside()),
            Self::Replace { entry } => ReviewerCall::Restore(restore(entry).overwrite(true)),
            Self::Purge { entry } => {
                ReviewerCall::Purge(Purge::Version { path: entry.path.0.clone(), data: entry.data.0.clone() })
            }
            Self::PurgeAll {} => ReviewerCall::Purge(Purge::All),
        }
    }

    fn label(&self) -> &'static str {
        match self {
            Self::Undo { .. } => "Undo",
            Self::Restore { .. } | Self::RestoreBeside { .. } => "Restore",
            Self::Replace { .. } => "Replace",
            Self::Purge { .. } | Self::PurgeAll {} => "Purge",
        }
    }
}

#[derive(Template)]
#[template(path = "preview.html", config = "src/web/askama.toml")]
struct Dialog<'a> {
    id: &'a str,
    wish: &'a Wish,
    preview: &'a Result<Preview>,
    folder: Folder,
}

impl Dialog<'_> {
    /// The first of the steps that an undo cannot take, and how many more there are.
    fn obstacles(&self) -> (&[Obstacle], usize) {
        let all = self.preview.as_ref().map_or_else(Error::obstacles, |preview| &preview.skipped);
        (&all[..all.len().min(OBSTACLES_SHOWN)], all.len().saturating_sub(OBSTACLES_SHOWN))
    }

    fn is_name_taken(&self) -> bool {
        self.preview.as_ref().is_err_and(|error| error.hint == Some(Hint::RestoreElsewhere))
    }

    fn offers_beside(&self) -> bool {
        matches!(self.wish, Wish::Restore { .. }) && (self.preview.is_ok() || self.is_name_taken())
    }
}

/// The latest previews, each with its id.
#[derive(Default)]
pub(super) struct Previews(Mutex<VecDeque<(String, Preview)>>);

impl Previews {
    pub(super) fn draw(&self, gate: &Gate, wish: &Wish) -> Result<String> {
        let (id, preview) = (new_id(), gate.preview(wish.call(), REQUESTER));
        let folder = Folder(preview.as_ref().map_or(String::new(), |preview| preview.request.folder.clone()));
        let dialog = render(&Dialog { id: &id, wish, preview: &preview, folder })?;
        let mut previews = lock(&self.0);
        preview.into_iter().for_each(|preview| previews.push_front((id.clone(), preview)));
        previews.truncate(MAX_PREVIEWS);
        Ok(dialog)
    }

    pub(super) fn steps(&self, id: &str) -> Result<Vec<Line>> {
        let previews = lock(&self.0);
        let (_, preview) = previews.iter().find(|(other, _)| other == id).ok_or_else(unknown)?;
        Ok(preview.request.changes.clone())
    }

    /// A preview is good for one act.
    pub(super) fn confirm(&self, gate: &Gate, id: &str) -> Result<Notice> {
        let mut previews = lock(&self.0);
        let place = previews.iter().position(|(other, _)| other == id);
        let (_, preview) = place.and_then(|place| previews.remove(place)).ok_or_else(unknown)?;
        drop(previews);
        let gist = in_short(&preview.request);
        Ok(match gate.confirm(preview, Channel::Web, &SignalGuard::hold()) {
            Ok(Output::Applied(applied)) if !applied.summary.leftovers.is_empty() => {
                Notice::Advice(format!("Done: {gist}. {}", sentence(&applied.summary.leftovers.join("; "))))
            }
            Ok(_) => Notice::Done(format!("Done: {gist}.")),
            Err(error) => Notice::NotDone(format!("Not done. {}", with_hint(&error))),
        })
    }
}

/// What the person was after. A request's own gist would name a loss, such as the file that a restore replaces.
fn in_short(request: &Request) -> String {
    match &request.moves.lines[..] {
        _ if request.tool == OperationKind::Purge => format!("{} from the trash", request.summary),
        [Line { verb: Verb::Restore, path, .. }] => format!("restore {path}"),
        _ if request.summary.steps > 1 => request.summary.to_string(),
        _ => request.gist(),
    }
}

fn unknown() -> Error {
    Code::NotFound.error("this preview was used already, or has expired")
}
