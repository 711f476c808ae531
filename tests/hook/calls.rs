//! The call that a reason gives does what the command would have done.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    commands, reason, reason_for_tool,
    support::{World, run},
};

fn furnished() -> World {
    let world = World::allowing();
    world.files(&[
        "a",
        "b",
        "a.log",
        ".hidden.log",
        "log",
        "x-log",
        "two words",
        "it's",
        "[id].ts",
        "d/a",
        "d/e/c.log",
    ]);
    world.symlink("link", "d");
    world
}

#[track_caller]
fn send(world: &World, reason: &str) {
    let (_, params) = reason.split_once("tool with: ").unwrap_or_else(|| panic!("no call in {reason}"));
    world.call(&json!({"tool": "apply_changes", "params": serde_json::from_str::<Value>(params).unwrap()})).ok();
}

#[test]
fn the_call_leaves_the_same_files_as_the_command() {
    let lines = r#"
        rm a "two words" it\'s '[id].ts'
        rm -rf d missing
        rm *.log
        rm *log
        rm -r *
        rm -r ?
        rm link
        rm link/e/*.log
        rm {a,b}
        cd d && rm a ../b
        for f in *.log; do rm "$f"; done
        names="a b"; rm $names
        echo a b | xargs rm
        mv a c
        mv a b
        mv a b d
        mv d new
        mv *.log d/
        mkdir -p new/er && mv a new/er
        find . -name '*.log' -delete
        find . -type d -name e -exec rm -r {} +
        find . -type d -name e -prune -exec rm -r {} +
        find . -name '*.none' -delete
        rm -r d/e && mv a d/e
        rm -r d && mkdir d && mv a d/
        mv a c && mv b a
        mv d/e/* . && rmdir d/e
        true && rm a || true
    "#;
    for command in commands(lines) {
        let (by_shell, by_call) = (furnished(), furnished());
        run(Command::new("bash").args(["-c", &command]).current_dir(&by_shell.root)).exits(0);
        send(&by_call, &reason(&by_call, &command).unwrap());
        let contents = |world: &World| {
            let names = world.names().into_iter();
            names.map(|name| (std::fs::read_to_string(world.path(&name)).ok(), name)).collect::<Vec<_>>()
        };
        assert_eq!(contents(&by_call), contents(&by_shell), "{command}");
    }
}

#[test]
fn no_call_is_given_where_it_might_do_more_than_the_command() {
    let world = furnished();
    let lines = r#"
        rm a $other
        find . -name '*.log' -mtime +7 -delete
        find . -name '*.log' -exec grep -q x {} \; -delete
        find . -name '*.log' | grep old | xargs rm
        for f in *.log; do grep -q x $f && rm $f; done
        git clean -fd
        git rm -rf d
        rm **/*.log
        rmdir *
        rmdir a
        cd d && rm -rf .
        mv d/. new
        if [ -f a ]; then rm a; else rm b; fi
        [ -f missing ] && rm a
        make || rm a
        case $x in a) rm a;; esac
        mv a a.off; make; mv a.off a
        mv d new && mv a new
        rm !(a)
        rm [[:lower:]]*
        shopt -s dotglob; rm *.log
        echo '"two words"' | xargs rm
    "#;
    for command in commands(lines) {
        let reason = reason(&world, &command).unwrap();
        assert!(reason.contains("only lists them") && !reason.contains("tool with:"), "{command}: {reason}");
    }
}

#[test]
fn a_patch_may_edit_but_neither_delete_nor_move() {
    let world = furnished();
    let reason = |body| {
        reason_for_tool(&world, "apply_patch", json!({"command": format!("*** Begin Patch\n{body}\n*** End Patch")}))
    };
    assert_eq!(
        reason("*** Add File: c\n+*** Delete File: a\n*** Update File: b\n@@\n *** Delete File: a\n-b\n+c"),
        None
    );
    send(&world, &reason("*** Delete File: a\r\n*** Update File: b\n*** Move to: new/b\n@@\n-b\n+c").unwrap());
    assert_eq!((world.exists("a"), world.exists("b"), world.read("new/b")), (false, false, "b".into()));
}
