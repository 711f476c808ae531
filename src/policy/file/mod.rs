//! Reads and checks the policy file.

mod edit;
mod starter;
mod written;

use std::{
    fmt::Display,
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use encoding_rs::Encoding;
use serde::Deserialize;
pub(crate) use starter::starter;
use toml::{Spanned, de::Deserializer};
use written::{Strings, Written, WrittenRule};

use super::{Condition, Pattern, Policy, Rule, pattern::Compiler};
use crate::{
    error::{Code, Error, Result},
    path::{PathBases, View, parent},
    sys::{Kind, Stat, files},
    text::{
        one_line, plain, shown,
        typed::{Syntax, decode, line_at, quote_line, tidy},
    },
    tool::{ActionClass, Effect},
};

const MAX_BYTES: u64 = 1 << 20;
const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) roots: Vec<PathBuf>,
    /// Whether the project in which fsgate was started is a root too.
    pub(crate) current_project: bool,
    pub(crate) approval_ttl: Duration,
    /// How long a call to the server waits for an answer before it returns as pending.
    pub(crate) approval_wait: Duration,
    pub(crate) ask_in_host: bool,
    pub(crate) approver: Option<ApproverCommand>,
    pub(crate) unattended: bool,
    pub(crate) keep: Option<Duration>,
    /// The most bytes that the trash holds on one file system.
    pub(crate) keep_max: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct ApproverCommand {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            roots: Vec::new(),
            current_project: false,
            approval_ttl: Duration::from_secs(600),
            approval_wait: Duration::from_secs(45),
            ask_in_host: true,
            approver: None,
            unattended: false,
            keep: None,
            keep_max: 20 << 30,
        }
    }
}

/// The policy's text, with the file's state when it was read.
pub(crate) struct PolicyFile<'a> {
    path: &'a Path,
    pub(crate) stat: Stat,
    /// Without the byte-order mark.
    text: String,
    /// What that mark says, if there is one.
    marked_encoding: Option<&'static Encoding>,
    line_ends: Vec<usize>,
}

impl<'a> PolicyFile<'a> {
    pub(crate) fn read(path: &'a Path) -> Result<Self> {
        let read = || {
            let file = files::open_at_once(path)?;
            let stat = Stat::of(&file)?;
            let mut bytes = Vec::with_capacity(stat.size.min(MAX_BYTES) as usize + 1);
            if stat.kind == Kind::File && stat.size <= MAX_BYTES {
                file.take(MAX_BYTES).read_to_end(&mut bytes)?;
            }
            std::io::Result::Ok((stat, bytes))
        };
        let (stat, bytes) = read().map_err(|cause| unusable(shown(path), cause))?;
        let fault = if stat.kind != Kind::File {
            "it is not a regular file"
        } else if stat.size > MAX_BYTES {
            "it is larger than the limit of 1 MiB"
        } else if stat.is_writable_by_anyone() {
            "anyone may write to it (chmod o-w mends that)"
        } else {
            let text = decode(&bytes).map_err(|cause| unusable(shown(path), cause))?;
            let marked_encoding = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
            return Ok(Self { marked_encoding, ..Self::new(path, stat, text.into_owned()) });
        };
        Err(unusable(shown(path), fault))
    }

    fn new(path: &'a Path, stat: Stat, text: String) -> Self {
        Self {
            path,
            stat,
            line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect(),
            text,
            marked_encoding: None,
        }
    }

    pub(crate) fn parse(&self, home: Option<&Path>, view: &mut View) -> Result<Policy> {
        // Valid TOML is taken as it stands.
        if let Ok(document) = Deserializer::parse(&self.text) {
            return self.policy(document, home, view);
        }
        let tidied = Self::new(self.path, self.stat, tidy(&self.text, Syntax::Toml));
        tidied.policy(Deserializer::parse(&tidied.text).map_err(|error| tidied.refused(&error))?, home, view)
    }

    fn policy(&self, document: Deserializer<'_>, home: Option<&Path>, view: &mut View) -> Result<Policy> {
        let written = Written::deserialize(document).map_err(|error| self.refused(&error))?;
        if let Some(version) = written.version.as_ref().filter(|version| *version.get_ref() != VERSION) {
            return Err(self.fault(version.span().start, format!("this fsgate reads only version {VERSION}")));
        }
        let settings = self.settings(&written, home)?;
        let mut compiler = Compiler { home, view, pattern_links: Vec::new() };
        let mut unguarded = Vec::new();
        for (offset, path) in written.unguarded.iter().flat_map(Strings::each) {
            unguarded.extend(compiler.compile(path, false).map_err(|cause| self.bad_pattern(offset, path, cause))?);
        }
        let mut unkept = Vec::new();
        let rules =
            written.rule.into_iter().map(|rule| self.rule(rule, &mut compiler, &mut unkept)).collect::<Result<_>>()?;
        unkept.retain(|_| settings.keep.is_some());
        Ok(Policy { settings, rules, unkept, unguarded, pattern_links: compiler.pattern_links.into_iter().collect() })
    }

