//! One simple command: its assignments and redirections, and the builtins that change what later commands mean.

use brush_parser::ast::{
    Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect, SimpleCommand,
};

use super::{Lines, Shell, scope::ARGUMENTS};
use crate::hook::{
    programs::{self, Arguments, Invocation, Next},
    word::{Word, joined},
};

const DECLARATIONS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

impl Shell<'_> {
    pub(super) fn simple(&mut self, command: &SimpleCommand) -> Lines {
        let (mut words, mut assigned) = (Vec::new(), Vec::new());
        let name = command.word_or_name.clone().map(Item::Word);
        let (before, after) = (command.prefix.iter().flat_map(|it| &it.0), command.suffix.iter().flat_map(|it| &it.0));
        let is_declaration = command.word_or_name.as_ref().is_some_and(|name| DECLARATIONS.contains(&&*name.value));
        for item in before.chain(&name).chain(after) {
            match item {
                Item::AssignmentWord(assignment, _) if words.is_empty() || is_declaration => {
                    let (name, value) = self.assignment(assignment);
                    if command.word_or_name.is_none() || is_declaration {
                        self.scope.set(&name, value.clone());
                    }
                    assigned.push((name, value));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => words.extend(self.arguments(&word.value)),
                Item::IoRedirect(redirect) => self.redirect(redirect),
                Item::ProcessSubstitution(_, subshell) => {
                    self.subshell(|shell| shell.list(&subshell.list));
                    words.push(Word::unknown());
                }
            }
        }
        if words.first().is_some_and(|name| name.text == "export") {
            let names = assigned.iter().map(|(name, _)| name).chain(words[1..].iter().map(|word| &word.text));
            names.for_each(|name| self.scope.export(name));
        }
        let variables = self.scope.exports().chain(assigned).map(|(name, value)| (name, Word::new(joined(&value))));
        let variables = variables.collect();
        self.run(Invocation { words, folder: self.scope.folder.clone(), variables, input: self.input.clone() })
    }

    fn assignment(&mut self, assignment: &Assignment) -> (String, Vec<Word>) {
        let value = match &assignment.value {
            AssignmentValue::Scalar(word) => vec![self.text(&word.value)],
            AssignmentValue::Array(words) => words.iter().flat_map(|(_, word)| self.arguments(&word.value)).collect(),
        };
        match &assignment.name {
            AssignmentName::VariableName(name) if !assignment.append => (name.clone(), value),
            AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _) => {
                (name.clone(), vec![Word::unknown()])
            }
        }
    }

    pub(super) fn redirect(&mut self, redirect: &IoRedirect) {
        match redirect {
            IoRedirect::HereDocument(_, document) => {
                let text = &document.doc.value;
                self.input =
                    Some(vec![if document.requires_expansion { self.here_document(text) } else { Word::new(text) }]);
            }
            IoRedirect::HereString(_, word) => self.input = Some(vec![self.text(&word.value)]),
            IoRedirect::OutputAndError(word, _) => drop(self.text(&word.value)),
            IoRedirect::File(_, kind, target) => {
                let lines = match target {
                    IoFileRedirectTarget::ProcessSubstitution(_, inner) => {
                        self.subshell(|shell| shell.list(&inner.list))
                    }
                    IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word) => {
                        let path = self.text(&word.value).within(&self.scope.folder);
                        if matches!(kind, IoFileRedirectKind::Write | IoFileRedirectKind::Clobber) {
                            self.findings.make_file(&path);
                        }
                        None
                    }
                    IoFileRedirectTarget::Fd(_) => None,
                };
                if matches!(kind, IoFileRedirectKind::Read) {
                    self.input = lines;
                }
            }
        }
    }

    fn run(&mut self, invocation: Invocation) -> Lines {
        self.deeper(|shell| Ok(shell.run_builtin_or_program(invocation)))?
    }

    fn run_builtin_or_program(&mut self, invocation: Invocation) -> Lines {
        let (name, arguments) = invocation.words.split_first()?;
        // While it runs it is out of the table, which ends recursion and lets it call the program of its own name.
        if let Some(function) = self.scope.functions.remove(&name.text) {
            let outer = self.variable(ARGUMENTS);
            self.scope.set(ARGUMENTS, arguments.to_vec());
            self.perhaps(|shell| shell.compound(&function.0));
            self.scope.set(ARGUMENTS, outer);
            self.scope.functions.insert(name.text.clone(), function);
            return None;
        }
        let operands = || Arguments::parse(arguments, "").operands;
        match name.text.as_str() {
            "cd" | "pushd" => {
                let target = operands().into_iter().next().unwrap_or_else(|| Word::new(joined(&self.variable("HOME"))));
                let is_earlier = target.text == "-" || target.text.starts_with('+');
                self.scope.folder =
                    if is_earlier { Word::unknown() } else { target.within(&self.scope.folder).vague() };
            }
            "popd" => self.scope.folder = Word::unknown(),
            "eval" => return self.script(&joined(arguments)),
            "trap" => self.scope.traps.extend(operands().into_iter().next().map(|command| command.text)),
            "shift" | "set" => self.scope.forget(ARGUMENTS),
            "read" | "unset" | "mapfile" | "readarray" | "getopts" => {
                arguments.iter().for_each(|name| self.scope.forget(&name.text));
                // A line of `find` stands for all that it finds.
                if let ("read", [variable], Some([line])) =
                    (&*name.text, &Arguments::parse(arguments, "-d").operands[..], invocation.input.as_deref())
                    && line.exact().is_none()
                    && !line.text.contains('\n')
                {
                    self.scope.set(&variable.text, vec![line.vague()]);
                }
            }
            // These can change what a wildcard matches.
            "shopt" | "setopt" => self.findings.give_no_call(),
            _ => return self.run_program(&invocation),
        }
        None
    }

    fn run_program(&mut self, invocation: &Invocation) -> Lines {
        match programs::examine(invocation, self.findings) {
            Next::Prints(lines) => lines,
            Next::Runs(inner) => super::only(inner.into_iter().map(|inner| self.run(inner)).collect()),
            Next::Interprets { script, arguments } => self.subshell(|shell| {
                shell.scope = shell.scope.of_child();
                shell.scope.folder = invocation.folder.clone();
                shell.scope.set(ARGUMENTS, arguments);
                for (name, value) in &invocation.variables {
                    shell.scope.set(name, vec![value.clone()]);
                    shell.scope.export(name);
                }
                shell.script(&script)
            }),
        }
    }
}
