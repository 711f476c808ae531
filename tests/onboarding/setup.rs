//! `fsgate setup`. What it prints goes through a real shell or parser, and then starts a real server.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, process::Command};

use serde_json::{Value, json};

use crate::support::{ALLOW_ALL, Era, Host, World, delete_file, run};

const HOSTS: [&str; 7] = ["claude-code", "claude-desktop", "cursor", "vscode", "codex", "gemini", "openclaw"];

/// Means something to a shell, to JSON or to TOML.
const AWKWARD: &str = r#"it's a "café" \n `x`; #&*!"#;

/// Every registration in the output, as `{"command", "args", "env"}`.
fn servers(output: &str) -> Vec<Value> {
    let paragraphs: Vec<&str> = output.split("\n\n").collect();
    let mut servers = Vec::new();
    for (at, heading) in paragraphs.iter().enumerate().filter(|(_, paragraph)| paragraph.ends_with(':')) {
        let text = paragraphs[at + 1];
        let settings: Value = match heading {
            _ if heading.starts_with("Run this") => json!({"servers": {"fsgate": last_word_of(text)}}),
            _ if heading.ends_with(".json:") => serde_json::from_str(text).unwrap(),
            _ if heading.ends_with(".toml:") => {
                let tables = paragraphs[at + 1..].iter().copied().take_while(|table| table.starts_with('['));
                toml::from_str(&tables.collect::<Vec<_>>().join("\n")).unwrap()
            }
            _ => Value::Null,
        };
        let tables = ["servers", "mcpServers", "mcp_servers"].map(|key| settings[key].get("fsgate"));
        servers.extend(tables.into_iter().flatten().cloned());
    }
    servers
}

/// Has a shell split a host's command, which ends in JSON.
fn last_word_of(line: &str) -> Value {
    let words = run(Command::new("sh").arg("-c").arg(format!(r"printf '%s\0' {line}"))).exits(0).stdout;
    serde_json::from_str(words.split_terminator('\0').next_back().unwrap()).unwrap()
}

