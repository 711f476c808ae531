//! Rewords valid Bash and zsh that the parser does not know into Bash that runs the same commands.

use brush_parser::Token;

use crate::hook::word::SOME_TEXT;

/// The words that a command can follow.
const BEFORE_COMMAND: [&str; 9] = ["if", "then", "elif", "else", "while", "until", "do", "{", "!"];

/// Gives each pattern of a `case` its opening bracket. Inside `$(...)`, the parser would end at the closing one.
pub(super) fn with_paired_patterns(text: &str) -> String {
    let Some((start, end)) = text.find("$(").zip(text.rfind("esac")).filter(|(start, end)| start < end) else {
        return text.into();
    };
    let follows_case = |at: usize| {
        let line = text[..at].rsplit(['\n', ';']).next().unwrap_or_default();
        line.split([' ', '\t', '(']).any(|word| word == "case")
    };
    let find = |mark: &'static str| text[start..end].match_indices(mark).map(move |(at, _)| start + at + mark.len());
    let ends_of_items = find(";;");
    let mut places: Vec<_> = find(" in").filter(|&at| follows_case(at)).chain(ends_of_items).collect();
    places.sort_unstable();
    let (mut paired, mut copied) = (String::new(), 0);
    for at in places {
        let rest = text[at..end].trim_start();
        let is_pattern = rest.find(['(', ')', ';', '\n']).is_some_and(|stop| rest[stop..].starts_with(')'));
        let is_apart = text[..at].ends_with(';') || text[at..].starts_with(char::is_whitespace);
        if is_pattern && is_apart && !rest.starts_with(')') && !rest.starts_with("esac") {
            paired.extend([&text[copied..end - rest.len()], "("]);
            copied = end - rest.len();
        }
    }
    paired + &text[copied..]
}

pub(super) fn tokens(mut rest: &[Token]) -> Vec<Token> {
    let mut done: Vec<Token> = Vec::new();
    while let [token, after @ ..] = rest {
        rest = after;
        let operator = |text: &str| Token::Operator(text.into(), token.location().clone());
        let starts_command = done
            .last()
            .is_none_or(|last| matches!(last, Token::Operator(..)) || BEFORE_COMMAND.contains(&last.to_str()));
        match (token.to_str(), done.last().map(Token::to_str)) {
            // Of zsh's `for key value in`, the first name is enough.
            ("select" | "for", _) if starts_command => {
                done.push(Token::Word("for".into(), token.location().clone()));
                if let [name @ Token::Word(..), Token::Word(second, _), keyword, ..] = rest
                    && second != "in"
                    && keyword.to_str() == "in"
                {
                    done.push(name.clone());
                    rest = &rest[2..];
                }
            }
            (";;", _) if is_in_arithmetic_for(&done) => done.extend([operator(";"), operator(";")]),
            // The parser would take `esac)` for one more pattern.
            (")", Some("esac")) => done.extend([operator(";"), token.clone()]),
            // `=(command)` is zsh's other process substitution.
            ("=", _) if rest.first().is_some_and(|next| next.to_str() == "(" && touch(token, next)) => {
                done.push(operator("<"));
            }
            ("(", _) if let Some(length) = pattern_length(&done, token, rest) => {
                let start = done.pop_if(|last| touch(last, token));
                let end =
                    rest.get(length).filter(|next| matches!(next, Token::Word(..)) && touch(&rest[length - 1], next));
                let [start, ending] = [start.as_ref(), end].map(|part| part.map_or("", Token::to_str));
                let length = length + usize::from(end.is_some());
                done.push(Token::Word(format!("{start}{SOME_TEXT}{ending}"), rest[length - 1].location().clone()));
                rest = &rest[length..];
            }
            _ => done.push(token.clone()),
        }
    }
    done
}

fn touch(left: &Token, right: &Token) -> bool {
    left.location().end.index == right.location().start.index
}

fn is_in_arithmetic_for(before: &[Token]) -> bool {
    let back = before.iter().rev().map(Token::to_str).take_while(|text| !matches!(*text, ")" | ";" | "\n"));
    back.collect::<Vec<_>>().windows(3).any(|three| three == ["(", "(", "for"])
}

/// If `open` is part of an argument, as in zsh's `*.log(N)` and `(a|b)/*`, how many tokens follow up to its closing bracket.
fn pattern_length(before: &[Token], open: &Token, rest: &[Token]) -> Option<usize> {
    let Token::Word(last, _) = before.last()? else { return None };
    let is_array = last.ends_with('=') && touch(before.last()?, open);
    if is_array || BEFORE_COMMAND.contains(&&**last) || ["in", "for", "time", "[[", "=~"].contains(&&**last) {
        return None;
    }
    let is_plain = |token: &&Token| match token {
        Token::Word(text, _) => !text.contains(['$', '`', '\'', '"']),
        Token::Operator(text, _) => text == "|",
    };
    let length = rest.iter().take_while(is_plain).count();
    let is_one_word = rest.get(..=length)?.windows(2).all(|pair| touch(&pair[0], &pair[1]));
    (length > 0 && is_one_word && rest[length].to_str() == ")").then_some(length + 1)
}
