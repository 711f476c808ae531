//! Cuts a stream into calls, on one line or many, so that the calls after a malformed one still run.

use std::io::{self, BufRead};

use crate::tool::MAX_MESSAGE_BYTES;

pub(super) struct Calls<R> {
    input: R,
    /// If set, input is skipped until a line starts with `{`, so that no piece of that call passes for a call.
    is_after_broken_call: bool,
}

#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    /// The last byte outside strings that is not white space.
    last: u8,
    at_line_start: bool,
}

enum Cut {
    /// This byte completes the call.
    After,
    /// The call is broken, and this byte is not part of it.
    Before,
}

impl<R: BufRead> Calls<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, is_after_broken_call: false }
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        if !self.skip_to_call()? {
            return Ok(None);
        }
        let (mut call, mut scanner) = (Vec::new(), Scanner::default());
        loop {
            let arrived = self.input.fill_buf()?;
            let cut = arrived.iter().enumerate().find_map(|(at, &byte)| Some((at, scanner.feed(byte)?)));
            let length = match cut {
                Some((at, Cut::After)) => at + 1,
                Some((at, Cut::Before)) => at,
                None => arrived.len(),
            };
            // One byte past the limit is enough for the call to be refused.
            call.extend_from_slice(&arrived[..length.min(MAX_MESSAGE_BYTES + 1 - call.len())]);
            let is_end = cut.is_some() || arrived.is_empty();
            self.is_after_broken_call = matches!(cut, Some((at, Cut::Before)) if arrived[at] == b'\n');
            self.input.consume(length);
            if is_end {
                return Ok(Some(call));
            }
        }
    }

    /// False at the end of the input.
    fn skip_to_call(&mut self) -> io::Result<bool> {
        let mut at_line_start = false;
        while let Some(&byte) = self.input.fill_buf()?.first() {
            let is_blank = byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(&byte);
            let starts_call = if self.is_after_broken_call { at_line_start && byte == b'{' } else { !is_blank };
            if starts_call {
                return Ok(true);
            }
            at_line_start = byte == b'\n';
            self.input.consume(1);
        }
        Ok(false)
    }
}

impl Scanner {
    fn feed(&mut self, byte: u8) -> Option<Cut> {
        let was_at_line_start = std::mem::replace(&mut self.at_line_start, byte == b'\n');
        if byte == b'\n' && (self.in_string || self.depth == 0) {
            return Some(Cut::Before);
        }
        if self.in_string {
            self.in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            return None;
        }
        let is_junk = self.depth == 0 && self.last != 0;
        match byte {
            // JSON has no place for an object here, so the next call has begun.
            b'{' if was_at_line_start && !b":[,".contains(&self.last) => return Some(Cut::Before),
            b'{' | b'[' if !is_junk => self.depth += 1,
            b'}' | b']' if self.depth == 1 => return Some(Cut::After),
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            b'"' => self.in_string = true,
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            self.last = byte.max(1);
        }
        None
    }
}
