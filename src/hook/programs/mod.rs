//! What each program does with its arguments. One that is not named here is taken to delete and move nothing.

mod arguments;
mod find;
mod fsgate;
mod git;
mod output;
mod wrappers;

pub(super) use arguments::Arguments;

use super::{
    findings::{Findings, MoveOptions},
    patch,
    shell::Lines,
    word::{WILDCARDS, Word},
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
    // `npx` takes a version after the name.
    let name = invocation.words[0].name().split('@').next().unwrap_or_default();
    let words = invocation.arguments();
    // Homebrew puts a g before the names of the GNU tools.
    match name {
        "rm" | "grm" | "rmdir" | "unlink" | "shred" | "rimraf" | "del-cli" => remove(name, invocation, findings),
        "rsync" => rsync(invocation, findings),
        "sed" | "gsed" => sed(invocation, findings),
        "mv" | "gmv" => move_files("`mv`", invocation, words, findings),
        "git" => {
            git::examine(invocation, findings);
            return Next::Prints(git::output(invocation));
        }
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
        _ if let Some(lines) = output::of(invocation, findings) => return Next::Prints(Some(lines)),
        _ => return wrappers::examine(invocation),
    }
    NOTHING
}

fn remove(name: &str, invocation: &Invocation, findings: &mut Findings) {
    let arguments = Arguments::parse(invocation.arguments(), if name == "shred" { "-n -s" } else { "" });
    if !arguments.has("--help --version") {
        let takes_all = matches!(name, "rimraf" | "del-cli");
        let (recursive, missing_ok) = (arguments.has("-r -R --recursive"), arguments.has("-f --force"));
        let mut paths = invocation.paths(&arguments.operands);
        // A call would delete the files that `rmdir` passes over, and these programs match wildcards by themselves.
        let differs = |path: &&mut Word| match name {
            "rmdir" => !findings.is_folder(path) || arguments.has("-p --parents"),
            _ => takes_all && path.text.contains(WILDCARDS),
        };
        paths.iter_mut().filter(differs).for_each(|path| *path = path.some_of());
        findings.delete(&format!("`{name}`"), &paths, takes_all || recursive, takes_all || missing_ok);
    }
}

fn rsync(invocation: &Invocation, findings: &mut Findings) {
    let with_value = "-e -f --rsh --filter --exclude --include --exclude-from --include-from --files-from";
    let arguments = Arguments::parse(invocation.arguments(), with_value);
    let Some((destination, sources)) = arguments.operands.split_last().filter(|_| !arguments.has("-n --dry-run"))
    else {
        return;
    };
    let is_local = |word: &&Word| !word.text.split('/').next().unwrap_or_default().contains(':');
    let mirrors = arguments.has("--del --delete --delete-before --delete-during --delete-after --delete-excluded");
    // A destination that an unknown variable names is most often another machine.
    if mirrors && is_local(&destination) && findings.is_folder(&destination.within(&invocation.folder)) {
        findings.change_below("`rsync --delete`", &destination.within(&invocation.folder));
    }
    for source in sources.iter().filter(is_local).filter(|_| arguments.has("--remove-source-files")) {
        findings.change_below("`rsync --remove-source-files`", &source.within(&invocation.folder));
    }
}

/// `sed -i.bak` is the one spelling that works on both Linux and macOS, and its backup is removed at once.
fn sed(invocation: &Invocation, findings: &mut Findings) {
    let arguments = Arguments::parse(invocation.arguments(), "-i -e -f");
    for suffix in arguments.values("-i").filter(|suffix| suffix.text.starts_with('.')) {
        for path in invocation.paths(&arguments.operands) {
            findings.make_file(&Word { text: format!("{}{}", path.text, suffix.text), ..path });
        }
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
