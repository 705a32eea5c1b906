//! The daemon's sessions, and this window's history with them.

use docent_protocol::{Delivery, SessionEntry, SessionId};

#[derive(Default)]
pub struct SessionList {
    entries: Vec<SessionEntry>,
    /// The open sessions that the person has switched away from.
    pub switched_from: Vec<SessionId>,
    pub last_finish: Option<LastFinish>,
    /// The last finish did not count, and the window is on its way back to that session.
    pub is_called_back: bool,
}

/// The session that this window last finished, and what is known of its delivery.
pub struct LastFinish {
    pub session: SessionId,
    pub title: String,
    /// Unset until the host has it.
    pub delivery: Option<Delivery>,
    /// Whether an agent has fetched the delivery.
    pub is_collected: bool,
    /// Whether the agent was told that the approval no longer held.
    pub has_lapsed: bool,
}

impl SessionList {
    pub fn entries(&self) -> &[SessionEntry] {
        &self.entries
    }

    pub fn is_open(&self, id: &SessionId) -> bool {
        self.entries.iter().any(|entry| entry.id == *id && !entry.finished)
    }

    /// Whether it is open, and has not been left for later.
    pub fn awaits_the_person(&self, id: &SessionId) -> bool {
        self.entries.iter().any(|entry| entry.id == *id && !entry.finished && entry.delivery.is_none())
    }

    /// The indices of the sessions that are open and have no window.
    pub fn waiting(&self) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(|index| !self.entries[*index].finished && self.entries[*index].windows == 0)
    }

    pub fn replace(&mut self, entries: Vec<SessionEntry>) {
        self.entries = entries;
        self.switched_from = self.switched_from.iter().filter(|id| self.is_open(id)).cloned().collect();
        let Some(finish) = &mut self.last_finish else { return };
        let Some(entry) = self.entries.iter().find(|entry| entry.id == finish.session) else { return };
        if entry.delivery.is_some() {
            finish.delivery.clone_from(&entry.delivery);
            finish.is_collected = entry.collected;
            finish.has_lapsed = entry.has_lapsed;
        } else if finish.delivery.is_some() {
            // It has been opened again, in some other window.
            self.last_finish = None;
        }
    }
}
