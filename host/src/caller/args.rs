//! The arguments of the commands that open a session.

use clap::{Args, Subcommand};
use std::path::PathBuf;

/// A whole opening command, from the command line or from the words of a reload or of an MCP call.
pub struct OpeningCommand {
    /// Unset for a bare `docent`, which opens the whole review.
    pub opening: Option<Opening>,
    pub flags: OpenFlags,
    /// The paths of a bare `docent`. The other commands have their own.
    pub paths: Vec<String>,
}

#[derive(Args, Clone, Default)]
#[command(about = None, long_about = None)]
pub struct OpenFlags {
    /// Return at once, without waiting for the person to finish
    #[arg(long)]
    pub no_wait: bool,
    /// Show the review in this terminal. For an agent inside tmux, in a pane beside it
    #[arg(long, conflicts_with_all = ["browser", "no_open"])]
    pub terminal: bool,
    /// Show the review in a browser, never in this terminal
    #[arg(long, conflicts_with = "no_open")]
    pub browser: bool,
    /// Open no browser and no terminal window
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
    /// Combines the flags that came after the command, which win, with those that came before it.
    pub fn or(&self, other: &OpenFlags) -> OpenFlags {
        OpenFlags {
            no_wait: self.no_wait || other.no_wait,
            terminal: self.terminal || other.terminal,
            browser: self.browser || other.browser,
            no_open: self.no_open || other.no_open,
            timeout: self.timeout.or(other.timeout),
            agent_context: self.agent_context.clone().or(other.agent_context.clone()),
            base: self.base.clone().or(other.base.clone()),
            exit_code: self.exit_code || other.exit_code,
        }
    }
}
