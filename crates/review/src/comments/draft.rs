//! A comment that is not stored yet.

use super::{SessionComments, placer};
use crate::change::File;
use docent_diff::text::Text;
use docent_error::{Error, ErrorKind, Result};
use docent_protocol::{Body, Lines, Side, Source, Span, StepRef};
use docent_store::{Anchor, Batch, CommentRecord};
use std::sync::Arc;

/// A step can be a whole file. The store has all of it, so the quote need only be its start.
const QUOTED_LINES: u32 = 200;
const QUOTED_BYTES: usize = 16 << 10;
/// An anchor names no more than this many files that were new beside its own.
const MAX_SIBLINGS: usize = 200;

#[derive(Clone)]
pub struct Draft {
    pub record: CommentRecord,
    /// The text that its anchor counts lines in.
    pub(super) text: Option<Arc<Text>>,
    /// For a change between two commits, the old one.
    old_commit: Option<String>,
}

impl Draft {
    /// A comment on the whole review, until it is given a place.
    pub fn new(comments: &SessionComments, source: Source, author: Option<String>, body: Body) -> Result<Self> {
        let record = CommentRecord {
            id: docent_system::random_id(5).into(),
            review: comments.review_for(None),
            session: comments.owner.session.clone(),
            source,
            author,
            body: Self::checked_body(body)?,
            created_at: comments.services.clock.timestamp(),
            ..CommentRecord::default()
        };
        Ok(Draft { record, text: None, old_commit: None })
    }

    /// `file` is unset if the path is not in view.
    pub fn on_file(mut self, comments: &SessionComments, file: Option<&File>, path: &str) -> Self {
        let changeset = comments.view.last_changeset().unwrap_or_default();
        let scope = file.map_or(changeset.scope(), |file| changeset.scope_of(file));
        let siblings = placer::new_files_like(&changeset, path).filter(|other| other.path != path);
        // A comment on a whole file follows it by its content.
        self.text = file.and_then(|file| file.load_text_or_none(Side::New));
        self.old_commit = changeset.commit_of(Side::Old).cloned();
        self.record.review = comments.review_for(file);
        self.record.anchor = Some(Anchor {
            path: path.into(),
            content: self.text.as_ref().map(|text| text.hash.clone()),
            base: scope.map(|scope| scope.base.commit.clone()),
            commit: changeset.new_commit.clone(),
            siblings: siblings.take(MAX_SIBLINGS).map(|other| placer::path_hash(&other.path)).collect(),
            ..Anchor::default()
        });
        self
    }

    /// Narrows a comment on a file to some of its lines.
    pub fn on_lines(mut self, text: Arc<Text>, span: Span) -> Self {
        if let Some(anchor) = &mut self.record.anchor {
            let last = span.lines.last.min(span.lines.first.saturating_add(QUOTED_LINES - 1));
            anchor.quote = text.quote(Lines { last, ..span.lines });
            anchor.quote.truncate(anchor.quote.floor_char_boundary(QUOTED_BYTES));
            anchor.span = Some(span);
            anchor.content = Some(text.hash.clone());
            if span.side == Side::Old {
                anchor.commit.clone_from(&self.old_commit);
            }
        }
        Draft { text: Some(text), ..self }
    }

    /// For lines of a text that is no longer to be had. The comment keeps its quote, and counts as outdated.
    pub(crate) fn on_lost_lines(mut self, quote: String, span: Span) -> Self {
        if let Some(anchor) = &mut self.record.anchor {
            anchor.quote = quote;
            anchor.span = Some(span);
            anchor.content = None;
        }
        self
    }

    pub fn in_reply_to(mut self, parent: &CommentRecord) -> Self {
        self.record.parent = Some(parent.thread().clone());
        self.record.review = parent.review.clone();
        self.record.step = parent.step.clone();
        self
    }

    /// A reply keeps its parent's step.
    pub fn at_step(mut self, step: Option<StepRef>) -> Self {
        self.record.step = self.record.step.or(step);
        self
    }

    pub(crate) fn add_to(self, batch: &mut Batch) {
        batch.put.push(self.record);
        batch.texts.extend(self.text);
    }

    /// The body as it is stored, or why it cannot be.
    pub(crate) fn checked_body(body: Body) -> Result<Body> {
        body.check_size().map_err(|limit| Error::new(ErrorKind::TooLarge, limit))?;
        if body.is_empty() {
            return Err(Error::invalid("the summary is empty"));
        }
        let rationale = body.rationale.as_deref().map(str::trim).filter(|rationale| !rationale.is_empty());
        Ok(Body { text: body.text.trim().into(), rationale: rationale.map(String::from), ..body })
    }
}
