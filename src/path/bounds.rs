//! What no rule or approval can reach: paths outside the roots, and protected ones.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
};

use super::{Found, ResolvedPath, View, lookups::Lookups, parent, tidied};
use crate::{
    error::{Code, Error, Result},
    sys::{
        Identity, MountWatcher, Mounts, Stat, below, lock, os,
        paths::{OPEN_BELOW, SYSTEM_FOLDERS, SYSTEM_TREES, usual_spelling},
    },
    text::{folded, shown},
};

/// How the names of fsgate's temporary entries start.
pub(crate) const WORKING_PREFIX: &str = ".fsgate-";

/// How the name of the trash's store starts, on any file system but that of the state folder.
pub(crate) const STORE_PREFIX: &str = ".fsgate-trash-";

const HOME_TREES: &str = ".ssh .gnupg .aws";

#[derive(Clone, Debug)]
pub(crate) struct Root {
    pub(crate) given: PathBuf,
    pub(crate) real: PathBuf,
    pub(crate) is_present: bool,
    links: Vec<PathBuf>,
}

impl Root {
    pub(crate) fn locate(view: &mut View, absolute: &Path) -> Self {
        let followed = view.follow(&usual_spelling(absolute));
        let is_present = followed.stat.is_some_and(|stat| stat.is_dir());
        Self { given: tidied(absolute), real: followed.real, is_present, links: followed.links }
    }
}

/// On whose account a path is protected. Of several, the first here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Protector {
    Fsgate,
    /// The user's keys, in home.
    Keys,
    System,
}

#[derive(Debug)]
struct Protected {
    protector: Protector,
    real: PathBuf,
    /// Compared in place of `real`, since a name that does not exist yet has no spelling on disk.
    folded: PathBuf,
    /// Whether all it holds is protected too.
    is_tree: bool,
    /// Recognises a tree under another path, as a bind mount gives it.
    identity: Option<Identity>,
}

#[derive(Debug)]
struct Protection {
    paths: Vec<Protected>,
    /// The folders above a root that are protected trees. A walk starts at its root, and so does not see them.
    above_roots: Vec<(PathBuf, Identity)>,
    /// The mounts as they were before the paths were looked up.
    mounts: Option<Arc<Mounts>>,
}

#[derive(Debug)]
pub(crate) struct Bounds {
    pub(crate) roots: Vec<Root>,
    /// The project would be a root, but there is none. Having no root then must not open everything up.
    lacks_project: bool,
    home: Option<PathBuf>,
    /// fsgate's own files and folders.
    own: Vec<PathBuf>,
    /// Looked up for the first check, which takes a hundred system calls that a starting server can do without.
    protection: OnceLock<Protection>,
    mounts: MountWatcher,
    /// The lookups behind the roots, the protected paths and the policy's patterns.
    lookups: Mutex<Lookups>,
}

impl Bounds {
    /// `view` has recorded the lookups of the roots and patterns.
    pub(crate) fn new(roots: Vec<Root>, home: Option<PathBuf>, own: Vec<PathBuf>, view: View) -> Self {
        let mut lookups = Lookups::default();
        lookups.add(view);
        let (protection, mounts) = (OnceLock::new(), MountWatcher::default());
        Self { roots, lacks_project: false, home, own, protection, mounts, lookups: lookups.into() }
    }

    pub(crate) fn lacking_project(self, lacks_project: bool) -> Self {
        Self { lacks_project, ..self }
    }

    /// If not, any path that is not protected may be named.
    pub(crate) fn is_confined(&self) -> bool {
        !self.roots.is_empty() || self.lacks_project
    }

    /// Whether the roots, the patterns and the protected paths, the policy among them, are known to lead where they
    /// did.
    pub(crate) fn still_hold(&self) -> bool {
        let Some(Protection { paths, mounts, .. }) = self.protection.get() else { return false };
        // Mounting over a tree changes no folder, so the trees are looked at unless the mounts are known to be the
        // same.
        let has_same_mounts =
            mounts.as_ref().zip(self.mounts.current().ok()).is_some_and(|(then, now)| Arc::ptr_eq(then, &now));
        let is_same = |tree: &Protected| Stat::of_path(&tree.real).ok().map(|now| now.identity()) == tree.identity;
        (has_same_mounts || paths.iter().filter(|tree| tree.identity.is_some()).all(is_same))
            && lock(&self.lookups).still_hold()
    }

