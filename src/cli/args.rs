//! The commands, their options and their help.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand};

const OVERVIEW: &str = "\
Examples:
  fsgate run -- claude              Guard all that an agent does, on Linux
  fsgate setup claude-code --write  Give an agent the tools and the hook
  fsgate review                     Answer its requests
  fsgate log                        See what it did
  fsgate undo                       Reverse the latest change
  fsgate trash                      See what can be restored

Exit status:
  0 done, 1 a call failed, 2 bad usage or policy, 3 approval pending

Environment:
  FSGATE_POLICY      The policy file, if --policy names none
  XDG_CONFIG_HOME    Holds fsgate/policy.toml [default: ~/.config]
  XDG_STATE_HOME     Holds the log and the queue [default: ~/.local/state]
  NO_COLOR           Turns colour off";

/// Keeps an AI agent from destroying files without your yes, unless they can be brought back.
#[derive(Parser)]
#[command(name = "fsgate", version, after_help = OVERVIEW)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
}

// Deferred, so that a start builds the options of one command only.
#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Run an agent, or any program, so that all it deletes, moves or overwrites passes the gate
    #[command(after_help = examples(["fsgate run -- claude", "fsgate run -- ./clean-up.sh"]))]
    Run(Run),
    /// Make tool calls as an agent does, and print a line of JSON for each
    #[command(after_help = examples([
        r#"fsgate call '{"tool": "delete_file", "params": {"path": "run.log"}}'"#,
        "fsgate call < calls.jsonl",
    ]))]
    Call {
        /// {"tool": NAME, "params": {...}}; without it, calls are read from standard input
        json: Option<OsString>,
    },
    /// Serve the tools over MCP, on standard input and output
    #[cfg(feature = "mcp")]
    #[command(after_help = examples([
        "fsgate serve ~/code/shop ~/Downloads",
        "fsgate serve --tools move_file,delete_file",
    ]))]
    Serve {
        /// Offer only these tools
        #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
        tools: Vec<String>,
        #[command(flatten)]
        server: ServerOptions,
    },
    /// Move or rename one file, overwriting the destination
    #[command(after_help = examples(["fsgate move draft.md docs/guide.md"]))]
    Move(Move),
    /// Delete files, links or folders
    #[command(after_help = examples(["fsgate delete run.log", "fsgate delete -r build dist"]))]
    Delete(Delete),
    /// Carry out a batch of changes, all or nothing
    #[command(after_help = examples([
        "fsgate apply --dry-run changes.json",
        r#"echo '{"changes": [{"op": "move", "from": "lib", "to": "src"}]}' | fsgate apply -"#,
    ]))]
    Apply(Apply),
    /// Answer the requests that wait for approval
    #[command(after_help = examples(["fsgate review", "fsgate review --web", "fsgate review --list"]))]
    Review(Review),
    /// Show the latest calls, oldest first
    #[command(after_help = examples(["fsgate log -n 5", "fsgate log src/main.rs --since 1d", "fsgate log --all --json"]))]
    Log(Log),
    /// Reverse a change or a batch
    #[command(after_help = examples(["fsgate undo", "fsgate undo --since 10m --dry-run"]))]
    Undo(Undo),
    /// List what was deleted or overwritten below this folder, and is still kept
    #[command(after_help = examples(["fsgate trash", "fsgate trash invoice", "fsgate trash --all --since 1d"]))]
    Trash(Trash),
    /// Bring files or folders back from the trash
    #[command(after_help = examples([
        "fsgate restore docs/plan.md",
        "fsgate restore config.toml --to config.old.toml",
        "fsgate restore config.toml --overwrite",
    ]))]
    Restore(Restore),
    /// Drop kept data for good, once you have seen it and agreed
    #[command(after_help = examples(["fsgate purge", "fsgate purge build", "fsgate purge --all"]))]
    Purge(Purge),
    /// Drop the kept data whose time has run out; other commands start this by themselves
    #[command(hide = true)]
    Expire,
    /// Finish or roll back changes whose process was killed
    Recover(PolicyFile),
    /// Write, check or question the policy
    #[command(after_help = examples([
        "fsgate policy init --relaxed",
        "fsgate policy add-root ~/Downloads",
        "fsgate policy check",
        r#"fsgate policy explain '{"tool": "delete_file", "params": {"path": ".env"}}'"#,
    ]))]
    Policy {
        #[command(subcommand)]
        action: PolicyAction,
        #[command(flatten)]
        policy: PolicyFile,
    },
    /// Print the tools' manifests as JSON
    Tools(PolicyFile),
    /// Give a host the tools and the hook, for all projects
    #[cfg(feature = "mcp")]
    #[command(after_help = examples([
        "fsgate setup claude-code",
        "fsgate setup codex --write",
        "fsgate setup claude-desktop ~/Documents ~/Downloads",
    ]))]
    Setup(Setup),
    /// Check a tool call for a host, which sends it as JSON; `fsgate setup` registers this
    #[command(after_help = examples([
        r#"echo '{"tool_name": "Bash", "tool_input": {"command": "rm notes.md"}}' | fsgate hook claude-code"#,
    ]))]
    Hook {
        /// The program that runs the agent
        host: super::hook::HookHost,
    },
    /// Write a skill for each tool, replacing earlier versions
    #[command(after_help = examples(["fsgate skills .agents/skills", "fsgate skills ~/.claude/skills"]))]
    Skills {
        /// The folder in which the host looks for skills
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        #[command(flatten)]
        policy: PolicyFile,
    },
    /// Print a shell's completion script
    #[command(after_help = examples([
        "source <(fsgate completions bash)",
        "fsgate completions fish > ~/.config/fish/completions/fsgate.fish",
    ]))]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = examples(["fsgate man > fsgate.1 && man ./fsgate.1"]))]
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
pub(super) struct ServerOptions {
    /// The folders to work in [default: the policy's roots, else the current directory]
    #[arg(value_name = "DIR")]
    pub(super) roots: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) policy: PolicyFile,
}

