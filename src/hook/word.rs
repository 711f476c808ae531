//! A command's argument, as far as it can be known without running anything.

use std::path::Path;

/// Stands for unknown text within one word.
pub(super) const SOME_TEXT: char = '\u{fffd}';
/// Stands for unknown text that the shell may split into any number of words.
pub(super) const ANY_WORDS: char = '\u{fffc}';
pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Unknown parts are marked in the text itself, so they stay unknown when it is handed to another shell.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Word {
    pub(super) text: String,
    pub(super) wildcards: Wildcards,
}

/// What `*`, `?` and `[` mean in a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Wildcards {
    #[default]
    None,
    /// They match no leading dot.
    Shell,
    /// As in fsgate's own globs.
    Glob,
}

impl Word {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), wildcards: Wildcards::None }
    }

    pub(super) fn unknown() -> Self {
        Self::new(ANY_WORDS)
    }

    /// Bytes that are not UTF-8 become [`SOME_TEXT`].
    pub(super) fn of_path(path: &Path) -> Self {
        Self::new(path.to_string_lossy())
    }

    pub(super) fn has_unknown_part(&self) -> bool {
        self.text.contains([SOME_TEXT, ANY_WORDS])
    }

    /// The text, if the program gets exactly that.
    pub(super) fn exact(&self) -> Option<&str> {
        (self.wildcards == Wildcards::None && !self.has_unknown_part()).then_some(&self.text)
    }

    /// The text before the first wildcard or unknown part.
    pub(super) fn known_start(&self) -> &str {
        let is_open =
            |c| c == SOME_TEXT || c == ANY_WORDS || (self.wildcards != Wildcards::None && WILDCARDS.contains(&c));
        self.text.split(is_open).next().unwrap_or_default()
    }

    /// Some of what this word names, without telling which.
    pub(super) fn vague(&self) -> Self {
        let is_open = self.wildcards != Wildcards::None;
        Self::new(if is_open { self.text.replace(WILDCARDS, &SOME_TEXT.to_string()) } else { self.text.clone() })
    }

    /// The same, for a word that is exact too.
    pub(super) fn some_of(&self) -> Self {
        Self::new(format!("{}{SOME_TEXT}", self.vague().text))
    }

    /// Whatever lies below the folder that this word names.
    pub(super) fn and_below(&self) -> Self {
        Self::new(format!("{}/{SOME_TEXT}", self.vague().text.trim_end_matches('/')))
    }

    /// The path that this word names for a program that runs in `folder`. It is absolute, if its start is known.
    pub(super) fn within(&self, folder: &Self) -> Self {
        if self.text.is_empty() || self.text.starts_with(['/', SOME_TEXT, ANY_WORDS]) {
            return self.clone();
        }
        let joined = |folder: &Self, name: &Self| {
            format!("{}/{}", folder.text.trim_end_matches('/'), name.text.trim_start_matches("./"))
        };
        let folder = folder.vague();
        if self.wildcards != Wildcards::None && folder.text.contains(WILDCARDS) {
            return Self::new(joined(&folder, &self.vague()));
        }
        Self { text: joined(&folder, self), wildcards: self.wildcards }
    }

    /// The last name, by which a program is recognised.
    pub(super) fn name(&self) -> &str {
        self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }
}

/// The words as one text, as `echo` and `eval` join them.
pub(super) fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}
