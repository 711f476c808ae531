//! The pending requests as cards, and the full list of one request's steps.

use std::time::Duration;

use askama::Template;

use super::Page;
use crate::{
    Code, Delivery, Gate, Line, Request,
    approval::{Folder, Section, SectionKind},
    error::Result,
    time::ago,
};

const STEPS_A_PAGE: usize = 1_000;

#[derive(Template)]
#[template(path = "cards.html", config = "src/web/askama.toml")]
pub(super) struct Cards {
    /// The ids of all pending requests, so that the page can tell a settled one from one that is not shown.
    ids: Vec<String>,
    cards: Vec<Card>,
}

struct Card {
    request: Request,
    folder: Folder,
    age: String,
    is_waiting: bool,
}

impl Cards {
    /// The first `count` requests: those for undos started on the page, then the oldest.
    pub(super) fn read(page: &Page, count: usize) -> Result<Self> {
        let mut pending = page.gate.pending()?.requests;
        pending.sort_by_cached_key(|request| !page.undos.is_asking(&request.id));
        let ids = pending.iter().map(|request| request.id.clone()).collect();
        let cards = pending.into_iter().take(count).map(|request| Card {
            folder: Folder(request.folder.clone()),
            age: ago(request.time, Duration::from_secs(60)),
            is_waiting: page.gate.is_waiting(&request.id),
            request,
        });
        Ok(Self { ids, cards: cards.collect() })
    }
}

impl Section<'_> {
    /// Its class in the style sheet, and its name for a screen reader.
    fn names(&self) -> (&'static str, &'static str) {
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

#[derive(Template)]
#[template(path = "steps.html", config = "src/web/askama.toml")]
pub(super) struct Steps {
    lines: Vec<Line>,
    folder: Folder,
    first: usize,
    total: usize,
}

impl Steps {
    pub(super) fn read(gate: &Gate, id: &str, first: usize) -> Result<Self> {
        let all = gate.steps_of(id)?.ok_or_else(|| Code::NotFound.error(Delivery::TooLate.to_string()))?;
        let (folder, total) = (Folder::holding(all.iter().flat_map(Line::paths)), all.len());
        let first = first.min(total);
        Ok(Self { lines: all.into_iter().skip(first).take(STEPS_A_PAGE).collect(), folder, first, total })
    }

    fn end(&self) -> usize {
        self.first + self.lines.len()
    }

    fn earlier(&self) -> usize {
        self.first.saturating_sub(STEPS_A_PAGE)
    }
}
