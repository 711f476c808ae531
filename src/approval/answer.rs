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

/// The requester of every command.
#[cfg(any(feature = "cli", feature = "web"))]
pub(crate) const COMMAND_LINE: &str = "The command line";

#[cfg(any(feature = "cli", feature = "web"))]
impl Delivery {
    /// What to tell the reviewer of this request, which may be nothing.
    pub(crate) fn advice(self, request: &super::Request, is_denial: bool) -> String {
        use crate::OperationKind::{Purge, Restore, Undo};
        // No agent has these as tools. Any other call from the command line may be the person's or an agent's.
        let is_own = matches!(request.tool, Purge | Undo | Restore);
        match self {
            Self::Stored if is_own && !is_denial => {
                format!("The command is no longer waiting: run `fsgate {}` again, as before.", request.tool)
            }
            Self::Stored | Self::Delivered if is_own => String::new(),
            Self::Stored if is_denial => "The call is no longer waiting. It gets this answer if it is repeated.".into(),
            Self::Stored if request.command.is_some() => {
                "The command is no longer waiting: tell the agent to run it again.".into()
            }
            Self::Stored if request.requester == COMMAND_LINE => {
                "The call is no longer waiting: run the command again, or tell the agent to go on.".into()
            }
            _ => self.to_string(),
        }
    }
}

/// What to tell the reviewer of an agent's call.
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
