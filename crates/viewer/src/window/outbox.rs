//! What the person has done and the store has not confirmed. It is kept in the shell's storage, and sent until it is.

use super::storage::UNSENT;
use crate::effect::Effect;
use docent_protocol::{Operation, OperationId, OperationKind, SessionId, ToHost};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

pub struct Outbox {
    /// Oldest first.
    entries: Vec<Entry>,
    /// The sessions that this page has shown. Entries for any other are delivered without a word to the person.
    shown_sessions: HashSet<SessionId>,
    random_state: u64,
    last_order: u64,
}

/// The shell stores it, so its fields keep their names.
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
    pub(super) fn restore(stored: &[(String, String)], seed: u64, clock: u64, effects: &mut Vec<Effect>) -> Self {
        let mut entries: Vec<Entry> =
            UNSENT.load::<OperationId, _>(stored, effects).into_iter().map(|(_, entry)| entry).collect();
        entries.sort_by_key(|entry| entry.order);
        Outbox { entries, shown_sessions: HashSet::new(), random_state: seed, last_order: clock }
    }

    /// Counts the entries that the person is told about.
    pub fn count(&self) -> usize {
        self.entries_of_shown_sessions().count()
    }

    pub fn has_failed(&self) -> bool {
        self.entries_of_shown_sessions().any(|entry| entry.state == State::Failed)
    }

    pub fn operations(&self) -> Vec<&Operation> {
        self.entries.iter().map(|entry| &entry.operation).collect()
    }

    pub fn has_finish_of(&self, session: &SessionId) -> bool {
        self.entries.iter().any(|entry| entry.operation.session == *session && entry.is_finish())
    }

    /// A random id for an operation or a draft, from Knuth's linear congruential generator.
    pub fn new_id(&mut self) -> OperationId {
        self.random_state = self.random_state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        format!("{:012x}", self.random_state >> 16).into()
    }

    pub fn note_shown(&mut self, session: &SessionId) {
        self.shown_sessions.insert(session.clone());
    }

    pub fn has_shown(&self, session: &SessionId) -> bool {
        self.shown_sessions.contains(session)
    }

    pub fn add(&mut self, operation: Operation, effects: &mut Vec<Effect>) {
        self.last_order += 1;
        let entry = Entry { order: self.last_order, operation, state: State::Waiting };
        effects.push(UNSENT.put(&entry.operation.id, &entry));
        self.entries.push(entry);
    }

    /// Sends one at a time for each session, so that a finish never overtakes a comment that failed. A finish also
    /// waits for what is on its way to other sessions, such as the walk that its own replaced.
    pub fn send_next(&mut self, effects: &mut Vec<Effect>) {
        let mut busy_sessions = HashSet::new();
        let mut is_any_under_way = false;
        for entry in &mut self.entries {
            let is_first_of_session = busy_sessions.insert(entry.operation.session.clone());
            let must_wait = is_any_under_way && entry.is_finish();
            if is_first_of_session && entry.state == State::Waiting && !must_wait {
                entry.state = State::Sent;
                effects.push(Effect::Send(ToHost::Do(Box::new(entry.operation.clone()))));
            }
            is_any_under_way |= entry.state == State::Sent;
        }
    }

    /// Takes out an operation that the store has confirmed.
    pub fn remove(&mut self, id: &OperationId, effects: &mut Vec<Effect>) -> Option<Operation> {
        let index = self.entries.iter().position(|entry| entry.operation.id == *id)?;
        effects.push(UNSENT.remove(id));
        Some(self.entries.remove(index).operation)
    }

    /// Returns whether the person should be told.
    pub fn mark_failed(&mut self, id: &OperationId) -> bool {
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.operation.id == *id) else { return false };
        entry.state = State::Failed;
        self.shown_sessions.contains(&entry.operation.session)
    }

    /// A new connection has heard of nothing.
    pub fn retry_all(&mut self) {
        for entry in &mut self.entries {
            entry.state = State::Waiting;
        }
    }

    pub fn retry_failed(&mut self) {
        for entry in self.entries.iter_mut().filter(|entry| entry.state == State::Failed) {
            entry.state = State::Waiting;
        }
    }

    fn entries_of_shown_sessions(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.has_shown(&entry.operation.session))
    }
}

impl Entry {
    fn is_finish(&self) -> bool {
        matches!(self.operation.kind, OperationKind::Finish(_))
    }
}
