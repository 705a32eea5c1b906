//! The protocol's frames, under their published names.

use crate::api::wire;
use docent_assist::project::{Change, RepositoryStatus};
use docent_assist::search;
use docent_error::{Error, LogError, Result};
use docent_protocol::{LeftOut, LineNumber};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use std::path::Path;

/// A frame from the client. Its values are checked only as they are used, so that even the reply to
/// a malformed frame can repeat its `id` and its `command`.
#[derive(Clone, Default)]
pub struct Incoming {
    pub id: Value,
    pub command: Value,
    /// The `type` of a page message.
    pub kind: Value,
    path: Value,
    content: Value,
    data: Value,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Command {
    #[serde(rename = "git_diff")]
    Diff,
    #[serde(rename = "git_review")]
    Review,
    #[serde(rename = "git_commit_message")]
    CommitMessage,
    #[serde(rename = "git_repository_status")]
    RepositoryStatus,
    #[serde(rename = "git_repo_authorize")]
    Authorize,
    #[serde(rename = "git_save_token")]
    SaveToken,
    #[serde(rename = "git_code_knowledge_repo_status")]
    IndexStatus,
    #[serde(rename = "git_code_knowledge_re_index")]
    Reindex,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum PageMessage {
    #[serde(rename = "code_review_page_ready")]
    Ready,
    #[serde(rename = "code_review_get_change_result")]
    GetChanges,
}

#[derive(Serialize)]
pub struct Success<'a> {
    pub id: &'a Value,
    pub command: &'a Value,
    pub code: u16,
    pub data: ReplyData,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Failure<'a> {
    pub id: &'a Value,
    pub command: &'a Value,
    pub code: u16,
    pub msg: String,
    pub data: Option<ReplyData>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum ReplyData {
    Diff {
        diff_content: String,
        files: Vec<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        errors: Vec<FileError>,
    },
    Stream {
        text: String,
        ended: bool,
        /// The files that the model was not shown, on the last frame of a success.
        left_out: Option<Vec<LeftOut>>,
    },
    Repository(RepositoryStatus),
    Authorized {
        authorized: bool,
    },
    Saved {
        saved: bool,
    },
    Index(search::Status),
}

#[derive(Serialize)]
pub struct FileError {
    pub file: String,
    pub error: String,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", content = "value", rename_all_fields = "camelCase")]
pub enum ToPage {
    #[serde(rename = "code_review_receiver_page_init")]
    Init { changes: Vec<Change> },
    #[serde(rename = "code_review_receiver_code_review")]
    Findings { comments: Vec<PageComment> },
    #[serde(rename = "code_review_receiver_change_result")]
    Change {
        #[serde(flatten)]
        change: Change,
        error: Option<String>,
        diff_content: String,
    },
    #[serde(rename = "code_review_get_change_result_end")]
    EndOfChanges { error: Option<String> },
}

#[derive(Serialize)]
pub struct PageComment {
    pub file: Option<String>,
    pub line: LineNumber,
    /// In capitals.
    pub severity: String,
    pub comment: String,
}

impl Incoming {
    /// Anything but a JSON object reads as an empty frame, which is refused for having no command.
    pub fn parse(bytes: &[u8]) -> Self {
        // The parser's error is not logged, since it can quote the frame, which may hold a token.
        let parsed = serde_json::from_slice::<Map<_, _>>(bytes).map_err(|_| "it is not a JSON object");
        let mut object = parsed.or_debug("reading a Git review frame").unwrap_or_default();
        let mut take = |key: &str| object.remove(key).unwrap_or_default();
        Incoming {
            id: take("id"),
            command: take("command"),
            kind: take("type"),
            path: take("path"),
            content: take("content"),
            data: take("data"),
        }
    }

    pub fn command(command: Command, path: &Path) -> Self {
        Incoming { command: wire::to_value(&command), path: path.to_string_lossy().into(), ..Self::default() }
    }

    pub fn page_message(message: PageMessage, path: &Path) -> Self {
        Incoming { kind: wire::to_value(&message), path: path.to_string_lossy().into(), ..Self::default() }
    }

    pub fn has_path(&self) -> bool {
        !self.path.is_null()
    }

    pub fn path(&self) -> Result<Option<&str>> {
        non_blank(&self.path, "path")
    }

    pub fn content(&self) -> Result<Option<&str>> {
        non_blank(&self.content, "content")
    }

    /// A string in `data`, unless it is missing or blank.
    pub fn string(&self, key: &str) -> Result<Option<&str>> {
        non_blank(self.in_data(key)?, key)
    }

    pub fn required_string(&self, key: &str) -> Result<&str> {
        self.string(key)?.ok_or_else(|| Error::invalid(format!("data.{key} is missing")))
    }

    /// A list in `data`, which is empty if it is missing.
    pub fn file_names(&self, key: &str) -> Result<Vec<String>> {
        match Option::<Vec<String>>::deserialize(self.in_data(key)?) {
            Ok(names) => Ok(names.unwrap_or_default()),
            Err(_) => Err(Error::invalid(format!("data.{key} must be a list of file names"))),
        }
    }

    fn in_data(&self, key: &str) -> Result<&Value> {
        match &self.data {
            Value::Object(_) | Value::Null => Ok(&self.data[key]),
            _ => Err(Error::invalid("`data` must be an object")),
        }
    }
}

impl Command {
    pub fn parse(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(|_| Error::invalid(format!("unknown command {name:?}")))
    }

    pub fn is_streamed(self) -> bool {
        matches!(self, Command::Review | Command::CommitMessage)
    }
}

impl PageMessage {
    pub fn parse(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(|_| Error::invalid(format!("unknown page message {name:?}")))
    }
}

impl ReplyData {
    pub fn end_of_stream(left_out: Option<Vec<LeftOut>>) -> Self {
        ReplyData::Stream { text: String::new(), ended: true, left_out }
    }
}

/// The error never repeats the value, which could be a token.
fn non_blank<'a>(value: &'a Value, key: &str) -> Result<Option<&'a str>> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) if text.trim().is_empty() => Ok(None),
        Value::String(text) => Ok(Some(text)),
        _ => Err(Error::invalid(format!("`{key}` must be a string"))),
    }
}
