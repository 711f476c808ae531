//! Giving answers, and the answers that still stand: unused ones, and remembered ones.

use std::time::Duration;

use askama::Template;
use jiff::Timestamp;
use serde::Deserialize;

use super::{
    api::Notice,
    wording::{plain, with_hint},
};
use crate::{
    Channel, Code, Delivery, Gate, RememberedApproval, Reply, Request, UnusedAnswer,
    error::Result,
    gate::{Ruling, Settled},
    sys::signals::SignalGuard,
    time::{ago, roughly},
};

#[derive(Deserialize)]
#[serde(tag = "answer", rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Answer {
    Approve {},
    CarryOut {},
    Remember {},
    Deny { reason: Option<String> },
}

/// Those of the requests that are still unanswered, by their keys or ids. It is an error if none is.
pub(super) fn open_requests(gate: &Gate, keys: &str) -> Result<Vec<Request>> {
    let mut requests = Vec::new();
    for key in keys.split(',') {
        let id = key.split_once('-').map_or(key, |(id, _)| id);
        requests.extend(gate.request(id)?.filter(|request| key == id || key == request.key()));
    }
    if requests.is_empty() { Err(Code::NotFound.error(Delivery::TooLate.to_string())) } else { Ok(requests) }
}

pub(super) fn give(gate: &Gate, ids: &str, answer: Answer) -> Result<Notice> {
    let (requests, carries_out) = (open_requests(gate, ids)?, matches!(answer, Answer::CarryOut {}));
    let (verdict, reply) = match answer {
        Answer::Approve {} | Answer::CarryOut {} => ("Approved", Reply::Approve),
        Answer::Remember {} => ("Approved and remembered", Reply::ApproveAndRemember),
        Answer::Deny { reason } => ("Denied", Reply::Deny(reason)),
    };
    let is_denial = matches!(reply, Reply::Deny(_));
    let settled =
        gate.settle(&requests, &Ruling { channel: Channel::Web, reply, carries_out, monitor: &SignalGuard::hold() });
    let of_one = requests.len() == 1;
    let mut notices = Vec::new();
    for (request, settled) in settled {
        let settled = match settled {
            Err(error) if of_one => return Err(error),
            settled => settled.unwrap_or_else(|error| Settled::NotDone(error.message)),
        };
        let text = format!("{verdict}: {}. {}", request.gist(), settled.advice(request, is_denial));
        notices.push(match settled {
            Settled::Done | Settled::Answered(Delivery::Delivered) => Notice::Done(text),
            Settled::Answered(Delivery::TooLate) => Notice::TooLate(Delivery::TooLate.to_string()),
            Settled::Answered(_) => Notice::Advice(text),
            Settled::NotDone(why) => Notice::NotDone(format!("Not done: {}, as {}.", request.gist(), plain(&why))),
        });
    }
    Ok(in_short(verdict, is_denial, notices))
}

/// The most pressing of several notices stands for them all.
fn in_short(verdict: &str, is_denial: bool, mut notices: Vec<Notice>) -> Notice {
    notices.sort_unstable();
    let (all, worst) = (notices.len(), notices.pop().unwrap_or(Notice::Done(String::new())));
    let alike =
        1 + notices.iter().filter(|other| std::mem::discriminant(*other) == std::mem::discriminant(&worst)).count();
    let lead = format!("{verdict} {all} requests.");
    match worst {
        only if all == 1 => only,
        Notice::Done(_) => Notice::Done(lead),
        Notice::Advice(_) if is_denial => {
            Notice::Advice(format!("{lead} A call that no longer waits gets this answer if it is repeated."))
        }
        Notice::Advice(_) => Notice::Advice(format!("{lead} {alike} no longer waited: tell the agent to go on.")),
        Notice::TooLate(_) => Notice::Advice(format!("{lead} {alike} had been settled already.")),
        Notice::NotDone(first) => Notice::NotDone(format!("{lead} {alike} failed, which the history lists. {first}")),
    }
}

pub(super) fn dismiss(gate: &Gate, id: &str) -> Result<Notice> {
    gate.dismiss(id).map(|()| Notice::Done("Dismissed. The call asks anew if it is repeated.".into()))
}

pub(super) fn withdraw(gate: &Gate, id: &str) -> Result<Notice> {
    Ok(if gate.withdraw_answer_via(Channel::Web, id)? {
        Notice::Done("Withdrawn. The request is open again.".into())
    } else {
        Notice::TooLate("This answer was used already, or has expired.".into())
    })
}

pub(super) fn carry_out(gate: &Gate, id: &str) -> Result<Notice> {
    Ok(match gate.carry_out(id, &SignalGuard::hold())?.result {
        Ok(_) => Notice::Done("It is done. The agent hears of it when it repeats the call.".into()),
        Err(error) => Notice::NotDone(format!("Not done. {}", with_hint(&error))),
    })
}

pub(super) fn revoke(gate: &Gate, id: &str) -> Result<Notice> {
    Ok(if gate.revoke_via(Channel::Web, id)? {
        Notice::Done("Revoked. Such calls ask again.".into())
    } else {
        Notice::TooLate("This approval had ended already.".into())
    })
}

#[derive(Template)]
#[template(path = "answers.html", config = "src/web/askama.toml")]
pub(super) struct Standing {
    /// Newest first, each with whether it can be carried out.
    unused: Vec<(UnusedAnswer, bool)>,
    more: usize,
    grants: Vec<RememberedApproval>,
}

impl Standing {
    pub(super) fn read(gate: &Gate, count: usize) -> Result<Self> {
        let all = gate.unused_answers()?;
        let more = all.len().saturating_sub(count);
        let unused = all.into_iter().rev().take(count).map(|answer| {
            let can_carry_out = answer.approved && gate.can_carry_out(&answer.request.id);
            (answer, can_carry_out)
        });
        Ok(Self { unused: unused.collect(), more, grants: gate.remembered()? })
    }
}

fn time_left(answer: &UnusedAnswer) -> String {
    roughly(answer.expires.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

fn age(grant: &RememberedApproval) -> String {
    ago(grant.time, Duration::from_secs(60))
}
