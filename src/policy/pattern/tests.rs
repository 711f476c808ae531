//! The matcher, checked against `globset`.

use std::path::Path;

use globset::GlobBuilder;
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::Compiler;
use crate::{path::View, text::folded};

/// `None` if the pattern is refused. The path starts at a root.
fn covers(text: &str, loose: bool, path: &str) -> Option<bool> {
    let mut compiler =
        Compiler { home: Some(Path::new("/no-such-home")), view: &mut View::new(), pattern_links: Vec::new() };
    Some(compiler.compile(text, loose).ok()?.iter().any(|pattern| {
        let part = if pattern.is_folded { folded(path) } else { path.into() };
        pattern.covers(&format!("/no-such-root/{part}"), [&part].into_iter(), false)
    }))
}

fn globset_covers(text: &str, path: &str) -> bool {
    let text = if text.contains('/') { text.to_owned() } else { format!("**/{text}") };
    let glob = GlobBuilder::new(&text).literal_separator(true).build().unwrap().compile_matcher();
    Path::new(path).ancestors().any(|path| path != Path::new("") && glob.is_match(path))
}

fn joined(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces.split('_').collect::<Vec<_>>()), 1..=most).prop_map(|pieces| pieces.concat())
}

fn any_path() -> impl Strategy<Value = String> {
    vec(joined("a_a_b_B_.c", 2), 1..5).prop_map(|names| names.join("/"))
}

fn any_glob() -> impl Strategy<Value = String> {
    let name = joined("a_b_B_.c_*_*_?_[a-b]_[B.]_{a,b.c}", 2);
    let name = prop_oneof![4 => name.prop_map(|name| name.replace("**", "*")), 1 => Just("**".to_owned())];
    vec(name, 1..4).prop_map(|names| names.join("/"))
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn allow_matches_what_globset_does_and_deny_no_less(text in any_glob(), paths in vec(any_path(), 8)) {
        for path in paths {
            let expected = globset_covers(&text, &path);
            prop_assert_eq!(covers(&text, false, &path), Some(expected), "{}", path);
            prop_assert!(!expected || covers(&text, true, &path) == Some(true), "{}", path);
        }
    }

    #[test]
    fn a_deny_pattern_copied_from_a_path_covers_it_or_is_refused(
        text in joined("a_B_1_\u{e9}_\u{2019}_/a_[_]_[a]_{_}_{a}_(_)_|_,_ _._.._*_?_!_^_$_%_+_@_[:_:]_-_~_'", 8),
    ) {
        let text = format!("x{text}");
        prop_assert_ne!(covers(&text, true, &text), Some(false));
    }
}
