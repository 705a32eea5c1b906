//! Changes a session's comments: the one way in which that is done, and what an agent can do with it.

use super::{Draft, SessionComments};
use crate::Session;
use docent_error::{Error, Result};
use docent_protocol::{Body, CommentId, Source};
use docent_store::{Batch, CommentRecord, Standing};
use std::collections::HashMap;
use std::sync::Arc;

/// Has `prepare` read the session's reviews and fill a batch, and stores that. It may be called more than once: see
/// [`ReviewWrites::transact`](crate::review_writes::ReviewWrites::transact).
pub(crate) fn transact<T>(
    session: &Session,
    mut prepare: impl FnMut(&SessionComments, &mut Batch) -> Result<T>,
) -> Result<T> {
    let outcome = session.services.writes.transact(|batch| {
        let comments = SessionComments::of(session);
        let outcome = prepare(&comments, batch)?;
        Ok((outcome, comments.reviews()))
    })?;
    session.services.notifier.notify();
    Ok(outcome)
}

/// Adds all of them, or none.
pub fn add(session: &Session, drafts: &[Draft]) -> Result<()> {
    add_unless(session, drafts, |_| Ok(None::<()>))?;
    Ok(())
}

/// Adds them unless `find_objection` has one, which is then returned. No other comment can come between the two.
pub fn add_unless<T>(
    session: &Session,
    drafts: &[Draft],
    find_objection: impl Fn(&SessionComments) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let objection = transact(session, |comments, batch| {
        let objection = find_objection(comments)?;
        if objection.is_none() {
            for draft in drafts {
                draft.clone().add_to(batch);
            }
        }
        Ok(objection)
    })?;
    if objection.is_none() {
        // Success means that the person can see them.
        session.update_progress(|progress| progress.focus.hides_agent_notes = false);
    }
    Ok(objection)
}

/// Changes an agent's own comment.
pub fn rewrite(session: &Session, id: &CommentId, text: &str) -> Result<()> {
    transact(session, |comments, batch| {
        let record = comments.record(id)?;
        if record.source == Source::User {
            return Err(Error::invalid("that comment is the person's, and only they can edit it")
                .hint("Answer it with `comment add --reply-to`."));
        }
        let body = Draft::checked_body(Body { text: text.into(), ..record.body.clone() })?;
        batch.put.push(CommentRecord { body, ..CommentRecord::clone(&record) });
        Ok(())
    })
}

/// Resolves the thread that `id` is in, and returns the id of its first comment.
/// `fix` says, by its place alone, where the fix is.
pub fn resolve(session: &Session, id: &CommentId, reply: Option<Draft>, fix: Option<Draft>) -> Result<CommentId> {
    transact(session, |comments, batch| {
        let first = comments.record(comments.record(id)?.thread())?;
        let mut resolved = CommentRecord { resolved: true, ..CommentRecord::clone(&first) };
        if let Some(fix) = &fix {
            resolved.fixes.extend(fix.record.anchor.clone());
            batch.texts.extend(fix.text.clone());
        }
        batch.put.push(resolved);
        if let Some(reply) = &reply {
            reply.clone().in_reply_to(&first).add_to(batch);
        }
        Ok(first.id.clone())
    })
}

/// Removes comments for an agent, with their replies. A reply by the person stays unless it is
/// named, and takes its parent's place. Returns what went.
pub fn remove(session: &Session, is_named: impl Fn(&CommentRecord) -> bool) -> Result<Vec<Arc<CommentRecord>>> {
    transact(session, |comments, batch| {
        let records = comments.all_records()?;
        remove_with_replies(&records, &is_named, batch);
        let removed = batch.remove.clone();
        // What the person wrote is only hidden, so that it has a receipt and they can bring it back.
        for record in batch.remove.extract_if(.., |record| record.source.is_the_persons(record.verdict)) {
            let first = records.iter().find(|first| first.id == *record.thread());
            batch.put.push(CommentRecord {
                removed: true,
                parent: None,
                anchor: first.and_then(|first| first.anchor.clone()),
                standing: if record.standing == Standing::Settled { Standing::Settled } else { Standing::Unchecked },
                ..CommentRecord::clone(&record)
            });
        }
        Ok(removed)
    })
}

fn remove_with_replies(records: &[Arc<CommentRecord>], is_named: impl Fn(&CommentRecord) -> bool, batch: &mut Batch) {
    let named: HashMap<_, _> =
        records.iter().filter(|record| is_named(record)).map(|record| (&record.id, record)).collect();
    for record in records {
        match record.parent.as_ref().and_then(|parent| named.get(parent)) {
            _ if named.contains_key(&record.id) => batch.remove.push(record.clone()),
            Some(parent) if record.source == Source::User => batch.put.push(record.detached_from(parent)),
            Some(_) => batch.remove.push(record.clone()),
            None => {}
        }
    }
}
