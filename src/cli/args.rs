//! The commands and their options.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand};

use super::help;

/// Lets an AI agent move and delete files, behind a policy, a person's approval and an audit log.
#[derive(Parser)]
#[command(name = "fsgate", version, after_help = help::OVERVIEW)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
}

// Deferred, so that a start builds the options of one command only.
#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Make tool calls as an agent does, and print a line of JSON for each
    #[command(after_help = help::CALL)]
    Call {
        /// {"tool": NAME, "params": {...}}; without it, calls are read from standard input
        json: Option<OsString>,
    },
    /// Serve the tools over MCP, on standard input and output
    #[cfg(feature = "mcp")]
    #[command(after_help = help::SERVE)]
    Serve(Serve),
    /// Move or rename one file, overwriting the destination
    #[command(after_help = help::MOVE)]
    Move(Move),
    /// Delete a file, a link or a folder
    #[command(after_help = help::DELETE)]
    Delete(Delete),
    /// Carry out a batch of changes, all or nothing
    #[command(after_help = help::APPLY)]
    Apply(Apply),
    /// Answer the requests that wait for approval
    #[command(after_help = help::REVIEW)]
    Review(Review),
    /// Show the latest calls, oldest first
    #[command(after_help = help::LOG)]
    Log(Log),
    /// Reverse a change or a batch
    #[command(after_help = help::UNDO)]
    Undo(Undo),
    /// Show all kept data, and drop it for good if you agree
    Purge(ChangeOptions),
    /// Finish or roll back changes whose process was killed
    Recover(PolicyFile),
    /// Write, check or question the policy
    #[command(after_help = help::POLICY)]
    Policy {
        #[command(subcommand)]
        action: PolicyAction,
        #[command(flatten)]
        policy: PolicyFile,
    },
    /// Print the tools' manifests as JSON
    Tools,
    /// Print what to paste to connect an MCP host
    #[cfg(feature = "mcp")]
    #[command(after_help = help::SETUP)]
    Setup(Setup),
    /// Write a skill for each tool, replacing earlier versions
    #[command(after_help = help::SKILLS)]
    Skills {
        /// The folder in which the host looks for skills
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print a shell's completion script
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = help::MAN)]
    Man,
}

#[derive(Args, Default)]
pub(super) struct PolicyFile {
    /// The policy file [default: $FSGATE_POLICY, else $XDG_CONFIG_HOME/fsgate/policy.toml]
    #[arg(id = "policy", long = "policy", value_name = "FILE", global = true)]
    pub(super) path: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct ChangeOptions {
    /// Print the result or the error as JSON
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) policy: PolicyFile,
}

#[cfg(feature = "mcp")]
#[derive(Args)]
pub(super) struct Serve {
    /// The folders to work in [default: the policy's roots, else the current directory]
    #[arg(value_name = "DIR")]
    pub(super) roots: Vec<PathBuf>,
    /// Offer only these tools
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(super) tools: Vec<String>,
    #[command(flatten)]
    pub(super) policy: PolicyFile,
}

#[cfg(feature = "mcp")]
#[derive(Args)]
pub(super) struct Setup {
    /// The program that runs the agent
    pub(super) host: super::hosts::Host,
    /// The folders to work in [default: the policy's roots, else the current directory]
    #[arg(value_name = "DIR")]
    pub(super) roots: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) policy: PolicyFile,
}

#[derive(Args)]
pub(super) struct Move {
    /// The file
    pub(super) from: OsString,
    /// Its new path, name included
    pub(super) to: OsString,
    #[command(flatten)]
    pub(super) options: ChangeOptions,
}

#[derive(Args)]
pub(super) struct Delete {
    /// What to delete
    pub(super) path: OsString,
    /// Delete a folder with all it holds
    #[arg(short, long)]
    pub(super) recursive: bool,
    #[command(flatten)]
    pub(super) options: ChangeOptions,
}

#[derive(Args)]
pub(super) struct Apply {
    /// The params of apply_changes as JSON; - is standard input
    pub(super) file: PathBuf,
    /// Only check the batch, and show the verdict
    #[arg(long)]
    pub(super) dry_run: bool,
    #[command(flatten)]
    pub(super) options: ChangeOptions,
}

#[derive(Args)]
pub(super) struct Undo {
    /// The call's id in the log [default: the latest change below the current directory]
    pub(super) id: Option<String>,
    /// Reverse all changes below the current directory that are this recent, such as 10m
    #[arg(long, value_name = "DURATION", conflicts_with = "id", value_parser = crate::time::duration)]
    pub(super) since: Option<Duration>,
    #[command(flatten)]
    pub(super) options: ChangeOptions,
}

#[derive(Args)]
pub(super) struct Review {
    /// Serve the requests and the history as a page, on this machine only
    #[cfg(feature = "web")]
    #[arg(long, group = "mode")]
    pub(super) web: bool,
    /// Print the waiting requests, and exit
    #[arg(long, group = "mode")]
    pub(super) list: bool,
    /// Print every step of one request, and exit
    #[arg(long, value_name = "ID", group = "mode")]
    pub(super) show: Option<String>,
    #[command(flatten)]
    pub(super) policy: PolicyFile,
}

#[derive(Args)]
pub(super) struct Log {
    /// How many calls to show
    #[arg(short = 'n', value_name = "N", default_value_t = 20)]
    pub(super) count: usize,
    /// Show every call
    #[arg(long, conflicts_with = "count")]
    pub(super) all: bool,
    /// Print one JSON object a call
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Subcommand)]
pub(super) enum PolicyAction {
    /// Write a starter policy, never over an existing one
    Init {
        /// The folders that agents may work in [default: the current directory]
        #[arg(value_name = "DIR")]
        roots: Vec<PathBuf>,
    },
    /// Check the policy, and sum it up
    Check,
    /// Show a call's verdict and the rule behind it, changing nothing
    Explain {
        /// {"tool": NAME, "params": {...}}
        json: String,
    },
}
