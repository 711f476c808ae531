//! Lines in and out. Pipes, sockets, files and terminals all work.

use std::io::{self, BufRead, BufReader, Read, Write};

use super::message::without_arguments;
use crate::{sys::Blocking, tool::MAX_MESSAGE_BYTES};

pub(super) struct Input(BufReader<Blocking>);

pub(super) struct Line {
    /// Of an oversized line, this is only what is needed to refuse it, and nothing if it was no request.
    pub(super) text: Vec<u8>,
    pub(super) is_oversized: bool,
}

impl Default for Input {
    fn default() -> Self {
        Self(BufReader::with_capacity(64 << 10, Blocking::INPUT))
    }
}

impl Input {
    /// Returns `None` at the end of the input.
    pub(super) fn read_line(&mut self) -> Option<Line> {
        let mut line = Vec::new();
        (&mut self.0).take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        if line.len() <= MAX_MESSAGE_BYTES || line.ends_with(b"\n") {
            return Some(Line { text: line, is_oversized: false });
        }
        let request = without_arguments(BufReader::new(line.as_slice().chain(RestOfLine(&mut self.0))));
        let _ = self.0.skip_until(b'\n');
        Some(Line { text: request.unwrap_or_default().into(), is_oversized: true })
    }

    /// Whether the next line can be read without waiting.
    pub(super) fn has_line(&self) -> bool {
        self.0.buffer().contains(&b'\n')
    }
}

/// A failure is ignored: if the client has closed the output, its input ends too.
pub(super) fn write(lines: &str) {
    let _ = { Blocking::OUTPUT }.write_all(lines.as_bytes());
}

/// Reads up to the next newline, and leaves that unread.
struct RestOfLine<'a>(&'a mut BufReader<Blocking>);

impl Read for RestOfLine<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let arrived = self.0.fill_buf()?;
        let arrived = &arrived[..arrived.len().min(buffer.len())];
        let length = (&arrived[..memchr::memchr(b'\n', arrived).unwrap_or(arrived.len())]).read(buffer)?;
        self.0.consume(length);
        Ok(length)
    }
}
