//! What the person does in a window: commenting, resolving, approving and finishing.

use super::comments::{checked, remove};
use super::finish::Finishing;
use super::{Draft, Hub, Session};
use crate::change::{Changeset, OldSide};
use crate::ledger::{Recorder, TrackKind};
use docent_diff::anchor::find_quote;
use docent_diff::text;
use docent_error::{Error, Result};
use docent_protocol::{Approve, Body, Deed, Judgement, Operation, Side, Source, Span, StepRef, Target, ToViewer};
use docent_store::{Anchor, Batch, CommentRecord, Standing};
use std::sync::Arc;

/// One operation under way.
struct Applying<'a> {
    id: &'a str,
    /// The review that the window showed.
    review: Option<&'a str>,
    session: &'a Arc<Session>,
    /// The session itself, or its other view.
    displayed: &'a Arc<Session>,
    changeset: &'a Arc<Changeset>,
    /// The whole change as the person has it, if a receipt can later be compared with that.
    whole: Option<Arc<Changeset>>,
}

impl Hub {
    /// Does what the person did in a window, exactly once however often it is sent. Returns what the
    /// window must be told if it did not count.
    pub(super) fn apply(&self, Operation { id, session, review, deed }: Operation) -> Result<Option<ToViewer>> {
        let session = self
            .session(&session)
            .ok_or_else(|| Error::not_found("this daemon does not have the session that it was written in"))?;
        if self.services.store.has_applied(&id)? {
            return Ok(None);
        }
        let displayed = session.displayed();
        let changeset = displayed.snapshot().unwrap_or_else(|| displayed.changeset_or_last());
        let starts_a_receipt = matches!(deed, Deed::Add { .. } | Deed::Resolve { resolved: false, .. });
        let whole = starts_a_receipt.then(|| session.checkpoint_subject()).flatten();
        let applying = Applying {
            id: &id,
            review: review.as_deref(),
            session: &session,
            displayed: &displayed,
            changeset: &changeset,
            whole,
        };
        let (mut objection, mut ending) = (None, None);
        session.edit(|batch| {
            // Another window may have sent it in the meantime.
            if self.services.store.has_applied(&id)? {
                return Ok(());
            }
            batch.operation = Some(id.clone());
            match deed {
                Deed::Add { body, .. } | Deed::Edit { body, .. } if body.is_empty() => {}
                Deed::Add { target, step, body } => applying.add(target, step, body, batch)?,
                Deed::Edit { comment, body } => applying.edit(&comment, body, batch)?,
                Deed::Delete { comment } => applying.delete(&comment, batch)?,
                Deed::Resolve { comment, resolved } => applying.resolve(&comment, resolved, batch)?,
                Deed::Judge { comment, verdict } => applying.judge(&comment, verdict, batch)?,
                Deed::Approve(request) => objection = applying.approve(&request, batch)?,
                Deed::Finish(finish) => ending = Some(session.finish(&finish, batch)?),
            }
            Ok(())
        })?;
        if let Some(whole) = applying.whole {
            session.take_checkpoint(whole);
        }
        match ending {
            Some(Finishing::Over(progress)) if session.conclude(&progress)? => self.release(&session),
            Some(_) => objection = Some(ToViewer::Unfinished { session: session.id.clone() }),
            // Which files are withdrawn depends on the approvals. A failure is kept as the session's problem.
            None if changeset.files.iter().any(|file| file.is_withdrawn()) => _ = displayed.look_again(),
            None => {}
        }
        Ok(objection)
    }
}

