//! Finding, reading, reloading and writing the policy.

use std::fs;

use crate::support::{ALLOW_ALL, Era, World, delete_file, move_file, rule, run};

fn denying(reason: &str) -> String {
    format!("{}reason = \"{reason}\"\n", rule("deny", "", &["a"]))
}

#[test]
fn the_option_beats_the_variable_beats_the_config_folder() {
    let world = World::with_policy(&denying("from home"));
    world.write("../xdg/fsgate/policy.toml", denying("from xdg"));
    world.write("../variable.toml", denying("from the variable"));
    world.write("../option.toml", denying("from the option"));
    let mut command = world.command(&["delete", "a"]);
    run(&mut command).exits(1).says("from home");
    run(command.env("XDG_CONFIG_HOME", world.base.join("xdg"))).says("from xdg");
    run(command.env("FSGATE_POLICY", "../variable.toml")).says("from the variable");
    run(command.args(["--policy", "../option.toml"])).says("from the option");
}

#[test]
fn no_policy_is_picked_up_from_the_workspace() {
    let world = World::new();
    for name in ["policy.toml", "fsgate.toml", ".fsgate.toml", "fsgate/policy.toml", ".config/fsgate/policy.toml"] {
        world.write(name, rule("allow", "", &[&world.abs("")]));
    }
    world.files(&["a"]);
    for config_home in ["", "."] {
        let mut command = world.command(&["call", &delete_file("a").to_string()]);
        run(command.env("XDG_CONFIG_HOME", config_home)).reply().error("approval-pending");
    }
}

#[test]
fn a_faulty_policy_is_refused_with_file_line_and_cause() {
    let world = World::new();
    world.files(&["a"]);
    for (text, line, cause) in [
        ("rots = []", 2, "rots"),
        ("keep = \"soon\"", 2, "soon"),
        ("keep = \"-1h\"", 2, "-1h"),
        ("approval_ttl = 10", 2, "10"),
        ("unattended = \"yes\"", 2, "boolean"),
        ("approver = [\"ask-me\"]", 2, "absolute"),
        ("approver = []", 2, "approver"),
        ("roots = []", 2, "duplicate"),
        ("[[rule]]\neffect = \"permit\"\npaths = [\"a\"]", 3, "permit"),
        ("[[rule]]\neffect = \"deny\"\npath = [\"a\"]", 4, "path"),
        ("[[rule]]\neffect = \"deny\"", 2, "paths"),
        ("[[rule]]\neffect = \"deny\"\npaths = []", 2, "paths"),
        ("[[rule]]\neffect = \"deny\"\npaths = [\"\"]", 4, "empty"),
        ("[[rule]]\neffect = \"deny\"\npaths = [\"a[\"]", 4, "a["),
        ("[[rule]]\neffect = \"deny\"\npaths = [\"../a\"]", 4, "../a"),
        ("[[rule]]\neffect = \"deny\"\npaths = [\"a\"]\nactions = [\"remove\"]", 5, "filesystem.delete"),
        ("[[rule]]\neffect = \"deny\"\npaths = [\"a\"]\nactions = []", 2, "actions"),
    ] {
        world.policy(&format!("{text}\n{ALLOW_ALL}"));
        let place = format!("{}, line {line}", world.policy_file.display());
        world.delete_file("a").error("config-error").says(&place).says(cause);
        world.run(&["policy", "check"]).exits(2).says(&place);
    }
    assert!(world.exists("a"));
}

#[test]
fn a_policy_that_cannot_be_trusted_or_read_is_refused() {
    let world = World::allowing();
    world.files(&["a"]);
    let refused = || world.delete_file("a").error("config-error").says("policy.toml");
    world.chmod(&world.policy_file, 0o646);
    refused().says("writ");
    world.raw_policy(b"# \xff\xfe\n");
    refused().says("UTF-8");
    world.policy(&format!("{ALLOW_ALL}#{}", "x".repeat(1 << 20)));
    refused().says("MiB");
    fs::remove_file(&world.policy_file).unwrap();
    world.symlink(&world.policy_file, "nowhere");
    refused();
    fs::remove_file(&world.policy_file).unwrap();
    world.fifo(&world.policy_file);
    refused();
}

#[test]
fn a_named_policy_must_exist() {
    let world = World::allowing();
    world.files(&["a"]);
    world.run(&["delete", "a", "--policy", "absent.toml"]).exits(2).says("absent.toml");
    let mut command = world.command(&["call", &delete_file("a").to_string()]);
    run(command.env("FSGATE_POLICY", "absent.toml")).reply().error("config-error");
}

