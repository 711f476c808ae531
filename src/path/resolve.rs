//! Walks a path as the kernel would, but through a [`View`].

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use super::{MAX_LEVELS, MAX_LINKS, NodeId, Root, View, tidied, too_deep};
use crate::{
    error::{Code, Result},
    sys::{
        self, Kind, Stat, below, os,
        paths::{TOP, ends_in_separator, names_of},
    },
    text::{shown, with_raw_bytes},
};

/// Where a path leads. Its last name is never followed.
#[derive(Debug)]
pub(crate) struct ResolvedPath {
    /// The absolute path by its spelling alone, where that is not the real path.
    pub(crate) given: Option<PathBuf>,
    pub(crate) real: PathBuf,
    /// The last folder that was reached.
    pub(crate) folder: NodeId,
    pub(crate) found: Found,
    pub(crate) ends_in_slash: bool,
    /// The folders that a `..` of the caller's own led out of.
    pub(super) left: Vec<PathBuf>,
    /// An entry on the way whose name is also how the bytes of another entry's name are spelled out.
    ambiguous: Option<PathBuf>,
}

impl ResolvedPath {
    pub(super) fn check_unambiguous(&self) -> Result<()> {
        let Some(path) = &self.ambiguous else { return Ok(()) };
        let message = "fits two entries: one has that very name, and one has the bytes that it spells out";
        Err(Code::InvalidParams.error(format!("{} {message}", shown(path))).hint("Ask the user to rename one of them."))
    }
}

#[derive(Debug)]
pub(crate) enum Found {
    Entry(NodeId, Stat),
    /// The folder is there, and the name is free.
    Vacant(OsString),
    /// The walk stopped `at` a path, so `real` goes on from there by spelling alone.
    Blocked {
        at: PathBuf,
        cause: os::Error,
    },
}

/// Where a path ends when its last name is followed too, and the links on the way.
#[derive(Debug)]
pub(crate) struct FollowedPath {
    pub(crate) real: PathBuf,
    pub(crate) links: Vec<PathBuf>,
    /// `None` if nothing is there.
    pub(crate) stat: Option<Stat>,
}

struct Walk {
    folder: NodeId,
    path: PathBuf,
    /// The names still to walk, the next one last.
    ahead: Vec<OsString>,
    /// How many of those are the caller's, and not from a link.
    given_ahead: usize,
    links: Vec<PathBuf>,
    left: Vec<PathBuf>,
    ambiguous: Option<PathBuf>,
}

impl View {
    pub(crate) fn resolve(&mut self, absolute: &Path, roots: &[Root]) -> Result<ResolvedPath> {
        let inside = |root: &'_ Root| {
            let rest = below(absolute, &root.real)?;
            Some(Walk::new(self.enter(&root.real)?, &root.real, rest))
        };
        let mut walk = roots.iter().find_map(inside).unwrap_or_else(|| Walk::from_top(absolute));
        if walk.ahead.len() > MAX_LEVELS + 1 {
            return Err(too_deep("a path"));
        }
        let found = walk.run(self, false);
        let differs = |path: &Path| path.as_os_str() != walk.path.as_os_str();
        Ok(ResolvedPath {
            given: differs(absolute).then(|| tidied(absolute)).filter(|given| differs(given)),
            ends_in_slash: ends_in_separator(absolute),
            real: walk.path,
            folder: walk.folder,
            left: walk.left,
            ambiguous: walk.ambiguous,
            found,
        })
    }

    pub(crate) fn follow(&mut self, absolute: &Path) -> FollowedPath {
        let mut walk = Walk::from_top(absolute);
        let stat = match walk.run(self, true) {
            Found::Entry(_, stat) => Some(stat),
            Found::Vacant(_) => None,
            Found::Blocked { cause, .. } => {
                self.met_transient_error |= ![os::NOT_FOUND, os::NOT_A_FOLDER, os::NO_ACCESS].contains(&cause);
                None
            }
        };
        FollowedPath { real: walk.path, links: walk.links, stat }
    }

    /// JSON cannot carry a name that is not UTF-8, so a caller spells its bytes out.
    fn spelled_out(&self, given: &OsStr) -> Option<OsString> {
        with_raw_bytes(given).filter(|_| !self.is_literal)
    }
}

