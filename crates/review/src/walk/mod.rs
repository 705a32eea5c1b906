//! Starts a walk, in place of the last one in its working tree.

mod prepare;
mod steps;

pub use prepare::{WalkBase, WalkRequest};
pub use steps::{StepSpec, line_number, parse_steps};

use crate::comments::SessionComments;
use crate::{Audience, Hub, Session};
use docent_error::{LogError, Result};
use docent_protocol::{Focus, Notice, SessionId, Source};
use docent_store::{Phase, Subject};
use std::collections::HashSet;
use std::sync::Arc;

/// A walk inherits from this many walks before it, and from any earlier one that has an open comment.
const INHERITED_WALKS: usize = 20;

/// Which session a walk is opened in.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    New,
    /// An unfinished walk with the very same steps, comments and all. If there is none, a new session.
    SameWalkOrNew,
    Session(&'a Arc<Session>),
}

pub fn start(hub: &Hub, request: WalkRequest, destination: Destination, audience: Audience) -> Result<Arc<Session>> {
    let (mut prepared, texts) = prepare::prepare(&hub.services, &request)?;
    if let Destination::Session(session) = destination {
        prepared.subject.cwd = session.subject().cwd.clone();
    }
    let opening = hub.sessions.lock_opening(&prepared.subject);
    let mut earlier = hub.sessions.listed();
    earlier.retain(|other| is_walk_in_same_place(&other.subject(), &prepared.subject));
    let reused = match destination {
        Destination::New => None,
        Destination::SameWalkOrNew => earlier
            .iter()
            .find(|walk| walk.phase().is_unfinished() && has_same_steps(&walk.subject(), &prepared.subject)),
        Destination::Session(session) => Some(session),
    };
    let session = match reused.cloned() {
        Some(session) => {
            prepared.open_in(&session, Phase::Open)?;
            session
        }
        None => hub.sessions.insert(prepared, Phase::Open)?,
    };
    if let Destination::Session(_) = destination {
        session.steer(Focus::default());
    }
    earlier.retain(|walk| walk.id != session.id);
    inherit(&session, &earlier);
    for walk in &earlier {
        replace(hub, walk, &session);
    }
    drop(opening);
    hub.windows.present(&session, audience);

    // These are stored only now, so that the first step does not wait for the disk.
    for text in texts {
        hub.services
            .store
            .put_content(text.content.as_bytes())
            .or_warn("storing the text that lets a step follow its code");
    }
    for walk in earlier.iter().chain([&session]) {
        walk.save().or_warn("storing a walk's progress");
    }
    Ok(session)
}

fn is_walk_in_same_place(other: &Subject, walk: &Subject) -> bool {
    let root = walk.input.root();
    other.input.walk().is_some() && other.input.root() == root && (root.is_some() || other.cwd == walk.cwd)
}

fn has_same_steps(a: &Subject, b: &Subject) -> bool {
    let (Some(a), Some(b)) = (a.input.walk(), b.input.walk()) else { return false };
    a.steps == b.steps && a.files.iter().map(|file| &file.path).eq(b.files.iter().map(|file| &file.path))
}

/// Takes over the comments and drafts of the walks that this one replaces.
fn inherit(session: &Session, replaced: &[Arc<Session>]) {
    let mut latest_first = Vec::new();
    for walk in replaced.iter().rev() {
        latest_first.push(walk.id.clone());
        latest_first.extend(walk.progress().inherits);
    }
    latest_first.extend(session.progress().inherits);
    let mut known = HashSet::from([session.id.clone()]);
    latest_first.retain(|walk| known.insert(walk.clone()));

    let records = SessionComments::of(session).all_records_with_removed().or_warn("reading a walk's comments");
    let has_open_comment = |walk: &SessionId| {
        // If that cannot be told, no walk is let go.
        let Some(records) = &records else { return true };
        records.iter().any(|record| !record.resolved && record.step.as_ref().is_some_and(|step| step.walk == *walk))
    };
    let older = latest_first.split_off(INHERITED_WALKS.min(latest_first.len()));
    latest_first.extend(older.into_iter().filter(has_open_comment));
    session.update_progress(|progress| progress.inherits = latest_first);
}

fn replace(hub: &Hub, old: &Session, new: &Arc<Session>) {
    hub.windows.hand_over(old, Some(new));
    let records = SessionComments::of(old).records().or_warn("reading a walk's comments").unwrap_or_default();
    let has_open_comments = records.iter().any(|record| record.source == Source::User && !record.resolved);
    if has_open_comments && !old.progress().collected {
        new.update_progress(|progress| progress.uncollected = Some(old.id.clone()));
        hub.windows.tell_those_of(new, Notice::WalkReplaced);
    }
    old.update_progress(|progress| progress.phase = Phase::Replaced);
}
