//! `find`, which deletes by itself and starts other commands.

use super::{Invocation, Next, wrappers::filled};
use crate::hook::{
    findings::Findings,
    word::{SOME_TEXT, WILDCARDS, Wildcards, Word},
};

pub(super) fn examine(invocation: &Invocation, findings: &mut Findings) -> Next {
    let words = invocation.arguments();
    let is_leading_option = |word: &&Word| ["-H", "-L", "-P", "-E", "-X", "-d", "-s", "-x"].contains(&&*word.text);
    let (options, words) = words.split_at(words.iter().take_while(is_leading_option).count());
    let is_start = |word: &&Word| !word.text.starts_with(['-', '(', '!']);
    let (starts, mut expression) = words.split_at(words.iter().take_while(is_start).count());
    let starts = if starts.is_empty() { vec![invocation.folder.clone()] } else { invocation.paths(starts) };

    let (mut tests, mut commands, mut deletes) = (Vec::new(), Vec::new(), false);
    while let Some((word, rest)) = expression.split_first() {
        expression = rest;
        match word.text.as_str() {
            "-delete" => deletes = true,
            "-print" | "-print0" | "-depth" => {}
            action @ ("-exec" | "-execdir" | "-ok" | "-okdir") => {
                let length = rest.iter().take_while(|word| word.text != ";" && word.text != "+").count();
                commands.push((&rest[..length], action.ends_with("dir")));
                expression = rest.get(length + 1..).unwrap_or_default();
            }
            "-name" | "-iname" | "-path" | "-regex" if !rest.is_empty() => {
                tests.extend([word, &rest[0]]);
                expression = &rest[1..];
            }
            _ => tests.push(word),
        }
    }
    let follows_links =
        options.iter().chain(tests.iter().copied()).any(|word| ["-L", "-H", "-follow"].contains(&&*word.text));
    // A command is a test too, for whatever comes after it.
    let is_plain = commands.len() + usize::from(deletes) <= 1;
    let matches = |start| match follows_links {
        true => Word::unknown(),
        false => as_glob(start, &tests).filter(|_| is_plain).unwrap_or_else(|| start.and_below()),
    };
    let found: Vec<Word> = starts.iter().map(matches).collect();
    if deletes {
        findings.delete("`find -delete`", &found, false, false);
    }
    if commands.is_empty() {
        let prints_paths = !tests.iter().any(|word| word.text == "-printf");
        return Next::Prints(Some(found).filter(|_| prints_paths));
    }
    let started = commands.iter().flat_map(|&(command, is_in_its_folder)| {
        found.iter().map(move |item| {
            let folder = if is_in_its_folder { Word::new(SOME_TEXT) } else { invocation.folder.clone() };
            Invocation { folder, ..invocation.starting(filled(command, "{}", item)) }
        })
    });
    Next::Runs(started.collect())
}

/// The glob for a search by name alone, or by name for folders.
fn as_glob(start: &Word, tests: &[&Word]) -> Option<Word> {
    let tests: Vec<&str> = tests.iter().map(|word| word.exact()).collect::<Option<_>>()?;
    // A glob does not enter a folder that it matches either.
    let (name, ending) = match *tests.strip_suffix(&["-prune"]).unwrap_or(&tests) {
        ["-name", name] => (name, ""),
        ["-name", name, "-type", "d"] | ["-type", "d", "-name", name] => (name, "/"),
        _ => return None,
    };
    let start = start.exact().filter(|start| !start.contains(WILDCARDS) && !name.contains('/'))?;
    Some(Word { text: format!("{}/**/{name}{ending}", start.trim_end_matches('/')), wildcards: Wildcards::Glob })
}
