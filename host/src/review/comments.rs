//! Every change to a comment, whether the person or an agent asked for it.

use super::{Hub, Session};
use crate::anchor::find_quote;
use crate::change::{Changeset, File};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Anchor, Batch, CommentRecord, Phase, Progress, Standing};
use crate::text::{self, Text};
use docent_protocol::{Body, Deed, Finish, Lines, Operation, Source, Span, StepRef, Target, Verdict, deliverable};
use std::collections::HashSet;
use std::sync::Arc;

/// A step can be a whole file. The store has all of it, so the quote need only be its start.
const QUOTED_LINES: u32 = 200;
const QUOTED_BYTES: usize = 16 << 10;

/// A comment that is not stored yet.
pub struct Draft {
    pub record: CommentRecord,
    /// The text that its anchor counts lines in.
    text: Option<Arc<Text>>,
}

impl Draft {
    /// A comment on the whole review, until it is given a place.
    pub fn new(session: &Session, source: Source, author: Option<String>, body: Body) -> Result<Self> {
        let (review, session, created_at) = (session.review_of(None), session.id.clone(), crate::now());
        let record = CommentRecord {
            id: crate::random_id(5),
            review,
            session,
            source,
            author,
            body: checked(body)?,
            created_at,
            ..CommentRecord::default()
        };
        Ok(Draft { record, text: None })
    }

    pub fn on_file(mut self, session: &Session, file: Option<&File>, path: &str) -> Self {
        self.record.review = session.review_of(file);
        self.record.anchor = Some(Anchor {
            path: path.into(),
            later_path: None,
            span: None,
            content: None,
            quote: String::new(),
            in_round: false,
        });
        self
    }

    /// Narrows a comment on a file to some of its lines.
    pub fn on_lines(mut self, text: Arc<Text>, span: Span) -> Self {
        if let Some(anchor) = &mut self.record.anchor {
            anchor.quote = text.quote(Lines {
                last: span.lines.last.min(span.lines.first.saturating_add(QUOTED_LINES - 1)),
                ..span.lines
            });
            anchor.quote.truncate(anchor.quote.floor_char_boundary(QUOTED_BYTES));
            (anchor.span, anchor.content) = (Some(span), Some(text.hash.clone()));
        }
        Draft { text: Some(text), ..self }
    }

    pub fn in_reply_to(mut self, parent: &CommentRecord) -> Self {
        self.record.parent = Some(parent.parent.clone().unwrap_or_else(|| parent.id.clone()));
        (self.record.review, self.record.step) = (parent.review.clone(), parent.step.clone());
        self
    }

    pub fn at_step(mut self, step: Option<StepRef>) -> Self {
        self.record.step = self.record.step.or(step);
        self
    }

    fn add_to(self, batch: &mut Batch) {
        batch.put.push(self.record);
        batch.texts.extend(self.text);
    }
}

fn checked(body: Body) -> Result<Body> {
    body.check_size().map_err(|limit| Error::new(ErrorKind::TooLarge, limit))?;
    if body.is_empty() {
        return Err(Error::invalid("the summary is empty"));
    }
    let rationale =
        body.rationale.map(|rationale| rationale.trim().to_owned()).filter(|rationale| !rationale.is_empty());
    Ok(Body { text: body.text.trim().into(), rationale, ..body })
}

impl Session {
    pub fn record(&self, id: &str) -> Result<Arc<CommentRecord>> {
        let found = self.all_records()?.into_iter().find(|record| record.id == id);
        found.ok_or_else(|| {
            Error::not_found(format!("no comment {id:?} in this session"))
                .hint("List them with `docent session comment list`.")
        })
    }

    pub fn is_free_id(&self, id: &str) -> bool {
        self.services.store.has_comment(id) == Ok(false)
    }

    /// Adds all of them, or none.
    pub fn add(&self, drafts: Vec<Draft>) -> Result<()> {
        self.edit(|batch| {
            drafts.into_iter().for_each(|draft| draft.add_to(batch));
            Ok(())
        })?;
        self.update(|progress| progress.focus.hides_agent_notes = false);
        Ok(())
    }

