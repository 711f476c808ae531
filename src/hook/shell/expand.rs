//! Turns a word as it was typed into the arguments that a program would get, and follows the commands inside it.

use brush_parser::word::{Parameter, ParameterExpr, SpecialParameter, TildeExpr, WordPiece, WordPieceWithSource};

use super::{Shell, parse, scope::ARGUMENTS};
use crate::hook::word::{ANY_WORDS, SOME_TEXT, WILDCARDS, Wildcards, Word, joined};

/// The arguments that one word has given so far.
#[derive(Default)]
struct Fields {
    done: Vec<Word>,
    current: Option<Word>,
    has_quoted_wildcard: bool,
}

impl Fields {
    fn push(&mut self, text: &str, is_quoted: bool) {
        let word = self.current.get_or_insert_default();
        word.text += text;
        if text.contains(WILDCARDS) && is_quoted {
            self.has_quoted_wildcard = true;
        } else if text.contains(WILDCARDS) {
            word.wildcards = Wildcards::Shell;
        }
    }

    /// Adds the value of a variable, or the output of a command.
    fn push_value(&mut self, value: &[Word], is_quoted: bool) {
        for (index, word) in value.iter().enumerate() {
            if index > 0 {
                self.end_field();
            }
            if is_quoted || word.wildcards != Wildcards::None {
                self.push(&word.vague().text.replace(ANY_WORDS, &SOME_TEXT.to_string()), true);
                continue;
            }
            for (index, part) in word.text.split([' ', '\t', '\n']).enumerate() {
                if index > 0 {
                    self.end_field();
                }
                if !part.is_empty() {
                    self.push(part, false);
                }
            }
        }
    }

    fn end_field(&mut self) {
        let is_mixed = std::mem::take(&mut self.has_quoted_wildcard);
        self.done.extend(self.current.take().map(|word| if is_mixed { word.vague() } else { word }));
    }
}

impl Shell<'_> {
    pub(super) fn arguments(&mut self, typed: &str) -> Vec<Word> {
        // A loop's variable that holds a pattern stands for all its matches, but only as a whole word.
        let name = typed.trim_matches('"').strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
        let is_pattern = |value: &Vec<Word>| matches!(&value[..], [word] if word.wildcards != Wildcards::None);
        if let Some(pattern) = name.and_then(|name| self.scope.get(name)).filter(is_pattern) {
            return pattern;
        }
        parse::brace_alternatives(typed)
            .iter()
            .flat_map(|typed| self.fields(typed, parse::word(typed), false))
            .collect()
    }

    /// A word that is neither split nor matched against files, as in an assignment.
    pub(super) fn text(&mut self, typed: &str) -> Word {
        Word::new(joined(&self.fields(typed, parse::word(typed), true)))
    }

    pub(super) fn here_document(&mut self, typed: &str) -> Word {
        Word::new(joined(&self.fields(typed, parse::here_document(typed), true)))
    }

    fn fields(&mut self, typed: &str, pieces: Result<Vec<WordPieceWithSource>, String>, is_quoted: bool) -> Vec<Word> {
        let mut fields = Fields::default();
        self.deeper(|shell| pieces.map(|pieces| shell.expand(typed, &pieces, is_quoted, &mut fields)));
        fields.end_field();
        fields.done
    }

    fn expand(&mut self, typed: &str, pieces: &[WordPieceWithSource], is_quoted: bool, fields: &mut Fields) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let source = &typed[*start_index..*end_index];
            match piece {
                // An extended pattern, such as `!(a)`.
                WordPiece::Text(_) if !is_quoted && source.contains('(') => {
                    fields.push(&source.replace(['!', '@', '+', '('], &SOME_TEXT.to_string()), false);
                }
                WordPiece::Text(_) => fields.push(source, is_quoted),
                WordPiece::SingleQuotedText(_) => fields.push(&source[1..source.len() - 1], true),
                WordPiece::AnsiCQuotedText(text) => {
                    let text = text.replace(r"\n", "\n").replace(r"\t", "\t").replace(r"\'", "'");
                    fields.push(&text.replace('\\', &SOME_TEXT.to_string()), true);
                }
                WordPiece::EscapeSequence(_) => fields.push(source[1..].trim_start_matches('\n'), true),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if inner.is_empty() {
                        fields.push("", true);
                    }
                    self.expand(typed, inner, true, fields);
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => fields.push_value(&self.variable("HOME"), true),
                WordPiece::TildeExpansion(_) => fields.push(&SOME_TEXT.to_string(), true),
                WordPiece::ParameterExpansion(expression) => {
                    fields.push_value(&self.parameter(expression, source), is_quoted);
                }
                WordPiece::CommandSubstitution(_) => {
                    fields.push_value(&self.substitution(&source[2..source.len() - 1]), is_quoted);
                }
                WordPiece::BackquotedCommandSubstitution(command) => {
                    fields.push_value(&self.substitution(command), is_quoted);
                }
                WordPiece::ArithmeticExpression(expression) => {
                    self.here_document(&expression.value);
                    fields.push(&SOME_TEXT.to_string(), true);
                }
            }
        }
    }

    fn substitution(&mut self, command: &str) -> Vec<Word> {
        self.subshell(|shell| shell.script(command)).unwrap_or_else(|| vec![Word::unknown()])
    }

    pub(super) fn variable(&self, name: &str) -> Vec<Word> {
        self.scope.get(name).unwrap_or_else(|| vec![Word::unknown()])
    }

    fn parameter(&mut self, expression: &ParameterExpr, source: &str) -> Vec<Word> {
        if source.contains("$(") || source.contains('`') {
            self.here_document(&source[2..source.len() - 1]);
        }
        let known = match expression {
            ParameterExpr::Parameter { parameter, indirect: false }
            | ParameterExpr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => self.value_of(parameter),
            ParameterExpr::UseDefaultValues { parameter, indirect: false, .. } => {
                self.value_of(parameter).filter(|value| !joined(value).is_empty())
            }
            // A path without its extension is in the same folder.
            ParameterExpr::RemoveSmallestSuffixPattern { parameter, indirect: false, pattern: Some(pattern) }
                if pattern.starts_with('.') && !pattern.contains(['/', '$', '`']) =>
            {
                let folder = |path: &Word| Some(Word::new(path.vague().text.rsplit_once('/')?.0).and_below());
                self.value_of(parameter).and_then(|value| value.iter().map(folder).collect())
            }
            _ => None,
        };
        known.unwrap_or_else(|| vec![Word::unknown()])
    }

    fn value_of(&self, parameter: &Parameter) -> Option<Vec<Word>> {
        let nth = |name, index: usize| Some(vec![self.scope.get(name)?.get(index)?.clone()]);
        match parameter {
            Parameter::Special(SpecialParameter::ProcessId) => Some(vec![Word::new(SOME_TEXT)]),
            Parameter::Named(name) if name == "RANDOM" => Some(vec![Word::new(SOME_TEXT)]),
            Parameter::Named(name) => nth(name, 0),
            Parameter::NamedWithAllIndices { name, .. } => self.scope.get(name),
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => self.scope.get(ARGUMENTS),
            Parameter::Positional(number) => nth(ARGUMENTS, (*number as usize).checked_sub(1)?),
            _ => None,
        }
    }
}
