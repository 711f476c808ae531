//! Making calls: threads, errors, hints, cancelling and the environment.

use std::{
    io::ErrorKind,
    process::Command,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
};

use fsgate::{Approver, Change, Code, Gate, Hint, Monitor, Output, Reply, Request, Wait};

use crate::{
    approving, batch, builder, delete, move_file,
    support::{ALLOW_ALL, PATIENCE, World, run, wait_until},
};

#[test]
fn a_glob_starts_at_the_base_whose_work_tree_is_the_project() {
    let world = World::new();
    world.raw_policy(format!("current_project = true\n{}", crate::support::ALLOW_ALL));
    world.files(&["shop/.git/HEAD", "shop/a.log", "shop/src/b.log", "shop/src/c.ts", "blog/d"]);
    let gate = Gate::builder(&world.state).policy(&world.policy_file).base(world.path("shop/src")).build().unwrap();
    gate.call(&batch([
        Change::DeleteMatching { glob: "*.log".into(), recursive: false, missing_ok: false },
        Change::DeleteIfPresent { path: "absent".into(), recursive: false },
        Change::MoveMakingParents { from: "../a.log".into(), to: "../logs/a.log".into(), overwrite: false },
        Change::MoveMatching {
            glob: "*.ts".into(),
            into: "ts".into(),
            overwrite: false,
            parents: true,
            missing_ok: false,
        },
    ]))
    .unwrap();
    assert!(world.exists("shop/logs/a.log") && world.exists("shop/src/ts/c.ts") && !world.exists("shop/src/b.log"));
    assert_eq!(gate.call(&delete("../../blog/d")).unwrap_err().code, Code::Forbidden);
}

#[test]
fn one_gate_serves_many_threads() {
    fn shareable<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let (world, names) = (World::new(), ["a", "b", "c", "d"]);
    world.files(&names);
    let gate = &shareable(approving(&world));
    thread::scope(|scope| {
        for name in names {
            let deleted = Output::Deleted { path: world.path(name) };
            scope.spawn(move || assert_eq!(shareable(gate.call(&delete(name))).unwrap(), deleted));
        }
    });
    assert!(world.names().is_empty());
    assert_eq!(world.log().len(), names.len());
}

#[test]
fn errors_are_typed() {
    let world = World::new();
    world.files(&["full/a"]);
    let gate = builder(&world).approver(|_: &Request| Reply::Deny(Some("not today".into()))).build().unwrap();
    for (path, code) in [
        ("absent", Code::NotFound),
        ("full", Code::NotEmpty),
        ("../absent", Code::Forbidden),
        ("", Code::InvalidParams),
        ("full/a", Code::Denied),
    ] {
        assert_eq!(world.unchanged_by(|| gate.call(&delete(path))).unwrap_err().code, code, "{path}");
    }
    assert!(gate.call(&delete("full/a")).unwrap_err().to_string().contains("not today"));

    let steps = [Change::MakeDir { path: "new".into() }, Change::Delete { path: "absent".into(), recursive: false }];
    assert_eq!(gate.call(&batch(steps)).unwrap_err().step, Some(1));
    assert_eq!(Gate::builder("relative").build().err().unwrap().code, Code::ConfigError);
}

#[test]
fn a_monitor_cancels_a_call_that_waits_for_its_answer() {
    struct Late(mpsc::Sender<()>);
    impl Approver for Late {
        fn ask(&self, _: &Request, wait: &Wait<'_>) -> Reply {
            self.0.send(()).unwrap();
            wait_until("the call to be cancelled", || wait.is_over().then_some(Reply::Approve))
        }
    }
    let world = World::new();
    world.files(&["a"]);
    let ((asking, asked), cancelled) = (mpsc::channel(), AtomicBool::new(false));
    let gate = builder(&world).approver(Late(asking)).build().unwrap();
    let result = thread::scope(|scope| {
        let call = scope.spawn(|| gate.call_with(&delete("a"), &cancelled));
        asked.recv_timeout(PATIENCE).unwrap();
        cancelled.store(true, Ordering::Relaxed);
        call.join().unwrap()
    });
    assert_eq!(result.unwrap_err().code, Code::Denied);
    assert!(world.exists("a"));
}

