//! From a pattern's text to the patterns that are matched.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{Anchor, Pattern};
use crate::{
    path::{
        View,
        glob::{as_extension, expand_braces, fault, foreign_syntax, is_bare_name, is_glob, names_in},
    },
    text::folded,
};

/// What patterns are compiled against.
pub(in crate::policy) struct Compiler<'a> {
    pub(in crate::policy) home: Option<&'a Path>,
    pub(in crate::policy) view: &'a mut View,
    /// See `Policy::pattern_links`.
    pub(in crate::policy) pattern_links: Vec<PathBuf>,
}

impl Compiler<'_> {
    /// A `loose` pattern is for deny and ask. It matches folded paths, with the links in it resolved or not.
    /// Where the text has two plain readings it matches both, since a deny or ask rule must not miss its file.
    pub(in crate::policy) fn compile(&mut self, text: &str, loose: bool) -> Result<Vec<Pattern>, String> {
        let is_template = text.contains("{{") && text.contains("}}") && !text.contains(',');
        let written = if loose && is_template { Vec::new() } else { expand_braces(text, |choice| choice)? };
        if let Some(advice) = written.iter().find_map(|one| fault(one)).or(foreign_syntax(text).filter(|_| loose)) {
            return Err(advice.into());
        }
        let mut readings = BTreeSet::from_iter(written);
        if loose {
            readings.extend(expand_braces(text, str::trim).into_iter().flatten());
            // A folder may really be named `{id}`.
            readings.insert(text.to_owned());
            readings.extend(readings.iter().filter_map(|one| as_extension(one)).collect::<Vec<_>>());
            // In a `.gitignore`, a leading slash stands for the project.
            let from_root = readings.iter().filter(|one| one.starts_with('/')).map(|one| format!(".{one}"));
            readings.extend(from_root.collect::<Vec<_>>());
        }
        let mut patterns = Vec::new();
        for reading in &readings {
            patterns.extend(self.reading(text, reading, loose)?);
        }
        Ok(patterns)
    }

    /// Braces in a `reading` are plain characters.
    fn reading(&mut self, text: &str, reading: &str, loose: bool) -> Result<Vec<Pattern>, String> {
        if let Some(fault) = fault(reading) {
            return Err(fault.into());
        }
        // Folding changes what `[!a-z]` and `?` match, so such a pattern is also tried without folding.
        let needs_exact = loose && reading.contains(['[', '?']);
        let mut patterns = if needs_exact { self.reading(text, reading, false)? } else { Vec::new() };
        let (start, rest) = match reading.strip_prefix("~/") {
            Some(rest) => (Some(self.home.ok_or("there is no home directory for ~/ to stand for")?), rest),
            None => (reading.starts_with('/').then_some(Path::new("/")), reading),
        };
        let names = names_in(rest);
        let Some(start) = start else {
            let anchor = match names[..] {
                _ if is_bare_name(rest) => Anchor::AnyDepth,
                [first, _, ..] if loose && !is_glob(first) && !rest.starts_with("./") => Anchor::RootOrItsName,
                _ => Anchor::Root,
            };
            patterns.push(Pattern::new(text, anchor, Path::new(""), &names, loose)?);
            return Ok(patterns);
        };
        let (fixed, globs) = names.split_at(names.iter().position(|name| is_glob(name)).unwrap_or(names.len()));
        let given = start.join(fixed.join("/"));
        let followed = self.view.follow(&given);
        if loose && followed.real != given {
            patterns.push(Pattern::new(text, Anchor::Absolute, &given, globs, loose)?);
        }
        patterns.push(Pattern::new(text, Anchor::Absolute, &followed.real, globs, loose)?);
        self.pattern_links
            .extend(followed.links.iter().chain([&followed.real]).map(|path| folded(path).into_owned().into()));
        Ok(patterns)
    }
}
