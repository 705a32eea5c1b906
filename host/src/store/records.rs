//! What the store keeps, as JSON in its rows. `docs/architecture.md` says how to change it.

use crate::change::Input;
use docent_protocol::{Body, Focus, Source, Span, StepRef, Verdict};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What a session shows. It changes only when the session is opened or reloaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub input: Input,
    pub title: String,
    /// Where the command ran.
    pub cwd: PathBuf,
    /// From `--agent-context`: what to say on top, and the files to put first.
    pub summary: String,
    pub leading: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    #[default]
    Open,
    Finished,
    Stopped,
    /// A newer walk took its place.
    Replaced,
    Closed,
}

/// How far a session has got. Times are UTC, in a form that sorts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Phase,
    pub launched_at: String,
    pub used_at: String,
    pub finished_at: Option<String>,
    /// An agent has fetched the comments since it ended.
    pub collected: bool,
    /// A window has shown it since it was last opened.
    pub shown: bool,
    pub focus: Focus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommentRecord {
    pub id: String,
    /// The root of its working tree, or the id of its session if it has none.
    pub review: String,
    pub session: String,
    pub parent: Option<String>,
    pub source: Source,
    pub author: Option<String>,
    pub body: Body,
    pub created_at: String,
    pub resolved: bool,
    /// Set on a model's finding. A dismissed one is kept, so that it is not raised again.
    pub verdict: Option<Verdict>,
    /// When the round ended that handed it to the agent.
    pub delivered_at: Option<String>,
    pub step: Option<StepRef>,
    /// Unset on a reply, and on a comment about the whole review.
    pub anchor: Option<Anchor>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub path: String,
    /// Where the file was last seen, if it has been renamed.
    pub later_path: Option<String>,
    /// Unset for the whole file.
    pub span: Option<Span>,
    /// The hash of the text that `span` counts in.
    pub content: Option<String>,
    pub quote: String,
}