    /// Changes an agent's own comment.
    pub fn rewrite(&self, id: &str, text: String) -> Result<()> {
        self.edit(|batch| {
            let record = self.record(id)?;
            if record.source == Source::User {
                return Err(Error::invalid("that comment is the person's, and only they can edit it")
                    .hint("Answer it with `comment add --reply-to`."));
            }
            batch.put.push(CommentRecord {
                body: checked(Body { text, ..record.body.clone() })?,
                ..CommentRecord::clone(&record)
            });
            Ok(())
        })
    }

    /// Resolves the thread that `id` is in, and returns the id of its first comment.
    /// `fix` says, by its place alone, where the fix is.
    pub fn resolve(&self, id: &str, reply: Option<Draft>, fix: Option<Draft>) -> Result<String> {
        let id = self.record(id)?.parent.clone().unwrap_or(id.into());
        self.edit(|batch| {
            let first = self.record(&id)?;
            let (place, text) = fix.map_or((None, None), |fix| (fix.record.anchor, fix.text));
            let fixes = first.fixes.iter().cloned().chain(place).collect();
            batch.texts.extend(text);
            batch.put.push(CommentRecord { resolved: true, fixes, ..CommentRecord::clone(&first) });
            reply.into_iter().for_each(|reply| reply.in_reply_to(&first).add_to(batch));
            Ok(())
        })?;
        Ok(id)
    }

    /// Removes comments with their replies. A reply by the person stays unless it is named, and
    /// takes its parent's place. Returns what went.
    pub fn remove(&self, is_named: impl Fn(&CommentRecord) -> bool) -> Result<Vec<Arc<CommentRecord>>> {
        let mut removed = Vec::new();
        self.edit(|batch| {
            remove(&self.all_records()?, is_named, batch);
            removed.clone_from(&batch.remove);
            Ok(())
        })?;
        Ok(removed)
    }

    fn edit(&self, change: impl FnOnce(&mut Batch) -> Result<()>) -> Result<()> {
        let _editing = self.services.editing.lock();
        let mut batch = Batch::default();
        change(&mut batch)?;
        if batch.operation.is_some() || !batch.put.is_empty() || !batch.remove.is_empty() {
            self.services.store.commit(batch)?;
            self.services.bell.ring();
        }
        Ok(())
    }

    /// What the person wrote, on what they were looking at. Whatever has happened to that since,
    /// the words are kept.
    fn draft(&self, changeset: &Changeset, target: Target, body: Body) -> Result<Draft> {
        let draft = Draft::new(self, Source::User, None, body)?;
        Ok(match target {
            Target::Review => draft,
            Target::Reply { to } => match self.record(&to) {
                Ok(parent) => draft.in_reply_to(&parent),
                Err(_) => draft,
            },
            Target::File { file, path } => draft.on_file(self, changeset.file(file).map(|file| &**file), &path),
            Target::Lines { file, path, text, span, quote, neighbours } => {
                let file = changeset.file(file);
                let mut draft = draft.on_file(self, file.map(|file| &**file), &path);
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
                        draft.record.anchor =
                            draft.record.anchor.map(|anchor| Anchor { span: Some(span), quote, ..anchor });
                        draft
                    }
                }
            }
        })
    }

    fn finish(self: &Arc<Self>, changeset: &Arc<Changeset>, finish: Finish, batch: &mut Batch) -> Result<()> {
        let (now, comments) = (crate::now(), self.comments(changeset)?);
        let handed: HashSet<_> =
            deliverable(&comments).into_iter().filter(|comment| comment.is_new).map(|comment| &comment.id).collect();
        let records = self.records()?.into_iter().filter(|record| handed.contains(&record.id));
        batch.put.extend(
            records.map(|record| CommentRecord { delivered_at: Some(now.clone()), ..CommentRecord::clone(&record) }),
        );
        // The comments are delivered even if the repository is gone.
        let _ = self.record_round(finish, &now, batch);
        let progress = self.progress();
        let phase =
            if matches!(progress.phase, Phase::Replaced | Phase::Closed) { progress.phase } else { Phase::Finished };
        batch.progress = Some((
            self.id.clone(),
            Progress { phase, finished_at: Some(now.clone()), used_at: now, collected: false, ..progress },
        ));
        Ok(())
    }
}

