//! The answers that still stand: unused ones and remembered ones, each with a number to take it back by.

use std::io::Write;

use super::Session;
use crate::{
    Channel,
    cli::{
        Failure,
        style::{STRONG, paint},
    },
};

impl Session<'_> {
    pub(super) fn offer_withdrawal(&self, screen: &mut impl Write) -> Result<(), Failure> {
        let (gate, unused, grants) = (self.gate, self.gate.unused_answers()?, self.gate.remembered()?);
        if unused.is_empty() && grants.is_empty() {
            return Ok(writeln!(screen, "No answer is unused, and no approval is remembered.\n")?);
        }
        let answers = unused.iter().map(|answer| {
            let (request, verdict) = (&answer.request, answer.verdict());
            format!("{verdict}, and not used yet by {}: {}", request.requester, request.gist())
        });
        let remembered = grants.iter().map(|grant| format!("Remembered for {}: {}", grant.requester, grant.allows));
        for (place, line) in answers.chain(remembered).enumerate() {
            writeln!(screen, "{}  {line}", paint(STRONG, format!("{:>3}", place + 1)))?;
        }
        let can_carry_out = unused.iter().any(|answer| answer.approved && gate.can_carry_out(&answer.request.id));
        let or_else = if can_carry_out { ", or c and a number to carry out now" } else { "" };
        let typed =
            self.ask_line(screen, &format!("Number to withdraw{or_else} (Enter for none): "))?.unwrap_or_default();
        let (typed, carries_out) = typed.trim().strip_prefix('c').map_or((typed.trim(), false), |rest| (rest, true));
        let place = typed.trim().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let answer = place.and_then(|place| unused.get(place)).map(|answer| &answer.request.id);
        let grant = place.and_then(|place| grants.get(place.checked_sub(unused.len())?));
        let said = |in_time| if in_time { "Withdrawn." } else { "It was used already, or has ended." }.to_owned();
        let outcome = match (answer, grant) {
            (Some(id), _) if carries_out => {
                match gate.carry_out(id, &self.signals).and_then(|receipt| receipt.result) {
                    Ok(_) => "It is done.".into(),
                    Err(error) => format!("Not done: {}.", error.message),
                }
            }
            (Some(id), _) => said(gate.withdraw_answer_via(Channel::Review, id)?),
            (_, Some(grant)) if !carries_out => said(gate.revoke_via(Channel::Review, &grant.id)?),
            _ => "Nothing was changed.".into(),
        };
        Ok(writeln!(screen, "{outcome}\n")?)
    }
}
