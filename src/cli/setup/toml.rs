//! Edits TOML in place, with its comments and its layout.

use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::edit::{Direction, Edit};
use crate::text::typed::line_number;

pub(super) fn edited(text: &str, edits: &[Edit], direction: Direction) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let line = line_number(text, error.span().map_or(0, |span| span.start));
        format!("it is not TOML: {} on line {line}", error.message())
    })?;
    let unedited = document.to_string();
    for edit in edits {
        let (way, key) = edit.place();
        match (edit, direction) {
            (Edit::Table(_, value), Direction::Add) => {
                let top: &mut dyn TableLike = document.as_table_mut();
                merge(way.iter().try_fold(top, |outer, key| table(outer, key))?, key, value)?;
            }
            (Edit::Table(..), Direction::Remove) => drop(take(document.as_table_mut(), way, key)),
            (Edit::Rename(_, new_key), _) => {
                let top: &mut dyn TableLike = document.as_table_mut();
                if let Some(parent) = way.iter().try_fold(top, |outer, key| outer.get_mut(key)?.as_table_like_mut())
                    && let Some(entry) = parent.remove(key)
                {
                    parent.insert(new_key, entry);
                }
            }
            (Edit::Item(..) | Edit::Required(..) | Edit::Outdated(..), _) => unreachable!("no host has these in TOML"),
        }
    }
    let edited = in_first_order(text, &unedited, document.to_string())
        .ok_or("its lines would be reordered; put the dotted keys that start alike next to each other")?;
    Ok(match direction {
        Direction::Add => after_last_comments(text, document.trailing().as_str().unwrap_or_default(), edited),
        Direction::Remove => with_comments(text, &edited),
    })
}

/// The library puts a new table before the file's last comments, which may be settings of the table above them.
fn after_last_comments(text: &str, comments: &str, edited: String) -> String {
    let added = || edited.strip_prefix(text.strip_suffix(comments)?)?.strip_suffix(comments);
    added()
        .filter(|added| comments.ends_with('\n') && added.trim_start().starts_with('['))
        .map_or_else(|| edited.clone(), |added| format!("{text}{added}"))
}

/// The library removes the comments above a table along with it.
fn with_comments(text: &str, edited: &str) -> String {
    let [old, new] = [text, edited].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let is_comment = |line: &&str| line.trim_start().starts_with('#');
    let mut kept = String::new();
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        if op.tag() != DiffTag::Equal {
            let removed = &old[op.old_range()];
            let before_table = removed.iter().take_while(|line| is_comment(line) || line.trim().is_empty()).count();
            let comments = removed[..before_table].iter().rposition(is_comment).map_or(0, |last| last + 1);
            kept.extend(removed[..comments].iter().copied());
        }
        kept.extend(new[op.new_range()].iter().copied());
    }
    kept
}

/// The library gathers the dotted keys of one table. Where it has, the change is made in the text as it was.
fn in_first_order(text: &str, unedited: &str, edited: String) -> Option<String> {
    if unedited.trim_end() == text.trim_end() || edited == unedited {
        return Some(if edited == unedited { text.into() } else { edited });
    }
    let [text_lines, old, new] = [text, unedited, &edited].map(|text| text.lines().collect::<Vec<_>>());
    let mut merged = String::new();
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let lines = if op.tag() == DiffTag::Equal { text_lines.get(op.old_range())? } else { &new[op.new_range()] };
        merged.extend(lines.iter().flat_map(|line| [line, "\n"]));
    }
    let value = |text: &str| ::toml::from_str::<::toml::Table>(text).ok();
    (value(&merged)? == value(&edited)?).then_some(merged)
}

fn merge(parent: &mut dyn TableLike, key: &str, value: &Value) -> Result<(), String> {
    let mut new: toml_edit::Value = match value {
        Value::Object(entries) => {
            let table = table(parent, key)?;
            let (command, rest): (Vec<_>, Vec<_>) = entries.iter().partition(|(key, _)| *key == "command");
            return command.into_iter().chain(rest).try_for_each(|(key, value)| merge(table, key, value));
        }
        Value::Array(items) => toml_edit::Value::Array(items.iter().filter_map(Value::as_str).collect()),
        _ => value.as_str().expect("fsgate's settings in TOML are text").into(),
    };
    match parent.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) if texts(old) == texts(&new) => {}
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(parent.insert(key, new.into())),
    }
    Ok(())
}

fn texts(value: &toml_edit::Value) -> Vec<Option<&str>> {
    value.as_array().map_or_else(|| vec![value.as_str()], |items| items.iter().map(|item| item.as_str()).collect())
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, table.into());
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).ok_or_else(|| format!("\"{key}\" is not a table"))
}

/// A table with no header of its own vanishes with its last entry.
fn take(top: &mut dyn TableLike, way: &[String], key: &str) -> Option<Item> {
    way.iter().try_fold(top, |outer, key| outer.get_mut(key)?.as_table_like_mut())?.remove(key)
}
