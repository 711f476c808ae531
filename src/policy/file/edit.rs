//! Adds a root to a policy file, and leaves every other byte of it as it was.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use toml::Spanned;

use super::{
    PolicyFile,
    written::{Strings, Written},
};
use crate::{
    error::{Code, Result},
    text::{json, shown},
};

impl PolicyFile<'_> {
    /// The file's bytes with one more root, in the encoding and with the line endings that it has.
    pub(crate) fn with_root(&self, root: &str) -> Result<Vec<u8>> {
        let written: Written = toml::from_str(&self.text).map_err(|error| {
            let line = self.line(error.span().map_or(0, |span| span.start));
            let message = format!("{} was left as it is, since line {line} is not strict TOML", shown(self.path));
            Code::ConfigError
                .error(message)
                .hint("Write that line with plain quotes and spaces, or add the root by hand.")
        })?;
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut text = self.text.clone();
        match &written.roots {
            Some(roots) => append(&mut text, roots, &quoted(root), newline),
            // Only the top of the file is sure to be outside every rule, and to part no key from its comment.
            None => text.insert_str(0, &format!("roots = [{}]{newline}", quoted(root))),
        }
        Ok(encoded(&text, self.marked_encoding))
    }
}

fn append(text: &mut String, list: &Spanned<Strings>, item: &str, newline: &str) {
    let span = list.span();
    let last = match list.get_ref() {
        Strings::One(_) => return text.replace_range(span.clone(), &format!("[{}, {item}]", &text[span])),
        Strings::Many(items) => items.last().map(Spanned::span),
    };
    let Some(last) = last else { return text.insert_str(span.start + 1, item) };
    let tail = &text[last.end..span.end];
    let Some(closing_line) =
        tail.rfind('\n').map(|end| last.end + end + 1).filter(|&at| text[at..span.end].trim() == "]")
    else {
        return text.insert_str(last.end, &format!(", {item}"));
    };
    // A list with an item a line gets a line, so that a comment stays with its own item.
    let has_comma = tail.lines().any(|line| line.trim_start().starts_with(','));
    let last_line = text[..last.start].rsplit('\n').next().unwrap_or("");
    let indent = last_line[..last_line.len() - last_line.trim_start().len()].to_owned();
    text.insert_str(closing_line, &format!("{indent}{item},{newline}"));
    if !has_comma {
        text.insert(last.end, ',');
    }
}

fn encoded(text: &str, marked: Option<&'static Encoding>) -> Vec<u8> {
    let Some(encoding) = marked else { return text.into() };
    let text = format!("\u{feff}{text}");
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into()
    }
}

/// JSON's string escapes are TOML's too, but TOML also wants DEL escaped.
pub(super) fn quoted(text: &str) -> String {
    json(&text).replace('\u{7f}', "\\u007f")
}
