//! From JSON to a [`Call`]. The params types here are also the source of the input schemas.

use std::{borrow::Cow, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Batch, Call, Change, MAX_STEPS, Tool,
    step::{StepParams, unless_empty},
};
use crate::{
    error::{Code, Error, Result},
    hint::Hint,
    text::{
        one_line,
        typed::{Syntax, decode, likely_slip, line_at, line_number, quote_line, tidy},
    },
};

pub(crate) const MAX_MESSAGE_BYTES: usize = 16 << 20;

const PARAMS: &str = "the params";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    #[serde(borrow)]
    tool: Cow<'a, str>,
    #[serde(borrow)]
    params: &'a RawValue,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveParams {
    /// Path of the file to move.
    from: PathBuf,
    /// Its new path, file name included. The folder must exist. A file there is overwritten.
    to: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteParams {
    /// Path of the file, link or empty directory to delete.
    path: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RestoreParams {
    /// Path that the file or folder had.
    path: PathBuf,
    /// Another path to put it at.
    to: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApplyParams<'a> {
    /// The steps. Each sees the effects of those before it.
    #[serde(borrow)]
    #[schemars(with = "Option<Vec<StepParams>>")]
    changes: Option<&'a RawValue>,
    /// Only report the steps and the verdict.
    dry_run: Option<bool>,
    /// In place of `changes`: the id from approval-pending, once the user has answered.
    resume: Option<String>,
}

/// A call that could not be parsed. It still goes to the gate, to be recorded.
#[derive(Clone, Debug)]
pub(crate) struct Malformed {
    pub(crate) tool: Option<Tool>,
    pub(crate) error: Error,
}

impl From<Error> for Malformed {
    fn from(error: Error) -> Self {
        Self { tool: None, error }
    }
}

impl Call {
    /// Parses `{"tool": NAME, "params": {...}}`.
    pub(crate) fn from_json(json: &[u8]) -> Result<Self, Malformed> {
        let hint = |error: Error| error.hint(r#"A call is {"tool": NAME, "params": {...}}."#);
        let source = Source::new(json, "the call").map_err(hint)?;
        let envelope: Envelope = source.object(source.0, "the call").map_err(hint)?;
        source.call(Tool::among(&Tool::ALL, &envelope.tool)?, envelope.params.get())
    }

    pub(crate) fn from_params(tool: Tool, json: &[u8]) -> Result<Self, Malformed> {
        let source = Source::new(json, PARAMS).map_err(|error| tool.malformed(error))?;
        source.call(tool, source.0)
    }

    /// Parses a file that a person wrote. It holds the params of `apply_changes`, the whole call, or only the steps.
    pub(crate) fn from_batch_file(bytes: &[u8]) -> Result<Self, Malformed> {
        let tool = Tool::ApplyChanges;
        let text = within_limit(bytes).and_then(|bytes| decode(bytes).map_err(invalid));
        let text = tidy(&text.map_err(|error| tool.malformed(error))?, Syntax::Json);
        let source = Source(&text);
        if text.trim_start().starts_with('[') {
            let steps = source.steps(&text).map_err(|error| tool.malformed(error))?;
            return Ok(Self::ApplyChanges { batch: Batch::Changes(steps), dry_run: false });
        }
        let envelope = serde_json::from_str::<Envelope>(&text).ok().filter(|envelope| envelope.tool == tool.name());
        source.call(tool, envelope.map_or(&text, |envelope| envelope.params.get()))
    }
}

impl Tool {
    fn malformed(self, error: Error) -> Malformed {
        let hint = format!("{} takes params like {}", self.name(), self.example());
        Malformed { tool: Some(self), error: error.hint(hint) }
    }

    pub(crate) fn among(offered: &[Self], name: &str) -> Result<Self> {
        offered.iter().copied().find(|tool| tool.name() == name).ok_or_else(|| {
            let names: Vec<&str> = offered.iter().map(|tool| tool.name()).collect();
            invalid(format!("there is no tool `{}`; the tools are {}", one_line(name), names.join(", ")))
        })
    }
}

pub(crate) fn oversized() -> Error {
    invalid("the message is larger than the limit of 16 MiB").hint("Split the batch, or use shorter paths.")
}

impl Change {
    pub(crate) fn check_count(count: usize) -> Result<()> {
        match count {
            0 => Err(invalid("`changes` is empty")),
            1..=MAX_STEPS => Ok(()),
            _ => Err(invalid(format!("the batch has {count} steps, and the limit is 100,000"))),
        }
    }
}

/// The whole text of a call, so that an error in any part of it can name and quote its line.
#[derive(Clone, Copy)]
struct Source<'a>(&'a str);

impl<'a> Source<'a> {
    fn new(json: &'a [u8], what: &str) -> Result<Self> {
        let not_text = |cause| invalid(format!("{what} must be UTF-8: {cause}"));
        Ok(Self(str::from_utf8(within_limit(json)?).map_err(not_text)?.trim_start_matches('\u{feff}')))
    }

    fn call(self, tool: Tool, params: &'a str) -> Result<Call, Malformed> {
        let call = match tool {
            Tool::MoveFile => self.object(params, PARAMS).map(|MoveParams { from, to }| Call::MoveFile { from, to }),
            Tool::DeleteFile => self.object(params, PARAMS).map(|DeleteParams { path }| Call::DeleteFile { path }),
            Tool::RestoreFile => self
                .object(params, PARAMS)
                .map(|RestoreParams { path, to }| Call::RestoreFile { path, to: unless_empty(to) }),
            Tool::ApplyChanges => self.object(params, PARAMS).and_then(|params| self.batch(params)),
        };
        call.map_err(|error| match recursive_delete(params).filter(|_| tool == Tool::DeleteFile) {
            Some(hint) => Malformed { tool: Some(tool), error: error.and("delete_file never recurses").with(hint) },
            None => tool.malformed(error),
        })
    }

    fn batch(self, params: ApplyParams<'a>) -> Result<Call> {
        let resume = unless_empty(params.resume);
        let is_empty = |changes: &RawValue| changes.get().chars().all(|c| c.is_whitespace() || r#""[]"#.contains(c));
        let batch = match (params.changes.filter(|changes| resume.is_none() || !is_empty(changes)), resume) {
            // Some hosts send an array argument as a string that holds its JSON.
            (Some(changes), None) => Batch::Changes(match serde_json::from_str::<String>(changes.get()) {
                Ok(unwrapped) => Source(&unwrapped).steps(&unwrapped)?,
                Err(_) => self.steps(changes.get())?,
            }),
            (None, Some(id)) => Batch::Resume(id),
            _ => return Err(invalid("give either `changes` or `resume`")),
        };
        Ok(Call::ApplyChanges { batch, dry_run: params.dry_run.unwrap_or(false) })
    }

    fn steps(self, changes: &'a str) -> Result<Vec<Change>> {
        let steps: Vec<&RawValue> = self.value(changes, "`changes`")?;
        Change::check_count(steps.len())?;
        let parse = |json: &'a str| {
            Change::try_from(self.object::<StepParams>(json, "the step")?)
                .map_err(|cause| self.fault(json, 0, "cannot use the step", cause))
        };
        steps.iter().enumerate().map(|(index, json)| parse(json.get()).map_err(|error| error.at_step(index))).collect()
    }

    fn object<T: Deserialize<'a>>(self, part: &'a str, what: &str) -> Result<T> {
        let part = part.trim_ascii_start();
        if part.is_empty() {
            return Err(invalid(format!("cannot use {what}: the input is empty")));
        }
        // serde would also take an array, and fill the fields by position.
        if !part.starts_with('{') {
            return Err(self.fault(part, 0, &format!("cannot use {what}"), "it must be a JSON object"));
        }
        self.value(part, what)
    }

    fn value<T: Deserialize<'a>>(self, part: &'a str, what: &str) -> Result<T> {
        serde_json::from_str(part).map_err(|error| {
            let lines_before = part.split_inclusive('\n').take(error.line().saturating_sub(1));
            let offset = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            let message = error.to_string();
            let cause = one_line(message.rsplit_once(" at line ").map_or(&message, |(cause, _)| cause));
            if error.is_data() {
                return self.fault(part, offset, &format!("cannot use {what}"), &cause);
            }
            let (before, after) = line_at(part, offset);
            let advice = match after.chars().next() {
                Some('}' | ']') if part.get(..offset).is_some_and(|earlier| earlier.trim_end().ends_with(',')) => {
                    Some("take out the comma after the last item")
                }
                Some('\'') => Some("strings go in double quotes"),
                Some('/' | '#') => Some("a call has no comments, and in a batch file a /* comment needs its */"),
                _ => likely_slip(&[before, after].concat()),
            };
            let cause = advice.map_or(cause.clone(), |advice| format!("{cause}; {advice}"));
            self.fault(part, offset, &format!("malformed JSON in {what}"), &cause)
        })
    }

    /// `part` is a slice of this text, and `offset` counts from its start.
    fn fault(self, part: &str, offset: usize, summary: &str, cause: &str) -> Error {
        let offset =
            (part.as_ptr().addr().saturating_sub(self.0.as_ptr().addr()) + offset).min(self.0.trim_end().len());
        invalid(format!("{summary}, line {}: {cause}. {}", line_number(self.0, offset), quote_line(self.0, offset)))
    }
}

/// The hint for params that ask `delete_file` to delete a whole folder.
fn recursive_delete(params: &str) -> Option<Hint> {
    #[derive(Deserialize)]
    struct Asked {
        path: PathBuf,
        recursive: bool,
    }
    let Asked { path, recursive } = serde_json::from_str(params).ok()?;
    recursive.then_some(Hint::DeleteRecursively(path))
}

fn within_limit(json: &[u8]) -> Result<&[u8]> {
    if json.len() > MAX_MESSAGE_BYTES { Err(oversized()) } else { Ok(json) }
}

fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidParams.error(message)
}
