//! How a path becomes a real path.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::support::{ALLOW_ALL, Era, World, batch, delete_file, move_file, rule, run, step};

#[test]
fn a_relative_path_starts_at_the_current_directory() {
    let world = World::allowing();
    world.files(&["a", "sub/a"]);
    let mut command = world.command(&["call", &delete_file("a").to_string()]);
    run(command.current_dir(world.path("sub"))).reply().ok();
    assert_eq!(world.names(), ["a", "sub"]);
}

#[test]
fn a_leading_tilde_and_slash_is_home() {
    let world = World::new();
    world.raw_policy(format!("roots = [\"~/work\"]\n{ALLOW_ALL}"));
    let file = world.home.join("work/a");
    for path in ["~/work/a", "~//work/a"] {
        world.write(&file, "");
        assert_eq!(world.delete_file(path).ok(), json!({"path": file}));
        assert!(!world.exists(&file));
    }
}

#[test]
fn nothing_else_expands() {
    let world = World::allowing();
    world.files(&["a b", "a.txt", "x"]);
    for name in
        ["*", "*.txt", "?", "[x]", "{x,y}", "$HOME", "${PWD}", "a%20b", "~nobody", "x ", " x", "-x", "x\n", "\\x"]
    {
        world.unchanged_by(|| {
            world.delete_file(name).error("not-found");
            world.write(name, "");
            assert_eq!(world.delete_file(name).ok()["path"], world.abs(name));
        });
    }
}

#[test]
fn an_empty_path_a_nul_and_a_bare_tilde_are_invalid() {
    let world = World::allowing();
    world.files(&["a"]);
    for path in ["", "a\0", "a\0b", "~"] {
        world.unchanged_by(|| {
            world.delete_file(path).error("invalid-params");
            world.move_file(path, "b").error("invalid-params");
            world.move_file("a", path).error("invalid-params");
        });
    }
}

#[test]
fn a_folder_named_tilde_goes_only_when_spelled_out() {
    let world = World::allowing();
    world.mkdir("~");
    world.delete_file("~").error("invalid-params").says("./~");
    assert_eq!(world.delete_file("./~").ok()["path"], world.abs("~"));
    assert!(world.names().is_empty());
}

#[test]
fn dot_dot_after_a_link_leaves_the_link_s_target() {
    let world = World::allowing();
    world.files(&["x", "deep/x", "deep/er/y"]);
    world.symlink("link", "deep/er");
    assert_eq!(world.delete_file("link/../x").ok()["path"], world.abs("deep/x"));
    assert!(world.exists("x") && !world.exists("deep/x"));
}

#[test]
fn dot_dot_does_not_cancel_a_folder_that_is_not_there() {
    let world = World::allowing();
    world.files(&["a", "file"]);
    world.unchanged_by(|| {
        world.delete_file("missing/../a").error("not-found");
        world.delete_file("file/../a").error("not-found");
        world.move_file("a", "missing/../b").error("fs-error");
    });
}

#[test]
fn a_last_dot_or_dot_dot_names_the_folder_it_leads_to() {
    let world = World::allowing();
    world.mkdir("outer/inner");
    world.symlink("link", "outer/inner");
    world.delete_file("link/..").error("not-empty").says(&world.abs("outer"));
    assert_eq!(world.delete_file("link/.").ok()["path"], world.abs("outer/inner"));
    assert_eq!(world.names(), ["link", "outer"]);
}

#[test]
fn the_real_path_is_returned_and_logged() {
    let world = World::allowing();
    world.files(&["real/a"]);
    world.symlink("alias", "real");
    let result = world.move_file("alias//./a", "alias/b").ok();
    assert_eq!(result, json!({"from": world.abs("real/a"), "to": world.abs("real/b")}));
    assert!(world.log()[0].to_string().contains(&world.abs("real/b")));
}

#[test]
fn a_link_loop_is_an_error() {
    let world = World::allowing();
    world.symlink("loop", "loop");
    world.delete_file("loop/a").error("fs-error").says("symbolic links");
}