    fn settings(&self, written: &Written, home: Option<&Path>) -> Result<Settings> {
        let defaults = Settings::default();
        let bases = PathBases { base: Some(parent(self.path).into()), home: home.map(Path::to_owned) };
        let root = |(offset, root): (usize, &str)| {
            bases.absolute(if root == "~" { "~/" } else { root }.as_ref()).map_err(|error| self.fault(offset, error))
        };
        let approver = |command: &Spanned<Vec<String>>| {
            let absolute = PathBases { base: None, ..bases.clone() };
            let program = command.get_ref().first().and_then(|program| absolute.absolute(program.as_ref()).ok());
            let fault = || self.fault(command.span().start, "`approver` must start with a program's absolute path");
            Ok(ApproverCommand { program: program.ok_or_else(fault)?, arguments: command.get_ref()[1..].to_vec() })
        };
        Ok(Settings {
            roots: written.roots.iter().flat_map(Strings::each).map(root).collect::<Result<_>>()?,
            current_project: written.current_project.unwrap_or(defaults.current_project),
            approval_ttl: self.duration(written.approval_ttl.as_ref())?.unwrap_or(defaults.approval_ttl),
            approval_wait: self.duration(written.approval_wait.as_ref())?.unwrap_or(defaults.approval_wait),
            ask_in_host: written.ask_in_host.unwrap_or(defaults.ask_in_host),
            approver: written.approver.as_ref().map(approver).transpose()?,
            unattended: written.unattended.unwrap_or(defaults.unattended),
            keep: self.duration(written.keep.as_ref())?,
            keep_max: written.keep_max.as_ref().map(|text| self.size(text)).transpose()?.unwrap_or(defaults.keep_max),
        })
    }

    fn duration(&self, text: Option<&Spanned<String>>) -> Result<Option<Duration>> {
        text.map(|text| crate::time::duration(text.get_ref()).map_err(|cause| self.fault(text.span().start, cause)))
            .transpose()
    }

    fn size(&self, text: &Spanned<String>) -> Result<u64> {
        // A bare number could be meant as bytes or as gigabytes.
        let typed = Some(plain(text.get_ref())).filter(|typed| typed.trim_end().ends_with(char::is_alphabetic));
        let bytes = typed.and_then(|typed| typed.trim().parse::<bytesize::ByteSize>().ok()).filter(|size| size.0 > 0);
        let fault = || {
            self.fault(
                text.span().start,
                format!(r#""{}" is not a size above zero, such as "500MiB" or "20GiB""#, text.get_ref()),
            )
        };
        bytes.map(|size| size.0).ok_or_else(fault)
    }

    fn rule(
        &self,
        rule: Spanned<WrittenRule>,
        compiler: &mut Compiler<'_>,
        unkept: &mut Vec<(Pattern, Condition)>,
    ) -> Result<Rule> {
        let start = rule.span().start;
        let WrittenRule { effect, actions, paths, reason, keep, git, build_output } = rule.into_inner();
        let effect = written::effect(effect.get_ref()).map_err(|cause| self.fault(effect.span().start, cause))?;
        let action = |(offset, action)| written::action(action).map_err(|cause| self.fault(offset, cause));
        let actions = match &actions {
            Some(actions) => Strings::each(actions).into_iter().map(action).collect::<Result<_>>()?,
            None => vec![ActionClass::Write, ActionClass::Delete],
        };
        let paths = Strings::each(&paths);
        if paths.is_empty() || actions.is_empty() {
            return Err(self.fault(start, "a rule with empty `paths` or `actions` would match nothing"));
        }
        let state = |(offset, state)| written::git_state(state).map_err(|cause| self.fault(offset, cause));
        let states = git.as_ref().map(|git| Strings::each(git).into_iter().map(state).collect()).transpose()?;
        if let Some(git) = git.filter(|_| states.as_ref().is_some_and(Vec::is_empty)) {
            return Err(self.fault(git.span().start, "a rule with an empty `git` would match no file"));
        }
        let condition = Condition { states, is_build_output: build_output };
        let keeps_nothing = keep.filter(|keep| !keep.get_ref());
        if let Some(keep) =
            keeps_nothing.as_ref().filter(|_| effect == Effect::Deny || !actions.contains(&ActionClass::Delete))
        {
            return Err(
                self.fault(keep.span().start, "`keep = false` means nothing in a rule that lets nothing be deleted")
            );
        }
        let mut patterns = Vec::new();
        for (offset, path) in paths {
            let bad = |cause| self.bad_pattern(offset, path, cause);
            patterns.extend(compiler.compile(path, effect != Effect::Allow).map_err(bad)?);
            if keeps_nothing.is_some() {
                let exact = compiler.compile(path, false).map_err(bad)?;
                unkept.extend(exact.into_iter().map(|pattern| (pattern, condition.clone())));
            }
        }
        Ok(Rule {
            effect,
            actions,
            patterns,
            condition,
            reason: reason.as_deref().map(one_line),
            line: self.line(start),
        })
    }

    fn bad_pattern(&self, offset: usize, pattern: &str, cause: String) -> Error {
        self.fault(offset, format!("bad pattern \"{pattern}\": {cause}"))
    }

    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn refused(&self, error: &toml::de::Error) -> Error {
        let offset = error.span().map_or(0, |span| span.start);
        let (before, after) = line_at(&self.text, offset);
        match written::advice(&[before, after].concat(), error.message()) {
            Some(advice) => self.fault(offset, format!("{}; {advice}", error.message())),
            None => self.fault(offset, error.message()),
        }
    }

    fn fault(&self, offset: usize, cause: impl Display) -> Error {
        let offset = offset.min(self.text.trim_end().len());
        let place = format!("{}, line {}", shown(self.path), self.line(offset));
        unusable(place, format!("{}. {}", one_line(&cause.to_string()), quote_line(&self.text, offset)))
    }
}

fn unusable(place: String, cause: impl Display) -> Error {
    Code::ConfigError
        .error(format!("cannot use the policy {place}: {cause}"))
        .hint("Every call is refused until the user mends it. `fsgate policy check` shows when it is right.")
}
