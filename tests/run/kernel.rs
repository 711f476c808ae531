//! The kernel carries out each call, so errors are as ever, and a call that it refuses leaves no trace.

use std::os::unix::fs::PermissionsExt;

use crate::project::{project, python};
use crate::support::run;

const CALLS: &str = r#"
for call in """unlink("missing"); unlink("d"); unlink("a/"); unlink("a/x"); unlink(""); unlink("x" * 300); unlink("loop/x")
rmdir("d"); rmdir("a"); rmdir("."); rmdir("d/.."); rmdir("link/"); unlink("a", dir_fd=99); unlink("x/" * 3000)
rename("a", "d"); rename("d", "a"); rename("d", "d/inner"); rename("e", "d"); rename("missing", "a"); rename("a", "a")
rename("a", "missing/b"); rename("a", "b/"); rename("a", "x" * 300); rename("note", "/dev/shm/missing/x")
open("a", O_CREAT | O_EXCL); open("d", O_WRONLY); open("loop", O_WRONLY); open("link", O_TRUNC | O_NOFOLLOW)
open("a/", O_TRUNC); open("missing", O_TRUNC); open("a", O_TRUNC | O_DIRECTORY); truncate("a", -1); truncate("d", 0)
ftruncate(open("a", O_RDONLY), 0); ftruncate(99, 0); link("a", "note"); link("d", "l"); symlink("x", "a")
unlink("closed/f"); unlink("closed/note"); rename("a", "closed/f"); rename("closed/f", "a"); open("fixed", O_TRUNC)
open("d", O_CREAT | O_EXCL); open("link", O_CREAT | O_EXCL); open("d", O_TRUNC); rename("d/f", "d"); rename("d", "d/f")
rmdir("closed/f"); rename("d", "closed/f"); rename("closed/f", "d"); unlink("/proc/self/fd"); open("/proc/self", O_WRONLY)
open("fixed", O_RDWR); truncate("fixed", 0); unlink("hidden/f"); open("closed/new", O_CREAT)""".replace("\n", "; ").split("; "):
    try: eval(call, vars(os)); print(call, "works")
    except OSError as error: print(call, error.errno)
print(c.unlink(None), ctypes.get_errno(), c.renameat2(-100, b"a", -100, b"note", 1), ctypes.get_errno())
print(c.renameat2(-100, b"a", -100, b"e/f", 64), ctypes.get_errno(), c.unlinkat(-100, b"a", 1), ctypes.get_errno())"#;

#[test]
fn failing_calls_fail_as_without_it_and_leave_no_entry() {
    let mut world = project(
        "put a d/f e/f closed/f hidden/f fixed; ln -s loop loop; ln -s d link; commit; put note closed/note
        chmod 555 closed; chmod 444 fixed; sleep 0.03",
    );
    world.drop_privileges();
    let before = world.snapshot();
    world.chmod("hidden", 0);
    let (bare, guarded) = (world.sh(&python(CALLS)), world.guarded(&python(CALLS)).exits(0));
    world.chmod("hidden", world.metadata("d").permissions().mode());
    assert_eq!(guarded.stdout.lines().collect::<Vec<_>>(), bare.lines().collect::<Vec<_>>());
    assert_eq!((world.log(), world.kept(), world.snapshot()), (vec![], vec![], before));
    assert_eq!(guarded.stderr, "");
}

#[test]
fn a_refused_move_leaves_no_step_while_other_processes_work_in_its_folder() {
    let world = project("put d/a full/b; commit");
    let script = "if os.fork() == 0:
    for n in range(200): open(f\"d/{n}\", \"w\").close(); os.unlink(f\"d/{n}\")
else:
    for _ in range(200): c.rename(b\"d\", b\"full\")
    os.wait()";
    world.assert_passes(&python(script));
}

/// Each move fails for as long as the folder is there, which another process is about to remove.
#[test]
fn a_call_that_is_about_to_fail_cannot_slip_through_when_the_entry_changes() {
    let world = project("for n in $(seq 150); do mkdir to$n; echo $n >from$n; done; commit");
    let script = "read, write = os.pipe()
is_child = os.fork() == 0
for n in range(1, 151):
    if is_child: os.read(read, 1); os.rmdir(f\"to{n}\"); continue
    os.write(write, b\"x\")
    while c.rename(b\"from%d\" % n, b\"to%d\" % n): pass
is_child or os.wait()";
    world.guarded(&python(script)).exits(0);
    assert_eq!(world.entries()[0]["changes"].as_array().unwrap().len(), 300);
}

#[test]
fn a_sandboxs_own_limits_hold() {
    let world = project("put a; commit; put note");
    let script = "bwrap --ro-bind / / --dev /dev sh -c 'rm -f a note; echo >a'";
    world.unchanged_by(|| world.guarded(script)).says("Read-only file system");
    assert_eq!((world.log(), world.kept()), (vec![], vec![]));
}

#[test]
fn a_sandboxs_own_scratch_space_is_not_guarded() {
    project("").assert_passes(
        "bwrap --ro-bind / / --tmpfs /tmp sh -c 'echo >/tmp/a; echo >/tmp/a; mv /tmp/a /tmp/b; rm /tmp/b'",
    );
}

#[test]
fn where_the_kernel_cannot_do_it_nothing_runs() {
    for (error, cause) in
        [("EINVAL", "Linux 5.9"), ("ENOSYS", "Linux 5.9"), ("EBUSY", "WSL 2"), ("EPERM", "does not let it")]
    {
        let (world, inject) = (project(""), format!("inject=seccomp:error={error}"));
        let strace = ["strace", "-f", "-o", "/dev/null", "-e", "trace=seccomp", "-e", &inject];
        run(&mut world.command_under(&strace, &["run", "--", "touch", "ran"]))
            .exits(2)
            .says(cause)
            .says("fsgate setup");
        assert!(!world.exists("ran"));
    }
}

#[test]
fn a_process_that_hides_its_memory_is_still_guarded() {
    let mut world = project("put a; commit");
    world.drop_privileges();
    world.assert_keeps(&python("c.prctl(4, 0, 0, 0, 0); os.unlink(\"a\")"), "a");
}
