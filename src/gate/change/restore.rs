//! Gets entries out from under fsgate's own names: to the name they had, or else to a visible one.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Run, copy,
    disk::{is_blocked, is_unrenamable},
    meter::Meter,
    op::{Item, Role, Site},
};
use crate::{
    error::{Code, Error, OrCannot, Result},
    plan::Tree,
    sys::{Stat, os},
    text::shown,
};

impl Run<'_> {
    /// [`Run::restore`] for one of the site's working names.
    pub(super) fn bring_back(&mut self, number: usize, site: &Site, role: Role) -> Result<bool> {
        let working = site.working(&self.journal.id, number, role);
        if !(matches!(role, Role::Gone) && self.journal.taken_apart.contains(&number)) {
            return self.restore(number, &working, site);
        }
        let is_there = self.disk.find(&working)?.is_some();
        match self.disk.merge(&working, &site.path) {
            Err(error) if error.code == Code::Conflict => self.show(number, &working, site)?,
            merged => merged?,
        }
        Ok(is_there)
    }

    /// Gives what is at `hidden` the site's name, or else a visible one. False if nothing is there.
    pub(super) fn restore(&mut self, number: usize, hidden: &Path, site: &Site) -> Result<bool> {
        let Some(stat) = self.disk.find(hidden)? else { return Ok(false) };
        if self.disk.are_twin_links(hidden, &site.path)? {
            return self.disk.remove(hidden, &stat).map(|()| true).or_cannot("remove", hidden);
        }
        match self.disk.rename(hidden, &site.path, &stat) {
            Ok(()) => {}
            Err(cause) if is_blocked(cause) || cause == os::OTHER_FILE_SYSTEM => self.show(number, hidden, site)?,
            Err(cause) => return Err(Error::fs(&format!("move {} back to", shown(hidden)), &site.path, cause)),
        }
        Ok(true)
    }

    /// Gives what is at `hidden`, if anything, a visible name, and tells the user.
    pub(super) fn show(&mut self, number: usize, hidden: &Path, site: &Site) -> Result<()> {
        let Some(stat) = self.disk.find(hidden)? else { return Ok(()) };
        let visible = self.make_visible(number, site, hidden, &stat)?;
        self.notes.push(format!("what belongs at {} is kept as {}", shown(&site.path), shown(visible)));
        Ok(())
    }

    pub(super) fn make_visible(&mut self, number: usize, site: &Site, hidden: &Path, stat: &Stat) -> Result<PathBuf> {
        let name = site.path.file_name().unwrap_or_default().as_encoded_bytes();
        let name = String::from_utf8_lossy(&name[..name.len().min(64)]);
        let staged = site.working(&self.journal.id, number, Role::New);
        let mut attempt = number;
        loop {
            let visible = site.shelter().join(format!("recovered-{}-{attempt}-{name}", self.journal.id));
            match self.disk.rename(hidden, &visible, stat) {
                Err(os::EXISTS) => attempt += 1,
                Err(cause) if is_unrenamable(stat, cause) && hidden.parent() != staged.parent() => {
                    self.copy_to(hidden, &staged, stat)?;
                    let visible = self.make_visible(number, site, &staged, stat)?;
                    self.disk.flush()?;
                    return self.disk.remove_own(hidden).map(|()| visible);
                }
                renamed => return renamed.map(|()| visible).or_cannot("rename", hidden),
            }
        }
    }

    fn copy_to(&mut self, from: &Path, to: &Path, stat: &Stat) -> Result<()> {
        // An earlier try may have been killed.
        self.disk.remove_own(to)?;
        let tree = if stat.is_dir() { Some(Arc::new(Tree::scan(&*self.disk.open(from)?, from, &())?)) } else { None };
        let ends = copy::Ends { from: self.disk.slot(from)?, to: self.disk.slot(to)?, from_path: from, to_path: to };
        // A meter of its own, since a rollback cannot be cancelled.
        copy::item(&ends, &Item::new(*stat, tree), &Meter::new(&(), &[])).map(drop)
    }
}
