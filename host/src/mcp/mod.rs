//! `docent mcp`: the same requests as the command line's, as MCP tools.

pub mod tools;

use crate::api::open::ReloadArgs;
use crate::api::select::Selector;
use crate::api::table::{AnyRequest, Tool, ToolAction};
use crate::api::walk::{Walk, WalkAction, WalkResult};
use crate::api::wire::{self, ErrorReply};
use crate::api::{Format, keys};
use crate::caller::place::{self, Surroundings};
use crate::caller::{self, ParseOpening, Presented, Resolver, Stdin};
use crate::client::{self, Client};
use docent_assist::search::{Lookup, LookupReply};
use docent_error::{Context, Error, ErrorKind, Result};
use docent_system::config::Config;
use docent_system::home::Home;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::PathBuf;
use tools::{INSTRUCTIONS, OpenArguments, TOOLS};

/// Clients commonly give up on a call after 60 seconds.
const DEFAULT_WAIT_SECONDS: u32 = 50;
/// The protocol's own client drops the connection at a message of 10 MiB, and quoting adds to a reply.
const MAX_REPLY_BYTES: usize = 4 << 20;

#[derive(Clone)]
struct McpServer {
    home: Home,
    cwd: PathBuf,
    parse_opening: ParseOpening,
}

pub fn serve(home: Home, cwd: PathBuf, parse_opening: ParseOpening) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
    let result = runtime.block_on(async {
        let service = McpServer { home, cwd, parse_opening }.serve(rmcp::transport::stdio()).await.context("MCP")?;
        service.waiting().await.context("MCP")?;
        Ok(())
    });
    // A wait may still be under way for a client that has gone.
    runtime.shutdown_background();
    result
}

impl McpServer {
    /// Returns the reply as JSON.
    fn call(&self, name: &str, mut arguments: JsonObject) -> Result<String> {
        let Some(info) = TOOLS.iter().find(|info| info.name == name) else {
            return Err(Error::not_found(format!("no tool {name:?}")));
        };
        // Some clients send every key of the schema, with null for those that the agent left out.
        arguments.retain(|_, value| !value.is_null());
        match info.tool {
            Tool::Open => self.open(parse_arguments(name, arguments)?),
            Tool::Search => {
                let lookup: Lookup = parse_arguments(name, arguments)?;
                let places = lookup.run(&self.home, &self.cwd, &|_| {})?;
                Ok(crate::api::wire::to_json(&LookupReply::new(&places)))
            }
            tool => self.request(take_action(tool, &mut arguments)?, arguments),
        }
    }

    fn request(&self, action: &ToolAction, mut arguments: JsonObject) -> Result<String> {
        let schema = (action.schema)();
        refuse_unknown_keys(action.request_name, &schema, &arguments)?;
        if keys::properties(&schema).is_some_and(|known| known.contains_key("timeout")) {
            arguments.entry("timeout").or_insert(DEFAULT_WAIT_SECONDS.into());
        }
        // Inside a list of steps or of comments, a wrong key only earns a warning.
        let mut arguments = Value::from(arguments);
        let warnings = keys::conform_to_schema(&schema, &mut arguments);
        let request = match (action.parse)(arguments)? {
            AnyRequest::Walk(mut walk) => {
                walk.warnings = warnings;
                return self.walk(walk);
            }
            AnyRequest::ApplyComments(mut apply) => {
                apply.warnings = warnings;
                apply.into()
            }
            request => request,
        };
        client::relay(&self.home, request, &self.cwd, Format::Json)
    }

    fn open(&self, OpenArguments { args, cwd, session_id }: OpenArguments) -> Result<String> {
        if let Some(id) = session_id {
            let args = ReloadArgs { session: Selector::by_id(id), session_path: None, source: cwd, command: args };
            let reload = caller::resolve_reload(&self.home, args, &self.cwd, Stdin::Unavailable, self.parse_opening)?;
            return client::relay(&self.home, reload.into(), &self.cwd, Format::Json);
        }
        let folder = self.cwd.join(cwd.unwrap_or_default());
        let folder = dunce::canonicalize(&folder).context(folder.display())?;
        let command = (self.parse_opening)(&args)?;
        // Whatever terminal this process has is the agent's.
        let around = Surroundings { has_terminal: false, ..Surroundings::of_this_process() };
        let place = place::choose(command.opening.as_ref(), &command.flags, Config::load(&self.home)?.open, around)?;
        let request = Resolver::new(&self.home, &folder, Stdin::Unavailable).resolve(command)?;
        let (presented, _) = caller::open_session(&self.home, request, &folder, place)?;
        Ok(wire::to_json(&presented))
    }

    fn walk(&self, mut walk: Walk) -> Result<String> {
        walk.set_caller(&self.cwd);
        let connect = if walk.action == WalkAction::Start { Client::connect_or_start } else { Client::connect };
        let client = connect(&self.home)?;
        let reply = client.call(walk, &self.cwd)?;
        let hint = match &reply.result {
            Some(WalkResult::Started { url, windows: 0, .. }) => caller::launch_browser(&client, url)?,
            Some(WalkResult::Turned { windows: 0, .. }) => caller::pairing_hint(&client)?,
            _ => None,
        };
        Ok(wire::to_json(&Presented { reply, hint }))
    }
}

/// Finds which of a tool's actions is meant, and removes its name from the arguments.
fn take_action(tool: Tool, arguments: &mut JsonObject) -> Result<&'static ToolAction> {
    let actions = tools::actions_of(tool);
    if let [only] = actions[..] {
        return Ok(only);
    }
    let given = arguments.shift_remove("action").unwrap_or_default();
    actions.iter().copied().find(|action| given == action.name).ok_or_else(|| {
        let names: Vec<_> = actions.iter().map(|action| action.name).collect();
        Error::invalid(format!("action must be one of {}", names.join(", ")))
    })
}

fn parse_arguments<T: JsonSchema + DeserializeOwned>(tool_name: &str, arguments: JsonObject) -> Result<T> {
    refuse_unknown_keys(tool_name, &keys::schema::<T>(), &arguments)?;
    serde_path_to_error::deserialize(Value::from(arguments)).map_err(Error::invalid)
}

/// A tool's schema has the keys of all its actions, so a client cannot catch a key that belongs to another one.
fn refuse_unknown_keys(name: &str, schema: &Value, arguments: &JsonObject) -> Result<()> {
    let known = keys::properties(schema).cloned().unwrap_or_default();
    match arguments.keys().find(|key| !known.contains_key(*key)) {
        Some(key) => Err(Error::invalid(format!("{name} takes no {key:?}; it takes {}", keys::list_keys(&known)))),
        None => Ok(()),
    }
}

fn within_limit(reply: String) -> Result<String> {
    if reply.len() > MAX_REPLY_BYTES {
        return Err(Error::new(ErrorKind::TooLarge, "a tool's reply may be at most 4 MiB")
            .hint("Ask about one `file`, or use the same `docent session` command, which has no limit."));
    }
    Ok(reply)
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("docent", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let server = self.clone();
        let call = move || server.call(&request.name, request.arguments.unwrap_or_default());
        let joined = tokio::task::spawn_blocking(call).await;
        let result = joined.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(CallToolResponse::Complete(match result.and_then(within_limit) {
            Ok(reply) => CallToolResult::success(vec![ContentBlock::text(reply)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(wire::to_json(&ErrorReply { error }))]),
        }))
    }
}
