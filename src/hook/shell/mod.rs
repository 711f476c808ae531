//! Follows a command line as a shell would, into every branch, and hands each program's arguments to `programs`.

mod command;
mod expand;
mod parse;
mod reword;
mod scope;

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, Command, CompoundCommand, CompoundList, ExtendedTestExpr, ForClauseCommand, Pipeline,
    SeparatorOperator,
};
pub(super) use parse::STACK_BYTES;
use scope::{ARGUMENTS, Scope};

use super::{
    findings::{Findings, cannot_tell},
    word::{SOME_TEXT, Word},
};

/// How deep commands, words and scripts may lie within one another.
const MAX_DEPTH: usize = 100;
/// How many passes through loops are followed one by one. Loops within loops multiply.
const MAX_PASSES: usize = 1000;

/// Commands that are run for their answer.
const TESTS: [&str; 7] = ["[", "[[", "test", "grep", "cmp", "diff", "ls"];

/// The lines that a command prints, where they can be told.
pub(super) type Lines = Option<Vec<Word>>;

struct Shell<'a> {
    findings: &'a mut Findings,
    scope: Scope,
    /// What the present command reads.
    input: Lines,
    depth: usize,
    passes: usize,
}

pub(super) fn follow(command: &str, folder: Word, findings: &mut Findings) {
    let mut scope = Scope::default();
    scope.folder = folder;
    scope.set("HOME", vec![Word::of_path(&findings.places.home)]);
    if let Some(temporary) = findings.places.temporary.first() {
        scope.set("TMPDIR", vec![Word::of_path(temporary)]);
    }
    Shell { findings, scope, input: None, depth: 0, passes: 0 }.subshell(|shell| shell.script(command));
}

