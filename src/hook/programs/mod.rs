//! What each program does with its arguments. One that is not named here is taken to delete and move nothing.

mod arguments;
mod find;
mod fsgate;
mod git;
mod wrappers;

pub(super) use arguments::Arguments;

use super::{
    findings::{Findings, MoveOptions},
    patch,
    shell::Lines,
    word::{SOME_TEXT, Word, joined},
};

/// A program about to be started.
#[derive(Clone)]
pub(super) struct Invocation {
    /// Its name, and then its arguments.
    pub(super) words: Vec<Word>,
    pub(super) folder: Word,
    /// Those that the command line sets for it.
    pub(super) variables: Vec<(String, Word)>,
    pub(super) input: Lines,
}

/// What else a program does that the shell has to follow.
pub(super) enum Next {
    Prints(Lines),
    Runs(Vec<Invocation>),
    Interprets { script: String, arguments: Vec<Word> },
}

const NOTHING: Next = Next::Prints(None);

impl Invocation {
    fn arguments(&self) -> &[Word] {
        &self.words[1..]
    }

    fn paths(&self, words: &[Word]) -> Vec<Word> {
        words.iter().map(|word| word.within(&self.folder)).collect()
    }

    fn starting(&self, words: Vec<Word>) -> Self {
        Self { words, folder: self.folder.clone(), variables: self.variables.clone(), input: self.input.clone() }
    }

    fn input_text(&self) -> Option<String> {
        Some(self.input.as_ref()?.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n"))
    }
}

pub(super) fn examine(invocation: &Invocation, findings: &mut Findings) -> Next {
    let (name, words) = (invocation.words[0].name(), invocation.arguments());
    // Homebrew puts a g before the names of the GNU tools.
    match name {
        "rm" | "grm" | "rmdir" | "unlink" | "shred" | "rimraf" => remove(name, invocation, findings),
        "mv" | "gmv" => move_files("`mv`", invocation, words, findings),
        "git" => git::examine(invocation, findings),
        "fsgate" => fsgate::examine(invocation, findings),
        "apply_patch" | "applypatch" => {
            let text = words.first().map(|patch| patch.text.clone()).or_else(|| invocation.input_text());
            patch::examine(&text.unwrap_or_default(), &invocation.folder, findings);
        }
        "mkdir" => {
            let folders = invocation.paths(&Arguments::parse(words, "-m --mode").operands);
            folders.iter().for_each(|folder| findings.make_folder(folder));
        }
        "find" | "gfind" => return find::examine(invocation, findings),
        "mktemp" => return Next::Prints(new_temporary_file(findings)),
        "pwd" => return Next::Prints(Some(vec![invocation.folder.clone()])),
        "echo" => {
            let words: Vec<_> = Arguments::parse_leading(words, "").operands.iter().map(Word::vague).collect();
            return Next::Prints(Some(vec![Word::new(joined(&words))]));
        }
        "cat" if words.is_empty() => return Next::Prints(invocation.input.clone()),
        _ => return wrappers::examine(invocation),
    }
    NOTHING
}

fn remove(name: &str, invocation: &Invocation, findings: &mut Findings) {
    let arguments = Arguments::parse(invocation.arguments(), if name == "shred" { "-n -s" } else { "" });
    if !arguments.has("--help --version") {
        let recursive = name == "rimraf" || arguments.has("-r -R --recursive");
        let missing_ok = name == "rimraf" || arguments.has("-f --force");
        findings.delete(&format!("`{name}`"), &invocation.paths(&arguments.operands), recursive, missing_ok);
    }
}

fn move_files(program: &str, invocation: &Invocation, words: &[Word], findings: &mut Findings) {
    const TARGET: &str = "-t --target-directory";
    let arguments = Arguments::parse(words, &format!("{TARGET} -S --suffix"));
    let mut paths = invocation.paths(&arguments.operands);
    let target = arguments.values(TARGET).last().map(|folder| folder.within(&invocation.folder));
    let options = MoveOptions {
        is_into_folder: arguments.has(&format!("{TARGET} -T --no-target-directory")).then_some(target.is_some()),
        keeps_existing: arguments.has("-n --no-clobber -i --interactive -u --update -b --backup"),
        makes_parents: false,
    };
    let Some(destination) = target.or_else(|| paths.pop()).filter(|_| !arguments.has("--help --version")) else {
        return;
    };
    // One pattern or variable may give both the source and the destination.
    if paths.is_empty() && destination.exact().is_none() {
        paths.push(destination.vague());
    }
    findings.move_to(program, &paths, &destination, options);
}

/// Wherever `mktemp` makes its file, that file is new, so it counts as temporary.
fn new_temporary_file(findings: &mut Findings) -> Lines {
    let path = Word::new(format!("{}/tmp.XXXXXXXXXX{SOME_TEXT}", findings.places.temporary.first()?.display()));
    findings.make_folder(&path);
    Some(vec![path])
}
