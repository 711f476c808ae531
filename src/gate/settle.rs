//! Passes on a reviewer's answer, and finds out what really comes of it.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Gate;
use crate::{
    approval::{Answer, Delivery, POLL, Reply, Request},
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
    /// Answers each of the requests as it was shown, and tells what came of each.
    ///
    /// The oldest goes first, since a call may save the file that a later one overwrites.
    pub(crate) fn settle<'r>(
        &self,
        requests: &'r [Request],
        ruling: &Ruling<'_>,
    ) -> Vec<(&'r Request, Result<Settled>)> {
        let (answered, is_yes) = (Timestamp::now(), !matches!(ruling.reply, Reply::Deny(_)));
        let mut requests: Vec<_> = requests.iter().collect();
        requests.sort_by_key(|request| request.time);
        let mut all: Vec<_> = requests.into_iter().map(|request| (request, self.pass_on(request, ruling))).collect();
        let deadline = Instant::now() + OUTCOME_WAIT;
        // A command is logged only when it ends.
        for (request, settled) in all.iter_mut().filter(|(request, _)| is_yes && request.command.is_none()) {
            if matches!(settled, Ok(Settled::Answered(Delivery::Delivered))) {
                *settled = self.outcome(&request.id, answered, deadline);
            }
        }
        all
    }

    fn pass_on(&self, Request { id, time, .. }: &Request, ruling: &Ruling<'_>) -> Result<Settled> {
        let Some(answer) = Answer::new(ruling.reply.clone(), ruling.channel) else {
            return Ok(Settled::Answered(Delivery::StillOpen));
        };
        let is_yes = answer.approved;
        Ok(match self.queue.answer_if_made(id, Some(*time), answer)? {
            Delivery::Stored if is_yes && ruling.carries_out && self.can_carry_out(id) => {
                self.carry_out(id, ruling.monitor).and_then(|receipt| receipt.result).map(drop).into()
            }
            Delivery::Stored if is_yes => {
                self.why_outdated(id).map_or(Settled::Answered(Delivery::Stored), |error| Err(error).into())
            }
            delivery => Settled::Answered(delivery),
        })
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
