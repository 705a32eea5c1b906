//! What the store keeps, as JSON in its rows. `docs/architecture.md` says how to change it.

use crate::change::{Input, Snapshot};
use docent_protocol::{Body, Change, Focus, Sides, Source, Span, StepRef, Verdict};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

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

impl Subject {
    pub fn new(title: String, input: Input, cwd: &Path) -> Self {
        Subject { input, title, cwd: cwd.into(), summary: String::new(), leading: Vec::new() }
    }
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
    /// Counts the times that it has been opened or reloaded.
    #[serde(default)]
    pub opening: u32,
    pub launched_at: String,
    pub used_at: String,
    pub finished_at: Option<String>,
    /// An agent has fetched the comments since it ended.
    pub collected: bool,
    /// A walk that this one replaced before its comments had been fetched.
    pub uncollected: Option<String>,
    /// A window has shown it since it was last opened.
    pub shown: bool,
    pub focus: Focus,
    /// Windows show what has changed since the last round in place of the whole change, or the reverse.
    pub other_view: bool,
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
    pub standing: Standing,
    /// Where the agent says that it fixed it, if that is elsewhere.
    pub fixes: Vec<Anchor>,
    /// The edits that answered it in rounds that are over, as a patch.
    pub earlier_edits: Option<String>,
    /// When the round ended that handed it to the agent.
    pub delivered_at: Option<String>,
    pub step: Option<StepRef>,
    /// Unset on a reply, and on a comment about the whole review.
    pub anchor: Option<Anchor>,
}

/// How far the person has got with a comment's receipt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    #[default]
    Unchecked,
    Accepted,
    /// Later rounds have no receipt for it.
    Settled,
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
    /// It was made in the view of a round, whose old side is not the whole change's.
    pub in_round: bool,
}

/// Changes that the person approved in one version of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    /// The hashes of the texts that `changes` counts in.
    pub contents: Sides<Option<String>>,
    pub changes: Vec<Change>,
    /// What else was approved: a mode, a new name, or binary content.
    pub identity: Option<String>,
}

/// The last round that was finished in a working tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub finished_at: String,
    pub snapshot: Snapshot,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub command: String,
    pub exit_code: i32,
    pub finished_at: String,
    pub output: String,
    /// What it ran on.
    pub snapshot: Snapshot,
}
