//! `fsgate setup --write` and `--remove`, on settings as people really keep them.

use std::{os::unix::fs::MetadataExt, process::Command};

use serde_json::{Value, json};

use crate::support::{Run, World, run_with_input, snapshot};

const SETTINGS: &str = r#"// Mine.
{
	"zebra": 1.50, /* stays */
	"mcpServers": {
		"other": { "command": "other" } // too
	},
	"hooks": {
		"BeforeTool": [
			{ "matcher": "x", "hooks": [{ "type": "command", "command": "echo fsgate hook gemini" }] }
		]
	},
	"apple": "é \ud83d \\ud"
}
"#;

const CONFIG: &str = "# Mine.\nmodel   = 'x' # stays\nfeatures.a = true\n\n[mcp_servers.other]\ncommand = \"other\"\n\n\
                      # About this.\n[tui]\nnote = '''\ntwo\nlines'''\n";

fn agreed(world: &World, host: &str, option: &str) -> Run {
    world.run_with_input(&["setup", host, option], "y\n")
}

fn json_in(world: &World, name: &str) -> Value {
    serde_json::from_str(&world.read(world.home.join(name))).unwrap()
}

#[test]
fn each_host_is_set_up_once_and_left_clean() {
    for host in ["claude-code", "claude-desktop", "cursor", "vscode", "codex", "gemini"] {
        let world = World::new();
        let output = agreed(&world, host, "--write").exits(0).stdout;
        let files: Vec<_> = output.lines().filter_map(|line| line.strip_prefix("Wrote ")).collect();
        assert!(!files.is_empty() && files.iter().all(|file| world.metadata(file).mode() & 0o777 == 0o600), "{output}");
        let written = snapshot(&world.home);
        world.run(&["setup", host, "--write"]).exits(0).says("need no change");
        assert_eq!(snapshot(&world.home), written);
        agreed(&world, host, "--remove").exits(0);
        for file in files.iter().filter(|file| !file.ends_with("policy.toml")) {
            let rest: String = world.read(file).split_whitespace().collect();
            assert!(["", "{}", r#"{"version":1}"#].contains(&&*rest), "{file}: {rest}");
        }
        world.run(&["setup", host, "--remove"]).exits(0).says("need no change");
    }
}

#[test]
fn where_there_is_no_policy_one_is_shown_and_written() {
    let world = World::new();
    let (path, other) = (world.home.join(".config/fsgate/policy.toml"), world.base.join("other.toml"));
    let output = agreed(&world, "gemini", "--write").exits(0).stdout;
    let (shown, policy) = (output.split_once("[y/n]").unwrap().0, world.read(&path));
    assert!(policy.lines().all(|line| shown.contains(&format!("\n+{line}\n"))), "{output}");
    assert!(shown.contains("Without asking you") && !output.contains("There is no policy"), "{output}");
    world.run(&["policy", "init", "--relaxed", "--policy", other.to_str().unwrap()]).exits(0);
    assert_eq!(policy, world.read(&other));
    agreed(&world, "gemini", "--remove").exits(0);
    assert_eq!(world.read(&path), policy);

    world.write(&path, "");
    agreed(&world, "codex", "--write").exits(0);
    assert_eq!(world.read(&path), "");
}

#[test]
fn the_hook_takes_the_place_of_the_rules_that_were_printed_earlier() {
    let world = World::new();
    let denying = |rules: &[&str]| json!({"permissions": {"deny": rules}}).to_string();
    let old = denying(&["Bash(rm *)", "Bash(rmdir *)", "Read(.env)", "Bash(unlink *)", "Bash(mv *)"]);
    world.write(".claude/settings.json", &old);
    world.write(world.home.join(".claude/settings.json"), &old);
    world.write(".cursor/cli.json", denying(&["Shell(rm)", "Shell(mv)"]));
    let reason = "Use fsgate's tools instead: move_file, delete_file or apply_changes.";
    let (codex, gemini) =
        (world.home.join(".codex/rules/fsgate.rules"), world.home.join(".gemini/policies/fsgate.toml"));
    let rule = "prefix_rule(\n    pattern = [[\"rm\",\"rmdir\",\"unlink\",\"mv\"]],\n    decision = \"forbidden\",";
    world.write(&codex, format!("# Mine.\n{rule}\n    justification = \"{reason}\",\n)"));
    let rule = "[[rule]]\ncommandPrefix = [\"rm\", \"rmdir\", \"unlink\", \"mv\"]\ndecision = \"deny\"";
    world.write(
        &gemini,
        format!("{rule}\ndenyMessage = \"{reason}\"\npriority = 900\ntoolName = \"run_shell_command\"\n"),
    );

    world.unchanged_by(|| agreed(&world, "claude-code", "--remove").exits(0));
    for host in ["claude-code", "cursor", "codex", "gemini"] {
        agreed(&world, host, "--write").exits(0);
    }
    assert_eq!(world.read(".claude/settings.json"), denying(&["Read(.env)"]));
    assert_eq!(json_in(&world, ".claude/settings.json")["permissions"]["deny"], json!(["Read(.env)"]));
    assert_eq!(world.read(".cursor/cli.json"), denying(&["Shell(rm)", "Shell(mv)"]));
    assert_eq!((world.read(&codex), world.exists(&gemini)), ("# Mine.\n".into(), false));
}

#[test]
fn comments_at_the_end_of_toml_stay_with_their_table() {
    for text in ["[tui]\na = 1\n\n# b = 2\n", "# model = 'x'\n"] {
        let world = World::new();
        let config = world.home.join(".codex/config.toml");
        world.write(&config, text);
        agreed(&world, "codex", "--write").exits(0);
        assert!(world.read(&config).starts_with(text), "{}", world.read(&config));
        agreed(&world, "codex", "--remove").exits(0);
        assert_eq!(world.read(&config), text);
    }
}

#[test]
fn nothing_is_written_without_a_yes() {
    let world = World::new();
    for answer in ["", "\n", "n\n", "yesterday\n"] {
        world.run_with_input(&["setup", "codex", "--write"], answer).exits(1).says("+[mcp_servers.fsgate]");
    }
    agreed(&world, "codex", "--remove").exits(0);
    agreed(&world, "openclaw", "--write").exits(2).says("prints the command");
    assert_eq!(world.home.read_dir().unwrap().count(), 0);
}

#[test]
fn a_file_keeps_its_every_line_its_mode_and_its_link() {
    for (host, name, text) in [("gemini", ".gemini/settings.json", SETTINGS), ("codex", ".codex/config.toml", CONFIG)] {
        for text in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")), text.replacen('\n', "\r\n", 2)] {
            let world = World::new();
            world.write("dotfiles/file", &text);
            world.chmod("dotfiles/file", 0o640);
            world.symlink(world.home.join(name), world.path("dotfiles/file"));
            agreed(&world, host, "--write").exits(0);

            let merged = world.read("dotfiles/file");
            let mut rest = merged.chars();
            assert!(text.chars().all(|wanted| rest.any(|found| found == wanted)), "{merged}");
            assert!(merged.contains("serve") && world.metadata(world.home.join(name)).is_symlink());
            assert!(!text.starts_with('\u{feff}') || !merged.replace("\r\n", "").contains('\n'), "{merged:?}");
            agreed(&world, host, "--remove").exits(0);
            assert_eq!(world.read("dotfiles/file"), text);
            assert_eq!(world.metadata("dotfiles/file").mode() & 0o777, 0o640);
            world.assert_no_strays();
        }
    }
}

#[test]
fn an_earlier_set_up_is_brought_up_to_date_and_keeps_what_the_user_added() {
    let mut world = World::new();
    world.install_binary(world.base.join("it's here/fsgate"));
    let (old, mine) = (json!({"command": "/old/fsgate hook claude-code", "timeout": 9}), json!({"command": "mine"}));
    let settings = json!({"permissions": {"allow": ["Read"]}, "hooks": {"PreToolUse": [{"hooks": [old, mine]}]}});
    world.write(world.home.join(".claude/settings.json"), settings.to_string());
    let servers = json!({"mcpServers": {"fsgate": {"command": "/old/fsgate", "env": {"MINE": "1"}}}});
    world.write(world.home.join(".claude.json"), servers.to_string());
    agreed(&world, "claude-code", "--write").exits(0);

    let server = &json_in(&world, ".claude.json")["mcpServers"]["fsgate"];
    assert_eq!((&server["command"], &server["env"]), (&json!(world.binary), &json!({"MINE": "1"})));
    let groups = json_in(&world, ".claude/settings.json")["hooks"]["PreToolUse"].take();
    let command = groups[0]["hooks"][0]["command"].as_str().unwrap();
    assert_eq!(groups, json!([{"hooks": [{"command": command, "timeout": 9}, mine]}]));
    let event = json!({"cwd": world.root, "tool_name": "Bash", "tool_input": {"command": "rm a"}});
    let mut hook = Command::new("sh");
    run_with_input(hook.args(["-c", command]).env_clear().env("HOME", &world.home), event.to_string()).says("deny");

    agreed(&world, "claude-code", "--remove").exits(0);
    let left = json!({"permissions": {"allow": ["Read"]}, "hooks": {"PreToolUse": [{"hooks": [mine]}]}});
    assert_eq!(json_in(&world, ".claude/settings.json"), left);
}

#[test]
fn in_codex_other_hooks_neither_gain_nor_lose_trust() {
    let world = World::new();
    let (config, hooks) = (world.home.join(".codex/config.toml"), world.home.join(".codex/hooks.json"));
    let group = |command| json!({"hooks": [{"type": "command", "command": command}]});
    let key = |index| format!("{}:pre_tool_use:{index}:0", hooks.display());
    let trusted = || toml::from_str::<Value>(&world.read(&config)).unwrap()["hooks"]["state"].take();
    world.write(&hooks, json!({"hooks": {"PreToolUse": [group("untrusted")]}}).to_string());
    agreed(&world, "codex", "--write").exits(0);
    assert_eq!(trusted().as_object().unwrap().keys().collect::<Vec<_>>(), [&key(1)]);

    let mut file = json_in(&world, ".codex/hooks.json");
    file["hooks"]["PreToolUse"].as_array_mut().unwrap().push(group("later"));
    world.write(&hooks, file.to_string());
    world.write(&config, format!("{}[hooks.state.\"{}\"]\ntrusted_hash = 'later'\n", world.read(&config), key(2)));
    agreed(&world, "codex", "--remove").exits(0);
    assert_eq!(trusted(), json!({key(1): {"trusted_hash": "later"}}));
}

#[test]
fn what_cannot_be_merged_is_named_and_no_file_changes() {
    let deep = "[".repeat(100_000);
    for (host, name, content, cause) in [
        ("claude-code", ".claude/settings.json", &b"{\"a\": 1 \"b\": 2}"[..], "not JSON"),
        ("claude-code", ".claude/settings.json", deep.as_bytes(), "not JSON"),
        ("claude-code", ".claude/settings.json", b"[]", "JSON object"),
        ("claude-code", ".claude/settings.json", br#"{"hooks": []}"#, "\"hooks\" is not an object"),
        ("claude-code", ".claude/settings.json", br#"{"permissions": {"allow": "x"}}"#, "\"allow\" is not a list"),
        ("claude-code", ".claude/settings.json", br#"{"hooks": {}, "hooks": {}}"#, "twice"),
        ("claude-code", ".claude/settings.json", b"\xff\xfe{\0}\0", "not UTF-8"),
        ("claude-code", ".claude/settings.json/inside", b"", "not a file"),
        ("codex", ".codex/config.toml", b"a = 1\nb = ", "line 2"),
        ("codex", ".codex/config.toml", b"mcp_servers = 1", "not a table"),
    ] {
        let world = World::new();
        world.write(world.home.join(name), content);
        let before = snapshot(&world.home);
        agreed(&world, host, "--write").exits(2).says(cause).says(name.trim_end_matches("/inside"));
        assert_eq!(snapshot(&world.home), before);
    }
}

#[test]
fn a_file_that_is_read_only_or_a_link_to_nothing_is_left_so() {
    let mut world = World::new();
    world.write(world.home.join(".claude/settings.json"), "{}");
    world.chmod(world.home.join(".claude/settings.json"), 0o444);
    world.symlink(world.home.join(".gemini/settings.json"), "missing");
    world.drop_privileges();
    let before = snapshot(&world.home);
    agreed(&world, "claude-code", "--write").exits(2).says("cannot be written");
    agreed(&world, "gemini", "--write").exits(2).says("leads nowhere");
    assert_eq!(snapshot(&world.home), before);
}

#[test]
fn any_layout_of_toml_takes_the_server() {
    for text in
        ["a.b = 1\nc = 2\na.d = 3", "mcp_servers = { other = { command = 'x' } }", "mcp_servers.other.command = 'x'"]
    {
        let world = World::new();
        let config = world.home.join(".codex/config.toml");
        world.write(&config, text);
        agreed(&world, "codex", "--write").exits(0);
        let merged = world.read(&config);
        assert_eq!(toml::from_str::<Value>(&merged).unwrap()["mcp_servers"]["fsgate"]["args"], json!(["serve"]));
        assert!(merged.starts_with(text.trim_end_matches([' ', '}'])), "{merged}");
        agreed(&world, "codex", "--remove").exits(0);
        assert_eq!(toml::from_str::<Value>(&world.read(&config)).unwrap(), toml::from_str::<Value>(text).unwrap());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_inside_a_run_can_change_a_hosts_settings() {
    let world = World::new();
    for option in ["--write", "--remove"] {
        let args = ["run", "--", world.binary.to_str().unwrap(), "setup", "gemini", option];
        world.run_with_input(&args, "y\n").exits(1).says("nothing inside `fsgate run`");
    }
    assert!(!world.exists(world.home.join(".gemini")));
}
