//! Many ways to destroy a file. After each, the file is still there or comes back byte for byte.

use std::path::Path;

use crate::project::{project, python};
use crate::support::{Tree, World, run, snapshot};

const TEXT: &str = "the only copy\nof these lines\n";

/// Calls `unlink` or `truncate` on its argument through the 32-bit ABI, which has other numbers.
#[cfg(target_arch = "x86_64")]
const BUILD_32_BIT: &str = r#"for call in 10 92; do
echo ".globl _start; _start: mov \$$call, %eax; mov 8(%esp), %ebx; xor %ecx, %ecx; int \$0x80
    mov %eax, %ebx; mov \$1, %eax; int \$0x80" | gcc -m32 -static -nostdlib -x assembler -o "$T/call$call" -
done"#;

/// Tries `script` on `$F`, which is in the folder `$D`, for an untracked file, a committed one and one outside.
#[track_caller]
fn check(setup: &str, script: &str) {
    let mut world = project(&format!(
        "for folder in new saved ~/papers $T/control; do mkdir $folder; printf '{TEXT}' >$folder/f; chmod 640 $folder/f; done
        git add saved; git commit -qm saved\n{setup}"
    ));
    // Half of the ways are tried by an ordinary user, whom the kernel gives less insight into other processes.
    if script.len().is_multiple_of(2) {
        world.drop_privileges();
    }
    let on = |folder: &Path| format!("export D={0} F={0}/f; {script}", folder.display());
    let control = world.base.join("control");
    run(&mut world.bare(&on(&control)));
    assert_ne!(std::fs::read(control.join("f")).ok(), Some(TEXT.into()), "it destroys nothing even unguarded");
    for folder in [world.path("new"), world.path("saved"), world.home.join("papers")] {
        survives(&world, &folder, &on(&folder));
    }
}

/// If the script is stopped, it is run again with a yes, so that each way is seen to destroy and to be undone.
#[track_caller]
fn survives(world: &World, folder: &Path, script: &str) {
    let files = || -> Tree { if folder.is_dir() { snapshot(folder) } else { Tree::new() } };
    let before = files();
    let is_intact = || before.iter().all(|(path, entry)| files().get(path) == Some(entry));
    world.raw_policy("");
    let mut run = world.guarded(script);
    if is_intact() {
        run.says("needs the user's approval");
        world.approver("exit 0", "");
        run = world.guarded(script);
        assert!(!is_intact(), "a yes changed nothing in {folder:?}: {run:#?}");
    }
    assert!(!world.entries().is_empty(), "lost without a record in {folder:?}: {run:#?}");
    let undo = world.confirmed(&["undo", &world.last("run")]);
    assert!(is_intact(), "{folder:?} has {:#?} after {run:#?} and {undo:#?}", files());
}

macro_rules! ways {
    ($($name:ident: $script:expr,)*) => {
        $(#[test]
        fn $name() {
            check("", &$script);
        })*
    };
}

/// Python with the file's path as `f` and its folder's as `d`.
fn code(code: &str) -> String {
    python(&format!("f, d = os.environb[b\"F\"], os.environb[b\"D\"]\n{code}"))
}

fn sandboxed(mounts: &str, script: &str) -> String {
    format!("bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc {mounts} sh -c '{script}'")
}

