//! The folder in which fsgate was started, and what that says of the project that its agent means.

use std::path::{Path, PathBuf};

use crate::{path::Root, state::if_present, sys::Stat};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Start {
    /// `/`, home or a folder above it, where hosts start a server when they have no project.
    NoProject(PathBuf),
    Folder {
        path: PathBuf,
        /// The top of the nearest git work tree that holds it.
        work_tree: Option<PathBuf>,
    },
    /// The folder has been deleted, or was never told.
    #[default]
    Unknown,
}

/// What a gate was started for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// A command, or a program's own gate. An agent's shell may stand anywhere, so only a work tree is a project.
    #[default]
    Command,
    /// It insists on roots. Its host chose the starting folder, which may or may not be the agent's project.
    Server,
    /// The project is a root whatever the policy says, and there need be no root at all.
    Run,
}

impl Start {
    /// `folder` is a real path.
    pub(crate) fn new(folder: Option<PathBuf>, home: Option<&Path>) -> Self {
        let Some(path) = folder else { return Self::Unknown };
        let identity = |path: &Path| Stat::of_path(path).ok().map(|stat| stat.identity());
        let home = home.map(|home| home.canonicalize().unwrap_or_else(|_| home.into()));
        let too_wide: Vec<_> = home.iter().flat_map(|home| home.ancestors()).filter_map(identity).collect();
        let may_be_project = |folder: &&Path| {
            folder.parent().is_some() && identity(folder).is_none_or(|folder| !too_wide.contains(&folder))
        };
        if !may_be_project(&path.as_path()) {
            return Self::NoProject(path);
        }
        // A linked worktree has a file by that name. Where it cannot be told, there may be one.
        let has_git = |folder: &&Path| !matches!(if_present(folder.join(".git").symlink_metadata()), Ok(None));
        Self::Folder { work_tree: path.ancestors().take_while(may_be_project).find(has_git).map(Into::into), path }
    }

    /// The root where none is named.
    pub(crate) fn default_root(&self) -> Option<PathBuf> {
        if let Self::Folder { path, .. } = self { Some(path.clone()) } else { None }
    }

    pub(crate) fn project(&self, role: Role) -> Option<PathBuf> {
        let Self::Folder { path, work_tree } = self else { return None };
        work_tree.as_ref().or((role != Role::Command).then_some(path)).cloned()
    }

    /// Where the server's relative paths start. `None` where the agent may mean another project than `first_root`.
    pub(super) fn base(&self, roots: &[Root], first_root: Option<&Root>, are_named: bool) -> Option<PathBuf> {
        let first_root = first_root.map(|root| root.real.clone());
        match self {
            Self::NoProject(path) | Self::Folder { path, .. }
                if roots.iter().any(|root| path.starts_with(&root.real)) =>
            {
                Some(path.clone())
            }
            Self::Folder { work_tree, .. } => first_root.filter(|_| are_named && work_tree.is_none()),
            Self::NoProject(_) => first_root,
            Self::Unknown => None,
        }
    }
}
