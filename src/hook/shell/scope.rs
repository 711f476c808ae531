//! What a shell remembers from one command to the next.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use brush_parser::ast::FunctionBody;

use crate::hook::word::Word;

/// Assignments can double a value each time.
const MAX_VALUE_BYTES: usize = 64 << 10;
/// The variable that holds the positional parameters.
pub(super) const ARGUMENTS: &str = "@";

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) folder: Word,
    /// Each is a list, as an array is. One that is missing may hold anything.
    variables: HashMap<String, Rc<[Word]>>,
    exported: HashSet<String>,
    pub(super) functions: HashMap<String, Rc<FunctionBody>>,
    /// The commands of `trap`, which run with the variables as they are at the end.
    pub(super) traps: Vec<String>,
}

impl Scope {
    pub(super) fn get(&self, name: &str) -> Option<Vec<Word>> {
        match name {
            "PWD" => Some(vec![self.folder.clone()]),
            _ => self.variables.get(name).map(|value| value.to_vec()),
        }
    }

    pub(super) fn set(&mut self, name: &str, value: Vec<Word>) {
        let is_small = value.iter().map(|word| word.text.len() + 1).sum::<usize>() <= MAX_VALUE_BYTES;
        self.variables.insert(name.into(), if is_small { value.into() } else { [Word::unknown()].into() });
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.variables.remove(name);
    }

    pub(super) fn export(&mut self, name: &str) {
        self.exported.insert(name.into());
    }

    /// The variables that the command itself has exported.
    pub(super) fn exports(&self) -> impl Iterator<Item = (String, Vec<Word>)> {
        self.exported.iter().filter_map(|name| Some((name.clone(), self.get(name)?)))
    }

    /// That of a new shell, before it is given the exported variables.
    pub(super) fn of_child(&self) -> Self {
        let mut child =
            Self { functions: self.functions.clone(), variables: self.variables.clone(), ..Self::default() };
        child.variables.retain(|name, _| name == "HOME" || name == "TMPDIR");
        child
    }

    /// The commands since `before` may not have run, so what they changed is unknown. New variables stay known.
    pub(super) fn doubt_since(&mut self, before: &Self) {
        if self.folder != before.folder {
            self.folder = Word::unknown();
        }
        for (name, value) in &mut self.variables {
            if before.variables.get(name).is_some_and(|old| old != value) {
                *value = [Word::unknown()].into();
            }
        }
    }
}
