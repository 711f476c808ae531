//! What `policy check` says of patterns that may not match what their author meant.

use std::{collections::BTreeSet, path::Path};

use super::{foreign::foreign_syntax, is_glob};
use crate::{policy::Policy, text::shown, tool::Effect};

impl Policy {
    pub(crate) fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        for rule in &self.rules {
            for text in rule.patterns.iter().map(|pattern| pattern.text.as_str()).collect::<BTreeSet<_>>() {
                let remark = remark(text, rule.effect == Effect::Allow);
                remarks.extend(remark.map(|remark| format!("Line {}: \"{}\" {remark}.", rule.line, shown(text))));
            }
        }
        remarks
    }
}

fn remark(text: &str, is_allow: bool) -> Option<String> {
    // `*.[ch]` means just what it says.
    let doubtful = text.replace("*.[", "");
    let bracketed = doubtful.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let mut words = bracketed.filter(|inner| inner.len() > 1 && !inner.contains('-') && !inner.starts_with(['!', '^']));
    let first_name = text.strip_prefix('/').and_then(|rest| rest.split('/').next());
    let top = first_name.filter(|name| !is_glob(name) && !name.contains('{'));
    Some(if let Some(advice) = foreign_syntax(text) {
        format!("may allow nothing: {advice}")
    } else if is_allow && let Some(word) = words.next().map(shown) {
        format!("takes [{word}] for one of those characters; for a name with brackets, write [[]{word}]")
    } else if let Some(top) = top.filter(|top| !Path::new("/").join(top).exists()) {
        format!("starts at /, where there is no {}. From a root, write \".{}\"", shown(top), shown(text))
    } else if text.contains([' ', ',']) && !text.contains(['/', '{']) {
        "is one name; for several names, write a string each".into()
    } else {
        return None;
    })
}
