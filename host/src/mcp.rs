//! `docent mcp`: the same requests as the command line's, as MCP tools.

use crate::api::Request;
use crate::api::keys::{conform, schema};
use crate::cli::open;
use crate::client::Client;
use crate::{api, cli};
use docent_assist::search::Lookup;
use docent_error::{Context, Error, ErrorKind, Result};
use docent_git::Repo;
use docent_system::home::Home;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

/// Seconds. Clients commonly give up on a call after 60.
const DEFAULT_WAIT: u32 = 50;

/// The protocol's own client drops the connection at a message of 10 MiB, and quoting adds to a reply.
const MAX_REPLY_BYTES: usize = 4 << 20;

const INSTRUCTIONS: &str = "docent shows your change to the person in a browser window. Open it with `open`, or explain it with `walk`, and \
    give them the URL. Read its structure with `inspect` before any patch. Navigate before you comment. Call `wait` until they finish, \
    confirm each fix with them, resolve the comment, and open the change again for the next round.";

/// Opens a review, or with a session id replaces what that session shows.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Open {
    /// The arguments of an opening command: [] for the branch with its uncommitted work, ["--base","release"], ["diff","HEAD"], ["diff","--staged"], ["diff","--since-review"], ["diff","main...","--","src"], ["show","HEAD"], ["patch","fix.diff"]
    #[serde(default)]
    args: Vec<String>,
    /// Where to run it; this server's folder by default
    cwd: Option<PathBuf>,
    /// Reload this session in place of opening one
    session_id: Option<String>,
}

/// A tool's action, the request that it makes, and that request's schema.
type Action = (&'static str, &'static str, fn() -> Value);

#[rustfmt::skip]
const TOOLS: &[(&str, &str, &[Action])] = &[
    ("open", "Show a change to the person, and return its session id and URL. Opening the same change again starts the next round.",
        &[("", "open", schema::<Open>)]),
    ("walk", "Give the person a guided tour of some code. `start` shows the steps, `next` and `prev` move, `wait` returns their comments \
        when they finish, `get-comments` returns them at once, `coverage` says what the steps leave out, and `stop` leaves.",
        &[("", "walk", schema::<api::Walk>)]),
    ("inspect", "Read sessions. `list` and `get` describe them, `context` says where the person is and what they selected, `review` lists \
        files and hunks (a patch only on request), and `comments` lists comments. `approvals` says what the person has not approved, \
        `receipts` matches your edits since the last round with their comments, `flags` lists what they are warned about, and `runs` \
        lists the commands recorded by `docent run`.",
        &[("list", "list", || json!({})), ("get", "get", schema::<api::Selector>), ("context", "context", schema::<api::Selector>),
          ("review", "review", schema::<api::Review>), ("comments", "comment-list", schema::<api::CommentList>),
          ("approvals", "approvals", schema::<api::Selector>), ("receipts", "receipts", schema::<api::Selector>),
          ("flags", "flags", schema::<api::Selector>), ("runs", "runs", schema::<api::Selector>)]),
    ("navigate", "Move the person's view: to a file's hunk or line, or to a comment.",
        &[("", "navigate", schema::<api::Navigate>)]),
    ("comment", "`add` comments on a line or replies, `apply` adds many, `resolve` marks one as dealt with once the person agrees, \
        `edit` changes your own, `rm` removes one, and `clear` removes all of yours.",
        &[("add", "comment-add", schema::<api::CommentAdd>), ("apply", "comment-apply", schema::<api::CommentApply>),
          ("resolve", "comment-resolve", schema::<api::CommentResolve>), ("edit", "comment-edit", schema::<api::CommentEdit>),
          ("rm", "comment-rm", schema::<api::CommentRm>), ("clear", "comment-clear", schema::<api::CommentClear>)]),
    ("highlight", "`add` marks part of a line while you talk about it, and `clear` removes the marks.",
        &[("add", "highlight-add", schema::<api::HighlightAdd>), ("clear", "highlight-clear", schema::<api::HighlightClear>)]),
    ("wait", "Wait until the person finishes, and return their `verdict` (approved, changes or none) and comments. Only `approved` is approval. If `finished` is false and `reason` is `timeout`, call it again.",
        &[("", "wait", schema::<api::Wait>)]),
    ("search", "Find where a name is defined and used, in the project as it is on disk or in a remote branch. Definitions come first, \
        and camelCase and snake_case match each other.",
        &[("", "search", schema::<Lookup>)]),
    ("close", "End a session. Its comments are kept.",
        &[("", "close", schema::<api::Selector>)]),
];

#[derive(Clone)]
struct Tools {
    home: Home,
    cwd: PathBuf,
}

pub fn serve(home: Home, cwd: PathBuf) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
    let result = runtime.block_on(async {
        Tools { home, cwd }.serve(rmcp::transport::stdio()).await.context("MCP")?.waiting().await.context("MCP")
    });
    // A wait may still be under way for a client that has gone.
    runtime.shutdown_background();
    result.map(drop)
}

