//! The parser, and the limits that keep it within its stack.

use std::ops::Range;

use brush_parser::{
    ParserOptions,
    ast::Program,
    parse_tokens, uncached_tokenize_str,
    word::{self, BraceExpressionMember, BraceExpressionOrText, WordPieceWithSource},
};

use super::reword;
use crate::{hook::word::SOME_TEXT, text::one_line};

const MAX_BYTES: usize = 1 << 20;
/// The parser recurses, and sets no limit. Each level takes one of these, so their number bounds the depth.
const OPENERS: [&str; 13] = ["(", "{", "[", "`", "!", "&&", "||", "if", "do", "case", "while", "until", "coproc"];
const MAX_OPENERS: usize = 10_000;
/// Enough for [`MAX_OPENERS`] levels in a debug build. Only the part that is used takes memory.
pub(in crate::hook) const STACK_BYTES: usize = 512 << 20;
const MAX_ALTERNATIVES: usize = 256;

/// The error completes "it cannot be checked, since".
pub(super) fn program(text: &str) -> Result<Program, String> {
    if text.len() > MAX_BYTES {
        return Err("it is longer than the limit of 1 MiB".into());
    }
    if OPENERS.iter().map(|opener| text.matches(opener).count()).sum::<usize>() > MAX_OPENERS {
        return Err("it has more than 10,000 brackets and keywords".into());
    }
    let options = ParserOptions::default();
    let tokens =
        uncached_tokenize_str(&reword::with_paired_patterns(text), &options.tokenizer_options()).map_err(not_bash)?;
    parse_tokens(&tokens, &options).or_else(|_| parse_tokens(&reword::tokens(&tokens), &options)).map_err(not_bash)
}

/// The pieces of a word. Their text is to be taken from `text`, by their indices.
pub(super) fn word(text: &str) -> Result<Vec<WordPieceWithSource>, String> {
    word::parse(&with_blank_here_documents(text), &ParserOptions::default()).map_err(not_bash)
}

pub(super) fn here_document(text: &str) -> Result<Vec<WordPieceWithSource>, String> {
    word::parse_heredoc(text, &ParserOptions::default()).map_err(not_bash)
}

fn not_bash(error: impl ToString) -> String {
    format!("it does not parse as Bash ({})", one_line(&error.to_string()))
}

/// The parser of words knows no here-documents, so in `"$(cat <<EOF ...)"` it would take prose for quotes and brackets.
fn with_blank_here_documents(word: &str) -> String {
    let mut blanked = word.to_owned();
    let mut from = word.find("$(").unwrap_or(word.len());
    while let Some(found) = word[from..].find("<<") {
        from += found + 2;
        if let Some(body) = body_after(word, from) {
            blanked
                .replace_range(body.clone(), &word[body.clone()].replace(['\'', '"', '`', '(', ')', '$', '\\'], " "));
            from = body.end;
        }
    }
    blanked
}

/// The lines of the here-document whose delimiter is named at `at`.
fn body_after(word: &str, at: usize) -> Option<Range<usize>> {
    let (line, rest) = word[at..].split_once('\n')?;
    let named = line.trim_start_matches(['-', ' ']).split([' ', '|', '&', ';', '<', '>', ')']).next()?;
    let delimiter = Some(named.replace(['\'', '"', '\\'], "")).filter(|delimiter| !delimiter.is_empty())?;
    let start = at + line.len() + 1;
    let mut end = start;
    for line in rest.split_inclusive('\n') {
        if line.trim_start_matches('\t').split([')', '\n']).next() == Some(&delimiter) {
            return Some(start..end);
        }
        end += line.len();
    }
    None
}

/// `a.{c,h}` gives `a.c` and `a.h`. A sequence, or too many choices, gives an unknown part.
pub(super) fn brace_alternatives(word: &str) -> Vec<String> {
    let may_have_some = word.contains('{') && !word.contains("$(") && (word.contains(',') || word.contains(".."));
    let parts = may_have_some.then(|| word::parse_brace_expansions(word, &ParserOptions::default()).ok()).flatten();
    parts.flatten().map_or_else(|| vec![word.into()], |parts| alternatives(&parts))
}

fn alternatives(parts: &[BraceExpressionOrText]) -> Vec<String> {
    parts.iter().fold(vec![String::new()], |heads, part| {
        let of_member = |member: &BraceExpressionMember| match member {
            BraceExpressionMember::Child(parts) => alternatives(parts),
            _ => vec![SOME_TEXT.into()],
        };
        let mut tails = match part {
            BraceExpressionOrText::Text(text) => vec![text.clone()],
            BraceExpressionOrText::Expr(members) => members.iter().flat_map(of_member).collect(),
        };
        if heads.len() * tails.len() > MAX_ALTERNATIVES {
            tails = vec![SOME_TEXT.into()];
        }
        heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}"))).collect()
    })
}
