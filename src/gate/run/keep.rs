//! Puts a file in the trash while it stays where it is: by a hard link if it is about to lose its last name, and
//! otherwise by a copy.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, BufRead, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    Surroundings,
    changes::{Change, MAX_IN_PLACE_BYTES},
    command::Draft,
    verdict::Act,
};
use crate::{
    error::{Code, Error, OrCannot, Result},
    gate::{Gate, judge::DEFAULT_KEEP},
    path::{WORKING_PREFIX, parent},
    plan::Keeping,
    policy::Basis,
    sys::{Dir, DirEntry, Dirs, Kind, Stat, below, copy, os},
    trash::{self, Intake, NewStore, Store},
};

/// A store's room is looked at again after this time, or once this fraction of `keep_max` has gone into it.
const RECHECK_AFTER: Duration = Duration::from_secs(1);
const RECHECK_FRACTION: u64 = 256;

/// The buckets that one entry of the log keeps its losses in.
#[derive(Default)]
pub(super) struct Buckets {
    open: Vec<OpenBucket>,
    pub(super) expires: Option<Timestamp>,
}

struct OpenBucket {
    intake: Intake,
    /// The folder of a loss that it took, which stands for that volume.
    volume: Stat,
    keeping: Keeping,
    checked: Instant,
}

impl Buckets {
    pub(super) fn close(self) {
        self.open.into_iter().for_each(|open| open.intake.close());
    }
}

impl Gate {
    /// Keeps what a change loses, and returns where. `None` for a large file that is opened in place and cannot be
    /// cloned. After an error, the loss would be permanent.
    pub(super) fn keep_loss(
        &self,
        change: &mut Change,
        number: u64,
        draft: &mut Draft,
        around: &Surroundings,
    ) -> Result<Option<PathBuf>> {
        let Some((path, &stat)) = change.step().loss() else { return Ok(None) };
        let (path, must_clone) = (path.to_owned(), change.act == Act::WriteInPlace && stat.size > MAX_IN_PLACE_BYTES);
        let folder = change.folder.clone().map_or_else(|| Dir::open(parent(&path)).map(Arc::new), Ok);
        let source = DirEntry { dir: folder.or_cannot("reach", &path)?, name: path.file_name().unwrap_or_default() };
        let volume = source.dir.own_stat().or_cannot("reach", &path)?;
        let open = match self.bucket_for(change, volume, &mut draft.buckets, around) {
            Err(_) if must_clone => return Ok(None),
            open => open?,
        };
        let is_overwritten = change.act != Act::Delete;
        let name = open.intake.describe(change.step(), &draft.record.id, number, is_overwritten)?;
        let item = DirEntry { dir: Arc::clone(&open.intake.dir), name: name.as_ref() };
        let may_link = !(change.lives_on || stat.is_dir() || change.step().copies_loss());
        // `protected_hardlinks` forbids a link to another user's file, and btrfs one between subvolumes.
        let is_kept = (may_link && source.link(&item).unwrap_or(false))
            || duplicate(&source, &stat, &item, must_clone)
                .map_err(|cause| Error::fs("keep a copy of", &path, cause))?;
        Ok(is_kept.then(|| open.intake.bucket.dir.join(&name)))
    }

    /// Sets the step's `keeping`, by the last look at its store's room if that is recent enough.
    fn bucket_for<'a>(
        &self,
        change: &mut Change,
        volume: Stat,
        buckets: &'a mut Buckets,
        around: &Surroundings,
    ) -> Result<&'a mut OpenBucket> {
        let (settings, step) = (around.rules.settings(), change.step());
        let serves = |open: &OpenBucket| {
            let has_room = open.intake.uncounted() + step.lost_bytes() <= settings.keep_max / RECHECK_FRACTION;
            let is_near =
                open.volume.shares_volume(&volume) && below(change.path(), open.intake.bucket.store.base()).is_some();
            is_near && has_room && open.checked.elapsed() < RECHECK_AFTER
        };
        if let Some(known) = buckets.open.iter().position(serves) {
            change.plan.steps[0].keeping = buckets.open[known].keeping.clone();
            return Ok(&mut buckets.open[known]);
        }
        buckets.open.iter_mut().for_each(|open| open.intake.update_usage());
        self.trash.assign(&mut change.plan, &[0], &mut Dirs::default(), settings.keep_max, NewStore::Make);
        for store in &change.plan.stores_to_prune {
            self.expiry.prune(&Store::at(store), settings.keep_max)?;
        }
        let keeping = change.step().keeping.clone();
        let store = match &keeping {
            Keeping::In { store, .. } => Store::at(store),
            Keeping::OverLimit => return Err(Code::FsError.error(Basis::OverLimit(settings.keep_max).to_string())),
            _ => return Err(Code::FsError.error(Basis::NoSpace.to_string())),
        };
        let expires = *buckets.expires.get_or_insert_with(|| trash::expiry(settings.keep.unwrap_or(DEFAULT_KEEP)));
        let same = buckets
            .open
            .iter()
            .position(|open| open.intake.bucket.store == store && open.volume.shares_volume(&volume));
        // The user may have deleted the whole trash in the meantime.
        let intake = match same.map(|same| buckets.open.swap_remove(same).intake).filter(Intake::is_there) {
            Some(intake) => intake,
            None => self.trash.open_intake(&store, expires)?,
        };
        buckets.open.insert(0, OpenBucket { intake, volume, keeping, checked: Instant::now() });
        Ok(&mut buckets.open[0])
    }
}

