//! `fsgate serve`.

use super::{CommandResult, Environment, Failure, Status, args};
use crate::{GateBuilder, gate::Role, tool::Tool};

pub(super) fn run(tools: &[String], args: &args::ServerOptions) -> CommandResult {
    let named = tools.iter().map(|name| Tool::among(&Tool::ALL, name).map_err(|error| Failure::Usage(error.message)));
    let named = named.collect::<Result<Vec<_>, _>>()?;
    let tools = Tool::ALL.into_iter().filter(|tool| named.is_empty() || named.contains(tool)).collect();

    let environment = Environment::read(&args.policy)?;
    let builder = environment.builder().role(Role::Server).offer_remember();
    let gate = environment.roots(&args.roots)?.into_iter().fold(builder, GateBuilder::root).build()?;
    // A fault in the set-up should show when the host starts the server, not at the first call.
    gate.rules()?;
    crate::mcp::serve(gate, tools)?;
    Ok(Status::Done)
}
