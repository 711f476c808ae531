//! Moves a folder that cannot be renamed, entry by entry.

use std::path::Path;

use super::disk::{Disk, failure, is_unrenamable, move_failure};
use crate::{
    error::{Error, Result},
    sys::{self, os},
};

impl Disk {
    /// Moves all that the folder `from` holds into `to`, replacing nothing, and removes what it emptied.
    pub(super) fn merge(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.merge_present(from, to)?.then_some(()).ok_or_else(|| Error::changed(from))
    }

    /// Like [`Disk::merge`], but what a program adds meanwhile stays where it is. False if anything does.
    pub(super) fn merge_present(&mut self, from: &Path, to: &Path) -> Result<bool> {
        let mut pending = vec![(from.to_owned(), to.to_owned())];
        let mut opened = Vec::new();
        while let Some((from, to)) = pending.pop() {
            let Some(stat) = self.find(&from)? else { continue };
            let is_made = match self.rename(&from, &to, &stat) {
                Ok(()) => continue,
                Err(os::NOT_FOUND) if self.find(&from)?.is_none() => continue,
                Err(os::EXISTS) if self.are_twin_links(&from, &to)? => {
                    self.remove(&from, &stat).map_err(|cause| failure("remove", &from, cause))?;
                    continue;
                }
                Err(os::EXISTS) if stat.is_dir() && self.find(&to)?.is_some_and(|there| there.is_dir()) => false,
                Err(cause) if stat.is_dir() && is_unrenamable(&stat, cause) => {
                    self.make_dir(&to, Some(0o700)).map(|()| true).map_err(|cause| failure("make", &to, cause))?
                }
                Err(cause) => return Err(move_failure(&from, &to, cause)),
            };
            let names = self.open(&from)?.names().and_then(Iterator::collect::<sys::Result<Vec<_>>>);
            let names = names.map_err(|cause| failure("read", &from, cause))?;
            pending.extend(names.iter().map(|name| (from.join(name), to.join(name))));
            opened.push((from, to, stat, is_made));
        }
        let mut is_emptied = true;
        for (from, to, stat, is_made) in opened.iter().rev() {
            if *is_made {
                let (source, copy) = (self.open(from)?, self.open(to)?);
                sys::copy::folder_attributes(&source, &copy, stat).map_err(|cause| Error::fs("move", from, cause))?;
            }
            match self.remove(from, stat) {
                Err(os::NOT_EMPTY | os::EXISTS) => is_emptied = false,
                removed => removed.map_err(|cause| failure("remove", from, cause))?,
            }
        }
        Ok(is_emptied)
    }
}