impl Applying<'_> {
    fn add(&self, target: Target, step: Option<StepRef>, body: Body, batch: &mut Batch) -> Result<()> {
        let mut draft = self.draft(target, body)?.at_step(step);
        let record = &mut draft.record;
        record.id = self.id.into();
        record.checkpoint = self.whole.as_ref().map(|whole| whole.listing_id());
        if let Some(review) = self.review.filter(|_| record.parent.is_none() && !self.session.is_walk()) {
            record.review = review.into();
        }
        if let Some((anchor, step)) = record.anchor.as_mut().zip(record.step.as_ref()) {
            let step = self.changeset.steps.get(step.step as usize);
            anchor.is_on_step =
                step.is_some_and(|step| Some(step.span) == anchor.span && step.span.lines.range().len() > 1);
        }
        // The person has more to say, so the thread is not done with.
        if let Some(first) = record.parent.as_ref().map(|parent| self.session.record(parent)).transpose()?
            && first.resolved
        {
            self.reopen(&first, batch)?;
        }
        draft.add_to(batch);
        Ok(())
    }

    /// What the person wrote, on what they were looking at. Whatever has happened to that since,
    /// the words are kept.
    fn draft(&self, target: Target, body: Body) -> Result<Draft> {
        let draft = Draft::new(self.session, Source::User, None, body)?;
        Ok(match target {
            Target::Review => draft,
            Target::Reply { to } => match self.session.record(&to) {
                Ok(parent) => draft.in_reply_to(&parent),
                Err(_) => draft,
            },
            Target::File { file, path } => {
                draft.on_file(self.session, self.changeset.file(file).map(|file| &**file), &path)
            }
            Target::Lines { file, path, text, span, quote, neighbours } => {
                let file = self.changeset.file(file);
                let mut draft = draft.on_file(self.session, file.map(|file| &**file), &path);
                let now = file.and_then(|file| file.good_text(span.side));
                if let Some(seen) = now.clone().filter(|now| now.id == text).or_else(|| text::recall(text)) {
                    return Ok(draft.on_lines(seen, span));
                }
                let is_whole = quote.split('\n').count() == span.lines.range().len();
                match now.map(|now| (find_quote(&quote, &neighbours, span.lines, &now), now)) {
                    Some((found, now)) if is_whole && !found.outdated => {
                        draft.on_lines(now, Span { lines: found.lines, ..span })
                    }
                    _ => {
                        let anchor = draft.record.anchor.take();
                        draft.record.anchor =
                            anchor.map(|anchor| Anchor { span: Some(span), quote, content: None, ..anchor });
                        draft
                    }
                }
            }
        })
    }

    fn edit(&self, comment: &str, body: Body, batch: &mut Batch) -> Result<()> {
        let Some(record) = self.own(comment) else { return self.add(Target::Review, None, body, batch) };
        batch.put.push(CommentRecord { body: checked(body)?, delivered_at: None, ..CommentRecord::clone(&record) });
        Ok(())
    }

    fn delete(&self, comment: &str, batch: &mut Batch) -> Result<()> {
        if self.own(comment).is_some() {
            remove(&self.session.all_records()?, |record| record.id == comment || record.thread() == comment, batch);
        }
        Ok(())
    }

    fn resolve(&self, comment: &str, resolved: bool, batch: &mut Batch) -> Result<()> {
        let Some(record) = self.session.all_records()?.into_iter().find(|record| record.id == comment) else {
            return Ok(());
        };
        if !resolved {
            return self.reopen(&record, batch);
        }
        batch.put.push(CommentRecord { resolved, standing: Standing::Accepted, ..CommentRecord::clone(&record) });
        Ok(())
    }

    /// A reopened comment is this session's to deliver, wherever its file has got to. Its next receipt
    /// starts from the code as it is now, so that the edit that the person turned down does not answer it again.
    fn reopen(&self, record: &Arc<CommentRecord>, batch: &mut Batch) -> Result<()> {
        let visible = Arc::new(CommentRecord { removed: false, ..CommentRecord::clone(record) });
        let changeset = self.whole.as_ref().unwrap_or(self.changeset);
        let place = self.displayed.place_afresh(changeset, &[visible])?.pop().and_then(|comment| comment.place);
        let reopened = place.zip(record.anchor.as_ref()).and_then(|(place, anchor)| {
            let text = changeset.file(place.file?)?.good_text(Side::New)?;
            let span = place.span.filter(|span| span.side == Side::New);
            if place.elsewhere || span.is_some() != anchor.span.is_some() {
                return None;
            }
            let (content, base) = (Some(text.hash.clone()), changeset.scope().map(|scope| scope.base.commit.clone()));
            batch.texts.push(text);
            Some(Anchor {
                path: place.path,
                later_path: None,
                span,
                content,
                base,
                quote: String::new(),
                ..anchor.clone()
            })
        });
        let walk = self.session.is_walk().then(|| StepRef { walk: self.session.id.clone(), step: u32::MAX });
        batch.put.push(CommentRecord {
            resolved: false,
            removed: false,
            standing: Standing::Unchecked,
            delivered_at: None,
            session: self.session.id.clone(),
            step: record
                .step
                .clone()
                .filter(|step| self.session.owns_walk(&step.walk))
                .or(walk)
                .or(record.step.clone()),
            fixes: Vec::new(),
            earlier_edits: None,
            reopened: reopened.or(record.reopened.clone()),
            checkpoint: self.whole.as_ref().map(|whole| whole.listing_id()).or(record.checkpoint.clone()),
            ..CommentRecord::clone(record)
        });
        Ok(())
    }

    fn judge(&self, comment: &str, verdict: Judgement, batch: &mut Batch) -> Result<()> {
        let finding = self.session.record(comment).ok().filter(|record| record.verdict.is_some());
        batch
            .put
            .extend(finding.map(|record| CommentRecord { verdict: Some(verdict), ..CommentRecord::clone(&record) }));
        // The person's replies outlive a finding that they dismiss.
        if verdict == Judgement::Dismissed {
            remove(&self.session.records()?, |record| record.id == comment, batch);
            batch.remove.retain(|record| record.id != comment);
        }
        Ok(())
    }

    /// If the content that the person saw is no longer to be had, nothing is approved and they are told so.
    fn approve(&self, request: &Approve, batch: &mut Batch) -> Result<Option<ToViewer>> {
        // After a restart the file has yet to be read, and has no content id until it is.
        let current = self.changeset.file(request.file).filter(|file| file.patch().is_ok());
        let current = current.filter(|file| file.content_id() == Some(request.content));
        let held = current.map(|file| (file.clone(), self.changeset.scope_of(file).cloned()));
        let held = held.or_else(|| self.session.held_files().remove(&(request.file, request.content)));
        let Some((file, scope)) = held.filter(|(file, _)| file.load_version(Side::New).is_ok()) else {
            let what = if request.approved { "Not approved" } else { "Not taken back" };
            return Ok(Some(ToViewer::Notice(format!("{what}: the file has changed since you pressed the key"))));
        };
        let ledger = self.session.ledger();
        let mut recorder = Recorder::new(&ledger, scope.as_deref(), &self.session.id, batch)?;
        let recorded = recorder.record(TrackKind::Approved, &file, request.rows.as_ref(), request.approved);
        // An approval that can never be stored must not hold up the comments behind it.
        match recorded.and_then(|()| recorder.finish()) {
            Ok(()) => Ok(None),
            Err(error) => Ok(Some(ToViewer::Notice(format!("Not approved: {}: {error}", file.path)))),
        }
    }

    fn own(&self, comment: &str) -> Option<Arc<CommentRecord>> {
        self.session.record(comment).ok().filter(|record| record.source == Source::User)
    }
}

