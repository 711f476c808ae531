//! The syntax of patterns, which the policy and a batch's globs share, and a glob as a search reads it.

mod foreign;
mod syntax;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

pub(crate) use foreign::{as_extension, foreign_syntax};
pub(crate) use syntax::{expand_braces, fault, is_bare_name, is_glob, names_in, wildcard};

use crate::text::one_line;

/// Braces multiply the work for each name, and so does length.
const MAX_BYTES: usize = 4096;

/// What a glob looks for below one folder.
#[derive(Debug)]
pub(crate) struct Search {
    /// The folders before the first wildcard, as the caller spelled them, and then `.`.
    pub(crate) start: PathBuf,
    /// The names of each alternative, and then its end.
    parts: Vec<Part>,
}

#[derive(Debug)]
enum Part {
    Name(String),
    Wildcard {
        pattern: glob::Pattern,
        /// The same with its brackets as plain characters, if it has any.
        plain: Option<glob::Pattern>,
    },
    AnyFolders,
    End {
        wants_folder: bool,
    },
}

/// The parts that a name in some folder is tried against.
#[derive(Debug)]
pub(crate) struct Positions(Vec<usize>);

impl Search {
    /// One search for each folder that the glob's alternatives start in. The error says how to write it.
    pub(crate) fn all_for(glob: &str) -> Result<Vec<Self>, String> {
        if glob.len() > MAX_BYTES {
            return Err("it is longer than the limit of 4,096 bytes".into());
        }
        let mut searches = BTreeMap::<PathBuf, Vec<Part>>::new();
        let alternatives = expand_braces(glob, |choice| choice)?;
        if alternatives != expand_braces(glob, str::trim)? {
            return Err(
                "a choice in its braces starts or ends with a space; take that out, or write [ ] if it is meant".into(),
            );
        }
        for text in alternatives {
            let (start, parts) = alternative(&text)?;
            searches.entry(start).or_default().extend(parts);
        }
        Ok(searches.into_iter().map(|(start, parts)| Self { start, parts }).collect())
    }

    pub(crate) fn first_positions(&self) -> Positions {
        let is_first = |&at: &usize| at == 0 || matches!(self.parts[at - 1], Part::End { .. });
        self.positions((0..self.parts.len()).filter(is_first))
    }

    /// The positions that follow an entry of this name.
    pub(crate) fn advance(&self, from: &Positions, name: &OsStr) -> Positions {
        let name = name.to_string_lossy();
        self.positions(from.0.iter().filter_map(|&at| match &self.parts[at] {
            Part::Name(wanted) => (*wanted == name).then_some(at + 1),
            Part::Wildcard { pattern, .. } => pattern.matches(&name).then_some(at + 1),
            Part::AnyFolders => Some(at),
            Part::End { .. } => None,
        }))
    }

    /// How to write what is meant, if the glob misses this name only because its brackets are a wildcard, as with `[id]`.
    pub(crate) fn misreading(&self, from: &Positions, name: &OsStr) -> Option<String> {
        let name = name.to_str().filter(|name| name.contains('['))?;
        from.0.iter().find_map(|&at| match &self.parts[at] {
            Part::Wildcard { pattern, plain: Some(plain) } if plain.matches(name) && !pattern.matches(name) => {
                Some(format!(
                    "For that name, write {}. For one of the characters in the brackets, write the choices as {{a,b}}.",
                    one_line(plain.as_str())
                ))
            }
            _ => None,
        })
    }

    /// Whether the entry that led to these positions is a match.
    pub(crate) fn is_match(&self, after: &Positions, is_folder: bool) -> bool {
        after.0.iter().any(|&at| matches!(self.parts[at], Part::End { wants_folder } if is_folder || !wants_folder))
    }

    /// Whether something inside the folder that led to these positions could match.
    pub(crate) fn goes_on(&self, after: &Positions) -> bool {
        after.0.iter().any(|&at| !matches!(self.parts[at], Part::End { .. }))
    }

    /// `**` may stand for no folder at all, so the part after it is tried too.
    fn positions(&self, reached: impl Iterator<Item = usize>) -> Positions {
        let with_next = |at: usize| at..=at + usize::from(matches!(self.parts[at], Part::AnyFolders));
        let mut positions: Vec<usize> = reached.flat_map(with_next).collect();
        positions.sort_unstable();
        positions.dedup();
        Positions(positions)
    }
}

fn alternative(text: &str) -> Result<(PathBuf, Vec<Part>), String> {
    if let Some(fault) = fault(text) {
        return Err(fault.into());
    }
    let (top, rest) = match text.strip_prefix("~/") {
        Some(rest) => ("~", rest),
        None => (if text.starts_with('/') { "/" } else { "." }, text),
    };
    let mut names = names_in(rest);
    match names.last() {
        None => return Err("it names nothing in that folder; end it in /* for all that the folder holds".into()),
        // `a/**` is what `a` holds, not `a` itself.
        Some(&"**") => names.push("*"),
        Some(_) => {}
    }
    if is_bare_name(text) && top == "." {
        names.insert(0, "**");
    }
    names.dedup_by(|next, name| *name == "**" && *next == "**");
    let (fixed, open) = names.split_at(names.iter().position(|name| is_glob(name)).unwrap_or(names.len() - 1));
    let part = |&name: &&str| match name {
        "**" => Ok(Part::AnyFolders),
        _ if is_glob(name) => wildcard(name).map(|pattern| Part::Wildcard {
            pattern,
            plain: name.contains('[').then(|| glob::Pattern::new(&name.replace('[', "[[]")).ok()).flatten(),
        }),
        _ => Ok(Part::Name(name.into())),
    };
    let end = Part::End { wants_folder: text.ends_with('/') || text.ends_with("/.") };
    let parts = open.iter().map(part).chain([Ok(end)]).collect::<Result<_, _>>()?;
    Ok((Path::new(top).join(fixed.join("/")).join("."), parts))
}
