//! What the person has done and the store has not confirmed. It is kept in the browser's storage,
//! and sent until it is.

use super::{Effect, Event, Link, Viewer};
use docent_protocol::{Deed, Operation, ToHost};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

const KEY: &str = "unsent/";

pub struct Outbox {
    /// Oldest first.
    entries: Vec<Entry>,
    /// The sessions that this page has shown. Others' entries are delivered without a word.
    watched: HashSet<String>,
    random: u64,
    clock: u64,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    order: u64,
    operation: Operation,
    #[serde(skip)]
    state: State,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Waiting,
    Sent,
    Failed,
}

impl Outbox {
    pub(super) fn new(stored: &[(String, String)], seed: u64, clock: u64) -> Self {
        let mut entries: Vec<Entry> = stored
            .iter()
            .filter(|(key, _)| key.starts_with(KEY))
            .filter_map(|(_, json)| serde_json::from_str(json).ok())
            .collect();
        entries.sort_by_key(|entry| entry.order);
        Outbox { entries, watched: HashSet::new(), random: seed, clock }
    }

    pub fn len(&self) -> usize {
        self.own().count()
    }

    pub fn has_failed(&self) -> bool {
        self.own().any(|entry| entry.state == State::Failed)
    }

    pub(super) fn operations(&self) -> impl Iterator<Item = &Operation> + Clone {
        self.entries.iter().map(|entry| &entry.operation)
    }

    pub(super) fn new_id(&mut self) -> String {
        self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        format!("{:012x}", self.random >> 16)
    }

    pub(super) fn watch(&mut self, session: &str) {
        self.watched.insert(session.into());
    }

    pub(super) fn send_again(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.state = State::Waiting);
    }

    pub(super) fn retry(&mut self) {
        self.entries
            .iter_mut()
            .filter(|entry| entry.state == State::Failed)
            .for_each(|entry| entry.state = State::Waiting);
    }

    fn own(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.watched.contains(&entry.operation.session))
    }
}

impl Viewer {
    /// `origin` is given for a draft: the operation's id, so that sending it twice adds one comment,
    /// and the review in which it was begun.
    pub(super) fn perform(&mut self, origin: Option<(String, Option<String>)>, session: String, deed: Deed) {
        self.outbox.clock += 1;
        let (id, review) = origin.unwrap_or_else(|| (self.outbox.new_id(), None));
        let operation = Operation { id, session, review, deed };
        let entry = Entry { order: self.outbox.clock, operation, state: State::Waiting };
        self.effects.push(Effect::Store(format!("{KEY}{}", entry.operation.id), serde_json::to_string(&entry).ok()));
        self.outbox.entries.push(entry);
        self.review.iter_mut().for_each(|review| review.show_unsent(self.outbox.operations()));
        self.flush();
    }

    /// One at a time for each session, so that a finish never overtakes a comment that failed. A
    /// finish also waits for what is on its way to other sessions, such as the walk that its own replaced.
    pub(super) fn flush(&mut self) {
        let (mut busy, mut is_any_under_way) = (HashSet::new(), false);
        for entry in self.outbox.entries.iter_mut().filter(|_| self.link == Link::Up) {
            let must_wait = is_any_under_way && matches!(entry.operation.deed, Deed::Finish(_));
            let is_first_of_session = busy.insert(entry.operation.session.clone());
            if is_first_of_session && entry.state == State::Waiting && !must_wait {
                entry.state = State::Sent;
                self.effects.push(Effect::Send(ToHost::Do(entry.operation.clone().into())));
            }
            is_any_under_way |= entry.state == State::Sent;
        }
    }

    pub(super) fn done(&mut self, id: &str) {
        let Some(index) = self.outbox.entries.iter().position(|entry| entry.operation.id == id) else { return };
        let Operation { id, session, deed, .. } = self.outbox.entries.remove(index).operation;
        self.effects.push(Effect::Store(format!("{KEY}{id}"), None));
        if let Deed::Add { body, step, .. } = deed
            && self.outbox.watched.contains(&session)
        {
            self.effects.push(Effect::Emit(Event::Comment {
                session_id: step.map_or(session, |step| step.walk),
                id,
                text: body.text,
            }));
        }
        self.flush();
    }

    pub(super) fn failed(&mut self, id: &str, message: &str) {
        let Some(entry) = self.outbox.entries.iter_mut().find(|entry| entry.operation.id == id) else { return };
        entry.state = State::Failed;
        if self.outbox.watched.contains(&entry.operation.session) {
            self.notice = Some(format!("Not saved yet, but kept here: {message}"));
        }
        self.flush();
    }
}
