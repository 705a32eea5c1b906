//! What an agent is told about each tool. The actions and their schemas come from [`crate::api::table`].

use crate::api::keys::{properties, schema};
use crate::api::table::{TOOL_ACTIONS, Tool, ToolAction};
use docent_assist::search::Lookup;
use docent_protocol::SessionId;
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

pub const INSTRUCTIONS: &str = "docent shows your change to the person in a browser window. Open it with `open`, or explain it with `walk`, and \
    give them the URL. Read its structure with `inspect` before any patch. Navigate before you comment. Call `wait` until they finish, \
    confirm each fix with them, resolve the comment, and open the change again for the next round.";

pub struct ToolInfo {
    pub tool: Tool,
    pub name: &'static str,
    description: &'static str,
}

pub const TOOLS: &[ToolInfo] = &[
    ToolInfo {
        tool: Tool::Open,
        name: "open",
        description: "Show a change to the person, and return its session id and URL. Opening the same change again starts the next round.",
    },
    ToolInfo {
        tool: Tool::Walk,
        name: "walk",
        description: "Give the person a guided tour of some code. `start` shows the steps, `next` and `prev` move, `wait` returns their comments \
            when they finish, `get-comments` returns them at once, `coverage` says what the steps leave out, and `stop` leaves.",
    },
    ToolInfo {
        tool: Tool::Inspect,
        name: "inspect",
        description: "Read sessions. `list` and `get` describe them, `context` says where the person is and what they selected, `review` lists \
            files and hunks (a patch only on request), and `comments` lists comments. `approvals` says what the person has not approved, \
            `receipts` matches your edits since the last round with their comments, `flags` lists what they are warned about, and `runs` \
            lists the commands recorded by `docent run`.",
    },
    ToolInfo {
        tool: Tool::Navigate,
        name: "navigate",
        description: "Move the person's view: to a file's hunk or line, or to a comment.",
    },
    ToolInfo {
        tool: Tool::Comment,
        name: "comment",
        description: "`add` comments on a line or replies, `apply` adds many, `resolve` marks one as dealt with once the person agrees, \
            `edit` changes your own, `rm` removes one, and `clear` removes all of yours.",
    },
    ToolInfo {
        tool: Tool::Highlight,
        name: "highlight",
        description: "`add` marks part of a line while you talk about it, and `clear` removes the marks.",
    },
    ToolInfo {
        tool: Tool::Wait,
        name: "wait",
        description: "Wait until the person finishes, and return their `verdict` (approved, changes or none) and comments. \
            Only `approved` is approval. If `finished` is false and `reason` is `timeout`, call it again.",
    },
    ToolInfo {
        tool: Tool::Search,
        name: "search",
        description: "Find where a name is defined and used, in the project as it is on disk or in a remote branch. Definitions come first, \
            and camelCase and snake_case match each other.",
    },
    ToolInfo { tool: Tool::Close, name: "close", description: "End a session. Its comments are kept." },
];

/// The `comment` tool lists these actions first, and the others follow in the table's order. Where two
/// actions share a key, the first one's description of it is the one that an agent sees.
const LEADING_COMMENT_ACTIONS: [&str; 4] = ["add", "apply", "resolve", "edit"];

/// The arguments of the `open` tool, which the MCP server must resolve before there is a request.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenArguments {
    /// The arguments of an opening command: [] for the branch with its uncommitted work, ["--base","release"], ["diff","HEAD"], ["diff","--staged"], ["diff","--since-review"], ["diff","main...","--","src"], ["show","HEAD"], ["patch","fix.diff"]
    #[serde(default)]
    pub args: Vec<String>,
    /// Where to run it; this server's folder by default
    pub cwd: Option<PathBuf>,
    /// Reload this session in place of opening one
    pub session_id: Option<SessionId>,
}

pub fn list() -> Vec<rmcp::model::Tool> {
    TOOLS.iter().map(|info| rmcp::model::Tool::new(info.name, info.description, input_schema(info.tool))).collect()
}

/// Empty for `open` and `search`, which are not requests to the daemon.
pub fn actions_of(tool: Tool) -> Vec<&'static ToolAction> {
    let mut actions: Vec<_> = TOOL_ACTIONS.iter().filter(|action| action.tool == tool).collect();
    if tool == Tool::Comment {
        let rank = |name: &str| LEADING_COMMENT_ACTIONS.iter().position(|leading| *leading == name);
        actions.sort_by_key(|action| rank(action.name).unwrap_or(usize::MAX));
    }
    actions
}

fn input_schema(tool: Tool) -> JsonObject {
    match (tool, actions_of(tool).as_slice()) {
        (Tool::Open, _) => single_schema(&schema::<OpenArguments>()),
        (Tool::Search, _) => single_schema(&schema::<Lookup>()),
        (_, [only]) => single_schema(&(only.schema)()),
        (_, actions) => merged_schema(actions),
    }
}

fn single_schema(schema: &Value) -> JsonObject {
    let required = schema.get("required").cloned().unwrap_or(Value::Array(Vec::new()));
    object_schema(properties(schema).cloned().unwrap_or_default(), required)
}

/// Several actions share one flat object, since many clients refuse a `oneOf` at the top.
fn merged_schema(actions: &[&ToolAction]) -> JsonObject {
    let names: Vec<_> = actions.iter().map(|action| action.name).collect();
    let mut merged = JsonObject::from_iter([("action".into(), json!({ "type": "string", "enum": names }))]);
    for action in actions {
        for (key, property) in properties(&(action.schema)()).into_iter().flatten() {
            merged.entry(key).or_insert_with(|| property.clone());
        }
    }
    object_schema(merged, vec!["action"].into())
}

fn object_schema(properties: JsonObject, required: Value) -> JsonObject {
    JsonObject::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties.into()),
        ("required".into(), required),
    ])
}