impl Session {
    /// The whole change as it was last listed, if that has every file that differs from a commit.
    fn checkpoint_subject(self: &Arc<Self>) -> Option<Arc<Changeset>> {
        let whole = self.whole_session();
        let changeset = whole.snapshot().or_else(|| whole.changeset().ok())?;
        let is_complete =
            |scope: &Arc<crate::change::Scope>| scope.shows_working_tree || scope.old_side == OldSide::Base;
        let subject = whole.subject();
        let is_usable = changeset.scope().is_some_and(is_complete)
            && changeset.old_commit.is_some()
            && subject.input.pathspecs().is_empty()
            && subject.input.commit().is_none();
        is_usable.then_some(changeset)
    }

    /// On a thread, since it reads the whole change and a comment must not wait for that.
    fn take_checkpoint(&self, whole: Arc<Changeset>) {
        let (ledger, services) = (self.ledger(), self.services.clone());
        std::thread::spawn(move || {
            let _turn = services.checkpointing.lock();
            let mut batch = Batch::default();
            let stored = ledger.add_checkpoint(&whole, &mut batch).and_then(|()| match batch.checkpoint {
                Some(_) => ledger.store.commit(batch),
                None => Ok(()),
            });
            // Without it, a receipt compares with the last round.
            if let Err(error) = stored {
                eprintln!("docent: {error}");
            }
            services.bell.ring();
        });
    }
}
