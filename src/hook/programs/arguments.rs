//! Options and operands, as `getopt` tells them apart.

use crate::hook::word::Word;

#[derive(Default)]
pub(in crate::hook) struct Arguments {
    /// Each as `-f` or `--force`, with its value.
    options: Vec<(String, Option<Word>)>,
    pub(in crate::hook) operands: Vec<Word>,
    /// How many operands came before `--`, if there was one.
    pub(super) dashes_at: Option<usize>,
}

impl Arguments {
    /// `with_value` lists the options that take one, with spaces between them.
    pub(in crate::hook) fn parse(words: &[Word], with_value: &str) -> Self {
        Self::read(words, with_value, false)
    }

    /// For a program whose first operand ends its options, since it starts another command.
    pub(super) fn parse_leading(words: &[Word], with_value: &str) -> Self {
        Self::read(words, with_value, true)
    }

    fn read(words: &[Word], with_value: &str, stops_at_operand: bool) -> Self {
        let takes_value = |option: &str| with_value.split(' ').any(|known| known == option);
        let (mut parsed, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if text == "--" {
                parsed.dashes_at = Some(parsed.operands.len());
                break;
            } else if text.starts_with("--") {
                parsed.options.push(match text.split_once('=') {
                    Some((name, value)) => (name.into(), Some(Word::new(value))),
                    None => (text.into(), takes_value(text).then(|| words.next().cloned()).flatten()),
                });
            } else if let Some(letters) = text.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, rest) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
                    if takes_value(&name) {
                        parsed
                            .options
                            .push((name, if rest.is_empty() { words.next().cloned() } else { Some(Word::new(rest)) }));
                        break;
                    }
                    parsed.options.push((name, None));
                }
            } else {
                parsed.operands.push(word.clone());
                if stops_at_operand {
                    break;
                }
            }
        }
        parsed.operands.extend(words.cloned());
        parsed
    }

    /// Whether it has any of these options, which have spaces between them.
    pub(super) fn has(&self, names: &str) -> bool {
        self.named(names).next().is_some()
    }

    pub(super) fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        self.named(names).flatten()
    }

    fn named<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Option<Word>> {
        self.options.iter().filter(|(name, _)| names.split(' ').any(|wanted| wanted == name)).map(|(_, value)| value)
    }
}
