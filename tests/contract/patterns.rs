//! Patterns written in the syntax of some other tool.

use crate::support::{ALLOW_ALL, World, rule};

/// A pattern, the files that it is meant for, and a file that it is not meant for.
const MEANT: &[(&str, &[&str], &str)] = &[
    ("app/[id]/page.tsx", &["app/[id]/page.tsx"], "app/id/page.tsx"),
    ("app/[...slug]/*.tsx", &["app/[...slug]/page.tsx"], "app/slug/page.tsx"),
    ("[[...slug]]", &["app/[[...slug]]/page.tsx"], "app/slug"),
    ("[id]/b[0-9].{sql,db}", &["[id]/b1.db"], "[id]/bx.db"),
    ("Film [2020].mkv", &["Film [2020].mkv"], "Film"),
    ("{id}/*.{pem,key}", &["{id}/a.key"], "{id}/a.txt"),
    ("*.{pem, key}", &["a.key"], "key"),
    ("*.{pem|key}", &["a.pem", "a.key"], "a.txt"),
    ("*.[pem,key]", &["a.pem", "a.key"], "a.txt"),
    ("b[[:digit:]].sql", &["b1.sql"], "bx.sql"),
    ("c[[:alpha:][:punct:]][:digit:]", &["cx1", "c_1"], "c11"),
    ("db{1..3}.sql", &["db1.sql", "db3.sql"], "db4.sql"),
    ("db{08..10}{a..b}", &["db08a", "db10b"], "db11a"),
    ("db{1..99999}.sql", &["db7.sql", "db54321.sql"], "dbx.sql"),
    ("{1..40}-{1..40}-{1..40}.db", &["40-40-40.db"], "x.db"),
    ("*.@(pem|key)", &["a.pem", "a.key"], "a.txt"),
    ("id?(_rsa).+([0-9])", &["id.1", "id_rsa.123"], "id.x"),
    ("keys/!(readme)", &["keys/id"], "id"),
    ("*.(pem|key)", &["a.key"], "a.txt"),
    ("/secrets", &["secrets/a"], "sub/secrets/a"),
    ("/tmp/*.db", &["tmp/a.db"], "a.db"),
    ("^secret.*$", &["secret-1"], "no-secret"),
    (".*[.](pem|key)$", &["a.pem", "sub/a.key"], "a.txt"),
    ("(^|/)secrets/.*", &["secrets/a", "sub/secrets/b/c"], "a"),
    ("secrets/.*", &["secrets/a"], "a"),
    (".*.pem", &["a.pem"], "a.txt"),
    ("^db/.+[0-9]+.ya?ml$", &["db/a12.yml", "db/sub/a1.yaml"], "db/a.yml"),
    ("*.pem,*.key", &["a.pem", "a.key"], "a.txt"),
    ("secrets, keys; vault|safe", &["secrets/a", "keys/a", "vault", "safe"], "a"),
    ("*.pem *.{key,crt} id_rsa", &["a.pem", "a.crt", "id_rsa"], "a"),
    ("*.pem\n*.key", &["a.pem", "a.key"], "a"),
    ("*.pem # keys", &["a.pem"], "keys"),
    ("~me/root/secret", &["secret"], "a"),
    ("$HOME", &["a"], ""),
    ("%USERPROFILE%/root/secret", &["secret"], "a"),
    ("%APPDATA%/secret", &["sub/secret"], "a"),
    ("conf/${STAGE}/$USER/key", &["conf/live/me/key"], "conf/key"),
    ("C:/Users/me/root/secret", &["secret"], "a"),
    ("C:/root/secret", &["secret"], "a"),
    ("\u{201c}*.pem\u{201d}", &["a.pem"], "a"),
    ("'*.pem'", &["a.pem"], "a"),
    ("Bob\u{2019}s\u{a0}keys", &["Bob's keys"], "keys"),
    ("Ann's keys - old", &["Ann\u{2019}s\u{a0}keys \u{2013} old"], "keys"),
    ("secret\u{200b}", &["secret"], "a"),
    ("My%20Keys", &["My Keys"], "Keys"),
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
        (".*rc", ".bashrc", "src/a"),
        ("./.*", ".a", "a"),
        ("secret.*", "secret.txt", "secretary"),
        ("$RECYCLE.BIN", "$RECYCLE.BIN/a", "a.bin"),
        ("~$*", "~$a.docx", "a.docx"),
        ("app/(auth)", "app/(auth)/a", "app/auth/a"),
        ("{{cookiecutter.x}}/*.py", "{{cookiecutter.x}}/a.py", "x/a.py"),
        ("*\u{200b}*", "a\u{200b}", "a"),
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
fn check_remarks_on_doubtful_patterns_alone() {
    let check = |effect, patterns: &[&str]| World::with_policy(&rule(effect, "", patterns)).run(&["policy", "check"]);
    check("deny", &["*.{pem, key}"]).exits(0).says(r#"also read as "*.key""#);
    check("allow", &["*.{log, tmp}"]).exits(0).says(r#""*.tmp""#).says("only as written");
    check("allow", &["app/[id]"]).exits(0).says("[[]id]");
    check("deny", &["$SECRETS"]).exits(0).says("not expanded");
    check("deny", &["secrets keys"]).exits(0).says("one name");
    for effect in ["allow", "deny"] {
        let run = check(effect, &["*.{pem,key}", "./db/**", "b[0-9]*.[ch]", "/tmp/x", "~/My Files", ".env.*"]).exits(0);
        assert!(!run.stdout.contains("Line "), "{run:?}");
    }
}
