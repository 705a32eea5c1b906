//! Comments as a session shows them, and what a window can do to them.

use crate::{Approve, CommentId, FileId, Finish, OperationId, ReviewId, SessionId, Side, Span, TextId};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fmt;

pub const MAX_COMMENT_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[default]
    User,
    Agent,
    /// A note that came with the change, or a model's finding.
    Ai,
}

/// What the person made of a model's finding. Only a kept one goes to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    Pending,
    Kept,
    Dismissed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Issue,
    Question,
    Suggestion,
    Nit,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Issue, Kind::Question, Kind::Suggestion, Kind::Nit];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Issue => "issue",
            Kind::Question => "question",
            Kind::Suggestion => "suggestion",
            Kind::Nit => "nit",
        }
    }
}

/// What an author wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Body {
    pub text: String,
    pub kind: Option<Kind>,
    /// Text to put in place of the quoted lines.
    pub suggestion: Option<String>,
    pub rationale: Option<String>,
    pub severity: Option<String>,
    pub tags: Vec<String>,
}

impl Body {
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.suggestion.is_none()
    }

    pub fn check_size(&self) -> Result<(), &'static str> {
        let extras = [&self.suggestion, &self.rationale, &self.severity];
        let bytes = self.text.len() + extras.into_iter().flatten().chain(&self.tags).map(String::len).sum::<usize>();
        if bytes > MAX_COMMENT_BYTES { Err("a comment may be at most 64 KiB") } else { Ok(()) }
    }

    /// The text, then a blank line and the rationale.
    pub fn prose(&self) -> String {
        match &self.rationale {
            Some(rationale) => format!("{}\n\n{rationale}", self.text),
            None => self.text.clone(),
        }
    }
}

/// Where a comment's code is now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// Unset if the file is not in view.
    pub file: Option<FileId>,
    pub path: String,
    /// Unset for a comment on the whole file.
    pub span: Option<Span>,
    pub quote: String,
    /// The quoted text is gone, and `span` is only where it used to be.
    pub outdated: bool,
    /// Its lines are in another version of the file than the one in view.
    pub elsewhere: bool,
    /// The commit in whose version of the file `span` counts lines. It is unset for the working tree and for the
    /// review's base.
    pub commit: Option<String>,
    /// The commit that it was written on, if that is another.
    pub written_on: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    /// Set on a reply, which has its parent's place and step.
    pub parent: Option<CommentId>,
    pub source: Source,
    pub author: Option<String>,
    pub body: Body,
    pub created_at: String,
    pub resolved: bool,
    /// Set on a model's finding.
    pub verdict: Option<Judgement>,
    /// Written or changed in this round.
    pub is_new: bool,
    /// In a walk, a comment that belongs to no step is shown on the first.
    pub step: Option<u32>,
    /// Unset for a comment on the whole review.
    pub place: Option<Place>,
}

impl Source {
    /// Whether the person wrote it, or kept it.
    pub fn is_the_persons(self, verdict: Option<Judgement>) -> bool {
        self == Source::User || verdict == Some(Judgement::Kept)
    }
}

impl Comment {
    pub fn author_name(&self) -> &str {
        self.author.as_deref().unwrap_or(match self.source {
            Source::User => "reviewer",
            Source::Agent => "agent",
            Source::Ai => "notes",
        })
    }

    /// Whether the person wrote it, or kept it.
    pub fn is_the_persons(&self) -> bool {
        self.source.is_the_persons(self.verdict)
    }

    pub fn span(&self) -> Option<Span> {
        self.place.as_ref()?.span
    }

    /// Its span, if that counts lines that are in view.
    pub fn span_in_view(&self) -> Option<Span> {
        self.place.as_ref().filter(|place| !place.elsewhere)?.span
    }

    pub fn file(&self) -> Option<FileId> {
        self.place.as_ref()?.file
    }

    pub fn is_outdated(&self) -> bool {
        self.place.as_ref().is_some_and(|place| place.outdated)
    }

    pub fn location(&self) -> Location {
        match &self.place {
            Some(place) => Location::File { path: place.path.clone(), span: place.span },
            None => Location::WholeReview,
        }
    }

    /// Short words on the comment's kind and state.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        let mut labels = Vec::new();
        labels.extend(self.body.kind.map(Kind::name));
        labels.extend(self.body.severity.as_deref());
        labels.extend(self.body.tags.iter().map(String::as_str));
        if self.verdict == Some(Judgement::Kept) {
            labels.push("kept");
        }
        if self.is_outdated() {
            labels.push("outdated");
        }
        if self.resolved {
            labels.push("resolved");
        }
        labels.into_iter()
    }

    /// The id of the first comment of its thread, which is its own unless it is a reply.
    pub fn thread_id(&self) -> &CommentId {
        self.parent.as_ref().unwrap_or(&self.id)
    }
}

/// What a comment is on, for a list that names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Location {
    WholeReview,
    File { path: String, span: Option<Span> },
}

/// `src/a.rs:10-12`, with the side if it is the old one.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Location::WholeReview => write!(f, "Whole review"),
            Location::File { path, span: None } => write!(f, "{path}"),
            Location::File { path, span: Some(Span { side: Side::Old, lines }) } => {
                write!(f, "{path}:{lines} (old side)")
            }
            Location::File { path, span: Some(Span { side: Side::New, lines }) } => write!(f, "{path}:{lines}"),
        }
    }
}

/// The comments that are owed to the agent: each unresolved thread that the person wrote in or kept.
pub fn owed(comments: &[Comment]) -> Vec<&Comment> {
    let mut threads: HashSet<_> =
        comments.iter().filter(|comment| comment.is_the_persons()).map(Comment::thread_id).collect();
    for resolved in comments.iter().filter(|comment| comment.resolved) {
        threads.remove(&resolved.id);
    }
    comments.iter().filter(|comment| threads.contains(comment.thread_id())).collect()
}

/// What the person was looking at when they began a comment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Review,
    File {
        file: FileId,
        path: String,
    },
    /// The file may have changed by the time this arrives, so it names the text and quotes it.
    Lines {
        file: FileId,
        path: String,
        text: TextId,
        span: Span,
        quote: String,
        /// The lines just above and just below, which tell the quote from identical lines elsewhere.
        neighbours: [Vec<String>; 2],
    },
    Reply {
        to: CommentId,
    },
}

/// A step of a walk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepRef {
    pub walk: SessionId,
    pub step: u32,
}

/// Something that the person did, which must reach the store exactly once. A window keeps it until the host confirms it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub id: OperationId,
    pub session: SessionId,
    /// The review that the window showed. The working tree may be on another branch by the time this arrives.
    #[serde(default)]
    pub review: Option<ReviewId>,
    /// Windows have unsent operations in their storage under this name.
    #[serde(rename = "deed")]
    pub kind: OperationKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OperationKind {
    Add { target: Target, step: Option<StepRef>, body: Body },
    Edit { comment: CommentId, body: Body },
    Delete { comment: CommentId },
    Resolve { comment: CommentId, resolved: bool },
    Judge { comment: CommentId, verdict: Judgement },
    Approve(Approve),
    Finish(Finish),
}
