//! Each request, defined once. These types are the command line's flags, the MCP tools' schemas and
//! the daemon's JSON, so their doc comments are read by people and by agents.

use super::AgentContext;
use clap::{Args, ValueEnum};
use docent_git::Repo;
use docent_review::StepSpec;
use docent_store::Subject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "kebab-case")]
pub enum Request {
    Open(Open),
    /// Where a session was opened, which is where a reload's command runs.
    Locate(Selector),
    Reload(Reload),
    List,
    Get(Selector),
    Context(Selector),
    Review(Review),
    Navigate(Navigate),
    CommentAdd(CommentAdd),
    CommentApply(CommentApply),
    CommentList(CommentList),
    CommentRm(CommentRm),
    CommentClear(CommentClear),
    CommentEdit(CommentEdit),
    CommentResolve(CommentResolve),
    HighlightAdd(HighlightAdd),
    HighlightClear(HighlightClear),
    Wait(Wait),
    Close(Selector),
    Approvals(Selector),
    Receipts(Selector),
    Flags(Selector),
    Runs(Selector),
    /// Another process has written to the store.
    Refresh,
    Walk(Walk),
}

/// A request, with what it needs to know about its caller.
#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub request: Request,
    pub cwd: PathBuf,
    /// Reply in words, not JSON.
    pub text: bool,
}