/// Several actions share one flat object, since many clients refuse a `oneOf` at the top.
fn input_schema(actions: &[Action]) -> JsonObject {
    let (mut properties, mut required) = (JsonObject::new(), json!(["action"]));
    match actions {
        [(_, _, only)] => required = only().get("required").cloned().unwrap_or(json!([])),
        _ => drop(properties.insert(
            "action".into(),
            json!({ "type": "string", "enum": actions.iter().map(|action| action.0).collect::<Vec<_>>() }),
        )),
    }
    for (key, property) in
        actions.iter().flat_map(|(_, _, schema)| schema()["properties"].as_object().cloned().unwrap_or_default())
    {
        properties.entry(key).or_insert(property);
    }
    JsonObject::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties.into()),
        ("required".into(), required),
    ])
}

impl Tools {
    fn call(&self, tool: &str, mut arguments: JsonObject) -> Result<String> {
        let (_, _, actions) = TOOLS
            .iter()
            .find(|(name, ..)| *name == tool)
            .ok_or_else(|| Error::not_found(format!("no tool {tool:?}")))?;
        let action = if actions.len() > 1 { arguments.remove("action").unwrap_or_default() } else { "".into() };
        let names = || actions.iter().map(|action| action.0).collect::<Vec<_>>().join(", ");
        let (_, command, schema) = actions
            .iter()
            .find(|known| action == known.0)
            .ok_or_else(|| Error::invalid(format!("action must be one of {}", names())))?;
        arguments.retain(|_, value| !value.is_null());
        let known = schema()["properties"].as_object().cloned().unwrap_or_default();
        if let Some(stray) = arguments.keys().find(|key| !known.contains_key(*key)) {
            return Err(Error::invalid(format!(
                "{command} takes no {stray:?}; it takes {}",
                known.keys().cloned().collect::<Vec<_>>().join(", ")
            )));
        }
        if *command == "open" {
            return self
                .open(serde_path_to_error::deserialize(Value::from(arguments)).map_err(Error::invalid)?)
                .map(|reply| reply.to_string());
        }
        if *command == "search" {
            let lookup: Lookup = serde_path_to_error::deserialize(Value::from(arguments)).map_err(Error::invalid)?;
            return Ok(Lookup::shape(&lookup.run(&self.home, &self.cwd, &|_| {})?).to_string());
        }
        if known.contains_key("timeout") {
            arguments.entry("timeout").or_insert(DEFAULT_WAIT.into());
        }
        let mut request = Value::from(arguments);
        let warnings = match *command {
            "walk" => conform::<api::Walk>(&mut request),
            "comment-apply" => conform::<api::CommentApply>(&mut request),
            _ => Vec::new(),
        };
        request["command"] = (*command).into();
        match serde_json::from_value(request).map_err(Error::invalid)? {
            Request::CommentApply(apply) => Client::connect(&self.home)?.call(
                Request::CommentApply(api::CommentApply { warnings, ..apply }),
                &self.cwd,
                false,
            ),
            Request::Walk(mut walk) => {
                walk.warnings = warnings;
                walk.repo = Repo::of_caller(&self.cwd.join(walk.cwd.clone().unwrap_or_default()));
                walk.cwd = Some(self.cwd.join(walk.cwd.unwrap_or_default()));
                let client = if walk.action == "start" {
                    Client::connect_or_start(&self.home)
                } else {
                    Client::connect(&self.home)
                };
                open::present(&client?, Request::Walk(walk), &self.cwd, false).map(|reply| reply.to_string())
            }
            request => match (Client::connect(&self.home), request) {
                (Err(error), Request::List) if error.kind == ErrorKind::NoDaemon => {
                    Ok(json!({ "sessions": [] }).to_string())
                }
                (client, request) => client?.call(request, &self.cwd, false),
            },
        }
    }

    fn open(&self, Open { args, cwd, session_id }: Open) -> Result<Value> {
        if session_id.is_some() {
            let (client, selector) = (Client::connect(&self.home)?, api::Selector { session_id, repo: None });
            return client.call_json(
                cli::session::reload(&self.home, &client, &self.cwd, (selector, None), cwd, &args, false)?,
                &self.cwd,
            );
        }
        let folder = self.cwd.join(cwd.unwrap_or_default());
        let folder = dunce::canonicalize(&folder).context(folder.display())?;
        let (request, no_open) = open::resolve_words(&self.home, &args, &folder, false)?;
        open::present(&Client::connect_or_start(&self.home)?, Request::Open(request), &folder, no_open)
    }
}

fn within_limit(reply: String) -> Result<String> {
    let too_large = || {
        Error::new(ErrorKind::TooLarge, "a tool's reply may be at most 4 MiB")
            .hint("Ask about one `file`, or use the same `docent session` command, which has no limit.")
    };
    if reply.len() > MAX_REPLY_BYTES { Err(too_large()) } else { Ok(reply) }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config
            .with_server_info(Implementation::new("docent", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            TOOLS
                .iter()
                .map(|(name, description, actions)| Tool::new(*name, *description, input_schema(actions)))
                .collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let tools = self.clone();
        let result =
            tokio::task::spawn_blocking(move || tools.call(&request.name, request.arguments.unwrap_or_default())).await;
        let result = result.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(CallToolResponse::Complete(match result.and_then(within_limit) {
            Ok(reply) => CallToolResult::success(vec![ContentBlock::text(reply)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(json!({ "error": error }).to_string())]),
        }))
    }
}
