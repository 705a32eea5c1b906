//! Stores what the person's operations do to comments. The protocol says what that is, for the viewer too.

use super::Context;
use crate::comments::{Draft, SessionComments};
use docent_diff::anchor::find_quote;
use docent_error::Result;
use docent_protocol::comment_effects::{CommentEffect, comment_effects};
use docent_protocol::{Body, Side, Source, Span, StepRef, Target};
use docent_store::{Anchor, Batch, CommentRecord, Standing};
use std::sync::Arc;

/// A step that no walk has. A comment on it goes to whichever step shows its lines.
const NO_STEP: u32 = u32::MAX;

struct Editor<'a> {
    context: &'a Context<'a>,
    comments: &'a SessionComments,
    batch: &'a mut Batch,
}

pub(super) fn prepare(context: &Context, comments: &SessionComments, batch: &mut Batch) -> Result<()> {
    let records = comments.all_records_with_removed()?;
    let mut editor = Editor { context, comments, batch };
    for effect in comment_effects(context.operation, records.iter().map(Arc::as_ref)) {
        editor.apply(effect)?;
    }
    Ok(())
}

impl Editor<'_> {
    fn apply(&mut self, effect: CommentEffect<CommentRecord>) -> Result<()> {
        match effect {
            CommentEffect::StartThread { target, step, body } => {
                let draft = self.draft(target, body)?;
                self.add(draft.at_step(step.cloned()));
            }
            CommentEffect::Reply { to, step, body } => {
                let draft = Draft::new(self.comments, Source::User, None, body.clone())?;
                self.add(draft.in_reply_to(to).at_step(step.cloned()));
            }
            CommentEffect::SetBody { comment, body } => {
                let body = Draft::checked_body(body.clone())?;
                self.batch.put.push(CommentRecord { body, delivered_at: None, ..comment.clone() });
            }
            CommentEffect::Resolve(comment) => {
                self.batch.put.push(CommentRecord { resolved: true, standing: Standing::Accepted, ..comment.clone() });
            }
            CommentEffect::Reopen(comment) => self.reopen(comment)?,
            CommentEffect::SetVerdict { finding, verdict } => {
                self.batch.put.push(CommentRecord { verdict: Some(verdict), ..finding.clone() });
            }
            CommentEffect::Detach { reply, parent } => self.batch.put.push(reply.detached_from(parent)),
            CommentEffect::Delete(comment) => self.batch.remove.push(Arc::new(comment.clone())),
        }
        Ok(())
    }

    fn add(&mut self, mut draft: Draft) {
        let Context { operation, session, changeset, .. } = self.context;
        let record = &mut draft.record;
        record.id = operation.id.added_comment();
        record.checkpoint = self.context.checkpoint_id();
        // The comment belongs to the review that the window showed, whichever branch is checked out now.
        if let Some(review) = &operation.review
            && record.parent.is_none()
            && !session.is_walk()
        {
            record.review = review.clone();
        }
        if let (Some(anchor), Some(step)) = (&mut record.anchor, &record.step) {
            let step = changeset.steps.get(step.step as usize);
            anchor.is_on_step =
                step.is_some_and(|step| Some(step.span) == anchor.span && step.span.lines.range().len() > 1);
        }
        draft.add_to(self.batch);
    }

    /// What the person wrote, on what they were looking at. Whatever has happened to that since,
    /// the words are kept.
    fn draft(&self, target: &Target, body: &Body) -> Result<Draft> {
        let changeset = &self.context.changeset;
        let draft = Draft::new(self.comments, Source::User, None, body.clone())?;
        match target {
            Target::Review | Target::Reply { .. } => Ok(draft),
            Target::File { file, path } => {
                Ok(draft.on_file(self.comments, changeset.file(*file).map(Arc::as_ref), path))
            }
            Target::Lines { file, path, text, span, quote, neighbours } => {
                let file = changeset.file(*file).map(Arc::as_ref);
                let draft = draft.on_file(self.comments, file, path);
                let now = file.and_then(|file| file.load_text_or_none(span.side));
                let seen = now.clone().filter(|now| now.id == *text);
                if let Some(seen) = seen.or_else(|| self.context.session.services.texts.get(*text)) {
                    return Ok(draft.on_lines(seen, *span));
                }
                // The text that the person saw has gone, so their quote is looked for in the one that there is.
                let is_whole_quote = quote.split('\n').count() == span.lines.range().len() as usize;
                if let Some(now) = now.filter(|_| is_whole_quote) {
                    let found = find_quote(quote, neighbours, span.lines, &now);
                    if !found.outdated {
                        return Ok(draft.on_lines(now, Span { lines: found.lines, ..*span }));
                    }
                }
                Ok(draft.on_lost_lines(quote.clone(), *span))
            }
        }
    }

    /// A reopened comment is this session's to deliver, wherever its file has got to. Its next receipt
    /// starts from the code as it is now, so that the edit that the person turned down does not answer it again.
    fn reopen(&mut self, record: &CommentRecord) -> Result<()> {
        let session = self.context.session;
        let mut reopened = CommentRecord {
            resolved: false,
            removed: false,
            standing: Standing::Unchecked,
            delivered_at: None,
            session: session.id.clone(),
            fixes: Vec::new(),
            earlier_edits: None,
            ..record.clone()
        };
        let is_on_own_step = record.step.as_ref().is_some_and(|step| self.comments.owns_walk(&step.walk));
        if session.is_walk() && !is_on_own_step {
            reopened.step = Some(StepRef { walk: session.id.clone(), step: NO_STEP });
        }
        if let Some(anchor) = self.anchor_in_current_code(record)? {
            reopened.reopened = Some(anchor);
        }
        if let Some(checkpoint) = self.context.checkpoint_id() {
            reopened.checkpoint = Some(checkpoint);
        }
        self.batch.put.push(reopened);
        Ok(())
    }

    /// `None` unless the comment has a place on the new side of a file in the change.
    fn anchor_in_current_code(&mut self, record: &CommentRecord) -> Result<Option<Anchor>> {
        let Some(anchor) = &record.anchor else { return Ok(None) };
        let changeset = self.context.checkpoint.as_ref().unwrap_or(&self.context.changeset);
        let placed = self.comments.place_in(changeset, &[Arc::new(record.clone())])?.pop();
        let Some(place) = placed.and_then(|comment| comment.place) else { return Ok(None) };
        let span = place.span.filter(|span| span.side == Side::New);
        if place.elsewhere || span.is_some() != anchor.span.is_some() {
            return Ok(None);
        }
        let file = place.file.and_then(|id| changeset.file(id));
        let Some(text) = file.and_then(|file| file.load_text_or_none(Side::New)) else { return Ok(None) };
        let anchor = Anchor {
            path: place.path,
            later_path: None,
            span,
            content: Some(text.hash.clone()),
            base: changeset.scope().map(|scope| scope.base.commit.clone()),
            quote: String::new(),
            ..anchor.clone()
        };
        self.batch.texts.push(text);
        Ok(Some(anchor))
    }
}
