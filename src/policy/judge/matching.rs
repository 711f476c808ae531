//! Tries a pattern on a path, from the roots at which that kind of pattern starts.

use std::{
    ops::Bound,
    path::{Path, PathBuf},
};

use super::Judge;
use crate::{policy::Pattern, sys::below, text::folded};

impl Judge {
    /// Whether the policy's `unguarded` covers a real path.
    pub(crate) fn is_unguarded(&self, real: &Path) -> bool {
        self.policy.unguarded.iter().any(|pattern| self.covers_exactly(pattern, &real.to_string_lossy()))
    }

    /// As an allow pattern matches.
    pub(super) fn covers_exactly(&self, pattern: &Pattern, real: &str) -> bool {
        // A project that lies in /tmp/build must not have all its files taken for a `build`.
        let has_own_root = self.scratch.is_some() && !self.is_scratch(real.as_ref());
        let roots = self.exact_roots.iter().filter(|&root| !has_own_root || Some(root) != self.scratch.as_ref());
        pattern.covers(real, parts_below(real, roots), false)
    }

    /// Whether a path is in the temporary folder, and in no root inside that.
    pub(super) fn is_scratch(&self, real: &Path) -> bool {
        self.scratch.as_ref().is_some_and(|scratch| {
            let mut inner_roots =
                self.exact_roots.iter().filter(|&root| root != scratch && below(root, scratch).is_some());
            below(real, scratch).is_some() && inner_roots.all(|root| below(real, root).is_none())
        })
    }

    /// As a deny or ask pattern matches.
    pub(super) fn covers_loosely(&self, pattern: &Pattern, spelling: &str, folded: &str) -> bool {
        let (text, roots) =
            if pattern.is_folded { (folded, &self.folded_roots) } else { (spelling, &self.loose_roots) };
        pattern.covers(text, self.loose_parts(text, roots), self.loose_roots.is_empty())
    }

    pub(super) fn loose_parts<'a>(
        &self,
        text: &'a str,
        roots: &'a [PathBuf],
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        parts_below(text, roots).chain(self.loose_roots.is_empty().then_some(text))
    }

    /// A link moved to where an absolute pattern points would carry the rule to the link's target.
    pub(super) fn is_pattern_link(&self, path: &Path) -> bool {
        let path = folded(path);
        let path = Path::new(path.as_ref());
        let mut from_here = self.policy.pattern_links.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_here.next().is_some_and(|link| link.starts_with(path))
    }
}

/// The path relative to each root that holds it.
fn parts_below<'a>(path: &'a str, roots: impl IntoIterator<Item = &'a PathBuf>) -> impl Iterator<Item = &'a str> {
    let parts = roots.into_iter().filter_map(|root| below(path.as_ref(), root));
    parts.map(|part| &path[path.len() - part.as_os_str().len()..])
}