/// As the most sparing host starts a server: in `/`, with little but its own variables.
fn started(server: &Value, world: &World) -> Command {
    let mut command = Command::new(server["command"].as_str().unwrap());
    command.args(server["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    command.current_dir("/").env_clear().env("HOME", &world.home);
    command.envs(server["env"].as_object().into_iter().flatten().map(|(name, value)| (name, value.as_str().unwrap())));
    command
}

#[track_caller]
fn only_server(command: &mut Command) -> Value {
    let [server] = servers(&run(command).exits(0).stdout).try_into().unwrap();
    server
}

#[cfg(target_os = "linux")]
#[test]
fn each_host_gets_its_own_instructions() {
    let mut world = World::allowing();
    world.install_binary(world.base.join("bin/fsgate"));
    for host in HOSTS {
        let mut command = world.command(&["setup", host, "."]);
        let output = run(command.env("XDG_STATE_HOME", world.base.join("state"))).exits(0).stdout;
        insta::assert_snapshot!(host, output.replace(world.base.to_str().unwrap(), "/scratch"));
    }
}

#[test]
fn what_is_pasted_starts_a_server_with_the_same_root_policy_and_state() {
    let mut world = World::new();
    let folder = world.base.join(AWKWARD);
    let (root, state, policy) = (folder.join("root"), folder.join("state"), folder.join("policy.toml"));
    world.install_binary(folder.join("fsgate"));
    world.write(&policy, ALLOW_ALL);
    world.chmod(&policy, 0o600);
    world.mkdir(&root);

    let mut calls = 0;
    for host in HOSTS {
        let mut setup = world.command(&["setup", host, &format!("../{AWKWARD}/root")]);
        let output = run(setup.env("XDG_STATE_HOME", &state).env("FSGATE_POLICY", &policy)).exits(0).stdout;
        let servers = servers(&output);
        assert_eq!(servers.len(), 1, "{output}");
        for server in servers {
            world.write(root.join("a"), "text");
            let mut client = Host::new(Era::Handshake).connect(&mut started(&server, &world));
            assert_eq!(client.call(&delete_file("a")).ok(), json!({"path": root.join("a")}), "{host}");
            calls += 1;
        }
    }
    let log = run(world.command(&["log", "--json"]).env("XDG_STATE_HOME", &state)).exits(0);
    assert_eq!(log.json_lines().len(), calls);
}

#[test]
fn the_policys_roots_are_left_to_the_policy() {
    let world = World::allowing();
    assert_eq!(only_server(&mut world.command(&["setup", "cursor"]))["args"], json!(["serve"]));
}

#[test]
fn a_policy_that_follows_the_project_needs_one_registration() {
    let world = World::new();
    world.raw_policy("current_project = true");
    let mut command = world.command(&["setup", "claude-code"]);
    assert_eq!(only_server(command.current_dir(&world.home))["args"], json!(["serve"]));
    world.raw_policy(format!("current_project = true\nroots = {}", json!([world.root])));
    let cursor = only_server(&mut world.command(&["setup", "cursor"]));
    assert_eq!(cursor["args"], json!(["serve", "${workspaceFolder}", world.root]));
}

#[test]
fn only_a_host_without_projects_is_given_the_current_directory() {
    let world = World::new();
    assert_eq!(only_server(&mut world.command(&["setup", "codex"]))["args"], json!(["serve"]));
    assert_eq!(only_server(&mut world.command(&["setup", "claude-desktop"]))["args"], json!(["serve", world.root]));
    world.run(&["setup", "claude-desktop"]).says("fsgate policy init");
    run(world.command(&["setup", "claude-desktop"]).current_dir(&world.home)).exits(2).says("fsgate setup HOST DIR");
}

#[test]
fn only_variables_that_count_are_written_out() {
    let world = World::new();
    let mut command = world.command(&["setup", "cursor"]);
    command.env("XDG_CONFIG_HOME", &world.base).env("XDG_STATE_HOME", "relative");
    assert_eq!(only_server(&mut command)["env"], json!({"XDG_CONFIG_HOME": world.base}));
}

#[test]
fn a_link_on_the_path_is_preferred_to_the_file_behind_it() {
    let world = World::new();
    world.write("other/fsgate", "another program");
    world.symlink("bin/fsgate", &world.binary);
    let mut command = world.command(&["setup", "cursor"]);
    command.env("PATH", format!("{}:{}", world.abs("other"), world.abs("bin")));
    assert_eq!(only_server(&mut command)["command"], world.abs("bin/fsgate"));
}

#[test]
fn a_missing_root_is_pointed_out_and_nothing_is_written() {
    let world = World::new();
    world.unchanged_by(|| world.run(&["setup", "codex", "typo"]).exits(0).says("typo (missing at present)"));
    assert_eq!(world.home.read_dir().unwrap().count(), 0);
}

#[test]
fn a_policy_that_would_stop_the_server_stops_the_set_up() {
    let world = World::with_policy("no_such_key = 1");
    world.run(&["setup", "codex"]).exits(2).says("no_such_key");
    world.run(&["setup", "codex", "--policy", "absent.toml"]).exits(2).says("absent.toml");
}

#[test]
fn a_path_that_would_not_arrive_unchanged_is_refused() {
    let world = World::new();
    for (host, root, fault) in [
        ("codex", &b"two\nlines"[..], "control"),
        ("codex", b"\xff", "not UTF-8"),
        ("cursor", b"${HOME}", "variable"),
        ("gemini", b"$HOME", "variable"),
    ] {
        let refusal = run(world.command(&["setup", host]).arg(OsStr::from_bytes(root))).exits(2).says(fault);
        assert_eq!(refusal.stdout, "");
    }
    let server = only_server(&mut world.command(&["setup", "claude-code", "$HOME"]));
    assert_eq!(server["args"][1], world.abs("$HOME"));
}
