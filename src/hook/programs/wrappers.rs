//! Programs that start another command.

use super::{Arguments, Invocation, NOTHING, Next};
use crate::hook::word::{Word, joined};

/// Each wrapper, its options that take a value, and how many operands it has before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("bunx", "", 0),
    ("busybox", "", 0),
    ("caffeinate", "-t -w", 0),
    ("command", "", 0),
    ("doas", "-u -C", 0),
    ("env", "-u --unset -C --chdir -S --split-string -P", 0),
    ("exec", "-a", 0),
    ("flock", "-w --timeout -E", 1),
    ("gtimeout", "-k --kill-after -s --signal", 1),
    ("ionice", "-c --class -n --classdata", 0),
    ("nice", "-n --adjustment", 0),
    ("nocorrect", "", 0),
    ("noglob", "", 0),
    ("nohup", "", 0),
    ("npx", "-p --package", 0),
    ("setsid", "", 0),
    ("shx", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("sudo", "-u --user -g --group -C -D --chdir -h -p --prompt -r -t -T -U", 0),
    ("time", "-f --format -o --output", 0),
    ("timeout", "-k --kill-after -s --signal", 1),
];
/// Programs whose subcommand `run`, `exec` or `dlx` starts a command.
const RUNNERS: [&str; 8] = ["bundle", "conda", "npm", "pipenv", "pnpm", "poetry", "uv", "yarn"];
const RUNNERS_OPTIONS: &str = "--with --python --project --extra --group -n --name -p";

pub(super) fn examine(invocation: &Invocation) -> Next {
    let (name, words) = (invocation.words[0].name(), invocation.arguments());
    match name {
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" => shell(invocation),
        "source" | "." if joined(words) == "/dev/stdin" => interpret(invocation.input_text(), &[]),
        "watch" => interpret(Some(joined(&Arguments::parse_leading(words, "-n --interval").operands)), &[]),
        "xargs" | "gxargs" => xargs(invocation),
        "parallel" => {
            let command = Arguments::parse_leading(words, "-j --jobs -n -N -I").operands;
            interpret(Some(joined(&[command, vec![Word::unknown()]].concat())), &[])
        }
        "fd" | "fdfind" => {
            let is_exec = |word: &Word| ["-x", "--exec", "-X", "--exec-batch"].contains(&&*word.text);
            let Some(at) = words.iter().position(is_exec).filter(|at| at + 1 < words.len()) else { return NOTHING };
            Next::Runs(vec![invocation.starting([&words[at + 1..], &[Word::unknown()]].concat())])
        }
        _ if RUNNERS.contains(&name) => match words.split_first() {
            Some((verb, rest))
                if ["exec", "dlx"].contains(&&*verb.text) || (verb.text == "run" && !name.ends_with("npm")) =>
            {
                Next::Runs(vec![invocation.starting(Arguments::parse_leading(rest, RUNNERS_OPTIONS).operands)])
            }
            Some((program, _)) if program.text == "rimraf" => Next::Runs(vec![invocation.starting(words.to_vec())]),
            _ => NOTHING,
        },
        _ => match WRAPPERS.iter().find(|(known, ..)| *known == name) {
            Some(&(_, with_value, skipped)) => wrapper(invocation, with_value, skipped),
            None => NOTHING,
        },
    }
}

fn wrapper(invocation: &Invocation, with_value: &str, skipped: usize) -> Next {
    let (name, arguments) = (invocation.words[0].name(), Arguments::parse_leading(invocation.arguments(), with_value));
    let mut words = arguments.operands.get(skipped..).unwrap_or_default();
    if name == "command" && arguments.has("-v -V") {
        return NOTHING;
    }
    if let Some(line) = arguments.values("-S --split-string").next() {
        return interpret(Some(format!("{} {}", line.text, joined(words))), &[]);
    }
    if let ("flock", [option, script]) = (name, words)
        && option.text == "-c"
    {
        return interpret(Some(script.text.clone()), &[]);
    }
    let mut inner = invocation.starting(Vec::new());
    while let Some((name, value)) = words.first().and_then(|word| word.text.split_once('=')) {
        inner.variables.push((name.into(), Word::new(value)));
        words = &words[1..];
    }
    for folder in arguments.values(if name == "env" { "-C --chdir" } else { "-D --chdir" }) {
        inner.folder = folder.within(&inner.folder);
    }
    Next::Runs(vec![Invocation { words: words.to_vec(), ..inner }])
}

fn shell(invocation: &Invocation) -> Next {
    let arguments = Arguments::parse_leading(invocation.arguments(), "-o -O --rcfile --init-file");
    match &arguments.operands[..] {
        _ if arguments.has("-n") => NOTHING,
        [script, rest @ ..] if arguments.has("-c") => {
            interpret(Some(script.text.clone()), rest.get(1..).unwrap_or_default())
        }
        [file, ..] if !arguments.has("-s") && file.text != "-" => NOTHING,
        operands => interpret(invocation.input_text(), operands),
    }
}

fn interpret(script: Option<String>, arguments: &[Word]) -> Next {
    script.map_or(NOTHING, |script| Next::Interprets { script, arguments: arguments.to_vec() })
}

fn xargs(invocation: &Invocation) -> Next {
    let with_value = "-I -J -n -P -L -s -d -E -a -R -S --max-args --max-procs --delimiter --arg-file";
    let arguments = Arguments::parse_leading(invocation.arguments(), with_value);
    let lines = invocation.input.clone().filter(|_| !arguments.has("-a --arg-file"));
    let lines = lines.unwrap_or_else(|| vec![Word::unknown()]);
    let placeholder = arguments.values("-I -J --replace").next().map(|word| word.text.as_str());
    let placeholder = placeholder.or(arguments.has("-i --replace").then_some("{}"));
    let split = |line: &Word| match line.exact() {
        // It has quotes of its own, and other ways to split.
        Some(text) if text.contains(['\'', '"', '\\']) || arguments.has("-0 --null -d --delimiter") => {
            vec![Word::unknown()]
        }
        Some(text) if placeholder.is_some() => text.lines().map(Word::new).collect(),
        Some(text) => text.split_whitespace().map(Word::new).collect(),
        None => vec![line.clone()],
    };
    let items: Vec<Word> = lines.iter().flat_map(split).collect();
    let commands = match placeholder {
        _ if arguments.operands.is_empty() => Vec::new(),
        Some(placeholder) => items.iter().map(|item| filled(&arguments.operands, placeholder, item)).collect(),
        None => vec![[arguments.operands.clone(), items].concat()],
    };
    Next::Runs(commands.into_iter().map(|words| Invocation { input: None, ..invocation.starting(words) }).collect())
}

/// The command with `item` wherever it has the placeholder.
pub(super) fn filled(command: &[Word], placeholder: &str, item: &Word) -> Vec<Word> {
    let fill = |word: &Word| match word.text == placeholder {
        true => item.clone(),
        false => Word { text: word.text.replace(placeholder, &item.vague().text), wildcards: word.wildcards },
    };
    command.iter().map(fill).collect()
}
