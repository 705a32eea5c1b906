//! The command line's grammar and its help.

use super::daemon::DaemonCommand;
use super::session::SessionCommand;
use crate::caller::args::{ChangeArgs, OpenFlags, Opening, OpeningCommand};
use clap::{Parser, Subcommand};
use docent_error::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  docent                         Review this branch, committed or not, and print your comments
  docent --terminal              The same, in this terminal
  docent --base release          The same, against another branch from now on
  docent diff HEAD               Review only what is not committed
  docent show HEAD~1 -- src      Review one commit, under src only
  git diff | docent patch        Review a patch
  docent walk steps.json         Follow a guided tour
  docent comments                Print the open comments again

In the window, c comments, q finishes and ? lists every key.
For an agent: `docent skill` teaches the loop, and `docent mcp` serves it as tools.

Environment:
  DOCENT_PORT  The daemon's port [default: 19851]
  DOCENT_HOME  One folder for config.toml and the comments
  BROWSER      What opens a tab

Exit status: 0 finished, 1 failed, 2 bad usage, 3 the wait ended before the person finished,\n\
4 with --exit-code, finished but not approved.";

/// Review what a coding agent wrote.
///
/// With no command, docent shows the branch's commits and its uncommitted work as one change, in your
/// browser or terminal. When you finish, it prints your verdict and your comments for the agent to read.
#[derive(Parser)]
#[command(name = "docent", version, after_help = EXAMPLES, max_term_width = 100, disable_help_subcommand = false)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub flags: OpenFlags,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Only these paths
    #[arg(last = true)]
    pub paths: Vec<String>,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Open(Opening),
    #[command(flatten)]
    Assist(super::assist::AssistCommand),
    /// Make this terminal a window, which stays and takes each review that is opened
    Attach {
        /// Show this session, and close when it is over
        session: Option<docent_protocol::SessionId>,
    },
    /// Print this review's open comments. Needs no daemon
    Comments {
        /// Include resolved comments, those that only agents wrote in, and other branches'
        #[arg(long)]
        all: bool,
    },
    /// Exit 1 while any of a change is unapproved. Needs no daemon
    ///
    /// With nothing named, it checks the whole review, in the working tree and in the index. As a
    /// pre-commit hook: docent check --staged
    Check(ChangeArgs),
    /// Run a command, and show the person how it went: `docent run -- cargo test`
    Run {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<std::ffi::OsString>,
    },
    /// Inspect, steer and annotate what the person sees
    #[command(subcommand)]
    Session(SessionCommand),
    /// Manage the background process that holds sessions
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Serve walks and sessions to an agent, as MCP tools over stdio
    Mcp,
    /// Print a SKILL.md that teaches an agent to use docent
    Skill,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub fn into_opening(self) -> Result<OpeningCommand> {
        match self.command {
            None => Ok(OpeningCommand { opening: None, flags: self.flags, paths: self.paths }),
            Some(Command::Open(opening)) => {
                let flags = opening.flags().or(&self.flags);
                Ok(OpeningCommand { opening: Some(opening), flags, paths: Vec::new() })
            }
            Some(_) => Err(Error::invalid("that is not a command that opens a review")
                .hint("Use diff, show, stash show, patch, difftool or walk.")),
        }
    }
}

/// Parses an opening command that is given as words, with or without `docent` before them.
pub fn parse_opening(words: &[String]) -> Result<OpeningCommand> {
    let words = words.strip_prefix(&["docent".to_owned()]).unwrap_or(words);
    let command_line = ["docent"].into_iter().chain(words.iter().map(String::as_str));
    Cli::try_parse_from(command_line).map_err(|error| usage_error(&error))?.into_opening()
}

pub fn usage_error(error: &clap::Error) -> Error {
    Error::invalid(error.render().to_string().trim_start_matches("error: ").trim_end())
}
