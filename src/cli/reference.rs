//! `fsgate completions` and `fsgate man`, both derived from the commands' definitions.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};

use super::{CommandResult, Status, args::Cli};

pub(super) fn completions(shell: Shell) -> CommandResult {
    // The generator panics if a write fails, as one to a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "fsgate", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Done)
}

/// One page for all commands. Left to itself, `clap_mangen` refers to a separate page for each.
pub(super) fn man() -> CommandResult {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let (man, page) = (Man::new(command.clone()), &mut io::stdout().lock());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    for (heading, lines) in notes(&command) {
        verbatim(Roff::new().control("SH", [heading.to_uppercase().as_str()]), lines).to_writer(page)?;
    }
    Roff::new().control("SH", ["COMMANDS"]).to_writer(page)?;
    command.get_subcommands().try_for_each(|command| describe(command, page))?;
    Ok(Status::Done)
}

fn describe(command: &Command, page: &mut dyn Write) -> io::Result<()> {
    Roff::new().control("SS", command.get_bin_name()).to_writer(page)?;
    let man = Man::new(command.clone().mut_arg("help", |help| help.hide(true)));
    let mut sections = Vec::new();
    man.render_synopsis_section(&mut sections)?;
    man.render_description_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    for line in String::from_utf8_lossy(&sections).lines() {
        writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
    }
    for (heading, lines) in notes(command) {
        verbatim(Roff::new().control("PP", []).text([roman(heading + ":")]), lines).to_writer(page)?;
    }
    command.get_subcommands().try_for_each(|command| describe(command, page))
}

/// The headings below a command's options, each with its lines.
fn notes(command: &Command) -> Vec<(String, String)> {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let parts = text.split("\n\n").filter_map(|part| part.split_once(":\n"));
    parts.map(|(heading, lines)| (heading.into(), lines.into())).collect()
}

fn verbatim(roff: &mut Roff, lines: String) -> &mut Roff {
    roff.control("nf", []).text([roman(lines)]).control("fi", [])
}