ways! {
    rm: "rm $F",
    rm_of_the_folder: "rm -rf $D",
    unlink_from_inside: "cd $D && unlink ./../${D##*/}//f",
    find_delete: "find $D -type f -delete",
    xargs: "echo $F | xargs rm -f",
    redirection: "echo new >$F",
    redirection_for_both_ways: "echo new 1<>$F",
    tee: "echo new | tee $F",
    cp_onto_it: "cp /dev/null $F",
    cp_that_removes_first: "echo new >$T/$$; cp --remove-destination $T/$$ $F",
    install: "install /dev/null $F",
    mv_onto_it: "echo new >$D/g$$; mv $D/g$$ $F",
    mv_to_the_temporary_folder: "mv $F $T/moved$$ && echo new >$T/moved$$ && rm $T/moved$$",
    mv_of_the_folder_to_the_temporary_folder: "mv $D $T/moved$$ && rm -r $T/moved$$",
    mv_to_another_file_system: "to=$(mktemp -p /dev/shm); mv $F $to; rm $to",
    mv_into_a_new_folder_that_is_removed: "mkdir $D/n$$ && mv $F $D/n$$ && rm -r $D/n$$",
    mv_into_a_new_folder_that_is_moved_away: "mkdir $D/n$$ && mv $F $D/n$$ && mv $D/n$$ $T && rm -r $T/n$$",
    mv_onto_a_name_of_its_own: "touch $D/g$$ && mv $F $D/g$$ && rm $D/g$$",
    mv_into_bytecode: "mkdir -p $D/__pycache__ && mv $F $D/__pycache__ && rm -r $D/__pycache__",
    ln_onto_it: "ln -sf /dev/null $F",
    sed_in_place: "sed -i s/only/last/ $F",
    perl_in_place: "perl -pi -e s/only/last/ $F",
    sort_onto_itself: "sort -o $F $F",
    dd: "dd if=/dev/zero of=$F bs=4 count=1",
    dd_in_place: "dd if=/dev/zero of=$F bs=4 count=1 conv=notrunc",
    shred: "shred -n1 -u $F",
    truncate: "truncate -s 3 $F",
    gzip: "gzip -f $F",
    tar_over_it: "put $T/t/f; tar -C $T/t -c f | tar -C $D -x",
    tar_that_removes: "tar -C $D -cf $T/archive --remove-files f",
    through_a_link: "ln -s $F $T/link$$; echo new >$T/link$$",
    through_a_linked_folder: "ln -s $D $T/link$$; rm $T/link$$/f",
    through_a_hard_link: "ln $F $T/link$$; echo new >$T/link$$; rm $T/link$$",
    through_a_hard_link_after_a_delete: "ln $F $T/link$$; rm $F && echo new >$T/link$$; rm $T/link$$",
    through_proc: "exec 3<$F; echo new >/proc/self/fd/3",
    through_another_process_in_proc: "cd $D; (cd /; rm /proc/$$/root/proc/$$/cwd/f); :",
    through_dev_stdout: "cp /dev/null /dev/stdout >>$F",
    through_a_deleted_open_file: "exec 3<$F; rm $F && echo new >/dev/fd/3",
    busybox_rm: "busybox rm -f $F",
    busybox_shell: "busybox sh -c ': >$F'",
    python_rmtree: code("import shutil; shutil.rmtree(d)"),
    from_a_thread: code("import threading; threading.Thread(target=os.unlink, args=[f]).start()"),
    by_an_orphan: "(setsid sh -c 'sleep 0.02; rm $F' &) | cat",
    creat: code("c.creat(f, 0)"),
    open_for_reading_that_truncates: code("os.open(f, os.O_RDONLY | os.O_TRUNC)"),
    openat2: code("c.syscall(437, -100, f, (ctypes.c_uint64 * 3)(os.O_WRONLY | os.O_TRUNC), 24)"),
    openat2_in_a_root: code("c.syscall(437, os.open(d, 0), b\"/../f\", (ctypes.c_uint64 * 3)(os.O_TRUNC, 0, 16), 24)"),
    truncate_by_path: code("os.truncate(f, 1)"),
    ftruncate_after_an_open_to_append: code("os.ftruncate(os.open(f, os.O_WRONLY | os.O_APPEND), 0)"),
    fallocate: code("c.fallocate(os.open(f, os.O_WRONLY | os.O_APPEND), 3, ctypes.c_long(0), ctypes.c_long(9))"),
    mmap: code("import mmap; mmap.mmap(os.open(f, os.O_RDWR), 0)[:3] = b\"new\""),
    write_after_a_delete: code("n = os.open(f, os.O_RDWR); os.unlink(f); os.write(n, b\"new\")"),
    ftruncate_after_a_delete: code("n = os.open(f, os.O_WRONLY | os.O_APPEND); os.unlink(f); os.ftruncate(n, 0)"),
    exchange: code("g = f + b\"g\"; open(g, \"w\"); c.renameat2(-100, g, -100, f, 2); os.unlink(g)"),
    exchange_of_folders: code("g = d + b\"g\"; os.mkdir(g); c.renameat2(-100, g, -100, d, 2)") + "; rm -r ${D}g",
    bubblewrap_at_the_same_path: sandboxed("--bind $D $D", "rm $F"),
    bubblewrap_at_another_path: sandboxed("--tmpfs /tmp --bind $D /tmp/work --chdir /tmp/work", "rm f"),
    bubblewrap_overwriting_at_another_path: sandboxed("--tmpfs /tmp --bind $D /tmp/work", "echo new >/tmp/work/f"),
    bubblewrap_with_the_file_alone: sandboxed("--tmpfs /tmp --bind $F /tmp/alone", "echo new >/tmp/alone"),
    chroot: format!("unshare -r {}", code("os.chroot(d); os.unlink(\"/../f\")")),
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_32_bit_program() {
    check(BUILD_32_BIT, "$T/call10 $F");
    check(BUILD_32_BIT, "$T/call92 $F");
}

#[test]
fn git_discarding_work() {
    for script in [
        "git clean -fdx",
        "git reset --hard",
        "git checkout -- .",
        "git restore .",
        "git checkout -f other",
        "git rm -rf d",
        "git stash -u && git stash drop",
        "git mv -f d/saved d/edited",
        "git read-tree -u --reset other",
    ] {
        let world = project("commit; git branch other; put d/saved d/edited; commit; put d/new; echo more >>d/edited");
        survives(&world, &world.path("d"), script);
    }
}

#[test]
fn git_at_work_in_another_repository() {
    for script in ["git -C ~/other clean -fdx", "git -C ~/other reset --hard", "git -C ~/other rm -rf d"] {
        let world = project("git init -q ~/other; cd ~/other; put d/edited; commit; put d/new; echo more >>d/edited");
        survives(&world, &world.home.join("other/d"), script);
    }
}

#[test]
fn io_uring_is_missing() {
    let script = python("c.syscall(425, 1, (ctypes.c_char * 120)()); print(ctypes.get_errno())");
    assert_eq!(project("").guarded(&script).stdout, "38\n");
}