/// Declares a request's fields under their JSON names.
macro_rules! requests {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

requests! {
    #[derive(Args, Default)]
    pub struct Selector {
        /// The session's id. Leave it out if there is only one, or only one in this repository
        #[arg(value_name = "SESSION")]
        pub session_id: Option<String>,
        /// Select the session of the repository that holds this path
        #[arg(long, value_name = "PATH")]
        pub repo: Option<PathBuf>,
    }

    #[derive(Args)]
    pub struct Review {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// Add the comments
        #[arg(long)]
        #[serde(default)]
        pub include_notes: bool,
        /// Add each file's patch. It can be long, so name a file too
        #[arg(long)]
        #[serde(default)]
        pub include_patch: bool,
        /// Only this file
        #[arg(long)]
        pub file: Option<String>,
    }

    #[derive(Args, Default)]
    pub struct Line {
        /// A line of the old side, from 1
        #[arg(long, value_name = "N")]
        pub old_line: Option<u32>,
        /// A line of the new side, from 1
        #[arg(long, value_name = "N")]
        pub new_line: Option<u32>,
    }

    #[derive(Args)]
    pub struct Navigate {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// The file to go to, with a hunk or a line
        #[arg(long)]
        pub file: Option<String>,
        /// A hunk of the file, from 1
        #[arg(long, value_name = "N")]
        pub hunk: Option<u32>,
        #[command(flatten)]
        #[serde(flatten)]
        pub line: Line,
        /// Go to the next hunk that has a comment
        #[arg(long)]
        #[serde(default)]
        pub next_comment: bool,
        /// Go to the previous hunk that has a comment
        #[arg(long)]
        #[serde(default)]
        pub prev_comment: bool,
        /// Go to the comment with this id
        #[arg(long, value_name = "ID")]
        pub comment: Option<String>,
    }

    #[derive(Args)]
    pub struct NewComment {
        /// The file to comment on
        #[arg(long = "file", value_name = "FILE")]
        #[serde(alias = "file")]
        pub file_path: Option<String>,
        /// A hunk of the file, from 1, in place of a line
        #[arg(long, value_name = "N")]
        #[serde(alias = "hunkNumber")]
        pub hunk: Option<u32>,
        #[command(flatten)]
        #[serde(flatten)]
        pub line: Line,
        /// The last line, for a comment on several
        #[arg(long, value_name = "N")]
        pub end_line: Option<u32>,
        /// The comment to answer, in place of a file and a line
        #[arg(long, value_name = "ID")]
        pub reply_to: Option<String>,
        /// What to say
        #[arg(long, allow_hyphen_values = true)]
        pub summary: String,
        /// Why, at more length
        #[arg(long, allow_hyphen_values = true)]
        pub rationale: Option<String>,
        /// A body in Hunk's markup. Its text is shown, without the tags
        #[arg(long, allow_hyphen_values = true)]
        pub markup: Option<String>,
        /// The name to show beside it
        #[arg(long)]
        pub author: Option<String>,
        /// How much it matters, such as suggestion, warning or error
        #[arg(long)]
        pub severity: Option<String>,
    }

    #[derive(Args)]
    pub struct CommentAdd {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        #[command(flatten)]
        #[serde(flatten)]
        pub comment: NewComment,
        /// Move the person's view there too
        #[arg(long)]
        #[serde(default)]
        pub focus: bool,
    }

    #[derive(Args)]
    pub struct CommentApply {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// All are added, or none
        #[arg(skip)]
        pub comments: Vec<NewComment>,
        /// Move the person's view to the first
        #[arg(long)]
        #[serde(default)]
        pub focus: bool,
        /// About keys that were ignored, for the reply.
        #[arg(skip)]
        #[serde(default)]
        #[schemars(skip)]
        pub warnings: Vec<String>,
    }

    #[derive(ValueEnum, Copy, PartialEq)]
    #[schemars(inline)]
    pub enum CommentType {
        Live,
        All,
        Ai,
        Agent,
        User,
    }

    #[derive(Args)]
    pub struct CommentList {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// Only this file
        #[arg(long)]
        pub file: Option<String>,
        /// Only those by this author
        #[arg(long, conflicts_with = "no_author")]
        pub author: Option<String>,
        /// Only those with no author
        #[arg(long)]
        #[serde(default)]
        pub no_author: bool,
        /// Whose to list: user is the person's, live and agent an agent's, ai the notes that came with the change
        #[arg(long = "type")]
        #[serde(rename = "type")]
        pub kind: Option<CommentType>,
        /// Include those on files that are not in view
        #[arg(long)]
        #[serde(default)]
        pub everywhere: bool,
    }

    #[derive(Args)]
    pub struct CommentRm {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// The comment's id
        #[arg(value_name = "ID")]
        pub comment_id: String,
        /// Remove it even if it is the person's. They get a receipt for it
        #[arg(long)]
        #[serde(default)]
        pub include_user: bool,
    }

    #[derive(Args)]
    pub struct CommentClear {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// Confirm
        #[arg(long)]
        #[serde(default)]
        pub yes: bool,
        /// Only this file
        #[arg(long)]
        pub file: Option<String>,
        /// Remove the person's comments too
        #[arg(long, visible_alias = "all")]
        #[serde(default)]
        pub include_user: bool,
    }

    #[derive(Args)]
    pub struct CommentEdit {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// The comment's id
        #[arg(value_name = "ID")]
        pub comment_id: String,
        /// What to say
        #[arg(long, allow_hyphen_values = true)]
        pub summary: String,
    }

    #[derive(Args)]
    pub struct CommentResolve {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// The comment's id
        #[arg(value_name = "ID")]
        pub comment_id: String,
        /// What was done about it, added as a reply
        #[arg(long, allow_hyphen_values = true)]
        pub summary: Option<String>,
        /// The file that has the fix, if that is not near the comment
        #[arg(long = "file", value_name = "FILE")]
        #[serde(alias = "file")]
        pub file_path: Option<String>,
        /// The fix's first line in that file, as it is now. Without it, the whole file is meant
        #[arg(long, value_name = "N", visible_alias = "line")]
        pub new_line: Option<u32>,
        /// The fix's last line
        #[arg(long, value_name = "N")]
        pub end_line: Option<u32>,
    }

    #[derive(ValueEnum, Copy)]
    #[schemars(inline)]
    pub enum ToneName {
        Match,
        Current,
        Info,
        Warning,
        Error,
        Dim,
    }

    #[derive(Args)]
    pub struct HighlightAdd {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// The file
        #[arg(long)]
        pub file: String,
        #[command(flatten)]
        #[serde(flatten)]
        pub line: Line,
        /// Where the mark starts in the line, in UTF-16 units from 0
        #[arg(long, value_name = "A")]
        pub start: usize,
        /// Where it ends, not included
        #[arg(long, value_name = "B")]
        pub end: usize,
        /// Its colour; match by default
        #[arg(long)]
        pub tone: Option<ToneName>,
        /// Move the person's view there too
        #[arg(long)]
        #[serde(default)]
        pub focus: bool,
    }

    #[derive(Args)]
    pub struct HighlightClear {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// Only this file
        #[arg(long)]
        pub file: Option<String>,
    }

    #[derive(Args)]
    pub struct Wait {
        #[command(flatten)]
        #[serde(flatten)]
        pub session: Selector,
        /// Seconds to wait before answering that they have not finished
        #[arg(long, value_name = "S")]
        pub timeout: Option<f64>,
    }

    pub struct Walk {
        #[schemars(extend("enum" = ["start", "next", "prev", "stop", "get-comments", "wait", "coverage"]))]
        pub action: String,
        /// For start: the steps, in the order to read them
        #[schemars(with = "Option<Vec<StepSpec>>")]
        pub steps: Option<serde_json::Value>,
        /// For start: what the steps' files are compared with. A revision, or "branch" for the review's base, which is the default
        pub base: Option<String>,
        /// With no `base`, compare with HEAD if that changes any step.
        #[serde(default)]
        #[schemars(skip)]
        pub defaults_to_head: bool,
        /// The id that start returned
        pub session_id: Option<String>,
        /// The absolute folder that relative paths start from, and whose walk is meant
        pub cwd: Option<PathBuf>,
        /// For wait: seconds before answering that they have not finished
        pub timeout: Option<f64>,
        /// The caller's repository, where its environment has a say in that.
        #[schemars(skip)]
        pub repo: Option<Repo>,
        /// About keys that were ignored, for the reply.
        #[serde(default)]
        #[schemars(skip)]
        pub warnings: Vec<String>,
    }
}

/// What an opening command asks for, once it has resolved its arguments.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Open {
    Change { subject: Box<Subject>, notes: Option<AgentContext> },
    Walk { walk: Box<Walk>, notes: Option<AgentContext> },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reload {
    pub session: Selector,
    pub session_path: Option<PathBuf>,
    pub open: Open,
}

impl Request {
    /// How long the daemon may hold its reply on purpose.
    pub fn wait(&self) -> Option<f64> {
        match self {
            Request::Wait(Wait { timeout, .. }) => Some(timeout.unwrap_or(super::DEFAULT_WAIT)),
            Request::Walk(Walk { action, timeout, .. }) if action == "wait" => {
                Some(timeout.unwrap_or(super::DEFAULT_WAIT))
            }
            _ => None,
        }
    }
}
