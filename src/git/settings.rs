//! The few settings that bear on a file's state. None of them names a program.

use std::{
    env,
    path::{Path, PathBuf},
};

use gix_config::{
    File, Source,
    file::{Metadata, includes, init::Options},
    path::interpolate::Context,
};
use gix_ignore::{
    glob::{pattern::Case, search::pattern::List},
    search::{Ignore, pattern_matching_relative_path},
};

use super::folder::{Rules, mentions_filter, patterns, read};

pub(super) struct Settings {
    pub(super) hash: gix_hash::Kind,
    case: Case,
    /// `info/exclude`, then the user's own list.
    excludes: Vec<List<Ignore>>,
    /// Whether attributes from outside the work tree may send a file through a filter.
    pub(super) may_filter: bool,
}

impl Settings {
    /// Reads the user's settings and the repository's. Finding the system's would mean running git.
    pub(super) fn read(common_dir: &Path) -> Option<Self> {
        let home = env::home_dir();
        let options =
            Options { includes: includes::Options::follow_without_conditional(home.as_deref()), ..Options::default() };
        let parse = |source: Source, path: PathBuf| {
            File::from_bytes_owned(&mut read(&path)?, Metadata::from(source).at(path), options).ok()
        };
        let of_user = |source: Source| parse(source, source.storage_location(&mut |name| env::var_os(name))?);
        let local = parse(Source::Local, common_dir.join("config"))?;
        let hash = match local.string("extensions.objectFormat") {
            Some(name) => str::from_utf8(&name).ok()?.parse().ok()?,
            None => gix_hash::Kind::Sha1,
        };
        let files: Vec<File> =
            [Some(local), of_user(Source::User), of_user(Source::Git)].into_iter().flatten().collect();
        let user_file = |key: &str, name: &str| match files.iter().find_map(|file| file.path(key)) {
            Some(path) => path.interpolate(Context { home_dir: home.as_deref(), ..Context::default() }).ok(),
            None => {
                let folder = env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
                Some(folder.or_else(|| Some(home.as_ref()?.join(".config")))?.join("git").join(name))
            }
        };
        let excludes = [Some(common_dir.join("info/exclude")), user_file("core.excludesFile", "ignore")];
        let attributes = [Some(common_dir.join("info/attributes")), user_file("core.attributesFile", "attributes")];
        let folds_case = files.iter().find_map(|file| file.boolean("core.ignoreCase").ok()?);
        Some(Self {
            hash,
            case: if folds_case == Some(true) { Case::Fold } else { Case::Sensitive },
            excludes: excludes.into_iter().flatten().filter_map(|path| patterns(&read(&path)?, path, None)).collect(),
            may_filter: attributes.iter().flatten().filter_map(|path| read(path)).any(|text| mentions_filter(&text)),
        })
    }

    /// Whether git ignores the entry at `path`, or a folder above it. `rules` are those of its folder.
    pub(super) fn ignores(&self, path: &[u8], is_dir: bool, rules: Option<&Rules>) -> bool {
        let is_excluded = |path: &[u8], is_dir| {
            let name = memchr::memrchr(b'/', path).map(|slash| slash + 1);
            let in_work_tree = std::iter::successors(rules, |rules| rules.above.as_deref());
            let mut lists = in_work_tree.filter_map(|rules| rules.patterns.as_ref()).chain(&self.excludes);
            lists
                .find_map(|list| pattern_matching_relative_path(list, path.into(), name, Some(is_dir), self.case))
                .is_some_and(|found| !found.pattern.is_negative())
        };
        memchr::memchr_iter(b'/', path).any(|slash| is_excluded(&path[..slash], true)) || is_excluded(path, is_dir)
    }
}
