//! Standard input and output, unbuffered. Their flags are left alone, since the host may share them.

use std::{
    io::{self, Read, Write},
    os::fd::BorrowedFd,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
};

/// Blocks even where the host handed over a non-blocking descriptor.
pub(crate) struct Blocking(BorrowedFd<'static>);

impl Blocking {
    pub(crate) const INPUT: Self = Self(rustix::stdio::stdin());
    pub(crate) const OUTPUT: Self = Self(rustix::stdio::stdout());

    fn retry(&self, until: PollFlags, mut call: impl FnMut() -> rustix::io::Result<usize>) -> io::Result<usize> {
        loop {
            match call() {
                Err(Errno::AGAIN | Errno::INTR) => _ = poll(&mut [PollFd::new(&self.0, until)], None),
                other => return Ok(other?),
            }
        }
    }
}

impl Read for Blocking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(PollFlags::IN, || rustix::io::read(self.0, &mut *buffer))
    }
}

impl Write for Blocking {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(PollFlags::OUT, || rustix::io::write(self.0, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
