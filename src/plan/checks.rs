//! The reasons why a step cannot work, each with the hint that gets the caller further.

use std::path::{Path, PathBuf};

use super::{Action, Step, tree::holds_mount};
use crate::{
    error::{Code, Error, OrCannot, Result},
    hint::Hint,
    path::{Bounds, Found, NodeId, PathBases, ResolvedPath, View, near_twins, parent},
    sys::{Kind, Stat, os, paths::TOP},
    text::{counted, shown, spelled_out},
};

/// What a move may do to an entry at its destination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MoveMode {
    /// `move_file`: a regular file moves, and may replace one.
    FileOnly,
    Overwrite,
    KeepExisting,
}

pub(super) fn existing(view: &mut View, bounds: &Bounds, place: &ResolvedPath) -> Result<(NodeId, Stat)> {
    bounds.check_root_present(place)?;
    let path = &place.real;
    let missing = match &place.found {
        Found::Entry(_, stat) if place.ends_in_slash && !stat.is_dir() => {
            let error = Code::FsError.error(format!("{}/ ends in a slash, but it is a {}", shown(path), stat.kind));
            return Err(error.hint(format!("To name the {} itself, leave the slash out.", stat.kind)));
        }
        Found::Blocked { at, cause: os::NOT_A_FOLDER } if at == path => {
            return Err(Error::fs("enter", path, os::NOT_A_FOLDER));
        }
        Found::Entry(node, stat) => return Ok((*node, *stat)),
        Found::Vacant(_) => path,
        Found::Blocked { at, cause: os::NOT_FOUND } => at,
        Found::Blocked { at, cause: os::NOT_A_FOLDER } => {
            return Err(Code::NotFound.error(format!(
                "{} cannot be reached: {} is not a folder",
                shown(path),
                shown(at)
            )));
        }
        Found::Blocked { cause, .. } => return Err(Error::fs("reach", path, *cause)),
    };
    let mut error = Code::NotFound.error(format!("{} does not exist", shown(path)));
    if missing != path {
        error = error.and(format_args!("there is no folder {}", shown(missing)));
    }
    let names = view.names(place.folder, usize::MAX).unwrap_or_default();
    let name = missing.file_name().unwrap_or_default();
    let twins: Vec<String> =
        near_twins(name, names).iter().take(5).map(|twin| format!("\"{}\"", spelled_out(twin))).collect();
    Err(if !twins.is_empty() {
        error.hint(format!(
            "That folder has {}, with a spelling that is hard to tell from this one. \
             If you mean such a name, send it as it stands here, escapes included.",
            twins.join(" and ")
        ))
    } else if is_meant_as_glob(path, missing) {
        error.with(Hint::NameEachFile)
    } else {
        error
    })
}

/// Whether there is a wildcard in the part of a path that does not exist, which starts at `missing`.
pub(super) fn is_meant_as_glob(path: &Path, missing: &Path) -> bool {
    path.iter().skip(parent(missing).iter().count()).any(|name| name.to_string_lossy().contains(['*', '?']))
}

/// `lib/*.md` as the folder that a glob's matches go into is meant to rename them.
pub(super) fn not_a_pattern(folder: &ResolvedPath) -> Result<()> {
    let missing = match &folder.found {
        Found::Vacant(_) => &folder.real,
        Found::Blocked { at, cause: os::NOT_FOUND } => at,
        _ => return Ok(()),
    };
    if !is_meant_as_glob(&folder.real, missing) {
        return Ok(());
    }
    let error =
        Code::InvalidParams.error(format!("`to` has a wildcard, and there is no folder {}", shown(&folder.real)));
    Err(error
        .hint("`to` is the folder that the matches go into, under their own names. To rename them, move each one."))
}

pub(super) fn empty(view: &mut View, folder: NodeId, path: &Path) -> Result<()> {
    const NAMED: usize = 3;
    let mut names = view.names(folder, NAMED + 1).or_cannot("read", path).map_err(|error| {
        error.hint("fsgate cannot tell whether it is empty. If it is, `delete_file` takes it, in a call of its own.")
    })?;
    if names.is_empty() {
        return Ok(());
    }
    names.sort_unstable();
    let more = if names.len() > NAMED { " and more" } else { "" };
    let names: Vec<String> = names.iter().take(NAMED).map(shown).collect();
    let error = Code::NotEmpty.error(format!("{} is not empty: it holds {}{more}", shown(path), names.join(", ")));
    Err(error.with(Hint::DeleteRecursively(path.into())))
}

/// Whether this user can take the entry out of its folder.
pub(super) fn removable(view: &mut View, node: NodeId, path: &Path) -> Result<()> {
    if view.is_mount(node).or_cannot("reach", path)? {
        return Err(holds_mount(path));
    }
    let folder = view.parent(node);
    let mut check = || {
        view.check_writable(folder)?;
        if view.stat(folder)?.holds_on_to(&view.stat(node)?) { Err(os::NOT_PERMITTED) } else { Ok(()) }
    };
    check().or_cannot("remove", path)
}

pub(super) fn writable(view: &mut View, place: &ResolvedPath) -> Result<()> {
    view.check_writable(place.folder).or_cannot("create", &place.real)
}

