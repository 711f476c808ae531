//! Glob patterns, matched a name at a time. No automaton is built, since that would slow the start of each call.

mod compile;
mod remarks;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, path::Path};

pub(super) use compile::Compiler;

use crate::{
    path::glob::{is_glob, wildcard},
    text::{folded, plain},
};

#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) text: String,
    /// Whether it is to be tried on folded paths.
    pub(super) is_folded: bool,
    anchor: Anchor,
    segments: Vec<Segment>,
    /// Text that every match contains. It rules most paths out at once.
    needle: memchr::memmem::Finder<'static>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Anchor {
    Absolute,
    Root,
    /// The first name may also be the root's own, as in `shop/secrets` for the root `~/shop`.
    RootOrItsName,
    AnyDepth,
}

#[derive(Clone, Debug)]
enum Segment {
    Name(String),
    /// A deny or ask pattern has a second reading, with its brackets as plain characters, as in `app/[id]`.
    Glob(glob::Pattern, Option<glob::Pattern>),
    AnyFolders,
}

impl Pattern {
    fn new(text: &str, anchor: Anchor, prefix: &Path, names: &[&str], loose: bool) -> Result<Self, String> {
        let spelled = |name: &str| if loose { plain_outside_brackets(&folded(name)) } else { name.to_owned() };
        let prefix = prefix.iter().skip(1).map(|name| Ok(Segment::Name(spelled(&name.to_string_lossy()))));
        let names = names.iter().map(|&name| match name {
            "**" => Ok(Segment::AnyFolders),
            _ if is_glob(name) => Segment::glob(&spelled(name), loose),
            _ => Ok(Segment::Name(spelled(name))),
        });
        let segments = prefix.chain(names).collect::<Result<Vec<_>, _>>()?;
        let needle = segments.iter().rev().map(Segment::literal_part).find(|part| !part.is_empty()).unwrap_or("");
        Ok(Self {
            text: text.to_owned(),
            is_folded: loose,
            anchor,
            needle: memchr::memmem::Finder::new(needle).into_owned(),
            segments,
        })
    }

    pub(super) fn is_absolute(&self) -> bool {
        self.anchor == Anchor::Absolute
    }

    /// Whether one of the pattern's names is, as written, one that `is_meant` accepts.
    pub(super) fn spells_out(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        self.segments.iter().any(|segment| match segment {
            Segment::Name(name) => is_meant(&folded(name)),
            Segment::Glob(glob, _) => is_meant(&folded(glob.as_str())),
            Segment::AnyFolders => false,
        })
    }

    /// Whether the pattern matches `path` or a folder above it. `parts` are its parts below roots;
    /// `rootless` lets every relative pattern match at any depth.
    pub(super) fn covers(&self, path: &str, mut parts: impl Iterator<Item = impl AsRef<str>>, rootless: bool) -> bool {
        let path = self.comparable(path);
        if self.needle.find(path.as_bytes()).is_none() {
            return false;
        }
        match self.anchor {
            Anchor::Absolute => self.matches_start(&path, false),
            anchor => parts.any(|part| {
                let part = self.comparable(part.as_ref());
                self.matches_start(&part, rootless || anchor == Anchor::AnyDepth)
                    || (anchor == Anchor::RootOrItsName
                        && with_root_name(&path, &part).is_some_and(|longer| self.matches_start(longer, false)))
            }),
        }
    }

    fn comparable<'a>(&self, path: &'a str) -> Cow<'a, str> {
        if self.is_folded { plain(path) } else { path.into() }
    }

    fn matches_start(&self, path: &str, at_any_depth: bool) -> bool {
        let mut names = path.split('/').filter(|name| !name.is_empty());
        let mut next = 0;
        // Where to try again, one name further on, after a mismatch.
        let mut retry = at_any_depth.then(|| (next, names.clone()));
        while let Some(segment) = self.segments.get(next) {
            next += 1;
            let matches = match segment {
                // `a/**` is what `a` holds, not `a` itself.
                Segment::AnyFolders if next == self.segments.len() => names.next().is_some(),
                Segment::AnyFolders => {
                    retry = Some((next, names.clone()));
                    true
                }
                Segment::Name(wanted) => names.next() == Some(wanted),
                Segment::Glob(glob, literal) => {
                    names.next().is_some_and(|name| literal.iter().chain([glob]).any(|glob| glob.matches(name)))
                }
            };
            if !matches {
                let Some((segment, rest)) = &mut retry else { return false };
                if rest.next().is_none() {
                    return false;
                }
                (next, names) = (*segment, rest.clone());
            }
        }
        true
    }
}

impl Segment {
    fn glob(name: &str, loose: bool) -> Result<Self, String> {
        let glob = wildcard(name)?;
        let literal = (loose && name.contains('[')).then(|| glob::Pattern::new(&plain(name).replace('[', "[[]")).ok());
        Ok(Self::Glob(glob, literal.flatten()))
    }

    fn literal_part(&self) -> &str {
        match self {
            Self::Name(name) => name,
            Self::Glob(glob, _) => {
                let before_class = glob.as_str().split('[').next().unwrap_or("");
                before_class.split(['*', '?']).max_by_key(|part| part.len()).unwrap_or("")
            }
            Self::AnyFolders => "",
        }
    }
}

/// A range such as `[\u{a0}-ÿ]` would grow if one of its ends were made plain.
fn plain_outside_brackets(text: &str) -> String {
    let mut pieces = text.split('[');
    let mut out = plain(pieces.next().unwrap_or("")).into_owned();
    for piece in pieces {
        let (inside, after) = piece.split_at(piece.find(']').unwrap_or(0));
        out.extend(["[", inside, &plain(after)]);
    }
    out
}

/// The end of `path` that is `part` and the name before it.
fn with_root_name<'a>(path: &'a str, part: &str) -> Option<&'a str> {
    let root = path.strip_suffix(part)?.trim_end_matches('/');
    Some(&path[root.rfind('/')?..])
}
