//! What a person replies, and what becomes of that.

use std::fmt;

use jiff::Timestamp;

use super::Answer;
use crate::{Channel, Decider, text::one_line};

/// What a person said, or that they have not answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reply {
    /// The person said yes.
    Approve,
    /// The person said yes, to [`Request::remember`](super::Request::remember) as well.
    ApproveAndRemember,
    /// The person said no, perhaps with a reason for the agent.
    Deny(Option<String>),
    /// No answer. If a reviewer is attached to the queue, the call waits for them.
    Defer,
    /// No answer yet. The call returns `approval-pending` at once.
    Pending,
}

impl Answer {
    /// `None` for a reply that is no answer.
    pub(crate) fn new(reply: Reply, channel: Channel) -> Option<Self> {
        let denial = Self::denial(channel);
        match reply {
            Reply::Approve => Some(Self { approved: true, ..denial }),
            Reply::ApproveAndRemember => Some(Self { approved: true, remember: true, ..denial }),
            Reply::Deny(why) => {
                Some(Self { reason: why.as_deref().map(one_line).filter(|why| !why.is_empty()), ..denial })
            }
            Reply::Defer | Reply::Pending => None,
        }
    }

    pub(super) fn failure(message: String) -> Self {
        Self { reason: Some(message), failed: true, ..Self::denial(Channel::Program) }
    }

    fn denial(channel: Channel) -> Self {
        let time = Timestamp::now();
        Self { time, channel, approved: false, remember: false, reason: None, failed: false, used: false }
    }

    pub(crate) fn decider(&self) -> Decider {
        match self.channel {
            _ if self.failed => Decider::Nobody,
            Channel::Program => Decider::Approver,
            _ => Decider::Person,
        }
    }
}

/// What became of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// The call is waiting, and goes on by itself.
    Delivered,
    /// The answer is stored until the agent repeats the call.
    Stored,
    /// The request was answered already, has expired, is damaged, or gave way to a newer one.
    TooLate,
    /// The reply was [`Reply::Defer`] or [`Reply::Pending`], so the request still needs an answer.
    StillOpen,
}

/// What to tell the reviewer.
impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Delivered => "The agent has its answer.",
            Self::Stored => "The call is no longer waiting: tell the agent to go on.",
            Self::TooLate => "This request was already settled, or has expired.",
            Self::StillOpen => "The request still needs an answer.",
        })
    }
}
