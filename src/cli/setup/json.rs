//! Edits JSON in place, with its comments and its layout.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstObject, CstObjectProp, CstRootNode},
};
use serde_json::Value;

use super::edit::{Direction, Edit, is_own_hook};

const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// JavaScript writes half an emoji as an escape that the parser refuses, so all such escapes are masked for a while.
const SURROGATE: &str = r"\ud";
const MASK: &str = "\\u0000\u{f8ff}";

pub(super) fn value(text: &str) -> Value {
    CstRootNode::parse(text, &SYNTAX).ok().and_then(|root| root.to_serde_value()).unwrap_or_default()
}

pub(super) fn edited(text: &str, edits: &[Edit], direction: Direction) -> Result<String, String> {
    let root = CstRootNode::parse(&text.replace(SURROGATE, MASK), &SYNTAX);
    let root = root.map_err(|error| format!("it is not JSON: {error}"))?;
    if root.value().is_none() && direction == Direction::Remove {
        return Ok(text.into());
    }
    let top = root.object_value_or_create().ok_or("it does not hold a JSON object")?;
    for edit in edits {
        let (way, key) = edit.place();
        match direction {
            _ if let Edit::Outdated(_, items) = edit => {
                let parent = way.iter().try_fold(top.clone(), |outer, key| outer.object_value(key));
                parent.and_then(|parent| parent.array_value(key)).inspect(|list| remove_together(list, items));
            }
            Direction::Add => add(&way.iter().try_fold(top.clone(), |outer, key| object(&outer, key))?, key, edit)?,
            Direction::Remove => drop(remove(&top, way, key, edit)?),
        }
    }
    Ok(root.to_string().replace(MASK, SURROGATE))
}

fn add(parent: &CstObject, key: &str, edit: &Edit) -> Result<(), String> {
    match edit {
        Edit::Table(_, value) => merge(parent, key, value)?,
        Edit::Required(_, value) if property(parent, key)?.is_none() => drop(parent.append(key, input(value))),
        Edit::Item(_, item) => {
            property(parent, key)?;
            let list = parent.array_value_or_create(key).ok_or_else(|| format!("\"{key}\" is not a list"))?;
            let hooks = command_of(item).map(|command| (own_hooks(&list, command), command));
            match hooks.filter(|(hooks, _)| !hooks.is_empty()) {
                Some((hooks, command)) => {
                    hooks.iter().try_for_each(|(hook, _)| merge(hook, "command", &command.into()))?
                }
                None if list.elements().iter().any(|known| known.to_serde_value().as_ref() == Some(item)) => {}
                None => drop(list.append(input(item))),
            }
        }
        Edit::Required(..) | Edit::Outdated(..) | Edit::Rename(..) => {}
    }
    Ok(())
}

fn merge(parent: &CstObject, key: &str, value: &Value) -> Result<(), String> {
    match (property(parent, key)?, value) {
        (None, _) => drop(parent.append(key, input(value))),
        (Some(_), Value::Object(entries)) => {
            let table = object(parent, key)?;
            entries.iter().try_for_each(|(key, value)| merge(&table, key, value))?;
        }
        (Some(old), _) if old.value().and_then(|old| old.to_serde_value()).as_ref() == Some(value) => {}
        (Some(old), _) => old.set_value(input(value)),
    }
    Ok(())
}

/// Whether anything was removed. A table or list that this leaves empty goes too.
fn remove(parent: &CstObject, way: &[String], key: &str, edit: &Edit) -> Result<bool, String> {
    let Some(found) = property(parent, way.first().map_or(key, String::as_str))? else { return Ok(false) };
    let has_removed = match (way.split_first(), edit, found.object_value(), found.array_value()) {
        (Some((_, way)), _, Some(inner), _) => remove(&inner, way, key, edit)?,
        (None, Edit::Item(_, item), _, Some(list)) => remove_item(&list, item),
        (None, Edit::Table(..), ..) => {
            found.remove();
            return Ok(true);
        }
        _ => false,
    };
    if has_removed && found.value().is_some_and(|value| is_empty(&value.to_string())) {
        found.remove();
    }
    Ok(has_removed)
}

fn remove_item(list: &CstArray, item: &Value) -> bool {
    let before = list.to_string();
    for (hook, group) in command_of(item).map(|command| own_hooks(list, command)).unwrap_or_default() {
        hook.remove();
        let is_unused = |group: &CstObject| group.array_value("hooks").is_some_and(|rest| is_empty(&rest.to_string()));
        group.into_iter().filter(is_unused).for_each(CstObject::remove);
    }
    list.elements()
        .into_iter()
        .filter(|known| known.to_serde_value().as_ref() == Some(item))
        .for_each(|known| known.remove());
    list.to_string() != before
}

fn remove_together(list: &CstArray, items: &Value) {
    let find = |item| list.elements().into_iter().find(|known| known.to_serde_value().as_ref() == Some(item));
    let found: Option<Vec<_>> = items.as_array().into_iter().flatten().map(find).collect();
    found.into_iter().flatten().for_each(|item| item.remove());
}

/// One that holds a comment is not.
fn is_empty(container: &str) -> bool {
    container.chars().all(|c| c.is_whitespace() || "[]{}".contains(c))
}

/// The command of a hook, or of a group that holds one.
fn command_of(item: &Value) -> Option<&str> {
    item["command"].as_str().or(item["hooks"][0]["command"].as_str())
}

/// Each with the group that it is in, if the host has groups.
fn own_hooks(list: &CstArray, command: &str) -> Vec<(CstObject, Option<CstObject>)> {
    let objects = |list: &CstArray| list.elements().into_iter().filter_map(|item| item.as_object());
    let hooks = objects(list).flat_map(|item| match item.array_value("hooks") {
        Some(hooks) => objects(&hooks).map(|hook| (hook, Some(item.clone()))).collect(),
        None => vec![(item, None)],
    });
    hooks.filter(|(hook, _)| hook.to_serde_value().is_some_and(|hook| is_own_hook(&hook, command))).collect()
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    property(parent, key)?;
    parent.object_value_or_create(key).ok_or_else(|| format!("\"{key}\" is not an object"))
}

/// Of two entries with one key, hosts differ in which they read.
fn property(parent: &CstObject, key: &str) -> Result<Option<CstObjectProp>, String> {
    let mut named = parent.properties().into_iter().filter(|entry| entry.decoded_name().as_deref() == Some(key));
    match (named.next(), named.next()) {
        (_, Some(_)) => Err(format!("it has \"{key}\" twice")),
        (first, None) => Ok(first),
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => {
            // What an entry is comes before its details.
            let mut entries: Vec<_> = entries.iter().map(|(key, value)| (key.clone(), input(value))).collect();
            entries.sort_by_key(|(key, _)| !["type", "matcher", "command"].contains(&key.as_str()));
            CstInputValue::Object(entries)
        }
    }
}