    fn protection(&self) -> &Protection {
        self.protection.get_or_init(|| {
            let listed = |paths: &'static str| paths.split_whitespace().map(PathBuf::from);
            let in_home = self.home.iter().flat_map(|home| listed(HOME_TREES).map(|name| home.join(name)));
            let trees = (SYSTEM_TREES.into_iter().flat_map(listed).map(|tree| (tree, Protector::System)))
                .chain(in_home.map(|tree| (tree, Protector::Keys)))
                .chain(self.own.iter().map(|tree| (tree.clone(), Protector::Fsgate)));
            let folders = listed(SYSTEM_FOLDERS).chain(self.home.clone()).map(|folder| (folder, Protector::System));

            let roots = self.roots.iter().flat_map(|root| root.links.iter().chain([&root.real]));
            let mut protected: Vec<Protected> = roots.cloned().map(Protected::folder).collect();
            let (mounts, mut view) = (self.mounts.current().ok(), View::ignoring_spelling().recording());
            for ((path, protector), is_tree) in
                trees.map(|tree| (tree, true)).chain(folders.map(|folder| (folder, false)))
            {
                let followed = view.follow(&path);
                protected
                    .extend(followed.links.into_iter().map(|link| Protected { protector, ..Protected::folder(link) }));
                let identity = followed.stat.filter(|stat| is_tree && stat.is_dir()).map(|stat| stat.identity());
                protected.push(Protected { protector, is_tree, identity, ..Protected::folder(followed.real) });
            }
            let above_roots = (self.roots.iter().flat_map(|root| root.real.ancestors().skip(1)))
                .filter_map(|folder| Some((folder.to_owned(), Stat::of_path(folder).ok()?.identity())))
                .filter(|(_, identity)| protected.iter().any(|tree| tree.identity == Some(*identity)))
                .collect();
            lock(&self.lookups).add(view);
            Protection { paths: protected, above_roots, mounts }
        })
    }

    /// `base` is where the caller stands, so that it exists is no secret.
    pub(crate) fn check(&self, view: &View, place: &ResolvedPath, base: Option<&Path>) -> Result<()> {
        self.check_inside_roots(place, base)?;
        self.check_unprotected(view, place)?;
        place.check_unambiguous()
    }

    /// Checks the folder in which a glob starts. Unlike a path that is changed, it may be a root or hold a protected path.
    pub(crate) fn check_searchable(&self, folder: &ResolvedPath, base: Option<&Path>) -> Result<()> {
        self.check_inside_roots(folder, base)?;
        if self.protects_all_in(&folder.real) {
            return Err(self.forbidden(format!("{} is protected, with all it holds", shown(&folder.real))));
        }
        folder.check_unambiguous()
    }

    /// The same protection, apart from that of the roots, and no confinement.
    pub(crate) fn without_roots(&self) -> Self {
        Self::new(Vec::new(), self.home.clone(), self.own.clone(), View::new())
    }

    /// Why a real path is protected, if it is: for what it is, what it holds, or what it is in.
    pub(crate) fn protector_of(&self, real: &Path) -> Option<Protector> {
        if real.iter().any(is_working_name) {
            return Some(Protector::Fsgate);
        }
        let path = folded(real);
        let covering =
            self.protection().paths.iter().filter(|protected| protected.covers(path.as_ref().as_ref()).is_some());
        covering.map(|protected| protected.protector).min()
    }

    /// The other paths that mounts give to a real path.
    pub(crate) fn mounted_paths(&self, real: &Path) -> Vec<PathBuf> {
        self.mounts.current().map(|mounts| mounts.other_paths(real)).unwrap_or_default()
    }

    pub(crate) fn protects_all_in(&self, real: &Path) -> bool {
        let folder = folded(real);
        real.iter().any(is_working_name)
            || self.protection().paths.iter().any(|tree| tree.holds_all_in(folder.as_ref().as_ref()))
    }

    fn check_inside_roots(&self, place: &ResolvedPath, base: Option<&Path>) -> Result<()> {
        // Whether a walk gets through a folder outside the roots would tell whether that folder exists.
        let is_known = |folder: &Path| {
            let mut known = self.roots.iter().map(|root| root.real.as_path()).chain(base);
            self.holds(folder) || known.any(|known| below(known, folder).is_some())
        };
        let stops_outside = matches!(&place.found, Found::Blocked { at, .. } if !is_known(at));
        if !self.holds(&place.real) || stops_outside || !place.left.iter().all(|folder| is_known(folder)) {
            let named = place.given.as_deref().unwrap_or(&place.real);
            return Err(self.forbidden(format!("the way to {} leads outside the roots", shown(named))));
        }
        Ok(())
    }

    /// Checks protection alone, whether or not the place is inside a root.
    pub(crate) fn check_unprotected(&self, view: &View, place: &ResolvedPath) -> Result<()> {
        let reason = match self.reason_to_protect(&place.real) {
            Some(reason) => Some(reason),
            None => self.other_paths(view, place)?.iter().find_map(|other| {
                let reason = self.reason_to_protect(other)?;
                Some(format!("it is another way into {}, and {reason}", shown(other)))
            }),
        };
        reason.map_or(Ok(()), |reason| Err(self.forbidden(format!("{} is protected: {reason}", shown(&place.real)))))
    }

    fn reason_to_protect(&self, real: &Path) -> Option<String> {
        if real.iter().any(is_working_name) {
            return Some(format!("fsgate keeps names that start with {WORKING_PREFIX} for its own work"));
        }
        let path = folded(real);
        self.protection().paths.iter().find_map(|protected| protected.covers(Path::new(path.as_ref())))
    }

