//! Keeps git away from a store whose folder, or one above it, becomes a repository after the store was made.
//!
//! A `.gitignore` hides the store, but `git clean -x` spares only what it takes for another repository.

use std::fs;

use super::{Store, store::BUCKETS};
use crate::{path::parent, sys::files};

pub(super) const GIT: &str = ".git";
const IGNORE: &str = ".gitignore";

impl Store {
    /// A failure is ignored, since most stores never lie in a repository, and some file systems have no links.
    pub(super) fn add_git_markers(&self) {
        let (ignore, repository) = (self.dir.join(IGNORE), self.dir.join(BUCKETS).join(GIT));
        let is_marked = || ignore.exists() && repository.join("HEAD").exists();
        if self.is_in_state_folder() || parent(&self.dir).ends_with(GIT) || is_marked() {
            return;
        }
        // Through this link `git clean` sees a repository and spares the whole store, while `git status` knows the
        // repository for its own, and still reads the `.gitignore`.
        let _ = files::make_link(&self.dir.join(GIT), "../.git".as_ref());
        // The link is no help against a repository further up. There the items stay, and the other markers go.
        for folder in ["", "objects", "refs"] {
            let _ = fs::create_dir(repository.join(folder));
        }
        let _ = fs::write(repository.join("HEAD"), "ref: refs/heads/none\n");
        let _ = fs::write(ignore, "*\n");
    }

    pub(super) fn remove_git_markers(&self) {
        let _ = fs::remove_dir_all(self.dir.join(BUCKETS).join(GIT));
        [GIT, IGNORE].iter().for_each(|name| drop(fs::remove_file(self.dir.join(name))));
    }
}
