//! What `policy check` says of patterns that may not match what their author meant.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::is_glob;
use crate::{
    path::glob::{as_extension, foreign_syntax},
    policy::Policy,
    text::shown,
    tool::Effect,
};

impl Policy {
    pub(crate) fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        for rule in &self.rules {
            for text in rule.patterns.iter().map(|pattern| pattern.text.as_str()).collect::<BTreeSet<_>>() {
                let remark = remark(text, rule.effect == Effect::Allow, &self.settings.roots);
                remarks.extend(remark.map(|remark| format!("Line {}: \"{}\" {remark}.", rule.line, shown(text))));
            }
        }
        remarks
    }
}

fn remark(text: &str, is_allow: bool, roots: &[PathBuf]) -> Option<String> {
    // `*.[ch]` means just what it says.
    let doubtful = text.replace("*.[", "");
    let bracketed = doubtful.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let mut words = bracketed.filter(|inner| inner.len() > 1 && !inner.contains('-') && !inner.starts_with(['!', '^']));
    let first_name = text.strip_prefix('/').and_then(|rest| rest.split('/').next());
    let top = first_name.filter(|name| !is_glob(name) && !name.contains('{'));
    let below_root = text.split_once('/').filter(|(first, rest)| {
        !rest.is_empty()
            && roots.iter().any(|root| root.file_name() == Some(first.as_ref()) && !root.join(first).exists())
    });
    Some(if let Some(advice) = foreign_syntax(text) {
        format!("may allow nothing: {advice}")
    } else if is_allow && let Some(word) = words.next().map(shown) {
        format!("takes [{word}] for one of those characters; for a name with brackets, write [[]{word}]")
    } else if is_allow && let Some(meant) = as_extension(text) {
        format!("matches only names that start with a dot; for all files with that ending, write \"{}\"", shown(meant))
    } else if let Some(ending) = text.strip_prefix(".*.").filter(|_| as_extension(text).is_none()) {
        format!("matches hidden names; for all files with that ending, write \"*.{}\"", shown(ending))
    } else if is_allow && let Some((_, rest)) = below_root {
        format!("starts with a root's own name, but is tried below the root; write \"./{}\"", shown(rest))
    } else if let Some(top) = top.filter(|top| !Path::new("/").join(top).exists()) {
        format!("starts at /, where there is no {}. From a root, write \".{}\"", shown(top), shown(text))
    } else if text.contains([' ', ',']) && !text.contains(['/', '{']) {
        "is one name; for several names, write a string each".into()
    } else {
        return None;
    })
}
