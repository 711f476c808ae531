//! The pending requests as cards, and several of them summed up.

use std::{cmp::Reverse, time::Duration};

use askama::Template;

use super::wording::plain;
use crate::{
    Error, Gate, Line, Request, Risk,
    approval::{Folder, Section, SectionKind, Total},
    error::Result,
    time::ago,
};

#[derive(Template)]
#[template(path = "cards.html", config = "src/web/askama.toml")]
pub(super) struct Cards {
    /// The keys of all pending requests, so that the page can tell a settled one from one that is not shown.
    keys: Vec<String>,
    cards: Vec<Card>,
}

struct Card {
    request: Request,
    folder: Folder,
    age: String,
    is_waiting: bool,
    can_carry_out: bool,
}

impl Request {
    /// Tells it from an earlier or later request with its id, which may show other files.
    pub(super) fn key(&self) -> String {
        format!("{}-{}", self.id, self.time.as_nanosecond())
    }
}

impl Cards {
    /// The oldest `count` requests.
    pub(super) fn read(gate: &Gate, count: usize) -> Result<Self> {
        let pending = gate.pending()?.requests;
        let keys = pending.iter().map(Request::key).collect();
        let cards = pending.into_iter().take(count).map(|request| Card {
            folder: Folder(request.folder.clone()),
            age: ago(request.time, Duration::from_secs(60)),
            is_waiting: gate.is_waiting(&request.id),
            can_carry_out: gate.can_carry_out(&request.id),
            request,
        });
        Ok(Self { keys, cards: cards.collect() })
    }
}

impl Card {
    /// The line that the heading names: the only step, or else what leads the card. A group of moves has no name.
    fn lead(&self) -> Option<&Line> {
        let only_loss = self.request.losses.lines.first().filter(|_| self.request.summary.steps == 1);
        let first = || self.request.sections().iter().find_map(|section| section.lines.first().copied());
        only_loss.or_else(first).filter(|line| !line.path.ends_with("/…"))
    }

    /// The counts, unless the heading's one name says it all.
    fn counts(&self) -> Option<String> {
        (self.request.is_abridged() || self.lead().is_none()).then(|| self.request.summary.to_string())
    }
}

#[derive(Template)]
#[template(path = "together.html", config = "src/web/askama.toml")]
pub(super) struct Together {
    /// The riskiest first, each with the reason if it is out of date.
    requests: Vec<(Request, Option<Error>)>,
    total: Total,
    folder: Folder,
    can_carry_out: bool,
}

impl Together {
    pub(super) fn new(gate: &Gate, mut requests: Vec<Request>) -> Self {
        requests.sort_by_key(|request| Reverse((request.risk == Risk::High, !request.reversible)));
        let folders: Vec<String> = requests.iter().map(|request| format!("{}…", request.folder)).collect();
        let can_carry_out = requests.iter().any(|request| gate.can_carry_out(&request.id));
        let total = Total::of(&requests);
        let outdated: Vec<_> = requests.iter().map(|request| gate.why_outdated(&request.id)).collect();
        let requests = requests.into_iter().zip(outdated).collect();
        Self { total, folder: Folder::holding(&folders), can_carry_out, requests }
    }

    fn keys(&self) -> String {
        self.requests.iter().map(|(request, _)| request.key()).collect::<Vec<_>>().join(",")
    }
}

impl Section<'_> {
    /// Its class in the style sheet, and its name for a screen reader.
    pub(super) fn names(&self) -> (&'static str, &'static str) {
        match self.kind {
            SectionKind::Unsaved => ("unsaved", "Unsaved work"),
            SectionKind::Repositories => ("unsaved", "Repositories"),
            SectionKind::Ignored => ("losses", "Ignored files"),
            SectionKind::Losses => ("losses", "What is lost"),
            SectionKind::Moves => ("moves", "What moves"),
            SectionKind::NewFolders => ("new-folders", "New folders"),
        }
    }
}
