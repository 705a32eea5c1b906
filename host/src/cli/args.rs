//! The command line's grammar and its help.

use crate::api::*;
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  docent                         Review this branch, committed or not, and print your comments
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
/// browser. When you finish, it prints your verdict and your comments for the agent to read.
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

#[derive(Args, Clone, Default)]
#[command(about = None, long_about = None)]
pub struct OpenFlags {
    /// Return at once, without waiting for the person to finish
    #[arg(long)]
    pub no_wait: bool,
    /// Launch no browser
    #[arg(long)]
    pub no_open: bool,
    /// Stop waiting after this many seconds
    #[arg(long, value_name = "S")]
    pub timeout: Option<f64>,
    /// Show an agent's notes with the change (JSON; - is stdin)
    #[arg(long, value_name = "FILE")]
    pub agent_context: Option<PathBuf>,
    /// Compare with the merge base with REV, and remember that for this branch. For a walk, only that walk's base
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Exit 4 if the person finishes without approving
    #[arg(long, conflicts_with = "no_wait")]
    pub exit_code: bool,
}

#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
pub struct DiffArgs {
    /// The index, in place of the working tree
    #[arg(long, visible_alias = "cached")]
    pub staged: bool,
    /// Leave out untracked files
    #[arg(long)]
    pub exclude_untracked: bool,
    /// Only what has changed since the person last finished a review here
    #[arg(long, conflicts_with_all = ["staged", "exclude_untracked"])]
    pub since_review: bool,
    /// Start from the merge base of the first revision with the second, or with HEAD
    #[arg(long, requires = "targets")]
    pub merge_base: bool,
    /// REV, A B, A..B, A...B, REV:FILE REV:FILE, or two files
    #[arg(value_name = "WHAT")]
    pub targets: Vec<String>,
    /// Only these paths
    #[arg(last = true)]
    pub paths: Vec<String>,
}

/// For the commands that take what `diff` does, and with none of that mean the whole review.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct ChangeArgs {
    #[command(flatten)]
    pub what: DiffArgs,
    /// Compare with the merge base with REV, and remember that for this branch
    #[arg(long, value_name = "REV", conflicts_with = "targets")]
    pub base: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Open(Opening),
    #[command(flatten)]
    Assist(super::assist::AssistCommand),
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
    Session(Box<SessionCommand>),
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

#[derive(Subcommand)]
pub enum Opening {
    /// Review changes as `git diff` would show them, plus untracked files
    ///
    /// With no revision: the working tree against the index. With REV: against that. With A B or
    /// A..B: from A to B. With A...B: B since it left A. With two files: one against the other.
    Diff {
        #[command(flatten)]
        what: DiffArgs,
        #[command(flatten)]
        flags: OpenFlags,
    },
    /// Review one commit, or those of A..B as one change, with their messages
    Show {
        #[arg(value_name = "REF", default_value = "HEAD")]
        revision: String,
        /// Only these paths
        #[arg(last = true)]
        paths: Vec<String>,
        #[command(flatten)]
        flags: OpenFlags,
    },
    /// Review a stash: `docent stash show [STASH]`
    #[command(subcommand)]
    Stash(StashCommand),
    /// Review a GitHub or GitLab pull request, against its merge base
    Pr {
        /// Its number in this repository, or its URL
        #[arg(value_name = "NUMBER|URL")]
        request: String,
        #[command(flatten)]
        flags: OpenFlags,
    },
    /// Review a patch from git, diff, Mercurial or Subversion
    Patch {
        /// The patch; - is stdin
        #[arg(default_value = "-")]
        file: PathBuf,
        #[command(flatten)]
        flags: OpenFlags,
    },
    /// Be git's pager: `git config pager.diff 'docent pager'`
    ///
    /// What it cannot read as a diff passes through, to DOCENT_PAGER or less if the output is a terminal.
    Pager {
        /// What to page, in place of stdin
        file: Option<PathBuf>,
        #[command(flatten)]
        flags: OpenFlags,
    },
    /// Be git's difftool, for two files or two folders
    ///
    /// Set it up with: git config difftool.docent.cmd 'docent difftool "$LOCAL" "$REMOTE" "$MERGED"'
    Difftool {
        left: PathBuf,
        right: PathBuf,
        /// The name to show
        name: Option<String>,
        #[command(flatten)]
        flags: OpenFlags,
    },
    /// Follow a guided tour of some code
    ///
    /// FILE holds a list of steps, or an object with `steps`. A step looks like
    /// {"file":"src/a.rs","start":10,"end":30,"title":"…","note":"…","highlight":[12]}
    Walk {
        /// The steps, as JSON; - is stdin
        file: PathBuf,
        #[command(flatten)]
        flags: OpenFlags,
    },
}