#[test]
fn a_monitor_cancels_a_batch_under_way_which_rolls_back() {
    struct OnceMoved<'a>(&'a World);
    impl Monitor for OnceMoved<'_> {
        fn is_cancelled(&self) -> bool {
            self.0.exists("a.moved")
        }
    }
    let world = World::new();
    world.files(&["a", "b"]);
    let moves =
        ["a", "b"].map(|name| Change::Move { from: name.into(), to: format!("{name}.moved").into(), overwrite: false });
    let result = world.unchanged_by(|| approving(&world).call_with(&batch(moves), &OnceMoved(&world)));
    assert_eq!(result.unwrap_err().code, Code::Denied);
    world.assert_no_strays();
}

#[test]
fn the_steps_that_a_hint_proposes_do_what_the_call_could_not() {
    let world = World::new();
    world.files(&["full/a", "folder/b", "c"]);
    let gate = approving(&world);
    let follow_hint = |call| {
        let hint = gate.call(&call).unwrap_err().hint.unwrap();
        assert!(hint.to_string().contains("apply_changes"), "{hint}");
        gate.call(&batch(hint.changes())).unwrap();
        hint
    };
    assert!(matches!(follow_hint(delete("full")), Hint::DeleteRecursively(_)));
    assert!(matches!(follow_hint(move_file("folder", "moved")), Hint::MoveInBatch(_)));
    assert!(matches!(follow_hint(move_file("c", "new/c")), Hint::MakeFolderAndMove(_)));
    assert_eq!(world.names(), ["moved", "moved/b", "new", "new/c"]);

    let wildcard = gate.call(&delete("*.log")).unwrap_err().hint.unwrap();
    assert_eq!((wildcard.changes(), wildcard), (Vec::new(), Hint::NameEachFile));
}

#[test]
fn only_a_failed_system_call_has_an_os_error() {
    let world = World::new();
    world.files(&["a"]);
    let blocked = Gate::builder(world.path("a/state")).root(&world.root).build().unwrap();
    let error = blocked.pending().unwrap_err();
    assert_eq!((error.code, error.os_error().unwrap().kind()), (Code::FsError, ErrorKind::NotADirectory));
    assert!(approving(&world).call(&delete("../absent")).unwrap_err().os_error().is_none());
}

#[test]
fn a_bare_gate_has_no_policy_home_or_reviewer() {
    let world = World::new();
    world.files(&["a"]);
    let gate = builder(&world).build().unwrap();
    let pending = gate.call(&delete("a")).unwrap_err();
    assert_eq!(pending.code, Code::ApprovalPending);
    world.run(&["review", "--list"]).exits(0).says(&pending.id.unwrap());
    assert_eq!(gate.call(&delete("~/absent")).unwrap_err().code, Code::InvalidParams);
}

/// Runs the test above again, in an environment that would allow its call if the gate looked there.
#[test]
fn the_gate_reads_no_environment() {
    let decoy = World::new();
    decoy.raw_policy(format!("roots = [\"/\"]\n{ALLOW_ALL}"));
    let before = crate::support::snapshot(&decoy.base);
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--exact", "calls::a_bare_gate_has_no_policy_home_or_reviewer"]).current_dir(&decoy.root);
    test.env("HOME", &decoy.home).env("FSGATE_POLICY", &decoy.policy_file);
    test.env("XDG_CONFIG_HOME", decoy.home.join(".config")).env("XDG_STATE_HOME", decoy.home.join("state"));
    run(&mut test).exits(0).says("1 passed");
    assert_eq!(crate::support::snapshot(&decoy.base), before);
}
