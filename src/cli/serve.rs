//! `fsgate serve`.

use super::{CommandResult, Environment, Failure, Status, args};
use crate::tool::Tool;

pub(super) fn run(args: args::Serve) -> CommandResult {
    let named =
        args.tools.iter().map(|name| Tool::among(&Tool::ALL, name).map_err(|error| Failure::Usage(error.message)));
    let named = named.collect::<Result<Vec<_>, _>>()?;
    let tools = Tool::ALL.into_iter().filter(|tool| named.is_empty() || named.contains(tool)).collect();

    let environment = Environment::read(&args.policy)?;
    let mut builder = environment.builder().serving_from(environment.start()).offer_remember();
    for root in &args.roots {
        builder = builder.root(environment.absolute(root)?);
    }
    let gate = builder.build()?;
    // A fault in the set-up should show when the host starts the server, not at the first call.
    gate.rules()?;
    crate::mcp::serve(gate, tools)?;
    Ok(Status::Done)
}
