//! What `--agent-context` reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Notes that come with a change.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AgentContext {
    pub version: Option<u32>,
    pub summary: Option<String>,
    #[serde(default)]
    pub files: Vec<FileContext>,
    /// About keys that were ignored, for the reply.
    #[serde(default)]
    #[schemars(skip)]
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileContext {
    pub path: String,
    pub summary: Option<String>,
    #[serde(default)]
    pub annotations: Vec<Annotation>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Annotation {
    pub id: Option<String>,
    pub summary: String,
    pub rationale: Option<String>,
    pub old_range: Option<[LineNumber; 2]>,
    pub new_range: Option<[LineNumber; 2]>,
    pub author: Option<String>,
    #[serde(default)]
    pub tags: Vec<String>,
    pub confidence: Option<serde_json::Value>,
}

/// Read as a walk's are, but 0 passes: that is a place that does not exist, and only earns a warning.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value")]
pub struct LineNumber(pub u32);

impl TryFrom<serde_json::Value> for LineNumber {
    type Error = docent_error::Error;

    fn try_from(value: serde_json::Value) -> docent_error::Result<Self> {
        if value == 0 { Ok(LineNumber(0)) } else { docent_review::line_number(&value).map(LineNumber) }
    }
}