impl Shell<'_> {
    /// Goes one level down. Work that fails, or lies too deep, is a reason to refuse.
    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, String>) -> Option<T> {
        self.depth += 1;
        let outcome = if self.depth > MAX_DEPTH { Err("it is nested too deeply".into()) } else { work(self) };
        self.depth -= 1;
        outcome.map_err(|why| self.findings.refuse(cannot_tell(&why))).ok()
    }

    fn script(&mut self, text: &str) -> Lines {
        self.deeper(|shell| {
            let lists = parse::program(text)?.complete_commands;
            Ok(only(lists.iter().map(|list| shell.list(list)).collect()))
        })?
    }

    fn subshell(&mut self, work: impl FnOnce(&mut Self) -> Lines) -> Lines {
        let outer = self.scope.clone();
        self.scope.traps.clear();
        let output = work(self);
        for trap in std::mem::take(&mut self.scope.traps) {
            self.script(&trap);
        }
        self.scope = outer;
        output
    }

    /// Follows commands that may not run.
    fn perhaps(&mut self, work: impl FnOnce(&mut Self) -> Lines) {
        let before = self.scope.clone();
        work(self);
        self.scope.doubt_since(&before);
    }

    /// Follows commands that a test chooses between. A call would do them whatever the test says.
    fn on_condition(&mut self, work: impl FnOnce(&mut Self) -> Lines) {
        let outer = std::mem::replace(&mut self.findings.is_conditional, true);
        self.perhaps(work);
        self.findings.is_conditional = outer;
    }

    fn list(&mut self, list: &CompoundList) -> Lines {
        let outputs = list.0.iter().map(|item| match item.1 {
            SeparatorOperator::Async => self.subshell(|shell| shell.chain(&item.0)),
            SeparatorOperator::Sequence => self.chain(&item.0),
        });
        only(outputs.collect())
    }

    /// After `cd dir &&` the folder is known. Elsewhere it is known only if the `cd` cannot have failed.
    fn chain(&mut self, chain: &AndOrList) -> Lines {
        let start = self.scope.folder.clone();
        let doubt_folder = |shell: &mut Self| {
            if shell.scope.folder != start && !shell.findings.is_folder(&shell.scope.folder) {
                shell.scope.folder = Word::unknown();
            }
        };
        let mut output = self.pipeline(&chain.first);
        if !chain.additional.is_empty() {
            let (after_first, was_conditional) = (self.scope.clone(), self.findings.is_conditional);
            let (mut last, mut has_succeeded) = (&chain.first, None);
            for next in &chain.additional {
                let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = next;
                let is_fallback = matches!(next, AndOr::Or(_));
                has_succeeded = (is_fallback && ends_in(pipeline, &["exit"])).then(|| self.scope.clone());
                if is_fallback {
                    self.findings.committed = None;
                    self.scope.doubt_since(&after_first);
                    doubt_folder(self);
                }
                self.findings.is_conditional |= is_fallback || ends_in(last, &TESTS);
                let other = self.pipeline(pipeline);
                output = output.filter(|lines| is_fallback && other.as_ref() == Some(lines));
                last = pipeline;
            }
            self.findings.is_conditional = was_conditional;
            // After `cd dir || exit`, the shell goes on only if all went well.
            let is_one_try = chain.additional.iter().filter(|next| matches!(next, AndOr::Or(_))).count() == 1;
            if let Some(scope) = has_succeeded.filter(|_| is_one_try) {
                self.scope = scope;
                return None;
            }
            self.scope.doubt_since(&after_first);
        }
        doubt_folder(self);
        self.findings.committed = None;
        output
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Lines {
        if let [command] = &pipeline.seq[..] {
            return self.command(command);
        }
        let input = self.input.clone();
        for command in &pipeline.seq {
            self.input = self.subshell(|shell| shell.command(command));
        }
        std::mem::replace(&mut self.input, input)
    }

    fn command(&mut self, command: &Command) -> Lines {
        let input = self.input.clone();
        let output = match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
                self.compound(compound)
            }
            Command::Function(function) => {
                self.scope.functions.insert(function.fname.value.clone(), Rc::new(function.body.clone()));
                None
            }
            Command::ExtendedTest(test, redirects) => {
                redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
                self.test(&test.expr);
                None
            }
        };
        self.input = input;
        output
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Lines {
        self.deeper(|shell| {
            shell.follow_compound(compound);
            Ok(None)
        })?
    }

    fn follow_compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => drop(self.list(&group.list)),
            CompoundCommand::Subshell(subshell) => drop(self.subshell(|shell| shell.list(&subshell.list))),
            CompoundCommand::Coprocess(coprocess) => drop(self.subshell(|shell| shell.command(&coprocess.body))),
            // The parser takes `( (rm a) )` for arithmetic too.
            CompoundCommand::Arithmetic(arithmetic) => match &arithmetic.expr.value {
                text if parse::program(text).is_ok() => drop(self.subshell(|shell| shell.script(text))),
                text => drop(self.here_document(text)),
            },
            CompoundCommand::ForClause(clause) => self.for_loop(clause),
            CompoundCommand::ArithmeticForClause(clause) => {
                if let Some((counter, _)) = clause.initializer.as_ref().and_then(|first| first.value.split_once('=')) {
                    self.scope.set(counter.trim(), vec![Word::new(SOME_TEXT)]);
                }
                self.on_condition(|shell| shell.list(&clause.body.list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0);
                self.on_condition(|shell| shell.list(&clause.1.list));
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition);
                self.on_condition(|shell| shell.list(&clause.then));
                for other in clause.elses.iter().flatten() {
                    other.condition.iter().for_each(|condition| self.on_condition(|shell| shell.list(condition)));
                    self.on_condition(|shell| shell.list(&other.body));
                }
            }
            CompoundCommand::CaseClause(clause) => {
                self.text(&clause.value.value);
                for body in clause.cases.iter().flat_map(|case| &case.cmd) {
                    self.on_condition(|shell| shell.list(body));
                }
            }
        }
    }

    fn for_loop(&mut self, clause: &ForClauseCommand) {
        let mut values = match &clause.values {
            Some(words) => words.iter().flat_map(|word| self.arguments(&word.value)).collect(),
            None => self.variable(ARGUMENTS),
        };
        self.passes += values.len();
        if self.passes > MAX_PASSES {
            values = vec![Word::unknown()];
        }
        // A body that can pass over some values must not lead to a call for all of them.
        let takes_all = matches!(&clause.body.list.0[..],
            [item] if item.0.additional.is_empty() && matches!(item.0.first.seq[..], [Command::Simple(_)]));
        for value in values {
            let value = if takes_all { value } else { value.some_of() };
            self.scope.set(&clause.variable_name, vec![value]);
            self.perhaps(|shell| shell.list(&clause.body.list));
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left);
                self.test(right);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, word) => drop(self.text(&word.value)),
            ExtendedTestExpr::BinaryTest(_, left, right) => drop([self.text(&left.value), self.text(&right.value)]),
        }
    }
}

/// Whether the last command of the pipeline, or of the braces that it ends in, has one of these names.
fn ends_in(pipeline: &Pipeline, names: &[&str]) -> bool {
    match pipeline.seq.last() {
        Some(Command::Simple(command)) => command.word_or_name.as_ref().is_some_and(|it| names.contains(&&*it.value)),
        Some(Command::ExtendedTest(..)) => names.contains(&"[["),
        Some(Command::Compound(CompoundCommand::BraceGroup(group), _)) => {
            group.list.0.last().is_some_and(|item| item.0.additional.is_empty() && ends_in(&item.0.first, names))
        }
        _ => false,
    }
}

/// The output of a list of commands is known only if it is one command.
fn only(mut outputs: Vec<Lines>) -> Lines {
    outputs.pop().filter(|_| outputs.is_empty())?
}
