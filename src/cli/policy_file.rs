//! `fsgate policy init` and `add-root`, which write the policy file.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::{Component, Path, PathBuf},
};

use super::{CommandResult, Environment, Failure, environment::temporary_folder, say};
use crate::{
    error::{Code, OrCannot},
    path::{WORKING_PREFIX, parent},
    policy::{PolicyFile, starter},
    sys::files,
    text::shown,
};

const STRICT: &str = "Every call asks you until you add rules to it.";
pub(super) const RELAXED: &str = "Without asking you, they may make folders, move what overwrites nothing, and delete or overwrite \
                       committed files and build output. All else asks.";

pub(super) fn init(environment: &Environment, named: &[PathBuf], is_relaxed: bool) -> CommandResult {
    let follows_project = named.is_empty();
    let roots = starter_roots(environment, named)?;

    let (path, text) = (&environment.policy, starter(follows_project, &roots, is_relaxed));
    fs::create_dir_all(parent(path)).or_cannot("make", parent(path))?;
    match files::open_private(path, OpenOptions::new().write(true).create_new(true)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            let error = Code::ConfigError.error(format!("{} exists already, and was left as it is", shown(path)));
            Err(error.hint("`fsgate policy add-root DIR` adds a folder to it."))?;
        }
        file => file.and_then(|mut file| file.write_all(text.as_bytes())).or_cannot("write", path)?,
    }
    let project = follows_project.then(|| "the project that they are started in".to_owned());
    let places: Vec<_> = project.into_iter().chain(roots.iter().map(shown)).collect();
    let rules = if is_relaxed { RELAXED } else { STRICT };
    say(format!("Wrote {}\nAgents can reach {}.\n{rules}", shown(path), places.join(", and ")))
}

/// The named folders, or else the temporary one.
pub(super) fn starter_roots(environment: &Environment, named: &[PathBuf]) -> Result<Vec<String>, Failure> {
    // As a root, a temporary folder that holds home would open all of home up.
    let home = environment.home.canonicalize().unwrap_or_else(|_| environment.home.clone());
    let temporary = temporary_folder().filter(|folder| !home.starts_with(folder));
    let roots = if named.is_empty() { temporary.as_slice() } else { named };
    roots.iter().map(|root| root_text(environment, root)).collect()
}

pub(super) fn add_root(environment: &Environment, folder: &Path) -> CommandResult {
    let root = root_text(environment, folder)?;
    // A policy that is a link, as into a repository of dotfiles, stays one.
    let path = &environment.policy.canonicalize().map_err(|cause| {
        let error = Code::ConfigError.error(format!("cannot use the policy {}: {cause}", shown(&environment.policy)));
        error.hint("`fsgate policy init` writes one.")
    })?;
    // The folder is locked, since the file is about to be replaced.
    let _lock =
        File::open(parent(path)).and_then(|folder| folder.lock().map(|()| folder)).or_cannot("lock", parent(path))?;
    let rules = environment.builder().build()?.rules()?;
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    if rules.settings().roots.iter().any(|listed| real(listed) == real(root.as_ref())) {
        return say(format!("{} is a root already.", shown(&root)));
    }
    let draft = path.with_file_name(format!("{WORKING_PREFIX}policy"));
    files::replace(path, &draft, &PolicyFile::read(path)?.with_root(&root)?).or_cannot("write", path)?;
    say(format!("Added {} to {}", shown(&root), shown(&environment.policy)))?;
    super::policy::list_roots(&*environment.builder().build()?.rules()?)
}

fn root_text(environment: &Environment, root: &Path) -> Result<String, Failure> {
    let mut path = environment.absolute(root)?;
    if path.exists() && !path.is_dir() {
        return Err(Failure::Usage(format!("{} is not a folder", shown(&path))));
    }
    // `../blog` must not depend on the folder that it was typed in.
    if path.components().any(|part| part == Component::ParentDir) {
        path = path.canonicalize().unwrap_or(path);
    }
    let text = path.into_os_string().into_string();
    text.map_err(|root| Failure::Usage(format!("{} is not UTF-8, which a policy must be", shown(root))))
}
