//! Passes on a reviewer's answer, and finds out what really comes of it.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Gate;
use crate::{
    approval::{Delivery, POLL, Reply, Request},
    audit::{Channel, Outcome, Record},
    error::{Error, Result},
    monitor::Monitor,
    text::printable,
    tool::OperationKind,
};

/// How long a reviewer waits to hear how the calls that they approved have ended.
const OUTCOME_WAIT: Duration = Duration::from_secs(2);

/// A reviewer's answer to one or more requests.
pub(crate) struct Ruling<'a> {
    pub(crate) channel: Channel,
    pub(crate) reply: Reply,
    /// Whether an approved call that no longer waits is to be carried out now.
    pub(crate) carries_out: bool,
    pub(crate) monitor: &'a dyn Monitor,
}

/// What has come of an answer.
pub(crate) enum Settled {
    /// The call was carried out.
    Done,
    /// The call was approved, and failed or is bound to fail. This is why, fit to show.
    NotDone(String),
    /// No more is known than where the answer went.
    Answered(Delivery),
}

impl Gate {
    /// Answers each of the requests, and tells what came of each.
    pub(crate) fn settle(&self, requests: &[Request], ruling: &Ruling<'_>) -> Vec<Result<Settled>> {
        let (answered, is_yes) = (Timestamp::now(), !matches!(ruling.reply, Reply::Deny(_)));
        let answer = |request: &Request| self.answer_via(ruling.channel, &request.id, ruling.reply.clone());
        let deliveries: Vec<_> = requests.iter().map(answer).collect();
        let deadline = Instant::now() + OUTCOME_WAIT;
        let follow = |(request, delivery): (&Request, Result<Delivery>)| match delivery? {
            // A command is logged only when it ends.
            Delivery::Delivered if is_yes && request.command.is_none() => self.outcome(&request.id, answered, deadline),
            Delivery::Stored if is_yes && ruling.carries_out && self.can_carry_out(&request.id) => {
                Ok(self.carry_out(&request.id, ruling.monitor).and_then(|receipt| receipt.result).map(drop).into())
            }
            Delivery::Stored if is_yes => Ok(self
                .why_outdated(&request.id)
                .map_or(Settled::Answered(Delivery::Stored), |error| Err(error).into())),
            delivery => Ok(Settled::Answered(delivery)),
        };
        requests.iter().zip(deliveries).map(follow).collect()
    }

    fn outcome(&self, request: &str, answered: Timestamp, deadline: Instant) -> Result<Settled> {
        loop {
            match self.call_that_used(request, answered)? {
                Some(call) if call.outcome == Some(Outcome::Ok) => return Ok(Settled::Done),
                Some(Record { message: Some(why), .. }) => return Ok(Settled::NotDone(printable(&why))),
                _ if Instant::now() >= deadline => return Ok(Settled::Answered(Delivery::Delivered)),
                _ => std::thread::sleep(POLL),
            }
        }
    }

    fn call_that_used(&self, request: &str, answered: Timestamp) -> Result<Option<Record>> {
        let mut reader = self.log.reader()?;
        while let Some(call) = reader.previous()?.map(|entry| entry.record) {
            let is_about_it = call.request.as_deref() == Some(request) && call.channel.is_some();
            if is_about_it || call.time < answered - OUTCOME_WAIT {
                let is_new = is_about_it && call.time >= answered;
                return Ok(Some(call).filter(|call| is_new && call.tool != Some(OperationKind::Answer)));
            }
        }
        Ok(None)
    }
}

impl From<Result<(), Error>> for Settled {
    fn from(result: Result<()>) -> Self {
        result.map_or_else(|error| Self::NotDone(error.message), |()| Self::Done)
    }
}

impl Settled {
    /// What to tell the reviewer of this request, which may be nothing.
    #[cfg(any(feature = "cli", feature = "web"))]
    pub(crate) fn advice(&self, request: &Request, is_denial: bool) -> String {
        match self {
            Self::Done => "It is done.".into(),
            Self::NotDone(why) => format!("But it is not done: {why}."),
            Self::Answered(delivery) => delivery.advice(request, is_denial),
        }
    }
}
