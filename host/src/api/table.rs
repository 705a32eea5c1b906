//! The one table of requests. The daemon's `POST /api`, the `docent session` commands and the MCP
//! tools are all made from it.

use super::open::ReloadArgs;
use super::{Api, Format, Outcome, Request, audit, comment, highlight, keys, navigate, open, session, wait, walk};
use clap::{ArgMatches, Args};
use docent_error::{Error, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::Path;

/// Makes [`AnyRequest`], [`COMMANDS`] and [`TOOL_ACTIONS`] from the rows below.
macro_rules! requests {
    ($(
        $name:literal => $module:ident::$request:ident
        $(, command($words:literal))?
        $(, command_with($args:ty, $words_with:literal))?
        $(, tool($tool:ident, $action:literal))?;
    )*) => {
        /// Any request, as it travels to the daemon.
        #[derive(Serialize, Deserialize)]
        #[serde(tag = "command")]
        pub enum AnyRequest {
            $(#[serde(rename = $name)] $request($module::$request),)*
        }

        $(impl From<$module::$request> for AnyRequest {
            fn from(request: $module::$request) -> Self {
                AnyRequest::$request(request)
            }
        })*

        /// Each of these calls the method of the same name in [`Request`], and renders its reply.
        impl AnyRequest {
            pub fn handle(self, api: &Api, cwd: &Path, format: Format) -> Result<Outcome<String>> {
                match self {
                    $(AnyRequest::$request(request) => Ok(request.handle(api, cwd)?.render(format)),)*
                }
            }

            pub fn wait_seconds(&self) -> f64 {
                match self {
                    $(AnyRequest::$request(request) => request.wait_seconds(),)*
                }
            }

            pub fn reply_without_daemon(&self, format: Format) -> Option<String> {
                match self {
                    $(AnyRequest::$request(request) => Some(format.render(&request.reply_without_daemon()?)),)*
                }
            }
        }

        pub const COMMANDS: &[Command] = &[$(
            $(Command::new::<$module::$request>($words),)?
            $(Command::new::<$args>($words_with),)?
        )*];

        pub const TOOL_ACTIONS: &[ToolAction] = &[$(
            $(ToolAction::new::<$module::$request>(Tool::$tool, $action, $name),)?
        )*];
    };
}

// A row has the request's name in JSON and its type, and then any of these:
//
// - `command(words)` makes it `docent session <words>`. The type's doc comment is the command's help.
// - `command_with(Args, words)` does the same for a command whose arguments are not yet the request.
// - `tool(Tool, action)` makes it an action of an MCP tool. A tool's only action has no name.
requests! {
    "list" => session::ListSessions, command("list"), tool(Inspect, "list");
    "get" => session::GetSession, command("get"), tool(Inspect, "get");
    "context" => session::GetContext, command("context"), tool(Inspect, "context");
    "review" => session::GetOutline, command("review"), tool(Inspect, "review");
    "navigate" => navigate::Navigate, command("navigate"), tool(Navigate, "");
    "reload" => open::Reload, command_with(ReloadArgs, "reload");
    "comment-add" => comment::AddComment, command("comment add"), tool(Comment, "add");
    "comment-apply" => comment::ApplyComments, command("comment apply"), tool(Comment, "apply");
    "comment-list" => comment::ListComments, command("comment list"), tool(Inspect, "comments");
    "comment-rm" => comment::RemoveComment, command("comment rm"), tool(Comment, "rm");
    "comment-clear" => comment::ClearComments, command("comment clear"), tool(Comment, "clear");
    "comment-edit" => comment::EditComment, command("comment edit"), tool(Comment, "edit");
    "comment-resolve" => comment::ResolveComment, command("comment resolve"), tool(Comment, "resolve");
    "highlight-add" => highlight::AddHighlight, command("highlight add"), tool(Highlight, "add");
    "highlight-clear" => highlight::ClearHighlights, command("highlight clear"), tool(Highlight, "clear");
    "wait" => wait::Wait, command("wait"), tool(Wait, "");
    "approvals" => audit::GetApprovals, command("approvals"), tool(Inspect, "approvals");
    "receipts" => audit::GetReceipts, command("receipts"), tool(Inspect, "receipts");
    "flags" => audit::GetFlags, command("flags"), tool(Inspect, "flags");
    "runs" => audit::GetRuns, command("runs"), tool(Inspect, "runs");
    "close" => session::CloseSession, command("close"), tool(Close, "");
    "walk" => walk::Walk, tool(Walk, "");
    "open" => open::OpenFor;
    "locate" => open::Locate;
    "refresh" => audit::Refresh;
}

/// One of the `docent session` commands.
pub struct Command {
    /// What follows `docent session`, such as `comment add`.
    pub words: &'static str,
    pub add_args: fn(clap::Command) -> clap::Command,
    pub parse: fn(&ArgMatches) -> std::result::Result<ParsedCommand, clap::Error>,
}

pub enum ParsedCommand {
    Request(Box<AnyRequest>),
    /// The caller must resolve its opening command before there is a request to send.
    Reload(Box<ReloadArgs>),
}

/// The MCP tools. Related requests share one, since an agent chooses better among a few.
#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Open,
    Walk,
    Inspect,
    Navigate,
    Comment,
    Highlight,
    Wait,
    Search,
    Close,
}

/// A request, as an MCP tool offers it.
pub struct ToolAction {
    pub tool: Tool,
    pub name: &'static str,
    pub request_name: &'static str,
    pub schema: fn() -> Value,
    pub parse: fn(Value) -> Result<AnyRequest>,
}

impl Command {
    const fn new<A: Args + Into<ParsedCommand>>(words: &'static str) -> Self {
        Command { words, add_args: A::augment_args, parse: |matches| Ok(A::from_arg_matches(matches)?.into()) }
    }
}

impl ToolAction {
    const fn new<R>(tool: Tool, name: &'static str, request_name: &'static str) -> Self
    where
        R: JsonSchema + DeserializeOwned + Into<AnyRequest>,
    {
        let parse = |arguments| Ok(serde_json::from_value::<R>(arguments).map_err(Error::invalid)?.into());
        ToolAction { tool, name, request_name, schema: keys::schema::<R>, parse }
    }
}

impl<R: Request + Into<AnyRequest>> From<R> for ParsedCommand {
    fn from(request: R) -> Self {
        ParsedCommand::Request(Box::new(request.into()))
    }
}

impl From<ReloadArgs> for ParsedCommand {
    fn from(args: ReloadArgs) -> Self {
        ParsedCommand::Reload(Box::new(args))
    }
}
