//! The other paths that mounts give to a file. Only Linux tells of them.

use std::{
    cell::LazyCell,
    ffi::OsString,
    fs::File,
    io,
    os::unix::{ffi::OsStringExt, fs::FileExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{below, lock};

const TABLE: &str = "/proc/self/mountinfo";

/// The mounts as last read, with the file that they were read from.
#[derive(Debug, Default)]
pub(crate) struct MountWatcher(Mutex<Option<(File, Arc<Mounts>)>>);

#[derive(Debug, Default)]
pub(crate) struct Mounts(Vec<Mount>);

#[derive(Debug)]
struct Mount {
    id: u64,
    /// `None` if the mount that it lies on is not listed, as for `/`.
    parent: Option<u64>,
    device: Vec<u8>,
    /// The folder or file that it shows, as a path inside its file system.
    source: PathBuf,
    point: PathBuf,
    /// The folder that a FUSE file system such as bindfs passes its changes on to, or else its device.
    backing: Option<PathBuf>,
}

impl MountWatcher {
    /// Costs one system call while nothing is mounted or unmounted.
    pub(crate) fn current(&self) -> io::Result<Arc<Mounts>> {
        let mut latest = lock(&self.0);
        // The kernel reports each change once, as an urgent event on the open table.
        let is_fresh =
            |file: &File| poll(&mut [PollFd::new(file, PollFlags::PRI)], Some(&Timespec::default())) == Ok(0);
        let (file, known) = match latest.take() {
            Some((file, mounts)) => (file, Some(mounts)),
            None => match File::open(TABLE) {
                Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
                    return Ok(Arc::default());
                }
                opened => (opened?, None),
            },
        };
        let mounts = known.filter(|_| is_fresh(&file)).map_or_else(|| Mounts::read(&file), Ok)?;
        *latest = Some((file, Arc::clone(&mounts)));
        Ok(mounts)
    }
}

impl Mounts {
    /// Reads the table from its start, however far it was read before.
    fn read(file: &File) -> io::Result<Arc<Self>> {
        let (mut text, mut piece) = (Vec::new(), [0; 8 << 10]);
        while let length @ 1.. = file.read_at(&mut piece, text.len() as u64)? {
            text.extend(&piece[..length]);
        }
        let mut mounts: Vec<Mount> = text.split(|&byte| byte == b'\n').filter_map(Mount::parse).collect();
        let mut ids: Vec<u64> = mounts.iter().map(|mount| mount.id).collect();
        ids.sort_unstable();
        for mount in &mut mounts {
            mount.parent = mount.parent.filter(|parent| *parent != mount.id && ids.binary_search(parent).is_ok());
        }
        Ok(Arc::new(Self(mounts)))
    }

    /// The mounts as another process sees them.
    pub(super) fn of_process(id: u32) -> io::Result<Arc<Self>> {
        Self::read(&File::open(format!("/proc/{id}/mountinfo"))?)
    }

    /// The paths here to what another process reaches as `path`, through its mount with this id.
    pub(super) fn paths_to(&self, theirs: &Self, mount: u64, path: &Path) -> Vec<PathBuf> {
        let Some(mount) = theirs.0.iter().find(|their| their.id == mount) else { return Vec::new() };
        let Some(inner) = mount.inner_path(path) else { return Vec::new() };
        let through = |own: &Mount| Some(own.point.iter().chain(below(&inner, &own.source)?).collect());
        self.0.iter().filter(|own| own.device == mount.device).filter_map(through).collect()
    }

    pub(super) fn has_device(&self, device: u64) -> bool {
        let device = format!("{}:{}", rustix::fs::major(device as _), rustix::fs::minor(device as _));
        self.0.iter().any(|mount| mount.device == device.as_bytes())
    }

    /// Every other path to the entry at a real path, and the places where something inside it is mounted.
    pub(crate) fn other_paths(&self, real: &Path) -> Vec<PathBuf> {
        let Some(own) = self.mount_of(real) else { return Vec::new() };
        let mut paths = self.on_same_device(own, real);
        if let Some(backing) = &own.backing
            && backing.is_dir()
            && let Some(inner) = own.inner_path(real)
        {
            let behind: PathBuf = backing.iter().chain(inner.iter().skip(1)).collect();
            paths.extend(self.mount_of(&behind).into_iter().flat_map(|mount| self.on_same_device(mount, &behind)));
            paths.push(behind);
        }
        paths
    }

    fn on_same_device(&self, own: &Mount, real: &Path) -> Vec<PathBuf> {
        let inner = LazyCell::new(|| own.inner_path(real));
        let path_through = |mount: &Mount| {
            let inner = inner.as_ref()?;
            let rest = below(inner, &mount.source).or_else(|| below(&mount.source, inner).map(|_| Path::new("")))?;
            let path: PathBuf = mount.point.iter().chain(rest).collect();
            // A later mount may cover this one.
            (self.mount_of(&path)?.id == mount.id).then_some(path)
        };
        let others = self.0.iter().filter(|mount| mount.device == own.device && mount.id != own.id);
        others.filter_map(path_through).collect()
    }

    /// The mount that a real path ends on.
    fn mount_of(&self, real: &Path) -> Option<&Mount> {
        let first_on = |parent: Option<u64>| {
            let on_the_way =
                self.0.iter().filter(|mount| mount.parent == parent && below(real, &mount.point).is_some());
            on_the_way.min_by_key(|mount| mount.point.as_os_str().len())
        };
        std::iter::successors(first_on(None), |mount| first_on(Some(mount.id))).last()
    }
}

impl Mount {
    /// The path inside the file system for a real path on this mount.
    fn inner_path(&self, real: &Path) -> Option<PathBuf> {
        Some(self.source.iter().chain(below(real, &self.point)?).collect())
    }

    /// A line is `ID PARENT DEVICE SOURCE POINT OPTIONS... - TYPE NAME OPTIONS`.
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.split(|&byte| byte == b' ');
        let mut number = || str::from_utf8(fields.next()?).ok()?.parse().ok();
        let (id, parent) = (number()?, number());
        let (device, source, point) = (fields.next()?.to_vec(), unescape(fields.next()?), unescape(fields.next()?));
        let mut fields = fields.skip_while(|&field| field != b"-").skip(1);
        let (kind, name) = (fields.next()?, fields.next()?);
        let is_mirror = kind.starts_with(b"fuse") && name.starts_with(b"/");
        let backing = is_mirror.then(|| unescape(name));
        Some(Self { id, parent, device, source, point, backing })
    }
}

/// The kernel writes white space and backslashes as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at(piece.len().min(3));
        bytes.extend(str::from_utf8(digits).ok().and_then(|digits| u8::from_str_radix(digits, 8).ok()));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}