    /// Where the system lists no mounts, a protected tree is still known on the way by its identity.
    fn other_paths(&self, view: &View, place: &ResolvedPath) -> Result<Vec<PathBuf>> {
        let Protection { paths, above_roots, .. } = self.protection();
        let tree_with = |identity| paths.iter().find(|tree| tree.identity == Some(identity));
        let last = if let Found::Entry(node, _) = place.found { node } else { place.folder };
        let walked = view.lineage(last).filter_map(|node| {
            let tree = tree_with(view.known_stat(node)?.identity())?;
            Some((view.path(node)?, tree))
        });
        let skipped = above_roots.iter().filter_map(|(folder, identity)| Some((folder.clone(), tree_with(*identity)?)));
        let through = |(folder, tree): (PathBuf, &Protected)| {
            Some(tree.real.iter().chain(below(&place.real, &folder)?).collect())
        };
        let mut others = view.mounts(&self.mounts)?.other_paths(&place.real);
        others.extend(walked.chain(skipped).filter_map(through));
        Ok(others)
    }

    fn holds(&self, path: &Path) -> bool {
        !self.is_confined() || self.roots.iter().any(|root| below(path, &root.real).is_some())
    }

    pub(crate) fn forbidden(&self, message: String) -> Error {
        let error = Code::Forbidden.error(message);
        let roots = format!("fsgate works on unprotected paths inside these roots: {}", self.root_names());
        let no_project = "The policy makes the project a root, but fsgate was started in no git work tree.";
        match (self.roots.is_empty(), self.lacks_project) {
            (true, false) => error,
            (true, true) => error.hint(no_project),
            (false, true) => error.hint(format!("{no_project} Here {roots}")),
            (false, false) => error.hint(roots),
        }
    }

    pub(crate) fn root_names(&self) -> String {
        self.roots.iter().map(|root| shown(&root.real)).collect::<Vec<_>>().join(", ")
    }

    /// Fails if the walk to a place stopped before it reached the place's root.
    pub(crate) fn check_root_present(&self, place: &ResolvedPath) -> Result<()> {
        let Found::Blocked { at, cause: os::NOT_FOUND | os::NOT_A_FOLDER } = &place.found else { return Ok(()) };
        match self.roots.iter().find(|root| below(&root.real, at).is_some() && below(&place.real, &root.real).is_some())
        {
            Some(root) => Err(Code::FsError
                .error(format!("the root {} is missing", shown(&root.given)))
                .hint("Tell the user: it may be on a drive that is not connected. Calls work again once it is back.")),
            None => Ok(()),
        }
    }
}

impl Protected {
    fn folder(real: PathBuf) -> Self {
        Self {
            protector: Protector::System,
            folded: folded(&real).into_owned().into(),
            real,
            is_tree: false,
            identity: None,
        }
    }

    /// Why this entry protects a folded path, if it does.
    fn covers(&self, path: &Path) -> Option<String> {
        if let Some(rest) = below(&self.folded, path) {
            let is_above = !rest.as_os_str().is_empty();
            return Some(if is_above {
                format!("it holds {}", shown(&self.real))
            } else {
                "it is never made, moved, replaced or deleted".into()
            });
        }
        let is_inside = self.is_tree && below(path, &self.folded).is_some() && self.holds_all_in(parent(path));
        is_inside.then(|| format!("it is inside {}", shown(&self.real)))
    }

    /// Whether this entry protects each name in a folded folder.
    fn holds_all_in(&self, folder: &Path) -> bool {
        let is_open = |open: &Path| below(open, &self.folded).is_some() && below(folder, open).is_some();
        self.is_tree && below(folder, &self.folded).is_some() && !OPEN_BELOW.map(Path::new).into_iter().any(is_open)
    }
}

pub(crate) fn is_store_name(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(STORE_PREFIX.as_bytes())
}

pub(crate) fn is_working_name(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") && folded(name).starts_with(WORKING_PREFIX)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These are real folders, so they are only looked up, and never named in a call.
    #[test]
    fn system_folders_are_protected_themselves_and_not_what_they_hold() {
        let bounds = Bounds::new(Vec::new(), None, Vec::new(), View::new());
        let is_allowed = |path: &Path| {
            let mut view = View::new();
            let place = view.resolve(path, &[]).unwrap();
            bounds.check(&view, &place, None).is_ok()
        };
        let folders = "/ /home /root /Users /var /var/lib /var/log /var/tmp /opt /srv /mnt /media /run /tmp \
            /Applications /Volumes /nix /dev/shm /usr/src";
        for folder in folders.split_whitespace().map(Path::new) {
            assert!(!is_allowed(folder), "{folder:?}");
            assert!(is_allowed(&folder.join("no-such-file")), "{folder:?}");
        }
    }
}
