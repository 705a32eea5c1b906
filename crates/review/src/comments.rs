//! New comments, and the changes that an agent makes to comments.

use super::Session;
use crate::change::File;
use docent_diff::text::Text;
use docent_error::{Error, ErrorKind, Result};
use docent_protocol::{Body, Lines, Side, Source, Span, StepRef};
use docent_store::{Anchor, Batch, CommentRecord, Standing};
use std::sync::Arc;

/// A step can be a whole file. The store has all of it, so the quote need only be its start.
const QUOTED_LINES: u32 = 200;
const QUOTED_BYTES: usize = 16 << 10;
/// An anchor names no more than this many files that were new beside its own.
const MAX_SIBLINGS: usize = 200;

/// A comment that is not stored yet.
pub struct Draft {
    pub record: CommentRecord,
    /// The text that its anchor counts lines in.
    pub(super) text: Option<Arc<Text>>,
    /// For a change between two commits, the old one.
    old_commit: Option<String>,
}

impl Draft {
    /// A comment on the whole review, until it is given a place.
    pub fn new(session: &Session, source: Source, author: Option<String>, body: Body) -> Result<Self> {
        let (review, session, created_at) =
            (session.review_of(None), session.id.clone(), session.services.clock.timestamp());
        let record = CommentRecord {
            id: docent_system::random_id(5),
            review,
            session,
            source,
            author,
            body: checked(body)?,
            created_at,
            ..CommentRecord::default()
        };
        Ok(Draft { record, text: None, old_commit: None })
    }

    pub fn on_file(mut self, session: &Session, file: Option<&File>, path: &str) -> Self {
        self.record.review = session.review_of(file);
        let changeset = session.snapshot().unwrap_or_default();
        let scope = file.map_or(changeset.scope(), |file| changeset.scope_of(file));
        let siblings = super::placer::new_files_like(&changeset, path).filter(|other| other.path != path);
        // A comment on a whole file follows it by its content.
        self.text = file.and_then(|file| file.good_text(Side::New));
        self.old_commit = changeset.commit_of(Side::Old).cloned();
        self.record.anchor = Some(Anchor {
            path: path.into(),
            content: self.text.as_ref().map(|text| text.hash.clone()),
            base: scope.map(|scope| scope.base.commit.clone()),
            commit: changeset.new_commit.clone(),
            siblings: siblings.take(MAX_SIBLINGS).map(|other| super::placer::path_hash(&other.path)).collect(),
            ..Anchor::default()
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
            if span.side == Side::Old {
                anchor.commit.clone_from(&self.old_commit);
            }
            anchor.quote.truncate(anchor.quote.floor_char_boundary(QUOTED_BYTES));
            (anchor.span, anchor.content) = (Some(span), Some(text.hash.clone()));
        }
        Draft { text: Some(text), ..self }
    }

    pub fn in_reply_to(mut self, parent: &CommentRecord) -> Self {
        self.record.parent = Some(parent.thread().clone());
        (self.record.review, self.record.step) = (parent.review.clone(), parent.step.clone());
        self
    }

    pub fn at_step(mut self, step: Option<StepRef>) -> Self {
        self.record.step = self.record.step.or(step);
        self
    }

    pub(super) fn add_to(self, batch: &mut Batch) {
        batch.put.push(self.record);
        batch.texts.extend(self.text);
    }
}

pub(super) fn checked(body: Body) -> Result<Body> {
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
        let found = self.all_records()?.into_iter().find(|record| record.id == id && !record.removed);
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

    /// Removes comments for an agent, with their replies. A reply by the person stays unless it is
    /// named, and takes its parent's place. Returns what went.
    pub fn remove(&self, is_named: impl Fn(&CommentRecord) -> bool) -> Result<Vec<Arc<CommentRecord>>> {
        let mut removed = Vec::new();
        self.edit(|batch| {
            let mut records = self.all_records()?;
            records.retain(|record| !record.removed);
            remove(&records, is_named, batch);
            removed.clone_from(&batch.remove);
            // What the person wrote is only hidden, so that it has a receipt and they can bring it back.
            for record in batch.remove.extract_if(.., |record| record.source.is_the_persons(record.verdict)) {
                let first = records.iter().find(|first| first.id == *record.thread());
                let anchor = first.and_then(|first| first.anchor.clone());
                let standing =
                    if record.standing == Standing::Settled { Standing::Settled } else { Standing::Unchecked };
                batch.put.push(CommentRecord {
                    removed: true,
                    parent: None,
                    anchor,
                    standing,
                    ..CommentRecord::clone(&record)
                });
            }
            Ok(())
        })?;
        Ok(removed)
    }

    pub(super) fn edit(&self, change: impl FnOnce(&mut Batch) -> Result<()>) -> Result<()> {
        let _editing = self.services.editing.lock();
        let mut batch = Batch::default();
        change(&mut batch)?;
        if !batch.is_empty() {
            self.services.store.commit(batch)?;
            self.services.bell.ring();
        }
        Ok(())
    }
}

pub(super) fn remove(records: &[Arc<CommentRecord>], is_named: impl Fn(&CommentRecord) -> bool, batch: &mut Batch) {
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
