//! How this platform spells paths, and where it keeps the system.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

/// The folder at which every absolute path starts.
pub(crate) const TOP: &str = "/";

/// The most links that one path may lead through. It is Linux's own limit.
pub(crate) const MAX_LINKS: usize = 40;

/// These are protected with all they hold.
pub(crate) const SYSTEM_TREES: [&str; 2] = [
    "/bin /boot /dev /etc /lib /lib32 /lib64 /libx32 /proc /sbin /sys /usr /nix/store /var/lib/dpkg /var/lib/rpm",
    if cfg!(target_os = "macos") { "/System /Library /private/etc /private/var/db" } else { "" },
];
/// These are protected themselves, and what they hold is not.
pub(crate) const SYSTEM_FOLDERS: &str =
    "/ /home /root /Users /var /var/lib /var/log /var/tmp /opt /srv /mnt /media /run /tmp /Applications /Volumes";
/// Working space inside system trees. Containers keep their apps in `/usr/src`.
pub(crate) const OPEN_BELOW: [&str; 2] = ["/dev/shm", "/usr/src"];

/// Where desktop programs keep their settings, in home.
pub(crate) const DESKTOP_SETTINGS: &str =
    if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };

/// macOS shows `/Users` and its like here too. That is no symlink, and lies inside the protected `/System`.
const DATA_VOLUME: Option<&str> = if cfg!(target_os = "macos") { Some("/System/Volumes/Data") } else { None };

/// The spelling by which the rules and the protected paths know a folder that has two.
pub(crate) fn usual_spelling(folder: &Path) -> PathBuf {
    DATA_VOLUME.and_then(|volume| also_at(folder, volume.as_ref(), TOP.as_ref())).unwrap_or_else(|| folder.into())
}

/// The path below `top` that names the same folder as `folder` does below `volume`.
fn also_at(folder: &Path, volume: &Path, top: &Path) -> Option<PathBuf> {
    let other = top.join(folder.strip_prefix(volume).ok()?);
    let identity = |path: &Path| super::Stat::of_path(path).ok().map(|stat| stat.identity());
    (identity(folder)? == identity(&other)?).then_some(other)
}

/// Whether a file system that ignores letter case also ignores Unicode form.
pub(crate) const FOLDS_UNICODE_FORM: bool = cfg!(target_os = "macos");

/// The names in a path. `Path::components` would drop the last `.` of `link/.`, which makes the link be followed.
pub(crate) fn names_of(path: &Path) -> impl DoubleEndedIterator<Item = &OsStr> {
    let names = path.as_os_str().as_bytes().split(|&byte| byte == b'/');
    names.filter(|name| !name.is_empty()).map(OsStr::from_bytes)
}

pub(crate) fn ends_in_separator(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b"/")
}

/// `Path::strip_prefix` for real paths, which need no parsing. It is on every call's hot path.
pub(crate) fn below<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    let folder = folder.as_os_str().as_bytes();
    let rest = match path.as_os_str().as_bytes().strip_prefix(folder)? {
        [b'/', rest @ ..] => rest,
        rest if rest.is_empty() || folder == b"/" => rest,
        _ => return None,
    };
    Some(Path::new(OsStr::from_bytes(rest)))
}

/// The reverse of `OsStr::as_encoded_bytes`.
pub(crate) fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_takes_its_other_spelling_only_if_that_is_the_same_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let (top, volume) = (scratch.path(), scratch.path().join("Data"));
        for folder in ["Data/Users/me", "Data/usr", "usr"] {
            fs::create_dir_all(top.join(folder)).unwrap();
        }
        std::os::unix::fs::symlink("Data/Users", top.join("Users")).unwrap();
        assert_eq!(also_at(&volume.join("Users/me"), &volume, top), Some(top.join("Users/me")));
        assert_eq!(also_at(&volume.join("usr"), &volume, top), None);
        assert_eq!(also_at(&top.join("usr"), &volume, top), None);
    }
}
