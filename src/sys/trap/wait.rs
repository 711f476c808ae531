//! Waits for the next thing that the supervisor has to see to.

use std::{
    io::{self, PipeReader, Read},
    mem::MaybeUninit,
    os::fd::OwnedFd,
    time::Duration,
};

use rustix::event::{PollFd, PollFlags, Timespec, epoll, poll};

use super::{Process, Trap};
use crate::sys::Errno;

/// What the pipe from the other thread is known by. No watched process has this token.
const MESSAGES: u64 = u64::MAX;

pub(crate) enum Event {
    /// A thread has stopped at a call.
    Call,
    /// The process that was watched under this token has ended.
    Exit(u64),
    /// The other thread has written to its pipe.
    Message,
    /// No more messages will come.
    Closed,
    Timeout,
}

pub(crate) struct Waiter {
    /// All but the listener, which wakes the supervisor faster if it is polled directly.
    others: OwnedFd,
    messages: PipeReader,
}

/// A process is watched for as long as this lives.
pub(crate) struct Exit(#[expect(dead_code, reason = "closing it ends the watch")] OwnedFd);

impl Waiter {
    pub(crate) fn new(messages: PipeReader) -> io::Result<Self> {
        let others = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        epoll::add(&others, &messages, epoll::EventData::new_u64(MESSAGES), epoll::EventFlags::IN)?;
        Ok(Self { others, messages })
    }

    /// `None` if the process has ended already.
    pub(crate) fn watch(&self, process: &Process, token: u64) -> Option<Exit> {
        let (handle, flags) = (process.handle().ok()?, epoll::EventFlags::IN | epoll::EventFlags::ONESHOT);
        epoll::add(&self.others, &handle, epoll::EventData::new_u64(token), flags).ok().map(|()| Exit(handle))
    }

    /// An exit is reported before a call that came after it.
    pub(crate) fn next(&mut self, trap: &Trap, timeout: Option<Duration>) -> io::Result<Event> {
        let mut ready = [PollFd::new(&self.others, PollFlags::IN), PollFd::new(&trap.listener, PollFlags::IN)];
        match poll(&mut ready, timeout.and_then(|timeout| Timespec::try_from(timeout).ok()).as_ref()) {
            Ok(0) | Err(Errno::INTR) => return Ok(Event::Timeout),
            polled => polled?,
        };
        if ready[0].revents().is_empty() {
            // The listener hangs up once no process is left that could make a call.
            return Ok(if ready[1].revents().contains(PollFlags::IN) { Event::Call } else { Event::Closed });
        }
        let mut events = [MaybeUninit::uninit()];
        let (events, _) = epoll::wait(&self.others, &mut events, Some(&Timespec::default()))?;
        let mut message = [0];
        Ok(match events.first().map(|event| event.data.u64()) {
            Some(MESSAGES) if self.messages.read(&mut message)? == 0 => Event::Closed,
            Some(MESSAGES) => Event::Message,
            Some(token) => Event::Exit(token),
            None => Event::Timeout,
        })
    }
}
