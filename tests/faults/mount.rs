//! Real file systems, mounted inside a scratch world.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{World, run};

/// Unmounted when dropped, so declare it after its world.
pub struct Mount(PathBuf);

impl Mount {
    pub fn tmpfs(world: &World, at: impl AsRef<Path>, size: &str) -> Self {
        let options = format!("size={size},mode=755");
        Self::new(world, at, &["mount", "-t", "tmpfs", "-o", &options, "none"])
    }

    /// A volume inside a git work tree has no place for a store, so what is kept from it is copied.
    pub fn in_work_tree(world: &World, at: &str, size: &str) -> Self {
        world.mkdir("../.git");
        Self::tmpfs(world, at, size)
    }

    pub fn bind(world: &World, at: impl AsRef<Path>, source: impl AsRef<Path>) -> Self {
        Self::new(world, at, &["mount", "--bind", &world.abs(source)])
    }

    /// An overlay on `../lower`.
    pub fn overlay(world: &World, at: &str) -> Self {
        let layers = ["lower", "upper", "work"].map(|layer| {
            let folder = world.base.join(layer);
            world.mkdir(&folder);
            format!("{layer}dir={}", folder.display())
        });
        let options = format!("{},redirect_dir=off", layers.join(","));
        let command = ["mount", "-t", "overlay", "-o", &options, "none"];
        Self::new(world, at, &command)
    }

    /// FUSE with no `renameat2` flags, no `O_TMPFILE`, and `EPERM` for `chmod` and `chown`.
    pub fn bindfs(world: &World, at: &str) -> Self {
        let backing = world.abs("../backing");
        world.mkdir(&backing);
        let command = ["bindfs", "--chmod-deny", "--chown-deny", &backing];
        Self::new(world, at, &command)
    }

    /// Folds letter case, and has no links, no modes and no lasting inode numbers.
    pub fn exfat(world: &World, at: &str) -> Self {
        let image = world.abs("../exfat.img");
        File::create(&image).unwrap().set_len(32 << 20).unwrap();
        run(Command::new("mkfs.exfat").arg(&image)).exits(0);
        Self::new(world, at, &["mount", "-t", "exfat-fuse", "-o", "loop", &image])
    }

    pub fn ext4(world: &World, at: &str) -> Self {
        let image = world.abs("../ext4.img");
        File::create(&image).unwrap().set_len(32 << 20).unwrap();
        run(Command::new("mkfs.ext4").args(["-q", &image])).exits(0);
        Self::new(world, at, &["mount", "-o", "loop", &image])
    }

    pub fn btrfs(world: &World, at: &str) -> Self {
        let image = world.abs("../btrfs.img");
        File::create(&image).unwrap().set_len(128 << 20).unwrap();
        run(Command::new("mkfs.btrfs").args(["-q", &image])).exits(0);
        Self::new(world, at, &["mount", "-o", "loop", &image])
    }

    fn new(world: &World, at: impl AsRef<Path>, command: &[&str]) -> Self {
        assert_private_namespace();
        let target = world.path(at);
        if !world.exists(&target) {
            world.mkdir(&target);
        }
        run(Command::new(command[0]).args(&command[1..]).arg(&target)).exits(0);
        Self(target)
    }

    pub fn make_read_only(&self) {
        run(Command::new("mount").arg("-oremount,bind,ro").arg(&self.0)).exits(0);
    }

    /// Takes all free space with a new file of that name.
    pub fn fill(&self, name: &str) {
        let mut filler = File::create(self.0.join(name)).unwrap();
        let full = io::copy(&mut io::repeat(1), &mut filler).unwrap_err();
        assert_eq!(full.kind(), io::ErrorKind::StorageFull);
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

fn assert_private_namespace() {
    let own = fs::read_link("/proc/self/ns/mnt").unwrap();
    let unshared = std::env::var_os("FSGATE_OUTER_MOUNTS").is_some_and(|outer| outer != own);
    let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap();
    assert!(
        unshared && !mounts.contains(" shared:"),
        "refusing to mount outside a private mount namespace: use tests/faults/run"
    );
}
