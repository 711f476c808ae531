//! The folder in which a server was started, and what that says of the project that its agent means.

use std::path::{Path, PathBuf};

use crate::{path::Root, state::if_present, sys::Stat};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// `/` or home, where hosts start a server when they have no project.
    NoProject(PathBuf),
    Folder {
        path: PathBuf,
        is_in_work_tree: bool,
    },
    /// The folder has been deleted.
    Unknown,
}

impl Start {
    /// `folder` is a real path.
    pub(crate) fn new(folder: Option<PathBuf>, home: &Path) -> Self {
        let Some(path) = folder else { return Self::Unknown };
        let identity = |path: &Path| Stat::of_path(path).ok().map(|stat| stat.identity());
        let home = identity(home);
        let may_be_project = |folder: &&Path| folder.parent().is_some() && (home.is_none() || identity(folder) != home);
        if !may_be_project(&path.as_path()) {
            return Self::NoProject(path);
        }
        // A linked worktree has a file by that name. Where it cannot be told, there may be one.
        let has_git = |folder: &Path| !matches!(if_present(folder.join(".git").symlink_metadata()), Ok(None));
        Self::Folder { is_in_work_tree: path.ancestors().take_while(may_be_project).any(has_git), path }
    }

    /// The root where none is named.
    pub(crate) fn default_root(&self) -> Option<PathBuf> {
        if let Self::Folder { path, .. } = self { Some(path.clone()) } else { None }
    }

    /// Where relative paths start. `None` where the agent may mean another project than the first root.
    pub(super) fn base(&self, roots: &[Root], are_named: bool) -> Option<PathBuf> {
        let first_root = roots.first().map(|root| root.real.clone());
        match self {
            Self::NoProject(path) | Self::Folder { path, .. }
                if roots.iter().any(|root| path.starts_with(&root.real)) =>
            {
                Some(path.clone())
            }
            Self::Folder { is_in_work_tree, .. } => first_root.filter(|_| are_named && !is_in_work_tree),
            Self::NoProject(_) => first_root,
            Self::Unknown => None,
        }
    }
}