impl Walk {
    fn from_top(absolute: &Path) -> Self {
        Self::new(NodeId::TOP, Path::new(TOP), absolute)
    }

    fn new(folder: NodeId, path: &Path, rest: &Path) -> Self {
        let mut start = PathBuf::with_capacity(path.as_os_str().len() + rest.as_os_str().len() + 1);
        start.push(path);
        let mut walk = Self {
            folder,
            path: start,
            ahead: Vec::new(),
            given_ahead: 0,
            links: Vec::new(),
            left: Vec::new(),
            ambiguous: None,
        };
        walk.insert(rest);
        walk.given_ahead = walk.ahead.len();
        walk
    }

    fn insert(&mut self, path: &Path) {
        self.ahead.extend(names_of(path).rev().map(OsStr::to_owned));
    }

    fn run(&mut self, view: &mut View, follow_last: bool) -> Found {
        self.advance(view, follow_last).unwrap_or_else(|cause| {
            let at = self.path.clone();
            self.path
                .extend(self.ahead.iter().rev().map(|name| view.spelled_out(name).unwrap_or_else(|| name.clone())));
            self.path = tidied(&self.path);
            // `missing/../a` must not pass for a path whose folders could be made.
            let climbs = cause == os::NOT_FOUND && self.ahead.iter().any(|name| name == "..");
            Found::Blocked { at, cause: if climbs { os::NOT_A_FOLDER } else { cause } }
        })
    }

    fn advance(&mut self, view: &mut View, follow_last: bool) -> sys::Result<Found> {
        while let Some(name) = self.ahead.pop() {
            let is_given = self.ahead.len() < self.given_ahead;
            self.given_ahead -= usize::from(is_given);
            if name == "." {
                continue;
            }
            if name == ".." {
                self.left.extend(is_given.then(|| self.path.clone()));
                self.folder = view.parent(self.folder);
                self.path.pop();
                continue;
            }
            let is_last = self.ahead.is_empty();
            let name = if is_given { self.name_meant(view, name) } else { name };
            let child = view.child(self.folder, &name);
            self.path.push(if let Ok(Some(node)) = child { view.name(node) } else { &name });
            let Some(node) = child? else {
                return if is_last { Ok(Found::Vacant(name)) } else { Err(os::NOT_FOUND) };
            };
            if !is_last && view.known_stat(node).is_none() {
                self.folder = node;
                continue;
            }
            let stat = view.stat(node)?;
            match stat.kind {
                Kind::Symlink if follow_last || !is_last => self.follow(&view.read_link(node)?)?,
                _ if is_last => return Ok(Found::Entry(node, stat)),
                Kind::Directory => self.folder = node,
                _ => return Err(os::NOT_A_FOLDER),
            }
        }
        let node = self.folder;
        let stat = view.stat(node)?;
        self.folder = view.parent(node);
        Ok(Found::Entry(node, stat))
    }

    /// An entry that has the very name comes before the one whose bytes it spells out.
    fn name_meant(&mut self, view: &mut View, given: OsString) -> OsString {
        let Some(raw) = view.spelled_out(&given) else { return given };
        let mut may_exist = |name| !matches!(view.child(self.folder, name), Ok(None) | Err(os::NAME_TOO_LONG));
        if !may_exist(&given) {
            return raw;
        }
        if may_exist(&raw) {
            self.ambiguous = Some(self.path.join(&given));
        }
        given
    }

    fn follow(&mut self, target: &Path) -> sys::Result<()> {
        if self.links.len() == MAX_LINKS {
            return Err(os::UNFOLLOWED_LINK);
        }
        self.links.push(self.path.clone());
        self.path.pop();
        if target.is_absolute() {
            (self.folder, self.path) = (NodeId::TOP, TOP.into());
        }
        self.insert(target);
        Ok(())
    }
}
