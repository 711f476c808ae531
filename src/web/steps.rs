//! Every step of a request, a logged call or a preview, a page at a time.

use askama::Template;

use crate::{
    Code, Delivery, Gate, LeadingStep, Line, OperationKind,
    approval::Folder,
    error::Result,
    text::{counted, folded, one_line, shown, size},
};

const STEPS_A_PAGE: usize = 1_000;

#[derive(Template)]
#[template(path = "steps.html", config = "src/web/askama.toml")]
pub(super) struct Steps {
    lines: Vec<Line>,
    folder: Folder,
    first: usize,
    /// How many pass the filter.
    total: usize,
    is_filtered: bool,
    /// Whether the log has only the first of the call's steps.
    is_cut: bool,
}

impl Steps {
    pub(super) fn new(lines: Vec<Line>) -> Self {
        let (folder, total) = (Folder::holding(lines.iter().flat_map(Line::paths)), lines.len());
        Self { lines, folder, first: 0, total, is_filtered: false, is_cut: false }
    }

    pub(super) fn of_request(gate: &Gate, id: &str) -> Result<Self> {
        gate.steps_of(id)?.map(Self::new).ok_or_else(|| Code::NotFound.error(Delivery::TooLate.to_string()))
    }

    pub(super) fn of_call(gate: &Gate, id: &str) -> Result<Self> {
        let unknown = || Code::NotFound.error(format!("the log has no call {}", one_line(id)));
        let call = gate.logged_call(id)?.ok_or_else(unknown)?;
        let lines = call.detailed_steps().map(|step| line(call.kind(), &step)).collect();
        Ok(Self { is_cut: call.step_count().is_some_and(|count| count > call.steps().len()), ..Self::new(lines) })
    }

    /// The page that starts at `first`, of the steps that have the word in their verb, their paths or their folder.
    pub(super) fn page(mut self, word: &str, first: usize) -> Self {
        let word = folded(word.trim());
        let has_word = |text: &str| folded(text).contains(&*word);
        self.lines.retain_mut(|line| {
            let mut names = line.paths().map(|path| path.strip_prefix(&self.folder.0).unwrap_or(path));
            if names.any(has_word) || has_word(&line.verb_in_words()) {
                return true;
            }
            drop(names);
            line.inside.iter_mut().for_each(|inside| inside.paths.retain(|path| has_word(path)));
            line.inside.as_ref().is_some_and(|inside| !inside.paths.is_empty())
        });
        let (total, is_filtered) = (self.lines.len(), !word.is_empty());
        let first = first.min(total);
        Self {
            lines: self.lines.into_iter().skip(first).take(STEPS_A_PAGE).collect(),
            first,
            total,
            is_filtered,
            ..self
        }
    }

    fn end(&self) -> usize {
        self.first + self.lines.len()
    }

    fn earlier(&self) -> usize {
        self.first.saturating_sub(STEPS_A_PAGE)
    }
}

impl Line {
    /// A move that replaces a file must not pass for one that loses nothing.
    pub(super) fn verb_in_words(&self) -> String {
        if self.overwrites { "overwrite".into() } else { self.verb.to_string() }
    }
}

/// A logged step as a request would show it. What is purged goes by the path that the person knows.
pub(super) fn line(kind: Option<OperationKind>, step: &LeadingStep<'_>) -> Line {
    let old_path = step.lost_from.filter(|_| kind.is_some_and(OperationKind::drops_kept_data));
    let mut paths = old_path.into_iter().chain(step.action.paths().filter(|_| old_path.is_none())).map(shown);
    let origin = step.lost_from.filter(|_| old_path.is_none()).map(|path| format!("loses {}", shown(path)));
    let detail: Vec<String> = origin.into_iter().chain(step.lost.map(extent)).collect();
    let path = paths.next().unwrap_or_default() + if step.loses_folder { "/" } else { "" };
    let line = Line::new(step.action.verb(), path, paths.next(), detail.join(", "));
    Line { overwrites: step.overwrites, ..line }
}

/// "4 B", or "3 items, 2.0 KiB".
pub(super) fn extent((entries, bytes): (u64, u64)) -> String {
    if entries > 1 { format!("{}, {}", counted(entries, "item", "items"), size(bytes)) } else { size(bytes) }
}
