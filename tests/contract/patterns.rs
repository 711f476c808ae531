//! Patterns written in the syntax of some other tool.

use crate::support::{ALLOW_ALL, World, rule};

/// A pattern, the files that it is meant for, and a file that it is not meant for.
const MEANT: &[(&str, &[&str], &str)] = &[
    ("app/[id]/page.tsx", &["app/[id]/page.tsx"], "app/id/page.tsx"),
    ("app/[...slug]/*.tsx", &["app/[...slug]/page.tsx"], "app/slug/page.tsx"),
    ("[[...slug]]", &["app/[[...slug]]/page.tsx"], "app/slug"),
    ("[id]/b[0-9].{sql,db}", &["[id]/b1.db"], "[id]/bx.db"),
    ("Film [2020].mkv", &["Film [2020].mkv"], "Film"),
    ("{id}/*.pem", &["{id}/a.pem"], "{id}/a.txt"),
    ("*.{pem, key}", &["a.key"], "key"),
    ("/secrets", &["secrets/a"], "sub/secrets/a"),
    (".pem", &["keys/a.pem"], "a.pem.txt"),
    (".*.pem", &["keys/a.pem"], "apem"),
    ("db/.{SQL,db}", &["db/a.sql", "db/a.db"], "a.sql"),
    ("root/secrets", &["secrets/a"], "sub/secrets/a"),
    ("Root/*.{pem,key}", &["a.key"], "sub/a.key"),
    ("/tmp/*.db", &["tmp/a.db"], "a.db"),
    ("Bob\u{2019}s\u{a0}keys", &["Bob's keys"], "keys"),
    ("Ann's keys - old", &["Ann\u{2019}s\u{a0}keys \u{2013} old"], "keys"),
];

/// Patterns in another tool's syntax, after a part of the advice that each gets.
const FOREIGN: &[(&str, &[&str])] = &[
    ("[0-9]", &["b[[:digit:]].sql", "c[:alpha:]", "[^[:space:]]"]),
    ("{8,9,10}", &["db{1..3}.sql", "db{a..c}", "db{8-10}"]),
    ("{pem,key}", &["*.@(pem|key)", "*.(pem|key)", "*.{pem|key}", "*.[pem,key]", "keys/!(readme)", "id?(_rsa)"]),
    ("regular expression", &["^secret.*$", ".*[.](pem|key)$", "db/.+", "[0-9]+.sql"]),
    ("string of its own", &["*.pem,*.key", "*.pem *.key", "id_rsa; .env", "secrets/ keys/", "a\nb", "*.pem # keys"]),
    ("not expanded", &["$HOME", "%APPDATA%/secret", "conf/${STAGE}/key", "conf/$USER/key"]),
    ("starts with /", &["~me/secret", "C:/secret", "file:///secret"]),
    ("quotes", &["\u{201c}*.pem\u{201d}", "'*.pem'"]),
    ("invisible", &["secret\u{200b}"]),
];

/// A world whose root lies in its home.
fn world_with(rules: &str, call: impl FnOnce(&World)) {
    let mut world = World::new();
    world.root = world.home.join("root");
    world.mkdir("");
    world.policy(rules);
    call(&world);
}

#[test]
fn a_deny_pattern_covers_what_it_was_meant_for() {
    let mut wrong = Vec::new();
    for &(pattern, meant, other) in MEANT {
        world_with(&(rule("deny", "", &[pattern]) + ALLOW_ALL), |world| {
            let others = Some((other, "ok")).filter(|_| !other.is_empty());
            for (path, expected) in meant.iter().map(|&path| (path, "denied")).chain(others) {
                world.files(&[path]);
                if world.delete_file(path).outcome() != expected {
                    wrong.push((pattern, path));
                }
            }
        });
    }
    assert_eq!(wrong, []);
}

#[test]
fn an_allow_pattern_is_read_only_as_written() {
    for &(pattern, meant, _) in MEANT {
        world_with(&rule("allow", "", &[pattern]), |world| {
            world.files(meant);
            meant
                .iter()
                .for_each(|path| assert_eq!(world.delete_file(path).outcome(), "approval-pending", "{pattern}"));
        });
    }
}

