//! Reads a journal, and tells a write that was cut short from damage.

use serde::de::IgnoredAny;

use super::{Intent, Journal, Phase, STATUS_BYTES, Status, status_line, sum_line};
use crate::{error::Result, stored};

/// Why a journal cannot be followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::gate::change) enum Flaw {
    /// It ends within the intent and counts no progress, as when its process died while writing it.
    Unfinished,
    DamagedIntent,
    /// The intent is sound, but not the account of how far it got.
    DamagedProgress,
}

impl Journal {
    /// Fails only if a newer fsgate wrote it.
    pub(super) fn parse(&mut self, text: &[u8]) -> Result<Result<Intent, Flaw>> {
        if text.is_empty() {
            return Ok(Err(Flaw::Unfinished));
        }
        let (first, rest) = text.split_at(STATUS_BYTES.min(text.len()));
        let status = self.parse_status(text, first)?;
        self.status = status.unwrap_or(self.status);

        let (whole, tail) = rest.split_at(memchr::memrchr(b'\n', rest).map_or(0, |newline| newline + 1));
        let mut lines = whole.split_inclusive(|&byte| byte == b'\n');
        let Some(intent_line) = lines.next() else {
            // Nothing is touched before the intent is flushed whole, so only damage explains any progress.
            let is_at_start = status.is_some_and(|status| (status.phase, status.count) == (Phase::Forward, 0));
            return Ok(Err(if is_at_start && is_torn(tail) { Flaw::Unfinished } else { Flaw::DamagedIntent }));
        };
        let Ok(intent) = serde_json::from_slice::<Intent>(intent_line) else { return Ok(Err(Flaw::DamagedIntent)) };
        self.renumbers = intent.renumbers;
        self.sum.update(intent_line);

        // A checksum that does not match is no event either. Journals of the first release have no checksums.
        for (index, line) in lines.enumerate() {
            if line != sum_line(&self.sum).as_bytes() {
                let Ok(event) = serde_json::from_slice(line) else {
                    return Ok(Err(if index == 0 { Flaw::DamagedIntent } else { Flaw::DamagedProgress }));
                };
                self.sum.update(line);
                self.apply(event);
            }
        }
        Ok(if status.is_some() && is_torn(tail) { Ok(intent) } else { Err(Flaw::DamagedProgress) })
    }

    /// `None` if it is damaged.
    fn parse_status(&self, text: &[u8], first: &[u8]) -> Result<Option<Status>> {
        // A newer format may give the line another width.
        let line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let status = stored::decode::<Status>(line, super::VERSION, &self.path)?;
        let has_no_checksum = serde_json::from_slice(line).is_ok_and(|fields: serde_json::Map<_, _>| fields.len() == 3);
        Ok(status.filter(|&status| first == status_line(status) || (has_no_checksum && line.len() == STATUS_BYTES - 1)))
    }
}

/// Whether these bytes can be the start of a line. A power cut may leave zeros in place of the rest.
fn is_torn(tail: &[u8]) -> bool {
    let start = &tail[..tail.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    match serde_json::from_slice::<IgnoredAny>(start) {
        Ok(_) => tail.ends_with(b"}"),
        // A number that is cut after its sign is invalid rather than short.
        Err(error) => error.is_eof() || start.ends_with(b":-"),
    }
}
