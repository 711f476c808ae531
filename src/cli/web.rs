//! `fsgate review --web`.

use super::{
    CommandResult, Status, say,
    style::{FAINT, STRONG, paint},
};
use crate::{gate::Gate, web::Server};

/// Standard output is known to be a terminal. No browser is started, since any user can read its arguments.
pub(super) fn run(gate: Gate) -> CommandResult {
    let server = Server::bind()?;
    let warning = "Whoever has this link can approve requests, so never give it to an agent. Ctrl-C stops the page.";
    say(format!("Review requests at {}\n{}", paint(STRONG, server.secret_link()), paint(FAINT, warning)))?;
    server.run(gate)?;
    Ok(Status::Done)
}
