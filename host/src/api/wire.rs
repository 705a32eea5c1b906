//! What the daemon and its clients agree on, apart from the requests themselves.

use super::Reply;
use super::table::AnyRequest;
use docent_error::Error;
use docent_protocol::{Build, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

pub const DEFAULT_PORT: u16 = 19851;
pub const MAX_REQUEST_BYTES: u64 = 16 << 20;
/// Says which build of the command line is calling.
pub const VERSION_HEADER: &str = "docent-version";

/// The body of `POST /api`: a request, with what the daemon needs to know about its caller.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub request: AnyRequest,
    pub cwd: PathBuf,
    /// Whether the reply is wanted as text, and not as JSON.
    pub text: bool,
}

/// The reply to `GET /daemon`. It never changes, so that any build can see any other.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DaemonStatus {
    pub daemon: DaemonProcess,
    pub attached_sessions: Vec<AttachedSession>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DaemonProcess {
    #[serde(flatten)]
    pub build: Build,
    pub pid: u32,
    pub started_at: String,
    pub uptime_ms: u64,
    pub port: u16,
    pub windows: usize,
}

/// A session that the person has not finished.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AttachedSession {
    pub session_id: SessionId,
    pub title: String,
    pub cwd: String,
    /// The daemon's.
    pub pid: u32,
    pub windows: usize,
}

/// The body of an HTTP reply that is not a success.
#[derive(Serialize, Deserialize)]
pub struct HttpFailure {
    ok: bool,
    /// The message and the hint together, which is all that the walk protocol's clients read.
    error: String,
    #[serde(flatten)]
    pub details: Error,
}

/// A failure, as a command prints it with `--json` and as an MCP tool returns it.
#[derive(Serialize, Deserialize)]
pub struct ErrorReply {
    pub error: Error,
}

impl Reply for ErrorReply {}

impl From<Error> for HttpFailure {
    fn from(error: Error) -> Self {
        HttpFailure { ok: false, error: error.to_string(), details: error }
    }
}

/// The port in `DOCENT_PORT`, where 0 means any.
pub fn named_port() -> docent_error::Result<Option<u16>> {
    let port = match std::env::var("DOCENT_PORT") {
        Ok(port) if !port.trim().is_empty() => port,
        _ => return Ok(None),
    };
    match port.trim().parse() {
        Ok(port) => Ok(Some(port)),
        Err(_) => Err(Error::invalid(format!("DOCENT_PORT is {port:?}, which is not a port number"))),
    }
}

pub fn to_json(reply: &impl Serialize) -> String {
    serde_json::to_string(reply).expect("a reply has only string keys, and its paths are already text")
}

/// For the details of an [`Error`], which are untyped.
pub fn to_value(detail: &impl Serialize) -> Value {
    serde_json::to_value(detail).expect("a reply has only string keys, and its paths are already text")
}