#[test]
fn a_policy_works_as_editors_save_it() {
    let world = World::allowing();
    let plain = world.read(&world.policy_file);
    for text in [
        format!("\u{feff}{plain}"),
        plain.replace('\n', "\r\n"),
        format!("\u{feff}\r\n\r\n{}", plain.replace('\n', " \t# note\r\n\r\n")),
        plain.trim_end().to_owned(),
    ] {
        world.raw_policy(&text);
        world.files(&["a"]);
        world.delete_file("a").ok();
    }
    world.raw_policy("");
    world.run(&["policy", "check"]).exits(0);
}

#[test]
fn a_server_does_not_start_on_a_broken_policy() {
    let world = World::with_policy("nonsense");
    assert_eq!(world.run(&["serve"]).exits(2).says("policy.toml").stdout, "");
}

#[test]
fn a_server_follows_each_edit_from_the_next_call() {
    let world = World::new();
    world.files(&["a"]);
    let mut client = world.serve(Era::Handshake);
    client.call(&move_file("a", "a")).error("approval-pending");
    // The two texts have one length, and follow each other faster than a coarse clock ticks.
    for _ in 0..20 {
        world.policy(ALLOW_ALL);
        client.call(&move_file("a", "a")).ok();
        world.policy(&ALLOW_ALL.replace("\"allow\"", "\"deny\" "));
        client.call(&move_file("a", "a")).error("denied");
    }
}

#[test]
fn a_server_follows_an_edit_of_the_roots() {
    let world = World::allowing();
    world.files(&["a", "sub/a"]);
    let mut client = world.serve(Era::Stateless);
    client.call(&move_file("a", "a")).ok();
    world.raw_policy(format!("roots = [{:?}]\n{ALLOW_ALL}", world.abs("sub")));
    client.call(&delete_file(&world.abs("a"))).error("forbidden");
    client.call(&delete_file(&world.abs("sub/a"))).ok();
}

#[test]
fn a_server_refuses_calls_while_the_policy_is_broken_or_gone() {
    let world = World::with_policy(&(ALLOW_ALL.to_owned() + &rule("deny", "", &["secret"])));
    world.files(&["a"]);
    let whole = world.read(&world.policy_file);
    let mut client = world.serve(Era::Stateless);
    let breakages: [&dyn Fn(); 3] =
        [&|| world.raw_policy(&whole[..whole.len() - 6]), &|| fs::remove_file(&world.policy_file).unwrap(), &|| {
            world.chmod(&world.policy_file, 0o666)
        }];
    for break_it in breakages {
        client.call(&move_file("a", "a")).ok();
        break_it();
        client.call(&delete_file("a")).error("config-error");
        client.call(&delete_file("a")).error("config-error");
        world.raw_policy(&whole);
    }
    client.call(&delete_file("a")).ok();
}

#[test]
fn init_writes_a_valid_starter_with_the_roots_and_keep() {
    let world = World::new();
    let odd = "it's \"odd\" \\ \u{e9}";
    world.files(&[&format!("{odd}/a"), "other/a"]);
    world.run(&["policy", "init", odd]).exits(0).says(&world.abs(&world.policy_file));
    assert!(world.read(&world.policy_file).lines().any(|line| line.starts_with("keep = ")));
    world.run(&["policy", "check"]).exits(0);
    world.delete_file(&format!("{odd}/a")).error("approval-pending");
    world.delete_file("other/a").error("forbidden");
}

#[test]
fn init_never_writes_over_a_policy() {
    let world = World::new();
    world.raw_policy("# mine\n");
    world.run(&["policy", "init"]).exits(2).says("exists");
    assert_eq!(world.read(&world.policy_file), "# mine\n");
}

#[test]
fn explain_gives_the_verdict_and_its_rule_and_changes_nothing() {
    let allow = rule("allow", "", &["*.log", ".en*"]);
    let world = World::with_policy(&(denying("The only copy") + &allow));
    world.files(&["a", "b", "x.log", ".env"]);
    let explain = |path| {
        let call = delete_file(path).to_string();
        world.unchanged_by(|| world.run(&["policy", "explain", &call]))
    };
    explain("a").says("deny").says("The only copy");
    explain("x.log").exits(0).says("allow").says("*.log");
    explain("b").says("ask").says("no rule");
    explain(".env").says("ask").says("built-in");
    explain("../outside").says("outside the roots");
    assert!(!world.state.join("queue").read_dir().is_ok_and(|mut queue| queue.next().is_some()));
}