#[test]
fn a_near_twin_is_suggested_in_a_form_that_can_be_sent_back() {
    for (on_disk, asked, escaped) in [
        ("Shot 9.41\u{202f}AM.png", "Shot 9.41 AM.png", r"Shot 9.41\u202fAM.png"),
        ("no\u{a0}break", "no break", r"no\u00a0break"),
        ("cafe\u{301}", "caf\u{e9}", r"cafe\u0301"),
        ("Bob\u{2019}s \u{2013} 1", "Bob's - 1", r"Bob\u2019s \u2013 1"),
        ("a \"b\"", "a \u{201c}b\u{201d}", r"a \u0022b\u0022"),
        ("README.md", "readme.md", "README.md"),
    ] {
        let world = World::allowing();
        world.files(&[on_disk, "unrelated"]);
        world.unchanged_by(|| {
            world.delete_file(asked).error("not-found").says(escaped);
            world.move_file(asked, "b").error("not-found").says(escaped);
        });
        let call = format!(r#"{{"tool": "delete_file", "params": {{"path": "{escaped}"}}}}"#);
        world.run(&["call", &call]).reply().ok();
        assert_eq!(world.names(), ["unrelated"]);
    }
}

#[test]
fn a_name_that_is_merely_similar_is_not_suggested() {
    let world = World::allowing();
    world.files(&["report-2.txt"]);
    let failure = world.delete_file("report-1.txt").error("not-found");
    assert!(!failure.0.to_string().contains("report-2"), "{failure:?}");
}

/// The names that a hint quotes, as it spells them.
fn quoted(hint: &str) -> Vec<&str> {
    hint.split('"').skip(1).step_by(2).collect()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that are not UTF-8")]
fn a_name_that_is_not_utf8_gets_a_spelling_that_works() {
    let world = World::allowing();
    let mut client = world.serve(Era::Handshake);
    for asked in ["caf\u{fffd}.txt", "caf?.txt", "caf\u{e9}.txt", r"caf\xe9.txt"] {
        let name = OsStr::from_bytes(b"caf\xe9.txt");
        world.write(name, "");
        let failure = world.delete_file(asked).error("not-found");
        let spelling = quoted(failure.hint())[0];
        let sent: String = serde_json::from_str(&format!("\"{spelling}\"")).unwrap();
        client.call(&move_file(&sent, &sent)).ok();
        // A model may send the escape as text, and a person may paste it into a shell.
        world.run(&["move", spelling, spelling]).exits(0).says(spelling);
        let inside = format!("new/{sent}/{sent}");
        world.apply(&[step::make_dir(&format!("new/{sent}")), step::rename(&sent, &inside)]).ok();
        assert!(world.exists(world.path("new").join(name).join(name)));
        world.delete_file(&format!("new/{asked}/x")).error("not-found").hints(spelling);
        world.delete_file(&inside).ok();
        client.call(&batch(&[step::delete_tree(&format!("new/{sent}")), step::delete("new")])).ok();
        assert!(world.names().is_empty());
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that are not UTF-8")]
fn a_spelling_that_fits_two_entries_acts_on_neither() {
    let world = World::allowing();
    let (spelling, bytes) = ("caf\u{fffd}{e9}", OsStr::from_bytes(b"caf\xe9"));
    world.write(spelling, "");
    world.write(bytes, "");
    world.unchanged_by(|| world.delete_file(spelling)).error("invalid-params").says("two entries");
    run(world.command(&["delete"]).arg(bytes)).exits(0);
    world.delete_file(spelling).ok();
    assert!(world.names().is_empty());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that are not UTF-8")]
fn an_undo_brings_back_the_very_name_whether_it_spells_out_bytes_or_holds_them() {
    let spelling = "caf\u{fffd}{e9}";
    let (literal, bytes) = (OsStr::new(spelling), OsStr::from_bytes(b"caf\xe9"));
    for (name, other) in [(literal, bytes), (bytes, literal)] {
        for call in [crate::support::delete_file(spelling), crate::support::move_file(spelling, "moved")] {
            let world = World::with_policy(&format!("keep = \"1d\"\n{ALLOW_ALL}"));
            world.write(name, "text");
            world.call(&call).ok();
            assert!(!world.exists(name));
            world.run(&["undo", world.log()[0]["id"].as_str().unwrap()]).exits(0);
            assert!(world.exists(name) && !world.exists(other), "{name:?} after {call}");
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that are not UTF-8")]
fn spelled_out_bytes_get_past_no_rule() {
    let world = World::with_policy(&(rule("deny", "", &["secret*"]) + ALLOW_ALL));
    world.write(OsStr::from_bytes(b"secret\xe9"), "");
    world.files(&["a/b", "\u{e9}"]);
    world.unchanged_by(|| {
        world.delete_file("secret\u{fffd}{e9}").error("denied");
        for path in ["a\u{fffd}{2f}b", "\u{fffd}{c3}\u{fffd}{a9}"] {
            world.delete_file(path).error("not-found");
        }
    });
}

#[test]
fn every_name_that_could_be_meant_is_in_the_hint() {
    let world = World::allowing();
    for name in [b"caf\xe8", b"caf\xe9"] {
        world.write(OsStr::from_bytes(name), "");
    }
    let failure = world.unchanged_by(|| world.delete_file("caf\u{fffd}")).error("not-found");
    assert_eq!(quoted(failure.hint()), [r"caf\ufffd{e8}", r"caf\ufffd{e9}"]);
}

#[test]
fn a_wildcard_is_told_that_it_does_not_expand() {
    let world = World::allowing();
    world.files(&["tmp/a.log"]);
    world.unchanged_by(|| world.delete_file("tmp/*.log")).error("not-found").hints("apply_changes");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that are not UTF-8")]
fn a_call_that_a_hint_offers_works_for_a_name_that_is_not_utf8() {
    let world = World::allowing();
    world.write(OsStr::from_bytes(b"caf\xe9/a"), "");
    let failure = world.delete_file("caf\u{fffd}{e9}").error("not-empty");
    let params = &failure.hint()[failure.hint().find('{').unwrap()..];
    world.run(&["call", &format!(r#"{{"tool": "apply_changes", "params": {params}}}"#)]).reply().ok();
    assert!(world.names().is_empty());
}
