//! Lays a request out for reading: its lists in order, and its paths from one folder.

use std::fmt;

use super::{Excerpt, Folder, Line, Request};

/// In a preview, a detail that would run past this column goes on a line of its own.
const WIDTH: usize = 80;

impl Request {
    /// The tool, the risk and the reason to ask, on two lines.
    pub fn footnote(&self) -> String {
        format!("Tool: {}. Risk: {}.\nAsking because {}.", self.tool, self.risk, self.reason())
    }

    /// Why the policy asks, with paths as the preview gives them.
    pub(crate) fn reason(&self) -> String {
        shortened(&self.why, self.start())
    }

    /// The lists of a preview in order, with no file in two of them.
    pub(crate) fn sections(&self) -> Vec<Section<'_>> {
        let (start, mut sections) = (self.start(), Vec::<Section<'_>>::new());
        for (kind, excerpt) in [
            (SectionKind::Unsaved, &self.unsaved),
            (SectionKind::Repositories, &self.repositories),
            (SectionKind::Ignored, &self.ignored),
            (SectionKind::Losses, &self.losses),
            (SectionKind::Moves, &self.moves),
            (SectionKind::NewFolders, &self.new_folders),
        ] {
            let is_shown = |line: &Line| {
                let mut earlier = sections.iter().flat_map(|section| &section.lines);
                kind == SectionKind::Losses && earlier.any(|it| (it.verb, &it.path) == (line.verb, &line.path))
            };
            let lines: Vec<_> = excerpt.lines.iter().filter(|line| !is_shown(line)).collect();
            if !lines.is_empty() || excerpt.more > 0 {
                sections.push(Section { kind, lines, more: excerpt.more, start });
            }
        }
        sections
    }

    /// What a preview leaves out of its paths. It is empty where that would not shorten them.
    pub(crate) fn start(&self) -> &str {
        let lists = [&self.unsaved, &self.repositories, &self.ignored, &self.losses, &self.moves, &self.new_folders];
        let mut paths = lists.into_iter().flat_map(|list| &list.lines).flat_map(Line::paths);
        let first = paths.next();
        if self.folder.len() > 1 && paths.any(|path| Some(path) != first) { &self.folder } else { "" }
    }

    /// The lines under the title: the command, what git could bring back, and the folder that paths start at.
    pub(crate) fn heading(&self) -> String {
        let git = self.git.map_or(String::new(), |counts| format!("{counts}.\n"));
        format!("{}{git}\n{}", self.command_line(), self.start_line())
    }

    /// What of the heading is needed among other requests, whose counts are summed.
    pub(crate) fn heading_without_git(&self) -> String {
        self.command_line() + &self.start_line()
    }

    fn command_line(&self) -> String {
        self.command.iter().zip(&self.working_folder).map(|(line, folder)| format!("{folder}$ {line}\n")).collect()
    }

    fn start_line(&self) -> String {
        if self.start().is_empty() { String::new() } else { format!("In {}\n", self.start()) }
    }

    pub(super) fn with_folder(mut self) -> Self {
        let lists = [&self.unsaved, &self.repositories, &self.ignored, &self.losses];
        let lines = lists.into_iter().flat_map(|list| &list.lines).chain(&self.changes);
        self.folder = Folder::holding(lines.flat_map(Line::paths)).0;
        self
    }
}

/// A phrase with `start` left out of its paths.
fn shortened(phrase: &str, start: &str) -> String {
    phrase.replace(&format!(" {start}"), " ")
}

impl Line {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.path).chain(&self.to)
    }

    /// Its verb and its paths, without `start`.
    fn head(&self, start: &str) -> String {
        let short = |path: &String| path.strip_prefix(start).unwrap_or(path).to_owned();
        let to = self.to.as_ref().map_or(String::new(), |to| format!("\n{:>9}  {}", "to", short(to)));
        format!("{:>9}  {}{to}", self.verb, short(&self.path))
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  ({})", self.head(""), self.detail)
    }
}

/// One list of a preview.
pub(crate) struct Section<'a> {
    pub(crate) kind: SectionKind,
    pub(crate) lines: Vec<&'a Line>,
    more: usize,
    start: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SectionKind {
    Unsaved,
    Repositories,
    Ignored,
    Losses,
    Moves,
    NewFolders,
}

impl SectionKind {
    pub(crate) fn is_loss(self) -> bool {
        !matches!(self, Self::Moves | Self::NewFolders)
    }
}

impl Section<'_> {
    /// "and 3 more", if it leaves any out.
    pub(crate) fn rest(&self) -> Option<String> {
        let what = match self.kind {
            SectionKind::Unsaved => " unsaved",
            SectionKind::Repositories => " with a repository",
            SectionKind::Ignored => " ignored",
            _ => "",
        };
        (self.more > 0).then(|| format!("and {} more{what}", self.more))
    }
}

impl fmt::Display for Section<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in &self.lines {
            let (head, detail) = (line.head(self.start), shortened(&line.detail, self.start));
            let width = head.lines().last().map_or(0, |last| last.chars().count()) + detail.chars().count() + 4;
            let gap = if width > WIDTH { format!("\n{:>9}", "") } else { String::new() };
            writeln!(f, "{head}{gap}  ({detail})")?;
        }
        self.rest().map_or(Ok(()), |rest| writeln!(f, "{:>9}  {rest}", ""))
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Section { kind: SectionKind::Losses, lines: self.lines.iter().collect(), more: self.more, start: "" }.fmt(f)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.title(), self.heading())?;
        self.sections().iter().try_for_each(|section| section.fmt(f))?;
        write!(f, "\n{}\n{}", self.undo, self.footnote())
    }
}