#[test]
fn an_ordinary_deny_pattern_gains_no_wider_reading() {
    for (pattern, meant, other) in [
        ("My Documents", "My Documents/a", "Documents/a"),
        ("Tax Returns/*.pdf", "Tax Returns/a.pdf", "Returns/a.pdf"),
        ("* copy.*", "a copy.txt", "a.txt"),
        ("*,v", "a,v", "a"),
        (".cache", ".cache/a", "a.cache"),
        ("./root/a", "root/a", "a"),
        ("*/a", "b/a", "a"),
        (".*rc", ".bashrc", "src/a"),
        ("./.*", ".a", "a"),
        ("secret.*", "secret.txt", "secretary"),
        ("$RECYCLE.BIN", "$RECYCLE.BIN/a", "a.bin"),
        ("~$*", "~$a.docx", "a.docx"),
        ("app/(auth)", "app/(auth)/a", "app/auth/a"),
        ("{{cookiecutter.x}}/*.py", "{{cookiecutter.x}}/a.py", "x/a.py"),
        ("Screenshot *.png", "Screenshot 1.png", "logo.png"),
        ("Invoices, 2024", "Invoices, 2024/a", "2024/a"),
        (".config/Code - OSS", ".config/Code - OSS/a", "OSS"),
        ("*(1).pdf", "a(1).pdf", "a.pdf"),
        (".*.swp", ".a.swp", "a.swp"),
        ("routes/$id.tsx", "routes/$id.tsx", "routes/a.tsx"),
        ("*[\u{200b}]*", "a\u{200b}", "a"),
        ("*[\u{a0}-\u{ff}]*", "\u{e9}", "a"),
        (".", "a/b", ""),
        ("./", "a", ""),
    ] {
        let world = World::with_policy(&(rule("deny", "", &[pattern]) + ALLOW_ALL));
        world.files(&[meant]);
        world.delete_file(meant).error("denied");
        if !other.is_empty() {
            world.files(&[other]);
            assert_eq!(world.delete_file(other).outcome(), "ok", "{pattern}");
        }
    }
}

#[test]
fn a_refused_pattern_is_told_how_to_be_written() {
    for (pattern, advice) in [
        ("**.pem", "write *"),
        ("a[", "[[]"),
        (r".*\.pem", "regular expression"),
        (r"C:\keys", "use /"),
        ("${HOME}/keys", "~/"),
        ("{a,{b,c}}", "{a,b,c}"),
        ("!keep", "./!"),
        ("~", "~/"),
    ] {
        World::with_policy(&rule("deny", "", &[pattern])).run(&["policy", "check"]).exits(2).says(advice);
    }
}

#[test]
fn a_guard_in_another_syntax_is_refused_and_an_allow_pattern_is_remarked_on() {
    for &(advice, patterns) in FOREIGN {
        for pattern in patterns {
            World::with_policy(&rule("deny", "", &[pattern])).delete_file("a").error("config-error").says(advice);
            World::with_policy(&rule("allow", "", &[pattern])).run(&["policy", "check"]).exits(0).says(advice);
        }
    }
}

#[test]
fn check_remarks_on_doubtful_patterns_alone() {
    let check = |effect, patterns: &[&str]| World::with_policy(&rule(effect, "", patterns)).run(&["policy", "check"]);
    check("allow", &["app/[id]"]).exits(0).says("[[]id]");
    check("allow", &[".log"]).exits(0).says("*.log");
    check("deny", &[".*.xyz"]).exits(0).says("*.xyz");
    world_with(&rule("allow", "", &["root/tmp"]), |world| drop(world.run(&["policy", "check"]).says("./tmp")));
    check("deny", &["secrets keys"]).exits(0).says("one name");
    for effect in ["allow", "deny"] {
        let run = check(effect, &["*.{pem,key}", "./db/**", "b[0-9]*.[ch]", "/tmp/x", "~/My Files", ".env.*"]).exits(0);
        assert!(!run.stdout.contains("Line "), "{run:?}");
    }
}
