//! The latest calls in the log, newest first, each with what can still be done about it.

use askama::Template;

use super::{Page, listing::Folder, undo::Stage};
use crate::{
    audit::{APPROVED, OK, Record},
    error::{Code, Result},
    plan::Action,
    text::{printable, shown},
};

/// `fsgate log` goes further back.
const MAX_ROWS: usize = 1_000;

#[derive(Template)]
#[template(path = "history.html", config = "src/web/askama.toml")]
pub(super) struct Rows {
    rows: Vec<Row>,
    has_more: bool,
}

struct Row {
    /// With its first step only.
    call: Record<'static>,
    paths: Vec<String>,
    folder: Folder,
    steps: usize,
    reversal: Reversal,
    undo: Option<Stage>,
}

enum Reversal {
    Needless,
    Possible,
    Done,
    Impossible,
}

impl Rows {
    pub(super) fn read(page: &Page, count: usize) -> Result<Self> {
        let (mut history, mut kept, mut rows) = (page.gate.log.history()?, page.gate.kept_data(), Vec::new());
        while rows.len() < count.min(MAX_ROWS)
            && let Some(call) = history.previous()?
        {
            let reversal = match call.has_acted() {
                false => Reversal::Needless,
                true if call.undone_by.is_some() => Reversal::Done,
                true if kept.has_all_of(&call) => Reversal::Possible,
                true => Reversal::Impossible,
            };
            kept.note(&call);
            rows.push(Row::new(page.undos.stage(&call.id), call, reversal));
        }
        Ok(Self { has_more: rows.len() < MAX_ROWS && history.previous_bookmark()?.is_some(), rows })
    }
}

impl Row {
    fn new(undo: Option<Stage>, call: Record<'static>, reversal: Reversal) -> Self {
        // Losses first, as on a card.
        let telling = call.leading_step().cloned();
        let paths: Vec<String> = telling.iter().flat_map(|step| step.action.paths()).map(shown).collect();
        let (folder, steps) = (Folder::holding(&paths), call.changes.len());
        let message = call.message.as_deref().map(printable);
        Self {
            call: Record { changes: telling.into_iter().collect(), message, ..call },
            paths,
            folder,
            steps,
            reversal,
            undo,
        }
    }

    fn verb(&self) -> &str {
        let Some(step) = self.call.changes.first() else { return self.call.tool.as_deref().unwrap_or("a call") };
        match step.action {
            Action::MakeDir { .. } => "make",
            Action::Move { .. } => "move",
            Action::Delete { .. } => "delete",
            Action::Restore { .. } => "restore",
        }
    }

    fn overwrites(&self) -> bool {
        self.call.changes.iter().any(|step| step.replaces.is_some())
    }

    /// The outcome's CSS class and its label.
    fn outcome(&self) -> (&str, &str) {
        match self.call.outcome() {
            OK if self.call.dry_run => ("quiet", "dry run"),
            OK => ("good", "done"),
            APPROVED => ("good", APPROVED),
            pending if pending == Code::ApprovalPending.as_str() => ("quiet", "asked"),
            other => ("bad", other),
        }
    }
}
