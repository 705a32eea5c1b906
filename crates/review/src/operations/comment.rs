//! What the person's operations do to comments.

use super::Context;
use crate::comments::edit::remove_with_replies;
use crate::comments::{Draft, SessionComments};
use docent_diff::anchor::find_quote;
use docent_error::Result;
use docent_protocol::{Body, Judgement, Side, Source, Span, StepRef, Target};
use docent_store::{Anchor, Batch, CommentRecord, Standing};
use std::sync::Arc;

/// A step that no walk has. A comment on it goes to whichever step shows its lines.
const NO_STEP: u32 = u32::MAX;

pub(super) struct Editor<'a> {
    pub context: &'a Context<'a>,
    pub comments: &'a SessionComments,
    pub batch: &'a mut Batch,
}

impl Editor<'_> {
    pub fn add(&mut self, target: &Target, step: Option<StepRef>, body: &Body) -> Result<()> {
        let Context { operation, session, changeset, .. } = self.context;
        let mut draft = self.draft(target, body)?.at_step(step);
        let record = &mut draft.record;
        record.id = operation.id.clone();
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
        // The person has more to say, so the thread is not done with.
        if let Some(parent) = &record.parent {
            let first = self.comments.record(parent)?;
            if first.resolved {
                self.reopen(&first)?;
            }
        }
        draft.add_to(self.batch);
        Ok(())
    }

    /// If the comment has gone meanwhile, the words are kept as a new one.
    pub fn edit(&mut self, id: &str, body: &Body) -> Result<()> {
        let Some(record) = self.find_the_persons(id)? else { return self.add(&Target::Review, None, body) };
        let body = Draft::checked_body(body.clone())?;
        self.batch.put.push(CommentRecord { body, delivered_at: None, ..CommentRecord::clone(&record) });
        Ok(())
    }

    pub fn delete(&mut self, id: &str) -> Result<()> {
        if self.find_the_persons(id)?.is_some() {
            let records = self.comments.all_records_with_removed()?;
            remove_with_replies(&records, |record| record.id == id || record.thread() == id, self.batch);
        }
        Ok(())
    }

    pub fn resolve(&mut self, id: &str, resolved: bool) -> Result<()> {
        let records = self.comments.all_records_with_removed()?;
        let Some(record) = records.iter().find(|record| record.id == id) else { return Ok(()) };
        if !resolved {
            return self.reopen(record);
        }
        self.batch.put.push(CommentRecord { resolved, standing: Standing::Accepted, ..CommentRecord::clone(record) });
        Ok(())
    }

    pub fn judge(&mut self, id: &str, verdict: Judgement) -> Result<()> {
        if let Some(finding) = self.comments.find_record(id)?.filter(|record| record.verdict.is_some()) {
            self.batch.put.push(CommentRecord { verdict: Some(verdict), ..CommentRecord::clone(&finding) });
        }
        // The person's replies outlive a finding that they dismiss.
        if verdict == Judgement::Dismissed {
            remove_with_replies(&self.comments.records()?, |record| record.id == id, self.batch);
            self.batch.remove.retain(|record| record.id != id);
        }
        Ok(())
    }

    /// What the person wrote, on what they were looking at. Whatever has happened to that since,
    /// the words are kept.
    fn draft(&self, target: &Target, body: &Body) -> Result<Draft> {
        let changeset = &self.context.changeset;
        let draft = Draft::new(self.comments, Source::User, None, body.clone())?;
        match target {
            Target::Review => Ok(draft),
            Target::Reply { to } => match self.comments.find_record(to)? {
                Some(parent) => Ok(draft.in_reply_to(&parent)),
                None => Ok(draft),
            },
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
                let is_whole_quote = quote.split('\n').count() == span.lines.range().len();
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

    fn find_the_persons(&self, id: &str) -> Result<Option<Arc<CommentRecord>>> {
        Ok(self.comments.find_record(id)?.filter(|record| record.source == Source::User))
    }
}
