//! Finds what a glob matches, among the files as the earlier steps would leave them.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use super::Planner;
use crate::{
    error::{Code, Error, OrCannot, Result},
    monitor::check_cancelled,
    path::{
        Found, MAX_LEVELS, NodeId,
        glob::{Positions, Search, as_extension, foreign_syntax},
        is_working_name, too_deep,
    },
    plan::{checks, tree::MAX_ENTRIES},
    sys::{self, below, os},
    text::{folded, one_line, shown},
    tool::{MAX_MESSAGE_BYTES, MAX_STEPS},
};

const SYNTAX: &str = "*.log matches at any depth, ./*.log only at the top, and src/**/*.ts below src. {a,b} is either, \
                      [[] is a plain [, and letter case counts.";

pub(super) struct Match {
    pub(super) node: NodeId,
    pub(super) real: PathBuf,
    /// From the start of the search as the caller spelled it, where that is not the real path.
    given: Option<PathBuf>,
}

/// What the globs of one batch have cost so far.
#[derive(Default)]
pub(super) struct SearchCost {
    entries: u64,
    matches: usize,
    path_bytes: usize,
}

impl Match {
    pub(super) fn path(&self) -> &Path {
        self.given.as_deref().unwrap_or(&self.real)
    }
}

impl Planner<'_> {
    /// The matches in the order of their paths. A folder stands for all it holds, so none is inside another.
    pub(super) fn matches(&mut self, glob: &str, missing_ok: bool) -> Result<Vec<Match>> {
        let mut matches = Vec::new();
        let searches = Search::all_for(glob).map_err(|cause| bad_glob(glob, &cause))?;
        if glob.split(['/', '{', ',', '}']).any(|name| is_git(name.as_ref())) {
            return Err(inside_git(glob));
        }
        for search in &searches {
            if let Some((folder, real, given)) = self.start_of(search, glob)? {
                let first = matches.len();
                self.search(glob, search, folder, &real, &mut matches)?;
                for found in matches[first..].iter_mut().filter(|_| given != real) {
                    found.given = below(&found.real, &real).map(|inner| given.join(inner));
                }
            }
        }
        matches.sort_unstable_by(|one, other| one.real.cmp(&other.real));
        matches.dedup_by(|later, earlier| below(&later.real, &earlier.real).is_some());
        if !matches.is_empty() {
            return Ok(matches);
        }
        // Even `missing_ok` must not pass off a misread glob as work that is done.
        match foreign_syntax(glob) {
            Some(advice) => Err(bad_glob(glob, advice)),
            None if missing_ok => Ok(matches),
            None => Err(self.no_match(glob)),
        }
    }

    /// The folder in which a search starts, with its real path and its path as given. `None` if there is no such folder.
    fn start_of(&mut self, search: &Search, glob: &str) -> Result<Option<(NodeId, PathBuf, PathBuf)>> {
        let given = (self.bases.absolute(&search.start))
            .map_err(|error| checks::explain_relative(error, glob.as_ref(), self.bases, self.bounds))?;
        let (place, base) = (self.resolve(&given)?, self.bases.base.as_deref());
        self.bounds.check_searchable(&place, base)?;
        self.bounds.check_root_present(&place)?;
        // A link may lead to a root or to the base, as /tmp does on macOS, but none is followed below them.
        let mut links = self.view.follow(&given).links;
        for top in base.into_iter().chain(self.bounds.roots.iter().map(|root| &*root.given)) {
            let on_the_way = if links.is_empty() { Vec::new() } else { self.view.follow(top).links };
            links.retain(|link| !on_the_way.contains(link));
        }
        if let Some(link) = links.first() {
            let cause = format!("it leads through the link {}, and a glob follows none", shown(link));
            return Err(bad_glob(glob, &cause).hint(format!("If it is meant, start at {}.", shown(&place.real))));
        }
        if place.real.iter().any(is_git) {
            return Err(inside_git(glob));
        }
        match place.found {
            Found::Entry(folder, _) => Ok(Some((folder, place.real.clone(), place.given.unwrap_or(place.real)))),
            Found::Vacant(_) | Found::Blocked { cause: os::NOT_FOUND | os::NOT_A_FOLDER, .. } => Ok(None),
            Found::Blocked { cause, .. } => Err(Error::fs("reach", &place.real, cause)),
        }
    }

    fn search(
        &mut self,
        glob: &str,
        search: &Search,
        top: NodeId,
        path: &Path,
        matches: &mut Vec<Match>,
    ) -> Result<()> {
        let mut pending = vec![(top, search.first_positions(), 0)];
        while let Some((folder, positions, level)) = pending.pop() {
            check_cancelled(self.monitor)?;
            if level > MAX_LEVELS {
                return Err(too_deep(&shown(path)));
            }
            let Some(here) = self.view.path(folder).filter(|here| !self.bounds.protects_all_in(here)) else { continue };
            let mut misread = None;
            let reached = match self.reached_in(folder, search, &positions, &mut misread) {
                // A build may remove a folder between the listing of its parent and its own.
                Err(os::NOT_FOUND | os::NOT_A_FOLDER | os::UNFOLLOWED_LINK) => continue,
                // A container's data folder must not fail every clean-up of its project.
                Err(os::NO_ACCESS) if folder != top => {
                    self.unsearched.insert(here);
                    continue;
                }
                reached => reached.or_cannot("read", &here)?,
            };
            if let Some((name, advice)) = misread {
                let cause = format!("its brackets are a wildcard, but {} has them in its name", shown(here.join(name)));
                return Err(bad_glob(glob, &cause).hint(advice));
            }
            for (node, is_folder, positions) in reached {
                if search.is_match(&positions, is_folder) {
                    let real = here.join(self.view.name(node));
                    self.search_cost.matches += 1;
                    self.search_cost.path_bytes += real.as_os_str().len();
                    matches.push(Match { node, real, given: None });
                } else if is_folder && search.goes_on(&positions) {
                    pending.push((node, positions, level + 1));
                }
                self.search_cost.check()?;
            }
            self.search_cost.check()?;
        }
        Ok(())
    }

    /// The entries of a folder that match or may hold a match. The others cost no system call.
    fn reached_in(
        &mut self,
        folder: NodeId,
        search: &Search,
        positions: &Positions,
        misread: &mut Option<(OsString, String)>,
    ) -> sys::Result<Vec<(NodeId, bool, Positions)>> {
        let (listing, mut reached) = (self.view.listing(folder, MAX_ENTRIES as usize + 1)?, Vec::new());
        // Vacated names cost as much to pass over as entries do.
        self.search_cost.entries += listing.len().max(self.view.known_names(folder)) as u64;
        for (name, may_be_folder) in listing {
            if let Some(advice) = search.misreading(positions, &name) {
                *misread = Some((name, advice));
                break;
            }
            let after = search.advance(positions, &name);
            let matters = search.is_match(&after, may_be_folder) || (may_be_folder && search.goes_on(&after));
            if matters
                && !is_git(&name)
                && !is_working_name(&name)
                && let Some(node) = self.view.child(folder, &name)?
            {
                reached.push((node, self.view.stat(node)?.is_dir(), after));
            }
        }
        Ok(reached)
    }

    fn no_match(&self, glob: &str) -> Error {
        let base = self.bases.base.as_ref().filter(|_| !glob.starts_with(['/', '~']));
        let place = base.map_or(String::new(), |base| format!(" in {}", shown(base)));
        let mut error = Code::NotFound.error(format!("nothing{place} matches the glob \"{}\"", one_line(glob)));
        if let Some(folder) = self.unsearched.first() {
            error = error.and(format_args!("{} cannot be read", shown(folder)));
        }
        error.hint(match as_extension(glob) {
            Some(meant) => format!("For the files with that ending, write {}", one_line(&meant)),
            None => format!("{SYNTAX} Set `missing_ok` if no match is fine."),
        })
    }
}

impl SearchCost {
    fn check(&self) -> Result<()> {
        let message = if self.entries > MAX_ENTRIES {
            "the globs in this batch pass over more than the limit of 5,000,000 entries"
        } else if self.matches > MAX_STEPS {
            "the globs in this batch match more than the limit of 100,000 entries"
        } else if self.path_bytes > MAX_MESSAGE_BYTES {
            "the paths that the globs in this batch match add up to more than the limit of 16 MiB"
        } else {
            return Ok(());
        };
        let hint = "Start the glob in a subfolder, as in src/**/*.log, or name whole folders, which count as one step.";
        Err(Code::InvalidParams.error(message).hint(hint))
    }
}

fn is_git(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") && folded(name) == ".git"
}

fn bad_glob(glob: &str, cause: &str) -> Error {
    Code::InvalidParams.error(format!("bad glob \"{}\": {cause}", one_line(glob))).hint(SYNTAX)
}

fn inside_git(glob: &str) -> Error {
    bad_glob(glob, "a glob neither matches nor enters .git").hint("Name each path there in a step of its own.")
}