/// Makes `to` a copy of one entry, whole or not at all. A folder's copy is empty. False if it cannot be cloned and must be.
pub(super) fn duplicate(from: &DirEntry<'_>, stat: &Stat, to: &DirEntry<'_>, must_clone: bool) -> io::Result<bool> {
    let name = format!("{WORKING_PREFIX}{}-copy", crate::audit::new_id());
    let draft = DirEntry { dir: Arc::clone(&to.dir), name: OsStr::new(&name) };
    let made = match stat.kind {
        Kind::File if must_clone => copy::open(from).map_err(Into::into).and_then(|file| copy::clone(&file, &draft)),
        Kind::File => {
            copy::open(from).map_err(Into::into).and_then(|file| copy::file(&file, &draft, |_| Ok(()))).map(|_| true)
        }
        Kind::Directory => copy_empty_folder(from, stat, &draft).map(|()| true),
        _ => copy::special(from, &draft, stat).map(|()| true),
    };
    let placed = made.and_then(|is_made| Ok(is_made && draft.rename_new(to).map(|()| true)?));
    if !matches!(placed, Ok(true)) {
        let _ = draft.remove(stat);
    }
    placed
}

fn copy_empty_folder(from: &DirEntry<'_>, stat: &Stat, to: &DirEntry<'_>) -> io::Result<()> {
    to.dir.make_private_dir(to.name)?;
    let copy = to.dir.below(to.name.as_ref())?;
    match copy::folder_attributes(&from.dir.below(from.name.as_ref())?, &copy, stat) {
        // A folder can be removed by someone who cannot read it.
        Err(error) if error.raw_os_error() == Some(os::NO_ACCESS.raw_os_error()) => Ok(copy.set_mode(stat.mode)?),
        copied => copied,
    }
}

pub(super) fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let (mut one, mut other) = (io::BufReader::new(File::open(one)?), File::open(other)?);
    let mut buffer = vec![0; one.capacity()];
    loop {
        let piece = one.fill_buf()?;
        let length = piece.len();
        if length == 0 {
            return Ok(other.read(&mut buffer)? == 0);
        }
        other.read_exact(&mut buffer[..length])?;
        if piece != &buffer[..length] {
            return Ok(false);
        }
        one.consume(length);
    }
}

/// Takes an item out of the trash again, since nothing was lost after all or a newer version takes its place.
pub(super) fn discard(item: &Path) {
    let _ = std::fs::remove_file(item).or_else(|_| std::fs::remove_dir(item));
}

/// Gives a kept file data of its own, before a descriptor that outlived its name is used to change it.
pub(super) fn unshare(buckets: impl IntoIterator<Item = impl AsRef<Path>>, stat: &Stat) -> Result<()> {
    for bucket in buckets {
        let Ok(dir) = Dir::open(bucket.as_ref()).map(Arc::new) else { continue };
        let shares =
            |name: &std::ffi::OsString| matches!(dir.stat(name), Ok(Some(item)) if item.identity() == stat.identity());
        let Some(name) = dir.names().or_cannot("read", bucket.as_ref())?.filter_map(|name| name.ok()).find(shares)
        else {
            continue;
        };
        let (item, copy) = (bucket.as_ref().join(&name), format!("{WORKING_PREFIX}{}-own", crate::audit::new_id()));
        let (from, to) = (DirEntry { dir: Arc::clone(&dir), name: &name }, DirEntry { dir, name: copy.as_ref() });
        let replaced =
            duplicate(&from, stat, &to, false).and_then(|_| std::fs::rename(item.with_file_name(&copy), &item));
        return replaced.or_cannot("keep a copy of", &item);
    }
    Ok(())
}
