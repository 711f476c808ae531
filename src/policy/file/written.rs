//! The policy file's keys and values, in the forms that people write them.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{Error, SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use toml::Spanned;

use crate::{
    git::State,
    text::typed::likely_slip,
    tool::{ActionClass, Effect},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    pub(super) version: Option<Spanned<u32>>,
    pub(super) roots: Option<Spanned<Strings>>,
    pub(super) current_project: Option<bool>,
    pub(super) unguarded: Option<Spanned<Strings>>,
    pub(super) approval_ttl: Option<Spanned<String>>,
    pub(super) approval_wait: Option<Spanned<String>>,
    pub(super) ask_in_host: Option<bool>,
    pub(super) approver: Option<Spanned<Vec<String>>>,
    pub(super) unattended: Option<bool>,
    pub(super) keep: Option<Spanned<String>>,
    pub(super) keep_max: Option<Spanned<String>>,
    #[serde(default)]
    pub(super) rule: Vec<Spanned<WrittenRule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenRule {
    pub(super) effect: Spanned<String>,
    pub(super) actions: Option<Spanned<Strings>>,
    pub(super) paths: Spanned<Strings>,
    pub(super) reason: Option<String>,
    pub(super) keep: Option<Spanned<bool>>,
    pub(super) git: Option<Spanned<Strings>>,
    pub(super) build_output: Option<bool>,
}

/// A list of strings, or one string without the brackets.
pub(super) enum Strings {
    One(String),
    Many(Vec<Spanned<String>>),
}

impl Strings {
    /// Each string, after its offset in the file.
    pub(super) fn each(strings: &Spanned<Self>) -> Vec<(usize, &str)> {
        match strings.get_ref() {
            Self::One(only) => vec![(strings.span().start, only)],
            Self::Many(all) => all.iter().map(|one| (one.span().start, one.get_ref().as_str())).collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Strings;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list of strings")
            }

            fn visit_str<E: Error>(self, only: &str) -> Result<Strings, E> {
                Ok(Strings::One(only.to_owned()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, all: A) -> Result<Strings, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(all)).map(Strings::Many)
            }
        }
        from.deserialize_any(Either)
    }
}

pub(super) fn effect(text: &str) -> Result<Effect, String> {
    match text.trim().to_lowercase().as_str() {
        "allow" => Ok(Effect::Allow),
        "ask" => Ok(Effect::Ask),
        "deny" => Ok(Effect::Deny),
        _ => Err(format!(r#""{text}" is no effect; write "allow", "ask" or "deny""#)),
    }
}

pub(super) fn action(text: &str) -> Result<ActionClass, String> {
    match text.trim().to_lowercase().as_str() {
        "filesystem.write" | "write" => Ok(ActionClass::Write),
        "filesystem.delete" | "delete" => Ok(ActionClass::Delete),
        _ => Err(format!(
            r#""{text}" is no action; write "filesystem.write" for moves and new folders, or "filesystem.delete""#
        )),
    }
}

pub(super) fn git_state(text: &str) -> Result<State, String> {
    match text.trim().to_lowercase().as_str() {
        "committed" => Ok(State::Committed),
        "modified" => Ok(State::Modified),
        "untracked" => Ok(State::Untracked),
        "ignored" => Ok(State::Ignored),
        "none" => Ok(State::None),
        _ => Err(format!(
            r#""{text}" is no state in git; write "committed", "modified", "untracked", "ignored" or "none""#
        )),
    }
}

/// The next step for a line that the parser refused with `message`.
pub(super) fn advice(line: &str, message: &str) -> Option<&'static str> {
    let line = line.trim();
    let (key, value) = line.split_once('=').map_or((line, None), |(key, value)| (key.trim(), Some(value.trim())));
    let is_table = line.starts_with('[');
    if let Some(slip) = likely_slip(line) {
        return Some(slip);
    }
    Some(match key {
        _ if is_table && line.to_lowercase().contains("rule") && line != "[[rule]]" => "a rule starts with [[rule]]",
        _ if line.starts_with("//") || line.starts_with(';') => "a comment starts with #",
        _ if message.contains("unknown field") && message.contains("`effect`, `actions`") => {
            "a setting for the whole policy goes above the first [[rule]]"
        }
        "effect" | "actions" | "paths" | "reason" | "git" | "build_output"
            if message.contains("unknown field") || message.contains("duplicate") =>
        {
            "each rule starts with a [[rule]] line of its own"
        }
        _ if message.contains("unknown field") => return None,
        "keep" if message.contains("expected a boolean") => {
            "a rule can only say keep = false, and a setting for the whole policy goes above the first [[rule]]"
        }
        "keep_max" if message.contains("invalid type") => r#"write a size with its unit, such as "20GiB""#,
        "keep" | "approval_ttl" | "approval_wait" if message.contains("invalid type") => {
            r#"write a duration with its unit, such as "90s" or "7d", or leave the key out"#
        }
        "git" if message.contains("invalid type") => r#"write a list of states, such as git = ["committed"]"#,
        "version" if message.contains("invalid type") => "write version = 1",
        "approver" if message.contains("invalid type") => "write a list: the program, and then each argument",
        "ask_in_host" | "unattended" | "build_output" | "current_project" if !message.contains("duplicate") => {
            "write true or false, without quotes"
        }
        _ if value.is_none() && !is_table && line.starts_with(char::is_alphabetic) => {
            "a setting is written as key = value"
        }
        _ if value.is_some_and(|value| !value.contains(['"', '\''])) => "text goes in quotes",
        _ => return None,
    })
}
