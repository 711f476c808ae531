//! What programs print, where that tells something about the paths that a later command gets.

use super::{Arguments, Invocation};
use crate::hook::{
    findings::Findings,
    shell::Lines,
    word::{SOME_TEXT, Word, joined},
};

pub(super) fn of(invocation: &Invocation, findings: &mut Findings) -> Lines {
    let words = invocation.arguments();
    let line = match (invocation.words[0].name(), words) {
        ("cat", []) => return invocation.input.clone(),
        // Wherever `mktemp` makes its file, that file is new, so it counts as temporary.
        ("mktemp", _) => {
            let path = Word::new(format!("{}/tmp.XXXXXXXXXX{SOME_TEXT}", findings.places.temporary.first()?.display()));
            findings.make_folder(&path);
            path
        }
        ("pwd", _) => invocation.folder.clone(),
        ("echo", _) => {
            let words: Vec<_> = Arguments::parse_leading(words, "").operands.iter().map(Word::vague).collect();
            Word::new(joined(&words))
        }
        ("printf", [format]) if !format.text.contains('%') => Word::new(format.text.replace(r"\n", "\n")),
        ("which", [program]) => on_path(program),
        ("command", [option, program]) if option.text == "-v" => on_path(program),
        ("date", [format]) if format.text.starts_with('+') && !format.text.contains(' ') => Word::new(SOME_TEXT),
        ("seq" | "uuidgen" | "whoami", _) => Word::new(SOME_TEXT),
        _ => return None,
    };
    Some(vec![line])
}

fn on_path(program: &Word) -> Word {
    Word::new(format!("{SOME_TEXT}/{}", program.text))
}