#[cfg(feature = "mcp")]
#[derive(Args)]
pub(super) struct Setup {
    /// The program that runs the agent
    pub(super) host: super::setup::Host,
    /// Show the change to the host's settings, ask, and make it [default: only print what to merge]
    #[arg(long)]
    pub(super) write: bool,
    /// Take fsgate out of the host's settings, in the same way
    #[arg(long, conflicts_with_all = ["write", "roots"])]
    pub(super) remove: bool,
    #[command(flatten)]
    pub(super) server: ServerOptions,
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
    /// What to delete. Of several, all go or none
    #[arg(value_name = "PATH", required = true)]
    pub(super) paths: Vec<OsString>,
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
    /// Only show the steps and the verdict, or every obstacle
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Leave out the steps that cannot be undone, and do the rest
    #[arg(long)]
    pub(super) skip_conflicts: bool,
    #[command(flatten)]
    pub(super) options: ChangeOptions,
}

#[derive(Args)]
pub(super) struct Trash {
    /// List only the paths that hold this text, inside kept folders too
    pub(super) word: Option<String>,
    /// List what came from any folder
    #[arg(long)]
    pub(super) all: bool,
    /// List only what was lost this recently, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = crate::time::duration)]
    pub(super) since: Option<Duration>,
    /// Print one JSON object an item
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) policy: PolicyFile,
}

#[derive(Args)]
pub(super) struct Restore {
    /// The path that it had, also inside a folder that was deleted
    #[arg(value_name = "PATH", required = true)]
    pub(super) paths: Vec<OsString>,
    /// Put it at this path, or inside this folder
    #[arg(long, value_name = "DEST")]
    pub(super) to: Option<OsString>,
    /// Take the version that this call lost [default: the newest]
    #[arg(long, value_name = "ID")]
    pub(super) from: Option<String>,
    /// If the name is taken, put what has it in the trash first
    #[arg(long)]
    pub(super) overwrite: bool,
    #[command(flatten)]
    pub(super) options: ChangeOptions,
}

#[derive(Args)]
pub(super) struct Purge {
    /// An old path, or the id of a call [default: all that came from below this folder]
    #[arg(value_name = "PATH|ID")]
    pub(super) names: Vec<PathBuf>,
    /// Drop what came from any folder
    #[arg(long, conflicts_with = "names")]
    pub(super) all: bool,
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
    /// Show the calls that touched this path, or every step of the call with this id
    #[arg(value_name = "PATH|ID")]
    pub(super) subject: Option<PathBuf>,
    /// Show only calls that are this recent, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = crate::time::duration)]
    pub(super) since: Option<Duration>,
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

#[derive(Args)]
pub(super) struct Run {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub(super) command: Vec<OsString>,
    #[command(flatten)]
    pub(super) policy: PolicyFile,
    /// Be the supervisor for the process that started this one
    #[arg(long, hide = true)]
    pub(super) supervise: Option<String>,
}

#[derive(Subcommand)]
pub(super) enum PolicyAction {
    /// Write a starter policy, never over an existing one
    Init {
        /// The folders that agents may work in [default: the project that they start in, and the temporary folder]
        #[arg(value_name = "DIR")]
        roots: Vec<PathBuf>,
        /// Allow moves that overwrite nothing, and deleting committed files and build output
        #[arg(long)]
        relaxed: bool,
    },
    /// Let agents work in one more folder, and leave the rest of the policy as it is
    AddRoot {
        /// The folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Check the policy, and sum it up
    Check,
    /// Show a call's verdict and the rule behind it, changing nothing
    Explain {
        /// {"tool": NAME, "params": {...}}
        json: String,
    },
}

/// What `--help` and the man page show below a command's options.
fn examples<const N: usize>(commands: [&str; N]) -> String {
    format!("Examples:\n  {}", commands.join("\n  "))
}
