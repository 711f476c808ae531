//! What `policy check` says of patterns that may not match what their author meant.

use std::collections::BTreeSet;

use super::{
    compile::expand_braces,
    readings::{other_readings, variable},
};
use crate::{policy::Policy, text::shown, tool::Effect};

const READINGS_SHOWN: usize = 6;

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
    let mut others = other_readings(text, &expand_braces(text).unwrap_or_default());
    // These two hold for every pattern with braces and for every one from `/`, which is no news.
    others.retain(|other| !other.contains(['{', '}']));
    others.retain(|other| !(text.starts_with('/') && other.starts_with("./")));
    if !others.is_empty() {
        let mut listed: Vec<_> =
            others.iter().take(READINGS_SHOWN).map(|other| format!("\"{}\"", shown(other))).collect();
        listed.extend((others.len() > READINGS_SHOWN).then(|| "and more".into()));
        let how = if is_allow { "allows only as written, and is not read as" } else { "is also read as" };
        return Some(format!("{how} {}", listed.join(", ")));
    }
    // `*.[ch]` means just what it says.
    let doubtful = text.replace("*.[", "");
    let bracketed = doubtful.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let mut words = bracketed.filter(|inner| inner.len() > 1 && !inner.contains('-') && !inner.starts_with(['!', '^']));
    if is_allow && let Some(word) = words.next().map(shown) {
        Some(format!("takes [{word}] for one of those characters; for a name with brackets, write [[]{word}]"))
    } else if variable(text, true).is_some() {
        Some("is a plain name, as variables are not expanded; write the path out".into())
    } else if text.contains(' ') && !text.contains('/') {
        Some("is one name with a space in it; for several names, write a string each".into())
    } else {
        None
    }
}
