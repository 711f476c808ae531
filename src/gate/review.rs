//! The requests that wait for an answer, as reviewers and embedders see and answer them.

use std::{fmt, fs::File};

use super::Gate;
use crate::{
    approval::{Answer, Delivery, Line, Pending, Reply, UnusedAnswer},
    audit::Channel,
    error::Result,
};

/// While one of these lives, calls wait for an answer, and do not return `approval-pending` at once.
#[derive(Debug)]
#[must_use]
pub struct Reviewer {
    _lock: File,
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").field("state", &self.state).field("requester", &self.requester).finish_non_exhaustive()
    }
}

impl Gate {
    /// The unanswered requests of all gates with this state folder.
    pub fn pending(&self) -> Result<Pending> {
        self.queue.pending()
    }

    /// Every step of a request, in order. `None` if there is no such request.
    pub fn steps_of(&self, request: &str) -> Result<Option<Vec<Line>>> {
        self.queue.lines(request)
    }

    /// Passes on a person's reply to a request. The first answer counts, and is logged.
    pub fn answer(&self, request: &str, reply: Reply) -> Result<Delivery> {
        self.answer_via(Channel::Library, request, reply)
    }

    pub(crate) fn answer_via(&self, channel: Channel, request: &str, reply: Reply) -> Result<Delivery> {
        match Answer::new(reply, channel) {
            Some(answer) => self.queue.answer(request, answer),
            None if self.is_open(request) => Ok(Delivery::StillOpen),
            None => Ok(Delivery::TooLate),
        }
    }

    pub(crate) fn request(&self, id: &str) -> Result<Option<crate::Request>> {
        self.queue.request(id)
    }

    /// The answers that wait for their calls to be repeated, oldest first.
    pub fn unused_answers(&self) -> Result<Vec<UnusedAnswer>> {
        self.queue.unused_answers()
    }

    /// Takes back an unused answer, so that its request is open again. False if it is too late for that.
    pub fn withdraw_answer(&self, request: &str) -> Result<bool> {
        self.withdraw_answer_via(Channel::Library, request)
    }

    pub(crate) fn withdraw_answer_via(&self, channel: Channel, request: &str) -> Result<bool> {
        self.queue.withdraw_answer(request, channel)
    }

    /// Drops an outdated request without an answer. A call that waits for it ends in the error that outdated it.
    pub(crate) fn dismiss(&self, request: &str) -> Result<()> {
        self.queue.withdraw(request)
    }

    /// Whether the request is there and unanswered.
    pub fn is_open(&self, request: &str) -> bool {
        self.queue.is_open(request)
    }

    /// Whether the request's call is waiting for its answer at this moment.
    pub fn is_waiting(&self, request: &str) -> bool {
        self.queue.is_open(request) && self.queue.is_waiting(request)
    }

    /// Tells calls that somebody is there to answer.
    pub fn attach_reviewer(&self) -> Result<Reviewer> {
        self.queue.attach_reviewer().map(|lock| Reviewer { _lock: lock })
    }

    /// A number that changes whenever a request comes or is answered. No file is read for it.
    pub fn pending_revision(&self) -> u64 {
        self.queue.revision()
    }
}
