//! The latest calls in the log, newest first, each with what can still be done about it.

use askama::Template;

use super::{Page, undo::Stage};
use crate::{Code, LoggedCall, OperationKind, Outcome, Reversibility, approval::Folder, error::Result, text::shown};

/// `fsgate log` goes further back.
const MAX_ROWS: usize = 1_000;

#[derive(Template)]
#[template(path = "history.html", config = "src/web/askama.toml")]
pub(super) struct Rows {
    rows: Vec<String>,
    has_more: bool,
}

#[derive(Template)]
#[template(path = "call.html", config = "src/web/askama.toml")]
struct Row {
    call: LoggedCall,
    paths: Vec<String>,
    folder: Folder,
    reversibility: Reversibility,
    undo: Option<Stage>,
}

impl Rows {
    pub(super) fn read(page: &Page, count: usize) -> Result<Self> {
        let mut history = page.gate.history()?;
        // Each is drawn as it is read, since a batch's steps can take many megabytes.
        let rows = history.by_ref().take(count.min(MAX_ROWS)).map(|call| super::api::render(&Row::new(page, call?)?));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        Ok(Self { has_more: rows.len() < MAX_ROWS && history.next().is_some(), rows })
    }
}

impl Row {
    fn new(page: &Page, call: LoggedCall) -> Result<Self> {
        let paths: Vec<String> = match call.leading_step() {
            Some(step) if call.kind().is_some_and(OperationKind::drops_kept_data) => {
                step.lost_from.iter().map(shown).collect()
            }
            step => step.iter().flat_map(|step| step.action.paths()).map(shown).collect(),
        };
        let (reversibility, undo) = (page.gate.reversibility(&call)?, page.undos.stage(call.id()));
        Ok(Self { folder: Folder::holding(&paths), paths, call, reversibility, undo })
    }

    fn verb(&self) -> String {
        match (self.call.kind(), self.call.leading_step()) {
            (Some(kind @ (OperationKind::Purge | OperationKind::Expire)), _) | (Some(kind), None) => kind.to_string(),
            (Some(OperationKind::Undo), Some(step)) => format!("undo: {}", step.action.verb()),
            (_, step) => step.map_or("a call".into(), |step| step.action.verb().to_string()),
        }
    }

    fn overwrites(&self) -> bool {
        self.call.leading_step().is_some_and(|step| step.overwrites)
    }

    /// Where the step's loss had been before the call, if the step gives another path.
    fn lost_from(&self) -> Option<String> {
        self.call.leading_step()?.lost_from.map(shown).filter(|path| !self.paths.contains(path))
    }

    /// The outcome's CSS class and its label.
    fn outcome(&self) -> (&str, String) {
        match self.call.outcome() {
            Outcome::Ok if self.call.is_dry_run() => ("quiet", "dry run".into()),
            Outcome::Ok => ("good", "done".into()),
            Outcome::Approved => ("good", "approved".into()),
            Outcome::Failed(Code::ApprovalPending) => ("quiet", "asked".into()),
            other => ("bad", other.to_string()),
        }
    }
}
