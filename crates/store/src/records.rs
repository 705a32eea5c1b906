//! What the store keeps, as JSON in its rows. `docs/architecture.md` says how to change it.

use crate::{Input, Snapshot};
use docent_protocol::comment_effects::ThreadedComment;
use docent_protocol::{Body, CommentId, Delivery, Focus, Judgement, ReviewId, SessionId, Source, Span, StepRef};
use docent_system::clock::Clock;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// How long a session that has ended stays listed after its last use.
const ENDED_SESSION_LIFETIME: Duration = DAY;
/// How long an unfinished session stays listed after its last use.
const UNFINISHED_SESSION_LIFETIME: Duration = DAY.saturating_mul(14);

/// What a session shows. It changes only when the session is opened or reloaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub input: Input,
    pub title: String,
    /// Where the command ran.
    pub cwd: PathBuf,
    /// The text to show above the change, from `--agent-context`.
    pub summary: String,
    /// The files to list first, from `--agent-context`.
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
    /// The person has left it for later.
    Postponed,
    Stopped,
    /// A newer walk took its place.
    Replaced,
    Closed,
}

impl Phase {
    /// Whether the session still waits for the person to finish it.
    pub fn is_unfinished(self) -> bool {
        matches!(self, Phase::Open | Phase::Postponed)
    }
}

/// How far a session has got. Times are UTC, in a form that sorts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Phase,
    /// Counts the times that it has been opened or reloaded.
    #[serde(default)]
    pub opening: u32,
    pub launched_at: String,
    /// When it was last opened or reloaded.
    #[serde(default)]
    pub opened_at: String,
    pub used_at: String,
    pub finished_at: Option<String>,
    /// An agent has fetched the comments since it ended.
    pub collected: bool,
    /// A walk that this one replaced before its comments had been fetched.
    pub uncollected: Option<SessionId>,
    /// A window has shown the session since it was last opened.
    pub shown: bool,
    pub focus: Focus,
    /// Windows show the view that was not asked for: what has changed since the last round in place of the whole
    /// change, or the reverse.
    pub other_view: bool,
    /// What the person's finish handed over, until the session is opened again.
    #[serde(default)]
    pub delivery: Option<Delivery>,
    /// For the root of each working tree, the reviews that have its comments. New ones go into the first.
    #[serde(default)]
    pub reviews: BTreeMap<PathBuf, Vec<ReviewId>>,
    /// The walks that this one has replaced, latest first.
    #[serde(default)]
    pub inherits: Vec<SessionId>,
}

impl Progress {
    /// Whether the session has gone unused for so long that it is no longer listed.
    pub fn is_expired(&self, clock: &Clock) -> bool {
        let lifetime = if self.phase.is_unfinished() { UNFINISHED_SESSION_LIFETIME } else { ENDED_SESSION_LIFETIME };
        self.used_at < clock.timestamp_before(lifetime)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommentRecord {
    pub id: CommentId,
    /// The id of its review, or of its session if that is in no repository.
    pub review: ReviewId,
    pub session: SessionId,
    pub parent: Option<CommentId>,
    pub source: Source,
    pub author: Option<String>,
    pub body: Body,
    pub created_at: String,
    pub resolved: bool,
    /// Set on a model's finding. A dismissed one is kept, so that it is not raised again.
    pub verdict: Option<Judgement>,
    pub standing: Standing,
    /// The other places at which the agent says that it fixed what the comment asks for.
    pub fixes: Vec<Anchor>,
    /// The edits that answered it in the rounds of a format 1 store, as a patch.
    pub earlier_edits: Option<String>,
    /// When the round ended that handed it to the agent.
    pub delivered_at: Option<String>,
    pub step: Option<StepRef>,
    /// Unset on a reply, and on a comment about the whole review.
    pub anchor: Option<Anchor>,
    /// The comment's code as it was when the person last reopened it. Its receipt shows the edits since then.
    #[serde(default)]
    pub reopened: Option<Anchor>,
    /// The id of the [`super::Checkpoint`] that was taken when the comment was written or reopened.
    #[serde(default)]
    pub checkpoint: Option<String>,
    /// An agent has removed it. It is kept for its receipt, and so that the person can bring it back.
    #[serde(default)]
    pub removed: bool,
}

impl CommentRecord {
    /// Stands in for a record that cannot be read, so that its words are not lost and the review's other comments
    /// still show.
    pub(super) fn damaged(id: CommentId, review: &ReviewId, record: &[u8]) -> Self {
        let text = format!("This comment is damaged in the store. What is left:\n{}", String::from_utf8_lossy(record));
        CommentRecord { id, review: review.clone(), body: Body { text, ..Body::default() }, ..Self::default() }
    }

    /// The id of its thread's first comment.
    pub fn thread(&self) -> &CommentId {
        self.parent.as_ref().unwrap_or(&self.id)
    }

    /// A reply as the first comment of a thread of its own, in the place that its parent had.
    pub fn detached_from(&self, parent: &CommentRecord) -> CommentRecord {
        CommentRecord { parent: None, anchor: parent.anchor.clone(), ..self.clone() }
    }
}

impl ThreadedComment for CommentRecord {
    fn id(&self) -> &CommentId {
        &self.id
    }

    fn parent(&self) -> Option<&CommentId> {
        self.parent.as_ref()
    }

    fn source(&self) -> Source {
        self.source
    }

    fn is_resolved(&self) -> bool {
        self.resolved
    }

    fn is_finding(&self) -> bool {
        self.verdict.is_some()
    }

    fn is_removed(&self) -> bool {
        self.removed
    }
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub path: String,
    /// Where the file was last seen, if it has been renamed.
    pub later_path: Option<String>,
    /// Unset for the whole file.
    pub span: Option<Span>,
    /// The hash of the file's text, which `span` counts in.
    pub content: Option<String>,
    pub quote: String,
    /// The review's base at the time.
    #[serde(default)]
    pub base: Option<String>,
    /// The commit that has the text, if it was written on a change between two commits.
    #[serde(default)]
    pub commit: Option<String>,
    /// The comment is about a walk's step as a whole, and not about these lines in particular.
    #[serde(default)]
    pub is_on_step: bool,
    /// Hashes of the paths of similar new files that already existed when the comment was written. If this file
    /// disappears, none of those is taken to be its new name.
    #[serde(default)]
    pub siblings: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub command: String,
    /// Where the command ran, relative to the root of the working tree.
    #[serde(default)]
    pub folder: String,
    pub exit_code: i32,
    pub finished_at: String,
    pub output: String,
    /// The state of the working tree that the command ran on.
    pub snapshot: Snapshot,
}