fn remove(records: &[Arc<CommentRecord>], is_named: impl Fn(&CommentRecord) -> bool, batch: &mut Batch) {
    let named: std::collections::HashMap<_, _> =
        records.iter().filter(|record| is_named(record)).map(|record| (&record.id, record)).collect();
    for record in records {
        match record.parent.as_ref().and_then(|parent| named.get(parent)) {
            _ if named.contains_key(&record.id) => batch.remove.push(record.clone()),
            Some(parent) if record.source == Source::User => batch.put.push(CommentRecord {
                parent: None,
                anchor: parent.anchor.clone(),
                ..CommentRecord::clone(record)
            }),
            Some(_) => batch.remove.push(record.clone()),
            None => {}
        }
    }
}

impl Hub {
    /// Does what the person did in a window, exactly once however often it is sent.
    /// Returns a session that the window has left, and must come back to.
    pub(super) fn apply(&self, Operation { id, session, deed }: Operation) -> Result<Option<Arc<Session>>> {
        let session = self
            .session(&session)
            .ok_or_else(|| Error::not_found("this daemon does not have the session that it was written in"))?;
        let displayed = session.displayed();
        let changeset = displayed.snapshot().unwrap_or_else(|| displayed.changeset_or_last());
        let (mut finished, mut is_outrun) = (None, false);
        session.edit(|batch| {
            if self.services.store.has_applied(&id)? {
                return Ok(());
            }
            batch.operation = Some(id.clone());
            let own = |comment: &str| session.record(comment).ok().filter(|record| record.source == Source::User);
            let mut add = |target, step, body| {
                let mut draft = session.draft(&changeset, target, body)?.at_step(step);
                draft.record.id.clone_from(&id);
                draft.record.anchor.iter_mut().for_each(|anchor| anchor.in_round = displayed.shows_round());
                draft.add_to(batch);
                Ok::<_, Error>(())
            };
            match deed {
                Deed::Add { body, .. } | Deed::Edit { body, .. } if body.is_empty() => {}
                Deed::Add { target, step, body } => add(target, step, body)?,
                Deed::Edit { comment, body } => match own(&comment) {
                    Some(record) => batch.put.push(CommentRecord {
                        body: checked(body)?,
                        delivered_at: None,
                        ..CommentRecord::clone(&record)
                    }),
                    None => add(Target::Review, None, body)?,
                },
                Deed::Delete { comment } if own(&comment).is_some() => {
                    remove(
                        &session.records()?,
                        |record| record.id == comment || record.parent.as_ref() == Some(&comment),
                        batch,
                    );
                }
                Deed::Delete { .. } => {}
                Deed::Resolve { comment, resolved } => {
                    // One that is reopened is this session's to deliver, wherever its file has got to.
                    let change = |record: Arc<CommentRecord>| match (resolved, CommentRecord::clone(&record)) {
                        (true, record) => CommentRecord { resolved, standing: Standing::Accepted, ..record },
                        (false, record) => CommentRecord {
                            resolved,
                            standing: Standing::Unchecked,
                            delivered_at: None,
                            session: session.id.clone(),
                            fixes: Vec::new(),
                            earlier_edits: None,
                            ..record
                        },
                    };
                    batch.put.extend(session.record(&comment).ok().map(change));
                }
                Deed::Judge { comment, verdict } => {
                    let finding = session.record(&comment).ok().filter(|record| record.verdict.is_some());
                    batch.put.extend(
                        finding.map(|record| CommentRecord { verdict: Some(verdict), ..CommentRecord::clone(&record) }),
                    );
                    // The person's replies outlive a finding that they dismiss.
                    if verdict == Verdict::Dismissed {
                        remove(&session.records()?, |record| record.id == comment, batch);
                        batch.remove.retain(|record| record.id != comment);
                    }
                }
                Deed::Approve(request) => displayed.approve(&changeset, request, batch)?,
                Deed::Finish(finish) if session.has_outrun(finish) => is_outrun = true,
                Deed::Finish(finish) => {
                    session.finish(&session.snapshot().unwrap_or(changeset.clone()), finish, batch)?;
                    finished = batch.progress.clone();
                }
            }
            Ok(())
        })?;
        if let Some((_, finished)) = finished {
            session.update(|progress| *progress = finished);
            self.release(&session);
        }
        Ok(is_outrun.then_some(session))
    }
}