#[derive(Subcommand)]
pub enum StashCommand {
    /// Review a stash
    Show {
        /// Such as stash@{1}, or just 1; the latest by default
        stash: Option<String>,
        #[command(flatten)]
        flags: OpenFlags,
    },
}

#[derive(Subcommand)]
pub enum SessionCommand {
    /// List the sessions
    List,
    /// Describe one session
    Get(Selector),
    /// Say where the person is
    Context(Selector),
    /// List the files and hunks, and on request the patches and comments
    Review(Review),
    /// Move the person's view
    Navigate(Navigate),
    /// Replace what a session shows: `docent session reload -- diff main...`
    Reload {
        #[command(flatten)]
        session: Selector,
        /// Select the session that was opened in this folder
        #[arg(long, value_name = "PATH")]
        session_path: Option<PathBuf>,
        /// Run the command in this checkout
        #[arg(long, value_name = "DIR")]
        source: Option<PathBuf>,
        /// Any opening command, with its arguments
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Add, list and answer comments
    #[command(subcommand)]
    Comment(CommentCommand),
    /// Mark parts of lines
    #[command(subcommand)]
    Highlight(HighlightCommand),
    /// Wait until the person finishes, for 90 s at most by default, and print their comments
    Wait(Wait),
    /// Say what the person has not approved
    Approvals(Selector),
    /// Match the edits since the last round with the person's comments
    Receipts(Selector),
    /// List what is worth a second look: removed tests, suppressed checks, stubs and the like
    Flags(Selector),
    /// List the commands recorded by `docent run`, and whether they are stale
    Runs(Selector),
    /// End a session. Its comments are kept
    Close(Selector),
}

#[derive(Subcommand)]
pub enum CommentCommand {
    /// Comment on a line, or reply to a comment
    Add(CommentAdd),
    /// Add many comments, all or none
    ///
    /// Reads {"comments":[{"filePath","summary","rationale"?,"author"?, TARGET}]}, where TARGET is one
    /// of "hunk", "oldLine", "newLine" and "replyTo".
    Apply {
        #[command(flatten)]
        request: CommentApply,
        /// Read the comments from stdin
        #[arg(long, required = true)]
        stdin: bool,
    },
    /// List the comments
    List(CommentList),
    /// Remove one comment
    #[command(allow_missing_positional = true)]
    Rm(CommentRm),
    /// Remove the agents' comments
    Clear(CommentClear),
    /// Change an agent's comment
    #[command(allow_missing_positional = true)]
    Edit(CommentEdit),
    /// Mark a comment as dealt with
    #[command(allow_missing_positional = true)]
    Resolve(CommentResolve),
}

#[derive(Subcommand)]
pub enum HighlightCommand {
    /// Mark part of a line
    Add(HighlightAdd),
    /// Remove the marks
    Clear(HighlightClear),
}

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Run it in the foreground
    Serve {
        /// How the opening commands start it: detached, and for as long as it is used
        #[arg(long, hide = true)]
        background: bool,
    },
    /// Start it in the background unless it is running, and say where it is
    Start,
    /// Say whether it is running, and which build it is
    Status,
    /// Stop it and start this build. Sessions, comments and windows come back
    Restart {
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
    /// Print a code for a page that asks for one, as in WSL. It works once, within five minutes
    Pair,
    /// Stop it. Comments are kept
    Stop,
}

impl Opening {
    pub fn flags(&self) -> &OpenFlags {
        match self {
            Opening::Diff { flags, .. }
            | Opening::Show { flags, .. }
            | Opening::Stash(StashCommand::Show { flags, .. })
            | Opening::Pr { flags, .. }
            | Opening::Patch { flags, .. }
            | Opening::Pager { flags, .. }
            | Opening::Difftool { flags, .. }
            | Opening::Walk { flags, .. } => flags,
        }
    }
}

impl OpenFlags {
    /// For flags that come before the command and after it.
    pub fn or(&self, other: &OpenFlags) -> OpenFlags {
        OpenFlags {
            no_wait: self.no_wait || other.no_wait,
            no_open: self.no_open || other.no_open,
            timeout: self.timeout.or(other.timeout),
            agent_context: self.agent_context.clone().or(other.agent_context.clone()),
            base: self.base.clone().or(other.base.clone()),
            exit_code: self.exit_code || other.exit_code,
        }
    }
}
