//! The terminal on standard input, read a key at a time.

use std::{io, time::Duration};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    stdio::stdin,
    termios::{LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios, tcflush, tcgetattr, tcsetattr},
};

pub(crate) enum Key {
    Pressed(u8),
    None,
    End,
}

/// Unbuffered, so that nothing typed hides from [`drop_typed_keys`].
pub(crate) fn read_key(timeout: Duration) -> io::Result<Key> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    if matches!(poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&timeout)), Ok(0) | Err(Errno::INTR)) {
        return Ok(Key::None);
    }
    let mut key = [0];
    Ok(if rustix::io::read(stdin(), &mut key)? == 0 { Key::End } else { Key::Pressed(key[0]) })
}

/// Keys that were typed before a request was shown must not answer it.
pub(crate) fn drop_typed_keys() -> io::Result<()> {
    Ok(tcflush(stdin(), QueueSelector::IFlush)?)
}

/// Keys arrive at once and unechoed, until this is dropped.
pub(crate) struct SingleKeys {
    before: Termios,
}

impl SingleKeys {
    pub(crate) fn enable() -> io::Result<Self> {
        let keys = Self { before: tcgetattr(stdin())? };
        keys.apply().map(|()| keys)
    }

    pub(crate) fn apply(&self) -> io::Result<()> {
        let mut modes = self.before.clone();
        modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        (modes.special_codes[SpecialCodeIndex::VMIN], modes.special_codes[SpecialCodeIndex::VTIME]) = (1, 0);
        Ok(tcsetattr(stdin(), OptionalActions::Now, &modes)?)
    }

    pub(crate) fn restore(&self) -> io::Result<()> {
        Ok(tcsetattr(stdin(), OptionalActions::Now, &self.before)?)
    }
}

impl Drop for SingleKeys {
    fn drop(&mut self) {
        let _ = self.restore();
    }
}
