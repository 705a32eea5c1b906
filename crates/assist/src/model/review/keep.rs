//! Turns findings into a session's comments, each only once.

use super::{Finding, Novelty};
use docent_error::{Error, Result};
use docent_protocol::{Body, Comment, Judgement, Side, Source, Span};
use docent_review::{Draft, Hub, Session};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Held from looking for a duplicate until the finding is stored.
static KEEPING: Mutex<()> = Mutex::new(());

/// A finding on its way from the command line to the daemon.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub session: String,
    pub model: String,
    pub started_at: String,
    pub finding: Finding,
    /// The hash under which the store has the text that the model read.
    pub content: Option<String>,
}

pub fn receive_finding(
    hub: &Hub,
    Parcel { session, model, started_at, mut finding, content }: Parcel,
) -> Result<Novelty> {
    let session = hub.session(&session).ok_or_else(|| Error::not_found("the session is gone"))?;
    if let Some((hash, path)) = content.zip(finding.file.as_ref()) {
        finding.text = Some(Arc::new(hub.services.store.text(&hash, path)?));
    }
    keep(&session, &model, &started_at, &finding)
}

/// It is anchored in the text that the model read, so it follows any
/// edit that was made meanwhile.
pub fn keep(session: &Arc<Session>, model: &str, started_at: &str, finding: &Finding) -> Result<Novelty> {
    let body =
        Body { text: finding.comment.clone(), severity: Some(finding.severity.name().into()), ..Body::default() };
    let (changeset, mut draft) =
        (session.changeset_or_last(), Draft::new(session, Source::Ai, Some(model.into()), body)?);
    draft.record.verdict = Some(Judgement::Pending);
    if let Some(path) = &finding.file {
        draft = draft.on_file(session, changeset.named(path).next().map(|file| &**file), path);
    }
    if let Some((text, line)) = finding.text.clone().zip(finding.line) {
        if !(1..=text.count()).contains(&line) {
            return Err(Error::invalid(format!("the finding's text has no line {line}")));
        }
        draft = draft.on_lines(text, Span::line(Side::New, line));
    }
    let _keeping = KEEPING.lock();
    let comments = session.all_comments(&changeset)?;
    let earlier: Vec<_> = comments.iter().filter(|comment| is_raised(comment, finding, started_at)).collect();
    // A line can have several findings, of which the person has dismissed only some.
    match earlier
        .iter()
        .max_by_key(|comment| (comment.body.text == finding.comment, comment.verdict != Some(Judgement::Dismissed)))
    {
        Some(comment) if comment.verdict == Some(Judgement::Dismissed) => Ok(Novelty::Dismissed),
        Some(_) => Ok(Novelty::Known),
        None => session.add(vec![draft]).map(|()| Novelty::New),
    }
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
