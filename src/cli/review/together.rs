//! Several requests, answered at once after their sum.

use std::io::Write;

use super::{Choice, Session, key_hint, warn_if_outdated};
use crate::{
    Reply, Request,
    approval::Total,
    cli::{
        Failure,
        style::{BAD, STRONG, WARY, paint},
    },
};

impl Session<'_> {
    pub(super) fn choose_for_all(&self, screen: &mut impl Write, requests: &[Request]) -> Result<Choice, Failure> {
        writeln!(screen)?;
        for request in requests {
            warn_if_outdated(screen, self.gate.why_outdated(&request.id).as_ref())?;
            write!(screen, "{}", request.heading_without_git())?;
            request.sections().iter().try_for_each(|section| write!(screen, "{section}"))?;
        }
        // The sum comes last, since the top of a long list has scrolled away.
        let total = Total::of(requests);
        writeln!(screen, "\n{}", paint(STRONG, &total))?;
        total.git.iter().try_for_each(|counts| writeln!(screen, "{counts}."))?;
        writeln!(screen, "{}", paint(if total.is_reversible() { WARY } else { BAD }, total.note()))?;
        let can_carry_out = requests.iter().any(|request| self.gate.can_carry_out(&request.id));
        let carry_out = if can_carry_out { key_hint("c", "approve all and carry out now") } else { String::new() };
        let menu = key_hint("y", "approve all") + &carry_out + &key_hint("n", "deny all") + &key_hint("b", "back");
        self.show_menu(screen, &menu)?;
        loop {
            return Ok(match self.key_unless(|| false)? {
                Some(b'y') => Choice::Answer(Reply::Approve),
                Some(b'c') if can_carry_out => Choice::CarryOut,
                Some(b'n') => self.denial(screen)?,
                Some(b'q') => Choice::Quit,
                Some(b'b') => Choice::ShowAgain,
                _ => continue,
            });
        }
    }
}
