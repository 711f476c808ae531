//! The latest calls in the log, by day, project and run, each with what can still be done about it.

use std::path::Path;

use askama::Template;
use jiff::{
    civil::{Date, DateTime},
    tz::TimeZone,
};

use super::{
    api::{View, render},
    steps,
    wording::{outcome, plain},
};
use crate::{
    Code, Gate, Line, LoggedCall, OperationKind, Outcome, Reversibility, approval::Folder, error::Result, text::shown,
};

/// A search, or `fsgate log`, goes further back.
const MAX_ROWS: usize = 1_000;

#[derive(Template)]
#[template(path = "history.html", config = "src/web/askama.toml")]
pub(super) struct Days {
    days: Vec<(Date, Vec<Project>)>,
    has_more: bool,
    is_at_limit: bool,
    is_search: bool,
    damage: Option<String>,
}

struct Project {
    /// With its closing slash. It is empty for the calls that name no file.
    folder: Folder,
    groups: Vec<Group>,
}

/// One call, or the calls of one run.
struct Group {
    run: Option<String>,
    is_reversible: bool,
    rows: Vec<String>,
}

#[derive(Template)]
#[template(path = "call.html", config = "src/web/askama.toml")]
struct Row<'a> {
    call: &'a LoggedCall,
    time: &'a DateTime,
    folder: &'a Folder,
    lead: Option<Line>,
    reversibility: Reversibility,
    is_under_way: bool,
}

impl Days {
    pub(super) fn read(gate: &Gate, count: usize, view: &View) -> Result<Self> {
        let (word, zone) = (view.word.trim(), TimeZone::get(&view.zone).unwrap_or_else(|_| TimeZone::system()));
        let history = gate.history()?;
        let mut history = if word.is_empty() { history.without_program_state() } else { history.containing(word) };
        let mut days = Vec::new();
        // Each is drawn as it is read, since a batch's steps can take many megabytes.
        for call in history.by_ref().take(count.min(MAX_ROWS)) {
            let call = call?;
            let time = zone.to_datetime(call.time());
            let (_, projects) = find_or_add(&mut days, |(date, _)| *date == time.date(), (time.date(), Vec::new()));
            add(gate, projects, &call, &time)?;
        }
        let has_more = history.next().is_some();
        Ok(Self {
            days,
            has_more,
            is_at_limit: count >= MAX_ROWS,
            is_search: !word.is_empty(),
            damage: history.damage(),
        })
    }
}

/// A run stays in one place: with the project of its latest call.
fn add(gate: &Gate, projects: &mut Vec<Project>, call: &LoggedCall, time: &DateTime) -> Result<()> {
    let is_same_run = |group: &Group| group.run.is_some() && group.run.as_deref() == call.run();
    let of_run = projects.iter().find(|project| project.groups.iter().any(is_same_run));
    let step = call.leading_step();
    let path = step.and_then(|step| step.lost_from.or(step.action.paths().next()));
    let own = |path: &Path| format!("{}/", shown(gate.project_of(path)).trim_end_matches('/'));
    let name = of_run.map(|project| project.folder.0.clone()).or_else(|| path.map(own)).unwrap_or_default();
    let new = Project { folder: Folder(name.clone()), groups: Vec::new() };
    let Project { folder, groups } = find_or_add(projects, |project| project.folder.0 == name, new);

    let new = Group { run: call.run().map(Into::into), is_reversible: false, rows: Vec::new() };
    let (group, reversibility) = (find_or_add(groups, is_same_run, new), gate.reversibility(call)?);
    group.is_reversible |= matches!(reversibility, Reversibility::Reversible | Reversibility::PartlyUndone(_));
    let lead = step.map(|step| steps::line(call.kind(), &step));
    group.rows.push(render(&Row { call, time, folder, lead, reversibility, is_under_way: gate.is_under_way(call) })?);
    Ok(())
}

fn find_or_add<T>(list: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) -> &mut T {
    let position = list.iter().position(is_it).unwrap_or_else(|| {
        list.push(new);
        list.len() - 1
    });
    &mut list[position]
}

impl Row<'_> {
    fn verb(&self) -> String {
        match (self.call.kind(), &self.lead) {
            (Some(kind @ (OperationKind::Purge | OperationKind::Expire)), _) => kind.to_string(),
            (Some(OperationKind::Undo), Some(line)) => format!("undo: {}", line.verb_in_words()),
            (_, Some(line)) => line.verb_in_words(),
            (Some(kind @ (OperationKind::Undo | OperationKind::Restore | OperationKind::Answer)), None) => {
                kind.to_string()
            }
            (Some(OperationKind::Run), None) => "command".into(),
            (_, None) => "call".into(),
        }
    }

    fn outcome(&self) -> (&'static str, &'static str, String) {
        outcome(self.call, self.is_under_way)
    }

    /// "21 steps, losing 3 items, 2.0 KiB", if it has more than the one that leads.
    fn all_steps(&self) -> Option<String> {
        let listed = self.call.steps().len();
        let count = self.call.step_count().map_or(format!("{listed} or more"), |count| count.to_string());
        let of_lead = self.call.leading_step().and_then(|step| step.lost).unwrap_or_default();
        let losses = Some(self.call.losses()).filter(|all| *all != of_lead && self.call.lists_every_step());
        let losses = losses.map_or(String::new(), |losses| format!(", losing {}", steps::extent(losses)));
        (listed > 1).then(|| format!("{count} steps{losses}"))
    }

    /// That a call is pending needs no explanation.
    fn message(&self) -> Option<String> {
        self.call
            .message()
            .filter(|_| self.call.outcome() != Outcome::Failed(Code::ApprovalPending))
            .map(|text| plain(&text))
    }
}
