//! Moves to a small tmpfs at `disk/`.

use std::fs::File;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, chown};
use std::time::{Duration, SystemTime};

use rustix::fs::{XattrFlags, getxattr, setxattr};

use crate::mount::Mount;
use crate::scenario::Scenario;
use crate::strace::Strace;
use crate::support::step::{overwrite, rename};
use crate::support::{World, snapshot};

#[test]
fn a_disk_that_fills_during_the_copy_leaves_both_files_as_they_were() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.write("a", vec![1; 2 << 20]);
    world.write("tree/a", vec![1; 2 << 20]);
    world.files(&["disk/b"]);
    world.unchanged_by(|| {
        let file = world.move_file("a", "disk/b");
        file.error("fs-error").says("No space left");
        let tree = world.apply(&[rename("tree", "disk/tree")]);
        tree.error("fs-error").at_step(0).says("No space left");
    });
    world.assert_no_strays();
}

#[test]
fn a_fifo_is_never_opened() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.fifo("pipe");
    world.files(&["disk/keep"]);
    if world.apply(&[overwrite("pipe", "disk/keep")]).outcome() == "ok" {
        assert!(world.metadata("disk/keep").file_type().is_fifo());
    } else {
        assert_eq!(world.read("disk/keep"), "disk/keep");
        assert!(world.exists("pipe"));
    }
    world.assert_no_strays();
}

#[test]
fn mode_time_holes_owner_and_attributes_are_kept() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    let date = SystemTime::UNIX_EPOCH + Duration::new(900_000_000, 123_456_789);
    let file = File::create(world.path("a")).unwrap();
    file.write_all_at(b"head", 0).unwrap();
    file.write_all_at(b"tail", 1 << 30).unwrap();
    file.set_len(2 << 30).unwrap();
    file.set_modified(date).unwrap();
    chown(world.path("a"), Some(1234), Some(5678)).unwrap();
    world.chmod("a", 0o6700);
    setxattr(world.path("a"), "user.tag", b"red", XattrFlags::empty()).unwrap();

    world.move_file("a", "disk/a").ok();
    let moved = world.metadata("disk/a");
    assert_eq!((moved.mode() & 0o7777, moved.len()), (0o700, 2 << 30));
    assert_eq!((moved.uid(), moved.gid()), (1234, 5678));
    assert_eq!(moved.modified().unwrap(), date);
    let (mut tail, mut tag) = ([0; 4], [0; 3]);
    let file = File::open(world.path("disk/a")).unwrap();
    file.read_exact_at(&mut tail, 1 << 30).unwrap();
    getxattr(world.path("disk/a"), "user.tag", &mut tag).unwrap();
    assert_eq!((&tail, &tag), (b"tail", b"red"));
}

#[test]
fn a_private_file_is_never_readable_by_others_on_the_way() {
    let scenario = Scenario::move_across();
    let world = &scenario.world;
    let mut copies_seen = 0;
    for call in scenario.points.iter().filter(|call| call.mentions_any(&["/disk"])) {
        let [command, argument] = scenario.reset();
        for path in ["d", "disk/e"] {
            world.chmod(path, 0o600);
        }
        let process = Strace::new(world).pause_after(call, &[&command, &argument]);
        for name in snapshot(&world.path("disk")).into_keys() {
            if name != *"z" {
                let mode = world.metadata(world.path("disk").join(&name)).mode();
                assert_eq!(mode & 0o077, 0, "{name:?} after {call:?}");
                copies_seen += usize::from(name != *"e");
            }
        }
        process.resume().exits(0);
    }
    assert!(copies_seen > 0);
}

#[test]
fn a_tree_keeps_its_links() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["tree/a", "tree/sub/b", "outside"]);
    world.hard_link("tree/sub/twin", "tree/a");
    world.symlink("tree/up", "../outside");
    world.symlink("tree/nowhere", "missing");
    world.chmod("tree/sub", 0o750);
    world.fifo("tree/pipe");
    world.chmod("tree/pipe", 0o666);
    let before = snapshot(&world.path("tree"));

    world.apply(&[rename("tree", "disk/tree")]).ok();
    assert_eq!(snapshot(&world.path("disk/tree")), before);
    let inode = |path| world.metadata(path).ino();
    assert_eq!(inode("disk/tree/a"), inode("disk/tree/sub/twin"));
    assert_eq!(world.metadata("disk/tree/pipe").mode() & 0o777, 0o666);
    assert!(!world.exists("tree"));
    world.assert_no_strays();
}

#[test]
fn a_read_only_source_rolls_back() {
    let world = World::allowing();
    let disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["disk/a", "b"]);
    disk.make_read_only();
    let reply = world.unchanged_by(|| world.move_file("disk/a", "b"));
    reply.error("fs-error").says("Read-only");
    world.assert_no_strays();
}

#[test]
fn a_copy_does_not_inherit_access_from_its_new_folder() {
    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    world.files(&["a"]);
    // The kernel's form of `user::rwx, user:1234:rwx, group::---, mask::rwx, other::---`.
    let acl: [u32; 11] = [2, 0x7_0001, !0, 0x7_0002, 1234, 0x4, !0, 0x7_0010, !0, 0x20, !0];
    let acl = acl.map(u32::to_le_bytes).concat();
    setxattr(world.path("disk"), "system.posix_acl_default", &acl, XattrFlags::empty()).unwrap();
    world.move_file("a", "disk/a").ok();
    let inherited = getxattr(world.path("disk/a"), "system.posix_acl_access", &mut [0; 64]);
    assert_eq!(inherited, Err(rustix::io::Errno::NODATA));
}

/// This is also how every sparse file is copied on macOS.
#[test]
fn holes_are_found_by_reading_where_the_file_system_is_not_asked() {
    use std::os::unix::fs::{FileExt, MetadataExt};

    let world = World::allowing();
    let _disk = Mount::tmpfs(&world, "disk", "1m");
    let file = std::fs::File::create(world.path("sparse")).unwrap();
    file.set_len((20 << 20) + 7).unwrap();
    for offset in [0, (1 << 20) - 2, 9 << 20] {
        file.write_all_at(b"data", offset).unwrap();
    }
    let before = std::fs::read(world.path("sparse")).unwrap();
    let strace = crate::strace::Strace::new(&world).inject("lseek:error=EINVAL");
    strace.run(&["call", &crate::support::move_file("sparse", "disk/sparse").to_string()]).reply().ok();
    assert!(std::fs::read(world.path("disk/sparse")).unwrap() == before);
    assert!(world.metadata("disk/sparse").blocks() < 1000);
}
