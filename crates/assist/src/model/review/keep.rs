//! Turns findings into a session's comments, each only once.

use super::{Finding, Novelty};
use docent_error::{Error, Result};
use docent_protocol::{Body, Comment, Judgement, SessionId, Side, Source, Span};
use docent_review::comments::{Draft, SessionComments, edit};
use docent_review::{Hub, Session};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A finding on its way from the command line to the daemon.
#[derive(Serialize, Deserialize)]
pub struct PostedFinding {
    pub session: SessionId,
    pub model: String,
    pub started_at: String,
    pub finding: Finding,
    /// The hash under which the store has the text that the model read.
    pub content: Option<String>,
}

pub fn receive_finding(hub: &Hub, posted: PostedFinding) -> Result<Novelty> {
    let PostedFinding { session, model, started_at, mut finding, content } = posted;
    let session = hub.sessions.find(&session).ok_or_else(|| Error::not_found("the session is gone"))?;
    if let (Some(hash), Some(path)) = (&content, &finding.file) {
        finding.text = Some(Arc::new(hub.services.store.load_text(hash, path)?));
    }
    keep(&session, &model, &started_at, &finding)
}

/// The comment is anchored in the text that the model read, so it follows any edit that was made meanwhile.
pub fn keep(session: &Session, model: &str, started_at: &str, finding: &Finding) -> Result<Novelty> {
    let changeset = session.own_view().load_changeset_or_last();
    let comments = SessionComments::of(session);
    let body =
        Body { text: finding.comment.clone(), severity: Some(finding.severity.name().into()), ..Body::default() };
    let mut draft = Draft::new(&comments, Source::Ai, Some(model.into()), body)?;
    draft.record.verdict = Some(Judgement::Pending);
    if let Some(path) = &finding.file {
        draft = draft.on_file(&comments, changeset.named(path).next().map(Arc::as_ref), path);
    }
    if let (Some(text), Some(line)) = (&finding.text, finding.line) {
        if !text.line_numbers().contains(line) {
            return Err(Error::invalid(format!("the finding's text has no line {line}")));
        }
        draft = draft.on_lines(text.clone(), Span::line(Side::New, line));
    }
    let earlier = edit::add_unless(session, &[draft], |comments| {
        Ok(find_earlier(&comments.all(&changeset)?, finding, started_at))
    })?;
    Ok(earlier.unwrap_or(Novelty::New))
}

/// What became of the same finding, if it has been raised before.
fn find_earlier(comments: &[Comment], finding: &Finding, started_at: &str) -> Option<Novelty> {
    let is_dismissed = |comment: &Comment| comment.verdict == Some(Judgement::Dismissed);
    // A line can have several findings, of which the person has dismissed only some.
    let earlier = comments.iter().filter(|comment| is_raised(comment, finding, started_at));
    let closest = earlier.max_by_key(|comment| (comment.body.text == finding.comment, !is_dismissed(comment)))?;
    Some(if is_dismissed(closest) { Novelty::Dismissed } else { Novelty::Known })
}

/// A model words the same thing differently each time, so a place that an earlier run spoke of counts.
fn is_raised(comment: &Comment, finding: &Finding, started_at: &str) -> bool {
    let place = comment.place.as_ref();
    if comment.verdict.is_none() || place.map(|place| &place.path) != finding.file.as_ref() {
        return false;
    }
    let has_same_words = comment.body.text == finding.comment;
    if place.is_some_and(|place| place.outdated) {
        return has_same_words && !comment.resolved;
    }
    let is_earlier = finding.file.is_some() && comment.created_at.as_str() < started_at;
    comment.span().map(|span| span.lines.first) == finding.line && (has_same_words || is_earlier)
}
