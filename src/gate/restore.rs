//! Brings single files and folders back from the trash. That is a write, so it passes the gate.

use std::path::{Path, PathBuf};

use super::{Caller, Gate, Operation, Receipt, trash::Kept};
use crate::{
    audit::Record,
    error::{Code, Error, Result},
    monitor::Monitor,
    path::parent,
    plan::{KeptVersion, Restoration},
    text::{one_line, shown},
    tool::OperationKind,
    trash::{EmptiedFolders, TrashItem, parts_of, versions_of},
};

/// How many similar paths an error suggests.
const SUGGESTED: usize = 3;

/// What to bring back from the trash.
#[derive(Clone, Debug)]
#[must_use]
pub struct Restore {
    pub(super) what: Restoration,
    pub(super) from: Option<Source>,
}

/// Which version to take, if not the newest.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Call(String),
    Data(PathBuf),
}

impl Restore {
    /// The newest kept version of each of these paths. A path may lie inside a folder that was deleted.
    pub fn paths(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let paths = paths.into_iter().map(Into::into).collect();
        Self {
            what: Restoration { paths, to: None, overwrite: false, is_confined: false, is_beside: false },
            from: None,
        }
    }

    /// Puts it here, in place of its old path. If this is a folder, it goes inside.
    pub fn to(mut self, destination: impl Into<PathBuf>) -> Self {
        (self.what.to, self.what.is_beside) = (Some(destination.into()), false);
        self
    }

    /// Takes the version that the call with this id lost.
    pub fn from_call(self, id: impl Into<String>) -> Self {
        Self { from: Some(Source::Call(id.into())), ..self }
    }

    /// Takes the version that is kept at this place, which is the `data` of its [`TrashItem`].
    pub fn version(self, data: impl Into<PathBuf>) -> Self {
        Self { from: Some(Source::Data(data.into())), ..self }
    }

    /// Puts one entry in its old folder, under a free name such as `notes.restored.md`.
    pub fn beside(mut self) -> Self {
        (self.what.to, self.what.is_beside) = (self.what.paths.first().map(|path| free_name_beside(path)), true);
        self
    }

    /// Puts whatever has the name now in the trash first, even if the policy keeps nothing else.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.what.overwrite = overwrite;
        self
    }

    /// The tool `restore_file`. An agent may not learn what was deleted outside its roots.
    pub(super) fn of_tool(path: &Path, to: Option<&Path>) -> Self {
        let (paths, to) = (vec![path.into()], to.map(Into::into));
        Self { what: Restoration { paths, to, overwrite: false, is_confined: true, is_beside: false }, from: None }
    }

    pub(super) fn is_tool(&self) -> bool {
        self.what.is_confined
    }
}

impl Gate {
    /// Brings kept files and folders back, all or nothing, and makes their missing parents.
    ///
    /// It reaches their old paths whatever the roots are now.
    pub fn restore(&self, what: &Restore, monitor: &dyn Monitor) -> Receipt {
        self.restore_as(what, self.own_caller(monitor))
    }

    pub(crate) fn restore_as(&self, what: &Restore, caller: Caller<'_>) -> Receipt {
        self.do_upkeep(caller.monitor);
        let record = Record::new(Some(OperationKind::Restore), caller.requester);
        self.run(Ok(Operation::Restore(what.clone())), caller, record)
    }

    /// Where the wanted version of each real path is kept.
    pub(super) fn find_kept(&self, paths: &[PathBuf], source: Option<&Source>) -> Result<Vec<KeptVersion>> {
        let from = if let Some(Source::Call(id)) = source { Some(&**id) } else { None };
        let mut kept = self.kept(paths)?;
        kept.items.retain(|item| !item.is_remnant && from.is_none_or(|id| item.call == id));
        let folders = EmptiedFolders::among(&kept.items);
        let newest = versions_of(&kept.items, paths).into_iter().map(|mut versions| {
            if let Some(Source::Data(data)) = source {
                return versions.find(|item| item.data == *data);
            }
            let newest = versions.next();
            // Of the versions that one command lost, a person means the one from before it.
            if from.is_some() { newest.into_iter().chain(versions).min_by_key(TrashItem::position) } else { newest }
        });
        newest
            .zip(paths)
            .map(|(item, path)| {
                item.map(|item| {
                    let parts =
                        parts_of(&item, &kept.items).into_iter().map(|(inner, part)| (inner.into(), part.data.clone()));
                    KeptVersion { parts: parts.collect(), parents: folders.above(&item), data: item.data }
                })
                .ok_or_else(|| not_kept(path, from, &kept))
            })
            .collect()
    }
}

/// The extension stays last, so that the copy opens in the same program.
fn free_name_beside(path: &Path) -> PathBuf {
    let numbered = |number: usize| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(if number == 1 { ".restored".into() } else { format!(".restored-{number}") });
        path.extension().into_iter().for_each(|extension| name.extend([".".as_ref(), extension]));
        path.with_file_name(name)
    };
    (1..).map(numbered).find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

fn not_kept(path: &Path, from: Option<&str>, kept: &Kept) -> Error {
    let by = from.map_or(String::new(), |id| format!(" that call `{}` lost", one_line(id)));
    let error = Code::NotFound.error(format!("the trash has no version of {}{by}", shown(path)));
    let error = kept.problems.iter().fold(error, Error::and);
    // Only what lies beside the path is named, since anything further up may be outside the roots.
    let is_similar = |item: &&TrashItem| {
        item.path.starts_with(path)
            || (item.path.starts_with(parent(path)) && item.path.file_name() == path.file_name())
    };
    let similar: Vec<_> = kept.items.iter().filter(is_similar).take(SUGGESTED).map(|item| shown(&item.path)).collect();
    let such_as = if similar.is_empty() { String::new() } else { format!(", such as {}", similar.join(" and ")) };
    error.hint(format!(
        "`fsgate trash` lists what is kept{such_as}. `fsgate trash WORD` also searches inside kept folders."
    ))
}