pub(super) fn not_a_file(from: &Path, to: &Path, kind: Kind) -> Error {
    let error = Code::NotAFile.error(format!("{} is a {kind}, and move_file moves only regular files", shown(from)));
    error.with(Hint::MoveInBatch(Box::new([from.into(), to.into()])))
}

/// `mv a out/` puts `a` inside `out`. Here a destination is always the full new path.
pub(super) fn not_meant_as_folder(source: &ResolvedPath, stat: &Stat, target: &ResolvedPath) -> Result<()> {
    if !target.ends_in_slash || (stat.is_dir() && source.ends_in_slash) {
        return Ok(());
    }
    let error = Code::FsError.error(format!("the destination {}/ ends in a slash", shown(&target.real)));
    let inside = full_path_hint(&source.real, &target.real);
    Err(match target.found {
        Found::Entry(_, existing) if !existing.is_dir() => error.hint("That is no folder. Give the full new path."),
        Found::Vacant(_) => error.hint(format!("{inside}, once that folder is made. To rename, leave the slash out.")),
        _ => error.hint(inside),
    })
}

/// `mv sub/a .` is a habit, and the list of roots would not tell what is wrong with it.
pub(super) fn root_as_destination(
    error: Error,
    bounds: &Bounds,
    source: &ResolvedPath,
    target: &ResolvedPath,
) -> Error {
    if bounds.roots.iter().all(|root| root.real != target.real) {
        return error;
    }
    error.hint(format!("{} (the roots are {})", full_path_hint(&source.real, &target.real), bounds.root_names()))
}

pub(super) fn not_into_itself(view: &View, node: NodeId, source: &ResolvedPath, target: &ResolvedPath) -> Result<()> {
    if view.lineage(target.folder).all(|folder| folder != node) {
        return Ok(());
    }
    Err(Code::FsError.error(format!("cannot move {} into itself, to {}", shown(&source.real), shown(&target.real))))
}

pub(super) fn replaceable(step: &Step, to: &Path, existing: &Stat, mode: MoveMode) -> Result<()> {
    let taken = |code: Code| code.error(format!("the destination {} exists, and is a {}", shown(to), existing.kind));
    if existing.is_dir() {
        let code = if mode == MoveMode::FileOnly { Code::FsError } else { Code::Conflict };
        return Err(taken(code).hint(full_path_hint(step.action.source().unwrap_or(to), to)));
    }
    if step.entry.is_some_and(|entry| entry.is_dir()) {
        return Err(taken(Code::Conflict).hint("A folder never replaces anything. Choose another name."));
    }
    if mode == MoveMode::KeepExisting {
        return Err(taken(Code::Conflict).hint("Choose another name, or set `overwrite` if it is meant to be lost."));
    }
    Ok(())
}

/// The walk to a move's destination stopped `at` a path.
pub(super) fn no_way_to(step: &Step, at: &Path, cause: os::Error) -> Error {
    let to = step.action.destination().unwrap_or(at);
    match (cause, &step.action) {
        (os::NOT_FOUND, Action::Move { from, .. }) if at != to => {
            let error = Code::FsError.error(format!("the destination's folder {} does not exist", shown(parent(to))));
            error.with(Hint::MakeFolderAndMove(Box::new([from.clone(), to.into()])))
        }
        _ => Error::fs("reach", to, cause).and(format_args!("the way stops at {}", shown(at))),
    }
}

pub(super) fn suggest_folders(error: Error, folders: Vec<PathBuf>) -> Error {
    match folders.len() as u64 {
        0 => Error { hint: None, ..error },
        1 => error.with(Hint::MakeFolders(folders)),
        count => {
            let more = counted(count - 1, "more folder", "more folders");
            error.and(format_args!("later steps need {more}")).with(Hint::MakeFolders(folders))
        }
    }
}

/// The server takes no relative path where it cannot tell which project is meant.
pub(super) fn explain_relative(error: Error, given: &Path, bases: &PathBases, bounds: &Bounds) -> Error {
    let would_work = PathBases { base: Some(TOP.into()), ..bases.clone() }.absolute(given).is_ok();
    if !would_work || bounds.roots.is_empty() {
        return error;
    }
    let message = format!("{} is relative, and the server was started outside its roots", shown(given));
    Code::InvalidParams.error(message).hint(format!(
        "Give an absolute path. The roots are {}. If you work in another folder, ask the user to add it to them: \
         a file of the same name in a root is not yours.",
        bounds.root_names()
    ))
}

/// `None` if the folder is already there.
pub(super) fn first_folder_to_make<'a>(bounds: &Bounds, place: &'a ResolvedPath) -> Result<Option<&'a Path>> {
    bounds.check_root_present(place)?;
    match &place.found {
        Found::Entry(_, stat) if stat.is_dir() => Ok(None),
        Found::Entry(_, stat) => {
            Err(Code::Conflict.error(format!("{} exists, and is a {}", shown(&place.real), stat.kind)))
        }
        Found::Vacant(_) => Ok(Some(&place.real)),
        Found::Blocked { at, cause: os::NOT_FOUND } => Ok(Some(at)),
        Found::Blocked { at, cause } => Err(Error::fs("make a folder below", at, *cause)),
    }
}

fn full_path_hint(from: &Path, folder: &Path) -> String {
    let inside = folder.join(from.file_name().unwrap_or_default());
    format!("Give the full new path, name included, such as {}", shown(inside))
}
