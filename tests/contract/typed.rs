//! Policies, batch files and calls as people type and save them.

use serde_json::{Value, json};

use crate::support::{ALLOW_ALL, World};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_policy_works_where_its_meaning_is_plain() {
    let world = World::new();
    let plain = format!(
        "roots = [{:?}]\n{ALLOW_ALL}# Bob's \"keys\n[[rule]]\neffect = \"deny\"\n\
         actions = [\"filesystem.delete\"]\npaths = [\"*.pem\"]\nreason = \"Bob\u{2019}s #1\"\n",
        world.root
    );
    let texts = [
        plain.replace("\"allow\"", "\"Allow\"").replace("\"deny\"", "\"DENY\""),
        plain.replace("= [", "= ").replace("\"]", "\""),
        plain.replace("[\"filesystem.delete\"]", "\"Delete\""),
        format!("```toml\n{plain}```\n").replace('\n', "\r"),
        plain.replace(" = ", "\u{a0}=\u{a0}"),
        plain.replace("\"*.pem\"", "\u{201c}*.pem\u{201d}").replace("\"deny\"", "\u{2018}deny\u{2019}"),
    ];
    for text in texts.map(String::into_bytes).into_iter().chain([utf16(&plain.replace('\n', "\r\n"))]) {
        world.raw_policy(&text);
        world.files(&["a", "a.pem"]);
        world.delete_file("a").ok();
        world.move_file("a.pem", "a.pem").ok();
        world.delete_file("a.pem").error("denied").says("Bob\u{2019}s #1");
    }
}

#[test]
fn a_duration_may_be_in_any_unit() {
    for (written, read) in [("1y", "1 year"), ("1 month", "30 days"), ("2 Weeks", "14 days"), (" 7\u{a0}D", "7 days")] {
        World::with_policy(&format!("keep = \"{written}\"")).run(&["policy", "check"]).exits(0).says(read);
    }
}

#[test]
fn a_policy_error_shows_the_line_and_the_next_step() {
    for (before, line, advice) in [
        ("", "keep = 7", "\"7d\""),
        ("", "keep = \"7\"", "\"7d\""),
        ("", "keep = \"1M\"", "\"6 months\""),
        ("", "keep = 7d", "quotes"),
        ("", "keep: \"7d\"", "="),
        ("", "keep = \"7d\u{201d}", "curly quote"),
        ("", "// keep", "#"),
        ("", "approver = \"/bin/ask me\"", "list"),
        ("", r#"approver = ["C:\ask"]"#, "backslash"),
        ("", "[rule]", "[[rule]]"),
        (ALLOW_ALL, "keep = \"7d\"", "above the first"),
        (ALLOW_ALL, "actions = \"move\"", "filesystem.write"),
        ("[[rule]]\npaths = \"a\"\n", "effect = \"permit\"", "allow"),
        ("[[rule]]\neffect = \"deny\"\n", "paths = \"a[\"", "[[]"),
    ] {
        let world = World::with_policy(&format!("{before}{line}\n"));
        let failure = world.delete_file("a").error("config-error");
        let (cause, shown) = failure.message().split_once("The line is: ").expect(line);
        assert!(shown == line && cause.contains(advice), "{failure:?}");
    }
}

const BATCH: &str = r#"{"changes": [
  {"op": "make_dir", "path": "d"},
  {"op": "move", "from": "a, ]#", "to": "d//b"}
]}"#;

#[test]
fn a_batch_file_works_where_its_meaning_is_plain() {
    let plain = BATCH;
    let texts = [
        plain.replace("\"}", "\",}").replace("}\n]", "}, // the last\n],"),
        format!("// Bob's \"plan\n# two steps\n{plain}")
            .replace("[\n", "[ /* {\"op\": \"delete\",\n\"path\": \"c\"}, */"),
        plain.replace("  ", "\u{a0}\u{a0}").replace("\"d\"", "\u{201c}d\u{201d}"),
        plain.replace("{\"changes\": ", "").replace("\n]}", ",\n]"),
        format!(r#"{{"tool": "apply_changes", "params": {plain}}}"#),
    ];
    for text in texts.map(String::into_bytes).into_iter().chain([utf16(plain)]) {
        let world = World::allowing();
        world.files(&["a, ]#", "c"]);
        world.run_with_input(&["apply", "-"], text).exits(0);
        assert_eq!(world.names(), ["c", "d", "d/b"]);
    }
}

#[test]
fn a_json_error_shows_the_line_and_the_cause() {
    let world = World::allowing();
    for (from, to, line, cause) in [
        (r#""d"},"#, r#""d"}"#, 3, "expected `,`"),
        (r#""d""#, "'d'", 2, "double quotes"),
        (r#""d""#, r#""d\e""#, 2, "backslash"),
        (r#""from""#, r#""source""#, 3, "source"),
        (r#""from""#, r#""path""#, 3, "move takes"),
        ("\n]}", "\n/* ]}", 4, "comment"),
    ] {
        let text = BATCH.replace(from, to);
        let run = world.unchanged_by(|| world.run_with_input(&["apply", "-"], &text)).exits(1);
        run.says(&format!("line {line}")).says(cause).says(text.lines().nth(line - 1).unwrap().trim());
    }
    for (call, cause) in [
        (r#"{"tool": "delete_file", "params": {"path": "a",}}"#, "comma"),
        ("{\u{201c}tool\u{201d}: 1}", "curly quote"),
        ("{\"tool\":\u{a0}1}", "\\u00a0"),
    ] {
        world.run(&["call", call]).reply().error("invalid-params").says(cause);
    }
}

#[test]
fn a_batch_file_of_unclosed_comments_is_refused() {
    World::allowing().run_with_input(&["apply", "-"], "/* ".repeat(1_000_000)).exits(1).says("line 1");
}

#[test]
fn delete_file_with_recursive_is_told_the_call_to_make() {
    let world = World::allowing();
    world.files(&["old/a"]);
    let call = |recursive| json!({"tool": "delete_file", "params": {"path": "old", "recursive": recursive}});
    assert!(!world.call(&call(false)).error("invalid-params").hint().contains("apply_changes"));
    let failure = world.unchanged_by(|| world.call(&call(true))).error("invalid-params");
    let params: Value = serde_json::from_str(failure.hint().split_once("call apply_changes with ").unwrap().1).unwrap();
    world.call(&json!({"tool": "apply_changes", "params": params})).ok();
    assert!(world.names().is_empty());
}
