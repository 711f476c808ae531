//! Reads a bucket's index.

use std::{collections::HashMap, path::Path};

use super::{
    format::{Description, Removal, VERSION},
    sieve::Sieve,
};
use crate::{error::Result, stored, sys::in_parallel};

/// So many lines or names. A small bucket is read without starting a thread.
pub(super) const A_THREAD_TAKES: usize = 4_096;

/// What the sound lines say of each name.
pub(super) struct Index<'a> {
    /// In the order of the lines, and so of their memory. A hash table would free them in a random order.
    listed: Vec<Listed<'a>>,
    places: HashMap<&'a [u8], usize>,
}

pub(super) enum Listed<'a> {
    Item(Box<Description<'a>>),
    /// The search at hand cannot find it, so its line was not parsed.
    RuledOut,
}

enum Line<'a> {
    Listing(&'a [u8], Listed<'a>),
    Removal(Removal<'a>),
}

impl<'a> Index<'a> {
    pub(super) fn parse(text: &'a [u8], path: &Path, sieve: Option<Sieve>) -> Result<Self> {
        let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
        let lines = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]));
        let lines: Vec<&[u8]> = lines.filter(|line| !line.is_empty()).collect();
        let parts = in_parallel(&lines.chunks(A_THREAD_TAKES).collect::<Vec<_>>(), |lines| {
            let (mut sieve, sound) = (sieve.clone(), lines.iter().filter(|line| stored::checksum_holds(line)));
            sound.filter_map(|line| Line::parse(line, path, sieve.as_mut()).transpose()).collect::<Result<Vec<_>>>()
        })?;
        let (mut listed, mut places) = (Vec::with_capacity(lines.len()), HashMap::with_capacity(lines.len()));
        for line in parts.into_iter().flatten() {
            match line {
                Line::Listing(name, item) => {
                    places.insert(name, listed.len());
                    listed.push(item);
                }
                Line::Removal(Removal { name, removed_entries, removed_bytes, .. }) => {
                    let Some(Listed::Item(folder)) = places.get(name.as_bytes()).map(|&place| &mut listed[place])
                    else {
                        continue;
                    };
                    folder.entries = folder.entries.saturating_sub(removed_entries);
                    folder.bytes = folder.bytes.saturating_sub(removed_bytes);
                }
            }
        }
        Ok(Self { listed, places })
    }

    /// An item's name gains an extension once its removal has begun.
    pub(super) fn find(&self, name: &str) -> Option<&Listed<'a>> {
        self.places.get(name.split('.').next().unwrap_or(name).as_bytes()).map(|&place| &self.listed[place])
    }
}

impl<'a> Line<'a> {
    fn parse(line: &'a [u8], path: &Path, sieve: Option<&mut Sieve>) -> Result<Option<Self>> {
        if let Some(name) = sieve.and_then(|sieve| sieve.rules_out(line)) {
            return Ok(Some(Self::Listing(name, Listed::RuledOut)));
        }
        Ok(match stored::parse::<Description<'_>>(line, VERSION, path)? {
            Some(item) => Some(Self::Listing(item.name.as_bytes(), Listed::Item(item.into()))),
            None => serde_json::from_slice(line).ok().map(Self::Removal),
        })
    }
}
